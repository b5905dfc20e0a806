"""ParaView's `.series`: a list of files with their times, in JSON."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Result
from pinneapple_check.files import decode
from pinneapple_check.readers import read_result
from pinneapple_check.readers.formats import named_files as pieces_of
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.series import series


def read_series(path: Path, layout: Layout) -> Result:
    times, files = zip(*_steps(path), strict=True)
    opened = lru_cache(3)(lambda index: read_result(files[index], layout._replace(time="latest", named=())))
    selected = layout.select(times)
    frames = series(times, lambda index: opened(index).frames[-1])
    return replace(opened(selected[-1]), frames=frames, times=times, selected=selected, history={})


def named_files(path: Path) -> list[Path]:
    return [piece for _, file in _steps(path) for piece in (file, *pieces_of(file))]


def _steps(path: Path) -> list[tuple[float, Path]]:
    with reading(path):
        listed = json.loads(decode(path.read_bytes()))["files"]
        steps = sorted((float(each["time"]), path.parent / each["name"]) for each in listed)
        if not steps or any(file.suffix.lower() == ".series" for _, file in steps):
            raise Unreadable("it lists no result, or another series: list a file for each time")
        return steps
