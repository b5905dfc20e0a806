import numpy as np


def exact(x, t):
    return {"u": np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)}


def too_slow(x, t):
    return {"u": np.exp(-0.1 * np.pi * t) * np.sin(np.pi * x)}
