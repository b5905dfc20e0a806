"""Pressures, tractions, forces, heat fluxes and films as what flows into the body."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pinneapple_check.errors import DeclarationError, Key
from pinneapple_check.expressions import Call, Expression, ExpressionError, Number, parse
from pinneapple_check.numerics.interface import Boundary, Condition, normal
from pinneapple_check.numerics.terms import ONE, ZERO, Variable
from pinneapple_check.numerics.terms.algebra import product, simplify, total
from pinneapple_check.numerics.terms.expansion import components
from pinneapple_check.units import unit

if TYPE_CHECKING:
    from pinneapple_check.config.target import BoundarySpec
    from pinneapple_check.targets.physics.problem import BoundProblem

STEFAN = 5.670374419e-8
_UNITS = {
    "pressure": "Pa",
    "traction": "Pa",
    "force": "N",
    "flux": "W/m2",
    "h": "W/(m2 K)",
    "emissivity": "1",
}


def amount_of(case: BoundProblem, entry: BoundarySpec, name: str, key: Key) -> list[Expression]:
    """By component, in the units of the parameters. Coordinates and fields in it are as they are stored."""
    amount, names, kind = getattr(entry, name), case.problem.names, case.problem.kind
    allowed = [
        _UNITS[name],
        *["N/m"] * (name == "force" and len(names.axes) == 2 and not case.problem.radius),
    ]
    if (
        amount.unit
        and kind
        and kind.is_structural
        and all(unit(amount.unit).powers != unit(each).powers for each in allowed)
    ):
        raise DeclarationError(
            f"{name} is in {amount.unit}, where a unit like {allowed[-1]} is needed", (*key, name)
        )
    try:
        return components(case.in_system(amount), names.as_stored, names.axes)
    except ExpressionError as error:
        raise DeclarationError(str(error), (*key, name)) from None


def loaded(
    case: BoundProblem, entry: BoundarySpec, boundary: Boundary, parts: Sequence[Variable], key: Key
) -> list[Condition]:
    names = case.problem.names
    length = own.factor if (own := names.field_table.unit_of(names.axes[0])) else 1.0
    name = next((each for each in ("pressure", "traction", "force") if getattr(entry, each)), None)
    if name is None:
        if len(parts) > 1:
            raise DeclarationError(
                f"{parts[0].field} is a vector: give it a pressure, a traction or a force", key
            )
        return [
            Condition(
                parts[0], boundary, "flux", product(Number(1 / length), _inflow(case, entry, parts[0], key))
            )
        ]
    if len(parts) < len(names.axes):
        raise DeclarationError(
            f"{parts[0].field} is a scalar: give it a flux, or a film with h and ambient", key
        )
    parts, given = (
        names.along_axes(parts, f"the field {parts[0].field}", key),
        amount_of(case, entry, name, key),
    )
    if name == "pressure" and len(given) > 1:
        raise DeclarationError("a pressure is one number: for a vector, write traction", key)
    if name == "pressure":
        given = [product(Number(-1.0), given[0], normal(axis)) for axis in names.axes]
    given = names.along_axes(given, f"the {name}", key)
    if name != "force":
        return [
            Condition(part, boundary, "flux", product(Number(1 / length), each))
            for part, each in zip(parts, given, strict=True)
        ]
    radius = case.problem.radius
    turn, weight = (2 * math.pi * radius.power, case.problem.weight) if radius else (1.0, ONE)
    area = case.calculus(parts).area(boundary, weight)
    share = Number(1 / (turn * (area or 1.0) * length ** len(names.axes)))
    return [
        Condition(part, boundary, "flux" if area else "point", product(share, each))
        for part, each in zip(parts, given, strict=True)
    ]


def _inflow(case: BoundProblem, entry: BoundarySpec, field: Variable, key: Key) -> Expression:
    def scalar(name: str) -> Expression:
        value, *more = amount_of(case, entry, name, key) if getattr(entry, name) else [ZERO]
        if more:
            raise DeclarationError(f"{name} is one number, and no vector", (*key, name))
        return value

    if entry.ambient is None:
        return scalar("flux")
    own = case.problem.names.unit(field)
    scale, zero = (own.factor, own.offset) if own else (1.0, 0.0)
    (_, ambient), *_ = case.declared(entry.ambient, [field], (*key, "ambient"))
    absolute = [Call("+", (product(Number(scale), each), Number(zero))) for each in (ambient, field)]
    stefan = Number(STEFAN / case.system.size(unit("W/(m2 K4)").powers))
    film = product(scalar("h"), Number(scale), Call("-", (ambient, field)))
    radiated = product(
        scalar("emissivity"), stefan, parse("a**4 - b**4").substitute(dict(zip("ab", absolute, strict=True)))
    )
    return simplify(total([scalar("flux"), film, radiated]))
