"""The built-in equations in the form that finite-volume solvers share.

storage * dt(f) + div(phi f) + pressure * grad(p) - div(diffusivity grad(f)) + source = 0
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.numerics.terms import ZERO, Equation
from pinneapple_check.numerics.terms.algebra import product, total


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
        if equation.physics in (None, "elasticity") or unknown is None or "other" in first:
            return None
        if convection and (convection.velocity is None or convection.velocity.component is None):
            return None
        pressure = None
        if pressure_gradient:
            if not (
                equation.physics == "incompressible-flow"
                and pressure_gradient.of
                and isinstance(pressure_gradient.factor, Number)
            ):
                return None
            pressure = pressure_gradient.of.field, pressure_gradient.factor.value
        diffusivity = product(Number(-1.0), diffusion.factor, diffusion.coefficient) if diffusion else ZERO
        if "stress" in first:
            given = equation.parameters
            diffusivity = given["nu"] if "nu" in given else Call("/", (given["mu"], given["rho"]))
        sources = [term for term in equation.terms if term.kind == "source"]
        return cls(
            equation,
            unknown.field,
            diffusivity,
            first["storage"].factor if "storage" in first else None,
            convection.velocity.field if convection and convection.velocity else None,
            pressure,
            [total(term.expression for term in sources if term.row == row) for row in range(equation.rows)],
        )

    @property
    def is_momentum(self) -> bool:
        return self.equation.physics == "incompressible-flow"

    @property
    def has_sources(self) -> bool:
        return any(each != ZERO for each in self.sources)

    def label(self, kind: str) -> str:
        """What findings call the terms of one kind."""
        diffusion = "viscous stress" if self.is_momentum else "diffusion"
        return {"storage": f"dt({self.unknown})", "diffusion": diffusion, "gradient": "pressure"}.get(
            kind, kind
        )
