"""The two adversaries. Each climbs through a family's cases, changing one trait at a time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from arena.cases import FRESH, Case, Family, Plant, pick
from arena.faults import FAULTS
from arena.trials import Trial, judged
from pinneapple_check.streams import stream


def loudest_correct(family: Family, steps: int, seed: int) -> Trial:
    """The correct case that comes nearest to an error, or furthest past one."""

    def neighbour(best: Trial | None, random: np.random.Generator) -> Trial:
        return judged(_near(family, best, random))[0]

    return _climb(neighbour, lambda trial: trial.margin, steps, stream(seed, family.name, "alarms"))


def worst_escape(family: Family, steps: int, seed: int) -> Trial:
    """The most wrong result that gets no error, among the faults that a rule could see."""
    visible = [kind for kind in family.faults if FAULTS[kind].rules]

    def neighbour(best: Trial | None, random: np.random.Generator) -> Trial:
        plant = (
            best.plant
            if best and random.random() < 0.7
            else Plant(pick(visible, random), pick((-0.1, 0.1), random))
        )
        size = float(np.clip(plant.size * 2 ** random.uniform(-0.5, 1.5), -10, 10))
        return judged(_near(family, best, random), Plant(plant.kind, round(size, 4)))[0]

    def wrongness(trial: Trial) -> float:
        """A fault that is caught scores below every escape, and the less the more clearly it is caught."""
        return -trial.margin if trial.flagged else trial.change

    return _climb(neighbour, wrongness, steps, stream(seed, family.name, "escapes"))


def _climb(
    neighbour: Callable[[Trial | None, np.random.Generator], Trial],
    score: Callable[[Trial], float],
    steps: int,
    random: np.random.Generator,
) -> Trial:
    """The first third of the steps are random starts."""
    best = max((neighbour(None, random) for _ in range(steps // 3 + 1)), key=score)
    for _ in range(steps - steps // 3 - 1):
        best = max(neighbour(best, random), best, key=score)
    return best


def _near(family: Family, best: Trial | None, random: np.random.Generator) -> Case:
    if best is None:
        return Case.drawn(family, int(random.integers(FRESH)))
    name = pick(list(family.traits), random)
    return best.case._replace(traits={**best.case.traits, name: pick(family.traits[name], random)})
