"""Every figure of docs/results.md. It needs `.[dev,pytsetlin]`, emlearn, arm-none-eabi-gcc and a Unix.

python -m benchmarks.everything [TOPIC...]    (from the repository's root)

A topic is a section of that page. Each command's output goes to a file in build/figures/TOPIC/, and ends with
its commit and CPU time. A command that has such a file is skipped, so a stopped run goes on where it was.
Failures are listed at the end. Delete build/figures to measure everything again.

Data sets that are not in the cache are downloaded. EVENT_SETS names the folder that benchmarks.events reads,
and CMSIS_NN names a copy of that library's release 7.0.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import FOLDER, SETS, parser_of

ROOT = Path(__file__).parents[1]
PATHS = {"EVENT_SETS": "event-sets", "CMSIS_NN": "CMSIS-NN-7.0.0"}  # each variable's default
# A command is `har`, or a script in this folder. It runs in build/figures.
SETUP = [
    *(f"har fetch {name}" for name in (*SETS, "nurse-wrist")),
    *(f"har preprocess {name} -o windows/{name}" for name in SETS),
]
TOPICS = {
    "default-model": [
        "on_chip default --seeds 5",
        "on_chip default --seeds 5 --kernels cmsis-nn",
        *(f"on_chip {setting}" for setting in ("tiny", "no-unknown", "kan-dense", "large")),
        "baselines default --seeds 3 --four-classes",
    ],
    "streaming": [
        "streaming default tiny no-unknown",
        *(f"cores programs/uci-har-{size}-0 --cmsis-nn {{CMSIS_NN}}" for size in ("default", "tiny")),
        "device_streams",
    ],
    "other-data-sets": ["other_sets", "other_sets --folds"],
    "peers": ["peers", "baselines"],
    "events": [
        *(f"events {{EVENT_SETS}} {name}" for name in ("grwd", "weda-fall", "sisfall")),
        "event_agreement {EVENT_SETS}",
    ],
    "unknown": ["unknown"],
    "mounting": ["any_mounting", "wearing test"],
    "wearer": ["wearer", *(f"enrolment {name}" for name in ("motionsense", "hapt"))],
    "battery": ["always_on", "stillness {EVENT_SETS}"],
    "tsetlin": ["on_chip tsetlin --seeds 5", "tsetlin_engines --seeds 2 --threads 1"],
    "zero-shot": [f"zero_shot {name}" for name in ("dsads", "wisdm", "uci-har")],
    "incremental": ["incremental"],
    "search": [
        "har sweep windows/uci-har --max-flash 16kB --max-latency-ms 0.8 --threads 1",
        "har sweep windows/motionsense --min-battery-days 200 --max-flash 26kB --trials 4 --threads 1",
    ],
    "reading": [
        "preprocess_scale table files",
        "predict_scale 7",
        "unit_check test",
        "weda_fall {EVENT_SETS}/weda-fall/dataset/50Hz",
    ],
    "command-times": ["commands uci-har", "commands"],
}


def commit():
    described = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(described, cwd=ROOT, capture_output=True, text=True).stdout.strip() or "unknown"


def succeeds(command, output):
    """Run one command, and write what it prints and what it took to the open file `output`."""
    paths = {name: Path(os.environ.get(name, default)).absolute() for name, default in PATHS.items()}
    name, *arguments = (word.format(**paths) for word in shlex.split(command))
    module = "har_cli" if name == "har" else f"benchmarks.{name}"
    print(f"$ {command}", file=output, flush=True)
    version, began = commit(), time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        cwd=FOLDER,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))},
        stdout=output,
        stderr=subprocess.STDOUT,
    )
    _, status, usage = os.wait4(process.pid, 0)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - began
    print(f"\nCommit {version}: {cpu:.0f} CPU s, {wall:.0f} s in all", file=output)
    return status == 0


def failures_of(topic, commands):
    """Run the commands that have not finished yet, and give the output files of those that fail."""
    (FOLDER / topic).mkdir(parents=True, exist_ok=True)
    for command in commands:
        finished = FOLDER / topic / (re.sub(r"\W+", "-", command).strip("-") + ".txt")
        if finished.exists():
            continue
        print(f"{topic}: {command}", flush=True)
        unfinished = finished.with_suffix(".unfinished")
        with unfinished.open("w", encoding="utf-8") as output:
            succeeded = succeeds(command, output)
        if succeeded:
            unfinished.rename(finished)
        else:
            yield unfinished


def main():
    parser = parser_of(__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"Any of {', '.join(TOPICS)}.")
    topics = parser.parse_args().topics or TOPICS
    if unknown := [topic for topic in topics if topic not in TOPICS]:
        parser.error(f"There is no topic {unknown[0]}. Choose from: {', '.join(TOPICS)}.")
    failed = list(failures_of("setup", SETUP))
    for topic in topics:
        failed += failures_of(topic, TOPICS[topic])
    if failed:
        sys.exit("\n".join(["Some commands failed. Their output is in:", *map(str, failed)]))


if __name__ == "__main__":
    main()
