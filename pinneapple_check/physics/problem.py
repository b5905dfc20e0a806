"""The equations that a declaration poses, expanded for the fields at hand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pinneapple_check.errors import CannotJudge, DeclarationError, Key
from pinneapple_check.expressions import Call, Expression, ExpressionError, Number, parse_equation
from pinneapple_check.numerics.terms import ONE, Equation, Term, Variable, order
from pinneapple_check.numerics.terms.algebra import addends, derivative, total
from pinneapple_check.numerics.terms.expansion import expand
from pinneapple_check.physics.globe import on_globe
from pinneapple_check.physics.kinds import CONTINUITY, KINDS, Given, Physics
from pinneapple_check.physics.names import FieldTable, Names

FLOW = next(name for name, kind in KINDS.items() if kind.solenoidal)
KINEMATIC_PRESSURE = (0, 2, -2, 0, 0, 0, 0)
PRESSURE = (1, -1, -2, 0, 0, 0, 0)


class GoverningEquation(NamedTuple):
    """An equation before its names have a meaning."""

    name: str
    subject: str
    tree: Expression
    key: Key
    kind: Physics | None = None
    """Of a built-in one."""


class Problem:
    def __init__(
        self,
        field_table: FieldTable,
        physics: str | None,
        equations: Sequence[Expression],
        parameters: Mapping[str, Expression],
        roles: Mapping[str, Sequence[str]],
        plane_stress: bool = False,
    ) -> None:
        self.typed, self.plane_stress = equations, plane_stress
        self.kind = KINDS[physics] if physics else None
        self.names = Names(field_table, parameters, roles, self.kind)
        self.given = frozenset({*parameters, *field_table.inputs})

    @cached_property
    def built_in(self) -> GoverningEquation | None:
        if not (self.kind and self.kind.law):
            return None
        declared = self.names.parameters
        varying = frozenset(name for name, value in declared.items() if value.names - self.given)
        given = Given(self.given, varying, self.plane_stress, self._kinematic)
        tree = parse_equation(self.kind.law(given))
        return GoverningEquation(self.kind.title, next(iter(self.kind.roles)), tree, ("physics",), self.kind)

    @property
    def laws(self) -> Iterator[GoverningEquation]:
        if self.built_in:
            yield self.built_in
        for index, tree in enumerate(self.typed):
            name = f"equation {index + 1}" if len(self.typed) > 1 else "the equation"
            yield GoverningEquation(name, name.removeprefix("the "), tree, ("equation", index))

    @property
    def _pressure_powers(self) -> tuple[float, ...] | None:
        known = self.is_flow and self.names.has("p")
        return unit.powers if known and (unit := self.names.unit(self.names.field("p")[0])) else None

    @property
    def _kinematic(self) -> bool:
        return "rho" not in self.given or self._pressure_powers == KINEMATIC_PRESSURE

    def role_units(self) -> dict[str, str]:
        """The fields that the equations use, with the SI unit that each must have, or "" for any."""
        expected = dict(self.kind.roles) if self.kind else {}
        try:
            if "p" in expected:
                expected["p"] = "m2/s2" if self._kinematic else "Pa"
            typed = {name: "" for tree in self.typed for name in sorted(tree.names)}
            return {
                variable.field: unit
                for name, unit in (typed | expected).items()
                if self.names.has(name) and name not in self.names.parameters
                for variable in self.names.field(name)
            }
        except DeclarationError:
            return {}

    def knows_storage(self, law: GoverningEquation) -> bool:
        """Whether the factor of a built-in law's time derivative is declared, or stored."""
        parts = (part for part in addends(law.tree) if order(part, "t"))
        return all(name in self.given or self.names.has(name) for part in parts for name in part.names)

    def equation(self, law: GoverningEquation, steady: bool = False) -> Equation:
        tree = total(part for part in addends(law.tree) if not order(part, "t")) if steady else law.tree
        if law.kind:
            self._require_fitting(law.name, tree.names)
        units = {axis: self.names.field_table.unit_of(axis) for axis in (*self.names.axes, "t")}
        lengths = {axis: unit.factor for axis, unit in units.items() if unit}
        used = [name for name in self.names.parameters if name in tree.names]
        try:
            tree = on_globe(tree, self.names) if self.names.field_table.is_globe else tree
            terms = expand(tree, self.names.in_si, self.names.axes, lengths, used)
        except ExpressionError as error:
            raise DeclarationError(f"in {law.name}: {error}", law.key) from None
        values = {name: self.names.in_si(name) for name in used}
        parameters = {
            n: v if isinstance(v, Expression) else Call("vector", tuple(v)) for n, v in values.items()
        }
        equation = Equation(law.name, terms, law.kind is not None, parameters, self._pressure(law, terms))
        if not (terms and equation.variables):
            raise DeclarationError(
                f"{law.name} has no term with a field in it, so it checks nothing", law.key
            )
        if any(isinstance(n, Number) and n.value - n.value for t in terms for n in t.expression.walk()):
            message = f"the parameters make a coefficient of {law.name} infinite: correct them"
            raise DeclarationError(message, ("parameters",))
        return equation

    @property
    def is_flow(self) -> bool:
        return bool(self.kind and self.kind.solenoidal)

    def _pressure(self, law: GoverningEquation, terms: Sequence[Term]) -> Variable | None:
        """The scalar whose gradient is in each row, if the problem also holds a divergence at zero."""
        sums = ([part for part in addends(tree) if part.names] for tree in self.typed)
        typed = any(len(parts) == 1 and getattr(parts[0], "function", "") == "div" for parts in sums)
        gradients = [term for term in terms if term.kind == "gradient"]
        rows = {term.row for term in terms}
        fits = len({term.of for term in gradients}) == 1 and len(gradients) == len(rows) == len(
            self.names.axes
        )
        return (
            gradients[0].of
            if fits and (law.kind.solenoidal if law.kind else typed and len(rows) > 1)
            else None
        )

    def _require_fitting(self, title: str, used: frozenset[str]) -> None:
        """What a built-in law assumes of its names, and would otherwise get wrong in silence."""
        if "p" in used and not self.names.has("p"):  # velocities alone still serve the other rules
            raise CannotJudge(
                f'{title} needs the pressure; store it, or name it with roles = {{ p = "..." }}'
            )
        if "p" in used and self._kinematic and self._pressure_powers == PRESSURE:
            message = f"p is a pressure in Pa, so {title} needs a density"
            raise DeclarationError(f"{message}: add parameters = {{ rho = ... }}", ("parameters",))
        for name in sorted(used & self.names.parameters.keys() - {"U", "body_force"}):
            if not isinstance(value := self.names.in_si(name), Expression) and len(value) > 1:
                cure = "for a tensor, type the equation, as in div(dot([[a, 0], [0, b]], grad(T)))"
                raise DeclarationError(f"{name} must be a scalar in {title}; {cure}", ("parameters", name))

    def continuity(self) -> Equation:
        """div(U) = 0. A solver's face fluxes call for it, whatever the physics."""
        flow = self if self.is_flow else Problem(self.names.field_table, FLOW, (), {}, self.names.roles)
        return flow.equation(
            GoverningEquation(
                "the continuity equation", "U", parse_equation(CONTINUITY), ("physics",), flow.kind
            )
        )


def with_shear(continuity: Equation) -> Equation:
    """The other velocity gradients for the scale only: in a shear flow, every term of div(U) is zero."""
    others = [
        Term(
            str(derivative(str(other.axis), term.flux)),
            "scale_only",
            0,
            other.factor,
            other.axis,
            term.flux,
            term.of,
            ONE,
        )
        for term in continuity.terms
        for other in continuity.terms
        if other is not term
    ]
    return continuity._replace(terms=(*continuity.terms, *others))
