"""`har train`."""

from typing import Any

from har_cli.cli import scores
from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables
from har_cli.stages.train import train


@command(train)
def train_command(as_json: Json = False, **given: Any) -> None:
    """Options left out take the model's own defaults, which `har show` prints afterwards."""
    result = train(**given)
    if as_json:
        print_json({**result.artifact.manifest.metrics, "fit_seconds": result.fit_seconds}, result.artifact)
        return
    title = (
        f"{result.model.name}: {result.model.parameters:,} parameters, fitted in {result.fit_seconds:.1f} s"
    )
    print_tables(
        scores.by_class(result.test),
        scores.confusion(result.test),
        scores.by_subject(result.test, result.artifact.info["split_by"]),
        scores.overview(title, result.val, result.test),
        artifact=result.artifact,
    )
