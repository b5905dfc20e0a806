"""Exodus, CGNS, VTKHDF, EnSight and Fluent, through VTK's own readers."""

from __future__ import annotations

import os
import re
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Field, Frame, Quantity, Result
from pinneapple_check.readers.formats import format_of
from pinneapple_check.readers.isolation import isolated
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.pieces import TIME_NAMES, Lattice, Piece, frame_of_named
from pinneapple_check.readers.series import series
from pinneapple_check.readers.vtk import ensight, library
from pinneapple_check.readers.vtk.encoding import VtkDocument
from pinneapple_check.readers.vtk.xml import constants_of, parts_of
from pinneapple_check.records import Location

_FLUENT_UNITS = {"SV_T": "K", "SV_P": "Pa", "SV_U": "m/s", "SV_V": "m/s", "SV_W": "m/s", "SV_K": "m2/s2"}
"""Fluent stores SI, whatever it shows."""
_BOOKKEEPING = re.compile(r"ObjectId|ElementBlockIds|(Global|Pedigree)(Node|Element)Id|ispatch|mode_shape.*")


def read_with_vtk(path: Path, layout: Layout) -> Result:
    format = format_of(path)
    assert format
    size = sum(each.stat().st_size for each in named_files(path) if each.is_file())
    scratch = tempfile.TemporaryDirectory()
    source = _fluent_case(path, Path(scratch.name)) if format.title == "Fluent" else path
    if format.title == "EnSight":
        ensight.require_whole(path)
    if format.title == "Exodus":
        isolated(_require_whole, path)
    times: Sequence[float | None] = isolated(library.stored_times, source, format.title, size=size) or [None]
    constants: dict[int, dict[str, Quantity]] = {}
    location = Location(str(path))

    def own(field: Field) -> Field:
        name, values = field.name.rstrip("_") or field.name, field.values
        if format.title == "Exodus" and field.components == 6:  # VTK joins a tensor with xz before yz
            values = values[:, [0, 1, 2, 3, 5, 4]]
        unit = field.unit or _FLUENT_UNITS.get(name)
        return Field.of(name, values, on=field.on, components=field.components, unit=unit, location=location)

    def frame(index: int) -> Frame:
        parts: list[tuple[str, Piece | Lattice, bool]] = []
        with reading(path), tempfile.TemporaryDirectory() as folder:
            for leaf in isolated(
                library.convert, source, format.title, times[index], Path(folder), size=size
            ):
                document = VtkDocument(leaf.file)
                constants.setdefault(index, constants_of(document, index, len(times)))
                for part in parts_of(document):
                    fields = [own(each) for each in part.fields if not _BOOKKEEPING.fullmatch(each.name)]
                    parts.append((leaf.name, part._replace(fields=fields), leaf.is_set))
            return frame_of_named(parts)

    weakref.finalize(frame, scratch.cleanup)
    result = Result(series(times, frame), times, layout.select(times))
    result.frames[last := result.selected[-1]]
    result.quantities = {
        name: each._replace(location=location)
        for name, each in constants[last].items()
        if name not in TIME_NAMES and not _BOOKKEEPING.fullmatch(name)
    }
    return result


def named_files(path: Path) -> list[Path]:
    """The files that an EnSight case lists, or the other half of a pair of Fluent's."""
    if path.name.lower().endswith(".cas.h5"):
        return [each for each in [path.with_name(path.name[:-7] + ".dat.h5")] if each.exists()]
    if path.suffix.lower() not in (".case", ".encas"):
        return []
    return sorted({file for *_, file in ensight.listed_files(path)})


def _fluent_case(path: Path, scratch: Path) -> Path:
    """VTK wants a case beside data of its name. Autosave keeps one case for all of `run-1-*.dat.h5`."""
    if not path.name.lower().endswith(".dat.h5"):
        return path
    stem = path.name[:-7]
    cases = [each for each in path.parent.glob("*.cas.h5") if stem.startswith(each.name[:-7])]
    if not cases:
        raise Unreadable(f"its mesh is in a .cas.h5 file: put {stem}.cas.h5 beside it")
    case = max(cases, key=lambda each: len(each.name))
    if case.name[:-7] == stem:
        return case
    for name, file in ((f"{stem}.cas.h5", case), (path.name, path)):
        os.symlink(file, scratch / name)  # noqa: PTH211
    return scratch / f"{stem}.cas.h5"


def _require_whole(path: Path) -> None:
    """netCDF reads what lies past the end of a classic file as zeros. SciPy cannot map such a file."""
    with path.open("rb") as file:
        head = file.read(4)
    if head in (b"CDF\x01", b"CDF\x02"):
        from scipy.io import netcdf_file

        netcdf_file(path, mmap=True).close()
    elif head.startswith(b"CDF"):
        from pinneapple_check.readers.netcdf import open_netcdf

        open_netcdf(path)
