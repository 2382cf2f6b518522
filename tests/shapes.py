"""Programs of random shapes, as the options of preprocess, train, quantize and export can give them."""

from dataclasses import replace

import numpy as np

from har_cli.artifacts.kinds.task import EventInfo
from har_cli.axes import AS_TRAINED
from har_cli.events.detect import trigger_for
from har_cli.export.sensor import for_sensor, sensor_samples
from har_cli.invariants import invariant_recipe
from har_cli.models.decision.part import DecisionPart, steady_weight
from har_cli.operators.decide import NO_STEADYING
from har_cli.operators.rescale import Widen
from har_cli.program.stillness import skipping_still
from har_cli.program.task import complete
from tests.programs import imu_recipe, network_program, random_conv

_TOLERANCE = 400  # counts


def _one_of(rng, *choices):
    return choices[rng.integers(len(choices))]


def draw_shape(seed):
    """A user's choices, as the arguments of `program_for`."""
    rng = np.random.default_rng(seed)
    window = int(_one_of(rng, 32, 50, 64, 100, 128, rng.integers(8, 64), *rng.integers(64, 260, 3)))
    strides = window // 2, window // 4, window, 8, 16, 24, *rng.integers(1, window, 2), window + 7
    channels = int(_one_of(rng, 3, 6, rng.integers(1, 13)))
    inputs = _one_of(rng, "plain", "plain", "gravity", "any mounting" if channels in (3, 6) else "plain")
    network = {"family": _one_of(rng, "kan", "kan", "cnn"), "size": _one_of(rng, "tiny", "small", "large")}
    if rng.random() < 0.5:
        network["widths"] = rng.integers(1, 24, rng.integers(2, 6)).tolist()
    if rng.random() < 0.15:
        network["level"] = "window"
    return {
        "window": window,
        "stride": int(_one_of(rng, *strides)),
        "channels": channels,
        "rate_hz": _one_of(rng, 12.5, 20.0, 25.0, 50.0, 52.0, 100.0),
        "inputs": inputs,
        "classes": int(rng.integers(2, 14)),
        "network": network,
        "events": rng.random() < 0.3,
        "smooth": _one_of(rng, None, None, 1, 3),
        "skip_still": rng.random() < 0.4,
        "axes": _one_of(rng, AS_TRAINED, "-y,x,z", "z,-x,y") if channels % 3 == 0 else AS_TRAINED,
        "sensor_ratio": _one_of(rng, None, None, 1.04, 2, round(rng.uniform(1, 12), 2)),
    }


def _recipe(window, stride, channels, rate_hz, inputs="plain"):
    recipe = imu_recipe(window, channels, stride, rate_hz)
    if inputs == "any mounting":
        return invariant_recipe(recipe)
    if inputs == "gravity":
        split = [channel for channel in recipe.channels if channel.unit == "g"]
        kept = [channel.derive("body") if channel in split else channel for channel in recipe.channels]
        derived = (*kept, *(channel.derive("gravity") for channel in split))
        return recipe.model_copy(update={"channels": derived, "gravity_hz": 0.3})
    return recipe


def random_decision(classes, features):
    """With `unknown`, and a space to learn in."""
    rng, rank = np.random.default_rng(0), min(features, 8)
    layer = random_conv(rng, "", "", features, rank, points=0)
    centres = rng.integers(-60, 60, (classes, rank), dtype=np.int8)
    space = {
        "projection": layer.weight,
        "bias": layer.bias,
        "multiplier": layer.multiplier,
        "centres": centres,
    }
    weights = rng.integers(1, 40, (classes, rank), dtype=np.int8)
    offsets = np.full(classes, -150 * rank, np.int32)
    novelty = space | {"weights": weights, "offsets": offsets, "shift": np.array([3])}
    return DecisionPart(classes, 1.0, novelty, space)


def program_for(
    classes,
    network,
    events=False,
    smooth=None,
    skip_still=False,
    axes=AS_TRAINED,
    sensor_ratio=None,
    **of_windows,
):
    """Random weights, with the operators around them that `har quantize` and `har export` would add."""
    recipe = _recipe(**of_windows)
    program = network_program(recipe, classes, **network)
    operators, features = program.window_operators, ("dense", "statistics")
    if events:
        part = DecisionPart(classes, 1.0)
        info = EventInfo(classes=program.classes[1::2], lead=4, false_per_hour=1, threshold=0.5)
    else:
        part = random_decision(classes, sum(program.tensors[name].size for name in features))
        operators += [part.novelty_operator(("head", *features)), Widen("class_scores", ("head",))]
    steps = list(complete(recipe, operators, smooth or 1))
    weight = NO_STEADYING if smooth else steady_weight(recipe)
    steps.append(part.operator(steps[-1].name, features, 20, weight, smooth or 1, spares=2))
    if events:
        steps.insert(steps.index(operators[-1]) + 1, trigger_for(info, program.classes, recipe, "head", 16))
    program = replace(program, operators=tuple(steps))
    if skip_still:
        program = skipping_still(program, np.full(len(recipe.channels), _TOLERANCE))
    return for_sensor(program, axes, sensor_ratio and sensor_ratio * recipe.rate_hz)


def rests_and_motion(program):
    """int16 samples of its sensor. The motion goes from a tremor to beyond full scale."""
    rng, recipe, channels = np.random.default_rng(0), program.recipe, len(program.units.scale)
    feels_gravity = [channel.unit == "g" for channel in recipe.sensor_channels]
    posture, parts = rng.normal(0, 2000, channels) * feels_gravity, []
    for size in (5, 3000, 5, 150, 40000, 5, 700):
        rows = recipe.window + (6 if size == 5 else 2) * recipe.stride + rng.integers(recipe.stride)
        time = np.linspace(0, rows, int(sensor_samples(program, np.array(rows))))[:, None]
        wave = np.sin(time * rng.uniform(0.3, 1.5, channels))
        parts.append(posture + size * (wave + rng.normal(0, 0.3, wave.shape)))
    return np.concatenate(parts).clip(-32768, 32767).astype(np.int16)
