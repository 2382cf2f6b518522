"""The sketches on the virtual board, and `har flash` through a fake arduino-cli."""

import itertools
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from serial.tools import list_ports

from har_cli import artifacts
from har_cli.device import link, live
from har_cli.device.link import RecordingEnded
from har_cli.device.replay import Replay
from har_cli.errors import HarError
from har_cli.export import sketch
from har_cli.export.sensor import plan_live
from har_cli.stages import flash as flashing
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.flash import flash
from har_cli.targets import find_board
from har_cli.targets.folders import module_of
from tests import rig
from tests.programs import imu_recipe, random_counts, random_program

NANO, XIAO, FEATHER = "nano-33-ble", "xiao-nrf52840-sense", "feather-nrf52840-sense"
SWINGS = np.array([200, 150, 100, 0.9, 0.6, 0.3])  # degrees a second, then g
needs_terminals = pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals")


def waving(seconds):
    return SWINGS * np.sin(2 * np.pi * 1.5 * seconds[:, None] + np.arange(6))


def captured(firmware):
    """Two seconds of `waving`, as the sketch reports them."""
    port = rig.linked(firmware, motion=lambda rate: waving(np.arange(2 * rate) / rate))
    samples = []
    with pytest.raises(RecordingEnded):
        samples.extend(live.samples(port, port.hello()))
    assert [sample.number for sample in samples] == list(range(len(samples)))
    return np.array([(*sample.angular_rate, *sample.acceleration) for sample in samples])


@pytest.mark.parametrize(
    ("board", "chip_id", "rate_hz", "delay_s"),
    [
        (NANO, 0x24, 100, 0),
        (NANO, 0x68, 100, 0),
        (NANO, 0x68, 50, 0.005),  # the mean of two readings lies between them
        (NANO, 0x24, 50, 0.005),
        (XIAO, 0x6A, 104, 0),
        (FEATHER, 0x6A, 104, 0),
        (FEATHER, 0x69, 104, 0),
    ],
)
def test_every_board_and_revision_gives_the_true_motion_in_right_handed_axes(
    board, chip_id, rate_hz, delay_s, monkeypatch
):
    firmware = rig.built(capture=True, board=board, capture_hz=rate_hz)
    monkeypatch.setattr(module_of("sensor", firmware.board.sensor, "virtual").Sensor, "address", chip_id)
    samples = captured(firmware)
    assert len(samples) == pytest.approx(2 * rate_hz, abs=1)
    expected = waving(np.arange(len(samples)) / rate_hz + delay_s)
    assert samples / SWINGS == pytest.approx(expected / SWINGS, abs=0.005)


def test_arduino_axes_gives_what_the_nanos_library_prints():
    samples = captured(rig.built(capture=True, board=NANO, capture_hz=100, arduino_axes=True))
    printed = waving(np.arange(200) / 100)[:, [1, 0, 2, 4, 3, 5]] * [-1, -1, 1, -1, -1, 1]
    assert samples / SWINGS == pytest.approx(printed / SWINGS, abs=0.001)
    with pytest.raises(HarError, match="always records right-handed axes"):
        export(capture=True, board=XIAO, arduino_axes=True)


def test_another_board_can_give_a_model_the_axes_of_the_nanos_library():
    counts = np.array([[100, 200, 300, 400, 500, 600]] * 8, np.int16)

    def last_sample(counts, arduino_axes):
        _, conversion = plan_live(rig.small_program(), find_board(XIAO), "z,x,y", arduino_axes=arduino_axes)
        return rig.converted(conversion, counts)[0][-1].tolist()

    printed = counts[:, [1, 0, 2, 4, 3, 5]] * np.int16([-1, -1, 1, -1, -1, 1])
    assert last_sample(counts, True) == last_sample(printed, False) != last_sample(counts, False)


@pytest.mark.parametrize("board", [NANO, XIAO, FEATHER])
def test_every_board_serves_a_model_of_the_slowest_usual_rate(board):
    program = random_program(recipe=imu_recipe(32, 3, rate_hz=12.5))
    assert plan_live(program, find_board(board), "x,y,z")[0].rate_hz in (25, 26)


def test_a_sensor_that_does_not_answer_is_reported(monkeypatch):
    firmware = rig.built(capture=True, board=NANO, capture_hz=100)
    monkeypatch.setattr(module_of("sensor", "nano_imu", "virtual").Sensor, "address", 0)
    with pytest.raises(HarError, match="nothing from the motion sensor"):
        captured(firmware)


@pytest.mark.parametrize(
    "options",
    [
        {"board": XIAO, "kernels": "cmsis-nn", "live": True},
        pytest.param({"board": FEATHER, "toolchain": "gcc"}, marks=rig.needs_arm_gcc),
    ],
)
def test_a_sketch_gives_the_hosts_scores_and_measures_its_stack(options):
    firmware, program = rig.built(**options), rig.small_program()
    replay, counts = Replay(rig.linked(firmware), firmware), random_counts(program)
    assert np.array_equal(replay.classify(counts).scores, program.run(counts))
    assert 100 < replay.stack_peak(counts, counts[0]) <= firmware.stack_bytes


