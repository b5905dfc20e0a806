"""Finding results and model files where nothing is declared. Nothing is imported or unpickled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.files import walk
from pinneapple_check.integrity.recognition import is_model_file
from pinneapple_check.model_formats import format_of, model_formats
from pinneapple_check.readers.formats import named_files
from pinneapple_check.readers.recognition import obstacle, readable_suffixes, sight
from pinneapple_check.solvers import openfoam


class Found(NamedTuple):
    kind: str
    """"result", "artefact", or "unread" for what looks like either and is passed over."""
    path: Path
    cause: str = ""


def discover(path: Path, excluded: Callable[[Path], bool]) -> Iterator[Found]:
    """What lies at or under `path`. A file that is named and cannot be read is a target, and so an error."""
    if not (case := _case_around(path)):
        yield from _under(path, excluded)
    elif (found := _case(case)).kind == "result" or path.is_dir():  # a commit may touch an unsolved case
        yield found


def _case_around(path: Path) -> Path | None:
    """A part of a decomposed case has a mesh of its own, but no `system`."""
    for folder in (path, *path.parents):
        if openfoam.is_case(folder) and not folder.name.startswith("processor"):
            own = path == folder or path.suffix.lower() not in {*readable_suffixes(), *model_formats()}
            return folder if own else None
        if (folder / ".git").exists():
            break
    return None


def _case(folder: Path) -> Found:
    if openfoam.has_result(folder):
        return Found("result", folder)
    return Found("unread", folder, "the case holds no result: run the solver")


def _under(top: Path, excluded: Callable[[Path], bool]) -> Iterator[Found]:
    cases = []

    def skip(folder: Path) -> bool:
        if not (out := excluded(folder)) and openfoam.is_case(folder):
            cases.append(folder)
            return True
        return out

    listed = walk(top, skip, follow_links=True)
    # A link to nothing stays, to be named. A pipe or a device would never end.
    files = [file for file in listed if file.name[0] != "." and (file.is_file() or not file.exists())]
    pieces = {piece.resolve() for file in files for piece in named_files(file) if piece != file}
    yield from map(_case, cases)
    for file in files:
        is_piece = pieces and file.resolve() in pieces
        if not (excluded(file) or is_piece) and (found := _file(file, named=file == top)):
            yield Found("unread", file, found.cause) if found.cause and file != top else found


def _file(path: Path, named: bool) -> Found | None:
    if is_model_file(path):
        return Found("artefact", path, obstacle(path))
    if format_of(path):
        return Found("unread", path, "a model is checked only once it is declared: add a [[model]]")
    sighting = sight(path, named)
    return None if sighting is None else Found("result", path, sighting.obstacle)
