"""What an ELF file puts in flash and RAM."""

import io
import zlib
from functools import cached_property
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


class Symbol(NamedTuple):
    name: str
    address: int  # without a function's Thumb bit
    size: int
    is_function: bool


class Image:
    def __init__(self, elf: bytes) -> None:
        self.elf = elf
        self._file = ELFFile(io.BytesIO(elf))
        segments = list(self._file.iter_segments("PT_LOAD"))
        pieces = {}
        self.static_bytes = 0  # RAM, without the stack
        for section in self._file.iter_sections():
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]:
                if section["sh_flags"] & SH_FLAGS.SHF_WRITE:
                    self.static_bytes += section["sh_size"]
                if section["sh_type"] != "SHT_NOBITS":
                    segment = next(s for s in segments if s.section_in_segment(section))
                    pieces[segment["p_paddr"] + section["sh_offset"] - segment["p_offset"]] = section.data()
        self.start = min(pieces)
        flash = b""
        for address, piece in sorted(pieces.items()):
            flash = flash.ljust(address - self.start, b"\0") + piece
        self.flash = flash  # the bytes that are programmed at `start`

    @property
    def crc(self) -> int:
        return zlib.crc32(self.flash)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """In order of address. `$t` and `$d` mark where code and data begin."""
        found, table = [], self._file.get_section_by_name(".symtab")
        for entry in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
            is_function = entry["st_info"]["type"] == "STT_FUNC"
            if entry.name and entry["st_info"]["type"] != "STT_FILE":
                address = entry["st_value"] & ~1 if is_function else entry["st_value"]
                found.append(Symbol(entry.name, address, entry["st_size"], is_function))
        return sorted(found, key=lambda symbol: symbol.address)

    def function_at(self, address: int) -> str | None:
        inside = (s for s in self.symbols if s.is_function and 0 <= address - s.address < s.size)
        return next((symbol.name for symbol in inside), None)

    def read(self, address: int, count: int) -> bytes:
        return self.flash[address - self.start : address - self.start + count]
