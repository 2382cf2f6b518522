"""A program's decision part in C on this computer, under the sanitizers, with lessons between the samples."""

import subprocess

import numpy as np

from har_cli.export.model import write_model
from har_cli.program import Program
from tests.host import _FLAGS

NO_LESSON, FORGET = -1000, 1000  # FORGET + label forgets that label
_MAIN = """
#include <stdio.h>
#include "har_model.h"
int main(void) {
    static har_stream_t stream;
    static har_wearer_t wearer;
    int16_t row[HAR_SENSOR_CHANNELS + 1];
    int32_t scores[HAR_CLASSES];
    if (fread(&wearer, sizeof wearer, 1, stdin) != 1) return 1;
    if (!har_wearer_is_valid(&wearer)) har_wearer_reset(&wearer);
    har_stream_init(&stream);
    if (har_stream_teach(&stream, &wearer, 0) != HAR_LESSON_INVALID) return 2;
    while (fread(row, sizeof row, 1, stdin) == 1) {
        const int lesson = row[HAR_SENSOR_CHANNELS];
        int32_t said[5] = {har_stream_push(&stream, row, scores), 0, 0, 0, -1};
        if (said[0] == HAR_PENDING) continue;
        if (!har_class_names[said[0]][0]) return 3;
        said[1] = har_stream_confidence(&stream);
        said[2] = har_stream_adapt(&stream, &wearer, scores);
        said[3] = har_stream_confidence(&stream);
        if (lesson >= 1000) har_wearer_forget(&wearer, lesson - 1000);
        else if (lesson != -1000) said[4] = har_stream_teach(&stream, &wearer, lesson);
        fwrite(said, sizeof said, 1, stdout);
    }
    fwrite(&wearer, sizeof wearer, 1, stdout);
    return 0;
}
"""


def build(program, folder):
    write_model(Program((program,)), folder, "fused")
    (folder / "main.c").write_text(_MAIN)
    sources = [path.name for path in folder.glob("*.c")]
    subprocess.run(
        ["gcc", *_FLAGS.split(), "-Iinclude", "-Iruntime", *sources, "-o", "run"], cwd=folder, check=True
    )
    return folder / "run"


def in_c(executable, counts, lessons, wearer):
    """Rows of label, confidence, the same for the wearer, and the lesson's result; and the wearer's bytes."""
    rows = np.column_stack([counts, lessons]).astype(np.int16).tobytes()
    output = subprocess.run([executable], input=wearer + rows, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(output[: -len(wearer)], np.int32).reshape(-1, 5), output[-len(wearer) :]


def in_python(program, counts, lessons):
    """The same as `in_c`, for a new wearer."""
    wearer, rows, pushed = program.new_wearer(), [], 0
    plain, adapted = program.start(), program.start(wearer)
    for end in range(program.recipe.window, len(counts) + 1, program.recipe.stride):
        row, lesson, result = [], lessons[end - 1], -1
        for stream in (plain, adapted):
            outputs = stream.answers(counts[pushed:end]).outputs
            row += [*outputs["label"], *outputs["confidence"]]
        if lesson >= FORGET:
            program.learner.forget(wearer, lesson - FORGET)
        elif lesson != NO_LESSON:
            result = adapted.teach(lesson)
        rows.append([*row, result])
        pushed = end
    return np.array(rows), wearer.tobytes()
