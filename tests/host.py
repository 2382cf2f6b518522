"""Running a program's plain C on this computer, under the address and undefined-behaviour sanitizers."""

import subprocess

import numpy as np

from har_cli.export.model import write_model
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
_FLAGS = "-std=c99 -pedantic -O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def run_on_host(program, counts, folder, stream=False):
    """The scores of windows, or with `stream` of the windows that samples complete."""
    write_model(Program((program,)), folder, "fused")
    (folder / "main.c").write_text(_MAIN)
    sources = [path.name for path in folder.glob("*.c")]
    subprocess.run(
        ["gcc", *_FLAGS.split(), "-Iinclude", "-Iruntime", *sources, "-o", "run"], cwd=folder, check=True
    )
    command = [folder / "run", *(["stream"] if stream else [])]
    done = subprocess.run(command, input=counts.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, np.int32).reshape(-1, len(program.classes))
