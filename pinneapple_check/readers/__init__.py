"""From files, or arrays in memory, to a `Result`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.formats import array_opener, reader_for
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import reading

if TYPE_CHECKING:
    from pinneapple_check.fields.result import Result

__all__ = ["Layout", "read_result"]


def read_result(source: Any, spec: Any = None) -> Result:
    """Read a path, a list of paths, or named arrays. `spec` has any of the attributes of a `Layout`."""
    from pinneapple_check.fields.result import Result

    layout = Layout.of(spec)
    if isinstance(source, Result):
        return source
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, list | tuple):
        from pinneapple_check.readers.arrays import from_arrays
        from pinneapple_check.readers.variables import in_memory

        return from_arrays(in_memory(source), layout)
    paths = [Path(each).absolute() for each in source]
    if len(paths) == 1 or are_fields(paths):
        return _read(paths, layout)
    from pinneapple_check.readers.series import from_parts

    return from_parts(list(map(str, paths)), lambda path, own: _step(Path(path), own), layout)


def _step(path: Path, layout: Layout) -> Result:
    """One file of a series. The field in `T_1.npy` is T."""
    if path.suffix.lower() != ".npy":
        return _read([path], layout)
    from pinneapple_check.readers.arrays import from_arrays
    from pinneapple_check.readers.npy import open_npy

    with reading(path):
        return from_arrays(open_npy(path, _unnumbered(path)), layout)


def _unnumbered(path: Path) -> str:
    return re.sub(r"(?<=.)(?:[_-]t[_=]?|[_-])?\d[\d.]*$", "", path.stem)


def are_fields(paths: Sequence[Path]) -> bool:
    """`x.npy` and `T.npy` are the arrays of one result, where `T_1.npy` and `T_2.npy` are a series."""
    stems = set(map(_unnumbered, paths))
    return all(path.suffix.lower() == ".npy" for path in paths) and len(stems) == len(paths)


def _read(paths: Sequence[Path], layout: Layout) -> Result:
    path = paths[0]
    if not path.exists():
        raise Unreadable(f"there is no file or folder {path.name}: correct the path, or run the solver", path)
    with reading(path):
        if opener := array_opener(path):
            from pinneapple_check.readers.arrays import from_arrays

            return from_arrays([variable for each in paths for variable in opener(each)], layout)
        return reader_for(path)(path, layout)
