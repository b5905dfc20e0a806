"""Whether every boundary, and the start, has a condition that was checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pinneapple_check.card.claims import SOLUTION, Claim, Support
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.records import Check

_RULES = ("PC201", "PC202", "PC204", "PC205")
_TIME = ("t", "time")


def conditions(spec: TargetSpec, checks: Sequence[Check]) -> Iterator[Claim]:
    judged = [check for check in checks if check.rule in _RULES]
    if not (judged or spec.physics or spec.equation):
        return
    held = sum(check.passed for check in judged)
    evidence = f"{held} of {len(judged)} checked conditions hold" if judged else "no bc or ic was checked"
    declared = [*(f"{name} on {where}" for where, names in spec.bc.items() for name in names), *spec.ic]
    gaps, bare = [], []
    if unchecked := [each for each in declared if each not in {check.subject for check in judged}]:
        gaps.append(f"no rule checked {', '.join(unchecked)}")
    if not isinstance(spec, ModelSpec):
        gaps.append("whether they cover the whole boundary was not measured")
    elif bare := _bare_faces(spec):
        gaps.append(f"none is declared on {', '.join(bare)}")
    elif not (axes := _axes(spec)) or (spec.where and spec.where.names & axes.keys()):
        gaps.append("its domain is no box in x, y, z and t, so what they cover was not measured")
    text, evidence = "Every boundary, and the start, has a condition that holds", "; ".join([evidence, *gaps])
    support = Support.VERIFIED if judged and held == len(judged) and not gaps else Support.UNSUPPORTED
    yield Claim(
        "conditions",
        SOLUTION,
        text,
        support,
        evidence,
        decisive=False,
        unmet=bool(bare) or any(check.is_finding for check in judged),
    )


def _axes(spec: ModelSpec) -> dict[str, tuple[float, float]]:
    """The range of each input that is a coordinate."""
    return {
        name: each.range
        for name, each in spec.domain.items()
        if name in ("x", "y", "z", *_TIME) and each.range and each.range[0] < each.range[1]
    }


def _bare_faces(spec: ModelSpec) -> list[str]:
    partners = [each.periodic for fields in spec.bc.values() for each in fields.values() if each.periodic]
    planes = [where.replace(" ", "").lower().partition("=") for where in (*spec.bc, *partners)]
    bare = []
    for axis, ends in _axes(spec).items():
        places = [place for name, _, place in planes if name == axis]
        for end, position in zip(("min", "max"), ends, strict=True):
            is_free = axis in _TIME and (end == "max" or bool(spec.ic))
            if not is_free and not any(place == end or _is_at(place, position) for place in places):
                bare.append(f"{axis}={end}")
    return bare


def _is_at(place: str, position: float) -> bool:
    try:
        return float(place) == position
    except ValueError:
        return False
