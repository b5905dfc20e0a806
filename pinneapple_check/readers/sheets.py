"""Tables that are no text: workbooks, and Parquet."""

from __future__ import annotations

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require
from pinneapple_check.readers.isolation import isolated
from pinneapple_check.readers.limits import check_size
from pinneapple_check.readers.names import split_heading
from pinneapple_check.readers.tables import Table, parse_table
from pinneapple_check.readers.variables import Variable
from pinneapple_check.records import Location


def read_workbook(path: Path) -> Table:
    """Its first sheet of numbers is the table. The columns of any other are values without a place."""
    tables = {name: parse_table(text, path) for name, text in isolated(_sheets, path).items()}
    if not tables:
        raise Unreadable("no sheet has a row of numbers: give a header, and a row for each record below it")
    first, *others = tables
    tables[first].aside = [
        each._replace(name=f"{each.name} @ {name}") for name in others for each in tables[name].variables
    ]
    return tables[first]


def _sheets(path: Path) -> dict[str, str]:
    """As text with a line for each row, so that titles, units and totals are found as in any table."""
    from python_calamine import CalamineWorkbook

    book, texts = CalamineWorkbook.from_path(path), {}
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name)
        rows = (
            [row[sheet.start[1] :] for row in sheet.to_python(skip_empty_area=False)] if sheet.start else []
        )
        if any(sum(isinstance(cell, int | float) for cell in row) for row in rows[1:]):
            cells = ([" ".join(str(cell).split()).removesuffix(".0") for cell in row] for row in rows)
            csv.writer(text := io.StringIO(), delimiter="\t").writerows([*row, ""] for row in cells)
            texts[name] = text.getvalue()
    return texts


def read_parquet(path: Path) -> Table:
    variables, texts = [], {}
    for heading, values in isolated(_columns, path).items():
        name, unit = split_heading(heading)
        if values.dtype.kind == "f":
            variables.append(Variable.of(name, values, unit=unit, location=Location(str(path))))
        else:
            texts[name] = values.tolist()
    return Table(variables, path, texts)


def _columns(path: Path) -> dict[str, NDArray[Any]]:
    """A null is NaN, as an empty cell is. A list in each row is a vector."""
    arrow, parquet = (require(name, "parquet", "reading Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    file, kinds, columns = parquet.ParquetFile(path), arrow.types, {}
    check_size("the table", 8 * file.metadata.num_rows, path.stat().st_size, path)
    table = file.read()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):
            continue
        column, shape = column.combine_chunks(), [len(column)]
        while hasattr(column, "value_lengths") and not kinds.is_map(column.type):
            if len(lengths := column.value_lengths().unique()) != 1 or column.null_count:
                raise Unreadable(f"the rows of '{name}' differ in length: store one length")
            column, shape = column.flatten(), [*shape, lengths[0].as_py()]
        if any(test(column.type) for test in (kinds.is_integer, kinds.is_decimal, kinds.is_boolean)):
            column = column.cast(arrow.float64(), safe=False)
        if kinds.is_floating(column.type):
            columns[name] = column.to_numpy(zero_copy_only=False).reshape(shape)
        elif len(shape) == 1:
            columns[name] = np.array(
                ["" if each is None else str(each) for each in column.to_pylist()], object
            )
    return columns
