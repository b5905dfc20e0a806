"""The mean temperature of a rod from 64 sensors along it."""

import numpy as np


def average(T):
    return {"mean": T.mean(axis=1)}


def overfitted(T):
    """As good on smooth profiles, but with large weights that cancel between neighbours."""
    return {"mean": T.mean(axis=1) + np.diff(T, 4, axis=1)[:, 30]}
