"""A cubic lid-driven cavity of any size, solved by OpenFOAM for two time steps."""

import inspect
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

ENVIRONMENT = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}


def write_files(case: Path, files: Mapping[str, str]) -> None:
    """Give each text its header. The class of a field follows from the form of its `internalField`."""
    for name, text in files.items():
        rank = "Vector" if "internalField uniform (" in text else "Scalar"
        kind = f"vol{rank}Field" if "internalField" in text else "dictionary"
        path = case / name
        path.parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}"
        path.write_text(f"{header}\n{inspect.cleandoc(text)}\n")


def run(case: Path, command: str) -> str:
    """Run one of OpenFOAM's programs, and give what it prints."""
    done = subprocess.run(shlex.split(command), cwd=case, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed in {case}:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def dictionaries(edge: int, form: str) -> dict[str, str]:
    step = 0.5 / edge
    return {
        "system/blockMeshDict": f"""
            vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));
            blocks (hex (0 1 2 3 4 5 6 7) ({edge} {edge} {edge}) simpleGrading (1 1 1));
            defaultPatch {{ name box; type wall; }}
            boundary (top {{ type wall; faces ((2 3 7 6)); }});""",
        "system/controlDict": f"""application icoFoam; startFrom startTime; startTime 0; stopAt endTime;
            deltaT {step:.6g}; endTime {2 * step:.6g};
            writeControl timeStep; writeInterval 1; writeFormat {form}; writePrecision 6;""",
        "system/fvSchemes": """ddtSchemes { default Euler; } interpolationSchemes { default linear; }
            gradSchemes { default Gauss linear; } divSchemes { default Gauss linear; }
            snGradSchemes { default orthogonal; } laplacianSchemes { default Gauss linear orthogonal; }""",
        "system/fvSolution": """PISO { pRefCell 0; pRefValue 0; nCorrectors 2; }
            solvers {
                U { solver PBiCGStab; preconditioner DILU; tolerance 1e-7; }
                p { solver GAMG; smoother DIC; tolerance 1e-7; relTol 0.05; }
                pFinal { solver GAMG; smoother DIC; tolerance 1e-7; }
            }""",
        "constant/transportProperties": "nu 0.01;",
        "0/U": """dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0);
            boundaryField { box { type noSlip; } top { type fixedValue; value uniform (1 0 0); } }""",
        "0/p": """dimensions [0 2 -2 0 0 0 0]; internalField uniform 0;
            boundaryField { wall { type zeroGradient; } }""",
    }


def cavity(work: Path, edge: int, form: str) -> Path:
    """The solved case of `edge` cubed cells in the format "ascii" or "binary". An earlier one is reused."""
    case = work / f"cavity-{edge}-{form}"
    if case.is_dir():
        return case
    draft = case.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    write_files(draft, dictionaries(edge, form))
    run(draft, "blockMesh")
    run(draft, "icoFoam")
    return draft.rename(case)
