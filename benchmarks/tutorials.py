"""What the checker says of OpenFOAM's own tutorials. It needs Debian's `openfoam` and `openfoam-examples`."""

import gzip
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, check, cost
from benchmarks.openfoam_case import run
from pinneapple_check import run as run_checks

EXAMPLES = Path("/usr/share/doc/openfoam-examples/examples")
STEADY = {
    "incompressible/simpleFoam/pitzDaily": ["blockMesh"],
    "incompressible/simpleFoam/airFoil2D": [],
    "incompressible/simpleFoam/T3A": ["blockMesh"],
}
"""Tutorials that meet their own criterion within a minute, with the commands that mesh them."""
EARLY = 20
UNSTEADY = {
    "incompressible/pisoFoam/laminar/porousBlockage": ["blockMesh", "topoSet", "pisoFoam"],
    "compressible/rhoPimpleFoam/RAS/cavity": ["blockMesh", "rhoPimpleFoam"],
    "compressible/sonicFoam/RAS/prism": ["blockMesh", "sonicFoam"],
    "heatTransfer/buoyantBoussinesqPimpleFoam/BenardCells": ["blockMesh", "buoyantBoussinesqPimpleFoam"],
    "heatTransfer/buoyantPimpleFoam/hotRoom": ["blockMesh", "setFields", "buoyantPimpleFoam"],
}
"""Tutorials with porosity, buoyancy or a varying density, and the commands that run them."""
STEPS = 50


def unpacked(source: Path, target: Path) -> Path:
    """Debian compresses the longer files."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore_dangling_symlinks=True)
    for path in target.rglob("*.gz"):
        if not re.search(r"\.(stl|obj)\.gz", path.name):
            path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
            path.unlink()
    return target


def solved(work: Path, name: str, end: int | None = None) -> Path:
    """Without its function objects, some of which fail in Debian's build. An earlier run is reused."""
    if (case := work / f"tutorial-{Path(name).name}-{end or 'full'}").is_dir():
        return case
    draft = unpacked(EXAMPLES / name, work / "tutorial-draft")
    if (draft / "0.orig").is_dir():
        shutil.copytree(draft / "0.orig", draft / "0", dirs_exist_ok=True)
    with (draft / "system/controlDict").open("a") as control:
        control.write("#remove functions\n" + f"endTime {end}; writeInterval {end};\n" * bool(end))
    for command in STEADY[name]:
        run(draft, command)
    (draft / "log.simpleFoam").write_text(run(draft, "simpleFoam"))
    return draft.rename(case)


def stepped(work: Path, name: str) -> Path:
    """After `STEPS` of its own first time step, with the last ones written."""
    case = unpacked(EXAMPLES / name, work / "tutorial-steps")
    if (case / "0.orig").is_dir():
        shutil.copytree(case / "0.orig", case / "0", dirs_exist_ok=True)
    control = case / "system/controlDict"
    step = float(re.findall(r"(?m)^deltaT\s+(\S+);", control.read_text())[0])
    every_step = "adjustTimeStep no; writeControl timeStep; writeInterval 1; purgeWrite 3;"
    control.write_text(f"{control.read_text()}#remove functions\nendTime {STEPS * step}; {every_step}\n")
    for command in UNSTEADY[name]:
        run(case, command)
    return case


def equations(work: Path) -> Iterator[Row]:
    rules, checks = {"PC301": "momentum", "PC103": "energy"}, []
    for name in UNSTEADY:
        folder = stepped(work, name)
        checks += run_checks(
            paths=[folder], select=[*rules], cache=False, isolate=False, provenance=False
        ).checks
    for rule, title in rules.items():
        own = [each for each in checks if each.rule == rule]
        passed, found = sum(each.passed for each in own), sum(each.is_finding for each in own)
        measured = f"{passed} of {len(own)} pass, {found} with a finding"
        yield Row(f"Unsteady tutorials after {STEPS} steps, {title}", measured, "no finding", not found)


def flagged(folder: Path, *select: str) -> bool:
    report = run_checks(paths=[folder], select=select or None, cache=False, isolate=False, provenance=False)
    return bool(report.findings)


def long_log(case: Path, work: Path) -> Row:
    """The steps of a real log, numbered on until they fill 1 GB."""
    copy = unpacked(case, work / "tutorial-long-log")
    start, *steps = re.split(r"(?m)^Time = \d+$", (copy / "log.simpleFoam").read_text())
    with (copy / "log.simpleFoam").open("w") as log:
        log.write(start)
        for number in range(10**9 // len(steps[-2])):
            log.write(f"Time = {number + 1}{steps[min(number, len(steps) - 2)]}")
        log.write("End\n")
    short, long = (cost(check("."), each, statuses=(0, 1)) for each in (case, copy))
    shutil.rmtree(copy)
    measured = f"{long.seconds:.2f} s against {short.seconds:.2f} s with its own, {long.mebibytes:.0f} MiB"
    return Row("pitzDaily with a log of 1 GB", measured, "twice the time", long.seconds < 2 * short.seconds)


def rows(work: Path) -> Iterator[Row]:
    if not (EXAMPLES.is_dir() and shutil.which("simpleFoam")):
        yield Row("OpenFOAM's tutorials", "not measured: install openfoam and openfoam-examples", met=False)
        return
    stock = unpacked(EXAMPLES, work / "tutorials")
    found = [flagged(each.parent.parent, "PC207") for each in stock.rglob("system/controlDict")]
    yield Row("Tutorials as they lie, with PC207", f"{sum(found)} of {len(found)}", "0", not any(found))
    for title, end, goal in (("converged", None, 0), (f"stopped at {EARLY}", EARLY, len(STEADY))):
        count = sum(flagged(solved(work, name, end)) for name in STEADY)
        yield Row(
            f"Steady tutorials, {title}, with a finding",
            f"{count} of {len(STEADY)}",
            str(goal),
            count == goal,
        )
    yield from equations(work)
    yield long_log(solved(work, next(iter(STEADY))), work)
