"""Trains the fin's trees. `python train.py failing.csv` labels those inputs and trains on them too."""

import sys

import numpy as np
import pandas as pd
import xgboost

CONDUCTIVITY = {"aluminium": 205.0, "copper": 390.0, "steel": 45.0}
INPUTS = ["h", "L", "t", "material"]


def efficiency(fins):
    """Stands for the expensive solver."""
    length = np.sqrt(2 * fins.h / (fins.material.map(CONDUCTIVITY) * fins.t)) * fins.L
    return np.tanh(length) / length


random = np.random.default_rng(0)
fins = pd.DataFrame(random.uniform([10, 0.01, 5e-4], [200, 0.06, 3e-3], (150, 3)), columns=INPUTS[:3])
fins["material"] = random.choice(list(CONDUCTIVITY), len(fins))
fins = pd.concat([fins, *(pd.read_csv(name)[INPUTS] for name in sys.argv[1:])])
fins["efficiency"] = efficiency(fins)
fins.to_csv("train.csv", index=False, float_format="%.6g")

model = xgboost.XGBRegressor(n_estimators=40, max_depth=3, enable_categorical=True, n_jobs=1)
model.fit(fins[INPUTS].astype({"material": "category"}), fins.efficiency)
model.save_model("model.json")
