"""How the rules that search a model share its `timeout`, and the model variants of PC401, PC403 and PC405."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pinneapple_check.errors import DeclarationError, Key, ModelFailure, PinneappleError
from pinneapple_check.records import Check
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import variant

if TYPE_CHECKING:
    from pinneapple_check.metamorphic.budget import Pace
    from pinneapple_check.metamorphic.checking import Effort
    from pinneapple_check.metamorphic.claims import SearchClaim
    from pinneapple_check.targets.model import ModelTarget

RESERVED = 0.15
"""The share of `timeout` that searches leave to the other rules."""


def _pacing(target: ModelTarget) -> tuple[Pace, Iterator[int]]:
    """With a count of the searches that have begun."""
    from pinneapple_check.metamorphic.budget import Pace

    return Pace(target.seconds_left()), itertools.count(1)


def next_effort(target: ModelTarget) -> Effort:
    """What the target's next search may spend: an equal part of the time that the earlier ones left."""
    from pinneapple_check.metamorphic.checking import Effort

    spec, rules = target.spec, set(target.session.rules)
    searches = {
        "PC303" if "PC303" in rules else "PC304": len(spec.relations),
        "PC401": len(spec.bounds),
        "PC403": 1,
        "PC405": len(spec.constraints),
        "PC605": sum(len(levels) > 1 for levels in spec.quantiles.values()),
        "PC606": spec.perturb is not None,
        "PC705": spec.agrees_with is not None,
    }
    pace, counter = target.derived(_pacing)
    begun = next(counter)
    total = max(begun, sum(count for id, count in searches.items() if id in rules))
    target.session.progress(begun - 1, total)
    left = target.seconds_left()
    seconds = max(left - RESERVED * target.timeout, RESERVED * left) / (total - begun + 1)
    return Effort(
        spec.search,
        spec.budget,
        seconds,
        target.seed,
        pace=pace,
        stochastic=bool(spec.stochastic),
        thorough=target.session.thorough,
    )


def searched(target: ModelTarget, key: Key, subject: str, make: Callable[[], SearchClaim]) -> Check:
    """The check on the claim that is declared at `key`, or on why it cannot be searched."""
    from pinneapple_check.metamorphic.checking import examine

    effort = next_effort(target)
    try:
        claim = make()
        check = examine(claim, effort, _preamble(target, claim))
    except PinneappleError as error:
        if isinstance(error, DeclarationError) and not error.key:
            error = DeclarationError(f"{subject}: {error}", key, error.notes)
        return fault(target, error, "" if isinstance(error, ModelFailure) else subject)
    return replace(check, subject=subject, location=target.locate(*key))


def _preamble(target: ModelTarget, claim: SearchClaim) -> list[str]:
    """Python that loads the models of a claim, when run beside the configuration."""
    from pinneapple_check.config.model import Command, Network
    from pinneapple_check.metamorphic.wording import preamble

    spec, sources = target.spec, {"model": target.spec.path}
    if any(caller.startswith("second") for caller in claim.callers):
        sources["second"] = spec.agrees_with
    sources = {
        name: {"command": source.arguments} if isinstance(source, Command) else source
        for name, source in sources.items()
    }
    sources |= {
        name: {key: value for key, value in source._asdict().items() if value}
        for name, source in sources.items()
        if isinstance(source, Network)
    }
    keys = {"inputs": spec.inputs, "outputs": spec.outputs, "call": spec.call, "std": spec.std}
    return preamble(sources, {**keys, "normalise": spec.normalise.model_dump(exclude_unset=True)})


@variant("PC401", on=["model"])
def model_out_of_bounds(target: ModelTarget) -> Iterator[Check]:
    from pinneapple_check.metamorphic.claims import Constraint, within

    for name, (low, high) in target.spec.bounds.items():
        make = partial(Constraint, f"bounds of {name}", target.model, target.domain, within(name, low, high))
        yield searched(target, ("bounds", name), name, make)


@variant("PC403", on=["model"])
def model_not_finite(target: ModelTarget) -> Iterator[Check]:
    from pinneapple_check.metamorphic.claims import Finite

    if target.spec.domain:
        check = searched(target, ("path",), "outputs", lambda: Finite("outputs", target.model, target.domain))
        yield replace(check, value=check.evidence.get("share", check.value))


@variant("PC405", on=["model"])
def model_constraint_broken(target: ModelTarget) -> Iterator[Check]:
    from pinneapple_check.metamorphic.claims import Constraint

    for index, condition in enumerate(target.spec.constraints):
        make = partial(Constraint, "constraint", target.model, target.domain, condition)
        yield searched(target, ("constraints", index), str(condition), make)
