"""Separating gravity from the body's acceleration."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from har_cli.errors import HarError
from har_cli.operators.base import State, StreamCode, StreamOperator, Tensor, c_struct, saturate

STATE_BITS = 13  # fraction bits of the filter's state; int32 then has room for eight times full scale
COEFFICIENT_BITS = 30
_FEW_SAMPLES = 256  # so few are filtered sooner than Numba is imported


def low_pass(samples: np.ndarray, state: np.ndarray, gain: int, damping: int, drive: int) -> np.ndarray:
    """One channel's counts to its gravity. `state` holds the band-pass and the low-pass integrator."""
    half = 1 << (COEFFICIENT_BITS - 1)
    band_state, low_state = np.int64(state[0]), np.int64(state[1])
    gravity = np.empty(len(samples), np.int32)
    for index in range(len(samples)):
        error = (np.int64(samples[index]) << STATE_BITS) - low_state
        band = (damping * band_state + drive * error + half) >> COEFFICIENT_BITS
        low = low_state + ((gain * band + half) >> COEFFICIENT_BITS)
        band_state, low_state = 2 * band - band_state, 2 * low - low_state
        gravity[index] = (low + (1 << (STATE_BITS - 1))) >> STATE_BITS
    state[0], state[1] = band_state, low_state
    return gravity


@cache
def _compiled_low_pass() -> Callable[..., np.ndarray]:
    """Each step needs the rounded result of the last, so NumPy cannot do the loop."""
    from har_cli.compiling import compiled

    return compiled()(low_pass)


class Gravity(StreamOperator):
    """Separates int16 acceleration into its gravity and the rest, which is the body's motion.

    Gravity is a Butterworth low-pass, started in the steady state of the first sample. As a state-variable
    filter it has the usual biquad's response, but stays accurate in 32 bits at a very low cut-off.
    """

    source: Sequence[int]  # the sensor's channel for each output channel
    parts: Sequence[str | None]  # "gravity", "body" or None for each output channel
    cutoff_hz: float
    gain: int  # Q30: tan(π × cut-off / rate)
    damping: int  # Q30: 1 / (1 + gain × (gain + √2))
    drive: int  # Q30: gain × damping

    @staticmethod
    def coefficients(cutoff_hz: float, rate_hz: float) -> list[int]:
        gain = math.tan(math.pi * cutoff_hz / rate_hz)
        if gain >= 2:  # it would not fit int32
            raise HarError(
                f"The integer gravity filter cannot cut off at {cutoff_hz:g} Hz at a rate of {rate_hz:g} Hz. "
                "Preprocess with a --gravity below a third of the rate; 0.3 is usual."
            )
        damping = 1 / (1 + gain * (gain + math.sqrt(2)))
        return [round(value * 2**COEFFICIENT_BITS) for value in (gain, damping, gain * damping)]

    @property
    def filters(self) -> np.ndarray:
        """int16 [filter, 3]: a sensor channel, and the output channels of its gravity and body, or -1."""
        outputs = {pair: index for index, pair in enumerate(zip(self.source, self.parts, strict=True))}
        filtered = sorted({source for source, part in outputs if part})
        rows = [(c, outputs.get((c, "gravity"), -1), outputs.get((c, "body"), -1)) for c in filtered]
        return np.array(rows, np.int16)

    def describe(self) -> str:
        design = f"a causal second-order Butterworth low-pass at {self.cutoff_hz:g} Hz"
        return f"Make each _gravity channel by {design}; _body is the rest."

    def initial_state(self, sample: Tensor) -> State:
        return {"started": np.zeros((), np.int32), "integrators": np.zeros((len(self.filters), 2), np.int32)}

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        y = x[:, 0, self.source]
        run = _compiled_low_pass() if len(x) > _FEW_SAMPLES else low_pass
        for (source, gravity, body), integrators in zip(self.filters, state["integrators"], strict=True):
            samples = x[:, 0, source].astype(np.int32)
            if not state["started"]:
                integrators[1] = samples[0] << STATE_BITS
            low = saturate(run(samples, integrators, self.gain, self.damping, self.drive), np.int16)
            if gravity >= 0:
                y[:, gravity] = low
            if body >= 0:
                y[:, body] = saturate(samples - low, np.int16)
        state["started"][...] = 1
        return y[:, None]

    def emit(self, code: StreamCode) -> None:
        code.include("har_gravity.h")
        sizes = {"channels": len(self.source), "filters": len(self.filters)}
        members = c_struct(gain=self.gain, damping=self.damping, drive=self.drive, **sizes)
        code.define(f"static const har_gravity_t {self.name}_design = {members};", 0)
        source = code.array(self, "source", np.array(self.source, np.int16))
        constants = f"&{self.name}_design", source, code.array(self, "filters", self.filters)
        state = code.state(self, "started"), code.state(self, "integrators", cleared=False)
        code.step(self, "har_gravity_push", *state, *constants)
