"""Building a sketch and uploading it, with the user's arduino-cli."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from har_cli import files
from har_cli.errors import HarError
from har_cli.targets.descriptions import SKETCH, Table
from har_cli.targets.programming import Job, NotThisBoard, Programmed
from har_cli.targets.usb import attached_port

SECONDS = {"compile": 900, "upload": 120, "core": 60, "lib": 60}  # a core's first build takes minutes
_DOUBLE_PRESS = "Press the board's reset button twice, find its port with `har boards`, and flash again."


class Settings(Table, frozen=True):
    """A board's `[probe]` table: Arduino's name for it, and what its sketch is built with."""

    # Arduino's fully qualified name for the board.
    fqbn: Annotated[str, Field(pattern=r"^\w[\w.-]*:[\w.-]+:[\w.-]+(:[\w.,=-]+)?$")]
    # The package index of a core that is not Arduino's own.
    index_url: Annotated[str, Field(pattern=r"^https://[\w./-]+$")] | None = None
    # The libraries that the sensor needs.
    libraries: tuple[Annotated[str, Field(pattern=r"^\w[\w .-]*$")], ...] = ()

    @property
    def core(self) -> str:
        return ":".join(self.fqbn.split(":")[:2])

    def install_commands(self, core: bool = True, libraries: tuple[str, ...] | None = None) -> list[str]:
        commands = []
        if core:
            url = f" --additional-urls {self.index_url}" if self.index_url else ""
            commands += [f"arduino-cli core update-index{url}", f"arduino-cli core install {self.core}{url}"]
        if names := self.libraries if libraries is None else libraries:
            commands.append("arduino-cli lib install " + " ".join(f'"{name}"' for name in names))
        return commands


def _listed(commands: list[str]) -> str:
    return "".join(f"\n  {command}" for command in commands)


def _run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command, seconds = ["arduino-cli", *map(str, arguments), "--format", "json"], SECONDS[str(arguments[0])]
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as error:
        remedy = _DOUBLE_PRESS if arguments[0] == "upload" else "Check that it runs by itself."
        raise HarError(f"`{shlex.join(command[:2])}` took more than {seconds:g} s. {remedy}") from error


def _report(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(report := json.loads(text), dict):
            return report
    return {"error": text}


def _said(done: subprocess.CompletedProcess[str]) -> str:
    """The end of what arduino-cli and the tools behind it printed."""
    report = _report(done.stdout), _report(done.stderr)
    parts = [part.get(key) for part in report for key in ("compiler_err", "stdout", "stderr", "error")]
    parts += [(part.get("output") or {}).get(key) for part in report for key in ("stdout", "stderr")]
    lines = "\n".join(str(part) for part in parts if part).splitlines()
    return "\n".join(line[:300] for line in lines[-20:])


def _why_not_built(settings: Settings, said: str) -> str:
    has_core = json.dumps(settings.core) in _run("core", "list").stdout
    installed = _run("lib", "list").stdout
    missing = tuple(name for name in settings.libraries if json.dumps(name) not in installed)
    if not has_core or (missing and "No such file" in said):
        commands = _listed(settings.install_commands(not has_core, missing))
        return f"arduino-cli lacks what this board needs. Install it, then flash again:{commands}"
    if "adafruit-nrfutil" in said and sys.platform == "linux" and not shutil.which("adafruit-nrfutil"):
        return (
            "This board's core needs adafruit-nrfutil. Run `pipx install adafruit-nrfutil`, and flash again."
        )
    return (
        "The sketch did not build. Update the core and the libraries with `arduino-cli upgrade`. "
        f"arduino-cli said:\n{said}"
    )


def program(job: Job) -> Programmed:
    board, settings, usb = job.board, Settings.model_validate(job.board.probe), attached_port(job.port)
    if job.probe:
        raise HarError(f"The {board.name} is programmed through its serial port. Leave out --probe.")
    if usb and board.usb_ids and usb.usb_id not in board.usb_ids:
        raise NotThisBoard(
            f"{job.port} has the USB id {usb.usb_id}, which is not a {board.name}'s, so nothing was written. "
            f"Other firmware can change the id. {_DOUBLE_PRESS}"
        )
    if not shutil.which("arduino-cli"):
        raise HarError(
            f"The {board.name} is programmed by arduino-cli, which is not on the PATH. Install it from "
            "https://arduino.github.io/arduino-cli/latest/installation/, then run these and flash again:"
            + _listed(settings.install_commands())
        )
    with files.scratch() as folder:
        for name, content in job.sketch.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        target = ("--fqbn", settings.fqbn, folder / SKETCH)
        # With --build-path, arduino-cli would build the core afresh every time.
        if (done := _run("compile", *target, "--output-dir", folder / "build")).returncode:
            raise HarError(_why_not_built(settings, _said(done)))
        port = usb.device if usb else job.port  # arduino-cli does not follow links
        if (done := _run("upload", *target, "--input-dir", folder / "build", "--port", port)).returncode:
            raise HarError(f"The upload failed. {_DOUBLE_PRESS} arduino-cli said:\n{_said(done)}")
    moved_to = (_report(done.stdout).get("updated_upload_port") or {}).get("address", port)
    return Programmed(job.port if moved_to == port else moved_to)
