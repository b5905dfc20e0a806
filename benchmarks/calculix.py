"""A CalculiX job of quadratic bricks, beside the time that CalculiX takes to solve it."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.calculix_job import bar, cantilever
from benchmarks.measure import Cost, Row, against, check, cost

CELLS = (48, 17, 17)


def rows(work: Path) -> Iterator[Row]:
    if not shutil.which("ccx"):
        yield Row("CalculiX", "not measured: install Debian's calculix-ccx", met=False)
        return
    job = work / "calculix-{}x{}x{}".format(*CELLS)
    if not (solving := job.with_suffix(".json")).exists():  # it takes minutes, so its cost is kept
        job.mkdir(exist_ok=True)
        (job / "job.inp").write_text(cantilever(bar("C3D20R", CELLS, (300, 100, 100))))
        solving.write_text(json.dumps(cost(["ccx", "job"], job)))
    nodes = (job / "job.inp").read_text().partition("*ELEMENT")[0].count("\n") - 1
    ours, peer = cost(check("."), job), Cost(*json.loads(solving.read_text()))
    yield against(f"CalculiX, {nodes:,} nodes, every check", ours, peer, "ccx", 0.1)
