"""Cells as systems to solve. The residual is the back end's own, and two-point fluxes only invert it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.numerics.estimate.systems import Batch, Facets, System
from pinneapple_check.numerics.estimate.weak_form import Variant, distances
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.interface import Array, Boundary, Condition, normal
from pinneapple_check.numerics.terms import ZERO, Variable

_SLOPE = np.array([[[-1.0, 1.0]]])


class VolumeSystems:
    """The nodes are the cells, and then the faces of each side. Where a solver sets a gradient, so does this.

    `residuals` has each scheme's name and `(terms + 1, cells)`, and `judged` marks where they hold.
    """

    beyond = 1.0

    def __init__(
        self,
        snapshot: Snapshot,
        unknown: Variable,
        residuals: Iterable[tuple[str, Array]],
        judged: Array | None,
    ) -> None:
        self.snapshot, self.unknown, self.residuals, self.judged = snapshot, unknown, residuals, judged
        self.is_native = bool(snapshot.field(unknown.field).edges)

    def higher_order(self, most_nodes: int) -> None:
        return None

    def round_off(self, variable: Variable, frame: int) -> float:
        return self.snapshot.stored(variable.field).rounding

    def systems(self) -> Iterator[System]:
        cells, mesh, edges = (
            self.snapshot.cells,
            self.snapshot.mesh,
            self.snapshot.field(self.unknown.field).edges,
        )
        rows, one = [AXES.index(axis) for axis in mesh.axes], {"": np.ones((1, 1, 1))}
        places, owners = [mesh.metrics.centres[rows].T], [np.arange(cells.count)]
        batches = [Batch(owners[0][:, None], mesh.volumes[:, None], one, one)]
        for faces in cells.inner():
            batches.append(self._faces(faces.owner, faces.neighbour, faces.area, faces.reach, faces.share))
        facets, natural = [], []
        for edge in edges.values():
            side, nodes = edge.side, sum(map(len, owners)) + np.arange(len(edge.side.owner))
            batches.append(
                self._faces(side.owner, nodes, side.area, side.normal * side.depth, np.ones(len(nodes)))
            )
            normals = {normal(AXES[i]).name: side.normal[i, :, None] for i in rows}
            facets.append(
                Facets(Batch(nodes[:, None], side.size[:, None], one, one, normals), nodes[:, None])
            )
            natural.append(np.full(len(nodes), edge.has_set_gradient or edge.condition.value is None))
            places.append(mesh.face_centres(side.span)[rows].T)
            owners.append(side.owner)
        owner = np.concatenate(owners)
        fixed = np.zeros(len(owner), bool) if self.judged is None else ~self.judged[owner]
        system = System(
            "",
            np.vstack(places),
            lambda: batches,
            facets,
            lambda boundary: (natural, np.zeros(0, int)),
            lambda variable, frame: self.snapshot.evaluate(variable)[owner],
            owners[0],
            fixed,
            Variant("harmonic", upwind=True),
            conditions=[Condition(self.unknown, Boundary(""), "gradient", ZERO)],
        )
        for name, terms in self.residuals:
            yield system._replace(
                name=name, residual=np.pad(terms, ((0, 0), (0, len(owner) - cells.count)))[:, None]
            )

    def _faces(self, owner: Array, neighbour: Array, area: Array, reach: Array, share: Array) -> Batch:
        size = np.linalg.norm(area.astype(float), axis=0)
        span = np.maximum(dot(area, reach) / size, np.linalg.norm(reach, axis=0) / 20)
        trial = {"": np.stack([1 - share, share], axis=1)[:, None].astype(float)}
        trial |= {"before": np.array([[[1.0, 0.0]]]), "after": np.array([[[0.0, 1.0]]])}
        test: dict[str, Array] = {}
        known: dict[str, Array] = {}
        for axis in self.snapshot.mesh.axes:
            along = area[AXES.index(axis)] / size
            test[axis], trial[axis] = along[:, None, None] * _SLOPE, (along / span)[:, None, None] * _SLOPE
            way = span * np.maximum(np.abs(along), 1e-6)
            known |= {name.name: (way / 2)[:, None] for name in distances(axis)}
        return Batch(np.stack([owner, neighbour], axis=1), size[:, None], trial, test, known)
