"""Sound models of 2 to 20 inputs, each with one fault planted at a place that a seed decides."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Case(NamedTuple):
    model: Callable[[dict], dict]
    domain: dict[str, tuple[float, float]]
    relation: dict[str, Any]


class Plot:
    """A random box, and a smooth positive function on it that grows with x0."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random, self.d = random, int(random.integers(2, 21))
        self.low = 10 ** random.uniform(-2, 2, self.d)
        self.high = self.low * random.uniform(4, 20, self.d)
        self.slopes = np.r_[random.uniform(0.5, 1.5), random.normal(0, 0.7, self.d - 1) / np.sqrt(self.d)]

    def some(self, fewest: int, most: int) -> np.ndarray:
        count = self.random.integers(min(fewest, self.d), min(most, self.d) + 1)
        return self.random.permutation(self.d)[:count]

    def case(self, kind: str, fault: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Case:
        """`fault` gives the relative error from the inputs and from their shares of the box."""
        names = [f"x{i}" for i in range(self.d)]

        def model(columns):
            x = np.stack([columns[name] for name in names], axis=1)
            u = (x - self.low) / (self.high - self.low)
            if kind == "invariant":  # x0 and x1 enter through their product
                sound = (x[:, 0] * x[:, 1]) ** 0.3 * np.exp(u[:, 2:] @ self.slopes[2:])
            else:
                sound = np.exp(u @ self.slopes)
            return {"y": sound * (1 + fault(x, u)), "exact": sound}

        keys = {
            "monotonic": {"input": "x0", "direction": "increasing", "output": "y", "per-sample": True},
            "invariant": {"inputs": {"x0": "1.5*x0", "x1": "x1/1.5"}, "output": "y"},
            "holds": {"equal": ["y", "exact"]},
        }[kind]
        domain = dict(zip(names, zip(self.low.tolist(), self.high.tolist(), strict=True), strict=True))
        return Case(model, domain, {"name": "planted", "kind": kind, **keys})

    def either(self, *kinds: str) -> str:
        return kinds[self.random.integers(len(kinds))]

    def corner(self, axes: np.ndarray, kind: str) -> np.ndarray:
        """Shares of a vertex that the first side or the follow-up of an invariance can reach."""
        corner = self.random.integers(2, size=self.d).astype(float)
        if kind == "invariant":
            corner[1] = 1 - corner[0]
        return corner[axes]


def corner(plot: Plot) -> Case:
    """A unit that is dormant except near one vertex of up to 10 inputs."""
    kind, axes = plot.either("invariant", "holds"), plot.some(4, 10)
    axes = np.union1d(axes[1:], [0])  # an invariance is blind to a fault that both its sides share
    vertex = plot.corner(axes, kind)
    reach = (1e-6 * np.prod(np.arange(1.0, len(axes) + 1))) ** (1 / len(axes))
    return plot.case(kind, lambda x, u: np.maximum(1 - np.abs(u[:, axes] - vertex).sum(axis=1) / reach, 0))


def edge(plot: Plot) -> Case:
    """A layer along an edge that only the follow-up can touch."""
    axes = np.unique([0, plot.random.integers(1, plot.d)])
    vertex = np.array([1.0, 0.0 if axes[1] == 1 else plot.random.integers(2)])
    return plot.case(
        "invariant", lambda x, u: np.maximum(1 - np.abs(u[:, axes] - vertex).sum(axis=1) / 2e-3, 0)
    )


def face(plot: Plot) -> Case:
    """A shortcut within a millionth of one face, over part of that face."""
    (axis, other), side, start = plot.some(2, 2), plot.random.integers(2), plot.random.uniform(0, 0.8)
    return plot.case(
        "holds",
        lambda x, u: 0.5 * (np.abs(u[:, axis] - side) < 1e-6) * (np.abs(u[:, other] - start - 0.1) < 0.1),
    )


def low_decade(plot: Plot) -> Case:
    """A wiggle low in a range of six decades that is not declared as log."""
    kind = plot.either("monotonic", "holds")
    axis = 0 if kind == "monotonic" else plot.random.integers(plot.d)
    plot.high[axis] = 1e6 * plot.low[axis]
    place = plot.low[axis] * 10 ** plot.random.uniform(0.5, 1.5)
    return plot.case(kind, lambda x, u: -0.3 * np.exp(-((np.log(x[:, axis] / place) / 0.1) ** 2)))


def dip(plot: Plot) -> Case:
    """A narrow dip in all the inputs, with tails that fall as the inverse square."""
    centre, widths = plot.random.uniform(0.2, 0.8, plot.d), 0.005 * plot.random.uniform(0.5, 2, plot.d)
    centre[0] *= 0.6  # within reach of the transform
    return plot.case(
        plot.either("invariant", "holds"),
        lambda x, u: -0.3 / (1 + (((u - centre) / widths) ** 2).sum(axis=1)),
    )


def _surface(plot: Plot) -> Callable[[np.ndarray], np.ndarray]:
    """The signed distance along x0 from a surface that moves with some of the other inputs."""
    place, tilt = plot.random.uniform(0.2, 0.8), np.zeros(plot.d)
    tilt[plot.some(1, 4)] = plot.random.normal(0, 0.1)
    tilt[0] = 0
    return lambda u: u[:, 0] - place - (u - 0.5) @ tilt


def jump(plot: Plot) -> Case:
    """Two branches that miss each other by 0.15 to 0.4 %, on a trend that makes it up at once."""
    distance, drop = _surface(plot), plot.random.uniform(0.0015, 0.004)
    return plot.case("monotonic", lambda x, u: (distance(u) > 0) * (2 * distance(u) - drop))


def singular(plot: Plot) -> Case:
    """A pole and a zero that almost cancel."""
    distance = _surface(plot)
    return plot.case(
        plot.either("monotonic", "holds"), lambda x, u: 1e-7 * distance(u) / (distance(u) ** 2 + 1e-12)
    )


def growth(plot: Plot) -> Case:
    """A fit error that grows steeply towards one vertex of all the inputs."""
    kind = plot.either("invariant", "holds")
    vertex = plot.corner(np.arange(plot.d), kind)
    return plot.case(
        kind, lambda x, u: 0.2 * (1 - np.abs(u - vertex).mean(axis=1)) ** (200 / np.sqrt(plot.d)) ** 1.2
    )


def leaf(plot: Plot) -> Case:
    """One wrong leaf of a tree: a fortieth of x0, over a fifth of two other inputs."""
    axes = np.unique([0, *plot.some(2, 2)])
    sizes = np.where(axes == 0, 1 / 40, 1 / 5)
    start = plot.random.uniform(0.05, 0.95 - sizes)
    return plot.case(
        "monotonic", lambda x, u: 0.05 * ((u[:, axes] > start) & (u[:, axes] < start + sizes)).all(axis=1)
    )


def zero(plot: Plot) -> Case:
    """A guard against division by zero that returns the wrong limit."""
    axis = plot.random.integers(plot.d)
    plot.low[axis] = -plot.high[axis] * plot.random.uniform(0.1, 0.7)
    return plot.case(
        plot.either("monotonic", "holds") if axis == 0 else "holds",
        lambda x, u: -1.0 * (np.abs(x[:, axis]) < 1e-8),
    )


def equal(plot: Plot) -> Case:
    """A guard for two equal inputs, whose ranges overlap and share no end."""
    first, second = plot.some(2, 2)
    plot.low[second], plot.high[second] = plot.random.uniform(1.3, 2.5, 2) * [
        plot.low[first],
        plot.high[first],
    ]
    return plot.case("holds", lambda x, u: -1.0 * (np.abs(x[:, first] / x[:, second] - 1) < 1e-8))


KINDS = (corner, edge, face, low_decade, dip, jump, singular, growth, leaf, zero, equal)


def plant(kind: Callable[[Plot], Case], seed: int) -> Case:
    return kind(Plot(np.random.default_rng([seed, KINDS.index(kind)])))
