"""The finite-volume operators on cell data that no solver here made: their orders, and whole checks."""

from itertools import permutations

import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.fields.geometry import CellBlock, Mesh, Polyhedra
from pinneapple_check.fields.polymesh import Condition
from pinneapple_check.fields.polymesh_cells import from_cells
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.numerics.fvm.conditions import PatchField
from pinneapple_check.numerics.fvm.convection import linear, upwind
from pinneapple_check.numerics.fvm.diffusion import Laplacian
from pinneapple_check.numerics.fvm.faces import Volumes
from pinneapple_check.numerics.fvm.gradients import GAUSS, LEAST_SQUARES, CellField, gradient
from pinneapple_check.records import Status
from tests.support import fired, the_check

HEXAHEDRON = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
TETRAHEDRA = [
    np.vstack([(0, 0, 0), np.eye(3, dtype=int)[list(way)].cumsum(axis=0)]) for way in permutations(range(3))
]
SHAPES = {
    "line": [[(0,), (1,)]],
    "quad": [[(0, 0), (1, 0), (1, 1), (0, 1)]],
    "triangle": [[(0, 0), (1, 0), (1, 1)], [(0, 0), (0, 1), (1, 1)]],
    "hexahedron": [HEXAHEDRON],
    "wedge": [[HEXAHEDRON[i] for i in corners] for corners in ((0, 1, 2, 4, 5, 6), (0, 2, 3, 4, 6, 7))],
    "tetra": TETRAHEDRA,
}


def block(kind, count, bend=0.05):
    """The unit line, square or cube, with its inside bent."""
    dimension = len(SHAPES[kind][0][0])
    points = np.indices([count + 1] * dimension).reshape(dimension, -1).T / count
    points = points + bend * np.sin(2 * np.pi * points).prod(axis=1, keepdims=True)
    origins = np.indices([count] * dimension).reshape(dimension, -1, 1)
    nodes = [
        np.ravel_multi_index(origins + np.transpose(shape)[:, None], [count + 1] * dimension)
        for shape in SHAPES[kind]
    ]
    return Mesh(tuple("xyz"[:dimension]), points, [CellBlock(kind, np.vstack(nodes))])


@pytest.mark.parametrize("kind", SHAPES)
def test_cells_of_every_shape_fill_their_domain(kind):
    mesh = from_cells(block(kind, 4))
    assert mesh.volumes.min() > 0
    assert mesh.volumes.sum() == pytest.approx(1)
    assert mesh.volumes @ mesh.coordinates("cells") == pytest.approx(0.5, abs=1e-3)
    outer = mesh.metrics.areas[:, mesh.patches["boundary"].faces]
    assert abs(outer).sum() == pytest.approx(2 * len(mesh.axes))


def test_polyhedra_give_the_same_mesh_as_their_shape():
    shaped = block("tetra", 2)
    nodes = shaped.blocks[0].nodes[:, [0, 1, 2, 0, 1, 3, 0, 2, 3, 1, 2, 3]].ravel()
    faces = len(nodes) // 3
    general = Polyhedra(nodes, np.arange(faces + 1) * 3, np.arange(faces), np.arange(0, faces + 1, 4))
    assert from_cells(Mesh(shaped.axes, shaped.points, [], general)).volumes == pytest.approx(
        from_cells(shaped).volumes
    )


def wave(places):
    return np.sin(places[0] + 2 * places[1])


def errors(count):
    """The RMS error of each operator on the wave, away from the boundary."""
    cells = Volumes(mesh := from_cells(block("quad", count)))
    centres = mesh.metrics.centres
    values, slope = wave(centres)[None], np.cos(centres[0] + 2 * centres[1])
    side = cells.sides["boundary"]
    edge = PatchField(
        "f", Condition("fixedValue", wave(mesh.face_centres(side.span))), side, values[:, side.owner]
    )
    gauss, fitted = (
        gradient(cells, CellField("f", values, {"": edge}), each) for each in (GAUSS, LEAST_SQUARES)
    )
    sums = {name: np.zeros((1, cells.count)) for name in ("laplacian", "linear", "upwind")}
    for faces in cells.inner():
        jump, flux = faces.jump(values), dot(faces.area, np.array([[1.0], [1], [0]]))
        sums_of = Laplacian().gradient(faces, jump, Laplacian().closeness(faces), gauss)[0]
        faces.carry(sums["laplacian"], faces.size * sums_of)
        for rise in (linear, upwind):
            faces.carry(sums[rise.__name__], flux * (values[:, faces.owner] + rise(faces, flux >= 0, jump)))
    found = {
        name: each[0] / mesh.volumes + (5 * values[0] if name == "laplacian" else -3 * slope)
        for name, each in sums.items()
    }
    found |= {"gauss": gauss[1, 0] - 2 * slope, "least-squares": fitted[1, 0] - 2 * slope}
    inside = cells.away_from(mesh.boundary, 2)
    return {name: np.sqrt(np.mean(each[inside] ** 2)) for name, each in found.items()}


