"""netCDF: version 4 is HDF5, and the classic formats need their own library."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require
from pinneapple_check.readers.attributes import DEFAULT_FILLS, described
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.variables import Index, Variable, is_numeric
from pinneapple_check.records import Location

_TYPE_SIZES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))


def open_netcdf(path: Path) -> list[Variable]:
    with reading(path):
        with path.open("rb") as file:
            classic = file.read(3) == b"CDF"
        if not classic:
            from pinneapple_check.readers.hdf5 import open_hdf5

            return open_hdf5(path)
        dataset = require("netCDF4", "netcdf", "reading classic netCDF files").Dataset(path)
        dataset.set_auto_maskandscale(False)
        arrays = dataset.variables.values()
        # The library reads what lies past the end of a file as zeros.
        if (needed := _length(path, list(arrays))) > path.stat().st_size:
            raise Unreadable(f"it is cut short: its variables need {needed:,} bytes. Write it again")
        return [_variable(path, dataset, each) for each in arrays if is_numeric(each.dtype)]


def _length(path: Path, arrays: Sequence[Any]) -> int:
    """Where the last value of a classic file ends. Variables along the unlimited axis are interleaved."""
    in_records = [any(axis.isunlimited() for axis in each.get_dims()) for each in arrays]
    sizes = [
        math.prod(each.shape[record:]) * each.dtype.itemsize
        for each, record in zip(arrays, in_records, strict=True)
    ]
    slabs = list(compress(sizes, in_records))
    stride = slabs[0] if len(slabs) == 1 else sum(map(_padded, slabs))
    with path.open("rb") as file:
        placed = zip(arrays, in_records, sizes, _offsets(file), strict=True)
        ends = [
            start + size + (stride * (each.shape[0] - 1) if record else 0)
            for each, record, size, start in placed
            if all(each.shape)
        ]
    return max(ends, default=0)


def _offsets(file: BinaryIO) -> Iterator[int]:
    """Where each variable begins, which the library does not tell. It has accepted this header."""
    version = file.read(4)[3]
    wide = 8 if version == 5 else 4

    def integer(size: int = wide) -> int:
        return int.from_bytes(file.read(size))

    def skip(itemsize: int = 1) -> None:
        file.seek(_padded(integer() * itemsize), os.SEEK_CUR)

    def named_entries() -> Iterator[None]:
        integer(4)  # the list's tag
        for _ in range(integer()):
            skip()
            yield

    def skip_attributes() -> None:
        for _ in named_entries():
            skip(_TYPE_SIZES.get(integer(4), 0))

    integer()  # the number of records
    for _ in named_entries():
        integer()  # a dimension's length
    skip_attributes()
    for _ in named_entries():
        skip(wide)  # a variable's dimensions
        skip_attributes()
        integer(4 + wide)  # its type and size
        yield integer(4 if version == 1 else 8)


def _padded(size: int) -> int:
    return size + -size % 4


def _variable(path: Path, dataset: Any, array: Any) -> Variable:
    def read(index: Index) -> NDArray[Any]:
        with reading(path):
            return np.asarray(dataset[array.name][index or ...])

    attributes = {"_FillValue": DEFAULT_FILLS.get(array.dtype.str[1:])}
    stored = Variable(array.name, array.shape, read, array.dimensions, location=Location(str(path)))
    return described(stored, array.dtype, attributes | vars(array))
