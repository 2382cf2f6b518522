"""A firmware artifact: the built image, and what the stages after `export` need to know about it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from har_cli.artifacts import Artifact, Draft
from har_cli.errors import HarError
from har_cli.export.boards import Board
from har_cli.export.elf import Image
from har_cli.export.options import ImageOptions
from har_cli.export.sensor import SensorSettings

ELF = "firmware.elf"


class Slot(NamedTuple):
    """One of an image's several tasks."""

    classes: int
    steps: tuple[str, ...]


@dataclass(frozen=True)
class Firmware:
    board: Board
    options: ImageOptions
    image: Image
    model_hash: str  # empty in a capture-only image
    steps: tuple[str, ...]  # the model's profiled steps
    stack_bytes: int  # the most that the code can use
    sensor: SensorSettings | None
    slots: tuple[Slot, ...] = ()  # none in an image of one task
    slot: int = 0  # the task to run

    def for_task(self, slot: int) -> Firmware:
        return replace(self, slot=slot, steps=self.slots[slot].steps) if self.slots else self

    @property
    def flash_bytes(self) -> int:
        return len(self.image.flash)

    @property
    def ram_bytes(self) -> int:
        return self.image.static_bytes + self.stack_bytes

    def save(self, draft: Draft) -> None:
        """The image itself is already in the draft's folder."""
        draft.info.update(
            board=self.board.model_dump(),
            image=self.options.model_dump() | {"board": self.board.name},
            model_hash=self.model_hash,
            steps=self.steps,
            sensor=asdict(self.sensor) if self.sensor else None,
            slots=self.slots,
        )
        draft.metrics.update(
            flash_bytes=self.flash_bytes, ram_bytes=self.ram_bytes, stack_bytes=self.stack_bytes
        )

    @classmethod
    def load(cls, artifact: Artifact) -> Firmware:
        info = artifact.info
        if "image" not in info:
            raise HarError(
                f"{artifact.path} holds no image for a board: it was exported as "
                f"{artifact.manifest.options.get('format')}. Run `har export` without --format."
            )
        return cls(
            Board.model_validate(info["board"]),
            ImageOptions.model_validate(info["image"]),
            Image(artifact.read(ELF)),
            info["model_hash"],
            tuple(info["steps"]),
            artifact.manifest.metrics["stack_bytes"],
            SensorSettings(**info["sensor"]) if info["sensor"] else None,
            tuple(Slot(classes, tuple(steps)) for classes, steps in info["slots"]),
        )
