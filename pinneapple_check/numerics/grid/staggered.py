"""A staggered velocity, whose divergence is exact: each cell's faces carry their own flow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid.backend import GridCalculus
from pinneapple_check.numerics.grid.sweeps import outer
from pinneapple_check.numerics.interface import Array, Measure
from pinneapple_check.numerics.terms import Equation, Term, Variable

_UNIFORM_FLOW = 0.01
"""Of the speed over the extent: the least gradient to compare with."""
MOST_CELLS = 2**18
"""More are pooled in runs, each placed at its worst cell, so that memory follows the slab."""


class StaggeredCalculus(GridCalculus):
    def residual(self, equation: Equation, tolerance: float) -> Measure:
        if not self._has_faces(equation):
            return super().residual(equation, tolerance)
        return measures.residual(self, equation, partial(self._divergence, equation))

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        if not self._has_faces(equation):
            return super().balance(equation, tolerance)
        return measures.balance(self, equation, partial(self._through_faces, equation))

    def _has_faces(self, equation: Equation) -> bool:
        self.require_lengths()
        return equation.is_continuity and all(
            term.of and (faces := self.field(term.of, self.typical).faces) and faces.axis == term.axis
            for term in equation.terms
            if term.kind != "scale_only"
        )

    def _sides(self, term: Term, frame: int, rows: slice) -> Array:
        """A term's flux on the lower and the upper face of each cell. NaN where the file has none."""
        faces = self.field(term.of, frame).faces if term.of else None
        assert faces
        return np.array([side.read(rows) * term.factor.evaluate({}) for side in faces[1:]], float)

    def _width(self, term: Term, rows: slice) -> Array:
        lines = (axis.widths if axis.name == term.axis else np.ones(len(axis.widths)) for axis in self.lines)
        return outer([line[rows] if at == 0 else line for at, line in enumerate(lines)])

    def _slabs(self, equation: Equation, frame: int) -> Iterator[slice]:
        return self.field(equation.variables[0], frame).slabs()

    def _divergence(self, equation: Equation, frame: int, _: int) -> list[measures.WeightedResidual]:
        counted = measures.summing(equation)[0] > 0
        values, sizes, places, run = [], [], [], -(-int(np.prod(self.grid.shape)) // MOST_CELLS)
        for rows in self._slabs(equation, frame):
            terms = np.array([self._term(term, frame, rows).ravel() for term in equation.terms])
            known = np.flatnonzero(~np.isnan(terms[counted]).any(axis=0))
            runs = known[np.minimum(np.arange(-(-len(known) // run) * run), len(known) - 1)].reshape(-1, run)
            terms = np.nan_to_num(terms)
            net, size = terms[counted].sum(axis=0)[runs], np.abs(terms).sum(axis=0)[runs]
            worst = runs[np.arange(len(runs)), np.abs(net).argmax(axis=1)]
            largest, usual = np.abs(net).max(axis=1), np.sqrt(np.mean(net**2, axis=1))
            values.append(
                terms[:, worst] * np.divide(usual, largest, out=np.ones(len(runs)), where=largest > 0)
            )
            sizes.append(np.sqrt(np.mean(size**2, axis=1)) - np.abs(values[-1]).sum(axis=0))
            lines = [
                axis.positions[rows] if at == 0 else axis.positions for at, axis in enumerate(self.lines)
            ]
            places.append(lattice(lines)[worst])
        rounding = sum(
            2 * self._rounding(term, frame) / self._width(term, slice(None)).min()
            for term in equation.terms
            if term.kind != "scale_only"
        )
        least = max(self._speed(term, frame) for term in equation.terms) / np.ptp(self.bounds(), axis=0).max()
        scale, name = np.concatenate(sizes) + _UNIFORM_FLOW * least, "from the faces of each cell"
        return [measures.WeightedResidual(name, np.hstack(values), np.vstack(places), scale, rounding)]

    def _term(self, term: Term, frame: int, rows: slice) -> Array:
        if term.kind != "scale_only":
            return np.asarray(np.diff(self._sides(term, frame, rows), axis=0)[0] / self._width(term, rows))
        assert isinstance(term.of, Variable)
        at = self.axes.index(str(term.axis))
        wide = slice(max(rows.start - 1, 0), min(rows.stop + 1, self.grid.shape[0]))
        positions = self.lines[at].positions[wide if at == 0 else slice(None)]
        slopes = np.gradient(self.values(term.of, frame, wide), positions, axis=at)
        return np.asarray(
            slopes[rows.start - wide.start :][: rows.stop - rows.start] * term.factor.evaluate({})
        )

    def _speed(self, term: Term, frame: int) -> float:
        assert term.of
        return abs(float(term.factor.evaluate({}))) * self.field(term.of, frame).extremes.magnitude

    def _rounding(self, term: Term, frame: int) -> float:
        assert term.of
        return abs(float(term.factor.evaluate({}))) * self.field(term.of, frame).rounding

    def _through_faces(self, equation: Equation, frame: int, _: int) -> list[measures.WeightedResidual]:
        """Out of the cells whose faces are all known, which leaves out land and a face that is not stored."""
        sums, size, beside = np.zeros((len(equation.terms), 1)), 0.0, None
        for rows in self._slabs(equation, frame):
            volumes = outer(
                [axis.widths[rows] if at == 0 else axis.widths for at, axis in enumerate(self.lines)]
            )
            flows = [
                self._sides(term, frame, rows) * volumes / self._width(term, rows) for term in equation.terms
            ]
            known = np.isfinite(flows).all(axis=(0, 1))
            for row, (term, flow) in enumerate(zip(equation.terms, flows, strict=True)):
                low, high = np.moveaxis(np.where(known, flow, 0.0), 1 + self.axes.index(str(term.axis)), 1)
                sums[row] += (high - low).sum()
                size += np.abs(high[:-1] - low[1:]).sum()  # inner faces cancel
                if term.axis == self.axes[0]:
                    size += np.abs(low[0] - (0 if beside is None else beside)).sum()
                    beside = high[-1]
                else:
                    size += np.abs(low[0]).sum() + np.abs(high[-1]).sum()
        size += 0.0 if beside is None else np.abs(beside).sum()
        least = max(self._largest_flow(equation, frame) - size, 0.0)
        rounding = max(self.precision(each, frame) for each in equation.variables) * size
        place = np.zeros((1, len(self.axes)))
        return [measures.WeightedResidual("over the faces", sums, place, least, rounding, size)]
