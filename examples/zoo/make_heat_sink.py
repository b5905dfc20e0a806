"""Trains the heat sink's network and its ensembles, and writes them to heat-sink/ with the loss history."""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "heat-sink"))

from physics import heat_sink  # noqa: E402
from train import export  # noqa: E402

RANGES = {"speed": (1, 7), "height": (0.015, 0.05), "k": (120, 400), "power": (10, 100)}
DOMAIN_OF_USE = {**RANGES, "speed": (2, 6)}
MEMBERS = {
    # name: (seed, weight of the pressure drop in the loss)
    "model": (0, 1),
    "seed-1": (1, 1),
    "seed-2": (2, 1),
    "weight-0.25": (0, 0.25),
    "weight-4": (0, 4),
}
ROUNDS, ITERATIONS = 60, 50


def simulate(ranges, rows, seed):
    inputs = qmc.scale(
        qmc.LatinHypercube(len(RANGES), rng=seed).random(rows), *np.transpose([*ranges.values()])
    )
    inputs = inputs.round(5)
    return inputs, np.column_stack(list(heat_sink(*inputs.T).values()))


def fit(inputs, outputs, seed, weight):
    """The steps of the graph, and the loss after each round of L-BFGS."""
    x, y = np.log(inputs), np.log(outputs)
    scale = y.std(0) / np.sqrt([1, weight])
    network = MLPRegressor(
        hidden_layer_sizes=(16, 16),
        activation="tanh",
        solver="lbfgs",
        alpha=0.01,
        tol=1e-9,
        random_state=seed,
    )
    network.set_params(max_iter=ITERATIONS, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        losses = [
            network.fit((x - x.mean(0)) / x.std(0), (y - y.mean(0)) / scale).loss_ for _ in range(ROUNDS)
        ]
    steps = [("Log",), ("Sub", x.mean(0)), ("Div", x.std(0))]
    for weights, bias in zip(network.coefs_, network.intercepts_, strict=True):
        steps += [("MatMul", weights), ("Add", bias), ("Tanh",)]
    return [*steps[:-1], ("Mul", scale), ("Add", y.mean(0)), ("Exp",)], losses


def save(name, header, *columns):
    np.savetxt(HERE / "heat-sink" / name, np.column_stack(columns), "%.7g", ",", header=header, comments="")


if __name__ == "__main__":
    training = simulate(RANGES, 400, seed=1)
    for name, (seed, weight) in MEMBERS.items():
        steps, losses = fit(*training, seed, weight)
        export(steps, HERE / "heat-sink" / f"{name}.onnx")
        if name == "model":
            save("history.csv", "epoch,loss", ITERATIONS * np.arange(1, ROUNDS + 1), losses)
    save("golden.csv", ",".join([*RANGES, "R", "dp"]), *simulate(DOMAIN_OF_USE, 20, seed=2))
