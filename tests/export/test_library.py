import json
import re
import shutil
import subprocess
from pathlib import Path

import cmake
import ninja
import numpy as np
import pytest

from har_cli.errors import HarError
from har_cli.export.library import write_arduino, write_library
from har_cli.export.model import cmsis_nn
from har_cli.program import Program
from har_cli.program.stillness import skipping_still
from har_cli.stages.export import export
from tests.programs import imu_recipe, random_program
from tests.rig import built, needs_gcc, small_program, write_program

MATRIX_PRODUCT = "Source/NNSupportFunctions/arm_nn_mat_mult_nt_t_s8.c"
AWKWARD = ("3", 'say "hi"\\', "*/ #error /*", "é走??/", "two\nlines", "%s${x}{{ 1 }}", "é1")


def build(folder):
    program = Path(cmake.CMAKE_BIN_DIR) / "cmake"
    make = f"-DCMAKE_MAKE_PROGRAM={Path(ninja.BIN_DIR) / 'ninja'}"
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror -trigraphs"
    subprocess.run([program, "-B", "build", "-G", "Ninja", make, flags], cwd=folder, check=True)
    subprocess.run([program, "--build", "build"], cwd=folder, check=True)


@needs_gcc
def test_two_libraries_link_into_one_program_and_keep_their_class_names(tmp_path):
    recipe = imu_recipe(20, 2, stride=30)
    named = recipe.channels[0].model_copy(update={"name": "a */ b ??/"})
    recipe = recipe.model_copy(update={"channels": (named, recipe.channels[1])})
    other = random_program(1, recipe=recipe, convs=((5, 3, 2),), classes=AWKWARD, smoothing=2)
    write_library(Program((small_program(),)), tmp_path / "one", "cmsis-nn", "wrist")
    write_library(Program((other,)), tmp_path / "two", "fused", "ankle")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_subdirectory(one)\nadd_subdirectory(two)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE wrist_model ankle_model)\n"
    )
    includes = [f"{name}_{part}" for name in ("wrist", "ankle") for part in ("model", "selftest")]
    (tmp_path / "main.c").write_text(
        "".join(f'#include "{header}.h"\n' for header in ("stdio", *includes))
        + 'int main(void) { for (int i = 0; i < ANKLE_CLASSES; i++) printf("%s|", ankle_class_names[i]);\n'
        + "return wrist_selftest() + ankle_selftest(); }\n"
    )
    build(tmp_path)
    printed = subprocess.run([tmp_path / "build/app"], check=True, capture_output=True).stdout.decode()
    assert tuple(printed.split("|")[:-1]) == AWKWARD


@needs_gcc
def test_the_self_test_notices_a_fault_in_skipping_still_windows(tmp_path):
    program = skipping_still(random_program(convs=((6, 4, 2),), recipe=imu_recipe(32)), np.full(6, 3))
    write_library(Program((program,)), tmp_path, "fused", "m")
    build(tmp_path)
    assert subprocess.run([tmp_path / "build/m_selftest"]).returncode == 0
    source = tmp_path / "m_stream.c"
    source.write_text(re.sub(r"(if \(still\) \{[^=]*=[^=]*=)", r"\1 1 +", source.read_text()))
    build(tmp_path)
    assert subprocess.run([tmp_path / "build/m_selftest"]).returncode == 1


@needs_gcc
def test_the_self_test_notices_a_changed_constant(tmp_path):
    write_library(Program((small_program(),)), tmp_path, "fused", "m")
    build(tmp_path)
    assert subprocess.run([tmp_path / "build/m_selftest"]).returncode == 0
    constants = tmp_path / "m_constants.h"
    constants.write_text(re.sub(r"\.bias = \{-?\d+", ".bias = {30000", constants.read_text(), count=1))
    build(tmp_path)
    assert subprocess.run([tmp_path / "build/m_selftest"]).returncode == 1


# What the sketches use of Arduino's core and motion library, with a sensor that reads 100 times a second.
ARDUINO = """
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define constrain(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
static uint32_t now_us = 0xfff00000u, ready_us = now_us; /* about to wrap */
inline uint32_t micros() { return now_us; }
inline void delay(int) {}
static struct { void begin(int) {} void println(const char *text) { puts(text); } } Serial;
struct Sensor {
  int begin() { return 1; }
  int accelerationAvailable() { return (int32_t)(now_us - ready_us) >= 0; }
  void readAcceleration(float &x, float &y, float &z) { x = 0.5f, y = -100, z = 1, ready_us += 10000; }
  int readGyroscope(float &x, float &y, float &z) { x = 1000, y = 0, z = -250; return 1; }
};
"""


