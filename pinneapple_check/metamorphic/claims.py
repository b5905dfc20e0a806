"""What a search tries to refute: how to make the inputs of a trial, and how to compare its answers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, Model, paired, rows_of
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.expressions.conditions import margin, parts
from pinneapple_check.metamorphic.domain import Domain, Input, all_entries
from pinneapple_check.metamorphic.fields import flat, magnitude
from pinneapple_check.metamorphic.space import Axis


class Comparison(NamedTuple):
    """Two things that should agree. Their difference is taken relative to `size`."""

    name: str
    found: Array
    expected: Array
    size: Array
    tied: Array | None = None
    """The trials that break a strict inequality with no difference at all."""


class TrialBatch(NamedTuple):
    drawn: Columns
    sides: Sequence[Columns]
    """The inputs of each call that a trial makes."""
    answers: Sequence[Columns]


class Counterexample(NamedTuple):
    """One trial in full."""

    point: Array
    batch: TrialBatch
    readings: Array
    alone: bool
    """It was run with no other trial in the batch."""


class SearchClaim:
    """One call a trial, and a difference of either sign counts. A kind overrides what differs."""

    name = ""
    tolerance = 0.0
    scale: float | None = None
    per_sample = False
    outputs: Sequence[str] = ()
    examples: Sequence[Mapping[str, Any]] = ()
    extrapolate = False

    rows = 1
    side_names: Sequence[str] = ("input", "follow_up")
    answer_names: Sequence[str] = ("output", "follow_up_output")
    callers: Sequence[str] = ("model({0})",)
    """The calls in the Python that reproduces a trial, for each of its inputs."""
    exact = False
    """It is true or false of one answer, with no tolerance."""
    needs_finite = True
    """An answer that is NaN or infinite breaks it."""
    transforms = False
    """It says nothing unless its inputs move."""
    needs_response = False
    """It says nothing unless an output moves with them."""
    rounds_apart = False
    """Its sides reach the same number by different arithmetic, so round-off may part them at a joint."""
    line: str | None = None
    """The input along which it compares two points."""
    zoom = 5
    """How many times a line scan closes in on a jump."""
    seeks_jumps = True
    """A fault may sit in the jump itself, such as a gap between two branches."""
    pursues_jumps = False
    """Only a step of next to nothing shows a violation."""
    least_size = 0.0
    """The magnitude by which round-off is judged, for an output that should be zero throughout."""
    deviations = 1.0
    """The default scale, in standard deviations of what is compared."""
    own_floor = False
    """A sample that lies far beyond the usual ones is its own scale."""
    has_extent = True
    """Trials that share a batch do not affect each other, so a scan can map the violation."""
    keep = 0.5
    """The share of the worst violation that a plainer counterexample must keep."""

    def __init__(self, name: str, model: Model, domain: Domain) -> None:
        self.name, self.model, self.domain, self.whole_domain = name, model, domain, domain

    def drawn(self) -> Mapping[str, Input]:
        return self.domain.inputs

    def extras(self) -> Sequence[Axis]:
        return ()

    def source(self, drawn: Columns) -> dict[str, Array]:
        return {name: drawn[name] for name in self.domain.inputs}

    def sides(self, drawn: Columns) -> list[Columns]:
        return [self.source(drawn)]

    def rows_for(self, sides: Sequence[Columns]) -> Array:
        """The model rows that the first one, two, ... of these trials cost."""
        return self.rows * np.arange(1, rows_of(sides[0]) + 1)

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        return TrialBatch(drawn, sides, [self.model(side) for side in sides])

    def calls(self, batch: TrialBatch) -> Sequence[Columns]:
        """What to give the model to see a trial again."""
        return batch.sides

    def judged(self, answer: Columns) -> Collection[str]:
        """The outputs that it speaks of."""
        for name in self.outputs:
            if name not in answer:
                raise DeclarationError(f"the model has no output '{name}'; {nearest(name, answer)}")
        return self.outputs or answer.keys()

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        raise NotImplementedError

    def gauge(self, difference: Array, drawn: Columns, round_off: Array) -> tuple[Array, Array]:
        """For each trial, the gap that is judged and the lead that a search follows to a larger one."""
        if self.exact:
            worst = flat(difference).max(axis=1)
            return worst, worst
        gap = magnitude(difference)
        return gap, np.maximum(gap - round_off, 0)

    def measure(self, name: str) -> str:
        """What a message calls the measure of the comparison `name`."""
        return f"the change in {name}"

    def breach(self, counterexample: Counterexample) -> str:
        """What a message adds about a counterexample."""
        return ""

    def values(self, batch: TrialBatch, side: int = 0) -> dict[str, Any]:
        """What the names in an expression stand for on one side."""
        return {**self.domain.constants, **batch.drawn, **batch.sides[side], **batch.answers[side]}


def per_trial(value: Any, batch: TrialBatch) -> Array:
    """The value of an expression with a sample axis, which a constant lacks."""
    value, rows = np.asarray(value, float), rows_of(batch.drawn)
    return value if value.shape[:1] == (rows,) else np.broadcast_to(value, (rows, *value.shape[1:]))


def mentioned(expressions: Iterable[Expression], answer: Columns) -> Collection[str]:
    """The outputs that the expressions use. A Python function may use any."""
    names = {name for expression in expressions for name in expression.names}
    return [name for name in answer if name in names] or answer.keys()


def condition_comparisons(
    condition: Expression, values: Mapping[str, Any], batch: TrialBatch
) -> list[Comparison]:
    """One for each part that `and` joins, so that none hides the signal of another."""
    comparisons = []
    for part in parts(condition, "and"):
        over, size = (per_trial(each, batch) for each in np.broadcast_arrays(*margin(part, values)))
        tied = None
        if (over == 0).any():
            tied = ~all_entries((over != 0) | per_trial(part.evaluate(values), batch).astype(bool))
        loose = part is not condition and isinstance(part, Call) and part.function == "or"
        comparisons.append(
            Comparison(f"({part})" if loose else str(part), over, np.zeros(over.shape), size, tied)
        )
    return comparisons


class Constraint(SearchClaim):
    """A condition on inputs and outputs is true everywhere. NaN is left to `Finite`."""

    exact = True
    needs_finite = False

    def __init__(self, name: str, model: Model, domain: Domain, condition: Expression) -> None:
        super().__init__(name, model, domain)
        self.condition = condition

    def judged(self, answer: Columns) -> Collection[str]:
        return mentioned([self.condition], answer)

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        return condition_comparisons(self.condition, self.values(batch), batch)

    def measure(self, name: str) -> str:
        return name


def within(output: str, low: float, high: float, strict: bool = False) -> Expression:
    """The condition that bounds declare. If `strict`, `low` itself is outside."""
    above = Call(">" if strict else ">=", (Name(output), Number(low)))
    below = Call("<=", (Name(output), Number(high)))
    return above if high == np.inf else below if low == -np.inf else Call("and", (above, below))


class Finite(SearchClaim):
    """No output is NaN or infinite. The search heads for the extremes, where formulas break down."""

    exact = True

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        return [
            Comparison(name, sign * values, np.zeros(values.shape), values)
            for name, values in batch.answers[0].items()
            for sign in (1, -1)
        ]

    def gauge(self, difference: Array, drawn: Columns, round_off: Array) -> tuple[Array, Array]:
        return np.zeros(len(difference)), flat(difference).max(axis=1)

    def measure(self, name: str) -> str:
        return "every output is finite"


class Agreement(SearchClaim):
    """A second implementation gives the same outputs."""

    rows = 2
    answer_names = ("output", "second_output")
    callers = ("model({0})", "second({0})")
    rounds_apart = True
    keep = 0.9

    def __init__(self, name: str, model: Model, domain: Domain, second: Model, tolerance: float) -> None:
        super().__init__(name, model, domain)
        self.second, self.tolerance = second, tolerance

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        first = self.model(sides[0])
        return TrialBatch(drawn, sides, [first, matched(self.second(sides[0]), first)])

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        first, second = batch.answers
        return [Comparison(name, second[name], first[name], first[name]) for name in first]

    def measure(self, name: str) -> str:
        return f"the difference in {name}"


def matched(second: Columns, first: Columns) -> Columns:
    """The outputs of a second implementation under the first's names: by name, else by order."""
    if first.keys() <= second.keys():
        return second
    if len(first) != len(second) or first.keys() & second.keys():
        raise DeclarationError(
            f"one implementation gives {', '.join(first)} and the other {', '.join(second)}: "
            "return the same names from both, or declare `outputs`"
        )
    return {name: second[own] for name, own in paired(list(first), list(second)).items()}


class Objective(SearchClaim):
    """Never refuted: the search only follows a function of the inputs upwards."""

    exact = True
    needs_finite = False
    tolerance = np.inf
    scale = 1.0

    def __init__(self, name: str, objective: Callable[[Columns], Any], domain: Domain) -> None:
        super().__init__(name, lambda columns: {"value": np.asarray(objective(columns), float)}, domain)
        self.best: tuple[dict[str, Array], float] = {}, -np.inf

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        values = batch.answers[0]["value"]
        row = int(np.argmax(np.where(np.isnan(values), -np.inf, values)))
        if values[row] > self.best[1]:
            self.best = {name: column[row] for name, column in batch.sides[0].items()}, float(values[row])
        return [Comparison("value", values, np.zeros(values.shape), values)]
