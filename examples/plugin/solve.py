"""Writes the two profiles: 50 c' = c'' from c(0) = 0 to c(1) = 1, by central differences."""

from pathlib import Path

import numpy as np

PECLET = 50


def solve(cells):
    advection = PECLET / cells / 2
    size = cells + 1
    matrix = (1 + advection) * np.eye(size, k=-1) - 2 * np.eye(size) + (1 - advection) * np.eye(size, k=1)
    matrix[[0, -1]] = np.eye(size)[[0, -1]]
    return {"x": np.linspace(0, 1, size), "c": np.linalg.solve(matrix, np.eye(size)[-1])}


if __name__ == "__main__":
    for name, cells in {"coarse": 10, "fine": 40}.items():
        lines = (f"{key}: {' '.join(f'{v:.6g}' for v in values)}\n" for key, values in solve(cells).items())
        Path(__file__).with_name(f"{name}.profile").write_text("".join(lines))
