import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter

from har_cli.device.replay import Replay
from har_cli.device.virtual.stalls import stall_shares
from har_cli.errors import HarError
from har_cli.export.stack import stack_bound
from har_cli.options import Size
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.targets import DEFAULT_BOARD, board_folder, shipped_boards
from har_cli.targets.emulator.processor import Crashed
from har_cli.targets.folders import folder_of
from tests import rig
from tests.programs import random_counts, random_program

TOOLCHAINS = ["zig", pytest.param("gcc", marks=rig.needs_arm_gcc)]


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
@pytest.mark.parametrize("board", [board.name for board in shipped_boards() if not board.is_arduino])
def test_every_board_gives_the_hosts_scores_within_its_stack_bound(board, toolchain):
    everything = {"live": True, "shunt_ohms": 0.1} if (board, toolchain) == (DEFAULT_BOARD, "gcc") else {}
    firmware, program = rig.built(board=board, toolchain=toolchain, **everything), rig.small_program()
    replay, counts = Replay(rig.linked(firmware), firmware), random_counts(program)
    assert np.array_equal(replay.classify(counts).scores, program.run(counts))
    assert not firmware.board.flash_timing or stall_shares(firmware, counts[:2])["data"] > 0
    assert 100 < replay.stack_peak(counts, counts[0]) <= firmware.stack_bytes < 500


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_a_moved_project_builds_to_the_same_file_as_its_readme_says(toolchain, monkeypatch):
    rig.write_program()
    result = export(kernels="fused", toolchain=toolchain, out=Path("first; $try #1"))
    moved = Path(shutil.move(result.artifact.path, "my firmware é")).absolute()
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=";" if sys.platform == "win32" else ":")
    for command in (["cmake", "-B", "build", "-G", "Ninja"], ["cmake", "--build", "build"]):
        subprocess.run(command, cwd=moved, check=True, capture_output=True)
    assert (moved / "build" / "firmware.elf").read_bytes() == result.firmware.image.elf
    assert export(kernels="fused", toolchain=toolchain, out=moved).artifact.hash == result.artifact.hash


def test_the_hosts_compiler_flags_do_not_reach_the_image(monkeypatch):
    expected = rig.built().image.elf
    monkeypatch.setenv("CFLAGS", "-march=native")
    rig.write_program()
    assert export(kernels="fused").firmware.image.elf == expected


@rig.needs_arm_gcc
def test_sizes_and_bytes_are_those_that_binutils_find():
    rig.write_program()
    result = export(kernels="fused")
    text, data, bss = map(int, subprocess.check_output(["arm-none-eabi-size", result.elf]).split()[6:9])
    assert (result.firmware.flash_bytes, result.firmware.image.static_bytes) == (text + data, data + bss)
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", result.elf, "image.bin"], check=True)
    assert Path("image.bin").read_bytes() == result.elf.with_suffix(".bin").read_bytes()


def test_a_model_over_budget_is_refused_with_the_sizes_and_leaves_nothing():
    rig.write_program()
    flash, ram = rig.built().flash_bytes, rig.built().ram_bytes
    for budget in ({"max_flash": flash - 1}, {"max_ram": ram - 1}):
        with pytest.raises(HarError, match=f"needs {flash:,} bytes of flash and {ram:,} of RAM"):
            export(kernels="fused", out=Path("out"), **budget)
    assert not Path("out").exists()
    assert export(kernels="fused", max_flash=flash, max_ram=ram).elf.exists()
    rig.write_program(random_program(window=32, convs=((400, 4, 4),), dense=800), windows=1)
    with pytest.raises(HarError, match=r"needs at least .* budget is 262,144 and 65,536"):
        export(kernels="fused")


def users_board(file="board.toml", old="", new=""):
    folder = shutil.copytree(board_folder(DEFAULT_BOARD), Path("my board"))
    shutil.copy(folder_of("chip", "stm32l4") / "chip.c", folder)
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    rig.write_program()
    return str(folder)


