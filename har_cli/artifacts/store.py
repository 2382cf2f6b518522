"""Writing a stage's artifact, without replacing anything that is worth keeping."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from har_cli import __version__, files
from har_cli.artifacts import history, swap
from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.draft import Draft, Link
from har_cli.artifacts.kinds import KINDS
from har_cli.artifacts.manifest import FORMAT, MANIFEST, Manifest, Parent, check_text
from har_cli.errors import HarError
from har_cli.shutdown import signals_deferred

_CLUTTER = (".DS_Store", "._", "Thumbs.db", "desktop.ini")  # how the files that Finder and Explorer add begin


def _hashes(folder: Path, skip: str | tuple[str, ...] = ()) -> dict[str, str]:
    """Of every file but the manifest, and those whose paths begin with `skip`."""
    paths = (path for path in folder.rglob("*") if not path.is_dir() and not path.name.startswith(_CLUTTER))
    names = sorted(path.relative_to(folder).as_posix() for path in paths)
    kept = (name for name in names if name != MANIFEST and not name.startswith(skip))
    return {name: files.file_hash(folder / name) if (folder / name).is_file() else "" for name in kept}


def _check_apart(out: Path, source: Path) -> None:
    """A folder inside the source is part of it, unless it is empty or har wrote it."""
    is_part = files.is_inside(out, source) and any(out.glob("*")) and not (out / MANIFEST).is_file()
    if is_part or files.is_inside(source, out):
        lost = out if is_part else history.shown(source)
        raise HarError(
            f"-o {out} would replace {lost}, which is this command's own input. Name another folder."
        )


def _check_unedited(kind: str, out: Path) -> None:
    remedy = "Name another folder, or replace it with --force."
    build_output = ("build/",) if kind == "firmware" and (out / "CMakeLists.txt").exists() else ()
    if not (out / MANIFEST).exists():
        if all(path.name.startswith(_CLUTTER) for path in out.iterdir()):
            return
        # Make deletes its target, the manifest, when it is interrupted or a check fails.
        known = [
            e.contents for e in history.written_here() if (e.kind, e.path.resolve()) == (kind, out.resolve())
        ]
        if known and history.digest(_hashes(out, build_output)) in known:
            return
        raise HarError(f"{out} is not empty and is not an intact artifact. {remedy}")
    try:
        old = Artifact.parse(out)
    except HarError as error:
        raise HarError(f"{out} is not empty and is not an intact artifact. {remedy}") from error
    if old.kind != kind:
        raise HarError(f"{out} holds a {old.kind} artifact, not {kind}. {remedy}")
    for name, found in _hashes(out, build_output).items():
        if found != old.manifest.files.get(name):
            raise HarError(f"{out / name} was edited or added after har wrote that folder. {remedy}")


def _parent_folder(kind: str, out: Path | None) -> Path:
    return out.resolve().parent if out else (history.ROOT / kind).resolve()


def check_destination(kind: str, out: Path | None, force: bool, reads: Iterable[Path | None] = ()) -> None:
    """Refuse an `out` that holds something worth keeping. Call it before long work; `create` checks again.

    `reads` are the user's files and folders that the stage takes in. Not even `force` replaces those.
    """
    history.written_here()
    history.can_record()
    folder = _parent_folder(kind, out)
    if out and out.name == MANIFEST:
        raise HarError(f"-o takes the folder that {MANIFEST} goes in. Give -o {out.parent}; in Make, $(@D).")
    if out and files.is_inside(Path.cwd(), out):
        raise HarError(f"-o {out} would replace the working folder. Name a folder inside it.")
    if out and os.path.ismount(out.resolve()):
        raise HarError(
            f"-o {out} is a whole disk or mount, which cannot be replaced. Name a folder inside it."
        )
    check_text(out and history.shown(out.resolve()))
    files.check_writable(folder)
    if out is None:
        return
    with swap.settled(out):  # or another run's swap could look like an edit
        for source in filter(None, reads):
            _check_apart(out, source)
        if out.exists() and not out.is_dir():
            raise HarError(f"{out} is a file, and -o takes a folder. Name a folder instead.")
        if out.exists() and not force:
            _check_unedited(kind, out)


def _next_version(folder: Path) -> Path:
    """Numbers are not reused after a deletion, so a child's path never leads to a stranger."""
    names = [path.name for path in folder.iterdir()]
    names += [entry.path.name for entry in history.written_here() if entry.path.resolve().parent == folder]
    used = [int(name[1:]) for name in names if name[0] == "v" and name[1:].isdecimal()]
    return folder / f"v{max(used, default=0) + 1}"


def _relative(path: Path, start: Path) -> str:
    on_one_drive = path.anchor == start.anchor
    return Path(os.path.relpath(path, start) if on_one_drive else path).as_posix()


@contextmanager
def create(
    kind: str,
    out: Path | None = None,
    *,
    force: bool = False,
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    parents: Sequence[Artifact] = (),
    inherit_from: Artifact | None = None,
    roles: Mapping[str, Artifact] | None = None,
    listed: bool = True,
) -> Iterator[Draft]:
    """Write an artifact to `out`, or to the next `artifacts/<kind>/v<N>`. An error leaves nothing behind.

    `inherit_from` is a parent whose own parents are recorded too, present or not, so that a late stage
    reaches the windows in one step. `roles` names further parents, where there are several of one kind.
    `listed=False` keeps it out of the working folder's history.
    """
    links = {}
    if inherit_from:
        links = {role: Link.inherited(inherit_from, role) for role in inherit_from.manifest.parents}
    named = {parent.kind: parent for parent in parents} | dict(roles or {})
    links |= {role: Link.to(parent) for role, parent in named.items()}
    check_destination(kind, out, force, reads=[link.path for link in links.values()])

    folder = _parent_folder(kind, out)
    with ExitStack() as last_steps:
        with files.writing(out or history.ROOT / kind), swap.staging(folder) as staged:
            draft = Draft(staged, links=links)
            yield draft
            manifest = Manifest(
                kind=kind,
                format=FORMAT,
                tool=__version__,
                options=dict(options or {}),
                seed=seed,
                info=KINDS[kind].model_validate(draft.info),
                metrics=draft.all_metrics(),
                files=_hashes(staged),
                parents={},
                run={"written": datetime.now(UTC).isoformat(timespec="seconds"), **draft.run},
            )
            with swap.lock(folder):
                check_destination(kind, out, force, reads=[link.path for link in draft.links.values()])
                place = out.resolve() if out else _next_version(folder)
                for role, link in draft.links.items():
                    manifest.parents[role] = Parent(path=_relative(link.path, place), hash=link.hash)
                draft.save_text(MANIFEST, manifest.sealed())
                draft.artifact = Artifact(history.shown(place), Manifest.read(staged))
                last_steps.enter_context(signals_deferred())  # what is swapped in is also recorded
                swap.swap_in(staged, place)
        if listed:
            history.record(history.Entry.of(draft.artifact))
