"""From a measure to a status, in one way for every rule."""

from __future__ import annotations

from typing import Any, NamedTuple

from pinneapple_check.errors import Reason
from pinneapple_check.records.check import Check, Status

RESOLVED = 0.05
"""A field that agrees only to within more than this, beyond its tolerance, has not been judged."""
TOO_COARSE = 0.25
"""With this discretisation error, a solution of a scheme's equations says little of the declared ones."""


class Uncertainty(NamedTuple):
    """How much of a measure may be no fault of the result, by its cause."""

    round_off: float = 0.0
    discretisation: float = 0.0
    sampling: float = 0.0

    @property
    def total(self) -> float:
        return float(sum(self))


def number(value: float) -> str:
    """A measure as messages show it."""
    return f"{value:.3g}"


def verdict(holds: bool, message: str, **details: Any) -> Check:
    return Check(Status.PASS if holds else Status.FAIL, message, **details)


def not_run(message: str, reason: Reason = Reason.MISSING_DATA, **details: Any) -> Check:
    """`message` says why these data cannot settle the question, and what would."""
    return Check(Status.NOT_RUN, message, reason=reason, **details)


def is_outweighed(finding: Check, error: float) -> bool:
    """Whether the field is so near the solution that only a coarse mesh can have made this finding."""
    return error < 1e-3 * (finding.tolerance or 0.0)


def judge(
    what: str,
    value: float,
    tolerance: float,
    *,
    noise: float | Uncertainty = 0.0,
    resolved: float = 0.0,
    detail: str = "",
    remedy: str = "store the fields on a finer mesh or with more digits",
    **details: Any,
) -> Check:
    """Compare a measure with its tolerance and with its uncertainty, `noise`. Nothing is subtracted.

    A finding needs the measure above both. Between them, a measure passes as agreeing to its uncertainty if
    that exceeds the tolerance by `resolved` at most, and else it is `not_run`, with `remedy`. `what` names
    the measure, `detail` says where it is worst, and `details` are further fields of the `Check`.
    """
    causes = {"uncertainty": noise._asdict()} if isinstance(noise, Uncertainty) else {}
    value, noise = float(value), noise.total if isinstance(noise, Uncertainty) else float(noise)
    details.update(value=value, tolerance=tolerance)
    if noise:
        details["evidence"] = {**details.get("evidence", {}), "noise": noise, **causes}
    measured, limit = f"{what} is {number(value)}", f"the limit of {number(tolerance)}"
    if value != value:
        return not_run(f"{what} cannot be measured: the values are not all finite", **details)
    if value <= tolerance:
        return verdict(True, f"{measured}, within {limit}", **details)
    if value <= noise <= tolerance + resolved:
        sure = f"agrees to {number(100 * noise)} %, which is all that these data resolve"
        return verdict(True, f"{measured}, over {limit}; it {sure}", **details)
    if value <= noise:
        message = f"{measured}, which an uncertainty of {number(noise)} may explain; {remedy}"
        return not_run(message, Reason.UNDER_RESOLVED, **details)
    return verdict(False, f"{measured}, over {limit}" + (f"; {detail}" if detail else ""), **details)
