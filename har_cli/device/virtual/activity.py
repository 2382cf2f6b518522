"""Where a virtual board's time goes."""

from collections import defaultdict
from dataclasses import dataclass, field

from har_cli.targets.emulator.parts import Clocks


@dataclass
class Activity:
    """Times are in seconds."""

    asleep: float = 0
    running: dict[Clocks, float] = field(default_factory=lambda: defaultdict(float))  # instructions
    waiting: dict[Clocks, float] = field(default_factory=lambda: defaultdict(float))  # for bytes on a wire
    bus: float = 0  # the part of `waiting` that was for I2C
    wakes: int = 0

    @property
    def seconds(self) -> float:
        return self.asleep + sum(self.running.values()) + sum(self.waiting.values())
