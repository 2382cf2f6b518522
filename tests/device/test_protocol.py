import re
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from har_cli.device.bench import Workload, measure
from har_cli.device.link import Link, NoAnswer
from har_cli.device.protocol import Decoder, Frame, Kind, Mode, Status
from har_cli.device.replay import Replay
from har_cli.errors import HarError
from har_cli.paths import FIRMWARE
from tests import rig
from tests.programs import random_counts, random_program


class BadLine:
    """A port on which `share` of the frames, each way, have a byte changed, lost or added."""

    name = "the bad line"

    def __init__(self, board, share=0.0, noise=b"", reset_at=(), seed=0):
        self.board, self.share, self.noise, self.reset_at = board, share, noise, reset_at
        self.rng, self.writes = np.random.default_rng(seed), 0
        board.write(noise)

    def spoil(self, data):
        if not data or self.rng.random() >= self.share:
            return data
        at, byte = (
            self.rng.integers(len(data)),
            bytes([self.rng.choice([0xC0, 0xDB, self.rng.integers(256)])]),
        )
        return data[:at] + [byte, b"", byte + data[at : at + 1]][self.rng.integers(3)] + data[at + 1 :]

    def write(self, data):
        self.writes += 1
        if self.writes in self.reset_at:
            self.board.reset()
        self.board.write(self.spoil(data))

    def read(self, timeout):
        noise, self.noise = self.noise, b""
        return noise + self.spoil(self.board.read(timeout))


def workloads():
    counts = random_counts(rig.small_program(), 400)
    return Workload(windows=counts), Workload(stretches=[counts[4:60].reshape(-1, 6)])


def test_frames_survive_any_content_and_any_split():
    rng = np.random.default_rng(0)
    frames = [
        Frame(
            *rng.integers(0, 256, 3).tolist(),
            int(rng.integers(2**32)),
            bytes(rng.choice([0xC0, 0xDB, 0xDC, 0xDD, 7], n).tolist()),
        )
        for n in range(200)
    ]
    line, decoder = b"noise" + b"".join(frame.encode() for frame in frames), Decoder()
    cuts = [0, *sorted(rng.integers(0, len(line), 900).tolist()), len(line)]
    assert [frame for a, b in pairwise(cuts) for frame in decoder.feed(line[a:b])] == frames
    assert decoder.damaged == 1


def test_the_two_halves_of_the_protocol_use_the_same_numbers():
    header = (FIRMWARE / "app" / "protocol.h").read_text()
    kinds = {name: int(value, 0) for name, value in re.findall(r"(?:REQUEST|EVENT)_(\w+) = (\w+)", header)}
    assert kinds.pop("LIMIT") <= Kind.WHICH_BOARD
    assert kinds == {kind.name: kind.value for kind in Kind if kind not in (Kind.WHICH_BOARD, Kind.LOAD)}
    for prefix, values in (("STATUS", Status), ("MODE", Mode)):
        names = re.findall(rf"{prefix}_(\w+)", re.search(rf"enum {{\s*{prefix}_[^}}]*", header)[0])
        assert names == [value.name for value in values]


@pytest.mark.parametrize("workload", workloads(), ids=["windows", "stream"])
@pytest.mark.parametrize(
    "trouble",
    [
        {"share": 0.01},
        {"share": 0.1},
        {"noise": np.random.default_rng(1).bytes(3000)},
        {"reset_at": (3, 120)},
    ],
    ids=["1% damaged", "10% damaged", "noise first", "resets"],
)
def test_a_bad_line_changes_no_figure(workload, trouble):
    firmware, program = rig.built(), rig.small_program()
    clean = measure(rig.linked(firmware), firmware, program, workload).figures
    link = Link(BadLine(rig.virtual(firmware), **trouble))
    _, figures, _, resets, _ = measure(link, firmware, program, workload)
    assert figures == clean and clean.mismatches == 0
    assert link.retries + link.damaged + resets > 0


def test_a_reset_at_any_moment_changes_no_figure():
    firmware, program = rig.built(), rig.small_program()
    workload = Workload(windows=random_counts(program, 2))
    line = BadLine(rig.virtual(firmware))
    clean = measure(Link(line), firmware, program, workload).figures
    for moment in range(1, line.writes + 1):
        link = Link(BadLine(rig.virtual(firmware), reset_at=(moment,)))
        assert measure(link, firmware, program, workload).figures == clean


def test_a_hopeless_line_or_a_board_that_keeps_resetting_fails_clearly():
    firmware, (workload, _) = rig.built(), workloads()
    with pytest.raises(NoAnswer, match=r"silent|no intact answer"):
        measure(Link(BadLine(rig.virtual(firmware), share=0.9)), firmware, rig.small_program(), workload)
    with pytest.raises(HarError, match="keeps resetting"):
        line = BadLine(rig.virtual(firmware), reset_at=range(0, 400, 20))
        measure(Link(line), firmware, rig.small_program(), workload)


def test_another_model_is_refused_even_if_it_arrives_in_mid_run():
    with pytest.raises(HarError, match=f"runs model {rig.small_program(1).hash[:12]}, not"):
        Replay(rig.linked(rig.built(seed=1)), rig.built())
    link = rig.linked(rig.built())
    replay, windows = Replay(link, rig.built()), random_counts(rig.small_program())
    replay.classify(windows)
    link.port = rig.virtual(rig.built(seed=1))
    with pytest.raises(HarError, match="runs model"):
        replay.classify(windows)


def test_the_same_model_in_another_image_is_refused():
    with pytest.raises(HarError, match="another image"):
        Replay(rig.linked(rig.built(live=True)), rig.built())


def test_a_stack_that_reaches_static_data_is_reported():
    firmware = rig.built()
    link = rig.linked(firmware)
    end = next(symbol.address for symbol in firmware.image.symbols if symbol.name == "static_end")
    link.port.processor.uc.mem_write(end, b"used")
    with pytest.raises(HarError, match="run into static data"):
        Replay(link, firmware).stack_peak(random_counts(rig.small_program()))


@rig.needs_gcc
def test_the_firmware_survives_a_million_fuzzed_frames_under_the_sanitizers(tmp_path):
    program = random_program(window=12, convs=((4, 4, 4),), dense=4, classes=3)
    rig.build(program, tmp_path)
    sources = [f"app/{name}.c" for name in ("main", "frame", "replay")] + sorted(tmp_path.glob("model/*.c"))
    flags = [
        "-O1",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        "-DFRAMES=1000000",
        "-DHAR_PROFILE",
    ]
    includes = [f"-I{folder}" for folder in (".", "app", "model", "model/include", "model/runtime")]
    subprocess.run(
        ["gcc", *flags, *includes, *sources, Path(__file__).with_name("fuzz.c"), "-o", "fuzz"], check=True
    )
    done = subprocess.run([tmp_path / "fuzz"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    frames, answered = map(int, done.stdout.split())
    assert frames == 1_000_000 and 200_000 < answered < 500_000
