"""NumPy's `.npy` and `.npz`, read in parts and never unpickled."""

from __future__ import annotations

import math
import shutil
import struct
import tempfile
import tokenize
import weakref
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.limits import check_size, reading
from pinneapple_check.readers.variables import Index, Variable, complex_variable, in_memory, is_numeric
from pinneapple_check.records import Location

PIECE_BYTES = 4 * 2**20
Opener = Callable[[], AbstractContextManager[IO[bytes]]]
_ERRORS = (zipfile.BadZipFile, tokenize.TokenError)


def open_npy(path: Path, name: str = "") -> list[Variable]:
    with reading(path, *_ERRORS), path.open("rb") as file:
        found = _variables(name or path.stem, file, path.stat().st_size, lambda: path.open("rb"), 0, path)
    if not found:
        raise Unreadable(f"{path.name} holds no real numbers, and objects are never unpickled", path)
    return found


def open_npz(path: Path) -> list[Variable]:
    variables = []
    with reading(path, *_ERRORS), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            name = member.filename.removesuffix(".npy")
            check_size(f"'{name}'", member.file_size, min(member.compress_size, path.stat().st_size), path)
            opener: Opener = lambda: path.open("rb")  # noqa: E731
            if member.compress_type == zipfile.ZIP_STORED and member.file_size > PIECE_BYTES:
                file.seek(member.header_offset + 26)  # the local header ends with two lengths
                start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
            else:
                opener, start = _unpacked(path, member), 0
            with archive.open(member) as stream:
                variables += _variables(name, stream, member.file_size, opener, start, path)
    return variables


def _unpacked(path: Path, member: zipfile.ZipInfo) -> Opener:
    """A compressed stream cannot be read out of order, so it is unpacked once: if large, to disk."""

    @cache
    def unpack() -> IO[bytes]:
        copy = tempfile.SpooledTemporaryFile(PIECE_BYTES)  # noqa: SIM115 (lives as long as the array)
        weakref.finalize(unpack, copy.close)
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            shutil.copyfileobj(stream, copy)
        return copy

    return lambda: nullcontext(unpack())


def _variables(
    name: str, header: IO[bytes], size: int, opener: Opener, start: int, path: Path
) -> list[Variable]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
    shape, column_major, dtype = read_header(header)
    if dtype.hasobject or not (is_numeric(dtype) or dtype.names):
        return [complex_variable(name)] if dtype.kind == "c" else []
    needed, held = math.prod(shape) * dtype.itemsize, size - header.tell()
    if needed > held or min(shape, default=0) < 0:
        raise Unreadable(f"'{name}' of shape {shape} needs {needed:,} bytes and has {held:,}: write it again")
    start += header.tell()

    def read(index: Index) -> NDArray[Any]:
        index = (*index, *[slice(None)] * (len(shape) - len(index)))
        with reading(path, *_ERRORS), opener() as file:
            if column_major:
                return read_part(file, start, dtype, shape[::-1], index[::-1]).T
            return read_part(file, start, dtype, shape, index)

    location = Location(str(path))
    if dtype.names:
        return [each._replace(location=location) for each in in_memory(read(()))]
    return [Variable(name, shape, read, location=location, column_major=column_major)]


def read_part(
    file: IO[bytes], start: int, dtype: np.dtype[Any], shape: tuple[int, ...], index: Index
) -> NDArray[Any]:
    """`array[index]` of a row-major array in a file. Mapping it would keep every touched page resident."""
    row_bytes = math.prod(shape[1:]) * dtype.itemsize

    def rows(first: int, count: int) -> NDArray[Any]:
        block = np.empty((count, *shape[1:]), dtype)
        file.seek(start + first * row_bytes)
        if file.readinto(block.reshape(-1).view(np.uint8)) != block.nbytes:  # type: ignore[attr-defined]
            raise EOFError("the data end early")
        return block

    if not shape:
        return rows(0, 1).reshape(())
    chosen, rest = range(shape[0])[index[0]], index[1:]
    if isinstance(chosen, int):
        return read_part(file, start + chosen * row_bytes, dtype, shape[1:], rest)
    if all(part == slice(None) for part in rest) or not chosen:
        return rows(chosen.start, len(chosen))[(slice(None), *rest)]
    step = max(1, PIECE_BYTES // max(1, row_bytes))
    pieces = (rows(first, min(step, chosen.stop - first)) for first in chosen[::step])
    return np.concatenate([piece[(slice(None), *rest)].copy() for piece in pieces])
