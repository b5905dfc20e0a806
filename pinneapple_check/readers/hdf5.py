"""HDF5 files, and so netCDF-4. Links to other files are not followed."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.attributes import DEFAULT_FILLS, described, text_of
from pinneapple_check.readers.limits import MAX_NESTING, check_size, reading
from pinneapple_check.readers.names import axis_of
from pinneapple_check.readers.variables import Index, Variable, complex_variable, in_memory, is_numeric
from pinneapple_check.records import Location

_CHUNK_CACHE_BYTES = 32 * 2**20
"""Slabs cut through chunks, which would otherwise be unpacked once for each slab."""
_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


class Archive:
    """An open file. Arrays are named by their path in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), ExitStack() as opened:
            # Given a name, HDF5 would lock the file and refuse to write it for as long as this one lives.
            stream = opened.enter_context(path.open("rb"))
            self.file = opened.enter_context(
                h5py.File(stream, rdcc_nbytes=_CHUNK_CACHE_BYTES, rdcc_nslots=10007)
            )
            weakref.finalize(self, opened.pop_all().close)
        self._dataset = lru_cache(8)(self.file.__getitem__)

    def variables(self, group: str = "", skipped: frozenset[str] = frozenset()) -> list[Variable]:
        with reading(self.path):
            return list(self._under(self.file[group or "/"], group and f"{group}/", skipped, set()))

    def _under(self, group: Any, prefix: str, skipped: frozenset[str], seen: set[int]) -> Iterator[Variable]:
        if prefix.count("/") > MAX_NESTING:
            raise Unreadable(f"groups may nest {MAX_NESTING} levels at most")
        seen.add(hash(group))
        for name, value in group.attrs.items() if prefix else ():
            if axis_of(name) == "t" and np.ndim(value) == 0 and is_numeric(np.asarray(value).dtype):
                yield Variable.of(prefix + name, np.asarray(value))
        for name in group:
            link = group.id.links.get_info(name.encode()).type
            if link == h5py.h5l.TYPE_EXTERNAL:
                why = "it links to another file, which is not followed: copy the values in"
                yield Variable.of(prefix + name, np.empty(0), unread=why)
            if name in skipped or link != h5py.h5l.TYPE_HARD:
                continue
            item = group[name]
            if isinstance(item, h5py.Group) and hash(item) not in seen:
                yield from self._under(item, f"{prefix}{name}/", frozenset(), seen)
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                if is_numeric(item.dtype):
                    yield from self._described(prefix + name, item)
                elif item.dtype.kind == "c":
                    yield complex_variable(prefix + name)
                elif item.dtype.names and item.ndim == 1:
                    yield from in_memory(self.stored(prefix + name, item).values)

    def _described(self, name: str, dataset: Any) -> Iterator[Variable]:
        attributes = {key: dataset.attrs[key] for key in dataset.attrs if not key.endswith("_LIST")}
        if (text_of(attributes.get("NAME")) or "").startswith(_ONLY_A_DIMENSION):
            return
        variable = self.stored(name, dataset)
        if text_of(attributes.get("CLASS")) == "DIMENSION_SCALE" and dataset.ndim == 1:
            variable = variable._replace(dimensions=(name.rpartition("/")[2],))
        elif "DIMENSION_LIST" in dataset.attrs or "DIMENSION_LABELS" in attributes:
            names = [each[0].name.rpartition("/")[2] if len(each) else each.label for each in dataset.dims]
            variable = variable._replace(dimensions=tuple(names) if all(names) else ())
        if variable.dimensions and dataset.fillvalue == DEFAULT_FILLS.get(dataset.dtype.str[1:]):
            attributes.setdefault("_FillValue", dataset.fillvalue)
        yield described(variable, dataset.dtype, attributes) if attributes else variable

    def stored(self, name: str, dataset: Any = None) -> Variable:
        """One array, as it is on disk."""
        dataset = self._dataset(name) if dataset is None else dataset
        if dataset.external or dataset.is_virtual:
            raise Unreadable(f"'{name}' keeps its values in another file, which is not opened: copy them in")
        check_size(f"'{name}'", dataset.nbytes, self.path.stat().st_size, self.path)

        def read(index: Index) -> NDArray[Any]:
            with reading(self.path):
                return np.asarray(self._dataset(name)[index])

        return Variable(name, dataset.shape, read, location=Location(str(self.path)))


def open_hdf5(path: Path) -> list[Variable]:
    return Archive(path).variables()
