"""What storing a number has done to it."""

from __future__ import annotations

from typing import Any

import numpy as np


def binary_precision(dtype: np.dtype[np.generic]) -> float:
    return float(np.finfo(dtype.name if dtype.kind == "f" else "float64").eps) / 2


def half_digit(values: Any, digits: int) -> Any:
    """Half a unit in the last of so many significant digits. Zero is exact."""
    with np.errstate(divide="ignore"):
        return 5 * 10.0 ** (np.floor(np.log10(np.abs(values))) - digits)
