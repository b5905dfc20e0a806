"""Every pickle in a file, found by content, through compression and inside archives."""

from __future__ import annotations

import bz2
import gzip
import json
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from pinneapple_check.errors import blame_machine
from pinneapple_check.files import placeholder
from pinneapple_check.integrity.exports import code_in_export
from pinneapple_check.integrity.pickles import MAX_NESTING, Global, PickleWalk, Unparsable
from pinneapple_check.model_formats import is_pickled

FREE_BYTES, BYTES_PER_BYTE = 2**28, 100
"""A file may unpack to 256 MiB and 100 times its size."""
FREE_OPCODES, OPCODES_PER_BYTE = 10**6, 10
MAX_TEXT_BYTES = 2**28
_PIECE = 2**20
_TORCH_MAGIC, _TORCH_PICKLES = 0x1950A86A20F9469CFC6C, 5
"""`torch.save` once wrote this number and four more pickles, then raw tensors."""
_DAMAGE = (
    MemoryError,
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


class _PastLimit(Exception):
    pass


class Scan:
    """`names` gives each name that loading would import, with the member that has it."""

    def __init__(self, stream: IO[bytes], file_name: str) -> None:
        self.names: dict[Global, str] = {}
        self.faults: list[str] = []
        """Why some part cannot be judged, or is code."""
        self.holds_objects = False
        size = stream.seek(0, os.SEEK_END)
        self._bytes_left = FREE_BYTES + BYTES_PER_BYTE * size
        self._opcodes_left = FREE_OPCODES + OPCODES_PER_BYTE * size
        try:
            self._content(stream, (), is_pickled(file_name), zipfile.is_zipfile(stream))
        except _PastLimit as error:
            self.faults.append(str(error))

    def _content(self, stream: IO[bytes], place: tuple[str, ...], strict: bool, is_zip: bool = False) -> None:
        """Unless `strict`, these may be any data, and only what proves to be a pickle counts."""
        if len(place) > MAX_NESTING:
            raise _PastLimit(f"archives nest over {MAX_NESTING} deep")
        try:
            stream.seek(0)
            head = stream.read(512)
            if head and (cause := placeholder(head)):
                raise Unparsable(cause)
            is_zip, is_tar = is_zip or head.startswith(b"PK\x03\x04"), head[257:262] == b"ustar"
            pieces = _decompressor(head)
            # One file can be valid in two formats, so each is followed.
            stream.seek(0)
            self._pickles(
                stream, place, strict and not (is_zip or is_tar or pieces or head[:6] == b"\x93NUMPY")
            )
            if head.startswith(b"\x93NUMPY"):
                self._array(stream, head, place)
            if pieces:
                stream.seek(0)
                with self._spooled(pieces(stream)) as plain:
                    self._content(plain, (*place, ""), strict, zipfile.is_zipfile(plain))
            if is_zip or is_tar:
                strict = True
                self._archive(stream, place, is_zip, is_tar)
        except (Unparsable, tarfile.TarError, *_DAMAGE) as error:
            blame_machine(error, "unpack a file to scan it")
            if strict:
                self._fault(
                    place, str(error) if isinstance(error, Unparsable) else f"it is damaged ({error})"
                )

    def _fault(self, place: tuple[str, ...], text: str) -> None:
        self.faults.append(f"in {_shown(place)}, {text}" if any(place) else text)

    def _pickles(self, stream: IO[bytes], place: tuple[str, ...], strict: bool) -> None:
        count, last = 0, None
        while count != last and (_has_more(stream) or (strict and not count)):
            walk = PickleWalk(stream, self._spend_opcode)
            try:
                if walk.run() == _TORCH_MAGIC and not count:
                    last = _TORCH_PICKLES
            except Unparsable as error:
                if strict or walk.is_pickle:
                    self._fault(place, str(error))
                return
            finally:
                if strict or walk.is_pickle:
                    self._found(walk.names, place)
            count += 1

    def _found(self, names: Any, place: tuple[str, ...]) -> None:
        self.holds_objects = True
        for name in names:
            self.names.setdefault(name, _shown(place))

    def _array(self, stream: IO[bytes], head: bytes, place: tuple[str, ...]) -> None:
        """In a `.npy` file of objects, a pickle follows the header."""
        start = stream.seek(10 if head[6:7] == b"\x01" else 12)
        stream.read(min(int.from_bytes(head[8:start], "little"), _PIECE))
        self._pickles(stream, place, strict=b"'|O'" in head)

    def _archive(self, stream: IO[bytes], place: tuple[str, ...], is_zip: bool, is_tar: bool) -> None:
        if isinstance(stream, zipfile.ZipExtFile):  # which would unpack anew for each step back
            stream.seek(0)
            with self._spooled(_pieces(stream)) as copy:
                self._archive(copy, place, is_zip, is_tar)
            return
        if is_zip:
            with zipfile.ZipFile(stream) as archive:
                self._zip(archive, place)
        if is_tar:
            stream.seek(0)
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                for member in (member for member in tar if member.isfile()):
                    self._spend_bytes(member.size)
                    self._member(tar.extractfile(member), member.name, place)

    def _zip(self, archive: zipfile.ZipFile, place: tuple[str, ...]) -> None:
        self._spend_bytes(sum(member.file_size for member in archive.infolist()))
        defined: set[Global] = set()
        earlier = set(self.names)
        for member in archive.infolist():
            name = member.filename
            with archive.open(member) as stream:
                self._member(stream, name, place)
            if source := re.fullmatch(r"[^/]*/code/(__torch__(?:/\w+)*)\.py", name):
                found = re.findall(rb"(?m)^(?:class|def) (\w+)", _text(archive, member))
                defined.update(Global(source[1].replace("/", "."), each.decode()) for each in found)
            elif name == "schema.json":
                self._found(_skops_names(_text(archive, member)), (*place, name))
            elif re.search(r"(^|/)(models/[^/]*|serialized_exported_program)\.json$", name):
                for text in code_in_export(_text(archive, member)):
                    self._fault((*place, name), text)
            elif "/aotinductor/" in name:
                self._fault((*place, name), "it holds compiled code")
        for each in defined - earlier:
            self.names.pop(each, None)

    def _member(self, stream: Any, name: str, place: tuple[str, ...]) -> None:
        self._content(stream, (*place, name), is_pickled(name))

    def _spooled(self, pieces: Iterator[bytes]) -> IO[bytes]:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        try:
            for piece in pieces:
                self._spend_bytes(len(piece))
                copy.write(piece)
        except BaseException:
            copy.close()
            raise
        return copy

    def _spend_bytes(self, amount: int) -> None:
        self._bytes_left -= amount
        if self._bytes_left < 0:
            raise _PastLimit(f"it unpacks to over {FREE_BYTES >> 20} MiB and {BYTES_PER_BYTE} times its size")

    def _spend_opcode(self) -> None:
        self._opcodes_left -= 1
        if self._opcodes_left < 0:
            raise _PastLimit(f"it has over {FREE_OPCODES:,} opcodes and {OPCODES_PER_BYTE} for each byte")


def _shown(place: tuple[str, ...]) -> str:
    return "/".join(filter(None, place))


def _has_more(stream: Any) -> bool:
    if hasattr(stream, "peek"):
        return bool(stream.peek(1))
    return bool(stream.read(1)) and stream.seek(-1, os.SEEK_CUR) >= 0


def _pieces(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(_PIECE), b"")


def _inflate(stream: IO[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(2**16)
        if not (piece := inflater.decompress(packed, _PIECE)) and not packed:
            raise EOFError("the compressed data end early")
        yield piece


def _decompressor(head: bytes) -> Callable[[IO[bytes]], Iterator[bytes]] | None:
    if head.startswith(b"\x1f\x8b"):
        return lambda stream: _pieces(gzip.GzipFile(fileobj=stream, mode="rb"))
    if head.startswith(b"BZh"):
        return lambda stream: _pieces(bz2.BZ2File(stream))
    if head.startswith((b"\xfd7zXZ", b"\x5d\x00\x00")):
        return lambda stream: _pieces(lzma.LZMAFile(stream))
    if head[:1] == b"\x78" and int.from_bytes(head[:2]) % 31 == 0:
        return _inflate
    if head.startswith((b"\x04\x22\x4d\x18", b"\x28\xb5\x2f\xfd")):
        raise Unparsable("it is packed with LZ4 or Zstandard, and not with zlib, gzip, bzip2 or xz")
    return None


def _text(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_TEXT_BYTES:
        raise _PastLimit(f"{member.filename} is over {MAX_TEXT_BYTES >> 20} MiB")
    return archive.read(member)


def _skops_names(schema: bytes) -> list[Global]:
    """skops names classes and functions in JSON, where a pickle has opcodes."""
    names: list[Global] = []

    def note(node: dict[str, Any]) -> None:
        for module, name in (("__module__", "__class__"), ("module_path", "function")):
            if isinstance(node.get(module), str):
                names.append(Global(node[module], str(node.get(name))))

    json.loads(schema, object_hook=note)
    return names
