"""One output as the derivative of another."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.claims import Comparison, Counterexample, TrialBatch, mentioned, per_trial
from pinneapple_check.metamorphic.domain import Input
from pinneapple_check.metamorphic.fields import flat, hashed, magnitude, spread
from pinneapple_check.metamorphic.kinds.base import LoadInverse, Relation
from pinneapple_check.metamorphic.space import Axis, label

_SEED = "direction-seed"
_STEP = 2.0**-8
"""Of the input's scale: long enough for float32, and short enough for differences of sixth order."""
_OFFSETS = (0, 1, -1, 2, -2, 3, -3)
_SLOPE = np.array([0, 45, -45, -9, 9, 1, -1]) / 60
_ROUGHNESS = np.array([[0, 5, -5, -4, 4, 1, -1], [-20, 15, 15, -6, -6, 1, 1]]) / 4
"""The fifth and sixth differences, which together bound the error that a kink or a jump causes."""


class Derivative(Relation):
    """The derivative of `of` by the input `by` is `equals`. By a field, it is taken in a random direction."""

    kind = "derivative"
    default_tolerance = 1e-3
    rows = len(_OFFSETS)
    transforms = True
    side_names = ("input", "forward", "back")
    answer_names = ("output", "forward_output", "back_output")

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        assert self.spec.of is not None and self.spec.equals is not None
        self.of, self.by, self.equals = self.spec.of, str(self.spec.by), self.spec.equals
        self.given = given = self.domain.inputs[self.by]
        if given.choices is not None or given.low == given.high:
            raise DeclarationError(f"{self.by} has fixed values, so no step in it is small: give it a range")
        scale = given.high - given.low if given.samples is None else float(np.nanstd(given.samples))
        self._step = _STEP * (min(1.0, np.log(given.high / given.low)) if given.log else scale)

    def drawn(self) -> Mapping[str, Input]:
        """With room for the steps."""
        low, high, room = self.given.low, self.given.high, 3.1 * self._step
        low, high = (low * (1 + room), high * (1 - room)) if self.given.log else (low + room, high - room)
        return {**self.domain.inputs, self.by: self.given._replace(low=low, high=high)}

    def extras(self) -> Sequence[Axis]:
        return [label(_SEED, range(10_000))]

    def _direction(self, drawn: Columns) -> Array:
        """One step, in units of `_step`."""
        start = drawn[self.by]
        signs = np.where(hashed(drawn[_SEED], self.given.size) < 0.5, -1.0, 1.0).reshape(start.shape)
        return signs * start if self.given.log else signs

    def sides(self, drawn: Columns) -> list[Columns]:
        source, step = self.source(drawn), self._step * self._direction(drawn)
        return [source, *(source | {self.by: drawn[self.by] + offset * step} for offset in _OFFSETS[1:])]

    def judged(self, answer: Columns) -> Collection[str]:
        return mentioned([self.of, self.equals], answer)

    def _slopes(self, batch: TrialBatch) -> tuple[Array, Array, Array]:
        """Along the direction: by differences, their uncertainty, and as `equals` has it."""
        values = np.array(
            [per_trial(self.of.evaluate(self.values(batch, i)), batch) for i in range(self.rows)]
        )
        values = (values - values[0]) / self._step
        stated, direction = (
            per_trial(self.equals.evaluate(self.values(batch)), batch),
            self._direction(batch.drawn),
        )
        if not self.given.shape:
            stated = stated * spread(direction, stated)
        elif values.ndim == 2 and stated.shape == direction.shape:
            stated = flat(np.where(np.isnan(batch.drawn[self.by]), 0.0, stated * direction)).sum(axis=1)
        else:
            raise DeclarationError(
                f"{self.by} has the shape {list(self.given.shape)}: "
                f"`of` must be a number, and `equals` shaped like {self.by}"
            )
        return (
            np.tensordot(_SLOPE, values, 1),
            np.abs(np.tensordot(_ROUGHNESS, values, 1)).sum(axis=0),
            stated,
        )

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        """A trial is left out where the differences are too rough to tell."""
        found, uncertainty, stated = self._slopes(batch)
        if found.shape == stated.shape:
            doubt = magnitude(uncertainty)
            unsure = (magnitude(found - stated) <= doubt) & (doubt > self.tolerance * magnitude(stated) / 4)
            found = np.where(spread(unsure, found), np.nan, found)
        return [Comparison(f"d({self.of})/d({self.by}) and {self.equals}", found, stated, stated)]

    def measure(self, name: str) -> str:
        return f"the difference between {name}"

    def breach(self, counterexample: Counterexample) -> str:
        found, _, stated = self._slopes(counterexample.batch)
        if found.ndim > 1:
            return ""
        unit = 1.0 if self.given.shape else self._direction(counterexample.batch.drawn)[0]
        along = "along one direction, " * bool(self.given.shape)
        return (
            f"{along}differences give {found[0] / unit:.6g}, and {self.equals} gives {stated[0] / unit:.6g}"
        )
