"""A model's distance from the solution: on ever finer grids, until it settles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from pinneapple_check.numerics.estimate.solution_error import estimate
from pinneapple_check.numerics.fem import ElementCalculus
from pinneapple_check.numerics.grid import GridCalculus
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, SolutionError

CELLS = {0: (0, 0, 0), 1: (120, 480, 1920), 2: (30, 60, 120, 240), 3: (10, 20, 30)}
"""Along each axis. Round fractions of the domain, where materials often meet, lie on nodes."""
FRAMES = (16, 32, 64)
SETTLED = 0.1
"""Of the tolerance, or of the error itself."""


Lines = Mapping[str, Array]
"""The positions along each coordinate."""
Discretised = tuple[GridCalculus | ElementCalculus, BoundaryValueProblem]


def settled_error(
    discretised: Callable[[Lines], Discretised],
    box: Mapping[str, Sequence[float]],
    problem: BoundaryValueProblem,
    tolerance: float,
) -> SolutionError:
    cells = CELLS[len(box.keys() - {"t"})]
    cells = cells[:3] if problem.equation.rows > 1 or "t" in box else cells
    cells = tuple(each // 2 for each in cells) if problem.equation.rows > 1 else cells

    def on_grids() -> Iterator[SolutionError]:
        for level, count in enumerate(cells):
            frames = FRAMES[level] if problem.equation.time_order else 4
            grid, own = discretised(lines(box, count, frames))
            found = estimate(grid, own, grid.discretisations(own), tolerance, first_only=True)
            yield found._replace(method=f"on {count} cells along each axis, {found.method}")

    return settled(on_grids(), tolerance)


def lines(box: Mapping[str, Sequence[float]], cells: int, steps: int) -> dict[str, Array]:
    return {a: np.linspace(low, high, (steps if a == "t" else cells) + 1) for a, (low, high) in box.items()}


def settled(errors: Iterable[SolutionError], tolerance: float) -> SolutionError:
    """Of ever finer grids, the first that agrees with the one before."""
    for coarse, fine in pairwise(errors):
        change = abs(fine.value - coarse.value)
        if change <= SETTLED * max(tolerance, fine.value) or fine.value < tolerance / 2:
            break
    # Of first order, as at a corner, what is left of the grid's error is as large as the last change.
    return fine._replace(
        uncertainty=fine.uncertainty._replace(discretisation=2 * change),
        remedy="the solution has finer features than the finest grid shows; narrow the domain",
        discretisation_error=None,
    )
