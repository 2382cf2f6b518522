"""The library on other processors and in other people's builds. Its self-test runs in QEMU."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cmake
import ninja
import numpy as np
import pytest

from har_cli.export.library import write_arduino, write_library
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER
from har_cli.operators.conv import Conv
from har_cli.paths import FIRMWARE
from har_cli.program import Program
from har_cli.targets.elf import Image
from tests.programs import random_program, streaming_program
from tests.rig import needs_arm_gcc, small_program
from tests.shapes import program_for

START = Path(__file__).with_name("selftest_start.c")
LIBC = FIRMWARE / "app/libc"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror"]


class Machine(NamedTuple):
    compiler: str  # with the flags that name the processor
    qemu: str
    flash: int
    ram: int


M0 = Machine("arm-none-eabi-gcc -mcpu=cortex-m0plus", "arm -M microbit", 0, 0x20000000)
M4 = Machine("arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard", "arm -M mps2-an386", 0, 0x20000000)
M33 = Machine(
    "arm-none-eabi-gcc -mcpu=cortex-m33 -mfloat-abi=hard", "arm -M mps2-an505", 0x10000000, 0x38000000
)
RV32 = Machine(
    "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -ffreestanding",
    "riscv32 -M virt -bios none",
    0x80000000,
    0x80100000,
)


def need(machine):
    for program in (machine.compiler.split()[0], f"qemu-system-{machine.qemu.split()[0]}"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def compiled(machine, *arguments):
    need(machine)
    subprocess.run([*machine.compiler.split(), f"-isystem{LIBC}", *arguments], check=True)


def passes(machine, *arguments):
    """Links the arguments with the start-up code, and runs that. QEMU loads the variables' first values."""
    Path("link.ld").write_text(
        f"SECTIONS {{ .text {machine.flash} : {{ KEEP(*(.vectors)) *(.text* .rodata* .srodata*) }}\n"
        f".data {machine.ram} : {{ *(.data* .sdata* .bss* .sbss*) }} stack_top = {machine.ram} + 16K;\n"
        "/DISCARD/ : { *(.ARM.exidx*) } }"
    )
    aligned = "-mstrict-align" if machine is RV32 else "-mno-unaligned-access"
    compiled(machine, "-c", "-ffreestanding", aligned, LIBC / "string.c")
    linking = ["-nostdlib", "-Tlink.ld", "-Wl,--gc-sections,-e0", "-o", "image.elf"]
    compiled(machine, *linking, START, *arguments, "string.o", "-lgcc")
    options = "-nographic -monitor none -serial none -nic none -semihosting -kernel image.elf"
    return subprocess.run(f"qemu-system-{machine.qemu} {options}".split(), timeout=60).returncode == 0


def library(task, kernels="fused"):
    """Writes it, and returns the compiler's arguments for it."""
    write_library(Program((task,)), Path("m"), kernels, "m")
    sources = [*Path("m").glob("m_*.[cS]"), *Path("m").glob("cmsis-nn/Source/*/*.c")]
    return ["-O2", "-Im/include", "-Im/runtime", "-isystem", "m/cmsis-nn/Include", *sources]


def assembly():
    """The core whose assembly kernels the image holds, if any."""
    names = [symbol.name for symbol in Image(Path("image.elf").read_bytes()).symbols if symbol.is_function]
    cores = {name[-2:] for name in names if name.endswith(("_m4", "_m0"))}
    assert len(cores) <= 1
    return next(iter(cores), None)


@cache
def streaming():
    """Three channels make rows of an odd length."""
    return streaming_program(stride=16, channels=3)


def with_decision():
    """As the defaults give it for an accelerometer alone."""
    return program_for(window=128, stride=64, channels=3, rate_hz=50.0, classes=7, network={"size": "tiny"})


def buffered():
    return random_program(window=36, channels=3, convs=((7, 3, 3), (5, 3, 2)), dense=7, classes=3)


@pytest.mark.parametrize(
    ("machine", "network", "kernels", "core"),
    [
        pytest.param(M0, streaming, "fused", "m0", id="m0plus"),
        pytest.param(M0, streaming, "cmsis-nn", None, id="m0plus cmsis-nn"),
        pytest.param(M0, buffered, "fused", None, id="m0plus buffered"),
        pytest.param(M33, streaming, "fused", "m4", id="m33"),
        pytest.param(M33, buffered, "cmsis-nn", "m4", id="m33 buffered cmsis-nn"),
        pytest.param(RV32, streaming, "fused", None, id="rv32"),
        pytest.param(RV32, buffered, "cmsis-nn", None, id="rv32 buffered cmsis-nn"),
    ],
)
def test_the_self_test_passes_on_other_cores(machine, network, kernels, core):
    assert passes(machine, *library(network(), kernels))
    assert assembly() == core


