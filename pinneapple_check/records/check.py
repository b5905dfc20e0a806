"""The record that everything which judges anything gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, NamedTuple

from pinneapple_check.errors import Reason
from pinneapple_check.records.figure import Figure

CRITICAL = 2
"""The weight of a check without whose pass nothing is APPROVED. A rule may give it to one of its checks."""


class Status(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    NOT_RUN = "not_run"


class Location(NamedTuple):
    """The line to change. In a report, `path` is relative to the working directory."""

    path: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Check:
    """One judgement. The engine fills in `rule`, `target`, `weight` and a missing `location`."""

    status: Status
    message: str
    subject: str = ""
    """The relation's name, else the field, patch or file: stable between runs, for baselines."""
    value: float | None = None
    """The measure. Larger is worse."""
    tolerance: float | None = None
    location: Location | None = None
    rule: str = ""
    target: str = ""
    evaluations: int | None = None
    """Model rows spent."""
    counterexample: Mapping[str, Any] | None = None
    """`input` and `output`; for a pair also `follow_up` (what changed) and `follow_up_output`."""
    evidence: Mapping[str, Any] = field(default_factory=dict)
    """Further numbers for programs: the worst place, the noise, the terms."""
    notes: Sequence[str] = ()
    """Further lines for people, shown under the finding."""
    figure: Figure | None = None
    weight: int = 1
    """In the score: 2 for a critical check, 0 for one that is left out."""
    cut_short: bool = False
    """A search ran out of time, so another run may see more."""
    baselined: bool = False
    reason: Reason | None = None
    """Of a check that did not run."""
    extent: Mapping[str, float] = field(default_factory=dict)
    """Sizes of a finding that grow with the fault where `value` may not, such as the share of places that
    fail, or the excess on each side. A baseline covers none that is larger, or new."""
    decisive: bool = True
    """Its pass is evidence enough for APPROVED, which a finite value or a sound unit is not."""
    cure: str = ""
    """What to do about a finding, where its message does not say."""

    @property
    def is_finding(self) -> bool:
        return self.status in (Status.FAIL, Status.WARN)

    @property
    def passed(self) -> bool:
        return self.status is Status.PASS

    @property
    def is_unjudged(self) -> bool:
        """It did not run, and no other rule answered its question."""
        return self.status is Status.NOT_RUN and self.weight > 0

    @property
    def critical(self) -> bool:
        return self.weight >= CRITICAL

    def to_json(self, strict: bool = True) -> dict[str, Any]:
        names = dict.fromkeys(("rule", "target", "subject", *(each.name for each in fields(self))))
        return {name: plain(getattr(self, name), strict) for name in names}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Check:
        values = {each.name: data[each.name] for each in fields(cls) if each.name in data}
        values["status"] = Status(data["status"])
        values["reason"] = Reason(data["reason"]) if data.get("reason") else None
        values["notes"] = tuple(data.get("notes", ()))
        values["location"] = Location(**data["location"]) if data.get("location") else None
        values["figure"] = Figure.from_json(data["figure"]) if data.get("figure") else None
        return cls(**values)


def plain(value: Any, strict: bool = True) -> Any:
    """`value` in the types of JSON: arrays become lists and, if `strict`, a non-finite number `None`."""
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) or not strict else None
    if hasattr(value, "_asdict"):
        return plain(value._asdict(), strict)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), strict)
    if isinstance(value, Mapping):
        return {str(key): plain(item, strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, strict) for item in value]
    return str(value)
