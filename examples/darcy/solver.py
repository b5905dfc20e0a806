"""Darcy flow by finite volumes: -div(a grad u) = f on the unit square, with u = 0 on its boundary."""

import numpy as np
from scipy.linalg import solveh_banded


def solve_one(a, f):
    n = len(a)
    across_rows = 2 / (1 / a[:-1] + 1 / a[1:])  # harmonic means on the inner faces
    across_columns = 2 / (1 / a[:, :-1] + 1 / a[:, 1:])
    vertical = np.vstack([2 * a[:1], across_rows, 2 * a[-1:]])  # the boundary is half a cell away
    horizontal = np.hstack([2 * a[:, :1], across_columns, 2 * a[:, -1:]])

    bands = np.zeros((n + 1, n, n))
    bands[0] = vertical[:-1] + vertical[1:] + horizontal[:, :-1] + horizontal[:, 1:]
    bands[1, :, :-1] = -across_columns
    bands[n, :-1] = -across_rows
    return solveh_banded(bands.reshape(n + 1, -1), f.ravel() / n**2, lower=True).reshape(n, n)


def solve(a, f):
    return {"u": np.array([solve_one(*sample) for sample in zip(a, f, strict=True)])}
