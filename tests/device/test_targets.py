"""A new sensor or core is one folder, and what the first release wrote or documented still runs."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, targets
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.export.sensor import plan_live
from har_cli.program import TaskProgram
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.flash import flash
from har_cli.stages.monitor import monitor
from har_cli.stages.record import record
from har_cli.targets.folders import folder_of
from tests import rig
from tests.programs import imu_recipe, random_program

HERE = Path(__file__).parent
COLUMNS = [f"gyro_{axis} (deg/s)" for axis in "xyz"] + [f"acc_{axis} (g)" for axis in "xyz"]


def write_motion(rate_hz, per_count):
    """A recording that a sensor with this rate and scale turns back into exactly the returned counts."""
    counts = np.random.default_rng(0).normal(0, 1500, (400, 6)).astype(np.int16)
    rows = np.column_stack([np.arange(len(counts)) / rate_hz, counts * np.repeat(per_count, 3)])
    np.savetxt("motion.csv", rows, "%.7f", ",", header=",".join(["time (s)", *COLUMNS]), comments="")
    return counts


def hosts_scores(program, board, counts):
    samples, _ = rig.converted(plan_live(program, board, "x,y,z")[1], counts)
    return program.stream_counts(samples).scores.tolist()


def board_with(**keys):
    """A copy of the default board that names other parts."""
    folder = shutil.copytree(targets.board_folder(targets.DEFAULT_BOARD), Path("my-board"))
    lines = (folder / "board.toml").read_text().splitlines()
    kept = [line for line in lines if line.partition(" ")[0] not in keys]
    (folder / "board.toml").write_text("\n".join([f'{k} = "{v}"' for k, v in keys.items()] + kept))
    return str(folder)


@pytest.fixture
def more_targets(monkeypatch):
    """A folder that this process searches as if `HAR_TARGETS` had named it, as do those that it starts."""
    root = shutil.copytree(HERE / "toy_targets", Path("targets").absolute())
    monkeypatch.setattr(targets, "__path__", [*targets.__path__, str(root)])
    monkeypatch.setenv("HAR_TARGETS", "targets")
    return root


def test_a_new_sensor_is_one_folder_from_export_to_monitor(more_targets):
    program = random_program(recipe=imu_recipe(32, 3), convs=((8, 4, 4),), dense=8, classes=rig.CLASSES)
    rig.write_program(program)
    firmware = export(board=board_with(sensor="toy"), kernels="fused", live=True).firmware
    assert (firmware.sensor.rate_hz, firmware.sensor.range_g, firmware.sensor.range_dps) == (80, 12, 0)
    assert flash(port="sim").hello.sensor_hz == 80

    counts = write_motion(80, [0.01, 0.0004])
    command = [sys.executable, "-m", "har_cli", "monitor", "--port", "sim", "--play", "motion.csv", "--json"]
    seen = json.loads(subprocess.check_output(command))["predictions"]
    assert [each["scores"] for each in seen] == hosts_scores(program, firmware.board, counts)
    assert len(seen) > 10

    saved = record(port="sim", play="motion.csv", label="a", subject="b")
    assert (saved.rate_hz, list(saved.channels)) == (80, COLUMNS[3:])
    recorded = np.loadtxt(saved.path, delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert recorded == pytest.approx(counts[:, 3:] * 0.0004, abs=1e-6)


def test_a_sensor_says_what_it_cannot_do(more_targets):
    board = board_with(sensor="toy")
    rig.write_program()
    with pytest.raises(HarError, match=r"needs gyro_x, gyro_y, gyro_z, .* only one accelerometer\."):
        export(board=board, kernels="fused", live=True)
    with pytest.raises(HarError, match=r"from 12\.5 to 80 Hz"):
        export(board=board, capture=True, rate_hz=100)
    (more_targets / "sensors/toy/virtual.py").unlink()
    export(board=board, kernels="fused")
    assert bench().figures.mismatches == 0
    export(board=board, capture=True)
    with pytest.raises(HarError, match=r"toy has no virtual\.py"):
        flash(port="sim")


def test_a_sensor_on_a_chip_with_no_i2c_code_names_what_to_write():
    folder = shutil.copytree(targets.board_folder("nrf52840-dk"), Path("my-board"))
    (folder / "board.toml").write_text('sensor = "lsm6dsl"\n' + (folder / "board.toml").read_text())
    with pytest.raises(HarError, match=r"no I2C code .* board_i2c_init"):
        export(board=str(folder), capture=True)


def test_monitor_on_a_virtual_board_with_no_sensor_names_the_boards_that_have_one(har):
    rig.write_program()
    export(board="nrf52840-dk")
    assert "These boards have one" in " ".join(har("monitor", "--port", "sim").err.split())


def test_flags_emulator_and_timing_come_from_the_core(more_targets):
    """A Cortex-M3 has neither the DSP instructions nor the FPU, so an image for the M4F crashes on it."""
    core = shutil.copytree(folder_of("core", "cortex-m4f"), more_targets / "cores/slow-m3")
    description = 'title = "M3"\nclang_target = "{}"\nflags = "{}"\nemulator_cpu = "UC_CPU_ARM_CORTEX_M3"\n'
    (core / "timing.py").write_text(
        "from har_cli.targets.emulator.hooks import BlockCost\n"
        "def block_cost(code, address, accesses): return BlockCost(1, 10 * len(code), 0, 0)\n"
        "def unaligned_cycles(address, size): return 0\n"
    )
    board = board_with(core="slow-m3")
    rig.write_program()
    (core / "core.toml").write_text(description.format("thumbv7m-none-eabi", "-mcpu=cortex-m3"))
    export(board=board, kernels="fused")
    figures = bench().figures
    assert figures.mismatches == 0 and figures.cycles_max % 20 == 0 and figures.cycles_max > 100_000
    (core / "core.toml").write_text(description.format("thumbv7em-none-eabihf", "-mcpu=cortex-m4"))
    export(board=board, kernels="fused")
    with pytest.raises(HarError, match=r"crashed.*instruction"):
        bench()


@pytest.fixture
def released():
    """Images that release 0.1 exported from the programs of tests/stored, and two of its board folders."""
    with tarfile.open(HERE / "released-0.1.tar.xz") as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize("board", ["b-l475e-iot01a", "mps2-an386", "without a family"])
def test_a_board_folder_of_the_first_release_gives_the_same_image(released, board):
    name = "b-l475e-iot01a" if board == "without a family" else board
    folder = Path("boards", name)
    if board == "without a family":  # it brings all its own C, and is still emulated
        for source in folder_of("chip", "stm32l4").glob("*.[ch]"):
            shutil.copy(source, folder)
        (folder / "board.toml").write_text((folder / "board.toml").read_text().replace("family =", "#"))
    everything = {} if board == "mps2-an386" else {"live": True, "shunt_ohms": 0.1}
    awake = {"awake": True} if everything else {}  # such a folder does not say that its board can sleep
    rig.write_program()
    image = export(board=str(folder), kernels="fused", **everything).firmware.image
    assert image.flash == rig.built(board=name, **everything, **awake).image.flash
    assert bench().figures.mismatches == 0


@pytest.mark.skipif(sys.platform == "win32", reason="there are no pseudo-terminals")
def test_images_of_the_first_release_are_emulated_flashed_monitored_and_benched(released):
    stored = artifacts.read(Path("live"))
    firmware, counts = Firmware.load(stored), write_motion(52, [0.07, 0.000244])
    expected = hosts_scores(TaskProgram.load(stored), firmware.board, counts)
    assert [list(each.scores) for each in monitor("live", port="sim", play="motion.csv")] == expected
    assert record("capture", port="sim", play="motion.csv", label="a", subject="b").rows == len(counts)
    with rig.emulating("capture", play="motion.csv") as port:
        assert flash("live", port=port).hello.model_hash == stored.info.model_hash
        assert [list(each.scores) for each in monitor(port=port, count=5)] == expected[:5]
        assert bench("live", port=port, stream="motion.csv", check_units=False).figures.mismatches == 0
    several = bench("tasks")
    assert list(several.by_task) == ["whole", "parted"]
    assert several.figures.mismatches == 0 and several.figures.windows > 0
