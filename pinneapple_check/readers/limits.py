"""Limits on what a file may ask for, and one way to report a file that cannot be read."""

from __future__ import annotations

import lzma
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinneapple_check.errors import PinneappleError, Unreadable, blame_machine
from pinneapple_check.files import refuse_placeholder

MAX_ARRAY_BYTES = 64 * 2**30
MAX_TEXT_BYTES = 2**30
MAX_FRAMES = 10**7
MAX_NESTING = 32
MAX_INFLATION = 10_000
"""Deflate reaches about 1,030 on constant data, and LZMA about 7,000."""
FREE_BYTES = 256 * 2**20
"""An array up to this size may be stored in any number of bytes."""

_DAMAGE = (
    ArithmeticError, AssertionError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError,
    SyntaxError, TypeError, ValueError, lzma.LZMAError, struct.error, zlib.error,
)  # fmt: skip


def check_size(what: str, size: int, stored: int, path: Path) -> None:
    """Refuse, before anything is allocated, `size` bytes that are said to come from `stored` bytes."""
    if size > MAX_ARRAY_BYTES:
        limit = f"the limit of {MAX_ARRAY_BYTES >> 30} GiB for one array: split it"
    elif size > max(FREE_BYTES, MAX_INFLATION * stored):
        limit = f"{MAX_INFLATION:,} times the {stored:,} that are stored: write it again"
    else:
        return
    raise Unreadable(f"{path.name}: {what} claims {size:,} bytes, over {limit}", path)


@contextmanager
def reading(path: Path, *errors: type[BaseException]) -> Iterator[None]:
    """Turn what a parser raises on a damaged file, and a library's own `errors`, into `Unreadable`."""
    import numpy as np

    caught: tuple[type[BaseException], ...] = (OSError, *_DAMAGE, *errors)
    try:
        if os.path.isfile(path):  # noqa: PTH113 (any name may come from an index file)
            refuse_placeholder(path)
        elif os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112
            raise Unreadable("it is a pipe or a device, which may never end: save it as a file")
        with np.errstate(all="ignore"):  # what is not finite is refused, or reported by a rule
            yield
    except Unreadable as error:
        if error.path is None:
            raise Unreadable(f"{path.name}: {error}", path, error.line) from None
        raise
    except PinneappleError:
        raise
    except caught as error:
        blame_machine(error, f"read {path.name}")
        if isinstance(error, FileNotFoundError | IsADirectoryError) and error.errno:
            raise Unreadable(f"cannot read {path.name}: {os.strerror(error.errno)}", path) from None
        cause = " ".join(str(error).replace(str(path), path.name).split())[:200] or type(error).__name__
        raise Unreadable(f"{path.name} is damaged or cut short ({cause}): write it again", path) from None
