"""What every solver's files offer. Nothing above `solvers/` knows one solver from another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pinneapple_check.errors import Unreadable

if TYPE_CHECKING:
    from pinneapple_check.fields.geometry import Geometry
    from pinneapple_check.fields.history import History
    from pinneapple_check.fields.result import Frame, Result
    from pinneapple_check.readers import Layout
    from pinneapple_check.records import Location


class NoResult(Unreadable):
    """A case that has not been solved."""


class Flaw(NamedTuple):
    """Something in a solver's input that needs changing."""

    subject: str
    message: str
    location: Location | None
    certain: bool = True
    """Otherwise it is a warning."""


class Case(ABC):
    """One run of a solver, before or after it ran. Making one reads no more than its main file."""

    def __init__(self, path: Path, region: str | None = None) -> None:
        self.path = path
        """The folder, if all in it is the case's, and else the main file."""
        self.region = region

    @property
    def main_file(self) -> Path:
        """Where a finding points that has no better line."""
        return self.path

    def files(self) -> Iterable[Path]:
        """Its input and output beside `path`, which are then no targets of their own."""
        return ()

    def regions(self) -> Sequence[str]:
        """The parts that are each a target, or none if the whole is one."""
        return ()

    @abstractmethod
    def has_run(self) -> bool:
        """Whether the solver has left a result, or signs that it died before it could."""

    @abstractmethod
    def read(self, layout: Layout) -> Result:
        """The stored fields, with the problem in `declarations`, and `ending`. Or it raises `NoResult`."""

    def mesh(self) -> Geometry | None:
        """That of the input, if it has been made."""
        return None

    def flaws(self, mesh: Geometry | None) -> Sequence[Flaw] | None:
        """Why the input cannot give a right answer. Here and below, `None` says that nothing can be told."""
        return None

    def changes(self, frame: Frame) -> Sequence[Flaw] | None:
        """Where the input is no longer the one that gave this frame."""
        return None

    def unposed(self) -> Sequence[str]:
        """The equations that it solved beside those of its `declarations`, such as "energy"."""
        return ()

    def history(self, frame: Frame) -> History | None:
        """The residuals and monitors of the steps up to this frame."""
        return None
