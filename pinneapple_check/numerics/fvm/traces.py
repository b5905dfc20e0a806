"""Values and normal gradients on a boundary: the solver's own on its patches, and else extrapolated."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason, nearest
from pinneapple_check.fields.geometry import AXES, Mesh
from pinneapple_check.fields.polymesh import Patch, PatchedField
from pinneapple_check.fields.polymesh_metrics import dot, gather, scatter
from pinneapple_check.numerics.fvm.faces import Faces, Periodic
from pinneapple_check.numerics.fvm.gradients import LEAST_SQUARES
from pinneapple_check.numerics.fvm.snapshot import Snapshot, rounding
from pinneapple_check.numerics.interface import Array, Boundary, Trace
from pinneapple_check.numerics.regions import meets
from pinneapple_check.numerics.terms import Variable

Choice = tuple[Patch, Array | slice]
"""Some faces of a patch."""


class Tracer:
    def __init__(self, snapshot: Snapshot, variable: Variable) -> None:
        self.snapshot, self.mesh = snapshot, snapshot.mesh
        self.stored, self.field = snapshot.stored(variable.field), snapshot.field(variable.field)
        self.component = variable.component or 0
        self._axes = [AXES.index(axis) for axis in self.mesh.axes]

    def on(self, boundary: Boundary, gradient: bool = False) -> Trace:
        chosen = [] if boundary.points is not None else list(self._choose(boundary))
        if chosen:
            return self.along(chosen, gradient)
        if gradient or boundary.where is not None:
            raise CannotJudge(
                f"{boundary.name} holds no boundary faces; name a patch",
                Reason.UNSUPPORTED,
            )
        return self._probe(self._crossings(boundary) if boundary.points is None else boundary.points)

    def along(self, chosen: list[Choice], gradient: bool = False) -> Trace:
        columns = []
        for patch, faces in chosen:
            side = self.snapshot.cells.periodic.get(patch.name) or self.snapshot.cells.sides[patch.name]
            values, uncertainty = (self._solved if self.snapshot.solver else self._extrapolated)(
                side, gradient
            )
            places, normals = (
                each[self._axes].T for each in (self.mesh.face_centres(patch.faces), side.normal)
            )
            columns.append([each[faces] for each in (places, values, uncertainty, normals)])
        places, values, uncertainty, normals = (
            np.concatenate(each, dtype=float) for each in zip(*columns, strict=True)
        )
        location, first = None, chosen[0][0]
        if isinstance(self.stored, PatchedField):
            location = self.stored.locate_setting(first) or self.stored.conditions[first.name].location
        return Trace(
            places, values, uncertainty, normals, location=location, is_exact=bool(self.snapshot.solver)
        )

    def _solved(self, side: Faces, gradient: bool) -> tuple[Array, Array]:
        assert side.patch
        values = self.field.values[self.component]
        if isinstance(side, Periodic):
            across = dot(side.normal, side.reach)
            found = side.jump(values) / across if gradient else side.between(values)
            return found, rounding(self.stored, values[side.owner]) * (2 / across if gradient else 1)
        edge = self.field.edges[side.patch.name]
        value, own = edge.value[self.component], edge.own[self.component]
        if not gradient:
            return value, rounding(self.stored, value)
        slope = edge.slope[self.component]
        if edge.has_set_gradient:
            return slope, rounding(self.stored, slope)
        return slope, (rounding(self.stored, value) + rounding(self.stored, own)) / edge.side.depth

    def _extrapolated(self, side: Faces, gradient: bool) -> tuple[Array, Array]:
        if not gradient:
            return self._from_cells(side.owner, side.arm)
        own = self.field.values[self.component, side.owner]
        error = 2 * self._bends()[side.owner] + rounding(self.stored, own) / abs(dot(side.normal, side.arm))
        return dot(side.normal, gather(self._slopes, side.owner)), error

    @property
    def _slopes(self) -> Array:
        return self.snapshot.gradient(self.field.name, LEAST_SQUARES)[:, self.component]

    def _bends(self) -> Array:
        """How much the gradient changes from each cell to a neighbour: the error of using it a cell away."""
        bends, slopes = self.snapshot.cells.zeros(), self._slopes
        for faces in self.snapshot.cells.inner():
            change = np.linalg.norm(faces.jump(slopes), axis=0)
            scatter(bends, faces.owner, change, np.maximum)
            scatter(bends, faces.neighbour, change, np.maximum)
        return bends

    def _from_cells(self, cells: Array, arms: Array) -> tuple[Array, Array]:
        own = self.field.values[self.component, cells]
        uncertainty = 2 * (self._bends()[cells] * np.linalg.norm(arms, axis=0) + rounding(self.stored, own))
        return own + dot(arms, gather(self._slopes, cells)), uncertainty

    def _probe(self, places: Array) -> Trace:
        from scipy.spatial import KDTree

        centres = self.mesh.coordinates("cells")
        cells = KDTree(centres).query(places)[1]
        arms = np.zeros((3, len(places)))
        arms[self._axes] = (places - centres[cells]).T
        return Trace(places, *self._from_cells(cells, arms))

    def _crossings(self, plane: Boundary) -> Array:
        """Where a plane inside the domain cuts the lines between neighbouring centres."""
        assert plane.axis and plane.position is not None
        centres, axis = self.mesh.coordinates("cells"), self.mesh.axes.index(plane.axis)
        one, other = centres[self.mesh.owner[: self.mesh.inner_count]], centres[self.mesh.neighbour]
        cut = (one[:, axis] < plane.position) != (other[:, axis] < plane.position)
        if not cut.any():
            raise DeclarationError(f"no face or cell lies at {plane.name}; give a position inside the domain")
        one, reach = one[cut], other[cut] - one[cut]
        return np.asarray(one + reach * ((plane.position - one[:, axis]) / reach[:, axis])[:, None])

    def _choose(self, boundary: Boundary) -> Iterator[Choice]:
        if boundary.axis is not None:
            yield from on_plane(self.snapshot, boundary)
        elif boundary.where is not None and not self._is_named(boundary.name):
            yield from self._in_region(boundary)
        elif isinstance(geometry := self.snapshot.frame.geometry, Mesh):
            yield from self._in_point_set(geometry, boundary.name)
        else:
            yield from ((patch, slice(None)) for patch in self._named(boundary.name))

    def _is_named(self, name: str) -> bool:
        geometry = self.snapshot.frame.geometry
        return name in (geometry.point_sets if isinstance(geometry, Mesh) else self.mesh.patches)

    def _in_region(self, region: Boundary) -> Iterator[Choice]:
        """The centre of a face lies off a curve by a little of its size."""
        assert region.where
        taken = [each for other in region.without if other.points is None for each in self._choose(other)]
        for patch in (each for each in self.mesh.sides if not each.is_coupled and each.kind != "wedge"):
            places = self.mesh.face_centres(patch.faces)[self._axes].T
            reach = 0.1 * np.linalg.norm(self.mesh.metrics.arms[:, patch.faces], axis=0)[:, None]
            chosen = np.broadcast_to(meets(region.where, places, self.mesh.axes, reach), len(places)).copy()
            for faces in (faces for other, faces in taken if other is patch):
                chosen[faces] = False
            if chosen.any():
                yield patch, chosen

    def _named(self, name: str) -> list[Patch]:
        patches = self.mesh.patches
        named = (
            [patches[name]] if name in patches else [each for each in patches.values() if name in each.groups]
        )
        if not named:
            raise DeclarationError(f"the mesh has no patch or group '{name}'; {nearest(name, patches)}")
        if not (sides := [patch for patch in named if patch in self.mesh.sides]):
            raise CannotJudge(
                f"the patch {name} is empty, so no field has values on it; remove the declaration"
            )
        return sides

    def _in_point_set(self, geometry: Mesh, name: str) -> Iterator[Choice]:
        if name not in geometry.point_sets:
            raise DeclarationError(
                f"the mesh has no boundary '{name}' (x=min and the like always serve); "
                f"{nearest(name, geometry.point_sets)}"
            )
        _, nodes, starts = self.mesh.read_polygons()
        members = np.isin(nodes % len(geometry.points), geometry.point_sets[name])
        whole = np.logical_and.reduceat(members, starts[:-1])
        if not any(whole[patch.faces].any() for patch in self.mesh.sides):
            raise CannotJudge(f"no outer face has all its points in '{name}'; name a boundary")
        yield from ((patch, whole[patch.faces]) for patch in self.mesh.sides)


def on_plane(snapshot: Snapshot, plane: Boundary) -> Iterator[Choice]:
    assert plane.axis and plane.position is not None
    axis, position, metrics = AXES.index(plane.axis), plane.position, snapshot.mesh.metrics
    if axis not in snapshot.cells.solved_axes:
        raise CannotJudge(f"the mesh is one cell deep along {plane.axis}, so {plane.name} is no boundary")
    heights = [(patch, snapshot.mesh.face_centres(patch.faces)[axis]) for patch in snapshot.mesh.sides]
    if math.isinf(position) and heights:
        position = (min if position < 0 else max)(each for _, at in heights for each in (at.min(), at.max()))
    for patch, at in heights:
        area = abs(metrics.areas[:, patch.faces])
        lying = (abs(at - position) <= 0.1 * abs(metrics.arms[axis, patch.faces])) & (
            area[axis] > 0.9 * area.sum(axis=0)
        )
        if lying.any():
            yield patch, lying