@pytest.mark.parametrize("points", [3, 257])
def test_the_m0_kernel_takes_the_shortest_and_the_longest_table_and_saturates(points):
    rng, operators = np.random.default_rng(0), []
    for op in streaming().operators:
        if isinstance(op, Conv) and op.table is not None:
            table = rng.integers(-128, 128, (len(op.table), points), dtype=np.int8)
            multiplier = op.multiplier.copy()
            multiplier[0] = MAX_MULTIPLIER
            op = replace(op, table=table, multiplier=multiplier)
        operators.append(op)
    assert passes(M0, *library(replace(streaming(), operators=tuple(operators))))
    assert assembly() == "m0"


def test_gcc_keeps_the_call_of_a_step_that_it_takes_for_one_with_no_effect():
    """With these sizes, GCC 12 takes the store in the loop that widens the scores for one through NULL."""
    network = {"size": "tiny", "widths": (10, 7, 9)}
    shape = {"window": 33, "stride": 40, "channels": 7, "rate_hz": 52.0, "classes": 4, "network": network}
    assert passes(M0, *library(program_for(**shape)))


@pytest.mark.parametrize("machine", [M0, RV32], ids=["arm", "rv32"])
def test_a_failing_self_test_is_noticed(machine):
    Path("m_selftest.h").write_text("static int m_selftest(void) { return 1; }")
    assert not passes(machine, "-I.")


@pytest.mark.parametrize(
    ("network", "flags", "core"),
    [
        (streaming, [], "m4"),
        (with_decision, [], "m4"),
        (with_decision, ["-O3"], "m4"),
        (streaming, ["-mno-unaligned-access"], "m4"),
        (buffered, ["-mno-unaligned-access"], None),
    ],
)
def test_a_three_channel_model_runs_where_unaligned_accesses_trap(network, flags, core):
    assert passes(M4, "-DTRAP_UNALIGNED", *library(network()), *flags)
    assert assembly() == core


@pytest.mark.parametrize("network", [streaming, buffered])
@pytest.mark.parametrize("compiler", ["gcc", M0.compiler, M4.compiler])
def test_the_sources_compile_with_strict_warnings(compiler, network):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"{compiler.split()[0]} is not installed")
    subprocess.run([*compiler.split(), "-fsyntax-only", *STRICT, *library(network())], check=True)


@needs_arm_gcc
def test_a_build_that_names_no_processor_fails_to_compile():
    command = ["arm-none-eabi-gcc", "-fsyntax-only", *library(small_program())]
    assert (
        "give this library your firmware's -mcpu"
        in subprocess.run(command, capture_output=True, text=True).stderr
    )
    subprocess.run([*command, "-DHAR_PORTABLE"], check=True)


@pytest.mark.parametrize(
    ("machine", "assembler_flags"),
    [(M4, ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"]), (M4, []), (M0, [])],
    ids=["Nano 33 BLE", "Adafruit SAMD51", "Adafruit SAMD21"],
)
def test_arduino_cores_that_assemble_with_other_flags_get_the_kernels(tmp_path, machine, assembler_flags):
    need(machine)
    write_arduino(Program((streaming(),)), tmp_path, "fused", "m")
    assembler = ["arm-none-eabi-gcc", "-c", "-g", "-x", "assembler-with-cpp", *assembler_flags]
    subprocess.run([*assembler, "src/m_kernels.S"], check=True)
    assert passes(machine, "-Os", "-Isrc", *tmp_path.glob("src/*.c"), "m_kernels.o")
    assert assembly() == ("m4" if machine is M4 else "m0")


# What Zephyr does for a library: its flags are on one target, and none are in CMAKE_C_FLAGS.
ZEPHYR = """
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(app C)
add_library(zephyr_interface INTERFACE)
target_compile_options(zephyr_interface INTERFACE -mcpu=cortex-m4 -mfloat-abi=hard -Os)
function(zephyr_append_cmake_library library)
  target_link_libraries(app PRIVATE ${library})
endfunction()
function(zephyr_include_directories)
  target_include_directories(zephyr_interface INTERFACE ${ARGV})
endfunction()
add_library(app app.c)
target_link_libraries(app PRIVATE zephyr_interface)
add_subdirectory(m/zephyr)
"""


def test_as_a_zephyr_module_it_takes_zephyrs_processor_and_keeps_its_own_optimisation():
    need(M4)
    library(small_program(), "cmsis-nn")
    Path("CMakeLists.txt").write_text(ZEPHYR)
    Path("app.c").write_text('#include "m_model.h"\n')
    make = Path(ninja.BIN_DIR) / "ninja"
    configure = [
        Path(cmake.CMAKE_BIN_DIR) / "cmake",
        "-B",
        "build",
        "-G",
        "Ninja",
        f"-DCMAKE_MAKE_PROGRAM={make}",
    ]
    subprocess.run(configure, check=True)
    printed = subprocess.run([make, "-C", "build", "-v"], check=True, capture_output=True, text=True).stdout
    (model,) = (line for line in printed.splitlines() if line.endswith("/m_model.c"))
    assert model.index("-Os") < model.index("-O2")
    archives = [next(Path("build").rglob(name)) for name in ("libm_model.a", "libhar_cmsis_nn.a")]
    assert passes(M4, "-Im/include", *archives) and assembly() == "m4"
