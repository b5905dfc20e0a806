"""Faults in stored fields, and the declarations that would catch them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.fields.geometry import Geometry, Grid
from pinneapple_check.fields.polymesh import PatchedField, PolyMesh
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Result
from pinneapple_check.metamorphic.space import rounded
from pinneapple_check.mutate.declarations import bounds
from pinneapple_check.mutate.records import UNCHANGED, UNIT_SLIP, Advice, Mutant, sized
from pinneapple_check.targets.result import ResultTarget

_SIDE = 1e-9
_SCALING = {"sign flip": -1.0, "unit slip": UNIT_SLIP}


class Site(NamedTuple):
    """Values of one field, a row for each place, as a fault sees them."""

    values: Array
    where: Array
    """The coordinates of each row, from 0 to 1 across the domain."""
    when: float
    """From 0 in the first frame to 1 in the last."""
    scale: float
    at: Callable[[Array], Array]
    """The values that are nearest to other coordinates."""


Fault = Callable[[Site, float], Array]


def _shifted(site: Site, size: float) -> Array:
    return site.at(site.where - size * np.eye(site.where.shape[1])[0])


def _transposed(site: Site, _: float) -> Array:
    axes = site.where.shape[1]
    return site.at(site.where[:, [1, 0, *range(2, axes)]] if axes > 1 else 1 - site.where)


def _smoothed(site: Site, size: float) -> Array:
    steps = size * np.vstack([np.eye(site.where.shape[1]), -np.eye(site.where.shape[1])])
    return np.asarray(sum((site.at(site.where + step) for step in steps), site.values) / (len(steps) + 1))


def _wrong_boundary(site: Site, size: float) -> Array:
    """A ramp from the low side of the first axis, which a Laplacian does not feel."""
    return np.asarray(site.values + size * site.scale * (1 - site.where[:, :1]))


_ANYWHERE: dict[str, Fault] = {
    "scale": lambda site, size: site.values * (1 + size),
    "offset": lambda site, size: site.values + size * site.scale,
}
_IN_SPACE: dict[str, Fault] = {"shift": _shifted, "smoothing": _smoothed, "wrong boundary": _wrong_boundary}
_LEAK_IN_SPACE: Fault = lambda site, size: site.values * (1 - size * site.where[:, :1])  # noqa: E731
_LEAK_IN_TIME: Fault = lambda site, size: site.values * (1 - size * site.when)  # noqa: E731


class FieldMutator:
    last_resort = "add an `equation`, `integrals`, or a `reference` with tighter limits"

    def __init__(self, target: ResultTarget) -> None:
        self.target, self.result = target, target.result
        self.last = self.result.selected[-1] if self.result.selected else None
        self.frame = None if self.last is None else self.result.frames[self.last]
        self.fields = dict(self.frame.fields) if self.frame else {}
        self._places = cache(_Places)

    def mutants(self) -> Iterator[Mutant]:
        in_space = bool(self.frame and self.frame.geometry.axes)
        for name, field in self.fields.items():
            faults = {**_ANYWHERE, **(_IN_SPACE if in_space else {})} if field.on != "faces" else {}
            if in_space and (field.components > 1 or field.on == "faces"):
                faults["leak"] = _LEAK_IN_SPACE
            elif len(self.result.selected) > 1:
                faults["leak"] = _LEAK_IN_TIME
            for kind, fault in faults.items():
                yield from sized(kind, name, partial(self._planted, name, fault))
            if field.on != "faces":
                for kind, factor in _SCALING.items():
                    yield Mutant(
                        kind, name, None, partial(self._planted, name, _ANYWHERE["scale"], factor - 1)
                    )
                if in_space:
                    yield Mutant("transposition", name, None, partial(self._planted, name, _transposed, 0))
        for name in (
            name for name in (*self.result.quantities, *self.result.history) if name not in self.fields
        ):
            yield from sized("scale", name, partial(self._rescaled, name))
            for kind, factor in _SCALING.items():
                yield Mutant(kind, name, None, partial(self._rescaled, name, factor - 1))
        if self.result.selected and (middle := self.result.selected[len(self.result.selected) // 2]):
            yield Mutant("repeated frame", f"number {middle + 1}", None, partial(self._repeated, middle))

    def _planted(self, name: str, fault: Fault, size: float) -> Result | None:
        frames, scale = self.result.frames, self.fields[name].scale

        def make(index: int) -> Frame:
            frame = frames[index]
            if name not in frame.fields:
                return frame
            when = index / max(1, len(frames) - 1)
            field = self._altered(
                frame.geometry, frame.fields[name], lambda *site: fault(Site(*site), size), when, scale
            )
            return replace(frame, fields=ChainMap({name: field}, frame.fields))  # type: ignore[arg-type]

        mutant = replace(self.result, frames=LazyFrames(len(frames), make))
        assert self.last is not None
        return mutant if _differs(mutant.frames[self.last].fields[name], self.fields[name]) else None

    def _altered(
        self, geometry: Geometry, field: Field, fault: Callable[..., Array], when: float, scale: float
    ) -> Field:
        """The fault reaches the values on patches too, as it would in a solver."""
        places, stored = self._places(geometry, field.on), field.values
        rows = stored.reshape(len(places.where), -1)

        def altered(values: Array, where: Array) -> Array:
            found = fault(
                values.reshape(len(where), -1), where, when, scale, lambda to: rows[places.nearest(to)]
            )
            return found.reshape(values.shape).astype(stored.dtype)

        values = altered(stored, places.where)
        changed = replace(field, read=lambda part: values[part] if values.ndim else values)
        if isinstance(changed, PatchedField) and isinstance(geometry, PolyMesh):
            conditions = {
                name: each
                if each.value is None or not each.value.size
                else each._replace(value=altered(each.value, places.of_patch(geometry, name)))
                for name, each in changed.conditions.items()
            }
            changed.read_conditions = lambda: conditions
        return changed

    def _rescaled(self, name: str, size: float) -> Result | None:
        """A number of a table of quantities, or a series in time."""
        if quantity := self.result.quantities.get(name):
            scaled = quantity._replace(value=quantity.value * (1 + size))
            return (
                replace(self.result, quantities={**self.result.quantities, name: scaled})
                if quantity.value
                else None
            )
        series = self.result.history[name]
        changed = replace(series, read=lambda part: series.read(part) * (1 + size))
        return (
            replace(self.result, history={**self.result.history, name: changed})
            if _differs(changed, series)
            else None
        )

    def _repeated(self, index: int) -> Result | None:
        frames = self.result.frames
        stale = replace(frames[index - 1], time=frames[index].time)
        both = stale.fields.keys() & frames[index].fields.keys()
        if not any(_differs(stale.fields[name], frames[index].fields[name]) for name in both):
            return None
        return replace(
            self.result, frames=LazyFrames(len(frames), lambda each: stale if each == index else frames[each])
        )

    def advice(self) -> Iterator[Advice]:
        if len(self.result.selected) > 1:
            for name in self.fields:
                remark = "its total is constant here: confirm that it must be"
                yield Advice("conserved", [name], remark, ("PC105",), ("leak",))
        if sides := self._constant_sides():
            remark = "these are the stored values: confirm them against the problem"
            yield Advice("bc", sides, remark, ("PC201",))
        for name, field in {**self.result.history, **self.fields}.items():
            yield from bounds(name, field.extremes, tuple(_SCALING))
        declared = {"path": "trusted-result", "rel-l2": 1e-3}
        remark = "a result from a finer mesh or another solver; `physics` or `equation` may serve as well"
        itself = {**declared, "path": self.target.spec.path}
        yield Advice("reference", declared, remark, ("PC701", "PC702"), stand_in=itself)

    def _constant_sides(self) -> dict[str, dict[str, Any]]:
        """Each side or patch on which some fields have one value, with those values."""
        found: dict[str, dict[str, Any]] = {}
        for name, field in self.fields.items():
            noise = UNCHANGED * field.scale
            for side, rows in self._sides(field):
                if len(rows) and np.all(np.abs(rows - rows[0]) <= noise):
                    value = rounded(np.where(np.abs(rows[0]) > noise, rows[0], 0).astype(float), 7)
                    found.setdefault(side, {})[name] = value.squeeze().tolist()
        return found

    def _sides(self, field: Field) -> Iterator[tuple[str, Array]]:
        assert self.frame is not None
        geometry: Any = self.frame.geometry
        if isinstance(field, PatchedField) and field.on != "faces":
            fixed = (
                each for each in field.stored_patches() if field.conditions[each[0]].kind == "fixedValue"
            )
            yield from ((name, values.reshape(len(values), -1)) for name, values, _ in fixed if values.size)
        elif field.on == "points" and field.components <= 3:
            where = self._places(geometry, field.on).where
            rows = field.values.reshape(len(where), -1)
            for axis, along in zip(geometry.axes, where.T, strict=True):
                yield from ((f"{axis}=min", rows[along < _SIDE]), (f"{axis}=max", rows[along > 1 - _SIDE]))


class _Places:
    """Where a geometry's points, cells or faces lie, in its bounding box."""

    def __init__(self, geometry: Geometry, on: str) -> None:
        self.geometry = geometry
        coordinates = geometry.coordinates(on)
        self.low, extent = coordinates.min(axis=0), np.ptp(coordinates, axis=0)
        self.extent = np.where(extent, extent, 1)
        self.where = (coordinates - self.low) / self.extent
        self._tree: Any = None

    def of_patch(self, mesh: PolyMesh, name: str) -> Array:
        centres = mesh.coordinates("faces", np.r_[mesh.patches[name].faces])
        return np.asarray((centres - self.low) / self.extent)

    def nearest(self, where: Array) -> Array:
        if isinstance(self.geometry, Grid):
            wanted = (self.low + where * self.extent).T
            steps = [
                np.searchsorted((along[1:] + along[:-1]) / 2, values)
                for along, values in zip(self.geometry.positions, wanted, strict=True)
            ]
            return np.asarray(np.ravel_multi_index(steps, self.geometry.shape))
        from scipy.spatial import KDTree

        self._tree = self._tree or KDTree(self.where, balanced_tree=False)
        return np.asarray(self._tree.query(np.clip(where, 0, 1))[1])


def _differs(first: Field, second: Field) -> bool:
    limit = UNCHANGED * second.extremes.magnitude
    return first.shape != second.shape or not np.allclose(
        first.values, second.values, 0, limit, equal_nan=True
    )
