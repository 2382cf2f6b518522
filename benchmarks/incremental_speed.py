"""Adding each task with `--from`, in a process of its own, against `har train` on the same windows.

python -m benchmarks.incremental_speed WINDOWS...

It also checks that no earlier task's float scores or integer program changed. CPU times need a Unix.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import artifacts, models
from har_cli.data.windows import Windows
from har_cli.models.lowering import lower


def har(folder, *arguments):
    """The command's result, and its CPU and wall seconds."""
    before, began = sum(os.times()[2:4]), time.perf_counter()
    command = [sys.executable, "-m", "har_cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout), sum(os.times()[2:4]) - before, time.perf_counter() - began


def answers(task, test):
    model = models.load(task)
    return model.scores(test.x).tobytes(), lower(model, test).hash


def main():
    sources, tests, first, total = [Path(path).resolve() for path in sys.argv[1:]], [], [], [0, 0]
    print("| Task | `train`, CPU s | `--from`, CPU s | Ratio | Wall ratio | Same reference | Tasks changed |")
    print("|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for step, source in enumerate(sources):
            alone, *trained = har(folder, "train", source)
            earlier = ["--from", step - 1] if step else []
            added, *learned = har(folder, "incremental", source, "-o", step, *earlier)
            tests.append(Windows.load(artifacts.read(source)).select().part("test"))
            tasks = artifacts.tasks_of(artifacts.read(Path(folder, str(step))))
            now = list(map(answers, tasks, tests))
            changed = sum(old != new for old, new in zip(first, now, strict=False))
            first.append(now[-1])
            name, total = tasks[-1].name, [a + b for a, b in zip(total, learned, strict=True)]
            same = added["tasks"][name]["reference_weighted_f1"] == alone["test"]["weighted_f1"]
            ratios = (f"{a / b:.2f}" for a, b in zip(learned, trained, strict=True))
            cells = name, f"{trained[0]:.1f}", f"{learned[0]:.1f}", *ratios, same, changed
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nAll tasks, one process each: {total[0]:.0f} CPU s, {total[1]:.0f} wall s")


if __name__ == "__main__":
    main()
