"""A run of a sweep against the others, which show how long it should be."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pinneapple_check import solvers
from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.coverage import Extent, Shortfall

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget


class Sweep:
    def __init__(self, target: ResultTarget) -> None:
        self._layout, self._files = target.layout, [path for path in target.paths if path.is_file()]

    def _extent(self, path: Path) -> Extent | None:
        try:
            return Extent.of(solvers.read_result([path], self._layout))
        except (PinneappleError, OSError):  # its own run reports that
            return None

    @cached_property
    def _usual(self) -> Extent | None:
        by_size = sorted(self._files, key=lambda path: path.stat().st_size)
        return self._extent(by_size[len(by_size) // 2]) if len(by_size) > 2 else None

    @cached_property
    def _counts(self) -> Counter[int]:
        return Counter(extent.size for path in self._files if (extent := self._extent(path)))

    def shortfall(self, own: Extent | None) -> Shortfall | None:
        """Runs that are short by design, as in a sweep of the length, have company or no majority."""
        if not (own and (usual := self._usual) and (short := own.cut_from(usual))):
            return None
        is_alone = self._counts[own.size] == 1 and 2 * self._counts[usual.size] > self._counts.total()
        return short if is_alone else None
