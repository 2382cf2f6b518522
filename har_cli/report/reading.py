"""What `har preprocess` found as it read the recordings."""

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds.windows import ReadingLog
from har_cli.report.blocks import Block, Notes, Section
from har_cli.report.formatting import counted, first_few, listing

_MOST_WARNINGS = 20


def _concerns(log: ReadingLog, in_folds: bool) -> list[str]:
    found = []
    if faulty := list(dict.fromkeys(problem.file for problem in log.problems)):
        found.append(
            f"The samples have problems in {counted(len(faulty), 'recording')}: {first_few(faulty)}."
        )
    if skipped := [each.file for each in log.skipped]:
        found.append(f"Reading skipped {counted(len(skipped), 'file')}: {first_few(skipped)}.")
    if in_folds and log.warnings:
        count = counted(len(log.warnings), "warning")
        return [*found, f"“har preprocess” gave {count}. Any that are about its split do not apply to folds."]
    return [*found, *(f"“har preprocess” warned: {text}" for text in log.warnings[:_MOST_WARNINGS])]


def section(windows: Artifact, in_folds: bool = False) -> Section:
    """`in_folds` says that the page's model did not use the split of these windows."""
    run = windows.manifest.run
    log = ReadingLog.model_validate(run.get("reading", dict.fromkeys(ReadingLog.model_fields, ())))
    skipped = {f"{each.text}: {each.file}" for each in log.skipped}  # as they stand among the dropped
    changes = [
        (action.capitalize(), f"{entry['count']:,} {entry['of']}", entry["why"])
        for action in ("dropped", "mended")
        for entry in run.get(action, ())
        if entry["why"] not in skipped
    ]
    blocks: list[Block] = [
        *listing(
            "Problems in the samples",
            ("Recording", "Problem"),
            [(p.file, p.text) for p in log.problems],
            (0, 1),
        ),
        *listing(
            "Skipped files", ("File", "Reason"), [(each.file, each.text) for each in log.skipped], (0, 1)
        ),
        *listing("What was dropped or mended", ("", "What", "Why, or how"), changes, range(3)),
        *listing(
            "Recordings with long gaps",
            ("Recording", "Gaps"),
            [(each.file, f"{each.count:,}") for each in log.gaps],
            (0,),
            note="A recording is cut at each long gap, so that no window spans one.",
        ),
    ]
    if log.warnings:
        blocks.insert(0, Notes("Warnings from “har preprocess”", log.warnings[:_MOST_WARNINGS]))
    if "reading" not in run:
        lead = "An older version of har read the recordings. Preprocess them again to list their problems."
        return Section(lead, blocks)
    lead = "" if log.problems else "Reading reported no problem in the samples."
    return Section(lead, blocks, concerns=_concerns(log, in_folds))
