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
    yield long_log(solved(work, next(iter(STEADY))), work)
