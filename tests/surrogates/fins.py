"""The conductance of a straight fin, as a table to train on."""

import numpy as np
import pandas as pd

CONDUCTIVITY = {"steel": 45.0, "aluminium": 205.0, "copper": 390.0}
INPUTS = ["h", "L", "t"]
MORE_H = {"name": "more-h", "kind": "monotonic", "input": "h", "direction": "increasing"}


def conductance(h, L, t, material="aluminium"):
    k = np.vectorize(CONDUCTIVITY.get)(material)
    return np.sqrt(2 * h * k * t) * np.tanh(np.sqrt(2 * h / (k * t)) * L)


def table(rows=300, seed=0, noise=0.0, materials=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform([10, 0.01, 5e-4], [200, 0.06, 3e-3], (rows, 3)), columns=INPUTS)
    if materials:
        frame["material"] = random.choice(list(CONDUCTIVITY), rows)
    clean = conductance(**{name: frame[name].to_numpy() for name in frame})
    return frame.assign(G=clean + noise * clean.std() * random.normal(size=rows))
