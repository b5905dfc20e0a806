"""A long series of small frames, taken many frames at a time.

A `slice` of frames may stand where a frame's index does. Values then have a leading axis of frames.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from pinneapple_check.expressions import Expression
from pinneapple_check.fields.result import SLAB_VALUES, Extremes, series_of
from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid import faces, reactions
from pinneapple_check.numerics.grid.backend import GridCalculus
from pinneapple_check.numerics.grid.stencils import GridBlock
from pinneapple_check.numerics.grid.sweeps import Sweep, contract, outer
from pinneapple_check.numerics.interface import Array, Boundary, Integrals, Measure, Span, Trace
from pinneapple_check.numerics.terms import Equation, Variable, variables

BATCH_VALUES = SLAB_VALUES // 8
"""Of one field. Each term of an equation makes several arrays of this size."""


class SeriesCalculus(GridCalculus):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.batch = max(BATCH_VALUES // math.prod(self.grid.shape), 1)
        self._read = lru_cache(16)(self._read_stack)

    def batches(self, frames: Sequence[int]) -> Iterator[slice]:
        for run in np.split(np.asarray(frames), np.flatnonzero(np.diff(frames) != 1) + 1):
            for start in range(run[0], run[-1] + 1, self.batch):
                yield slice(start, min(start + self.batch, int(run[-1]) + 1))

    def stack(self, variable: Variable, frames: slice) -> Array:
        return self._read(variable, frames.start, frames.stop)

    def _read_stack(self, variable: Variable, start: int, stop: int) -> Array:
        if whole := series_of(self.result.frames).get(variable.field):
            values = whole.read(slice(start, stop))
            return np.asarray(
                values if variable.component is None else values[..., variable.component], float
            )
        return np.array([self.values(variable, frame) for frame in range(start, stop)])

    def clock(self, frames: slice, axes: int) -> Array:
        """Their times, to broadcast with values that have so many axes in space."""
        return np.array(self.times[frames], float).reshape(-1, *[1] * axes)

    def block(self, used: Sequence[Variable], frames: slice, core: Sequence[range]) -> GridBlock:
        values = {variable: self.stack(variable, frames) for variable in used}
        return GridBlock(self.lines, core, [0] * len(core), values, self.clock(frames, len(core)))

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        return self._by_best_scheme(
            equation,
            tolerance,
            lambda s: measures.residual(self, s.equation, _Batches(self, s).residual, True),
        )

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        if equation.is_continuity or not self.axes:
            return super().balance(equation, tolerance)
        return self._by_best_scheme(
            equation, tolerance, lambda s: measures.balance(self, s.equation, _Batches(self, s).balance, True)
        )

    def _spike(self, equation: Equation, tolerance: float) -> None:
        """In a small frame, the residual's windows show it."""

    def layers(self, sweep: Sweep, frames: range) -> Iterator[tuple[slice, slice, Array]]:
        return (
            (each, slice(None), _Batches(self, sweep).layers(each, each)[1]) for each in self.batches(frames)
        )

    def integrals(self, integrand: Expression, frames: Sequence[int]) -> Integrals:
        if not (used := variables(integrand)):
            return super().integrals(integrand, frames)
        rules = list(zip(*(axis.quadratures() for axis in self.lines), strict=True)) or [()]
        weights = np.array([outer(each).ravel() for each in rules])
        sums, sizes = [], []
        for batch in self.batches(frames):
            block = self.block(used, batch, list(map(range, self.grid.shape)))
            masked = np.isnan(list(block.values.values())).any(axis=0)
            density = np.where(masked, 0.0, block.at(integrand, block.centre)).reshape(-1, weights.shape[1])
            sums.append(weights @ density.T)
            sizes.append(np.abs(density) @ weights[0])
        values, rounding = np.hstack(sums), np.hstack(sizes) * self.precision(used[0], self.typical)
        return Integrals(values, rounding + (np.abs(values[1] - values[0]) if self.axes else 0.0))

    def span_over(self, variable: Variable, frames: Sequence[int]) -> Span:
        found = reduce(Extremes.joined, (Extremes.of(self.stack(variable, b)) for b in self.batches(frames)))
        return Span(found.low, found.high)

    def extremes_over(self, variable: Variable, frames: Sequence[int]) -> Array:
        if min(self.grid.shape, default=0) < 3:
            return super().extremes_over(variable, frames)
        inner = np.zeros(self.grid.shape, bool)
        inner[(slice(1, -1),) * inner.ndim] = True
        found = []
        for batch in self.batches(frames):
            if np.isfinite(values := self.stack(variable, batch)).all():
                parts = (values[:, inner], values[:, ~inner])
                found.append(np.array([[part.min(axis=1), part.max(axis=1)] for part in parts]))
            else:
                found.append(super().extremes_over(variable, range(batch.start, batch.stop)))
        return np.concatenate(found, axis=-1)

    def precision(self, variable: Variable, frame: Any) -> float:
        return super().precision(variable, frame.start if isinstance(frame, slice) else frame)

    def rounding(self, variable: Variable, frame: Any) -> Any:
        if not isinstance(frame, slice):
            return super().rounding(variable, frame)
        if not (whole := series_of(self.result.frames).get(variable.field)):
            own = np.array([self.field(variable, each).rounding for each in range(frame.start, frame.stop)])
        else:
            own = whole.roundings(frame)
        return np.maximum(own, self._hidden(variable)).reshape(-1, *[1] * (len(self.axes) - 1))

    def _layers(self, variable: Variable, frame: Any, i: int, indices: Array) -> Array:
        if not isinstance(frame, slice):
            return super()._layers(variable, frame, i, indices)
        return np.moveaxis(np.take(self.stack(variable, frame), indices, i + 1), i + 1, 0)

    def trace(self, variable: Variable, boundary: Boundary, frame: Any) -> Trace:
        return self._together(super().trace, variable, boundary, frame)

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: Any, equation: Equation | None
    ) -> Trace:
        return self._together(super().normal_gradient, variable, boundary, frame, equation)

    def boundary_value(
        self, variable: Variable, boundary: Boundary, frame: Any, equation: Equation | None
    ) -> Trace:
        return self._together(super().boundary_value, variable, boundary, frame, equation)

    def _together(
        self, take: Callable[..., Trace], variable: Variable, boundary: Boundary, frame: Any, *equation: Any
    ) -> Trace:
        """A table of points, and the balance of cells under a steady equation, know one frame at a time."""
        if not isinstance(frame, slice):
            return take(variable, boundary, frame, *equation)
        if boundary.points is None and not any(
            reactions.gives_reactions(each, variable, self.lines, faces.locate(self.lines, boundary)[0])
            for each in filter(None, equation)
        ):
            found = take(variable, boundary, frame, *equation)
        else:
            traces = [take(variable, boundary, each, *equation) for each in range(frame.start, frame.stop)]
            found = traces[0]._replace(
                values=np.array([each.values for each in traces]),
                uncertainty=np.array([np.broadcast_to(t.uncertainty, t.values.shape) for t in traces]),
                others=list(np.stack([np.broadcast_arrays(t.values, *t.others) for t in traces], 1)[1:]),
            )
        return found._replace(inputs={"t": self.clock(frame, 1)})


