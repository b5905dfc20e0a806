"""Solve the test cases with OpenFOAM, and pack them into cases.tar.xz.

    python -m tests.openfoam.make_cases [FOLDER]

It needs Debian's `openfoam` (v1912). With FOLDER, the solved cases are kept there, and those that are
there already are not solved again.
"""

import json
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.openfoam_case import run, write_files
from tests.openfoam import recipes as r

ARCHIVE = Path(__file__).with_name("cases.tar.xz")

SCHEMES = {
    "linear": {"div": "Gauss linear"},
    "upwind": {"div": "bounded Gauss upwind"},
    "linearUpwindV": {"div": "bounded Gauss linearUpwindV grad(U)"},
    "LUST": {"div": "bounded Gauss LUST grad(U)"},
    "limitedLinear": {"div": "bounded Gauss limitedLinear 1"},
    "limitedLinearV": {"div": "bounded Gauss limitedLinearV 0.5"},
    "vanLeer": {"div": "bounded Gauss vanLeer"},
    "vanLeerV": {"div": "bounded Gauss vanLeerV"},
    "Minmod": {"div": "bounded Gauss Minmod"},
    "MUSCLV": {"div": "bounded Gauss MUSCLV"},
    "leastSquares": {"grad": "leastSquares"},
    "cellLimited": {"grad": "cellLimited leastSquares 0.7"},
    "limited": {"normal": "limited 0.2"},
    "uncorrected": {"normal": "uncorrected"},
    "orthogonal": {"normal": "orthogonal"},
    "QUICK": {"div": "bounded Gauss QUICK"},
}
SPLIT = {"system/decomposeParDict": "numberOfSubdomains 4; method simple; coeffs { n (2 2 1); }"}
CENTRES = ("postProcess -latestTime -func writeCellCentres", "postProcess -latestTime -func writeCellVolumes")
DARCY = "type DarcyForchheimer; d (200 -3 0); f (2 4 0);"
ROUGH = "nutkRoughWallFunction; Ks uniform 0.001; Cs uniform 0.5"
BOX = r.hump() | r.duct("6 4 4", lean=0.3, bulge=0.25, sides="wall") | r.fluid(0.05)

