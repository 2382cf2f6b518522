"""From a file's bytes to text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from har_cli.data.formats.sheet import NoTable
from har_cli.errors import HarError

COMPRESSED: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_FIRST_BLOCK, _BLOCK = 2**18, 2**23  # characters
_USUAL_ENCODINGS = ["utf_16", "utf_16_le", "cp1252"]  # among more, a few accents are often misjudged
_OTHER_CODE_PAGES = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
_EAST_ASIAN = ["cp932", "gbk", "cp949", "cp950"]
_LATIN = ("cp1252", "cp1250", "cp1254")  # Western European, Central European and Turkish


@contextmanager
def _opened(path: Path, name: str, mode: str, **options: Any) -> Iterator[IO[Any]]:
    try:
        with COMPRESSED.get(path.suffix.lower(), open)(path, mode, **options) as file:
            yield file
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise HarError(f"{name} is cut off or damaged. Compress the original again.") from error


def guess_encoding(path: Path, name: str) -> str:
    """Judged by the file's first megabyte."""
    with _opened(path, name, "rb") as file:
        head = file.read(2**20)
    with suppress(UnicodeError):
        if codecs.getincrementaldecoder("utf-8")().decode(head)[:100].count("\0") < 25:  # or it is UTF-16
            return "utf-8"
    if found := charset_normalizer.from_bytes(head, cp_isolation=_USUAL_ENCODINGS).best():
        return found.encoding
    if charset_normalizer.is_binary(head):
        raise NoTable("a binary file, not text")
    # Numbers say nothing of the encoding, so only the words with accents are judged.
    words = b" ".join(dict.fromkeys(re.findall(rb"[A-Za-z]*[\x80-\xff][@-\xff]*", head)))
    found = charset_normalizer.from_bytes(
        (words + b" ") * 20, cp_isolation=_OTHER_CODE_PAGES + _EAST_ASIAN
    ).best()
    if not found:
        raise HarError(f"{name} is in an unknown encoding. Give the encoding, as in --encoding cp1251.")
    return found.encoding


def text_of(path: Path, name: str, encoding: str | None) -> Iterator[str]:
    """A file's text in blocks, whatever its line ends. A byte that cannot be decoded becomes `\\xNN`."""
    encoding = encoding or guess_encoding(path, name)
    try:
        with _opened(path, name, "rt", encoding=encoding, errors="backslashreplace") as file:
            yield file.read(_FIRST_BLOCK).removeprefix("\ufeff")
            yield from iter(partial(file.read, _BLOCK), "")
    except (LookupError, UnicodeError) as error:
        raise HarError(f"{name} cannot be read with --encoding {encoding}. Try cp1252 or utf-16.") from error


def _spellings(label: str, guessed: str) -> dict[str, str]:
    """Each word that the label's bytes could be, with the first code page that reads them so."""
    is_undecoded = guessed == "utf-8" and re.search(r"\\x[89a-f][0-9a-f]", label)
    if not is_undecoded and guessed not in _LATIN:
        return {}
    raw = label.encode(guessed, "replace")
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), raw)
    readings = {raw.decode(page, "replace"): page for page in reversed(_LATIN)}
    return {
        word: page
        for word, page in sorted(readings.items(), key=lambda item: _LATIN.index(item[1]))
        if word == label or all(letter.isascii() or letter.isalpha() for letter in word)
    }


def check_spelling(labels: Iterable[str], guessed: str, name: str) -> None:
    """Ask if the `guessed` encoding may have misspelled a label. A few words cannot show the code page."""
    for label in labels:
        if (spellings := _spellings(label, guessed)).keys() - {label}:
            options = "; or ".join(f"--encoding {page} for {word!r}" for word, page in spellings.items())
            raise HarError(f"{name} does not say how its accents are encoded. Give {options}.")
