"""A report as text, for people and for programs. Each format is a module with a function `write`."""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.records import Report

FORMATS = ("text", "json", "sarif", "github", "gitlab", "junit", "markdown", "html")


class View(NamedTuple):
    """What the reader asked to see. A format takes from it what it can use."""

    show_passed: bool = False
    colour: bool = False
    width: int | None = None


def render(
    report: Report, format: str, *, show_passed: bool = False, colour: bool = False, width: int | None = None
) -> str:
    """The whole content of a file in one of `FORMATS`, with its last line break."""
    if format not in FORMATS:
        raise UsageError(f"unknown format '{format}'; {nearest(format, FORMATS)}")
    view = View(show_passed, colour, width)
    text: str = import_module(f"{__name__}.{format}").write(report, view)
    return text
