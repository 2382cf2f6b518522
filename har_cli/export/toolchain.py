"""Building an exported project with CMake and Ninja."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from har_cli import files
from har_cli.errors import HarError

TOOLCHAINS = ("zig", "gcc")
_EXE = ".exe" if os.name == "nt" else ""


class DoesNotFit(HarError):
    """The linker ran out of the chip's flash or RAM."""


def zig_path() -> Path:
    spec = find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise HarError("The ziglang package is missing. Reinstall har, or export with --toolchain gcc.")
    return Path(spec.origin).with_name(f"zig{_EXE}")


def check_toolchain(toolchain: str) -> None:
    if toolchain not in TOOLCHAINS:
        raise HarError(f"There is no toolchain {toolchain!r}. Choose from {', '.join(TOOLCHAINS)}.")
    if toolchain == "gcc" and not shutil.which("arm-none-eabi-gcc"):
        raise HarError("arm-none-eabi-gcc is not on the PATH. Install it, or leave out --toolchain gcc.")


def _run(command: list[str | Path], folder: Path) -> None:
    # Flags meant for the host's compiler would change the image, or break the build.
    foreign = ("CFLAGS", "ASMFLAGS", "LDFLAGS", "CPATH", "C_INCLUDE_PATH", "CMAKE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode == 0:
        return
    output = done.stdout + done.stderr
    if excess := re.findall(r"region [`'](\w+)'.*overflowed by (\d+) bytes", output):
        region, count = max(excess, key=lambda found: int(found[1]))
        raise DoesNotFit(
            f"The image needs {int(count):,} bytes more {region.replace('FLASH', 'flash')} "
            "than the chip has. Train a smaller model, or shrink it with `har quantize --prune`."
        )
    files.check_room(folder, output)
    lines = [line[:300] for line in output.splitlines() if not line.startswith(("[", "-- "))]
    raise HarError("The firmware did not build. The tools said:\n" + "\n".join(lines[-30:]))


def build(project: Path, toolchain: str) -> bytes:
    """The project's ELF file. It is built in a copy, since Ninja and CMake cannot quote every path."""
    import cmake
    import ninja

    check_toolchain(toolchain)
    ninja_path = Path(ninja.BIN_DIR) / f"ninja{_EXE}"
    configure: list[str | Path] = [Path(cmake.CMAKE_BIN_DIR) / "cmake", "-B", "build", "-G", "Ninja"]
    configure += [f"-DCMAKE_MAKE_PROGRAM={ninja_path.as_posix()}", f"-DHAR_TOOLCHAIN={toolchain}"]
    if toolchain == "zig":
        configure.append(f"-DHAR_ZIG={zig_path().as_posix()}")
    with files.scratch() as copy:
        files.copy_tree(project, copy)
        _run(configure, copy)
        _run([ninja_path, "-C", "build"], copy)
        return (copy / "build" / "firmware.elf").read_bytes()
