import numpy as np
import pytest

from har_cli.data.signal import filters
from har_cli.program import stream
from har_cli.program.stream import GravityFilter
from tests.host import run_on_host
from tests.programs import imu_recipe, random_program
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
    integer = stream.separate_gravity(samples, recipe, GravityFilter.of(cutoff, rate))
    assert np.abs(integer - filters.derive(samples.astype(np.float32), recipe).clip(-32768, 32767)).max() <= 1


@needs_gcc
@pytest.mark.parametrize(
    ("stride", "gravity", "smoothing"), [(1, False, 1), (7, True, 3), (20, False, 4), (33, True, 1)]
)
def test_the_c_stream_equals_the_definition(tmp_path, stride, gravity, smoothing):
    recipe = imu_recipe(20, stride=stride)
    more = (
        {"recipe": with_gravity(recipe), "gravity": GravityFilter.of(0.3, 50)}
        if gravity
        else {"recipe": recipe}
    )
    program = random_program(convs=((6, 4, 2),), smoothing=smoothing, **more)
    samples = np.concatenate([motion(300), motion(700, size=60000)])
    expected = program.stream_counts(samples)
    assert len(expected.starts) == (1000 - 20) // stride + 1
    np.testing.assert_array_equal(run_on_host(program, samples, tmp_path, stream=True), expected.scores)


def test_smoothing_adds_up_the_last_windows():
    assert stream.smooth(np.array([[1], [2], [4], [8]]), 3).ravel().tolist() == [1, 3, 7, 14]


def test_a_stream_shorter_than_a_window_gives_no_answer():
    assert len(random_program().stream_counts(motion(127)).labels) == 0
