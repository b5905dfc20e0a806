"""Named arrays whose first axis counts samples."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = Mapping[str, Array]
Model = Callable[[Columns], dict[str, Array]]
"""Gets and gives float64 copies, and raises `ModelFailure`."""


def rows_of(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def all_scalar(columns: Columns) -> bool:
    return all(column.ndim == 1 for column in columns.values())


def matching(names: Sequence[str], offered: Collection[Any]) -> dict[str, str]:
    """The offered name for each of `names` that has one, if need be in another spelling."""
    by_stem = {_stem(name): name for name in offered if name not in names}
    found = {name: name if name in offered else by_stem.pop(_stem(name), "") for name in names}
    return {name: own for name, own in found.items() if own}


def _stem(name: Any) -> str:
    """A fitted feature keeps the unit of its heading, and LightGBM writes a space as an underscore."""
    return re.sub(r"_?[\[(](?!\d+\]).*[\])]$", "", str(name).lower().replace(" ", "_")) or str(name)


def paired(names: Sequence[str], offered: Sequence[Any]) -> dict[str, Any]:
    """An offered name for each of as many `names`: equal names first, and the rest in order."""
    named = matching(names, offered)
    rest = (each for each in offered if each not in named.values())
    return {name: named[name] if name in named else next(rest) for name in names}


def take(columns: Columns, rows: Any) -> dict[str, Array]:
    return {name: column[rows] for name, column in columns.items()}


def join(parts: Sequence[Columns]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def as_matrix(columns: Sequence[Array]) -> Array:
    """Numbers and vectors side by side; fields of one shape as channels, and a lone field as it is."""
    if any(column.dtype.kind == "U" for column in columns):
        columns = [column.astype(object) for column in columns]
    if columns[0].ndim > 2 and len({column.shape for column in columns}) == 1:
        return np.stack(columns, axis=1) if len(columns) > 1 else columns[0]
    return np.concatenate([column.reshape(len(column), -1) for column in columns], axis=1)
