"""`har export`: from an integer program to firmware."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.export.boards import DEFAULT_BOARD
from har_cli.export.firmware import ELF, Firmware
from har_cli.export.options import ImageOptions
from har_cli.export.project import Budget, build_project
from har_cli.export.sensor import check_gravity
from har_cli.feedback import progress
from har_cli.program import Program

FORMATS = ("firmware",)


@dataclass(frozen=True)
class ExportResult:
    artifact: Artifact
    firmware: Firmware
    budget: Budget

    @property
    def elf(self) -> Path:
        return self.artifact.path / ELF


def _refuse_unused(context: str, **given: object) -> None:
    if names := [f"--{name.replace('_', '-')}" for name, value in given.items() if value]:
        raise HarError(
            f"{' and '.join(names)} cannot be used {context}. Leave "
            f"{'it' if len(names) == 1 else 'them'} out."
        )


def export(
    program: Path | None = None,
    *,
    format: str = "firmware",
    board: str = DEFAULT_BOARD,
    kernels: str = "cmsis-nn",
    toolchain: str = "zig",
    live: bool = False,
    axes: str | None = None,
    capture: bool = False,
    rate_hz: float | None = None,
    shunt_ohms: float | None = None,
    max_flash: int = Budget.flash_bytes,
    max_ram: int = Budget.ram_bytes,
    cmsis_nn: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> ExportResult:
    """Write a CMake project for a board and build it.

    With `live` the image follows the board's sensor. With `capture` it has no model, and serves `record` only.
    """
    if format not in FORMATS:
        raise HarError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if capture:
        if program:
            raise HarError("A --capture image has no model. Leave out the program, or use --live instead.")
        _refuse_unused("with --capture", live=live, axes=axes, ina228=shunt_ohms is not None)
    else:
        _refuse_unused("without --capture", rate=rate_hz is not None)
        _refuse_unused("without --live", axes=axes and not live)
    options = ImageOptions(
        board=board, kernels=kernels, toolchain=toolchain, live=live, shunt_ohms=shunt_ohms
    )
    options = options.model_copy(
        update={k: v for k, v in (("axes", axes), ("capture_hz", rate_hz)) if v is not None}
    )
    budget = Budget(max_flash, max_ram)
    source = None if capture else artifacts.find(program, "program")
    loaded = Program.load(source) if source else None
    if live and source and loaded:
        check_gravity(loaded, source.info.get("signal"))

    recorded = options.model_dump() | {"format": format, "board": Path(board).name, "capture": capture}
    parents = [source] if source else []
    with (
        artifacts.create(
            "firmware", out, force=force, options=recorded, parents=parents, inherit_from=source
        ) as draft,
        progress("Building the firmware"),
    ):
        firmware = build_project(loaded, draft.path, options, budget, cmsis_nn)
        firmware.save(draft)
        if source and loaded:
            loaded.save(draft)
            draft.info["signal"] = source.info.get("signal")
    return ExportResult(draft.artifact, firmware, budget)
