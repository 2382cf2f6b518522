"""`har fetch`."""

from typing import Annotated, Any

from har_cli.cli import output
from har_cli.cli.command import Json, command
from har_cli.data.sources.catalogue import cached, catalogue
from har_cli.errors import HarError
from har_cli.options import Argument, Option
from har_cli.stages.fetch import fetch


def _list(as_json: bool) -> None:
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
        table = output.table("Data sets", ["Name", "Description and licence", "Fetched"], rows, text=range(3))
        table.show_lines = True
        output.print_tables(table)


@command(fetch)
def fetch_command(
    name: Annotated[str | None, Argument("The name of a data set, as --list shows it.", "[NAME]")] = None,
    list_: Annotated[bool, Option("List the data sets, with their licences, and fetch nothing.")] = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    if list_:
        return _list(as_json)
    if name is None:
        raise HarError("Name a data set. `har fetch --list` shows them.")
    result = fetch(name, **given)
    dataset, whole = result.dataset, result.dataset.file_count
    if as_json:
        fields = dataset.model_dump(include={"name", "licence", "citation", "file_count"})
        fields |= {"files": result.files, "size_bytes": result.size_bytes, "verified": result.verified}
        fields["csv_files"] = result.csv_files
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
        ("Already in" if result.reused and "out" not in given else "Written to", result.artifact.path),
        ("CSV files", result.csv_files and f"{len(result.csv_files):,} in {given['csv']}"),
    ]
    title = dataset.title or dataset.name
    output.print_tables(output.table(title, ["", ""], [row for row in rows if row[1]], text=(0, 1)))
