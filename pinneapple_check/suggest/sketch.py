"""A cheap first look at a model: how each output answers to each input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, Model, take
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.metamorphic.fields import flat, magnitude

SAMPLES = 64
_NUDGE = 1.01


def median(values: Array) -> float:
    """Of the finite values, and NaN if they are too few to mean anything."""
    finite = np.sort(values[np.isfinite(values)])
    return float(finite[len(finite) // 2]) if len(finite) >= min(8, len(values) // 2 + 1) else np.nan


class FirstLook:
    def __init__(self, model: Model, domain: Domain, seed: int, samples: int = SAMPLES) -> None:
        self.model, self.domain = model, domain
        self.samples = domain.sample(min(samples, domain.batch), seed, "suggest")
        self.answer = model(self.samples)
        self.inputs = {
            name: given.bounded() for name, given in domain.inputs.items() if given.low < given.high
        }
        self.spread = {name: float(np.nanstd(values)) for name, values in self.answer.items()}
        self.outputs = [name for name, spread in self.spread.items() if 0 < spread < np.inf]
        self._other = {name: np.roll(values, 1, axis=0) for name, values in self.samples.items()}
        self._redrawn = {name: self.after({name: self._other[name]}) for name in self.inputs}
        self._nudged = {name: self.after({name: self.samples[name] * _NUDGE}) for name in self.inputs}

    def after(self, changes: Columns) -> dict[str, Array]:
        """The answers with some inputs changed, and NaN where that leaves the domain."""
        columns = {**self.samples, **changes}
        inside = self.domain.contains(columns)
        whole = {name: np.full(values.shape, np.nan) for name, values in self.answer.items()}
        for name, values in (self.model(take(columns, inside)) if inside.any() else {}).items():
            whole[name][inside] = values
        return whole

    def effect(self, names: Iterable[str], output: str) -> float:
        """The usual change in the output when the strongest of these inputs is drawn again."""
        return max(median(magnitude(self._redrawn[name][output] - self.answer[output])) for name in names)

    def rising_share(self, name: str, output: str) -> float:
        """Of the changes in the output, the share that go the way of the input.

        Small steps are used if the output follows them: one jump spoils many large steps.
        """
        start, level = self.samples[name], _level(self.answer[output])
        for end, answer in ((start * _NUDGE, self._nudged[name]), (self._other[name], self._redrawn[name])):
            signs = (_level(answer[output]) - level) * (end - start)
            if (moved := np.abs(signs) > 0).mean() > 0.7:
                break
        return float(np.mean(signs[moved] > 0)) if moved.any() else np.nan

    def exponents(self, name: str, output: str) -> Array:
        """For each sample, d log(output) / d log(input)."""
        return np.asarray(
            np.log(_level(self._nudged[name][output]) / _level(self.answer[output])) / np.log(_NUDGE)
        )

    def ranges(self) -> Mapping[str, Any]:
        """The inputs with a continuous range, the same for every entry."""
        return {name: given for name, given in self.inputs.items() if given.choices is None}


def _level(values: Array) -> Array:
    return np.asarray(flat(values).mean(axis=1))
