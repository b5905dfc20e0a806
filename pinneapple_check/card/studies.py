"""Everything that a card measures beyond the rules. This runs in the model's worker process."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pinneapple_check.card import regions, stability
from pinneapple_check.card.accuracy import Evaluation, accuracy
from pinneapple_check.card.claims import Claim, Support
from pinneapple_check.config import Declaration
from pinneapple_check.engine.checking import make_target
from pinneapple_check.errors import CannotJudge, PinneappleError
from pinneapple_check.rules.claims import APPLICABILITY, SOLUTION, UNCERTAINTY, VALIDATION
from pinneapple_check.targets import Session
from pinneapple_check.targets.model import ModelTarget


def measure(declaration: Declaration[Any], seed: int) -> list[Claim]:
    target = make_target(declaration, Session(seed))
    studies: list[tuple[str, str, Callable[[], Iterable[Claim]]]] = [
        ("plateau", SOLUTION, partial(stability.plateau, target))
    ]
    if isinstance(target, ModelTarget) and target.spec.domain:
        target.load()
        evaluation = Evaluation(target)
        studies += [
            ("accuracy", VALIDATION, partial(accuracy, evaluation)),
            ("seeds", UNCERTAINTY, partial(stability.agreement, evaluation, "seeds")),
            ("loss-weights", UNCERTAINTY, partial(stability.agreement, evaluation, "loss-weights")),
            ("calibration", UNCERTAINTY, partial(stability.calibration, evaluation)),
            ("training-range", APPLICABILITY, partial(regions.coverage, evaluation)),
            ("shell", APPLICABILITY, partial(regions.shells, evaluation)),
            ("shift", APPLICABILITY, partial(regions.shifts, evaluation)),
        ]
    claims: list[Claim] = []
    for topic, factor, study in studies:
        try:
            claims += study()
        except PinneappleError as error:
            claims.append(failure(topic, factor, error))
    return claims


def failure(topic: str, factor: str, error: PinneappleError) -> Claim:
    """As with the rules, data that cannot settle a question are no fault, and a wrong declaration is one."""
    text = f"The {topic} study runs as declared"
    return Claim(topic, factor, text, Support.UNSUPPORTED, str(error), not isinstance(error, CannotJudge))
