"""Making a predicted field hold a known total."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, finite
from pinneapple_check.errors import UsageError, nearest


def project_integral(
    values: ArrayLike, total: ArrayLike, weights: ArrayLike = 1.0, *, mode: str = "additive"
) -> Floats:
    """A copy of `values` whose sum with `weights`, such as cell volumes, is `total`.

    "additive" adds one constant, which is the least change in the weighted L2 norm. "multiplicative" scales,
    which keeps zeros and signs. "positive" makes the least change that also leaves no value below 0.
    With an array of totals, the leading axes of `values` count fields, and each gets its own.

    Guarantees: the total, to round-off.
    Assumes: weights that are not negative, shaped like one field.
    Cannot see: where the error lies. It fixes the total, and not the local balance.
    """
    if mode not in _MODES:
        raise UsageError(f"unknown mode '{mode}'; {nearest(str(mode), _MODES)}")
    values, total, weights = finite("values", values, 1), finite("total", total), finite("weights", weights)
    batch, field = values.shape[: total.ndim], values.shape[total.ndim :]
    if batch != total.shape or weights.shape not in ((), field):
        raise UsageError(
            f"the shapes differ (values has {values.shape}, total {total.shape}, weights {weights.shape}): "
            "give one weight for each entry of a field, and one total for each field"
        )
    if weights.min() < 0 or not weights.any():
        raise UsageError("weights must not be negative, and not all 0")
    rows, flat = values.reshape(total.size, -1), np.broadcast_to(weights, field).ravel()
    return _MODES[mode](rows, flat, total.reshape(-1, 1)).reshape(values.shape)


def _shifted(u: Floats, w: Floats, total: Floats) -> Floats:
    return np.asarray(u + (total - u @ w[:, None]) / w.sum())


def _scaled(u: Floats, w: Floats, total: Floats) -> Floats:
    present = u @ w[:, None]
    if (np.abs(present) <= 1e-12 * (np.abs(u) @ w[:, None])).any() or (present * total < 0).any():
        raise UsageError(
            "the present total is 0 or of the other sign, so no factor fits: use mode='additive'"
        )
    return np.asarray(u * (total / present))


def _clipped(u: Floats, w: Floats, total: Floats) -> Floats:
    """max(u + shift, 0). Suppose that only the k largest stay positive: the least such shift is the one."""
    if (total < 0).any():
        raise UsageError("a field without negative values cannot have a negative total")
    counted, w = u[:, w > 0], w[w > 0]
    ranks = np.argsort(-counted, axis=1)
    held = np.cumsum(np.take_along_axis(counted * w, ranks, axis=1), axis=1)
    shift = np.min((total - held) / np.cumsum(w[ranks], axis=1), axis=1, keepdims=True)
    return np.asarray(np.maximum(u + shift, 0))


_MODES = {"additive": _shifted, "multiplicative": _scaled, "positive": _clipped}