# The files of each case, and the commands before its solver and after it.
CASES = {
    "hump": (r.hump(), (), ()),
    **{f"scheme-{name}": (r.hump(**chosen) | r.fluid(0.06), (), ()) for name, chosen in SCHEMES.items()},
    "stopped-early": (r.hump(4), (), ()),
    "loose-pressure": (r.hump(40) | r.solution(pressure="tolerance 0.5;"), (), ()),
    "slip-roof": (r.hump() | r.through_flow("type slip;"), (), ()),
    "open-roof": (r.hump() | r.through_flow(r.fixed("(0 0.1 0)")), (), ()),
    "uniform": (
        r.hump()
        | r.duct()
        | {"0/U": r.field(r.VELOCITY, "(0 0 0)", rest="type slip;", inlet=r.fixed("(1 0 0)"), outlet=r.FREE)},
        (),
        (),
    ),
    "three-digits": (r.hump() | r.control("simpleFoam", 400, digits=3), (), ()),
    "binary": (r.hump() | r.control("simpleFoam", 400, form="binary"), (), ()),
    "gzip": (r.hump() | r.control("simpleFoam", 400, more="writeCompression on;"), (), ()),
    "decomposed": (r.hump() | SPLIT, (), ("decomposePar -latestTime -copyUniform", "rm -r 400")),
    "collated": (
        r.hump() | r.control("simpleFoam", 400, form="binary") | SPLIT,
        (),
        ("decomposePar -latestTime -copyUniform -fileHandler collated", "rm -r 400"),
    ),
    "warped": (BOX, (), CENTRES),
    "polyhedra": (BOX, ("polyDualMesh 60 -overwrite",), CENTRES),
    "turbulent": (r.turbulent(), (), ()),
    "turbulence-off": (r.turbulent(switch="off"), (), ()),
    "k-omega": (r.turbulent("kOmega", "nutUWallFunction"), (), ()),
    "realizable": (r.turbulent("realizableKE", ROUGH), (), ()),
    "spalding": (
        r.turbulent(
            "kEpsilon",
            "nutUSpaldingWallFunction",
            flow=r.start_up("pimpleFoam", "Euler", 0.02, 0.4, every=20),
        ),
        (),
        (),
    ),
    "turbulent-gas": (r.turbulent_gas("nutkWallFunction"), (), ()),
    "rough-gas": (r.turbulent_gas(ROUGH), (), ()),
    "refined": (r.hump() | r.duct("5 3 1"), ("refineMesh -overwrite",), ()),
    "renumbered": (r.hump() | r.duct("8 5 1"), ("renumberMesh -overwrite",), ()),
    "cavity": (r.cavity(), (), ()),
    "periodic": (r.periodic(), (), ()),
    "periodic-decomposed": (
        r.periodic() | SPLIT,
        (),
        ("decomposePar -latestTime -copyUniform", "rm -r 1500"),
    ),
    "swirl": (r.swirl(), (), ()),
    "euler": (r.start_up("icoFoam", "Euler", 0.01, 0.3), (), ()),
    "backward": (r.start_up("pimpleFoam", "backward", 0.02, 0.3, outer=20), (), ()),
    "crank-nicolson": (r.start_up("pimpleFoam", "CrankNicolson 0.9", 0.02, 0.3), (), ()),
    "large-steps": (r.start_up("pimpleFoam", "Euler", 0.25, 1), (), ()),
    "far-apart": (r.start_up("icoFoam", "Euler", 0.01, 0.3, every=10), (), ()),
    "settling": (r.start_up("icoFoam", "Euler", 0.01, 0.24, nu=0.1, every=4), (), ()),
    "warming-far-apart": (
        r.conduction("Euler") | r.control("laplacianFoam", 8, 0.02, 5, more="purgeWrite 3;"),
        (),
        (),
    ),
    "pulsed": (r.pulsed(), (), ()),
    "just-stopped": (r.coasting(0.03, 0.01, 1), (), ()),
    "come-to-rest": (r.coasting(40, 0.1, 200), (), ()),
    "stalled": (r.hump(div="bounded Gauss MUSCL"), (), ()),
    "supersonic": (r.supersonic(), (), ()),
    "conduction": (r.conduction(), (), ()),
    "strip": (r.leaking_strip(), (), ()),
    "nearly-converged": (r.hump(15), (), ()),
    "conduction-stopped-early": (
        r.conduction()
        | r.control("laplacianFoam", 1)
        | {"system/fvSolution": r.solution(False)["system/fvSolution"].replace("1e-11", "0.1")},
        (),
        (),
    ),
    "two-materials": (r.two_materials(), ("setFields",), ()),
    "warming": (
        r.conduction("Euler") | r.control("laplacianFoam", 0.5, 0.02, 1, more="purgeWrite 2;"),
        (),
        (),
    ),
    "tracer": (r.tracer(), (), ()),
    "bracket": (r.bracket(), (), ()),
    "bracket-stopped-early": (r.bracket(1), (), ()),
    "sloshing": (r.sloshing("(-1 -1 -1) (0.7 0.6 1)"), ("setFields",), ()),
    "still-water": (r.sloshing("(-1 -1 -1) (3 0.5 1)"), ("setFields",), ()),
    "filling": (r.filling(), (), ()),
    "piston": (r.piston(), ("sed -i s/volScalarField/pointScalarField/ 0/pointMotionUx",), ()),
    "stirred": (r.stirred(), ("topoSet",), ()),
    "porous": (r.with_options(r.hump(2000), filter=r.porosity(DARCY)), ("topoSet",), ()),
    "porous-decomposed": (
        r.with_options(r.hump(2000), filter=r.porosity(DARCY)) | SPLIT,
        ("topoSet",),
        ("decomposePar -latestTime -copyUniform", "rm -r 2000"),
    ),
    "pushed": (
        r.with_options(
            r.hump(),
            fan=r.given("vector", "absolute", "U ((0.1 0.02 0) -0.02);"),
            screen=r.porosity("type powerLaw; C0 2; C1 1.5;"),
        ),
        ("topoSet",),
        (),
    ),
    "conduction-heated": (
        r.with_options(r.conduction(), heater=r.given("scalar", "specific", "T (60 -0.1);")),
        ("topoSet",),
        (),
    ),
    "rubbed": (
        r.with_options(r.heated(), friction="type viscousDissipation;")
        | {
            "0/U": r.through_flow(inlet="(10 0 0)")["0/U"],
            "0/T": r.field(r.KELVIN, 300, rest=r.FREE, inlet=r.fixed(300)),
        },
        ("topoSet",),
        (),
    ),
    "single-frame": (r.single_frame(), (), ()),
    "thinning": (r.thinning(r.hump()), (), ()),
    "heated": (r.heated(), (), ()),
    "heated-stopped-early": (r.heated(12), (), ()),
    "heated-janaf": (r.heated(heat="janaf", energy="sensibleInternalEnergy"), (), ()),
    "heated-liquid": (r.heated(transport="const", state="rhoConst"), (), ()),
    "heated-inside": (
        r.with_options(
            r.heated(1500),
            heater=r.given("scalar", "absolute", "h (2000 0);"),
            screen=r.porosity("type fixedCoeff; alpha (2 -3 0); beta (1 1 1); rhoRef 1.2;"),
        ),
        ("topoSet",),
        (),
    ),
    "heated-held": (
        r.with_options(r.heated(), core="type fixedTemperatureConstraint; mode uniform; temperature 350;"),
        ("topoSet",),
        (),
    ),
    "heated-clipped": (
        r.with_options(r.heated(), cap="type limitTemperature; selectionMode all; min 200; max 320;"),
        ("topoSet",),
        (),
    ),
    "room": (r.room(), (), ()),
    "room-six-digits": (r.room(digits=6), (), ()),
    "room-boussinesq": (r.room("buoyantBoussinesqSimpleFoam"), (), ()),
    "room-at-rest": (
        r.warming_room()
        | {"0/T": r.field(r.KELVIN, 300, rest=r.FREE), **r.thermo(state="incompressiblePerfectGas")},
        (),
        (),
    ),
    "room-warming": (r.warming_room(), (), ()),
    "mixing": (r.mixing(), (), ()),
    "closed-tank": (r.closed_tank(), ("setFields",), ()),
    "conjugate": (
        r.conjugate()[0],
        ("topoSet", "splitMeshRegions -cellZones -overwrite", r.conjugate()[1]),
        (),
    ),
    "two-solids": (
        r.two_solids()[0],
        ("topoSet", "splitMeshRegions -cellZones -overwrite", r.two_solids()[1]),
        (),
    ),
}
MEASURED = ("hump", "warped", "polyhedra", "swirl")


