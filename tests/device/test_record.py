import csv
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.windows import Windows
from har_cli.device.lines import LineParser
from har_cli.device.takes import even_times
from har_cli.errors import HarError
from har_cli.stages.bench import bench
from har_cli.stages.emulate import emulate
from har_cli.stages.export import export
from har_cli.stages.flash import flash
from har_cli.stages.monitor import monitor
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.record import record
from har_cli.stages.train import train
from tests import rig

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals")
HAR = [sys.executable, "-m", "har_cli"]
LABELS = {"walk, fast": 2.0, "wave */ é": 5.0}  # and their frequencies


def write_motion(hertz, seconds=20, seed=0):
    """A phone's recording at 100 Hz, in other units than the board's."""
    rng, t = np.random.default_rng(seed), np.arange(100 * seconds)[:, None] / 100
    wave = np.sin(2 * np.pi * hertz * t + rng.uniform(0, 6, 6)) + rng.normal(0, 0.05, (len(t), 6))
    names = ["time (s)", *(f"acc_{a} (m/s2)" for a in "xyz"), *(f"gyro_{a} (rad/s)" for a in "xyz")]
    values = wave * [3, 3, 3, 1, 1, 1] + [0, 0, 9.8, 0, 0, 0]
    path = Path(f"motion {hertz} {seed}.csv")
    np.savetxt(path, np.hstack([t, values]), "%.4f", ",", header=",".join(names), comments="")
    return path


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def parsed(data, pieces=1, joined_mid_line=False):
    parser = LineParser(joined_mid_line)
    rows = [
        row
        for part in np.array_split(np.frombuffer(data, "u1"), pieces)
        for row in parser.feed(part.tobytes(), 0)
    ]
    return [row.values for row in rows + parser.finish()], parser


@contextmanager
def sketch(chunks, pause=0.0):
    """A port whose board prints these once it has been opened and spoken to, and is then unplugged."""
    near, far = os.openpty()
    tty.setraw(far)

    def run():
        os.read(near, 1)
        time.sleep(0.15)
        start = time.monotonic()
        for index, chunk in enumerate(chunks):
            time.sleep(max(start + index * pause - time.monotonic(), 0))
            os.write(near, chunk)
        time.sleep(0.7)
        os.close(near)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield os.ttyname(far)
    finally:
        thread.join()
        os.close(far)


def test_record_preprocess_train_quantize_export_flash_monitor():
    export(capture=True)
    for person in range(4):
        for label, hertz in LABELS.items():
            saved = record(
                port="sim", play=write_motion(hertz, seed=person), label=label, subject=f"p/{person}"
            )
            assert (saved.rate_hz, saved.dropped, saved.skipped, saved.cut_short) == (52, 0, 0, None)
    windows = Windows.load(preprocess("recordings").artifact)
    assert (set(windows.classes), len(windows.subjects)) == (set(LABELS), 4)
    assert windows.x[..., :3].mean(axis=(0, 1)) == pytest.approx([0, 0, 1], abs=0.02)
    assert windows.x[..., 3:].std() == pytest.approx(0.5**0.5, rel=0.03)
    train(options={"epochs": 60}, threads=1)
    quantize()
    export(live=True, kernels="fused")
    flash(port="sim")
    for label, hertz in LABELS.items():
        seen = list(monitor(port="sim", play=write_motion(hertz, seed=9)))
        assert len(seen) > 10 and {each.label for each in seen} == {label}
    figures = bench(stream=write_motion(2.0), limit=5).figures
    assert (figures.windows, figures.mismatches, figures.accuracy) == (5, 0, None)


