"""An event as `predict` and `monitor` report it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TimedEvent:
    time_s: float  # of its middle, as the trigger estimates it
    label: str
    confidence: float  # from 0.5 to 1
