"""The rules, row by row. A screen is set up once, and then flags the rows of each batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.arrays import Floats, complete_rows, finite_rows, rms
from pinneapple_check.callables.columns import rows_of, take
from pinneapple_check.errors import UsageError
from pinneapple_check.fields.excess import SampleRanges
from pinneapple_check.fields.limits import Limit, physical_limit
from pinneapple_check.numerics.model.backend import ModelCalculus
from pinneapple_check.records import Check, judge, not_run, verdict
from pinneapple_check.rules.queries import box_check, gap_check
from pinneapple_check.rules.subjects import bound_problem
from pinneapple_check.rules.values import impossible_check, possible_check
from pinneapple_check.targets.predictions import Ensemble
from pinneapple_check.uncertainty.ensembles import ensemble_spread

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget
    from pinneapple_check.targets.training import Training

Mask = NDArray[np.bool_]
Columns = Mapping[str, Floats]

NOISE_FLOOR = 0.002
"""Members that differ by less than this share of an output's range agree."""
_OVER_HELD_OUT = 2
_HELD_OUT_QUANTILE = 0.99


class Screened(NamedTuple):
    rule: str
    flagged: Mask
    check: Callable[[slice], Check]
    """Of some of the rows. It is a finding just if one of them is flagged."""
    unjudged: Mask | bool = False


class QueryBatch(NamedTuple):
    inputs: Columns
    outputs: Columns
    refused: Mask
    """Rows outside the training range that the model was not asked."""

    @property
    def answered(self) -> Mask:
        return ~self.refused & complete_rows({**self.inputs, **self.outputs})


def on_rows(rows: Mask, columns: Columns) -> dict[str, Floats]:
    """Spread `columns` over the marked rows, with NaN in the others."""
    spread = {name: np.full((len(rows), *values.shape[1:]), np.nan) for name, values in columns.items()}
    for name, values in columns.items():
        spread[name][rows] = values
    return spread


def of_inputs(training: Training, runs: Callable[[str], bool]) -> Iterator[Callable[[Columns], Screened]]:
    if runs("PC601") and (training.is_declared or training.domain_ranges):
        box = training.box
        yield lambda x: Screened(
            "PC601", box.excess(x) > 0, lambda rows: box_check(box, take(x, rows), None, training.categories)
        )
    if runs("PC602") and training.has_samples:
        samples, gap = training.samples, training.target.tolerance("gap")

        def in_gaps(x: Columns) -> Screened:
            def check(rows: slice) -> Check:
                return gap_check(samples, take(x, rows), samples.gaps(take(x, rows), gap), gap)

            return Screened("PC602", samples.gaps(x, gap, exact_worst=False).in_gap, check)

        yield in_gaps


def of_answers(
    target: ModelTarget, training: Training, runs: Callable[[str], bool], held_out: Columns | None
) -> Iterator[Callable[[QueryBatch], Iterator[Screened]]]:
    if runs("PC403"):
        yield _not_finite
    if runs("PC402"):
        units = target.spec.units
        limit = cache(lambda name, beside: physical_limit(name, units.get(name), beside))
        yield partial(_impossible, target, limit)
    if runs("PC603") and target.spec.ensemble:
        yield _Agreement(target, training, held_out)
    if runs("PC302") and (target.spec.physics or target.spec.equation):
        yield _Residual(target)


def _of_query(flagged: Mask) -> str:
    return f" for query {np.argmax(flagged) + 1}" if len(flagged) > 1 else ""


def _not_finite(batch: QueryBatch) -> Iterator[Screened]:
    columns = {**batch.inputs, **batch.outputs}
    broken = {name: ~finite_rows(values) & ~batch.refused for name, values in columns.items()}

    def check(rows: slice) -> Check:
        for name, flagged in take(broken, rows).items():
            if flagged.any():
                message = f"{name} is NaN or Inf{_of_query(flagged)}"
                return verdict(False, message, subject=name, value=float(flagged.sum()), tolerance=0.0)
        if batch.refused[rows].all():
            return not_run("the model gave no answer; ask within the training range")
        return verdict(True, "every output is finite", value=0.0, tolerance=0.0)

    yield Screened("PC403", np.any(list(broken.values()), axis=0), check)


def _impossible(
    target: ModelTarget, limit_of: Callable[[str, tuple[str, ...]], Limit | None], batch: QueryBatch
) -> Iterator[Screened]:
    def check(name: str, limit: Limit, flagged: Mask, extreme: Floats, rows: slice) -> Check:
        if np.isnan(extreme[rows]).all():
            return not_run(f"{name} has no value to judge", subject=name)
        if not flagged[rows].any():
            return possible_check(name, limit)
        values = extreme[rows]
        worst = np.nanargmax(np.where(flagged[rows], limit.distance(values), np.nan))
        where, unit = _of_query(np.arange(len(values)) == worst), target.spec.units.get(name)
        return impossible_check(name, limit, target.tolerance, values[worst], unit, where)

    for name, values in batch.outputs.items():
        if limit := limit_of(name, (*batch.inputs, *batch.outputs)):
            flagged, extreme = limit.broken(SampleRanges.of(values), target.tolerance)
            yield Screened("PC402", flagged, partial(check, name, limit, flagged, extreme))


