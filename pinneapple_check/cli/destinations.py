"""Where a report may go: never over an input, nor over any file but an earlier report of its kind."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import UsageError

_PEEK = 2**16
_TALLY = r".*\d+ passed in \d+ targets?[^\n]*\s*\Z"
_JSON = r'\{\s*"schema_version": \d+,\s*'
_PAGE = r"<!doctype html>.*<title>"
_KINDS = {
    "text": _TALLY,
    "github": _TALLY,
    "json": _JSON + r'"version": "[^"]*",\s*"targets"',
    "sarif": r'\{.*"driver": \{\s*"name": "pinneapple-check"',
    "gitlab": r'\[\]\s*\Z|\[\s*\{\s*"check_name": "[A-Z]+\d+",\s*"description": "[A-Z]+\d+ (in|not run on) ',
    "junit": r'<\?xml[^>]*>\s*<testsuites name="pinneapple check"',
    "markdown": r"## pinneapple check\b",
    "summary": r"(.*\n)?## pinneapple check\b",
    "html": _PAGE + r"\w+: pinneapple check</title>",
    "counterexamples": r"([^\n]*,)?breaks\n",  # once labelled, it has a further column
    "card markdown": r"# Credibility card: ",
    "card html": _PAGE + r"Credibility card: ",
    "card json": _JSON + r'"version": "[^"]*",\s*"target"',
    "mutate text": r".*\nscore \d\.\d\d[^\n]*\s*\Z",
    "mutate json": _JSON + r'"score"',
    "suggest": r"# These relations describe the model(?!.*\n\[)",  # with a table, it is a configuration
    "rules": r"PC001  |# [A-Z]+\d+ [\w-]+\s.*\nSeverity: ",
}
"""How each kind is known from the two ends of its file."""


class Destination(NamedTuple):
    flag: str
    path: Path | None
    kind: str

    @property
    def file(self) -> Path | None:
        """None for standard output."""
        return None if str(self.path) == "-" else self.path

    def require_replaceable(self) -> None:
        path = self.file
        try:
            if path is None or not path.exists():
                return
            if path.is_dir():
                raise UsageError(f"{self.flag} names the folder {path}: give it the name of a file to write")
            if not path.is_file() or (self.kind == "summary" and _takes_summaries(path)):
                return
            text = _ends(path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        # An empty file is a place kept for the report, unless it may be a result that a crash left empty.
        is_kept = not text.strip() and not _may_be_result(path)
        if not is_kept and not re.match(_KINDS[self.kind], text, re.DOTALL):
            raise UsageError(
                f"{self.flag} would write to {path}, which is no earlier report of this kind and is left as "
                f"it is: give {self.flag} another file, or delete that one"
            )


def reserve(destinations: Iterable[Destination], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before the work is done, what could not be written without loss."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for destination in destinations:
        flag, path = destination.flag, destination.file
        if path and (os.path.isfile(path) or not os.path.exists(path)):  # noqa: PTH110, PTH113 (never raise)
            if other := taken.get(_identity(path)):
                raise UsageError(f"{flag} would write to {path}, which is {other}: give {flag} another file")
            taken[_identity(path)] = f"the file of {flag} too"
        destination.require_replaceable()


def _may_be_result(path: Path) -> bool:
    from pinneapple_check.readers.formats import readable_suffixes

    return path.suffix.lower() in readable_suffixes() - {".txt"}


def _identity(path: Path) -> str:
    return os.path.normcase(os.path.realpath(path))


def _takes_summaries(path: Path) -> bool:
    """A summary is appended, so it may follow other Markdown."""
    return path.suffix.lower() in (".md", ".markdown") or str(path) == os.environ.get("GITHUB_STEP_SUMMARY")


def _ends(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_PEEK)
        file.seek(max(len(head), path.stat().st_size - _PEEK))
        return (head + file.read()).decode(errors="replace")
