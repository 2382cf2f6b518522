import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from har_cli.data.signal import filters
from har_cli.errors import HarError
from har_cli.operators import Tensor
from har_cli.operators.convert import Convert
from har_cli.operators.smooth import Smooth
from tests.host import run_on_host
from tests.programs import imu_recipe, random_program, streaming_program
from tests.rig import needs_gcc


def with_gravity(recipe, cutoff=0.3):
    """Body motion on all three acceleration axes, gravity on two, and the gyroscope as it is."""
    made = [
        channel.model_copy(update={"name": f"{part}_{channel.name}", "part": part, "source": channel.name})
        for part, count in (("body", 3), ("gravity", 2))
        for channel in recipe.channels[:count]
    ]
    return recipe.model_copy(update={"channels": (*recipe.channels[3:], *made), "gravity_hz": cutoff})


def motion(length, size=6000):
    rng = np.random.default_rng(0)
    steps = np.repeat(rng.normal(0, size, (length // 50 + 1, 6)), 50, axis=0)[:length]
    return (steps + rng.normal(0, size / 4, steps.shape)).clip(-32768, 32767).astype(np.int16)


@pytest.mark.parametrize(("rate", "cutoff"), [(20, 0.5), (50, 0.3), (1000, 0.3), (20, 4)])
def test_the_integer_gravity_filter_is_within_a_count_of_preprocessing(rate, cutoff):
    recipe, samples = with_gravity(imu_recipe(rate_hz=rate), cutoff), motion(6000)
    integer = random_program(recipe=recipe).start().trace(samples, until="gravity")[:, 0]
    assert np.abs(integer - filters.derive(samples.astype(np.float32), recipe).clip(-32768, 32767)).max() <= 1


def test_a_cut_off_whose_coefficients_would_overflow_is_refused():
    with pytest.raises(HarError, match="below a third of the rate"):
        random_program(recipe=with_gravity(imu_recipe(rate_hz=20), cutoff=8))


def streaming(stride, gravity, smoothing):
    recipe = imu_recipe(20, stride=stride)
    recipe = with_gravity(recipe) if gravity else recipe
    return random_program(convs=((6, 4, 2),), smoothing=smoothing, recipe=recipe)


streams = pytest.mark.parametrize(
    ("stride", "gravity", "smoothing"), [(1, False, 1), (7, True, 3), (20, False, 2), (33, True, 1)]
)


@streams
def test_samples_blocks_and_whole_windows_give_the_same_scores(stride, gravity, smoothing):
    program, samples = streaming(stride, gravity, smoothing), motion(600)
    whole = program.stream_counts(samples).scores
    for cuts in (range(600), [0, 3, 3, 21, 25, 60, 62, 400]):
        stream = program.start()
        scores = [stream.push(block) for block in np.split(samples, cuts)]
        np.testing.assert_array_equal(np.concatenate(scores), whole, strict=True)

    rows = program.start().trace(samples, until="gravity")[:, 0] if gravity else samples
    windows = np.stack([rows[start : start + 20] for start in range(0, 581, stride)])
    np.testing.assert_array_equal(program.windows(samples), windows)
    each = program.run(windows)
    summed = [each[max(last + 1 - smoothing, 0) : last + 1].sum(axis=0) for last in range(len(each))]
    np.testing.assert_array_equal(whole, summed)


def test_a_long_stream_needs_no_copy_of_its_samples():
    program = random_program(convs=((2, 8, 8),), dense=2, recipe=with_gravity(imu_recipe(stride=128)))
    samples = np.tile(motion(10_000), (200, 1))
    program.stream_counts(samples[:1000])  # imports Numba
    tracemalloc.start()
    program.stream_counts(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 4


@needs_gcc
@streams
def test_the_c_stream_equals_the_definition(tmp_path, stride, gravity, smoothing):
    program = streaming(stride, gravity, smoothing)
    samples = np.concatenate([motion(300), motion(700, size=60000)])
    expected = program.stream_counts(samples)
    assert len(expected.starts) == (1000 - 20) // stride + 1
    np.testing.assert_array_equal(run_on_host(program, samples, tmp_path, stream=True), expected.scores)


def test_smoothing_adds_up_the_last_windows():
    smooth, scores = Smooth("smooth", ("x",), 3), np.int32([1, 2, 4, 8]).reshape(-1, 1, 1)
    assert smooth.push(smooth.initial_state(Tensor(scores.dtype, 1, 1)), scores).ravel().tolist() == [
        1,
        3,
        7,
        14,
    ]


def test_a_stream_shorter_than_a_window_gives_no_answer():
    assert len(random_program().stream_counts(motion(127)).labels) == 0


@needs_gcc
@pytest.mark.parametrize(("step", "phases"), [(1, 1), (26, 25), (208, 25)])
def test_a_sensor_conversion_can_stand_before_the_other_stream_operators(tmp_path, step, phases):
    convert = Convert("converted", ("sample",), (1, 0, 2, 5, 4, 3), (-65536, 90000, 300) * 2, step, phases)
    program = streaming(7, gravity=True, smoothing=1)
    gravity, *later = program.operators
    program = replace(program, operators=(convert, replace(gravity, inputs=("converted",)), *later))
    samples = np.concatenate([motion(300), motion(300, size=60000)])
    whole, stream = program.stream_counts(samples).scores, program.start()
    assert len(whole) == (-(-598 * phases // step) - 20) // 7 + 1
    np.testing.assert_array_equal(np.concatenate([stream.push(one[None]) for one in samples]), whole)
    np.testing.assert_array_equal(run_on_host(program, samples, tmp_path, stream=True), whole)


@needs_gcc
def test_plain_c_ignores_what_follows_an_input_even_if_the_layer_writes_there(tmp_path):
    program = streaming_program(channels=3, size="tiny")
    samples = motion(400)[:, :3]
    scores = run_on_host(program, samples, tmp_path, stream=True)
    np.testing.assert_array_equal(scores, program.stream_counts(samples).scores)
