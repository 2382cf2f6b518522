"""`har report`: one self-contained HTML page on an artifact and its lineage."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from har_cli import artifacts, files
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds import ReportInfo
from har_cli.errors import HarError
from har_cli.explain import FAMILIES
from har_cli.options import Data, Force, Option, Seed, checked, last_written
from har_cli.report.blocks import Section
from har_cli.report.lineage import Lineage
from har_cli.report.outliers import Outlier
from har_cli.report.page import GENERATOR, Page
from har_cli.report.results import explanation_section
from har_cli.report.suspects import Suspect
from har_cli.stages import explain as explaining

PAGE = "index.html"
_EXPLAINING_EFFORT = 0.25  # of `har explain`'s, which doubles the sampling error


@dataclass(frozen=True)
class Reported:
    page: Path
    artifact: Artifact | None  # None when `out` named the page itself
    subject: Artifact
    sections: list[str]
    suspect_labels: list[Suspect]
    suspect_recordings: list[Outlier]  # the recordings and people that the model gets wrong throughout
    summary: list[str]  # the paragraphs at the top of the page
    attention: list[str]  # what the page says needs attention


def _subject(source: Path | None) -> Artifact:
    """By default the last artifact written, other than a report."""
    kinds = {entry.kind for entry in artifacts.written_here()} - {"report"} if source is None else ()
    found = artifacts.find(source, *sorted(kinds))
    return found.parent("subject") if found.kind == "report" else found


@checked
def report(
    source: Annotated[Path | None, last_written("ARTIFACT")] = None,
    *,
    explain: Annotated[
        bool,
        Option(
            "Leave out the model's explanation, which takes most of the time and most of the page's size.",
            flag="--no-explain",
        ),
    ] = True,
    data: Data = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        Option(
            "Write the report to this folder, or write only the page to this .html file. Default: "
            "artifacts/report/v<N>.",
            "DIR|FILE.html",
            flag="-o --out",
        ),
    ] = None,
    force: Force = False,
) -> Reported:
    """With `explain`, the lineage's model is explained too. An `out` that ends in .html is the page alone."""
    if out and out.suffix.lower() == ".pdf":
        raise HarError(
            f"-o {out}: a report is HTML, so end its name in .html. For a PDF, print the page from a browser."
        )
    lineage, file = Lineage.of(subject := _subject(source), data), None
    if out and out.suffix.lower() in (".html", ".htm"):
        files.check_writable(out.parent)
        out.parent.mkdir(parents=True, exist_ok=True)
        file = files.OutputFile(out, "a report", force=force, mark=GENERATOR.encode())
    else:
        artifacts.check_destination("report", out, force)

    def explained(task: Task, windows: Artifact) -> Section:
        with files.scratch() as scratch:
            given: dict[str, Any] = {"task": task.name or None, "data": windows.path, "seed": seed}
            made = explaining.explain(
                task.path, out=scratch / "explanation", listed=False, effort=_EXPLAINING_EFFORT, **given
            )
            section = explanation_section(made.artifact)
        return replace(section, lead=f"{section.lead} For a fuller explanation, run “har explain”.")

    model = lineage.nearest("model")
    explainable = model and model.info.family in FAMILIES and subject.kind != "explanation"
    page = Page.compose(lineage, explained if explain and explainable else None)
    attention = [concern.text for concern in page.concerns]
    found = subject, list(page.sections), page.suspect_labels, page.outliers, page.summary, attention
    if file:
        with file.writing() as whole:
            whole.write_bytes(page.html().encode())
        return Reported(file.path, None, *found)
    with artifacts.create(
        "report", out, force=force, options={"explain": explain}, seed=seed, roles={"subject": subject}
    ) as draft:
        draft.save_text(PAGE, page.html())
        draft.info = ReportInfo(sections=list(page.sections))
    return Reported(draft.artifact.path / PAGE, draft.artifact, *found)
