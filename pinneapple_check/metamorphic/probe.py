"""The one evaluator: from points to model calls to violations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.callables.columns import Array, Columns, rows_of, take
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.budget import SearchBudget
from pinneapple_check.metamorphic.claims import Comparison, Counterexample, SearchClaim, TrialBatch
from pinneapple_check.metamorphic.domain import BATCH_ENTRIES
from pinneapple_check.metamorphic.fields import flat, hashed, magnitude
from pinneapple_check.metamorphic.region import Region
from pinneapple_check.metamorphic.scales import GAP, LEAD, REACH, RESIDUAL, SIZE, SURE, TRACE, Scales
from pinneapple_check.metamorphic.space import Space
from pinneapple_check.streams import stream


class Trials(NamedTuple):
    """NaN marks a trial that was outside the region, undefined or past the budget."""

    points: Array
    readings: Array
    """By channel (see `scales`), trial and comparison."""
    value: Array
    """The violation, or 0 where it is within noise."""
    signal: Array
    """Columns that a search can follow upwards."""

    @property
    def residual(self) -> Array:
        return np.asarray(self.readings[RESIDUAL])

    @property
    def trace(self) -> Array:
        return np.asarray(self.readings[TRACE])

    def take(self, rows: Array | slice) -> Trials:
        return Trials(self.points[rows], self.readings[:, rows], self.value[rows], self.signal[rows])


def rows_from(batch: TrialBatch, rows: Array | slice) -> TrialBatch:
    drawn, sides, answers = batch
    return TrialBatch(
        take(drawn, rows), [take(each, rows) for each in sides], [take(each, rows) for each in answers]
    )


class Probe:
    def __init__(self, claim: SearchClaim, budget: SearchBudget, seed: int) -> None:
        if not claim.domain.inputs:
            raise DeclarationError("there are no inputs to sample: add domain = { x = [0, 1] }", ("domain",))
        self.claim, self.budget, self.seed = claim, budget, seed
        self.random = stream(seed, "search", claim.name)
        self.space = Space(claim.drawn(), claim.extras())
        self.region = Region(claim, self.space, self.random)
        self.scales = Scales(claim)
        self.names: list[str] = []
        """Of the comparisons."""
        self.candidates: dict[bytes, Counterexample] = {}
        """The worst trials of the last batches, in case no rows are left to run them again."""
        self.moved = self.varied = self.disowned = False
        self.unsettled = False
        """The rows ran out before a candidate could be told from noise."""
        self.responsive: set[str] = set()
        """The outputs that differed between the sides of some trial."""
        self.failed: list[Trials] = []
        """The trials that were over the tolerance when they were run."""
        self.is_known: Callable[[Array], Array] | None = None
        """Marks the points of faults that have been found, which give no signal to climb."""
        self._first_answer: Columns = {}
        self.batch = self.region.batch

    def evaluate(self, points: Array, first: Array | None = None) -> Trials:
        """Run as many of the trials as the budget allows. Those marked in `first` set the scales."""
        done: list[tuple[Array, Array]] = []
        start = 0
        while start < len(points) and not self.budget.exhausted:
            # Batches grow with what has been spent, so that a slow model is timed before it gets many rows.
            stop = start + min(self.batch, max(1, 3 * self.budget.spent // self.claim.rows))
            rows, batch = self._ask(points[start:stop])
            if batch is not None:
                rows += start
                readings = self._read(batch, None if first is None else first[rows])
                self._keep_worst(points[rows], batch, readings)
                done.append((rows, readings))
            start = stop
        if len(done) == 1 and len(done[0][0]) == len(points):
            whole = done[0][1]
        else:
            whole = np.full((SURE + 1, len(points), max(len(self.names), 1)), np.nan)
            for rows, readings in done:
                whole[:, rows] = readings
        trials = self.score(points, whole)
        if (failing := trials.value > self.claim.tolerance).any():
            self.failed.append(trials.take(failing))
        return trials

    def score(self, points: Array, readings: Array) -> Trials:
        signal = self.scales.signal(readings)
        if self.is_known:
            signal[self.is_known(points)] = -np.inf
        return Trials(points, readings, self.scales.violation(readings), signal)

    def run_alone(self, point: Array) -> Counterexample | None:
        """The trial at `point`, run on its own."""
        self.candidates.pop(point.tobytes(), None)
        self.evaluate(point[None])
        return self.candidates.get(point.tobytes())

    def value(self, counterexample: Counterexample) -> float:
        return float(self.scales.violation(counterexample.readings)[0])

    def survey(self) -> None:
        """See the outputs on the whole domain, which a narrowed or transformed claim does not."""
        try:
            columns = self.claim.whole_domain.sample(min(8, self.batch), self.seed, "survey")
        except DeclarationError:  # a `where` that only special values meet
            return
        if rows := self.budget.afford(np.arange(1, rows_of(columns) + 1)):
            with self.budget.spending(rows):
                answer = self.claim.model(take(columns, slice(rows)))
            self.scales.note_outputs([answer], whole_domain=True)
            self.scales.rescale()
            self._note_variety(answer)

    def _ask(self, points: Array) -> tuple[Array, TrialBatch | None]:
        drawn = self.space.columns(points)
        sides, inside = self.region.sides(drawn)
        rows = np.flatnonzero(inside)
        batch = TrialBatch(drawn, sides, ())
        if len(rows) < len(points):
            batch = rows_from(batch, rows)
        costs = self.claim.rows_for(batch.sides)
        if not (count := self.budget.afford(costs)):
            return rows, None
        if count < len(rows):
            batch = rows_from(batch, slice(count))
        with self.budget.spending(int(costs[count - 1])):
            return rows[:count], self.claim.ask(batch.drawn, batch.sides)

    def _read(self, batch: TrialBatch, first: Array | None) -> Array:
        comparisons = self._compare(batch)
        if not self.names:
            self.names = [each.name for each in comparisons]
            entries = sum(values[0].size for answer in batch.answers for values in answer.values())
            self.batch = max(1, min(self.batch, BATCH_ENTRIES // entries))
        if first is not None:
            self.scales.note_outputs(batch.answers)
        readings = np.zeros((SURE + 1, rows_of(batch.drawn), len(comparisons)))
        for column, each in zip(readings.transpose(2, 0, 1), comparisons, strict=True):
            difference, column[SIZE] = each.found - each.expected, magnitude(each.size)
            round_off = 2 * self.scales.precision * column[SIZE]
            column[GAP], column[LEAD] = self.claim.gauge(difference, batch.drawn, round_off)
            column[TRACE], column[RESIDUAL] = _mean(each.found), _projection(difference)
            column[SURE] = 0 if each.tied is None else each.tied
        if self.claim.needs_finite and (broken := self._not_finite(batch)).any():
            readings[SURE, broken] = np.inf
        self.scales.note(readings, comparisons, first)
        needs_noise = self.scales.near_limit(readings) | (
            False if first is None or self.claim.exact else first
        )
        if len(rows := np.flatnonzero(needs_noise)):
            readings[REACH, rows], gains = self._reach(rows_from(batch, rows))
            if first is not None and first[rows].any():
                self.scales.note_gains(take(gains, first[rows]))
        if self.claim.needs_response:
            self._note_response(batch.answers)
        self._note_variety(batch.answers[0])
        self.moved = self.moved or any(_differ(side, batch.sides[0], 1e-14) for side in batch.sides[1:])
        return readings

    def _compare(self, batch: TrialBatch) -> list[Comparison]:
        comparisons = self.claim.compare(batch)
        for name, found, expected, *_ in comparisons:
            if found.shape != expected.shape:
                shapes = f"{list(expected.shape[1:])} on one side and {list(found.shape[1:])} on the other"
                raise DeclarationError(f"{name} has the shape {shapes}: compare a quantity such as its mean")
        return comparisons

    def _not_finite(self, batch: TrialBatch) -> Array:
        finite = np.ones(rows_of(batch.drawn), bool)
        for answer in batch.answers:
            for name in self.claim.judged(answer):
                finite &= finite_rows(answer[name])
        return ~finite

    def _reach(self, batch: TrialBatch) -> tuple[Array, Columns]:
        """How far each comparison moves when every output is off by its own or its usual magnitude.

        Times a relative precision, that is its round-off, however an expression amplifies it.
        Also each comparison's gain, by trial, from each output of the first answer.
        """
        nudge, base = 1e-6, self.claim.compare(batch)
        reach = np.zeros((len(base), rows_of(batch.drawn)))
        gains = {}
        for index, answer in enumerate(batch.answers):
            for name in self.claim.judged(answer):
                size = np.maximum(np.abs(answer[name]), self.scales.usual(name))
                nudged = {**answer, name: answer[name] + nudge * size}
                answers = [*batch.answers[:index], nudged, *batch.answers[index + 1 :]]
                moves = [
                    magnitude(new.found - new.expected - (old.found - old.expected)) / nudge
                    for old, new in zip(
                        base, self.claim.compare(batch._replace(answers=answers)), strict=True
                    )
                ]
                reach += moves
                if not index:
                    gains[name] = (np.array(moves) / magnitude(size)).T
        return np.asarray(np.fmax(reach, [magnitude(each.size) for each in base]).T), gains

    def _keep_worst(self, points: Array, batch: TrialBatch, readings: Array) -> None:
        if len(points) > 1 and not (readings[REACH].any() or readings[SURE].any()):
            return
        rows = np.argmax(np.nan_to_num(self.scales.violation(readings), nan=-1.0), keepdims=True)
        point = points[rows[0]]
        self.candidates[point.tobytes()] = Counterexample(
            point, rows_from(batch, rows), readings[:, rows], len(points) == 1
        )
        if len(self.candidates) > 8:
            del self.candidates[
                min(list(self.candidates)[:-1], key=lambda key: self.value(self.candidates[key]))
            ]

    def _note_response(self, answers: Sequence[Columns]) -> None:
        source, round_off = answers[0], 2 * self.scales.precision
        for name in set(self.claim.judged(source)) - self.responsive:
            if any(_differ(other, {name: source[name]}, round_off) for other in answers[1:]):
                self.responsive.add(name)

    def _note_variety(self, answer: Columns) -> None:
        if not self.varied:
            judged = self.claim.judged(answer)
            self._first_answer = self._first_answer or {name: answer[name][:1].copy() for name in judged}
            self.varied = _differ(answer, self._first_answer, 0.0)


def _differ(columns: Columns, reference: Columns, share: float) -> bool:
    return any(
        columns[name].shape[1:] != values.shape[1:]
        or not (np.abs(columns[name] - values) <= share * np.abs(values)).all()
        for name, values in reference.items()
    )


def _mean(values: Array) -> Array:
    return values if values.ndim == 1 else flat(values).mean(axis=1)


def _projection(values: Array) -> Array:
    """One signed number for each field that, unlike its mean, keeps the size of its noise."""
    if values.ndim == 1:
        return values
    signs = np.where(hashed(np.zeros(1), values[0].size)[0] < 0.5, -1.0, 1.0)
    return np.asarray(flat(values) @ signs / np.sqrt(len(signs)))
