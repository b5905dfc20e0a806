"""The scaling that a model was trained with, from the files in which its training script kept it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, matching, rows_of
from pinneapple_check.errors import DeclarationError, Key
from pinneapple_check.extras import require


class Scaling:
    """A logarithm of the columns in `log`, and then a fitted scaler or a mean and a deviation."""

    def __init__(self, key: Key, log: Collection[str], mean: Any, std: Any, scaler: Any = None) -> None:
        self._key, self._log, self._scaler = key, log, scaler
        self._mean, self._std = np.asarray(mean, float), np.asarray(std, float)
        if not (np.isfinite(self._mean).all() and np.isfinite(self._std).all() and (self._std > 0).all()):
            raise DeclarationError("a mean must be finite, and a deviation above 0: save them again", key)
        if scaler is not None and not hasattr(scaler, "transform"):
            raise DeclarationError(f"the file holds a {type(scaler).__name__}, expected a fitted scaler", key)

    def apply(self, columns: Columns) -> dict[str, Array]:
        numbers = {name: column for name, column in columns.items() if column.dtype.kind == "f"}
        numbers |= {name: np.log(numbers[name]) for name in self._logged(numbers)}
        if self._scaler is not None:
            return {**columns, **self._through(self._scaler.transform, numbers)}
        mean, std = self._split(self._mean, numbers), self._split(self._std, numbers)
        return {**columns, **{name: (column - mean[name]) / std[name] for name, column in numbers.items()}}

    def undo(self, columns: Columns, deviations: Mapping[str, str]) -> dict[str, Array]:
        """`deviations` names the standard deviation of some outputs, which is stretched and never shifted."""
        values = {name: column for name, column in columns.items() if name not in deviations.values()}
        restored = self._undone(values)
        for name, own in deviations.items():
            if name in values and own in columns:
                raised = self._undone({**values, name: values[name] + columns[own]})
                restored[own] = raised[name] - restored[name]
        return restored

    def _undone(self, columns: Columns) -> dict[str, Array]:
        if self._scaler is not None:
            found = self._through(self._scaler.inverse_transform, columns)
        else:
            mean, std = self._split(self._mean, columns), self._split(self._std, columns)
            found = {name: column * std[name] + mean[name] for name, column in columns.items()}
        return found | {name: np.exp(found[name]) for name in self._logged(found)}

    def _logged(self, columns: Columns) -> Collection[str]:
        for name in (name for name in self._log if name not in columns):
            raise DeclarationError(f"`log` names '{name}', which is none of {', '.join(columns)}", self._key)
        return self._log

    def _split(self, statistic: Array, columns: Columns) -> dict[str, Any]:
        """One number for all, one for each column, or one for each entry."""
        sizes = [column[0].size for column in columns.values()]
        if statistic.size in (1, len(columns)):
            return dict(zip(columns, np.resize(statistic, len(columns)), strict=True))
        if statistic.size == sum(sizes):
            return {name: each[0] for name, each in _unstacked(statistic.reshape(1, -1), columns).items()}
        if len(columns) == 1 and statistic.ndim:  # for each channel of a field
            ((name, column),) = columns.items()
            lengths = zip(statistic.shape[::-1], column.shape[::-1], strict=False)
            if statistic.ndim <= column.ndim and all(own in (1, other) for own, other in lengths):
                return {name: statistic}
        raise self._mismatch(statistic.size, list(columns))

    def _through(self, transform: Callable[[Any], Any], columns: Columns) -> dict[str, Array]:
        """A scaler that was fitted on a data frame gets its own columns, in its own order."""
        fitted = list(getattr(self._scaler, "feature_names_in_", ()))
        named = matching(fitted, columns)
        own = (
            {name: columns[name] for name in named.values()}
            if fitted and len(named) == len(fitted)
            else columns
        )
        matrix: Any = np.concatenate([each.reshape(rows_of(own), -1) for each in own.values()], axis=1)
        if (width := getattr(self._scaler, "n_features_in_", matrix.shape[1])) != matrix.shape[1]:
            raise self._mismatch(width, list(own))
        if fitted and transform == self._scaler.transform:
            matrix = require("pandas", "joblib", "a scaler of a data frame").DataFrame(matrix, columns=fitted)
        return {**columns, **_unstacked(np.asarray(transform(matrix), float), own)}

    def _mismatch(self, count: int, names: Sequence[str]) -> DeclarationError:
        return DeclarationError(
            f"the scaling is for {count} columns, and there are {', '.join(names)}: "
            f"name the scaling of the {self._key[-1]}, or list them in `{self._key[-1]}`, in its order",
            self._key,
        )


def _unstacked(matrix: Array, like: Columns) -> dict[str, Array]:
    parts = np.split(matrix, np.cumsum([column[0].size for column in like.values()])[:-1], axis=1)
    return {
        name: part.reshape(len(matrix), *like[name].shape[1:]) for name, part in zip(like, parts, strict=True)
    }
