"""QEMU is an independent check of the images, of the pyserial path and of the instruction counts."""

import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import unicorn

from har_cli.device import link
from har_cli.device.link import Link
from har_cli.device.ports import SerialPort
from har_cli.device.replay import Replay
from har_cli.errors import HarError
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.targets import board_folder
from tests import rig
from tests.programs import random_counts

QEMU = shutil.which(os.environ.get("HAR_QEMU", "qemu-system-arm"))
pytestmark = pytest.mark.skipif(not QEMU, reason="qemu-system-arm is not installed")


@pytest.fixture(autouse=True)
def patient_host(monkeypatch):
    """On a busy machine QEMU can take seconds over one frame."""
    monkeypatch.setattr(link, "_PATIENCE", (5, 10, 20))


@contextmanager
def qemu(machine, elf, *more):
    if machine not in subprocess.check_output([QEMU, "-M", "help"], text=True):
        pytest.skip(f"this QEMU has no {machine}; set HAR_QEMU to version 10 or later")
    command = [QEMU, "-M", machine, "-display", "none", "-monitor", "none", "-nic", "none", "-serial", "pty"]
    if machine == "b-l475e-iot01a":
        # QEMU's USART takes one byte each time that its main loop wakes. Any fast timer keeps it awake.
        command += ["-netdev", "hubport,id=n,hubid=0", "-object", "filter-buffer,id=f,netdev=n,interval=50"]
    with subprocess.Popen([*command, "-kernel", elf, *more], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"/dev/\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.mark.parametrize("board", ["mps2-an386", "b-l475e-iot01a"])
def test_the_image_answers_through_a_pseudo_terminal_and_claims_no_cycles(board):
    rig.write_program(windows=10)
    with qemu(board, export(board=board, kernels="fused").elf) as port:
        figures = bench(port=port).figures
        with pytest.raises(HarError, match="no cycle counter"):
            bench(port=port, max_latency_ms=5)
    assert (figures.windows, figures.mismatches, figures.accuracy) == (10, 0, 0.8)
    assert (figures.cycles_source, figures.cycles_mean, figures.energy_uj) == ("none", None, None)
    assert figures.ram_bytes == pytest.approx(bench().figures.ram_bytes, abs=64)


def test_a_crash_is_reported_with_its_fault_status():
    folder = shutil.copytree(board_folder("mps2-an386"), Path("crashing"))
    source = (folder / "board.c").read_text()
    crash = "static int polls; if (UART_STATE & STATE_RX_FULL && ++polls > 100) __builtin_trap();"
    (folder / "board.c").write_text(source.replace("    return UART_STATE", crash + " return UART_STATE"))
    rig.write_program()
    elf, undefined_instruction = export(board="crashing", kernels="fused").elf, "fault status 0x00010000"
    with qemu("mps2-an386", elf) as port, pytest.raises(HarError, match=undefined_instruction):
        bench(port=port)


def test_the_virtual_board_counts_the_instructions_that_qemu_runs(tmp_path):
    firmware, window = rig.built(board="mps2-an386"), random_counts(rig.small_program())[-1:]
    (tmp_path / "image.elf").write_bytes(firmware.image.elf)
    functions = {symbol.name: symbol for symbol in firmware.image.symbols if symbol.is_function}
    counter = functions.pop("cpu_cycles")
    # Everything but start-up and the serial traffic is logged, an instruction a line.
    logged = [
        s for name, s in functions.items() if not name.startswith(("Reset_", "main", "frame_", "board_"))
    ]
    ranges = ",".join(f"{symbol.address:#x}+{symbol.size:#x}" for symbol in [*logged, counter])
    new = "one-insn-per-tb" in subprocess.check_output([QEMU, "-help"], text=True)
    singly = ["-accel", "tcg,one-insn-per-tb=on"] if new else ["-singlestep"]
    trace = [*singly, "-d", "exec,nochain", "-dfilter", ranges, "-D", tmp_path / "log"]
    with qemu("mps2-an386", tmp_path / "image.elf", *trace) as name, closing(SerialPort(name)) as port:
        Replay(Link(port), firmware).classify(window)
    addresses = [int(found, 16) for found in re.findall(r"\[\w+/(\w+)/", (tmp_path / "log").read_text())]
    readings = [index for index, address in enumerate(addresses) if address == counter.address]

    board, counts = rig.virtual(firmware), []
    replay = Replay(Link(board), firmware)
    board.processor.uc.hook_add(
        unicorn.UC_HOOK_BLOCK,
        lambda *_: counts.append(board.processor.counter.instructions),
        None,
        *[counter.address] * 2,
    )
    board.processor.uc.ctl_flush_tb()
    replay.classify(window)
    assert counts[-1] - counts[-2] == readings[-1] - readings[-2] > 3000
