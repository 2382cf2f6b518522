"""Every figure in the manual. It takes hours, and needs `.[dev,pytsetlin]`, emlearn and chromium.

python -m benchmarks.everything [PAGE...]    (from the repository's root)

Each page's commands run in build/figures/, and their output goes to build/figures/PAGE.txt. Data sets that
are not in the cache are downloaded. Set RECORDINGS to folders of your own, to add them to `datasets`.
EVENT_SETS names the folder that benchmarks.events reads, and CMSIS_NN a copy of that library's release 7.0.
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETS = ("uci-har", "shoulder", "hapt", "motionsense", "wisdm", "dsads")
EVENT_SETS = os.environ.get("EVENT_SETS", "event-sets")
CMSIS_NN = os.environ.get("CMSIS_NN", "CMSIS-NN-7.0.0")
SETUP = [
    *(
        command
        for name in SETS
        for command in (f"har fetch {name}", f"har preprocess {name} -o windows/{name}")
    ),
    "har train windows/uci-har -o model",
    "har quantize model -o program",
    "har export program --kernels fused -o firmware",
]
_PAPER = "har sweep windows/uci-har --model tsetlin --preset paper --test-all"
# A command is `har`, or a script in this folder.
PAGES = {
    "results": [
        "kan_results device small",
        "kan_results sets small --seeds 3",
        "kan_results folds small",
        "kan_results device small large --level window",
        "kan_results folds small large --level window",
        "kan_results sets small large forest augmented-forest --level window",
        "kan_results device dense pruned qat --seeds 3 --level window",
        *(f"streaming {table} streaming" for table in ("train", "costs", "parity")),
    ],
    "speed": ["commands", "commands uci-har"],
    "datasets": [f"data_chain hapt motionsense wisdm dsads {os.environ.get('RECORDINGS', '')}"],
    "preprocessing": ["data_controls", "preprocess_scale"],
    "recordings": [
        "unit_check val",
        "raw_streams",
        "predict_scale program 7",
        f"weda_fall {EVENT_SETS}/weda-fall/dataset/50Hz",
    ],
    "train": ["held_back " + " ".join(f"windows/{name}" for name in SETS)],
    "mounting": [
        "any_mounting windows/hapt windows/motionsense windows/wisdm windows/shoulder",
        "wearing test " + " ".join(f"windows/{name}" for name in SETS),
    ],
    "events": ["har fetch nurse-wrist", f"events {EVENT_SETS}"],
    "bench": [
        f"har preprocess {EVENT_SETS}/grwd --events all --background nurse-wrist --channels acc -o gestures",
        "har train gestures -o gesture-model",
        "har quantize gesture-model -o gesture-program",
        "event_agreement gesture-program",
    ],
    "libraries": [f"cores streaming/small-0 --cmsis-nn {CMSIS_NN}"],
    "live": ["device_streams program", "always_on always-on"],
    "tsetlin": [
        "tsetlin_device windows/uci-har",
        "tsetlin_engines windows/uci-har --threads 1",
        f"{_PAPER} -g patch=128,114 -g binning=mean,quantile -g epochs=50 --seeds 5",
    ],
    "sweep": [f"{_PAPER} -g binning=mean -g epochs=30 --channel-study"],
    "search": [
        "har sweep windows/uci-har --max-flash 16kB --max-latency-ms 0.8",
        "sweep_cores windows/uci-har",
    ],
    "zero-shot": [
        *(f"zero_shot windows/{name} folds --cost" for name in ("dsads", "wisdm")),
        "har train windows/uci-har --unseen WALKING_UPSTAIRS,WALKING_DOWNSTAIRS -o stairs",
        "har zsl-eval stairs",
    ],
    "unknown": [
        *(f"har fetch {name}" for name in ("nurse-wrist", "hapt -o hapt")),
        "unknown windows models",
        "false_alarms windows/hapt hapt models",
    ],
    "wearer": [
        "wearer models windows/hapt windows/motionsense windows/shoulder",
        *(f"enrolment windows/{name} held-out --cosine --cost" for name in ("motionsense", "hapt")),
    ],
    "incremental": [
        "incremental --paper-epochs 50",
        "incremental_speed " + " ".join(f"windows/{name}" for name in SETS if name != "hapt"),
    ],
    "baselines": [
        "paper_tables baselines uci-har --seeds 2",
        "paper_tables baselines wisdm --seeds 2",
        "paper_tables ablations --seeds 2",
        "peers --seeds 3",
    ],
    "interchange": [
        "har export model --format onnx",
        "har export program --format onnx",
        "har export program --format tflite",
    ],
    "explain": ["har explain model", "har explain model --method gradient", "readme_images firmware"],
}


def run(page, commands, folder):
    with (folder / f"{page}.txt").open("w", encoding="utf-8") as output:
        for command in commands:
            name, *arguments = shlex.split(command)
            module = "har_cli" if name == "har" else f"benchmarks.{name}"
            print(f"{page}: {command}", flush=True)
            print(f"\n$ {command}", file=output, flush=True)
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", module, *arguments],
                cwd=folder,
                env=environment,
                stdout=output,
                check=True,
            )
            print(f"({time.perf_counter() - began:.0f} s)", file=output, flush=True)


def main():
    pages = sys.argv[1:] or list(PAGES)
    if unknown := set(pages) - set(PAGES):
        sys.exit(f"There is no page {', '.join(unknown)}. Choose from: {', '.join(PAGES)}.")
    folder = ROOT / "build" / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    run("setup", SETUP, folder)
    for page in pages:
        run(page, PAGES[page], folder)


if __name__ == "__main__":
    main()
