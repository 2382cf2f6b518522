"""--layout: a pattern that says where a path has its label, person, split and sensor."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from har_cli.data.formats.columns import SPLIT_NAMES, tidy
from har_cli.errors import HarError

_FIELDS = ("label", "subject", "split", "sensor")
# Where a field ends if no text follows it: before `*` at a take's number, and before a field at a new word.
_FIELD_ENDS = {
    "*": r"(?=(?<!\d)\d|[ _.(-]+\d|\.\w+$|/|$)",
    "{": r"(?-i:(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D\D\D)(?=\d+\b))",
}
_REST = r"(?:\.\w{3,4}|\.parquet)?(?:\.gz|\.bz2|\.xz)?(?:/.*)?"


@dataclass(frozen=True)
class Place:
    label: str | None = None
    subject: str | None = None
    split: str | None = None
    sensor: str = ""


class Layout:
    """A pattern such as `{label}/{subject}_*.csv`: `*` is anything within a name, and `**/` any folders."""

    def __init__(self, pattern: str) -> None:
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
        self._expression = re.compile(expression.removesuffix("/") + _REST, re.IGNORECASE)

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
            path = path[: found.start("sensor")] + path[found.end("sensor") :]
        return Place(**fields), path


def _patterns(path: str, values: dict[str, str]) -> Iterator[str]:
    """Patterns that fit `path` and put each field where its value is, the most particular first."""
    places = [
        [(m.span(), field) for m in re.finditer(re.escape(value), path, re.IGNORECASE)]
        for field, value in values.items()
    ]
    for chosen, varying in product(product(*places), (r"[^\W_]+", r"\d+")):
        marked = path
        for (start, end), field in sorted(chosen, reverse=True):
            marked = f"{marked[:start]}{{{field}}}{marked[end:]}"
        marked = re.sub(rf"(\{{\w+\}})|{varying}", lambda found: found[1] or "*", marked)
        parts = [
            "{split}" if name.casefold() in SPLIT_NAMES else part if "{" in part else "*"
            for name, part in zip(path.split("/"), marked.split("/"), strict=False)
        ]
        head, brace, tail = "/".join(parts).rpartition("}")
        for folders, ending in product(("", "**/"), ("/" if "/" in tail else "", tail[:1] + "*", "*", tail)):
            yield folders + head + brace + ending


def suggest(paths: Sequence[str], **fields: Sequence[str | None]) -> str:
    """The option that gives each of the paths these values of `label` and `subject`, ready to paste."""
    wanted = [{field: values[index] or "" for field, values in fields.items()} for index in range(len(paths))]

    def hits(pattern: str) -> int:
        layout, count = Layout(pattern), 0
        for path, values in zip(paths, wanted, strict=True):
            if found := layout.match(path):
                read = {field: getattr(found[0], field) or "" for field in fields}
                count += all(read[field].casefold() == values[field].casefold() for field in fields)
        return count

    example = min(range(len(paths)), key=lambda index: (not all(wanted[index].values()), len(paths[index])))
    patterns = dict.fromkeys(_patterns(tidy(paths[example]), wanted[example]))
    usual = "/".join(f"{{{field}}}" for field in fields)
    return f"--layout {shlex.quote(max(patterns, key=hits, default=usual))}"
