"""From a solver's folder to its problem, its result and its history."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pinneapple_check import readers
from pinneapple_check.fields.result import Result
from pinneapple_check.readers import Layout
from pinneapple_check.solvers import openfoam


def read_result(paths: Sequence[Path], spec: Any = None) -> Result:
    """Like `readers.read_result`, where a path may also be a solver's case."""
    if not any(map(_case_at, paths)):
        return readers.read_result(paths, spec)
    if len(paths) == 1:
        return _read(paths[0], Layout.of(spec))
    from pinneapple_check.readers.series import from_parts

    return from_parts(list(map(str, paths)), lambda path, own: _read(Path(path), own), Layout.of(spec))


def identity(path: Path) -> Path:
    """The same for all names of one file or case."""
    return (_case_at(path) or path).resolve()


def _case_at(path: Path) -> Path | None:
    if path.suffix.lower() in (".foam", ".openfoam") and path.is_file():
        return path.parent
    return path if path.is_dir() else None


def _read(path: Path, layout: Layout) -> Result:
    if case := _case_at(path):
        return openfoam.read_case(case, time=layout.time, region=layout.region, named=layout.named)
    return readers.read_result(path, layout)