def _measured(rule: str, subject: str, what: str, values: Floats, limit: float, noise: Floats) -> Screened:
    """From a measure for each row, which is NaN where it could not be taken."""
    flagged = (values > limit) & (values > noise)

    def check(rows: slice) -> Check:
        if np.isnan(values[rows]).all():
            return not_run(f"{what} cannot be measured here; ask within the domain", subject=subject)
        counted = flagged[rows] if flagged[rows].any() else True
        row = int(np.nanargmax(np.where(counted, values[rows], np.nan)))
        where = _of_query(np.arange(len(values[rows])) == row)
        remedy = "give the outputs in float64, or make the model smooth"
        return judge(
            what + where, values[rows][row], limit, noise=noise[rows][row], remedy=remedy, subject=subject
        )

    return Screened(rule, flagged, check, ~flagged & ~(values <= limit))


class _Agreement:
    """A row's spread may be twice what 99 % of held-out rows stay under, and at most PC603's tolerance."""

    def __init__(self, target: ModelTarget, training: Training, held_out: Columns | None) -> None:
        self.ensemble = Ensemble(target)
        points = self._familiar_points(training) if held_out is None else held_out
        self.scales, self.limits = {}, {}
        for name, members in self.ensemble.answers(points).items():
            if not np.isfinite(members).all():
                raise UsageError(f"a member gives NaN or Inf for {name} at held-out inputs: fix it first")
            spread = ensemble_spread(members)
            usual = float(np.quantile(self._row_spread(members), _HELD_OUT_QUANTILE))
            floor = NOISE_FLOOR * (float(np.ptp(spread.mean)) or spread.scale)
            self.scales[name] = spread.scale
            self.limits[name] = min(
                max(_OVER_HELD_OUT * usual, floor) / spread.scale, target.tolerance("ensemble")
            )

    def _familiar_points(self, training: Training) -> Columns:
        if training.spec.observations is not None:
            seen = training.columns(training.table("observations"), training.inputs, "observations")
            return take(seen, complete_rows(seen))
        points = self.ensemble.usual_points()
        familiar = np.ones(rows_of(points), bool)
        for screen in of_inputs(training, lambda rule: True):
            familiar &= ~screen(points).flagged
        if familiar.sum() < 20:
            raise UsageError("too little of the domain is near the training data: pass held_out= inputs")
        return take(points, familiar)

    @staticmethod
    def _row_spread(members: Floats) -> Floats:
        with np.errstate(all="ignore"):
            variance = members.var(axis=0, ddof=1)
        return np.asarray(np.sqrt(variance.mean(axis=tuple(range(1, variance.ndim)))))

    def __call__(self, batch: QueryBatch) -> Iterator[Screened]:
        answered = batch.answered
        found = {name: np.empty(0) for name in self.limits}
        if answered.any():
            answers = self.ensemble.answers(take(batch.inputs, answered), take(batch.outputs, answered))
            found = {name: np.nan_to_num(self._row_spread(answers[name]), nan=np.inf) for name in found}
        for name, spread in on_rows(answered, found).items():
            what, noise = f"the relative spread of {name}", np.zeros(len(spread))
            yield _measured("PC603", name, what, spread / self.scales[name], self.limits[name], noise)


class _Residual:
    """A row's residual over its own terms, or over the domain's usual terms where its own nearly vanish."""

    def __init__(self, target: ModelTarget) -> None:
        case, self.domain, self.tolerance = (
            bound_problem(target),
            target.domain,
            target.tolerance("model-residual"),
        )
        self.laws = []
        for law in case.problem.laws:
            equation, calculus, _ = case.form(law)
            assert isinstance(calculus, ModelCalculus)
            sizes = calculus.pointwise(equation, self.tolerance)[1]
            self.laws.append((law, equation, calculus, rms(sizes[np.isfinite(sizes)])))

    def __call__(self, batch: QueryBatch) -> Iterator[Screened]:
        inside = self.domain.contains(batch.inputs) & batch.answered
        for law, equation, calculus, usual in self.laws:
            value = noise = np.empty(0)
            if inside.any():
                here = calculus.at(take(batch.inputs, inside))
                residual, size = here.pointwise(equation, self.tolerance)
                errors = np.abs(here.terms(equation, self.tolerance).errors).sum(axis=0)
                value, noise = np.array([residual, 2 * errors]) / np.maximum(size, usual or 1e-300)
            rows = on_rows(inside, {"value": np.where(np.isnan(noise), np.nan, value), "noise": noise})
            what = f"the residual of {law.name}"
            yield _measured("PC302", law.subject, what, rows["value"], self.tolerance, rows["noise"])
