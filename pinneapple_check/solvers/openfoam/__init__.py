"""OpenFOAM cases, from openfoam.com and openfoam.org."""

from pathlib import Path

from pinneapple_check.solvers.interface import Case


def recognise(path: Path, region: str | None = None) -> Case | None:
    """Discovery asks this of every folder. A part of a decomposed case has a mesh, but no `system`."""
    folder = path if path.is_dir() else path.parent
    is_part = folder.name.startswith("processor")
    signs = ["system/controlDict", *["constant/polyMesh", "processor0/constant"] * (not is_part)]
    if not any((folder / sign).exists() for sign in signs):
        return None
    from pinneapple_check.solvers.openfoam.case import FoamCase

    return FoamCase(folder.absolute(), region)
