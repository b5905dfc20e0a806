"""`python -m arena`: measure the rates of false alarms and escapes, then hunt for the worst of each."""

import multiprocessing
import os
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from arena.cases import FRESH, Case, Family, Plant
from arena.hunt import loudest_correct, worst_escape
from arena.rates import ENOUGH, must_be_caught, tables, verdict, with_tables
from arena.trials import FAMILIES, Trial, drawn, judged, with_twin
from pinneapple_check.errors import nearest
from pinneapple_check.files import write_atomically
from pinneapple_check.report import render

PAGE = Path(__file__).resolve().parent.parent / "docs" / "accuracy.md"
_PROGRESS_EVERY = 50


def main(
    family: Annotated[list[str] | None, typer.Option(help="Only these families.")] = None,
    steps: Annotated[int, typer.Option(min=0, help="Of each adversary in each family.")] = 8,
    cases: Annotated[int, typer.Option(min=0, help="Correct cases, each with a faulty twin.")] = ENOUGH,
    seed: Annotated[int, typer.Option(min=0, help="Of the first case.")] = FRESH,
    show: Annotated[bool, typer.Option(help="Only print the reports of that case and its twin.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes; by default one a core.")] = None,
    page: Annotated[
        Path | None,
        typer.Option(exists=True, help="Gets the tables; by default docs/accuracy.md, after a full run."),
    ] = None,
) -> None:
    for name in family or ():
        if name not in FAMILIES:
            raise typer.BadParameter(f"there is no family '{name}'; {nearest(name, FAMILIES)}")
    families = [FAMILIES[name] for name in family or FAMILIES]
    if show:
        for case in (Case.drawn(each, seed) for each in families):
            for plant in (Plant(), case.plant()):
                trial, solved = judged(case, plant)
                print(trial, render(solved.check(), "text", show_passed=True), sep="\n")
        return
    if not family and cases >= ENOUGH and seed >= FRESH:
        page = page or PAGE

    # The matrices are small, so the threads of one worker would only spin on the cores of the others.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        if done := _measured(pool, drawn(families, cases, seed)):
            command = f"python -m arena --cases {cases} --seed {seed} --steps 0"
            text = f"From `{command}`.\n\n{verdict(done)}\n\n{tables(done)}"
            print(text, flush=True)
            if page:
                write_atomically(page, with_tables(page.read_text(encoding="utf-8"), text))
                print(f"wrote {page}", file=sys.stderr)
        _hunt(pool, families if steps else [], steps, seed)


def _measured(pool: Executor, cases: list[Case]) -> list[Trial]:
    done: list[Trial] = []
    for count, (correct, twin) in enumerate(pool.map(with_twin, cases), start=1):
        done += [correct, twin]
        if correct.flagged:
            print(f"false alarm: {correct}", flush=True)
        elif correct.declined:
            print(f"not judged: {correct}", flush=True)
        if must_be_caught(twin) and not twin.flagged:
            print(f"escape: {twin}", flush=True)
        if count % _PROGRESS_EVERY == 0 or count == len(cases):
            print(f"{count} of {len(cases)} cases, up to {correct.case.family.name}", file=sys.stderr)
    return done


def _hunt(pool: Executor, families: list[Family], steps: int, seed: int) -> None:
    hunts = [
        [pool.submit(adversary, family, steps, seed) for adversary in (loudest_correct, worst_escape)]
        for family in families
    ]
    for loudest, escape in ([each.result() for each in pair] for pair in hunts):
        print(f"loudest correct case, at {loudest.margin:.2f} of an error: {loudest}")
        print(
            f"worst escape: {f'none in {escape.case.family.name}' if escape.flagged else escape}", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
