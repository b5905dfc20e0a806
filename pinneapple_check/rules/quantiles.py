"""PC605 for predicted quantiles: their order, and the share of observations below each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from pinneapple_check.errors import CannotJudge, DeclarationError, nearest
from pinneapple_check.expressions import Call, Name
from pinneapple_check.records import Check, judge
from pinneapple_check.rules.searches import searched
from pinneapple_check.rules.subjects import guarded

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget

_STANDARD_ERRORS = 3


def crossings(target: ModelTarget) -> Iterator[Check]:
    from pinneapple_check.metamorphic.claims import Constraint

    for name, levels in target.spec.quantiles.items():
        outputs = [Name(levels[level]) for level in sorted(levels)]
        if ordered := [Call("<=", pair) for pair in pairwise(outputs)]:
            condition = reduce(lambda first, second: Call("and", (first, second)), ordered)
            claim = partial(Constraint, f"the quantiles of {name}", target.model, target.domain, condition)
            yield searched(target, ("quantiles", name), f"order of {name}", claim)


def coverages(target: ModelTarget) -> Iterator[Check]:
    for name, levels in target.spec.quantiles.items():
        yield from guarded(target, f"coverage of {name}", _coverage(target, name, levels), "quantiles", name)


def _coverage(target: ModelTarget, name: str, levels: Mapping[float, str]) -> Iterator[Check]:
    from pinneapple_check.targets.predictions import Observations

    if target.spec.observations is None:
        raise CannotJudge("nothing was measured to test the quantiles against: add observations")
    seen, checks = Observations(target), []
    for level, output in levels.items():
        if output not in seen.predicted:
            raise DeclarationError(f"'{output}' is no output; {nearest(output, seen.predicted)}")
        observed, predicted, _ = seen.compared(output, name)
        # An observation that equals the quantile may count on either side.
        share = min(max(level, float((observed < predicted).mean())), float((observed <= predicted).mean()))
        checks.append(
            judge(
                f"the coverage error of {output}",
                abs(share - level),
                target.tolerance("coverage"),
                noise=_STANDARD_ERRORS * math.sqrt(level * (1 - level) / len(observed)),
                detail=f"{share:.1%} of {len(observed):,} observations lie below it, "
                f"where {level:.0%} are expected",
                remedy="add observations",
                evaluations=len(observed),
            )
        )
    yield max(checks, key=lambda each: (each.is_finding, not each.passed, each.value))
