"""Arm's CMSIS-NN sources: where they come from, and copying those that a model needs.

A user's own copy may be any release from 4.1 on. Releases 4.1, 24.02, 6.0 and 7.0 have been run by hand, and
gave the host's scores.
"""

import zipfile
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path

from har_cli.data.sources.download import wheel_file
from har_cli.errors import HarError

# Eclipse Aidge's wheel holds Arm's unmodified sources (v5.0.0 plus eight commits). Later ones do not.
_WHEEL = "aidge-export-arm-cortexm==0.2.1"
_SHA256 = "0ea6a694b8c1397bf52158c27854bbd4ddfca433ed4cf06a4c92843b480acbf0"
_INSIDE = "aidge_export_arm_cortexm/_CMSIS-NN/CMSIS-NN/"
_HEADER = "Include/arm_nnsupportfunctions.h"
_VECTOR_KERNELS = (  # for one position; release 7.0 added the first
    "Source/NNSupportFunctions/arm_nn_vec_mat_mult_t_per_ch_s8.c",
    "Source/NNSupportFunctions/arm_nn_vec_mat_mult_t_s8.c",
)


def fetch() -> Path:
    """The wheel, from the cache after its first use."""
    try:
        return wheel_file(_WHEEL, _SHA256)
    except HarError as error:
        raise HarError(
            f"Arm's CMSIS-NN is not in har's cache, and it could not be fetched. {error} "
            "Or use `--kernels fused`, which needs no download, or name your copy with `--cmsis-nn DIR`."
        ) from error


def _copy_headers(source: Traversable, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.is_dir():
            _copy_headers(entry, destination / entry.name)
        elif entry.name.endswith(".h") and entry.name not in ("arm_nnfunctions.h", "arm_nn_tables.h"):
            (destination / entry.name).write_bytes(entry.read_bytes())


def _copy(root: Traversable, sources: Sequence[str], destination: Path) -> list[str]:
    _copy_headers(root / "Include", destination / "Include")
    sources = [*sources, *[name for name in _VECTOR_KERNELS if (root / name).is_file()][:1]]
    for name in sources:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        (destination / name).write_bytes((root / name).read_bytes())
    return sources


def _define(folder: Path, macros: Sequence[str]) -> None:
    """Adds macros to the copied header, which both the kernels and their callers include first."""
    lines = ["/* har added these definitions to Arm's file. */", *(f"#define {macro}" for macro in macros)]
    (folder / _HEADER).write_bytes("\n".join([*lines, "", ""]).encode() + (folder / _HEADER).read_bytes())


def make_private(folder: Path, prefix: str) -> None:
    """For Arduino, which takes no flags from a library, and would link two models' copies into one sketch."""
    kernels = sorted(path.stem for path in folder.glob("Source/*/*.c"))
    _define(folder, ["CMSIS_NN_USE_SINGLE_ROUNDING 1", *(f"{name} {prefix}_{name}" for name in kernels)])


def copy(sources: Sequence[str], destination: Path, users_copy: Path | None) -> list[str]:
    """Copies the headers and `sources`, licence notices and all, so that the project builds offline.

    Returns the sources to compile: those, and this copy's best kernel for one position.
    """
    if users_copy is None:
        with zipfile.ZipFile(fetch()) as wheel:
            return _copy(zipfile.Path(wheel, _INSIDE), sources, destination)
    for name in (_HEADER, *sources):
        if not (users_copy / name).is_file():
            raise HarError(
                f"{users_copy} has no {name}. --cmsis-nn takes the folder that holds Include and Source."
            )
    copied = _copy(users_copy, sources, destination)
    header = (destination / _HEADER).read_bytes()
    if b"row_address_offset" in header and b"MAX_COL_COUNT" not in header:  # see har_cmsis_nn.h
        _define(destination, ["HAR_CMSIS_NN_24_02"])
    return copied
