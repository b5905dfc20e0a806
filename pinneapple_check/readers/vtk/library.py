"""What runs beside VTK's own readers: each part of a file is written again as VTK XML, for ours to read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require

READERS = {
    "Exodus": "vtkIOExodus.vtkExodusIIReader",
    "CGNS": "vtkIOCGNSReader.vtkCGNSReader",
    "VTKHDF": "vtkIOHDF.vtkHDFReader",
    "EnSight": "vtkIOEnSight.vtkGenericEnSightReader",
    "Fluent": "vtkIOFLUENTCFF.vtkFLUENTCFFReader",
}
_SWITCHES = {
    "Exodus": "ApplyDisplacementsOff GenerateObjectIdCellArrayOff",
    "CGNS": "EnableAllBases EnableAllCellArrays EnableAllPointArrays EnableAllFaceArrays LoadBndPatchOn",
    "EnSight": "ReadAllVariablesOn",
    "Fluent": "EnableAllCellArrays EnableAllFaceArrays",
}
_EXODUS_PARTS = "ELEM_BLOCK SIDE_SET NODE_SET".split()


class Leaf(NamedTuple):
    name: str
    file: Path
    is_set: bool
    """It repeats a part of the mesh, as the sets of Exodus do."""


def vtk_class(name: str, purpose: str = "reading this format") -> Any:
    module, _, member = name.partition(".")
    return getattr(require(f"vtkmodules.{module}", "vtk", purpose), member)


def stored_times(path: Path, format: str) -> list[float]:
    _opened.cache_clear()
    information = _opened(path, format)[0].GetOutputInformation(0)
    key = vtk_class("vtkCommonExecutionModel.vtkStreamingDemandDrivenPipeline").TIME_STEPS()
    return list(information.Get(key) or ())


def convert(path: Path, format: str, time: float | None, folder: Path) -> list[Leaf]:
    reader, log = _opened(path, format)
    reader.Update() if time is None else reader.UpdateTimeStep(time)
    _refuse_errors(log)
    leaves = []
    for at, (names, data) in enumerate(_leaves(reader.GetOutputDataObject(0), ())):
        writer = vtk_class("vtkIOXML.vtkXMLDataObjectWriter").NewWriter(data.GetDataObjectType())
        writer.SetInputData(data)
        writer.SetFileName(str(file := folder / f"{at}.vtu"))
        writer.SetCompressorTypeToNone()
        writer.SetHeaderTypeToUInt64()
        writer.EncodeAppendedDataOff()
        if not writer.Write():
            raise Unreadable("a copy of it could not be written to the temporary folder: free some space")
        name = next((each for each in reversed(names) if each not in ("", "Internal")), "")
        is_set = format == "Exodus" and names[0].endswith("Sets")
        leaves.append(Leaf(re.sub(r"Unnamed \w+ ID: (\d+).*", r"\1", name).strip(), file, is_set))
    return leaves


@lru_cache(1)
def _opened(path: Path, format: str) -> tuple[Any, Any]:
    reader = vtk_class(READERS[format], f"reading {format} files")()
    log = vtk_class("vtkCommonCore.vtkStringOutputWindow")()
    log.SetInstance(log)
    (reader.SetCaseFileName if format == "EnSight" else reader.SetFileName)(str(path))
    if format == "Fluent":
        reader.SetReadFaces(True)
    reader.UpdateInformation()
    _refuse_errors(log)
    for switch in _SWITCHES.get(format, "").split():
        getattr(reader, switch)()
    if format == "Exodus":
        for kind in (getattr(reader, name) for name in (*_EXODUS_PARTS, "NODAL", "GLOBAL")):
            reader.SetAllArrayStatus(kind, 1)
        for kind in (getattr(reader, name) for name in _EXODUS_PARTS):
            for index in range(reader.GetNumberOfObjects(kind)):
                reader.SetObjectStatus(kind, index, 1)
    return reader, log


def _refuse_errors(log: Any) -> None:
    """VTK raises nothing: it logs an error and goes on with what it has."""
    if found := re.search(r"ERROR: In .*\n(?:\w+ \(\w+\): )?(.*)", str(log.GetOutput())):
        raise ValueError(found[1])


def _leaves(data: Any, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if data is None or data.IsA("vtkDataSet"):
        yield from [(names, data)] if data and data.GetNumberOfPoints() else ()
        return
    if not data.IsA("vtkDataObjectTree") or "AMR" in data.GetClassName():
        raise Unreadable(f"a {data.GetClassName()} is not read: export it as .vtu")
    walk = data.NewTreeIterator()
    walk.VisitOnlyLeavesOff()
    walk.TraverseSubTreeOff()
    walk.InitTraversal()
    while not walk.IsDoneWithTraversal():
        name = walk.GetCurrentMetaData().Get(data.NAME()) if walk.HasCurrentMetaData() else None
        yield from _leaves(walk.GetCurrentDataObject(), (*names, str(name or "")))
        walk.GoToNextItem()
