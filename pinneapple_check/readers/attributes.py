"""What the attributes of an HDF5 or netCDF array say: its unit, its fill values and its packing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.quantities import names_a_difference
from pinneapple_check.readers.names import is_geographic
from pinneapple_check.readers.numerals import to_number
from pinneapple_check.readers.variables import Index, Variable, as_float

DEFAULT_FILLS = {
    "i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295,
    "f4": 9.969209968386869e36, "f8": 9.969209968386869e36,
}  # fmt: skip
"""What netCDF leaves in values that were never written, by their type."""
_FILLS = ("_FillValue", "missing_value", "FillValue", "fill_value")
_TITLES = ("standard_name", "long_name", "description")


def text_of(value: Any) -> str | None:
    item = np.ravel(value)[0] if np.size(value) == 1 else None
    text = item.decode(errors="replace") if isinstance(item, bytes) else item
    return (str(text).strip() or None) if isinstance(text, str) else None


def labels_of(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """What an array is, as keys of a `Variable`."""
    titles = [title for name in _TITLES if (title := text_of(attributes.get(name)))]
    axis, shift = (
        (text_of(attributes.get("axis")) or "").lower(),
        np.ravel(attributes.get("c_grid_axis_shift", 0)),
    )
    return {
        "meaning": "difference" if any(map(names_a_difference, titles)) else next(iter(titles), None),
        "axis": axis if axis in ("t", "x", "y", "z") else None,
        "shift": float(shift[0]) if shift.size and shift.dtype.kind in "fi" else 0.0,
    }


def described(stored: Variable, dtype: np.dtype[Any], attributes: Mapping[str, Any]) -> Variable:
    """`stored`, whose values are as on disk, with the CF conventions applied."""

    def numbers(*names: str) -> list[Any]:
        found = [np.ravel(attributes[name]) for name in names if name in attributes]
        found += [np.array([to_number(text)]) for each in found if (text := text_of(each))]
        return [number for each in found if each.dtype.kind in "fiu" for number in each]

    fills = np.array(numbers(*_FILLS), float)
    factor, offset = (numbers("scale_factor") or [1])[0], (numbers("add_offset") or [0])[0]
    packed = (factor, offset) != (1, 0)
    with np.errstate(over="ignore", invalid="ignore"):
        marks = fills[~np.isnan(fills)].astype(dtype)
    unsigned = dtype.kind == "i" and text_of(attributes.get("_Unsigned")) == "true"

    valid = numbers("valid_range") or (numbers("valid_min") or [-np.inf]) + (numbers("valid_max") or [np.inf])
    # Some writers give the range of packed values unpacked, which its type betrays.
    ranged = len(valid) == 2 and valid[0] < valid[1] and np.isfinite(valid).any() and not unsigned
    ranged = ranged and not (packed and any(np.isfinite(end) and end.dtype.kind == "f" for end in valid))

    def absent(raw: NDArray[Any]) -> NDArray[Any]:
        invalid = ((raw < valid[0]) | (raw > valid[1])) & np.isfinite(raw) if ranged else False
        return np.asarray(np.isin(raw, marks) | invalid)

    def read(index: Index) -> NDArray[Any]:
        raw = stored.read(index)
        values = as_float(raw.astype(f"u{dtype.itemsize}") if unsigned else raw)
        values = np.asarray(values * float(factor) + float(offset)) if packed else values
        return np.where(absent(raw), np.nan, values) if len(marks) or ranged else values

    units = (text_of(attributes.get(name)) for name in ("units", "unit", "Units", "Unit"))
    places = [*stored.dimensions, *(text_of(attributes.get("coordinates")) or "").split()]
    return stored._replace(
        geographic="grid_mapping" in attributes or any(map(is_geographic, places)),
        **labels_of(attributes),
        read=read,
        unit=next(filter(None, units), None),
        filled=(lambda index: absent(stored.read(index))) if len(marks) or ranged else None,
        nan_fills=bool(np.isnan(fills).any()),
        step=abs(float(factor)) if packed and dtype.kind in "iu" else 0.0,
    )
