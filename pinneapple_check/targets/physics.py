"""A result or a model as the rules of physics see it: its equations, and the calculus that answers them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from pinneapple_check.config.values import Amount
from pinneapple_check.errors import CannotJudge, DeclarationError, Key, nearest
from pinneapple_check.expressions import Expression, ExpressionError, Name, parse
from pinneapple_check.numerics.expansion import components
from pinneapple_check.numerics.floors import scale
from pinneapple_check.numerics.interface import Array, Boundary, Calculus
from pinneapple_check.numerics.stored import back_end
from pinneapple_check.numerics.terms import Equation, Variable, order, variables
from pinneapple_check.physics.dimensions import Dimension, dimensions
from pinneapple_check.physics.names import Catalogue
from pinneapple_check.physics.problem import Law, Problem
from pinneapple_check.physics.totals import Drift, drift, totals
from pinneapple_check.targets.base import Target
from pinneapple_check.units import Unit, unit

if TYPE_CHECKING:
    from pinneapple_check.numerics.model import ModelCalculus
    from pinneapple_check.targets.model import ModelTarget
    from pinneapple_check.targets.result import ResultTarget

_FACE = re.compile(r"\s*([xyzXYZ])\s*==?\s*(.+?)\s*")
_ENDS = {"min": -math.inf, "max": math.inf}


def pose(target: Target[Any]) -> Posed:
    """One for each loaded target, so that its rules share what they work out."""
    if "posed" not in vars(target):
        vars(target)["posed"] = (PosedModel if target.spec.kind == "model" else PosedResult)(target)
    posed: Posed = vars(target)["posed"]
    return posed


class Regime(NamedTuple):
    """The form of a law that these data can be held to."""

    equation: Equation
    calculus: Calculus
    doubt: str | None = None
    """Why a failure would prove nothing."""


class Posed:
    def __init__(self, target: Any) -> None:
        self.target = target
        self.spec = target.spec

    def catalogue(self) -> Catalogue:
        raise NotImplementedError

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        """The back end for these variables, which must be finite."""
        raise NotImplementedError

    @cached_property
    def problem(self) -> Problem:
        spec = self.spec
        parameters = {name: amount.expression for name, amount in spec.parameters.items()}
        return Problem(
            self.catalogue(), spec.physics, spec.equation, parameters, spec.roles, bool(spec.plane_stress)
        )

    @cached_property
    def dimensions(self) -> list[Dimension]:
        units = {name: amount.unit for name, amount in self.spec.parameters.items() if amount.unit}
        return list(dimensions(self.problem, units))

    def regime(self, law: Law) -> Regime:
        for each in self.dimensions:
            if not each.fits and each.parameter in law.tree.names:
                raise CannotJudge(
                    f"{each.parameter} has the wrong dimension for {law.name}; correct its unit"
                )
        optional_storage = bool(law.physics and order(law.tree, "t"))
        equation = self.expanded(law, steady=optional_storage)
        calculus = self.calculus(equation.variables)
        if not optional_storage or calculus.steady:
            return Regime(equation, calculus)
        if len(calculus.times) > 1 or calculus.steady is False:
            if self.problem.knows_storage(law):
                return Regime(self.expanded(law), calculus)
            return Regime(equation, calculus, "the field may be changing in time; declare rho-cp or alpha")
        if self.spec.kind == "model":
            return Regime(
                equation, calculus, "t is fixed, so this may be a snapshot; give t a range in domain"
            )
        stores = self.spec.physics == "heat" and self.problem.knows_storage(law)
        if calculus.times[0] or stores or self.spec.ic:
            return Regime(
                equation, calculus, "this may be one snapshot of a series; store its neighbours too"
            )
        return Regime(equation, calculus)

    def expanded(self, law: Law, steady: bool = False) -> Equation:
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
                equation = self.regime(law).equation
                if variable in equation.variables:
                    return equation
        return None

    def drifts(self, name: str) -> Iterator[tuple[Drift, Mapping[str, float]]]:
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
        unit_of = self.problem.names.catalogue.unit_of
        own = unit_of(variables(density)[0].field)
        if own is None or (rate := unit_of(stored)) is None:
            return rates
        lengths = math.prod(each.factor for each in map(unit_of, setting.axes) if each)
        seconds = each.factor if (each := unit_of("t")) else 1.0
        return rates * (rate.factor * seconds / (own.factor * lengths))

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        """The field that `flux` names, and its values at each time, and maybe at even steps between them."""
        raise NotImplementedError

    def flow(self) -> Regime:
        equation = self.problem.continuity()
        return Regime(equation, self.calculus(equation.variables))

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
        if face := _FACE.fullmatch(where):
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


class PosedResult(Posed):
    target: ResultTarget

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._back_ends: dict[str, Calculus] = {}

    @cached_property
    def _frame(self) -> Any:
        result = self.target.result
        if not result.selected:
            raise CannotJudge("the result holds no frame to judge; run the solver first")
        return result.frames[result.selected[-1]]

    def catalogue(self) -> Catalogue:
        fields = {name: field.components for name, field in self._frame.fields.items() if field.on != "faces"}
        return Catalogue(self._frame.geometry.axes, fields, self.target.unit_of)

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        fields = dict.fromkeys(variable.field for variable in variables)
        for name in fields:
            if not self.target.is_sound(name):
                raise CannotJudge(f"{name} is not finite everywhere; mend that first (PC403)")
        on_cells = fields and all(self._frame.fields[name].on == "cells" for name in fields)
        return self._back_end("cells" if on_cells else "points")

    def _back_end(self, on: str) -> Calculus:
        if on not in self._back_ends:
            faces = (
                _FACE.fullmatch(where)
                for where, conditions in self.spec.bc.items()
                if any(condition.periodic for condition in conditions.values())
            )
            periodic = {face[1].lower() for face in faces if face}
            self._back_ends[on] = back_end(self._frame.geometry, on)(self.target.result, periodic)
        return self._back_ends[on]

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        history, flux = self.target.result.history, self.spec.flux[name]
        if (stored := self.target.stored_name(flux, ("flux", name))) not in history:
            raise DeclarationError(f"{flux} must hold one net outflow rate for each time", ("flux", name))
        return stored, np.asarray(history[stored].values, float)[: last + 1]

    def flow(self) -> Regime:
        if "phi" not in self._frame.fields or self._frame.fields["phi"].on != "faces":
            return super().flow()
        return Regime(self.problem.continuity(), self._back_end("cells"))  # without reading the velocity


class PosedModel(Posed):
    target: ModelTarget

    @cached_property
    def back_end(self) -> ModelCalculus:
        from pinneapple_check.numerics.model import ModelCalculus

        return ModelCalculus(self.target.model, self.target.domain, self.spec.n_points, self.target.seed)

    def catalogue(self) -> Catalogue:
        from pinneapple_check.callables.answers import UNNAMED

        calculus, units = self.back_end, self.spec.units
        if not (calculus.coordinates or calculus.outputs):
            raise CannotJudge(
                "the model gives whole fields; store some answers, and check them as a [[dataset]]"
            )
        inputs = [name for name in calculus.parameters if name not in self.spec.parameters]
        return Catalogue(
            calculus.axes,
            {**dict.fromkeys(inputs, 1), **calculus.outputs},
            lambda name: unit(units[name]) if name in units else None,
            inputs,
            list(calculus.outputs) == [UNNAMED],
        )

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        return self.back_end

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        rate = self.problem.names.field(self.spec.flux[name], ("flux", name))[0]
        return rate.field, cast("ModelCalculus", setting).history(rate, last)
