"""Values that nature rules out, or makes implausible. A name needs a fitting unit or company to count."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.fields.excess import Array, SampleRanges
from pinneapple_check.fields.quantities import QuantityKind, kinds, kinds_named, names_a_difference
from pinneapple_check.units import Unit, UnitError, unit

UNITLESS_CEILING = 1e15
_THINNEST = 1e-7
"""In kg/m3. Any solid in t/mm3 is below it, and air only above 100 km."""


class Limit(NamedTuple):
    """In the unit of the values."""

    low: float
    high: float
    why: str
    strict: bool = False
    """`low` itself is impossible."""
    slack: tuple[str, ...] = ()
    """Keys of tolerances, of which the largest widens the range by that share."""
    undershoot: float = 0.0
    """The share of a sample's greatest value by which it may fall below `low`."""

    def widened(self, tolerance: Callable[[str], float]) -> tuple[float, float]:
        slack = max(map(tolerance, self.slack)) * (self.high - self.low) if self.slack else 0.0
        return self.low - slack, self.high + slack

    def broken(self, ranges: SampleRanges, tolerance: Callable[[str], float]) -> tuple[Array, Array]:
        """Which samples hold an impossible value, and the worst value of each. NaN is not impossible."""
        by, extreme = ranges.beyond(*self.widened(tolerance))
        at_the_end = self.strict & (ranges.least <= self.low)
        allowed = self.undershoot * np.nan_to_num(np.maximum(ranges.most, 0), posinf=0.0)
        return (by > allowed) | at_the_end, np.where(at_the_end, ranges.least, extreme)

    def distance(self, values: Any) -> Any:
        return np.maximum(self.low - values, values - self.high)


def known_unit(text: str | None) -> Unit | None:
    """Files hold all sorts of text as units. What is none counts as none."""
    spelling = (text or "").partition(" since ")[0]  # netCDF's "days since 2000-01-01"
    words_lowered = re.sub("[A-Za-z]{5,}", lambda word: word[0].lower(), spelling)  # "Kelvin", "METERS"
    for each in dict.fromkeys((spelling, words_lowered)) if spelling else ():
        with suppress(UnitError):
            return unit(each)
    return None


def _is_in(own: Unit | None, texts: Iterable[str]) -> bool:
    return own is not None and any(own.powers == unit(text).powers for text in texts)


def kind_of(
    name: str, unit_text: str | None, beside: Iterable[str] = (), meaning: str | None = None
) -> QuantityKind | None:
    """The quantity that a name means, where its unit or the names `beside` it bear that out."""
    if meaning in ("tracer", "difference") or names_a_difference(name):
        return None
    if not (named := (*kinds_named(meaning or ""), *kinds_named(name))):
        return None
    own, others = known_unit(unit_text), [other for other in beside if other != name]
    for kind in named:
        if _is_in(own, kind.units):
            return kind
        if kind.company is not None and (unit_text is None or (not kind.units and _is_in(own, ["1/s"]))):
            titles = {each.title for other in others for each in kinds_named(other)}
            if all(titles.intersection(group.split(", ")) for group in kind.company):
                return kind
    return None


def physical_limit(
    name: str, unit_text: str | None, beside: Iterable[str] = (), meaning: str | None = None
) -> Limit | None:
    """The range of a quantity, if its name and its unit, or the names `beside` it, tell what it is."""
    if not ((kind := kind_of(name, unit_text, beside, meaning)) and kind.sign):
        return None
    own = known_unit(unit_text) or unit("1")
    if kind.sign == "fraction":
        keys = ("fraction-slack", "phase-slack") if kind.title == "phase fraction" else ("fraction-slack",)
        return Limit(0.0, own.from_si(1.0), "a fraction lies between 0 and 1", slack=keys)
    is_strict = kind.sign == "positive"
    zero = "absolute zero" if _is_in(own, ["K"]) else "0"
    why = f"{kind.title} is above {zero}" if is_strict else f"{kind.title} is not negative"
    return Limit(own.from_si(0.0), math.inf, why, is_strict, undershoot=kind.undershoot)


def plausible_ceiling(name: str, unit_text: str | None) -> tuple[float, str] | None:
    """The largest plausible magnitude, in the unit of the values, and what it is the magnitude of."""
    if own := known_unit(unit_text):
        for kind in (*kinds_named(name), *kinds()):
            if kind.largest < math.inf and _is_in(own, kind.units[:1]):
                return own.from_si(kind.largest), kind.title if kind in kinds_named(name) else kind.units[0]
        return None
    usual = (kind for kind in kinds_named(name) if kind.role and not kind.undershoot)
    return next(((UNITLESS_CEILING, f"{kind.title} in any usual unit") for kind in usual), None)


def plausible_floor(name: str, unit_text: str | None, beside: Iterable[str]) -> float | None:
    """What the largest value of a density must reach, in its unit. A gas that moves may be far thinner."""
    if not (
        (kind := kind_of(name, unit_text)) and kind.title == "density" and (own := known_unit(unit_text))
    ):
        return None
    may_be_gas = any(each.role in ("U", "p", "T") for other in beside for each in kinds_named(other))
    return None if may_be_gas else own.from_si(_THINNEST)