def test_each_operator_has_its_order():
    coarse, fine = errors(32), errors(64)
    orders = {name: np.log2(coarse[name] / fine[name]) for name in coarse}
    assert orders == pytest.approx(
        {"laplacian": 2, "linear": 2, "upwind": 1, "gauss": 2, "least-squares": 2}, abs=0.15
    )


def check(mesh, formulas, **keys):
    centres = from_cells(mesh).metrics.centres
    values = {name: np.transpose(formula(*centres)) for name, formula in formulas.items()}
    fields = {
        name: Field.of(name, each, on="cells", components=each[0].size) for name, each in values.items()
    }
    report = check_result(Result([Frame(mesh, fields)], [None], [0]), **keys)
    assert not report.errors, report.errors
    return report


@pytest.mark.parametrize(
    ("kind", "count"), [("line", 20), ("quad", 16), ("triangle", 16), ("hexahedron", 10), ("tetra", 8)]
)
def test_conduction_is_quiet_when_right_and_caught_when_wrong(kind, count):
    def conduction(k, wall, slope):
        bc = {"x=min": {"T": wall}, "x=max": {"T": {"gradient": slope}}, "x=0.5": {"T": 301}}
        keys = {"physics": "heat", "parameters": {"k": k, "q": "pi**2*sin(pi*x)"}, "bc": bc}
        return check(block(kind, count, 0.02), {"T": lambda x, y, z: 300 + np.sin(np.pi * x)}, **keys)

    right = conduction(1, 300, -np.pi)
    assert fired(right) <= {"PC004"}, right.summary()  # ten cells do not show the value on a plane inside
    assert the_check(right, "PC301").passed and the_check(right, "PC305").passed
    unjudged = {"PC004"} if kind == "hexahedron" else set()
    assert fired(conduction(3, 300.5, 0)) == unjudged | {"PC103", "PC201", "PC204", "PC301", "PC305"}


def test_a_linear_field_is_not_noise_over_noise():
    report = check(
        block("triangle", 8), {"T": lambda x, y, z: 300 + x + y}, physics="heat", parameters={"k": 1}
    )
    assert all(the_check(report, rule).passed for rule in ("PC103", "PC301", "PC404")), report.summary()


def test_cell_velocities_give_only_a_loose_balance():
    def flow(loss):
        fields = {"U": lambda x, y, z: [1 - loss * x + 0 * y, 0 * y, 0 * y], "p": lambda x, y, z: -x}
        return check(block("quad", 16), fields, physics="incompressible-flow", parameters={"nu": 1})

    assert the_check(flow(0), "PC101").passed
    assert [the_check(flow(0), rule).status for rule in ("PC102", "PC301")] == [Status.NOT_RUN] * 2
    assert fired(flow(0.4)) == {"PC004", "PC101"}


def test_the_upwind_solution_of_a_finite_volume_solver_satisfies_its_equation():
    fipy = pytest.importorskip("fipy")
    grid = fipy.Grid2D(nx=12, ny=12, dx=1 / 12, dy=1 / 12)
    c = fipy.CellVariable(mesh=grid)
    c.constrain(0, grid.exteriorFaces)
    (fipy.UpwindConvectionTerm((1.0, 0.5)) == fipy.DiffusionTerm(0.05) + 1).solve(var=c)
    solution = {"c": lambda x, y, z: c.value.reshape(12, 12).T.ravel()}
    for source, holds in ((1, True), (2, False)):
        parameters = {"U": [1, 0.5], "D": 0.05, "s": source}
        report = check(block("quad", 12, 0), solution, physics="advection-diffusion", parameters=parameters)
        assert the_check(report, "PC301").passed is holds
