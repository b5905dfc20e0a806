"""The rounding of stored values as a relative precision, which is quick to apply to each of very many."""

from __future__ import annotations

import math

import numpy as np

from pinneapple_check.fields.digits import binary_precision, half_digit
from pinneapple_check.fields.result import Field
from pinneapple_check.numerics.interface import Array

TEXT = 1e-7
"""Only text is coarser than float32."""


def precision_of(field: Field) -> float:
    """The largest relative error of a stored value."""
    binary = binary_precision(field.read(slice(0, 1)).dtype if field.shape else np.dtype(float))
    return max(binary, float(half_digit(1.0, field.digits)) if field.digits else 0.0)


def half_unit(values: Array, precision: float) -> Array:
    """In the last place of each value. A relative error of text is largest where the leading digit is 1."""
    if precision <= TEXT:
        return np.asarray(precision * np.abs(values, dtype=float))
    decades = np.floor(np.log10(np.clip(np.abs(values), 1e-36, 1e36), dtype=np.float32))
    return np.asarray(precision * np.exp(decades * math.log(10)).astype(float))
