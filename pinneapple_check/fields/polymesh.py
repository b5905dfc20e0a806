"""A finite-volume mesh of any polyhedra, given by its faces, and the fields that live on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.fields.polymesh_metrics import Metrics, Polygons, chunks, measure
from pinneapple_check.fields.polymesh_quality import Quality, degrees, face_quality, quality, skewness
from pinneapple_check.fields.result import Field
from pinneapple_check.records import Location


class Patch(NamedTuple):
    """A named run of boundary faces."""

    name: str
    kind: str
    """As OpenFOAM has it: "patch", "wall", "empty", "wedge", "symmetry", "cyclic", ..."""
    faces: slice
    groups: tuple[str, ...] = ()
    partner: str | None = None
    """The other side of a coupled patch."""

    @property
    def size(self) -> int:
        return int(self.faces.stop - self.faces.start)

    @property
    def is_wall(self) -> bool:
        return self.kind.lower().endswith("wall")

    @property
    def is_coupled(self) -> bool:
        """Whether there are more cells of the same domain behind it."""
        return any(word in self.kind.lower() for word in ("cyclic", "processor", "ggi", "overset"))


class PolyMesh(Geometry):
    """Each face points out of its `owner` cell. The inner faces come first, and then the patches.

    Only `owner` and the patches are at hand from the start: a balance of stored fluxes needs no more.
    """

    def __init__(
        self,
        owner: NDArray[Any],
        cell_count: int,
        patches: Sequence[Patch],
        read_neighbour: Callable[[], NDArray[Any]],
        read_polygons: Callable[[], Polygons],
        axes: tuple[str, ...] = ("x", "y", "z"),
    ) -> None:
        self.axes = axes
        self.owner = owner
        self.cell_count = cell_count
        self.inner_count = len(owner) - sum(patch.size for patch in patches)
        self.patches = {patch.name: patch for patch in patches}
        self.read_polygons = read_polygons
        self._read_neighbour = read_neighbour

    @cached_property
    def neighbour(self) -> NDArray[Any]:
        """The cell behind each inner face."""
        return self._read_neighbour()

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.read_polygons, self.owner, self.neighbour, self.cell_count)

    @cached_property
    def quality(self) -> Quality:
        return quality(self.metrics, self.owner, self.neighbour)

    def angles_from(self, limit: float) -> NDArray[Any]:
        """The non-orthogonality of those inner faces that reach the limit."""
        angles = (degrees(cosines) for _, cosines, _ in self._qualities(self.quality.angles >= limit))
        return np.concatenate([np.empty(0, np.float32), *(each[each >= limit] for each in angles)])

    def _qualities(self, chosen: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
        for faces in compress(chunks(self.inner_count), chosen):
            yield faces.start, *face_quality(self.metrics, self.owner, self.neighbour, faces)

    def skewed_faces(self, limit: float) -> tuple[NDArray[Any], NDArray[Any]]:
        """The inner faces whose skewness is over the limit, and that. Points are read only if some may be."""
        doubtful = self._qualities(self.quality.skew_bounds > limit)
        parts = (first + np.flatnonzero(bounds > limit) for first, _, bounds in doubtful)
        faces = np.concatenate([np.empty(0, np.intp), *parts])
        found = (
            skewness(self.metrics, self.owner, self.neighbour, self.read_polygons, faces)
            if len(faces)
            else faces
        )
        return faces[found > limit], found[found > limit]

    @property
    def volumes(self) -> NDArray[Any]:
        return self.metrics.volumes

    @cached_property
    def sides(self) -> list[Patch]:
        """The patches that carry values: those with faces, but for the flat sides of a plane case."""
        return [patch for patch in self.patches.values() if patch.size and patch.kind != "empty"]

    @cached_property
    def boundary(self) -> list[Patch]:
        """The sides at which the domain ends."""
        return [patch for patch in self.sides if not patch.is_coupled]

    def scaled(self, factors: Sequence[float]) -> PolyMesh:
        def read_polygons() -> Polygons:
            polygons = self.read_polygons()
            return polygons._replace(points=polygons.points * np.reshape(factors, (-1, 1)))

        patches = list(self.patches.values())
        return PolyMesh(self.owner, self.cell_count, patches, lambda: self.neighbour, read_polygons)

    def face_centres(self, faces: slice | NDArray[Any]) -> NDArray[Any]:
        """`(3, faces)`."""
        centres: NDArray[Any] = self.metrics.centres[:, self.owner[faces]] + self.metrics.arms[:, faces]
        return centres

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        if on == "faces":
            places = self.face_centres(slice(self.inner_count) if index is None else index)
        else:
            places = self.metrics.centres if on == "cells" else self.read_polygons().points
            places = places if index is None else places[:, index]
        return places[["xyz".index(axis) for axis in self.axes]].T


class Condition(NamedTuple):
    """What a field's file holds for one patch. Arrays are `(faces,)` or `(faces, components)`."""

    kind: str
    value: NDArray[Any] | None = None
    gradient: NDArray[Any] | None = None
    location: Location | None = None
    mixed: Sequence[NDArray[Any]] = ()
    """Of a mixed condition on a scalar: its value's fraction, that value, and its gradient."""


def holds_fluid(kind: str) -> bool:
    """Whether a wall with this condition on the velocity has a boundary layer."""
    return kind in ("noSlip", "MRFnoSlip", "fixedValue", "SRFVelocity") or kind.endswith("WallVelocity")


def _no_setting(patch: Patch) -> Location | None:
    return None


@dataclass(eq=False)
class PatchedField(Field):
    """Values on the cells or the inner faces of a `PolyMesh`, with a condition on each of its sides."""

    read_conditions: Callable[[], Mapping[str, Condition]] = dict
    powers: tuple[float, ...] | None = None
    """Of the SI base units."""
    locate_setting: Callable[[Patch], Location | None] = _no_setting
    """The line in which the user set the condition of a patch, as opposed to where the solver wrote it."""

    @property
    def conditions(self) -> Mapping[str, Condition]:
        return self.read_conditions()

    def stored_patches(self) -> Iterator[tuple[str, NDArray[Any], Location | None]]:
        for name, condition in self.conditions.items():
            if condition.value is not None:
                yield name, condition.value, condition.location
