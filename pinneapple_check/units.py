"""Units as engineers and file formats spell them, on top of pint."""

from __future__ import annotations

import re
from functools import cache
from typing import Any, NamedTuple

from pinneapple_check.errors import DeclarationError

BASE_UNITS = {
    "[mass]": "kg",
    "[length]": "m",
    "[time]": "s",
    "[temperature]": "K",
    "[substance]": "mol",
    "[current]": "A",
    "[luminosity]": "cd",
}
MAX_LENGTH = 100
_MULTIPLE = re.compile(r"x ((?=[\d.]*[1-9])\d+(?:\.\d+)?(?:e[-+]\d\d)?) (.+)")
"""Of values that were divided by a reference, as in "x 0.005 m/s". A heading's `(300 K)` is no unit."""


class UnitError(DeclarationError):
    """Text that is no unit."""


class Unit(NamedTuple):
    """A value in this unit is `value * factor + offset` in SI."""

    factor: float
    offset: float
    powers: tuple[float, ...]
    """Of kg, m, s, K, mol, A and cd: two units measure the same thing when these are equal."""

    def to_si(self, value: Any) -> Any:
        return value * self.factor + self.offset

    def from_si(self, value: Any) -> Any:
        return (value - self.offset) / self.factor


@cache
def unit(text: str) -> Unit:
    """Read `m2/s`, `W m-2 K-1`, `W/m2K`, `Pa s`, `degC`, `1` and whatever else pint knows."""
    spelling = text.strip()
    if len(spelling) > MAX_LENGTH:
        raise UnitError(f"a unit may have {MAX_LENGTH} characters at most, unlike '{spelling[:20]}...'")
    if multiple := _MULTIPLE.fullmatch(spelling):
        return unit(multiple[2])._replace(factor=float(multiple[1]) * unit(multiple[2]).factor)
    respelt = _respell(spelling)
    if coherent := _coherent_powers(respelt):
        return Unit(1.0, 0.0, coherent)
    registry = _registry()
    try:
        parsed = registry.parse_units(_without_arithmetic(respelt))
        zero = registry.Quantity(0.0, parsed).to_base_units()
        factor, _ = registry.get_base_units(parsed)
        powers = tuple(float(parsed.dimensionality.get(name, 0)) for name in BASE_UNITS)
        return Unit(float(factor), float(zero.magnitude), powers)
    except Exception:  # pint's parser raises assertions and token errors as well as its own
        raise UnitError(f"unknown unit '{spelling}'; write it like m/s, W/(m2 K), Pa s, degC or 1") from None


def multiple_of(name: str, factor: float) -> str:
    return name if factor == 1 else f"x {factor:.9g} {name}"


def si_name(powers: tuple[float, ...]) -> str:
    """The SI unit with these powers of the base units, such as `m2 s-1`."""
    named = zip(BASE_UNITS.values(), powers, strict=False)
    return " ".join(name if power == 1 else f"{name}{power:g}" for name, power in named if power) or "1"


_COHERENT = {
    **{name: {name: 1} for name in BASE_UNITS.values()},
    "dimensionless": {},
    "1": {},
    "N": {"kg": 1, "m": 1, "s": -2},
    "Pa": {"kg": 1, "m": -1, "s": -2},
    "J": {"kg": 1, "m": 2, "s": -2},
    "W": {"kg": 1, "m": 2, "s": -3},
}
_FACTOR = re.compile(rf"({'|'.join(_COHERENT)})\b(?:\*\*(-?\d(?:\.\d+)?))?")
_PRODUCT = rf"\s*{_FACTOR.pattern}(?:(?:\s*\*\s*|\s+){_FACTOR.pattern})*\s*"


def _coherent_powers(text: str) -> tuple[float, ...] | None:
    """For a plain quotient of SI units, as most are. Loading pint would cost more than a small check."""
    if not re.fullmatch(rf"{_PRODUCT}(?:/\({_PRODUCT}\))?", text):
        return None
    powers = dict.fromkeys(BASE_UNITS.values(), 0.0)
    for sign, product in zip((1, -1), text.split("/"), strict=False):
        for name, power in _FACTOR.findall(product):
            for base, times in _COHERENT[name].items():
                powers[base] += sign * times * float(power or 1)
    return tuple(powers.values())


@cache
def _registry() -> Any:
    import pint

    try:
        return pint.UnitRegistry(cache_folder=":auto:")
    except Exception:  # the cache only saves time: a read-only home or a damaged file must not matter
        return pint.UnitRegistry()


