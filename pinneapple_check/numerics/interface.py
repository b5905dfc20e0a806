"""What rules may ask of fields, wherever they lie. A back end answers, or raises `CannotJudge` with why.

Everything is in the units of the file. A `frame` is an index into `times`. An array of places is
`(n, len(axes))`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.numerics.terms import ONE, ZERO, Equation, Variable, variables
from pinneapple_check.numerics.weights import stencil_weights
from pinneapple_check.records import Location, Uncertainty

Array = NDArray[Any]


class Outlier(NamedTuple):
    """A stretch of a series whose measure stands far above that of the others."""

    last: int
    """The frame to select, to judge it alone."""
    value: float
    frame: int
    """The one of its frames that is most at odds with its neighbours."""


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
    """What would lower the uncertainty."""
    interpolated: bool = False
    """A mass balance came from interpolated velocities, and not from the solver's own fluxes."""
    notes: Sequence[str] = ()
    location: Location | None = None
    """The line to change, where that is not in the configuration."""
    resolved: float = 0.0
    """How far `uncertainty` may exceed the tolerance, and a value within it still pass."""
    size: float = 0.0
    """What `value` is relative to. Their product keeps growing with a fault, where `value` nears 1."""
    outliers: Sequence[Outlier] = ()


class Integral(NamedTuple):
    value: float
    uncertainty: float = 0.0
    others: Sequence[float] = ()
    """By other quadratures that a solver may have used: the same ones in every frame."""


class Integrals(NamedTuple):
    """Of several frames."""

    values: Array
    """`(quadratures, frames)`."""
    uncertainty: Array


class Boundary(NamedTuple):
    """A patch by its `name`, a plane where `axis` equals `position`, a table of `points`, or a region."""

    name: str
    """As it was declared."""
    axis: str | None = None
    position: float | None = None
    """-inf for "x=min", and inf for "x=max"."""
    points: Array | None = None
    where: Expression | None = None
    """The region: the part of the boundary whose coordinates meet this, unless a patch has its name."""
    without: tuple[Boundary, ...] = ()
    """Left out of the region."""
    normals: Array | None = None
    """Of unit length, where the table has them."""


class Condition(NamedTuple):
    """What is declared of one component of a field on one boundary.

    | kind | `value` is |
    |---|---|
    | value | the field's own: a Dirichlet condition |
    | gradient | its outward derivative: a Neumann condition |
    | flux | the flux or traction into the body, in SI over the length of the coordinates' unit |
    | point | the force or the flow, shared by some nodes, in SI over the volume of the coordinates' unit |
    | stored | nothing. The condition is of another kind, and a solve holds the stored values |

    A `value` is an expression of coordinates, fields and the outward normal (`normal`). A gradient or a
    flux that depends on its own variable is a Robin condition, and may be nonlinear.
    """

    variable: Variable
    boundary: Boundary
    kind: Literal["value", "gradient", "flux", "point", "stored"]
    value: Expression = ZERO


def normal(axis: str) -> Name:
    return Name(f"normal.{axis}")


