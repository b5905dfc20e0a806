"""From the values of terms to a `Measure`, in one way for every back end.

A back end gives the weighted residuals of one frame. Here they are combined in time and pooled, and the
smallest measure is kept: a result is wrong only if no fair way of looking at it makes it right.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.estimate.outliers import JUMP, outliers
from pinneapple_check.numerics.estimate.parameter_fit import LEFT_OVER, fit
from pinneapple_check.numerics.estimate.snapshots import THETA_RULES, Stencil, rules, stretches
from pinneapple_check.numerics.interface import Array, Calculus, Measure
from pinneapple_check.numerics.terms import Equation, order
from pinneapple_check.records.figure import MAX_POINTS

GOLDEN = (math.sqrt(5) - 1) / 2
_UNRESOLVED = 10.0
"""The error of the best time rule is at most this times the square of its lead over the next."""


class WeightedResidual(NamedTuple):
    """The terms of an equation in one frame: at nodes, under windows, by another quadrature, ..."""

    name: str
    values: Array
    """`(terms, places)`. A storage term gives `factor * flux`, not yet differentiated in time.

    For a balance: each term's outflow at each place on the boundary, or its integral; zero elsewhere.
    """
    places: Array
    reference_scale: Array | float = 0.0
    """Added to the size of the terms: at each place for a residual, and in all for a balance."""
    uncertainty: Array | float = 0.0
    """The error that the sum of the terms may have: at each place for a residual, in all for a balance."""
    size: Array | float | None = None
    """For a balance whose `values` are not the flows themselves: the total of absolute flows and sources."""
    errors: Array | None = None
    """Signed estimates of the errors of `values`. They are combined alike, and add to the uncertainty."""


Weightings = Callable[[Any, Any], Sequence[WeightedResidual]]
"""Takes a frame, and the frame in which to evaluate the `factor` of storage terms.

