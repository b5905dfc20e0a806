"""The faults between training a network and serving it, imitated from outside the model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, as_matrix, rows_of
from pinneapple_check.streams import stream

_DROPOUT, _UNTRAINED, _HIDDEN = 0.05, 0.1, 16
"""The noise of the one and the spread of the other, in standard deviations of an output."""


def serving_faults(
    model: Model, probe: Columns, answers: Columns, numbers: Sequence[str], seed: int
) -> Iterator[tuple[str, Callable[[Columns], Columns]]]:
    """`numbers` are the inputs that a scaler would take. Half of `probe` stands for the training set."""
    columns = {**answers, **{name: probe[name][::2] for name in numbers}}
    mean = {name: np.nanmean(each) for name, each in columns.items()}
    std = {name: np.nanstd(each) or 1.0 for name, each in columns.items()}

    def given(scaled: Callable[[Columns, str], np.ndarray]) -> Callable[[Columns], Columns]:
        """The model's own scaler turns these inputs into what `scaled` gives."""
        return lambda x: model({**x, **{name: scaled(x, name) * std[name] + mean[name] for name in numbers}})

    def with_dropout(x: Columns) -> Columns:
        return {name: y + _DROPOUT * std[name] * noise.normal(size=y.shape) for name, y in model(x).items()}

    def untrained(x: Columns) -> Columns:
        scaled = as_matrix(
            [(x[name] - mean[name]).reshape(rows_of(x), -1).mean(axis=1) / std[name] for name in numbers]
        )
        level = _UNTRAINED * np.tanh(scaled @ weights[1:] + weights[0]).sum(axis=1) / np.sqrt(_HIDDEN)
        return {
            name: np.broadcast_to((mean[name] + std[name] * level).reshape(-1, *[1] * (y.ndim - 1)), y.shape)
            for name, y in model(x).items()
        }

    noise = stream(seed, "mutate", "dropout")
    weights = stream(seed, "mutate", "untrained").normal(size=(len(numbers) + 1, _HIDDEN))
    yield "no output scaler", lambda x: {name: (y - mean[name]) / std[name] for name, y in model(x).items()}
    yield "dropout left on", with_dropout
    if numbers:
        yield "no input scaler", given(lambda x, name: x[name])
        yield "refitted scaler", given(lambda x, name: (x[name] - x[name].mean()) / (x[name].std() or 1.0))
        yield "weights not loaded", untrained
