"""Values that nature rules out, or makes implausible. A name needs a fitting unit or company to count."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.fields.excess import Array, SampleRanges
from pinneapple_check.units import Unit, UnitError, unit

_PHASE = r"(?:[._]\w+)?"
_NAMES = {
    "temperature": rf"T{_PHASE}|(?i:(?:\w+[ _-])?(?:temp|temperature)|sst|tas|t2m)",
    "difference": r"(?i:.*(?:delta|diff|rise|drop|anomal|change|prime|fluct|pert|err|resid|std|rms|sigma|bias"
    r"|grad|excess|increment|offset|superheat|subcool|correct|relative|flux|source|adjoint|fraction.rate).*)",
    "density": rf"rho{_PHASE}|thermo:rho{_PHASE}|(?i:(?:mass[ _-]?)?density)",
    "k": rf"k{_PHASE}|(?i:tke|turb\w*[ _-]kinetic[ _-]energy)",
    "epsilon": rf"epsilon{_PHASE}|(?i:turb\w*[ _-]diss\w*[ _-]rate)",
    "omega": rf"omega{_PHASE}|(?i:specific[ _-]diss\w*[ _-]rate)",
    "viscosity": rf"(?:nu|mu)_?t?{_PHASE}|(?i:(?:\w+[ _-])?viscosity)",
    "phase": r"alpha\.\w+|(?i:vof|(?:\w+[ _-])?(?:volume|void|phase)[ _-]?fraction(?:[ _-]\w+)?)",
    "fraction": r"(?i:(?:\w+[ _-])?(?:mass|mole|molar|mixture)[ _-]?fraction(?:[ _-]\w+)*)",
    "share": r"Y_\w+|(?i:porosity|(?:liquid|water|gas|oil)[ _-]saturation|(?:\w+[ _-])?fraction)",
    "velocity": r"[uU]|[uvU]_?x|(?i:.*(?:velocity|momentum).*)",
    "pressure": r"p|(?i:.*pressure)",
    "energy": r"[eE]|(?i:.*energy)",
    "displacement": r"D|(?i:displacement)",
}
_CEILINGS = {
    "m/s": (1e5, "a speed"),
    "K": (1e9, "a temperature"),
    "Pa": (1e13, "a pressure or stress"),
    "m2/s2": (1e10, "a kinematic pressure or specific energy"),
    "kg/m3": (1e6, "a density"),
}
"""In SI, and far above engineering: 100 km/s, a fusion plasma, ten times the stiffest solid, and so on."""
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

    def widened(self, tolerance: Callable[[str], float]) -> tuple[float, float]:
        slack = max(map(tolerance, self.slack)) * (self.high - self.low) if self.slack else 0.0
        return self.low - slack, self.high + slack

    def broken(self, ranges: SampleRanges, tolerance: Callable[[str], float]) -> tuple[Array, Array]:
        """Which samples hold an impossible value, and the worst value of each. NaN is not impossible."""
        by, extreme = ranges.beyond(*self.widened(tolerance))
        at_the_end = self.strict & (ranges.least <= self.low)
        return (by > 0) | at_the_end, np.where(at_the_end, ranges.least, extreme)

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


def _is(kind: str, name: str) -> bool:
    return len(name) < 100 and bool(re.fullmatch(_NAMES[kind], name))


def names_a_difference(title: str) -> bool:
    """Whether a description such as "SST anomaly" lets a temperature or a density be negative."""
    return _is("difference", title[:99]) or bool(re.search("departure|deviation|tendency", title.lower()))


def physical_limit(
    name: str, unit_text: str | None, beside: Iterable[str] = (), meaning: str | None = None
) -> Limit | None:
    """The range of a quantity, if its name and its unit, or the names `beside` it, tell what it is."""
    if meaning in ("tracer", "difference") or _is("difference", name):
        return None
    kind = next((kind for kind in _NAMES if _is(kind, name)), None)
    kind = {"phase-fraction": "phase", "mass-fraction": "fraction"}.get(meaning or "", kind)
    if kind is None or kind in ("velocity", "pressure", "energy", "displacement"):
        return None
    own, others = known_unit(unit_text), [other for other in beside if other != name]

    def fits(*texts: str) -> bool:
        return own is not None and any(own.powers == unit(text).powers for text in texts)

    def among(*kinds: str) -> bool:
        return any(_is(each, other) for each in kinds for other in others)

    bare = unit_text is None
    turbulent = among("velocity", "viscosity") and (among("epsilon", "omega") if kind == "k" else among("k"))
    gas = among("velocity") and among("pressure") and among("energy", "temperature")
    if kind == "temperature" and own and fits("K"):
        return Limit(own.from_si(0.0), math.inf, "a temperature is above absolute zero", strict=True)
    if kind == "density" and (fits("kg/m3") or (bare and gas)):
        return Limit(0.0, math.inf, "a density is above 0", strict=True)
    if kind == "k" and (fits("m2/s2") or (bare and turbulent)):
        return Limit(0.0, math.inf, "turbulent kinetic energy is not negative")
    if (kind == "epsilon" and fits("m2/s3")) or (
        kind in ("epsilon", "omega") and turbulent and (bare or fits("1/s"))
    ):
        return Limit(0.0, math.inf, "a rate of turbulent dissipation is not negative")
    if kind == "viscosity" and (fits("m2/s", "Pa s") or (bare and among("k") and among("epsilon", "omega"))):
        return Limit(0.0, math.inf, "a viscosity is not negative")
    if kind in ("phase", "fraction", "share") and (fits("1") or (bare and kind != "share")):
        keys = ("fraction-slack", "phase-slack") if kind == "phase" else ("fraction-slack",)
        return Limit(0.0, own.from_si(1.0) if own else 1.0, "a fraction lies between 0 and 1", slack=keys)
    return None


def plausible_ceiling(name: str, unit_text: str | None) -> tuple[float, str] | None:
    """The largest plausible magnitude, in the unit of the values, and what it is the magnitude of."""
    if own := known_unit(unit_text):
        fitting = (found for text, found in _CEILINGS.items() if unit(text).powers == own.powers)
        return next(((own.from_si(ceiling), what) for ceiling, what in fitting), None)
    kinds = (kind for kind in ("velocity", "pressure", "temperature", "displacement") if _is(kind, name))
    return next(((UNITLESS_CEILING, f"a {kind} in any usual unit") for kind in kinds), None)


def plausible_floor(name: str, unit_text: str | None, beside: Iterable[str]) -> float | None:
    """What the largest value of a density must reach, in its unit. A gas that moves may be far thinner."""
    own = known_unit(unit_text)
    if not (own and _is("density", name) and own.powers == unit("kg/m3").powers):
        return None
    may_be_gas = any(_is(kind, other) for kind in ("velocity", "pressure", "temperature") for other in beside)
    return None if may_be_gas else own.from_si(_THINNEST)
