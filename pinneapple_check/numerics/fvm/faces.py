"""The faces of a mesh as operators walk them: inner ones in chunks, and then each side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from pinneapple_check.fields.polymesh import Patch, PolyMesh
from pinneapple_check.fields.polymesh_metrics import chunks, dot, gather, ratio, scatter
from pinneapple_check.numerics.interface import Array

SINGLE = np.float32


class Faces:
    """A run of faces, seen from the cells that own them."""

    def __init__(self, mesh: PolyMesh, span: slice, patch: Patch | None = None) -> None:
        self.mesh, self.span, self.patch = mesh, span, patch
        self.owner = mesh.owner[span].astype(np.intp)
        self.area = mesh.metrics.areas[:, span]
        self.arm = mesh.metrics.arms[:, span]

    @cached_property
    def size(self) -> Array:
        size: Array = np.sqrt(dot(self.area, self.area))
        return size

    @cached_property
    def normal(self) -> Array:
        return ratio(self.area, self.size)


class Side(Faces):
    """A patch with no cells behind it."""

    @cached_property
    def depth(self) -> Array:
        """From the cell's centre to the face, along the normal."""
        return abs(dot(self.normal, self.arm))


class Inner(Faces):
    """Faces between two cells."""

    def __init__(self, mesh: PolyMesh, span: slice) -> None:
        super().__init__(mesh, span)
        self.neighbour = mesh.neighbour[span].astype(np.intp)
        self.share = mesh.metrics.shares[span]

    @cached_property
    def reach(self) -> Array:
        """From the owner's centre to the neighbour's."""
        return self.jump(self.mesh.metrics.centres)

    @cached_property
    def axis(self) -> Array | None:
        """The axis that each face looks along, if all do. Two thirds of a sum by axis then vanish."""
        shown = abs(self.area)
        sizeable = shown > 2e-7 * self.size
        if np.count_nonzero(sizeable) != len(self.owner) or not self.size.all():
            return None
        return np.asarray(sizeable[1] + 2 * sizeable[2].view(np.int8))

    def spread_by_axis(self, totals: Array, to_owner: Array, to_neighbour: Array) -> None:
        """Add `(components, faces)` to `(axes, components, cells)`, each face under its own `axis`."""
        assert self.axis is not None
        flat, offset = totals.reshape(-1), self.axis * np.intp(totals[0].size)
        for cells, values in ((self.owner, to_owner), (self.neighbour, to_neighbour)):
            index = cells + offset
            for component, row in enumerate(values.astype(totals.dtype, copy=False)):
                np.add.at(flat[component * totals.shape[-1] :], index, row)

    def jump(self, values: Array) -> Array:
        """The neighbour's value less the owner's."""
        return np.asarray(gather(values, self.neighbour) - gather(values, self.owner), SINGLE)

    def between(self, values: Array) -> Array:
        """Linear interpolation."""
        own = gather(values, self.owner)
        middle: Array = own + self.share * (gather(values, self.neighbour) - own)
        return middle

    def carry(self, totals: Array, flux: Array) -> None:
        """Add what leaves the owner and enters the neighbour to each cell's net outflow."""
        scatter(totals, self.owner, flux)
        scatter(totals, self.neighbour, flux, np.subtract)

    def spread(self, totals: Array, to_owner: Array, to_neighbour: Array | None = None) -> None:
        scatter(totals, self.owner, to_owner)
        scatter(totals, self.neighbour, to_owner if to_neighbour is None else to_neighbour)


class Periodic(Inner):
    """A cyclic patch and its translated partner, as one set of inner faces."""

    def __init__(self, mesh: PolyMesh, patch: Patch, partner: Patch) -> None:
        Faces.__init__(self, mesh, patch.faces, patch)
        behind = Side(mesh, partner.faces, partner)
        self.neighbour, self.reach = behind.owner, self.arm - behind.arm
        near = abs(dot(self.normal, self.arm))
        self.share = ratio(near, near + behind.depth)


class Volumes:
    """A mesh with its periodic patches joined."""

    def __init__(self, mesh: PolyMesh) -> None:
        self.mesh = mesh
        self.count = mesh.cell_count
        self._axes: dict[int, Array | None] = {}

    @cached_property
    def periodic(self) -> dict[str, Periodic]:
        """By the name of either patch, as seen from it."""
        joined, areas = {}, self.mesh.metrics.areas
        for patch in self.mesh.sides:
            partner = self.mesh.patches.get(patch.partner or "")
            if (
                patch.kind == "cyclic"
                and partner
                and partner.size == patch.size
                and partner.partner == patch.name
            ):
                here, there = areas[:, patch.faces], areas[:, partner.faces]
                if (abs(here + there).sum(axis=0) <= 1e-3 * abs(here).sum(axis=0)).all():
                    joined[patch.name] = Periodic(self.mesh, patch, partner)
        return {name: faces for name, faces in joined.items() if self.mesh.patches[name].partner in joined}

    @cached_property
    def sides(self) -> dict[str, Side]:
        patches = (patch for patch in self.mesh.sides if patch.name not in self.periodic)
        return {patch.name: Side(self.mesh, patch.faces, patch) for patch in patches}

    @cached_property
    def solved_axes(self) -> list[int]:
        """All but those across the flat sides of a plane or line case."""
        flat = [patch.faces for patch in self.mesh.patches.values() if patch.kind == "empty"]
        across = sum((abs(self.mesh.metrics.areas[:, faces]).sum(axis=1) for faces in flat), np.zeros(3))
        return [axis for axis in range(3) if across[axis] <= 1e-6 * across.max()]

    @cached_property
    def breadths(self) -> Array:
        """The area that each cell shows along each axis."""
        shown = self.zeros(3)
        for faces in self.inner():
            if faces.axis is None:
                faces.spread(shown, abs(faces.area) / 2)
            else:
                faces.spread_by_axis(shown[:, None], faces.size[None] / 2, faces.size[None] / 2)
        for side in self.sides.values():
            add_side(shown, side, abs(side.area) / 2)
        return shown

    def inner(self) -> Iterator[Inner]:
        for span in chunks(self.mesh.inner_count):
            faces = Inner(self.mesh, span)
            if span.start not in self._axes:
                self._axes[span.start] = faces.axis
            faces.axis = self._axes[span.start]
            yield faces
        yield from (
            faces for name, faces in self.periodic.items() if name < str(self.mesh.patches[name].partner)
        )

    def zeros(self, *shape: int) -> Array:
        return np.zeros((*shape, self.count), SINGLE)

    def away_from(self, patches: Iterable[Patch], layers: int) -> Array:
        """Whether each cell lies beyond the first `layers` layers on these patches."""
        near = np.zeros(self.count, bool)
        for patch in patches:
            near[self.mesh.owner[patch.faces]] = True
        for _ in range(layers - 1 if near.any() else 0):
            reached = near.copy()
            for faces in self.inner():
                touching = reached[faces.owner] | reached[faces.neighbour]
                near[faces.owner[touching]] = near[faces.neighbour[touching]] = True
        return ~near


def add_side(totals: Array, side: Faces, values: Array) -> None:
    scatter(totals, side.owner, values)
