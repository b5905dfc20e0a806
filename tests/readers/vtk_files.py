"""Small data sets, written by VTK itself."""

import numpy as np
import pytest

pytest.importorskip("vtkmodules")
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkIdList, vtkPoints

CUBE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
CUBE_FACES = [(0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]


def temperature(points):
    """Linear, so that its value at a cell's centre is known, and different along each axis."""
    return 300 + np.asarray(points, float) @ [1, 10, 100]


def attach(data, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    data.AddArray(array)
    return array


def with_fields(data, on=("points", "cells")):
    """T at the points, and the position itself as a vector U; C in the cells."""
    points = np.array([data.GetPoint(index) for index in range(data.GetNumberOfPoints())])
    if "points" in on:
        attach(data.GetPointData(), "T", temperature(points))
        attach(data.GetPointData(), "U", points.astype("f4"))
    if "cells" in on:
        centres = []
        for index in range(data.GetNumberOfCells()):
            cell = data.GetCell(index)
            centres.append(
                points[[cell.GetPointId(at) for at in range(cell.GetNumberOfPoints())]].mean(axis=0)
            )
        attach(data.GetCellData(), "C", temperature(centres))
    return data


def _points(coordinates):
    points = vtkPoints()
    points.SetData(numpy_to_vtk(np.array(coordinates, float), deep=True))
    return points


def mixed_mesh(polyhedron=False):
    """Cells of three kinds, which the file interleaves."""
    mesh = model.vtkUnstructuredGrid()
    mesh.SetPoints(_points([*CUBE, (0.5, 0.5, 2), (2, 0, 0), (0, 2, 0)]))
    mesh.InsertNextCell(model.VTK_TETRA, 4, [1, 9, 2, 5])
    if polyhedron:
        stream = vtkIdList()
        for number in [6, *(each for face in CUBE_FACES for each in (4, *face))]:
            stream.InsertNextId(number)
        mesh.InsertNextCell(model.VTK_POLYHEDRON, stream)
    else:
        mesh.InsertNextCell(model.VTK_HEXAHEDRON, 8, list(range(8)))
    mesh.InsertNextCell(model.VTK_PYRAMID, 5, [4, 5, 6, 7, 8])
    mesh.InsertNextCell(model.VTK_TETRA, 4, [3, 2, 10, 7])
    return with_fields(mesh)


def surface():
    data, polygons, lines = model.vtkPolyData(), model.vtkCellArray(), model.vtkCellArray()
    data.SetPoints(_points(CUBE))
    for face in [CUBE_FACES[0], (4, 5, 6), CUBE_FACES[2], (1, 2, 6, 7, 5)]:
        polygons.InsertNextCell(len(face), face)
    lines.InsertNextCell(2, (0, 6))
    data.SetPolys(polygons)
    data.SetLines(lines)
    return with_fields(data)


def image(on=("points",), extent=(2, 6, 0, 3, 1, 3)):
    data = model.vtkImageData()
    data.SetExtent(*extent)
    data.SetOrigin(1, 2, 3)
    data.SetSpacing(0.5, 0.25, 2)
    return with_fields(data, on)


def rectilinear(on=("points",)):
    data = model.vtkRectilinearGrid()
    data.SetDimensions(4, 3, 2)
    data.SetXCoordinates(numpy_to_vtk(np.array([0, 0.1, 0.4, 1]), deep=True))
    data.SetYCoordinates(numpy_to_vtk(np.array([2.0, 1.5, 0]), deep=True))
    data.SetZCoordinates(numpy_to_vtk(np.array([1.0, -1]), deep=True))
    return with_fields(data, on)


def curvilinear():
    data = model.vtkStructuredGrid()
    data.SetDimensions(4, 3, 2)
    data.SetPoints(
        _points(
            [(r * np.cos(a), r * np.sin(a), z) for z in (0, 1) for a in (0, 0.3, 0.6) for r in range(1, 5)]
        )
    )
    return with_fields(data)


def write(data, path, *settings, pieces=1):
    """`settings` name methods of the writer, such as "SetDataModeToAscii"."""
    if path.suffix == ".vtk":
        writer = vtkIOLegacy.vtkDataSetWriter()
    else:
        writer = getattr(vtkIOXML, f"vtkXML{data.GetClassName().removeprefix('vtk')}Writer")()
        writer.SetBlockSize(64)
        writer.SetNumberOfPieces(pieces)
    for setting in settings:
        name, _, argument = setting.partition(" ")
        getattr(writer, name)(*map(int, argument.split()))
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    assert writer.Write()
    return path
