"""`har explain`."""

from typing import Any

from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables, table
from har_cli.explain import tables
from har_cli.stages.explain import explain


@command(explain)
def explain_command(as_json: Json = False, **given: Any) -> None:
    result = explain(**given)
    family, files = result.artifact.info.family, sorted(result.artifact.manifest.files)
    if as_json:
        found = {"window": result.window, "summary": result.summary, **result.findings, "files": files}
        print_json(found, result.artifact)
        return
    shown = [table(*each) for each in tables.of(family, result.findings, brief=True)]
    for each in shown:
        each.show_lines = family == "tsetlin"  # a rule takes several lines
    headline = tables.headline(result.artifact)
    print_tables(*shown, headline, f"Pictures and full figures: {', '.join(files)}", artifact=result.artifact)
