"""Grid convergence, after Roache and Celik et al. (2008). Grid 1 is the finest."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, count, finite, positive, rms
from pinneapple_check.errors import UsageError

SAFETY_FACTOR = 1.25
ASYMPTOTIC_SLACK = 0.10
_ROUND_OFF = 4 * float(np.finfo(float).eps)

Behaviour = Literal["monotonic", "oscillatory", "divergent", "identical"]


class Convergence(NamedTuple):
    """What three grids say. Indices are relative to the value on the finer grid of each pair."""

    behaviour: Behaviour
    """"identical" if the two finest grids agree to round-off, "divergent" if the changes do not shrink."""
    order: float
    """At most 0 if divergent, and NaN if identical."""
    extrapolated: Any
    """The value at h = 0. NaN if divergent."""
    gci_fine: float
    gci_coarse: float
    asymptotic_ratio: float
    """gci_coarse / (r**order * gci_fine)."""

    @property
    def asymptotic(self) -> bool:
        return self.behaviour == "monotonic" and abs(self.asymptotic_ratio - 1) <= ASYMPTOTIC_SLACK

    @property
    def warning(self) -> str:
        """Why the numbers need care, or nothing."""
        return _WARNINGS.get(self.behaviour, "")


_WARNINGS = {
    "oscillatory": "the values oscillate, so order and GCI are only a guide: add a finer grid",
    "divergent": "the changes do not shrink with the grid, so nothing can be extrapolated: refine further",
    "identical": "the two finest grids give the same value, so no order can be observed",
}


class MeshStudy(NamedTuple):
    h: Floats
    values: Floats
    triplets: list[Convergence]
    """Of each three successive grids. Like `h` and `values`, finest first."""
    converged: bool
    coarsest_adequate: float | None
    """The largest `h` that is within the tolerance, as all finer ones are."""

    @property
    def finest(self) -> Convergence:
        return self.triplets[0]


def richardson_extrapolate(
    values: ArrayLike,
    h: ArrayLike | None = None,
    *,
    cells: ArrayLike | None = None,
    dimensions: int | None = None,
) -> Convergence:
    """Observed order, extrapolated value and grid convergence index, from the three finest grids.

    Give each grid's size `h`, or its `cells` with `dimensions`. A value may be an array, taken at the
    same points on every grid: differences are then L2 norms.

    Guarantees: exact for values f + C h**p, at any refinement ratios.
    Assumes: similar grids, a smooth solution, and iteration errors far below the changes between grids.
    Cannot see: convergence to the wrong answer. Three grids fit the order, so `asymptotic_ratio` is
    just the ratio of the two finest values; a fourth grid, or the formal order, is a sharper test.
    """
    h, values = _finest_first(values, grid_sizes(h, cells, dimensions), least=3)
    f1, f2, f3 = values[:3]
    e21, e32 = rms(f2 - f1), rms(f3 - f2)
    if e21 <= _ROUND_OFF * rms(f1):
        return Convergence("identical", math.nan, _plain(f1), 0.0, SAFETY_FACTOR * _over(e32, f2), math.nan)
    sign = -1 if np.sum((f2 - f1) / e21 * (f3 - f2)) < 0 else 1
    r21, r32 = float(h[1] / h[0]), float(h[2] / h[1])
    p = order_of_changes(e21, e32, r21, r32, sign)
    if p <= 1e-6:
        return Convergence("divergent", min(p, 0.0), _plain(f1 * math.nan), math.inf, math.inf, math.nan)
    fine, coarse = (math.expm1(min(p * math.log(r), 700)) for r in (r21, r32))  # r**p - 1
    gci_fine, gci_coarse = SAFETY_FACTOR * _over(e21, f1) / fine, SAFETY_FACTOR * _over(e32, f2) / coarse
    return Convergence(
        "monotonic" if sign > 0 else "oscillatory",
        p,
        _plain(f1 + (f1 - f2) / fine),
        gci_fine,
        gci_coarse,
        gci_coarse / ((fine + 1) * gci_fine),
    )


def order_of_changes(e21: float, e32: float, r21: float, r32: float, sign: int = 1) -> float:
    """The fixed point of p = (ln(e32 / e21) + ln((r21**p - sign) / (r32**p - sign))) / ln(r21).

    The paper takes the absolute value, which reports divergence as a positive order, so the sign is kept.
    Steps are damped, since the plain iteration runs away once r32 exceeds r21**2.
    """
    if e21 <= 0 or e32 <= 0:
        return math.inf if e21 <= 0 else -math.inf
    a, b = math.log(r21), math.log(r32)

    def log_gain(p: float, log_r: float) -> float:
        """ln|r**p - sign|, which must not overflow."""
        x = abs(p * log_r) + 1e-30 * log_r
        return max(p * log_r, 0) + math.log(-math.expm1(-x) if sign > 0 else 1 + math.exp(-x))

    p = 1.0
    for _ in range(10_000):
        step = (math.log(e32) - math.log(e21) + log_gain(p, a) - log_gain(p, b) - p * a) / max(a, b)
        p += step
        if abs(step) < 1e-14 * max(abs(p), 1):
            break
    return p


def observed_orders(errors: ArrayLike, h: ArrayLike) -> Floats:
    """The order between each two successive grids, finest first, from errors against an exact solution.

    Guarantees: exact for errors C h**p.
    Assumes: errors well above round-off, and away from a change of sign.
    Cannot see: a fault in a term that the exact solution leaves at zero.
    """
    h, errors = _finest_first(errors, positive("h", h), least=2)
    sizes = positive("the error", [rms(error) for error in errors])
    return np.asarray(np.diff(np.log(sizes)) / np.diff(np.log(h)))


def mesh_independence_study(
    values: ArrayLike | Callable[[Any], ArrayLike],
    h: ArrayLike | None = None,
    *,
    cells: ArrayLike | None = None,
    dimensions: int | None = None,
    tolerance: float = 0.05,
) -> MeshStudy:
    """Richardson extrapolation over three or more grids, and the coarsest grid that is good enough.

    `values` may be a solver, which is called with each entry of `h` or of `cells`.

    Guarantees: `converged` only if the finest grids agree, or converge monotonically with an asymptotic
    ratio within 0.10 of 1 and a fine-grid GCI within `tolerance`.
    Assumes: what `richardson_extrapolate` assumes.
    Cannot see: convergence to the wrong answer, and any quantity but this one.
    """
    sizes, tolerance = grid_sizes(h, cells, dimensions), float(positive("tolerance", tolerance))
    grids = np.ravel(np.asarray(h if cells is None else cells)).tolist()
    sizes, values = _finest_first(list(map(values, grids)) if callable(values) else values, sizes, least=3)
    triplets = [richardson_extrapolate(values[i : i + 3], sizes[i : i + 3]) for i in range(len(sizes) - 2)]
    finest = triplets[0]
    if not (finest.behaviour == "identical" or (finest.asymptotic and finest.gci_fine <= tolerance)):
        return MeshStudy(sizes, values, triplets, False, None)
    bands = [SAFETY_FACTOR * _over(rms(value - finest.extrapolated), values[0]) for value in values]
    adequate = np.maximum.accumulate(bands) <= max(tolerance, bands[0])
    return MeshStudy(sizes, values, triplets, True, float(sizes[adequate][-1]))


def grid_sizes(h: ArrayLike | None, cells: ArrayLike | None, dimensions: int | None) -> Floats:
    if (h is None) == (cells is None):
        raise UsageError("give each grid's size as h=, or its number of cells as cells= with dimensions=")
    if cells is None:
        return positive("h", h)
    return np.asarray(positive("cells", cells) ** (-1 / count("dimensions", dimensions)))


def _finest_first(values: Any, h: Floats, least: int) -> tuple[Floats, Floats]:
    values = finite("values", values, least)
    if h.shape != values.shape[:1]:
        raise UsageError(f"the shapes differ: there are {len(values)} values and {h.size} grid sizes")
    ranks = np.argsort(h)
    if (np.diff(np.log(h[ranks])) < 1e-6).any():
        raise UsageError("two grids have the same size: keep one, and refine by a factor of 1.3 or more")
    return h[ranks], values[ranks]


def _over(change: float, value: Floats) -> float:
    return change / rms(value) if rms(value) else math.inf if change else 0.0


def _plain(value: Floats) -> Any:
    return value if np.ndim(value) else float(value)
