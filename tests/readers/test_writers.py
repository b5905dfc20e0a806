"""Valid files in the less common forms that real programs write are read, and stay quiet."""

import h5py
import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.errors import Unreadable
from pinneapple_check.readers import Layout, read_result
from pinneapple_check.readers.formats import named_files
from tests.readers.placing import assert_placed, linear
from tests.readers.test_xdmf import POINTS, TRIANGLES, item, write
from tests.support import fired

LEGACY = """# vtk DataFile Version 3.0
title
ASCII
DATASET UNSTRUCTURED_GRID
POINTS 4 double
0 0 0 1 0 0 1 1 0 0 1 0
CELLS 2 8
3 0 1 2 3 0 2 3
CELL_TYPES 2
5 5
POINT_DATA 4
SCALARS T double 1
LOOKUP_TABLE default
300 301 311 310
"""
MESH = (
    f'<Topology TopologyType="Triangle">{item(TRIANGLES)}</Topology>'
    f'<Geometry GeometryType="XY">{item(POINTS)}</Geometry>'
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3\nCELL_TYPES 2\n", "3\tCELL_TYPES 2\t"),
        ("POINT_DATA", "# a comment\npoint_data"),
        ("300 301", "3.0D+02 301.0d0"),
        ("SCALARS", "FIELD f 3\nNULL_ARRAY\nu 1 4 int\n1.0 2 3 4\n2nd 1 4 bit\n1 0 0 1\nSCALARS"),
        ("310\n", "310\nCOLOR_SCALARS c 1\n0 1 0 1\n\0"),
    ],
)
def test_legacy_text_as_solvers_print_it(tmp_path, old, new):
    (tmp_path / "a.vtk").write_text(LEGACY.replace(old, new))
    assert_placed(read_result(tmp_path / "a.vtk").frames[0], "T", linear)


def test_legacy_values_that_are_missing_are_counted(tmp_path):
    (tmp_path / "a.vtk").write_text(LEGACY.replace("0 0 1 0\n", "0\n"))
    with pytest.raises(Unreadable, match="'POINTS' should have 12 values and has 9"):
        read_result(tmp_path / "a.vtk")