def test_the_commands_run_unchanged_against_the_emulator_and_stop_cleanly():
    export(capture=True)
    command = [*HAR, "emulate", "--play", write_motion(2.0), "--speed", "10", "--link", "board"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            assert Path(emulator.stdout.readline().strip()) == Path("board").resolve()
            assert record(port="board", label="a", subject="b", seconds=2).rows == 104

            options = ["record", "--port", "board", "--label", "a", "--subject", "b", "--json"]
            with subprocess.Popen([*HAR, *options], stdout=subprocess.PIPE) as recorder:
                while not Path("recordings/a/b_2.csv").exists() and recorder.poll() is None:
                    time.sleep(0.2)
                recorder.send_signal(signal.SIGINT)
                kept = json.load(recorder.stdout)
            assert recorder.returncode == 0 and len(rows_of(kept["path"])) == kept["rows"] + 1

            rig.write_program()
            export(live=True, kernels="fused")
            flash(port="board")
            shown = subprocess.check_output([*HAR, "monitor", "--port", "board", "--count", "3"], text=True)
            assert [line.split()[:2] for line in shown.splitlines()[1:]] == [
                ["0.00", "0.64"],
                ["0.32", "0.96"],
                ["0.64", "1.28"],
            ]
            assert bench(port="board").figures.mismatches == 0
        finally:
            emulator.terminate()
    assert emulator.returncode == 0 and not Path("board").is_symlink()


@pytest.mark.parametrize("pieces", [1, 7, 200])
def test_banners_stray_bytes_and_half_rows_are_skipped_and_counted(pieces):
    good = [(f"{n}.5", "-2", "3e-2") for n in range(12)]
    lines = [",".join(row).encode() for row in good]
    bad = [
        b"1,2",
        b"1,2,3,4,5,6",
        b"1,\xff2,3",
        b"1,,3",
        b"nan,1,2",
        b"1,2,ovf",
        b"Sensor reset, retrying",
        b"1,2,3\x00",
    ]
    data = b"\r\n".join(
        [b"\xfe\x00Booting v1.2", b"aX, aY, aZ", b"", *bad[:4], *lines[:10], *bad[4:], *lines[10:], b"1,2,3"]
    )
    rows, parser = parsed(data, pieces)
    assert (rows, parser.header, parser.skipped) == (good, ("aX", "aY", "aZ"), 1 + len(bad) + 1)


def test_the_tail_of_a_row_is_not_taken_for_a_row():
    assert parsed(b"1.5,2,3\n-21.5,2,3\n", joined_mid_line=True)[0] == [("-21.5", "2", "3")]


@pytest.mark.parametrize(
    "line", [b"ax:1.5,ay:-2\n", b"ax: 1.5\tay: -2\r", b"ax=1.5; ay=-2;\r\n", b"ax:1.5 ay:-2\n"]
)
def test_the_serial_plotters_named_values_are_read(line):
    rows, parser = parsed(line * 3)
    assert (rows, parser.header) == ([("1.5", "-2")] * 3, ("ax", "ay"))


def test_a_line_that_never_ends_takes_no_memory_and_spoils_no_row():
    rows, parser = parsed(b"1" * 100_000 + b",2\n3,4\n", pieces=100)
    assert (rows, parser.skipped) == ([("3", "4")], 1)


def test_bunched_arrivals_become_even_times_that_keep_their_pauses():
    made = np.concatenate([np.arange(500), 800 + np.arange(500)]) / 119
    times, rate = even_times(np.ceil(made / 0.016) * 0.016, None)
    assert rate == pytest.approx(119, rel=0.002) and times == pytest.approx(made, abs=0.03)
    assert even_times(np.zeros(100), None) is None


def test_a_pulled_cable_keeps_what_a_sketch_printed_and_preprocess_reads_it():
    rng = np.random.default_rng(0)
    for label in ("a", "b"):
        values = rng.normal(0, 1, (400, 3))
        lines = [f"{1000 + 20 * n},{x:.3f},{y:.3f},{z:.3f}\n".encode() for n, (x, y, z) in enumerate(values)]
        with sketch([b"Ready\n", *lines, b"9020,0.1,0.2,0."]) as port:
            saved = record(port=port, label=label, subject="me", rate_hz=50)
        assert (saved.rows, saved.skipped, "disconnected" in saved.cut_short) == (400, 2, True)
        assert np.array(rows_of(saved.path))[1:, 2:5].astype(float) == pytest.approx(values, abs=1e-3)
    recipe = Windows.load(preprocess("recordings", window=16).artifact).recipe
    assert (recipe.names, recipe.rate_hz) == (["c2", "c3", "c4"], 50)  # the sketch's clock is no channel


def test_a_sketchs_own_time_column_is_kept_and_otherwise_the_rate_is_measured():
    with sketch([b"millis,ax\n", *(b"%d,1\n" % (20 * n) for n in range(20))]) as port:
        assert rows_of(record(port=port, label="a", subject="b").path)[0] == [
            "millis",
            "ax",
            "label",
            "subject",
        ]
    with sketch([b"1,2\n"] * 150, pause=0.01) as port:
        saved = record(port=port, label="a", subject="b", channels=["x", "y"])
    assert saved.rate_hz == pytest.approx(100, rel=0.2) and rows_of(saved.path)[0][:3] == [
        "time (s)",
        "x",
        "y",
    ]


def test_a_port_with_no_rows_leaves_no_file():
    with sketch([b"Hello\n" * 3]) as port, pytest.raises(HarError, match="Nothing was recorded"):
        record(port=port, label="a", subject="b")
    with (
        sketch([b"1,2,3\n" * 20]) as port,
        pytest.raises(HarError, match=r"2 names, and .* prints 3 columns"),
    ):
        record(port=port, label="a", subject="b", channels=["x", "y"])
    assert not list(Path("recordings").rglob("*.csv"))


def test_a_recording_without_units_is_not_played_as_if_it_were_in_g(har):
    export(capture=True)
    Path("log.csv").write_text("ax,ay,az\n" + "0,3,10\n" * 100)
    command = ["record", "--port", "sim", "--label", "a", "--subject", "b", "--play", "log.csv", "--json"]
    refused = har(*command, "--source-rate", 52)
    assert refused.status == 2 and "--units acc=m/s2" in refused.err
    saved = har(*command, "--source-rate", 52, "--units", "acc=m/s2").json
    assert float(rows_of(saved["path"])[50][3]) == pytest.approx(10 / 9.80665, abs=1e-3)


def test_an_option_for_reading_a_recording_is_not_passed_over_without_one(har):
    refused = har("record", "--port", "none", "--label", "a", "--subject", "b", "--units", "acc=m/s2")
    assert refused.status == 2 and "--units says how to read the recording of --play" in refused.err


def test_a_link_in_a_missing_folder_is_named(har):
    refused = har("emulate", "--link", "ports/board")
    assert refused.status == 2 and "ports is not a folder" in refused.err


def test_a_link_replaces_only_what_a_killed_emulator_left():
    export(capture=True)
    Path("notes").write_text("mine")
    Path("disk").symlink_to("unmounted/data")
    for name in ("notes", "disk"):
        with pytest.raises(HarError, match="exists already"), emulate(link=name):
            pass
    assert (Path("notes").read_text(), Path("disk").readlink()) == ("mine", Path("unmounted/data"))
    Path("board").symlink_to("/dev/pts/999999")
    with emulate(link="board") as server:
        assert Path("board").readlink() == Path(server.port)
        Path("board").unlink()
        Path("board").write_text("put here meanwhile")
    assert Path("board").read_text() == "put here meanwhile"


def test_a_recording_never_replaces_a_file():
    export(capture=True)
    Path("out/a").mkdir(parents=True)
    Path("out/a/b_1.csv").write_text("mine")
    saved = record(port="sim", play=str(write_motion(2.0, seconds=1)), label="a", subject="b", out="out")
    assert (saved.path, Path("out/a/b_1.csv").read_text()) == (Path("out/a/b_2.csv"), "mine")


def test_each_take_is_prompted_for_and_saved_apart_and_a_cut_one_is_not_kept(har):
    export(capture=True)
    command = ["record", "--port", "sim", "--label", "tap", "--subject", "me", "--play"]
    done = har(*command, write_motion(2.3, seconds=10), "--takes", 2, "--json")
    assert re.findall(r"Take \d of 2|Now: tap", done.err) == [
        "Take 1 of 2",
        "Now: tap",
        "Take 2 of 2",
        "Now: tap",
    ]
    first, second = (np.array(rows_of(path))[1:, :7].astype(float) for path in done.json["paths"])
    assert first.shape == second.shape == (4 * 52, 7) and second[0, 0] == 0 and (first != second).any()

    cut = har(*command, write_motion(2.3, seconds=10), "--takes", 3, "-o", "cut")
    assert cut.status == 1 and "2 of 3 takes are saved" in cut.err
    assert len(list(Path("cut/tap").iterdir())) == 2


def test_in_a_terminal_a_take_waits_for_enter_and_holds_nothing_from_before(monkeypatch):
    keyboard, terminal = os.openpty()
    monkeypatch.setattr(sys, "stdin", os.fdopen(terminal))
    threading.Timer(1.5, os.write, (keyboard, b"\n\n")).start()
    with sketch([b"count,x\n", *(b"%d,1\n" % n for n in range(350))], pause=0.02) as port:
        saved = record(port=port, label="a", subject="b", takes=2, seconds=2)
    first, second = map(rows_of, saved.paths)
    assert first[0] == second[0] == ["time (s)", "count", "x", "label", "subject"]
    assert 20 < int(first[1][1]) < int(first[-1][1]) < int(second[1][1])
    sys.stdin.close()
    os.close(keyboard)


def test_a_recording_with_no_gyroscope_is_not_played_to_a_model_that_reads_one(har):
    rig.write_program()
    export(live=True)
    Path("log.csv").write_text("ax,ay,az\n" + "0,0,1\n" * 300)
    refused = har("monitor", "--port", "sim", "--play", "log.csv", "--source-rate", 52)
    assert refused.status == 2 and "lacks gyro_x" in refused.err
