"""netCDF: version 4 is HDF5, and the classic formats need their own library."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require
from pinneapple_check.readers.attributes import DEFAULT_FILLS, described
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.variables import Index, Variable, is_numeric
from pinneapple_check.records import Location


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
        if (
            needed := sum(math.prod(each.shape) * each.dtype.itemsize for each in arrays)
        ) > path.stat().st_size:
            raise Unreadable(f"it is cut short: its variables need {needed:,} bytes. Write it again")
        return [_variable(path, dataset, each) for each in arrays if is_numeric(each.dtype)]


def _variable(path: Path, dataset: Any, array: Any) -> Variable:
    def read(index: Index) -> NDArray[Any]:
        with reading(path):
            return np.asarray(dataset[array.name][index or ...])

    attributes = {"_FillValue": DEFAULT_FILLS.get(array.dtype.str[1:])}
    stored = Variable(array.name, array.shape, read, array.dimensions, location=Location(str(path)))
    return described(stored, array.dtype, attributes | vars(array))
