"""The built wheel, installed away from the checkout, runs the whole chain on a user's recordings."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.recordings import write_recordings

ROOT = Path(__file__).parents[1]


def test_the_installed_wheel_runs_the_chain(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "a folder with spaces"
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path / "dist", ROOT]
    subprocess.run(build, check=True)
    venv.create(home / "env")
    paths = sysconfig.get_paths(vars={"base": home / "env", "platbase": home / "env"})
    # Dependencies are borrowed from this environment. Its editable har is not: that needs its own .pth file.
    (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, (wheel,) = Path(paths["scripts"]) / "python", (tmp_path / "dist").iterdir()
    install = ["install", "--quiet", "--no-deps", "--no-index", "--ignore-installed", wheel]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    where = [python, "-c", "from har_cli import paths; print(paths.FIRMWARE)"]
    assert subprocess.check_output(where, cwd=home, text=True).startswith(str(home))

    def har(*arguments):
        return json.loads(subprocess.check_output([python.with_name("har"), *arguments, "--json"], cwd=home))

    write_recordings(home / "my recordings.csv")
    har("preprocess", "my recordings.csv", "--window", "32")
    har("train", "--epochs", "3")
    integer = har("quantize")
    for kernels in (["--kernels", "cmsis-nn"], []):
        assert (home / har("export", *kernels)["elf"]).is_file()
    result = har("bench")
    assert result["mismatches"] == 0 and result["cycles_source"] == "modelled"
    assert result["accuracy"] == integer["test"]["accuracy"] > 0.9
