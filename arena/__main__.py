"""`python -m arena`: measure the rates of false alarms and escapes, then hunt for the worst of each."""

import multiprocessing
import os
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import click

from arena.cases import FRESH, Case, Family, Plant
from arena.hunt import loudest_correct, worst_escape
from arena.rates import ENOUGH, must_be_caught, tables, verdict, with_tables
from arena.trials import FAMILIES, Trial, drawn, judged, with_twin
from pinneapple_check.files import write_atomically
from pinneapple_check.report import render

PAGE = Path(__file__).resolve().parent.parent / "docs" / "accuracy.md"
_PROGRESS_EVERY = 50


@click.command(context_settings={"show_default": True})
@click.option("--family", type=click.Choice(list(FAMILIES)), multiple=True, help="Only these families.")
@click.option("--steps", type=click.IntRange(0), default=8, help="Of each adversary in each family.")
@click.option(
    "--cases", type=click.IntRange(0), default=ENOUGH, help="Correct ones, each with a faulty twin."
)
@click.option("--seed", type=click.IntRange(0), default=FRESH, help="Of the first case.")
@click.option("--show", is_flag=True, help="Only print the reports of that case and its twin.")
@click.option("--jobs", type=click.IntRange(1), help="Processes; by default one a core.")
@click.option(
    "--page",
    type=click.Path(exists=True, path_type=Path),
    help="Gets the tables; by default docs/accuracy.md, after a full run.",
)
def main(
    family: tuple[str, ...],
    steps: int,
    cases: int,
    seed: int,
    show: bool,
    jobs: int | None,
    page: Path | None,
) -> None:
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
    main()
