"""Small models with known physics, and a short way to check one relation."""

import runpy

import numpy as np

from pinneapple_check.metamorphic import check_relations
from tests.support import ROOT

SLAB = {"q": (1e3, 1e5), "L": (0.01, 0.1), "k": (1, 400), "T0": (250, 350)}
COOLER = {"kind": "monotonic", "input": "k", "direction": "decreasing"}
SAME_Q_L2 = {"kind": "invariant", "inputs": {"q": "4*q", "L": "L/2"}, "tol": 1e-9}
UNIT = {"x": (0, 1)}
RISES = {"kind": "monotonic", "input": "x", "direction": "increasing"}


def slab(q, L, k, T0):
    return {"T": T0 + q * L**2 / (8 * k)}


def unit_slip(q, L, k, T0):
    return slab(q, L, np.where(k > 200, k / 1000, k), T0)


def darcy_example(module):
    return runpy.run_path(str(ROOT / "examples" / "darcy" / f"{module}.py"))


def check(model, domain, relation, budget=4000, **options):
    (found,) = check_relations(model, [relation], domain, budget=budget, **options).checks
    return found


def replayed(model, found, side="input"):
    """The model's answer to one side of a counterexample, with no part of the checker in between."""
    sample = found.counterexample["input"] | found.counterexample[side]
    answer = model(**{name: np.array([value]) for name, value in sample.items()})
    return {name: values[0] for name, values in answer.items()}


class Counted:
    def __init__(self, model):
        self.model, self.batches = model, []

    def __call__(self, columns):
        self.batches.append(columns)
        return self.model(**columns)

    @property
    def rows(self):
        return sum(len(next(iter(batch.values()))) for batch in self.batches)

    def seen(self, name):
        return np.concatenate([batch[name] for batch in self.batches])
