"""Networks with one hidden layer of random tanh features, trained by least squares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from arena.cases import Array, Family, Plant, Solved, Traits
from pinneapple_check import check_model


class Layer(NamedTuple):
    """Takes rows in the unit box."""

    weights: Array
    biases: Array

    @classmethod
    def drawn(cls, inputs: int, width: int, spread: float, random: np.random.Generator) -> Layer:
        weights = random.normal(0, spread, (inputs, width))
        return cls(weights, -(weights * random.random((inputs, width))).sum(axis=0))

    def __call__(self, rows: Array) -> Array:
        return np.asarray(np.tanh(rows @ self.weights.astype(rows.dtype) + self.biases.astype(rows.dtype)))


def _ridge(design: Array, wanted: Array, penalty: float) -> Array:
    """The penalty keeps the weights small enough for float32."""
    return np.linalg.solve(design.T @ design + penalty * np.eye(design.shape[1]), design.T @ wanted)


def pinn(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Trained on the equation and the boundary of a heated square, and on no solution."""
    side, k, rise = 10 ** random.uniform([-2, -1, 0], [1, 2, 2])
    heating, layer = random.uniform(10, 30), Layer.drawn(2, traits["width"], 1.5, random)
    inside, edge = random.random((600, 2)), random.random((400, 2))
    edge[np.arange(400), np.arange(400) % 2] = np.arange(400) // 200
    features = layer(inside)
    curvature = -2 * features * (1 - features**2) * (layer.weights**2).sum(axis=0)
    source = (
        heating * np.sin(np.pi * inside).prod(axis=1) * plant.factor("load") / plant.factor("coefficient")
    )
    held = edge[:, 0] * (1 + plant.amount("boundary-value"))
    weights = _ridge(
        np.vstack([curvature / 10, 10 * layer(edge)]), np.concatenate([-source / 10, 10 * held]), 1e-6
    )
    centre = random.uniform(0.25, 0.75, 2)

    def rise_at(unit: Array) -> Array:
        bump = np.cos(np.pi / 2 * np.minimum(np.linalg.norm(unit - centre, axis=1) / 0.24, 1)) ** 4
        spoilt = plant.amount("shift") + 8 * plant.amount("bump") * bump
        return np.asarray(layer(unit.astype(traits["precision"])) @ weights * plant.factor("scale") + spoilt)

    def predict(columns: Mapping[str, Array]) -> dict[str, Array]:
        found = traits["level"] + rise * rise_at(np.column_stack([columns["x"], columns["y"]]) / side)
        return {"T": found.astype(traits["precision"])}

    ramp = {"T": f"{traits['level']} + {rise}*x/{side}"}
    keys = {
        "domain": {"x": [0, side], "y": [0, side]},
        "physics": "heat",
        "parameters": {"k": k, "q": f"{heating * k * rise / side**2}*sin(pi*x/{side})*sin(pi*y/{side})"},
        "bc": dict.fromkeys(("x=min", "x=max", "y=min", "y=max"), ramp),
    }
    return Solved(rise_at(inside), lambda: check_model(predict, call="columns", **keys))


def surrogate(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Trained on samples of the temperature rise of a heated slab, q L² / 2k."""
    lows = 10 ** random.uniform([2, -3, -1], [5, -1, 1])
    ratio, layer = traits["range"], Layer.drawn(3, traits["width"], 0.25, random)
    powers = np.array([1, 2 + plant.amount("exponent"), -1])
    samples, centre = random.random((400, 3)), random.uniform(0.2, 0.8, 3)
    weights = _ridge(layer(samples), (samples - 0.5) @ powers, 1e-8)

    def relative(unit: Array) -> Array:
        dip = np.exp(-(((unit - centre) / [0.3, 0.3, 0.04]) ** 2).sum(axis=1))
        factor = plant.factor("outside-relations") * plant.factor("dip") ** (8 * dip)
        return np.asarray(ratio ** (layer(unit.astype(traits["precision"])) @ weights) * factor)

    def predict(columns: Mapping[str, Array]) -> dict[str, Array]:
        rows = np.column_stack([columns[name] for name in ("q", "L", "k")])
        middle = lows[0] * lows[1] ** 2 / (2 * lows[2]) * ratio
        return {"rise": middle * relative(np.log(rows / lows) / np.log(ratio))}

    keys = {
        "domain": {
            name: {"range": [low, low * ratio], "log": traits["log"]}
            for name, low in zip("qLk", lows, strict=True)
        },
        "relations": [
            {"name": "better-conductor-cooler", "kind": "monotonic", "input": "k", "direction": "decreasing"},
            {"name": "same-q-L2", "kind": "invariant", "inputs": {"q": "2.25*q", "L": "L/1.5"}},
        ],
    }
    return Solved(relative(samples), lambda: check_model(predict, call="columns", **keys))


_PRECISION = {"precision": ("float64", "float32")}
FAMILIES = (
    Family(
        "pinn",
        pinn,
        _PRECISION | {"width": (80, 120), "level": (0, 300)},
        ("coefficient", "load", "boundary-value", "scale", "shift", "bump"),
        0.08,
    ),
    Family(
        "surrogate",
        surrogate,
        _PRECISION | {"width": (40, 56), "range": (3, 5), "log": (False, True)},
        ("dip", "exponent", "outside-relations"),
        0.08,
    ),
)
