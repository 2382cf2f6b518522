"""Checksummed downloads. A file has its final name only once it is whole and checked."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import files
from har_cli.artifacts import file_hash
from har_cli.errors import HarError
from har_cli.feedback import progress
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


def download(url: str, sha256: str | None, target: Path) -> None:
    """Write `url` to `target`, a scratch file that the caller removes. `sha256` is None if unknown."""
    import requests

    too_large = HarError(f"{url} is larger than the limit of {MAX_DOWNLOAD_BYTES / 2**30:g} GiB. {_BY_HAND}")
    digest = hashlib.sha256()
    try:
        # "identity" keeps a server from wrapping the archive in a second compression.
        headers = {"Accept-Encoding": "identity"}
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_S) as reply:
            if not reply.ok:
                raise HarError(f"{url} answered {reply.status_code} {reply.reason}. {_BY_HAND}")
            length = reply.headers.get("Content-Length", "")
            size = int(length) if length.isdecimal() else None
            if size and size > MAX_DOWNLOAD_BYTES:
                raise too_large
            with target.open("wb") as file, progress("Downloading", size) as advance:
                for block in reply.iter_content(2**18):
                    if not file.tell() and re.match(rb"(?i)\W*<(!doctype|html|head|body|\?xml)", block):
                        raise HarError(
                            f"{url} sent a web page, not the data: it has moved, or a login or proxy "
                            f"is in the way. {_BY_HAND}"
                        )
                    file.write(block)
                    digest.update(block)
                    advance(len(block))
                    if file.tell() > MAX_DOWNLOAD_BYTES:
                        raise too_large
    except requests.exceptions.ChunkedEncodingError as error:
        raise HarError(f"The download of {url} was cut off. Try again. {_BY_HAND}") from error
    except requests.RequestException as error:
        raise HarError(
            f"{url} could not be reached ({type(error).__name__}). Check it, and the network. {_BY_HAND}"
        ) from error
    if sha256 and digest.hexdigest() != sha256:
        raise HarError(
            f"{url} has the SHA-256 {digest.hexdigest()}, not {sha256}: it was cut off or damaged, "
            f"or has changed. Try again. {_BY_HAND}"
        )
