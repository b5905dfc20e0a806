"""The fields of a grid: their layers, lines and samples, and how fast they vary."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Name
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.result import Result
from pinneapple_check.numerics.estimate import scales
from pinneapple_check.numerics.estimate.rounding import hidden_rounding
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid.axes import axes_of
from pinneapple_check.numerics.grid.sweeps import MAX_PLACES, FrameSource
from pinneapple_check.numerics.interface import Array, Trace
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import Equation, Variable, order, variables

LINES = 12
"""How many lines across each other axis show how a field varies along one."""
MOST_WINDOWS = 64
FRONT = 0.1
"""Of a field's scale. Solvers capture a larger step between neighbours with an error of first order."""
SUDDEN = 0.25
"""Of a field's range: its second difference in time with about nine frames to a period."""
_LOOKED_AT = 200


def is_hyperbolic(equation: Equation) -> bool:
    """Of first order, so that any diffusion in it is the scheme's."""
    return bool(equation.time_order) and all(order(term.expression) < 2 for term in equation.terms)


class GridFields(Stored):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        grid = result.frames[self.selected[-1]].geometry
        assert isinstance(grid, Grid)
        self.grid, self.lines = grid, axes_of(grid, periodic)
        self._along, self._hidden = cache(self._read_along), cache(self._find_hidden)

    @property
    def typical(self) -> int:
        return self.selected[len(self.selected) // 2]

    def values(self, variable: Variable, frame: int, slab: slice = slice(None)) -> Array:
        if self.field(variable, frame).shape[: len(self.axes)] != self.grid.shape:
            raise CannotJudge(
                f"{variable.field} lies on another grid in some frames; store them all on one",
                Reason.UNSUPPORTED,
            )
        return super().values(variable, frame, slab)

    def require_lengths(self) -> None:
        if self.grid.unplaced:
            raise CannotJudge(
                "the arrays have no coordinates; store them, or declare domain = { x = [0, 1] }"
            )

    def bounds(self) -> tuple[Array, Array]:
        low, high = (np.array([axis.edges[end] for axis in self.lines]) for end in (0, -1))
        return low, high

    def source(self, equation: Equation) -> FrameSource:
        frame, used = self.typical, equation.variables
        samples = {variable: self.sample(variable, frame) for variable in used}
        places = samples[used[0]].places

        def value(leaf: Name) -> Any:
            if isinstance(leaf, Variable):
                return samples[leaf].values
            return self.times[frame] if leaf.name == "t" else places[:, self.axes.index(leaf.name)]

        if Name("t") in (n for term in equation.terms for n in term.expression.walk()) and None in self.times:
            raise CannotJudge(f"{equation.name} depends on t, and there are no times; store them")
        extents = np.ptp(self.bounds(), axis=0)
        unknowns = variables(*(term.of or term.flux for term in equation.terms if term.axis)) or used
        features = np.min([self._features(variable, frame) for variable in unknowns], axis=0)
        duration = float(np.ptp(np.array(self.times, float)))
        return FrameSource(
            self.values,
            self.times,
            scales.reference_scale(equation, value, float(np.linalg.norm(extents)), duration),
            features.tolist(),
            np.maximum(features, extents / MOST_WINDOWS).tolist(),
            {variable: self.rounding(variable, frame) + self._misplaced(variable) for variable in used},
            is_hyperbolic(equation) and bool(self.axes) and any(map(self._has_front, unknowns)),
        )

    def reacts_between_frames(self, equation: Equation) -> bool:
        """Whether a field with a source of its own jumps in time, so that no frame shows the peak of it."""
        sources = variables(*(term.flux for term in equation.terms if term.kind == "source"))
        for variable in (term.of for term in equation.terms if term.time_order and term.of in sources):
            assert variable
            frames = range(max(self.selected[0] - 2, 0), self.selected[-1] + 1)[-_LOOKED_AT:]
            series = np.array([self.sample(variable, frame).values for frame in frames])
            if np.fmax.reduce(np.abs(np.diff(series, 2, axis=0)), axis=None, initial=0.0) > SUDDEN * np.ptp(
                series[np.isfinite(series)]
            ):
                return True
        return False

    def _has_front(self, variable: Variable) -> bool:
        span = self.span(variable, self.typical)
        steepest = max(self._steepest(variable, i) for i in range(len(self.axes)))
        return steepest > FRONT * scales.scale(span.low, span.high)

    def _steepest(self, variable: Variable, i: int) -> float:
        """The largest step between neighbours along an axis, in the first, middle and last frames."""
        shown = {self.selected[0], self.typical, self.selected[-1]}
        steps = (np.abs(np.diff(self._along(variable, frame)[i], axis=0)) for frame in shown)
        return max(float(np.fmax.reduce(each, axis=None)) for each in steps)

    def rounding(self, variable: Variable, frame: int) -> float:
        return max(self.field(variable, frame).rounding, self._hidden(variable) if self.axes else 0.0)

    def _misplaced(self, variable: Variable) -> float:
        """What a value is off by at its stored place, along the axes that no smooth curve has mended."""
        return sum(
            self._steepest(variable, i) * axis.rounding / axis.widths.mean()
            for i, axis in enumerate(self.lines)
            if axis.rounding and np.array_equal(axis.positions, self.grid.positions[i])
        )

    def _find_hidden(self, variable: Variable) -> float:
        field = self.field(variable, self.typical)
        binary = max(field.rounding, np.finfo(float).eps / 2 * field.extremes.magnitude)
        return hidden_rounding(self._along(variable, self.typical), binary)

    def _features(self, variable: Variable, frame: int) -> list[float]:
        """A quarter of the field's wavelength along each axis. Wider windows average the terms away."""
        span, lengths = self.span(variable, frame), []
        for axis, lines in zip(self.lines, self._along(variable, frame), strict=True):
            known = lines[np.isfinite(lines)]
            swing = np.abs(known - known.mean()).mean() if known.size else 0.0
            slope = np.nansum(np.abs(np.diff(lines, axis=0))) / lines.shape[1] / np.ptp(axis.positions)
            lengths.append(
                np.pi / 2 * max(swing, scales.least_scale(span.low, span.high)) / slope if slope else np.inf
            )
        return lengths

    def _read_along(self, variable: Variable, frame: int) -> list[Array]:
        """For each axis, a few whole lines of values along it, as columns."""
        shape = self.grid.shape
        few = [np.linspace(0, n - 1, min(LINES, n)).round().astype(int) for n in shape]
        choices = [
            [np.arange(n) if j == i else few[j] for j, n in enumerate(shape)] for i in range(len(shape))
        ]
        picked = self.picked(variable, frame, *choices)
        return [np.moveaxis(each, i, 0).reshape(shape[i], -1) for i, each in enumerate(picked)]

    def picked(self, variable: Variable, frame: int, *choices: Sequence[Array]) -> list[Array]:
        """For each choice of ascending indices along every axis, the values there, all from one pass."""
        field = self.field(variable, frame)
        parts: list[list[Array]] = [[] for _ in choices]
        for slab in field.slabs():
            rows = [first[(first >= slab.start) & (first < slab.stop)] - slab.start for first, *_ in choices]
            if any(map(len, rows)):
                values = field.read(slab)
                values = values if variable.component is None else values[..., variable.component]
                for part, own, (_, *rest) in zip(parts, rows, choices, strict=True):
                    part.append(values[np.ix_(own, *rest)])
        return [np.concatenate(part, dtype=float) for part in parts]

    def _layers(self, variable: Variable, frame: int, i: int, indices: Array) -> Array:
        ascending, back = np.sort(indices), np.argsort(np.argsort(indices))
        choice = [ascending if j == i else np.arange(n) for j, n in enumerate(self.grid.shape)]
        return np.moveaxis(self.picked(variable, frame, choice)[0], i, 0)[back]

    def sample(self, variable: Variable, frame: int) -> Trace:
        if not self.axes:
            return super().sample(variable, frame)
        stride = math.ceil((math.prod(self.grid.shape) / (4 * MAX_PLACES)) ** (1 / len(self.axes)))
        choice = [np.arange(min(stride // 2, n // 2), n, stride) for n in self.grid.shape]
        places = lattice([axis.positions[index] for axis, index in zip(self.lines, choice, strict=True)])
        values = self.picked(variable, frame, choice)[0].ravel()
        return Trace(places, values, self.rounding(variable, frame))
