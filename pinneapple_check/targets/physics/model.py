"""The problem of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pinneapple_check.callables import Adapter
from pinneapple_check.callables.columns import Columns
from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.expressions import Expression
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.weak_form import unknowns_of
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Calculus,
    Condition,
    SolutionError,
)
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.physics.conditions import initial
from pinneapple_check.physics.names import FieldTable
from pinneapple_check.physics.problem import GoverningEquation
from pinneapple_check.targets.mentions import mentioned
from pinneapple_check.targets.physics.coordinates import coordinate_inputs, on_coordinates, renamed, renaming
from pinneapple_check.targets.physics.problem import BoundProblem
from pinneapple_check.units import unit

if TYPE_CHECKING:
    from pinneapple_check.numerics.model import ModelCalculus
    from pinneapple_check.targets.model import ModelTarget


class BoundModel(BoundProblem):
    target: ModelTarget

    @cached_property
    def back_end(self) -> ModelCalculus:
        from pinneapple_check.numerics.model import ModelCalculus

        model, domain = on_coordinates(self.target.model, self.target.domain, self._renaming)
        own, old = self.target.model, {after: before for before, after in self._renaming.items()}

        def autograd(columns: Columns, axes: Sequence[str]) -> Columns | None:
            inputs = [old.get(axis, axis) for axis in axes]
            return own.derivative(renamed(columns, old), inputs) if isinstance(own, Adapter) else None

        return ModelCalculus(model, domain, self.spec.n_points, self.target.seed, autograd)

    @cached_property
    def _renaming(self) -> dict[str, str]:
        domain = self.target.domain
        inputs = coordinate_inputs(domain, self.spec.coordinates, mentioned(self.target), self.spec.radius)
        return renaming(inputs, domain.inputs)

    def at(self, calculus: Calculus, points: Mapping[str, Any]) -> Calculus:
        """With the residual taken at these values of the model's own inputs."""
        return calculus.at(renamed(points, self._renaming))

    def field_table(self) -> FieldTable:
        from pinneapple_check.callables.answers import UNNAMED

        calculus, units = self.back_end, renamed(self.spec.units, self._renaming)
        if not (calculus.coordinates or calculus.outputs):
            raise CannotJudge(
                "the model gives whole fields; store some answers, and check them as a [[dataset]]",
                Reason.UNSUPPORTED,
            )
        inputs = [name for name in calculus.parameters if name not in self.spec.parameters]
        return FieldTable(
            calculus.axes,
            {**dict.fromkeys(inputs, 1), **calculus.outputs},
            lambda name: unit(units[name]) if name in units else None,
            inputs,
            list(calculus.outputs) == [UNNAMED],
            {name: axis for name, axis in self._renaming.items() if len(axis) == 1},
        )

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        return self.back_end

    def boundary(self, where: str, axes: Sequence[str], parts: Sequence[Variable] = ()) -> Boundary:
        """A table may have the normals too."""
        if (found := super().boundary(where, axes, parts)).points is None:
            return found
        from pinneapple_check.readers.names import find_name
        from pinneapple_check.readers.tables import read_table

        table = read_table(self.target.path(where))
        if not all(find_name(f"n{axis}", table.columns) for axis in axes):
            return found
        normals = np.column_stack([table.column(f"n{axis}") for axis in axes])
        if not ((sizes := np.linalg.norm(normals, axis=1, keepdims=True)) > 0).all():
            raise DeclarationError(f"{where} needs a normal that is not zero in each row", ("bc", where))
        return found._replace(normals=normals / sizes)

    def as_typed(self, variables: Sequence[Variable]) -> Iterator[Condition]:
        """The conditions, each of its own kind however loose its limit."""
        axes = self.back_end.axes
        for where, entries in self.spec.bc.items():
            yield from () if entries else self.free(where, variables)
            for name, entry in entries.items():
                yield from self.entry(where, name, axes)
                if entry.slip:  # a plane of symmetry has no shear
                    yield from self.free(where, self.problem.names.field(name))

    def free(self, where: str, variables: Sequence[Variable]) -> list[Condition]:
        return [
            Condition(each, self.boundary(where, self.back_end.axes, [each]), "flux") for each in variables
        ]

    def start(self) -> dict[tuple[Variable, int], Expression]:
        """What `ic` says, by component and number of time derivatives."""
        found: dict[tuple[Variable, int], Expression] = {}
        for key, amount in self.spec.ic.items():
            (name, times), names = initial(key), self.problem.names
            per = (names.field_table.unit_of("t") or unit("s")) if times else None
            found |= {
                (part, times): each
                for part, each in self.declared(amount, names.field(name), ("ic", key), per)
            }
        return found

    def solution_error(self, law: GoverningEquation) -> SolutionError:
        if self._wave_error and law != next(self.problem.laws):
            raise unsolvable("it is that of the whole system, which the first equation reports")
        return self._wave_error or super().solution_error(law)

    @cached_property
    def _wave_error(self) -> SolutionError | None:
        """Where no diffusion towards held faces damps an error: in a wave, round a period, or in a system."""
        with suppress(CannotJudge):
            equations, axes = [self.form(law).equation for law in self.problem.laws], self.back_end.axes
            firsts = accumulate((each.rows for each in equations), initial=0)
            terms = (
                t._replace(row=t.row + i)
                for each, i in zip(equations, firsts, strict=False)
                for t in each.terms
            )
            whole = equations[0]._replace(terms=tuple(terms))
            if (
                "t" not in self.back_end.coordinates
                or not whole.time_order
                or any(each.pressure for each in equations)
            ):
                return None
            seams = (
                where for where, entries in self.spec.bc.items() if any(e.periodic for e in entries.values())
            )
            periodic = {self.boundary(where, axes).axis or "" for where in seams}
            with suppress(CannotJudge):
                if unknowns_of(whole, axes) and len(equations) == 1 and not periodic:
                    return None
            conditions = list(self.conditions(whole.variables, axes))
            is_strict = self.target.tolerance("ic") <= DEFAULT_TOLERANCES["ic"]
            problem = BoundaryValueProblem(
                whole, conditions, False, periodic, self.start() if is_strict else {}
            )
            return self.back_end.wave_error(problem, self.error_tolerance)
        return None

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        rate = self.problem.names.field(self.spec.flux[name], ("flux", name))[0]
        return rate.field, cast("ModelCalculus", setting).history(rate, last)
