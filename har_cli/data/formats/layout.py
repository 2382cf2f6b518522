"""What a recording's path says: its label, its person and its split."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from har_cli.data.formats.people import NUMBERED_PERSON, TAKE_WORDS, activities, refuse_people_in_labels
from har_cli.data.naming import SPLIT_NAMES, tidy
from har_cli.errors import HarError

_FIELDS = ("label", "subject", "split", "sensor")
# Where a field ends if no text follows it: before `*` at a take's number, and before a field at a new word.
_FIELD_ENDS = {
    "*": r"(?=(?<!\d)\d|[ _.(-]+\d|\.\w+$|/|$)",
    "{": r"(?-i:(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D\D\D)(?=\d+\b))",
}
_TAKE = re.compile(rf"(?i)({TAKE_WORDS}|run(?=[ _-]*\d))?[\d\W_t]*")
_NUMBERED = re.compile(
    r"(?i)(.*?[^\W\d_].*?)(?:[ _.-]*(?:take|trial|rep)(?=[ _.-]*\d))?[ _.-]*\(?\d[\d _.:T-]*\)?"
)


@dataclass(frozen=True)
class Place:
    label: str | None = None
    subject: str | None = None
    split: str | None = None
    sensor: str = ""


class Layout:
    """A pattern such as `{label}/{subject}_*.csv`: `*` is anything within a name, and `**/` any folders."""

    def __init__(self, pattern: str) -> None:
        self.text = pattern
        expression, seen = "", set()
        pieces = re.split(r"(\{[^{}]*\}|\*\*/|\*)", tidy(pattern).replace("\\", "/").removeprefix("./"))
        for piece, following in pairwise([*filter(None, pieces), ""]):
            field = piece[1:-1].casefold().replace("person", "subject") if piece.startswith("{") else None
            if field in _FIELDS:
                expression += f"(?P={field})" if field in seen else f"(?P<{field}>[^/]+?)"
                expression += _FIELD_ENDS.get(following[:1], "")
                seen.add(field)
            elif field is not None:
                expression += "[^/]+?"
            else:
                expression += {"**/": "(?:[^/]+/)*", "*": "[^/]*?"}.get(piece) or re.escape(piece)
        if "{" in pattern and not seen:
            raise HarError(
                f"--layout {pattern} has none of the fields {', '.join(f'{{{f}}}' for f in _FIELDS)}."
            )
        # The pattern may leave out the extension, or end at a folder that holds one recording's files.
        self._expression = re.compile(
            rf"{expression.removesuffix('/')}(?:\.\w{{3,4}})?(?:/.*)?", re.IGNORECASE
        )

    def match(self, path: str) -> tuple[Place, str] | None:
        """What the path says, and the path without its sensor, which one recording's files share."""
        if not (found := self._expression.fullmatch(path := tidy(path))):
            return None
        fields = {name: value.strip() for name, value in found.groupdict().items()}
        if "split" in fields:
            if fields["split"].casefold() not in SPLIT_NAMES:
                raise HarError(f"{path}: {{split}} is {fields['split']!r}. It must be train, val or test.")
            fields["split"] = SPLIT_NAMES[fields["split"].casefold()]
        if "sensor" in fields:
            path = path[: found.start("sensor")] + "*" + path[found.end("sensor") :]
        return Place(**fields), path


def _without_take_numbers(names: Sequence[str], root: str) -> list[str]:
    """`walk_1` and `walk (2)` are takes of `walk`, but `gesture1` and `gesture2` alone are two classes."""
    bare = [found[1] if (found := _NUMBERED.fullmatch(name)) else name for name in names]
    families = Counter(short.casefold() for short, _ in set(zip(bare, names, strict=True)))
    numbered = [family for family, count in families.items() if count > 1]
    if len(numbered) == 1 and len(families) > 1:
        members = sorted(
            {name for name, short in zip(names, bare, strict=True) if short.casefold() == numbered[0]}
        )
        raise HarError(
            f"{root}: {members[0]} and {members[1]} may be two classes, or two takes of one. "
            "Say which with --layout '{label}.csv', or with a pattern such as --layout '{label}_*.csv'."
        )
    return bare if len(numbered) > 1 else list(names)


