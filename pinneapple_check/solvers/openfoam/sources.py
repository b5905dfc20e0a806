"""The bytes of an OpenFOAM file: plain, gzipped, or one processor's block of a collated file."""

from __future__ import annotations

import gzip
import mmap
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import Unreadable, blame_machine
from pinneapple_check.files import refuse_placeholder

MAX_DICTIONARY_BYTES = 16 << 20
MAX_GZIP_RATIO = 200
"""For mesh files, beyond the size of a dictionary. The size of a field is limited by its mesh instead."""
HEAD_BYTES = 4096
PIECE = 1 << 17

Buffer = bytes | mmap.mmap


class Source(NamedTuple):
    """`data[start:stop]` is the text to parse."""

    path: Path
    data: Buffer
    start: int
    stop: int

    def newlines(self, start: int, stop: int) -> int:
        if stop - start < PIECE:
            return self.data[start:stop].count(b"\n")
        span = np.frombuffer(self.data, np.uint8, stop - start, start)
        return sum(int(np.count_nonzero(span[at : at + PIECE] == 10)) for at in range(0, len(span), PIECE))

    def find(self, mark: bytes, start: int, stop: int) -> int:
        """Of one byte, a piece at a time: a mapped file's own search is twenty times as slow."""
        for at in range(start, stop, PIECE):
            if (found := self.data[at : min(at + PIECE, stop)].find(mark)) >= 0:
                return at + found
        return -1

    def damaged(self, problem: str, offset: int) -> Unreadable:
        return Unreadable(problem, self.path, 1 + self.newlines(0, min(offset, self.stop)))


def find(path: Path) -> Path | None:
    """The file of this name, or its compressed form."""
    return next((each for each in (path, path.with_name(f"{path.name}.gz")) if each.is_file()), None)


def load(path: Path, limit: int | None = None) -> Source:
    """`limit` caps what a compressed file may expand to."""
    found = find(path)
    if found is None:
        raise Unreadable(f"the file {path.name} is missing; restore it or run the solver again", path)
    try:
        size = found.stat().st_size
        data: Buffer
        if found.suffix == ".gz":
            data = _inflate(found, MAX_DICTIONARY_BYTES + (MAX_GZIP_RATIO * size if limit is None else limit))
        elif size < 4 * PIECE:
            data = found.read_bytes()
        else:
            with found.open("rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        refuse_placeholder(found)
        raise Unreadable("the gzip stream is cut short or damaged; write or copy it again", found) from None
    except OSError as error:
        blame_machine(error, f"read {found.name}")
        raise Unreadable(f"cannot read the file: {error.strerror}", found) from None
    if data:  # an empty dictionary is sound
        refuse_placeholder(found, data[:64])
    return Source(found, data, 3 if data[:3] == b"\xef\xbb\xbf" else 0, len(data))


def _inflate(path: Path, limit: int) -> bytes:
    pieces, size = [], 0
    with gzip.open(path) as file:
        while piece := file.read(16 * PIECE):
            pieces.append(piece)
            if (size := size + len(piece)) > limit:
                raise Unreadable(
                    f"it expands to over {limit >> 20} MiB, more than such a file can need; "
                    "if it is sound, gunzip it",
                    path,
                )
    return b"".join(pieces)


def head(path: Path) -> bytes:
    """Enough of a file to hold its header, or nothing if it is missing or damaged."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        blame_machine(error, f"read {path.name}")
        return b""


_BLOCK = re.compile(rb"(?:\s|//[^\n]*+)*+(\d{1,15})\s*+(\(?)")


def blocks(source: Source, offset: int) -> list[Source]:
    """After its header, a collated file has a count of bytes and those bytes in brackets for each rank."""
    found: list[Source] = []
    while match := _BLOCK.match(source.data, offset):
        start, stop = match.end(), match.end() + int(match[1])
        if (match[2] or stop > start) and source.data[stop : stop + 1] != b")":
            raise source.damaged(f"the block of processor {len(found)} is cut short; write it again", start)
        found.append(source._replace(start=start, stop=stop))
        offset = stop + len(match[2])
    if not found:
        raise source.damaged("it holds no processor's block: it is cut short; write it again", offset)
    return found
