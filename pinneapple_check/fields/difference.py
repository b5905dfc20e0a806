"""How far values are from known ones, summed slab by slab."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.places import Spot
from pinneapple_check.fields.result import Extremes

_COMPONENTS = 9
"""A tensor has no more, so a wider row is a whole field."""


class Difference:
    def __init__(self, floor: float = 0.0) -> None:
        self.floor = floor
        """A difference under this counts as none."""
        self.count = 0
        self.known = Extremes(math.inf, -math.inf)
        self.largest = 0.0
        self.largest_noise = 0.0
        self.worst: Spot | None = None
        self.worst_pair = (0.0, 0.0)
        """The value found at the worst place, and the one that is known."""
        self.map: tuple[tuple[str, ...], NDArray[Any], NDArray[Any]] | None = None
        """The axes, some places and the difference there, for a figure."""
        self.notes: list[str] = []
        self.absent = 0
        """Known values for which none was found."""
        self.rounding = 0.0
        """What storing or computing the values can have changed them by."""
        self.above = self.below = 0.0
        """The largest excess over the known values, and the largest shortfall."""
        self._squares = np.zeros(3)
        self._origin: NDArray[Any] | None = None
        self._moments: Any = 0.0

    def add(self, found: Any, known: Any, spot: Callable[[int], Spot], noise: Any = 0.0) -> NDArray[Any]:
        """Take rows of values, and give each row's difference. `noise` bounds the error of each known one.

        Rows where either side is absent are left out, and give NaN.
        """
        found, known = (np.asarray(each, float).reshape(len(each), -1) for each in (found, known))
        noise = np.broadcast_to(np.reshape(noise, (len(found), -1)) if np.ndim(noise) else noise, known.shape)
        with np.errstate(invalid="ignore", over="ignore"):
            apart = found - known
            present = np.isfinite(apart)
            self._add_spread(found, known, present)
            self.above = max(self.above, float(apart.max(where=present, initial=0.0)))
            self.below = max(self.below, -float(apart.min(where=present, initial=0.0)))
            np.abs(apart, out=apart)
            if not present.all():
                self.absent += int(np.count_nonzero(np.isfinite(known) & ~present))
                apart, known, noise = (np.where(present, each, 0.0) for each in (apart, known, noise))
            apart[apart < self.floor] = 0.0
            self._squares += [np.einsum("ij,ij", each, each) for each in (apart, known, noise)]
        self.count += int(np.count_nonzero(present))
        self.known = self.known.joined(Extremes.of(known if present.all() else known[present]))
        at = np.unravel_index(np.argmax(apart), apart.shape)
        if apart[at] > self.largest:
            self.largest, self.largest_noise = float(apart[at]), float(noise[at])
            self.worst, self.worst_pair = spot(int(at[0])), (float(found[at]), float(known[at]))
        return np.where(present, apart, np.nan)

    def _add_spread(self, found: NDArray[Any], known: NDArray[Any], present: NDArray[Any]) -> None:
        """Each component varies about its own mean. Sums are taken from a first value, to keep digits."""
        self.rounding = max(self.rounding, round_off(found), round_off(known))
        if known.shape[1] > _COMPONENTS:
            known, present = known.reshape(-1, 1), present.reshape(-1, 1)
        if not present.any():
            return
        if self._origin is None:
            self._origin = np.nan_to_num(known[np.argmax(present.sum(axis=1))])
        moved = np.where(present, known - self._origin, 0.0)
        sums = present.sum(axis=0), moved.sum(axis=0), np.einsum("ij,ij->j", moved, moved)
        self._moments = self._moments + np.array(sums)

    @property
    def variation(self) -> float:
        """The root mean square of the known values about their mean."""
        if not self.count:
            return 0.0
        counts, sums, squares = self._moments
        return math.sqrt(max(0.0, (squares - sums**2 / np.maximum(counts, 1)).sum()) / self.count)

    def scale(self, limit: float) -> float:
        """The variation, or so much that round-off stays within `limit`. A lone value has only its size."""
        if self.count and self._moments[0].max() == 1:
            return self.known.magnitude
        size = self.variation if self.variation > self.rounding else 1e-4 * self.known.magnitude
        return max(size, self.variation, self.rounding / limit if limit and self.known.magnitude else 0.0)

    @property
    def rms_noise(self) -> float:
        return math.sqrt(self._squares[2] / max(self.count, 1))

    @property
    def rmse(self) -> float:
        return math.sqrt(self._squares[0] / max(self.count, 1))

    @property
    def relative_l2(self) -> float:
        return ratio(math.sqrt(self._squares[0]), math.sqrt(self._squares[1]))

    @property
    def noise(self) -> float:
        """How much of `relative_l2` interpolation and round-off could explain."""
        return math.sqrt(self._squares[2] / self._squares[1]) if self._squares[1] else 0.0


def round_off(values: NDArray[Any]) -> float:
    """A few units in the last place, of single precision if the values fit it."""
    some = values.ravel()[:: max(1, values.size // 257)]
    some = some[np.isfinite(some)]
    with np.errstate(over="ignore"):
        single = np.array_equal(some.astype(np.float32), some)
    return float(4 * np.finfo(np.float32 if single else float).eps * np.abs(some).max(initial=0.0))


def ratio(amount: float, size: float) -> float:
    """Any amount is infinitely large beside a size of zero, unless it is zero too."""
    return amount / size if size else (math.inf if amount else 0.0)
