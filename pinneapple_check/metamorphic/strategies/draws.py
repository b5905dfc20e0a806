"""Points that need no signal: the places where formulas and fits tend to break."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.space import Space, rounded

Draw = Callable[[Space, Generator, int], Array]


def _some(random: Generator, n: int, among: Array, *chances: float) -> Array:
    """A random subset of the axes for each point, of a size that itself varies."""
    chance = np.array(chances)[random.integers(len(chances), size=(n, 1))]
    return np.asarray((random.random((n, len(among)), np.float32) < chance) & among)


def uniform(space: Space, random: Generator, n: int) -> Array:
    return space.at(space.shares(random, n))


def faces(space: Space, random: Generator, n: int) -> Array:
    """Some inputs at an end of their range or, for a layer that spares the end itself, next to it."""
    shares = space.shares(random, n)
    distance = np.where(random.random((n, 1)) < 0.25, 10 ** random.uniform(-6, -0.5, (n, 1)), 0.0)
    near = np.rint(shares) + distance * (2 - 4 * shares)
    return space.at(np.where(_some(random, n, space.values, 0.2, 0.5, 0.8, 0.9, 1), near, shares))


def mostly_inside(space: Space, random: Generator, n: int) -> Array:
    shares = space.shares(random, n)
    return space.at(np.where(_some(random, n, space.values, 0, 0, 0.3, 0.8), np.rint(shares), shares))


def in_decades(space: Space, random: Generator, shares: Array) -> Array:
    """Values at these shares of the way from the least magnitude of each axis to its greatest."""
    upwards = (space.high > 0) & ((space.low >= 0) | (random.random(shares.shape) < 0.5))
    end = np.where(upwards, space.high, space.low)
    ratio = np.maximum(np.abs(end), space.small) / space.small
    return np.asarray(np.clip(np.sign(end) * space.small * ratio**shares, space.low, space.high))


def decades(space: Space, random: Generator, n: int) -> Array:
    """Wide ranges on the scale that was not declared: log-uniform, or uniform where `log` is set."""
    points, shares = mostly_inside(space, random, n), random.random((n, len(space)))
    other = np.where(space.log, space.low + shares * space.span, in_decades(space, random, shares))
    return np.where(_some(random, n, space.wide, 0.3, 0.6, 1), other, points)


def special_values(space: Space, random: Generator, n: int) -> Array:
    """Several inputs at one value, at or next to it: zero, one, or that of another input, of either sign."""
    points = mostly_inside(space, random, n)
    donors = np.flatnonzero(space.values | (~space.labels & ~space.tunings))
    if not len(donors):
        return points
    donor = donors[random.integers(len(donors), size=n)]
    other = points[np.arange(n), donor]
    straddled = float(((space.low < 0) & (space.high > 0) & space.values).any())
    options = np.array([np.zeros(n), np.ones(n), other, -other])
    weights = np.array([0.3 + 2 * straddled, 0.5, 4, straddled])
    value = options[random.choice(4, n, p=weights / weights.sum()), np.arange(n)][:, None]
    miss = np.where(random.random((n, 1)) < 0.2, 10 ** random.uniform(-12, -3, (n, 1)), 0.0)
    value = value * (1 + miss * random.normal(size=points.shape))
    chosen = _some(random, n, space.values, 0.25, 0.5, 0.5, 1) & (value >= space.low) & (value <= space.high)
    return space.fit(np.where(chosen, value, points), points)


def round_numbers(space: Space, random: Generator, n: int) -> Array:
    """Values of one or two digits and middles of ranges, where code has its thresholds."""
    points = decades(space, random, n)
    kind = random.integers(4, size=(n, 1))
    plain = np.where(kind == 0, space.low + space.span / 2, rounded(points, np.where(kind == 1, 2, 1)))
    return space.fit(np.where(_some(random, n, space.values, 0.5, 1), plain, points), points)


def mixed(space: Space, random: Generator, n: int) -> Array:
    """A little of each of the main kinds, interleaved."""
    each = -(-n // 4)
    parts = [draw(space, random, each) for draw in (uniform, faces, special_values, decades)]
    return np.stack(parts, axis=1).reshape(-1, len(space))[:n]
