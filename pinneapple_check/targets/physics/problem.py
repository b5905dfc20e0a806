"""A declared problem, bound to the fields of its target."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.config.target import BoundarySpec
from pinneapple_check.config.values import Amount
from pinneapple_check.errors import CannotJudge, DeclarationError, Key, nearest
from pinneapple_check.expressions import Call, Expression, ExpressionError, Name, Number, parse
from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.estimate.weak_form import unknowns_of
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Calculus,
    Condition,
    SolutionError,
)
from pinneapple_check.numerics.terms import ONE, Equation, Variable, order, variables
from pinneapple_check.numerics.terms.algebra import product, simplify
from pinneapple_check.numerics.terms.equation import Radius
from pinneapple_check.numerics.terms.expansion import components
from pinneapple_check.physics.dimensions import Dimension, dimensions
from pinneapple_check.physics.names import FieldTable
from pinneapple_check.physics.problem import GoverningEquation, Problem
from pinneapple_check.physics.systems import UnitSystem, unit_system
from pinneapple_check.physics.totals import TotalDrift, drift, totals
from pinneapple_check.targets.physics.loads import amount_of, loaded
from pinneapple_check.units import Unit, unit

FACE = re.compile(r"\s*([xyzXYZ])\s*==?\s*((?:(?!\b[xyz]\b|[=<>]).)+?)\s*")
"""A plane. Anything else with a comparison in it is a region."""
_METRE = Unit(1.0, 0.0, (0, 1, 0, 0, 0, 0, 0))
_ENDS = {"min": -math.inf, "max": math.inf}


class EquationForm(NamedTuple):
    """The form of a law that these data can be held to."""

    equation: Equation
    calculus: Calculus
    caveat: str | None = None
    """Why a failure would prove nothing."""


class BoundProblem:
    def __init__(self, target: Any) -> None:
        self.target = target
        self.spec = target.spec
        self._errors: dict[Key, SolutionError | CannotJudge] = {}

    def field_table(self) -> FieldTable:
        raise NotImplementedError

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        """The back end for these variables, which must be finite."""
        raise NotImplementedError

    @cached_property
    def problem(self) -> Problem:
        spec = self.spec
        parameters = {name: self.in_system(amount) for name, amount in spec.parameters.items()}
        table, radius = self.field_table(), None
        stated = table.unit_of
        table = table._replace(unit_of=lambda name: (own := stated(name)) and self.system.converted(own))
        if spec.radius:
            across = [axis for axis in table.axes if axis != spec.axisymmetric]
            if len(across) != 1:
                key, wanted = (
                    ("spherical", "its radius")
                    if spec.spherical
                    else ("axisymmetric", f"{spec.axisymmetric} and the radius")
                )
                raise DeclarationError(
                    f"a body of revolution is stored along {wanted}, and the axes "
                    f"are {', '.join(table.axes) or 'none'}",
                    (key,),
                )
            table, radius = (
                table._replace(aliases={"r": across[0], **table.aliases}),
                Radius(across[0], 1 + spec.spherical),
            )
        return Problem(
            table, spec.physics, spec.equation, parameters, spec.roles, bool(spec.plane_stress), radius
        )

    @cached_property
    def system(self) -> UnitSystem:
        """In which all is worked out that would otherwise be in SI."""
        return unit_system(self.spec.unit_system or "SI")

    def in_system(self, amount: Amount) -> Expression:
        size = self.system.size(unit(amount.unit).powers) if amount.unit else 1.0
        if size == 1:
            return amount.expression
        if isinstance(vector := amount.expression, Call) and vector.function == "vector":
            return Call(
                "vector", tuple(simplify(Call("/", (each, Number(size)))) for each in vector.arguments)
            )
        return simplify(Call("/", (amount.expression, Number(size))))

    def volume(self, in_si: bool = False) -> Expression:
        """What a body of revolution has more than its section, at each place."""
        if not (radius := self.problem.radius):
            return ONE
        own = self.problem.weight if in_si else product(*[Name(radius.axis)] * radius.power)
        return product(Number(2 * math.pi * radius.power), own)

    @cached_property
    def dimensions(self) -> list[Dimension]:
        units = {name: amount.unit for name, amount in self.spec.parameters.items() if amount.unit}
        return list(dimensions(self.problem, units))

    def form(self, law: GoverningEquation) -> EquationForm:
        for each in self.dimensions:
            if not each.fits and each.parameter in law.tree.names:
                raise CannotJudge(
                    f"{each.parameter} has the wrong dimension for {law.name}; correct its unit"
                )
        optional_storage = bool(law.kind and order(law.tree, "t"))
        equation = self.expanded(law, steady=optional_storage)
        calculus = self.calculus(equation.variables)
        self.require_solid(law)
        for where, entries in self.spec.bc.items():
            with suppress(CannotJudge, DeclarationError):  # the rules for conditions say why
                if any(each.value or each.components or each.force for each in entries.values()):
                    calculus.pin(self.boundary(where, calculus.axes))
        if not optional_storage or calculus.steady:
            return EquationForm(equation, calculus)
        if len(calculus.times) > 1 or calculus.steady is False:
            if self.problem.knows_storage(law):
                return EquationForm(self.expanded(law), calculus)
            return EquationForm(
                equation, calculus, "the field may be changing in time; declare rho-cp or alpha"
            )
        if self.spec.kind == "model":
            return EquationForm(
                equation, calculus, "t is fixed, so this may be a snapshot; give t a range in domain"
            )
        stores = self.problem.kind and self.problem.kind.has_capacity and self.problem.knows_storage(law)
        if calculus.times[0] or stores or self.spec.ic:
            return EquationForm(
                equation, calculus, "this may be one snapshot of a series; store its neighbours too"
            )
        return EquationForm(equation, calculus)

    def require_solid(self, law: GoverningEquation) -> None:
        """Raise `CannotJudge` where the stored body is none that the law is about."""

    def expanded(self, law: GoverningEquation, steady: bool = False) -> Equation:
        try:
            return self.problem.equation(law, steady)
        except DeclarationError as error:
            if self.target.declaration.discovered:  # nobody declared anything that could be at fault
                raise CannotJudge(str(error)) from None
            raise

    def equation_of(self, variable: Variable) -> Equation | None:
        """The first equation that differentiates this variable, if it can be posed."""
        for law in self.problem.laws:
            with suppress(CannotJudge, DeclarationError):
                equation = self.form(law).equation
                if variable in equation.variables:
                    return equation
        return None

    def drifts(self, name: str) -> Iterator[tuple[TotalDrift, Mapping[str, float]]]:
        """Of each component of a conserved field or expression, with the inputs that were held."""
        names = self.problem.names
        is_field = names.has(name) or name.isidentifier()
        densities = names.field(name) if is_field else [names.integrand(parse(name))]
        calculus = self.calculus(variables(*densities))
        if len(calculus.times) < 2 or None in calculus.times:
            raise CannotJudge("a drift needs two frames with their times; store the series")
        last = max(calculus.selected) or len(calculus.times) - 1
        frames = range(last + 1) if name in self.spec.flux else sorted({0, *calculus.selected, last})
        for setting in calculus.settings():
            outflow = self.outflow(name, densities[0], setting, last) if name in self.spec.flux else None
            for density in densities:
                yield drift(totals(setting, product(self.volume(), density), frames), outflow), setting.fixed

    def outflow(self, name: str, density: Expression, setting: Calculus, last: int) -> Array:
        """Up to the frame `last`, in the unit of the total of `density` per unit of time."""
        stored, rates = self.rates(name, setting, last)
        unit_of = self.problem.names.field_table.unit_of
        own = unit_of(variables(density)[0].field)
        if own is None or (rate := unit_of(stored)) is None:
            return rates
        lengths = math.prod(each.factor for each in map(unit_of, setting.axes) if each)
        seconds = each.factor if (each := unit_of("t")) else 1.0
        return rates * (rate.factor * seconds / (own.factor * lengths))

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        """The field that `flux` names, and its values at each time, and maybe at even steps between them."""
        raise NotImplementedError

    def flow(self) -> EquationForm:
        equation = self.problem.continuity()
        return EquationForm(equation, self.calculus(equation.variables))

    def scale(self, parts: Sequence[Variable], with_start: bool = False) -> float:
        """Of a field over the frames to judge. A component has that of its whole vector."""
        names = self.problem.names
        roles = [
            names.field(role)
            for role in (self.problem.kind.roles if self.problem.kind else ())
            if names.has(role)
        ]
        whole = next((role for role in roles if parts[0] in role), parts)
        calculus = self.calculus(whole)
        frames = sorted({0, *calculus.selected}) if with_start else calculus.selected
        return max(scale(*calculus.span_over(each, frames)[:2]) for each in whole)

    def boundary(self, where: str, axes: Sequence[str], parts: Sequence[Variable] = ()) -> Boundary:
        """`rest` is what no other entry names for these components."""
        key = ("bc", where)
        if where.strip().lower() in ("boundary", "rest"):
            others = self._named(parts) if where.strip().lower() == "rest" else ()
            without = tuple(self.boundary(each, axes) for each in others if each.strip().lower() != "rest")
            return Boundary(where, where=ONE, without=without)
        if face := FACE.fullmatch(where):
            axis, position = face[1].lower(), face[2]
            if axis not in axes:
                raise DeclarationError(f"there is no axis {axis}; {nearest(axis, axes)}", key)
            return Boundary(where, axis, _ENDS.get(position.lower()) or self._position(position, key))
        if re.search("[=<>]", where) and where not in self.spec.files():
            return Boundary(where, where=self._region(where, axes, key))
        if where == self.spec.path or where not in self.spec.files():
            return Boundary(where)
        from pinneapple_check.readers.tables import read_table

        table = read_table(self.target.path(where))
        points = np.column_stack([table.column(axis) for axis in axes])
        if not (len(points) and np.isfinite(points).all()):
            raise DeclarationError(f"{where} needs a number for each coordinate in each row", key)
        return Boundary(where, points=points)

    def _named(self, parts: Sequence[Variable]) -> Iterator[str]:
        for where, conditions in self.spec.bc.items():
            own = [each for name, each in conditions.items() if set(parts) & set(self._governed(where, name))]
            yield from [where] * bool(own or not conditions) + [
                each.periodic for each in own if each.periodic
            ]

    def _governed(self, where: str, name: str) -> list[Variable]:
        """The components that an entry settles on a face. A force on mere nodes leaves the face to others."""
        entry, names, key = self.spec.bc[where][name], self.problem.names, ("bc", where, name)
        parts, plane = names.field(name, key), FACE.fullmatch(where)
        is_solid = self.problem.kind and self.problem.kind.is_structural
        axes = list(entry.components) or ([plane[1].lower()] if entry.slip and plane and is_solid else [])
        if not axes:
            return parts
        along = dict(zip("xyz" if len(parts) == 3 else names.axes, parts, strict=False))
        if len(parts) < len(names.axes) or along.keys() < {*along, *axes}:
            raise DeclarationError(f"{name} has no component along {', '.join(axes)}: give it a value", key)
        return [along[axis] for axis in axes]

    def pressure_on(self, where: str) -> Expression | None:
        entries = ((name, each) for name, each in self.spec.bc[where].items() if each.pressure)
        return next(
            (amount_of(self, each, "pressure", ("bc", where, name))[0] for name, each in entries), None
        )

    def _region(self, text: str, axes: Sequence[str], key: Key) -> Expression:
        def end(match: re.Match[str]) -> str:
            corner = self.calculus(()).bounds()[match[2] == "max"]
            return f"{match[1]} == {corner[axes.index(match[1])]:.17g}" if match[1] in axes else match[0]

        text = re.sub(r"\b([xyz])\s*==\s*(min|max)\b(?!\s*\()", end, re.sub("(?<![<>=!])=(?!=)", "==", text))
        try:
            region, *more = components(parse(text), self.problem.names.as_stored, self.problem.names.axes)
        except ExpressionError as error:
            raise DeclarationError(str(error), key) from None
        if more or not region.names or region.names - set(axes):
            raise DeclarationError('a face is chosen by its coordinates, as in "x = 0 and y > 0"', key)
        return region

    def conditions(self, unknowns: Sequence[Variable], axes: Sequence[str]) -> Iterator[Condition]:
        """All that is declared of these on the boundary."""
        for where, entries in self.spec.bc.items():
            if not entries:
                yield from (Condition(each, self.boundary(where, axes, [each]), "flux") for each in unknowns)
            for name, entry in entries.items():
                if set(unknowns) & set(self.problem.names.field(name, ("bc", where, name))):
                    # Where a looser limit accepts other values, the stored ones are the problem's.
                    limit = "bc-gradient" if entry.gradient or entry.is_load else "bc"
                    loose = self.limit(entry, limit) > DEFAULT_TOLERANCES[limit]
                    for each in self.entry(where, name, axes):
                        yield each._replace(kind="stored") if loose else each

    def entry(self, where: str, name: str, axes: Sequence[str]) -> list[Condition]:
        """One entry of `bc`, for each component."""
        key, entry, names = ("bc", where, name), self.spec.bc[where][name], self.problem.names
        boundary = self.boundary(where, axes, parts := names.field(name, key))
        if entry.value:
            return [
                Condition(part, boundary, "value", each)
                for part, each in self.declared(entry.value, parts, key)
            ]
        if entry.is_load:
            return loaded(self, entry, boundary, parts, key)
        if entry.components:
            pairs = zip(self._governed(where, name), entry.components.values(), strict=True)
            return [
                Condition(part, boundary, "value", self.declared(amount, [part], key)[0][1])
                for part, amount in pairs
            ]
        if entry.slip and (across := self._governed(where, name)) != parts:  # a solid's plane of symmetry
            return [Condition(across[0], boundary, "value")]
        if entry.gradient:
            length = names.field_table.unit_of(boundary.axis or names.axes[0]) or _METRE
            declared = self.declared(entry.gradient, parts, key, per=length)
            return [Condition(part, boundary, "gradient", each) for part, each in declared]
        faces = [boundary, *([self.boundary(entry.periodic, axes)] if entry.periodic else [])]
        return [Condition(part, face, "stored") for part in parts for face in faces]

    def limit(self, entry: BoundarySpec, key: str) -> float:
        return float(self.target.tolerance(key) if entry.tol is None else entry.tol)

    @property
    def error_tolerance(self) -> float:
        """A target that accepts a larger residual accepts as large an error, unless it says otherwise."""
        own, residual = (
            f"model-{key}" if self.spec.kind == "model" else key for key in ("error", "residual")
        )
        raised = (
            own not in self.spec.tolerances and self.target.tolerance(residual) > DEFAULT_TOLERANCES[residual]
        )
        return float(self.target.tolerance(residual if raised else own))

    def solution_error(self, law: GoverningEquation) -> SolutionError:
        """Worked out once, for the equation's rule and for those of its conditions."""
        if law.key not in self._errors:
            equation, calculus, _ = self.form(law)
            try:
                self._errors[law.key] = self.solved(law, calculus, self.posed(equation, calculus.axes))
            except CannotJudge as refusal:
                self._errors[law.key] = calculus.phase_error(equation, self.error_tolerance) or refusal
        if isinstance(found := self._errors[law.key], CannotJudge):
            raise found
        return found

    def posed(self, equation: Equation, axes: Sequence[str]) -> BoundaryValueProblem:
        conditions = list(self.conditions(unknowns_of(equation, axes), axes))
        return BoundaryValueProblem(
            equation, conditions, getattr(self.spec, "discretization", None) == "native"
        )

    def solved(
        self, law: GoverningEquation, calculus: Calculus, problem: BoundaryValueProblem
    ) -> SolutionError:
        return calculus.solution_error(problem, self.error_tolerance)

    def _position(self, text: str, key: Key) -> float:
        try:
            (position,) = components(parse(text), self.problem.names.as_stored, ())
            return float(position.evaluate({}))
        except ValueError:
            raise DeclarationError(f"a face is at min, max or a number, not at '{text}'", key) from None

    def declared(
        self, amount: Amount, parts: Sequence[Variable], key: Key, per: Unit | None = None
    ) -> list[tuple[Variable, Expression]]:
        """Each component of a field with its declared value, in the field's unit or in that `per` length."""
        names, expression = self.problem.names, self.in_system(amount)
        try:
            values = components(expression, names.as_stored, names.axes)
        except ExpressionError as error:
            raise DeclarationError(str(error), key) from None
        if isinstance(expression, Name) and expression.name in self.spec.parameters:
            amount = self.spec.parameters[expression.name]
        if amount.unit:
            values = [names.from_si(value, amount.unit, parts[0], key, per) for value in values]
        if len(values) == 1:
            return [(part, values[0]) for part in parts]
        if len(parts) == 1 and len(names.axes) > 1:
            raise DeclarationError(f"{parts[0].name} is a scalar, but its declared value is a vector", key)
        if len(values) == len(parts):
            return list(zip(parts, values, strict=True))
        kept = names.along_axes(parts, f"the field {parts[0].field}", key)
        return list(zip(kept, names.along_axes(values, "the declared value", key), strict=True))
