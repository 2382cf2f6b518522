"""The section on the decision part: where a model answers `unknown`, and whether its confidence holds."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil

from har_cli.artifacts import Task
from har_cli.metrics import Scores
from har_cli.operators.reject import UNKNOWN
from har_cli.report.blocks import Bar, Bars, Block, Section, Table
from har_cli.report.formatting import first_few, percent, sentences, subject_of, unit_of

Shares = list[tuple[str, float]]
_MOST_BARS = 20
_OFTEN = 0.05  # a share of known windows called unknown, or of the background given a class
_CLOSE, _FAR = 0.03, 0.05  # gaps between confidence and accuracy


def _shares(groups: Mapping[str, Scores]) -> Shares:
    """Each class's or person's share of `unknown`, the highest first. Older artifacts have none."""
    found = [(name, each["unknown_share"]) for name, each in groups.items() if "unknown_share" in each]
    return sorted(found, key=lambda pair: -pair[1])


def _share_bars(title: str, shares: Shares, full: float) -> Bars:
    bars = [Bar(name, [share], percent(share)) for name, share in shares[:_MOST_BARS]]
    some = f"These are the highest {len(bars)} of {len(shares)}." if len(bars) < len(shares) else ""
    return Bars(title, bars, full, note=sentences(some, f"A full bar is {full:.0%} of the windows."))


def _on_background(test: Scores) -> float | None:
    """The share of the background's windows that are `unknown`."""
    answers = test.get("background_answers")
    return answers.get(UNKNOWN, 0) / sum(answers.values()) if answers else None


def _background_bars(answers: Mapping[str, int]) -> Bars:
    total, shown = sum(answers.values()), list(answers.items())[:_MOST_BARS]
    bars = [Bar(name, [0, 0, 0, n] if name == UNKNOWN else [0, n], percent(n / total)) for name, n in shown]
    note = (
        f"These are {total:,} windows of everyday motion that the model was not trained on. A class is wrong "
        "here, unless the wearer really did it. Each window was judged alone; a stream also steadies its "
        "answers, which removes brief mistakes."
    )
    return Bars("Answers on the background", bars, total, note=note)


def _mean(bands: Sequence[Scores], key: str) -> float:
    return sum(band[key] * band["windows"] for band in bands) / sum(band["windows"] for band in bands)


def _calibration(bands: Sequence[Scores]) -> tuple[str, bool]:
    """Whether the confidence can be believed, as a sentence, and whether it promises far too much."""
    gaps = [{**band, "gap": abs(band["confidence"] - band["accuracy"])} for band in bands]
    confidence, accuracy = _mean(bands, "confidence"), _mean(bands, "accuracy")
    if _mean(gaps, "gap") <= _CLOSE:
        verdict = "can be believed"
    elif abs(confidence - accuracy) <= _CLOSE:
        verdict = "is only a rough guide"
    else:
        verdict = "is too high" if confidence > accuracy else "is too low"
    sentence = (
        f"Over all classes together, the confidence {verdict}: it averages {percent(confidence)}, and "
        f"{percent(accuracy)} of the answers that name a class are right."
    )
    return sentence, confidence - accuracy > _FAR


def _reliability(test: Scores) -> Table:
    rows = [
        (
            f"{100 * band['from']:.0f}–{band['to']:.0%}",
            f"{band['windows']:,}",
            percent(band["confidence"]),
            percent(band["accuracy"]),
        )
        for band in test["reliability"]
    ]
    note = sentences(
        "The last two columns should agree in every row that has many answers.",
        f"Counting “unknown” as wrong, the expected calibration error is {test['calibration_error']:.3f}.",
    )
    columns = "Confidence", "Answers", "Mean confidence", "Share right"
    return Table("Can the confidence be believed?", columns, rows, note=note)


def _concerns(test: Scores, groups: Mapping[str, Shares]) -> Iterator[str]:
    for group, shares in groups.items():
        if often := [f"{group} {name} ({percent(share)})" for name, share in shares if share > _OFTEN]:
            yield f"The answer is often “unknown” for {first_few(often)}."
    if (rejected := _on_background(test)) is not None and 1 - rejected > _OFTEN:
        yield f"Of the everyday motion in the background, {percent(1 - rejected)} is taken for a class."
    if test.get("reliability") and (found := _calibration(test["reliability"]))[1]:
        yield found[0]


def title(task: Task) -> str:
    return "Unknown and confidence" if task.info.decision.unknown else "Confidence"


def _purpose(task: Task) -> str:
    """What `unknown` is for, or that the model does without it."""
    test = task.metrics["test"]
    if not task.info.decision.unknown:
        return f"This {subject_of(task)} always names a class, even for motion that it does not know."
    return sentences(
        f"The {subject_of(task)} answers “unknown” for motion that is like none of its classes. Every test "
        f"window has a class, so the {percent(test['unknown_share'])} of them that get “unknown” are lost.",
        "To see what it does with everyday motion, give “har preprocess” some with --background."
        if "background_answers" not in test
        else "",
    )


def section(task: Task) -> Section:
    """Of a program's task, or a model's, whose test scores have a calibration error."""
    test, lead, summary = task.metrics["test"], _purpose(task), ""
    rejected, groups = _on_background(test), {}
    if task.info.decision.unknown:
        summary = f"It answers “unknown” for {percent(test['unknown_share'])} of those windows"
        summary += "." if rejected is None else f", and for {percent(rejected)} of the background."
        unit, _ = unit_of(task.info.split_by)
        groups = {"class": _shares(test["per_class"]), unit: _shares(test["per_subject"])}
    highest = max([_OFTEN, *(share for shares in groups.values() for _, share in shares)])
    blocks: list[Block] = [
        _share_bars(f"Unknown by {group}", shares, ceil(100 * highest) / 100)
        for group, shares in groups.items()
        if shares
    ]
    if rejected is not None:
        blocks.append(_background_bars(test["background_answers"]))
    if test.get("reliability"):
        lead += f" {_calibration(test['reliability'])[0]}"
        blocks.append(_reliability(test))
    elif "reliability" not in test:
        lead += (
            f" The expected calibration error of its confidence is {test['calibration_error']:.3f}. An older "
            "version of har scored it, so train it again to see more."
        )
    return Section(lead, blocks, summary, list(_concerns(test, groups)))
