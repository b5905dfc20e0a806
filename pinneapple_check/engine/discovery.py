"""Finding results and model files where nothing is declared. Nothing is imported or unpickled."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pinneapple_check import solvers
from pinneapple_check.files import walk
from pinneapple_check.integrity.recognition import is_model_file
from pinneapple_check.model_formats import format_of
from pinneapple_check.readers import formats
from pinneapple_check.readers.formats import is_store, named_files, readable_suffixes
from pinneapple_check.solvers.interface import Case


class Found(NamedTuple):
    kind: str
    """"result", "artefact", "setup" for a case that has not run, or "unread" for what is passed over."""
    path: Path
    cause: str = ""
    regions: Sequence[str] = ()


def discover(path: Path, excluded: Callable[[Path], bool]) -> Iterator[Found]:
    """What lies at or under `path`. A file that is named and cannot be read is a target, and so an error."""
    if store := next(filter(is_store, (path, *path.parents)), None):
        return filter(None, [_file(store, named=True)])
    cases = _cases_around(path)
    return map(_case, cases) if cases else _under(path, excluded)


def _cases_around(path: Path) -> list[Case]:
    """Those that the path is a part of. An export in a case's folder is a result of its own."""
    for folder in (path, *path.parents):
        if case := solvers.case_at(folder):
            own = path == folder or not (path.suffix.lower() in readable_suffixes() or format_of(path))
            return [case] * own
        if (folder / ".git").exists():
            break
    return [] if path.is_dir() else [case for case in solvers.cases_in(path.parent) if path in case.files()]


def _case(case: Case) -> Found:
    return Found("result" if case.has_run() else "setup", case.path, regions=case.regions())


def _under(top: Path, excluded: Callable[[Path], bool]) -> Iterator[Found]:
    cases, stores = [], []

    def skip(folder: Path) -> bool:
        if is_store(folder):
            stores.append(folder)
            return True
        if not (out := excluded(folder)) and (case := solvers.case_at(folder)):
            cases.append(case)
            return True
        return out

    listed = walk(top, skip, follow_links=True)
    # A link to nothing stays, to be named. A pipe or a device would never end.
    files = [file for file in listed if file.name[0] != "." and (file.is_file() or not file.exists())]
    cases += solvers.cases_among(file for file in files if not excluded(file))
    pieces = {piece.resolve() for file in files for piece in named_files(file) if piece != file}
    pieces |= {file.resolve() for case in cases for file in (case.path, *case.files())}
    yield from map(_case, cases)
    for file in (*files, *stores):
        is_piece = pieces and file.resolve() in pieces
        if not (excluded(file) or is_piece) and (found := _file(file, named=file == top)):
            yield Found("unread", file, found.cause) if found.cause and file != top else found


def _file(path: Path, named: bool) -> Found | None:
    is_model = not is_store(path) and is_model_file(path)
    if not (
        is_model or format_of(path) or formats.format_of(path) or path.suffix.lower() in formats.plugins()
    ):
        return None
    from pinneapple_check.readers.recognition import obstacle, sight

    if is_model:
        return Found("artefact", path, obstacle(path))
    if format_of(path):
        return Found("unread", path, "a model is checked only once it is declared: add a [[model]]")
    sighting = sight(path, named)
    return None if sighting is None else Found("result", path, sighting.obstacle)