@pytest.mark.parametrize("form", ["ASCII", "Binary"])
def test_legacy_texts_bits_and_metadata(tmp_path, form):
    core, legacy = (pytest.importorskip(f"vtkmodules.vtk{name}") for name in ("CommonCore", "IOLegacy"))
    reader, writer = legacy.vtkUnstructuredGridReader(), legacy.vtkUnstructuredGridWriter()
    reader.SetReadFromInputString(True)
    reader.SetInputString(LEGACY)
    reader.Update()
    data = reader.GetOutput().GetPointData()
    for name, array, values in (
        ("text", core.vtkStringArray(), ["a b", "", "12", "x" * 300]),
        ("bits", core.vtkBitArray(), [0, 1, 1, 0]),
        ("U", core.vtkDoubleArray(), range(12)),
        ("last", core.vtkShortArray(), range(4)),
    ):
        array.SetName(name)
        array.SetNumberOfComponents(len(values) // 4)
        for value in values:
            array.InsertNextValue(value)
        data.AddArray(array)
    data.GetArray("U").SetComponentName(0, "only the first has a name")
    data.GetArray("U").GetInformation().Set(core.vtkDataArray.UNITS_LABEL(), "m/s")
    writer.SetInputData(reader.GetOutput())
    getattr(writer, f"SetFileTypeTo{form}")()
    writer.SetFileName(str(tmp_path / "a.vtk"))
    writer.Write()
    fields = read_result(tmp_path / "a.vtk").frames[0].fields
    assert list(fields) == ["T", "bits", "U", "last"] and fields["U"].unit == "m/s"
    assert fields["bits"].values.tolist() == [0, 1, 1, 0] and fields["last"].values.tolist() == [0, 1, 2, 3]


def test_a_discovered_mesh_without_fields_is_quiet(project):
    (project.root / "mesh.vtk").write_text(LEGACY.partition("POINT_DATA")[0])
    assert [(check.rule, check.passed) for check in project.check("").checks] == [
        ("PC403", True),
        ("PC751", True),
    ]


def test_a_fenics_checkpoint_of_a_quadratic_vector(tmp_path):
    nodes = np.hstack([POINTS[TRIANGLES], np.zeros((2, 3, 2))])
    unknowns = np.hstack([linear(*nodes.T, 0).T, linear(*nodes.T, 1).T]).ravel()
    numbers = np.random.default_rng(0).permutation(24)
    function = (
        '<Attribute Name="u" ItemType="FiniteElementFunction" ElementFamily="CG" ElementDegree="2" '
        f'ElementCell="triangle" Center="Other">{integers(numbers)}{item(unknowns[np.argsort(numbers)])}'
    )
    frame = read_result(write(tmp_path / "u.xdmf", f"<Grid>{MESH}{function}</Attribute></Grid>")).frames[0]
    assert_placed(frame, "u", lambda x, y, _: np.column_stack([linear(x, y, 0), linear(x, y, 1)]))
    assert frame.fields["u.dofs"].shape == (2, 12)


def integers(values):
    return item(values).replace("<DataItem", '<DataItem NumberType="UInt"')


def test_xdmf_includes_and_functions(tmp_path):
    parts = item(POINTS[:, 0]) + item(POINTS[:, 1])
    join = f'<DataItem ItemType="Function" Function="JOIN($0, 2*$1)">{parts}</DataItem>'
    step = write(tmp_path / "step.xmf", f'<Grid>{MESH}<Attribute Name="U">{join}</Attribute></Grid>')
    index = write(
        tmp_path / "all.xmf", '<xi:include href="step.xmf" xpointer="xpointer(//Xdmf/Domain/Grid)"/>'
    )
    assert_placed(read_result(index).frames[0], "U", lambda x, y, _: np.column_stack([x, 2 * y]))
    assert named_files(index) == [step]


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT"])
def test_climate_data(tmp_path, form):
    xarray, _ = pytest.importorskip("xarray"), pytest.importorskip("netCDF4")
    axes, ones = ("time", "lat", "lon"), np.ones((3, 2, 4))
    clouds, rain = ones.copy(), ones.copy()
    clouds[0, 0, :2] = clouds[1, 1, 0] = clouds[2, 1, 1] = rain[0] = np.nan
    arrays = {
        "t": (axes, 280 * ones, {"units": "K"}),
        "sst": (axes, -ones, {"units": "K", "long_name": "SST anomaly"}),
        "tas": (axes, np.where(clouds == 1, 280, -999.0), {"units": "K", "valid_range": [150.0, 350.0]}),
        "seen": (axes, clouds),
        "rain": (axes, rain),
        "time_bnds": (("time", "bnds"), np.ones((3, 2))),
        "crs": ((), np.int32(-2147483647)),
    }
    for lon in ([0, 90, 180, 270], [180, 270, 0, 90]):
        data = xarray.Dataset(arrays, {"time": [0.0, 1, 2], "lat": [10, -10], "lon": lon})
        data.to_netcdf(
            path := tmp_path / f"{lon[0]}.nc", format=form, encoding={"rain": {"_FillValue": -1.0}}
        )
        assert not fired(check_result(path, bounds={"t": [270, 290]}))
    steady = check_result(path, equation="dt(sst) = 0")  # its longitudes wrap
    assert not fired(steady) and steady.decision == "APPROVED"
    data["seen"][1:] = clouds[0]
    data["seen"][2, 1] = np.nan
    data.assign_coords(lon=range(4)).drop_vars("rain").to_netcdf(tmp_path / "blown.nc", format=form)
    assert fired(check_result(tmp_path / "blown.nc")) == {"PC403"}


def test_any_arrangement_of_named_dimensions_keeps_its_values():
    xarray, random = pytest.importorskip("xarray"), np.random.default_rng(0)
    for _ in range(100):
        names = random.choice(["time", "lat", "lon", "z", "level", "bnds"], random.integers(1, 6), False)
        sizes = {str(name): int(random.choice([1, 2, 3, 11])) for name in names}
        arrays = {name: (name, np.arange(size)) for name, size in sizes.items() if random.random() < 0.6}
        for name in ("t", "x", "q"):
            own = random.permutation(list(sizes))[: random.integers(1, len(sizes) + 1)].tolist()
            arrays[name] = (own, random.random([sizes[each] for each in own]))
        result = read_result(xarray.Dataset(arrays), Layout(values_only=True))
        holders = [*(frame.fields for frame in result.frames), result.history, result.loose]
        found = np.concatenate([each["q"].values.ravel() for each in holders if "q" in each])
        assert set(found) == set(arrays["q"][1].ravel())


def test_the_extra_time_of_pdebench_and_a_link_to_another_file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"tensor": np.ones((4, 7)), "x-coordinate": np.arange(7), "t-coordinate": np.arange(5)})
        file["u"] = h5py.ExternalLink("b.h5", "u")
    assert read_result(tmp_path / "a.h5").times == [0, 1, 2, 3]
    assert (
        "links to another file" in check_result(tmp_path / "a.h5", bounds={"u": [0, 1]}).findings[0].message
    )


