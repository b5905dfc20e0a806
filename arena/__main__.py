"""`python -m arena`: hunt for false alarms and escapes, then measure their rates."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from arena.cases import FRESH, Case, Plant
from arena.faults import FAULTS
from arena.hunt import loudest_correct, worst_escape
from arena.rates import LARGE, tables, with_tables
from arena.trials import FAMILIES, judged, trials
from pinneapple_check.errors import nearest
from pinneapple_check.files import write_atomically
from pinneapple_check.report import render

PAGE = Path(__file__).resolve().parent.parent / "docs" / "accuracy.md"


def main(
    family: Annotated[list[str] | None, typer.Option(help="Only these; the page is then left alone.")] = None,
    steps: Annotated[int, typer.Option(min=0, help="Of each adversary in each family.")] = 12,
    cases: Annotated[int, typer.Option(min=0, help="Correct cases, each with a faulty twin.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="Of the first case.")] = FRESH,
    show: Annotated[bool, typer.Option(help="Only print the reports of that case and its twin.")] = False,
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
    for each in families if steps else ():
        loudest = loudest_correct(each, steps, seed)
        print(f"loudest correct case, at {loudest.margin:.2f} of an error: {loudest}")
        escape = worst_escape(each, steps, seed)
        print(f"worst escape: {f'none in {each.name}' if escape.flagged else escape}", flush=True)

    done = []
    for trial in trials(families, cases, seed):
        done.append(trial)
        if not trial.plant.kind and trial.flagged:
            print(f"false alarm: {trial}", flush=True)
        elif trial.change >= LARGE and FAULTS[trial.plant.kind].rules and not trial.flagged:
            print(f"escape: {trial}", flush=True)
    if done:
        text = f"From `python -m arena --cases {cases} --seed {seed}`.\n\n{tables(done)}"
        print(text)
        if not family and cases >= 1000:
            write_atomically(PAGE, with_tables(PAGE.read_text(encoding="utf-8"), text))
            print(f"wrote {PAGE}", file=sys.stderr)


if __name__ == "__main__":
    typer.run(main)
