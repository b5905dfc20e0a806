import itertools
import tracemalloc

import h5py
import numpy as np
import pytest

from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.fields.geometry import Cloud, Grid, Mesh
from pinneapple_check.files import natural_order
from pinneapple_check.readers import Layout, npy, read_result
from tests.readers.placing import assert_placed, linear

LINES = {"t": np.array([0, 0.5, 1.0, 2.0, 3.0]), "x": np.linspace(0, 1, 6) ** 2, "y": np.linspace(2, -1, 4)}


def on_grid(order, lines=LINES):
    places = dict(zip(order, np.meshgrid(*(lines[axis] for axis in order), indexing="ij"), strict=True))
    return linear(places["x"], places["y"], places.get("t", 0))


def save(path, arrays, how):
    if how == "h5":
        with h5py.File(path := path.with_suffix(".h5"), "w") as file:
            file.update(arrays)
        return path
    if how == "fortran":
        arrays = {name: np.asfortranarray(values) for name, values in arrays.items()}
    (np.savez_compressed if how == "compressed" else np.savez)(path.with_suffix(".npz"), **arrays)
    return path.with_suffix(".npz")


@pytest.mark.parametrize("how", ["plain", "compressed", "fortran", "h5"])
def test_lengths_settle_any_order_of_axes(tmp_path, how, monkeypatch):
    monkeypatch.setattr(npy, "PIECE_BYTES", 100)
    for order in itertools.permutations("txy"):
        result = read_result(save(tmp_path / "".join(order), {**LINES, "T": on_grid(order)}, how))
        assert list(result.selected) == list(range(5))
        assert_placed(result.frames[3], "T", lambda x, y, _: linear(x, y, 2.0))
        assert not result.frames[3].geometry.order_assumed


def test_equal_lengths_need_axes_or_meshgrid():
    lines = {"x": np.arange(4.0), "y": np.arange(4.0) / 2}
    arrays = {**lines, "T": on_grid("yx", lines)}
    assert read_result(arrays).frames[0].geometry.order_assumed
    assert_placed(read_result(arrays, Layout(axes=["y", "x"])).frames[0], "T", linear)
    for indexing in ("xy", "ij"):
        x, y = np.meshgrid(*lines.values(), indexing=indexing)
        frame = read_result({"X": x, "Y": y, "T": linear(x, y, 0)}).frames[0]
        assert_placed(frame, "T", linear)
        assert isinstance(frame.geometry, Grid) and not frame.geometry.order_assumed


@pytest.mark.parametrize("axis", [0, -1])
def test_components_may_come_first_or_last(axis):
    x, y = np.meshgrid(LINES["x"], LINES["y"], indexing="ij")
    frame = read_result({"x": LINES["x"], "y": LINES["y"], "U": np.stack([x, y], axis)}).frames[0]
    assert_placed(frame, "U", lambda x, y, _: np.column_stack([x, y]))


def test_edges_and_domain_give_cell_centres():
    by_edges = (
        read_result({"x": np.arange(5.0), "y": np.arange(3.0), "T": np.ones((2, 4))}).frames[0].geometry
    )
    layout = Layout(axes=["y", "x"], domain={"x": (0, 4), "y": (0, 2)}, centering="cell")
    for grid in (by_edges, read_result({"T": np.ones((2, 4))}, layout).frames[0].geometry):
        assert (grid.axes, grid.centering, grid.unplaced) == (("y", "x"), "cell", False)
        assert grid.positions[1].tolist() == [0.5, 1.5, 2.5, 3.5]
    assert read_result({"T": np.ones((5, 4))}).frames[0].geometry.unplaced


