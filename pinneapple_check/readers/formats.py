"""Which reader takes which file. Each is imported when its suffix is first met."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Result
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.variables import Variable

GROUP = "pinneapple_check.readers"
Reader = Callable[[Path, Layout], Result]
ArrayOpener = Callable[[Path], list[Variable]]

ARRAY_FILES = {
    ".npy": "npy:open_npy",
    ".npz": "npy:open_npz",
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5:open_hdf5"),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), "netcdf:open_netcdf"),
}
"""Files of named arrays, which can also be tables and data sets."""
MESH_FILES = {
    **dict.fromkeys((".vtu", ".vtp", ".vti", ".vtr", ".vts"), "vtk.xml:read_vtk_xml"),
    **dict.fromkeys((".pvtu", ".pvtp", ".pvti", ".pvtr", ".pvts", ".vtm"), "vtk.xml:read_vtk_xml"),
    ".pvd": "vtk.xml:read_pvd",
    ".vtk": "vtk.legacy:read_legacy_vtk",
    **dict.fromkeys((".xdmf", ".xmf"), "xdmf:read_xdmf"),
}
RESULT_FILES = MESH_FILES | dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), "points:read_csv")


@cache
def plugins() -> dict[str, EntryPoint]:
    """Other packages' readers, each an entry point named by its suffix."""
    return {"." + each.name.lstrip(".").lower(): each for each in entry_points(group=GROUP)}


def _own(name: str) -> EntryPoint:
    return EntryPoint(name, f"{GROUP}.{name}", GROUP)


def array_opener(path: Path) -> ArrayOpener | None:
    name = ARRAY_FILES.get(path.suffix.lower())
    return _own(name).load() if name else None


def reader_for(path: Path) -> Reader:
    suffix = path.suffix.lower()
    if suffix not in (*MESH_FILES, *plugins(), ".csv", ".tsv"):
        from pinneapple_check.readers.monitors import is_monitor_file, read_monitors

        if is_monitor_file(path):
            return read_monitors
    entry = _own(RESULT_FILES[suffix]) if suffix in RESULT_FILES else plugins().get(suffix)
    if entry is None:
        known = " ".join(sorted({*ARRAY_FILES, *RESULT_FILES, *plugins()}))
        raise Unreadable(f"no reader takes {path.name}: save the result as one of {known}", path)
    try:
        reader: Reader = entry.load()
    except ImportError as error:
        raise Unreadable(f"the reader of {suffix} does not load ({error}): install it again", path) from None
    return reader


def named_files(path: Path) -> list[Path]:
    """The pieces that an index file names. One that cannot be read names none, and is reported on loading."""
    suffix = path.suffix.lower()
    if not suffix.startswith((".pv", ".vtm", ".xdmf", ".xmf")) or suffix not in RESULT_FILES:
        return []
    try:
        pieces: list[Path] = _own(RESULT_FILES[suffix].partition(":")[0] + ":named_files").load()(path)
    except Unreadable:
        return []
    return pieces
