"""Text tables as people save them: finding the separator, the header and the rows of numbers."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.numerals import ABSENT, decimal_mark, is_number, significant_digits, to_number

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = ("#", "%", "//")
_PROBE = 200
"""Lines that settle the separator and the digits."""
_FOOTER = re.compile(r"(?:grand |sub)?totals?\b|sum\b|mean\b|average\b", re.IGNORECASE)


class Column(NamedTuple):
    heading: str
    values: NDArray[Any]
    """Floats, or text."""
    absent: NDArray[Any] | None = None
    digits: int | None = None


class Sheet(NamedTuple):
    columns: list[Column]
    lines: NDArray[Any]
    """Of each row, from 1."""
    preamble: list[str]


def parse(text: str) -> Sheet:
    lines = re.split(r"\r*\n|\r", text.rstrip("\x1a\0").replace("\N{ZERO WIDTH NO-BREAK SPACE}", ""))
    numbers = [index for index, line in enumerate(lines) if line.strip(' \t,;|"\xa0')]
    content = [index for index in numbers if not _is_comment(lines[index])]
    separator = _separator([lines[index] for index in content[:: max(1, len(content) // _PROBE)]])
    first = _first_row(lines, content, separator)
    above = [index for index in numbers if index < first]
    rows = [index for index in content if index >= first]
    width = len(_trimmed(_split(lines[first], separator)))
    headings, header = _headings(lines, above, separator, width)
    if len(headings) == 1 and separator == ",":  # one column: its commas are decimal marks
        separator = ";"
    while len(rows) > 1 and _is_footer(_split(lines[rows[-1]], separator), _split(lines[first], separator)):
        rows.pop()
    rows = [index for index in rows if lines[index] != lines[header]]  # as where files were joined
    columns = _plain_columns(headings, [lines[index] for index in rows], separator)
    if columns is None:
        columns, rows = _spelt_columns(headings, lines, rows, separator)
    return Sheet(columns, np.array(rows) + 1, lines[:header])


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(_COMMENT) and not line.startswith(("#N/A", "#DIV", "#NUM", "#VAL"))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip().replace("\t", " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise Unreadable(f"not a table ({error}): save it as CSV") from None
    return [cell.strip() for cell in cells]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _separator(lines: Sequence[str]) -> str:
    """The one that leaves the least of the text outside numbers. Of equals, the first: `1;2,5` has two."""

    def score(separator: str) -> tuple[int, int]:
        rows = [_split(line, separator) for line in lines]
        split = [row for row in rows if len(row) > 1 and any(map(is_number, row))]
        return len(split), -sum(len(cell) > 0 and not is_number(cell) for row in split for cell in row)

    present = [each for each in _SEPARATORS if any(each in line.strip() for line in lines)]
    if len(present) < 2:
        return present[0] if present else ","
    scores = {each: score(each) for each in present}
    enough = [each for each in present if 2 * scores[each][0] > max(rows for rows, _ in scores.values())]
    if " " in enough and "," in enough and scores[" "] > scores[","]:
        enough.remove(",")
    return next(iter(enough), ",")


def _first_row(lines: Sequence[str], content: Sequence[int], separator: str) -> int:
    """Where the rows start: at the first line with as many numbers as most have, below any title."""
    start = [_split(lines[index], separator) for index in content[: 5 * _PROBE]]
    counts = [sum(map(is_number, cells)) for cells in start]
    if not any(counts):
        raise Unreadable("there is no row of numbers: give a header, and a row for each record below it")
    usual = max(Counter(filter(None, counts)).items(), key=lambda pair: pair[0] * pair[1])[0]
    first = next(row for row, count in enumerate(counts) if count >= usual)

    def is_row(cells: list[str], like: list[str]) -> bool:
        """One with gaps, or with a slip that is then reported, as against a header or a title."""
        alike = sum(is_number(cell) and is_number(other) for cell, other in zip(cells, like, strict=False))
        return len(cells) == len(like) and alike > 0

    while first > 0 and is_row(start[first - 1], start[first]):
        first -= 1
    return content[first]


def _headings(lines: Sequence[str], above: list[int], separator: str, width: int) -> tuple[list[str], int]:
    """The names of the columns, joined with a row of units below them, and the line of the names."""

    def cells(index: int) -> list[str]:
        line = lines[index].lstrip("#%/ ") if _is_comment(lines[index]) else lines[index]
        if separator == " " and '"' not in line:  # a unit in brackets belongs to the name before it
            return re.findall(r"\S+?(?:\s*(?:\[[^\]]*\]|\([^)]*\)))?(?:\s+@\s+\S+)?(?=\s|$)", line)
        return _split(line, separator)

    if not above:
        raise Unreadable("the table has no header: name the columns in a first row", line=1)
    plain = [index for index in above if not _is_comment(lines[index])]
    fitting = [index for index in plain or above if len(cells(index)) >= width]
    fitting = fitting or [index for index in above if len(cells(index)) >= width] or (plain or above)
    names = cells(fitting[-1])
    if len(fitting) > 1 and _are_units(names, cells(fitting[-2])):
        pairs = zip(cells(fitting[-2]), names, strict=False)
        return [f"{name} [{unit.strip('[]()')}]" if unit else name for name, unit in pairs], fitting[-2]
    return names, fitting[-1]


def _are_units(cells: list[str], names: list[str]) -> bool:
    from pinneapple_check.units import UnitError, unit

    if len(_trimmed(names)) < max(2, len(_trimmed(cells))) or not all(_trimmed(names)[1:]):
        return False
    try:
        return all(re.fullmatch(r"[\[(].*[\])]", cell) or unit(cell) for cell in cells if cell)
    except UnitError:
        return False


def _is_footer(cells: list[str], like: list[str]) -> bool:
    """A total or a remark below the rows."""
    if _FOOTER.match(cells[0]) and is_number(like[0]):
        return True
    return not any(map(is_number, cells)) and (len(_trimmed(cells)) == 1 < len(_trimmed(like)))


def _plain_columns(headings: list[str], rows: list[str], separator: str) -> list[Column] | None:
    """Nothing but plain numbers, as solvers write: NumPy reads these many times faster."""
    try:
        values = np.loadtxt(rows, delimiter=separator.strip(" ") or None, comments=None, ndmin=2)
    except ValueError:
        return None
    if values.shape[1] != len(headings):
        return None
    some = zip(*(_split(row, separator) for row in rows[:: max(1, len(rows) // _PROBE)]), strict=False)
    return [
        Column(heading, np.ascontiguousarray(column), None, significant_digits(" ".join(cells)))
        for heading, column, cells in zip(headings, values.T, some, strict=False)
    ]


def _spelt_columns(
    headings: list[str], lines: Sequence[str], rows: list[int], separator: str
) -> tuple[list[Column], list[int]]:
    width = len(headings)
    reader = csv.reader(
        (lines[index].strip(" ") for index in rows), delimiter=separator, skipinitialspace=True
    )
    table, starts = [], []
    while (done := reader.line_num) < len(rows):
        cells = [cell.strip() for cell in next(reader)]
        cut_short = len(cells) < len(_trimmed(headings)) and reader.line_num == len(rows)
        if any(cells[width:]) or cut_short or (separator == " " and len(cells) < width):
            cure = "complete it" if len(cells) < width else "put quotes around a value that holds a separator"
            message = f"line {rows[done] + 1} has {len(cells)} values under {width} names: {cure}"
            raise Unreadable(message, line=rows[done] + 1)
        table.append(cells[:width] + [""] * (width - len(cells)))
        starts.append(rows[done])
    usual = decimal_mark(cell for cells in table for cell in cells)
    columns = zip(headings, zip(*table, strict=True), strict=True)
    return [_column(heading, cells, starts, usual) for heading, cells in columns], starts


def _column(heading: str, cells: Sequence[str], rows: list[int], usual: str | None) -> Column:
    absent = np.array([cell.lower() in ABSENT for cell in cells])
    decimal = decimal_mark(cells) or usual
    values = [
        np.nan if gap else to_number(cell, decimal or ".") for cell, gap in zip(cells, absent, strict=True)
    ]
    if 2 * values.count(None) > np.count_nonzero(~absent):
        return Column(heading, np.array(cells, dtype=object))
    for cell, value, row in zip(cells, values, rows, strict=True):
        if value is None:
            cause = "is no number: correct it, or leave the cell empty"
        elif decimal is None and "," in cell:
            cause = "may have a decimal comma or a thousands separator: write it without the comma"
        else:
            continue
        raise Unreadable(f"'{cell[:40]}' under '{heading}' on line {row + 1} {cause}", line=row + 1)
    some = " ".join(cells[:: max(1, len(cells) // _PROBE)]).replace(decimal or ".", ".")
    return Column(
        heading, np.array(values, float), absent if absent.any() else None, significant_digits(some)
    )
