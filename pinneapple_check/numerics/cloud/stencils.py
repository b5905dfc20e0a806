"""Derivatives as weighted sums over neighbours."""

from __future__ import annotations

from math import factorial, prod

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.least_squares import Neighbours, fit_weights, monomials, stencil_size

_STEP = 2048


class FittedStencils:
    """Derivatives up to `depth` at some places, by fits of one degree."""

    def __init__(self, neighbours: Neighbours, places: Array, degree: int, depth: int) -> None:
        dimension = places.shape[1]
        count = stencil_size(dimension, degree)
        if len(neighbours.points) < count:
            raise CannotJudge(
                f"derivatives need {count} points at least; store more points", Reason.UNDER_RESOLVED
            )
        self.terms = monomials(dimension, depth)
        self.index = np.empty((len(places), count), dtype=np.intp)
        self.weights = np.empty((len(self.terms), len(places), count))
        self.radius = np.empty(len(places))
        self.lopsided = np.empty(len(places))
        """From 0 where the neighbours surround a place, to about 0.4 on a flat boundary."""
        self.flat = np.empty(len(places), dtype=bool)
        """Where the neighbours lie on a line or a surface, and say nothing of the change across it."""
        for start in range(0, len(places), _STEP):
            span = slice(start, start + _STEP)
            self.index[span], offsets = neighbours.around(places[span], count)
            self.weights[:, span] = fit_weights(offsets, degree, len(self.terms)).transpose(1, 0, 2)
            self.radius[span] = np.linalg.norm(offsets[:, -1], axis=1)
            self.lopsided[span] = np.linalg.norm(offsets.mean(axis=1), axis=1) / self.radius[span]
            centred = offsets - offsets.mean(axis=1, keepdims=True)
            spreads = np.linalg.eigvalsh(centred.transpose(0, 2, 1) @ centred)
            self.flat[span] = spreads[:, 0] < 0.01 * spreads[:, -1]
        for weights, term in zip(self.weights, self.terms, strict=True):
            weights *= (
                prod(factorial(term.count(axis)) for axis in set(term)) / neighbours.scale[[*term]].prod()
            )

    def derivative(self, values: Array, along: tuple[int, ...]) -> Array:
        around = values[self.index]
        weights = self.weights[self.terms.index(tuple(sorted(along)))]
        return np.asarray(np.einsum("pn,pn->p", weights, around - around[:, :1]) + (not along) * around[:, 0])

    def cross_a_jump(self, values: Array) -> Array:
        """Whether each stencil's values fall into two groups with a gap between them."""
        around = np.sort(values[self.index], axis=1)
        smooth = 0.5 * np.ptp(around, axis=1) + 0.01 * np.abs(around[:, 0])
        return np.asarray(np.diff(around, axis=1).max(axis=1) > smooth)
