"""Relations between two points that differ in one input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, rows_of, take
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.claims import Comparison, Counterexample, TrialBatch
from pinneapple_check.metamorphic.domain import Input, all_entries
from pinneapple_check.metamorphic.fields import flat, magnitude, spread
from pinneapple_check.metamorphic.kinds.base import LoadInverse, Relation
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.space import Axis, label


class StepRelation(Relation):
    """From the drawn point, a step up or down in `input`. The lower end is always the first side."""

    transforms = True
    line: str

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        self.line = str(self.spec.input)
        self.given = self.domain.inputs[self.line].bounded()
        self.low, self.high = self.given[:2]
        self.span = (self.high - self.low) or 1.0
        self.step, self.side = f"{self.line}-step", f"{self.line}-side"

    def steps(self) -> Input:
        smallest = 1e-6 * min(self.span, 100 * self.low if self.low > 0 else self.span)
        return Input(smallest, self.span, log=True)

    def extras(self) -> Sequence[Axis]:
        return Axis(self.step, self.steps(), "tuning"), label(self.side, (-1, 1))

    def sides(self, drawn: Columns) -> list[Columns]:
        source, start = self.source(drawn), drawn[self.line]
        step, up = spread(drawn[self.step], start), spread(drawn[self.side] > 0, start)
        if start.ndim == 1:  # from a face, the only way is inwards
            up = (up | (start <= self.low)) & (start < self.high)
        end = np.clip(np.where(up, start + step, start - step), self.low, self.high)
        if (choices := self.given.choices) is not None:
            end = choices[
                np.where(up, np.searchsorted(choices, end), np.searchsorted(choices, end, "right") - 1)
            ]
        return [source | {self.line: np.minimum(start, end)}, source | {self.line: np.maximum(start, end)}]

    def _chained(self, sides: Sequence[Columns]) -> Array:
        """Where a trial ends at the start of the next, as on a line scan, one row serves both."""
        lower, upper = sides
        chained = np.zeros(rows_of(lower), bool)
        chained[:-1] = all_entries(upper[self.line][:-1] == lower[self.line][1:])
        for name in lower if chained.any() else ():
            chained[:-1] &= all_entries(upper[name][:-1] == lower[name][1:])
        return chained

    def rows_for(self, sides: Sequence[Columns]) -> Array:
        chained = self._chained(sides)
        return np.asarray(np.cumsum(2 - chained) + chained)

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        own = ~self._chained(sides)
        lower, ends = self.model(sides[0]), self.model(take(sides[1], own))
        upper = {name: np.concatenate([values[1:], values[:1]]) for name, values in lower.items()}
        for name, values in upper.items():
            values[own] = ends[name]
        stride = flat(sides[1][self.line] - sides[0][self.line]).max(axis=1)
        return TrialBatch({**drawn, self.step: stride}, sides, [lower, upper])

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        lower, upper = batch.answers
        return [Comparison(name, lower[name], upper[name], lower[name]) for name in self.judged(lower)]

    def breach(self, counterexample: Counterexample) -> str:
        lower, upper = (side[self.line][0] for side in counterexample.batch.sides)
        if np.ndim(lower):
            return f"as {self.line} grows by {counterexample.batch.drawn[self.step][0]:.6g}"
        if names := self.given.categories:
            return f"as {self.line} goes from {names[int(lower)]} to {names[int(upper)]}"
        digits = next((n for n in range(6, 17) if f"{lower:.{n}g}" != f"{upper:.{n}g}"), 17)
        return f"as {self.line} goes from {lower:.{digits}g} to {upper:.{digits}g}"


class Monotonicity(StepRelation):
    """More of `input` never moves the output against `direction`, at any step size."""

    kind = "monotonic"
    default_tolerance = 1e-3
    needs_response = True
    zoom = 4
    seeks_jumps = False

    def gauge(self, difference: Array, drawn: Columns, round_off: Array) -> tuple[Array, Array]:
        wrong_way = difference if self.spec.direction == "increasing" else -difference
        gap = flat(wrong_way).max(axis=1)
        if wrong_way.ndim > 1:
            gap = np.where(gap > 0, magnitude(np.maximum(wrong_way, 0)), gap)
        # Where it holds, the move itself is least for a step of zero, so the lead is the slope.
        return gap, np.where(gap > round_off, gap, (gap - 2 * round_off) * self.span / drawn[self.step])

    def measure(self, name: str) -> str:
        return f"the {'fall' if self.spec.direction == 'increasing' else 'rise'} in {name}"


class Continuity(StepRelation):
    """The output's change vanishes as the step in `input` does."""

    kind = "continuous"
    zoom = 20
    pursues_jumps = True

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        super().prepare(units, load_inverse)
        if self.given.choices is not None:
            raise DeclarationError(f"{self.line} has choices, so no step in it is small: give it a range")
        self.tiny = 1e-12 * (max(abs(self.low), abs(self.high)) or 1.0)

    def steps(self) -> Input:
        return Input(self.tiny / 2, self.tiny / 2, log=True)

    def gauge(self, difference: Array, drawn: Columns, round_off: Array) -> tuple[Array, Array]:
        change, step = magnitude(difference), drawn[self.step]
        return np.where(step <= self.tiny, change, 0.0), np.maximum(change - round_off, 0) * self.tiny / step

    def disowns(self, probe: Probe, point: Array) -> bool:
        """A steep root such as x**0.1 changes much over a tiny step too, but more over a larger one."""
        step, side = probe.space.names.index(self.step), probe.space.names.index(self.side)
        pairs = np.tile(point, (3, 1))
        pairs[1:, step], pairs[2, side] = 100 * self.tiny, -point[side]
        if self.line in probe.space.names:  # from each end of the step, on past the other
            along = probe.space.names.index(self.line)
            # A steep float32 model is a staircase, since it rounds its input: take in a few stairs.
            pairs[1:, step] = max(100 * self.tiny, 2 * probe.scales.precision * abs(point[along]))
            pairs[2, along] = np.clip(point[along] + point[step] * point[side], self.low, self.high)
        narrow, *wide = np.abs(probe.evaluate(pairs).residual).max(axis=1)
        return bool(narrow < 0.8 * np.fmax(*wide))

    def measure(self, name: str) -> str:
        return f"the jump in {name}"
