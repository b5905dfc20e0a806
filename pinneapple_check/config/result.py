"""`[[result]]`: stored fields."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import ValidationInfo, field_validator

from pinneapple_check.config.target import TargetSpec, paths_among
from pinneapple_check.config.values import Data
from pinneapple_check.schema import Positive, Range, Several, kebab, one_of, read_finite, read_with, shown


def _read_time(value: Any) -> str | float:
    if not isinstance(value, str):
        return read_finite(value)
    if kebab(value) not in ("latest", "all"):
        raise ValueError(f'found {shown(value)}, expected "latest", "all" or a number without quotes')
    return kebab(value)


class LayoutSpec(TargetSpec):
    """How arrays lie in space, where their file does not say."""

    axes: Several[str] = ()
    domain: dict[str, Range] = {}
    centering: Annotated[str, one_of("node", "cell")] | None = None
    mask: Annotated[str, one_of("nan")] | None = None

    @field_validator("axes", "domain", "units")
    @classmethod
    def _by_axis(cls, names: Any, info: ValidationInfo) -> Any:
        """Once read, a coordinate is known by its axis alone."""
        axes = {name: axis for axis, name in info.data.get("coordinates", {}).items()}
        if isinstance(names, dict):
            return {axes.get(name, name): value for name, value in names.items()}
        return tuple(axes.get(name, name) for name in names)


class ResultSpec(LayoutSpec):
    kind: ClassVar[str] = "result"

    time: Annotated[str | float, read_with(_read_time, {"type": ["string", "number"]})] = "latest"
    series: bool | None = None
    region: str | None = None
    discretization: Annotated[str, one_of("native")] | None = None
    y_plus: Range | None = None
    courant: Positive | None = None
    train_range: dict[str, Range] = {}
    queries: Data | None = None

    @property
    def values_only(self) -> bool:
        """Whether the checks can do without the places of the values."""
        needs = (
            self.physics,
            self.equation,
            self.bc,
            self.ic,
            self.conserved,
            self.integrals,
            self.reference,
        )
        return not any((*needs, self.axes, self.domain, self.time not in ("latest", "all")))

    def files(self) -> Iterator[str]:
        yield from super().files()
        yield from paths_among(self.queries)
