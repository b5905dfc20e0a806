"""Solve the example of PC203, a lid-driven cavity. It needs Debian's `openfoam`:

python -m rules.make_walls
"""

import shutil
from pathlib import Path

from tests.openfoam import recipes
from tests.openfoam.make_cases import solve

case = Path(__file__).with_name("PC203") / "cavity"
shutil.rmtree(case, ignore_errors=True)
steady = recipes.control("simpleFoam", 200) | recipes.schemes() | recipes.solution()
solve(case, recipes.cavity() | recipes.duct("6 4 1", ends="type wall;") | steady, (), ("rm -r 200/uniform",))
