"""What the attributes of an HDF5 or netCDF array say: its unit, its fill values and its packing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.readers.variables import Index, Variable, as_float

DEFAULT_FILL = 9.969209968386869e36
"""What netCDF leaves in floats that were never written."""


def text_of(value: Any) -> str | None:
    item = np.ravel(value)[0] if np.size(value) == 1 else None
    text = item.decode(errors="replace") if isinstance(item, bytes) else item
    return (str(text).strip() or None) if isinstance(text, str) else None


def described(stored: Variable, dtype: np.dtype[Any], attributes: Mapping[str, Any]) -> Variable:
    """`stored`, whose values are as on disk, with the CF conventions applied."""

    def numbers(*names: str) -> list[Any]:
        found = (np.ravel(attributes[name]) for name in names if name in attributes)
        return [number for each in found if each.dtype.kind in "fiu" for number in each]

    fills = np.array(numbers("_FillValue", "missing_value"), float)
    factor, offset = (numbers("scale_factor") or [1])[0], (numbers("add_offset") or [0])[0]
    packed = (factor, offset) != (1, 0)
    with np.errstate(over="ignore", invalid="ignore"):
        marks = fills[~np.isnan(fills)].astype(dtype)
    unsigned = dtype.kind == "i" and text_of(attributes.get("_Unsigned")) == "true"

    def read(index: Index) -> NDArray[Any]:
        raw = stored.read(index)
        values = as_float(raw.astype(f"u{dtype.itemsize}") if unsigned else raw)
        values = np.asarray(values * float(factor) + float(offset)) if packed else values
        return np.where(np.isin(raw, marks), np.nan, values) if len(marks) else values

    filled: Callable[[Index], NDArray[Any]] = lambda index: np.isin(stored.read(index), marks)  # noqa: E731
    units = (text_of(attributes.get(name)) for name in ("units", "unit", "Units", "Unit"))
    return stored._replace(
        read=read,
        unit=next(filter(None, units), None),
        filled=filled if len(marks) else None,
        nan_fills=bool(np.isnan(fills).any()),
        step=abs(float(factor)) if packed and dtype.kind in "iu" else 0.0,
    )
