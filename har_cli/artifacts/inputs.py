"""Finding a stage's input."""

from collections.abc import Sequence
from pathlib import Path

from har_cli.artifacts import history, swap
from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.kinds import WRITTEN_BY
from har_cli.artifacts.lineage import lineage
from har_cli.errors import HarError
from har_cli.feedback import log


def read(path: Path | str, *kinds: str) -> Artifact:
    """The artifact at `path`, which must be of one of `kinds` if any are given."""
    artifact = Artifact.open(Path(path))
    if kinds and artifact.kind not in kinds:
        wanted = " or ".join(kinds)
        raise HarError(
            f"{path} is a {artifact.kind} artifact, and this command needs {wanted}. {_how_to_make(kinds)}"
        )
    return artifact


def find(path: Path | None, *kinds: str) -> Artifact:
    """A stage's input: `path`, or else the last artifact of these kinds written from this folder.

    That one is refused if an earlier stage has run since, as the user then expects something newer.
    """
    if path is not None:
        return read(path, *kinds)
    written = history.written_here()
    entries = [entry for entry in written if not kinds or entry.kind in kinds]
    if not entries:
        wanted = f"{' or '.join(kinds)} artifact" if kinds else "artifact"
        raise HarError(f"No {wanted} was written from this folder. {_how_to_make(kinds)}")
    last = entries[-1]
    with swap.settled(last.path):
        if not last.path.exists():
            raise HarError(
                f"{last.path}, the last {last.kind} artifact written here, is gone. Give the path of the "
                "one to use."
            )
    artifact = read(last.path, *kinds)
    _check_current(artifact, written[written.index(last) + 1 :])
    log.info("Using %s", artifact.path)
    return artifact


def _how_to_make(kinds: Sequence[str]) -> str:
    verbs = [WRITTEN_BY[kind] for kind in kinds if kind in WRITTEN_BY]
    return f"Name one, or run `har {verbs[0]}` first." if verbs else "Name one."


def _check_current(artifact: Artifact, later: Sequence[history.Entry]) -> None:
    stages = list(WRITTEN_BY)
    only_captures = artifact.kind == "firmware" and not artifact.manifest.parents
    if artifact.kind not in stages or only_captures:
        return
    earlier_stages = stages[: stages.index(artifact.kind)]
    latest = {entry.kind: entry for entry in later if entry.kind in earlier_stages and entry.path.exists()}
    # Running a stage again with the same result changes nothing.
    made_from = {ancestor.hash for ancestor in lineage(artifact)} if latest else set()
    newer = [entry for entry in later if entry in latest.values() and entry.hash not in made_from]
    if newer:
        missed = stages[stages.index(newer[-1].kind) + 1 : stages.index(artifact.kind) + 1]
        if artifact.kind != "bits":  # a branch that only Tsetlin machines take
            missed = [kind for kind in missed if kind != "bits"]
        commands = " && ".join(f"har {WRITTEN_BY[kind]}" for kind in missed)
        raise HarError(
            f"{artifact.path} is older than {newer[-1].path}, and was not made from it. "
            f"Run `{commands}` first, or name {artifact.path} to use it anyway."
        )
