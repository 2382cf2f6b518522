"""What a window is: its channels, rate, length and stride. Windows, models and programs all carry one."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from har_cli.errors import HarError

Quantity = Literal["acceleration", "angular_rate", "magnetic_field", "other"]
Part = Literal["gravity", "body", "vertical", "horizontal", "size", "yaw", "roll", "pitch"]
# What a model's training signals were like: percentiles of each measure of each sensor.
Signal = dict[str, dict[str, list[float]]]


class Channel(BaseModel, frozen=True, extra="forbid"):
    name: str  # The channel's name, such as acc_x.
    unit: str = ""  # Known units are converted to g, rad/s or uT. An unknown unit is empty.
    quantity: Quantity = "other"  # What it measures.
    sensor: str = ""  # The sensor that it belongs to, such as total_acc or ankle_gyro.
    axis: Literal["x", "y", "z", ""] = ""  # Its axis, if it has one.
    site: str = ""  # Where it is worn. Sensors at one site sit in one housing, and turn together.
    # What it holds, if --gravity or `--mounting any` derived it from a measured channel.
    part: Part | None = None
    source: str | None = None  # The name of that measured channel.

    def derive(self, part: Literal["gravity", "body"]) -> "Channel":
        names = {"name": f"{self.name}_{part}", "sensor": self.sensor and f"{self.sensor}_{part}"}
        return self.model_copy(update={**names, "part": part, "source": self.name})

    @property
    def is_invariant(self) -> bool:
        """Whether `--mounting any` made it, from all three axes of its sensor."""
        return self.part not in (None, "gravity", "body")

    @property
    def measured(self) -> "Channel":
        """The sensor's channel that this one is, or is derived from."""
        if self.source is None:
            return self
        sensor = self.sensor.removesuffix(f"_{self.part}")
        return self.model_copy(update={"name": self.source, "sensor": sensor, "part": None, "source": None})


def channel_indices(channels: Sequence[Channel], names: Sequence[str]) -> list[int]:
    """The positions of the named channels, sensor groups or sites, in the order asked, in any letter case."""
    found: list[int] = []
    for name in names:
        wanted = name.casefold()
        matches = [i for i, c in enumerate(channels) if c.name == name] or [
            i for i, c in enumerate(channels) if wanted in (c.name.casefold(), c.sensor.casefold())
        ]
        matches = matches or [i for i, c in enumerate(channels) if wanted == c.site.casefold()]
        if not matches:
            choices = dict.fromkeys(n for c in channels for n in (c.site, c.sensor, c.name) if n)
            raise HarError(f"There is no channel {name!r}. Choose from: {', '.join(choices)}.")
        found += [index for index in matches if index not in found]
    return found


class Recipe(BaseModel, frozen=True, extra="forbid"):
    channels: tuple[Channel, ...]  # The channels of a window, in order.
    rate_hz: float  # The sample rate.
    window: int  # The number of samples in a window.
    stride: int  # The number of samples from the start of one window to the next.
    # The cut-off of the gravity filter. It is a causal second-order Butterworth low-pass, which starts in the
    # steady state of a recording's first sample.
    gravity_hz: float | None = None
    # Whether acceleration from Apple's devices was turned to the sign that Android and every chip give.
    converts_ios_sign: bool = False
    pads_takes: bool = False  # Whether takes shorter than a window were padded to one.
    # Whether faster recordings are sampled with no anti-aliasing filter, as a sensor in low-power mode does.
    unfiltered: bool = False

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def sensor_channels(self) -> tuple[Channel, ...]:
        """What a sensor must give: each channel, or a derived one's source, once, in order of first use."""
        return tuple({channel.measured.name: channel.measured for channel in self.channels}.values())

    @property
    def any_mounting(self) -> bool:
        """Whether its channels are those of `har_cli.invariants`."""
        return any(channel.is_invariant for channel in self.channels)

    def indices(self, names: Sequence[str]) -> list[int]:
        return channel_indices(self.channels, names)

    def select(self, names: Sequence[str]) -> "Recipe":
        return self.model_copy(update={"channels": tuple(self.channels[i] for i in self.indices(names))})
