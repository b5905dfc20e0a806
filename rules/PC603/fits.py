"""Fin efficiency, fitted three times to noisy samples with mL from 0.1 to 2."""

import numpy as np


def fit(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0.1, 2, 40)
    curve = np.polynomial.Polynomial.fit(x, np.tanh(x) / x + random.normal(0, 0.005, 40), 5)
    return lambda mL: {"eta": curve(mL)}


first, second, third = fit(1), fit(2), fit(3)
