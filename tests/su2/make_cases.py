"""Solve the test cases with SU2, and pack them into cases.tar.xz.

    python -m tests.su2.make_cases [FOLDER]

It needs `SU2_CFD` (8.5, from conda-forge) on the path. With FOLDER, the solved cases are kept there.
"""

import cmath
import math
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.openfoam.make_cases import anonymous

ARCHIVE = Path(__file__).with_name("cases.tar.xz")
COMMON = {
    "MESH_FILENAME": "duct.su2",
    "MARKER_MONITORING": "( floor )",
    "NUM_METHOD_GRAD": "GREEN_GAUSS",
    "CFL_NUMBER": 50,
    "ITER": 2000,
    "CONV_RESIDUAL_MINVAL": -10,
    "HISTORY_OUTPUT": "( ITER, RMS_RES, DRAG, LIFT )",
    "OUTPUT_FILES": "( PARAVIEW )",
}
LIQUID = {
    "SOLVER": "INC_NAVIER_STOKES",
    "INC_NONDIM": "DIMENSIONAL",
    "INC_DENSITY_INIT": 900.0,
    "INC_VELOCITY_INIT": "( 0.5, 0, 0 )",
    "VISCOSITY_MODEL": "CONSTANT_VISCOSITY",
    "MU_CONSTANT": 2.0,
    "MARKER_HEATFLUX": "( floor, 0, roof, 0 )",
    "INC_INLET_TYPE": "VELOCITY_INLET",
    "MARKER_INLET": "( inlet, 300, 0.5, 1, 0, 0 )",
    "INC_OUTLET_TYPE": "PRESSURE_OUTLET",
    "MARKER_OUTLET": "( outlet, 0 )",
    "CONV_NUM_METHOD_FLOW": "FDS",
    "MUSCL_FLOW": "YES",
    "SLOPE_LIMITER_FLOW": "NONE",
    **COMMON,
}
GAS = {
    "SOLVER": "EULER",
    "MACH_NUMBER": 0.5,
    "AOA": 3,
    "MARKER_FAR": "( inlet, outlet, roof )",
    "MARKER_EULER": "( floor )",
    "CONV_NUM_METHOD_FLOW": "JST",
    "MUSCL_FLOW": "NO",
    **COMMON,
}
UNSTEADY = {
    "TIME_DOMAIN": "YES",
    "TIME_MARCHING": "DUAL_TIME_STEPPING-2ND_ORDER",
    "TIME_STEP": 0.01,
    "TIME_ITER": 4,
    "INNER_ITER": 20,
    "OUTPUT_WRT_FREQ": 1,
    "ITER": None,
}
HEATED = {
    "INC_NONDIM": "INITIAL_VALUES",
    "INC_ENERGY_EQUATION": "YES",
    "INC_TEMPERATURE_INIT": 300,
    "CONDUCTIVITY_MODEL": "CONSTANT_CONDUCTIVITY",
    "THERMAL_CONDUCTIVITY_CONSTANT": 500,
    "MARKER_HEATFLUX": "( roof, 20000 )",
    "MARKER_ISOTHERMAL": "( floor, 350 )",
}
TURBULENT = {
    "SOLVER": "RANS",
    "KIND_TURB_MODEL": "SA",
    "REYNOLDS_NUMBER": 100000,
    "REYNOLDS_LENGTH": 0.4,
    "REF_DIMENSIONALIZATION": "FREESTREAM_VEL_EQ_MACH",
    "AOA": 0,
    "MARKER_EULER": None,
    "MARKER_HEATFLUX": "( floor, 0 )",
}
CYLINDER = {
    "MACH_NUMBER": 0.2,
    "MARKER_FAR": "( roof )",
    "FREESTREAM_PRESSURE": 90000,
    "CONV_RESIDUAL_MINVAL": -6,
}
CASES = {
    "liquid": LIQUID,
    "stopped-early": LIQUID | {"ITER": 8},
    "scaled": LIQUID | {"INC_NONDIM": "INITIAL_VALUES", "TABULAR_FORMAT": "TECPLOT"},
    "gas": GAS | {"CONV_FIELD": "DRAG", "CONV_CAUCHY_ELEMS": 20, "CONV_CAUCHY_EPS": 1e-7},
    "unsteady": LIQUID | UNSTEADY,
    "heated": LIQUID | HEATED,
    "lukewarm": LIQUID
    | HEATED
    | {"INC_TEMPERATURE_INIT": 900, "THERMAL_CONDUCTIVITY_CONSTANT": 50, "CONV_RESIDUAL_MINVAL": -7},
    "turbulent": GAS | TURBULENT,
    "cylinder": GAS | CYLINDER,
}


def mesh(along=32, across=16, length=0.4, height=0.1):
    def node(i, j):
        return j * (along + 1) + i

    cells = [(i, j) for j in range(across) for i in range(along)]
    lines = ["NDIME= 2", f"NELEM= {len(cells)}"]
    lines += [f"9 {node(i, j)} {node(i + 1, j)} {node(i + 1, j + 1)} {node(i, j + 1)}" for i, j in cells]
    points = [(i * length / along, j * height / across) for j in range(across + 1) for i in range(along + 1)]
    lines += [f"NPOIN= {len(points)}", *(f"{x:.10g} {y:.10g}" for x, y in points), "NMARK= 4"]
    sides = {
        "inlet": [node(0, j) for j in range(across + 1)],
        "outlet": [node(along, j) for j in range(across + 1)],
        "floor": [node(i, 0) for i in range(along + 1)],
        "roof": [node(i, across) for i in range(along + 1)],
    }
    for name, nodes in sides.items():
        lines += [f"MARKER_TAG= {name}", f"MARKER_ELEMS= {len(nodes) - 1}"]
        lines += [f"3 {nodes[at]} {nodes[at + 1]}" for at in range(len(nodes) - 1)]
    return "\n".join(lines) + "\n"


def ring(around=32, outward=16):
    """Round a cylinder, the floor, to a far field at 50 radii, the roof."""
    lines = ["NDIME= 2", f"NELEM= {around * outward}"]
    edges = [(i, (i + 1) % around) for i in range(around)]
    for j in range(0, around * outward, around):
        lines += [f"9 {j + a} {j + around + a} {j + around + b} {j + b}" for a, b in edges]
    points = [
        cmath.rect(50 ** (j / outward), math.tau * i / around)
        for j in range(outward + 1)
        for i in range(around)
    ]
    lines += [f"NPOIN= {len(points)}", *(f"{z.real:.10g} {z.imag:.10g}" for z in points), "NMARK= 2"]
    for name, first in (("floor", 0), ("roof", around * outward)):
        lines += [f"MARKER_TAG= {name}", f"MARKER_ELEMS= {around}"]
        lines += [f"3 {first + a} {first + b}" for a, b in edges]
    return "\n".join(lines) + "\n"


def solve(folder, options, grid):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "duct.su2").write_text(grid)
    lines = (f"{key}= {value}\n" for key, value in options.items() if value is not None)
    (folder / "duct.cfg").write_text("% A plane duct\n" + "".join(lines))
    subprocess.run(["SU2_CFD", "duct.cfg"], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def main(work):
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name, options in CASES.items():
            solve(work / name, options, ring() if name == "cylinder" else mesh())
            archive.add(work / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder))
