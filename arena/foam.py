"""Laminar, turbulent and buoyant flows, solved by OpenFOAM where it is installed."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from arena.cases import Array, Family, Plant, Solved, Traits
from benchmarks.openfoam_case import dictionaries, run, write_files
from pinneapple_check import check_result
from pinneapple_check.records import Report

_VALUES = re.compile(r"(internalField\s+nonuniform\s+List<\w+>\s*\d+\s*\()(.*?)(\)\s*;)", re.DOTALL)
_STEPS = 20
_CORRECTORS = "nCorrectors 3; nNonOrthogonalCorrectors 2;"


def _mesh(traits: Traits, side: float, length: int = 1) -> str:
    """One face is `driven`. A cavity's is its lid, and any other flow has an `outlet` across from it."""
    cells, is_channel = traits["cells"], traits["flow"] != "cavity"
    lean = traits["lean"]
    corners = " ".join(
        f"({length * x + lean * y} {y} {z})" for z in (0, 0.1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    left, right, top, bottom = "(0 4 7 3)", "(1 2 6 5)", "(3 7 6 2)", "(0 1 5 4)"
    if is_channel:
        kind = "patch" if traits["flow"] == "channel" else "wall"
        patches = f"driven {{ type {kind}; faces ({left}); }} outlet {{ type {kind}; faces ({right}); }}"
        patches += f" walls {{ type wall; faces ({top} {bottom}); }}"
    else:
        patches = (
            f"driven {{ type wall; faces ({top}); }} walls {{ type wall; faces ({left} {right} {bottom}); }}"
        )
    return f"""scale {side}; vertices ({corners}); boundary ({patches});
        blocks (hex (0 1 2 3 4 5 6 7) ({cells} {cells} 1) simpleGrading ({traits["grading"]} 1 1));"""


def _files(traits: Traits, side: float, speed: float, driven: float, nu: float) -> dict[str, str]:
    common, step = dictionaries(traits["cells"], "ascii"), 0.3 * side / speed / traits["cells"]
    return common | {
        "system/blockMeshDict": _mesh(traits, side),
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

    time, velocity = _spoilt(case, "U", traits, plant, random)

    def check() -> Report:
        return check_result(folder.name, bc={"driven": {"U": [speed, 0, 0]}})

    pressure = _values(time / "p")
    return Solved(np.concatenate([velocity.ravel() / speed, (pressure - pressure.mean()) / speed**2]), check)


def _spoilt(
    case: Path, name: str, traits: Traits, plant: Plant, random: np.random.Generator, level: float = 0.0
) -> tuple[Path, Array]:
    """Plants the fault at every written time, and gives the last of them with its values."""
    places, seed = np.indices((traits["cells"],) * 2).reshape(2, -1).T, int(random.integers(1 << 30))
    times = sorted(
        (each for each in case.glob("[0-9]*") if each.name != "0"), key=lambda each: float(each.name)
    )
    for path in (time / name for time in times):
        values = _values(path).reshape(len(places), -1)[:, :2] - level
        values = plant.spoil(values, places, np.random.default_rng(seed))
        form = ("{:.#g}" if values.shape[1] == 1 else "({:.#g} {:.#g} 0)").replace("#", str(traits["digits"]))
        listed = "\n".join(form.format(*row) for row in values + level)
        path.write_text(_VALUES.sub(rf"\1\n{listed}\n\3", path.read_text()))
    return times[-1], values


def _field(dimensions: str, inside: Any, **patches: str) -> str:
    listed = " ".join(f"{name} {{ type {each}; value uniform {inside}; }}" for name, each in patches.items())
    return f"""dimensions [{dimensions}]; internalField uniform {inside};
        boundaryField {{ ".*" {{ type zeroGradient; }} defaultFaces {{ type empty; }} {listed} }}"""


def _simple(traits: Traits, plant: Plant, solver: str, files: dict[str, str]) -> TemporaryDirectory[str]:
    """A steady run to its `residualControl`, or one that ends the sooner, the larger the fault."""
    iterations = round(6 / abs(plant.size) ** 0.6) if plant.kind == "unconverged" else 3000
    shared = {
        "system/controlDict": f"""application {solver}; startFrom startTime; startTime 0; stopAt endTime;
            deltaT 1; endTime {iterations}; writeControl timeStep; writeInterval {iterations};
            writeFormat ascii; writePrecision {traits["digits"]};""",
        "system/fvSchemes": f"""ddtSchemes {{ default steadyState; }} gradSchemes {{ default Gauss linear; }}
            divSchemes {{ default bounded Gauss upwind; div((nuEff*dev2(T(grad(U))))) Gauss linear;
                div(phi,U) bounded Gauss {traits["convection"]}; }}
            interpolationSchemes {{ default linear; }} snGradSchemes {{ default corrected; }}
            laplacianSchemes {{ default Gauss linear corrected; }} wallDist {{ method meshWave; }}""",
        "system/fvSolution": """solvers {
                "(p|p_rgh)" { solver PCG; preconditioner DIC; tolerance 1e-9; relTol 0.01; }
                "(U|T|k|epsilon|omega)" { solver smoothSolver; smoother GaussSeidel;
                    tolerance 1e-9; relTol 0.1; } }
            SIMPLE { pRefCell 0; pRefValue 0; nNonOrthogonalCorrectors 1;
                residualControl { "(p|p_rgh|U|T|k|epsilon|omega)" 1e-5; } }
            relaxationFactors { fields { p 0.3; p_rgh 0.7; } equations { ".*" RELAX; } }""".replace(
            "RELAX", "0.7" if solver == "simpleFoam" else "0.3; T 0.7"
        ),
    }
    folder = TemporaryDirectory()
    write_files(case := Path(folder.name), shared | files)
    run(case, "blockMesh")
    log = run(case, solver)
    assert plant.kind or "solution converged" in log, f"{solver} did not converge"
    if traits["log"]:
        (case / f"log.{solver}").write_text(log)
    return folder


def turbulent(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """The entry of a channel, with wall functions."""
    side, speed = 10 ** random.uniform([-1.5, 0], [0.5, 1.5])
    nu, k = side * speed / 10 ** random.uniform(4.5, 5.5), 1.5 * (0.05 * speed) ** 2
    epsilon, fixed = 0.164 * k**1.5 / (0.07 * side), "fixedValue"
    inlet = f"({speed * plant.factor('boundary-value')} 0 0)"
    files = {
        "system/blockMeshDict": _mesh(traits, side, 20),
        "constant/transportProperties": f"transportModel Newtonian; nu {nu};",
        "constant/turbulenceProperties": f"""simulationType RAS;
            RAS {{ RASModel {traits["model"]}; turbulence on; }}""",
        "0/U": _field("0 1 -1 0 0 0 0", "(0 0 0)", walls="noSlip").replace(
            "walls {", f"driven {{ type fixedValue; value uniform {inlet}; }} walls {{"
        ),
        "0/p": _field("0 2 -2 0 0 0 0", 0, outlet=fixed),
        "0/k": _field("0 2 -2 0 0 0 0", k, driven=fixed, walls="kqRWallFunction"),
        "0/nut": _field(
            "0 2 -1 0 0 0 0", 0, driven="calculated", outlet="calculated", walls="nutkWallFunction"
        ),
    }
    if traits["model"] == "kEpsilon":
        files["0/epsilon"] = _field("0 2 -3 0 0 0 0", epsilon, driven=fixed, walls="epsilonWallFunction")
    else:
        files["0/omega"] = _field(
            "0 0 -1 0 0 0 0", epsilon / (0.09 * k), driven=fixed, walls="omegaWallFunction"
        )
    folder = _simple(traits, plant, "simpleFoam", files)
    time, velocity = _spoilt(Path(folder.name), "U", traits, plant, random)
    both = np.concatenate([velocity.ravel() / speed, _values(time / "p") / speed**2])
    return Solved(both, lambda: check_result(folder.name, bc={"driven": {"U": [speed, 0, 0]}}))


def thermal(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """A box between a hot wall and a cold one, at a Rayleigh number of 1,000 to 100,000."""
    side, rise, rayleigh = 10 ** random.uniform([-1.5, 0.5, 3], [0, 1.5, 5])
    speed = np.sqrt(9.81 * 3e-3 * rise * side)
    nu, hot = speed * side * np.sqrt(0.7 / rayleigh), 300 + rise * plant.factor("boundary-value")
    fluid = "transportModel Newtonian; beta 3e-3; TRef 300; Pr 0.7; Prt 0.85; nu {};"
    walls = ("driven", "outlet", "walls")
    files = {
        "system/blockMeshDict": _mesh(traits, side),
        "constant/transportProperties": fluid.format(nu * plant.factor("coefficient")),
        "constant/turbulenceProperties": "simulationType laminar;",
        "constant/g": "dimensions [0 1 -2 0 0 0 0]; value (0 -9.81 0);",
        "0/U": _field("0 1 -1 0 0 0 0", "(0 0 0)", **dict.fromkeys(walls, "noSlip")),
        "0/p_rgh": _field("0 2 -2 0 0 0 0", 0, **dict.fromkeys(walls, "fixedFluxPressure")),
        "0/alphat": _field("0 2 -1 0 0 0 0", 0),
        "0/T": _field("0 0 0 1 0 0 0", 300, outlet="fixedValue").replace(
            "outlet {", f"driven {{ type fixedValue; value uniform {hot}; }} outlet {{"
        ),
    }
    folder = _simple(traits, plant, "buoyantBoussinesqSimpleFoam", files)
    write_files(Path(folder.name), {"constant/transportProperties": fluid.format(nu)})
    time, heat = _spoilt(Path(folder.name), "T", traits, plant, random, 300)
    both = np.concatenate([heat.ravel() / rise, _values(time / "U") / speed])
    return Solved(both, lambda: check_result(folder.name, bc={"driven": {"T": 300 + rise}}))


_CASES = {"cells": (12, 20), "grading": (1, 2), "lean": (0, 0.25), "digits": (6, 10)}
_STEADY = _CASES | {"convection": ("linearUpwind grad(U)", "upwind"), "log": (False, True)}
_EDITS = ("scale", "bump", "noise")
FAMILIES = (
    Family(
        "openfoam",
        flow,
        _CASES | {"flow": ("cavity", "channel"), "convection": ("linear", "upwind"), "steps a frame": (1, 5)},
        ("coefficient", "boundary-value", *_EDITS),
        0.02,
    ),
    Family(
        "openfoam-turbulent",
        turbulent,
        _STEADY | {"flow": ("channel",), "model": ("kEpsilon", "kOmegaSST")},
        ("unconverged", "boundary-value", *_EDITS),
        0.015,
    ),
    Family(
        "openfoam-thermal",
        thermal,
        _STEADY | {"flow": ("box",), "lean": (0,)},
        ("unconverged", "coefficient", "boundary-value", *_EDITS),
        0.015,
    ),
) * bool(shutil.which("icoFoam"))
