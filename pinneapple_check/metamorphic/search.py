"""The one search: examples and first samples, then rounds of strategies, until a violation is confirmed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.budget import SearchBudget
from pinneapple_check.metamorphic.claims import Counterexample, Objective
from pinneapple_check.metamorphic.confirmation import confirm, require_repeatable
from pinneapple_check.metamorphic.disturbance import Robustness, entry_by_entry
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.scales import GAP, REACH
from pinneapple_check.metamorphic.space import Space, rounded
from pinneapple_check.metamorphic.strategies import draws
from pinneapple_check.metamorphic.strategies.climbing import follow_gradient, mutate
from pinneapple_check.metamorphic.strategies.lines import own_axis, scan_lines
from pinneapple_check.metamorphic.strategies.sampling import (
    boundary,
    combinations,
    drawing,
    every_point,
    vertices,
)
from pinneapple_check.metamorphic.strategies.state import SearchState, Strategy
from pinneapple_check.streams import stream

FIRST_SAMPLES = 64
BUDGET = 20_000
ENUMERABLE = 10_000
HYPOTHESIS_EXAMPLES = 300


def climbers(probe: Probe) -> list[Strategy]:
    own = [Strategy(entry_by_entry, 1, explores=False)] if isinstance(probe.claim, Robustness) else []
    return [Strategy(mutate, 10, explores=False), Strategy(follow_gradient, 12, explores=False), *own]


def portfolio(probe: Probe) -> list[Strategy]:
    if combinations(probe.space) <= ENUMERABLE:
        return [Strategy(every_point, 1)]
    steps = own_axis(probe) is not None
    return [
        Strategy(vertices, 55),
        Strategy(drawing(draws.faces), 10),
        Strategy(drawing(draws.special_values), 8),
        Strategy(drawing(draws.decades), 7),
        Strategy(drawing(draws.round_numbers), 3),
        Strategy(drawing(draws.uniform), 6),
        Strategy(boundary, 5),
        Strategy(scan_lines, 60 if steps else 10),
        *climbers(probe),
    ]


class SearchResult(NamedTuple):
    counterexample: Counterexample | None
    """A confirmed violation."""
    closest: float
    """The largest measure that was no violation, or NaN if no trial had one."""
    hidden: float
    """The largest measure over the tolerance that was put down to noise."""
    noise: float
    """The noise in the measure at a usual sample, once that has been needed."""
    failed_examples: list[int]
    first_samples: Trials
    """Those that are uniform over the region."""


def search(probe: Probe, method: str = "guided", n: int = FIRST_SAMPLES) -> SearchResult:
    """`method` is "guided", "random" or "hypothesis", and `n` the count of first samples."""
    opening, owners, first = _open(probe, n, structured=method != "random")
    tolerance, scales = probe.claim.tolerance, probe.scales
    closest, hidden, counterexample = np.nan, 0.0, None
    for trials in rounds(probe, opening, method):
        if (trials.value > tolerance).any() and (counterexample := confirm(probe, trials)):
            break
        values = trials.value
        if trials.readings[
            REACH
        ].any():  # some came near the limit, and the noise may have been measured since
            each, raw = (
                scales.by_comparison(trials.readings),
                trials.readings[GAP] / scales.of_noise(trials.readings),
            )
            values = np.where(each > tolerance, np.nan, each)
            hidden = np.fmax(hidden, np.where((each == 0) & (raw > tolerance), raw, 0.0).max(axis=0))
        closest = np.fmax(closest, np.fmax.reduce(values, axis=None))
    noise = 0.0
    for column in np.flatnonzero(hidden):
        usual = (scales.round_off(opening.readings) / scales.of_noise(opening.readings))[:, column]
        noise = max(noise, float(np.median(usual[usual > 0])) if (usual > 0).any() else 0.0)
    broken = scales.violation(opening.readings[:, : len(owners)]) > tolerance
    failed = sorted(set(owners[broken].tolist()))
    return SearchResult(
        counterexample, float(closest), float(np.max(hidden)), noise, failed, opening.take(first)
    )


def rounds(probe: Probe, opening: Trials, method: str) -> Iterator[Trials]:
    yield opening
    if probe.budget.exhausted or not probe.names:
        return
    if method == "hypothesis":
        from pinneapple_check.metamorphic.strategies.hypothesis import hypothesis_trials

        yield from hypothesis_trials(probe, HYPOTHESIS_EXAMPLES)
    strategies = [Strategy(drawing(draws.uniform), 1)] if method == "random" else portfolio(probe)
    yield from SearchState(probe, opening).rounds(strategies)


def _open(probe: Probe, n: int, structured: bool) -> tuple[Trials, Array, Array]:
    """The opening trials, the example that each of the first ones comes from, and which set the scales.

    Corners and special values stand among the first samples, since a slow model may get no further.
    """
    space, points, first = probe.space, _first_samples(probe, n), np.ones(n, bool)
    examples, owners = _examples(probe, points)
    if structured:
        extra = draws.mixed(space, probe.random, 48)
        extra[::4] = _corners(probe, 12)  # in place of its uniform points
        extra = probe.region.pull(extra, 5)
        order = np.argsort(np.concatenate([np.arange(n), np.arange(len(extra))]), kind="stable")
        points, first = np.concatenate([points, extra])[order], order < n
    points, first = np.concatenate([examples, points]), np.concatenate([np.zeros(len(examples), bool), first])
    once, again = probe.evaluate(points[:1], first[:1]), probe.evaluate(points[:1])
    rest = probe.evaluate(points[1:], first[1:])
    if probe.claim.domain is not probe.claim.whole_domain:
        probe.survey()
    require_repeatable(probe, once.readings, again.readings)
    head = np.broadcast_to(once.readings, (len(rest.readings), 1, rest.readings.shape[2]))
    return probe.score(points, np.concatenate([head, rest.readings], axis=1)), owners, first


def _corners(probe: Probe, n: int) -> Array:
    shares = probe.random.random((n, len(probe.space)))
    return _plain(probe.space, np.where(probe.space.values, np.rint(shares), shares))


def _plain(space: Space, shares: Array) -> Array:
    """Points with long steps and few digits: for a slow model they may be the counterexample as they are."""
    points = space.at(np.where(space.tunings & space.log, shares**0.2, shares))
    digits = 3 + np.ceil(np.log10(np.maximum(np.abs(points) / np.maximum(space.span, 1e-300), 1)))
    inside = space.movable & ~space.discrete & (shares % 1 > 0)
    return space.fit(np.where(inside, rounded(points, np.minimum(digits, 17)), points), points)


def _first_samples(probe: Probe, n: int) -> Array:
    """Uniform over the region. Each axis has a stream of its own name, so all claims share their draws."""
    space, region = probe.space, probe.region
    count = n if region.share == 1 else int(n * min(2 / region.share, 32))
    points = _plain(
        space, np.array([stream(probe.seed, "first", name).random(count) for name in space.names]).T
    )
    return region.pull(points[np.argsort(~region.holds(points), kind="stable")[:n]], 5)


def _examples(probe: Probe, samples: Array) -> tuple[Array, Array]:
    """What an example leaves open, such as the size of a step, is filled from several samples."""
    space = probe.space
    points, owners = [np.empty((0, len(space)))], []
    for index, example in enumerate(probe.claim.examples):
        given = space.place(example)
        given = np.where(np.isnan(given) & (space.span == 0), space.low, given)
        filled = np.where(np.isnan(given), samples, given) if np.isnan(given).any() else given[None]
        if not len(inside := filled[probe.region.holds(filled)][:24]):
            raise DeclarationError(
                f"example {index + 1}, or its follow-up, is outside the domain: change or remove it"
            )
        points.append(inside)
        owners += [index] * len(inside)
    return np.concatenate(points), np.array(owners, int)


def worsen(probe: Probe, counterexample: Counterexample, rounds: int = 12) -> Counterexample:
    """Climb on from a violation, which is often found at the very edge of a fault."""
    start = probe.score(counterexample.point[None], counterexample.readings)
    state = SearchState(probe, start)
    state.worst = np.where(
        np.arange(len(state.best)) == np.argmax(start.signal[0, : len(probe.names)]), 0, np.inf
    )
    best, stale = start, 0
    for trials in islice(
        state.rounds(climbers(probe), largest=160), rounds if np.isfinite(start.value[0]) else 0
    ):
        values = np.where(np.isfinite(trials.value), trials.value, 0.0)
        stale = 0 if values.max() > 1.02 * best.value[0] else stale + 1
        if values.max() > best.value[0]:
            state.fresh = best = trials.take(np.argmax(values, keepdims=True))
        if stale == 3:
            break
    worse = confirm(probe, best) if best.value[0] > 1.01 * start.value[0] else None
    return worse if worse is not None and worse.alone else counterexample


def maximise(
    objective: Callable[[Columns], Any],
    domain: Domain,
    budget: int = BUDGET,
    seed: int = 0,
    *,
    name: str = "",
) -> tuple[dict[str, Array], float]:
    """The sample at which `objective`, a function of columns, is largest in a guided search; its value."""
    claim = Objective(name, objective, domain)
    with np.errstate(all="ignore"):
        search(Probe(claim, SearchBudget(budget), seed))
    return claim.best
