"""What can go wrong, by whose fault it is. Every message names the cause and the cure."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

Key = tuple[str | int, ...]
"""The way to a value inside a target's table, such as ``("relations", 2, "input")``."""


class PinneappleError(Exception):
    """A fault in what the user gave us: shown as its message, never as a traceback."""


class UsageError(PinneappleError, ValueError):
    """Bad arguments or a bad configuration: exit status 2."""


class Unreadable(PinneappleError):
    """A file is missing, damaged or past a limit. `line` counts from 1."""

    def __init__(
        self, message: str, path: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.path = path
        self.line = line


class MachineFault(PinneappleError):
    """The machine lacks space, memory or rights. It says nothing of the target, and may be gone next time."""


MACHINE_FAULT_EVENT = "pinneapple_check.machine_fault"
_CURES = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS), "free some temporary space, or set TMPDIR"
    ),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "raise the limit on open files"),
    **dict.fromkeys((errno.ENOMEM, errno.EAGAIN), "lower --jobs, or give the run more memory"),
    **dict.fromkeys((errno.EACCES, errno.EPERM), "check this user's rights"),
    **dict.fromkeys((errno.EIO, errno.ESTALE, errno.ETIMEDOUT), "check the disk or the mount"),
}


def blame_machine(error: BaseException, action: str) -> None:
    """Raise `MachineFault` if `error` is one. Call it before an error is put down to a file."""
    code = errno.ENOMEM if isinstance(error, MemoryError) else getattr(error, "errno", None)
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        code = errno.ENOSPC  # as `tempfile` reports a full disk
    if code in _CURES:
        sys.audit(MACHINE_FAULT_EVENT)  # the cache hears of it, whoever catches the error
        raise MachineFault(f"this machine could not {action} ({os.strerror(code)}): {_CURES[code]}") from None


class DeclarationError(PinneappleError, ValueError):
    """A well-formed declaration that these data cannot honour, such as a patch that does not exist."""

    def __init__(self, message: str, key: Key = (), notes: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.key = key
        self.notes = tuple(notes)


class ModelFailure(DeclarationError):
    """The model raised, exited or answered in a shape that cannot be used.

    `sample` is one input on which it does so, and `notes` holds the lines of its own traceback.
    """

    def __init__(
        self, message: str, sample: Mapping[str, Any] | None = None, notes: Iterable[str] = ()
    ) -> None:
        super().__init__(message, ("path",), notes)
        self.sample = sample


class Reason(StrEnum):
    """Why a check could not run."""

    MISSING_DATA = "missing-data"
    """Something that it needs is not stored, declared or usable."""
    UNSUPPORTED = "unsupported"
    """The checker has no method for data of this kind."""
    UNDER_RESOLVED = "under-resolved"
    """The mesh, the digits, the frames or the samples are too few to tell."""


class CannotJudge(PinneappleError):
    """The question applies, but these data cannot settle it. The message gives cause and remedy."""

    def __init__(self, message: str, reason: Reason = Reason.MISSING_DATA) -> None:
        super().__init__(message)
        self.reason = reason


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: its likely spelling, or else the choices."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower()[:100], by_lower, n=1):
        return f"did you mean '{by_lower[close[0]]}'?"
    names = sorted(by_lower.values())
    if not names:
        return "there are none"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
