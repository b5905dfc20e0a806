"""How well predictions fit known values, beside what a constant and a plain regression achieve."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from pinneapple_check.arrays import Floats

LEAST_ROWS = 8
_CLEARLY, STANDARD_ERRORS, _CENTRED = 0.85, 3.0, 0.01
_KEPT = 0.5
_MOST_TERMS = 200


def row_errors(known: Floats, found: Floats) -> Floats:
    """The mean square of each row's error, which is infinite where an answer is not finite."""
    with np.errstate(all="ignore"):
        squares = np.square(found - known).reshape(len(known), -1).mean(axis=1)
    return np.asarray(np.nan_to_num(squares, nan=np.inf, posinf=np.inf))


def rms_error(known: Floats, found: Floats) -> float:
    return float(np.sqrt(row_errors(known, found).mean()))


def variation(known: Floats) -> float:
    """The RMS error of the best constant, or of the best constant field."""
    return float(np.sqrt(known.var(axis=0).mean()))


def ranked(values: Floats, among: Floats) -> Floats:
    """The share of `among` that lies below each value, which no heavy tail can dominate."""
    distinct, counts = np.unique(among, return_counts=True)
    return np.asarray(np.interp(values, distinct, (np.cumsum(counts) - counts / 2) / among.size))


def learnable_share(inputs: Mapping[str, Floats], known: Floats) -> float:
    """The R² of a plain regression, which noise keeps low.

    Fields come from solvers, so all of their variation is taken to be learnable.
    """
    if any(column.ndim > 1 for column in inputs.values()):
        return 1.0
    return max(0.0, 1 - float(left_out_errors(inputs, known).mean()) / variation(known) ** 2)


def left_out_errors(inputs: Mapping[str, Floats], known: Floats) -> Floats:
    """Each row's mean square error, by a quadratic in the ranks of the inputs that is fitted to the rest."""
    ranks = [np.ones(len(known)), *(ranked(column, column) - 0.5 for column in inputs.values())]
    room = min(_MOST_TERMS, len(known) // 3)
    if len(ranks) * (len(ranks) + 1) <= 2 * room:
        ranks = [first * second for first, second in combinations_with_replacement(ranks, 2)]
    basis, sizes, _ = np.linalg.svd(np.column_stack(ranks[:room]), full_matrices=False)
    basis, values = basis[:, sizes > 1e-9 * sizes[0]], known.reshape(len(known), -1)
    leverage = np.square(basis).sum(axis=1, keepdims=True)
    left_out = (values - basis @ (basis.T @ values)) / np.maximum(1 - leverage, 1e-9)
    return np.asarray(np.square(left_out).mean(axis=1))


def clearly_smaller(known: Floats, better: Floats, worse: Floats) -> bool:
    """By a good part in the RMS, and in more rows than chance or a few outliers would explain."""
    if not rms_error(known, better) < _CLEARLY * rms_error(known, worse):
        return False
    errors = np.sqrt([row_errors(known, better), row_errors(known, worse)])
    gains = np.diff(ranked(errors, errors), axis=0)[0] if np.isfinite(errors).all() else np.ones(len(known))
    return bool(gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def orders_better(known: Floats, better: Floats, worse: Floats) -> bool:
    """Each by its own ranks, so that no gain comes of a mere factor or offset."""
    if not np.isfinite(better).all() or not rms_error(known, better) < rms_error(known, worse):
        return False
    return not np.isfinite(worse).all() or clearly_smaller(
        *(ranked(each, each) for each in (known, better, worse))
    )


def is_shrunk(known: Floats, found: Floats, whole: Floats, learnable: float) -> bool:
    """A penalty pulls a fit towards the mean of the `whole` column, and keeps most of its order.

    Random weights seldom do both.
    """
    chance = 3 * found.std() * np.sqrt(1 / len(known) - 1 / len(whole))
    is_centred = abs(found.mean() - whole.mean()) <= _CENTRED * variation(known) + chance
    order = np.corrcoef(ranked(known, known).ravel(), ranked(found, found).ravel())[0, 1]
    return bool(is_centred and order > np.sqrt(_KEPT * learnable))
