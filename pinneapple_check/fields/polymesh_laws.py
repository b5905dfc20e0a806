"""The equations that a finite-volume solver solves, as data: names of fields, and terms made of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_solver import SolvedFrame

At = Callable[[str], Any]
"""A field at some places by its name, as `(n,)` or `(3, n)`."""
Formula = Callable[[At], Any]


class Source(NamedTuple):
    name: str
    rate: Formula | None
    """What it adds per unit volume, if that is known. It may also read "C", "V" and "grad(name)"."""
    cells: NDArray[Any] | slice = slice(None)
    declarable: bool = False
    """A declared source stands for it."""
    optional: bool = False
    """Only some versions of the solver have it."""
    is_frame: bool = False
    """It comes of a rotating frame, and so is in no equation that is typed."""


class Carried(NamedTuple):
    """Something that the flux carries, per unit of what it is a flux of."""

    field: str
    schemes: Sequence[str]
    """The names that its term may have in `divSchemes`."""
    optional: bool = False


class Law(NamedTuple):
    """dt(content) + div(phi carried) + grad(pressure) = div(diffusivity grad(unknown)) + sources"""

    title: str
    unknown: str
    diffusivity: str | None = None
    capacity: str | None = None
    """The change of the content with the unknown, if that is not 1."""
    content: str | None = None
    """What a unit volume holds, if that is more than the capacity times the unknown."""
    velocity: str | None = None
    carried: Sequence[Carried] = ()
    """If that is not the unknown itself. The first one changes with it by `specific`."""
    specific: str | None = None
    datum: tuple[str, str] | None = None
    """In a mixture: what some versions add to the first one, and the diffusivity that is not its species'."""
    pressure: str | None = None
    buoyant: str | None = None
    """The density whose weight is not in the pressure. It acts on the faces, with the potential "gh"."""


class Interface(NamedTuple):
    """A patch through which a region conducts heat to another."""

    patch: str
    region: str
    far_patch: str
    frame: Callable[[], SolvedFrame]


class Laws:
    """Of one written time. Each method may raise `CannotJudge`, and gives nothing where none is solved."""

    @property
    def derived(self) -> Mapping[str, Formula]:
        """Fields that follow from the stored ones."""
        return {}

    def momentum(self) -> Law | None:
        return None

    def energy(self) -> Law | None:
        return None

    def constituents(self) -> Sequence[Law]:
        """Of the phases or species whose totals are kept."""
        return ()

    def sources(self, unknown: str) -> Sequence[Source]:
        return ()

    def interfaces(self) -> Sequence[Interface]:
        return ()

    def causes(self, unknown: str) -> Sequence[str]:
        """What in the case may have put its equation out of balance."""
        return ()

    def reader(self, stored: At) -> At:
        """Reads derived fields as well."""

        def at(name: str) -> Any:
            return self.derived[name](at) if name in self.derived else stored(name)

        return at