_WHOLE = {
    "": "dimensionless", "-": "dimensionless", "1": "dimensionless", "%": "percent",
    "C": "degC", "c": "degC", "oC": "degC", "F": "degF", "f": "degF", "R": "degR",
    "M/S": "m/s", "KG/M3": "kg/m3",
}  # fmt: skip
_WORDS = {
    "Nm": "N m", "kNm": "kN m", "MNm": "MN m", "Nmm": "N mm", "Pas": "Pa s", "mPas": "mPa s", "Ns": "N s",
    "kgK": "kg K", "molK": "mol K", "Wm": "W m", "kgm": "kg m", "Jkg": "J kg", "kgkg": "kg kg", "Ks": "K s",
    "mil": "thou", "mils": "thou", "mb": "mbar", "mD": "millidarcy", "cfm": "(ft3/min)", "CFM": "(ft3/min)",
    "psia": "psi", "psig": "psi", "bara": "bar", "barg": "bar", "lbm": "lb",
    "k": "K", "w": "W", "j": "J", "n": "N", "kw": "kW", "KW": "kW", "kj": "kJ", "KJ": "kJ", "KN": "kN",
    "Kg": "kg", "KG": "kg", "MM": "mm",
}  # fmt: skip
"""What pint refuses, or takes for something else: Nm for a yarn count, mil for an angle."""
_ANY_CASE = {
    "pa": "Pa", "hpa": "hPa", "kpa": "kPa", "mpa": "MPa", "gpa": "GPa", "psi": "psi", "bar": "bar",
    "pascal": "Pa", "celsius": "degC", "centigrade": "degC", "fahrenheit": "degF", "kelvin": "K",
}  # fmt: skip
_THERMAL = re.compile(r"(?i:\b[km]?[wj]\b|btu|cal\b)|^1/|^C ?/ ?(?:s|min|h|hr|k?m)$")
"""In these compounds C and F are degrees, and in others coulombs and farads."""
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻·⋅", "0123456789-**")
_DEGREES = re.compile(r"(?:deg(?:rees?)?[ _]?|[°º] ?)(c|f|k)(?:elsius|ahrenheit|elvin)?\b", re.IGNORECASE)


def _without_arithmetic(text: str) -> str:
    """pint would work out 9**9**9**9. In a unit, a number is a small power or the 1 of 1/s."""
    rest = re.sub(r"(?<=[^\W\d]|\))\s*(\*\*|\^)\s*(-?\d(\.\d+)?|\(-?\d(/\d)?\))(?!\s*(\*\*|\^))", " ", text)
    if re.search(r"\*\s*\*|\^|(?<!\w)(?!1\b)\d", rest):
        raise ValueError(text)
    return text


def _respelt_word(word: str) -> str:
    return _WORDS.get(word) or (word if word == "mPa" else _ANY_CASE.get(word.lower(), word))


def _respell(text: str) -> str:
    """Rewrite the common shorthands in pint's grammar."""
    text = _DEGREES.sub(lambda match: "deg" + match[1].upper(), text.strip("[]").translate(_SUPERSCRIPTS))
    text = _WHOLE.get(text.strip(), text.strip())
    text = "1" + text if text.startswith("/") else text
    text = re.sub(r"(?<=[A-Za-z\d])[.-](?=[A-Za-z])", " ", text)
    text = re.sub(r"^ms(?=(\^|\*\*)?-[12]$)", "m s", text)
    text = re.sub(r"^(kg/\(?)ms\b", r"\1m s", text)
    text = re.sub(r"(?i)^([km]?[WJ]/\(?)(m|kg)([KC])\b", r"\1\2 \3", text)  # W/mK is not per millikelvin
    if _THERMAL.search(text):
        text = re.sub(r"(?<![A-Za-z])[CcFR](?![A-Za-z])", lambda mark: "deg" + mark[0].upper(), text)
    text = re.sub(r"[A-Za-z]+", lambda word: _respelt_word(word[0]), text)
    text = re.sub(r"(?<=[^\W\d])(?:\^|\*\*)?(-?\d(?:\.\d+)?)(?!O)", r"**\1 ", text)
    # In W/m2 K and J/kg K everything after a lone slash is below the line.
    above, slash, below = text.partition("/")
    return f"{above}/({below})" if slash and "/" not in below and "(" not in text else text
