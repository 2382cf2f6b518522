"""The files under the paths that a user names, archives included, and the options saved beside them."""

import json
import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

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


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # what messages call it
    relative: str  # what --layout and --exclude see; an archive counts as a folder without its extension
    reading: Reading
    is_named: bool = False  # by the user, rather than found in a folder
    above: str = ""  # where there are several inputs, the folders that tell this one from the others
    in_archive: bool = False


def saved_file(path: Path) -> Path | None:
    """The har.toml in the folder `path`, or in the nearest one above."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's target is not what the user sees)
    return next(filter(Path.is_file, (folder / SAVED for folder in (path, *path.parents))), None)


def with_saved(given: Options, path: Path) -> Options:
    """The options `given`, over those that are saved for `path`."""
    if (file := saved_file(path)) is None:
        return given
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
    if isinstance(given, Settings):
        both = given.over(saved)
    else:
        both = saved.model_copy(update=given.model_dump(exclude_none=True))
    values = {key: getattr(both, key) for key in type(given).model_fields}
    values["exclude"] = (*(saved.exclude or ()), *(given.exclude or ())) or None
    return given.model_copy(update=values)


def save(given: Settings, path: Path) -> Path:
    """Put the options into the har.toml for `path`. Its other keys and its comments stay."""
    import tomlkit

    file = saved_file(path) or (path if path.is_dir() else path.parent) / SAVED
    document = tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else _HEADING)
    values: dict[str, Any] = given.model_dump(mode="json", exclude_none=True)
    if given.labels:
        values["labels"] = [Path(os.path.relpath(one, file.parent)).as_posix() for one in given.labels]
    if given.exclude:
        values["exclude"] = list(with_saved(given, path).exclude or ())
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


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files, in natural order, without clutter, Python environments and what har itself wrote there."""
    above = (*above, folder.resolve())
    for name in natural(child.name for child in folder.iterdir()):
        path = folder / name
        if is_clutter([name]) or (folder.name, name) == ("artifacts", "history.json"):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above and not is_artifact(path) and not (path / "pyvenv.cfg").is_file():
            yield from _walk(path, above)


def _matches(pattern: str, file: File) -> bool:
    """Whether the pattern fits the path, or any run of its folders and name."""
    wanted = "/" + pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/").casefold()
    return any(fnmatchcase(f"/{path}/".casefold(), f"*{wanted}/*") for path in (file.relative, file.name))


def _files(root: File, tally: Tally, stack: ExitStack) -> Iterator[File]:
    for path in [root.path] if root.is_named else _walk(root.path):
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
                tally.cautions.append(
                    f"{file.name} is not used. It counts only in or above a folder that you name."
                )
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
    paths: Sequence[Path], given: Reading, tally: Tally, stack: ExitStack, shown: str | None
) -> list[File]:
    """`stack` holds the folders that archives are unpacked in. `shown` is what messages call the one path."""
    found: dict[Path, File] = {}
    common = Path(os.path.commonpath([path.resolve().parent for path in paths]))
    for path in paths:
        if not path.exists():
            raise HarError(f"{path} does not exist. Name a file or a folder of recordings.")
        whole = Path(os.path.abspath(path))  # noqa: PTH100
        base = saved.parent if (saved := saved_file(path)) else whole if path.is_dir() else whole.parent
        relative = "/".join(whole.relative_to(base).parts)
        above = ""
        if len(paths) > 1 and base.resolve().is_relative_to(common):
            above = base.resolve().relative_to(common).as_posix()
        root = File(
            path, shown or path.as_posix(), relative, with_saved(given, path), not path.is_dir(), above
        )
        for file in _files(root, tally, stack):
            found[file.path.resolve() if len(paths) > 1 else file.path] = file  # inputs may overlap
    for pattern in natural(set(given.exclude or ()) - tally.excluding):
        # A saved pattern may be meant for other folders.
        if pattern not in (with_saved(Reading(), paths[0]).exclude or ()):
            tally.cautions.append(
                f"--exclude {pattern} leaves out no file. To choose classes, use --classes."
            )
    return list(found.values())
