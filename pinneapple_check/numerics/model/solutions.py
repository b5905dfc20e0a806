"""A model's distance from the solution: on ever finer grids, until it settles."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from pinneapple_check.numerics.estimate.solution_error import estimate
from pinneapple_check.numerics.grid import GridCalculus
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, SolutionError

CELLS = {0: (0, 0, 0), 1: (120, 480, 1920), 2: (30, 60, 120, 240), 3: (10, 20, 30)}
"""Along each axis. Round fractions of the domain, where materials often meet, lie on nodes."""
FRAMES = (16, 32, 64)
SETTLED = 0.1
"""Of the tolerance, or of the error itself."""


def settled_error(
    sampled: Callable[[Mapping[str, Array]], GridCalculus],
    box: Mapping[str, tuple[float, float]],
    problem: BoundaryValueProblem,
    tolerance: float,
) -> SolutionError:
    """`sampled` takes the positions along each coordinate of the `box`."""
    cells = CELLS[len(box.keys() - {"t"})]
    cells = cells[:3] if problem.equation.rows > 1 or "t" in box else cells
    cells = tuple(each // 2 for each in cells) if problem.equation.rows > 1 else cells
    found: list[SolutionError] = []
    for level, count in enumerate(cells):
        counts = {
            name: (FRAMES[level] if problem.equation.time_order else 4) if name == "t" else count
            for name in box
        }
        grid = sampled({name: np.linspace(*box[name], counts[name] + 1) for name in box})
        found.append(estimate(grid, problem, grid.discretisations(problem), tolerance, first_only=True))
        change = abs(found[-1].value - found[-2].value) if level else np.inf
        if change <= SETTLED * max(tolerance, found[-1].value) or (level and found[-1].value < tolerance / 2):
            break
    # Of first order, as at a corner, what is left of the grid's error is as large as the last change.
    uncertainty = found[-1].uncertainty._replace(discretisation=2 * change)
    remedy = "the solution has finer features than the finest grid shows; narrow the domain"
    method = f"on {count} cells along each axis, {found[-1].method}"
    return found[-1]._replace(
        uncertainty=uncertainty, method=method, remedy=remedy, discretisation_error=None
    )
