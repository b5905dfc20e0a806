"""MATLAB's files: SciPy reads them up to version 7, and version 7.3 is HDF5."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.readers.isolation import isolated
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.variables import Index, Variable, complex_variable, is_numeric
from pinneapple_check.records import Location

_ROUND_OFF = 1e-12
"""An inverse Fourier transform leaves an imaginary part of this share."""


def open_matlab(path: Path) -> list[Variable]:
    with reading(path):
        with path.open("rb") as file:
            is_hdf5 = file.read(10) == b"MATLAB 7.3"
        found = _from_hdf5(path) if is_hdf5 else _from_memory(isolated(_load, path))
        return [each._replace(location=Location(str(path))) for each in found]


def _load(path: Path) -> dict[str, NDArray[Any] | None]:
    from scipy.io import loadmat

    def flat(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any] | None]]:
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            for part in value.dtype.names:
                yield from flat(value.flat[0][part], f"{name}/{part}")
        elif type(value) is np.ndarray and value.dtype.kind in "fiubc":
            yield name, value
        elif not (isinstance(value, np.ndarray) and (value.dtype.kind == "U" or not value.size)):
            yield name, None

    return {n: v for name, value in loadmat(path).items() if name[0] != "_" for n, v in flat(value, name)}


def _from_memory(arrays: Mapping[str, NDArray[Any] | None]) -> Iterator[Variable]:
    for name, values in arrays.items():
        if values is None:
            yield Variable.of(name, np.empty(0), unread="it is no plain array: save its numbers as one")
        elif np.abs(values.imag).max(initial=0) > _ROUND_OFF * np.abs(values.real).max(initial=0):
            yield complex_variable(name)
        else:
            yield Variable.of(name, values.real.reshape(()) if values.size == 1 else values.real)


def _from_hdf5(path: Path) -> Iterator[Variable]:
    """HDF5 lists MATLAB's axes in reverse."""
    from pinneapple_check.readers.hdf5 import Archive

    archive = Archive(path)
    names: list[str] = []
    archive.file.visit(names.append)
    for name in (name for name in names if name[0] != "#"):
        item = archive.file[name]
        if (
            not hasattr(item, "dtype")
            or item.attrs.get("MATLAB_class") == b"char"
            or "MATLAB_empty" in item.attrs
        ):
            continue
        stored = archive.stored(name)

        def read(index: Index, stored: Variable = stored) -> NDArray[Any]:
            return stored.read((*index, *[slice(None)] * (len(stored.shape) - len(index)))[::-1]).T

        if item.dtype.names == ("real", "imag"):
            yield from _from_memory({name: (parts := read(()))["real"] + 1j * parts["imag"]})
        elif not is_numeric(item.dtype) or item.size == 1:
            yield from _from_memory({name: read(()) if is_numeric(item.dtype) else None})
        else:
            yield Variable(name, stored.shape[::-1], read, column_major=True)
