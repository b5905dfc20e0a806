"""Staggered grids, and grids of longitude and latitude."""

import numpy as np
import pytest
import xarray

from pinneapple_check import check_result
from pinneapple_check.fields.geometry import EARTH_RADIUS
from pinneapple_check.numerics.grid import staggered
from pinneapple_check.readers import read_result
from pinneapple_check.records import Status
from tests.readers.placing import assert_placed
from tests.support import the_check

FLOW = {"physics": "incompressible-flow", "parameters": {"nu": 0.1}}


def rough_flow(nx=12, ny=12, leak=0.0):
    """From a random stream function: only the faces' own differences find it free of divergence."""
    psi = np.random.default_rng(0).normal(size=(nx + 1, ny + 1))
    x, y = np.linspace(0, 1, nx + 1), np.linspace(0, 2, ny + 1)
    u, v = np.diff(psi, axis=1) / np.diff(y), -np.diff(psi, axis=0) / np.diff(x)[:, None]
    return x, y, u + leak * x[:, None], v


def middles(line):
    return (line[1:] + line[:-1]) / 2


def by_shape(x, y, u, v):
    return {"x": middles(x), "y": middles(y), "u": u, "v": v}


def transposed(x, y, u, v):
    return {"x": x, "y": y, "u": u.T, "v": v.T}


def by_coordinates(x, y, u, v):
    lines = {"x": middles(x), "y": middles(y)[::-1], "xu": x, "yv": y[::-1]}
    return xarray.Dataset({"u": (("xu", "y"), u[:, ::-1]), "v": (("x", "yv"), v[:, ::-1])}, lines)


def xgcm_left(x, y, u, v):
    lines = {
        "XC": ("X", 0, middles(x)),
        "XG": ("X", -0.5, x[:-1]),
        "YC": ("Y", 0, middles(y)),
        "YG": ("Y", 0.5, y[1:]),
    }
    lines = {n: (n, line, {"axis": axis, "c_grid_axis_shift": by}) for n, (axis, by, line) in lines.items()}
    return xarray.Dataset({"U": (("YC", "XG"), u[:-1].T), "V": (("YG", "XC"), v[:, 1:].T)}, lines)


LAYOUTS = [by_shape, transposed, by_coordinates, xgcm_left]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ny", [12, 9])
def test_a_staggered_divergence_is_exact(layout, ny):
    right, wrong = (check_result(layout(*rough_flow(ny=ny, leak=leak)), **FLOW) for leak in (0, 60))
    for rule in ("PC101", "PC102"):
        assert the_check(right, rule).passed
        assert the_check(right, rule).value < 1e-12
        assert the_check(wrong, rule).status is Status.FAIL


def test_a_large_grid_keeps_its_measure(monkeypatch):
    arrays = by_shape(*rough_flow(40, 40, leak=200))
    whole = the_check(check_result(arrays, **FLOW), "PC102").value
    monkeypatch.setattr(staggered, "MOST_CELLS", 200)
    assert the_check(check_result(arrays, **FLOW), "PC102").value == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_staggered_values_lie_at_the_centres(layout):
    x, y, *_ = rough_flow()
    frame = read_result(layout(x, y, x[:, None] + 10 * middles(y), middles(x)[:, None] + 10 * y)).frames[0]
    for name in frame.fields:
        assert_placed(frame, name, lambda x, y, z: x + 10 * y)
    assert len(frame.fields) == 2


def test_bounds_see_the_faces_and_not_their_means():
    x, y, u, v = rough_flow()
    u[5, 5] = 150
    assert the_check(check_result(by_shape(x, y, u, v), bounds={"u": [-100, 100]}), "PC401").value == 50


def globe(rows=36, poles=False, first=0, **formulas):
    lat = np.linspace(-90, 90, rows + 1) if poles else middles(np.linspace(-90, 90, rows + 1))
    lon, t = (first + np.arange(2 * rows) * 180 / rows) % 360, np.linspace(0, 1e5, 9)
    places = np.meshgrid(t, np.radians(lat), np.radians(lon), indexing="ij")
    fields = {name: (("time", "lat", "lon"), formula(*places)) for name, formula in formulas.items()}
    return xarray.Dataset(fields, {"time": t, "lat": lat, "lon": lon})


def harmonic(t, lat, lon, rate=6e-6):
    """Of degree two, so that it decays at 6 D / R^2."""
    return 2 + np.exp(-rate * t) * (1.5 * np.sin(lat) ** 2 - 0.5 + np.cos(lat) ** 2 * np.cos(2 * lon))


@pytest.mark.parametrize(("poles", "first"), [(False, 0), (True, 180)])
def test_a_total_on_the_globe(poles, first):
    kept = check_result(globe(poles=poles, first=first, c=harmonic), conserved=["c"])
    leaking = globe(poles=poles, first=first, c=lambda t, *at: harmonic(t, *at) * (1 - 1e-7 * t))
    assert the_check(kept, "PC105").passed
    assert the_check(check_result(leaking, conserved=["c"]), "PC105").value == pytest.approx(0.01, rel=0.05)


def test_areas_are_of_second_order_and_the_residual_falls():
    from pinneapple_check.numerics.grid.globe import GlobeCalculus
    from pinneapple_check.numerics.terms import Variable

    def area_error(rows):
        total = GlobeCalculus(read_result(globe(rows, c=harmonic))).integral(Variable("c", "c"), 0).value
        return abs(total / (8 * np.pi * EARTH_RADIUS**2) - 1)

    def residual(rows, factor=1):
        keys = {"equation": "dt(c) = div(D*grad(c))", "parameters": {"D": factor * 1e-6 * EARTH_RADIUS**2}}
        return the_check(check_result(globe(rows, c=harmonic), **keys), "PC301")

    assert np.log2(area_error(12) / area_error(24)) == pytest.approx(2, abs=0.1)
    assert residual(24).passed
    assert residual(12).value > 1.5 * residual(24).value
    assert residual(24, factor=1.5).status is Status.FAIL


def test_a_rotation_over_the_poles_has_no_divergence():
    def divergence(share):
        wind = globe(
            u=lambda t, lat, lon: np.sin(lat) * np.cos(lon), v=lambda t, lat, lon: -share * np.sin(lon)
        )
        return the_check(check_result(wind, **FLOW), "PC102")

    assert divergence(1).passed
    assert divergence(0.3).status is Status.FAIL
