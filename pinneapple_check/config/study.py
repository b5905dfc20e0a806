"""`[[study]]`: one problem solved on several grids."""

from __future__ import annotations

from typing import Annotated, ClassVar

from pydantic import Field

from pinneapple_check.config.target import TargetSpec
from pinneapple_check.schema import Finite, Positive, Several


class StudySpec(TargetSpec):
    kind: ClassVar[str] = "study"

    dimensions: Annotated[int, Field(ge=1, le=3)] | None = None
    order: Positive | None = None
    exact: dict[str, Finite] = {}
    quantities: Several[str] = ()
