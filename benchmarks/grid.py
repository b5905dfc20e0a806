"""The residual of a large float32 grid, and how it grows."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import IMPORT_NUMPY, Row, against, check, compare

CONFIG = """[[result]]
path = "u.npz"
axes = ["x", "y", "z"]
equation = "-lap(u) = 3*pi**2*sin(pi*x)*sin(pi*y)*sin(pi*z)"
"""


def cube(work: Path, points: int) -> Path:
    """The configuration of a Poisson solution, which is written a plane at a time."""
    folder = work / f"grid-{points}"
    folder.mkdir(parents=True, exist_ok=True)
    line = np.linspace(0, 1, points)
    wave = np.sin(np.pi * line)
    np.savez(folder / "u.npz", x=line, y=line, z=line)
    with (
        zipfile.ZipFile(folder / "u.npz", "a") as archive,
        archive.open("u.npy", "w", force_zip64=True) as file,
    ):
        header = {"descr": "<f4", "fortran_order": False, "shape": (points,) * 3}
        np.lib.format.write_array_header_1_0(file, header)
        for height in wave:
            file.write((height * np.outer(wave, wave)).astype("<f4").tobytes())
    (folder / "pinneapple.toml").write_text(CONFIG)
    return folder / "pinneapple.toml"


def rows(work: Path) -> Iterator[Row]:
    small, large = (check("--config", cube(work, points), "--select", "PC301") for points in (256, 552))
    numpy, ours, everything, tenfold = compare(IMPORT_NUMPY, small, small[:-2], large, repeats=7)
    yield against("256^3 float32 .npz, the residual", ours, numpy, "import numpy", 6, 200)
    ratio = everything.seconds / numpy.seconds
    yield Row(
        "the same, every rule",
        f"{ratio:.2f} x import numpy, {everything.mebibytes:.0f} MiB",
        "500 MiB",
        everything.mebibytes <= 500,
    )
    time, memory = tenfold.seconds / ours.seconds, tenfold.mebibytes / ours.mebibytes
    measured = f"{time:.1f} x the time, {memory:.2f} x the memory"
    yield Row("552^3, ten times the points", measured, "11 x, 1.5 x", time <= 11 and memory <= 1.5)