def test_a_model_that_would_overflow_the_cores_stack_is_refused(monkeypatch):
    monkeypatch.setattr(sketch, "STACK_BYTES", 900)
    with pytest.raises(HarError, match="bytes of stack, and a sketch can count on 132"):
        rig.build(rig.small_program(), board=NANO)


def write_log(path, label, seed):
    """Only the sign of the angular rate about x tells the two classes apart."""
    time = np.arange(50 * 20)[:, None] / 50
    noise = np.random.default_rng([seed, len(label)]).normal(0, 0.05, (len(time), 6))
    rows = (0.3 * np.sin(4 * np.pi * time + np.arange(6)) + noise) * [1, 1, 1, 60, 60, 60]
    rows += [0.8, 0, 0.6, 40 if label == "left" else -40, 0, 0]
    header = "time (s),acc_x (g),acc_y (g),acc_z (g),gyro_x (deg/s),gyro_y (deg/s),gyro_z (deg/s)"
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.hstack([time, rows]), "%.4f", ",", header=header, comments="")
    return path


@pytest.mark.parametrize("axes", [[], ["--arduino-axes"]])
def test_a_nano_goes_from_record_to_monitor(har, axes):
    """With --arduino-axes the model is trained on the logs themselves, as if the library had printed them."""
    if not axes:
        assert har("export", "--capture", "--board", NANO, "-o", "capture").status == 0
    for label, subject in itertools.product(("left", "right"), range(3)):
        log = write_log(Path("data" if axes else "motion", label, f"{subject}.csv"), label, subject)
        if not axes:
            names = "--label", label, "--subject", subject
            saved = har("record", "capture", "--port", "sim", "--play", log, *names, "-o", "data", "--json")
            assert (saved.json["rate_hz"], saved.json["dropped"]) == (50, 0)
    for step in (["preprocess", "data"], ["train", "--epochs", 8, "--threads", 1], ["quantize"]):
        assert (ran := har(*step)).status == 0, ran.err
    exported = har("export", "--board", NANO, "--live", *axes, "--json")
    assert Path(exported.json["sketch"], "har_sketch.ino").is_file()
    assert har("flash", "--port", "sim", "--json").json["emulated"]
    figures = har("bench", "--limit", 10, "--json").json
    assert (figures["mismatches"], figures["cycles_source"]) == (0, "modelled")
    for label in ("left", "right"):
        log = write_log(Path("new.csv"), label, seed=9)
        seen = har("monitor", "--port", "sim", "--play", log, "--json").json["predictions"]
        assert len(seen) > 5 and {each["label"] for each in seen} == {label}


@pytest.mark.parametrize("flags", [("--board", NANO, "--live"), ("--format", "arduino")])
def test_a_model_of_a_sketchs_logs_goes_on_a_nano_only_once_its_axes_are_known(har, flags):
    recipe = imu_recipe(32, 6)
    names = [channel.sensor[0] + channel.axis.upper() for channel in recipe.channels]
    channels = [c.model_copy(update={"name": name}) for c, name in zip(recipe.channels, names, strict=True)]
    rig.write_program(random_program(recipe=recipe.model_copy(update={"channels": tuple(channels)})))
    asked = har("export", *flags, "-o", "out")
    assert asked.status == 2 and "--no-arduino-axes" in asked.err and not Path("out").exists()
    assert har("export", *flags, "--no-arduino-axes", "-o", "out").status == 0
    assert artifacts.read("out").manifest.options["arduino_axes"] is False


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("sketch"))
        rig.write_program()
        result = export(board=FEATHER, live=True)
        assert result.firmware.options.kernels == "fused"
        assert not (result.artifact.path / "firmware.bin").exists()  # it would not run on the board
        return SimpleNamespace(folder=result.artifact.path.absolute(), firmware=result.firmware)


@pytest.fixture
def desk(exported, tmp_path, monkeypatch):
    """A Feather with another sketch on it, which comes back on a second port with the exported one."""
    tool = tmp_path / "bin" / "arduino-cli"
    tool.parent.mkdir()
    fake = Path(__file__).with_name("fake_arduino_cli.py")
    tool.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{fake}" "{tmp_path}" "$@"')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent))

    def set_up(**state):
        installed = {"cores": ["adafruit:nrf52"], "libraries": exported.firmware.board.probe["libraries"]}
        (tmp_path / "state.json").write_text(json.dumps(installed | state))

    before = rig.served(rig.virtual(rig.built(capture=True, board=FEATHER, capture_hz=104)), speed=1e-9)
    with before as port, rig.served(rig.virtual(exported.firmware), speed=1e-9) as later:
        usb = SimpleNamespace(device=port, description="Feather", serial_number="1", vid=0x239A, pid=0x8087)
        monkeypatch.setattr(list_ports, "comports", lambda: [usb])
        set_up(moves_to=later)
        yield SimpleNamespace(port=port, later=later, usb=usb, set_up=set_up, tool=tool)


