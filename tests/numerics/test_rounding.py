"""Right results that were stored with few digits stay quiet, and wrong ones do not."""

import meshio
import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.numerics.estimate.rounding import hidden_rounding
from pinneapple_check.numerics.grid.axes import axes_of
from tests.support import fired

rounded = np.vectorize(lambda value: float(f"{value:.5g}"))


def saved(kind, x, y, values):
    if kind == "grid":
        np.savez("plate.npz", x=x, y=y, u=values)
        return "plate.npz"
    first = np.arange(values.size).reshape(values.shape)[:-1, :-1].reshape(-1, 1)
    points = np.stack(np.meshgrid(x, y, [0.0], indexing="ij"), axis=-1).reshape(-1, 3)
    cells = [("quad", first + np.array([0, len(y), len(y) + 1, 1]))]
    meshio.write_points_cells("plate.vtu", points, cells, {"u": values.ravel()})
    return "plate.vtu"


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("factor", [1.8, 1 / 25.4])
def test_rounding_is_recognised_after_a_change_of_unit(project, kind, factor):
    x = np.linspace(0, 1, 41)
    values = 300 + 0.4 * np.outer(np.sin(2 * x), np.exp(2 * x))
    keys = {"equation": "lap(u) = 0", "bc": {"x=max": {"u": f"{factor}*(300 + 0.4*sin(2)*exp(2*y))"}}}
    assert not fired(check_result(saved(kind, x, x, factor * rounded(values)), **keys))
    assert "PC201" in fired(check_result(saved(kind, x, x, factor * rounded(values + 0.05)), **keys))


def test_neither_a_smooth_field_nor_a_polynomial_is_taken_for_rounded():
    x = np.linspace(0, 1, 101)[:, None]
    assert [hidden_rounding([1.8 * each], 1e-16) for each in (np.exp(x), x, x * x)] == [0, 0, 0]


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("grading", [0, 0.3])
def test_five_digits_far_from_the_origin(project, kind, grading):
    along = np.linspace(0, 1, 21)
    x = 1.0437 * (along + grading * along * (along - 1))
    values = 300 + 40 * np.outer(x + 0.2 * x * (1 - x), 0 * x + 1)

    def found(source):
        path = saved(kind, rounded(x + 100.0149), rounded(x + 7.1), rounded(values))
        return fired(check_result(path, equation=f"lap(u) + {source} = 0")) - {"PC004"}

    assert not found(16)
    assert found(32)


def test_five_digits_of_points_that_follow_no_curve(project):
    x = np.linspace(0, 0.3, 57) + np.random.default_rng(0).uniform(-1e-3, 1e-3, 57)
    np.savez("rod.npz", x=rounded(x + 27.4), u=rounded(40 * x))
    assert not fired(check_result("rod.npz", equation="lap(u) = 0")) - {"PC004"}


def test_round_positions_that_are_uneven_stay_where_they_are():
    line = np.array([1000.0, 1001, 1002, 1004, 1005, 1006])
    assert np.array_equal(axes_of(Grid(("x",), [line]), ())[0].positions, line)
