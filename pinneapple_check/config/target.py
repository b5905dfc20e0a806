"""The keys of every target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pinneapple_check.config.card import CardSpec
from pinneapple_check.config.values import (
    Amount,
    Data,
    Declared,
    Equation,
    Parameter,
    ParameterName,
    PathText,
    Selector,
    ToleranceKey,
    UnitText,
    is_in_memory,
)
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.physics.systems import unit_system
from pinneapple_check.schema import (
    TEXT,
    Formula,
    Interval,
    Several,
    Table,
    Tolerance,
    kebab,
    one_of,
    read_with,
    shown,
)

PHYSICS = tuple(KINDS)


class BoundarySpec(Table):
    """One field on one boundary. A bare value is a Dirichlet condition."""

    value: Declared | None = None
    gradient: Declared | None = None
    periodic: str | None = None
    slip: bool = False
    x: Declared | None = None
    y: Declared | None = None
    z: Declared | None = None
    pressure: Declared | None = None
    traction: Declared | None = None
    force: Declared | None = None
    flux: Declared | None = None
    h: Declared | None = None
    emissivity: Declared | None = None
    ambient: Declared | None = None
    tol: Tolerance | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping | cls) else {"value": data}

    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        kinds = (self.value, self.gradient, self.periodic, self.slip, self.components, self.pressure)
        if sum(map(bool, (*kinds, self.traction, self.force, self.flux or self.h or self.emissivity))) != 1:
            raise ValueError(
                "give one condition: a value, components x, y and z, or gradient, periodic, slip = true, "
                "pressure, traction, force, flux or h"
            )
        if bool(self.ambient) != bool(self.h or self.emissivity):
            raise ValueError("a film is h or emissivity, with ambient: give both")
        return self

    @property
    def components(self) -> dict[str, Amount]:
        return {axis: amount for axis in "xyz" if (amount := getattr(self, axis))}

    @property
    def is_load(self) -> bool:
        return bool(self.pressure or self.traction or self.force or self.flux or self.ambient)


def _read_free(value: Any) -> Any:
    if isinstance(value, str) and kebab(value) != "free":
        raise ValueError(f'found {shown(value)}, expected "free" or a table of fields, such as {{ T = 300 }}')
    if isinstance(value, Mapping) and not value:
        raise ValueError('name a field and its condition, or write "free"')
    return {} if isinstance(value, str) else value


Conditions = Annotated[
    dict[str, BoundarySpec],
    BeforeValidator(_read_free),
    GetPydanticSchema(get_pydantic_json_schema=lambda core, make: {"anyOf": [make(core), {"const": "free"}]}),
]
"""By field. A boundary with none is "free": it has no flux or traction."""


class IntegralSpec(Table):
    of: Formula
    equals: Declared
    abs: Tolerance = 0.0


class QuantitySpec(Table):
    rel: Tolerance | None = None
    abs: Tolerance = 0.0


class ReferenceSpec(Table):
    path: Data | None = None
    exact: dict[str, Declared] = {}
    fields: Several[str] = ()
    rel_l2: Tolerance | None = None
    abs: Tolerance = 0.0
    qoi: dict[str, QuantitySpec] = {}
    partial: bool = False

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping | cls) and not is_in_memory(data) else {"path": data}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (not self.exact):
            raise ValueError('give either a path or exact = { field = "expression" }')
        return self


def _read_hash(value: Any) -> str:
    digest = str(value).strip().lower()
    if len(digest) != 64 or digest.strip("0123456789abcdef"):
        raise ValueError(f"found {shown(value)}, expected the 64 hexadecimal digits that sha256sum prints")
    return digest


def _read_system(value: Any) -> str:
    unit_system(str(value))
    return str(value)


Units = Annotated[
    dict[str, UnitText],
    GetPydanticSchema(get_pydantic_json_schema=lambda core, make: {"anyOf": [make(core), TEXT]}),
]


class TargetSpec(Table):
    kind: ClassVar[str]

    name: str = ""
    path: PathText
    physics: Annotated[str, one_of(*PHYSICS)] | None = None
    plane_stress: bool | None = None
    axisymmetric: Annotated[str, one_of("x", "y", "z")] | None = None
    spherical: bool = False
    equation: Several[Equation] = ()
    parameters: dict[ParameterName, Parameter] = {}
    coordinates: dict[Annotated[str, one_of("x", "y", "z", "t")], str] = {}
    roles: dict[str, Several[str]] = {}
    units: Units = {}
    unit_system: Annotated[str, read_with(_read_system, TEXT)] | None = None
    bounds: dict[str, Interval] = {}
    constraints: Several[Formula] = ()
    bc: dict[str, Conditions] = {}
    ic: dict[str, Declared] = {}
    conserved: Several[str] = ()
    flux: dict[str, str] = {}
    integrals: Several[IntegralSpec] = ()
    reference: ReferenceSpec | None = None
    tolerances: dict[ToleranceKey, Tolerance] = {}
    ignore: Several[Selector] = ()
    sha256: Annotated[str, read_with(_read_hash, TEXT)] | None = None
    method: str | None = None
    context_of_use: str | None = None
    risk: Annotated[str, one_of("low", "medium", "high")] | None = None
    history: Data | None = None
    card: CardSpec = Field(default_factory=CardSpec)

    @classmethod
    def expand(cls, data: Any) -> Any:
        """`plane-stress` is as natural among the parameters as beside them, and a system under `units`."""
        if isinstance(data, Mapping) and isinstance(data.get("units"), str):
            data = {**data, "units": {}, "unit-system": data["units"]}
        parameters = data.get("parameters") if isinstance(data, Mapping) else None
        if not isinstance(parameters, Mapping):
            return data
        moved = {key: value for key, value in parameters.items() if kebab(key) == "plane-stress"}
        return {**data, **moved, "parameters": {k: v for k, v in parameters.items() if k not in moved}}

    @field_validator("bc")
    @classmethod
    def _faces_by_axis(cls, bc: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """`pos=min` is `x=min`, where `coordinates` says that pos is x. Beside a load, the rest is free."""
        axes = {name: axis for axis, name in info.data.get("coordinates", {}).items()}
        if radius := _radius(info.data):
            axes = {"r": radius, **axes}
        is_loaded = any(each.is_load for conditions in bc.values() for each in conditions.values())
        if is_loaded and not any(where.strip().lower() == "rest" for where in bc):
            bc = {**bc, "rest": {}}
        return {
            re.sub(r"\w+", lambda word: axes.get(word[0], word[0]), where)
            if re.search("[=<>]", where)
            else where: each
            for where, each in bc.items()
        }

    @model_validator(mode="after")
    def _one_geometry(self) -> Self:
        if sum(map(bool, (self.axisymmetric, self.spherical, self.plane_stress))) > 1:
            raise ValueError("give one of axisymmetric, spherical and plane-stress")
        return self

    @property
    def radius(self) -> str | None:
        """The axis that a coordinate called r stands for."""
        return _radius(vars(self))

    @property
    def label(self) -> str:
        """What reports call the target."""
        return self.name or self.shown_path

    @property
    def shown_path(self) -> str:
        return str(self.path)

    def files(self) -> Iterator[str]:
        """The files, folders and globs that these keys name, relative to the configuration."""
        yield from paths_among(self.path, self.history, self.reference and self.reference.path)
        yield from (where for where in self.bc if where.lower().endswith((".csv", ".tsv", ".txt", ".npz")))


def _radius(keys: Mapping[str, Any]) -> str | None:
    return (
        "y"
        if keys.get("axisymmetric") == "x"
        else "x"
        if keys.get("axisymmetric") or keys.get("spherical")
        else None
    )


def paths_among(*values: Any) -> Iterator[str]:
    return (value for value in values if isinstance(value, str))
