"""The range of each input that a model was trained on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, finite, numbers
from pinneapple_check.errors import UsageError, nearest

_ROUNDING = float(np.finfo(np.float32).eps)


class TrainingBox:
    """How far queries lie outside a box. The inputs in `log` are measured on a log scale.

    Guarantees: every point of the box is inside, corners included, also after rounding to float32.
    Assumes: the model was trained all over the box.
    Cannot see: holes and empty corners. `TrainingSamples` finds those.
    """

    def __init__(self, ranges: Mapping[str, tuple[float, float]], log: Collection[str] = ()) -> None:
        if not ranges:
            raise UsageError("the training range is empty: give (low, high) for one input or more")
        self.ranges: dict[str, tuple[float, float]] = {}
        for name, ends in ranges.items():
            pair = finite(f"the training range of {name}", ends)
            if pair.shape != (2,) or pair[0] > pair[1]:
                raise UsageError(f"the training range of {name} is {pair.tolist()}, expected (low, high)")
            self.ranges[name] = (float(pair[0]), float(pair[1]))
        self.log = {name for name, (low, _) in self.ranges.items() if name in log and low > 0}

    @classmethod
    def around(cls, samples: Mapping[str, ArrayLike], log: Collection[str] = ()) -> TrainingBox:
        """The box that samples were drawn from, as far as they show it.

        One more draw may well beat the extremes, so each end moves out by twice the stretch that the
        outermost ten samples cover: a sliver for a sharp edge, and more for a thinning tail.
        """
        ranges = {}
        for name, values in by_name(samples).items():
            column = finite(f"the training samples of {name}", values, least=1).ravel()
            on_log = name in log and column.min() > 0
            ordered = np.sort(np.log(column) if on_log else column)
            depth = min(10, len(ordered) // 8)
            ends = 3 * ordered[[0, -1]] - 2 * ordered[[depth, -1 - depth]]
            ranges[name] = tuple(np.exp(ends) if on_log else ends)
        return cls(ranges, log)

    def excess_by_input(self, queries: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """Each row's distance outside, as a share of the input's range: 0 inside, infinite for NaN."""
        return {name: self._excess(name, column) for name, column in columns_of(queries, self.ranges).items()}

    def excess(self, queries: Mapping[str, ArrayLike]) -> Floats:
        """Each row's largest distance outside."""
        return np.asarray(np.max(list(self.excess_by_input(queries).values()), axis=0))

    def _excess(self, name: str, column: Floats) -> Floats:
        low, high = self.ranges[name]
        inside = (column >= low - _ROUNDING * abs(low)) & (column <= high + _ROUNDING * abs(high))
        with np.errstate(all="ignore"):
            if name in self.log:
                column, low, high = np.log(column), np.log(low), np.log(high)
            beyond = np.maximum(low - column, column - high) / (high - low or abs(high) or 1.0)
        beyond = np.where(inside | (beyond < 1e-12), 0.0, np.where(np.isnan(beyond), np.inf, beyond))
        return np.asarray(beyond.reshape(len(column), -1).max(axis=1))


def by_name(table: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """The columns of a mapping, a data frame, a list of records, or a matrix in the order of `names`."""
    if hasattr(table, "keys"):
        return {name: table[name] for name in table.keys()}  # noqa: SIM118 (a Series iterates over values)
    if isinstance(table, list | tuple) and table and all(isinstance(row, Mapping) for row in table):
        return {name: [row.get(name, np.nan) for row in table] for name in table[0]}
    matrix = numbers("the table of points", table)
    matrix = matrix.reshape(-1, 1) if matrix.ndim < 2 and len(names) < 2 else np.atleast_2d(matrix)
    if matrix.ndim != 2 or matrix.shape[1] != len(names or matrix.T):
        wanted = ", ".join(names) or "the inputs"
        raise UsageError(f"the points have shape {matrix.shape}: give a column for each of {wanted}")
    return dict(zip(names or (f"x{i}" for i in range(matrix.shape[1])), matrix.T, strict=True))


def columns_of(table: Any, names: Iterable[str] | None = None) -> dict[str, Floats]:
    """These columns, or all, as arrays with one length. A bare number stands for every row."""
    names = list(dict.fromkeys(names or ()))
    table, columns = by_name(table, names), {}
    for name in names or table:
        if name not in table:
            raise UsageError(f"the input '{name}' is missing; {nearest(name, map(str, table))}")
        columns[name] = numbers(name, table[name])
    lengths = {name: len(column) for name, column in columns.items() if column.ndim}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise UsageError(f"the inputs differ in length ({listed}): give one value of each for every row")
    rows = max(lengths.values(), default=1)
    return {name: column if column.ndim else np.full(rows, column) for name, column in columns.items()}
