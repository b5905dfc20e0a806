import numpy as np
import pytest

from arena.meshes import unit_mesh
from pinneapple_check import check_result
from pinneapple_check.fields.geometry import Cloud
from pinneapple_check.numerics.cloud import CloudCalculus
from pinneapple_check.numerics.cloud.gaps import round_gaps
from pinneapple_check.numerics.cloud.stencils import FittedStencils
from pinneapple_check.numerics.least_squares import Neighbours
from pinneapple_check.numerics.terms import Variable
from tests.numerics.scattered import result, wave
from tests.support import fired, the_check


def scattered(count, dimension=2):
    return Cloud(tuple("xyz"[:dimension]), np.random.default_rng(0).random((count, dimension)))


def nodes(cells, **distortion):
    return Cloud(("x", "y"), unit_mesh("triangle", cells, jitter=0.2, **distortion).points)


@pytest.mark.parametrize(("degree", "along"), [(2, (0,)), (2, (0, 1)), (3, (1,)), (3, (1, 1))])
def test_a_derivative_loses_one_order_of_its_fit(degree, along):
    errors = []
    for cloud in (scattered(400), scattered(1600)):
        found = FittedStencils(Neighbours(cloud.points), cloud.points, degree, 2).derivative(
            wave(cloud.points), along
        )
        phase = cloud.points @ [2, 1.5] + 0.3 + len(along) * np.pi / 2
        errors.append(np.abs(found - np.array([2, 1.5])[[*along]].prod() * np.sin(phase)).mean())
    assert np.log2(errors[0] / errors[1]) > degree + 1 - len(along) - 0.3


def test_an_integral_is_of_second_order_and_knows_its_error():
    exact = (np.exp(0.3j) * (np.exp(2j) - 1) * (np.exp(1.5j) - 1) / -3).imag
    errors = []
    for cloud in (nodes(10), nodes(20)):
        found = CloudCalculus(result(cloud, u=wave(cloud.points))).integral(Variable("u", "u"), 0)
        errors.append(abs(found.value - exact))
        assert errors[-1] < found.uncertainty
    assert np.log2(errors[0] / errors[1]) > 1.7


@pytest.mark.parametrize(
    ("cloud", "square"),
    [
        (scattered(60, 1), 4),
        (scattered(600), 6.25),
        (scattered(1500, 3), 7.25),
        (nodes(24, cut="hole"), 6.25),
    ],
)
def test_a_solution_passes_and_a_wrong_coefficient_is_named(cloud, square):
    stored = result(cloud, u=wave(cloud.points).astype(np.float32))
    right, wrong = (
        check_result(stored, equation="lap(u) + a*u = 0", parameters={"a": f * square}) for f in (1, 2)
    )
    assert the_check(right, "PC301").status == "pass"
    assert "fits a = " in the_check(wrong, "PC301").message


def test_repeated_points_and_a_thin_domain_far_away():
    unit = np.tile(nodes(20).points, (2, 1))
    stored = result(Cloud(("x", "y"), unit * [1, 1e-3] + 100), u=wave(unit))
    assert (
        the_check(check_result(stored, equation="dx(dx(u)) + 1e-6*dy(dy(u)) + 6.25*u = 0"), "PC301").value
        < 0.01
    )


@pytest.mark.parametrize("count", [10, 80])
def test_too_few_points_are_not_run(count):
    cloud = scattered(count)
    report = check_result(result(cloud, u=wave(4 * cloud.points)), equation="lap(u) + 100*u = 0")
    assert the_check(report, "PC301").status == "not_run"


def test_a_bump_in_an_exact_field_is_not_weighted_away():
    cloud = nodes(40)
    bump = np.exp(-60 * ((cloud.points - 0.5) ** 2).sum(axis=1))
    stored = result(cloud, u=cloud.points[:, 0] ** 2 + bump)
    assert "PC301" in fired(check_result(stored, equation="lap(u) = 2"))


def test_the_kink_between_two_materials_is_no_fault():
    cloud = nodes(24)
    x = cloud.points[:, 0]
    stored = result(cloud, T=300 + np.minimum(10 * x, 4.5 + x), conductivity=np.where(x < 0.5, 1.0, 10.0))
    report = check_result(stored, physics="heat", parameters={"k": "conductivity"})
    assert the_check(report, "PC301").status == "pass"
    assert the_check(report, "PC103").status == "not_run"


def test_a_hot_pipe_is_a_boundary_and_a_hot_spot_is_not():
    keys = {"physics": "heat", "parameters": {"k": 1}, "select": ["PC404"]}
    for cloud, rules in ((nodes(24, cut="hole"), set()), (nodes(24), {"PC404"})):
        hot = 300 - np.log(np.linalg.norm(cloud.points - 0.5, axis=1) + 0.01)
        assert fired(check_result(result(cloud, T=hot), **keys)) == rules


def cell_centres():
    centres = np.stack(np.meshgrid(*[(np.arange(20) + 0.5) / 20] * 2), axis=-1).reshape(-1, 2)
    return Cloud(("x", "y"), centres[(centres < 0.6).any(axis=1)])


@pytest.mark.parametrize(
    ("cloud", "face"), [(nodes(20), "x=min"), (cell_centres(), "x=min"), (scattered(900), "x=0")]
)
def test_values_and_gradients_on_a_face(cloud, face):
    stored = result(cloud, u=wave(cloud.points))
    for error, rules in ((0, set()), (1, {"PC201", "PC204"})):
        value = {"u": f"sin(1.5*y + 0.3) + 0.05*{error}"}
        gradient = {"u": {"gradient": f"-2*cos(1.5*y + 0.3) + {error}"}}
        reports = [check_result(stored, bc={face: condition}) for condition in (value, gradient)]
        assert fired(reports[0]) | fired(reports[1]) == rules


def test_random_points_do_not_show_where_their_domain_ends():
    cloud = scattered(300)
    check = the_check(check_result(result(cloud, u=wave(cloud.points)), bc={"x=min": {"u": 0}}), "PC201")
    assert check.status == "not_run"
    assert '"x=0"' in check.message


def test_an_oblique_slice_gives_no_derivative_across_it():
    x, y = scattered(400).points.T
    stored = result(Cloud(("x", "y", "z"), np.column_stack([x, y, x])), u=x**2 + y)
    check = the_check(check_result(stored, equation="lap(u) = 2"), "PC301")
    assert check.status == "not_run"
    assert "surface" in check.message


def test_only_the_points_round_a_hole_line_a_gap():
    points = nodes(24, cut="hole").points
    marked = round_gaps(Neighbours(points))
    off_centre = np.abs(points - 0.5).max(axis=1)
    assert marked[off_centre < 0.18].all()
    assert not marked[off_centre > 0.4].any()


def test_a_full_box_has_no_gaps_however_it_is_stretched():
    strip = np.indices((200, 8)).reshape(2, -1).T * 1.0
    for points in (strip, nodes(24).points * [1, 0.01], unit_mesh("hexahedron", 8, grading=0.6).points):
        assert not round_gaps(Neighbours(points)).any()
    assert round_gaps(Neighbours(scattered(3000).points)).mean() < 0.05
