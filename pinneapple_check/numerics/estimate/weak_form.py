"""An equation and its natural conditions as integrands against test functions, whatever the scheme."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression, Name, Number, parse
from pinneapple_check.numerics.interface import Condition, normal
from pinneapple_check.numerics.terms import ONE, ZERO, Equation, Term, Variable, axis_of, order, variables
from pinneapple_check.numerics.terms.algebra import (
    chain_rule,
    factors,
    partial_derivative,
    product,
    simplify,
    total,
)

RATE = Name("1/step")
_MINUS = Number(-1.0)
_MEANS = {
    "harmonic": "(before + after)/(before/a + after/b)",
    "arithmetic": "(after*a + before*b)/(before + after)",
    "before": "a",
    "after": "b",
}
"""Of a diffusivity on a face between the nodes `a` and `b`, which lie so far before and after it."""


@dataclass(frozen=True)
class Sampled(Name):
    """A field or a coordinate through one basis of a `Batch`: "" for values, or an axis for slopes."""

    of: Name
    basis: str


class Integrand(NamedTuple):
    term: int
    """Its place among the equation's terms, or -1."""
    row: int
    basis: str
    """Of the test functions."""
    value: Expression


class Variant(NamedTuple):
    """Choices that solvers make differently."""

    mean: str = "exact"
    """Of a diffusivity on the faces of finite volumes."""
    upwind: bool = False
    pressure: str = ""
    """The basis of the pressure: "linear" for Taylor and Hood's, or else the velocity's, stabilised."""


def earlier(variable: Variable) -> Variable:
    """The same field, one time step before."""
    return Variable(f"earlier {variable.name}", variable.field, variable.component)


def distances(axis: str) -> tuple[Name, Name]:
    """From a face to the nodes before and after it. In an element, each is half its size."""
    return Name(f"before.{axis}"), Name(f"after.{axis}")


def unknowns_of(equation: Equation, axes: Sequence[str]) -> list[Variable]:
    """For each row, the variable that diffuses along every axis, and then any pressure."""
    found = []
    for row in range(equation.rows):
        terms = [term for term in equation.terms if term.row == row]
        stored = variables(*(term.flux for term in terms if term.time_order))
        diffusing = [
            each
            for each in stored or equation.variables
            if all(conductance(terms, each, axis) != ZERO for axis in axes)
        ]
        signs = {t.factor.value > 0 for t in terms if t.kind == "diffusion" and isinstance(t.factor, Number)}
        found += diffusing if len(diffusing) == 1 and len(signs) < 2 and len(stored) < 2 else []
    too_deep = any(
        order(t.flux, "xyz") > (t.axis in axes) + (t.axis is None)
        or (order(t.factor) and order(t.flux))
        or order(t.factor) > 1
        or order(t.flux, "t") + order(t.factor, "t")
        for t in equation.terms
    )
    if len(set(found)) < equation.rows or too_deep or equation.time_order > 1 or not (axes or stored):
        raise CannotJudge(
            f"the error is estimated for elliptic and parabolic equations, and {equation.name} is neither",
            Reason.UNSUPPORTED,
        )
    return [*found, equation.pressure] if equation.pressure else found


def conductance(terms: Sequence[Term], unknown: Variable, axis: str) -> Expression:
    """The factor on the unknown's second derivative along an axis."""
    slope = Call(f"d{axis}", (unknown,))
    along = (term for term in terms if term.axis == axis and order(term.flux))
    return total(product(term.factor, partial_derivative(chain_rule(term.flux), slope)) for term in along)


