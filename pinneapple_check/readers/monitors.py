"""The histories that OpenFOAM's function objects write: forces, coefficients, probes and the like."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Result
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import MAX_TEXT_BYTES
from pinneapple_check.readers.names import find_name, split_heading
from pinneapple_check.readers.numerals import significant_digits
from pinneapple_check.readers.variables import Variable
from pinneapple_check.records import Location

_SIGNATURE = re.compile(rb"(?m)\A(?:\xef\xbb\xbf)?# Probe 0 +\(|^# Time *\t")
_BRACKETS = re.compile(
    rb'(?mi)^(?:\xef\xbb\xbf)?"?(?:#|(?:t|time|iter[a-z]*|step)\b).*+\s*+'
    rb'^[-+.,\de]++[ \t,;"]*+\(++ *+[-+.\de]++[ ,;]++[-+.\d]'
)
"""A time and a vector, under a heading: as written, or as a spreadsheet saves that."""
_HEADING = re.compile(r"\s*([^\s(]*)(\((?:[^()]|\([^()]*\))*\))?\S*(\s+\[[^\]]*\])?")
_TOKEN = re.compile(r"[()]|[^\s()]+(?:\([^\s()]*\))?")
_NUMBER = re.compile(r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)|N/A", re.IGNORECASE)
_COMPONENTS = {3: "x y z", 6: "xx xy xz yy yz zz", 9: "xx xy xz yx yy yz zx zy zz"}
_OUTSIDE = 1e299
"""A probe outside the mesh reads minus ten times this."""


class Monitor(NamedTuple):
    name: str
    values: NDArray[Any]
    """`(rows,)` or `(rows, components)`."""

    def scalars(self) -> Iterator[tuple[str, NDArray[Any]]]:
        if self.values.ndim == 1:
            yield self.name, self.values
            return
        count = self.values.shape[1]
        suffixes = _COMPONENTS[count].split() if count in _COMPONENTS else map(str, range(count))
        yield from zip((f"{self.name}_{each}" for each in suffixes), self.values.T, strict=True)


class Sheet(NamedTuple):
    times: NDArray[Any]
    monitors: list[Monitor]
    labels: list[str] | None
    """The patch or field that each row is about, where one time has several rows."""
    lines: NDArray[Any]
    digits: int | None
    bracketed: bool


def is_monitor_file(path: Path) -> bool:
    """Probes are named after their field, and so have no suffix to go by. A plain table needs brackets."""
    with path.open("rb") as file:
        start = file.read(2**14)
    return bool(
        _BRACKETS.search(start) or (path.suffix.lower() not in (".csv", ".tsv") and _SIGNATURE.search(start))
    )


def read_monitors(path: Path, layout: Layout) -> Result:
    from pinneapple_check.readers.points import from_columns, read_rows

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"a history may have {MAX_TEXT_BYTES >> 30} GiB at most: write it less often", path)
    sheet = read_sheet(path)
    if sheet.labels and not sheet.bracketed:
        return read_rows(path, layout)
    location = Location(str(path), int(sheet.lines[0]))
    columns = [("t", sheet.times)]
    for monitor in sheet.monitors:
        # A component that is only round-off should be judged by its vector, unless it is asked for.
        parts = dict(monitor.scalars())
        asked = dict.fromkeys(filter(None, (find_name(name, parts) for name in layout.wanted)))
        columns += {monitor.name: monitor.values, **{name: parts[name] for name in asked}}.items()
    details: dict[str, Any] = {"location": location, "lines": sheet.lines, "digits": sheet.digits}
    variables = [
        Variable.of(name, values, unit=unit, meaning="monitor", **details)
        for heading, values in columns
        for name, unit in [split_heading(heading)]
    ]
    return from_columns(variables, layout)


def read_sheet(path: Path, every: int = 1, growing: bool = False) -> Sheet:
    """Of `every` so many rows. The last line of a file that may be `growing` need not be whole."""
    header, rows, lines = [], [], []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        numbered = enumerate(file, 1)
        for first in numbered:
            if re.match(r"\s*[-+.\d]", first[1]):
                break
            header.append(first[1].strip().lstrip('"#').strip())
        else:
            raise Unreadable("the history has no row yet: run the solver", path)
        for line, row in islice(chain([first], numbered), 0, None, every):
            if row.strip() and row[0] != "#" and (row[-1] == "\n" or not growing):
                rows.append(row)
                lines.append(line)
    if rows and re.search('[,;"]', rows[0]) and "(" in rows[0]:
        has_decimal_commas = "." not in rows[0] and bool(re.search("[;\t]", rows[0]))
        rows = [row.translate(str.maketrans(',;"', ".  " if has_decimal_commas else "   ")) for row in rows]
        header = [re.sub('[,;"]', " ", line).strip() for line in header]
    cells = _cells(rows[0]) if rows else []
    if len(cells) < 2 or not _NUMBER.fullmatch(cells[0][0]):
        raise Unreadable("expected a time and its values: correct the row", path, first[0])
    words = [word for cell in cells for word in cell]
    headings = _headings(header, cells, path)
    cells = cells if len(headings) == len(cells) else [[word] for word in words]
    numeric = [at for at, word in enumerate(words) if _NUMBER.fullmatch(word)]
    plain = [_without_brackets(row) for row in rows] if len(numeric) < len(words) else None
    table = _numbers(plain or rows, numeric, len(words), lines, path)
    monitors, at = [], 1
    for heading, cell in zip(headings[1:], cells[1:], strict=True):
        count = sum(bool(_NUMBER.fullmatch(word)) for word in cell)
        monitors += _monitors(heading, table[:, at : at + count]) if count else []
        at += count
    is_labelled = plain and 1 not in numeric and headings[1].lower() in ("patch", "field")
    return Sheet(
        table[:, 0],
        [each for each in monitors if not (each.values < -_OUTSIDE).all()],
        [row.split()[1] for row in plain] if plain and is_labelled else None,
        np.array(lines),
        significant_digits(" ".join(rows[-20:]).replace("(", " ").replace(")", " ")),
        any(len(cell) > 1 for cell in cells),
    )


def _cells(row: str) -> list[list[str]]:
    """The words of each column: one, or all that a pair of brackets holds."""
    cells: list[list[str]] = []
    depth = 0
    for token in _TOKEN.findall(row):
        if not depth:
            cells.append([])
        depth = max(0, depth + (token == "(") - (token == ")"))
        cells[-1] += [token] * (token not in "()")
    return [cell for cell in cells if cell]


def _without_brackets(row: str) -> str:
    """Those of a name, such as `mag(U)`, stay."""
    return " ".join(token for token in _TOKEN.findall(row) if token not in "()")


def _headings(header: Sequence[str], cells: Sequence[Sequence[str]], path: Path) -> list[str]:
    if header and header[0].startswith("Probe"):
        return ["Time", *(f"{path.name}_probe{index}" for index in range(len(cells) - 1))]
    line = next((each for each in reversed(header) if each.startswith("Time")), "") or next(
        filter(None, reversed(header)), ""
    )
    by_tab = [each.strip() for each in line.split("\t") if each.strip()]
    by_space = [found[0].strip() for found in _HEADING.finditer(line[:100_000]) if found[0].strip()]
    for count, headings in product((len(cells), sum(map(len, cells))), (by_tab, by_space)):
        if len(headings) == count:  # a name for each column, or for each number
            return headings
    problem = f"the first row has {len(cells)} columns under {len(by_space)} names"
    raise Unreadable(f"{problem}: correct the header", path, max(len(header), 1))


def _numbers(rows: Sequence[str], wanted: Sequence[int], width: int, lines: Sequence[int], path: Path) -> Any:
    plain = [row.replace("N/A", "nan") for row in rows]
    if len(wanted) == width:
        plain = [row.replace("(", " ").replace(")", " ") for row in plain]
    for row, line in zip(plain, lines, strict=True):
        if (count := len(row.split())) != width:
            raise Unreadable(f"line {line} has {count} values, and the first {width}: correct it", path, line)
    try:
        return np.loadtxt(plain, usecols=wanted, comments=None, ndmin=2)
    except ValueError as error:
        row_of_error = re.search(r"at row (\d+)", str(error))
        line = lines[min(int(row_of_error[1]) if row_of_error else 0, len(lines) - 1)]
        raise Unreadable(f"line {line} holds a word among its numbers: correct it", path, line) from None


def _monitors(heading: str, values: NDArray[Any]) -> list[Monitor]:
    """`(total_x total_y total_z)` is one vector, and `forces(pressure viscous)` two."""
    count = values.shape[1]
    name, _, inside = heading.removesuffix(")").partition("(")
    parts = inside.split()
    if len(parts) > 1 and count == 3 * len(parts):
        vectors = np.split(values, len(parts), axis=1)
        return [Monitor(f"{name}_{part}", each) for part, each in zip(parts, vectors, strict=True)]
    if len(parts) == count > 1 and not name:
        return [Monitor(parts[0].rpartition("_")[0] or parts[0], values)]
    return [Monitor(heading, values if count > 1 else values[:, 0])]
