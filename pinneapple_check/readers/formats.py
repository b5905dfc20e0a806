"""The table of formats. A reader is imported when its format is first met."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pinneapple_check.errors import Unreadable
from pinneapple_check.plugins import entry_points
from pinneapple_check.readers.layout import Layout

if TYPE_CHECKING:
    from pinneapple_check.fields.result import Result
    from pinneapple_check.readers.variables import Variable

GROUP = "pinneapple_check.readers"
Reader = Callable[[Path, Layout], "Result"]
ArrayOpener = Callable[[Path], list["Variable"]]


class Format(NamedTuple):
    title: str
    suffixes: str
    reader: str | None = None
    """`module:function` in this package. What it takes and gives depends on `holds`."""
    holds: str = "mesh"
    """Or "arrays" or "table". Those serve many ends, and can also be data sets."""
    signature: bytes | Callable[[Path], bool] | None = None
    """How it is told from other files with these suffixes: a pattern in its first bytes, or a test."""
    names_files: bool = False
    """The module's `named_files` lists the further files that one of them stands for."""
    needs: tuple[str, str] | None = None
    """A module that the core install lacks, and the extra that brings it."""

    def load(self, function: str = "") -> Any:
        module, _, own = (self.reader or "").partition(":")
        return EntryPoint(self.title, f"{GROUP}.{module}:{function or own}", GROUP).load()


def _has_vtk_group(path: Path) -> bool:
    import h5py

    with path.open("rb") as stream, h5py.File(stream) as file:
        return "VTKHDF" in file


_VTK, _ADAPTER = ("vtkmodules", "vtk"), "vtk.adapter:read_with_vtk"
_TECPLOT = (
    rb"(?i)\A(?:\xef\xbb\xbf)?(?:[ \t]*(?:(?:#|TITLE\b|FILETYPE\b)(?!.*VARIABLES)[^\r\n]*)?[\r\n])*+"
    rb"[ \t]*(?:TITLE\b.*)?VARIABLES\s*="
)
FORMATS = (
    Format("VTK XML", ".vtu .vtp .vti .vtr .vts", "vtk.xml:read_vtk_xml"),
    Format("VTK XML", ".vtm .vtpc .vtpd", "vtk.xml:read_vtk_xml", names_files=True),
    Format("VTK XML", ".pvtu .pvtp .pvti .pvtr .pvts", "vtk.xml:read_vtk_xml", names_files=True),
    Format("ParaView collection", ".pvd", "vtk.xml:read_pvd", names_files=True),
    Format("ParaView series", ".series", "file_series:read_series", names_files=True),
    Format("legacy VTK", ".vtk", "vtk.legacy:read_legacy_vtk"),
    Format("XDMF", ".xdmf .xmf", "xdmf:read_xdmf", names_files=True),
    Format("Exodus", ".exo .ex2 .exoii", _ADAPTER, needs=_VTK),
    Format("Exodus", ".e .g .gen", _ADAPTER, signature=rb"\A(CDF|\x89HDF)", needs=_VTK),
    Format("CGNS", ".cgns", _ADAPTER, needs=_VTK),
    Format("EnSight", ".encas", _ADAPTER, names_files=True, needs=_VTK),
    Format("EnSight", ".case", _ADAPTER, signature=rb"(?i)type:\s*ensight", names_files=True, needs=_VTK),
    Format("Fluent", ".cas.h5 .dat.h5", _ADAPTER, names_files=True, needs=_VTK),
    Format("VTKHDF", ".vtkhdf", _ADAPTER, needs=_VTK),
    Format("VTKHDF", ".hdf .h5 .hdf5", _ADAPTER, signature=_has_vtk_group, needs=_VTK),
    Format("Gmsh", ".msh", "meshio_files:read_gmsh", signature=rb"\$MeshFormat", needs=("meshio", "meshio")),
    Format("MED", ".med .rmed", "meshio_files:read_med", needs=("meshio", "meshio")),
    Format("Tecplot", ".tec", "tecplot:read_tecplot"),
    Format("Tecplot", ".dat .plt .tp .txt .csv", "tecplot:read_tecplot", signature=_TECPLOT),
    Format("NumPy", ".npy", "npy:open_npy", "arrays"),
    Format("NumPy", ".npz", "npy:open_npz", "arrays"),
    Format("HDF5", ".h5 .hdf5 .hdf", "hdf5:open_hdf5", "arrays"),
    Format("netCDF", ".nc .nc4 .cdf", "netcdf:open_netcdf", "arrays"),
    Format("MATLAB", ".mat", "matlab:open_matlab", "arrays"),
    Format("Zarr", ".zarr", "zarr_stores:open_zarr", "arrays", needs=("zarr", "zarr")),
    Format("text", ".csv .tsv .txt .dat", "tables:read_text", "table"),
    Format("text", "*", "tables:read_text", "table", signature=rb"\A\s*(node|cell)number[ ,]"),  # Fluent's
    Format("workbook", ".xlsx .xlsm .xlsb .xls .ods", "sheets:read_workbook", "table"),
    Format("Parquet", ".parquet", "sheets:read_parquet", "table", needs=("pyarrow", "parquet")),
    Format("extended XYZ", ".xyz .extxyz", "xyz:read_xyz", "table", signature=rb"\A\s*\d+[ \t]*\r?\n.*="),
    Format("binary Tecplot", ".plt", signature=rb"\A#!TDV"),
    Format("Fluent's plots", ".xy .out", signature=rb'\A(\(title "|".*"\s+"(Iteration|Time Step)" )'),
    Format("a solver's own", ".grib .grib2 .odb .op2 .rth .szplt .xplt"),
)  # fmt: skip
"""The first that fits a file is its format. One with no reader is listed so as not to be passed over."""
_HEAD_BYTES = 4096


