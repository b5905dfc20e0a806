"""Golden vectors: a table of inputs with their known outputs, beside what the model makes of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.callables.columns import Array, Columns, join, take
from pinneapple_check.errors import DeclarationError, PinneappleError, Unreadable, nearest
from pinneapple_check.fields.digits import half_digit
from pinneapple_check.readers.tables import Table
from pinneapple_check.targets.defaults import other_columns
from pinneapple_check.targets.training import Training

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget

_BATCH_ENTRIES = 2**21


class Vectors(NamedTuple):
    """One output, on the rows of the table that give it."""

    name: str
    rows: Array
    known: Array
    found: Array
    rounding: Array
    """How far the table's digits may have moved each known value."""


class Golden:
    """`faults` says what cannot be used of the table, and `vectors` holds the rest."""

    table: Table
    inputs: Columns

    def __init__(self, target: ModelTarget) -> None:
        self.vectors: list[Vectors] = []
        self.faults: dict[str, PinneappleError] = {}
        self._reader, self._target = Training(target), target
        self._is_partial = target.spec.reference is not None and target.spec.reference.partial
        try:
            self.table = target.table("reference", "path")
            self.inputs = self._reader.columns(self.table, self._input_names(), "reference")
            usable = self._usable_rows()
        except (DeclarationError, Unreadable) as error:
            self.faults["reference"] = error
            return
        step = max(1, _BATCH_ENTRIES // sum(column[0].size for column in self.inputs.values()))
        batches = (usable[start : start + step] for start in range(0, len(usable), step))
        outputs = join([target.model(take(self.inputs, batch)) for batch in batches])
        for name in self._output_names(outputs):
            try:
                self.vectors.append(self._pair(name, usable, outputs[name]))
            except DeclarationError as error:
                self.faults[name] = error

    def _input_names(self) -> list[str]:
        outputs = {self.table.find(name) for name in self._target.spec.outputs}
        if not (self._target.inputs or outputs):
            raise DeclarationError("nothing says which columns are inputs: add `inputs` or `domain`")
        return list(self._target.inputs or other_columns(self.table, self._target.spec.outputs))

    def _usable_rows(self) -> Array:
        complete = np.all([finite_rows(column) for column in self.inputs.values()], axis=0)
        if not complete.any():
            raise DeclarationError("no row has a number for every input: add some")
        for row in np.flatnonzero(~complete)[:1]:
            message = (
                f"an input is missing in {np.sum(~complete)} of its rows, first in row {row + 1}: fill it in"
            )
            self.faults["rows"] = Unreadable(message, *(self.table.location(row) or ()))
        return np.flatnonzero(complete)

    def _output_names(self, outputs: Columns) -> list[str]:
        reference = self._target.spec.reference
        assert reference is not None
        for name in (name for name in (*reference.fields, *reference.qoi) if name not in outputs):
            raise DeclarationError(
                f"the model has no output '{name}'; {nearest(name, outputs)}", ("reference",)
            )
        taken = {self.table.find(name) for name in self.inputs}
        shared = [name for name in outputs if self.table.find(name) not in {None, *taken}]
        if not (names := list(dict.fromkeys([*(reference.fields or shared), *reference.qoi]))):
            self.faults["reference"] = DeclarationError(
                f"apart from the inputs, no column is named like an output ({', '.join(outputs)}): "
                "rename the columns, or set `outputs`"
            )
        return names

    def _pair(self, name: str, rows: Array, found: Array) -> Vectors:
        known = self._reader.columns(self.table, [name], "reference")[name][rows]
        if known.size != found.size:
            raise DeclarationError(
                f"a known {name} has the shape {known.shape[1:]}, unlike {found.shape[1:]}: match them"
            )
        if np.isinf(known).any():
            row = rows[np.argwhere(np.isinf(known))[0, 0]]
            raise DeclarationError(f"the known {name} has overflowed in row {row + 1}: correct it")
        if not (given := finite_rows(known)).any():
            raise DeclarationError(f"the column {name} holds no finite number: fill it in")
        if not (given.all() or self._is_partial):
            row = rows[~given][0]
            self.faults[f"{name}: rows"] = Unreadable(
                f"{name} is missing in {np.sum(~given)} of its rows, first in row {row + 1}: "
                "fill it in, or set `partial = true` in `reference`",
                *(self.table.location(row) or ()),
            )
        stored = next(each for each in self.table.variables if each.name == self.table.find(name))
        rounding = _rounding(self.table.column(name)[rows][given], stored.digits)
        if np.ptp(self.table.column(name)[rows][given]):  # in the model's unit
            rounding *= np.ptp(known[given]) / np.ptp(self.table.column(name)[rows][given])
        return Vectors(name, rows[given], known[given].reshape(found[given].shape), found[given], rounding)


def _rounding(values: Array, digits: int | None) -> Array:
    """Half a unit of the last digit, whether the table keeps significant digits or decimals."""
    if digits is None or not values.any():
        return np.zeros(len(values))
    last = 2 * half_digit(values, digits)
    steps = (last.max() / 10**finer for finer in range(digits))
    decimal = next(
        (step for step in steps if np.allclose(values / step, np.rint(values / step), 1e-14, 1e-6)), 0
    )
    return np.asarray(np.maximum(last, decimal) / 2)
