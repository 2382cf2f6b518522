"""Running trials on this machine's cores or on a cluster, so that a stopped sweep repeats none.

Each finished trial is written to a journal, which a complete sweep empties again. The journal's folder is
always safe to delete. Results do not depend on the number of workers, as long as their processors and
libraries are alike.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from har_cli import __version__, files, process
from har_cli.artifacts.history import ROOT
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import each_notice_once, log, progress
from har_cli.sweep.cluster import on_cluster
from har_cli.sweep.trial import Outcome, Trial, run_trial

JOURNAL = ROOT / "unfinished"  # a file for each finished trial, named by the hash of all that decides it
_TRIAL, _OUTCOME = TypeAdapter(Trial), TypeAdapter(Outcome)
Finished = Iterator[tuple[Trial, Outcome | HarError]]  # in the order in which they finish


@dataclass
class Runner:
    pool: Callable[[Sequence[Trial]], Finished]
    inputs: str  # the hashes of the windows, and of any other file that the trials read
    resumed: int = 0  # trainings that an earlier run had finished
    _entries: set[Path] = field(default_factory=set)

    def _entry(self, trial: Trial) -> Path:
        digest = hashlib.sha256(f"{__version__} {self.inputs} ".encode() + _TRIAL.dump_json(trial))
        return JOURNAL / f"{digest.hexdigest()[:32]}.json"

    def run(self, trials: Sequence[Trial], description: str) -> list[Outcome | HarError]:
        """The outcomes in order. Each goes to the journal as it arrives."""
        entries = [self._entry(trial) for trial in trials]
        self._entries.update(entries)
        outcomes: dict[Path, Outcome | HarError] = {}
        for trial, entry in zip(trials, entries, strict=True):
            with suppress(FileNotFoundError, ValidationError):  # a kill may have cut an entry off
                outcomes[entry] = _OUTCOME.validate_json(entry.read_bytes())
                if not trial.dry_run:
                    if not self.resumed:
                        log.info("Resuming an earlier run. The trials that it finished are not repeated.")
                    self.resumed += 1
        if left := [trial for trial in trials if self._entry(trial) not in outcomes]:
            with progress(description, len(left)) as advance:
                for trial, outcome in self.pool(left):
                    outcomes[self._entry(trial)] = outcome
                    if isinstance(outcome, Outcome):
                        self.record(trial, outcome)
                    advance(1)
        return [outcomes[entry] for entry in entries]

    def record(self, trial: Trial, outcome: Outcome) -> None:
        with files.writing(JOURNAL):
            JOURNAL.mkdir(parents=True, exist_ok=True)
            self._entry(trial).write_bytes(_OUTCOME.dump_json(outcome))

    def discard_journal(self) -> None:
        """Remove this sweep's entries, and leave any other's."""
        for entry in self._entries:
            entry.unlink(missing_ok=True)
        with suppress(OSError):
            JOURNAL.rmdir()


def _locally(windows: Windows, cores: int, trials: Sequence[Trial]) -> Finished:
    calls = [partial(run_trial, windows, trial, max(cores // len(trials), 1)) for trial in trials]
    # Always as many workers, so that they and their imports last from one round of a search to the next.
    return process.in_workers(calls, cores if len(calls) > 1 else 1, ordered=False)


@contextmanager
def running(windows: Windows, inputs: str, threads: int | None, cluster: str | None) -> Iterator[Runner]:
    """On this machine's cores, or on the Dask scheduler at the address `cluster`."""
    local = partial(_locally, windows, process.cores(threads))
    with each_notice_once(), nullcontext(local) if cluster is None else on_cluster(windows, cluster) as pool:
        yield Runner(pool, inputs)
