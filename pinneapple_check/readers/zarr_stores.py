"""Zarr stores, through xarray."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.extras import require
from pinneapple_check.readers.attributes import described
from pinneapple_check.readers.limits import check_size, reading
from pinneapple_check.readers.variables import Index, Variable, complex_variable, is_numeric
from pinneapple_check.records import Location


def open_zarr(path: Path) -> list[Variable]:
    xarray, _ = (require(name, "zarr", "reading Zarr stores") for name in ("xarray", "zarr"))
    stored = sum(each.stat().st_size for each in path.rglob("*") if each.is_file())

    def variable(name: str, array: Any) -> Variable:
        def read(index: Index) -> NDArray[Any]:
            with reading(path, Exception):
                return np.asarray(array[index].values)

        if array.dtype.kind == "c":
            return complex_variable(name)
        check_size(f"'{name}'", array.nbytes, stored, path)
        plain = Variable(name, array.shape, read, tuple(array.dims), location=Location(str(path)))
        return described(plain, array.dtype, array.attrs)

    with reading(path, Exception):
        groups = xarray.open_groups(path, engine="zarr", chunks=None, decode_cf=False, consolidated=False)
        return [
            variable(f"{group}/{name}".lstrip("/"), array)
            for group, dataset in groups.items()
            for name, array in dataset.variables.items()
            if is_numeric(array.dtype) or array.dtype.kind == "c"
        ]
