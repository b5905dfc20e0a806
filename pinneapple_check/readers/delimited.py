"""Text tables as people save them: finding the separator, the header and the rows of numbers."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.names import split_heading
from pinneapple_check.readers.numerals import (
    ABSENT,
    decimal_mark,
    is_number,
    reports_failure,
    significant_digits,
    to_number,
)

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = ("#", "%", "//")
_LABEL = re.compile(r' *"?#\w')
_SECTION = re.compile(r"\[(?:Name|Data|Faces|Lines|Parameters|Spatial Fields)\][\s,;]*")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) ?"(?:[^"]|"")*+$')
_WITH_UNIT = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?) ?([^\W\d_]\S{0,20}|°\w)")
_HEADING = re.compile(
    r"\S+?(?:\s*(?:\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)))?(?:\s+@\s+(?:\S+[,;:] )*\S+)?(?=\s|$)"
)
_PROBE = 200
"""Lines that settle the separator and the digits."""
_CHUNK = 2000
"""Rows that NumPy reads at once, so that an odd cell slows only its neighbours."""
_FOOTER = re.compile(r"(?:grand |sub)?totals?\b|sum\b|mean\b|average\b", re.IGNORECASE)


class Column(NamedTuple):
    heading: str
    values: NDArray[Any]
    """Floats, or text."""
    digits: int | None = None


class Sheet(NamedTuple):
    columns: list[Column]
    lines: NDArray[Any]
    """Of each row, from 1."""
    preamble: list[str]


def parse(text: str) -> Sheet:
    lines = re.split(r"\r*\n|\r", text.rstrip("\x1a\0").replace("\N{ZERO WIDTH NO-BREAK SPACE}", ""))
    _join_quoted(lines)
    if "[Data]" in text:
        _keep_data_sections(lines)
    # pandas writes NaN in a lone column as "".
    numbers = [index for index, line in enumerate(lines) if line.strip(' \t,;|"\xa0') or line == '""']
    content = [index for index in numbers if not _is_comment(lines[index])]
    marked = [index for index in numbers if _LABEL.match(lines[index])] if len(content) < len(numbers) else []
    probed = content if len(content) > 1 else sorted({*content, *marked})
    separator = _separator([lines[index] for index in probed[:: max(1, len(probed) // _PROBE)]])
    if marked and content:
        content = sorted({*content, *_labelled_rows(lines, marked, content, separator)})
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
    columns = columns or _spelt_columns(headings, lines, rows, separator)
    if totals := _totals(columns):
        rows, columns = rows[:-totals], [each._replace(values=each.values[:-totals]) for each in columns]
    return Sheet(columns, np.array(rows) + 1, lines[:header])


def _labelled_rows(lines: Sequence[str], marked: list[int], content: list[int], separator: str) -> list[int]:
    """In a column of labels, `#2` is one. In a column of numbers, it is a row that was commented out."""
    last = [_split(lines[index], separator) for index in content[:-_PROBE:-1]]
    like = max(last, key=lambda cells: (sum(map(is_number, cells)), len(cells)))  # a row, else the header
    if is_number(like[0]):
        return []
    split = ((index, _split(lines[index], separator)) for index in marked if index > content[0])
    return [index for index, cells in split if len(cells) == len(like) and any(map(is_number, cells[1:]))]


def _totals(columns: Sequence[Column]) -> int:
    """How many rows at the end are labelled as the sum or the mean of the others, and are that."""
    labels, numbers = columns[0].values, [each.values for each in columns if each.values.dtype.kind == "f"]
    if labels.dtype.kind == "f" or _lists_quantities(each.heading for each in columns):
        return 0
    count = len(list(takewhile(lambda label: _FOOTER.fullmatch(label.strip(" :")), labels[:0:-1])))

    def sums_up(column: NDArray[Any], row: int) -> bool:
        total = np.nansum(column[:-count])
        return bool(np.isclose(column[row], [total, total / (len(column) - count)], rtol=5e-3).any())

    return count * all(any(sums_up(column, row) for column in numbers) for row in range(-count, 0))


def _lists_quantities(headings: Iterable[str]) -> bool:
    return "value" in map(str.lower, headings)


def _join_quoted(lines: list[str]) -> None:
    """A quoted cell may hold line breaks. Empty lines take their place, so that line numbers hold."""
    for index, line in enumerate(lines):
        if line.count('"') % 2 and _OPEN_QUOTE.search(line):
            following = range(index + 1, min(index + 20, len(lines)))
            if last := next((at for at in following if lines[at].count('"') % 2), None):
                lines[index : last + 1] = [" ".join(lines[index : last + 1])] + [""] * (last - index)


def _keep_data_sections(lines: list[str]) -> None:
    """CFD-Post puts a `[Name]` before the `[Data]` of each location, and its `[Faces]` or `[Lines]` after."""
    marks = [at for at, line in enumerate(lines) if line.startswith("[") and _SECTION.fullmatch(line)]
    for start, stop in pairwise([*marks, len(lines)]):
        stop = start + 1 if lines[start].startswith("[Data]") else stop
        lines[start:stop] = [""] * (stop - start)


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


def _is_amount(cell: str) -> bool:
    """A number, or one with its unit."""
    return is_number(cell) or bool(
        " " in cell and (found := _WITH_UNIT.fullmatch(cell)) and _are_units([found[2]])
    )


def _separator(lines: Sequence[str]) -> str:
    """The first that splits most lines into cells with a number: `1;2,5` has two cells."""

    def score(separator: str) -> tuple[int, int]:
        # The space after a comma is padding, or a title such as `Run 2` would tip the balance.
        rows = [_split(line.replace(", ", ","), separator) for line in lines]
        split = [row for row in rows if len(row) > 1 and any(map(_is_amount, row))]
        return len(split), -sum(len(cell) > 0 and not _is_amount(cell) for row in split for cell in row)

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
    counts = [sum(map(_is_amount, cells)) for cells in start]
    if not any(counts):
        raise Unreadable("there is no row of numbers: give a header, and a row for each record below it")
    usual = max(Counter(filter(None, counts)).items(), key=lambda pair: pair[0] * pair[1])[0]
    first = next(row for row, count in enumerate(counts) if count >= usual)

    def is_row(row: int) -> bool:
        """One with gaps, or with a slip that is then reported, as against a header or a title."""
        cells, like = start[row], start[row + 1]
        under_numbers = [cell for cell, other in zip(cells, like, strict=False) if is_number(other)]
        spoilt = all(
            cell.lower() in ABSENT - {"-"} or re.search(r"(?:^|\s)-?\d[\d.,]*(?:\s|$)", cell)
            for cell in under_numbers
        )
        named = row > 0 and _are_names(start[row - 1], len(cells))
        return len(cells) == len(like) and (any(map(is_number, under_numbers)) or (spoilt and named))

    while first > 0 and is_row(first - 1):
        first -= 1
    return content[first]


def _headings(lines: Sequence[str], above: list[int], separator: str, width: int) -> tuple[list[str], int]:
    """The names of the columns, joined with a row of units below them, and the line of the names."""

    def cells(index: int) -> list[str]:
        line = lines[index].lstrip("#%/ ") if _is_comment(lines[index]) else lines[index]
        if separator == " " and '"' not in line:  # a unit in brackets belongs to the name before it
            return _aligned_headings(line, width)
        return _split(line, separator)

    if not above:
        raise Unreadable("the table has no header: name the columns in a first row", line=1)
    plain = [index for index in above if not _is_comment(lines[index])]
    fitting = [index for index in plain or above if len(cells(index)) >= width]
    fitting = fitting or [index for index in above if len(cells(index)) >= width] or (plain or above)
    names = cells(fitting[-1])
    if len(fitting) > 1 and _are_names(cells(fitting[-2]), len(_trimmed(names))) and _are_units(names):
        return list(map(_with_unit, cells(fitting[-2]), names)), fitting[-2]
    return names, fitting[-1]


def _aligned_headings(line: str, width: int) -> list[str]:
    """Names with spaces in them are set apart by wider gaps."""
    words = _HEADING.findall(line)
    spaced = re.split(r"\s{2,}|\t", line.strip())
    return spaced if len(words) > width == len(spaced) else words


def _with_unit(heading: str, unit: str) -> str:
    return f"{heading} [{unit.strip('[]()')}]" if unit and not split_heading(heading)[1] else heading


def _are_names(cells: list[str], width: int) -> bool:
    """Whether a line could name that many columns. The first may be an index, with no name."""
    return (
        len(named := _trimmed(cells)) >= max(2, width) and all(named[1:]) and not any(map(is_number, named))
    )


def _are_units(cells: Iterable[str]) -> bool:
    from pinneapple_check.units import UnitError, unit

    try:
        return all(re.fullmatch(r"[\[(].*[\])]", cell) or unit(cell) for cell in cells if cell)
    except UnitError:
        return False


def _is_footer(cells: list[str], like: list[str]) -> bool:
    """A total or a remark below the rows."""
    if _FOOTER.match(cells[0]) and is_number(like[0]):
        return True
    is_labelled = len(cells) == len(like) and not is_number(like[0]) and not _FOOTER.match(cells[0])
    if is_labelled and len(cells[0].split()) <= len(like[0].split()):  # a row whose values are empty
        return False
    return not any(map(is_number, cells)) and (len(_trimmed(cells)) == 1 < len(_trimmed(like)))


def _plain_columns(headings: list[str], rows: list[str], separator: str) -> list[Column] | None:
    """A long table of plain numbers, gaps and labels, as programs write: NumPy reads it many times faster."""
    if len(rows) <= _PROBE:
        return None
    with suppress(ValueError, Unreadable):  # the slower reader names the line
        some = _spelt_columns(headings, rows, [*range(0, len(rows), len(rows) // _PROBE)], separator)
        dtype = np.dtype([(str(at), each.values.dtype) for at, each in enumerate(some)])
        chunks = [_chunk(rows[at : at + _CHUNK], dtype, separator) for at in range(0, len(rows), _CHUNK)]
        columns = [np.concatenate([chunk[str(at)] for chunk in chunks]) for at in range(len(some))]
        # Beside decimal commas, 1.234 is a thousand and more.
        if separator == "," or decimal_mark(_split(rows[len(rows) // 2], separator)) != ",":
            return [each._replace(values=values) for each, values in zip(some, columns, strict=True)]
    return None


def _chunk(rows: list[str], dtype: np.dtype[Any], separator: str) -> NDArray[Any]:
    options: dict[str, Any] = {"delimiter": separator.strip(" ") or None, "comments": None, "quotechar": '"'}
    try:
        table = np.loadtxt(rows, dtype, ndmin=1, **options)
    except ValueError:
        cells = np.loadtxt(rows, object, ndmin=2, **options)
        table = np.empty(len(cells), dtype)
        for name, column in zip(dtype.names or (), cells.T, strict=True):
            if dtype[name].kind == "f" and "_" in "".join(column):  # Python would read 1_0 as ten
                raise
            try:
                table[name] = column
            except ValueError:
                table[name] = ["nan" if cell.strip().lower() in ABSENT else cell for cell in column]
    if len(table) != len(rows):
        raise ValueError("a quote is left open")
    return table


def _spelt_columns(
    headings: list[str], lines: Sequence[str], rows: list[int], separator: str
) -> list[Column]:
    width = len(headings)
    table = []
    for row in rows:
        cells = _split(lines[row], separator)
        cut_short = len(cells) < len(_trimmed(headings)) and row == rows[-1]
        if any(cells[width:]) or cut_short or (separator == " " and len(cells) < width):
            cure = "complete it" if len(cells) < width else "put quotes around a value that holds a separator"
            raise Unreadable(
                f"line {row + 1} has {len(cells)} values under {width} names: {cure}", line=row + 1
            )
        table.append(cells[:width] + [""] * (width - len(cells)))
    usual = decimal_mark(cell for cells in table for cell in cells)
    columns = zip(headings, zip(*table, strict=True), strict=True)
    texts = ("unit", "units") if _lists_quantities(headings) else ()  # the unit 1 is no number
    return [
        Column(heading, np.array(cells, dtype=object))
        if heading.lower() in texts
        else _column(heading, cells, rows, usual)
        for heading, cells in columns
    ]


def _without_units(heading: str, cells: Sequence[str], rows: list[int]) -> tuple[str, Sequence[str]]:
    """A column of `5 mm`, `7 mm` holds numbers in mm."""
    typed = [(_WITH_UNIT.fullmatch(cell), row) for cell, row in zip(cells, rows, strict=True) if cell]
    units = {found[2]: row for found, row in typed if found and not is_number(found[0])}
    if not (units and all(found and not is_number(found[0]) for found, _ in typed) and _are_units(units)):
        return heading, cells
    if len(named := {*units, split_heading(heading)[1] or min(units)}) > 1:
        message = f"'{heading}' mixes the units {', '.join(sorted(named))}: convert it to one"
        raise Unreadable(message, line=max(units.values()) + 1)
    return _with_unit(heading, min(units)), [_WITH_UNIT.sub(r"\1", cell) for cell in cells]


def _column(heading: str, cells: Sequence[str], rows: list[int], usual: str | None) -> Column:
    # Fortran prints stars for a number that is too large for its field.
    cells = ["inf" if set(cell) == {"*"} else cell for cell in cells]
    absent = np.array([cell.lower() in ABSENT for cell in cells])
    heading, cells = _without_units(heading, cells, rows)
    decimal = decimal_mark(cells) or usual
    values = [
        np.nan if gap else to_number(cell, decimal or ".") for cell, gap in zip(cells, absent, strict=True)
    ]
    words = [cell for cell, value in zip(cells, values, strict=True) if value is None]
    given = np.count_nonzero(~absent)
    # However many runs failed, theirs is still a column of numbers.
    if 2 * len(words) > given and (len(words) == given or not all(map(reports_failure, words))):
        return Column(heading, np.array(cells, dtype=object))
    for cell, value, row in zip(cells, values, rows, strict=True):
        if value is None:
            cause = "is no number: correct it"
        elif decimal is None and "," in cell:
            cause = "may have a decimal comma or a thousands separator: write it without the comma"
        else:
            continue
        raise Unreadable(f"'{cell[:40]}' under '{heading}' on line {row + 1} {cause}", line=row + 1)
    some = " ".join(cells[:: max(1, len(cells) // _PROBE)]).replace(decimal or ".", ".")
    return Column(heading, np.array(values, float), significant_digits(some))
