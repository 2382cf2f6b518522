"""Whatever shape a user's options give a program, its C gives the answers of its NumPy definition."""

import numpy as np
import pytest

from har_cli.axes import AS_TRAINED
from har_cli.device.bench import Workload, measure
from tests import rig
from tests.host import check_every_way
from tests.shapes import draw_shape, program_for, rests_and_motion


@rig.needs_gcc
@pytest.mark.parametrize("seed", range(20, 40))  # in several, a layer writes just after its input
def test_the_plain_c_gives_the_same_answers(seed, tmp_path):
    program = program_for(**draw_shape(seed))
    samples = rests_and_motion(program)
    assert len(np.unique(program.stream_counts(samples).scores, axis=0)) > 10
    assert program.skipped(samples) > 10 or not program.still_window
    check_every_way(program, samples, tmp_path, optimisation="-O0")  # a debug build, which is also quicker


@pytest.mark.parametrize(("seed", "kernels"), [(0, "fused"), (1, "cmsis-nn")])
def test_the_virtual_board_gives_the_same_answers(seed, kernels):
    program = program_for(**draw_shape(seed) | {"skip_still": True, "axes": AS_TRAINED, "sensor_ratio": None})
    firmware, workload = rig.build(program, kernels=kernels), Workload(stretches=[rests_and_motion(program)])
    figures = measure(rig.linked(firmware), firmware, program, workload).figures
    assert figures.mismatches == 0 and figures.still_share > 0
