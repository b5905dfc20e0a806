"""What a declaration may say about how a file is to be read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.errors import DeclarationError


class Layout(NamedTuple):
    axes: Sequence[str] = ()
    domain: Mapping[str, tuple[float, float]] = {}
    coordinates: Mapping[str, str] = {}
    centering: str | None = None
    time: str | float = "latest"
    region: str | None = None
    values_only: bool = False
    """Nothing is declared that needs to know where a value lies."""
    series: bool | None = None
    named: Sequence[Path] = ()
    """Paths that the user pointed at."""
    wanted: Sequence[str] = ()
    """Names that the declaration uses. A reader may offer some values only on request."""

    radius: str | None = None
    """The axis that r stands for, in a body of revolution."""

    def coordinates_among(self, names: Iterable[str]) -> Mapping[str, str]:
        has_radius = "r" in names and "r" not in self.coordinates.values()
        return {self.radius: "r", **self.coordinates} if self.radius and has_radius else self.coordinates

    @classmethod
    def of(cls, spec: Any) -> Layout:
        """Those of these keys that `spec` has."""
        return cls(**{key: getattr(spec, key) for key in cls._fields if hasattr(spec, key)})

    def with_named(
        self, selected: Sequence[int], frames_at: Callable[[Path], Sequence[int]]
    ) -> Sequence[int]:
        """The frames that were pointed at take the place of the latest. Any other path means `selected`."""
        if not self.named or self.time == "all":
            return selected
        return sorted({index for path in self.named for index in frames_at(path) or selected})

    def select(self, times: Sequence[float | None], whole: bool = False) -> Sequence[int]:
        """The frames that `time` means. In an array with a time axis, the latest means the `whole`."""
        if isinstance(self.time, str):
            return range(len(times))[0 if whole or self.time == "all" else -1 :]
        wanted = self.time
        known = {index: time for index, time in enumerate(times) if time is not None}
        if not known:
            raise DeclarationError("the result stores no times: remove the key 'time'", ("time",))
        index = min(known, key=lambda each: abs(known[each] - wanted))
        if abs(known[index] - wanted) > 1e-6 * abs(wanted):
            message = f"no frame is stored at time {wanted:g}; the nearest is at {known[index]:.9g}"
            raise DeclarationError(message, ("time",))
        return [index]
