"""How far stored fields are from the solution of their problem, when the solver's scheme is not known.

The problem is solved in each of the ways that a solver may have used, and once with elements of a higher
order. The nearest solution gives the error. What lies among the solutions may be another scheme's own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.numerics.estimate.correction import Correction
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.measures import thinned
from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.estimate.snapshots import followed
from pinneapple_check.numerics.estimate.systems import System
from pinneapple_check.numerics.estimate.weak_form import conductance, unknowns_of
from pinneapple_check.numerics.interface import (
    Array,
    BoundaryValueProblem,
    Calculus,
    SolutionError,
)
from pinneapple_check.numerics.terms import Variable, evaluate
from pinneapple_check.records import RESOLVED, Uncertainty

BEYOND = 0.25
"""Of the spread of the solutions: how far outside it another scheme's may lie."""
_SINGULAR_SHARE, _PEAK = 0.03, 3.0
"""Values over so many times what this share of the places reach belong to a singularity."""
ROUGH_PRESSURE = 0.03
"""Of its range: how far a stabilised pressure may be off on any mesh."""
MOST_FRAMES, MOST_VALUES = 65, 500_000
"""Of a series with more, some frames are skipped."""
QUICK = {0: 0, 1: 20_000, 2: 20_000, 3: 2_500}
AFFORDABLE = {0: 0, 1: 10**6, 2: 300_000, 3: 60_000}
"""The most unknowns of higher order: to give a passing mesh's error, and to clear a failing result."""


class Discretisations(Protocol):
    """What a back end offers for one problem."""

    is_native: bool
    """The data show that their mesh is the solver's own."""
    beyond: float

    def systems(self) -> Iterator[System]:
        """The most usual first."""

    def higher_order(self, most_nodes: int) -> System | None: ...

    def round_off(self, variable: Variable, frame: int) -> float: ...


class Solution(NamedTuple):
    name: str
    values: Array
    """`(frames, unknowns, compared nodes)`"""
    between_nodes: Array
    """`(2, unknowns)`: at most, and away from singularities."""
    stands_apart: bool
    is_coarse: bool = False
    """It takes one step to a frame."""


