"""Whether the files of a glob are one run in time, or the separate runs of a sweep."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.result import Result
from pinneapple_check.files import natural_order
from pinneapple_check.readers.layout import Layout

# A capital T is a temperature, and `dt` or `timestep` the size of a step: both are swept.
_COUNTS_TIME = re.compile(r"(?:^|[^A-Za-z])(?:t|(?i:time|step|iter|iteration|frame|snap|snapshot))[_=.-]?$")


def named_by_time(paths: Sequence[str]) -> bool:
    """Whether the names differ only in numbers that they call a time or a step, as `step_12.vtu` does."""
    parts = [natural_order(path) for path in paths]
    if len({tuple(each[::2]) for each in parts}) > 1:
        return False
    varying = [at for at in range(1, len(parts[0]), 2) if len({each[at] for each in parts}) > 1]
    return all(_COUNTS_TIME.search(str(parts[0][at - 1])) for at in varying)


def is_sweep(paths: Sequence[Path], layout: Layout, read: Callable[[Path], Result]) -> bool:
    """In doubt they are separate runs, as each is then judged in full."""
    from pinneapple_check.readers import are_fields

    if len(paths) < 2 or layout.series is not None:
        return len(paths) > 1 and not layout.series
    if are_fields(paths) or named_by_time(list(map(str, paths))):
        return False
    seen: set[float | None] = set()
    for path in paths:
        try:
            times = set(read(path).times)
        except (PinneappleError, OSError):  # it is reported when its run is loaded
            return True
        if None in times:
            return layout.time == "latest" or len({each.parent for each in paths}) > 1
        if times & seen:
            return True
        seen |= times
    return False
