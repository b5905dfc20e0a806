"""Tables of named columns, from text, from arrays in a file, or from memory."""

from __future__ import annotations

import os
import re
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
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
from pinneapple_check.readers.npy import read_part
from pinneapple_check.readers.variables import Index, Variable, in_memory
from pinneapple_check.records import Location

_PROBE_MASK = "vtkValidPointMask"
"""ParaView writes NaN where a probe lies outside the mesh, and 0 in this column."""
PIECE_BYTES = 2**21
_LABEL = re.compile(r"(?i)(?:(?:sample|case|run|design|row|sim)[ _-]?(?:id|index|no|number)?|id|idx|index)")

_ATOMIC = {
    "positions": r"pos(itions?)?|coord(inate)?s?|xyz|R",
    "energy": r"(total_|potential_|ref_|dft_)?energ(y|ies)|E",
    "forces": r"(ref_|dft_)?forces?|F",
    "numbers": r"(atomic_)?numbers|Z",
    "cell": r"cell|lattice|box",
}


class Table:
    """The first axis of each column counts rows. From arrays, a column may hold a field in each row."""

    def __init__(
        self,
        variables: Sequence[Variable],
        path: Path | None = None,
        texts: Mapping[str, Sequence[str]] = {},
        lines: NDArray[Any] | None = None,
        preamble: Sequence[str] = (),
        order: Sequence[str] = (),
    ) -> None:
        self.variables, self.path, self.texts, self.lines = variables, path, texts, lines
        self.preamble = preamble
        """The lines above the header."""
        self.aside: Sequence[Variable] = ()
        """The columns of a workbook's other sheets."""
        self.columns = {each.name: np.atleast_1d(each.values).astype(float, copy=False) for each in variables}
        self.units = {each.name: each.unit for each in variables if each.unit}
        widest = max(self.columns.values(), key=lambda column: (column.ndim, len(column)), default=())
        self.rows = len(widest)
        self.order = list(order or (*self.columns, *texts))
        """The names of all columns, of numbers and of text."""
        self.curves: Mapping[str, Sequence[str]] = {}
        """The columns that `with_curves` added, each with those that it was made of."""

    def find(self, name: str) -> str | None:
        """The stored name that `name` means, whatever its case and spacing, or of atoms its synonym."""
        meant = (own for role, own in self.atomic.items() if re.fullmatch(_ATOMIC[role], name, re.IGNORECASE))
        return find_name(name, self.columns) or next(meant, None)

    @cached_property
    def atomic(self) -> dict[str, str]:
        """The column for each role, if this is the table of an interatomic potential."""
        if not any(column.shape[2:] in ((2,), (3,)) for column in self.columns.values()):
            return {}
        # The total energy comes last, and so wins over that of each atom.
        names = sorted(self.columns, key=lambda name: -self.columns[name].size)
        found = {
            role: n for n in names for role, own in _ATOMIC.items() if re.fullmatch(own, n, re.IGNORECASE)
        }
        has_points = "positions" in found and self.columns[found["positions"]].shape[2:] in ((2,), (3,))
        return found if has_points and "energy" in found else {}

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
        return Table(in_memory(source), texts=_texts_in(source), order=list(map(str, _names_in(source))))
    from pinneapple_check.readers.formats import array_opener, format_of

    path = Path(source).absolute()
    if opener := array_opener(path):
        return Table(shortened([each for each in opener(path) if not each.unread]), path)
    with reading(path):
        format = format_of(path)
        if format and format.title == "Tecplot":
            return Table(format.load("joined")(format.load("read_zones")(path)), path)
        table: Table = format.load()(path) if format and format.holds == "table" else read_text(path)
        return table


def _names_in(source: Any) -> Iterable[Any]:
    return getattr(getattr(source, "dtype", None), "names", None) or list(source.keys())


def _texts_in(source: Any) -> dict[str, list[str]]:
    columns = {name: source[name] for name in _names_in(source)}
    lists = {str(name): each for name, each in columns.items() if np.ndim(each) == 1 and len(each)}
    return {name: list(map(str, each)) for name, each in lists.items() if isinstance(next(iter(each)), str)}


def without_labels(names: Iterable[str]) -> list[str]:
    """A running number makes every sample distinct, and so would hide repeats and leaks."""
    names = list(names)
    return [name for name in names if not _LABEL.fullmatch(name)] or names


def numbered_columns(names: Iterable[str]) -> dict[str, list[str]]:
    """The columns T_0, T_1, ... of a curve, under T. They may count from 1."""
    groups: dict[str, dict[int, str]] = {}
    for name in (names := list(names)):
        if found := re.fullmatch(r"(.*?[^\W\d_].*?)(?:[_ .]?(\d{1,6})|\[(\d{1,6})\])", name):
            groups.setdefault(found[1], {})[int(found[2] or found[3])] = name
    return {
        stem: [group[number] for number in sorted(group)]
        for stem, group in groups.items()
        if stem not in names and min(group) < 2 and len(group) == max(group) - min(group) + 1 > 1
    }


