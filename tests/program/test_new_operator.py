"""A new operator takes one Python module and one C header, and no edit to anything that exists."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rig import needs_gcc

ROOT = Path(__file__).parents[2]

MODULE = """
import numpy as np

from har_cli.operators.base import StreamOperator, WindowOperator, c_call


class Peak(WindowOperator):
    offsets: np.ndarray

    def run(self, x):
        return x.max(axis=1, keepdims=True) + self.offsets

    def graph(self, x):
        return x.reduce("max", 1) + self.offsets

    def emit(self, code):
        _, time, channels = code.tensors[self.inputs[0]]
        code.include("har_toy.h")
        call = c_call("har_peak", *code.pointers(self), time, channels, *code.arrays(self, "offsets"))
        code.step(self.name, "Each channel's peak.", call)


class Decimate(StreamOperator):
    factor: int

    def describe(self):
        return f"Keep one sample in {self.factor}."

    def initial_state(self, sample):
        return {"phase": np.zeros((), np.int32)}

    def push(self, state, x):
        kept = x[-state["phase"] % self.factor :: self.factor]
        state["phase"][...] = (state["phase"] + len(x)) % self.factor
        return kept

    def emit(self, code):
        code.include("har_toy.h")
        code.step(self, "har_decimate", code.state(self, "phase"), self.factor, code.tensors[self.name].size)
"""

HEADER = """
#include "har_arith.h"

HAR_INLINE void har_peak(const int16_t *x, int32_t *y, int time, int channels, const int32_t *offsets)
{
    for (int c = 0; c < channels; c++) {
        y[c] = INT16_MIN;
        for (int t = 0; t < time; t++) {
            y[c] = x[t * channels + c] > y[c] ? x[t * channels + c] : y[c];
        }
        y[c] += offsets[c];
    }
}

HAR_INLINE int har_decimate(const int16_t *x, int16_t *y, int32_t *phase, int factor, int channels)
{
    const int kept = *phase == 0;
    *phase = (*phase + 1) % factor;
    for (int c = 0; c < channels; c++) {
        y[c] = x[c];
    }
    return kept;
}
"""

WRITE = """
from dataclasses import replace
from pathlib import Path
import numpy as np
from har_cli import artifacts
from har_cli.artifacts.kinds import ProgramInfo, ProgramTask
from har_cli.operators.toy import Decimate, Peak
from tests.programs import imu_recipe, program_of

task = program_of(imu_recipe(8, 3), 3, [Peak("peak", ("window",), np.int32([0, 70000, -5]))], smoothing=2)
window, *later = task.operators
stream = Decimate("fewer", ("sample",), 3), replace(window, inputs=("fewer",))
task = replace(task, operators=(*stream, *later))
with artifacts.create("program", Path("program")) as draft:
    task.save(draft)
    draft.info = ProgramInfo(tasks=[ProgramTask(recipe=task.recipe, classes=task.classes)])
"""

# It never imports the new module.
USE = """
from pathlib import Path
import numpy as np
from har_cli import artifacts
from har_cli.program import TaskProgram
from tests.graphs import onnx_scores
from tests.host import run_on_host

task = TaskProgram.load(artifacts.read(Path("program")))
samples = np.random.default_rng(0).integers(-32768, 32768, (100, 3), np.int16)
windows = np.stack([samples[::3][start : start + 8] for start in range(0, 27, 4)])
peaks = windows.max(axis=1) + np.int32([0, 70000, -5])
smoothed = peaks + np.vstack([[0, 0, 0], peaks[:-1]])
np.testing.assert_array_equal(onnx_scores(task, windows), peaks)
np.testing.assert_array_equal(task.stream_counts(samples).scores, smoothed)
np.testing.assert_array_equal(run_on_host(task, samples, Path("c").absolute(), stream=True), smoothed)
"""


@needs_gcc
def test_a_toy_operator_is_stored_interpreted_compiled_and_exported(tmp_path):
    for folder in ("har_cli", "firmware", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "har_cli/operators/toy.py").write_text(MODULE)
    (tmp_path / "firmware/runtime/har_toy.h").write_text(HEADER)
    search_path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    for script in (WRITE, USE):
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | search_path, check=True)
