"""The trained networks, in float32."""

from pathlib import Path

import numpy as np


def load(name):
    weights = dict(np.load(Path(__file__).with_name(name)))

    def predict(x, t):
        values = np.column_stack([2 * x - 1, 2 * t - 1]).astype(np.float32)
        for layer in range(3):
            values = values @ weights[f"weight{layer}"].T + weights[f"bias{layer}"]
            values = np.tanh(values) if layer < 2 else values
        return {"u": values[:, 0]}

    return predict


predict, faulty = load("weights.npz"), load("faulty.npz")
