"""Whether the files of a glob are one run in time, or the separate runs of a sweep."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.result import Result
from pinneapple_check.files import expand, natural_order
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


def run_names(paths: Sequence[Path]) -> list[tuple[str | float, ...]]:
    """The words and numbers that set each path apart from the others: (10,) for `new/Re010/u.csv`."""
    words = [
        [
            word
            for part in natural_order(path.as_posix().lower())
            for word in (re.findall(r"[^\W_]+|-$", part) if isinstance(part, str) else [part])
        ]
        for path in paths
    ]

    def shared(rows: Sequence[Sequence[str | float]]) -> int:
        return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False)))

    start, end = shared(words), shared([each[::-1] for each in words])
    return [tuple(each[start : len(each) - end]) for each in words]


def unwritten_runs(root: Path, pattern: str, found: Sequence[Path]) -> list[Path]:
    """What `Re*/u.csv` misses in a folder that is numbered like the others: its run died before writing."""
    parts = Path(pattern).parts
    wild = [at for at, part in enumerate(parts) if glob.has_magic(part)]
    if not wild or "**" in parts or not (tail := parts[wild[-1] + 1 :]):
        return []

    def form(folder: Path) -> tuple[str | float, ...]:
        return tuple(natural_order(folder.name)[::2])

    # Folders with nothing but a number are often times, at which not every file is written.
    forms = {words for path in found if (words := form(path.parents[len(tail) - 1]))[1:] and any(words)}
    folders = expand(root, str(Path(*parts[: -len(tail)])))
    files = (each.joinpath(*tail) for each in folders if each.is_dir() and form(each) in forms)
    return [file for file in files if not os.path.lexists(file)]
