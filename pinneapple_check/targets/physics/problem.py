"""A declared problem, bound to the fields of its target."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pinneapple_check.config.values import Amount
from pinneapple_check.errors import CannotJudge, DeclarationError, Key, nearest
from pinneapple_check.expressions import Expression, ExpressionError, Name, parse
from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.interface import Array, Boundary, Calculus
from pinneapple_check.numerics.terms import Equation, Variable, order, variables
from pinneapple_check.numerics.terms.expansion import components
from pinneapple_check.physics.dimensions import Dimension, dimensions
from pinneapple_check.physics.names import FieldTable
from pinneapple_check.physics.problem import GoverningEquation, Problem
from pinneapple_check.physics.totals import TotalDrift, drift, totals
from pinneapple_check.units import Unit

if TYPE_CHECKING:
    pass

FACE = re.compile(r"\s*([xyzXYZ])\s*==?\s*(.+?)\s*")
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

    def field_table(self) -> FieldTable:
        raise NotImplementedError

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        """The back end for these variables, which must be finite."""
        raise NotImplementedError

    @cached_property
    def problem(self) -> Problem:
        spec = self.spec
        parameters = {name: amount.expression for name, amount in spec.parameters.items()}
        return Problem(
            self.field_table(), spec.physics, spec.equation, parameters, spec.roles, bool(spec.plane_stress)
        )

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
        optional_storage = bool(law.physics and order(law.tree, "t"))
        equation = self.expanded(law, steady=optional_storage)
        calculus = self.calculus(equation.variables)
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
        stores = self.spec.physics == "heat" and self.problem.knows_storage(law)
        if calculus.times[0] or stores or self.spec.ic:
            return EquationForm(
                equation, calculus, "this may be one snapshot of a series; store its neighbours too"
            )
        return EquationForm(equation, calculus)

    regime = form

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
                yield drift(totals(setting, density, frames), outflow), setting.fixed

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
        spans = [[calculus.span(each, frame) for frame in frames] for each in whole]
        return max(scale(min(s.low for s in each), max(s.high for s in each)) for each in spans)

    def boundary(self, where: str, axes: Sequence[str]) -> Boundary:
        key = ("bc", where)
        if face := FACE.fullmatch(where):
            axis, position = face[1].lower(), face[2]
            if axis not in axes:
                raise DeclarationError(f"there is no axis {axis}; {nearest(axis, axes)}", key)
            return Boundary(where, axis, _ENDS.get(position.lower()) or self._position(position, key))
        if where == self.spec.path or where not in self.spec.files():
            return Boundary(where)
        from pinneapple_check.readers.tables import read_table

        table = read_table(self.target.path(where))
        points = np.column_stack([table.column(axis) for axis in axes])
        if not (len(points) and np.isfinite(points).all()):
            raise DeclarationError(f"{where} needs a number for each coordinate in each row", key)
        return Boundary(where, points=points)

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
        names, expression = self.problem.names, amount.expression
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