class _Batches:
    """The views of a `Sweep`, where a frame is one slab and a box one point."""

    def __init__(self, calculus: SeriesCalculus, sweep: Sweep) -> None:
        self.calculus, self.sweep = calculus, sweep

    def residual(self, frames: slice, coefficient_frames: slice) -> list[WeightedResidual]:
        sweep, (_, layers) = self.sweep, self.layers(frames, coefficient_frames)
        flat = layers.reshape(*layers.shape[:2], -1)
        views = [sweep.view("point by point", flat * np.sqrt(sweep.volumes), sweep.places)]
        if sweep.axes:
            centres, weights = zip(sweep.windows(0, slice(None)), *sweep.across, strict=True)
            smooth = contract(layers, weights).reshape(*layers.shape[:2], -1)
            views.append(sweep.view("under smooth windows", smooth, lattice(centres)))
        return views

    def balance(self, frames: slice, coefficient_frames: slice) -> list[WeightedResidual]:
        sweep, (block, layers) = self.sweep, self.layers(frames, coefficient_frames)
        terms, boxes = sweep.equation.terms, layers.reshape(*layers.shape[:2], -1) * sweep.volumes
        size = np.abs(boxes[:, : len(terms)] * sweep.numbers).sum(axis=2) @ [t.axis is None for t in terms]
        for i, axis in enumerate(sweep.axes):
            on_edge = np.diff(layers[:, -1] > 0, axis=i + 1, prepend=False, append=False)
            flows = np.zeros((sweep.equation.rows, *on_edge.shape))
            for number, term in zip(sweep.numbers[:, 0], terms, strict=True):
                if term.axis == axis.name:
                    flows[term.row] += np.where(on_edge, number * block.flux(term, sweep.scheme), 0.0)
            areas = outer([np.ones(1) if j == i else each for j, each in enumerate(sweep.widths)])
            size += np.nansum((np.linalg.norm(flows, axis=0) * areas).reshape(len(size), -1), axis=1)
        view = sweep.view("over the box between the two outer layers", boxes, sweep.places)
        least = np.sum(view.reference_scale, axis=-1, keepdims=True)
        return [view._replace(size=size[:, None, None], reference_scale=least)]

    def layers(self, frames: slice, coefficient_frames: slice) -> tuple[GridBlock, Array]:
        """The layers are by frame, layer and place."""
        sweep = self.sweep
        block, weighing = (
            self.calculus.block(sweep.variables, each, sweep.core) for each in (frames, coefficient_frames)
        )
        layers, _ = sweep.layers(block, weighing, (frames.stop - frames.start, *map(len, sweep.core)))
        return block, np.stack(layers, axis=1)
