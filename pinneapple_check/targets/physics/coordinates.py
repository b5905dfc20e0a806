"""Which inputs of a model are its coordinates."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from pinneapple_check.callables.columns import Model
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions import Name
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.readers.names import axis_of, coordinate_names

_LIKE_A_COORDINATE = re.compile(
    r"(?:[xyzt]|time)(?:_?\d|_\w+)|[rs]|tau|xi|zeta|(?i:pos(?:ition)?|coord\w*|radius|depth|distance"
    r"|elapsed\w*|seconds|minutes|hours|days|years)"
)


def coordinate_inputs(
    domain: Domain, declared: Mapping[str, str], used: Collection[str], radius: str | None = None
) -> dict[str, str]:
    """The input that stands for each of x, y, z and t. `used` are the names that the problem mentions."""
    if radius and "r" in domain.inputs and "r" not in declared.values():
        declared = {radius: "r", **declared}
    for axis, name in declared.items():
        if name not in domain.inputs:
            message = f"'{name}' is no input; {nearest(name, domain.inputs)}"
            raise DeclarationError(message, ("coordinates", axis))
    scalars = {name: each for name, each in domain.inputs.items() if not each.shape}
    others = [name for name in scalars if name not in declared.values()]
    found = coordinate_names(others) | dict(declared)
    # A time that is taken for a parameter makes the problem steady, and any function of it would pass.
    for name in () if declared else others:
        is_free = name not in found.values() and name not in used and scalars[name].low < scalars[name].high
        if is_free and (axis_of(name) or _LIKE_A_COORDINATE.fullmatch(name)):
            axis = axis_of(name) or next((axis for axis in "xtyz" if axis not in found), "x")
            own = ", ".join(f'{axis} = "{each}"' for axis, each in found.items())
            cure = f"; if it is a parameter, add coordinates = {{ {own} }}" if own else ""
            cure += '; for a radius, add axisymmetric = "z" or spherical = true' * (name == "r")
            raise DeclarationError(
                f"the input '{name}' looks like a coordinate, and nothing uses it: say which it is, as in "
                f'coordinates = {{ {axis} = "{name}" }}{cure}',
                ("domain", name),
            )
    return found


def on_coordinates(model: Model, domain: Domain, new: Mapping[str, str]) -> tuple[Model, Domain]:
    """The same model and domain, with their inputs under the `new` names."""
    if not new:
        return model, domain
    old = {after: before for before, after in new.items()}
    names = {before: Name(after) for before, after in new.items()}
    conditions = [each.substitute(names) for each in domain.conditions]
    return (
        lambda columns: model(renamed(columns, old)),
        Domain(renamed(domain.inputs, new), conditions, domain.constants),
    )


def renaming(inputs: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """From old names to new. An input that only has a coordinate's name, a thickness t, steps aside."""
    moved = {name: axis for axis, name in inputs.items() if name != axis}
    return {axis: f"{axis} (input)" for axis in moved.values() if axis in names} | moved


def renamed(columns: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): column for name, column in columns.items()}
