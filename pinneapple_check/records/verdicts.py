"""From a measure to a status, in one way for every rule."""

from __future__ import annotations

from typing import Any

from pinneapple_check.errors import Reason
from pinneapple_check.records.check import Check, Status


def number(value: float) -> str:
    """A measure as messages show it."""
    return f"{value:.3g}"


def verdict(holds: bool, message: str, **details: Any) -> Check:
    return Check(Status.PASS if holds else Status.FAIL, message, **details)


def not_run(message: str, reason: Reason = Reason.MISSING_DATA, **details: Any) -> Check:
    """`message` says why these data cannot settle the question, and what would."""
    return Check(Status.NOT_RUN, message, reason=reason, **details)


def judge(
    what: str,
    value: float,
    tolerance: float,
    *,
    noise: float = 0.0,
    detail: str = "",
    remedy: str = "store the fields on a finer mesh or with more digits",
    **details: Any,
) -> Check:
    """Compare a measure with its tolerance and with its own noise.

    A finding needs the measure above both. One that is over the tolerance but within the noise is
    `not_run`, with `remedy`. `what` names the measure ("residual of the heat equation"), `detail`
    says where it is worst, and `details` are further fields of the `Check`.
    """
    value, noise = float(value), float(noise)
    details.update(value=value, tolerance=tolerance)
    if noise:
        details["evidence"] = {**details.get("evidence", {}), "noise": noise}
    measured, limit = f"{what} is {number(value)}", f"the limit of {number(tolerance)}"
    if value != value:
        return not_run(f"{what} cannot be measured: the values are not all finite", **details)
    if value <= tolerance:
        return verdict(True, f"{measured}, within {limit}", **details)
    if value <= noise:
        message = f"{measured}, which noise of {number(noise)} may explain; {remedy}"
        return not_run(message, Reason.UNDER_RESOLVED, **details)
    return verdict(False, f"{measured}, over {limit}" + (f"; {detail}" if detail else ""), **details)