@pytest.mark.parametrize(
    "text",
    [
        '"Inner_Iter",  "rms[Rho]" , "rms[RhoU]"\n0, -1.5, -2\n1, -2.5, -3\n',
        '"U:0","U:1","vtkValidPointMask","Points:0"\nnan,nan,0,0\n1,2,1,1\n1,3,1,2\n',
    ],
)
def test_tables_of_su2_and_paraview(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert not fired(check_result(tmp_path / "a.csv"))


def test_a_density_in_tonnes_is_implausible_and_a_thin_gas_is_not():
    arrays, units = {"x": np.arange(3), "rho": np.full(3, 7.85e-9)}, {"rho": "kg/m3"}
    assert fired(check_result(arrays, units=units)) == {"PC503"}
    assert not fired(check_result(arrays | {"U": np.full(3, 7e3)}, units=units))


@pytest.mark.parametrize("name", ["T", "vtkScalars"])
def test_no_name_hides_a_field(tmp_path, name):
    (tmp_path / "a.vtk").write_text(LEGACY.replace("SCALARS", f"SCALARS {name} float\n1 1.#INF 1 1\nSCALARS"))
    assert fired(check_result(tmp_path / "a.vtk")) == {"PC403"}


def test_a_coordinate_of_one_value_needs_no_axis():
    arrays = {"x": np.arange(5), "y": np.arange(6), "z": np.zeros(1), "u": np.ones((6, 5))}
    assert read_result(arrays).frames[0].geometry.axes == ("y", "x")


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("in_records", [(), ("u",), ("flag", "u")])
def test_classic_netcdf_that_lacks_one_byte_is_cut_short(tmp_path, form, in_records):
    path = tmp_path / "rod.nc"
    with pytest.importorskip("netCDF4").Dataset(path, "w", format=form) as file:
        file.setncatts({"title": "a rod", "levels": np.int16([1, 2, 3])})
        file.createDimension("t", None)
        file.createDimension("x", 5)
        file.createVariable("x", "f8", "x")[:] = np.arange(5)
        for name, kind in (("flag", "i2"), ("u", "f4")):
            array = file.createVariable(name, kind, ("t", "x") if name in in_records else "x")
            array.units = "1"
            array[:] = np.ones((3, 5) if name in in_records else 5)
    assert read_result(path).frames[0].fields["u"].values.min() == 1
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(Unreadable, match="cut short"):
        read_result(path)
