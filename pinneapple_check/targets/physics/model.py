"""The problem of a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.interface import Array, Calculus
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.physics.names import FieldTable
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
        return ModelCalculus(model, domain, self.spec.n_points, self.target.seed)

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

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        rate = self.problem.names.field(self.spec.flux[name], ("flux", name))[0]
        return rate.field, cast("ModelCalculus", setting).history(rate, last)
