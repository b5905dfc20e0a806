"""Models that are not smooth: ReLU networks, trees, interpolants, layered walls and shocks.

Derivatives at points miss what is concentrated in a kink, so any ReLU network would solve Laplace's equation.
Such a model is sampled on a grid and judged in flux form.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, rows_of, take
from pinneapple_check.numerics.grid import GridCalculus
from pinneapple_check.numerics.interface import Array, Calculus, Measure
from pinneapple_check.numerics.model.differences import answer, column
from pinneapple_check.numerics.model.meshes import grid_of, narrowed, sampled
from pinneapple_check.numerics.terms import Variable

LINES, ZOOM = 16, 8
"""So many lines along an axis are magnified twice, by this factor, where they bend most."""
MARGIN = 0.02
"""Of the range. A singularity on the boundary is no kink."""
ISOLATED = 20.0
"""A kink stands this far above the differences around it, and round-off does not."""
LAST_PLACES = 8
"""A step of fewer is round-off. Any model may work in float32 within."""
ROWS = 256
"""The answers on the finest grid, as a multiple of `n-points`."""
MOST_NODES, FEWEST_FRAMES, MOST_FRAMES = 4096, 12, 96
COARSER = ((1.0, 1.0), (0.9, 0.5), (0.7, 0.25), (0.5, 1.0))
"""The shares of nodes and of frames to try. A fault is alike on all, and a grid's own error is not."""


def has_kinks(
    model: Model, points: Columns, axis: str, ends: Sequence[float], variable: Variable, order: int
) -> bool:
    """Whether a derivative below `order` jumps: differences across a jump in the nth shrink as step**n."""
    count, nodes = min(LINES, rows_of(points)), np.arange(ZOOM**2 + 1)
    lines, width = take(points, np.repeat(np.arange(count), len(nodes))), ends[1] - ends[0]
    starts, step = np.full(count, ends[0] + MARGIN * width), (1 - 2 * MARGIN) * width / ZOOM**2
    peaks = []
    for _ in range(3):
        columns = answer(model, {**lines, axis: (starts[:, None] + step * nodes).ravel()})
        values = np.nan_to_num(column(columns, variable)).reshape(count, -1)
        bends = np.abs(np.diff(values, 4))
        peaks.append(bends.max(axis=1))
        starts = starts + step * np.clip(bends.argmax(axis=1) + 2 - ZOOM / 2, 0, ZOOM**2 - ZOOM)
        step /= ZOOM
    last_place = (
        max(np.finfo(each).eps for each in (np.float32, narrowed(values).dtype)) * np.abs(values).max()
    )
    uncertainty = np.maximum(ISOLATED * np.median(bends, axis=1), LAST_PLACES * last_place)
    return bool(np.any((peaks[2] > uncertainty) & (peaks[2] > peaks[1] / ZOOM ** (min(order, 2) - 0.5))))


def fine_lines(points: Columns, box: Mapping[str, Sequence[float]]) -> Iterator[dict[str, Array]]:
    """The positions along each coordinate, of the finest grid first."""
    rows = ROWS * rows_of(points)
    # Between frames a front should cross several cells, or it seems to move in jerks.
    frames = np.clip(rows ** (1 / len(box)) / 2, FEWEST_FRAMES, MOST_FRAMES) if "t" in box else 1
    nodes = min((rows / frames) ** (1 / len(box.keys() - {"t"})), MOST_NODES)
    for in_space, in_time in COARSER:
        yield {
            a: np.linspace(box[a][0], box[a][1], round(in_time * frames if a == "t" else in_space * nodes))
            for a in box
        }


def on_grids(
    model: Model,
    points: Columns,
    box: Mapping[str, Sequence[float]],
    variables: Sequence[Variable],
    measure: Callable[[Calculus], Measure],
    tolerance: float,
) -> Measure:
    """Over the `box` of coordinates, with the other inputs of the first point."""
    found = []
    for lines in fine_lines(points, box):
        found.append(measure(GridCalculus(sampled(model, points, grid_of(lines), lines.get("t"), variables))))
        if found[-1].value <= tolerance:
            break
    best = min(found, key=lambda each: each.value)
    # The grids may differ in what they measure against, or in how many places they sum over.
    values, sizes = np.array([(each.value, each.size) for each in found]).T
    spread = float(min(np.ptp(values), np.ptp(values * sizes) / (best.size or 1.0)))
    return best._replace(
        uncertainty=max(best.uncertainty, 2 * spread),
        method=f"on a grid, since the model has kinks, {best.method}",
        remedy="raise n-points",
    )