@needs_terminals
def test_flash_builds_uploads_and_follows_the_board_to_its_new_port(desk, exported, har):
    ran = har("flash", exported.folder, "--port", desk.port, "--json")
    assert (ran.json["port"], ran.json["model_hash"]) == (desk.later, rig.small_program().hash)
    assert desk.later in ran.err and f"{exported.firmware.sketch_id:#010x}" in Path("uploaded").read_text()
    calls = [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]
    fqbn = "adafruit:nrf52:feather52840sense"
    assert [call[:3] for call in calls] == [["compile", "--fqbn", fqbn], ["upload", "--fqbn", fqbn]]
    assert bench(exported.folder, port=desk.later, limit=5).figures.mismatches == 0


@needs_terminals
def test_flash_says_how_to_install_what_is_missing(desk, exported):
    def refusal():
        with pytest.raises(HarError) as raised:
            flash(exported.folder, port=desk.port)
        return str(raised.value)

    desk.set_up(cores=[], compile={"error": "Platform 'adafruit:nrf52' not found"})
    assert "core install adafruit:nrf52 --additional-urls https://adafruit" in (text := refusal())
    assert "lib install" not in text
    missing = {"compiler_err": "fatal error: Adafruit_LSM6DS33.h: No such file or directory"}
    desk.set_up(libraries=["Adafruit BusIO"], compile=missing)
    assert (text := refusal()).endswith('lib install "Adafruit LSM6DS" "Adafruit Unified Sensor"')
    assert "core install" not in text
    desk.set_up(compile={"error": 'exec: "adafruit-nrfutil": executable file not found in $PATH'})
    assert "adafruit-nrfutil" in refusal()
    desk.set_up(compile={"compiler_err": "live.c:1: error: something new"})
    assert refusal().endswith("something new")
    desk.tool.unlink()
    assert all(part in refusal() for part in ("not on the PATH", "core install", "lib install"))
    assert not Path("uploaded").exists()


@needs_terminals
def test_an_upload_that_fails_hangs_or_does_not_take_is_reported(desk, exported, monkeypatch):
    monkeypatch.setattr(flashing, "RETURN_SECONDS", 0)
    desk.set_up(upload="No device found")
    with pytest.raises(HarError, match=r"reset button twice(.|\n)*No device found"):
        flash(exported.folder, port=desk.port)
    desk.set_up()
    with pytest.raises(HarError, match=r"was uploaded, but .* runs a capture-only image"):
        flash(exported.folder, port=desk.port)
    desk.set_up(upload_seconds=60)
    monkeypatch.setitem(module_of("programmer", "arduino-cli", "programmer").SECONDS, "upload", 0.3)
    with pytest.raises(HarError, match=r"upload` took more than 0\.3 s"):
        flash(exported.folder, port=desk.port)


@needs_terminals
def test_another_board_is_never_uploaded_to(desk, exported):
    desk.usb.vid, desk.usb.pid = 0x2341, 0x805A
    with pytest.raises(HarError, match=r"nothing was written.*har export --board nano-33-ble"):
        flash(exported.folder, port=desk.port)
    desk.usb.pid = 0x8057  # a Nano 33 IoT, which har does not know
    with pytest.raises(HarError, match=r"nothing was written.*--format arduino"):
        flash(exported.folder, port=desk.port)
    assert not Path("calls.jsonl").exists()


@needs_terminals
def test_messages_about_a_port_with_other_firmware_lead_somewhere(har, monkeypatch):
    """No command sends the user to one that would send them back."""
    monkeypatch.setattr(link, "_PATIENCE", (0.01,))
    monkeypatch.setattr(module_of("programmer", "pyocd", "programmer"), "_within", lambda *_: [])  # no probes
    rig.write_program()
    for board, folder in (("b-l475e-iot01a", "st"), ("mps2-an386", "qemu")):
        export(board=board, kernels="fused", out=folder)
    near, far = os.openpty()
    port = os.ttyname(far)
    usb = SimpleNamespace(device=port, description="A board", serial_number="1", vid=0x2341, pid=0x805A)
    monkeypatch.setattr(list_ports, "comports", lambda: [usb])

    def said(*arguments):
        ran = har(*arguments, "--port", port)
        assert ran.status != 0
        return " ".join(ran.err.split())

    for command in ("bench", "flash"):
        assert "`har export --board nano-33-ble`, then `har flash" in said(command, "st")
    assert "--board nano-33-ble`, then `har flash" in said("monitor")

    usb.vid = 0x303A  # a board that har does not know
    for command in (["bench", "st"], ["flash", "st"], ["monitor"]):
        assert "`har export --format arduino` or `--format library`" in said(*command)
    for command in ("bench", "flash"):
        assert "own tools" in (text := said(command, "qemu")) and "`har flash" not in text
    assert "which `har record` reads" in " ".join(
        har("export", "--capture", "--board", "nrf52840-dk").err.split()
    )
    os.close(near)
    os.close(far)
