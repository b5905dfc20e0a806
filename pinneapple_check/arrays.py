"""The arguments of numerical functions, checked so that an error names the argument and the cure."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinneapple_check.errors import UsageError

Floats = NDArray[np.float64]


def numbers(name: str, values: Any) -> Floats:
    """`values` as a float array that is not empty."""
    values = values.detach().cpu() if hasattr(values, "detach") else values
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        array = np.asarray(np.ma.filled(values * 1.0, np.nan) if np.ma.is_masked(values) else values, float)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} is not a regular array of real numbers ({error})") from None
    if not array.size:
        raise UsageError(f"{name} is empty: give at least one value")
    return array


def finite(name: str, values: Any, least: int = 0) -> Floats:
    """`values` as a float array of finite numbers, with `least` entries or more along its first axis."""
    array = numbers(name, values)
    if least and (not array.ndim or len(array) < least):
        found = len(array) if array.ndim else "a bare number"
        raise UsageError(f"{name} needs {least} or more entries along its first axis, and has {found}")
    if not (good := np.isfinite(array)).all():
        raise UsageError(f"{name} is {_first(array, ~good)}: remove or replace what is NaN or infinite")
    return array


def positive(name: str, values: Any) -> Floats:
    array = finite(name, values)
    if (array <= 0).any():
        raise UsageError(f"{name} is {_first(array, array <= 0)}: it must be above 0")
    return array


def matching(**named: ArrayLike) -> list[Floats]:
    """Finite arrays of one shape. A bare number stands for all entries.

    Nothing else is broadcast, since shapes (n,) and (n, 1) would silently pair every row with every other.
    """
    arrays = {name: finite(name, values) for name, values in named.items()}
    shapes = {name: array.shape for name, array in arrays.items() if array.ndim}
    if len(set(shapes.values())) > 1:
        listed = ", ".join(f"{name} has {shape}" for name, shape in shapes.items())
        raise UsageError(f"the shapes differ ({listed}): give one value of each for every point")
    return list(np.broadcast_arrays(*arrays.values()))


def probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise UsageError(f"{name} is {value!r}: it must lie between 0 and 1, such as 0.1 for 10 %")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} is {value!r}: it must be a whole number, {least} or more")
    return int(value)


def finite_rows(column: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row, whether all its entries are finite."""
    return np.asarray(np.isfinite(column).all(axis=tuple(range(1, column.ndim))))


def complete_rows(columns: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    """For each row, whether it is finite in every column."""
    return np.asarray(np.all([finite_rows(column) for column in columns.values()], axis=0))


def rms(values: ArrayLike) -> float:
    """Scaled first, so that a blow-up does not overflow into a verdict."""
    peak = float(np.max(np.abs(values)))
    return peak * float(np.sqrt(np.mean(np.square(np.divide(values, peak))))) if 0 < peak < np.inf else peak


def _first(array: Floats, wrong: Any) -> str:
    place = np.unravel_index(np.argmax(wrong), array.shape)
    return f"{array[place]:g}" + (f" at index {', '.join(map(str, place))}" if place else "")
