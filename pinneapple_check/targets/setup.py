"""A solver's case that has not run."""

from __future__ import annotations

from functools import cached_property

from pinneapple_check import solvers
from pinneapple_check.config.files import SetupSpec
from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.solvers.interface import Case
from pinneapple_check.targets.base import Target


class SetupTarget(Target[SetupSpec]):
    @cached_property
    def case(self) -> Case | None:
        return solvers.case_named(self.path(self.spec.path), self.spec.region)

    @cached_property
    def geometry(self) -> Geometry | None:
        return self.case.mesh() if self.case else None
