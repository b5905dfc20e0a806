"""Samples that are equal but for rounding, found from a few numbers that stand for each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PROJECTIONS = 6
_PROBES = 16
"""Values of a field from which its rounding is read."""
_MOST_DIGITS = 9
_ISOLATED = 0.1
"""Rounding explains a match only if it is under this share of the distance to the other neighbours."""
_NEIGHBOURS = 4
_CERTAIN = 0.01
"""A match is certain if chance would make fewer than this many that are as close."""


class Sketch(NamedTuple):
    """Of one array, with a row for each sample."""

    features: Array
    """A scalar itself, or random projections of a field, whose differences scale as the RMS difference."""
    rounding: Array
    """The most that rounding may have moved each feature of the row."""

    @classmethod
    def of(cls, values: Array) -> Sketch:
        rows = values.reshape(len(values), -1)
        rows = (rows if (finite := np.isfinite(rows)).all() else np.where(finite, rows, 0)).astype(float)
        if rows.shape[1] == 1:
            return cls(rows, last_place(rows[:, 0]) / 2)
        probes = rows[:, np.random.default_rng(0).permutation(rows.shape[1])[: 8 * _PROBES]]
        largest = np.take_along_axis(probes, np.argsort(-np.abs(probes), axis=1)[:, :_PROBES], axis=1)
        # A projection of errors within half a step has a standard deviation of 0.29 steps.
        return cls(rows @ _weights(rows.shape[1]), 1.5 * np.median(last_place(largest), axis=1))

    @classmethod
    def joined(cls, parts: Sequence[Sketch]) -> Sketch:
        width = max(part.features.shape[1] for part in parts)
        features = [np.pad(part.features, [(0, 0), (0, width - part.features.shape[1])]) for part in parts]
        return cls(np.concatenate(features), np.concatenate([part.rounding for part in parts]))


@lru_cache(2)
def _weights(size: int) -> Array:
    signs = np.random.default_rng(0).standard_normal((size, PROJECTIONS), np.float32)
    return signs / np.float32(math.sqrt(size))


def last_place(values: Array) -> Array:
    """The step of the coarsest decimal or binary format that holds each value: 0.01 for 3.14."""
    with np.errstate(all="ignore"):
        size, step = np.abs(values), np.zeros(values.shape)
        for kind in (np.float32, np.float16):
            step = np.where(size.astype(kind) == size, np.spacing(size.astype(kind)), step)
        slack = np.where(size.astype(np.float32) == size, 6e-8, 4e-16) * size
        leading = 10.0 ** np.floor(np.log10(size))
        for digits in range(_MOST_DIGITS, 0, -1):
            place = leading * 10.0 ** (1 - digits)
            fits = (np.abs(np.rint(size / place) * place - size) <= slack) & (place > 20 * slack)
            step = np.where(fits, np.maximum(step, place), step)
    return np.where(size > 0, np.nan_to_num(step, posinf=0.0), 0.0)


def duplicates(sketches: Sequence[Sketch], split: int | None = None) -> tuple[Array, Array]:
    """The samples that equal an earlier one, and that one. With a `split`, one from before the split."""
    features = np.hstack([each.features for each in sketches])
    rounding = np.hstack([np.broadcast_to(each.rounding[:, None], each.features.shape) for each in sketches])
    size = np.abs(features).max(axis=0)
    features, rounding = (
        each / np.where(size > 0, size, 1.0) for each in (features, rounding + 1e-13 * size)
    )
    spread = features.std(axis=0)
    varying = spread > 1e-12
    _, firsts, copies = np.unique(features, axis=0, return_index=True, return_inverse=True)
    original = firsts[copies.ravel()]
    asked = np.arange(split or 0, len(features))
    limit = asked if split is None else split
    by_chance, doubtful = 0.0, np.zeros(len(features), bool)
    if varying.any() and len(pool := np.sort(firsts[firsts < (split or len(features))])) > 2:
        places, margins = features[:, varying] / spread[varying], rounding[:, varying] / spread[varying]
        by_chance = _match_rounded(places, margins, pool, asked, original, doubtful)
    found = asked[original[asked] < limit]
    if doubtful[found].sum() <= _poisson_bound(by_chance):  # as birthdays coincide
        found = found[~doubtful[found]]
    return found, original[found]


def _match_rounded(
    places: Array, margins: Array, pool: Array, asked: Array, original: Array, doubtful: Array
) -> float:
    """Lower `original` where rounding explains a difference, and mark the matches that are `doubtful`.

    Gives the number of such matches that chance would make, from the spacing of the samples.
    """
    from scipy.spatial import KDTree

    tree, radii = KDTree(places[pool]), np.linalg.norm(margins, axis=1)
    widths = 1.25 * np.exp(np.log(margins).mean(axis=1))  # of a ball as large as the box of the margins
    count = min(_NEIGHBOURS, len(pool) - 1)
    some = asked[:: len(asked) // 400 + 1]
    distances = tree.query(places[some], k=count + 1)[0]
    near, far = np.where(distances[:, :1] == 0, distances[:, -2:], distances[:, -3:-1]).T  # without itself
    # The intrinsic dimension, from the ratio of distances to successive neighbours.
    dimension = np.clip(1 / max((count - 1) * np.mean(np.log(far / near)), 1e-9), 1, places.shape[1])
    reach = min(radii.max(), _ISOLATED * np.median(far))
    _, nearest = tree.query(places[asked], k=2, distance_upper_bound=reach * (1 + 1e-9))
    rows, columns = np.nonzero(nearest < len(pool))
    one, other = asked[rows], pool[nearest[rows, columns]]
    one, other = one[other != one], other[other != one]
    within = (np.abs(places[one] - places[other]) <= np.maximum(margins[one], margins[other]) * 1.001).all(
        axis=1
    )
    one, other = one[within], other[within]
    apart = tree.query(places[one], k=[count + 1])[0][:, 0]
    alone = np.maximum(radii[one], radii[other]) <= _ISOLATED * apart
    np.minimum.at(original, one[alone], other[alone])
    expected = len(asked) * count * (np.maximum(widths[one], widths[other]) / apart) ** dimension
    doubtful[one[alone & (expected > _CERTAIN)]] = True
    shares = np.maximum(widths[some], np.median(widths[pool])) / far
    return float(len(asked) * count * np.mean(np.where(shares <= _ISOLATED, shares, 0.0) ** dimension))


def _poisson_bound(mean: float) -> float:
    """A count that chance exceeds about once in a thousand times."""
    from scipy.special import pdtrik

    return math.ceil(pdtrik(0.999, mean)) if mean > 1e-3 else 0
