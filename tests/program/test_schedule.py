"""A streaming network gives the scores of its windows, however the samples are handed over."""

import subprocess

import numpy as np
import pytest

from har_cli.export.model import write_model
from har_cli.program import Program
from har_cli.program.schedule import find_schedule
from tests.graphs import onnx_scores
from tests.host import _FLAGS
from tests.programs import random_counts, streaming_program
from tests.rig import needs_gcc

# It feeds four streams in turn, and writes each one's answers, then those of `classify`.
MAIN = """
#include <stdio.h>
#include "har_model.h"
#if HAR_RATE_MILLIHZ < 1000 || !HAR_KERNELS_FUSED
#error
#endif
static int16_t samples[5000][HAR_SENSOR_CHANNELS];
static int32_t scores[HAR_CLASSES];
static void show(int32_t way, int label) {
    if (label == HAR_PENDING) return;
    fwrite(&way, sizeof way, 1, stdout);
    fwrite(scores, sizeof scores, 1, stdout);
}
int main(void) {
    static har_queue_t queue, flooded;
    har_stream_t streams[4];
    const size_t count = fread(samples, sizeof samples[0], 5000, stdin);
    for (int i = 0; i < 4; i++) har_stream_init(&streams[i]);
    for (size_t first = 0, size = 1, taken; first < count; first += size, size = size * 5 % 31) {
        const size_t end = first + size < count ? first + size : count;
        for (size_t i = first; i < end; i++) {
            show(0, har_stream_push(&streams[0], samples[i], scores));
            if (!har_queue_put(&queue, samples[i])) return 1;
        }
        for (size_t i = first; i < end; i += taken) {
            show(1, har_stream_push_block(&streams[1], samples[i], end - i, &taken, scores));
        }
        for (int label; (label = har_stream_drain(&streams[2], &queue, scores)) != HAR_PENDING;) {
            show(2, label);
        }
    }
    while (har_queue_put(&flooded, samples[7])) {}
    while (har_stream_drain(&streams[3], &flooded, scores) != HAR_PENDING) {}
    for (size_t i = 0; i < count; i++) {
        har_queue_put(&flooded, samples[i]);
        show(3, har_stream_drain(&streams[3], &flooded, scores));
    }
    for (size_t i = 0; i + HAR_WINDOW <= count; i += HAR_STRIDE) show(4, har_classify(samples[i], scores));
    return 0;
}
"""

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
    write_model(Program((program,)), tmp_path, "fused")
    (tmp_path / "main.c").write_text(MAIN)
    sources = [path.name for path in tmp_path.glob("*.c")]
    flags = [*_FLAGS.split(), "-Wconversion", "-Iinclude", "-Iruntime"]
    subprocess.run(["gcc", *flags, *sources, "-o", "run"], cwd=tmp_path, check=True)
    samples = samples_for(program)
    done = subprocess.run([tmp_path / "run"], input=samples.tobytes(), stdout=subprocess.PIPE, check=True)
    rows = np.frombuffer(done.stdout, np.int32).reshape(-1, 1 + len(program.classes))
    expected = program.stream_counts(samples).scores
    assert len(np.unique(expected, axis=0)) > 3
    for way in range(5):
        np.testing.assert_array_equal(rows[rows[:, 0] == way, 1:], expected)


@pytest.mark.parametrize("name", ["the default", "gaps between windows"])
def test_the_onnx_graph_gives_the_same_scores(name):
    program = streaming_program(**SHAPES[name][0])
    counts = random_counts(program)
    np.testing.assert_array_equal(onnx_scores(program, counts), program.run(counts))
