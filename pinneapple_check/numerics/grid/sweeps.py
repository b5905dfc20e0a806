"""One pass over a frame: its terms slab by slab, reduced at once to the views that measures need."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Number
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.scales import median
from pinneapple_check.numerics.estimate.windows import bumps, lattice
from pinneapple_check.numerics.grid.axes import GridAxis
from pinneapple_check.numerics.grid.stencils import FaceScheme, GridBlock, reach
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import Equation, Term, Variable

SLAB_TERMS = 1 << 21
"""How many values of terms are held at once."""
MAX_PLACES = 1 << 16
"""A larger grid is shown by its means over small boxes."""
DITHER = 2.0
"""Round-off is imitated by errors this many times as large, so that one draw bounds it."""


class FrameSource(NamedTuple):
    """A frame, and what is known of the series that it belongs to."""

    read: Callable[[Variable, int, slice], Array]
    times: Sequence[float | None]
    reference_scale: float
    """Per unit volume."""
    features: Sequence[float]
    """A quarter of the field's wavelength along each axis."""
    widest: Sequence[float]
    """The half-width of windows along each axis that still shows the field's own features."""
    rounding: Mapping[Variable, float]
    shocked: bool
    """The equation has no diffusion and the field has a front, which a solver smears with its own."""


def contract(values: Array, weights: Sequence[Array]) -> Array:
    """Apply a `(sums, points)` matrix along each of the last axes."""
    for back, matrix in enumerate(reversed(weights), 1):
        values = _along(values, matrix, back)
    return values


def _along(values: Array, matrix: Array, back: int) -> Array:
    return values @ matrix.T if back == 1 else (matrix @ values.swapaxes(-back, -2)).swapaxes(-2, -back)


def outer(lines: Sequence[Array]) -> Array:
    return reduce(np.multiply.outer, lines, np.ones(()))


