"""The `card` table of a target: what its credibility card needs beyond the checks."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from pinneapple_check.config.values import PathText
from pinneapple_check.schema import Positive, Several, Table, one_of

FACTORS = ("code-verification", "solution-verification", "validation", "uncertainty", "applicability")


class AcceptedError(Table):
    """The mean absolute error of one output, in its own unit or relative to the true value."""

    abs: Positive | None = None
    rel: Positive | None = None

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.abs is None) == (self.rel is None):
            raise ValueError("give one of abs and rel, such as { rel = 0.02 }")
        return self


class Citation(Table):
    """Evidence from elsewhere, which a card can only repeat."""

    claim: str
    factor: Annotated[str, one_of(*FACTORS)]
    source: str = ""


class CardSpec(Table):
    accepted_errors: dict[str, AcceptedError] = {}
    truth: PathText | None = None
    errors_source: str = ""
    independent_reference: bool = False
    seeds: Several[PathText] = ()
    loss_weights: Several[PathText] = ()
    shift: Several[str] | None = None
    studies: Several[str] = ()
    cite: Several[Citation] = ()
    plateau: Positive = 0.05
    plateau_window: Annotated[float, Field(gt=0, le=1)] = 0.10

    @model_validator(mode="after")
    def _truth_has_limits(self) -> Self:
        if self.truth and not self.accepted_errors:
            raise ValueError("truth needs limits: add accepted-errors = { output = { rel = 0.02 } }")
        return self
