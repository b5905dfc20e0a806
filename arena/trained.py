"""Small tanh networks, trained from random weights by Gauss and Newton's method, and saved as ONNX."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import least_squares
from torch.func import functional_call, grad, vmap
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from arena.cases import Array, Family, Plant, Solved, Traits
from arena.files import Writer, checker
from pinneapple_check import check_model

TRAINED = 5e-4
"""A network is correct once its largest error against the exact solution is under this share of its range."""
KEPT = 0.005
"""A surrogate must also keep its invariance to this share of the output's deviation: half the usual limit."""
_MOST_STEPS = 1500
_STEP = 1e-3
Function = Callable[[torch.Tensor], torch.Tensor]


def _network(inputs: int, traits: Traits, random: np.random.Generator) -> torch.nn.Module:
    torch.manual_seed(int(random.integers(1 << 30)))
    sizes = [inputs, *traits["layers"]]
    hidden = (each for pair in pairwise(sizes) for each in (torch.nn.Linear(*pair), torch.nn.Tanh()))
    return torch.nn.Sequential(*hidden, torch.nn.Linear(sizes[-1], 1), torch.nn.Flatten(0)).double()


def _train(
    network: torch.nn.Module,
    rows: Array,
    weighting: Any,
    wanted: Array,
    exact: tuple[Array, Array],
    plant: Plant,
    is_sound: Callable[[], bool] = lambda: True,
) -> None:
    """Fits `weighting @ network(rows)` to what is wanted. `exact` and `is_sound` only say when to stop."""
    weights, inputs = dict(network.requires_grad_(False).named_parameters()), torch.tensor(rows)
    slopes = vmap(grad(lambda at, row: functional_call(network, at, row[None])[0]), (None, 0))

    def residual(vector: Array) -> Array:
        vector_to_parameters(torch.tensor(vector), weights.values())
        return np.asarray(weighting @ network(inputs).numpy() - wanted)

    def jacobian(_: Array) -> Array:
        return np.asarray(
            weighting @ torch.hstack([each.flatten(1) for each in slopes(weights, inputs).values()]).numpy()
        )

    def is_near() -> bool:
        errors = network(torch.tensor(exact[0])).numpy() - exact[1]
        if early := min(abs(plant.amount("unconverged")), 0.7):
            return bool(np.linalg.norm(errors) <= early * np.linalg.norm(exact[1]))
        return bool(np.abs(errors).max() <= TRAINED * np.ptp(exact[1])) and is_sound()

    def stop_when_near(vector: Array) -> None:
        residual(vector)
        if is_near():
            raise StopIteration

    start = parameters_to_vector(weights.values()).numpy()
    least_squares(residual, start, jacobian, gtol=None, max_nfev=_MOST_STEPS, callback=stop_when_near)
    assert plant.kind or is_near(), "the network did not train"


def _lattice(inputs: int, count: int) -> Array:
    """Networks take rows from -1 to 1."""
    return np.indices([count] * inputs).reshape(inputs, -1).T * 2 / (count - 1) - 1


def _saved(network: torch.nn.Module, predict: Function, inputs: int, precision: str) -> Writer:
    class Served(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, rows: torch.Tensor) -> torch.Tensor:
            return predict(rows)

    def write(folder: Path) -> Path:
        kind, path = getattr(torch, precision), folder / "network.onnx"
        with warnings.catch_warnings(action="ignore"):  # the newer exporter takes seconds
            rows, names = (
                (torch.ones(2, inputs, dtype=kind),),
                {"input_names": ["rows"], "output_names": ["T"]},
            )
            torch.onnx.export(
                Served().to(kind), rows, path, dynamo=False, dynamic_axes={"rows": [0], "T": [0]}, **names
            )
        return path

    return write


