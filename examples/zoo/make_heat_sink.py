"""Trains the heat sink's network and its ensembles, and writes them to heat-sink/ with the loss history."""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "heat-sink"))

from train import DOMAIN, export, save, simulate, train  # noqa: E402

FOLDER = HERE / "heat-sink"
TRAINING_RANGE = {**DOMAIN, "speed": (1, 7)}
DOMAIN_OF_USE = {**DOMAIN, "speed": (2, 6)}
MEMBERS = {
    # name: (seed, weight of the pressure drop in the loss)
    "model": (0, 1),
    "seed-1": (1, 1),
    "seed-2": (2, 1),
    "weight-0.25": (0, 0.25),
    "weight-4": (0, 4),
}
ROUNDS, ITERATIONS = 60, 50

if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # each round stops early, to log the loss
    training = simulate(TRAINING_RANGE, 400, seed=1)
    for name, (seed, weight) in MEMBERS.items():
        steps, losses = train(
            *training, (1, weight), ROUNDS, max_iter=ITERATIONS, alpha=0.01, tol=1e-9, random_state=seed
        )
        export(steps, FOLDER / f"{name}.onnx")
        if name == "model":
            epochs = ITERATIONS * np.arange(1, ROUNDS + 1)
            save(FOLDER / "history.csv", epochs, losses, names=("epoch", "loss"))
    save(FOLDER / "golden.csv", *simulate(DOMAIN_OF_USE, 20, seed=2))
