"""Finding the folder of a board, a core, a chip, a sensor or a programmer by its name."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from har_cli import targets
from har_cli.errors import HarError


def folders(kind: str) -> dict[str, Path]:
    """By name. A sensor's folder is in `sensors/` and holds a `sensor.toml`, and so on for each kind."""
    found: dict[str, Path] = {}
    for root in targets.__path__:
        for path in sorted(Path(root).glob(f"{kind}s/*/{kind}.*")):
            found.setdefault(path.parent.name, path.parent)
    return found


def folder_of(kind: str, name: str) -> Path:
    known = folders(kind)
    if name not in known:
        raise HarError(
            f"There is no {kind} {name!r}. Choose from {', '.join(known)}, or set HAR_TARGETS to a folder "
            f"that holds {kind}s/{name}."
        )
    return known[name]


def module_of(kind: str, name: str, module: str) -> ModuleType:
    """Python comes only from these folders and never from an artifact, which may be anyone's."""
    folder = folder_of(kind, name)
    if not (folder / f"{module}.py").is_file():
        raise HarError(f"The {kind} {name} has no {module}.py in {folder}, and this command needs one.")
    return import_module(f"har_cli.targets.{kind}s.{name}.{module}")
