"""An exception from users' code, told without the checker's frames."""

from __future__ import annotations

import traceback
from pathlib import Path

from pinneapple_check.errors import PinneappleError
from pinneapple_check.files import relative
from pinneapple_check.records.secrecy import masked

_OURS = str(Path(__file__).parent.parent / "_")[:-1]
_FIRST_FRAMES, _LAST_FRAMES = 6, 4


def describe(error: BaseException) -> str:
    """One line, such as "raised ValueError: math domain error"."""
    if isinstance(error, SystemExit):
        return f"called sys.exit({'' if error.code is None else masked(repr(error.code))[:200]})"
    text = " ".join(masked(str(error)).replace(str(Path.cwd() / "_")[:-1], "").split())
    text = text if len(text) <= 300 else text[:297] + "..."
    if isinstance(error, PinneappleError):
        return f"failed: {text}"
    return f"raised {type(error).__name__}" + (f": {text}" if text else "")


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith((_OURS, "<frozen importlib"))]


def own_traceback(error: BaseException) -> list[str]:
    """The lines of its traceback, with paths from the working directory or from `site-packages`."""
    frames = own_frames(error)
    lines = [
        f"{relative(frame.filename).rpartition('-packages/')[2]}:{frame.lineno} in {frame.name}"
        + (f": {masked(frame.line)[:160]}" if frame.line else "")
        for frame in frames
    ]
    if (hidden := len(lines) - _FIRST_FRAMES - _LAST_FRAMES) > 1:
        lines[_FIRST_FRAMES:-_LAST_FRAMES] = [f"... {hidden} more frames"]
    return [*lines, *getattr(error, "notes", ())] if isinstance(error, PinneappleError) else lines
