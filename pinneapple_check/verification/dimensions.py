"""Dimensional homogeneity, and Buckingham's Pi groups."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.expressions import Call, Expression, Name, Number, parse_equation
from pinneapple_check.expressions.functions import COMPARISONS
from pinneapple_check.units import si_name, unit

_MOST_BASES = 5000
_COORDINATES = {"x": "m", "y": "m", "z": "m", "t": "s"}
_DERIVATIVES = {"dt": ("t", 1), "dx": ("x", 1), "dy": ("y", 1), "dz": ("z", 1)}
_DERIVATIVES |= {"grad": ("x", 1), "div": ("x", 1), "lap": ("x", 2)}
_POWERS = {"sqrt": 1 / 2, "cbrt": 1 / 3, "square": 2, "reciprocal": -1}
_OF_THE_FIRST = {*("neg", "abs", "absolute", "fabs", "mag", "component", "transpose", "mean", "sum")}
_OF_THE_FIRST |= {"flip", "roll", "rot90", "copysign"}
_ALIKE = {
    "+",
    "-",
    "%",
    "min",
    "max",
    "minimum",
    "maximum",
    "fmin",
    "fmax",
    "hypot",
    "clip",
    "vector",
    "where",
}
_RATIOS = {*COMPARISONS, "arctan2", "atan2", "sign", "//"}


class Group(NamedTuple):
    powers: dict[str, int]

    def __str__(self) -> str:
        """An expression, such as `rho*U*D/mu`."""
        above, below = (
            [name + f"**{abs(p)}" * (abs(p) > 1) for name, p in self.powers.items() if p * sign > 0]
            for sign in (1, -1)
        )
        divisor = f"({'*'.join(below)})" if len(below) > 1 else "".join(below)
        return "*".join(above) + (f"/{divisor}" if divisor else "")


class DimensionalAnalysis(NamedTuple):
    groups: list[Group]
    mismatches: list[str]
    """Where the equation's units disagree."""

    @property
    def consistent(self) -> bool:
        return not self.mismatches


def dimensional_analysis(
    units: Mapping[str, str], equation: str | None = None, *, repeating: Sequence[str] | None = None
) -> DimensionalAnalysis:
    """The dimensionless groups of the quantities in `units`, and whether `equation` is homogeneous in them.

    Each group is one quantity made dimensionless by the `repeating` ones. By default those are chosen to
    give the smallest powers, and to leave the first quantity in one group only. Unless `units` says
    otherwise, x, y and z are lengths and t is a time.

    Guarantees: a complete set of independent groups, with integer powers that share no factor.
    Assumes: every quantity that matters is listed, and a bare number other than 0 has no unit.
    Cannot see: a wrong number or sign, a missing term, or mm mixed with m.
    """
    if not units or not isinstance(units, Mapping):
        raise UsageError(f"units is {units or 'empty'}: give the units first, as in {{'U': 'm/s', 'L': 'm'}}")
    powers = {name: np.array(unit(str(text)).powers) for name, text in (_COORDINATES | dict(units)).items()}
    mismatches: list[str] = []
    if equation is not None:
        _dimension(parse_equation(equation), powers, mismatches)
    return DimensionalAnalysis(_groups({name: powers[name] for name in units}, repeating), mismatches)


def _groups(powers: Mapping[str, Floats], repeating: Sequence[str] | None) -> list[Group]:
    names = list(powers)

    def rank(some: Iterable[str]) -> int:
        return int(np.linalg.matrix_rank(np.array([0 * powers[names[0]], *(powers[name] for name in some)])))

    def group(name: str, basis: Sequence[str]) -> Group:
        matrix = np.array([powers[each] for each in basis]).reshape(len(basis), len(powers[name])).T
        exponents = np.linalg.lstsq(matrix, -powers[name])[0]
        exact = dict(
            zip((name, *basis), (Fraction(e).limit_denominator(360) for e in (1, *exponents)), strict=True)
        )
        multiple = math.lcm(*(each.denominator for each in exact.values()))
        return Group({each: int(exact[each] * multiple) for each in names if exact.get(each)})

    needed = rank(names)
    if repeating is None:
        spanning: list[str] = []  # one basis for certain, however early the search is cut off
        for name in (*names[1:], names[0]):
            spanning += [name] * (rank([*spanning, name]) > len(spanning))
        others = islice(combinations(names[1:], needed), _MOST_BASES)
        bases: list[Sequence[str]] = [spanning, *(basis for basis in others if rank(basis) == needed)]
    else:
        for name in (name for name in repeating if name not in powers):
            raise UsageError(f"repeating names '{name}', which has no unit; {nearest(name, names)}")
        if not len(repeating) == rank(repeating) == needed:
            raise UsageError(f"repeating must name {needed} quantities whose dimensions are independent")
        bases = [repeating]
    choices = ([group(name, basis) for name in names if name not in basis] for basis in bases)
    return min(choices, key=lambda groups: sum(abs(p) for each in groups for p in each.powers.values()))


def _dimension(node: Expression, powers: Mapping[str, Floats], mismatches: list[str]) -> Floats:
    """The powers of the base units. Zero fits any dimension, which NaN stands for."""
    none = 0 * powers["x"]
    if isinstance(node, Number):
        return none if node.value else none * np.nan
    if isinstance(node, Name):
        if node.name not in powers:
            raise UsageError(f"'{node.name}' has no unit: add it to units, with '1' if it is a pure number")
        return powers[node.name]
    assert isinstance(node, Call)
    function, parts = node.function, [(each, _dimension(each, powers, mismatches)) for each in node.arguments]
    first, last = parts[0][1], parts[-1][1]

    def require(wanted: Floats, some: Iterable[tuple[Expression, Floats]], reason: str) -> None:
        for part, found in some:
            if (np.abs(found - wanted) > 1e-9).any():
                mismatches.append(f"{part} has the unit {si_name(tuple(found))}, but {reason}")

    if function in _DERIVATIVES:
        coordinate, order = _DERIVATIVES[function]
        return first - order * powers[coordinate]
    if function in ("*", "dot", "/"):
        return first - last if function == "/" else first + last
    if function in _POWERS or function in _OF_THE_FIRST:
        return first * _POWERS.get(function, 1)
    if function in ("**", "pow", "power") and not node.arguments[1].names:
        return first * float(node.arguments[1].evaluate({}))
    if function in _ALIKE or function in _RATIOS:
        alike = parts[1:] if function == "where" else parts
        model, shared = next((part for part in alike if not np.isnan(part[1]).any()), alike[0])
        require(shared, alike, f"{model} has {si_name(tuple(shared))}")
        return none if function in _RATIOS else shared
    require(none, parts, f"{node} needs a pure number there")
    return none
