"""SU2 cases: a `.cfg` file, and the mesh, history and solution that it names."""

from pathlib import Path

from pinneapple_check.solvers.interface import Case
from pinneapple_check.solvers.su2.options import Options


def recognise(path: Path, region: str | None = None) -> Case | None:
    """Many other programs call their settings `.cfg`."""
    if not (options := Options.of(path)):
        return None
    from pinneapple_check.solvers.su2.case import Su2Case

    return Su2Case(options, region)
