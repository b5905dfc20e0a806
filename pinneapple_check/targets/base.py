"""What every kind of target offers to rules."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

from pinneapple_check.config import DEFAULT_TOLERANCES, Declaration
from pinneapple_check.config.declaration import Spec
from pinneapple_check.files import expand, relative
from pinneapple_check.records import Check, Location

T = TypeVar("T")


def _ignore_progress(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Session:
    """What the engine lends to a target for one run."""

    seed: int = 0
    rules: Sequence[str] = ()
    """The ids of the rules that will run."""
    source: Any = None
    """A model or arrays in memory, which stand in for what `path` names."""
    evidence: Mapping[str, Sequence[Check]] = field(default_factory=dict)
    """The checks of the targets that this one's method rests on."""
    quick: bool = False
    """One of very many cases, as in a data set or a monitor: a costly check runs only if it is asked for."""
    thorough: bool = False
    """Its findings meet a baseline, so a search does not end at its first violation."""
    progress: Callable[[int, int], None] = _ignore_progress
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    """For independent pieces of work, in order. On a cluster, function and pieces are pickled."""


class Target(Generic[Spec]):
    like: Target[Any] | None = None
    """Another sample of the same data set, whose equations it takes over."""

    def __init__(self, declaration: Declaration[Spec], session: Session) -> None:
        self.declaration = declaration
        self.spec = declaration.spec
        self.project = declaration.project
        self.session = session
        self.seed = session.seed
        self._started = time.monotonic()
        self._derived: dict[Any, Any] = {}

    def derived(self, make: Callable[[Self], T]) -> T:
        """What `make` gives for this target, made once for all the rules that ask."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(T, self._derived[make])

    def load(self) -> None:
        """Open what the declaration names, or raise `Unreadable`. Constructing a target opens nothing."""

    def runs(self) -> Iterator[Target[Spec]]:
        """The targets to load and judge in its place: one for each run of a sweep."""
        yield self

    def reached(self, share: float) -> None:
        """That share of the rules has run. A target that counts its own work, such as samples, ignores it."""

    def attributed(self, check: Check) -> Check:
        """The check, naming the run that it is of."""
        return check

    def files(self) -> Iterator[Path]:
        """The files and folders that checking this target reads, found without running anything."""
        for pattern in self.spec.files():
            yield from expand(self.project.root, pattern) or [self.path(pattern)]

    @property
    def timeout(self) -> float:
        """Seconds for the whole target. A worker that overstays them is stopped."""
        return math.inf

    def seconds_left(self) -> float:
        return self.timeout - (time.monotonic() - self._started)

    def path(self, declared: str) -> Path:
        return self.project.root / declared

    def show(self, path: str | Path) -> str:
        """A path as messages give it: relative to the configuration, and so the same from any folder."""
        return relative(path, self.project.root)

    def locate(self, *key: str | int) -> Location | None:
        """The line that declares this key. A discovered target has none."""
        return self.declaration.locate(*key)

    def affords(self, rule: str, key: str) -> bool:
        """Whether to make a costly check. Setting its tolerance or naming its rule asks for it."""
        named = (*(self.project.check.select or ()), *self.project.check.extend_select)
        return not self.session.quick or key in self.spec.tolerances or rule in named

    def tolerance(self, key: str) -> float:
        return self.spec.tolerances[key] if key in self.spec.tolerances else DEFAULT_TOLERANCES[key]
