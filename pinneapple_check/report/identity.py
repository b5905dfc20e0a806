"""How a service recognises a check: by a file in the repository, and by a name that lasts between runs."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from functools import cache
from pathlib import Path

from pinneapple_check.files import relative, repository_root
from pinneapple_check.records import Check, Location, Report
from pinneapple_check.solvers import cases_in


class Repository:
    """The checkout that the run started in."""

    def __init__(self, report: Report) -> None:
        # Without git in the job, GitHub's checkout is an unpacked archive.
        self.root = repository_root(Path.cwd()) or Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        self._declared = {target.name: target.location for target in report.targets}
        self._from_root = cache(self._path_from_root)
        self._is_shown = cache(self._has_lines)

    def locate(self, check: Check) -> Location:
        """A line that a service can show, from the root. Where the check has none, its target's will do."""
        path, line = check.location or (check.target or ".", 1)
        if (declared := self._declared.get(check.target)) and not self._is_shown(path):
            path, line = declared
        return Location(self._from_root(path), max(line, 1))

    def _path_from_root(self, path: str) -> str:
        """Services show nothing on a folder or through a link."""
        file = _file_for(Path(path))
        real = Path(os.path.realpath(file))
        return relative(real if real.is_relative_to(self.root) else file, self.root)

    def _has_lines(self, path: str) -> bool:
        """Whether it is in the checkout, and text as git judges it."""
        file = Path(os.path.realpath(path))
        if not (file.is_relative_to(self.root) and os.access(file, os.R_OK) and file.is_file()):
            return False
        with file.open("rb") as stream:
            return b"\0" not in stream.read(8000)


def fingerprints(report: Report) -> dict[int, str]:
    """By the `id` of each check. It stays when a line moves, a value changes or other targets join."""
    root = Repository(report).root
    names = {}
    for target in report.targets:
        if target.location:
            folder = Path(target.location.path).parent
            label, place = (
                target.name.removesuffix(f" ({folder.as_posix()})"),
                relative(folder.resolve(), root),
            )
            names[target.name] = label if place == "." else f"{label} ({place})"
    seen: Counter[str] = Counter()
    marks = {}
    for check in report.checks:
        key = ascii((check.rule, names.get(check.target, check.target), check.subject))
        seen[key] += 1
        marks[id(check)] = hashlib.sha256(f"{key}{seen[key]}".encode()).hexdigest()[:16]
    return marks


def _file_for(path: Path) -> Path:
    if not os.path.isdir(path):  # noqa: PTH112 (a target's name may be too long for a path)
        return path
    if cases := cases_in(path):
        return cases[0].main_file
    files = (file for pattern in ("*", "*/*") for file in sorted(path.glob(pattern)))
    return next((file for file in files if file.is_file() and not file.name.startswith(".")), path)
