"""Whether parameters have the dimensions that their equations need."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms.algebra import addends, factors
from pinneapple_check.physics.problem import Problem
from pinneapple_check.units import si_name, unit

_NONE, _LENGTH, _TIME = np.zeros(7), np.eye(7)[1], np.eye(7)[2]
_PER = {"dt": _TIME, "lap": 2 * _LENGTH, **dict.fromkeys(("dx", "dy", "dz", "grad", "div"), _LENGTH)}
_KEEPING = ("neg", "abs", "mag", "transpose", "component")


class Dimension(NamedTuple):
    parameter: str
    found: str
    """The unit that it was given in."""
    needed: str
    fits: bool


def dimensions(problem: Problem, units: Mapping[str, str]) -> Iterator[Dimension]:
    """For each parameter in `units` whose dimension an equation settles."""
    fixed = dict(problem.kind.parameters) if problem.kind else {}
    if problem.built_in and "q" in fixed and problem.built_in.tree.names.isdisjoint({"k", "rho_cp", "cp"}):
        fixed["q"] = "K/s"  # beside alpha alone, a source is a rate of heating
    known = {name: np.array(unit(text).powers) for name, text in units.items()}
    for name, text in units.items():
        if fixed.get(name):
            yield Dimension(name, text, fixed[name], unit(fixed[name]).powers == unit(text).powers)
        elif needs := [each for law in problem.laws for each in _needs(name, law.tree, problem, known)]:
            fits = any(np.allclose(each, known[name]) for each in needs)
            yield Dimension(name, text, si_name(tuple(needs[0].tolist())), fits)


def _needs(name: str, tree: Expression, problem: Problem, known: Mapping[str, Array]) -> Iterator[Array]:
    """The powers that would make the parameter's term agree with each term that it is not in."""
    terms = addends(tree)
    others = [_powers(term, problem, known) for term in terms if name not in term.names]
    for term in (term for term in terms if name in term.names):
        without, once = (_powers(term, problem, {**known, name: trial}) for trial in (_NONE, _LENGTH))
        if without is not None and once is not None and (power := (once - without)[1]):
            yield from ((other - without) / power for other in others if other is not None)


def _powers(node: Expression, problem: Problem, known: Mapping[str, Array]) -> Array | None:
    """None where a unit is missing. A bare number may stand for any, unless a parameter is beside it."""
    names = problem.names
    if isinstance(node, Name):
        if node.name in known or node.name in names.parameters:
            return known.get(node.name)
        if names.has(node.name):
            return np.array(own.powers) if (own := names.unit(names.field(node.name)[0])) else None
        return _TIME if node.name == "t" else _LENGTH if node.name in names.axes else None
    if not isinstance(node, Call):
        return None
    number, rest = factors(node)
    if rest != [node]:
        parts = [found for each in rest if (found := _powers(each, problem, known)) is not None]
        bare = abs(number) != 1 and not node.names & known.keys()
        return None if bare or len(parts) < len(rest) else sum(parts, _NONE)
    first, last = (_powers(node.arguments[i], problem, known) for i in (0, -1))
    if node.function == "/":
        return None if last is None else -last
    if node.function in ("+", "-"):
        return last if first is None else first
    if first is None or node.function in _KEEPING:
        return first
    if node.function == "**" and isinstance(power := node.arguments[1], Number):
        return first * power.value
    if node.function == "dot":
        return None if last is None else first + last
    return first - _PER[node.function] if node.function in _PER else None
