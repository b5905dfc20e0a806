"""The equations that a declaration poses, expanded for the fields at hand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pinneapple_check.errors import CannotJudge, DeclarationError, Key
from pinneapple_check.expressions import Call, Expression, ExpressionError, Name, Number, parse_equation
from pinneapple_check.numerics.terms import ONE, Equation, Term, Variable, order
from pinneapple_check.numerics.terms.algebra import addends, derivative, product, total
from pinneapple_check.numerics.terms.equation import Radius
from pinneapple_check.numerics.terms.expansion import components, expand
from pinneapple_check.physics.globe import on_globe
from pinneapple_check.physics.kinds import CONTINUITY, GRAVITY, KINDS, Given, Physics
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
        radius: Radius | None = None,
    ) -> None:
        self.typed, self.plane_stress, self.radius = equations, plane_stress, radius
        self.kind = KINDS[physics] if physics else None
        self.names = Names(field_table, parameters, roles, self.kind)
        self.given = frozenset({*parameters, *field_table.inputs})

    @property
    def weight(self) -> Expression:
        """The power of the radius, in SI, by which an area or a volume grows."""
        radii = (
            components(Name(self.radius.axis), self.names.in_si, ()) * self.radius.power
            if self.radius
            else ()
        )
        return product(ONE, *radii)

    @property
    def gravity(self) -> str | None:
        return next((name for name in GRAVITY if name in self.given), None)

    @cached_property
    def built_in(self) -> GoverningEquation | None:
        if not (self.kind and self.kind.law):
            return None
        declared = self.names.parameters
        varying = frozenset(name for name, value in declared.items() if value.names - self.given)
        is_listed = getattr(declared.get("k"), "function", "") == "vector"
        given = Given(self.given, varying, self.plane_stress, self._kinematic, self.names.axes * is_listed)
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
        self._require_geometry(law)
        is_solid = bool(law.kind and law.kind.is_solid)
        try:
            tree = on_globe(tree, self.names) if self.names.field_table.is_globe else tree
            terms = expand(tree, self.names.in_si, self.names.axes, lengths, used, self.radius, is_solid)
        except ExpressionError as error:
            raise DeclarationError(f"in {law.name}: {error}", law.key) from None
        values = {name: self.names.in_si(name) for name in used}
        parameters = {
            n: v if isinstance(v, Expression) else Call("vector", tuple(v)) for n, v in values.items()
        }
        pressure = None if self.radius else self._pressure(law, terms)
        states_source = bool(law.kind and set(law.kind.optional) & set(used))
        equation = Equation(
            law.name, terms, law.kind is not None, parameters, pressure, self.weight, states_source
        )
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

    def _require_geometry(self, law: GoverningEquation) -> None:
        """With a radius, the Cartesian operators would give another equation in silence."""
        table = self.names.field_table
        has_radius = "r" in table.aliases or ("r" in table.fields and "x" not in table.axes)
        operators = {node.function for node in law.tree.walk() if isinstance(node, Call)} & {"lap", "div"}
        if has_radius and operators and not self.radius:
            cure = 'add axisymmetric = "z", or spherical = true; if it is none, call it x'
            raise DeclarationError(
                f"the coordinate r looks like a radius, and {law.name} is Cartesian: {cure}", law.key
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
        if self.kind and "E" in self.kind.parameters:
            needed = used | {name for value in self.names.parameters.values() for name in value.names}
            for name in sorted(self.names.parameters.keys() & {"rho", "T_ref"} - needed):
                lacks = "gravity = [0, 0, -9.81], in the same units" if name == "rho" else "alpha"
                raise DeclarationError(
                    f"nothing uses {name.replace('_', '-')}: add {lacks}, or remove it", ("parameters", name)
                )
        vectors = {"U", "body_force", *GRAVITY, *["k"] * bool(self.kind and self.kind.is_structural)}
        for name in sorted(used & self.names.parameters.keys() - vectors):
            if not isinstance(value := self.names.in_si(name), Expression) and len(value) > 1:
                cure = "for a tensor, type the equation, as in div(dot([[a, 0], [0, b]], grad(T)))"
                raise DeclarationError(f"{name} must be a scalar in {title}; {cure}", ("parameters", name))

    def continuity(self) -> Equation:
        """div(U) = 0. A solver's face fluxes call for it, whatever the physics."""
        flow = (
            self
            if self.is_flow
            else Problem(self.names.field_table, FLOW, (), {}, self.names.roles, radius=self.radius)
        )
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
