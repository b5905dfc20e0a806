"""One small result in each further format, by the format's own writer or by a second library."""

import json

import h5py
import meshio
import numpy as np
import openpyxl
import pandas
import scipy.io
import xarray
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOExodus, vtkIOHDF

from tests.readers import vtk_files
from tests.readers.placing import linear

X, Y = np.linspace(0, 1, 5), np.linspace(0, 2, 4)
PLATE = linear(X[:, None], Y, 0)
POINTS = np.array([(x, y, 0) for y in Y for x in X])
_FIRST = np.array([row * len(X) + column for row in range(len(Y) - 1) for column in range(len(X) - 1)])
QUADS = _FIRST[:, None] + [0, 1, len(X) + 1, len(X)]
LEFT = np.arange(len(Y) - 1)[:, None] * len(X) + [0, len(X)]
T = linear(*POINTS.T)
TABLE = pandas.DataFrame({"x [m]": POINTS[:, 0], "y [m]": POINTS[:, 1], "T [K]": T})


def _by_vtk(writer, path, data):
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    writer.Write()


def _plate():
    mesh = model.vtkUnstructuredGrid()
    mesh.SetPoints(vtk_files._points(POINTS))
    for nodes in QUADS.tolist():
        mesh.InsertNextCell(model.VTK_QUAD, 4, nodes)
    return vtk_files.with_fields(mesh)


def exodus(path):
    """By netCDF alone, as the specification lays it out: two times, a block, a side set and a node set."""
    with scipy.io.netcdf_file(path, "w", version=2) as file:
        file.api_version = file.version = np.float32(5.1)
        file.floating_point_word_size, file.file_size, file.title = 8, 1, "plate"
        sizes = {
            "time_step": None, "len_string": 33, "len_name": 33, "num_dim": 2, "num_nodes": len(POINTS),
            "num_elem": len(QUADS), "num_el_blk": 1, "num_el_in_blk1": len(QUADS), "num_nod_per_el1": 4,
            "num_side_sets": 1, "num_side_ss1": len(LEFT), "num_node_sets": 1, "num_nod_ns1": 1,
            "num_nod_var": 1,
        }  # fmt: skip
        for name, size in sizes.items():
            file.createDimension(name, size)

        def put(name, dimensions, values):
            if isinstance(values, str):
                values = np.frombuffer(values.encode().ljust(33, b"\0"), "S1")[None]
            kind = {"S": "c", "f": "d", "i": "i"}[np.asarray(values).dtype.kind]
            file.createVariable(name, kind, dimensions.split())[: len(values)] = values
            return file.variables[name]

        put("time_whole", "time_step", [0.0, 0.5])
        for axis, column in zip("xy", POINTS.T, strict=False):
            put(f"coord{axis}", "num_nodes", column)
        for kind, count, name in (
            ("eb", "el_blk", "steel"),
            ("ss", "side_sets", "left"),
            ("ns", "node_sets", "pin"),
        ):
            put(f"{kind}_status", f"num_{count}", [1])
            put(f"{kind}_prop1", f"num_{count}", [1]).name = "ID"
            put(f"{kind}_names", f"num_{count} len_name", name)
        put("connect1", "num_el_in_blk1 num_nod_per_el1", QUADS + 1).elem_type = "QUAD4"
        put("elem_ss1", "num_side_ss1", np.arange(len(LEFT)) * (len(X) - 1) + 1)
        put("side_ss1", "num_side_ss1", [4] * len(LEFT))
        put("node_ns1", "num_nod_ns1", [len(POINTS)])
        put("name_nod_var", "num_nod_var len_name", "T")
        put("vals_nod_var1", "time_step num_nodes", np.array([T - 100, T]))


def cgns(path):
    """By HDF5 alone, as the standard maps its nodes."""
    codes = {"i": "I4", "f": "R8"}

    def node(parent, name, label, data=None):
        group = parent.create_group(name, track_order=True)
        is_text = isinstance(data, str)
        data = np.frombuffer(data.encode(), "i1") if is_text else data
        kind = (
            "MT"
            if data is None
            else "C1"
            if is_text
            else codes[data.dtype.kind].replace("8", str(data.itemsize))
        )
        for key, text, size in (("name", name, 33), ("label", label, 33), ("type", kind, 3)):
            group.attrs[key] = np.array(text, f"S{size}")
        group.attrs["flags"] = np.array([1], "i4")
        if data is not None:
            group[" data"] = data
        return group

    with h5py.File(path, "w", track_order=True) as file:
        for key, text, size in (
            ("name", "HDF5 MotherNode", 33),
            ("label", "Root Node of HDF5 File", 33),
            ("type", "MT", 3),
        ):
            file.attrs[key] = np.array(text, f"S{size}")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        file[" hdf5version"] = np.frombuffer(b"HDF5 Version 1.10.0".ljust(33, b"\0"), "i1")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.array([3.4], "f4"))
        base = node(file, "Base", "CGNSBase_t", np.array([2, 2], "i4"))
        zone = node(
            base, "plate", "Zone_t", np.array([[len(X), len(Y)], [len(X) - 1, len(Y) - 1], [0, 0]], "i4")
        )
        node(zone, "ZoneType", "ZoneType_t", "Structured")
        places, solution = (
            node(zone, "GridCoordinates", "GridCoordinates_t"),
            node(zone, "Flow", "FlowSolution_t"),
        )
        for parent, name, values in (
            (places, "CoordinateX", POINTS[:, 0]),
            (places, "CoordinateY", POINTS[:, 1]),
            (solution, "T", T),
        ):
            node(parent, name, "DataArray_t", values.reshape(len(Y), len(X)))
        left = node(node(zone, "ZoneBC", "ZoneBC_t"), "left", "BC_t", "FamilySpecified")
        node(left, "PointRange", "IndexRange_t", np.array([[1, 1], [1, len(Y)]], "i4"))
        node(left, "FamilyName", "FamilyName_t", "wall")
        node(base, "wall", "Family_t")


