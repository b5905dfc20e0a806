"""What a run is asked to do, beyond its paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Selection(NamedTuple):
    """One layer of selectors. Layers apply in order: the file, the command line, the target."""

    select: Sequence[str] | None = None
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    no_code: bool = False
    """No model or program may be run."""


class Options(NamedTuple):
    selection: Selection = Selection()
    seed: int | None = None
    jobs: int | None = None
    cache: bool = True
    isolate: bool = True
    shard: tuple[int, int] | None = None
    scheduler: str | None = None
    baseline: Path | bool = True
    """A file, or whether to use each configuration's own."""
    write_baseline: bool = False
    allow_empty: bool = False
    provenance: bool = True
    progress: Callable[[float, int], None] | None = None
    """Hears how many targets are done, and of how many, several times a second."""
