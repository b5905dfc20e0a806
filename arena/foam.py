"""A lid-driven cavity and a channel, solved by OpenFOAM's icoFoam where it is installed."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arena.cases import Array, Family, Plant, Solved, Traits
from benchmarks.openfoam_case import dictionaries, run, write_files
from pinneapple_check import check_result
from pinneapple_check.records import Report

_VALUES = re.compile(r"(internalField\s+nonuniform\s+List<\w+>\s*\d+\s*\()(.*?)(\)\s*;)", re.DOTALL)
_STEPS = 20
_CORRECTORS = "nCorrectors 3; nNonOrthogonalCorrectors 2;"


def _files(traits: Traits, side: float, speed: float, driven: float, nu: float) -> dict[str, str]:
    cells, is_channel = traits["cells"], traits["flow"] == "channel"
    step = 0.3 * side / speed / cells
    lean = traits["lean"]
    corners = " ".join(
        f"({x + lean * y} {y} {z})" for z in (0, 0.1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    left, right, top, bottom = "(0 4 7 3)", "(1 2 6 5)", "(3 7 6 2)", "(0 1 5 4)"
    if is_channel:
        patches = f"driven {{ type patch; faces ({left}); }} outlet {{ type patch; faces ({right}); }}"
        patches += f" walls {{ type wall; faces ({top} {bottom}); }}"
    else:
        patches = (
            f"driven {{ type wall; faces ({top}); }} walls {{ type wall; faces ({left} {right} {bottom}); }}"
        )
    common = dictionaries(cells, "ascii")
    return common | {
        "system/blockMeshDict": f"""scale {side}; vertices ({corners}); boundary ({patches});
            blocks (hex (0 1 2 3 4 5 6 7) ({cells} {cells} 1) simpleGrading ({traits["grading"]} 1 1));""",
        "system/controlDict": f"""application icoFoam; startFrom startTime; startTime 0; stopAt endTime;
            deltaT {step:.3g}; endTime {_STEPS * float(f"{step:.3g}")}; purgeWrite 3; writeControl timeStep;
            writeInterval {traits["steps a frame"]}; writeFormat ascii; writePrecision {traits["digits"]};""",
        "system/fvSchemes": common["system/fvSchemes"]
        .replace("orthogonal", "corrected")
        .replace("divSchemes { default Gauss linear", f"divSchemes {{ default Gauss {traits['convection']}"),
        "system/fvSolution": common["system/fvSolution"].replace("nCorrectors 2;", _CORRECTORS),
        "constant/transportProperties": f"nu {nu};",
        "0/U": f"""dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0);
            boundaryField {{ walls {{ type noSlip; }} outlet {{ type zeroGradient; }}
                defaultFaces {{ type empty; }}
                driven {{ type fixedValue; value uniform ({driven} 0 0); }} }}""",
        "0/p": """dimensions [0 2 -2 0 0 0 0]; internalField uniform 0;
            boundaryField { "(walls|driven)" { type zeroGradient; } defaultFaces { type empty; }
                outlet { type fixedValue; value uniform 0; } }""",
    }


def _values(path: Path) -> Array:
    found = _VALUES.search(path.read_text())
    assert found, f"{path} has no values"
    return np.array(found[2].replace("(", " ").replace(")", " ").split(), dtype=float)


def flow(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    side, speed = 10 ** random.uniform(-1.5, 0.5, 2)
    nu = side * speed / random.uniform(5, 40)
    folder = TemporaryDirectory()
    case, driven = Path(folder.name), speed * plant.factor("boundary-value")
    write_files(case, _files(traits, side, speed, driven, nu * plant.factor("coefficient")))
    run(case, "blockMesh")
    run(case, "icoFoam")
    write_files(case, {"constant/transportProperties": f"nu {nu};"})

    places = np.indices((traits["cells"],) * 2).reshape(2, -1).T
    seed = int(random.integers(1 << 30))
    times = sorted(
        (path for path in case.glob("[0-9]*") if path.name != "0"), key=lambda path: float(path.name)
    )
    for time in times:
        velocity = plant.spoil(_values(time / "U").reshape(-1, 3)[:, :2], places, np.random.default_rng(seed))
        listed = "\n".join(f"({u:.{traits['digits']}g} {v:.{traits['digits']}g} 0)" for u, v in velocity)
        (time / "U").write_text(_VALUES.sub(rf"\1\n{listed}\n\3", (time / "U").read_text()))

    def check() -> Report:
        return check_result(folder.name, bc={"driven": {"U": [speed, 0, 0]}})

    pressure = _values(times[-1] / "p")
    return Solved(np.concatenate([velocity.ravel() / speed, (pressure - pressure.mean()) / speed**2]), check)


FAMILIES = (
    (
        Family(
            "openfoam",
            flow,
            {
                "flow": ("cavity", "channel"),
                "cells": (12, 20),
                "grading": (1, 2),
                "lean": (0, 0.25),
                "convection": ("linear", "upwind"),
                "digits": (6, 10),
                "steps a frame": (1, 5),
            },
            ("coefficient", "boundary-value", "scale", "bump", "noise"),
            0.02,
        ),
    )
    if shutil.which("icoFoam")
    else ()
)
