"""What a finite-volume case says of how it was solved. A residual is only sharp under the same terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.fields.polymesh_laws import Laws
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.records import Location

IMPLICIT_COURANT = 10.0
"""The Courant number up to which implicit steps still follow a flow."""


class Scheme(NamedTuple):
    words: tuple[str, ...]
    """Such as `("bounded", "Gauss", "linearUpwind", "grad(U)")`."""
    location: Location | None = None

    def __str__(self) -> str:
        return " ".join(self.words)


class Solver(NamedTuple):
    scheme: Callable[..., Scheme]
    """Takes a section of `fvSchemes` and the names that a term may have there, or raises `CannotJudge`."""
    steady: bool = False
    physics: str | None = None
    """The one physics whose equation it solves, if that is known."""
    coefficient: float | None = None
    """The viscosity or diffusivity that the case sets."""
    other_terms: str | None = None
    """What its equation holds that no physics here does, as the subject of a sentence."""
    source: str | None = None
    """Likewise, a source that the case adds, for which a declared one may stand."""
    other_mass: str | None = None
    """Likewise, what keeps its face flux from being conserved."""
    compressible: bool = False
    transposed_stress: bool = True
    """Whether the viscous stress has the transposed velocity gradient."""
    turbulent: bool = False
    rotating: bool = False
    """Whether the flux is relative to a rotating frame."""
    gravity: tuple[float, ...] | None = None
    """Under a free surface only."""
    interpolated_flux: bool = False
    """Whether it only interpolates its flux from a velocity that it is given."""
    locations: Mapping[str, Location] = {}
    """The lines that set "iterations", "pressure" (its tolerance), "coefficient", "model" and "step"."""
    solves_flow: bool = False
    """Whether it solves for a viscous flow, and is not just given one."""
    averaged: bool = False
    """Whether its turbulence model is Reynolds-averaged."""
    frozen_turbulence: bool = False
    """Whether it solves for the flow with that model switched off."""
    needs_log_layer: bool = False
    """Whether that model fails in the viscous sublayer."""
    viscosity: Callable[[Callable[[str], Any]], Any] = lambda field: None
    """The molecular one in m2/s, given stored scalars by name at some places. Either may be `None`."""
    lowest_temperature: float | None = None
    """At which its gas freezes."""
    courant_limit: float = IMPLICIT_COURANT


class Step(NamedTuple):
    """A written time within its run."""

    number: int | None = None
    """Of time steps since the start."""
    size: float | None = None
    initial: bool = False
    """The user wrote it, not the solver."""
    moving: bool = False
    """The mesh moves."""
    every_step: str = "writeInterval 1"
    """The setting that would have each step written."""


@dataclass(eq=False, kw_only=True)
class SolvedFrame(Frame):
    solver: Solver
    step: Step
    read_laws: Callable[[], Laws] = Laws
    _derived: dict[str, Field] = field(default_factory=dict)

    @cached_property
    def laws(self) -> Laws:
        return self.read_laws()

    def has(self, name: str) -> bool:
        return name in self.fields or name in self.laws.derived

    def known(self, name: str) -> Field:
        """A stored field, or one that follows from those."""
        if name not in self.laws.derived:
            return self.fields[name]
        if name not in self._derived:
            assert isinstance(self.geometry, PolyMesh)
            values = self.laws.reader(self.in_cells)(name) + np.zeros(self.geometry.cell_count)
            self._derived[name] = Field.of(name, values.T, on="cells")
        return self._derived[name]

    def in_cells(self, name: str) -> Any:
        """A stored field, or the centres "C", for a `Formula`."""
        assert isinstance(self.geometry, PolyMesh)
        if name == "C":
            return self.geometry.metrics.centres
        if name not in self.fields:
            raise CannotJudge(f"the solver's equations need {name}, which is not stored; keep it")
        return self.fields[name].values.T.astype(float, copy=False)
