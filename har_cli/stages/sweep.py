"""`har sweep`: many trainings over options, channel sets, seeds and folds, ranked on validation people."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.options import OfHead
from har_cli.options import Data, Force, Option, Out, Spread, checked, last_written
from har_cli.stages.train import Source, job_for
from har_cli.sweep import ranking
from har_cli.sweep.experiment import Experiment
from har_cli.sweep.options import SweepOptions
from har_cli.sweep.plot import plot
from har_cli.sweep.trial import Setting


@dataclass(frozen=True)
class Swept:
    artifact: Artifact
    rows: list[ranking.Row]  # best first
    failed: list[tuple[Setting, str]]  # settings that could not be trained, and why
    trials: int
    resumed: int  # those of them that an earlier, interrupted run had finished


def experiment_on(
    source: Path | None, data: Path | None, head: Mapping[str, Any] | None, options: SweepOptions
) -> Experiment:
    found = Source.find(source, options.model, data)
    windows = Windows.load(found.parents[-1])
    job_for(windows, options.seed)
    fixed = {key: [value] for key, value in {"model": found.model, **(head or {})}.items()}
    return Experiment(found.parents, windows, found.booleanizer, fixed | dict(options.grid or {}), options)


@checked
def sweep(
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
    *,
    head: OfHead = None,
    test_all: Annotated[
        bool,
        Option(
            "Show test scores for every setting of a grid, and not only for the winner. Use this to report "
            "a study, and never to choose."
        ),
    ] = False,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **grid_options: Annotated[Any, Spread(SweepOptions)],
) -> Swept:
    """`grid_options` are the fields of `SweepOptions`, and `head` is as for `train`.

    `grid` gives the values of each option of `har train`, `model` among them: `{"clauses": [100, 200]}`.
    """
    options = SweepOptions.parse(grid_options)
    experiment = experiment_on(source, data, head, options)
    artifacts.check_destination("sweep", out, force, experiment.reads)
    settings = experiment.settings()
    trials = len(settings) * options.seeds * options.folds
    log.info("Models to train: %d, one for each setting, seed and fold.", trials)
    with experiment.running(experiment.windows) as runner:
        results = list(zip(settings, experiment.rows(runner, settings), strict=True))
    failed = [(setting, str(error)) for setting, error in results if isinstance(error, HarError)]
    if len(failed) == len(settings):
        raise HarError(f"No setting could be trained. {failed[0][1]}")
    for setting, reason in failed:
        log.warning("Left out %s: %s", setting.label, reason)
    rows = ranking.rank(
        [row for _, row in results if isinstance(row, ranking.Row)], experiment.metric, test_all
    )

    with artifacts.create(
        "sweep", out, force=force, options=experiment.recorded, seed=options.seed, parents=experiment.parents
    ) as draft:
        draft.metrics.update(trials=trials, score_note=experiment.score_note)
        ranking.save(
            draft, rows, {"rows": list(map(ranking.as_json, rows)), "failed": ranking.failures(failed)}
        )
        plot(draft.path / "ranking.png", rows, experiment.metric)
    runner.discard_journal()
    return Swept(draft.artifact, rows, failed, trials, runner.resumed)
