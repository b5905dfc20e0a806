"""NeuralFoil's "xlarge" network on a family of CST shapes with three parameters.

Each side has eight CST weights: those of the mean line, plus or minus `thickness`. The mean line's run
evenly from `camber_front` at the nose to `camber_aft` at the tail. A thickness of 0.15 is about 11.5 %
of the chord. `alpha` is in degrees.
"""

import numpy as np
from neuralfoil import get_aero_from_kulfan_parameters

AFT_SHARE = np.linspace(0, 1, 8)[:, None]


def predict(camber_front, camber_aft, thickness, alpha, Re):
    mean_line = camber_front * (1 - AFT_SHARE) + camber_aft * AFT_SHARE
    shape = {
        "upper_weights": mean_line + thickness,
        "lower_weights": mean_line - thickness,
        "leading_edge_weight": 0.0,
        "TE_thickness": 0.0,
    }
    aero = get_aero_from_kulfan_parameters(shape, alpha=alpha, Re=Re, model_size="xlarge")
    return {name: aero[name] for name in ("CL", "CD", "CM")}
