"""The arrays of a VTK XML file: as text, base64 or raw bytes, inline or appended, and compressed."""

from __future__ import annotations

import binascii
import hashlib
import lzma
import re
import zlib
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary
from xml.etree.ElementTree import Element, XMLParser

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.limits import check_size, reading
from pinneapple_check.readers.numerals import parse_numbers, significant_digits
from pinneapple_check.readers.vtk.library import vtk_class

TYPES = {
    **{
        f"{name}{bits}": f"{code}{bits // 8}"
        for name, code in (("Int", "i"), ("UInt", "u"))
        for bits in (8, 16, 32, 64)
    },
    "Float32": "f4",
    "Float64": "f8",
}
KEPT_BYTES = 32 * 2**20
"""An array up to this size is decoded once and kept. A larger one is decoded slab by slab."""
_CHUNK_BYTES = 2**18


class _Lz4:
    """VTK's own, in the form of the others. It unpacks no more than there is room for."""

    eof = True

    def decompress(self, packed: memoryview, limit: int) -> bytes:
        room = np.empty(limit - 1, np.uint8)
        codec = vtk_class("vtkIOCore.vtkLZ4DataCompressor", "reading LZ4")()
        codec.GlobalWarningDisplayOff()
        return room[: codec.Uncompress(packed, len(packed), room, len(room))].tobytes()


_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lambda: lzma.LZMADecompressor(memlimit=2**30),
    "vtkLZ4DataCompressor": _Lz4,
}
_APPENDED = re.compile(rb"<AppendedData([^>]{0,200})>\s{0,200}_")
_unpacked: WeakValueDictionary[Any, NDArray[Any]] = WeakValueDictionary()
"""A series and a reference repeat their cells, which are unpacked once for as long as a mesh holds them."""
Take = Callable[[int, int], bytes]
"""So many bytes from this offset."""


