"""The lift of a thin cambered airfoil."""

import numpy as np


def lift(alpha, camber):
    return {"Cl": 2 * np.pi * (alpha + 2 * camber)}