class Sweep:
    """With `refined`, values are extrapolated from two spacings, and come with their errors."""

    def __init__(
        self,
        axes: Sequence[GridAxis],
        equation: Equation,
        source: FrameSource,
        scheme: FaceScheme,
        refined: bool = False,
    ) -> None:
        self.axes, self.equation, self.source, self.scheme, self.refined = (
            axes,
            equation,
            source,
            scheme,
            refined,
        )
        self.variables = equation.variables
        self.halo = [reach(equation, axis.name) * (1 + refined) for axis in axes]
        self.core = [range(h, len(axis.positions) - h) for axis, h in zip(axes, self.halo, strict=True)]
        if not all(self.core):
            raise CannotJudge(
                "the grid has too few points for these derivatives; store it on a finer one",
                Reason.UNDER_RESOLVED,
            )
        self.positions = [axis.positions[c.start : c.stop] for axis, c in zip(axes, self.core, strict=True)]
        self.widths = [axis.widths[c.start : c.stop] for axis, c in zip(axes, self.core, strict=True)]
        self.box = _box([len(each) for each in self.core])
        self.starts = [np.arange(0, len(each), self.box) for each in self.core]
        sums = [np.add.reduceat(w, starts) for w, starts in zip(self.widths, self.starts, strict=True)]
        moments = map(np.add.reduceat, map(np.multiply, self.positions, self.widths), self.starts)
        self.places, self.volumes = lattice(list(map(np.divide, moments, sums))), outer(sums).ravel()
        self.numbers = np.array(
            [[t.factor.value if isinstance(t.factor, Number) else 1.0] for t in equation.terms]
        )
        self.across = [self.windows(i, slice(None)) for i in range(1, len(axes))]

    def windows(self, i: int, rows: slice) -> tuple[Array, Array]:
        line, spacing = self.positions[i], median(self.widths[i][:: self.box])
        low, high = line[0] - self.widths[i][0] / 2, line[-1] + self.widths[i][-1] / 2
        centres, weights = bumps(line[rows], low, high, spacing, self.source.widest[i])
        return centres, weights * self.widths[i][rows]

    def residual(self, frame: int, coefficient_frame: int) -> list[WeightedResidual]:
        boxes = self._empty_boxes()
        smooth: Any = 0.0
        centres: list[Array] = []
        for rows, _, layers, _ in self.slabs(frame, coefficient_frame):
            self._add_to_boxes(boxes, rows, layers)
            if self.axes:
                centres, weights = map(list, zip(self.windows(0, rows), *self.across, strict=True))
                smooth = smooth + np.array([contract(each, weights).ravel() for each in layers])
        means = boxes.reshape(len(boxes), -1) / np.sqrt(self.volumes)
        views = [self.view("point by point" if self.box == 1 else "in small boxes", means, self.places)]
        return [*views, self.view("under smooth windows", smooth, lattice(centres))] if self.axes else views

    def windowed(self, frame: int, coefficient_frame: int) -> list[WeightedResidual]:
        """The last view of `residual`, at a fraction of its cost. It is NaN where anything is masked."""
        smooth: Any = 0.0
        others = self._blocks(coefficient_frame) if coefficient_frame != frame else None
        for rows, block in self._blocks(frame):
            centres, weights = zip(self.windows(0, rows), *self.across, strict=True)
            weighing = next(others)[1] if others else block
            sums = [self._under(weights, term, block, weighing) for term in self.equation.terms]
            smooth = smooth + np.reshape(
                [*sums, outer([w.sum(axis=1) for w in weights])], (len(sums) + 1, -1)
            )
        return [self.view("under smooth windows", smooth, lattice(centres))]

    def _under(self, weights: Sequence[Array], term: Term, block: GridBlock, weighing: GridBlock) -> Array:
        """A linear term is summed along the other axes first, which leaves few values to differentiate."""
        is_linear = term.of and not (term.coefficient.names or term.factor.names)
        if not (term.of and is_linear and term.axis in block.index):
            layer = self._term(term, block, weighing)
            return contract(np.broadcast_to(layer, tuple(map(len, block.core))), weights)
        i, values = block.index[term.axis], block.values[term.of]
        for j in (j for j in reversed(range(len(weights))) if j != i):
            inside = (slice(None),) * j + (slice(self.halo[j], self.halo[j] + len(block.core[j])),)
            values = _along(values[inside], weights[j], len(weights) - j)
        lines = {term.of: np.moveaxis(values, i, -1)}
        line = GridBlock([self.axes[i]], [block.core[i]], [block.origin[i]], lines, block.time)
        return np.moveaxis(np.asarray(line.term(term, self.scheme) @ weights[i].T), -1, i)

    def balance(self, frame: int, coefficient_frame: int) -> list[WeightedResidual]:
        boxes, size = self._empty_boxes(), 0.0
        before: Any = False
        for rows, block, layers, valid in self.slabs(frame, coefficient_frame):
            self._add_to_boxes(boxes, rows, layers)
            valid = np.broadcast_to(valid, layers[0].shape)
            widths = [self.widths[0][rows], *self.widths[1:]]
            size += self._sources(layers, widths)
            for i in range(len(self.axes)):
                ends = (
                    (before, False if rows.stop == len(self.core[0]) else valid[-1:])
                    if i == 0
                    else (False, False)
                )
                size += self._flows(block, np.diff(valid, axis=i, prepend=ends[0], append=ends[1]), i, widths)
            before = valid[-1:]
        view = self.view(
            "over the box between the two outer layers", boxes.reshape(len(boxes), -1), self.places
        )
        return [view._replace(size=size, reference_scale=float(np.sum(view.reference_scale)))]

    def _sources(self, layers: Sequence[Array], widths: Sequence[Array]) -> float:
        terms = enumerate(self.equation.terms)
        sizes = [
            self.numbers[j, 0] * contract(np.abs(layers[j]), [each[None] for each in widths]).item()
            for j, term in terms
            if term.axis is None
        ]
        return float(np.abs(sizes).sum())

    def _flows(self, block: GridBlock, on_edge: Array, i: int, widths: Sequence[Array]) -> float:
        """The total of the absolute flows through the faces along one axis that bound the valid cells."""
        faces = np.nonzero(on_edge)
        flows = np.zeros((self.equation.rows, len(faces[0])))
        for number, term in zip(self.numbers[:, 0], self.equation.terms, strict=True):
            if term.axis == self.axes[i].name:
                flows[term.row] += (
                    number * np.broadcast_to(block.flux(term, self.scheme), on_edge.shape)[faces]
                )
        areas = math.prod(widths[j][faces[j]] for j in range(len(widths)) if j != i)
        return float(np.nansum(np.linalg.norm(flows, axis=0) * areas))

    def view(self, name: str, sums: Array, places: Array) -> WeightedResidual:
        """`sums` has a row for each of the `layers`."""
        count, scheme = len(self.numbers), str(self.scheme)
        name += (f" with {scheme}" if scheme else "") + (
            ", extrapolated from two spacings" if self.refined else ""
        )
        errors = sums[..., count:-1, :] * self.numbers if self.refined else None
        least = self.source.reference_scale * sums[..., -1:, :]
        return WeightedResidual(name, sums[..., :count, :] * self.numbers, places, least, errors=errors)

    def _empty_boxes(self) -> Array:
        return np.zeros((len(self.numbers) * (1 + self.refined) + 1, *map(len, self.starts)))

    def _add_to_boxes(self, boxes: Array, rows: slice, layers: Sequence[Array]) -> None:
        """Integrals over each box."""
        if not self.axes:
            boxes += layers
            return
        own = np.arange(rows.start, rows.stop) // self.box
        starts, across = np.flatnonzero(np.diff(own, prepend=-1)), outer(self.widths[1:])
        for box, layer in zip(boxes, layers, strict=True):
            if self.box == 1:
                box[rows] = layer * np.multiply.outer(self.widths[0][rows], across)
                continue
            if layer.ndim == 1:
                sums = np.add.reduceat(layer * self.widths[0][rows], starts)
            else:
                members = (own == own[starts, None]) * self.widths[0][rows]
                sums = np.tensordot(members, layer, 1) * across
            for i in range(1, len(self.axes)):
                sums = np.add.reduceat(sums, self.starts[i], axis=i)
            box[own[starts]] += sums

    def slabs(
        self, frame: int, coefficient_frame: int
    ) -> Iterator[tuple[slice, GridBlock, list[Array], Any]]:
        """Rows of the core, their block, their layers, and where they are not masked."""
        others = self._blocks(coefficient_frame) if coefficient_frame != frame else None
        for rows, block in self._blocks(frame):
            weighing = next(others)[1] if others else block
            yield rows, block, *self.layers(block, weighing, tuple(map(len, block.core)))

    def layers(self, block: GridBlock, weighing: GridBlock, shape: Sequence[int]) -> tuple[list[Array], Any]:
        """The terms, their errors if `refined`, and a field of ones, all zero where masked; and where not."""
        with np.errstate(all="ignore"):
            layers = self._terms(block, weighing)
            if self.refined:
                layers = self._refine(layers, block, weighing)
        valid: Any = True
        if not all(np.isfinite(np.sum(each)) for each in layers):
            valid = reduce(np.logical_and, map(np.isfinite, layers))
            layers = [np.where(valid, each, 0.0) for each in layers]
        return [np.broadcast_to(each, shape) for each in (*layers, 1.0 * valid)], valid

    def _terms(self, block: GridBlock, weighing: GridBlock) -> list[Any]:
        return [self._term(term, block, weighing) for term in self.equation.terms]

    def _term(self, term: Term, block: GridBlock, weighing: GridBlock) -> Any:
        """A constant factor is left for later, when there are fewer values to multiply."""
        values = block.term(term, self.scheme)
        if isinstance(term.factor, Number):
            return values
        return values * (weighing if term.time_order else block).at(term.factor, block.centre)

    def _refine(self, fine: list[Any], block: GridBlock, weighing: GridBlock) -> list[Any]:
        def again(values: Mapping[Variable, Array], stride: int) -> list[Any]:
            return self._terms(
                GridBlock(block.axes, block.core, block.origin, values, block.time, stride), weighing
            )

        corrections = [(a - b) / 3 for a, b in zip(fine, again(block.values, 2), strict=True)]
        # A function of the value, and not random, so that slabs agree where they overlap.
        shaken = {
            variable: values + DITHER * step * np.sin(values * (1e3 / step)) if step else values
            for variable, values in block.values.items()
            for step in [self.source.rounding[variable]]
        }
        errors = [c + b - a for a, b, c in zip(fine, again(shaken, 1), corrections, strict=True)]
        if self.source.shocked:
            errors = list(map(np.add, errors, (self._smearing(term, block) for term in self.equation.terms)))
        return [*map(np.add, fine, corrections), *errors]

    def _smearing(self, term: Term, block: GridBlock) -> Any:
        """The term's change across half a cell, which is the numerical diffusion of an upwind scheme."""
        if term.axis not in block.index:
            return 0.0
        sides = []
        for shift in (-1, 1):
            core, i = list(block.core), block.index[term.axis]
            core[i] = range(core[i].start + shift, core[i].stop + shift)
            moved = GridBlock(block.axes, core, block.origin, block.values, block.time)
            factor = 1.0 if isinstance(term.factor, Number) else moved.at(term.factor, moved.centre)
            sides.append(factor * moved.term(term, self.scheme))
        return (sides[0] - sides[1]) / 4

    def _blocks(self, frame: int) -> Iterator[tuple[slice, GridBlock]]:
        read, time = self.source.read, self.source.times[frame]
        if not self.axes:
            yield (
                slice(0, 1),
                GridBlock((), (), (), {v: read(v, frame, slice(None)) for v in self.variables}, time),
            )
            return
        core, halo = self.core[0], self.halo[0]
        plane = math.prod(len(axis.positions) for axis in self.axes[1:])
        count = max(1, SLAB_TERMS // (plane * (len(self.numbers) * (1 + 3 * self.refined) + 1)))
        values: dict[Variable, Array] = {}
        for start in range(core.start, core.stop, count):
            stop = min(start + count, core.stop)
            for variable in self.variables:  # each row is read once, since a compressed file cannot go back
                if start == core.start or not halo:
                    values[variable] = read(variable, frame, slice(start - halo, stop + halo))
                else:
                    fresh = read(variable, frame, slice(start + halo, stop + halo))
                    values[variable] = np.concatenate([values[variable][-2 * halo :], fresh])
            origin = [start - halo] + [0] * (len(self.axes) - 1)
            block = GridBlock(self.axes, [range(start, stop), *self.core[1:]], origin, values, time)
            yield slice(start - core.start, stop - core.start), block


def _box(lengths: Sequence[int]) -> int:
    """The fewest points along each side of a box that leave at most `MAX_PLACES` boxes."""
    box = max(1, int((math.prod(lengths) / MAX_PLACES) ** (1 / max(len(lengths), 1))))
    while math.prod(-(-length // box) for length in lengths) > MAX_PLACES:
        box += 1
    return box
