"""Run the benchmarks: `python -m benchmarks [AREA...] [--work FOLDER]`. Exit status 1 if a goal is missed."""

import argparse
import compileall
import importlib
import pkgutil
import sys
from pathlib import Path

HERE = Path(__file__).parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help="modules of this folder; all by default")
    parser.add_argument(
        "--work", type=Path, default=HERE.parent / "build" / "bench", help="kept between runs"
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(HERE.parent / "pinneapple_check", quiet=1)  # as pip does on installing
    names = options.areas or [each.name for each in pkgutil.iter_modules([str(HERE)]) if each.name[0] != "_"]
    missed = False
    print("| Run | Measured | Goal |\n|---|---|---|")
    for name in names:
        module = importlib.import_module(f"benchmarks.{name}")
        for row in module.rows(options.work.resolve()) if hasattr(module, "rows") else ():
            print(f"| {row.run} | {row.measured} | {row.goal}{'' if row.met else ': missed'} |", flush=True)
            missed |= not row.met
    return int(missed)


sys.exit(main())
