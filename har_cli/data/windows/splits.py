"""Training, validation and test: by person, else by recording, else by blocks of time. There is no seed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from har_cli.data.recording import Tally, natural, runs
from har_cli.data.signal.align import Stretch
from har_cli.data.windows.copies import copies_of
from har_cli.data.windows.segment import Cuts
from har_cli.errors import HarError

TRAIN, VAL, TEST = 0, 1, 2
_DROPPED = -1


def by_rank(count: int, with_test: bool = True) -> np.ndarray:
    """Numbering from 1, multiples of 4 test and 2, 10, 18… validate. Of two or three, the last tests."""
    number = np.arange(1, count + 1)
    if not with_test:
        return np.where(number % 5 == 2, VAL, TRAIN)
    if count == 2:
        return np.array([TRAIN, TEST])
    return np.select([number % (3 if count == 3 else 4) == 0, number % 8 == 2], [TEST, VAL], TRAIN)


@dataclass(frozen=True)
class Assignment:
    cuts: Cuts  # without the windows that lay between splits
    split: np.ndarray  # int8 [window]
    subject: np.ndarray  # int32 [window]
    subjects: tuple[str, ...]
    split_by: str
    explanation: str


def _people_named(names: Sequence[str], people: Sequence[str], option: str) -> list[str]:
    def plain(name: str) -> str:
        return name.casefold().lstrip("0")

    found = []
    for name in names:
        matches = [name] if name in people else [p for p in people if plain(p) == plain(name)]
        if len(matches) != 1:
            raise HarError(f"{option}: there is no person {name!r}. Choose from: {', '.join(people)}.")
        found += matches
    return found


def with_every_class(parts: np.ndarray, holds: np.ndarray, movable: Collection[int]) -> np.ndarray:
    """Each person's split, after swapping people until no swap leaves fewer classes missing from a split.

    `holds` [person, class] says who has which class. Training comes first, then test and then validation.
    Only the people in training and in the `movable` splits are swapped.
    """

    def missing(parts: np.ndarray) -> list[int]:
        return [int(np.sum(~holds[parts == split].any(axis=0))) for split in (TRAIN, TEST, VAL)]

    def swapped(first: int, second: int) -> np.ndarray:
        result = parts.copy()
        result[[first, second]] = parts[[second, first]]
        return result

    while any(missing(parts)):
        # Of the people in one split who have the same classes, the last stands for all.
        free = np.flatnonzero(np.isin(parts, [TRAIN, *movable])).tolist()
        kinds = {(parts[person], holds[person].tobytes()): person for person in free}
        swaps = (swapped(a, b) for a, b in combinations(kinds.values(), 2) if parts[a] != parts[b])
        best = min(swaps, key=missing, default=parts)
        if missing(best) >= missing(parts):
            break
        parts = best
    return parts


def split_people(
    people: Sequence[str],
    holds: np.ndarray,
    test: Sequence[str] | None,
    val: Sequence[str] | None,
    usual_test: Sequence[str] = (),
    usual_val: Sequence[str] = (),
) -> dict[str, int]:
    """Each person's split: as asked, else as is usual for the data set, else by rank.

    Those who were chosen by rank are swapped if a split lacks a class, as `holds` [person, class] shows.
    """
    rank = dict(zip(people, by_rank(len(people)), strict=True))
    testing = _people_named(test or (), people, "--test-subjects")
    validating = _people_named(val or (), people, "--val-subjects")
    if both := set(testing) & set(validating):
        raise HarError(f"{', '.join(natural(both))} cannot both validate and test. Name each person once.")

    def choose(split: int, usual: Sequence[str], taken: Sequence[str]) -> list[str]:
        free = [person for person in people if person not in taken]
        if len(free) < 2:
            return []
        chosen = [p for p in free if p in usual] or [p for p in free if rank[p] == split]
        return chosen if 0 < len(chosen) < len(free) else [free[-1 if split == TEST else 1]]

    fixed = {TEST: testing or set(usual_test) & set(people), VAL: validating or set(usual_val) & set(people)}
    testing = testing or choose(TEST, usual_test, validating)
    validating = validating or choose(VAL, usual_val, testing)
    if len({*testing, *validating}) == len(people) or not testing:
        raise HarError(
            "The people that you named leave nobody to train on or to test. "
            f"The people are: {', '.join(people)}."
        )
    parts = np.array([TEST if p in testing else VAL if p in validating else TRAIN for p in people])
    movable = [split for split, chosen in fixed.items() if not chosen]
    return dict(zip(people, with_every_class(parts, holds, movable).tolist(), strict=True))


def _by_time(cuts: Cuts, windows: np.ndarray, split: np.ndarray, with_test: bool) -> None:
    """Split the `windows` of one class: whole bouts where there are enough, else in time order."""
    bouts = [windows[run] for run in runs((np.diff(windows) > 1) | (np.diff(cuts.stretch[windows]) != 0))]
    if cuts.is_event[windows[0]]:
        bouts = list(windows[:, None])
    lengths = [len(bout) for bout in bouts]
    if len(bouts) >= 4 or (len(bouts) == 3 and 3 * min(lengths) >= max(lengths)):
        for bout, part in zip(bouts, by_rank(len(bouts), with_test), strict=True):
            split[bout] = part
        return
    # The windows that each border will cost are set aside first, so that short recordings fill every split.
    border = -(-(cuts.recipe.window + _margin(cuts)) // cuts.recipe.stride) - 1
    usable = len(windows) - border * (1 + with_test)
    test = max(1, round(0.25 * usable)) if with_test else 0
    val = max(1, round(0.15 * usable))
    if usable > val + test:
        split[windows[len(windows) - test - val - border * with_test :]] = VAL
        split[windows[len(windows) - test :]] = TEST


def _margin(cuts: Cuts) -> int:
    """The fewest samples between windows of different splits."""
    return cuts.recipe.window // 2


def _carve(cuts: Cuts, recording: np.ndarray, split: np.ndarray, with_test: bool) -> bool:
    """Take validation, and test if asked, out of training. Says whether a recording was divided."""
    pool = np.flatnonzero(split == TRAIN)
    pairs = np.unique(np.stack([recording[pool], cuts.y[pool]], axis=1), axis=0)
    holders = np.bincount(pairs[:, 1])
    # A recording is filed under its rarest class, and each class's recordings are dealt out separately.
    rarest = {int(r): int(y) for r, y in pairs[np.argsort(-holders[pairs[:, 1]], kind="stable")]}
    groups = defaultdict(list)
    for number in sorted(rarest):
        groups[rarest[number]].append(number)
    part = np.zeros(recording.max() + 1, np.int8)
    divided = np.zeros(len(part), bool)
    for label, numbers in groups.items():
        if holders[label] >= 2 + with_test:
            part[numbers] = by_rank(len(numbers), with_test)
        else:
            divided[numbers] = True
    split[pool] = part[recording[pool]]
    pool = pool[divided[recording[pool]]]
    for label in np.unique(cuts.y[pool]):
        windows = pool[cuts.y[pool] == label]
        if with_test and len(sources := np.unique(recording[windows])) == 2:
            smaller = recording[windows] == min(sources[::-1], key=lambda r: (recording[windows] == r).sum())
            split[windows[smaller]] = TEST
            _by_time(cuts, windows[~smaller], split, with_test=False)
        else:
            _by_time(cuts, windows, split, with_test)
    return bool(divided.any())


def _follow_events(cuts: Cuts, split: np.ndarray) -> None:
    """The time around an event goes to its split, and gives way to an event of another split."""
    place = cuts.stretch.astype(np.int64) * 2**33 + cuts.start
    events, others = np.flatnonzero(cuts.is_event), np.flatnonzero(~cuts.is_event)
    if not len(events):
        return
    after = np.searchsorted(place[events], place[others])
    around = events[np.clip([after - 1, after], 0, len(events) - 1)]
    distance = np.abs(place[around] - place[others])
    nearest = np.choose(distance.argmin(axis=0), around)
    split[others] = np.where(cuts.stretch[nearest] == cuts.stretch[others], split[nearest], split[others])
    in_the_way = (distance < cuts.recipe.window + _margin(cuts)) & (split[around] != split[others])
    split[others[in_the_way.any(axis=0)]] = _DROPPED


def _keep_apart(cuts: Cuts, split: np.ndarray) -> None:
    """Drop each window that shares samples with one of a later split, or comes within the margin of it."""
    reach = cuts.recipe.window + _margin(cuts)
    place = cuts.stretch.astype(np.int64) * 2**33 + cuts.start
    for later in (TEST, VAL):
        held = place[split == later]
        near = np.searchsorted(held, place + reach) > np.searchsorted(held, place - reach, "right")
        split[near & (split < later)] = _DROPPED


def _keep_copies_apart(cuts: Cuts, split: np.ndarray, tally: Tally) -> None:
    """Drop each window that repeats the samples of one in a later split."""
    x = np.concatenate([block[..., :3].copy() for block in cuts.blocks()])
    for later in (TEST, VAL):
        copies = copies_of(x, split == later) & (split < later) & (split != _DROPPED)
        tally.drop(copies.sum(), "windows", "copies of samples in another split")
        split[copies] = _DROPPED


def _stand_ins(cuts: Cuts, split: np.ndarray, owner: list[str]) -> list[str]:
    """Each window's owner; or, where the owner is in several splits, its block's recording and times."""
    parts = defaultdict(set)
    for number, part in set(zip(cuts.stretch.tolist(), split.tolist(), strict=True)):
        parts[owner[number]].add(part)
    names: list[str] = []
    for run in runs((np.diff(cuts.stretch) != 0) | (np.diff(split) != 0)):
        number = cuts.stretch[run.start]
        name, stretch = owner[number], cuts.stretches[number]
        if len(parts[name]) > 1:
            first, last = cuts.start[run.start], cuts.start[run.stop - 1] + cuts.recipe.window
            times = [stretch.start_s + sample / cuts.recipe.rate_hz for sample in (first, last)]
            name = f"{stretch.recording} {times[0]:.1f}-{times[1]:.1f} s"
        names += [name] * (run.stop - run.start)
    return names


def _filed_people(stretches: Sequence[Stretch], split: str, tally: Tally) -> list[str]:
    """Those whom the files themselves put in this split, unless one of them is elsewhere too."""
    inside = {s.subject for s in stretches if s.subject is not None and s.split == split}
    if both := inside & {s.subject for s in stretches if s.split != split}:
        tally.cautions.append(
            f"The same people, such as {natural(both)[0]}, are both in the files' own {split} set and "
            "outside it, so har makes its own split by person. To keep the files' split, give "
            "--subject-column none."
        )
        return []
    return natural(inside)


def assign(
    cuts: Cuts,
    test: Sequence[str] | None,
    val: Sequence[str] | None,
    usual_test: Sequence[str],
    usual_val: Sequence[str],
    tally: Tally,
    may_hold_copies: bool,
) -> Assignment:
    """Split the windows. `test` and `val` name people, and the `usual` ones are the data set's own choice.

    A published data set is read as it is, so it `may_hold_copies`. A user's files lose theirs in reading.
    """
    used = [cuts.stretches[number] for number in np.unique(cuts.stretch)]
    people = natural(stretch.subject for stretch in used if stretch.subject is not None)
    if people and (nameless := [stretch.recording for stretch in used if stretch.subject is None]):
        raise HarError(
            f"{nameless[0]} names no person, and other recordings do, so one person could end up in "
            "two splits. Name its person, or ignore all of the people with --subject-column none."
        )
    order = {name: i for i, name in enumerate(natural(stretch.recording for stretch in cuts.stretches))}
    recording = np.array([order[stretch.recording] for stretch in cuts.stretches])[cuts.stretch]
    owner = [stretch.recording for stretch in cuts.stretches]
    filed = [{"test": TEST, "val": VAL}.get(stretch.split or "", TRAIN) for stretch in cuts.stretches]
    split = np.array(filed, np.int8)[cuts.stretch]

    if len(people) > 1:
        filed_test, filed_val = _filed_people(used, "test", tally), _filed_people(used, "val", tally)
        if filed_val and not (test or val):
            val = filed_val  # so that none of them is chosen to test
        owner = [stretch.subject or "" for stretch in cuts.stretches]
        holds = np.zeros((len(people), len(cuts.classes)), bool)
        for number, label in set(zip(cuts.stretch.tolist(), cuts.y.tolist(), strict=True)):
            holds[people.index(owner[number]), label] = True
        chosen = split_people(people, holds, test, val, filed_test or usual_test, filed_val or usual_val)
        split = np.array([chosen.get(person, TRAIN) for person in owner], np.int8)[cuts.stretch]
        split_by = tally.people_are
        explanation = f"{split_by}, with the files' own test set" if filed_test and not test else split_by
        if VAL not in split:
            how = "blocks of time" if _carve(cuts, recording, split, with_test=False) else "recordings"
            explanation = f"{explanation}; validation is other {how} of the one training {split_by}"
    else:
        if test or val:
            found = f"only one person, {people[0]}" if people else "no people"
            raise HarError(
                f"--test-subjects and --val-subjects need two people or more, and the recordings name "
                f"{found}. Say where the people are with --layout or --subject-column."
            )
        if TRAIN not in split:
            split[:] = TRAIN
        given = TEST in split
        divided = (VAL not in split or not given) and _carve(cuts, recording, split, with_test=not given)
        split_by = "time" if divided else "recording"
        explanation = "blocks of time with a gap between them" if divided else "recording"
        explanation = f"the files' own test set, then by {explanation}" if given else explanation
        explanation += f" ({'there is only one person' if people else 'no person is named'})"

    _follow_events(cuts, split)
    _keep_apart(cuts, split)
    tally.drop((split == _DROPPED).sum(), "windows", "in the gap between two splits")
    if may_hold_copies:
        _keep_copies_apart(cuts, split, tally)
    kept = split != _DROPPED
    for label in np.setdiff1d(cuts.y[kept], cuts.y[split == TRAIN]):
        tally.drop(
            (kept & (cuts.y == label)).sum(), "windows", f"class {cuts.classes[label]!r} has no training data"
        )
        kept &= cuts.y != label
    cuts, split = cuts.take(kept), split[kept]
    if len(people) > 1:
        names = [owner[number] for number in cuts.stretch]
    else:
        names = _stand_ins(cuts, split, owner) if len(split) else []
    subjects = {name: index for index, name in enumerate(natural(names))}
    subject = np.array([subjects[name] for name in names], np.int32)
    return Assignment(cuts.without_empty_classes(), split, subject, tuple(subjects), split_by, explanation)