def _suffix(path: Path) -> str:
    """Exodus numbers its files after the suffix where the mesh changes, as in `out.e-s002`."""
    name = re.sub(r"(?<=\.e)-s\d+$", "", path.name.lower())
    return name[-7:] if name.endswith((".cas.h5", ".dat.h5")) else Path(name).suffix


@cache
def _by_suffix(suffix: str) -> list[Format]:
    """`*` stands for no suffix."""
    return [each for each in FORMATS if (suffix or "*") in each.suffixes.split()]


def format_of(path: Path) -> Format | None:
    return next((each for each in _by_suffix(_suffix(path)) if _is_signed(path, each)), None)


def is_store(path: Path) -> bool:
    """Whether a folder is one file of arrays, as in Zarr."""
    return path.suffix.lower() == ".zarr" and path.is_dir()


def _is_signed(path: Path, format: Format) -> bool:
    if format.signature is None:
        return True
    with suppress(OSError, RuntimeError, LookupError, ValueError):  # the format's reader says what is wrong
        if path.is_file() and callable(format.signature):
            return format.signature(path)
        if path.is_file() and isinstance(format.signature, bytes):
            with path.open("rb") as file:
                return bool(re.search(format.signature, file.read(_HEAD_BYTES)))
    return False


@cache
def plugins() -> dict[str, EntryPoint]:
    """Other packages' readers, each an entry point named by its suffix."""
    return {"." + each.name.lstrip(".").lower(): each for each in entry_points(group=GROUP)}


def readable_suffixes() -> set[str]:
    return {*(suffix for each in FORMATS if each.reader for suffix in each.suffixes.split()), *plugins()}


def array_opener(path: Path) -> ArrayOpener | None:
    format = format_of(path)
    return format.load() if format and format.holds == "arrays" else None


def reader_for(path: Path) -> Reader:
    format, suffix = format_of(path), path.suffix.lower()
    if suffix not in plugins() and (not format or format.title == "text"):
        from pinneapple_check.readers.monitors import is_monitor_file, read_monitors

        if is_monitor_file(path):
            return read_monitors
    if format and format.reader:
        from pinneapple_check.readers.points import read_rows

        reader: Reader = read_rows if format.holds == "table" else format.load()
        return reader
    if suffix not in plugins():
        raise Unreadable(
            f"no reader takes {path.name}: export it as .vtu, .csv or another known format", path
        )
    try:
        other: Reader = plugins()[suffix].load()
    except ImportError as error:
        raise Unreadable(f"the reader of {suffix} does not load ({error}): install it again", path) from None
    return other


def named_files(path: Path) -> list[Path]:
    """The pieces that an index file names. One that cannot be read names none, and is reported on loading."""
    if not (any(each.names_files for each in _by_suffix(_suffix(path))) and path.is_file()):
        return []
    format = format_of(path)
    try:
        pieces: list[Path] = format.load("named_files")(path) if format else []
    except Unreadable:
        return []
    return pieces
