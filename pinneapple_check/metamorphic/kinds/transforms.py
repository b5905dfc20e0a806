"""Relations whose further inputs are computed from the first."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.expressions.conditions import parts
from pinneapple_check.expressions.functions import align
from pinneapple_check.metamorphic.claims import (
    Comparison,
    Counterexample,
    TrialBatch,
    condition_comparisons,
    mentioned,
    per_trial,
)
from pinneapple_check.metamorphic.domain import Input
from pinneapple_check.metamorphic.fields import coarsen, spread
from pinneapple_check.metamorphic.kinds.base import LoadInverse, Relation
from pinneapple_check.units import BASE_UNITS, unit


def transformed(transform: Any, values: Mapping[str, Any], old: Columns) -> dict[str, Array]:
    """`old` with the new values that a table of expressions, or one Python function, gives."""
    if isinstance(transform, Expression):
        new = transform.evaluate(values)
    else:
        new = {name: expression.evaluate(values) for name, expression in (transform or {}).items()}
    result = dict(old)
    for name, value in new.items():
        if name in old:
            result[name] = _shaped(name, np.asarray(value, float), old[name])
        elif name not in values:
            raise DeclarationError(f"there is no '{name}' to transform; {nearest(name, old)}")
    return result


def _shaped(name: str, value: Array, like: Array) -> Array:
    """A constant, or a number for each sample, fills a field. A turned field keeps its new shape."""
    if value.ndim == like.ndim and value.size == like.size:
        return value
    try:
        return np.broadcast_to(align(value, like)[0], like.shape)
    except ValueError:
        shapes = f"the shape {value.shape[1:]} in place of {like.shape[1:]}"
        raise DeclarationError(f"the transform gives {name} {shapes}: keep its shape") from None


class Transform(Relation):
    transforms = rounds_apart = True

    def follow_up(self, drawn: Columns) -> Columns:
        return transformed(self.spec.inputs, {**self.domain.constants, **drawn}, self.source(drawn))

    def sides(self, drawn: Columns) -> list[Columns]:
        return [self.source(drawn), self.follow_up(drawn)]

    def unchanged(self, quantity: Expression, batch: TrialBatch) -> Comparison:
        before, after = (per_trial(quantity.evaluate(self.values(batch, side)), batch) for side in (0, 1))
        return Comparison(str(quantity), after, before, before)


class Invariance(Transform):
    """The output does not move when the inputs are transformed by `inputs`."""

    kind = "invariant"

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        before, after = batch.answers
        return [Comparison(name, after[name], before[name], before[name]) for name in self.judged(before)]


class Symmetry(Transform):
    """When the inputs are transformed by `inputs`, the outputs are by `outputs`; the others stay."""

    kind = "symmetric"

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        before, after = batch.answers
        expected = transformed(self.spec.outputs, self.values(batch), before)
        return [Comparison(name, after[name], expected[name], before[name]) for name in self.judged(before)]

    def measure(self, name: str) -> str:
        rule = self.spec.outputs.get(name) if isinstance(self.spec.outputs, Mapping) else None
        return f"the distance of the new {name} from {rule}" if rule else f"the asymmetry of {name}"


class Similarity(Transform):
    """The expression `dimensionless` does not move when the inputs are transformed by `inputs`."""

    kind = "similarity"

    def judged(self, answer: Columns) -> Collection[str]:
        assert self.spec.dimensionless is not None
        return mentioned([self.spec.dimensionless], answer)

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        assert self.spec.dimensionless is not None
        return [self.unchanged(self.spec.dimensionless, batch)]


class ResolutionConsistency(Transform):
    """`quantity`, or each output's mean, is the same from `inputs` averaged over `factor` cells an axis."""

    kind = "resolution"

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        for name in self.spec.inputs or ():
            shape = self.domain.inputs[name].shape
            if not shape or any(length % self.spec.factor for length in shape):
                raise DeclarationError(
                    f"{name} has the shape {list(shape)}, which blocks of {self.spec.factor} cells do not "
                    "fill: name fields, and a factor that divides every axis"
                )

    def follow_up(self, drawn: Columns) -> Columns:
        coarse = {name: coarsen(drawn[name], self.spec.factor) for name in self.spec.inputs or ()}
        return self.source(drawn) | coarse

    def judged(self, answer: Columns) -> Collection[str]:
        return mentioned([self.spec.quantity], answer) if self.spec.quantity else super().judged(answer)

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        if self.spec.quantity is not None:
            return [self.unchanged(self.spec.quantity, batch)]
        return [self.unchanged(Call("mean", (Name(name),)), batch) for name in self.judged(batch.answers[0])]