class BoundaryValueProblem(NamedTuple):
    equation: Equation
    conditions: Sequence[Condition] = ()
    native: bool = False
    """The stored mesh and elements are declared to be the solver's own."""
    periodic: Collection[str] = ()
    """The axes whose ends are declared to be one."""
    initial: Mapping[tuple[Variable, int], Expression] = {}
    """By variable and number of time derivatives."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return variables(
            *self.equation.variables, *(each.value for each in self.conditions), *self.initial.values()
        )

    def rest_free(self, unknowns: Sequence[Variable]) -> list[Condition]:
        """No flux or traction, on what each unknown has no condition on."""
        declared = (tuple(each.boundary for each in self.conditions if each.variable == u) for u in unknowns)
        rests = (Boundary("", where=ONE, without=each) for each in declared)
        return [Condition(unknown, rest, "flux") for unknown, rest in zip(unknowns, rests, strict=True)]


class SolutionError(NamedTuple):
    """How far a field is from the solution of its problem. Shares are of `scale`."""

    variables: Sequence[Variable]
    value: float
    uncertainty: Uncertainty
    scale: float
    """The solution's range or, of a vector, its largest magnitude."""
    method: str
    worst: Mapping[str, float] = {}
    map: tuple[Array, Array] | None = None
    """Places, and the stored field less the solution there."""
    fits: Mapping[str, float] = {}
    discretisation_error: float | None = None
    """Of a solution on this mesh, where a finer one shows it."""
    imposed: Sequence[Condition] = ()
    """Those that the solution meets."""
    holds_stored: bool = False
    """On a part of the boundary it has the stored values, for want of a condition."""
    remedy: str = (
        'store a finer mesh or more digits or, if the mesh is the solver\'s, say discretization = "native"'
    )

    def on_planes(self) -> SolutionError:
        """Where a region takes in an edge that the solve could only hold."""
        return self._replace(imposed=[each for each in self.imposed if each.boundary.axis], holds_stored=True)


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

    others: Sequence[Array] = ()
    """The values by other schemes that a solver may have used."""
    is_exact: bool = False
    """They are the solver's own, and no estimate."""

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
    periodic: Collection[str] = ()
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

        It covers the selected frames. Under `tolerance`, a back end may skip estimating its uncertainty.
        """
        raise CannotJudge(
            "these data give no derivatives; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        """The correction that removes the residual. Where nothing is declared, stored values are held."""
        raise CannotJudge("these data give no operator to solve with", Reason.UNSUPPORTED)

    def phase_error(self, equation: Equation, tolerance: float) -> SolutionError | None:
        """Where nothing can be solved for: the error of waves that run at another speed, if they do."""
        return None

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        """What to ask for the traces of a boundary. In a box, a region is parts of its flat faces."""
        if boundary.where is None:
            return [boundary]
        return [boundary._replace(axis=axis, position=end) for axis in self.axes for end in (-np.inf, np.inf)]

    def area(self, boundary: Boundary, weight: Expression) -> float:
        """The integral of a power of one coordinate over it. It is 0 where it holds nodes, and no face."""
        if boundary.axis is None or boundary.position is None:
            raise CannotJudge(
                f"the area of {boundary.name} is not known; give a traction", Reason.UNSUPPORTED
            )
        low, high = self.bounds()
        points, across = (
            low + (high - low) * (0.5 + np.array([[-0.5], [0.5]]) / np.sqrt(3)),
            self.axes.index(boundary.axis),
        )
        points[:, across] = np.clip(boundary.position, low[across], high[across])
        mean = np.mean(weight.evaluate(dict(zip(self.axes, points.T, strict=True))))
        return float(mean * np.delete(high - low, across).prod())

    def pin(self, boundary: Boundary) -> None:
        """Something acts on it, so any nodes of it inside the domain count as boundary."""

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

    def integrals(self, integrand: Expression, frames: Sequence[int]) -> Integrals:
        found = [self.integral(integrand, frame) for frame in frames]
        values = np.array([(each.value, *each.others) for each in found]).T
        return Integrals(values, np.array([each.uncertainty for each in found]))

    def batches(self, frames: Sequence[int]) -> Iterable[Any]:
        """What to ask for as `frame`, to get the traces of these: each, or slices of a long series.

        The values of a slice have a leading axis of frames, and its times are the input "t".
        """
        return frames

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        """The values on a boundary. One that does not exist is a `DeclarationError` that lists the others."""
        raise CannotJudge(
            "these data have no boundary; store the fields on a grid or a mesh", Reason.UNSUPPORTED
        )

    def boundary_value(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        """The trace, by what the variable's `equation` says of values that do not lie on the boundary."""
        return self.trace(variable, boundary, frame)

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

    @property
    def is_closed(self) -> bool:
        """Whether every axis is periodic."""
        return bool(self.axes) and set(self.axes) <= set(self.periodic)

    def extremes_over(self, variable: Variable, frames: Sequence[int]) -> Array:
        """By interior and boundary, least and greatest, and frame."""
        found = [[span[:2] for span in self.extremes(variable, frame)] for frame in frames]
        return np.moveaxis(np.array(found, float), 0, -1)

    def span_over(self, variable: Variable, frames: Sequence[int]) -> Span:
        spans = [self.span(variable, frame) for frame in frames]
        return Span(min(each.low for each in spans), max(each.high for each in spans))

    def sample(self, variable: Variable, frame: int) -> Trace:
        """The values throughout the domain."""
        raise NotImplementedError

    def rate(self, variable: Variable, frame: int) -> Trace:
        """The time derivative throughout the domain, from this frame and the next ones."""
        times = np.array(self.times[frame : frame + 4], float)
        traces = [self.sample(variable, frame + i) for i in range(len(times))]
        if len(times) < 4 or not all(np.array_equal(each.places, traces[0].places) for each in traces):
            raise CannotJudge("a rate needs four frames on one mesh; store them")
        values, weights = np.array([each.values for each in traces]), stencil_weights(times - times[0], 1)
        rougher = stencil_weights(times[:3] - times[0], 1) @ values[:3]
        uncertainty = 2 * np.abs(weights @ values - rougher) + np.abs(weights).sum() * traces[0].uncertainty
        return traces[0]._replace(values=weights @ values, uncertainty=uncertainty)

    def span(self, variable: Variable, frame: int) -> Span:
        """The least and greatest value anywhere."""
        raise NotImplementedError
