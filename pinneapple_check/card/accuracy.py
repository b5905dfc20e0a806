"""A model's errors against the truth, beside those that its owner accepts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pinneapple_check.callables import Model
from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.card.claims import Claim, Support
from pinneapple_check.config.card import AcceptedError
from pinneapple_check.errors import CannotJudge, DeclarationError, nearest
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.records import Check, number, verdict
from pinneapple_check.rules.claims import VALIDATION
from pinneapple_check.targets.model import ModelTarget


class Evaluation:
    """A loaded model with what it is compared against."""

    def __init__(self, target: ModelTarget) -> None:
        self.target, self.card = target, target.spec.card

    @cached_property
    def truth(self) -> Model:
        return self.target.load_model(self.card.truth, ("card", "truth"))

    def draw(self, domain: Domain, *names: str) -> Columns:
        return domain.sample(min(self.target.spec.n_points, domain.batch), self.target.seed, "card", *names)

    @cached_property
    def samples(self) -> Columns:
        """Over the domain of use."""
        return self.draw(self.target.domain)

    @cached_property
    def answers(self) -> Columns:
        return self.target.model(self.samples)

    @cached_property
    def true_answers(self) -> Columns:
        return self.truth(self.samples)

    def errors(self, answers: Columns, true: Columns) -> list[Error]:
        return [
            _error(name, output(answers, name), output(true, name), accepted)
            for name, accepted in self.card.accepted_errors.items()
        ]


class Error(NamedTuple):
    output: str
    accepted: AcceptedError
    mean: float
    largest: float
    samples: int

    def check(self) -> Check:
        limit = self.accepted.rel or self.accepted.abs or 0.0
        message = (
            f"mean {amount(self.mean, self.accepted)}, largest {amount(self.largest, self.accepted)}, "
            f"on {self.samples:,} samples"
        )
        return verdict(self.mean <= limit, message, value=self.mean, tolerance=limit)


def output(columns: Mapping[str, Array], name: str) -> Array:
    if name not in columns:
        raise DeclarationError(f"there is no output '{name}'; {nearest(name, columns)}")
    return columns[name]


def amount(value: float, accepted: AcceptedError) -> str:
    return percent(value) if accepted.rel else number(value)


def percent(share: float) -> str:
    return f"{number(100 * share)} %" if share < 0.1 else f"{100 * share:,.0f} %"


def _error(name: str, predicted: Array, true: Array, accepted: AcceptedError) -> Error:
    """For a field, a sample's error and size are means over its entries."""
    if predicted.size != true.size:
        raise DeclarationError(f"{name} has the shape {predicted.shape[1:]}, and its truth {true.shape[1:]}")
    predicted, true = predicted.reshape(len(true), -1), true.reshape(len(true), -1)
    with np.errstate(all="ignore"):
        size = np.abs(true).mean(axis=1)
        known = np.isfinite(size)
        scale = np.where(size > 0, size, size[known].sum() / known.sum())  # a zero has no size of its own
        error = np.abs(predicted - true).mean(axis=1) / (scale if accepted.rel else 1)
    if 2 * known.sum() < len(known):
        raise CannotJudge(f"the true {name} is not finite for most samples: narrow the domain")
    if accepted.rel and not size[known].any():
        raise CannotJudge(f"the true {name} is zero throughout: accept an `abs` error, not a `rel` one")
    error = np.nan_to_num(error[known], nan=np.inf, posinf=np.inf)
    return Error(name, accepted, float(error.mean()), float(error.max()), len(error))


def accuracy(evaluation: Evaluation) -> Iterator[Claim]:
    card = evaluation.card
    errors = (
        {e.output: e for e in evaluation.errors(evaluation.answers, evaluation.true_answers)}
        if card.truth
        else {}
    )
    for name, accepted in card.accepted_errors.items():
        text = f"The mean error of {name} is within {amount(accepted.rel or accepted.abs or 0, accepted)}"
        if card.truth:
            claim = Claim.of(errors[name].check(), "accuracy", VALIDATION, text)
            yield claim._replace(evidence=f"{name}: {claim.evidence} against {card.truth}")
            continue
        output(evaluation.answers, name)
        if card.errors_source:
            evidence = f"not measured here; from {card.errors_source}"
            yield Claim("accuracy", VALIDATION, text, Support.INFERRED, evidence)
        else:
            evidence = "only stated: add card.truth to measure it, or card.errors-source to cite it"
            yield Claim("accuracy", VALIDATION, text, Support.UNSUPPORTED, evidence)
