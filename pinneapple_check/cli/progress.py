"""A progress bar on standard error, for runs that keep a person waiting."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PATIENCE = 1.0
"""Seconds before it appears."""


@contextmanager
def progress_bar(what: str = "checking") -> Iterator[Callable[[float, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + PATIENCE
    bar: Any = None

    def show(done: float, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress, TimeElapsedColumn

            columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
            # No thread refreshes it, since workers are forked from this process.
            bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
            stack.enter_context(bar).add_task(what)
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
        due = time.monotonic() + 0.1

    with ExitStack() as stack:
        yield show
