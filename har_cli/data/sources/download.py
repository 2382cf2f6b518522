"""Checksummed downloads. A file has its final name only once it is whole and checked."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import files
from har_cli.errors import HarError
from har_cli.feedback import Advance, progress
from har_cli.files import file_hash
from har_cli.paths import cache_dir

MAX_DOWNLOAD_BYTES = 4 * 2**30
_TIMEOUT_S = 30
_BY_HAND = "If you have a copy, give it with --from."


def _cached_wheel(folder: Path, sha256: str) -> Path | None:
    return next((wheel for wheel in folder.glob("*.whl") if file_hash(wheel) == sha256), None)


def wheel_file(requirement: str, sha256: str) -> Path:
    """The wheel `name==version` with this hash, from the cache or else through pip and its index settings."""
    folder = cache_dir() / "wheels" / sha256
    if wheel := _cached_wheel(folder, sha256):
        return wheel
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*==[\w.!+]+", requirement):
        raise HarError(f"{requirement!r} is not a pinned requirement. Write it as name==version.")

    with files.writing(cache_dir()):
        return _pip_download(requirement, sha256, folder)


def _pip_download(requirement: str, sha256: str, folder: Path) -> Path:
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), TemporaryDirectory(dir=folder.parent) as scratch:
        if wheel := _cached_wheel(folder, sha256):
            return wheel
        pinned = Path(scratch) / "requirements.txt"
        pinned.write_text(f"{requirement} --hash=sha256:{sha256}\n", encoding="utf-8")
        # --only-binary: pip would run a source archive's build script just to read its name.
        options = ["--no-deps", "--require-hashes", "--only-binary=:all:", "--no-input", "--quiet"]
        command = [sys.executable, "-m", "pip", "download", *options, "-d", scratch, "-r", str(pinned)]
        with progress(f"Downloading {requirement}"):
            pip = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if not (wheel := _cached_wheel(Path(scratch), sha256)):
            files.check_room(Path(scratch), pip.stderr)
            errors = [line for line in pip.stderr.splitlines() if line.startswith("ERROR: ")]
            cause = (errors or pip.stderr.splitlines() or ["no wheel came"])[-1].removeprefix("ERROR: ")
            if "HASHES" in cause:
                cause = f"the index's file does not have the SHA-256 {sha256}"
            raise HarError(
                f"pip could not download {requirement}: {cause}. Check the network and pip's index settings."
            )
        folder.mkdir(exist_ok=True)
        return wheel.replace(folder / wheel.name)


@dataclass
class _Counter:
    """The progress bar that pooch asks for. It also holds a download to its limit."""

    url: str
    advance: Advance
    size: int = 0

    def _check(self, size: int) -> None:
        if size > MAX_DOWNLOAD_BYTES:
            raise HarError(f"{self.url} is past the limit of {MAX_DOWNLOAD_BYTES >> 30} GiB. {_BY_HAND}")

    def update(self, count: int) -> None:
        self.size += count
        self.advance(count)
        self._check(self.size)

    def reset(self) -> None:
        self.size = 0

    total, close = property(fset=_check), reset


def download(url: str, sha256: str | None, target: Path) -> None:
    """Write `url` to `target`, a scratch file that the caller removes. `sha256` is None if unknown."""
    import pooch
    import requests

    try:
        with progress("Downloading") as advance:
            # "identity" keeps a server from wrapping the archive in a second compression.
            options = {"timeout": _TIMEOUT_S, "headers": {"Accept-Encoding": "identity"}}
            pooch.HTTPDownloader(_Counter(url, advance), 2**16, **options)(url, target, None)
    except requests.exceptions.ChunkedEncodingError as error:
        raise HarError(f"The download of {url} was cut off. Try again. {_BY_HAND}") from error
    except requests.RequestException as error:
        reply = error.response
        cause = type(error).__name__ if reply is None else f"{reply.status_code} {reply.reason}"
        raise HarError(
            f"{url} could not be fetched ({cause}). Check that address, and the network. {_BY_HAND}"
        ) from error
    with target.open("rb") as file:
        if re.match(rb"(?i)\W*<(!doctype|html|head|body|\?xml)", file.read(1024)):
            raise HarError(
                f"{url} sent a web page: it has moved, or a login or proxy is in the way. {_BY_HAND}"
            )
    if sha256 and (found := file_hash(target)) != sha256:
        raise HarError(
            f"{url} has the SHA-256 {found}, not {sha256}: it was cut off or damaged, or has changed. "
            f"Try again. {_BY_HAND}"
        )
