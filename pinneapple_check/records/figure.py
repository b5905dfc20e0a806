"""A picture of a check's evidence, as plain numbers. Only the HTML report draws it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

MAX_POINTS = 2500
"""Figures travel in JSON reports and the cache, so their makers thin them to this many points."""


class Curve(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: str = "line"  # or "dashed", "dots"


class Points(NamedTuple):
    """A map: a value at each of some places in a plane."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    value: Sequence[float]


class Mark(NamedTuple):
    label: str
    x: float
    y: float


class Figure(NamedTuple):
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve] = ()
    points: Points | None = None
    marks: Sequence[Mark] = ()
    log_x: bool = False
    log_y: bool = False

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Figure:
        return cls(**data)._replace(
            curves=[Curve(**curve) for curve in data["curves"]],
            points=Points(**data["points"]) if data["points"] else None,
            marks=[Mark(**mark) for mark in data["marks"]],
        )
