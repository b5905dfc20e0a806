"""The choice of a finite-difference step.

A large step smooths a fault away, and a small one magnifies round-off. The dtype of an answer does not
tell how many of its digits are real, so the step is found from where two successive ones agree.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.interface import Array

STEPS = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4)
"""As shares of each coordinate's range."""
AGREEMENT, CLEAR, HOPELESS = 0.05, 0.25, 0.3
MOST_KINKS = 0.02
"""The share of points that may be left out because their stencils straddle a kink."""


class Choice(NamedTuple):
    step: float
    values: Array
    """`(terms, points)`."""
    errors: Array
    """Their difference from those at the neighbouring step."""
    kept: Array
    """The points at which both steps gave a usable answer."""
    disagreement: float
    residual: float = 0.0

    def enough(self, tolerance: float) -> float:
        """The disagreement under which both steps resolve the model, or at least its fault."""
        return max(AGREEMENT * tolerance, CLEAR * self.residual)


def choose(
    terms_at: Callable[[float], Array], summed: Array, reference_scale: float, tolerance: float
) -> Choice:
    """`summed` is the `(rows, terms)` matrix that adds the terms up to the residual."""
    best: Choice | None = None
    coarse = terms_at(STEPS[0])
    for large, small in pairwise(STEPS):
        fine = terms_at(small)
        choice = _compare((large, coarse), (small, fine), summed, reference_scale)
        if best is None or choice.disagreement <= max(best.disagreement, choice.enough(tolerance)):
            best = choice
        elif best.disagreement <= tolerance and choice.disagreement > HOPELESS:
            break  # round-off has taken over
        coarse = fine
    assert best
    if not best.kept.any():
        raise CannotJudge(
            "no stencil with finite values fits into the domain; widen it, or fix PC403 first",
            Reason.UNDER_RESOLVED,
        )
    return best


def _compare(
    coarse: tuple[float, Array], fine: tuple[float, Array], summed: Array, reference_scale: float
) -> Choice:
    errors = fine[1] - coarse[1]
    kept = np.isfinite(errors).all(axis=0)
    with np.errstate(all="ignore"):
        apart = np.where(kept, np.linalg.norm(summed @ errors, axis=0), 0.0)
        sizes = np.minimum(*(np.abs(values).sum(axis=0) for _, values in (coarse, fine))) + reference_scale
    if not kept.any():
        return Choice(*fine, errors, kept, np.inf)
    # At a kink the residual is all error: it is of another size at each step, and dwarfs the rest.
    smaller = np.minimum(
        *(np.linalg.norm(summed @ np.nan_to_num(values), axis=0) for _, values in (coarse, fine))
    )
    kept &= (apart <= np.quantile(apart, 1 - MOST_KINKS)) | (apart <= smaller / 2)
    size = float(np.linalg.norm(sizes[kept]))
    disagreement = float(np.linalg.norm(apart[kept])) / size if size else float(apart.any())
    step, values = min(coarse, fine, key=lambda each: float(np.linalg.norm(summed @ each[1][:, kept])))
    residual = float(np.linalg.norm(smaller[kept])) / size if size else 0.0
    return Choice(step, values, errors, kept, disagreement, residual)
