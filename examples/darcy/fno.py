"""A small Fourier neural operator (Li et al., 2021). One forward pass serves torch and NumPy."""

from functools import cache
from pathlib import Path

import numpy as np

LAYERS, WIDTH, MODES = 3, 8, 5
PRESSURE = 0.04
"""The usual size of u, by which the network's output is scaled."""
WEIGHTS = Path(__file__).with_name("weights.npz")


def features(a, f):
    """By sample, cell, cell and channel: log a, f and the coordinates."""
    x = (np.arange(a.shape[-1]) + 0.5) / a.shape[-1]
    return np.stack(np.broadcast_arrays(np.log(a), f, x[:, None], x), axis=-1).astype(np.float32)


def waves(n):
    """The discrete Fourier transforms onto the kept modes, along the first axis and along the second."""
    numbers = np.arange(1 - MODES, MODES), np.arange(MODES)
    return [np.exp(-2j * np.pi * np.outer(k, np.arange(n)) / n).astype(np.complex64) for k in numbers]


def forward(weights, v, first, second):
    n = v.shape[1]
    v = v @ weights["lift"] + weights["lift_bias"]
    for layer in range(LAYERS):
        modes = second @ (first @ (v + 0j).reshape(-1, n, n * WIDTH)).reshape(len(v), -1, n, WIDTH) / n**2
        mixed = (modes[..., None] * weights["spectral"][layer]).sum(-2)
        back = first.conj().T @ (second.conj().T @ mixed).reshape(len(v), -1, n * WIDTH)
        v = back.real.reshape(v.shape) + v @ weights["local"][layer] + weights["bias"][layer]
        v = v.clip(0) if layer < LAYERS - 1 else v
    return PRESSURE * ((v @ weights["hidden"] + weights["hidden_bias"]).clip(0) @ weights["out"])


@cache
def trained():
    return dict(np.load(WEIGHTS))


def predict(a, f):
    return {"u": forward(trained(), features(a, f), *waves(a.shape[-1]))}
