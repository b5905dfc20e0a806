"""Strategies that follow no signal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.space import Space
from pinneapple_check.metamorphic.strategies.draws import Draw, decades, faces
from pinneapple_check.metamorphic.strategies.hunt import Hunt, Moves

ENUMERATED = 16
"""Up to this many inputs, vertices are drawn without replacement."""


def _served(hunt: Hunt, pools: Iterator[Array]) -> Moves:
    """Drawing many points at once costs little more than drawing a few."""
    for pool in pools:
        while len(pool):
            served, pool = pool[: hunt.quota], pool[hunt.quota :]
            yield served


def _pool_size(hunt: Hunt) -> int:
    return max(hunt.quota, min(1024, 8 * hunt.probe.region.batch))


def _inside(hunt: Hunt, points: Array, halvings: int = 5) -> Array:
    region = hunt.probe.region
    return points if region.share > 0.9 else region.pull(points, halvings)


def drawing(draw: Draw) -> Callable[[Hunt], Moves]:
    def moves(hunt: Hunt) -> Moves:
        if draw is not decades or hunt.space.wide.any():
            pools = (_inside(hunt, draw(hunt.space, hunt.random, _pool_size(hunt))) for _ in count())
            yield from _served(hunt, pools)

    return moves


def vertices(hunt: Hunt) -> Moves:
    """Every corner of the box once, in random order."""
    space, random = hunt.space, hunt.random
    axes = np.flatnonzero(space.values)

    def pools() -> Iterator[Array]:
        order = random.permutation(2 ** min(len(axes), ENUMERATED))
        for start in range(0, len(order), size := _pool_size(hunt)):
            numbers = order[start : start + size, None]
            shares = space.shares(random, len(numbers))
            shares[:, axes] = np.rint(shares[:, axes])
            shares[:, axes[:ENUMERATED]] = numbers >> np.arange(len(axes[:ENUMERATED])) & 1
            yield _inside(hunt, space.at(shares))

    yield from _served(hunt, pools())


def combinations(space: Space) -> float:
    """How many different points there are."""
    counts = (
        len(axis.values.choices) if axis.values.choices is not None else math.inf if span else 1
        for axis, span in zip(space.axes, space.span, strict=True)
    )
    return math.prod(map(float, counts))


def every_point(hunt: Hunt) -> Moves:
    """Where all inputs are choices or samples, each combination once, in random order."""
    counts = np.array(
        [1 if axis.values.choices is None else len(axis.values.choices) for axis in hunt.space.axes]
    )
    order = hunt.random.permutation(int(counts.prod()))[:, None]
    digits = order // (np.cumprod(counts) // counts) % counts
    yield from _served(hunt, iter([hunt.space.at((digits + 0.5) / counts)]))


def boundary(hunt: Hunt) -> Moves:
    """Points on a boundary that is no face of the box, such as that of `where`."""
    region = hunt.probe.region

    def pools() -> Iterator[Array]:
        while region.share < 1:
            points = faces(hunt.space, hunt.random, _pool_size(hunt))
            if not len(outside := points[~region.holds(points)]):
                return
            yield region.pull(outside, 20 if region.batch > 256 else 5)

    yield from _served(hunt, pools())
