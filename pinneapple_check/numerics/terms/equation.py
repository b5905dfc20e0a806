"""An equation as back ends see it: scalar terms, each with at most one outer derivative.

Parameters and units are already folded in. A term's expressions hold only numbers, the coordinates
`x y z t` and `Variable`s, all as the file stores them, and the derivatives `dx dy dz dt`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.expressions.functions import FUNCTIONS

DERIVATIVES = {"dx": "x", "dy": "y", "dz": "z", "dt": "t"}
ZERO, ONE = Number(0.0), Number(1.0)

Kind = Literal["storage", "convection", "diffusion", "stress", "gradient", "source", "other", "scale_only"]


@dataclass(frozen=True)
class Variable(Name):
    """A stored field or a model's output, or one component of it. `name` is like "T" or "U.x"."""

    field: str
    component: int | None = None


class Term(NamedTuple):
    """`factor * d(flux)/d(axis)`, or `factor * flux` where there is no axis.

    | kind | form |
    |---|---|
    | storage | `axis` is "t", applied `time_order` times |
    | convection | `flux = coefficient * of`, with the velocity in `coefficient` or in `factor` |
    | diffusion | `flux = coefficient * d(of)/d(axis)` |
    | stress | any other flux of first derivatives, such as one entry of a stress tensor |
    | gradient | `flux = of`, and nothing carries it |
    | source | no derivative at all |
    | scale_only | counts in the size of the terms and not in their sum |
    """

    label: str
    kind: Kind
    row: int
    """Which component of the equation it belongs to."""
    factor: Expression
    """A `Number` whenever the term is in divergence form."""
    axis: str | None
    flux: Expression
    of: Variable | None = None
    coefficient: Expression = ONE
    velocity: Variable | None = None
    """For convection by a stored field: its component along `axis`."""
    time_order: int = 0
    powers: Mapping[str, float] = {}
    """The term grows as this power of each of these parameters."""

    @property
    def expression(self) -> Expression:
        inner = self.flux
        for _ in range(max(self.time_order, 1) if self.axis else 0):
            inner = Call(f"d{self.axis}", (inner,))
        return Call("*", (self.factor, inner))


class Radius(NamedTuple):
    """The coordinate of a body of revolution: once for an axis, and twice for a sphere."""

    axis: str
    power: int


class Equation(NamedTuple):
    """In each row, the terms add up to zero."""

    name: str
    """As messages give it: "the heat equation"."""
    terms: tuple[Term, ...]
    is_built_in: bool = False
    parameters: Mapping[str, Expression] = {}
    """The declared ones that it uses, in SI."""
    pressure: Variable | None = None
    """The field that keeps the unknown free of divergence, which makes this a momentum equation."""
    weight: Expression = ONE
    """The power of the radius that all terms have been multiplied by."""
    states_source: bool = False
    """Its source was declared, if only as zero."""

    @property
    def rows(self) -> int:
        return 1 + max(term.row for term in self.terms)

    @property
    def time_order(self) -> int:
        return max(term.time_order for term in self.terms)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return variables(*(term.expression for term in self.terms))

    @property
    def in_divergence_form(self) -> bool:
        fluxes = [term for term in self.terms if term.axis not in (None, "t")]
        return bool(fluxes) and all(isinstance(term.factor, Number) for term in fluxes)

    @property
    def conserved(self) -> str | None:
        """The scalar field whose total only fluxes change."""
        stored = [term for term in self.terms if term.time_order]
        if self.rows > 1 or self.weight != ONE or not self.in_divergence_form or len(stored) != 1:
            return None
        field, factor = stored[0].flux, stored[0].factor
        is_plain = (
            self.time_order == 1 and isinstance(factor, Number) and all(term.axis for term in self.terms)
        )
        return field.field if is_plain and isinstance(field, Variable) and field.component is None else None

    @property
    def is_continuity(self) -> bool:
        """Whether it is the divergence of a stored vector, and no more."""
        return self.rows == 1 and all(term.kind in ("gradient", "scale_only") for term in self.terms)

    @property
    def is_solid(self) -> bool:
        """Whether it is the divergence of a stress, with no pressure and no flow."""
        kinds = {term.kind for term in self.terms}
        return self.rows > 1 and "stress" in kinds and not kinds & {"gradient", "convection"}

    def steady(self) -> Equation:
        return self._replace(terms=tuple(term for term in self.terms if term.kind != "storage"))


def variables(*expressions: Expression) -> tuple[Variable, ...]:
    nodes = (node for expression in expressions for node in expression.walk())
    return tuple(dict.fromkeys(node for node in nodes if isinstance(node, Variable)))


def materials(equation: Equation | None) -> tuple[Variable, ...]:
    """The stored fields in the coefficients of diffusion."""
    terms = equation.terms if equation else ()
    return variables(*(term.coefficient for term in terms if term.kind == "diffusion"))


def axis_of(node: Expression) -> str | None:
    """The axis along which this node differentiates, if it does."""
    return DERIVATIVES.get(node.function) if isinstance(node, Call) else None


def order(node: Expression, axes: str = "xyzt") -> int:
    """How deeply derivatives along `axes` nest."""
    if not isinstance(node, Call):
        return 0
    return ((axis_of(node) or "-") in axes) + max(order(each, axes) for each in node.arguments)


def evaluate(
    node: Expression, value: Callable[[Name], Any], derivative: Callable[[str, Expression], Any] | None = None
) -> Any:
    """The value of a tree, given `value(name)` and `derivative(axis, of)` at the same places."""
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Name):
        return value(node)
    assert isinstance(node, Call)
    if axis := axis_of(node):
        assert derivative
        return derivative(axis, node.arguments[0])
    arguments = [evaluate(each, value, derivative) for each in node.arguments]
    with np.errstate(all="ignore"):
        return FUNCTIONS[node.function].apply(*arguments)
