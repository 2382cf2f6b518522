"""`har report`: one self-contained HTML page on an artifact and its lineage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from har_cli import artifacts, files
from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.explain import EXPLAINERS
from har_cli.report.page import GENERATOR, compose
from har_cli.stages import explain as explaining
from har_cli.stages.show import lineage

PAGE = "index.html"


@dataclass(frozen=True)
class Reported:
    page: Path
    artifact: Artifact | None  # None when `out` named the page itself
    subject: Artifact
    sections: list[str]


def _subject(source: Path | None) -> Artifact:
    """By default the last artifact written, other than a report."""
    kinds = {entry.kind for entry in artifacts.written_here()} - {"report"} if source is None else ()
    found = artifacts.find(source, *sorted(kinds))
    return found.parent("subject") if found.kind == "report" else found


def _chain(present: Sequence[Artifact]) -> dict[str, Artifact]:
    """The nearest ancestor of each kind. One of several, such as a task's windows, stands for none."""
    by_hash, line = {own.hash: own for own in present}, [present[0]]
    roles = {line[0].kind}
    for child in line:
        for role, link in child.manifest.parents.items():
            if role not in roles and link.hash in by_hash and by_hash[link.hash].kind == role:
                line.append(by_hash[link.hash])
            roles.add(role)
    return {own.kind: own for own in line}


def _check_page(out: Path, force: bool) -> None:
    if out.is_dir():
        raise HarError(f"{out} is a folder. Name a file, or a folder whose name does not end in .html.")
    if out.exists() and not force:
        with out.open("rb") as file:
            if GENERATOR.encode() not in file.read(1024):
                raise HarError(
                    f"{out} was not written by har. Name another file, or replace it with --force."
                )


def report(
    source: Path | None = None,
    *,
    explain: bool = True,
    data: Path | None = None,
    seed: int = 0,
    out: Path | None = None,
    force: bool = False,
) -> Reported:
    """With `explain`, the lineage's model is explained too. An `out` that ends in .html is the page alone."""
    if out and out.suffix.lower() == ".pdf":
        raise HarError(f"-o {out}: a report is HTML. End its name in .html, and print that from a browser.")
    subject = _subject(source)
    bare = out if out and out.suffix.lower() in (".html", ".htm") else None
    if bare:
        _check_page(bare, force)
    else:
        artifacts.check_destination("report", out, force)
    ancestors = lineage(subject)
    present = [subject, *(artifacts.read(own.path) for own in ancestors if own.state == "present")]
    if data:
        moved = artifacts.read(data, "windows")
        if moved.hash not in (own.hash for own in ancestors):
            raise HarError(
                f"{data} is not the windows artifact that {subject.path} was made from. Check --data."
            )
        present += [moved] * (moved.hash not in (own.hash for own in present))
    absent = [(a.kind, a.hash, a.state) for a in ancestors if a.hash not in (own.hash for own in present)]
    chain = _chain(present)

    with files.scratch() as scratch:

        def explained(model: Artifact) -> Artifact:
            folder, windows = scratch / "explanation", chain["windows"].path
            return explaining.explain(model.path, data=windows, seed=seed, out=folder, listed=False).artifact

        model = chain.get("model")
        wanted = explain and "windows" in chain and "explanation" not in chain
        possible = model and model.info["family"] in EXPLAINERS and not explaining.by_meaning(model)
        page = compose(
            chain, present, absent, partial(explained, model) if model and wanted and possible else None
        )
    html, sections = page.html(), [section.title for section in page.sections]

    if bare:
        bare.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(bare) as whole:
            whole.write_bytes(html.encode())
        return Reported(bare, None, subject, sections)
    with artifacts.create(
        "report", out, force=force, options={"explain": explain}, seed=seed, roles={"subject": subject}
    ) as draft:
        draft.save_text(PAGE, html)
        draft.info["sections"] = sections
    return Reported(draft.artifact.path / PAGE, draft.artifact, subject, sections)
