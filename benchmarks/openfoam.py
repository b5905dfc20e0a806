"""A million-cell OpenFOAM case, binary and ascii, beside OpenFOAM's own tools."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, against, check, compare
from benchmarks.openfoam_case import ENVIRONMENT, cavity

CELLS_AN_EDGE = 100


def rows(work: Path) -> Iterator[Row]:
    if not shutil.which("icoFoam"):
        yield Row("OpenFOAM, 1M cells", "not measured: install Debian's openfoam", met=False)
        return
    for form in ("binary", "ascii"):
        case = cavity(work, CELLS_AN_EDGE, form)
        ours, peer = compare(check("."), ["checkMesh", "-constant"], cwd=case, env=ENVIRONMENT)
        yield against(f"OpenFOAM, 1M cells, {form}, every check", ours, peer, "checkMesh", 0.6, 500)
        divergence = ["postProcess", "-func", "div(phi)", "-latestTime"]
        try:
            ours, peer = compare(
                check(".", "--select", "PC101"), divergence, repeats=7, cwd=case, env=ENVIRONMENT
            )
        finally:
            for written in case.glob("*/div(phi)"):  # the next run must not have one more field to read
                written.unlink()
        yield against(f"OpenFOAM, 1M cells, {form}, --select PC101", ours, peer, "postProcess", 0.8, 250)
