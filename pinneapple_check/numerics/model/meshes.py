"""A model at the nodes of a mesh: a grid over its box, or triangles that follow the edge of its `where`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, rows_of, take
from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.geometry import CellBlock, Grid, Mesh
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.model.differences import answer
from pinneapple_check.numerics.model.edges import crossing
from pinneapple_check.numerics.terms import Variable

_CLEARANCE = 0.3
"""Of a cell: a node that is nearer to the edge gives way to one on it."""


def placed(points: Columns, axes: Sequence[str], places: Array) -> dict[str, Array]:
    """With the other inputs of the first point."""
    return {**take(points, np.zeros(len(places), int)), **dict(zip(axes, places.T, strict=True))}


def grid_of(lines: Mapping[str, Array]) -> Grid:
    axes = tuple(axis for axis in lines if axis != "t")
    return Grid(axes, tuple(lines[axis] for axis in axes), "node")


def fitted(grid: Grid, domain: Domain, points: Columns) -> Mesh:
    """The triangles between the nodes of a plane grid and the places where its lines cross the edge."""
    from scipy.spatial import Delaunay

    nodes, index = lattice(grid.positions), np.arange(np.prod(grid.shape)).reshape(grid.shape)
    cell = np.array([line[1] - line[0] for line in grid.positions])
    inside = domain.contains(placed(points, grid.axes, nodes))
    kept, edge = inside.copy(), []
    for i, axis in enumerate(grid.axes):
        pairs = np.array([np.delete(index, end, i).ravel() for end in (0, -1)])
        near, far = np.hstack([each[:, inside[each[0]] & ~inside[each[1]]] for each in (pairs, pairs[::-1])])
        edge.append(nodes[near])
        edge[-1][:, i] = crossing(domain, placed(points, grid.axes, nodes[near]), axis, nodes[far, i])
        kept[near[np.abs(edge[-1] - nodes[near])[:, i] < _CLEARANCE * cell[i]]] = False
    nodes = np.vstack([nodes[kept], *edge])
    nodes = nodes[np.unique(np.round((nodes - nodes[:1]) / cell, 3), axis=0, return_index=True)[1]]
    if len(nodes) < sum(grid.shape):
        raise CannotJudge("where leaves too little of the box for a mesh", Reason.UNDER_RESOLVED)
    cells = Delaunay((nodes - nodes[0]) / cell).simplices
    has_area = np.abs(np.linalg.det((nodes[cells[:, 1:]] - nodes[cells[:, :1]]) / cell)) > 1e-6
    is_inside = domain.contains(placed(points, grid.axes, nodes[cells].mean(axis=1)))
    return Mesh(grid.axes, nodes, [CellBlock("triangle", cells[has_area & is_inside])])


def sampled(
    model: Model,
    points: Columns,
    mesh: Grid | Mesh,
    times: Array | None,
    variables: Sequence[Variable],
    domain: Domain | None = None,
) -> Result:
    """With the other inputs of the first point, and NaN outside the `domain`."""
    shape, places = (mesh.shape, lattice(mesh.positions)) if isinstance(mesh, Grid) else ((-1,), mesh.points)
    start = placed(points, mesh.axes, places) if mesh.axes else take(points, slice(1))

    def field(name: str, values: Array) -> Field:
        size = values[0].size
        return Field.of(
            name, narrowed(values).reshape((*shape, size) if size > 1 else shape), components=size
        )

    def frame(time: float | None) -> Frame:
        given = start if time is None else {**start, "t": np.full(rows_of(start), time)}
        inside = domain.contains(given) if domain else np.ones(rows_of(given), bool)
        if not inside.any():
            raise CannotJudge("where leaves no point of a grid at some time", Reason.UNSUPPORTED)
        columns = dict(answer(model, take(given, inside)))
        for name in {each.field for each in variables} if not inside.all() else ():
            whole = np.full((len(inside), *columns[name].shape[1:]), np.nan)
            whole[inside], columns[name] = columns[name], whole
        return Frame(mesh, {each.field: field(each.field, columns[each.field]) for each in variables}, time)

    instants = [None] if times is None else times.tolist()
    return Result(list(map(frame, instants)), instants, range(len(instants)))


@np.errstate(over="ignore")
def narrowed(values: Array) -> Array:
    """In the smallest type that holds them, which shows the precision that the model has."""
    copies = (values.astype(each) for each in (np.float16, np.float32))
    return next((copy for copy in copies if np.array_equal(copy, values, equal_nan=True)), values)
