"""How far values are from known ones, summed slab by slab."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.places import Spot
from pinneapple_check.fields.result import Extremes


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
        self._squares = np.zeros(3)

    def add(self, found: Any, known: Any, spot: Callable[[int], Spot], noise: Any = 0.0) -> NDArray[Any]:
        """Take rows of values, and give each row's difference. `noise` bounds the error of each known one.

        Rows where either side is absent are left out, and give NaN.
        """
        found, known = (np.asarray(each, float).reshape(len(each), -1) for each in (found, known))
        noise = np.broadcast_to(np.reshape(noise, (len(found), -1)) if np.ndim(noise) else noise, known.shape)
        with np.errstate(invalid="ignore", over="ignore"):
            apart = np.abs(found - known)
            if not (present := np.isfinite(apart)).all():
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


def ratio(amount: float, size: float) -> float:
    """Any amount is infinitely large beside a size of zero, unless it is zero too."""
    return amount / size if size else (math.inf if amount else 0.0)
