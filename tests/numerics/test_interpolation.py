import numpy as np
import pytest

from arena.meshes import KINDS, unit_mesh
from pinneapple_check.fields.geometry import Cloud, Grid, Mesh
from pinneapple_check.numerics.interpolation import Interpolator, interpolate
from tests.numerics.scattered import wave


def probes(dimension, count=300):
    return np.random.default_rng(1).uniform(0.1, 0.9, (count, dimension))


def stored(name, cells):
    if name == "grid":
        geometry = Grid(("x", "y"), (np.linspace(0, 1, cells + 1) ** 1.3, np.linspace(0, 1, cells + 2)))
        return (
            geometry,
            "points",
            wave(np.stack(np.meshgrid(*geometry.positions, indexing="ij"), axis=-1).reshape(-1, 2)).reshape(
                cells + 1, -1
            ),
        )
    # Serendipity elements lose an order on cells that are no parallelograms.
    jitter = 0.0 if name in ("quad8", "hexahedron20") else 0.1
    mesh = unit_mesh(name if name in KINDS else "triangle", cells, jitter=jitter)
    geometry, on = (
        (Cloud(mesh.axes, mesh.points) if name == "cloud" else mesh),
        "cells" if name == "cells" else "points",
    )
    return geometry, on, wave(geometry.coordinates(on))


ORDERS = {"grid": 2, "cloud": 3, "cells": 3, **{name: kind.degree + 1 for name, kind in KINDS.items()}}


@pytest.mark.parametrize("name", ORDERS)
def test_error_falls_at_the_expected_order_and_is_known(name):
    errors = []
    for cells in (3, 6) if name in KINDS and KINDS[name].dimension == 3 else (8, 16):
        geometry, on, values = stored(name, cells)
        points = probes(len(geometry.axes))
        found = interpolate(geometry, on, values, points)
        assert found.inside.all()
        errors.append(np.linalg.norm(found.values - wave(points)))
        assert (
            errors[-1]
            < np.linalg.norm(found.error)
            < (200 if name in ("cloud", "cells") else 20) * errors[-1]
        )
    assert np.log2(errors[0] / errors[1]) > ORDERS[name] - 0.45


@pytest.mark.parametrize("name", ["grid", "cloud", "cells", "triangle6", "quad"])
def test_points_outside_are_masked(name):
    found = interpolate(*stored(name, 10), np.array([[0.5, 0.5], [1.2, 0.5], [-3.0, 7.0]]))
    assert found.inside.tolist() == [True, False, False]
    assert np.isnan(found.values[1:]).all()


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_hole_is_outside(as_cloud):
    mesh = unit_mesh("quad", 24, cut="hole")
    geometry = Cloud(mesh.axes, mesh.points) if as_cloud else mesh
    found = interpolate(geometry, "points", wave(mesh.points), np.array([[0.5, 0.5], [0.2, 0.5]]))
    assert found.inside.tolist() == [False, True]


def test_the_same_points_in_another_order_and_precision_match_exactly():
    mesh = unit_mesh("tetra", 4, jitter=0.2)
    order = np.random.default_rng(0).permutation(len(mesh.points))
    values = np.random.default_rng(1).normal(size=(len(order), 3))
    found = Interpolator(mesh, "points", mesh.points[order].astype(np.float32))(values)
    assert np.array_equal(found.values, values[order])
    assert not found.error.any()


@pytest.mark.parametrize("as_cloud", [False, True])
def test_thin_cells_far_from_the_origin(as_cloud):
    mesh = unit_mesh("triangle", 20, grading=0.5)
    moved = mesh.points * [1, 1e-4] + 50
    geometry = Cloud(mesh.axes, moved) if as_cloud else Mesh(mesh.axes, moved, mesh.blocks)
    found = interpolate(geometry, "points", wave(mesh.points), probes(2) * [1, 1e-4] + 50)
    assert found.values == pytest.approx(wave(probes(2)), abs=0.01)


def test_a_masked_value_spoils_only_its_own_cells():
    grid, on, values = stored("grid", 10)
    values[0, 0] = np.nan
    found = interpolate(grid, on, values, np.array([[0.01, 0.01], [grid.positions[0][1], 0.0]]))
    assert np.isnan(found.values).tolist() == [True, False]
