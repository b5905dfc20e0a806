"""A loaded configuration, and each target's part of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pinneapple_check.config.document import CheckSpec, MethodSpec
from pinneapple_check.config.finding import is_excluded
from pinneapple_check.config.integrity import IntegritySpec
from pinneapple_check.config.positions import Positions
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.records import Location

Spec = TypeVar("Spec", bound=TargetSpec, covariant=True)


@dataclass(frozen=True, eq=False)
class Project:
    """What all targets of one configuration share."""

    root: Path
    """The folder that paths are relative to."""
    file: Path | None = None
    check: CheckSpec = field(default_factory=CheckSpec)
    integrity: IntegritySpec = field(default_factory=IntegritySpec)
    methods: Mapping[str, MethodSpec] = field(default_factory=dict)

    def excludes(self, path: Path) -> bool:
        return is_excluded(self.check.exclude, self.root, path)


@dataclass(frozen=True, eq=False)
class Declaration(Generic[Spec]):
    """One target as declared, discovered or passed from Python: all that a worker needs to check it."""

    spec: Spec
    project: Project
    keys: Mapping[str, Any]
    """The table as it was typed, with inherited keys."""
    positions: Positions | None = None
    discovered: bool = False
    named: tuple[Path, ...] = ()
    """The paths on the command line that chose it. A run or a time among them is the one to judge."""

    def locate(self, *key: str | int) -> Location | None:
        """The line of this key in the target's table, or of the nearest one above it."""
        if self.project.file is None or self.positions is None:
            return None
        return Location(str(self.project.file), self.positions.find(key).line)


@dataclass(frozen=True, eq=False)
class Config:
    project: Project
    declarations: Sequence[Declaration[TargetSpec]] = ()