def solve(case, files, before, after):
    write_files(case, files)
    solver = re.search(r"application (\w+)", files["system/controlDict"])[1]
    for step in ("blockMesh", *before, solver, *after):
        write_files(case, step) if isinstance(step, dict) else run(case, step)


def blank_path(case):
    """A collated block names the folder it was written in. Its length is part of the file's layout."""
    folder = bytes(case.resolve())
    for path in case.glob("processors*/**/*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(folder, b"." * len(folder)))


def measure(case):
    """What OpenFOAM's own tools make of a case."""
    log = run(case, "checkMesh -constant")
    names = ("Total volume", "Min volume", "Max volume", "Minimum face area", "Maximum face area")
    found = {name: float(re.search(rf"{name} = (\S+?)\.?\s", log)[1]) for name in names}
    for patch in ("inlet", "outlet"):
        log = run(case, f"postProcess -latestTime -func flowRatePatch(name={patch})")
        found[f"{patch} flux"] = float(re.search(r"of phi = (\S+)", log)[1])
        found[f"{patch} area"] = float(re.search(r"total area\s*= (\S+)", log)[1])
    shutil.rmtree(case / "postProcessing")
    (case / "measured.json").write_text(json.dumps(found, indent=1))


def anonymous(member):
    if Path(member.name).name in (
        "functionObjects",
        "sets",
        "cumulativeContErr",
        "pointProcAddressing",
        "faceProcAddressing",
    ):
        return None
    return member.replace(deep=False, mtime=0, uid=0, gid=0, uname="", gname="")


def main(work):
    for name, recipe in CASES.items():
        if not (work / name).exists():
            shutil.rmtree(draft := work / "draft", ignore_errors=True)
            solve(draft, *recipe)
            if name in MEASURED:
                measure(draft)
            blank_path(draft)
            draft.rename(work / name)
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name in CASES:
            archive.add(work / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder))
