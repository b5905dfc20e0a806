"""Which undeclared files are worth a scan for pickles. Only their first bytes are read."""

from __future__ import annotations

import bz2
import contextlib
import lzma
import re
import zlib
from pathlib import Path

from pinneapple_check.model_formats import model_formats

_HEAD_BYTES = 4096
_PICKLE = re.compile(
    rb"\x80[\x02\x03][(c\]}\x8a]|\x80[\x04\x05]\x95.{4}\x00{4}"  # protocols 2 to 5
    rb"|(?:\([dl]p0\n.{0,200}?|\()?[ci][\w.]+\n[\w.]+\n(?:p\d|q[\x00-\x09]|\()"  # older ones, at an import
    rb"|PK\x03\x04.{26}[^\x00]{0,255}\.pkl",
    re.DOTALL,
)


def is_model_file(path: Path) -> bool:
    """By its name, also under a compressor's suffix, or else by its content."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if suffixes[-1:] and suffixes[-1] in (".gz", ".z", ".bz2", ".xz", ".lzma"):
        suffixes.pop()
    if suffixes[-1:] and (known := model_formats().get(suffixes[-1])) and known.scanned:
        return True
    try:
        with path.open("rb") as file:
            return bool(_PICKLE.match(_unpacked(file.read(_HEAD_BYTES))))
    except OSError:
        return False


def _unpacked(head: bytes) -> bytes:
    """The start of what a compressor holds. bzip2 gives nothing before the end of its first block."""
    with contextlib.suppress(zlib.error, lzma.LZMAError, OSError):
        if head.startswith((b"\x1f\x8b", b"\x78")):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, _HEAD_BYTES)
        if head.startswith((b"\xfd7zXZ", b"\x5d\x00\x00")):
            return lzma.LZMADecompressor().decompress(head, _HEAD_BYTES)
        if head.startswith(b"BZh"):
            return bz2.BZ2Decompressor().decompress(head, _HEAD_BYTES)
    return head
