import numpy as np


def cooling(x, t):
    return {"u": np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)}
