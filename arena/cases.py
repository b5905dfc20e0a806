"""A case is a family, a choice for each of its traits and a seed. Its twin adds one fault."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.records import Report
from pinneapple_check.streams import stream

Array = NDArray[Any]
Traits = Mapping[str, Any]
FRESH = 7_000_000
"""The product is tuned on the seeds below this one, and measured on those from it on.

Once the cases of a run have guided a change, they are fresh no longer: move this past them.
"""


class Plant(NamedTuple):
    """A fault as a solver meets it. `size` has a sign, and is about the relative change of what it alters."""

    kind: str = ""
    size: float = 0.0

    def amount(self, kind: str) -> float:
        return self.size if kind == self.kind else 0.0

    def factor(self, kind: str) -> float:
        return float((1 + abs(self.amount(kind))) ** np.sign(self.size))

    def spoil(self, values: Array, places: Array, random: np.random.Generator) -> Array:
        """The faults of a stored field. `values` have no offset, and a row for each place."""
        typical = np.sqrt(np.mean(values**2))
        if self.kind == "bump":
            unit = (places - places.min(axis=0)) / np.ptp(places, axis=0)
            distances = np.linalg.norm(unit - random.uniform(0.25, 0.75, places.shape[1]), axis=1)
            bump = np.cos(np.pi / 2 * np.minimum(distances / 0.24, 1)) ** 4
            added = bump / (np.sqrt(np.mean(bump**2)) or 1.0)
            return np.asarray(values + self.size * typical * added.reshape(-1, *[1] * (values.ndim - 1)))
        noise = self.amount("noise") * random.normal(size=values.shape)
        return np.asarray(values * self.factor("scale") + typical * (self.amount("shift") + noise))


class Solved(NamedTuple):
    values: Array
    """The solution before it is stored, for measuring what a fault changed."""
    check: Callable[[], Report]


class Family(NamedTuple):
    name: str
    solve: Callable[[Traits, np.random.Generator, Plant], Solved]
    """Draws the problem from the generator first, so that a case and its twin pose the same one."""
    traits: Mapping[str, Sequence[Any]]
    faults: Sequence[str]
    share: float
    """Of the cases of a run."""


class Case(NamedTuple):
    family: Family
    traits: Traits
    seed: int

    @classmethod
    def drawn(cls, family: Family, seed: int) -> Case:
        traits = {
            name: pick(choices, stream(seed, family.name, name)) for name, choices in family.traits.items()
        }
        return cls(family, traits, seed)

    @classmethod
    def named(cls, family: Family, **traits: Any) -> Case:
        """With these traits, and the first choice for each of the others."""
        return cls(family, {name: choices[0] for name, choices in family.traits.items()} | traits, 0)

    def solve(self, plant: Plant = Plant()) -> Solved:  # noqa: B008
        return self.family.solve(self.traits, stream(self.seed, self.family.name), plant)

    def plant(self, number: int = 0) -> Plant:
        """A fault of a random kind, of a size from 2 % to 200 % either way."""
        random = stream(self.seed, self.family.name, "fault", number)
        size = 0.02 * 100 ** random.random() * pick((-1, 1), random)
        return Plant(pick(self.family.faults, random), round(size, 4))


def pick(choices: Sequence[Any], random: np.random.Generator) -> Any:
    return choices[random.integers(len(choices))]


def change(correct: Solved, faulty: Solved) -> float:
    """The relative L2 difference."""
    return float(np.linalg.norm(faulty.values - correct.values) / np.linalg.norm(correct.values))
