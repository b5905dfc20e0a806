"""A `[[study]]`: the quantities of one problem, on several grids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.config.study import StudySpec
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason, Unreadable
from pinneapple_check.fields.digits import half_digit
from pinneapple_check.readers.names import describes_the_run
from pinneapple_check.readers.numerals import reports_failure
from pinneapple_check.readers.tables import read_table
from pinneapple_check.targets.base import Target

_NO_GRID = re.compile(r"\s*(total|sum|mean|average|extrapolat|richardson|exact|gci)", re.IGNORECASE)
_FRACTION = re.compile(r"\s*(\d{1,9}) */ *([1-9]\d{0,8})\s*")
_LEAST_DIGITS = 4
"""1.5 and 1.25 are more likely exact than rounded."""


class Series(NamedTuple):
    """One quantity on the grids that have it, finest first."""

    name: str
    h: Floats
    values: Floats
    rounding: float
    """How far a stored value may be from the solver's."""
    exact: float | None


class StudyTarget(Target[StudySpec]):
    def load(self) -> None:
        self.table = table = read_table(self.path(self.spec.path))
        for name, texts in list(table.texts.items()):
            if name.lower() == "h" and all(fractions := list(map(_FRACTION.fullmatch, texts))):
                table.columns[name] = np.array([int(each[1]) / int(each[2]) for each in fractions if each])
        size = table.find("h") or table.find("cells")
        if size is None:
            found = ", ".join(table.columns) or "none"
            raise Unreadable(
                f"a study needs a column of numbers named h or cells, and these are its columns of numbers: "
                f"{found[:200]}. Rename the one that gives each grid's size",
                table.path,
            )
        sizes, counted = table.column(size), not table.find("h")
        if counted and self.spec.dimensions is None:
            raise DeclarationError(
                "a number of cells gives no grid size by itself: add dimensions = 1, 2 or 3"
            )
        labels = zip(*table.texts.values(), range(table.rows), strict=False)
        grids = np.array([row for *texts, row in labels if not any(map(_NO_GRID.match, texts))], int)
        for name, cells in table.texts.items():
            for row in (row for row in grids if reports_failure(cells[row])):
                if not self.spec.quantities:
                    raise self._at(
                        row, f"{name} is '{cells[row]}' on this grid: run it again, or remove the row"
                    )
        for row in grids[~np.isfinite(sizes[grids]) | (sizes[grids] <= 0)]:
            raise self._at(row, f"{size} is {sizes[row]:g}: give every grid a size above 0")
        # Counts in millions have the right ratios, but 900 beside 3.600 has not.
        if counted and (broken := grids[sizes[grids] % 1 > 0]).size and sizes[grids].max() >= 100:
            raise self._at(
                broken[0], f"{sizes[broken[0]]:g} is no number of cells: leave out digit separators"
            )
        if not grids.size:
            raise Unreadable("every row is labelled as a summary: add one for each grid", table.path)
        h = sizes[grids] ** (-1 / (self.spec.dimensions or 1)) if counted else sizes[grids]
        self.rows, self.h = grids[np.argsort(h, kind="stable")], np.sort(h)
        for row in self.rows[1:][np.diff(np.log(self.h)) < 1e-6]:
            raise self._at(row, f"two rows have {size} = {sizes[row]:g}: keep one row for each grid")
        self.h_label = f"h = cells^(-1/{self.spec.dimensions})".replace("/1", "") if counted else "h"
        self.exact = {self._stored(name, "exact", name): value for name, value in self.spec.exact.items()}

    def quantities(self) -> Iterator[str]:
        """Those that are declared, or else every column of numbers that is a result."""
        if self.spec.quantities:
            return (self._stored(name, "quantities") for name in self.spec.quantities)
        names = [name for name in self.table.columns if name in self.exact or not describes_the_run(name)]
        if not names:
            raise Unreadable("the study has no quantity: add a column of numbers for each", self.table.path)
        return iter(names)

    def series(self, name: str, least: int) -> Series:
        """The `least` finest grids are judged, so a coarser one never stands in for a run that failed."""
        column = self.table.column(name)[self.rows]
        if column.ndim > 1:
            raise CannotJudge(
                f"{name} holds a field for each grid: reduce it to one number", Reason.UNSUPPORTED
            )
        if not np.isfinite(column[0]):
            raise self._at(self.rows[0], f"{name} is {column[0]:g} on the finest grid: give its value")
        for row in self.rows[np.isinf(column)]:
            raise self._at(row, f"{name} has overflowed on this grid: give its value, or remove the row")
        known = np.isfinite(column)
        if (found := int(known.sum())) < least:
            raise CannotJudge(
                f"{name} is known on {found} of the {least} grids that this needs: add a finer one",
                Reason.UNDER_RESOLVED,
            )
        for row in self.rows[:least][~known[:least]]:
            raise self._at(row, f"{name} has no value on this grid: give it, or remove the row")
        values = column[known]
        digits = next(
            (d for d in range(_LEAST_DIGITS, 15) if all(float(f"{v:.{d}g}") == v for v in values[:10])), 15
        )
        rounding = half_digit(values[0], digits)
        return Series(name, self.h[known], values, rounding, self.exact.get(name))

    def _stored(self, name: str, *key: str) -> str:
        self.table.column(name, key)
        return self.table.find(name) or name

    def _at(self, row: Any, message: str) -> Unreadable:
        return Unreadable(message, *(self.table.location(row) or ()))
