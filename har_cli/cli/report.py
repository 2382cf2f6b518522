"""`har report`."""

from dataclasses import asdict
from typing import Any

from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_line
from har_cli.stages.report import report


@command(report)
def report_command(as_json: Json = False, **given: Any) -> None:
    result = report(**given)
    if as_json:
        found = {"page": result.page, "subject": result.subject.path, "sections": result.sections}
        found |= {"summary": result.summary, "attention": result.attention}
        found["suspect_labels"] = list(map(asdict, result.suspect_labels))
        found["suspect_recordings"] = list(map(asdict, result.suspect_recordings))
        print_json(found, result.artifact)
    else:
        print_line(str(result.page))
