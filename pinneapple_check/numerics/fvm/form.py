"""The built-in equations in the form that finite-volume solvers share.

storage * dt(f) + div(phi f) + pressure * grad(p) - div(diffusivity grad(f)) + source = 0
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.fields.polymesh_laws import Law
from pinneapple_check.numerics.fvm.snapshot import Derived
from pinneapple_check.numerics.terms import ONE, ZERO, Equation, Variable
from pinneapple_check.numerics.terms.algebra import factors, product, total


class TransportEquation(NamedTuple):
    equation: Equation
    unknown: str
    diffusivity: Expression
    storage: Expression | None
    velocity: str | None
    pressure: tuple[str, float] | None
    """Its field and its factor."""
    sources: Sequence[Expression]
    """By row."""
    sign: float = 1.0
    """-1 if the equation was typed with its sides the other way round."""
    law: Law | None = None
    """If it is the solver's own."""

    @classmethod
    def of_law(cls, law: Law) -> TransportEquation:
        pressure = Variable(law.pressure, law.pressure) if law.pressure else None
        return cls(
            Equation(law.title, (), True, {}, pressure),
            law.unknown,
            Derived(law.diffusivity) if law.diffusivity else ZERO,
            Derived(law.capacity) if law.capacity else ONE,
            law.velocity,
            (law.pressure, 1.0) if law.pressure else None,
            [ZERO] * (3 if pressure else 1),
            law=law,
        )

    @classmethod
    def of(cls, equation: Equation) -> TransportEquation | None:
        """Nothing if the equation is not of this form, as when its velocity is not a stored vector."""
        first = {term.kind: term for term in reversed(equation.terms)}
        convection, diffusion, pressure_gradient = (
            first.get("convection"),
            first.get("diffusion"),
            first.get("gradient"),
        )
        unknown = next((term.of for term in (convection, diffusion) if term and term.of), None)
        pushing = [term.of for term in equation.terms if term.kind == "gradient"]
        if convection and len(pushing) == equation.rows > 1 and len(set(pushing)) == 1:
            equation = equation._replace(pressure=pushing[0])  # continuity need not be typed beside it
        if (
            equation.is_solid
            or unknown is None
            or "other" in first
            or (equation.rows > 1 and not equation.pressure)
        ):
            return None
        lead = next(term for term in (convection, diffusion) if term)
        sign = -1.0 if (factors(lead.factor)[0] < 0) == (lead is convection) else 1.0
        if not (equation.is_built_in or _is_plain(equation, unknown)):
            return None
        if convection and (convection.velocity is None or convection.velocity.component is None):
            return None
        pressure = None
        if pressure_gradient:
            if not (
                equation.pressure and pressure_gradient.of and isinstance(pressure_gradient.factor, Number)
            ):
                return None
            pressure = pressure_gradient.of.field, sign * pressure_gradient.factor.value
        diffusivity = product(Number(-sign), diffusion.factor, diffusion.coefficient) if diffusion else ZERO
        if "stress" in first:
            given = equation.parameters
            diffusivity = given["nu"] if "nu" in given else Call("/", (given["mu"], given["rho"]))
        sources = [term for term in equation.terms if term.kind == "source"]
        return cls(
            equation,
            unknown.field,
            diffusivity,
            product(Number(sign), first["storage"].factor) if "storage" in first else None,
            convection.velocity.field if convection and convection.velocity else None,
            pressure,
            [
                total(product(Number(sign), term.expression) for term in sources if term.row == row)
                for row in range(equation.rows)
            ],
            sign,
        )

    @property
    def is_momentum(self) -> bool:
        return self.equation.pressure is not None

    @property
    def has_sources(self) -> bool:
        return any(each != ZERO for each in self.sources)

    def label(self, kind: str) -> str:
        """What findings call the terms of one kind."""
        diffusion = "viscous stress" if self.is_momentum else "diffusion"
        pressure = "pressure and buoyancy" if self.law and self.law.buoyant else "pressure"
        return {"storage": f"dt({self.unknown})", "diffusion": diffusion, "gradient": pressure}.get(
            kind, kind
        )


def _is_plain(equation: Equation, unknown: Variable) -> bool:
    """Whether typed terms are of one field, alike along every axis, and carried by a velocity alone."""
    by_kind: dict[str, set[tuple[Expression, Expression]]] = {}
    for term in equation.terms:
        number, rest = factors(product(term.factor, term.coefficient))
        if term.kind == "stress" or term.time_order > 1:
            return False
        if term.kind in ("storage", "convection", "diffusion") and (
            not term.of or term.of.field != unknown.field
        ):
            return False
        if term.kind == "convection" and (abs(number) != 1 or rest != [term.velocity]):
            return False
        if term.kind == "diffusion":
            by_kind.setdefault(f"{term.row}{term.axis}", set()).add((term.factor, term.coefficient))
    counted = [term for term in equation.terms if term.kind in ("storage", "diffusion")]
    axes = {term.axis for term in equation.terms} - {None, "t"}
    whole = len(by_kind) in (0, len(axes) * equation.rows) and len(axes) > 1
    once = len({(term.row, term.axis) for term in counted}) == len(counted)
    uniform = all(isinstance(term.factor, Number) for term in counted if term.kind == "diffusion")
    return whole and once and uniform and len(set().union(*by_kind.values())) < 2