class VtkDocument:
    """The XML of a file. Appended data stay on disk."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, path.stat().st_size
        self.appended, self.raw = self.size, False
        parser, pending = XMLParser(), b""
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                pending += chunk if pending else chunk.lstrip()
                if found := _APPENDED.search(pending):
                    self.appended, self.raw = file.tell() - len(pending) + found.end(), b"raw" in found[1]
                    pending = pending[: found.start()] + b"</VTKFile>"
                    break
                parser.feed(pending[:-512])
                pending = pending[-512:]
        parser.feed(pending.rstrip(b"\0 \r\n"))
        self.root: Element = parser.close()
        if self.root.tag != "VTKFile":
            raise Unreadable(f"it starts with <{self.root.tag[:40]}>, not <VTKFile>: save it as VTK XML")
        self.order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.word = np.dtype(self.order + TYPES[self.root.get("header_type", "UInt32")])
        self.compressor = self.root.get("compressor")

    def take(self, start: int, count: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(count)


class Array:
    """One `<DataArray>`. Its sizes are checked against the file at once, and its values read on demand."""

    def __init__(self, document: VtkDocument, element: Element) -> None:
        self.document, self.name = document, element.get("Name") or "an array"
        self.components = int(element.get("NumberOfComponents") or 1) or 1
        self._columns = _tensor_order(element) if self.components == 6 else slice(None)
        if (kind := element.get("type", "")) not in TYPES:
            raise Unreadable(f"'{self.name}' is of type '{kind[:20]}': use one of VTK's, such as Float32")
        self.dtype = np.dtype(document.order + TYPES[kind])
        self.digits: int | None = None
        self._blocks: NDArray[Any] | None = None
        form, text = (
            element.get("format", "ascii").lower(),
            "".join([element.text or "", *(each.tail or "" for each in element)]),
        )
        if form == "ascii" or (form == "binary" and (not text or text.isspace())):
            self._whole = parse_numbers(text, self.dtype.newbyteorder("="), self.name)
            self.size = len(self._whole)
            if self.dtype.kind == "f":
                self.digits = significant_digits(text)
        elif form == "appended":
            start = document.appended + int(element.attrib["offset"])
            self._open(
                lambda at, count: document.take(start + at, count), document.size - start, document.raw
            )
        else:
            data = "".join(text.split()).encode()
            self._open(lambda at, count: data[at : at + count], len(data), raw=False)
        element.text = None

    def _open(self, stored: Take, available: int, raw: bool) -> None:
        """Read the header: a length or, with compression, the sizes of the blocks."""
        document, word = self.document, self.document.word.itemsize
        take, available = (stored, available) if raw else (_from_base64(stored, 0), available * 3 // 4)

        def need(size: int) -> None:
            if not 0 <= size <= available:
                message = f"'{self.name}' needs {size:,} bytes, and {max(available, 0):,} are left"
                raise Unreadable(f"it is cut short: {message}. Write it again")

        def words(count: int) -> list[int]:
            need(count * word)
            return np.frombuffer(take(0, count * word), document.word, count).tolist()  # type: ignore[no-any-return]

        header = words(1)
        size = length = header[0]
        if document.compressor:
            if document.compressor not in _DECOMPRESSORS:
                raise Unreadable(f"{document.compressor[:40]} is not read: save it with zlib or LZMA")
            if _DECOMPRESSORS[document.compressor] is _Lz4:
                vtk_class("vtkIOCore.vtkLZ4DataCompressor", "reading LZ4")  # once, and not for each field
            count, self._block_size, last, *lengths = header = words(3 + header[0])
            size, length = (
                max(count - 1, 0) * self._block_size + (count and (last or self._block_size)),
                sum(lengths),
            )
        start = len(header) * word
        need(start + length)
        check_size(f"'{self.name}'", size, length, document.path)
        if document.compressor:
            self._blocks = np.cumsum([0, *header[3:]])
        self.size, self._bytes = size // self.dtype.itemsize, size
        encoded = -(-start // 3) * 4
        if not raw and stored(encoded - 1, 1) == b"=":  # the header was encoded by itself
            self._take = _from_base64(stored, encoded)
        else:
            self._take = lambda at, count: take(start + at, count)

    def _decoded(self, start: int, stop: int) -> bytes:
        if self._blocks is None:
            return self._take(start, stop - start)
        first, last = start // self._block_size, -(-stop // self._block_size)
        ends = self._blocks[first : last + 1].tolist()
        packed, blocks = memoryview(self._take(ends[0], ends[-1] - ends[0])), []
        for block, (begin, end) in enumerate(pairwise(ends), first):
            expected = min(self._block_size, self._bytes - block * self._block_size)
            unpacker = _DECOMPRESSORS[self.document.compressor or ""]()
            blocks.append(unpacker.decompress(packed[begin - ends[0] : end - ends[0]], expected + 1))
            if len(blocks[-1]) != expected or not unpacker.eof:
                raise Unreadable(
                    f"a block of '{self.name}' does not unpack to its stated size: write it again"
                )
        return b"".join(blocks)[start - first * self._block_size : stop - first * self._block_size]

    def _part(self, start: int, stop: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        values, width = np.empty(max(stop - start, 0), dtype), self.dtype.itemsize
        step = max(_CHUNK_BYTES, 0 if self._blocks is None else self._block_size) // width
        with reading(self.document.path):
            for first in range(start, stop, step):
                last = min(first + step, stop)
                chunk = np.frombuffer(self._decoded(first * width, last * width), self.dtype, last - first)
                if dtype.itemsize < width and int(np.bitwise_or.reduce(chunk)) >> 31 not in (0, -1):
                    raise Unreadable(f"'{self.name}' holds an index over 2**31: write it again")
                values[first - start : last - start] = chunk
        return values

    @cached_property
    def _whole(self) -> NDArray[Any]:
        return self._part(0, self.size, self.dtype.newbyteorder("="))

    @property
    def shape(self) -> tuple[int, ...]:
        if self.components < 1 or self.size % self.components:
            raise Unreadable(
                f"'{self.name}' has {self.size:,} values, no multiple of {self.components} components"
            )
        return (self.size // self.components, self.components) if self.components > 1 else (self.size,)

    def read(self, rows: slice = slice(None)) -> NDArray[Any]:
        if "_whole" in vars(self) or self.size * self.dtype.itemsize <= KEPT_BYTES:
            return self._whole.reshape(self.shape)[rows][..., self._columns]
        start, stop, stride = rows.indices(self.shape[0])
        part = self._part(start * self.components, stop * self.components, self.dtype.newbyteorder("="))
        return part.reshape(-1, *self.shape[1:])[::stride][..., self._columns]

    def indices(self) -> NDArray[Any]:
        """Whole numbers, in half the memory where they fit."""
        dtype = np.dtype(np.int32 if self.size < 2**31 and self.document.size < 2**30 else np.int64)
        if "_whole" in vars(self):
            return self._whole.astype(np.int64)
        if self._blocks is None:
            return self._part(0, self.size, dtype)
        digest = hashlib.sha256(self._take(0, int(self._blocks[-1]))).digest()
        if (found := _unpacked.get(key := (digest, self.dtype, dtype))) is None:
            found = _unpacked[key] = self._part(0, self.size, dtype)
        return found


def _tensor_order(element: Element) -> list[int] | slice:
    """Where a symmetric tensor has each of VTK's components, if its labels say so, as S13 or ZX do."""
    labels = (element.get(f"ComponentName{index}", "")[-2:].lower() for index in range(6))
    pairs = ["".join(sorted(label.translate(str.maketrans("123", "xyz")))) for label in labels]
    wanted = ["xx", "yy", "zz", "xy", "yz", "xz"]
    return (
        [pairs.index(each) for each in wanted]
        if set(pairs) == set(wanted) and pairs != wanted
        else slice(None)
    )


def _from_base64(stored: Take, origin: int) -> Take:
    """Four letters hold three bytes, so any part can be decoded by itself."""

    def take(at: int, count: int) -> bytes:
        first, last = at // 3, -(-(at + count) // 3)
        return binascii.a2b_base64(stored(origin + 4 * first, 4 * (last - first)))[at % 3 : at % 3 + count]

    return take
