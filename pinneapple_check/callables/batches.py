"""Models that need their batches cut or filled: point sets of several sizes, JAX, and random answers."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, Model, all_scalar, join, rows_of, take

_ENTRIES = 2**22


def padded(arrays: Sequence[Any]) -> Array:
    """Point sets as one array. NaN fills the rows that a set does not have."""
    sets = [np.asarray(each, float) for each in arrays]
    if len({each.shape[1:] for each in sets}) != 1 or not sets[0].ndim:
        raise ValueError("samples may differ only in the length of their first axis")
    whole = np.full((len(sets), max(map(len, sets)), *sets[0].shape[1:]), np.nan)
    for row, points in zip(whole, sets, strict=True):
        row[: len(points)] = points
    return whole


def absent_points(values: Array) -> Array:
    """By sample and point."""
    return np.asarray(np.isnan(values).all(axis=tuple(range(2, values.ndim))))


class BySize:
    """Gives the model the point sets of one size at a time. A vector at an absent point is zero."""

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.model, self.names = model, names
        self._of_whole_set: set[str] = set()

    def __call__(self, columns: Columns) -> dict[str, Array]:
        present = ~absent_points(columns[self.names[0]])
        sizes, answers = present.sum(axis=1), []
        for size in np.unique(sizes):
            rows = np.flatnonzero(sizes == size)
            part = take(columns, rows)
            for name in self.names:
                part[name] = part[name][present[rows]].reshape(len(rows), size, *part[name].shape[2:])
            answers.append((rows, answer := self.model(part)))
            self._of_whole_set |= {name for name, each in answer.items() if each.shape[1:2] != (size,)}
        for rows, answer in answers:
            for name in answer.keys() - self._of_whole_set:
                values = np.zeros((*present[rows].shape, *answer[name].shape[2:]))
                values[present[rows]] = answer[name].reshape(-1, *values.shape[2:])
                answer[name] = values
        order = np.argsort(np.concatenate([rows for rows, _ in answers]))
        return take(join([answer for _, answer in answers]), order)


def uses_jax(function: Any) -> bool:
    if "jax" not in sys.modules:
        return False
    scope: Mapping[str, Any] = getattr(function, "__globals__", {})
    owners = (
        each.__name__ if isinstance(each, ModuleType) else type(each).__module__
        for each in (function, *scope.values())
    )
    return any(str(owner).startswith(("jax", "flax", "equinox")) for owner in owners)


def in_few_sizes(model: Model, columns: Columns) -> dict[str, Array]:
    """JAX compiles anew for every shape, so a batch is filled up with its own rows."""
    rows, size = rows_of(columns), 1
    while size < rows:
        size *= 8 if all_scalar(columns) else 2
    return take(model(take(columns, np.arange(size) % rows)), slice(rows))


def mean_of_draws(model: Model, draws: int, columns: Columns) -> dict[str, Array]:
    """Copies of a row share a batch, so that a model which sets its seed on every call draws anew too."""
    rows = rows_of(columns)
    step = max(1, _ENTRIES // (draws * sum(column[0].size for column in columns.values())))
    parts = (np.arange(start, min(start + step, rows)).repeat(draws) for start in range(0, rows, step))
    answers = (model(take(columns, part)) for part in parts)
    return join(
        [{n: y.reshape(-1, draws, *y.shape[1:]).mean(axis=1) for n, y in each.items()} for each in answers]
    )
