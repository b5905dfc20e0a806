"""What rules ask of a grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression, Number
from pinneapple_check.numerics.estimate import measures, scales
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.rounding import Rounding
from pinneapple_check.numerics.estimate.solution_error import Discretisations, estimate, severity
from pinneapple_check.numerics.grid import faces, reactions
from pinneapple_check.numerics.grid.axes import UNIFORM
from pinneapple_check.numerics.grid.coarsening import CoarseSystems
from pinneapple_check.numerics.grid.fields import GridFields, is_hyperbolic
from pinneapple_check.numerics.grid.stencils import FaceScheme, GridBlock, schemes
from pinneapple_check.numerics.grid.sweeps import FrameSource, Sweep, contract, outer
from pinneapple_check.numerics.grid.systems import GridSystems
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Integral,
    Measure,
    SolutionError,
    Span,
    Trace,
)
from pinneapple_check.numerics.terms import ONE, Equation, Variable, materials, variables

_COARSEST_PLACES = 5e-5
"""Five digits. With fewer in the values, the coordinates are round in their own right."""
RESOLVED, ALIASED = 1.5, 0.5
"""With fewer cells to a quarter wave, two spacings do not show the truncation error, which may be this."""
ASYMPTOTIC, SAFETY = 3.0, 3.0
"""With fewer cells to a quarter wave, two spacings understate that error by up to this factor."""
MOST_SOLVED = 150_000
"""A grid with more points is solved for in boxes."""
FIRST_ORDER = 1.25
"""The error of an extrapolation over its length. Upwind convection shifts the field by half a cell."""
SEAM = 1.5
"""Times the neighbouring differences: what may lie between the ends of a periodic axis."""


class GridCalculus(GridFields):
    def residual(self, equation: Equation, tolerance: float) -> Measure:
        if math.prod(self.grid.shape) > MOST_SOLVED:  # a right result seldom needs a closer look
            self.require_lengths()
            sweep = Sweep(self.lines, equation, self.source(equation), FaceScheme())
            if (found := measures.residual(self, equation, sweep.windowed)).value <= tolerance / 10:
                return found
        return self._by_best_scheme(
            equation, tolerance, lambda s: measures.residual(self, s.equation, s.residual)
        )

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        self.require_lengths()
        try:
            found = estimate(self, problem, offered := self.discretisations(problem), tolerance)
        except CannotJudge:
            if error := self._spike(problem.equation, tolerance):
                return error
            raise
        is_far = found.value > tolerance
        for cut in offered.in_triangles() if is_far and isinstance(offered, GridSystems) else ():
            from pinneapple_check.numerics.estimate.hypotheses import by_another_scheme

            if other := by_another_scheme(self, problem, cut, tolerance):
                return other._replace(method="with linear triangles")
        if not severity(found, tolerance)[0]:
            # Schemes that differ widely in their diffusion still agree on a speed.
            phase = self.phase_error(problem.equation, tolerance) if is_far else None
            others = filter(None, (self._spike(problem.equation, tolerance), phase))
            found = next((each for each in others if severity(each, tolerance)[0]), found)
        return found.on_planes() if self._is_masked else found

    def phase_error(self, equation: Equation, tolerance: float) -> SolutionError | None:
        from pinneapple_check.numerics.grid import phases

        with suppress(CannotJudge):
            if phases.carries_waves(equation, self.axes):
                return phases.phase_error(self, equation, tolerance)
        return None

    def _spike(self, equation: Equation, tolerance: float) -> SolutionError | None:
        """Where a solve may not take in every point of every frame."""
        if math.prod(self.grid.shape) * len(self.selected) > MOST_SOLVED:
            from pinneapple_check.numerics.grid.spikes import spike

            with suppress(CannotJudge):
                return spike(self, equation, tolerance)
        return None

    def layers(self, sweep: Sweep, frames: range) -> Iterator[tuple[slice, slice, Array]]:
        """Some frames, some rows of the core, and the terms there: by frame, layer and place."""
        for frame in frames:
            for rows, _, layers, _ in sweep.slabs(frame, frame):
                yield slice(frame, frame + 1), rows, np.array([layers])

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        if boundary.where == ONE and self._is_masked:
            message = "the edge of a mask lies between the points, so not all of the boundary is known"
            raise CannotJudge(f"{message}; name the faces, and give that edge as a table of points")
        return super().faces(boundary)

    @property
    def _is_masked(self) -> bool:
        return not all(each.extremes.all_finite for each in self.result.frames[self.typical].fields.values())

    def discretisations(self, problem: BoundaryValueProblem) -> Discretisations:
        self.require_lengths()
        if min(self.grid.shape, default=3) < 3:
            raise unsolvable("the grid has no interior points")
        if math.prod(self.grid.shape) > MOST_SOLVED:
            return CoarseSystems(self, problem)
        return GridSystems(self.lines, problem, self.values, self.rounding, self.selected[-1])

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        is_mass = equation.is_continuity
        masked = not all(self.field(v, self.typical).extremes.all_finite for v in equation.variables)
        if not self.axes:
            raise CannotJudge("a time series has no boundary; declare conserved and flux", Reason.UNSUPPORTED)
        if is_mass and not masked and not self.lines[0].centred:
            self.require_lengths()
            return measures.balance(self, equation, partial(self._outflows, equation))

        def measure(sweep: Sweep) -> Measure:
            def views(frame: int, coefficient_frame: int) -> list[measures.WeightedResidual]:
                least = self._largest_flow(equation, frame) if is_mass else 0.0
                return [
                    view._replace(reference_scale=view.reference_scale + least)
                    for view in sweep.balance(frame, coefficient_frame)
                ]

            return measures.balance(self, sweep.equation, views)

        return self._by_best_scheme(equation, tolerance, measure)._replace(interpolated=is_mass)

    def _by_best_scheme(
        self, equation: Equation, tolerance: float, measure: Callable[[Sweep], Measure]
    ) -> Measure:
        """Schemes are tried until one fits. Only if none does is the uncertainty worth estimating."""
        self.require_lengths()
        source, tried = self.source(equation), {}
        for scheme in schemes(equation):
            tried[scheme] = measure(Sweep(self.lines, equation, source, scheme))
            if tried[scheme].value <= tolerance:
                return tried[scheme]
        central = min(
            (scheme for scheme in tried if not (scheme.upwind or scheme.midway)),
            key=lambda scheme: tried[scheme].value,
        )
        refined = measure(Sweep(self.lines, equation, source, central, refined=True))
        best = min(tried.values(), key=lambda each: each.value)
        if refined.value <= tolerance:
            return refined
        smeared = self._smeared(equation, source, measure) if is_hyperbolic(equation) and self.axes else None
        if smeared and smeared.value <= tolerance:
            return smeared
        # Exponential and hybrid schemes lie between central and upwind ones, and so may close a balance.
        nets = [np.sign(sum(each.terms.values())) * each.value for each in tried.values() if each.map is None]
        blended = float(np.ptp(nets)) if nets and min(nets) < 0 < max(nets) else 0.0
        sudden = self.reacts_between_frames(equation)
        notes = [f"the order of the axes was taken to be {', '.join(self.axes)}; if not, declare axes"]
        return best._replace(
            value=min(best.value, refined.value),
            uncertainty=max(
                refined.uncertainty,
                ALIASED if sudden else self._aliasing(source, refined.uncertainty),
                blended,
            ),
            remedy="store frames more often" if sudden else refined.remedy,
            fits=tried[central].fits or best.fits,
            notes=notes if self.grid.order_assumed else (),
        )

    def _smeared(
        self, equation: Equation, source: FrameSource, measure: Callable[[Sweep], Measure]
    ) -> Measure | None:
        """With the numerical diffusion of a scheme that has more of it than upwinding."""
        from pinneapple_check.numerics.grid.phases import with_numerical_diffusion

        with suppress(CannotJudge):
            found = measure(Sweep(self.lines, with_numerical_diffusion(self, equation), source, FaceScheme()))
            return found._replace(method=f"with numerical diffusion, {found.method}")
        return None

    def _aliasing(self, source: FrameSource, uncertainty: float) -> float:
        """The truncation error of short waves."""
        spacings = np.array([scales.median(axis.widths) for axis in self.lines])
        if np.less(source.widest, RESOLVED * spacings).any():
            return ALIASED
        return (
            min(SAFETY * uncertainty, ALIASED)
            if np.less(source.features, ASYMPTOTIC * spacings).any()
            else 0.0
        )

    def _largest_flow(self, equation: Equation, frame: int) -> float:
        """Through one face. In a closed domain there is no other flow to compare with."""
        widths, flows = {axis.name: scales.median(axis.widths) for axis in self.lines}, []
        for term in equation.terms:
            assert term.of and term.axis and isinstance(term.factor, Number)
            span = self.span(term.of, frame)
            area = math.prod(widths.values()) / widths[term.axis]
            flows.append(abs(term.factor.value) * max(-span.low, span.high) * area)
        return max(flows)

    def _outflows(
        self, equation: Equation, frame: int, coefficient_frame: int
    ) -> list[measures.WeightedResidual]:
        """Of a velocity on nodes, through the outermost ones, by two quadratures."""
        sums, size = np.zeros((2, len(equation.terms), 1)), 0.0
        for row, term in enumerate(equation.terms):
            assert term.of and isinstance(term.factor, Number)
            i = self.axes.index(str(term.axis))
            low, high = term.factor.value * self._layers(
                term.of, frame, i, np.array([0, self.grid.shape[i] - 1])
            )
            weights = [outer([a.quadratures()[k] for a in self.lines if a.name != term.axis]) for k in (0, 1)]
            sums[:, row, 0] = [np.sum((high - low) * each) for each in weights]
            size += float(np.sum((np.abs(low) + np.abs(high)) * weights[0]))
        reference_scale = max(self._largest_flow(equation, frame) - size, 0.0)
        place, errors = np.zeros((1, len(self.axes))), sums[1] - sums[0]
        return [
            measures.WeightedResidual(
                "over the faces", each, place, reference_scale, size=size, errors=errors
            )
            for each in sums
        ]

    def integral(self, integrand: Expression, frame: int) -> Integral:
        used = variables(integrand)
        rules = list(zip(*(axis.quadratures() for axis in self.lines), strict=True))
        if not used:
            raise CannotJudge(f"{integrand} holds no field, so its integral says nothing of the result")
        sums, rounding = np.zeros(max(len(rules), 1)), 0.0
        for slab in self.field(used[0], frame).slabs():
            core = [range(slab.start, slab.stop), *map(range, self.grid.shape[1:])][: len(self.axes)]
            values = {variable: self.values(variable, frame, slab) for variable in used}
            block = GridBlock(self.lines, core, [each.start for each in core], values, self.times[frame])
            density = np.broadcast_to(block.at(integrand, block.centre), tuple(map(len, core)))
            density = np.where(np.isnan(list(values.values())).any(axis=0), 0.0, density)
            if not self.axes:
                return Integral(float(density), self.precision(used[0], frame) * abs(float(density)))
            weights = [[first[None, slab], *(each[None] for each in rest)] for first, *rest in rules]
            sums += [contract(density, each).item() for each in weights]
            rounding += contract(np.abs(density), weights[0]).item() * self.precision(used[0], frame)
        plain, corrected, *others = sums.tolist()
        return Integral(plain, abs(corrected - plain) + rounding, (corrected, *others))

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        rounding = self.rounding(variable, frame)
        if (
            boundary.position is not None and math.isfinite(boundary.position)
        ) or boundary.points is not None:
            self.require_lengths()
        if boundary.points is not None:
            return faces.at_points(self.lines, boundary, self.values(variable, frame), rounding)
        found = faces.on_face(self.lines, boundary, partial(self._layers, variable, frame), rounding, 0)
        # A declared profile is known only at the rounded places.
        places = Rounding({variable: 0.0}, min(self.precision(variable, frame), _COARSEST_PLACES))
        largest = np.fmax.reduce(found.values, -1, keepdims=True)
        filled = np.nan_to_num(np.where(np.isnan(found.values), largest, found.values))
        return found._replace(uncertainty=found.uncertainty + places.on_face(variable, found.places, filled))

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        if boundary.points is not None:
            raise CannotJudge(
                f"the points of {boundary.name} have no normals; name a face such as x=min",
                Reason.UNSUPPORTED,
            )
        self.require_lengths()
        rounding = self.rounding(variable, frame)
        found = faces.on_face(self.lines, boundary, partial(self._layers, variable, frame), rounding, 1)
        kinked = np.any([self.trace(each, boundary, frame).abrupt for each in materials(equation)], 0)
        found = found._replace(uncertainty=found.uncertainty + kinked * np.abs(found.values))
        if not (balanced := self._balanced(variable, boundary, frame, equation)):
            return found
        return reactions.sharpened(found, balanced.slopes, balanced.uncertainty)

    def boundary_value(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        found = self.trace(variable, boundary, frame)
        if equation is None or not np.any(found.extrapolation_step):
            return found
        carrying = ("convection", "gradient") if equation.rows == 1 else ("convection",)
        share = FIRST_ORDER * any(term.kind in carrying for term in equation.terms)
        found = found._replace(uncertainty=found.uncertainty + share * found.extrapolation_step)
        if not (balanced := self._balanced(variable, boundary, frame, equation)):
            return found
        values = balanced.own + balanced.slopes * balanced.depth
        return reactions.sharpened(found, values, balanced.uncertainty * balanced.depth)

    def _balanced(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> reactions.Balanced | None:
        i, position = faces.locate(self.lines, boundary)
        axis = self.lines[i]
        ends = np.abs(axis.edges[[0, -1]] - position) <= UNIFORM * axis.widths[[0, -1]]
        if not (equation and ends.any() and reactions.gives_reactions(equation, variable, self.lines, i)):
            return None
        outermost = np.arange(len(axis.positions))[:: -1 if ends[1] else 1][: reactions.LAYERS]
        layers = {each: self._layers(each, frame, i, outermost) for each in equation.variables}
        time, rounding = self.times[frame] or 0.0, self.rounding(variable, frame)
        return reactions.balanced(equation, variable, self.lines, i, bool(ends[1]), layers, time, rounding)

    def jump(self, variable: Variable, boundary: Boundary, opposite: Boundary, frame: int) -> Trace:
        if boundary.points is not None:
            return super().jump(variable, boundary, opposite, frame)
        (i, here), (_, there) = faces.locate(self.lines, boundary), faces.locate(self.lines, opposite)
        line = self.lines[i].positions
        numbered = all(math.isfinite(each.position or 0.0) for each in (boundary, opposite))
        if line[0] <= min(here, there) and max(here, there) <= line[-1] and numbered:
            a, b = (self.trace(variable, each, frame) for each in (boundary, opposite))
            return a._replace(values=a.values - b.values, uncertainty=a.uncertainty + b.uncertainty)
        first, second, last_but_one, last = self._layers(
            variable, frame, i, np.array([0, 1, -2, -1]) % len(line)
        )
        # A front that crosses the seam makes as large a step there as it makes anywhere else.
        front = self._steepest(variable, i)
        step = np.fmax(np.abs(second - first), np.abs(last - last_but_one))
        uncertainty = SEAM * np.fmax(step, front) + 2 * self.rounding(variable, frame)
        jumps = (first - last) * (1.0 if here < there else -1.0)
        return faces.face_trace(self.lines, i, here, np.sign(here - there), jumps, uncertainty, 0)

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        """The outer layer of values, and those beside a mask, stand for the boundary."""
        spans: tuple[list[Span], list[Span]] = ([], [])
        for is_edge, start, values in self._regions(variable, frame):
            if not np.isnan(values).all():
                ends = [np.unravel_index(pick(values), values.shape) for pick in (np.nanargmin, np.nanargmax)]
                low, high = (
                    [float(a.positions[s + k]) for a, s, k in zip(self.lines, start, end, strict=True)]
                    for end in ends
                )
                spans[is_edge].append(Span(float(values[ends[0]]), float(values[ends[1]]), low, high))
        if not all(spans):
            raise CannotJudge(
                "the grid has no interior points; store it on a finer one", Reason.UNDER_RESOLVED
            )
        inside, edge = map(_joined, spans)
        return inside, edge

    def _regions(self, variable: Variable, frame: int) -> Iterator[tuple[bool, list[int], Array]]:
        """Pieces of the field, each with whether it is boundary and with the index of its first value."""
        field, shape = self.field(variable, frame), self.grid.shape
        rest = [1] * (len(shape) - 1)
        for slab in field.slabs():
            start = max(slab.start - 1, 0)
            values = self.values(variable, frame, slice(start, min(slab.stop + 1, shape[0])))
            inner = (slice(1, -1),) * len(shape)
            inside = values[inner]
            if not field.extremes.all_finite:
                shore = np.any(
                    [np.isnan(np.roll(values, s, i)) for i in range(len(shape)) for s in (-1, 1)], axis=0
                )[inner]
                yield True, [start + 1, *rest], np.where(shore, inside, np.nan)
                inside = np.where(shore, np.nan, inside)
            yield False, [start + 1, *rest], inside
            for i, length in enumerate(shape):
                for end in (0, length - 1):
                    origin = [start] + [0] * len(rest)
                    if 0 <= (local := end - origin[i]) < values.shape[i]:
                        origin[i] = end
                        yield True, origin, np.take(values, [local], i)


def _joined(spans: Sequence[Span]) -> Span:
    low, high = min(spans, key=lambda span: span.low), max(spans, key=lambda span: span.high)
    return Span(low.low, high.high, low.low_at, high.high_at)
