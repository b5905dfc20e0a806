"""A small wrong patch in a grid that is too large to solve on, point by point and frame by frame.

Its residual cancels in sums over boxes and under windows. But diffusion that nothing balances takes a step
of Jacobi's method to remove, and the error is about that step or more.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.estimate.weak_form import conductance, unknowns_of
from pinneapple_check.numerics.grid.fields import GridFields
from pinneapple_check.numerics.grid.stencils import FaceScheme
from pinneapple_check.numerics.grid.sweeps import Sweep
from pinneapple_check.numerics.interface import Array, SolutionError
from pinneapple_check.numerics.terms import Equation
from pinneapple_check.numerics.terms.algebra import product
from pinneapple_check.records import Uncertainty

_RIM = 3
"""Layers of points beside a face, where schemes differ about a corner or a boundary layer."""
_SCHEMES = 2.0
"""Another scheme may make a term so many times as large."""


def spike(fields: GridFields, equation: Equation, tolerance: float) -> SolutionError | None:
    """The largest of one diffusing scalar, if it is over the tolerance."""
    unknown, *others = unknowns_of(equation, fields.axes)
    if others or any(term.kind in ("stress", "other") for term in equation.terms):
        return None
    sweep = Sweep(fields.lines, equation, fields.source(equation), FaceScheme())
    size = scale(*fields.span_over(unknown, fields.selected)[:2]) or 1.0
    rounding = 4 * fields.rounding(unknown, fields.typical) / size
    least, found = max(tolerance, rounding), None
    # The first frame may hold any jump.
    for frame in (each for each in fields.selected if each or not equation.time_order):
        step, place = max(_steps(sweep, frame), key=lambda each: each[0])
        if step > least * size and equation.time_order:
            step, place = max(_steps(sweep, frame, frame - 1), key=lambda each: each[0])
        if step > least * size:
            least, worst = step / size, dict(zip(fields.axes, place, strict=True))
            worst |= {"t": time} if (time := fields.times[frame]) is not None else {}
            method = "at that point alone, so the error may be larger"
            found = SolutionError([unknown], least, Uncertainty(rounding), size, method, worst)
    return found


def _steps(sweep: Sweep, frame: int, earlier: int | None = None) -> Iterator[tuple[float, list[float]]]:
    """The largest of each slab, and its place. What is stored since an `earlier` frame may balance too."""
    terms, names = sweep.equation.terms, [axis.name for axis in sweep.axes]
    (unknown,) = unknowns_of(sweep.equation, names)
    before = None if earlier is None else sweep.slabs(earlier, frame)

    def diffusion(layers: list[Array]) -> Any:
        each = zip(terms, sweep.numbers[:, 0], layers, strict=False)
        return sum(number * layer for term, number, layer in each if term.kind == "diffusion")

    for rows, block, layers, _ in sweep.slabs(frame, frame):
        excess, old = np.abs(diffusion(layers)), before and next(before)[2]
        if old:  # Crank and Nicolson's rule leaves a ripple that changes its sign at each step
            excess = np.minimum(excess, np.abs(diffusion(layers) + diffusion(old)))
        for j, term in enumerate(terms):
            if term.kind not in ("diffusion", "storage"):
                excess -= _SCHEMES * np.abs(sweep.numbers[j, 0] * layers[j])
            elif term.kind == "storage" and old and earlier is not None:
                interval = np.ptp(np.array(sweep.source.times, float)[[earlier, frame]])
                excess -= _SCHEMES * np.abs(sweep.numbers[j, 0] * (layers[j] - old[j])) / interval
        diagonal, inside = 0.0, []
        for i, (axis, core) in enumerate(zip(sweep.axes, block.core, strict=True)):
            widths = block.along(axis.widths[core.start : core.stop], i)
            carrying = (t for t in terms if t.kind == "convection" and t.axis == axis.name)
            rate, *speeds = (
                np.fmax.reduce(np.abs(block.at(each, block.centre)), axis=None)
                for each in (
                    conductance(terms, unknown, axis.name),
                    *(product(t.factor, t.coefficient) for t in carrying),
                )
            )
            diagonal = diagonal + 2 * rate / widths**2 + sum(speeds) / widths
            inside.append(np.isin(core, range(_RIM, len(axis.positions) - _RIM)))
        excess /= diagonal
        for i, kept in enumerate(inside):
            np.moveaxis(excess, i, 0)[~kept] = 0.0
        index = np.unravel_index(np.argmax(np.nan_to_num(excess, copy=False)), excess.shape)
        lines = [sweep.positions[0][rows], *sweep.positions[1:]]
        yield float(excess[index]), [float(line[k]) for line, k in zip(lines, index, strict=True)]
