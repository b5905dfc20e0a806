"""Solve the cases in rules/cases, which several rules' examples share. It needs Debian's `openfoam`:

python -m rules.make_flows
"""

import json
import re
import shutil
from pathlib import Path

from benchmarks.openfoam_case import run, write_files
from tests.openfoam import recipes as r

CASES = Path(__file__).with_name("cases")
MONITORS = """functions {
    forces { type forces; libs ("libforces.so"); patches (floor);
        rho rhoInf; rhoInf 1; CofR (0 0 0); log no; }
    probes { type probes; libs ("libsampling.so"); fields (p U); probeLocations ((1 0.6 0.05) (9 9 9)); } }"""


def steady(end, more=""):
    solution = r.solution()["system/fvSolution"].replace(
        "SIMPLE {", 'SIMPLE { residualControl { ".*" 1e-4; }'
    )
    files = r.hump(end) | r.control("simpleFoam", end, more=more) | r.duct("8 5 1", lean=0.3, bulge=0.25)
    return files | {"system/fvSolution": solution}


def turbulent():
    files = (
        steady(300)
        | r.duct("8 5 1", grading=1)
        | r.fluid(1e-4, "simulationType RAS;\nRAS { RASModel kEpsilon; turbulence on; }")
    )
    starts = {
        "k": (r.KINEMATIC_PRESSURE, 0.01, "kqR"),
        "epsilon": ("0 2 -3 0 0 0 0", 0.002, "epsilon"),
        "nut": (r.DIFFUSIVITY, 0.005, "nutk"),
    }
    for name, (dimensions, start, wall) in starts.items():
        ends = {"inlet": r.fixed(start), "outlet": r.FREE}
        ends = dict.fromkeys(ends, "type calculated; value uniform 0;") if name == "nut" else ends
        files[f"0/{name}"] = r.field(
            dimensions, start, **ends, wall=f"type {wall}WallFunction; value uniform {start};"
        )
    return files


def solve(name, files, edit=None):
    case = CASES / name
    write_files(case, files)
    run(case, "blockMesh")
    if edit:
        path = case / edit[0]
        path.write_text(re.sub(*edit[1:], path.read_text(), count=1))
        return case
    solver = re.search(r"application (\w+)", files["system/controlDict"])[1]
    log = re.sub(r"(?m)^(?:Date|Time|Host|PID|Case) +:.*\n", "", run(case, solver))
    (case / f"log.{solver}").write_text(log.replace(str(CASES), "."))
    return case


def measure(case, command, **patterns):
    """What OpenFOAM's own tools make of a case."""
    log = run(case, command)
    found = {name: float(re.search(pattern, log)[1]) for name, pattern in patterns.items()}
    (case / "measured.json").write_text(json.dumps(found) + "\n")


def main():
    for folder in (CASES, CASES.parent / "PC751/tangled"):
        shutil.rmtree(folder, ignore_errors=True)
    CASES.mkdir()
    solve("laminar", steady(300, MONITORS))
    solve("stopped-early", steady(12, MONITORS))
    solve("fast", steady(300) | r.duct("8 5 1", grading=1) | r.fluid(2e-5))
    solve("still", steady(2) | r.through_flow(inlet="(0 0 0)"))
    write_files(solve("edited", steady(300)), r.through_flow(inlet="(2 0 0)"))
    write_files(CASES / "edited", {"0/p": r.field(r.KINEMATIC_PRESSURE, 0, rest=r.FREE, inlet=r.fixed(0))})
    mesh = {
        "angle": r"non-orthogonality Max: (\S+)",
        "mean": r"average: (\S+)",
        "skewness": r"Max skewness = ([\d.]+)",
    }
    moved = ("constant/polyMesh/points", r"\(1 0.4 0\)", "(1.45 0.9 0)")
    measure(solve("../PC751/tangled", steady(2) | r.duct("8 5 1", grading=1), moved), "checkMesh", **mesh)
    case = solve("turbulent", turbulent())
    measure(case, "simpleFoam -postProcess -latestTime -func yPlus", floor=r"floor y\+ .*average = (\S+)")
    for name, step in (("small-steps", 0.05), ("large-steps", 0.4)):
        files = r.start_up("icoFoam", "Euler", step, 4 * step) | r.duct("8 5 1", lean=0.3, bulge=0.25)
        solve(name, files)
    for unused in ("*/*/uniform/functionObjects", "turbulent/postProcessing"):
        for path in CASES.glob(unused):
            shutil.rmtree(path)
    for path in [*CASES.glob("*/*/uniform/cumulativeContErr"), *CASES.glob("*/*/yPlus")]:
        path.unlink()


main()