class WeakForm:
    def __init__(self, equation: Equation, axes: Sequence[str], variant: Variant) -> None:
        self.equation, self.axes, self.variant = equation, axes, variant
        self.unknowns = unknowns_of(equation, axes)
        self.inside = [each for i, term in enumerate(equation.terms) for each in self._of_term(i, term)]
        if equation.pressure:
            self.inside += self._continuity(equation.pressure)

    def on_boundary(self, condition: Condition) -> list[Integrand]:
        """What integration by parts leaves where the condition is natural."""
        row, found = self.unknowns.index(condition.variable), []
        if condition.kind == "point":
            return [self._integrand(-1, row, "", self._sense(row), condition.value)]
        if condition.kind == "flux":
            found.append(
                self._integrand(-1, row, "", self._sense(row), self.equation.weight, condition.value)
            )
        for i, term in enumerate(self.equation.terms):
            if term.row != row or term.axis not in self.axes:
                continue
            n = normal(str(term.axis))
            if term.kind == "diffusion" and condition.kind == "gradient":
                found.append(
                    self._integrand(i, row, "", term.factor, term.coefficient, n, n, condition.value)
                )
            elif isinstance(term.factor, Number) and not order(term.flux) and not self._is_pressure(term):
                found.append(self._integrand(i, row, "", term.factor, term.flux, n))
        return found

    def can_impose(self, condition: Condition) -> bool:
        """A normal gradient settles the flux only of one scalar that diffuses."""
        if condition.variable not in self.unknowns[: self.equation.rows] or condition.kind == "stored":
            return False
        fluxes = (term for term in self.equation.terms if term.axis in self.axes and order(term.flux))
        return condition.kind != "gradient" or (
            self.equation.rows == 1
            and all(t.kind == "diffusion" and t.of == condition.variable for t in fluxes)
        )

    def _of_term(self, i: int, term: Term) -> Iterator[Integrand]:
        if term.time_order:
            before = term.flux.substitute({each.name: earlier(each) for each in variables(term.flux)})
            yield self._integrand(i, term.row, "", term.factor, RATE, Call("-", (term.flux, before)))
        elif term.axis is None or not (order(term.flux) or isinstance(term.factor, Number)):
            yield self._integrand(i, term.row, "", term.expression)
        else:
            yield self._integrand(i, term.row, term.axis, _MINUS, term.factor, self._flux(term))
            if (change := chain_rule(Call(f"d{term.axis}", (term.factor,)))) != ZERO:
                yield self._integrand(i, term.row, "", _MINUS, change, term.flux)
        if self.variant.upwind and term.kind == "convection" and term.of == self.unknowns[term.row]:
            # Upwinding is central differencing, and a diffusion of the speed times the way from upstream.
            speed, (before, after) = product(term.factor, term.coefficient), distances(str(term.axis))
            forward = Call("<", (product(self._sense(term.row), speed), ZERO))
            way, slope = Call("where", (forward, before, product(_MINUS, after))), _slope(term)
            yield self._integrand(i, term.row, str(term.axis), speed, way, slope)
            if (change := chain_rule(Call(f"d{term.axis}", (term.factor,)))) != ZERO:  # it is in no flux
                yield self._integrand(i, term.row, "", change, term.coefficient, way, slope)

    def _flux(self, term: Term) -> Expression:
        if term.kind != "diffusion" or self.variant.mean == "exact" or not term.coefficient.names:
            return term.flux
        named = dict(zip(("before", "after"), distances(str(term.axis)), strict=True))
        number, parts = factors(term.coefficient)
        radii = [parts.pop(parts.index(each)) for each in factors(self.equation.weight)[1] if each in parts]
        material = product(Number(number), *parts)
        ends = {"a": self._sampled(material, "before"), "b": self._sampled(material, "after")}
        return product(parse(_MEANS[self.variant.mean]).substitute({**named, **ends}), *radii, _slope(term))

    def _continuity(self, pressure: Variable) -> Iterator[Integrand]:
        row = self.equation.rows
        for term in filter(self._is_pressure, self.equation.terms):
            velocity, axis = self.unknowns[term.row], str(term.axis)
            yield self._integrand(-1, row, self.variant.pressure, term.factor, Call(f"d{axis}", (velocity,)))
            if not self.variant.pressure:  # Brezzi and Pitkäranta's stabilisation
                own = [each for each in self.equation.terms if each.row == term.row]
                size = product(term.factor, total(distances(axis)))
                compliance = Call("/", (product(size, size), conductance(own, velocity, axis)))
                yield self._integrand(
                    -1, row, axis, Number(-1 / 12), compliance, Call(f"d{axis}", (pressure,))
                )

    def _is_pressure(self, term: Term) -> bool:
        return self.equation.pressure is not None and term.of == self.equation.pressure

    def _sense(self, row: int) -> Expression:
        """The sign of diffusion in a row, which depends on the side of the equation that it was typed on."""
        own = [term for term in self.equation.terms if term.row == row]
        found = conductance(own, self.unknowns[row], self.axes[0])
        if self.equation.weight != ONE:  # on the axis it vanishes
            found = simplify(found.substitute(dict.fromkeys(self.equation.weight.names, ONE)))
        return (
            Number(1.0 if found.value > 0 else -1.0) if isinstance(found, Number) else Call("sign", (found,))
        )

    def _integrand(self, term: int, row: int, basis: str, *factors: Expression) -> Integrand:
        return Integrand(term, row, basis, self._sampled(chain_rule(product(ONE, *factors))))

    def _sampled(self, node: Expression, basis: str = "") -> Expression:
        if isinstance(node, Call):
            if axis := axis_of(node):
                return self._sampled(node.arguments[0], axis)
            return Call(node.function, tuple(self._sampled(each, basis) for each in node.arguments))
        if not isinstance(node, Name) or isinstance(node, Sampled):
            return node
        basis = basis or (self.variant.pressure if node == self.equation.pressure else "")
        return Sampled(f"{node.name}@{basis}", node, basis)


def _slope(term: Term) -> Expression:
    assert term.of
    return Call(f"d{term.axis}", (term.of,))
