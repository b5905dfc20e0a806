"""A concrete wall that heats itself while it cures, with both faces at 300 K."""

import numpy as np

THICKNESS = 0.1


def solve(x, q, k):
    """The exact temperature, for a heat source q and a conductivity k."""
    return 300 + q * x * (THICKNESS - x) / (2 * k)


def _features(x, q):
    return np.stack([q * x * (THICKNESS - x) * x**power for power in range(2)], axis=-1)


_random = np.random.default_rng(0)
_x, _q = _random.uniform(0, THICKNESS, 200), _random.uniform(1e4, 1e5, 200)
_WEIGHTS = np.linalg.lstsq(_features(_x, _q), solve(_x, _q, 2.0) - 300 + _random.normal(0, 1, 200))[0]


def predict(x, q):
    """The surrogate: a least-squares fit to 200 noisy samples."""
    return {"T": 300 + _features(x, q) @ _WEIGHTS}