def run_sketch(library, sketch, main):
    (library / "Arduino.h").write_text(ARDUINO)
    (library / "Arduino_BMI270_BMM150.h").write_text("static Sensor IMU;\n")
    (library / "main.cpp").write_text(
        f'#include "Arduino.h"\n#include "examples/{sketch}/{sketch}.ino"\n{main}'
    )
    command = ["gcc", "-Os", "-I.", "-Isrc", "main.cpp", *library.glob("src/*.[cS]"), "-lm", "-o", "sketch"]
    subprocess.run(command, cwd=library, check=True)
    return subprocess.run(
        [library / "sketch"], check=True, capture_output=True, text=True
    ).stdout.splitlines()


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize(
    ("kernels", "arduino_axes", "counts"),
    [
        ("fused", True, "2048 -32768 4096 16384 0 -4096"),
        ("cmsis-nn", False, "32767 -2048 4096 0 -16384 -4096"),
    ],
)
def test_arduino_sketches_run_against_a_mock_board(tmp_path, kernels, arduino_axes, counts):
    program = small_program()
    write_arduino(Program((program,)), tmp_path, kernels, "m", arduino_axes=arduino_axes)
    assert run_sketch(tmp_path, "SelfTest", "int main() { setup(); loop(); }") == ["self-test passed"]
    main = """int main() {
        setup();
        for (int i = 0; i <= 2000; i++, now_us += 1000) loop();
        for (int c = 0; c < 6; c++) printf("%d ", stream.window[c]);
    }"""
    *answers, sample = run_sketch(tmp_path, "Nano33BLE", main)
    assert sample.split() == counts.split()
    assert len(answers) == (100 - 32) // 16 + 1  # two seconds at 50 Hz
    assert set(answers) <= set(program.classes)


