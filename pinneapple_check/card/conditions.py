"""Whether every boundary, and the start, has a condition that was checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pinneapple_check.card.claims import SOLUTION, Claim, Support
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.records import Check

_RULES = ("PC201", "PC202", "PC204", "PC205")


def conditions(spec: TargetSpec, checks: Sequence[Check]) -> Iterator[Claim]:
    judged = [check for check in checks if check.rule in _RULES]
    if not (judged or spec.physics or spec.equation):
        return
    held = sum(check.passed for check in judged)
    evidence = f"{held} of {len(judged)} checked conditions hold" if judged else "no bc or ic was checked"
    if not isinstance(spec, ModelSpec):
        text, bare = "Its declared boundary and initial conditions all hold", []
    else:
        text, bare = "Every face of its box has a condition that holds", _bare_faces(spec)
    if bare:
        evidence += f"; none is declared on {', '.join(bare)}"
    support = Support.VERIFIED if judged and held == len(judged) and not bare else Support.UNSUPPORTED
    yield Claim(
        "conditions",
        SOLUTION,
        text,
        support,
        evidence,
        decisive=False,
        unmet=bool(bare) or any(check.is_finding for check in judged),
    )


def _bare_faces(spec: ModelSpec) -> list[str]:
    partners = [each.periodic for fields in spec.bc.values() for each in fields.values() if each.periodic]
    planes = [where.replace(" ", "").lower().partition("=") for where in (*spec.bc, *partners)]
    bare = []
    for axis, declared in spec.domain.items():
        if axis not in ("x", "y", "z", "t") or not declared.range or declared.range[0] == declared.range[1]:
            continue
        places = [place for name, _, place in planes if name == axis]
        for end, position in zip(("min", "max"), declared.range, strict=True):
            is_free = axis == "t" and (end == "max" or bool(spec.ic))
            if not is_free and not any(place == end or _is_at(place, position) for place in places):
                bare.append(f"{axis}={end}")
    return bare


def _is_at(place: str, position: float) -> bool:
    try:
        return float(place) == position
    except ValueError:
        return False