Every frame has the same views at the same places. The first view is the finest, and gives the map.
If `batched`, it takes slices of frames, and every array of a view but its places has a leading axis of them.
"""


def residual(calculus: Calculus, equation: Equation, views: Weightings, batched: bool = False) -> Measure:
    return _best(calculus, calculus.selected, equation, views, _Tally, batched)


def balance(calculus: Calculus, equation: Equation, views: Weightings, batched: bool = False) -> Measure:
    # After a sudden start the boundary flow is unbounded, and no rule integrates it from the first frame.
    later = [frame for frame in calculus.selected if frame > 2 or not equation.time_order]
    return _best(calculus, later or calculus.selected, equation, views, _Balance, batched)


def residual_of(equation: Equation, view: WeightedResidual, axes: Sequence[str]) -> Measure:
    """Of one view whose time derivatives are already taken."""
    return _Tally(equation).of(view, axes)


def balance_of(equation: Equation, view: WeightedResidual) -> Measure:
    return _Balance(equation).of(view, ())


def _membership(equation: Equation) -> Array:
    return 1.0 * np.equal([term.row for term in equation.terms], np.arange(equation.rows)[:, None])


def summing(equation: Equation) -> Array:
    """The `(rows, terms)` matrix that adds terms up to the residual of each component."""
    return np.asarray(_membership(equation) * [term.kind != "scale_only" for term in equation.terms])


def parts(equation: Equation, view: WeightedResidual) -> tuple[Array, Array]:
    """The residual and the size of its terms, by row and place."""
    return _Tally(equation).parts(view)


class _Tally:
    """Sums of squares over places, components and times."""

    def __init__(self, equation: Equation) -> None:
        self.equation = equation
        self.members, self.summed = _membership(equation), summing(equation)
        self.squares: list[Array] = []
        """Of the residual, the size, the uncertainty and the lead of the best time rule, by stretch."""
        self.frames: list[Array] = []
        self.products = np.zeros((len(equation.terms),) * 2)
        self.worst: tuple[float, WeightedResidual, float | None] | None = None

    def parts(self, view: WeightedResidual) -> tuple[Array, Array]:
        """The sum of the terms and their size, by row and place."""
        return self.summed @ view.values, self.members @ np.abs(view.values) + view.reference_scale

    def add(self, view: WeightedResidual, time: Any, bend: Array | None) -> None:
        net, size = self.parts(view)
        errors = _squares(net)
        estimated, lead = (
            0 * errors if each is None else _squares(self.parts(view._replace(values=each))[0])
            for each in (view.errors, bend)
        )
        given = _squares(np.broadcast_to(view.uncertainty, net.shape))
        self.squares.append(np.reshape([errors, _squares(size), given + estimated, lead], (4, -1)))
        terms = self.for_fit(view)
        terms = np.moveaxis(terms, -2, 0).reshape(len(self.products), -1)
        self.products += (terms @ terms.T) * (self.summed.T @ self.summed)
        if self.worst is None or errors.max() > self.worst[0]:
            if errors.ndim:
                frame = int(np.argmax(errors))
                own = {k: v[frame] for k, v in view._asdict().items() if np.ndim(v) == 3}
                view, time = view._replace(**own), time[frame]
            self.worst = (float(errors.max()), view, time)

    def of(self, view: WeightedResidual, axes: Sequence[str]) -> Measure:
        self.add(view, None, None)
        (value, _, uncertainty, _), size = self.pooled(), math.sqrt(self.squares[0][1, 0])
        fits = fit(self.equation, self.products)
        return self.describe(axes)._replace(
            value=value, uncertainty=uncertainty, method=view.name, fits=fits, size=size
        )

    def for_fit(self, view: WeightedResidual) -> Array:
        return view.values

    def pooled(self) -> list[float]:
        """The root of each sum of `squares`, relative to the size."""
        sums = np.hstack(self.squares).sum(axis=1)
        return [math.sqrt(each / sums[1]) if sums[1] else 0.0 for each in sums]

    def describe(self, axes: Sequence[str]) -> Measure:
        assert self.worst
        _, view, time = self.worst
        net, size = self.parts(view)
        row, place = np.unravel_index(np.argmax(np.abs(net)), net.shape)
        worst = dict(zip(axes, view.places[place].tolist(), strict=True))
        local = np.abs(net).max(axis=0) / (np.sqrt(np.mean(size**2)) or 1.0)
        shown = thinned(len(local), int(place))
        return Measure(
            0.0,
            worst=worst if time is None else {**worst, "t": time},
            terms=self.labelled(view.values[:, place], int(row)),
            map=(view.places[shown], local[shown]),
        )

    def labelled(self, values: Array, row: int) -> dict[str, float]:
        found: dict[str, float] = {}
        for term, value, counts in zip(self.equation.terms, values, self.summed[row], strict=True):
            if counts:
                found[term.label] = found.get(term.label, 0.0) + float(value)
        return found


class _Balance(_Tally):
    def parts(self, view: WeightedResidual) -> tuple[Array, Array]:
        net = self.summed @ view.values.sum(axis=-1, keepdims=True)
        counted = self.summed * [view.size is None or term.kind == "storage" for term in self.equation.terms]
        flows = np.linalg.norm(counted @ view.values, axis=-2, keepdims=True).sum(axis=-1, keepdims=True)
        return net, flows + view.reference_scale + (0.0 if view.size is None else view.size)

    def for_fit(self, view: WeightedResidual) -> Array:
        sums: Array = view.values.sum(axis=-1, keepdims=True)
        return sums

    def describe(self, axes: Sequence[str]) -> Measure:
        assert self.worst
        _, view, time = self.worst
        row = int(np.argmax(np.abs(self.parts(view)[0])))
        terms = self.labelled(view.values.sum(axis=1), row)
        return Measure(0.0, worst={} if time is None else {"t": time}, terms=terms)


def _squares(values: Array) -> Array:
    """Summed over rows and places."""
    return np.asarray(np.einsum("...ij,...ij->...", values, values))


def thinned(count: int, keep: int) -> Array:
    """Indices of as many places as a figure holds, `keep` among them."""
    if count <= MAX_POINTS:
        return np.arange(count)
    spread = (np.arange(MAX_POINTS - 1) * GOLDEN % 1 * count).astype(int)  # a stride would pick stripes
    return np.array(sorted({keep, *spread.tolist()}))


@np.errstate(all="ignore")
def _best(
    calculus: Calculus,
    selected: Sequence[int],
    equation: Equation,
    views: Weightings,
    tally: type[_Tally],
    batched: bool,
) -> Measure:
    tallies: dict[tuple[int, str], _Tally] = {}
    for index, stencil, view, bend in _in_time(calculus, selected, equation, views, batched):
        if view.values.size:
            time = calculus.times[stencil.frames[len(stencil.frames) // 2]]
            if (key := (index, stencil.rule)) not in tallies:
                tallies[key] = tally(equation)
            tallies[key].add(view, time, bend)
            tallies[key].frames.append(np.column_stack([np.r_[each] for each in stencil.frames]))
    if not tallies:
        raise CannotJudge(
            "no point lies far enough inside the domain; store the fields on a finer mesh",
            Reason.UNDER_RESOLVED,
        )
    (index, rule), best = min(tallies.items(), key=lambda item: item[1].pooled()[0])
    finest = next(each for (_, its_rule), each in tallies.items() if its_rule == rule)
    assert best.worst
    value, _, uncertainty, lead = best.pooled()
    measure = finest.describe(calculus.axes)._replace(
        value=value,
        size=math.sqrt(np.hstack(finest.squares)[1].mean()),
        uncertainty=uncertainty,
        outliers=outliers(np.vstack(best.frames), *np.hstack(best.squares)),
        method=", ".join(filter(None, (best.worst[1].name, rule and f"by {rule} in time"))),
        fits=fit(equation, best.products),
    )
    lead *= equation.time_order
    in_time = lead if len(calculus.times) < 3 else _UNRESOLVED * lead**2
    if tally is _Balance and all(order(term.flux) == 0 for term in equation.terms):
        in_time = max(in_time, JUMP * lead)  # nothing smooths a front that crosses the boundary
    if _between_rules(*(tallies.get((index, each)) for each in THETA_RULES)) < LEFT_OVER * value:
        in_time = max(in_time, value)
    if in_time > measure.uncertainty:
        measure = measure._replace(remedy="store frames more often")
    return measure._replace(uncertainty=measure.uncertainty + in_time)


def _between_rules(forward: _Tally | None, trapezoid: _Tally | None, backward: _Tally | None) -> float:
    """The least measure by any theta method, which is how a few Euler steps to a frame look."""
    if not (forward and trapezoid and backward):
        return math.inf
    low, middle, high = (np.hstack(each.squares)[0].sum() for each in (forward, trapezoid, backward))
    slope, bend = (high - low) / 2, (high + low) / 2 - middle
    theta = np.clip(-slope / (2 * bend), -1, 1)
    return float(
        np.sqrt(abs(middle + theta * slope + theta**2 * bend) / np.hstack(trapezoid.squares)[1].sum())
    )


def _in_time(
    calculus: Calculus, selected: Sequence[int], equation: Equation, views: Weightings, batched: bool
) -> Iterator[tuple[int, Stencil, WeightedResidual, Array | None]]:
    """Each view by each rule at each step, and how far the two most accurate rules differ there."""
    if any(order(term.factor, "t") or order(term.flux, "t") for term in equation.terms):
        raise CannotJudge(
            "stored frames give dt() only as the outermost part of a term; store it as a field",
            Reason.UNSUPPORTED,
        )
    of_frame = views if batched else lru_cache(maxsize=3)(views)
    varying = any(term.factor.names - set(calculus.axes) for term in equation.terms if term.time_order)
    times = np.array(calculus.times, float)
    found = stretches(times, selected, equation.time_order)
    spans: list[Any] = found.tolist()
    if batched:
        firsts = calculus.batches(found[:, 0].tolist())
        spans = [[slice(each.start + k, each.stop + k) for k in range(found.shape[1])] for each in firsts]
    for frames in spans:
        stencils = rules(times, tuple(frames), equation.time_order)
        series = [of_frame(frame, frames[len(frames) // 2] if varying else frame) for frame in frames]
        for index, same in enumerate(zip(*series, strict=True)):
            if len({view.values.shape for view in same}) > 1:
                raise CannotJudge(
                    "the mesh changes between frames; store them all on one mesh", Reason.UNSUPPORTED
                )
            combined = [_combine(equation, stencil, same) for stencil in stencils]
            bend = combined[0].values - combined[1].values if len(combined) > 1 else None
            for stencil, view in zip(stencils, combined, strict=True):
                yield index, stencil, view, bend


def _combine(equation: Equation, stencil: Stencil, views: Sequence[WeightedResidual]) -> WeightedResidual:
    if len(views) == 1:
        return views[0]
    by_order = (stencil.mean, stencil.slope, stencil.curvature)
    listed = [weight for term in equation.terms for weight in by_order[term.time_order]]
    shape = views[0].values.shape[:-1]
    weights = np.transpose(
        [np.broadcast_to(each, shape[0]) for each in listed] if shape[1:] else listed
    ).reshape(*shape, -1)
    middle = views[len(views) // 2]

    def weighted(arrays: Sequence[Any]) -> Any:
        return sum(weights[..., [column]] * array for column, array in enumerate(arrays))

    errors = None if middle.errors is None else weighted([view.errors for view in views])
    return middle._replace(values=weighted([view.values for view in views]), errors=errors)
