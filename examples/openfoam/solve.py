"""Solve the two cases again. It needs Debian's `openfoam`; from the repository's root:

python -m examples.openfoam.solve
"""

import shutil
from pathlib import Path

from tests.openfoam import recipes
from tests.openfoam.make_cases import solve

for name, iterations in (("converged", 400), ("stopped-early", 4)):
    case = Path(__file__).with_name(name)
    shutil.rmtree(case, ignore_errors=True)
    solve(case, recipes.hump(iterations), (), (f"rm -r {iterations}/uniform",))
