"""Programs with random constants, for tests that need no training."""

import numpy as np

from har_cli.operators import INPUT
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER
from har_cli.operators.compand import Compand
from har_cli.operators.concat import Concat
from har_cli.operators.conv import Conv
from har_cli.operators.mean import Mean
from har_cli.operators.spread import Spread
from har_cli.operators.standardise import Standardise
from har_cli.program import TaskProgram
from har_cli.program.scales import FULL_SCALE, Units
from har_cli.program.task import complete
from har_cli.recipe import Channel, Recipe


def imu_recipe(window=128, channels=6, stride=None, rate_hz=50.0):
    """acc_x, acc_y, acc_z, gyro_x, gyro_y, gyro_z, then acc2_x and so on."""
    made = []
    for index in range(channels):
        triad, axis = divmod(index, 3)
        kind, unit, quantity = (
            ("gyro", "rad/s", "angular_rate") if triad % 2 else ("acc", "g", "acceleration")
        )
        sensor = kind + (str(triad // 2 + 1) if triad > 1 else "")
        axis = "xyz"[axis]
        made.append(Channel(name=f"{sensor}_{axis}", unit=unit, quantity=quantity, sensor=sensor, axis=axis))
    return Recipe(channels=tuple(made), rate_hz=rate_hz, window=window, stride=stride or max(1, window // 2))


def random_conv(rng, name, x, depth, channels, kernel=1, stride=1, points=17):
    """Scaled so that most outputs lie inside int8 and some saturate."""
    spread = 70 * 60 * np.sqrt(kernel * depth)
    multiplier = rng.uniform(0.5, 1.5, channels) * 70 / spread * 2**24
    return Conv(
        name,
        (x,),
        rng.integers(-127, 128, (channels, kernel, depth), dtype=np.int8),
        rng.normal(0, spread / 2, channels).astype(np.int32),
        multiplier.clip(1, MAX_MULTIPLIER).astype(np.int32),
        stride,
        rng.integers(-128, 128, (channels, points), dtype=np.int8) if points else None,
    )


def program_of(recipe, classes, operators, smoothing=1):
    names = (
        tuple(f"class {index}" for index in range(classes)) if isinstance(classes, int) else tuple(classes)
    )
    scales = np.array([FULL_SCALE[channel.unit] / 32768 for channel in recipe.sensor_channels])
    return TaskProgram(recipe, names, Units(scales, 0 * scales), complete(recipe, operators, smoothing))


def random_program(
    seed=0,
    window=128,
    channels=6,
    convs=((16, 4, 4), (16, 3, 2), (24, 3, 2)),
    dense=32,
    classes=6,
    points=17,
    recipe=None,
    **more,
):
    """The temporal KAN's operators. `convs` holds (channels, kernel, stride); `classes` a count or names."""
    rng = np.random.default_rng(seed)
    recipe = recipe or imu_recipe(window, channels)
    channels = depth = len(recipe.channels)
    gain = rng.uniform(0.5, 2, channels) / 8000
    operators = [
        Mean("mean", (INPUT,)),
        Compand.of("compand", INPUT, "mean", gain, lambda u: 127 * np.arcsinh(300 * u) / np.arcsinh(300)),
    ]
    for index, (width, kernel, stride) in enumerate(convs):
        operators.append(
            random_conv(rng, f"conv{index + 1}", operators[-1].name, depth, width, kernel, stride, points)
        )
        depth = width
    operators.append(Mean("pool", (operators[-1].name,)))
    source, centre, gain = "mean", rng.normal(0, 500, channels), 200 * gain
    if pairs := recipe.window // 2:
        floor = rng.integers(1, 999, (channels, 2), dtype=np.uint32)
        operators.append(Spread(source := "spread", (INPUT, "mean"), pairs, floor))
        centre = np.concatenate([centre, np.repeat([6000, 0], channels)])
        gain = np.concatenate([gain, np.full(2 * channels, 0.03)])
    operators += [
        Standardise.of("statistics", source, np.arange(len(gain)), centre, gain),
        Concat("features", ("pool", "statistics")),
        random_conv(rng, "dense", "features", depth + len(gain), dense, points=points),
        random_conv(
            rng, "head", "dense", dense, classes if isinstance(classes, int) else len(classes), points=0
        ),
    ]
    return program_of(recipe, classes, operators, **more)


def random_counts(program, count=8, seed=0):
    """int16 windows: silence, both full scales, full-scale noise, then motion of many sizes."""
    rng = np.random.default_rng(seed)
    shape = (count, program.recipe.window, len(program.recipe.channels))
    size = 10 ** rng.uniform(0.5, 4, (count, 1, 1))
    counts = (rng.normal(0, 1, shape) * size + rng.normal(0, 2000, (count, 1, shape[2]))).clip(-32768, 32767)
    for index, extreme in enumerate((0, 32767, -32768, rng.choice([-32768, 32767], shape[1:]))[:count]):
        counts[index] = extreme
    return counts.astype(np.int16)


def network_program(recipe, classes=6, family="kan", **options):
    """A family's network with random weights. Its front end is calibrated on motion of many sizes."""
    from har_cli.models.families import family as encoder_class
    from har_cli.models.options import parse_options
    from har_cli.models.training import repeatable

    empty = program_of(recipe, classes, [Mean("mean", (INPUT,))])
    x = (random_counts(empty, 40)[4:] * empty.channel_units.scale).astype(np.float32)
    with repeatable():
        encoder = encoder_class(family)(recipe, parse_options(family, options, None))
    encoder.calibrate(x)
    operators = encoder.lower(empty.channel_units)
    rng = np.random.default_rng(0)
    for index, op in enumerate(operators):
        if isinstance(op, Conv):
            (neurons, kernel, depth), points = op.weight.shape, 0 if op.table is None else op.table.shape[1]
            operators[index] = random_conv(
                rng, op.name, *op.inputs, depth, neurons, kernel, op.stride, points
            )
    head = random_conv(rng, "head", operators[-1].name, encoder.features, classes, points=0)
    return program_of(recipe, classes, [*operators, head])


def streaming_program(window=128, stride=64, channels=6, rate_hz=50.0, **options):
    return network_program(imu_recipe(window, channels, stride, rate_hz), **options)
