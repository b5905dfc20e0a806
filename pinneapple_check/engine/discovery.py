"""Finding results and model files where nothing is declared. Nothing is imported or unpickled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pinneapple_check.errors import PinneappleError
from pinneapple_check.files import decode, walk
from pinneapple_check.integrity.recognition import MODEL_SUFFIXES, is_model_file
from pinneapple_check.readers.formats import ARRAY_FILES, RESULT_FILES, array_opener, named_files, plugins
from pinneapple_check.readers.names import axis_of, possible_coordinates
from pinneapple_check.solvers import openfoam

_FIELD_NAME = re.compile(
    r"(?:[uvwpT]|U|[uvU]_?[xyz]|rho|phi|psi|omega|(?i:temp|temperature|pressure|velocity|density|vorticity"
    r"|displacement|stress|concentration|solution|field))(?:_\d+)?"
)
_SIGNATURES = (b"PK\x03\x04", b"\x93NUMPY", b"\x89HDF", b"CDF")
_HEAD_BYTES = 2**16
_HEAD_LINES = 60


def discover(paths: Iterable[Path], excluded: Callable[[Path], bool]) -> Iterator[tuple[str, Path]]:
    """Each "result" and "artefact" at or under `paths`."""
    for path in paths:
        if case := _case_around(path):
            yield from [("result", case)] if openfoam.has_result(case) else ()
        else:
            yield from _under(path, excluded)


def _case_around(path: Path) -> Path | None:
    """A part of a decomposed case has a mesh of its own, but no `system`."""
    for folder in (path, *path.parents):
        if openfoam.is_case(folder) and not folder.name.startswith("processor"):
            own = path == folder or path.suffix.lower() not in {*ARRAY_FILES, *RESULT_FILES, *MODEL_SUFFIXES}
            return folder if own else None
        if (folder / ".git").exists():
            break
    return None


def _under(top: Path, excluded: Callable[[Path], bool]) -> Iterator[tuple[str, Path]]:
    cases = []

    def skip(folder: Path) -> bool:
        if not (out := excluded(folder)) and openfoam.is_case(folder):
            cases.append(folder)
            return True
        return out

    files = [file for file in walk(top, skip) if not file.name.startswith(".") and file.is_file()]
    pieces = {piece.resolve() for file in files for piece in named_files(file) if piece != file}
    yield from (("result", case) for case in cases if openfoam.has_result(case))
    for file in files:
        if excluded(file) or (pieces and file.resolve() in pieces):
            continue
        if is_model_file(file):
            yield "artefact", file
        elif _is_result(file, file == top):
            yield "result", file


def _is_result(path: Path, asked_for: bool) -> bool:
    """Tables and arrays serve many ends, so they must show a sign of physics unless they are `asked_for`."""
    suffix = path.suffix.lower()
    if suffix not in {*ARRAY_FILES, *RESULT_FILES, *plugins()} or suffix in (".txt", ".dat"):
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return asked_for
    if head.startswith(b"version https://git-lfs"):
        return False
    if suffix in (".csv", ".tsv"):
        return _is_table_of_results(head, asked_for)
    if not (opener := array_opener(path)):
        return True
    try:
        arrays = opener(path)
    except PinneappleError:  # a result that a full disk cut short must not vanish
        return head.startswith(_SIGNATURES) and not (suffix == ".npy" and b"'descr': '<f" not in head[:128])
    names = [each.name.rpartition("/")[2] for each in arrays]
    coordinates = set(possible_coordinates(arrays))
    fields = [each for each in arrays if each.name not in coordinates and each.shape]
    if not fields or asked_for or any(each.unit or each.dimensions for each in fields):
        return bool(fields)
    return any(axis_of(name) or _FIELD_NAME.fullmatch(name) for name in names)


def _is_table_of_results(head: bytes, asked_for: bool) -> bool:
    from pinneapple_check.readers.tables import parse_table

    lines = decode(head if len(head) < _HEAD_BYTES else head[: head.rfind(b"\n") & ~1]).splitlines()
    try:
        table = parse_table("\n".join(lines[: max(2, min(_HEAD_LINES, len(lines) - 1))]))
    except PinneappleError:
        return False
    placed = sum(axis_of(name) in ("x", "y", "z") for name in table.columns)
    named = any(map(_FIELD_NAME.fullmatch, table.columns))
    if (
        asked_for
        or table.units
        or (placed and named)
        or (table.find("value") and "unit" in map(str.lower, table.texts))
    ):
        return bool(table.columns)
    return len(table.columns) > 1 and not table.texts