def test_points_that_are_on_no_straight_lattice():
    r, angle = np.meshgrid(np.arange(1.0, 5), np.linspace(0, 1, 3))
    x, y = r * np.cos(angle), r * np.sin(angle)
    values = linear(x, y, 0)
    cases = [
        (Mesh, {"x": x, "y": y, "T": values}),
        (Cloud, {"x": x.ravel(), "y": y.ravel(), "T": values.ravel()}),
        (Cloud, {"points": np.column_stack([x.ravel(), y.ravel()]), "T": values.ravel()}),
        (Cloud, {"t": np.arange(2.0), "x": x.ravel(), "y": y.ravel(), "T": np.stack([values.ravel()] * 2)}),
    ]
    for kind, arrays in cases:
        frame = read_result(arrays).frames[-1]
        assert isinstance(frame.geometry, kind)
        assert_placed(frame, "T", linear)


def test_arrays_beside_the_grid_keep_their_values():
    extras = {"outflow": np.arange(5.0), "k": on_grid("xy"), "Re": np.array(100), "odd": np.ones(11)}
    result = read_result({**LINES, "T": on_grid("txy"), **extras})
    assert set(result.frames[2].fields) == {"T", "k"}
    assert (list(result.history), list(result.loose), result.quantities["Re"].value) == (
        ["outflow"],
        ["odd"],
        100,
    )


def test_declarations_that_do_not_fit_name_their_key():
    arrays = {**LINES, "T": on_grid("txy")}
    for layout, key in [
        (Layout(axes=["t", "y", "x"]), "axes"),
        (Layout(time=0.7), "time"),
        (Layout(axes=["r"]), "axes"),
    ]:
        with pytest.raises(DeclarationError) as error:
            read_result(arrays, layout)
        assert error.value.key == (key,)


def test_npy_files_are_the_fields_of_one_result_or_a_series(tmp_path):
    for name, values in {"x": LINES["x"], "y": LINES["y"], "T": on_grid("yx")}.items():
        np.save(tmp_path / name, values)
    assert_placed(read_result(sorted(tmp_path.glob("*.npy"))).frames[0], "T", linear)
    for step in range(3):
        np.save(tmp_path / f"u_{step}", np.full(7, step))
    series = read_result(sorted(tmp_path.glob("u_*.npy")))
    assert [frame.fields["u"].values[0] for frame in series.frames] == [0, 1, 2]


@pytest.mark.parametrize(("names", "judged"), [(("a", "b"), [0, 1]), (("step_9", "step_10"), [1])])
def test_only_files_in_an_order_have_a_latest(tmp_path, names, judged):
    paths = [tmp_path / f"{name}.npz" for name in names]
    for path in paths:
        np.savez(path, x=LINES["x"], u=LINES["x"])
    assert list(read_result(paths, Layout(values_only=True)).selected) == judged


def test_numbers_with_exponents_in_names_are_in_order_of_size(tmp_path):
    for number in (5e-05, 0.0001, 0.002):
        np.savez(tmp_path / f"time_{number:g}.npz", x=LINES["x"], u=number + LINES["x"] * 0)
    result = read_result(sorted(tmp_path.iterdir(), key=lambda path: natural_order(path.name)))
    assert [frame.fields["u"].values[0] for frame in result.frames] == [5e-05, 0.0001, 0.002]
    assert list(result.selected) == [2]


def test_files_in_no_order_are_not_solved_as_a_series(tmp_path):
    for name in "ab":
        np.savez(tmp_path / name, x=LINES["x"], u=LINES["x"])
    with pytest.raises(DeclarationError, match=r"a\.npz to b\.npz are no series"):
        read_result(sorted(tmp_path.iterdir()))


def test_a_glob_is_sorted_by_its_stored_times(tmp_path):
    for name, time in {"a": 2.0, "b": 1.0}.items():
        np.savez(tmp_path / name, t=time, x=LINES["x"], u=time * LINES["x"])
    result = read_result(sorted(tmp_path.iterdir()))
    assert (result.times, list(result.selected), result.frames[1].fields["u"].extremes.high) == (
        [1, 2],
        [0, 1],
        2,
    )


