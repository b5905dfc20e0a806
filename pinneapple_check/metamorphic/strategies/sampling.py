"""Strategies that follow no signal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.space import Space
from pinneapple_check.metamorphic.strategies.draws import Draw, decades, faces
from pinneapple_check.metamorphic.strategies.state import Moves, SearchState

ENUMERATED = 16
"""Up to this many inputs, vertices are drawn without replacement."""


def _served(state: SearchState, pools: Iterator[Array]) -> Moves:
    """Drawing many points at once costs little more than drawing a few."""
    for pool in pools:
        while len(pool):
            served, pool = pool[: state.quota], pool[state.quota :]
            yield served


def _pool_size(state: SearchState) -> int:
    return max(state.quota, min(1024, 8 * state.probe.region.batch))


def _inside(state: SearchState, points: Array, halvings: int = 5) -> Array:
    region = state.probe.region
    return points if region.share > 0.9 else region.pull(points, halvings)


def drawing(draw: Draw) -> Callable[[SearchState], Moves]:
    def moves(state: SearchState) -> Moves:
        if draw is not decades or state.space.wide.any():
            pools = (_inside(state, draw(state.space, state.random, _pool_size(state))) for _ in count())
            yield from _served(state, pools)

    return moves


def vertices(state: SearchState) -> Moves:
    """Every corner of the box once, in random order."""
    space, random = state.space, state.random
    axes = np.flatnonzero(space.values)

    def pools() -> Iterator[Array]:
        order = random.permutation(2 ** min(len(axes), ENUMERATED))
        for start in range(0, len(order), size := _pool_size(state)):
            numbers = order[start : start + size, None]
            shares = space.shares(random, len(numbers))
            shares[:, axes] = np.rint(shares[:, axes])
            shares[:, axes[:ENUMERATED]] = numbers >> np.arange(len(axes[:ENUMERATED])) & 1
            yield _inside(state, space.at(shares))

    yield from _served(state, pools())


def combinations(space: Space) -> float:
    """How many different points there are."""
    counts = (
        len(axis.values.choices) if axis.values.choices is not None else math.inf if span else 1
        for axis, span in zip(space.axes, space.span, strict=True)
    )
    return math.prod(map(float, counts))


def every_point(state: SearchState) -> Moves:
    """Where all inputs are choices or samples, each combination once, in random order."""
    counts = np.array(
        [1 if axis.values.choices is None else len(axis.values.choices) for axis in state.space.axes]
    )
    order = state.random.permutation(int(counts.prod()))[:, None]
    digits = order // (np.cumprod(counts) // counts) % counts
    yield from _served(state, iter([state.space.at((digits + 0.5) / counts)]))


def boundary(state: SearchState) -> Moves:
    """Points on a boundary that is no face of the box, such as that of `where`."""
    region = state.probe.region

    def pools() -> Iterator[Array]:
        while region.share < 1:
            points = faces(state.space, state.random, _pool_size(state))
            if not len(outside := points[~region.holds(points)]):
                return
            yield region.pull(outside, 20 if region.batch > 256 else 5)

    yield from _served(state, pools())