@needs_gcc
def test_two_arduino_libraries_with_cmsis_nn_link_into_one_sketch(tmp_path):
    for seed, name in enumerate("ab"):
        write_arduino(Program((small_program(seed),)), tmp_path / name, "cmsis-nn", name)
    (tmp_path / "main.c").write_text(
        "#include <a_selftest.h>\n#include <b_selftest.h>\n"
        "int main(void) { return a_selftest() + b_selftest(); }"
    )
    subprocess.run(["gcc", "-Ia/src", "-Ib/src", "main.c", *tmp_path.glob("?/src/*.[cS]")], check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


@needs_gcc
@pytest.mark.parametrize("kernels", ["fused", "cmsis-nn"])
def test_the_platformio_manifest_names_all_that_the_library_needs(tmp_path, kernels):
    write_library(Program((small_program(),)), tmp_path, kernels, "m")
    settings = json.loads((tmp_path / "library.json").read_text())["build"]
    patterns = [
        rule[2:-1].replace("Source/", "Source/*/*") for rule in settings["srcFilter"] if rule[0] == "+"
    ]
    sources = [path for pattern in patterns for path in tmp_path.glob(pattern)]
    command = ["gcc", f"-I{settings['includeDir']}", *settings["flags"], *sources, "selftest_main.c"]
    subprocess.run(command, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


def worn_apart():
    recipe = imu_recipe()
    channels = tuple(channel.model_copy(update={"site": channel.sensor}) for channel in recipe.channels)
    return recipe.model_copy(update={"channels": channels})


@pytest.mark.parametrize("recipe", [imu_recipe(channels=9), worn_apart()])
def test_a_model_that_the_nano_cannot_feed_gets_no_sketch_for_it(tmp_path, recipe):
    write_arduino(Program((random_program(recipe=recipe),)), tmp_path, "fused", "m")
    assert [path.name for path in (tmp_path / "examples").iterdir()] == ["SelfTest"]


@pytest.mark.parametrize("name", ["", "1st", "a-b", "a b", "a)\nmessage(", "é"])
def test_a_name_that_is_no_identifier_is_refused(tmp_path, name):
    with pytest.raises(HarError, match="cannot prefix C symbols"):
        write_library(Program((small_program(),)), tmp_path, "fused", name)


def test_a_users_own_cmsis_nn_is_copied_with_its_notices(tmp_path):
    cmsis_nn.copy([MATRIX_PRODUCT], tmp_path / "sdk", None)
    with (tmp_path / "sdk" / MATRIX_PRODUCT).open("a") as file:
        file.write("/* own */")
    write_library(Program((small_program(),)), tmp_path / "out", "cmsis-nn", "m", tmp_path / "sdk")
    copied = (tmp_path / "out/cmsis-nn" / MATRIX_PRODUCT).read_text()
    assert copied.endswith("/* own */") and "Apache-2.0" in copied
    with pytest.raises(HarError, match="holds Include and Source"):
        write_library(Program((small_program(),)), tmp_path / "bad", "cmsis-nn", "m", tmp_path)


def test_offline_the_error_names_cmsis_nn_and_the_way_round_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(HarError, match=r"(?s)CMSIS-NN is not in har's cache.*--kernels fused"):
        write_library(Program((small_program(),)), tmp_path / "out", "cmsis-nn", "m")


@pytest.mark.parametrize("format", ["firmware", "arduino"])
def test_the_kernels_are_fused_unless_cmsis_nn_is_asked_for(tmp_path, format):
    write_program()
    cmsis_nn.copy([MATRIX_PRODUCT], tmp_path / "sdk", None)
    given = ({}, {"kernels": "cmsis-nn"}, {"cmsis_nn": tmp_path / "sdk"})
    exported = [export(format=format, **options).artifact for options in given]
    assert [each.manifest.options["kernels"] for each in exported] == ["fused", "cmsis-nn", "cmsis-nn"]
    assert [any(each.path.rglob("arm_nn_*.c")) for each in exported] == [False, True, True]


def test_a_librarys_size_counts_its_code_and_state_and_none_of_the_application():
    write_program()
    sizes, image = export(format="library").artifact.metrics, built()
    assert sizes["constant_bytes"] + 500 < sizes["flash_bytes"] < image.flash_bytes - 1000
    assert sizes["stack_bytes"] + 100 < sizes["ram_bytes"] < image.ram_bytes
    assert 0 < sizes["stack_bytes"] < image.stack_bytes
    with pytest.raises(HarError, match=f"needs {sizes['flash_bytes']:,} bytes of flash"):
        export(format="library", max_flash=sizes["flash_bytes"] - 1)


@needs_gcc
@pytest.mark.parametrize("release", ["24.02", "7.0"])
def test_later_releases_of_cmsis_nn_get_the_arguments_that_they_take(tmp_path, release):
    """Their two interfaces, put in front of the kernel of the release that har fetches."""
    sdk = tmp_path / "sdk"
    cmsis_nn.copy([MATRIX_PRODUCT], sdk, None)
    header = sdk / "Include/arm_nnsupportfunctions.h"
    for path in (header, sdk / MATRIX_PRODUCT):
        text = path.read_text().replace("const int32_t lhs_cols_offset)", "int row_address_offset, int hop)")
        check = "const int lhs_cols_offset = hop; if (row_address_offset != rhs_rows) return 1;"
        path.write_text(text.replace("int hop)\n{", "int hop)\n{" + check))
    if release == "7.0":
        dense = """arm_cmsis_nn_status arm_nn_vec_mat_mult_t_per_ch_s8(
            const int8_t *x, const int8_t *w, const int32_t *sums, const int32_t *bias, int8_t *y,
            int x_offset, int y_offset, const int32_t *multiplier, const int32_t *shift, int columns,
            int rows, int low, int high, int step, int w_offset)"""
        macros = "#define MAX_COL_COUNT\n#define REVERSE_TCOL_EFFICIENT_THRESHOLD\n"
        header.write_text(f"{header.read_text()}{macros}{dense};\n")
        (sdk / MATRIX_PRODUCT).with_name("arm_nn_vec_mat_mult_t_per_ch_s8.c").write_text(
            f"""#include "arm_nnsupportfunctions.h"\n{dense} {{
            return sums || step != 1 || w_offset ? 1 : arm_nn_mat_mult_nt_t_s8(
                x, w, bias, y, multiplier, shift, 1, rows, columns, x_offset, y_offset, low, high, rows, 0);
            }}"""
        )
    write_library(Program((small_program(),)), tmp_path / "out", "cmsis-nn", "m", sdk)
    build(tmp_path / "out")
    subprocess.run([tmp_path / "out/build/m_selftest"], check=True)
    assert (b"per_ch_s8" in (tmp_path / "out/build/m_selftest").read_bytes()) == (release == "7.0")
