"""Tables of named columns, from text, from arrays in a file, or from memory."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import DeclarationError, Key, Unreadable, nearest
from pinneapple_check.files import decode
from pinneapple_check.readers import delimited
from pinneapple_check.readers.groups import shortened
from pinneapple_check.readers.limits import MAX_TEXT_BYTES, reading
from pinneapple_check.readers.names import find_name, split_heading
from pinneapple_check.readers.variables import Variable, in_memory
from pinneapple_check.records import Location


class Table:
    """The first axis of each column counts rows. From arrays, a column may hold a field in each row."""

    def __init__(
        self,
        variables: Sequence[Variable],
        path: Path | None = None,
        texts: Mapping[str, Sequence[str]] = {},
        lines: NDArray[Any] | None = None,
        preamble: Sequence[str] = (),
    ) -> None:
        self.variables, self.path, self.texts, self.lines = variables, path, texts, lines
        self.preamble = preamble
        """The lines above the header."""
        self.columns = {each.name: np.atleast_1d(each.values).astype(float, copy=False) for each in variables}
        self.units = {each.name: each.unit for each in variables if each.unit}
        widest = max(self.columns.values(), key=lambda column: (column.ndim, len(column)), default=())
        self.rows = len(widest)

    def find(self, name: str) -> str | None:
        """The stored name that `name` means, whatever its case and spacing."""
        return find_name(name, self.columns)

    def column(self, name: str, key: Key = ()) -> NDArray[np.float64]:
        """`key` is the declaration that asks for the column."""
        source = self.path.name if self.path else "the table"
        if (stored := self.find(name)) is None:
            hint = "it holds text" if find_name(name, self.texts) else nearest(name, self.columns)
            raise DeclarationError(f"{source} has no column of numbers '{name}'; {hint}", key)
        if len(column := self.columns[stored]) != self.rows:
            raise DeclarationError(f"'{stored}' has {len(column)} rows, and {source} has {self.rows}", key)
        return column

    def location(self, row: int = 0) -> Location | None:
        if self.path is None:
            return None
        return Location(str(self.path), 1 if self.lines is None else int(self.lines[row]))


def read_table(source: Any) -> Table:
    """A text table, a file of arrays, or columns in memory."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return Table(in_memory(source))
    from pinneapple_check.readers.formats import array_opener

    path = Path(source).absolute()
    if opener := array_opener(path):
        return Table(shortened(opener(path)), path)
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise Unreadable(f"a text table may have {MAX_TEXT_BYTES >> 30} GiB at most: save it as .npz")
        data = path.read_bytes()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise Unreadable("this is a workbook or an archive, not text: save it as CSV")
        return parse_table(decode(data), path)


def parse_table(text: str, path: Path | None = None) -> Table:
    try:
        sheet = delimited.parse(text)
    except csv.Error as error:
        raise Unreadable(f"not a table ({error}): save it as CSV") from None
    location = Location(str(path), int(sheet.lines[0])) if path else None
    variables: dict[str, Variable] = {}
    texts = {}
    for heading, values, absent, digits in sheet.columns:
        name, unit = split_heading(heading)
        if not name or name.startswith("Unnamed: "):  # a data frame's index, or a trailing separator
            continue
        if values.dtype.kind != "f":
            texts[name] = values.tolist()
        elif name in variables and not np.array_equal(variables[name].values, values, equal_nan=True):
            raise Unreadable(f"two columns are named '{name}': rename one", line=len(sheet.preamble) + 1)
        else:
            filled = None if absent is None else absent.__getitem__
            details = {"unit": unit, "filled": filled, "digits": digits, "lines": sheet.lines}
            variables[name] = Variable.of(name, values, location=location, **details)
    return Table(list(variables.values()), path, texts, sheet.lines, sheet.preamble)
