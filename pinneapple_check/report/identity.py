"""How a service recognises a check: by a file in the repository, and by a name that lasts between runs."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pinneapple_check.files import relative, repository_root
from pinneapple_check.records import Check, Location


class Repository:
    """The checkout that the run started in."""

    def __init__(self) -> None:
        # Without git in the job, GitHub's checkout is an unpacked archive.
        self.root = repository_root(Path.cwd()) or Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        self._files: dict[str, str] = {}

    def locate(self, check: Check) -> Location:
        """A line of a file, from the root: services show nothing on a folder or through a link."""
        path, line = check.location or (check.target or ".", 1)
        if path not in self._files:
            file = _file_for(Path(path))
            real = Path(os.path.realpath(file))
            self._files[path] = relative(real if real.is_relative_to(self.root) else file, self.root)
        return Location(self._files[path], max(line, 1))


def fingerprints(checks: Iterable[Check]) -> Iterator[str]:
    """One for each check, the same when its line moves or its value changes."""
    seen: Counter[str] = Counter()
    for check in checks:
        key = ascii((check.rule, check.target, check.subject))
        seen[key] += 1
        yield hashlib.sha256(f"{key}{seen[key]}".encode()).hexdigest()[:16]


def _file_for(path: Path) -> Path:
    if not os.path.isdir(path):  # noqa: PTH112 (a target's name may be too long for a path)
        return path
    files = (file for pattern in ("system/controlDict", "*", "*/*") for file in sorted(path.glob(pattern)))
    return next((file for file in files if file.is_file() and not file.name.startswith(".")), path)
