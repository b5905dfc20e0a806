"""A cubic lid-driven cavity of any size, solved by OpenFOAM for two time steps."""

import os
import shutil
import subprocess
from pathlib import Path

ENVIRONMENT = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}


def dictionaries(edge: int, form: str) -> dict[str, tuple[str, str]]:
    """The class and the text of each file."""
    step = 0.5 / edge
    return {
        "system/blockMeshDict": (
            "dictionary",
            f"""vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));
            blocks (hex (0 1 2 3 4 5 6 7) ({edge} {edge} {edge}) simpleGrading (1 1 1));
            defaultPatch {{ name box; type wall; }}
            boundary (top {{ type wall; faces ((2 3 7 6)); }});""",
        ),
        "system/controlDict": (
            "dictionary",
            f"""application icoFoam; startFrom startTime; startTime 0; stopAt endTime;
            deltaT {step:.6g}; endTime {2 * step:.6g};
            writeControl timeStep; writeInterval 1; writeFormat {form}; writePrecision 6;""",
        ),
        "system/fvSchemes": (
            "dictionary",
            """ddtSchemes { default Euler; } interpolationSchemes { default linear; }
            gradSchemes { default Gauss linear; } divSchemes { default Gauss linear; }
            snGradSchemes { default orthogonal; } laplacianSchemes { default Gauss linear orthogonal; }""",
        ),
        "system/fvSolution": (
            "dictionary",
            """PISO { pRefCell 0; pRefValue 0; nCorrectors 2; }
            solvers {
                U { solver PBiCGStab; preconditioner DILU; tolerance 1e-7; }
                p { solver GAMG; smoother DIC; tolerance 1e-7; relTol 0.05; }
                pFinal { solver GAMG; smoother DIC; tolerance 1e-7; }
            }""",
        ),
        "constant/transportProperties": ("dictionary", "nu 0.01;"),
        "0/U": (
            "volVectorField",
            """dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0);
            boundaryField { box { type noSlip; } top { type fixedValue; value uniform (1 0 0); } }""",
        ),
        "0/p": (
            "volScalarField",
            """dimensions [0 2 -2 0 0 0 0]; internalField uniform 0;
            boundaryField { wall { type zeroGradient; } }""",
        ),
    }


def cavity(work: Path, edge: int, form: str) -> Path:
    """The solved case of `edge` cubed cells in the format "ascii" or "binary". An earlier one is reused."""
    case = work / f"cavity-{edge}-{form}"
    if case.is_dir():
        return case
    draft = case.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    for name, (kind, text) in dictionaries(edge, form).items():
        path = draft / name
        path.parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}"
        path.write_text(f"{header}\n{text}\n")
    for tool in ("blockMesh", "icoFoam"):
        subprocess.run([tool], cwd=draft, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    return draft.rename(case)
