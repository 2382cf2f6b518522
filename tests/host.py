"""Running a program's plain C on this computer, under the address and undefined-behaviour sanitizers."""

import subprocess

import numpy as np

from har_cli.events.detect import Detector
from har_cli.export.model import write_model
from har_cli.operators.base import saturate
from har_cli.operators.turn import Turn
from har_cli.program import Program

_MAIN = """
#include <stdio.h>
#include "har_model.h"
int main(int argc, char **argv) {
    static har_stream_t stream;
    static int16_t input[HAR_WINDOW * HAR_CHANNELS + HAR_SENSOR_CHANNELS];
    int32_t scores[HAR_CLASSES];
    const size_t size = argc > 1 ? HAR_SENSOR_CHANNELS : HAR_WINDOW * HAR_CHANNELS;
    (void)argv;
    har_stream_init(&stream);
    while (fread(input, 2, size, stdin) == size) {
        const int label = argc > 1 ? har_stream_push(&stream, input, scores) : har_classify(input, scores);
        if (label != HAR_PENDING) fwrite(scores, sizeof scores, 1, stdout);
    }
    return 0;
}
"""
# It feeds four streams in turn, and then gives whole windows to `classify`. Each answer is a row: the way in
# which it came, its label, its confidence, the event that fired or -1, and its scores.
_EVERY_WAY = """
#include <stdio.h>
#include "har_model.h"
#if HAR_RATE_MILLIHZ < 1000 || !HAR_KERNELS_FUSED
#error
#endif
static int16_t samples[SAMPLES][HAR_SENSOR_CHANNELS], window[HAR_WINDOW * HAR_CHANNELS];
static int32_t scores[HAR_CLASSES];
static void write_row(int32_t way, int32_t label, int32_t confidence, int32_t event) {
    const int32_t row[] = {way, label, confidence, event};
    fwrite(row, sizeof row, 1, stdout);
    fwrite(scores, sizeof scores, 1, stdout);
}
static void show(const har_stream_t *streams, int way, int label) {
    int32_t confidence = 0, fired = -1;
    (void)streams;
    if (label == HAR_PENDING) return;
#ifdef HAR_HAS_CONFIDENCE
    confidence = har_stream_confidence(&streams[way]);
#endif
#ifdef HAR_EVENTS
    har_event_t event;
    if (har_stream_event(&streams[way], &event)) fired = event.label;
#endif
    write_row(way, label, confidence, fired);
}
int main(void) {
    static har_queue_t queue, flooded;
    har_stream_t streams[4];
    const size_t count = fread(samples, sizeof samples[0], SAMPLES, stdin);
    for (size_t i = 0; i < sizeof streams; i++) ((uint8_t *)streams)[i] = 0xa5;
    for (int i = 0; i < 4; i++) har_stream_init(&streams[i]);
    for (size_t first = 0, size = 1, taken; first < count; first += size, size = size * 5 % 31) {
        const size_t end = first + size < count ? first + size : count;
        for (size_t i = first; i < end; i++) {
            show(streams, 0, har_stream_push(&streams[0], samples[i], scores));
            if (!har_queue_put(&queue, samples[i])) return 1;
        }
        for (size_t i = first; i < end; i += taken) {
            show(streams, 1, har_stream_push_block(&streams[1], samples[i], end - i, &taken, scores));
        }
        for (int label; (label = har_stream_drain(&streams[2], &queue, scores)) != HAR_PENDING;) {
            show(streams, 2, label);
        }
    }
    while (har_queue_put(&flooded, samples[7])) {}
    while (har_stream_drain(&streams[3], &flooded, scores) != HAR_PENDING) {}
    for (size_t i = 0; i < count; i++) {
        har_queue_put(&flooded, samples[i]);
        show(streams, 3, har_stream_drain(&streams[3], &flooded, scores));
    }
    while (fread(window, sizeof window, 1, stdin)) {
        int confidence = 0;
#ifdef HAR_HAS_CONFIDENCE
        const int label = har_classify_with_confidence(window, scores, &confidence);
#else
        const int label = har_classify(window, scores);
#endif
        write_row(4, label, confidence, -1);
    }
    return 0;
}
"""
_FLAGS = "-std=c99 -pedantic -O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def _build(program, folder, main, *flags):
    write_model(Program((program,)), folder, "fused")
    (folder / "main.c").write_text(main)
    sources = [path.name for path in folder.glob("*.c")]
    command = ["gcc", *_FLAGS.split(), *flags, "-Iinclude", "-Iruntime", *sources, "-o", "run"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "run"


def run_on_host(program, counts, folder, stream=False):
    """The scores of windows, or with `stream` of the windows that samples complete."""
    command = [_build(program, folder, _MAIN), *(["stream"] if stream else [])]
    done = subprocess.run(command, input=counts.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, np.int32).reshape(-1, len(program.classes))


def _rows(answers, events):
    percents = 0 * events if answers.confidence is None else np.rint(100 * answers.confidence)
    return np.column_stack([answers.labels, percents, events, answers.scores])


def check_every_way(program, samples, folder, optimisation="-O1"):
    """Asserts that single pushes, blocks, a queue and `classify` all give NumPy's answers."""
    streamed, windows = program.stream_counts(samples), program.windows(samples)
    no_events = np.full(len(windows), -1)
    events = no_events.copy()
    if detector := Detector.of(program):
        for event in detector.push(program.start().trace(samples, detector.trigger.name)[:, 0]):
            events[streamed.starts + program.recipe.window == event.fired] = event.label
    turned = windows
    for turn in (operator for operator in program.operators if isinstance(operator, Turn)):
        turned = saturate(windows[..., turn.row_sources].astype(int) * turn.row_signs, np.int16)

    executable = _build(
        program, folder, _EVERY_WAY, optimisation, "-Wconversion", f"-DSAMPLES={len(samples)}"
    )
    given = samples.tobytes() + windows.tobytes()
    output = subprocess.run([executable], input=given, stdout=subprocess.PIPE, check=True).stdout
    rows = np.frombuffer(output, np.int32).reshape(-1, 4 + len(program.classes))
    for way in range(4):
        np.testing.assert_array_equal(rows[rows[:, 0] == way, 1:], _rows(streamed, events))
    np.testing.assert_array_equal(rows[rows[:, 0] == 4, 1:], _rows(program.answers(turned), no_events))
