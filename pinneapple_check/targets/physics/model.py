"""The problem of a model."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, cast

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.interface import Array, Calculus
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.physics.names import FieldTable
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

        return ModelCalculus(self.target.model, self.target.domain, self.spec.n_points, self.target.seed)

    def field_table(self) -> FieldTable:
        from pinneapple_check.callables.answers import UNNAMED

        calculus, units = self.back_end, self.spec.units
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
        )

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        return self.back_end

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        rate = self.problem.names.field(self.spec.flux[name], ("flux", name))[0]
        return rate.field, cast("ModelCalculus", setting).history(rate, last)
