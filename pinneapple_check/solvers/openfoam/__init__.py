"""OpenFOAM cases, from openfoam.com and openfoam.org."""

from pathlib import Path
from typing import TYPE_CHECKING

from pinneapple_check.lazy import lazy_exports

if TYPE_CHECKING:
    from pinneapple_check.solvers.openfoam.case import NoResult as NoResult
    from pinneapple_check.solvers.openfoam.case import has_result as has_result
    from pinneapple_check.solvers.openfoam.case import read_case as read_case
    from pinneapple_check.solvers.openfoam.case import regions as regions
else:
    _, __getattr__ = lazy_exports(__name__, {"case": "NoResult has_result read_case regions"})


def is_case(folder: Path) -> bool:
    """Whether this is the folder of a case, solved or not. Discovery asks it of every folder."""
    return (folder / "system/controlDict").is_file() or (folder / "constant/polyMesh").is_dir()
