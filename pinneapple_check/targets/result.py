"""Stored fields, with the units that their files and their declaration give them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from pinneapple_check.config.result import ResultSpec
from pinneapple_check.errors import DeclarationError, Key, Unreadable, nearest
from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.fields.si import in_si
from pinneapple_check.files import expand
from pinneapple_check.readers import read_result
from pinneapple_check.readers.names import find_name
from pinneapple_check.schema import kebab, validate
from pinneapple_check.targets.base import Target
from pinneapple_check.units import Unit, UnitError, unit


class ResultTarget(Target[ResultSpec]):
    result: Result
    """As stored."""

    def load(self) -> None:
        source = self.session.source
        self.result = self.read(self.spec.path if source is None else source, self.spec)
        if self.result.declarations:
            keys = _merged(self.result.declarations, self.declaration.keys)
            self.spec = validate(ResultSpec, {"path": self.spec.path, **keys})

    def read(self, source: Any, layout: Any) -> Result:
        """The result that a declared path or glob names, or that arrays in memory hold."""
        if not isinstance(source, str):
            return read_result(source, layout)
        if not (paths := expand(self.project.root, source)):
            raise Unreadable(f"nothing is at {source}: correct the path, or run the solver first")
        return read_result(paths, layout)

    def frames(self) -> Iterator[Frame]:
        """The frames to judge, as stored."""
        return (self.result.frames[index] for index in self.result.selected)

    @cached_property
    def si(self) -> Result:
        """The result with values, coordinates and times in SI."""
        return in_si(self.result, self.unit_of)

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """Every stored array by name: of the last frame to judge, and those outside the frames."""
        result = self.result
        latest = result.frames[result.selected[-1]].fields if result.selected else {}
        return {**result.loose, **result.history, **latest}

    def stored_name(self, name: str, key: Key = ()) -> str:
        """The field or quantity that a declaration means, whatever its case and spacing."""
        known = [*self.fields, *self.result.quantities]
        if (found := find_name(name, known)) is None:
            raise DeclarationError(f"the result has no field '{name}'; {nearest(name, known)}", key)
        return found

    def stored_unit(self, name: str) -> str | None:
        """What the file itself says of a field, a quantity or a coordinate."""
        holder = self.fields.get(name) or self.result.quantities.get(name)
        return holder.unit if holder else self.result.coordinate_units.get(name)

    @cached_property
    def declared_units(self) -> Mapping[str, str]:
        """`units`, by stored names."""
        known = [*self.fields, *self.result.quantities]
        return {
            name if name in ("t", *AXES) else find_name(name, known) or name: text
            for name, text in self.spec.units.items()
        }

    def unit_text(self, name: str) -> str | None:
        """The declared unit, else the file's. One coordinate's unit serves for others that have none."""
        names = (name, *AXES) if name in AXES else (name,)
        return next(filter(None, (self.declared_units.get(n) or self.stored_unit(n) for n in names)), None)

    def unit_of(self, name: str) -> Unit | None:
        """The unit of a field, a quantity, a coordinate or "t". Text that is no unit counts as none."""
        return known_unit(self.unit_text(name))


def known_unit(text: str | None) -> Unit | None:
    try:
        return unit(text.partition(" since ")[0]) if text else None  # netCDF's "days since 2000-01-01"
    except UnitError:
        return None


def _merged(found: Mapping[str, Any], declared: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """The user's keys over the file's: entry by entry, and in `bc` field by field."""
    spelt = kebab if depth == 0 else str
    merged = {spelt(key): value for key, value in found.items()}
    for key, value in declared.items():
        under = merged.get(spelt(key))
        if isinstance(under, Mapping) and isinstance(value, Mapping):
            value = {**under, **value} if depth or spelt(key) != "bc" else _merged(under, value, 1)
        merged[spelt(key)] = value
    return merged
