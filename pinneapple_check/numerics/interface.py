"""What rules may ask of fields, wherever they lie. A back end answers, or raises `CannotJudge` with why.

Everything is in the units of the file. A `frame` is an index into `times`. An array of places is
`(n, len(axes))`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression
from pinneapple_check.numerics.terms import Equation, Variable
from pinneapple_check.records import Location

Array = NDArray[Any]


class Measure(NamedTuple):
    """How far an equation is from holding, relative to the size of its terms."""

    value: float
    uncertainty: float = 0.0
    """How much of `value` round-off and the checker's own truncation error could explain."""
    method: str = ""
    """As in "under smooth windows, by Simpson's rule in time"."""
    worst: Mapping[str, float] = {}
    """The coordinates, and time, of the largest residual."""
    terms: Mapping[str, float] = {}
    """By label: each term at the worst place or, for a balance, what it adds up to."""
    fits: Mapping[str, float] = {}
    """The factor on each parameter that would remove the residual by itself."""
    map: tuple[Array, Array] | None = None
    """Places and the relative residual there, thinned for a figure."""
    remedy: str = "store the fields on a finer mesh or with more digits"
    """What would lower the noise."""
    interpolated: bool = False
    """A mass balance came from interpolated velocities, and not from the solver's own fluxes."""
    notes: Sequence[str] = ()
    location: Location | None = None
    """The line to change, where that is not in the configuration."""
    size: float = 0.0
    """What `value` is relative to. Their product keeps growing with a fault, where `value` nears 1."""


class Integral(NamedTuple):
    value: float
    uncertainty: float = 0.0
    others: Sequence[float] = ()
    """By other quadratures that a solver may have used: the same ones in every frame."""


class Boundary(NamedTuple):
    """A patch by its `name` alone, a plane where `axis` equals `position`, or a table of `points`."""

    name: str
    """As it was declared."""
    axis: str | None = None
    position: float | None = None
    """-inf for "x=min", and inf for "x=max"."""
    points: Array | None = None


class Trace(NamedTuple):
    """Values along a boundary."""

    places: Array
    values: Array
    uncertainty: Array | float = 0.0
    """The error that each value may have from extrapolation or round-off."""
    normals: Array | None = None
    """Outward and of unit length, shaped as `places`."""
    corner_nodes: Array | None = None
    """True where a place also touches another face, whose condition it may hold instead."""
    location: Location | None = None
    """Of the patch's entry in the field's file."""
    inputs: Mapping[str, Array] = {}
    """For a model: its other inputs, and the time, at each place."""
    extrapolation_step: Array | float = 0.0
    """How far extrapolation took each value from that of its cell."""

    @property
    def abrupt(self) -> Array:
        """Where a material's property jumps so near the face that the field has a kink there."""
        return np.asarray(self.uncertainty > np.abs(self.values) / 2)


class Span(NamedTuple):
    """The least and greatest of some values, and where they are."""

    low: float
    high: float
    low_at: Sequence[float] = ()
    high_at: Sequence[float] = ()

    @classmethod
    def of(cls, values: Array, places: Array) -> Span:
        low, high = np.nanargmin(values), np.nanargmax(values)
        return cls(float(values[low]), float(values[high]), places[low].tolist(), places[high].tolist())


class Calculus:
    """`numerics.stored.Stored` is the base of the back ends for stored fields."""

    axes: tuple[str, ...]
    times: Sequence[float | None]
    selected: Sequence[int]
    """The frames to judge. Their neighbours serve for time derivatives."""
    fixed: Mapping[str, float] = {}
    """The inputs that one of a model's `settings` holds."""

    @property
    def steady(self) -> bool | None:
        """Whether a steady solver wrote the data, where the files say so."""
        return None

    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest corner of the domain."""
        raise NotImplementedError

    def require_lengths(self) -> None:
        """Raise `CannotJudge` if the coordinates are mere indices."""

    def settings(self) -> Sequence[Calculus]:
        """The solutions to judge one by one. A model has one for each choice of its other inputs."""
        return [self]

    def at(self, points: Mapping[str, Array]) -> Calculus:
        """The same model, with its residual taken at these inputs."""
        raise NotImplementedError

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        """RMS of the sum of the terms over RMS of the sum of their sizes, off the boundary.

        It covers the selected frames. Under `tolerance`, a back end may skip estimating its noise.
        """
        raise CannotJudge(
            "these data give no derivatives; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def divergence(self, equation: Equation, tolerance: float) -> Measure:
        """The residual of div(U) = 0. The equation has the other velocity gradients as "scale_only" terms."""
        return self.residual(equation, tolerance)

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        """The integral of an equation in divergence form, over its absolute flows, sources and storage."""
        raise CannotJudge(
            "these data give no boundary fluxes; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def integral(self, integrand: Expression, frame: int) -> Integral:
        """Over the domain. The integrand has variables and coordinates, and no derivative."""
        raise CannotJudge(
            "these data give no volumes; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        """The values on a boundary. One that does not exist is a `DeclarationError` that lists the others."""
        raise CannotJudge(
            "these data have no boundary; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        """The outward normal derivative. The variable's `equation`, if any, allows nodal reactions."""
        raise CannotJudge(
            "these data give no boundary gradient; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def jump(self, variable: Variable, boundary: Boundary, opposite: Boundary, frame: int) -> Trace:
        """The values on one boundary less those at the matching places of its periodic partner."""
        from scipy.spatial import KDTree

        here, there = self.trace(variable, boundary, frame), self.trace(variable, opposite, frame)
        shift = sum(extreme(there.places, 0) - extreme(here.places, 0) for extreme in (np.min, np.max)) / 2
        apart, nearest = KDTree(there.places - shift).query(here.places, k=[1, min(2, len(there.places))])
        # Where the two sides are meshed differently, allow the change between the two nearest places.
        unmatched = apart[:, 0] > 1e-3 * apart[:, 1]
        between = unmatched * np.ptp(there.values[nearest], axis=1)
        uncertainty = (
            here.uncertainty + np.broadcast_to(there.uncertainty, there.values.shape)[nearest[:, 0]] + between
        )
        return here._replace(values=here.values - there.values[nearest[:, 0]], uncertainty=uncertainty)

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        """Those of the interior, and those of the whole boundary, patches with a set gradient included."""
        raise CannotJudge(
            "these data have no boundary; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def sample(self, variable: Variable, frame: int) -> Trace:
        """The values throughout the domain."""
        raise NotImplementedError

    def span(self, variable: Variable, frame: int) -> Span:
        """The least and greatest value anywhere."""
        raise NotImplementedError
