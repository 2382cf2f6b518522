"""Building an exported project with CMake and Ninja."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from har_cli import files
from har_cli.errors import HarError


class DoesNotFit(HarError):
    """The image needs more flash, RAM or time than the chip has, or than the budget allows."""


def _program(name: str, folder: str | Path) -> Path:
    """The program that its Python package brought. The package gives no folder if it cannot find it."""
    path = Path(folder, f"{name}.exe" if os.name == "nt" else name) if folder else shutil.which(name)
    if not path or not Path(path).is_file():
        raise HarError(f"{name}, which is installed with har, is missing. Reinstall har.")
    return Path(path)


def zig_path() -> Path:
    spec = find_spec("ziglang")
    return _program("zig", Path(spec.origin).parent if spec and spec.origin else "")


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

    ninja_path = _program("ninja", ninja.BIN_DIR)
    configure: list[str | Path] = [_program("cmake", cmake.CMAKE_BIN_DIR), "-B", "build", "-G", "Ninja"]
    configure += [f"-DCMAKE_MAKE_PROGRAM={ninja_path.as_posix()}", f"-DHAR_TOOLCHAIN={toolchain}"]
    if toolchain == "zig":
        configure.append(f"-DHAR_ZIG={zig_path().as_posix()}")
    elif not shutil.which("arm-none-eabi-gcc"):
        raise HarError("arm-none-eabi-gcc is not on the PATH. Install it, or leave out --toolchain gcc.")
    with files.scratch() as copy:
        files.copy_tree(project, copy)
        _run(configure, copy)
        _run([ninja_path, "-C", "build"], copy)
        return (copy / "build" / "firmware.elf").read_bytes()
