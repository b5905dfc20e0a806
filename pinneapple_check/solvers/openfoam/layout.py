"""Where a case keeps its times, regions and meshes: whole, in processor folders, or collated."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pinneapple_check.errors import Unreadable
from pinneapple_check.files import natural_order
from pinneapple_check.solvers.openfoam.sources import blocks, find, load
from pinneapple_check.solvers.openfoam.syntax import Parser

DEFAULT_REGION = "region0"
_TIME = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?")


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name))


def listing(folder: Path, *, folders: bool) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if (entry.is_dir() if folders else entry.is_file())]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Unreadable(f"cannot list the folder: {error.strerror}", folder) from None
    return sorted(names, key=natural_order)


class Store:
    """One copy of one region of a case. Each of `roots` holds `constant` and the times of some ranks."""

    def __init__(self, case: Path, roots: list[Path], region: str) -> None:
        self.case = case
        self.roots = roots
        self.region = "" if region == DEFAULT_REGION else region

    @cached_property
    def times(self) -> dict[float, str]:
        """The name of each time folder, in order."""
        names = listing(self.roots[0], folders=True)
        return dict(sorted((float(name), name) for name in names if is_time(name)))

    def folder(self, instance: str) -> Path:
        """Of the first rank, for a time's name or "constant"."""
        return self.roots[0] / instance / self.region

    def files(self, instance: str) -> list[str]:
        return [name for name in listing(self.folder(instance), folders=False) if not name.startswith(".")]

    def mesh_instance(self, name: str, time: float) -> str | None:
        """The latest folder up to `time` that holds this file of the mesh."""
        earlier = [folder for value, folder in self._meshed if value <= time]
        found = (each for each in (*earlier[::-1], "constant") if find(self.folder(each) / "polyMesh" / name))
        return next(found, None)

    @cached_property
    def _meshed(self) -> list[tuple[float, str]]:
        return [
            (time, name) for time, name in self.times.items() if (self.folder(name) / "polyMesh").is_dir()
        ]

    def open(self, instance: str, name: str, limit: int | None = None) -> Iterator[Parser]:
        """A parser for each rank's part of a file, past its header."""
        for root in self.roots:
            parser = Parser(load(root / instance / self.region / name, limit), self.case)
            parser.header()
            if parser.kind != "decomposedBlockData":
                yield parser
                continue
            previous = parser
            for block in blocks(parser.source, parser.offset):
                part = Parser(block, self.case)
                part.kind, part.encoding = previous.kind, previous.encoding  # only the first has a header
                part.header()
                yield (previous := part)


def stores(case: Path, region: str) -> list[Store]:
    """The whole copy first, and then each decomposition."""
    splits: dict[str, list[Path]] = {}
    for name in listing(case, folders=True):
        if match := re.fullmatch(r"(processor)\d+|(processors\d+)(?:_\d+-\d+)?", name):
            splits.setdefault(match[1] or match[2], []).append(case / name)
    return [Store(case, roots, region) for roots in ([case], *splits.values())]


def meshed_regions(case: Path) -> list[str]:
    """The named regions that have a mesh."""
    constants = [store.folder("constant") for store in stores(case, DEFAULT_REGION)]
    found = (
        name
        for each in constants
        for name in listing(each, folders=True)
        if (each / name / "polyMesh").is_dir()
    )
    return list(dict.fromkeys(found))
