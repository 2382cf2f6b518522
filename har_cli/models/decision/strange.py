"""Windows of motion that belongs to no class, for `unknown` to be trained on."""

import numpy as np

from har_cli.data.windows import Windows
from har_cli.data.windows.background import turned_at_random
from har_cli.models.events.invented import Inventor

TURNED = 0.25  # the share of a background that is turned at random, so that its mounting need not match
_WEAKER, _STRONGER = (1 / 30, 1 / 4), (3, 8)  # factors well beyond what another wearer would differ by
_FASTER = (3, 4, 5)
_VIBRATION = (1, 16)  # of the real motion's size
_NOISE_SIZE, _NOISE_CUTOFF = (0.02, 2), (0.005, 0.15)  # of the real motion's size; in cycles a sample


def _log_uniform(limits: tuple[float, float], count: int, rng: np.random.Generator) -> np.ndarray:
    low, high = np.log(limits)
    return np.exp(rng.uniform(low, high, (count, 1, 1)))


def _noise(motion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many windows of smoothed noise that swells and fades, at any size up to twice that of `motion`."""
    count, time, _ = motion.shape
    relative = np.fft.rfftfreq(time)[:, None] / _log_uniform(_NOISE_CUTOFF, count, rng)
    spectrum = np.fft.rfft(rng.standard_normal(motion.shape, np.float32), axis=1)
    noise = np.fft.irfft(spectrum / (1 + relative**2) ** rng.uniform(0.5, 1, (count, 1, 1)), time, axis=1)
    noise *= np.exp(rng.normal(0, rng.uniform(0, 2, (count, 1, 1)) / time**0.5, (count, time, 1)).cumsum(1))
    noise -= noise.mean(axis=1, keepdims=True)
    noise /= noise.std(axis=(1, 2), keepdims=True) + 1e-12
    return noise * motion.std(axis=(0, 1)) * _log_uniform(_NOISE_SIZE, count, rng)


def invented_windows(train: Windows, count: int, rng: np.random.Generator) -> np.ndarray:
    """Half are real windows, turned, weaker, stronger or faster. The rest are noise and everyday motion."""
    real = train.x[rng.integers(len(train), size=max(count, 8))]
    level, time = real.mean(axis=1, keepdims=True), real.shape[1]
    kind, motion = np.arange(len(real)) % 8, real - level
    motion[(kind == 4) | (kind == 5)] = _noise(motion[(kind == 4) | (kind == 5)], rng)
    for part, factors in ((motion[1::8], _WEAKER), (motion[2::8], _STRONGER)):
        part *= _log_uniform(factors, len(part), rng)
    there_and_back = np.r_[0:time, time - 1 : -1 : -1]
    for window in motion[3::8]:
        window[:] = window[there_and_back.take(np.arange(time) * rng.choice(_FASTER), mode="wrap")]
    x, turned = level + motion, (kind == 0) | (rng.random(len(real)) < 0.5)
    x[turned] = turned_at_random(x[turned], train.recipe.channels, rng)
    x[kind >= 6] = Inventor(real, train.recipe, rng)(int(np.sum(kind >= 6)))
    return x[:count]


def shaken_windows(train: Windows, count: int, rng: np.random.Generator) -> np.ndarray:
    """Real windows under a vibration that is stronger than the classes' usual motion."""
    x = train.x[rng.integers(len(train), size=count)]
    usual = (x - x.mean(axis=1, keepdims=True)).std(axis=(0, 1))
    return (x + usual * _log_uniform(_VIBRATION, count, rng) * rng.standard_normal(x.shape)).astype(x.dtype)


def hybrid_windows(train: Windows, count: int, rng: np.random.Generator) -> np.ndarray:
    """The posture of one class with the motion of another, or with both motions. These lie near both."""
    first, others = rng.integers(len(train), size=count), rng.integers(len(train), size=(count, 8))
    second = others[np.arange(count), (train.y[others] != train.y[first, None]).argmax(axis=1)]
    x, motion = train.x[first], train.x[second]
    x[::2] = x[::2].mean(axis=1, keepdims=True)
    return x + motion - motion.mean(axis=1, keepdims=True)
