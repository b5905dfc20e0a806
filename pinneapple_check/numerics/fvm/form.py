"""The built-in equations in the form that finite-volume solvers share.

storage * dt(f) + div(phi f) + pressure * grad(p) - div(diffusivity grad(f)) + source = 0
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.numerics.algebra import product, total
from pinneapple_check.numerics.terms import ZERO, Equation


class Form(NamedTuple):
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
    def of(cls, equation: Equation) -> Form | None:
        """Nothing if the equation is not of this form, as when its velocity is not a stored vector."""
        first = {term.kind: term for term in reversed(equation.terms)}
        carried, spread, pushed = first.get("convection"), first.get("diffusion"), first.get("gradient")
        unknown = next((term.of for term in (carried, spread) if term and term.of), None)
        if equation.physics in (None, "elasticity") or unknown is None or "other" in first:
            return None
        if carried and (carried.velocity is None or carried.velocity.component is None):
            return None
        pressure = None
        if pushed:
            if not (
                equation.physics == "incompressible-flow" and pushed.of and isinstance(pushed.factor, Number)
            ):
                return None
            pressure = pushed.of.field, pushed.factor.value
        diffusivity = product(Number(-1.0), spread.factor, spread.coefficient) if spread else ZERO
        if "stress" in first:
            given = equation.parameters
            diffusivity = given["nu"] if "nu" in given else Call("/", (given["mu"], given["rho"]))
        sources = [term for term in equation.terms if term.kind == "source"]
        return cls(
            equation,
            unknown.field,
            diffusivity,
            first["storage"].factor if "storage" in first else None,
            carried.velocity.field if carried and carried.velocity else None,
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
        spread = "viscous stress" if self.is_momentum else "diffusion"
        return {"storage": f"dt({self.unknown})", "diffusion": spread, "gradient": "pressure"}.get(kind, kind)