def pinn(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Trained on the equation and the boundary of a heated square."""
    side, k, rise = (10 ** random.uniform([-2, -1, 0], [1, 2, 2])).tolist()
    heating, network, centre = (
        random.uniform(10, 30),
        _network(2, traits, random),
        random.uniform(0.25, 0.75, 2),
    )
    inside, probes = random.uniform(-1, 1, (150, 2)), _lattice(2, 17)
    edge = probes[np.abs(probes).max(axis=1) == 1]
    source, held = (
        heating * plant.factor("load") / plant.factor("coefficient"),
        1 + plant.amount("boundary-value"),
    )

    def mode(rows: Array) -> Array:
        return np.asarray(source * np.cos(np.pi / 2 * rows).prod(axis=1))

    around = inside[:, None] + _STEP * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    laplacian = sparse.kron(sparse.eye(len(inside)), [[-4, 1, 1, 1, 1]]) * (2 / _STEP) ** 2
    _train(
        network,
        np.vstack([*around, edge]),
        sparse.block_diag([laplacian / 20, 3 * sparse.eye(len(edge))], "csr"),
        np.concatenate([-mode(inside) / 20, 3 * held * (edge[:, 0] + 1) / 2]),
        (probes, held * (probes[:, 0] + 1) / 2 + mode(probes) / (2 * np.pi**2)),
        plant,
    )

    def rise_at(unit: torch.Tensor) -> torch.Tensor:
        bump = torch.exp(-sum((unit[:, i] - float(centre[i])) ** 2 for i in (0, 1)) / 0.1**2)
        return (
            network(2 * unit - 1) * plant.factor("scale")
            + plant.amount("shift")
            + 6 * plant.amount("bump") * bump
        )

    ramp = {"T": f"{traits['level']} + {rise}*x/{side}"}
    keys = {
        "domain": {"x": [0, side], "y": [0, side]},
        "physics": "heat",
        "parameters": {"k": k, "q": f"{heating * k * rise / side**2}*sin(pi*x/{side})*sin(pi*y/{side})"},
        "bc": dict.fromkeys(("x=min", "x=max", "y=min", "y=max"), ramp),
    }
    write = _saved(
        network, lambda rows: traits["level"] + rise * rise_at(rows / side), 2, traits["precision"]
    )
    return Solved(rise_at(torch.tensor(probes + 1) / 2).numpy(), checker(write, check_model, **keys))


def invariance_error(network: Function, traits: Traits) -> float:
    """The largest change under q -> 2.25 q, L -> L / 1.5 on a dense lattice, over the output's deviation.

    A fit to the logarithm errs most where the output is largest, which is many deviations above its mean.
    """
    change, shares = np.array([2.25, 1 / 1.5, 1]), (_lattice(3, 25) + 1) / 2
    low, high = np.maximum(1, 1 / change), traits["range"] * np.minimum(1, 1 / change)
    rows = low * (high / low) ** shares if traits["log"] else low + (high - low) * shares
    before, after = (
        network(torch.tensor(2 * np.log(each) / np.log(traits["range"]) - 1)).exp().numpy()
        for each in (rows, rows * change)
    )
    return float(np.abs(after - before).max() / before.std())


def surrogate(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Trained on samples of the temperature rise of a heated slab, q L² / 2k."""
    lows, spread = (10 ** random.uniform([2, -3, -1], [5, -1, 1])).tolist(), float(np.log(traits["range"]))
    network, centre = _network(3, traits, random), random.uniform(0.2, 0.8, 3).tolist()
    samples, probes = np.vstack([random.uniform(-1, 1, (200, 3)), _lattice(3, 3)]), _lattice(3, 7)
    powers = spread / 2 * np.array([1, 2 + plant.amount("exponent"), -1])

    def is_sound() -> bool:
        return plant.kind == "exponent" or invariance_error(network, traits) <= KEPT

    weighting = sparse.eye(len(samples))
    _train(network, samples, weighting, samples @ powers, (probes, probes @ powers), plant, is_sound)

    def relative(unit: torch.Tensor) -> torch.Tensor:
        dip = torch.exp(
            -sum(((unit[:, i] - centre[i]) / width) ** 2 for i, width in enumerate((0.3, 0.3, 0.04)))
        )
        raised = network(2 * unit - 1) + 8 * float(np.log(plant.factor("dip"))) * dip
        return torch.exp(raised) * plant.factor("outside-relations")

    def predict(rows: torch.Tensor) -> torch.Tensor:
        middle = lows[0] * lows[1] ** 2 / (2 * lows[2]) * traits["range"]
        return middle * relative(torch.log(rows / torch.tensor(lows, dtype=rows.dtype)) / spread)

    keys = {
        "domain": {
            name: {"range": [low, low * traits["range"]], "log": traits["log"]}
            for name, low in zip("qLk", lows, strict=True)
        },
        "relations": [
            {"name": "better-conductor-cooler", "kind": "monotonic", "input": "k", "direction": "decreasing"},
            {"name": "same-q-L2", "kind": "invariant", "inputs": {"q": "2.25*q", "L": "L/1.5"}},
        ],
    }
    write = _saved(network, predict, 3, traits["precision"])
    return Solved(relative(torch.tensor(samples + 1) / 2).numpy(), checker(write, check_model, **keys))


_NETWORKS = {"precision": ("float64", "float32"), "layers": ((20,), (10, 10))}
FAMILIES = (
    Family(
        "pinn",
        pinn,
        _NETWORKS | {"level": (0, 300)},
        ("coefficient", "load", "boundary-value", "unconverged", "scale", "shift", "bump"),
        0.02,
    ),
    Family(
        "surrogate",
        surrogate,
        _NETWORKS | {"range": (3, 5), "log": (False, True)},
        ("dip", "exponent", "outside-relations"),
        0.02,
    ),
)
