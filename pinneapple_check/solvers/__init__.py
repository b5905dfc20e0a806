"""From a solver's files to its problem, its result and its history."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check import readers
from pinneapple_check.errors import DeclarationError
from pinneapple_check.readers import Layout
from pinneapple_check.readers.formats import is_store
from pinneapple_check.solvers.interface import Case, NoResult

if TYPE_CHECKING:
    from pinneapple_check.fields.result import Result

SOLVERS = {
    "openfoam": ("/", ".foam", ".openfoam"),
    "calculix": (".inp", ".frd"),
    "su2": (".cfg",),
}
"""Each package has `recognise(path, region) -> Case | None`. It is asked about files with these suffixes,
and with "/" about folders."""


def case_at(path: Path, region: str | None = None) -> Case | None:
    """The case whose folder or main file this is."""
    kind = "/" if path.is_dir() else path.suffix.lower()
    packages = (import_module(f"{__name__}.{name}") for name, kinds in SOLVERS.items() if kind in kinds)
    return next(filter(None, (each.recognise(path, region) for each in packages if path.exists())), None)


def cases_among(files: Iterable[Path], region: str | None = None) -> list[Case]:
    """The cases whose main file is one of these."""
    suffixes = {suffix for kinds in SOLVERS.values() for suffix in kinds}
    candidates = (file for file in files if file.suffix.lower() in suffixes and file.is_file())
    return list({case.path: case for file in candidates if (case := case_at(file, region))}.values())


def cases_in(folder: Path, region: str | None = None) -> list[Case]:
    """The case that the folder is, or those whose main files lie in it."""
    if case := case_at(folder, region):
        return [case]
    with suppress(OSError):
        return cases_among(sorted(folder.iterdir()), region)
    return []


def case_named(path: Path, region: str | None = None) -> Case | None:
    """What a declaration means. A folder stands for the one case in it."""
    if not path.is_dir():
        return case_at(path, region)
    cases = cases_in(path, region)
    if len(cases) > 1:
        listed = ", ".join(case.path.name for case in cases[:5])
        raise DeclarationError(f"the folder holds several cases: name one of {listed}", ("path",))
    return next(iter(cases), None)


def read_result(paths: Sequence[Path], spec: Any = None) -> Result:
    """Like `readers.read_result`, where a path may also be a solver's case."""
    if not any((path.is_dir() and not is_store(path)) or case_at(path) for path in paths):
        return readers.read_result(paths, spec)
    if len(paths) == 1:
        return _read(paths[0], Layout.of(spec))
    from pinneapple_check.readers.series import from_parts

    return from_parts(list(map(str, paths)), lambda path, own: _read(Path(path), own), Layout.of(spec))


def identity(path: Path) -> Path:
    """The same for all names of one file or case."""
    return (case.path if (case := case_named(path)) else path).resolve()


def _read(path: Path, layout: Layout) -> Result:
    if case := case_named(path.absolute(), layout.region):
        return case.read(layout)
    if path.is_dir():
        raise NoResult("the folder holds no solver's case: name a result file in it, or a glob", path)
    return readers.read_result(path, layout)
