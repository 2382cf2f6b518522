"""A firmware artifact: the built image, and what the stages after `export` need to know about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from har_cli.artifacts import Artifact, Draft, Task
from har_cli.artifacts.kinds import FirmwareInfo, FirmwareTask, ImageInfo
from har_cli.errors import HarError
from har_cli.program import Program
from har_cli.targets import Board, ImageOptions, SensorSettings
from har_cli.targets.elf import Image

ELF = "firmware.elf"


@dataclass(frozen=True)
class Firmware:
    board: Board
    options: ImageOptions
    sensor: SensorSettings | None
    image: Image
    stack_bytes: int  # the most that the code can use
    model_hash: str = ""  # a capture-only image has no model and no tasks
    tasks: Sequence[FirmwareTask] = ()
    sketch_id: int | None = None  # for an Arduino board, whose `image` is only for the virtual board

    @property
    def checksum(self) -> int:
        """What a board that runs this firmware says of itself."""
        return self.image.crc if self.sketch_id is None else self.sketch_id

    @property
    def sleeps(self) -> bool:
        return bool(self.sensor and self.sensor.blocks)

    @property
    def flash_bytes(self) -> int:
        return len(self.image.flash)

    @property
    def ram_bytes(self) -> int:
        return self.image.static_bytes + self.stack_bytes

    def save(self, draft: Draft, program: Program | None, sources: Sequence[Task]) -> None:
        """The project is already in the draft's folder. `sources` are where `program` was loaded from."""
        if program:
            parts = draft.add_tasks({source.name: source for source in sources})
            for task, part in zip(program.tasks, parts, strict=True):
                task.save(part)
        options = self.options.model_copy(update={"board": self.board.name})
        draft.info = FirmwareInfo(
            model_hash=self.model_hash,
            image=ImageInfo(board=self.board, options=options, sensor=self.sensor, sketch_id=self.sketch_id),
            tasks=[
                FirmwareTask.like(s.info, steps=t.steps) for s, t in zip(sources, self.tasks, strict=True)
            ],
        )
        draft.metrics.update(
            flash_bytes=self.flash_bytes, ram_bytes=self.ram_bytes, stack_bytes=self.stack_bytes
        )

    @classmethod
    def load(cls, artifact: Artifact[FirmwareInfo]) -> Self:
        info, built = artifact.info, artifact.info.image
        if built is None:
            raise HarError(
                f"{artifact.path} holds no image for a board: it was exported as "
                f"{artifact.manifest.options['format']}. Name the folder of an image, which `har list` "
                "shows, or make one with `har export` without --format."
            )
        image, stack_bytes = Image(artifact.read(ELF)), artifact.metrics["stack_bytes"]
        return cls(
            built.board,
            built.options,
            built.sensor,
            image,
            stack_bytes,
            info.model_hash,
            info.tasks,
            built.sketch_id,
        )