class DimensionalConsistency(Transform):
    """The answer is the same in any base units, given the `units` of every input and of the outputs."""

    kind = "dimensional"

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        if missing := [name for name in self.domain.inputs if name not in units]:
            raise DeclarationError(f'{", ".join(missing)} must have `units`; give "1" for a pure number')
        self.units = {name: unit(text) for name, text in units.items()}
        used = np.any([self.units[name].powers for name in self.domain.inputs], axis=0)
        self.factors = {f"{base[1:-1]}-factor": i for i, base in enumerate(BASE_UNITS) if used[i]}

    def drawn(self) -> Mapping[str, Input]:
        return self.domain.inputs | dict.fromkeys(self.factors, Input(0.25, 4.0, log=True))

    def _rescaled(self, name: str, values: Array, drawn: Columns, sign: int) -> Array:
        own = self.units[name]
        powers = [
            drawn[factor] ** (sign * own.powers[i]) for factor, i in self.factors.items() if own.powers[i]
        ]
        if not powers:
            return values
        zero = own.offset / own.factor  # degrees Celsius scale about absolute zero
        return np.asarray((values + zero) * spread(np.prod(powers, axis=0), values) - zero)

    def follow_up(self, drawn: Columns) -> Columns:
        return {name: self._rescaled(name, drawn[name], drawn, 1) for name in self.domain.inputs}

    def judged(self, answer: Columns) -> Collection[str]:
        named = super().judged(answer)
        known = [name for name in named if name in self.units]
        if not known or (self.outputs and len(known) < len(named)):
            missing = ", ".join(name for name in named if name not in self.units)
            raise DeclarationError(f'{missing} must have `units`; give "1" for a pure number')
        return known

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        before, after = batch.answers
        return [
            Comparison(name, self._rescaled(name, after[name], batch.drawn, -1), before[name], before[name])
            for name in self.judged(before)
        ]

    def breach(self, counterexample: Counterexample) -> str:
        factors = {name.removesuffix("-factor"): counterexample.batch.drawn[name][0] for name in self.factors}
        scaled = (f"{base} by {factor:.6g}" for base, factor in factors.items() if factor != 1)
        return f"when a change of units scales {' and '.join(scaled)}"


class Superposition(Relation):
    """f(a + b) = f(a) + f(b) and f(2a) = 2 f(a) in `inputs`, about a fixed origin if `affine`."""

    kind = "superposition"
    transforms = needs_response = True

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        self.side_names = ("input", "other", "follow_up", "doubled", "origin")[: 4 + self.spec.affine]
        self.answer_names = ("output", *(f"{name}_output" for name in self.side_names[1:]))
        self.rows = len(self.side_names)
        linear = {name: self.domain.inputs[name] for name in self.spec.inputs or ()}
        # An affine function is affine about any point, so the origin need not leave the domain.
        self.origins = {
            name: float(np.clip(0, given.low, given.high)) * self.spec.affine
            for name, given in linear.items()
        }

    def drawn(self) -> Mapping[str, Input]:
        """Rejection cannot keep every cell of a sum in range, so a and b come from half of it."""
        drawn = dict(self.domain.inputs)
        for name, origin in self.origins.items():
            given = drawn[name]
            low, high = max(given.low, (given.low + origin) / 2), min(given.high, (given.high + origin) / 2)
            if low <= high and given.choices is None and not self.extrapolate:
                given = given._replace(low=low, high=high)
            drawn[name] = drawn[f"{name}-other"] = given
        return drawn

    def sides(self, drawn: Columns) -> list[Columns]:
        source = self.source(drawn)

        def mix(a: int, b: int) -> Columns:
            return source | {
                name: a * drawn[name] + b * drawn[f"{name}-other"] + (1 - a - b) * origin
                for name, origin in self.origins.items()
            }

        return [source, mix(0, 1), mix(1, 1), mix(2, 0), *([mix(0, 0)] if self.spec.affine else [])]

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        comparisons, linear = [], next(iter(self.origins)) if len(self.origins) == 1 else "sample"
        for name in self.judged(batch.answers[0]):
            a, b, both, doubled, *origin = (answer[name] for answer in batch.answers)
            size = np.maximum(np.abs(a), np.abs(b)) if self.per_sample else a
            comparisons.append(Comparison(f"{name}({linear} + other)", both, a + b - sum(origin), size))
            comparisons.append(Comparison(f"{name}(2 {linear})", doubled, 2 * a - sum(origin), a))
        return comparisons

    def measure(self, name: str) -> str:
        return f"the nonlinear part of {name}"


class Holds(Relation):
    """`condition` is true, or the two sides of `equal` agree, after the transform `inputs` if given."""

    kind = "holds"
    rows = 1

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        if self.spec.condition is not None:
            self.exact, self.tolerance = True, 0.0
        elif (
            (equal := self.spec.equal)
            and Number(0) in equal
            and any(isinstance(side, Name) for side in equal)
        ):
            self.least_size = self.scale or 1.0

    def sides(self, drawn: Columns) -> list[Columns]:
        return [transformed(self.spec.inputs, {**self.domain.constants, **drawn}, self.source(drawn))]

    def judged(self, answer: Columns) -> Collection[str]:
        stated: Sequence[Any] = self.spec.equal or [self.spec.condition]
        return mentioned(stated, answer)

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        values = self.values(batch)
        if self.spec.condition is not None:
            return condition_comparisons(self.spec.condition, values, batch)
        equal = self.spec.equal or ()
        # Zero has no size, so a sum that should vanish is measured against its largest term.
        terms = [term for side in equal for term in parts(side, "+", "-")] if Number(0) in equal else ()
        left, right, *sizes = (
            per_trial(each, batch)
            for each in np.broadcast_arrays(*align(*(each.evaluate(values) for each in (*equal, *terms))))
        )
        size = np.max(np.abs([left, right, *sizes]), axis=0)
        return [Comparison(f"{equal[0]} and {equal[1]}", left, right, size)]

    def measure(self, name: str) -> str:
        return name if self.exact else f"the difference between {name}"