def _labels(paths: Sequence[list[str]], root: str) -> list[str]:
    """The one level of folders that can be the labels, or else the files' names."""
    folders = [[part for part in path[:-1] if part] for path in paths]
    while all(folders) and len({folder[0] for folder in folders}) == 1:
        shared, folders = folders[0][0], [folder[1:] for folder in folders]
        if all(_TAKE.fullmatch(path[-1]) for path in paths) and not any(folders):
            return [shared] * len(paths)
    if not any(folders):
        return _without_take_numbers([path[-1] for path in paths], root)
    named = [[part for part in folder if not _TAKE.fullmatch(part)] for folder in folders]
    numbered = all(folder and folder[0].isdecimal() for folder in folders)  # classes 3, 5 and 9
    if not any(named) and not numbered and not all(_TAKE.fullmatch(path[-1]) for path in paths):
        return _without_take_numbers([path[-1] for path in paths], root)  # session1/walk.csv
    named = [own or folder[:1] for own, folder in zip(named, folders, strict=True)]
    for own, path in zip(named, paths, strict=True):
        if len(own) > 1:
            raise HarError(
                f"{root}: in {'/'.join(path)}, either folder could be the label. "
                "Say which, as in --layout '{subject}/{label}/*.csv'."
            )
    labels = [own[0] if own else path[-1] for own, path in zip(named, paths, strict=True)]
    if not any(map(activities, labels)):
        first: dict[str, set[str]] = {}
        for label, path in zip(labels, paths, strict=True):
            if (own_activities := activities(path[-1])) and first.setdefault(
                label, own_activities
            ) != own_activities:
                raise HarError(
                    f"{root}: in {'/'.join(path)}, the folder or the file's name could be the label. "
                    "Give --layout '{subject}/{label}*.csv' or --layout '{label}/*.csv'."
                )
    return labels


def _split_names(paths: Sequence[Sequence[str]], labelled: bool, classes: Collection[str]) -> dict[str, str]:
    """SPLIT_NAMES, without one that is a class here, as `train/` is beside `bus/` and `walk/`."""
    inside = [SPLIT_NAMES.keys() & map(str.casefold, path[:-1]) for path in paths]
    depths = {len(path) for path, names in zip(paths, inside, strict=True) if not names}
    result = dict(SPLIT_NAMES)
    for name in set().union(*inside) if depths else ():
        own = [path for path, names in zip(paths, inside, strict=True) if name in names]
        if labelled:
            is_class = name in map(str.casefold, classes)
        else:
            is_class = all(len(path) in depths for path in own) and (
                SPLIT_NAMES[name] == "train" or all(_TAKE.fullmatch(path[-1]) for path in own)
            )
        if is_class:
            del result[name]
    return result


def guess(paths: Sequence[Sequence[str]], root: str, labelled: bool, classes: Collection[str]) -> list[Place]:
    """Places with no --layout. A path is its folders, then its name.

    `labelled` files need no label, and `classes` are those that they name themselves.
    """
    places, rests, splits = [], [], _split_names(paths, labelled, classes)
    for path in paths:
        parts = [tidy(part) for part in path]
        split = next((splits[p.casefold()] for p in parts[:-1] if p.casefold() in splits), None)
        parts = [p for p in parts[:-1] if p.casefold() not in splits] + parts[-1:]
        if labelled and split is None:
            split = splits.get(parts[-1].casefold())
        # Beside p2, s1 is a session.
        person = min(
            NUMBERED_PERSON.finditer("/".join(parts)), key=lambda found: found[1] in "sS", default=None
        )
        places.append(Place(subject=person[0] if person else None, split=split))
        rests.append(parts)
    without = [[NUMBERED_PERSON.sub("", part).strip(" _-.") for part in parts] for parts in rests]
    # With nothing else to be the label, p1 and p2 are labels.
    people = {place.subject for place in places if place.subject}
    short = all(re.match(r"(?i)[ps][\W_]*\d", person) for person in people)
    rest_names_it = all(
        any(part and not (short and _TAKE.fullmatch(part)) for part in parts)
        for parts, place in zip(without, places, strict=True)
        if place.subject
    )
    # One file without a person must not undo the others': the split then asks whose it is.
    if (len(people) > 1 or all(place.subject for place in places)) and (labelled or rest_names_it):
        rests = without
    else:
        places = [replace(place, subject=None) for place in places]
    if labelled:
        return places
    refuse_people_in_labels(labels := _labels(rests, root), root)
    return [replace(place, label=label) for place, label in zip(places, labels, strict=True)]
