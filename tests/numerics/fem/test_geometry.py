"""Shapes, boundaries and quadrature, against VTK's definitions and against the divergence theorem."""

import numpy as np
import pytest

from arena.meshes import KINDS, in_pieces, unit_mesh
from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.fem.quadrature import boundary_chunks, chunks
from pinneapple_check.numerics.fem.shapes import shape_of
from pinneapple_check.numerics.fem.topology import topology_of

VTK_CELLS = {
    "Line": ("line", 2),
    "QuadraticEdge": ("line", 3),
    "Triangle": ("triangle", 3),
    "QuadraticTriangle": ("triangle", 6),
    "Quad": ("quad", 4),
    "QuadraticQuad": ("quad", 8),
    "BiQuadraticQuad": ("quad", 9),
    "Tetra": ("tetra", 4),
    "QuadraticTetra": ("tetra", 10),
    "Hexahedron": ("hexahedron", 8),
    "QuadraticHexahedron": ("hexahedron", 20),
    "TriQuadraticHexahedron": ("hexahedron", 27),
    "Wedge": ("wedge", 6),
    "QuadraticWedge": ("wedge", 15),
    "BiQuadraticQuadraticWedge": ("wedge", 18),
}


@pytest.mark.parametrize("name", VTK_CELLS)
def test_shape_functions_are_those_of_vtk(name):
    cell = getattr(pytest.importorskip("vtkmodules.vtkCommonDataModel"), "vtk" + name)()
    shape = shape_of(*VTK_CELLS[name])
    place, expected = [0.2, 0.3, 0.15], [0.0] * shape.size
    cell.InterpolateFunctions(place, expected)
    assert shape.at(np.array([place[: shape.dimension]])).values[0] == pytest.approx(expected)
    ahead, here = (shape.at(np.array([place[: shape.dimension]]) + step) for step in (1e-7, 0))
    assert here.slopes.sum(axis=0) == pytest.approx((ahead.values - here.values) / 1e-7, abs=1e-5)


def recut(base, cells, *parts):
    """A unit box whose cells are each cut up by one of `parts`, layer by layer along the first axis."""
    mesh = unit_mesh(base, cells)
    nodes = mesh.blocks[0].nodes
    centres = mesh.points[nodes].mean(axis=1)
    with_centres = np.column_stack([nodes, len(mesh.points) + np.arange(len(nodes))])
    layer = (centres[:, 0] * cells).astype(int) % len(parts)
    blocks = [
        CellBlock(kind, with_centres[layer == number][:, [int(digit) for digit in piece]])
        for number, (kind, pieces) in enumerate(parts)
        for piece in pieces.split()
    ]
    return Mesh(mesh.axes, np.vstack([mesh.points, centres]), blocks)


def with_boundary_lines(mesh):
    edge = np.flatnonzero(mesh.points[:, 0] == 0)
    stray = [CellBlock("vertex", edge[:, None]), CellBlock("line", np.column_stack([edge[:-1], edge[1:]]))]
    return Mesh(mesh.axes, mesh.points, [*stray, *mesh.blocks])


PYRAMIDS = ("pyramid", "04738 12658 01548 37628 03218 45678")
BOXES = {
    **{kind: lambda kind=kind: unit_mesh(kind, 3, jitter=0.2) for kind in KINDS},
    "triangles and quads": lambda: recut("quad", 4, ("quad", "0123"), ("triangle", "012 032")),
    "pixels and polygons": lambda: recut("quad", 4, ("pixel", "0132"), ("polygon", "40123 430")),
    "wedges": lambda: recut("hexahedron", 3, ("wedge", "012456 023467")),
    "collapsed hexahedra": lambda: recut("hexahedron", 3, ("hexahedron", "01224566 02334677")),
    "voxels and pyramids": lambda: recut("hexahedron", 3, ("voxel", "01324576"), PYRAMIDS),
    "stray cells": lambda: with_boundary_lines(unit_mesh("triangle", 3)),
    "pieces": lambda: in_pieces(unit_mesh("tetra10", 3), 4)[0],
    "every cell apart": lambda: in_pieces(unit_mesh("quad", 3, jitter=0.2), 9)[0],
}


@pytest.mark.parametrize("name", BOXES)
def test_a_box_has_its_volume_and_its_boundary(name):
    mesh = BOXES[name]()
    topology = topology_of(mesh)
    assert sum(chunk.volume.sum() for chunk in chunks(topology)) == pytest.approx(1)
    on_a_face = (np.abs(mesh.points - 0.5) > 0.5 - 1e-9).any(axis=1)
    assert np.array_equal(topology.on_boundary, on_a_face)
    outflow = sum(
        (chunk.coordinate(0) ** 2 * area[0]).sum()
        for chunk, _, area in boundary_chunks(topology, topology.boundary)
    )
    assert outflow == pytest.approx(1)


@pytest.mark.parametrize("name", BOXES)
def test_a_uniform_flux_leaves_nothing_at_inner_nodes(name):
    mesh = BOXES[name]()
    topology, total = topology_of(mesh), np.zeros(len(mesh.points))
    linear = mesh.points @ [2.0, -1.0, 0.5][: len(mesh.axes)]
    for chunk in chunks(topology):
        for axis, slope in enumerate(chunk.gradient(linear)):
            chunk.add(total, chunk.against_slopes(slope, axis))
    assert np.abs(total[~topology.on_boundary]).max() < 1e-12
    assert total @ linear == pytest.approx(sum([4, 1, 0.25][: len(mesh.axes)]))


def test_a_surface_in_space_has_its_area():
    flat = unit_mesh("triangle", 2)
    tilted = Mesh(("x", "y", "z"), np.column_stack([flat.points, flat.points[:, 0]]), flat.blocks)
    assert sum(chunk.volume.sum() for chunk in chunks(topology_of(tilted))) == pytest.approx(2**0.5)


def test_vertices_alone_are_no_elements():
    with pytest.raises(CannotJudge, match="not finite elements"):
        topology_of(Mesh(("x",), np.zeros((2, 1)), [CellBlock("vertex", np.array([[0], [1]]))]))


def test_cells_that_are_listed_twice_are_refused():
    mesh = unit_mesh("quad", 3)
    with pytest.raises(CannotJudge, match="overlap"):
        _ = topology_of(Mesh(mesh.axes, mesh.points, [*mesh.blocks, *mesh.blocks])).boundary