def test_a_group_for_each_time(tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.update({"mesh/x": LINES["x"], "mesh/y": LINES["y"]})
        for step in (2, 10, 1):
            file[f"step_{step}/T"] = on_grid("xy") + 100 * step
            file[f"step_{step}"].attrs["time"] = step / 10
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/")
        file["mesh/loop"] = file["/"]
    result = read_result(tmp_path / "run.h5")
    assert result.times == [0.1, 0.2, 1.0]
    assert_placed(result.frames[-1], "T", lambda x, y, _: linear(x, y, 10))


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC", None])
def test_files_of_xarray_with_units_fills_and_packing(tmp_path, form):
    xarray = pytest.importorskip("xarray")
    lines = {"t": np.arange(4.0), "x": np.arange(4.0), "y": -np.arange(4.0)}
    values = on_grid("tyx", lines)
    masked = np.where(np.arange(4) == 0, np.nan, values)
    dimensions = ("time", "lat", "lon")
    source = xarray.Dataset(
        {"T": (dimensions, values, {"units": "K"}), "packed": (dimensions, masked)},
        dict(zip(dimensions, (lines["t"], lines["y"], lines["x"]), strict=True)),
    )
    if form:
        packing = {"dtype": "int16", "scale_factor": 0.02, "add_offset": 400.0, "_FillValue": -32767}
        source.to_netcdf(tmp_path / "a.nc", format=form, encoding={"packed": packing})
    frame = read_result(tmp_path / "a.nc" if form else source).frames[2]
    assert_placed(frame, "T", lambda x, y, _: linear(x, y, 2))
    assert_placed(frame, "packed", lambda x, y, _: np.where(x == 0, np.nan, linear(x, y, 2)))
    assert frame.fields["T"].unit == "K"
    if form:
        assert (frame.fields["packed"].filled(slice(None)).sum(), frame.fields["packed"].rounding) == (
            4,
            0.01,
        )


@pytest.mark.parametrize("how", ["plain", "compressed", "fortran", "h5"])
def test_memory_follows_the_slab(tmp_path, how):
    line = np.arange(200.0)
    path = save(tmp_path / "big", {"x": line, "y": line, "z": line, "u": np.ones((200,) * 3, "f4")}, how)
    read_result({"x": line, "u": line})  # imports are no part of the measure
    tracemalloc.start()
    extremes = read_result(path).frames[0].fields["u"].extremes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert extremes == (1, 1, True)
    assert peak < 200**3 * 4 / 3


def test_a_header_is_checked_against_the_file(tmp_path):
    np.save(path := tmp_path / "u.npy", np.zeros((10, 10)))
    path.write_bytes(path.read_bytes().replace(b"(10, 10), }         ", b"(99999, 99999999), }"))
    with pytest.raises(Unreadable, match="and has 800"):
        read_result(path)
    with h5py.File(tmp_path / "u.h5", "w") as file:
        file.create_dataset("u", (10**5, 10**4), "f8", chunks=(10, 10))
    with pytest.raises(Unreadable, match="claims 8,000,000,000 bytes"):
        read_result(tmp_path / "u.h5")


def test_objects_are_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(tmp_path / "a.npz", x=LINES["x"], u=LINES["x"], settings=np.array([Trap()]))
    assert list(read_result(tmp_path / "a.npz").frames[0].fields) == ["u"]
    assert not (tmp_path / "sprung").exists()


def test_columns_and_meshgrids_as_training_scripts_save_them():
    t, x = LINES["t"], LINES["x"]
    over_t, over_x = np.meshgrid(t, x)
    values = linear(over_x, 0, over_t)
    for arrays in (
        {"t": t[:, None], "x": x[:, None], "u": values},
        {"t": over_t, "x": over_x, "u": values},
        {"t": over_t.reshape(-1, 1), "x": over_x.reshape(-1, 1), "u": values.reshape(-1, 1)},
    ):
        assert_placed(read_result(arrays).frames[3], "u", lambda x, *_: linear(x, 0, 2.0))


def test_a_capital_beside_a_small_coordinate_is_a_field():
    assert list(read_result({"x": LINES["x"], "Y": LINES["x"] / 2}).frames[0].fields) == ["Y"]
