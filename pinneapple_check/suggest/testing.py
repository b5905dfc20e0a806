"""Each guess is screened on a few samples, and then has to survive the guided search."""

from __future__ import annotations

import math
import time
from typing import Any, NamedTuple, cast

import numpy as np

from pinneapple_check.config import Declaration
from pinneapple_check.engine.checking import make_target
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.budget import SearchBudget
from pinneapple_check.metamorphic.checking import Effort, examine
from pinneapple_check.metamorphic.kinds import Relation, relations_from_spec
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.scales import GAP
from pinneapple_check.metamorphic.strategies.draws import uniform
from pinneapple_check.records import Check, Status, verdict
from pinneapple_check.suggest.guesses import Guess, guesses
from pinneapple_check.suggest.sketch import FirstLook, median
from pinneapple_check.suggest.structure import structure_guesses
from pinneapple_check.targets import Session
from pinneapple_check.targets.model import ModelTarget

PLAUSIBLE = 0.03
"""A guess is searched if its usual error is under this share of the effect of its inputs."""
_SCREENED = 24
_FEW = 0.1
_TIGHTEST = 1e-9
_FAINTEST_OFFSET = 1e-6


class Suggestion(NamedTuple):
    heading: str
    keys: dict[str, Any]
    check: Check

    @property
    def is_rare(self) -> bool:
        """Few samples break it, so the model probably is meant to keep it."""
        return bool(self.check.evidence.get("share", 0.0) <= _FEW)


class Suggestions(NamedTuple):
    target: str
    held: list[Suggestion]
    near_misses: list[Suggestion]
    untried: int = 0
    """Guesses for which `timeout` left no time."""


def suggest(declaration: Declaration[Any], seed: int | None = None) -> Suggestions:
    """Runs the model in this process."""
    plan = make_plan(declaration, seed=seed)
    target = cast(ModelTarget, make_target(declaration, Session(plan.seed, plan.rules)))
    target.load()
    deadline = time.monotonic() + 0.85 * target.seconds_left()
    held: dict[str, Suggestion] = {}
    near_misses: list[tuple[Guess, Check]] = []
    with np.errstate(all="ignore"):
        sketch = FirstLook(target.model, target.domain, target.seed)
        everything = [*guesses(sketch, target.spec.units), *structure_guesses(sketch)]
        plausible, untried = [], 0
        for guess in everything:
            if target.seconds_left() < 0.5 * target.timeout:
                untried += 1
            elif screened := _screened(target, guess):
                plausible.append(screened)
    for index, guess in enumerate(plausible):
        if (guess.implied_by and guess.implied_by <= held.keys()) or _only_of_ignored(guess, held):
            continue
        if (seconds := deadline - time.monotonic()) <= 0:
            untried += 1
            continue
        keys = guess.keys
        effort = Effort("guided", target.spec.budget, seconds / (len(plausible) - index), target.seed)
        effort = effort._replace(stochastic=bool(target.spec.stochastic))
        try:
            check = examine(_relation(target, keys), effort)
        except DeclarationError as error:
            check = verdict(False, f"{keys['name']}: {error}")
        if check.passed:
            held[keys["name"]] = Suggestion(guess.heading, _tightened(keys, check), check)
        elif check.status is Status.FAIL:
            near_misses.append((guess, check))
    shown = [
        Suggestion(guess.heading, guess.keys, check)
        for guess, check in near_misses
        if guess.expected or guess.excused_by not in ("always", *held)
    ]
    return Suggestions(target.spec.label, list(held.values()), shown, untried)


def _relation(target: ModelTarget, keys: dict[str, Any]) -> Relation:
    return relations_from_spec([keys])[0].on(target.model, target.domain, target.spec.units)


def _only_of_ignored(guess: Guess, held: dict[str, Suggestion]) -> bool:
    return bool(guess.about) and all(
        f"{guess.keys.get('output')}-ignores-{name}" in held for name in guess.about
    )


def _screened(target: ModelTarget, guess: Guess) -> Guess | None:
    """The guess with its tolerance, if it is worth a search."""
    try:
        probe = Probe(_relation(target, guess.keys), SearchBudget(target.spec.budget), target.seed)
        points = probe.region.pull(uniform(probe.space, probe.random, _SCREENED), 3)
        gaps = probe.evaluate(points, np.ones(_SCREENED, bool)).readings[GAP].max(axis=1)
    except DeclarationError:  # the guess does not fit the domain, or makes an input that the model refuses
        return None
    usual = median(gaps)
    if not ((probe.moved or not probe.claim.transforms) and usual <= PLAUSIBLE * guess.yardstick):
        return None
    keys = guess.keys
    share = usual / probe.scales.overall.max()
    if (
        keys["kind"] != "monotonic"
        and not probe.claim.exact
        and share > _FAINTEST_OFFSET
        and np.nanstd(gaps) < 0.01 * usual
    ):
        # The same error at every sample is an offset, which no tolerance should excuse.
        tolerance = min(
            keys.get("tol", Relation.default_tolerance), 10.0 ** math.floor(math.log10(share / 3))
        )
        return guess._replace(keys=keys | {"tol": tolerance}, expected=True)
    return guess


def _tightened(keys: dict[str, Any], check: Check) -> dict[str, Any]:
    """A relation that holds to round-off should be declared so. The margin is for other seeds."""
    if (
        keys["kind"] in ("monotonic", "continuous")
        or check.cut_short
        or None in (check.value, check.tolerance)
    ):
        return keys
    assert check.value is not None and check.tolerance is not None
    tolerance = 10.0 ** math.ceil(math.log10(max(30 * check.value, _TIGHTEST)))
    return keys | {"tol": tolerance} if tolerance < check.tolerance else keys
