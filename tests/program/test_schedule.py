"""A streaming network gives the scores of its windows, however the samples are handed over."""

import numpy as np
import pytest

from har_cli.program.schedule import find_schedule
from tests.graphs import onnx_scores
from tests.host import check_every_way
from tests.programs import random_counts, streaming_program
from tests.rig import needs_gcc

SHAPES = {
    "the default": ({}, "shares"),
    "a short stride": ({"stride": 16, "size": "tiny"}, "shares"),
    "samples left over": ({"window": 75, "stride": 24, "channels": 3, "widths": (5, 7, 3, 2, 9)}, "shares"),
    "columns left over": ({"stride": 112, "family": "cnn"}, "shares"),
    "no pooling": ({"window": 64, "stride": 4, "rate_hz": 25.0, "channels": 1, "widths": (3, 5)}, "shares"),
    "gaps between windows": ({"window": 125, "stride": 131, "rate_hz": 25.0}, "restarts"),
    "a prime stride": ({"stride": 37, "table_points": 257}, None),
}


def samples_for(program):
    return random_counts(program, 9).reshape(-1, len(program.recipe.channels))


@needs_gcc
@pytest.mark.parametrize(("shape", "mode"), SHAPES.values(), ids=SHAPES)
def test_samples_blocks_a_queue_and_classify_give_the_same_scores(shape, mode, tmp_path):
    program = streaming_program(**shape)
    schedule = find_schedule(program)
    assert (schedule.shares, schedule.restarts) == (mode == "shares", mode == "restarts")
    samples = samples_for(program)
    assert len(np.unique(program.stream_counts(samples).scores, axis=0)) > 3
    check_every_way(program, samples, tmp_path)


@pytest.mark.parametrize("name", ["the default", "gaps between windows"])
def test_the_onnx_graph_gives_the_same_scores(name):
    program = streaming_program(**SHAPES[name][0])
    counts = random_counts(program)
    np.testing.assert_array_equal(onnx_scores(program, counts), program.run(counts))
