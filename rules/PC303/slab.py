"""The peak temperature of a slab with a uniform heat source, both faces held at T0."""

import numpy as np


def exact(q, L, k, T0):
    return {"T": T0 + q * L**2 / (8 * k)}


def unit_slip(q, L, k, T0):
    """A table of good conductors was in kW/(m K)."""
    return exact(q, L, np.where(k > 200, k / 1000, k), T0)
