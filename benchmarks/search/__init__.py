"""What the search finds and what it costs. `python -m benchmarks.search` prints the table of finds."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.measure import Row
from benchmarks.search.faults import KINDS, plant
from benchmarks.search.finders import FINDERS, probe_for
from pinneapple_check.metamorphic import check_relations

SLAB = {"q": (1e3, 1e5), "L": (0.01, 0.1), "k": (1, 400), "T0": (250, 350)}
RELATIONS = [
    {"kind": "monotonic", "input": "k", "direction": "decreasing"},
    {"kind": "invariant", "inputs": {"q": "4*q", "L": "L/2"}},
    {"kind": "holds", "condition": "T > T0"},
]


def finds(finder: str, rows: int, seeds: Sequence[int]) -> list[int]:
    """For each kind of fault, how many of the seeds' faults the finder meets within `rows`."""
    with np.errstate(all="ignore"):
        return [
            sum(FINDERS[finder](probe_for(plant(kind, seed), rows, seed)) for seed in seeds) for kind in KINDS
        ]


def slab(q, L, k, T0):
    return {"T": T0 + q * L**2 / (8 * k)}


def own_cost(relation: dict) -> float:
    """The median CPU seconds of a whole search of 20,000 rows, on a model that costs next to nothing."""
    times = []
    for seed in range(9):
        start = time.process_time()
        (check,) = check_relations(slab, [relation], SLAB, seed=seed).checks
        times.append(time.process_time() - start)
        assert check.passed and check.evaluations > 19_990
    return float(np.median(times))


def rows(work: Path) -> Iterator[Row]:
    for relation in RELATIONS:
        seconds = own_cost(relation)
        yield Row(
            f"Search, {relation['kind']}, 20,000 rows", f"{1e3 * seconds:.0f} ms", "50 ms", seconds < 0.05
        )
    seeds = range(1000, 1020)
    share = sum(finds("Guided", 20_000, seeds)) / len(KINDS) / len(seeds)
    yield Row("Planted faults that guided search finds", f"{share:.0%}", "90%", share >= 0.9)
