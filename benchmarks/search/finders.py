"""The guided search and its peers. All are judged by the same evaluator, on the same count of model rows."""

from collections.abc import Iterable

import numpy as np

from benchmarks.search.faults import Case
from pinneapple_check.callables import as_model
from pinneapple_check.metamorphic import box_sampler, relations_from_spec
from pinneapple_check.metamorphic.budget import SearchBudget
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.search import search


def probe_for(case: Case, rows: int, seed: int) -> Probe:
    (relation,) = relations_from_spec([case.relation])
    claim = relation.on(as_model(case.model, list(case.domain)), box_sampler(case.domain))
    return Probe(claim, SearchBudget(rows), seed)


def guided(probe: Probe) -> bool:
    return search(probe).counterexample is not None


def uniform(probe: Probe) -> bool:
    return search(probe, "random").counterexample is not None


def _broken(probe: Probe, batches: Iterable[Trials]) -> bool:
    return any((trials.value > probe.claim.tolerance).any() for trials in batches)


def _set_scales(probe: Probe) -> bool:
    points = probe.space.at(probe.random.random((64, len(probe.space))))
    return _broken(probe, [probe.evaluate(points, np.ones(64, bool))])


def hypothesis(probe: Probe) -> bool:
    """`floats` with `target()` on the same signal, in runs of 2,000 examples."""
    from pinneapple_check.metamorphic.strategies.hypothesis import hypothesis_trials

    found = _set_scales(probe)
    while not (found or probe.budget.exhausted):
        found = _broken(probe, hypothesis_trials(probe, 2000))
    return found


def evolution(probe: Probe) -> bool:
    """SciPy's differential evolution on the same signal, vectorised, and restarted when it converges."""
    from scipy.optimize import differential_evolution

    found = _set_scales(probe)

    def loss(shares):
        nonlocal found
        trials = probe.evaluate(probe.space.at(shares.T))
        found = found or _broken(probe, [trials])
        return -np.maximum(trials.signal[:, 0], -1e30)

    while not (found or probe.budget.exhausted):
        differential_evolution(
            loss,
            [(0, 1)] * len(probe.space),
            popsize=max(3, 60 // len(probe.space)),
            callback=lambda intermediate_result: found or probe.budget.exhausted,
            vectorized=True,
            updating="deferred",
            polish=False,
            seed=probe.random,
        )
    return found


FINDERS = {
    "Guided": guided,
    "Uniform": uniform,
    "Hypothesis": hypothesis,
    "Differential evolution": evolution,
}
