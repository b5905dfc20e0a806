"""Solve the example of PC756 with CalculiX. Run it from the root: `python -m rules.make_solids`."""

from pathlib import Path

from benchmarks.calculix_job import bar
from examples.calculix.solve import job

job(Path(__file__).with_name("PC756") / "locking", 0.1, bar("C3D8", (5, 2, 2), (200, 10, 10)))