def with_curves(table: Table) -> Table:
    """The table with one more column for each curve, which has the unit and the digits of its first."""
    stored = {each.name: each for each in table.variables if each.shape == (table.rows,)}
    curves = [
        Variable.of(
            stem,
            np.column_stack([table.columns[name] for name in names]),
            unit=stored[names[0]].unit,
            digits=stored[names[0]].digits,
        )
        for stem, names in numbered_columns(stored).items()
        if stem not in table.columns
    ]
    if not curves:
        return table
    whole = Table(
        [*table.variables, *curves], table.path, table.texts, table.lines, table.preamble, table.order
    )
    whole.curves = {each.name: numbered_columns(stored)[each.name] for each in curves}
    return whole


def read_text(path: Path) -> Table:
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise Unreadable(f"a text table may have {MAX_TEXT_BYTES >> 30} GiB at most: save it as .npz")
        data = path.read_bytes()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise Unreadable("this is a workbook or an archive, not text: give it its own suffix")
        table = parse_table(decode(data), path)
        _require_all_nodes(table)
        return table


def _require_all_nodes(table: Table) -> None:
    """COMSOL's header counts the rows."""
    stated = re.search(r"(?m)^% Nodes[:,;\s]+(\d{1,18})\b", "\n".join(table.preamble))
    if stated and table.rows < int(stated[1]):
        message = f"it has {table.rows:,} rows, and its header counts {int(stated[1]):,} nodes"
        raise Unreadable(f"{message}: export it again or, if rows were taken out on purpose, correct that")


def open_columns(path: Path) -> Sequence[Variable]:
    """The numbers of a text table of any length. A long one is parsed in pieces, into a temporary file."""
    from pinneapple_check.readers.formats import format_of

    if (format := format_of(path)) and format.title != "text":
        return read_table(path).variables
    with reading(path), path.open("rb") as file:
        head = file.read(PIECE_BYTES) + file.readline(PIECE_BYTES)
        if not file.peek(1) or b"\0" in head or not head.endswith(b"\n"):
            return read_text(path).variables
        first = parse_table(decode(head), path)
        assert first.lines is not None
        above = b"".join(head.splitlines(keepends=True)[: first.lines[0] - 1])
        spool, numbers, skipped = tempfile.TemporaryFile(), [], 0  # noqa: SIM115 (lives as long as the columns)
        piece = head[len(above) :]
        while piece.strip():
            table = _later_piece(above + piece, skipped, list(first.columns), path)
            absent = [each.filled(()) if each.filled else np.zeros(table.rows) for each in table.variables]
            spool.write(
                np.column_stack(
                    [*table.columns.values(), np.packbits(np.transpose(absent) > 0, axis=1)]
                ).tobytes()
            )
            numbers.append((np.asarray(table.lines) + skipped).astype(np.uint32))
            skipped += piece.count(b"\n")
            piece = file.read(PIECE_BYTES) + file.readline(PIECE_BYTES)
    lines, width = np.concatenate(numbers), len(first.columns)
    shape = (len(lines), width + -(-width // 8))

    def cells(column: int, index: Index) -> NDArray[Any]:
        return read_part(spool, 0, np.dtype(float), shape, (*(index or (slice(None),)), column))

    def filled(column: int, index: Index) -> NDArray[Any]:
        return cells(width + column // 8, index).astype(np.uint8) & (128 >> column % 8) > 0

    weakref.finalize(cells, spool.close)
    return [
        each._replace(shape=shape[:1], read=partial(cells, at), filled=partial(filled, at), lines=lines)
        for at, each in enumerate(first.variables)
    ]


def _later_piece(data: bytes, skipped: int, names: Sequence[str], path: Path) -> Table:
    """Empty lines in place of the `skipped` ones give an error its true line."""
    try:
        table = parse_table(decode(data), path)
    except Unreadable:
        parse_table("\n" * skipped + decode(data), path)
        raise
    if list(table.columns) != list(names):
        raise Unreadable(f"a column turns from numbers to text, or back, after line {skipped:,}: correct it")
    return table


def parse_table(text: str, path: Path | None = None) -> Table:
    sheet = delimited.parse(text)
    location = Location(str(path), int(sheet.lines[0])) if path else None
    variables: dict[str, Variable] = {}
    texts, order = {}, []
    headings = {heading: split_heading(heading) for heading, *_ in sheet.columns}
    uses = Counter(name for name, _ in set(headings.values()))
    outside = next((values == 0 for heading, values, *_ in sheet.columns if heading == _PROBE_MASK), None)
    for heading, values, digits in sheet.columns:
        name, unit = headings[heading]
        if unit and uses[name] > 1:  # SU2's rms[Rho] and rms[RhoU], or a temperature in two units
            name, unit = heading.strip(), None
        if not name or name.startswith("Unnamed: "):  # a data frame's index, or a trailing separator
            continue
        order.append(name)
        if values.dtype.kind != "f":
            texts[name] = values.tolist()
        elif name in variables and not np.array_equal(variables[name].values, values, equal_nan=True):
            raise Unreadable(f"two columns are named '{name}': rename one", line=len(sheet.preamble) + 1)
        else:
            filled = None if outside is None else (outside & np.isnan(values)).__getitem__
            details = {"unit": unit, "filled": filled, "digits": digits, "lines": sheet.lines}
            variables[name] = Variable.of(name, values, location=location, **details)
    return Table(
        list(variables.values()), path, texts, sheet.lines, sheet.preamble, list(dict.fromkeys(order))
    )