@np.errstate(all="ignore")
def estimate(
    calculus: Calculus,
    problem: BoundaryValueProblem,
    offered: Discretisations,
    tolerance: float,
    first_only: bool = False,
) -> SolutionError:
    """With `first_only`, by the most usual scheme alone, for a caller that refines the mesh itself."""
    few = [[frame] for frame in calculus.selected[:: -(len(calculus.selected) // 8 + 1)]]
    groups = [calculus.selected] if problem.equation.time_order else few
    comparisons = (Comparison(calculus, problem, offered, tolerance, frames) for frames in groups)
    found = (each.first_error() if first_only else _past_the_start(each) for each in comparisons)
    return max(found, key=lambda each: severity(each, tolerance))


def _past_the_start(whole: Comparison) -> SolutionError:
    """Schemes differ widely just after a sudden start. What lies among them, the later frames settle."""
    found, times = whole.error(), whole.calculus.times
    for skipped in (1, 2):
        is_open = whole.tolerance < found.value <= found.uncertainty.total
        if not (is_open and len(whole.followed) > 2 * skipped + 1):
            break
        if found.worst.get("t") not in [times[each] for each in whole.followed[: skipped + 1]]:
            break
        found = Comparison(
            whole.calculus, whole.problem, whole.offered, whole.tolerance, whole.frames, skipped
        ).error()
    return found


def severity(error: SolutionError, tolerance: float) -> tuple[bool, float]:
    return error.value > max(tolerance, error.uncertainty.total), error.value


class Comparison:
    def __init__(
        self,
        calculus: Calculus,
        problem: BoundaryValueProblem,
        offered: Discretisations,
        tolerance: float,
        frames: Sequence[int],
        skipped: int = 0,
    ) -> None:
        self.calculus, self.problem, self.offered, self.tolerance = calculus, problem, offered, tolerance
        self.equation, self.unknowns = problem.equation, unknowns_of(problem.equation, calculus.axes)
        self.systems = offered.systems()
        self.first = Correction(calculus, problem, next(self.systems))
        self.compared = self.first.system.compared
        self.followed: Sequence[int] = ()
        if self.equation.time_order:
            last = max(frames) or len(calculus.times) - 1
            most = min(MOST_FRAMES, MOST_VALUES // self.first.held.size)
            self.followed = followed(calculus.times[: last + 1], most, self.first.stored, tolerance)[skipped:]
            times = np.array([calculus.times[each] for each in self.followed], float)
            if len(times) < 2 or not (np.diff(times) > 0).all():
                raise unsolvable("it needs two frames in order, of a size that can be solved for")
            frames = [each for each in self.followed[1:] if each in frames] or [last]
        self.frames = frames
        self.stored = np.array([self.first.stored(each)[:, self.compared] for each in frames])
        self.round_off = np.array([[offered.round_off(each, frames[-1])] for each in self.unknowns])
        rows = self.equation.rows
        self.fields = [slice(rows), slice(rows, None)][: 1 + bool(self.equation.pressure)]

    def error(self) -> SolutionError:
        steady, frame = not self.followed, self.frames[-1]
        size = self.scale_of(self.stored, self.fields[0])
        if steady and (bound := self.first.bound(frame, self.tolerance * size) / size) < self.tolerance:
            return self._bounded(bound)
        solutions: list[Solution] = []
        own: list[Solution] = []
        fits: dict[str, dict[str, float]] = {}
        refusal = None
        for correction in self._corrections():
            try:
                for solution, whole in self.solve(correction):
                    solutions.append(solution)
                    if self.distance(solution) <= self.tolerance:
                        return self._other_rate(solutions) or self._passed(solution)
                    if steady:
                        fits[solution.name], is_own = correction.explain(frame, whole, self.round_off)
                        own += [solution] * is_own
            except CannotJudge as error:  # such as a harmonic mean where a coefficient vanishes
                refusal = error
                if not steady:
                    raise
        if refusal and not solutions:
            raise refusal
        native = self.problem.native or self.offered.is_native
        sure = native or bool(own)
        higher = [] if native else self._higher_order(QUICK if sure else AFFORDABLE)
        if higher and self.distance(higher[0]) <= self.tolerance:
            return self._passed(higher[0], solutions[0])
        if not (sure or higher or self.equation.rows == 1):
            raise unsolvable('the mesh is too large to refine; say discretization = "native"')
        solutions += higher
        nearest = min(own or solutions, key=self.distance)
        found = []
        for field in self.fields:
            unsure = (
                0.0
                if own and not self._is_rough(field)
                else self._unsure(field, nearest, solutions, native, bool(higher))
            )
            one = self.described(nearest, field, unsure)
            if higher and nearest is higher[0] and one.value <= one.uncertainty.total:
                # No finding, so what counts is this solution's own error, about the square of the other's.
                spread = _largest(self._robust((nearest.values - solutions[0].values)[:, field], field))
                near = one.value * one.scale + spread * min(spread / one.scale, 1.0)
                one = self.described(nearest, field, min(unsure, near))
            found.append(one)
        worst = max(found, key=lambda each: severity(each, self.tolerance))
        remedy = "store a finer mesh or more digits" if self.problem.native else worst.remedy
        remedy = remedy if steady else "store frames more often, or a finer mesh"
        return worst._replace(fits=fits.get(nearest.name, {}), remedy=remedy)

    def _other_rate(self, solutions: Sequence[Solution]) -> SolutionError | None:
        """No pass, where frames that fit one coarse step each are also the solution at other times."""
        accurate = next(each for each in reversed(solutions) if not each.is_coarse)
        if self.distance(accurate) <= self.tolerance + RESOLVED:
            return None
        before = (self.followed[self.followed.index(each) - 1] for each in self.frames)
        steps = self.stored - [self.first.stored(each)[:, self.compared] for each in before]
        errors, found = self.stored - accurate.values, self.described(accurate, self.fields[0])
        lags = np.sum(errors * steps, (1, 2), keepdims=True) / np.sum(steps**2, (1, 2), keepdims=True)
        if _largest(errors - np.nan_to_num(lags) * steps) > self.tolerance * found.scale:
            return None
        return found._replace(
            uncertainty=Uncertainty(discretisation=found.value),
            remedy="a wrong rate and steps as long as these frames look alike, so store frames more often",
        )

    def first_error(self) -> SolutionError:
        solution, whole = next(self.solve(self.first))
        found = self.described(solution, self.fields[0])
        if self.followed or found.value <= self.tolerance:
            return found
        return found._replace(fits=self.first.explain(self.frames[0], whole, self.round_off)[0])

    def _corrections(self) -> Iterator[Correction]:
        yield self.first
        yield from (Correction(self.calculus, self.problem, system) for system in self.systems)

    def solve(self, correction: Correction, finest: bool = False) -> Iterator[tuple[Solution, Array]]:
        """By each rule in time. The first is nearly exact, but implicit enough to damp a sudden start."""
        system, steps = (
            correction.system,
            int(np.clip(MOST_FRAMES // max(len(self.followed), 1), 2, 8 // self.equation.rows)),
        )
        rules = {
            "": (0.55, steps, False),
            ", by backward Euler": (1.0, 1, False),
            ", by Crank and Nicolson's rule": (0.5, 1, False),
        }
        if self.followed and not self.followed[0] and correction.is_sudden(0, self.round_off):
            rules[", by Crank and Nicolson's rule from the stored boundary"] = (0.5, 1, True)
        found: list[Array] = []
        for name, rule in list(rules.items())[: None if self.followed and not finest else 1]:
            if self.followed:
                marched = zip(self.followed[1:], correction.march(self.followed, *rule), strict=True)
                states = [state for frame, state in marched if frame in self.frames]
            else:
                states = [correction.steady(self.frames[0], self.round_off)]
            between = np.array([_extent(system.between_nodes(each)) for each in states[-1]]).T
            found.append(np.array(states)[..., system.compared])
            yield (
                Solution(system.name + name, found[-1], between, system.stands_apart, bool(name)),
                states[-1],
            )
        if len(found) > 1:  # marching by it would be unstable, and its error mirrors that of backward Euler
            mirrored = 2 * found[0] - found[1]
            yield (
                Solution(f"{system.name}, by forward Euler", mirrored, between, system.stands_apart, True),
                states[-1],
            )

    def _higher_order(self, limits: dict[int, int]) -> list[Solution]:
        most = limits[len(self.calculus.axes)] // len(self.unknowns) // (1 + len(self.followed) // 8)
        with suppress(CannotJudge):
            if system := self.offered.higher_order(most):
                return [next(self.solve(Correction(self.calculus, self.problem, system), finest=True))[0]]
        return []

    def _unsure(
        self, field: slice, nearest: Solution, solutions: list[Solution], native: bool, refined: bool
    ) -> float:
        """What another discretisation could explain. The solutions bound it, whatever the fault."""
        solutions = [each for each in solutions if each.stands_apart == nearest.stands_apart]
        values = np.array([each.values[:, field] for each in solutions])
        low, high, stored = values.min(axis=0), values.max(axis=0), self.stored[:, field]
        outside, spread = (
            np.linalg.norm(self._robust(each, field), axis=1)
            for each in (np.maximum(np.maximum(stored - high, low - stored), 0), high - low)
        )
        between = np.max([np.linalg.norm(each.between_nodes[:, field], axis=1) for each in solutions], axis=0)
        if self._is_rough(field):
            between[:] = ROUGH_PRESSURE * self.scale_of(nearest.values, field)
        elif self.problem.native:
            between[:] = 0.0
        elif not (native or refined) and self.calculus.axes:  # first order, as beside a re-entrant corner
            across = len(self.compared) ** (1 / len(self.calculus.axes))
            between = np.maximum(between, self.scale_of(nearest.values, field) / (2 * across))
        if len(self.followed) > 2:  # what the held values did between frames is not known
            held = self.first.undeclared[field]
            series = np.array([self.first.stored(each)[field][held] for each in self.followed])
            between += np.abs(np.diff(series, 2, axis=0)).max(initial=0.0) / 8
        anywhere, mostly = self.offered.beyond * _extent(spread) + between
        among = _largest(self._errors(nearest, field)) - outside.max()
        # A singular corner explains a large error beside it, but not one throughout the domain.
        return float(among + (mostly if _upper(outside, 4 * _SINGULAR_SHARE) > mostly else anywhere))

    def _passed(self, solution: Solution, other: Solution | None = None) -> SolutionError:
        field = max(self.fields, key=lambda each: self.distance(solution, each))
        found, field = self.described(solution, field), self.fields[0]
        if other or (other := next(iter(self._higher_order(QUICK)), None)):
            between = np.linalg.norm(np.maximum(solution.between_nodes, other.between_nodes)[1, field])
            error = max(
                _extent(np.linalg.norm((solution.values - other.values)[:, field], axis=1))[1], between
            )
            return found._replace(discretisation_error=float(error) / self.scale_of(solution.values, field))
        return found

    def _bounded(self, bound: float) -> SolutionError:
        size = self.scale_of(self.stored, self.fields[0])
        between = (
            float(_extent(self.first.system.between_nodes(self.first.stored(self.frames[0])[0]))[1]) / size
        )
        found = SolutionError(self.unknowns, bound, Uncertainty(), size, "by the maximum principle")
        return found._replace(
            discretisation_error=between or None,
            imposed=self.first.imposed,
            holds_stored=bool(self.first.undeclared.any()),
        )

    def scale_of(self, values: Array, field: slice) -> float:
        own = values[:, field]
        size = _largest(own) if own.shape[1] > 1 else scale(float(own.min()), float(own.max()))
        if self.followed and own.shape[1] == 1 and not field.start:
            start = self.first.stored(self.followed[0])[0, self.compared]
            size = scale(min(own.min(), start.min()), max(own.max(), start.max()))
        if field.start:  # a pressure may be uniform, but never counts on a finer scale than viscous stresses
            terms, axis = self.equation.terms, sorted(self.calculus.axes)[0]
            pressure = next(term.factor for term in terms if term.of == self.equation.pressure)
            viscosity = conductance([each for each in terms if not each.row], self.unknowns[0], axis)
            viscous, factor = (
                np.abs(
                    evaluate(
                        each,
                        lambda leaf: np.mean(
                            self.first.read(leaf, self.frames[-1])
                            if isinstance(leaf, Variable)
                            else self.first.state.get(leaf.name, 0.0)
                        ),
                    )
                )
                for each in (viscosity, pressure)
            )
            length = np.ptp(self.first.system.places, axis=0).min()
            size = max(size, float(viscous / factor * self.scale_of(values, self.fields[0]) / length))
        # A solution may be uniform, and no share of its range would then mean anything.
        return max(float(size), float(np.ptp(self.stored[:, field])) / 100) or 1.0

    def _errors(self, solution: Solution, field: slice) -> Array:
        return self._robust((self.stored - solution.values)[:, field], field)

    def _is_rough(self, field: slice) -> bool:
        """A pressure of the velocity's own order comes from some stabilisation, which is not known."""
        return bool(field.start) and not self.first.system.variant.pressure

    def _robust(self, errors: Array, field: slice) -> Array:
        """Such a pressure is anything in a corner or on a wall, so its largest tenth does not count."""
        most = _upper(np.abs(errors), 0.1) if self._is_rough(field) else np.inf
        return np.asarray(np.clip(errors, -most, most))

    def distance(self, solution: Solution, field: slice | None = None) -> float:
        fields = [field] if field else self.fields
        return max(_largest(self._errors(solution, f)) / self.scale_of(solution.values, f) for f in fields)

    def described(self, solution: Solution, field: slice, unsure: float = 0.0) -> SolutionError:
        errors, size = self._errors(solution, field), self.scale_of(solution.values, field)
        sizes = np.linalg.norm(errors, axis=1)
        frame, node = np.unravel_index(np.argmax(sizes), sizes.shape)
        places, shown = self.first.system.places[self.compared], thinned(sizes.shape[1], int(node))
        worst = dict(zip(self.calculus.axes, places[node].tolist(), strict=True))
        if (
            len(self.calculus.times) > 1
            and (time := self.calculus.times[self.frames[int(frame)]]) is not None
        ):
            worst["t"] = time
        rounded = float(np.linalg.norm(self.round_off[field])) / size
        if field.start:  # a pressure follows the slopes of the velocity, from node to node
            across = len(self.compared) ** (1 / len(self.calculus.axes))
            rounded += (
                across
                / 2
                * float(np.linalg.norm(self.round_off[: field.start]))
                / self.scale_of(solution.values, self.fields[0])
            )
        since = f", from t = {self.calculus.times[self.followed[0]]:g}" if self.followed else ""
        return SolutionError(
            self.unknowns[field],
            float(sizes.max()) / size,
            Uncertainty(2 * rounded, float(unsure) / size),
            size,
            solution.name + since,
            worst,
            (places[shown], (errors[frame, 0] if errors.shape[1] == 1 else sizes[frame])[shown]),
            imposed=self.first.imposed,
            holds_stored=bool(self.first.undeclared.any()),
        )


def _extent(sizes: Array) -> Array:
    """The largest, and the same but for a few places that stand far above the rest."""
    largest = sizes.max(initial=0.0)
    return np.array([largest, min(largest, _PEAK * _upper(sizes, _SINGULAR_SHARE))])


def _upper(sizes: Array, share: float) -> float:
    """What this share of them reach. NumPy's quantile imports its masked arrays."""
    place = int((1 - share) * (sizes.size - 1))
    return float(np.partition(sizes, place, axis=None)[place]) if sizes.size else 0.0


def _largest(values: Array) -> float:
    """The magnitude, of `(frames, components, nodes)`."""
    return float(np.linalg.norm(values, axis=1).max())
