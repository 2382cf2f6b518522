"""The files under the paths that a user names, archives included, and the options saved beside them."""

import json
import os
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Generic, TypeVar

from har_cli import files
from har_cli.data.recording import Tally, natural
from har_cli.data.settings import Reading, Settings
from har_cli.data.sources.unpack import ARCHIVES, is_clutter, unpack
from har_cli.errors import HarError

SAVED = "har.toml"
_HEADING = (
    "# How har reads the recordings in this folder. A key is an option of `har preprocess`, with _ for -.\n"
)
Options = TypeVar("Options", bound=Reading)
Options_co = TypeVar("Options_co", bound=Reading, covariant=True)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # what messages call it
    relative: str  # what --layout and --exclude see; an archive counts as a folder without its extension
    reading: Reading
    is_named: bool = False  # by the user, rather than found in a folder
    above: str = ""  # where there are several inputs, the folders that tell this one from the others
    in_archive: bool = False


@dataclass(frozen=True)
class Root(Generic[Options_co]):
    """A file or folder that the user named, and the options to read it with."""

    path: Path
    asked: Options_co  # what the user typed
    reading: Options_co  # the same, over what is saved for the path
    saved: Path | None = None  # the har.toml that was used


def _saved_file(path: Path) -> Path | None:
    """The har.toml in the folder `path`, or in the nearest one above."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's target is not what the user sees)
    return next(filter(Path.is_file, (folder / SAVED for folder in (path, *path.parents))), None)


def _load(file: Path) -> Settings:
    try:
        stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        lists = {key: [stored[key]] for key in ("labels", "exclude") if isinstance(stored.get(key), str)}
        options = {key.replace("-", "_"): value for key, value in (stored | lists).items()}
        saved = Settings.parse(options, SAVED)
    except (ValueError, HarError) as error:
        raise HarError(f"{file}: {str(error).rstrip('.')}. Correct that file.") from error
    if saved.labels:
        saved = saved.model_copy(update={"labels": tuple(file.parent / one for one in saved.labels)})
    if saved.background and (file.parent / saved.background).exists():
        saved = saved.model_copy(update={"background": str(file.parent / saved.background)})
    return saved


def root_at(path: Path, asked: Options) -> Root[Options]:
    """Merge the options that were `asked` with the har.toml for `path`."""
    if (file := _saved_file(path)) is None:
        return Root(path, asked, asked)
    return Root(path, asked, asked.over(_load(file)), file)


def save(root: Root[Settings]) -> Path:
    """Put the options that were asked into the root's har.toml. Its other keys and its comments stay."""
    import tomlkit

    given, path = root.asked, root.path
    file = root.saved or (path if path.is_dir() else path.parent) / SAVED
    document = tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else _HEADING)
    typed = set(given.model_dump(exclude_none=True))
    values: dict[str, Any] = root.reading.model_dump(mode="json", include=typed)
    if given.labels:
        values["labels"] = [Path(os.path.relpath(one, file.parent)).as_posix() for one in given.labels]
    if given.background and Path(given.background).exists():
        values["background"] = Path(os.path.relpath(given.background, file.parent)).as_posix()
    document.update(values)
    with files.replacing(file) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    return file


def is_artifact(folder: Path) -> bool:
    """Whether har wrote this folder. A logger may have a manifest.json too."""
    try:
        return {"kind", "tool", "hash"} <= json.loads((folder / "manifest.json").read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files, in natural order, without clutter, Python environments and what har itself wrote there."""
    above = (*above, folder.resolve())
    for name in natural(child.name for child in folder.iterdir()):
        path = folder / name
        if is_clutter([name]) or (folder.name, name) == ("artifacts", "history.json"):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above and not is_artifact(path) and not (path / "pyvenv.cfg").is_file():
            yield from walk(path, above)


def _matches(pattern: str, file: File) -> bool:
    """Whether the pattern fits the path, or any run of its folders and name."""
    wanted = "/" + pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/").casefold()
    return any(fnmatchcase(f"/{path}/".casefold(), f"*{wanted}/*") for path in (file.relative, file.name))


def _unused_options(file: File) -> HarError:
    """Without the units or axes in such a har.toml, the files beside it would be misread."""
    folder = shlex.quote(file.name.rpartition("/")[0])
    remedy = "Unpack the archive and name its folder" if file.in_archive else f"Name {folder} itself"
    return HarError(
        f"{file.name} says how to read the files beside it, but it counts only in or above a folder that "
        f"you name. {remedy}, or read the files without it by giving --exclude {SAVED}."
    )


def _files(root: File, tally: Tally, stack: ExitStack) -> Iterator[File]:
    for path in [root.path] if root.is_named else walk(root.path):
        file = root
        if not root.is_named:
            inside = path.relative_to(root.path).as_posix()
            name = f"{root.name}/{inside}".removeprefix("./")
            file = replace(root, path=path, name=name, relative=f"{root.relative}/{inside}".lstrip("/"))
        archive = next((end for end in ARCHIVES if path.name.lower().endswith(end)), None)
        patterns = [pattern for pattern in file.reading.exclude or () if _matches(pattern, file)]
        if patterns and not file.is_named:
            tally.skipped[file.name] = "excluded"
            tally.excluding.update(patterns)
        elif not path.is_file():
            tally.skipped[file.name] = "a broken link, or not a file"
        elif path.name == SAVED:
            if path.parent != root.path or root.in_archive:
                with tally.refusing():
                    raise _unused_options(file)
        elif not archive:
            yield file
        elif path.with_name(path.name[: -len(archive)]).is_dir() and not file.is_named:
            tally.skipped[file.name] = "the folder beside it is read in its place"
        else:
            with tally.refusing(file.name):
                unpack(path, (), folder := stack.enter_context(files.scratch()), file.name)
                relative = "" if file.is_named and not file.above else file.relative[: -len(archive)]
                unpacked = replace(file, path=folder, relative=relative, is_named=False, in_archive=True)
                yield from _files(unpacked, tally, stack)


def list_files(
    roots: Sequence[Root[Reading]], tally: Tally, stack: ExitStack, shown: str | None
) -> list[File]:
    """`stack` holds the folders that archives are unpacked in. `shown` is what messages call the one root."""
    found: dict[Path, File] = {}
    common = Path(os.path.commonpath([root.path.resolve().parent for root in roots]))
    for root in roots:
        path = root.path
        if not path.exists():
            raise HarError(f"{path} does not exist. Name a file or a folder of recordings.")
        whole = Path(os.path.abspath(path))  # noqa: PTH100
        base = root.saved.parent if root.saved else whole if path.is_dir() else whole.parent
        relative = "/".join(whole.relative_to(base).parts)
        above = ""
        if len(roots) > 1 and base.resolve().is_relative_to(common):
            above = base.resolve().relative_to(common).as_posix()
        top = File(path, shown or path.as_posix(), relative, root.reading, not path.is_dir(), above)
        for file in _files(top, tally, stack):
            found[file.path.resolve() if len(roots) > 1 else file.path] = file  # inputs may overlap
    # A saved pattern may be meant for other folders, so only the typed ones must apply.
    for pattern in natural(set(roots[0].asked.exclude or ()) - tally.excluding):
        tally.cautions.append(f"--exclude {pattern} leaves out no file. To choose classes, use --classes.")
    return list(found.values())
