"""Writes format-<N>.tar.xz: one small artifact of each kind, with the answers that this release gives.

python -m tests.stored.make

Run it once when a format is first released. An existing archive is never rewritten: every later release
must open it.
"""

import json
import shlex
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from har_cli import artifacts, cli
from har_cli.artifacts.manifest import FORMAT
from tests.recordings import write_recordings
from tests.stored.answers import answers

_KAN = "--epochs 1 --widths 4,4 --batch-size 16"
STEPS = {
    "raw": "fetch own --from rows.csv",
    "windows": "preprocess raw --window 16 --stride 16",
    "parted-windows": "preprocess raw --window 16 --stride 16 --channels acc --gravity 0.3",
    "event-windows": "preprocess rows.csv --events jogging --window 16 --stride 4",
    "bits": "booleanize windows --bins 3",
    "kan": f"train windows {_KAN}",
    "parted-kan": f"train parted-windows {_KAN}",
    "kan-dense": f"train windows --model kan-dense {_KAN}",
    "cnn": f"train windows --model cnn {_KAN}",
    "tsetlin": "train bits --clauses 4 --epochs 3",
    "knn": "train windows --model knn",
    "svm": "train windows --model svm",
    "forest": "train windows --model forest",
    "lstm": "train windows --model lstm --epochs 1 --widths 4,4",
    "cnn-lstm": "train windows --model cnn-lstm --epochs 1 --widths 4,4,4",
    "transformer": "train windows --model transformer --epochs 1 --widths 8,4",
    "attention": "train windows --model attention --epochs 1",
    "edges": f"train windows --head edges {_KAN}",
    "unknown": f"train windows --unknown 0.1 {_KAN}",
    "tiny": "train windows --size tiny --epochs 1 --batch-size 16",
    "windowed": f"train windows --level window {_KAN}",
    "any-mounting": f"train windows --mounting any {_KAN}",
    "events": f"train event-windows {_KAN}",
    "folds": f"train windows --folds 2 --threads 1 {_KAN}",
    "zero-shot": f"train windows --unseen jogging --semantics attributes --gamma 0.1 {_KAN}",
    "enrolled": "enroll kan new.csv --label new",
    "ikan": "incremental windows parted-windows --names whole,parted --epochs 1 --widths 4,4",
    "program": "quantize kan",
    "parted-program": "quantize parted-kan --smooth 2",
    "tsetlin-program": "quantize tsetlin",
    "zero-shot-program": "quantize zero-shot",
    "enrolled-program": "quantize enrolled",
    "ikan-program": "quantize ikan",
    "unknown-program": "quantize unknown",
    "folds-program": "quantize folds",
    "tiny-program": "quantize tiny",
    "windowed-program": "quantize windowed",
    "any-mounting-program": "quantize any-mounting",
    "events-program": "quantize events",
    "taught-program": "enroll program new.csv --label new",
    "firmware": "export program --kernels fused",
    "ikan-firmware": "export ikan-program --kernels fused",
    "capture": "export --capture",
    "library": "export program --format library --kernels fused",
    "graph": "export program --format onnx",
    "bench": "bench firmware",
    "ikan-bench": "bench ikan-firmware",
    "report": "report windows",
    "zsl": "zsl-eval zero-shot",
    "explanation": "explain tsetlin --top 1",
    "sweep": "sweep windows --model tsetlin -g clauses=2,4 -g epochs=1 --threads 1",
}


def run(command):
    sys.argv = ["har", *shlex.split(command)]
    try:
        cli.main()
    except SystemExit as ended:
        assert not ended.code, command


def main():
    archive = Path(__file__).with_name(f"format-{FORMAT}.tar.xz").absolute()
    assert not archive.exists(), f"{archive} is released"
    save = Figure.savefig  # pictures would be most of the archive, so they are stored as thumbnails
    Figure.savefig = lambda figure, path, **options: save(figure, path, **options | {"dpi": 12})
    with TemporaryDirectory() as scratch, chdir(scratch):
        activities = {"standing": 0, "walking": 2, "sitting": 0.2, "jogging": 5}
        write_recordings("rows.csv", samples=64, activities=activities)
        write_recordings("new.csv", 1, 200, {"new": 9})
        Path("datasets.toml").write_text('[own]\ntitle = "Generated sine waves"\n')
        for name, command in STEPS.items():
            run(f"{command} -o {name}")
        Path("answers.json").write_text(
            json.dumps({name: answers(artifacts.read(Path(name))) for name in STEPS})
        )
        with tarfile.open(archive, "w:xz") as packed:
            for name in ("answers.json", "rows.csv", *STEPS):
                packed.add(name)


if __name__ == "__main__":
    main()
