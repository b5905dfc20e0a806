"""A VTU of a million points against its reference, beside fieldcompare, and one of a tenth the size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, against, check, compare, peer

CONFIG = '[[result]]\npath = "result.vtu"\nreference = "reference.vtu"\n'


def write(path: Path, side: int, change: float) -> None:
    """Hexahedra with a scalar and a vector at their points, as VTK writes them: appended, raw and zlib."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkAppendFilter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    image, joiner, writer = vtkImageData(), vtkAppendFilter(), vtkXMLUnstructuredGridWriter()
    image.SetDimensions(side, side, side)
    image.SetSpacing(*[1 / (side - 1)] * 3)
    joiner.SetInputData(image)
    joiner.Update()
    mesh = joiner.GetOutput()
    points = vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)
    for name, values in {
        "T": 300 + np.sin(points @ [3, 2.1, 1.3]),
        "U": np.cos(points @ (1 + np.eye(3) / 7)),
    }.items():
        array = numpy_to_vtk(values * (1 + change), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    writer.SetInputData(mesh)
    writer.SetFileName(str(path))
    writer.EncodeAppendedDataOff()
    writer.Write()


def rows(work: Path) -> Iterator[Row]:
    fieldcompare = peer(work, "fieldcompare", "fieldcompare")
    for side in (46, 100):
        (folder := work / f"vtu-{side}").mkdir(parents=True, exist_ok=True)
        write(folder / "result.vtu", side, 1e-6)
        write(folder / "reference.vtu", side, 0.0)
        (folder / "pinneapple.toml").write_text(CONFIG)
        theirs = [fieldcompare, "file", "result.vtu", "reference.vtu", "--relative-tolerance", "1e-2"]
        ours, other = compare(check(), theirs, cwd=folder)
        row = against(
            f"A VTU of {side**3:,} points against a reference", ours, other, "fieldcompare", 0.5, 300
        )
        yield row if side == 100 else Row(row.run, row.measured)
