"""`har fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli import options, output
from har_cli.errors import HarError


def _list(as_json: bool) -> None:
    from har_cli.data.sources.catalogue import catalogue
    from har_cli.stages.fetch import cached

    entries, rows = [], []
    for dataset in catalogue().values():
        raw = cached(dataset)
        files = dataset.count(raw.manifest.files) if raw else 0
        entries.append({**dataset.model_dump(exclude_none=True), "files_fetched": files})
        state = (
            f"{files:,} of {dataset.file_count:,} files" if 0 < files < (dataset.file_count or 0) else "yes"
        )
        counts = {"people": dataset.people, "classes": len(dataset.classes)}
        sizes = ", ".join(f"{count} {things}" for things, count in counts.items() if count)
        facts = "; ".join(filter(None, (sizes, dataset.licence)))
        rows.append([dataset.name, f"{dataset.title}\n{facts}".strip(), state if files else "no"])
    if as_json:
        output.print_json({"datasets": entries})
    else:
        table = output.table("Data sets", ["Name", "What, and its licence", "Fetched"], rows, text=range(3))
        table.show_lines = True
        output.print_tables(table)


def fetch(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A data set of --list.")] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="ARCHIVE_OR_FOLDER", help="Take this copy, whole or partial; no download."
        ),
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="List the data sets.")] = False,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="DIR", help="Write here instead of the cache.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Download again, and replace whatever the -o folder holds.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Download a public data set, or take it from a copy."""
    if list_:
        return _list(as_json)
    if name is None:
        raise HarError("Name a data set. `har fetch --list` shows them.")

    from har_cli.stages.fetch import fetch as run

    result = run(name, source, out=out, force=force)
    dataset, whole = result.dataset, result.dataset.file_count
    if as_json:
        fields = dataset.model_dump(include={"name", "licence", "citation", "file_count"})
        fields |= {"files": result.files, "size_bytes": result.size_bytes, "verified": result.verified}
        return output.print_json(fields, result.artifact)
    files = f"{result.files:,}"
    if whole:
        files += f" of {whole:,}" + (
            f": a partial copy ({result.files / whole:.0%})" if result.files < whole else ""
        )
    unverified = "not the published archive, so not checked" if dataset.sha256 else "none is published"
    rows = [
        ("Files", files),
        ("Size", f"{result.size_bytes / 2**20:,.1f} MB"),
        ("Checksum", "matches" if result.verified else unverified),
        ("Licence", dataset.licence),
        ("Cite", dataset.citation),
        ("Already in" if result.reused and out is None else "Written to", result.artifact.path),
    ]
    title = dataset.title or dataset.name
    output.print_tables(output.table(title, ["", ""], [row for row in rows if row[1]], text=(0, 1)))


COMMANDS = (fetch,)
