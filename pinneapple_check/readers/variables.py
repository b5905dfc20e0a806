"""A named array in a file or in memory, before its place in space is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.fields.result import Field
from pinneapple_check.records import Location

Index = tuple[int | slice, ...]


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    read: Callable[[Index], NDArray[Any]]
    """A part, by whole numbers and slices without a step. Fill values are NaN."""
    dimensions: tuple[str, ...] = ()
    """A name for each axis, where the file gives them."""
    unit: str | None = None
    filled: Callable[[Index], NDArray[Any]] | None = None
    digits: int | None = None
    location: Location | None = None
    lines: NDArray[Any] | None = None
    step: float = 0.0
    """Between neighbouring values that packed integers can hold."""
    column_major: bool = False
    nan_fills: bool = False
    geographic: bool = False
    meaning: str | None = None
    unread: str | None = None
    """Why an entry of the file is given without its values."""
    axis: str | None = None
    """Of a coordinate, as CF's attribute names it."""
    shift: float = 0.0
    """Of a coordinate from the centres of its cells, as xgcm's attribute gives it."""
    faces: tuple[int, Any, Any] | None = None
    """Where it holds means of a staggered array: the axis, and the arrays before and after each cell."""

    @classmethod
    def of(cls, name: str, values: NDArray[Any], **details: Any) -> Variable:
        return cls(name, values.shape, lambda index: np.asarray(values[index]), **details)

    @property
    def values(self) -> NDArray[Any]:
        return self.read(())

    def field(self, shape: tuple[int, ...], view: Callable[..., NDArray[Any]], **details: Any) -> Field:
        """A field whose slabs `view(read, rows)` cuts from this array."""
        read, filled = self.read, self.filled
        return Field(
            self.name,
            lambda rows: as_float(view(read, rows)),
            shape,
            unit=self.unit,
            digits=self.digits,
            filled=(lambda rows: view(filled, rows)) if filled else None,
            location=self.location,
            nan_fills=self.nan_fills,
            geographic=self.geographic,
            meaning=self.meaning,
            stored_rounding=(lambda: self.step / 2) if self.step else None,
            **details,
        )

    def whole(self) -> Field:
        """The array as it is stored."""
        view = (lambda read, rows: read((rows,))) if self.shape else (lambda read, _: read(()))
        return self.field(self.shape, view, lines=self.lines)


def as_float(values: NDArray[Any]) -> NDArray[Any]:
    """Floats keep their precision, in this machine's byte order. Integers would wrap in a difference."""
    return values.astype(values.dtype.newbyteorder("=") if values.dtype.kind == "f" else float, copy=False)


def is_numeric(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fiub"


def complex_variable(name: str) -> Variable:
    return Variable.of(name, np.empty(0), unread="it is complex: store its real and imaginary parts apart")


def in_memory(source: Any) -> list[Variable]:
    """The arrays of a mapping, a data frame, a structured array or an xarray data set. Text is left out."""
    from pinneapple_check.readers.attributes import labels_of

    names: Iterable[Any] | None = getattr(getattr(source, "dtype", None), "names", None)
    if names is None and not hasattr(source, "keys"):
        raise DeclarationError('give the arrays by name, as in {"x": x, "u": u}', ("path",))
    variables = []
    for name in names or getattr(source, "variables", source).keys():
        array = source[name]
        try:
            values = np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
        except ValueError:
            raise DeclarationError(f"the rows of '{name}' differ in length", ("path",)) from None
        if values.dtype.kind == "M":
            values = (values - values.min()) / np.timedelta64(1, "s")
        if values.dtype.kind == "c":
            variables.append(complex_variable(str(name)))
        if not is_numeric(values.dtype):
            continue
        attributes: Mapping[str, Any] = getattr(array, "attrs", {})
        variable = Variable.of(str(name), values, unit=attributes.get("units"), **labels_of(attributes))
        if np.ma.is_masked(array):
            mask = np.ma.getmaskarray(array)
            variable = Variable.of(str(name), np.where(mask, np.nan, values), filled=mask.__getitem__)
        variables.append(variable._replace(dimensions=tuple(map(str, getattr(array, "dims", ())))))
    return variables


def finite_coordinate(column: Variable) -> NDArray[np.float64]:
    values = column.values.astype(float)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        line = None if column.lines is None else int(column.lines[bad[0]])
        where = f"on line {line}" if line else f"at index {bad[0]}"
        raise Unreadable(
            f"the coordinate '{column.name}' has no finite value {where}: give it one", line=line
        )
    return values
