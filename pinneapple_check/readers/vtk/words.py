"""The words and arrays of a legacy `.vtk` file. As in VTK, text may break its lines anywhere."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.numerals import parse_numbers, significant_digits

_TYPES = {
    "char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2", "unsigned_short": "u2",
    "int": "i4", "unsigned_int": "u4", "long": "i8", "unsigned_long": "u8", "vtkidtype": "i4",
    "vtktypeint8": "i1", "vtktypeuint8": "u1", "vtktypeint16": "i2", "vtktypeuint16": "u2",
    "vtktypeint32": "i4", "vtktypeuint32": "u4", "vtktypeint64": "i8", "vtktypeuint64": "u8",
    "float": "f4", "double": "f8", "bit": "u1",
}  # fmt: skip
TEXT_TYPES = ("string", "utf8_string", "variant")
_HEAD = re.compile(rb"\s*+# *vtk DataFile[^\n]*\n(?:[^\n]*\n)?\s*+(ASCII|BINARY)(?=\s)", re.IGNORECASE)
_WORD = re.compile(rb"[\0- ]*+([^\0- ]*+)")
_COMMENTS = re.compile(rb"(?:[\0- ]*+#[^\n]*+)*+")
_LINE = re.compile(rb"[^\n]*+\n?")
_BLANK_LINE = re.compile(rb"\n\r?\n|\Z")
_UNIT = re.compile(rb"NAME UNITS_LABEL LOCATION \w+\s+DATA (\S+)")
_KEYWORD = re.compile(r"(?<!\S)(?!INFINITY)[A-Z_]{4}")
_WINDOW_BYTES = 2**20


class Words:
    def __init__(self, data: bytes) -> None:
        if not (head := _HEAD.match(data := data.removeprefix(b"\xef\xbb\xbf"))):
            raise Unreadable("it does not start with '# vtk DataFile', a title, and ASCII or BINARY")
        self.data, self.at, self.binary = data, head.end(), head[1].upper() == b"BINARY"
        self.digits: int | None = None
        """Of the last array."""

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        found = pattern.search(self.data, self.at)
        assert found
        self.at = found.end()
        return found

    def word(self) -> str:
        """Empty at the end of the file."""
        return self._match(_WORD)[1][:1000].decode(errors="replace")

    def keyword(self) -> str:
        """The next word that is in no comment."""
        self._match(_COMMENTS)
        return self.word().upper()

    def take(self, keyword: str) -> bool:
        """Pass over `keyword` if it comes next."""
        before = self.at
        if not (found := self.word().upper() == keyword):
            self.at = before
        return found

    def count(self) -> int:
        if not (word := self.word()).isdecimal():
            found = f"'{word[:40]}' stands" if word else "the file ends"
            raise Unreadable(f"{found} where a count should be: write it again")
        return int(word)

    def optional_count(self, default: int) -> int:
        """One that may end this line."""
        return self.count() if self.data[self.at : self.at + 80].lstrip(b" \t")[:1].isdigit() else default

    def numbers(self, name: str, count: int, kind: str) -> NDArray[Any]:
        if (kind := kind.lower()) not in _TYPES:
            raise Unreadable(f"'{name}' is of type '{kind[:20]}', which is not read: save it as VTK XML")
        dtype = np.dtype(_TYPES[kind])
        if not self.binary:
            text = self._text(count)
            if keyword := _KEYWORD.search(text, max(0, len(text) - _WINDOW_BYTES // 64)):
                text = text[: keyword.start()]  # too few values: the next section was reached
            values = parse_numbers(text, dtype, name)
            self.digits = significant_digits(text) if dtype.kind == "f" else None
        elif kind == "bit":
            values = np.unpackbits(self._bytes(-(-count // 8), dtype))[:count]
        else:
            values = self._bytes(count, dtype)
        if len(values) != count:
            raise Unreadable(f"'{name}' should have {count:,} values and has {len(values):,}: write it again")
        return values.astype(dtype, copy=False)

    def _bytes(self, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        held = (len(self.data) - self._match(_LINE).end()) // dtype.itemsize
        values = np.frombuffer(self.data, dtype.newbyteorder(">"), min(count, held), self.at)
        self.at += values.nbytes
        return values

    def _text(self, count: int) -> str:
        """The next `count` words."""
        start = self.at
        while count and self.at < len(self.data):
            window = self.data[self.at : self.at + min(_WINDOW_BYTES, 32 * count) + 1]
            blank = np.frombuffer(window, np.uint8) <= ord(" ")
            ends = np.flatnonzero(blank[1:] > blank[:-1])[:count]
            count -= len(ends)
            self.at += max(len(window) - 1, 1) if count else int(ends[-1]) + 1
        return self.data[start : self.at].decode(errors="replace")

    def skip_texts(self, name: str, count: int, kind: str) -> None:
        """Each has a line or, in a binary file, follows its length, whose first two bits give its width."""
        self._match(_LINE)
        for _ in range(count):
            if self.at >= len(self.data):
                raise Unreadable(f"it ends inside '{name}': write it again")
            if self.binary and kind.lower() != "variant":
                width = 8 >> (self.data[self.at] >> 6)
                self.at += width + int.from_bytes(self.data[self.at : self.at + width]) % 2 ** (8 * width - 2)
            else:
                self._match(_LINE)

    def metadata(self, components: int) -> str | None:
        """Pass over what may follow an array, and give the unit in it. A component's name may be empty."""
        if not self.take("METADATA"):
            return None
        if self.take("COMPONENT_NAMES"):
            self.skip_texts("COMPONENT_NAMES", components, "variant")
            self.at -= 1
        start = self.at
        unit = _UNIT.search(self.data, start, self._match(_BLANK_LINE).end())
        return unquote(unit[1]) if unit else None
