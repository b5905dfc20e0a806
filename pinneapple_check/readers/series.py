"""Several files as one result."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.errors import DeclarationError
from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.fields.result import Frame, LazyFrames, Result
from pinneapple_check.files import natural_order
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.sweeps import named_by_time

_TIME_IN_NAME = re.compile(r"(?:^|[_-])t(?:ime)?[_=-]?(\d+\.\d+(?:e[-+]?\d+)?)", re.IGNORECASE)


def series(times: Sequence[float | None], make: Callable[[int], Frame]) -> LazyFrames:
    """Frames that are read one by one, and share their geometry for as long as it stays the same."""
    last: list[Geometry] = []

    def frame(index: int) -> Frame:
        made = make(index)
        if not (last and same(last[0], made.geometry)):
            last[:] = [made.geometry]
        return Frame(last[0], made.fields, times[index])

    return LazyFrames(len(times), frame)


def same(one: Any, other: Any) -> bool:
    """Whether two geometries, or two of their parts, are equal."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray):
        return np.array_equal(one, other)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict):
        return same(list(one.items()), list(other.items()))
    if is_dataclass(one):
        return all(same(getattr(one, part.name), getattr(other, part.name)) for part in fields(one))
    return bool(one == other)


def from_parts(paths: Sequence[str], read: Callable[[str, Layout], Result], layout: Layout) -> Result:
    """The frames of each file or group, sorted by time if all have one: their own, or as in `run_t0.25`."""
    opened = lru_cache(3)(lambda path: read(path, layout._replace(time="all", named=())))
    entries: list[tuple[Any, str, int]] = []
    whole = False
    for path in paths:
        named = _TIME_IN_NAME.search(Path(path).name)
        times = opened(path).times
        whole |= len(times) > 1
        entries += [(float(named[1]) if t is None and named else t, path, at) for at, t in enumerate(times)]
    if all(time is not None for time, _, _ in entries):
        entries.sort(key=lambda entry: entry[0])
    times = [time for time, _, _ in entries]
    if layout.time == "latest" and not (layout.series or _ordered(paths, times)):
        if not layout.values_only:
            raise DeclarationError(
                f"{Path(paths[0]).name} to {Path(paths[-1]).name} are no series, as they store no times and "
                "their names differ in more than a number; declare a [[result]] for each",
                ("path",),
            )
        whole = True
    # Steady runs of a sweep store their last iteration as a time, so times alone prove no series.
    whole |= not (named_by_time(paths) if layout.series is None else layout.series)
    sources: dict[Path, list[int]] = {}
    for index, (_, path, _) in enumerate(entries if layout.named else ()):
        sources.setdefault(Path(path).resolve(), []).append(index)
    selected = layout.with_named(layout.select(times, whole), lambda path: sources.get(path.resolve(), ()))
    frames = series(times, lambda index: opened(entries[index][1]).frames[entries[index][2]])
    last = opened(entries[-1][1])
    return replace(last, frames=frames, times=times, selected=selected, history={})


def _ordered(paths: Sequence[str], times: Sequence[float | None]) -> bool:
    """Whether one of these is the latest. Else to judge the last alone would pass the others unseen."""
    return None not in times or len({tuple(natural_order(path)[::2]) for path in paths}) == 1