def ensight(path):
    """As the manual of the Gold format lays out its text."""

    def lines(*parts):
        return "".join(f"{each}\n" for part in parts for each in ([part] if isinstance(part, str) else part))

    def reals(values):
        return (f"{each:12.5e}" for each in np.ravel(values))

    def part(number, name, points, kind, cells):
        rows = ("".join(f"{node + 1:10}" for node in cell) for cell in cells)
        return lines(
            "part",
            f"{number:10}",
            name,
            "coordinates",
            f"{len(points):10}",
            reals(points.T),
            kind,
            f"{len(cells):10}",
            rows,
        )

    edge = np.arange(len(LEFT))[:, None] + [0, 1]
    path.with_suffix(".geo").write_text(
        lines("plate", "plate", "node id off", "element id off")
        + part(1, "steel", POINTS, "quad4", QUADS)
        + part(2, "left", POINTS[:: len(X)], "bar2", edge)
    )
    path.with_suffix(".scl").write_text(lines("T", "part", f"{1:10}", "coordinates", reals(T)))
    path.write_text(
        f"FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: {path.stem}.geo\n"
        f"VARIABLE\nscalar per node: T {path.stem}.scl\n"
    )


def gmsh(path, binary=False):
    tags = [np.full(len(LEFT), 7), np.full(len(QUADS), 8)]
    cell_data = {"gmsh:physical": tags, "gmsh:geometrical": tags}
    names = {"left": np.array([7, 1]), "steel": np.array([8, 2])}
    mesh = meshio.Mesh(POINTS, [("line", LEFT), ("quad", QUADS)], {}, cell_data, names)
    meshio.gmsh.write(path, mesh, "2.2", binary=binary)
    with path.open("ab") as file:
        for step, values in enumerate((T - 100, T)):
            rows = np.array([*enumerate(values, 1)][::-1], [("node", "i4"), ("T", "f8")])
            body = rows.tobytes() if binary else "\n".join(f"{node} {value}" for node, value in rows).encode()
            file.write(
                f'$NodeData\n1\n"T"\n1\n{step / 2}\n3\n{step}\n1\n{len(T)}\n'.encode()
                + body
                + b"\n$EndNodeData\n"
            )


def med(path):
    tags = [np.full(len(LEFT), -1), np.full(len(QUADS), -2)]
    mesh = meshio.Mesh(POINTS, [("line", LEFT), ("quad", QUADS)], {"T": T}, {"cell_tags": tags})
    mesh.cell_tags = {-1: ["left"], -2: ["steel"]}
    meshio.med.write(path, mesh)


def tecplot(path):
    meshio.tecplot.write(path, meshio.Mesh(POINTS, [("quad", QUADS)], {"T": T}))


def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({"x": X[None], "y": Y[:, None], "T": PLATE.T, "nu": [[0.1]]})
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the plate"])
    sheet = book.create_sheet("Plate")
    for row in (["Run 12"], [], list(TABLE), *TABLE.to_numpy().tolist()):
        sheet.append([None, *row])
    book.save(path)


def series(path):
    vtk_files.write(_plate(), path.with_name("step.vtu"))
    path.write_text(json.dumps({"file-series-version": "1.0", "files": [{"name": "step.vtu", "time": 0.5}]}))


WRITERS = {
    "plate.e": exodus,
    "by_vtk.exo": lambda path: _by_vtk(vtkIOExodus.vtkExodusIIWriter(), path, _plate()),
    "plate.cgns": cgns,
    "plate.vtkhdf": lambda path: _by_vtk(vtkIOHDF.vtkHDFWriter(), path, _plate()),
    "plate.hdf": lambda path: _by_vtk(vtkIOHDF.vtkHDFWriter(), path, _plate()),
    "plate.case": ensight,
    "text.msh": gmsh,
    "binary.msh": lambda path: gmsh(path, binary=True),
    "plate.med": med,
    "plate.dat": tecplot,
    "plate.mat": lambda path: scipy.io.savemat(
        path, {"x": X, "y": Y[:, None], "run": {"T": PLATE}, "nu": 0.1}
    ),
    "hdf5.mat": matlab_73,
    "plate.zarr": lambda path: xarray.Dataset({"T": (("x", "y"), PLATE)}, {"x": X, "y": Y}).to_zarr(
        path, consolidated=False
    ),
    "plate.parquet": TABLE.to_parquet,
    "plate.xlsx": workbook,
    "plate.vtu.series": series,
}