def test_a_new_board_is_a_folder_that_the_firmware_outlives():
    folder = users_board(old="active_mw = 30.0", new="active_mw = 7")
    assert export(board=folder, kernels="fused").firmware.board.name == "my board"
    shutil.rmtree(folder)
    assert (bench().figures.mismatches, bench().figures.active_mw) == (0, 7)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("board.toml", "clock_hz", "clock", "board.toml: clock_hz: Field required"),
        (
            "board.toml",
            '"lsm6dsl"',
            '"bmi270"',
            "board.toml: There is no sensor 'bmi270'. Choose from .*lsm6dsl",
        ),
        ("board.toml", '"cortex-m4f"', '"../chips"', "no core '../chips'. Choose from cortex-m4f"),
        ("board.toml", '"stm32l4"', '"nrf52"', "no chip 'nrf52'. Choose from .*nrf52840, stm32l4"),
        ("board.toml", '"pyocd"', '"dfu"', "no programmer 'dfu'. Choose from arduino-cli, pyocd"),
        ("board.toml", "id_mask", "mask", r"board.toml: \[probe\]: id_mask: Field required"),
        ("board.toml", '"USART1"', '"UART9"', "serial port 'UART9'. Choose from USART1, USART2, .*CMSDK"),
        ("board.toml", "[power]", "[power", "not TOML"),
        ("board.toml", "bytes = 1_048_576", "bytes = 3500", "more flash than the chip has"),
        ("board.toml", "80_000_000", "48_000_000", "did not build(.|\n)*runs at 80 MHz"),
        ("pins.h", "SERIAL_TX_PIN", "TX", "did not build(.|\n)*SERIAL_TX_PIN"),
    ],
)
def test_a_faulty_board_folder_is_explained(file, old, new, message):
    with pytest.raises(HarError, match=message):
        export(board=users_board(file, old, new), kernels="fused")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("pins.h", "SERIAL_TX_PIN 6", "SERIAL_TX_PIN 5", "PB6 is not set up for USART1"),
        ("chip.c", "4u << FLASH_ACR_LATENCY", "3u", "flash latency"),
        ("chip.c", "10u << RCC_PLLCFGR_PLLN", "9u << RCC_PLLCFGR_PLLN", "921,600 baud"),
    ],
)
def test_set_up_that_would_silence_a_real_chip_stops_the_virtual_one(file, old, new, message):
    export(board=users_board(file, old, new), kernels="fused")
    with pytest.raises(Crashed, match=message):
        bench()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "nano-33-ble", "format": "arduino"}, "leave out --board.*leave out --format instead"),
        ({"board": "uno"}, "no board 'uno'. Choose from b-l475e-iot01a, .*nano-33-ble.*--format arduino"),
        ({"toolchain": "iar"}, "--toolchain iar: .*zig"),
        ({"board": "nucleo-l476rg", "live": True}, "no motion sensor"),
        ({"board": "mps2-an386", "shunt_ohms": 0.1}, "no bus for a meter"),
        ({"live": True, "axes": "x,x,z"}, "once each"),
        ({"shunt_ohms": 15}, "R015 is 0.015"),
        ({"axes": "y,x,z"}, "--axes cannot be used without --live"),
        ({"capture": True, "rate_hz": 1000}, "from 6.25 to 416 Hz"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message):
    rig.write_program()
    with pytest.raises(HarError, match=message):
        export(**{"kernels": "fused"} | options)


def test_the_stack_bound_follows_calls_tail_calls_and_pointers(tmp_path):
    def function(name, body):
        return f".type {name}, %function\n{name}: {body}\n.size {name}, . - {name}\n"

    code = "push {r4, lr}; bl shallow; bl deep; b .\n"
    code += function("shallow", "sub sp, #8; add sp, #8; bx lr")
    code += function("deep", "push {r4-r11, lr}; vpush {d8}; b.w tail")
    code += function("tail", "str lr, [sp, #-8]!; blx r0; ldr pc, [sp], #8")
    code += function("pointed_at", "sub sp, #2000; add sp, #2000; bx lr")
    assert stack_bound(rig.assemble(tmp_path, code)) == 8 + 36 + 8 + 8 + 2000
    with pytest.raises(HarError, match="in a circle"):
        stack_bound(
            rig.assemble(tmp_path, "bl one\n" + function("one", "bl two") + function("two", "bl one"))
        )
    with pytest.raises(HarError, match="at run time"):
        stack_bound(rig.assemble(tmp_path, "sub sp, sp, r0; b ."))


@pytest.mark.parametrize("format", ["library", "arduino"])
def test_sources_are_held_to_the_budget_and_are_no_image(har, format):
    rig.write_program()
    command = ["export", "--format", format, "--kernels", "fused", "--name", "wrist"]
    assert har(*command, "--json").json["constant_bytes"] > 100
    assert list(Path("artifacts/firmware/v1").rglob("wrist_model.h"))
    assert "holds no image" in har("bench").err
    assert "needs at least" in har(*command, "--max-flash", "100").err
    assert "so leave out --board" in har(*command, "--board", "mps2-an386").err
    assert "--live cannot be used" in har(*command, "--live").err


def test_sizes_are_read_as_people_write_them():
    read = TypeAdapter(Size).validate_python
    assert {read(text) for text in ("20480", "20k", "20 kB", "20KiB")} == {20480}
    assert read("0.5M") == 524288
