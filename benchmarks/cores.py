"""`fused` against CMSIS-NN on one program: modelled cycles on a Cortex-M4F, instructions on a Cortex-M0+.

python -m benchmarks.cores PROGRAM [--cmsis-nn DIR] [--only fused] [--profile]    (needs arm-none-eabi-gcc)

The library is linked with a loop that pushes samples, and every score is compared with the host's.
The M0+ image runs in the Cortex-M4's emulator, where it executes the same instructions.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import unicorn

from benchmarks.common import header, parser_of, row
from har_cli import artifacts, files
from har_cli.export.library import synthetic_motion
from har_cli.export.model import write_model
from har_cli.export.standalone import link
from har_cli.program import Program
from har_cli.targets import DEFAULT_BOARD, find_board
from har_cli.targets.descriptions import Core
from har_cli.targets.emulator.processor import Processor

BOARD = find_board(DEFAULT_BOARD)
M4F = Core.named("cortex-m4f")
M0 = M4F.model_copy(update={"title": "Cortex-M0+", "flags": "-mcpu=cortex-m0plus"})
# zig's Clang has no run-time library for what the M0+ lacks, such as a 64-bit product.
BUILDS = [(M4F, "zig", "cycles"), (M4F, "gcc", "cycles"), (M0, "gcc", "instructions")]
STRIDES = 4

PORT = 0x40000000
MARK = PORT + 4  # the inputs are read from the word before it, and the scores are written to the next
MAIN = """
#include "har_model.h"
#define PORT ((volatile int32_t *)0x40000000)
extern uint32_t data_end[], static_end[], stack_top[];
static har_stream_t stream;
static int16_t input[HAR_WINDOW * HAR_CHANNELS + HAR_SENSOR_CHANNELS];

void Reset_Handler(void)
{
    int32_t scores[HAR_CLASSES];
    for (volatile uint32_t *word = data_end; word < static_end; word++) *word = 0;
    har_stream_init(&stream);
    for (;;) {
        const int count = PORT[0];
        for (int i = 0; i < count; i++) input[i] = (int16_t)PORT[0];
        const int is_sample = count == HAR_SENSOR_CHANNELS;
        PORT[1] = 0;
        const int label = is_sample ? har_stream_push(&stream, input, scores) : har_classify(input, scores);
        PORT[1] = 0;
        for (int i = 0; label != HAR_PENDING && i < HAR_CLASSES; i++) PORT[2] = scores[i];
    }
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, Reset_Handler};
"""


def run(image, inputs, unit, profile):
    """The cost of the call that takes each input, and all the scores."""
    processor, marks, scores = Processor(image, BOARD), [], []
    words = iter([int(word) & 0xFFFFFFFF for values in inputs for word in (values.size, *values.ravel())])

    def write(address, value):
        if address == MARK:
            marks.append(getattr(processor.counter, unit))
        else:
            scores.append(value)

    def read(address):
        word = next(words, None)
        if word is None:
            processor.pause()
        return word

    blocks, last = Counter(), 0

    def on_block(uc, address, size, data):
        nonlocal last
        now = getattr(processor.counter, unit)
        if len(marks) % 2 and len(marks) < 2 * len(inputs) - 1:
            blocks[address] += now - last
        last = now

    if profile:
        processor.uc.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
    processor.map(PORT, read, write)
    processor.run(1 << 32)
    functions = Counter()
    for address, cost in blocks.items():
        functions[image.function_at(address)] += cost
    for name, cost in functions.most_common(12):
        print(f"    {cost / functions.total():5.1%} of the pushes: {name}")
    costs = np.diff(np.reshape(marks[: 2 * len(inputs)], (-1, 2)))[:, 0]
    return costs, np.array(scores, np.uint32).view(np.int32)


def measure(task, kernels, build, cmsis_nn=None, profile=False, unrolled=False):
    """The cost of a second of samples, of the longest push, and of a whole window through `classify`."""
    core, compiler, unit = build
    recipe = task.recipe
    with files.scratch() as folder:
        model = write_model(Program((task,)), folder, kernels, cmsis_nn=cmsis_nn)
        if unrolled:
            cmake = folder / "CMakeLists.txt"
            cmake.write_text(cmake.read_text().replace("-O2;-fno-unroll-loops", "-Ofast;-funroll-loops"))
        image = link(folder, model, MAIN, core, BOARD, compiler)
    steady = STRIDES * recipe.stride
    samples = np.resize(synthetic_motion(task), (recipe.window + steady, len(task.units.scale)))
    window = np.resize(samples, (1, recipe.window, len(recipe.channels)))
    costs, scores = run(image, [*samples, window], unit, profile)
    expected = np.concatenate([task.stream_counts(samples)[1], task.run(window)])
    if not np.array_equal(scores, expected.ravel()):
        raise SystemExit(f"{kernels} on the {core.title} with {compiler} does not give the host's scores.")
    pushes = costs[-1 - steady : -1]
    return np.array([pushes.mean() * recipe.rate_hz, pushes.max(), costs[-1]])


def main():
    parser = parser_of(__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--cmsis-nn", type=Path)
    parser.add_argument("--only", choices=["fused", "cmsis-nn"])
    parser.add_argument("--profile", action="store_true", help="Show each function's share.")
    options = parser.parse_args()
    task = Program.load(artifacts.find(options.program, "program")).tasks[0]

    header("Core", "Kernels", "Compiler", "Unit", "A second", "Longest push", "`classify`")
    best = {}
    # Unrolled, CMSIS-NN can take fewer cycles where flash has no wait states, so that build is tried too.
    for kernels, unrolled in (("fused", False), ("cmsis-nn", False), ("cmsis-nn", True)):
        for build in BUILDS if options.only in (None, kernels) else ():
            core, compiler, unit = build
            costs = measure(task, kernels, build, options.cmsis_nn, options.profile, unrolled)
            best[core, kernels] = np.minimum(costs, best.get((core, kernels), costs))
            built = f"{compiler}, unrolled" if unrolled else compiler
            row(core.title, kernels, built, unit, *(f"{cost:,.0f}" for cost in costs))
    for core in () if options.only else (M4F, M0):
        second, _, window = best[core, "cmsis-nn"] / best[core, "fused"]
        print(
            f"{core.title}: fused is {second:.2f} times as quick on a stream, and {window:.2f} on a window."
        )


if __name__ == "__main__":
    main()
