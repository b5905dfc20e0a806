"""A `.profile` file, as `solve.py` writes it: a line `name: value value ...` for each array."""

from pathlib import Path

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Result
from pinneapple_check.files import decode
from pinneapple_check.readers import Layout, read_result


def read(path: Path, layout: Layout) -> Result:
    arrays = {}
    for number, line in enumerate(decode(path.read_bytes()).splitlines(), 1):
        if not line.strip():
            continue
        try:
            name, values = line.split(":")
            arrays[name.strip()] = np.array(values.split(), dtype=float)
        except ValueError:
            raise Unreadable(
                "expected a name, a colon and numbers: correct this line", path, number
            ) from None
    return read_result(arrays, layout)
