"""Inputs that are text. Everywhere but in the model itself, a category is its index among the names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array

Categories = Mapping[str, Sequence[str]]
"""The names of each such input."""
NO_CATEGORIES: Categories = MappingProxyType({})
UNKNOWN = -1.0


def encoded(values: Any, names: Sequence[str]) -> Array:
    """An empty cell is NaN. A name in another letter case is the same one, unless both are known."""
    given = np.asarray(values)
    if given.dtype.kind in "biuf":
        given = np.where(np.isnan(given.astype(float)), "", given.astype(str))
    codes = {name.lower(): code for code, name in enumerate(names)}
    codes |= {"": np.nan, **{name: code for code, name in enumerate(names)}}  # type: ignore[dict-item]
    distinct, inverse = np.unique(given.astype(str), return_inverse=True)
    found = [codes.get(each, codes.get(each.strip().lower(), UNKNOWN)) for each in distinct.tolist()]
    return np.asarray(np.array(found, float)[inverse].reshape(given.shape))


def is_known(codes: Array, names: Sequence[str]) -> Array:
    return np.isin(codes, np.arange(len(names)))


def decoded(codes: Any, names: Sequence[str]) -> Array:
    codes = np.asarray(codes)
    if not names or codes.dtype.kind not in "iuf":
        return codes  # type: ignore[no-any-return]
    return np.asarray(np.array([*names, "unknown"])[np.where(is_known(codes, names), codes, -1).astype(int)])


def with_names(columns: Mapping[str, Any], categories: Categories) -> dict[str, Any]:
    return {
        name: decoded(values, categories[name]) if name in categories else values
        for name, values in columns.items()
    }
