"""From a sensor's samples to a model's: axes, units and rate."""

from collections.abc import Sequence

import numpy as np

from har_cli.operators.base import State, StreamCode, StreamOperator, Tensor, saturate, shift_right

GAIN_BITS = 16
SENSOR_LIMIT = 32700  # a sensor that is beyond its range stops a little short of 32767
_PHASE_BITS = 12


class Convert(StreamOperator):
    """Converts a sensor's samples to the model's axes, units and rate.

    Output k is the Catmull-Rom cubic at sensor sample k × step / phases, times each channel's gain.
    A straight line between samples would take up to 18% off a 10 Hz movement at 52 Hz; the cubic takes 4%.
    An output waits for the two sensor samples after it.
    """

    sources: Sequence[int]  # the sensor's channel for each of the model's
    gains: Sequence[int]  # the model's counts in one of the sensor's, signed, in Q16
    step: int  # at least `phases`: the sensor is never slower than the model
    phases: int

    def describe(self) -> str:
        return "Convert the sensor's axes, units and rate to the model's."

    def samples_for(self, outputs: np.ndarray) -> np.ndarray:
        """How many samples it takes to give so many outputs."""
        return (outputs - 1) * self.step // self.phases + 3

    def initial_state(self, sample: Tensor) -> State:
        return {
            "history": np.zeros((len(self.sources), 3), np.int16),  # oldest first
            "seen": np.zeros((), np.uint32),  # sensor samples, up to 2
            "phase": np.zeros((), np.uint32),  # of the next output, in 1 / phases of a sample
            "clipped": np.zeros((), np.uint32),  # sensor samples at which it, or an output, was at its limit
        }

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        chosen = x[:, 0, self.sources].astype(np.int64)
        rows = np.concatenate([state["history"].T if state["seen"] else chosen[[0, 0, 0]], chosen])
        waiting = min(2 - int(state["seen"]), len(x))
        first, end = int(state["phase"]), (len(x) - waiting) * self.phases
        index, phase = np.divmod(np.arange(first, end, self.step), self.phases)
        t = ((phase << _PHASE_BITS) // self.phases)[:, None]
        p0, p1, p2, p3 = (rows[waiting + index + offset] for offset in range(4))

        def times_t(value: np.ndarray) -> np.ndarray:
            return shift_right(value * t, _PHASE_BITS)

        cubic, square = 3 * (p1 - p2) + p3 - p0, 2 * p0 - 5 * p1 + 4 * p2 - p3
        twice = 2 * p1 + times_t(p2 - p0 + times_t(square + times_t(cubic)))
        values = shift_right(twice * np.array(self.gains), GAIN_BITS + 1)
        samples = saturate(values, np.int16)
        clipped = np.abs(chosen).max(axis=1) >= SENSOR_LIMIT
        clipped[waiting + index] |= (samples != values).any(axis=1)

        state["history"][:] = rows[-3:].T
        state["seen"] += waiting
        state["phase"][...] = first + len(index) * self.step - end
        state["clipped"] += int(clipped.sum())
        return samples[:, None]

    def emit(self, code: StreamCode) -> None:
        code.include("har_convert.h")
        state = [code.state(self, role) for role in ("history", "seen", "phase", "clipped")]
        sources = code.array(self, "sources", np.array(self.sources, np.uint8))
        gains = code.array(self, "gains", np.array(self.gains, np.int32))
        code.step(self, "har_convert_push", *state, sources, gains, len(self.sources), self.step, self.phases)
