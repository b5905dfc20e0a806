"""Any equation on cell data whose discretisation is not known.

The terms are formed in each of the ways that solvers commonly do, and under windows, in which the
errors of inner faces cancel. Only cells off the boundary count, so no boundary condition is needed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.polymesh_metrics import dot, gather
from pinneapple_check.numerics.digits import precision_of
from pinneapple_check.numerics.estimate import scales
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.windows import window_sums
from pinneapple_check.numerics.fvm.diffusion import Laplacian, with_normal
from pinneapple_check.numerics.fvm.faces import Inner
from pinneapple_check.numerics.fvm.gradients import LEAST_SQUARES, CellField, gradient
from pinneapple_check.numerics.fvm.pooling import FLOOR
from pinneapple_check.numerics.fvm.snapshot import Snapshot, rounding
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import Equation, Term, Variable, evaluate, order, variables


class FluxScheme(NamedTuple):
    name: str
    laplacian: Laplacian
    upwind: bool = False


FLUX_SCHEMES = (
    FluxScheme("corrected fluxes", Laplacian()),
    FluxScheme("two-point fluxes", Laplacian(0.0, orthogonal=True)),
    FluxScheme("two-point fluxes with harmonic means", Laplacian(0.0, orthogonal=True, harmonic=True)),
    FluxScheme("upwind fluxes", Laplacian(0.0, orthogonal=True), upwind=True),
)


class Formed(NamedTuple):
    """The terms in one way, integrated over each cell."""

    values: Array
    """`(terms, cells)`."""
    fluxes: Array
    """The sum of the absolute face fluxes of each cell."""
    rounding: Array
    escaping: Array
    """`(terms, faces)`: the outflow through each face around the inner cells."""


class UnknownScheme:
    def __init__(self, snapshot: Snapshot, coefficients: Snapshot, equation: Equation) -> None:
        """The factors of storage terms are taken from `coefficients`."""
        self.snapshot, self.coefficients, self.equation = snapshot, coefficients, equation
        self.cells, self.mesh = snapshot.cells, snapshot.mesh
        depth = max(order(term.expression, "xyz") for term in equation.terms)
        self.inside = self.cells.away_from(
            (self.mesh.patches[name] for name in self.cells.sides), max(depth - 1, 1)
        )
        if not self.inside.any():
            raise CannotJudge(
                "no cell lies far enough inside the domain; store the fields on a finer mesh",
                Reason.UNDER_RESOLVED,
            )
        self.places = self.mesh.coordinates("cells")[self.inside]
        self.volumes = self.mesh.volumes[self.inside]

    def residual_views(self) -> list[WeightedResidual]:
        formed = {scheme.name: self._form(scheme) for scheme in self._schemes()}
        views = [
            WeightedResidual(
                f"by {name}",
                each.values / self.volumes,
                self.places,
                FLOOR * each.fluxes / self.volumes + self._reference_scale,
                each.rounding / self.volumes,
            )
            for name, each in formed.items()
        ]
        first, *others = formed.values()
        spacing = np.ptp(self.places, axis=0) / len(self.places) ** (1 / len(self.cells.solved_axes))
        apart = [self._by_row(each.values - first.values) for each in others]
        rows = np.vstack([first.values, self.volumes, first.rounding, *apart])
        places, sums = window_sums(self.places, rows, spacing)
        count = len(first.values)
        volumes, rounded, differences = sums[count], sums[count + 1], sums[count + 2 :]
        uncertainty = rounded + abs(differences).reshape(len(others), -1, len(places)).max(axis=0)
        scale = 1 / volumes.max()
        least = self._reference_scale * volumes * scale
        views.append(
            WeightedResidual("under smooth windows", sums[:count] * scale, places, least, uncertainty * scale)
        )
        return [self._with_truncation(view, self._by_row(abs(view.values))) for view in views]

    def residuals(self) -> tuple[Iterator[tuple[str, Array]], Array]:
        """By each scheme, integrated over each cell, and where they hold."""

        def by(scheme: FluxScheme) -> tuple[str, Array]:
            found = np.zeros((len(self.equation.terms) + 1, self.cells.count))
            found[:-1, self.inside] = self._form(scheme).values
            return f"by {scheme.name}", found

        return map(by, self._schemes()), self.inside

    def balance_views(self) -> list[WeightedResidual]:
        formed = {scheme.name: self._form(scheme) for scheme in self._schemes()}
        nets = np.array([self._by_row(each.values).sum(axis=1) for each in formed.values()])
        views = []
        for name, each in formed.items():
            has_flux = np.array([[term.axis in AXES] for term in self.equation.terms])
            values = np.hstack([each.escaping, np.where(has_flux, 0.0, each.values)])
            # Errors of single faces are as likely in as out, so they add up as a random walk.
            scattered = np.linalg.norm(
                self._by_row(
                    each.escaping
                    - formed[FLUX_SCHEMES[0 if name != FLUX_SCHEMES[0].name else 1].name].escaping
                )
            )
            uncertainty = np.ptp(nets, axis=0).max() + scattered + np.linalg.norm(each.rounding)
            least = self._reference_scale * self.volumes.sum() * FLOOR + each.fluxes.max() / 4
            views.append(
                WeightedResidual(
                    f"by {name} one cell inside the boundary", values, self.places, least, uncertainty
                )
            )
        return [self._with_truncation(view, abs(self._by_row(view.values)).sum()) for view in views]

    @cached_property
    def _truncation(self) -> float:
        """The share of the terms that second-order fluxes miss: (k h)²/12, from how the gradients turn."""
        shares = [0.0]
        for variable in variables(*(term.flux for term in self.equation.terms if term.kind == "diffusion")):
            slopes, turns, sizes = self.slopes(variable).astype(float), 0.0, 0.0
            for faces in self.cells.inner():
                kept = self.inside[faces.owner] & self.inside[faces.neighbour]
                turns += np.sum(faces.jump(slopes)[:, kept].astype(float) ** 2)
                sizes += np.sum(faces.between(slopes)[:, kept] ** 2)
            shares.append(min(len(self.cells.solved_axes) * turns / sizes, 2) / 12 if sizes else 0.0)
        return max(shares)

    def _with_truncation(self, view: WeightedResidual, size: Any) -> WeightedResidual:
        return view._replace(uncertainty=view.uncertainty + self._truncation * size)

    def _schemes(self) -> Iterator[FluxScheme]:
        yield from FLUX_SCHEMES[:2]
        if any(term.kind == "diffusion" and term.coefficient.names for term in self.equation.terms):
            yield FLUX_SCHEMES[2]
        if any(term.kind in ("convection", "gradient") for term in self.equation.terms):
            yield FLUX_SCHEMES[3]

    def _by_row(self, values: Array) -> Array:
        counted = [
            [term.row == row and term.kind != "scale_only" for term in self.equation.terms]
            for row in range(self.equation.rows)
        ]
        return np.asarray(np.array(counted, float) @ values)

    @cached_property
    def _reference_scale(self) -> float:
        some = slice(None, None, self.cells.count // 2000 + 1)
        length = math.hypot(*np.ptp(self.mesh.metrics.centres, axis=1))

        def value(name: Name) -> Any:
            return np.broadcast_to(self.snapshot.evaluate(name), self.cells.count)[some]

        return scales.reference_scale(self.equation, value, length)

    def _form(self, scheme: FluxScheme) -> Formed:
        terms, volumes = self.equation.terms, self.mesh.volumes
        values, (fluxes, rounded) = np.zeros((len(terms), self.cells.count)), np.zeros((2, self.cells.count))
        escaping = []
        for row, term in zip(values, terms, strict=True):
            factor = self._on_cells(term.factor, self.coefficients if term.time_order else self.snapshot)
            if term.axis in AXES:
                through = self._outflow(term, scheme, factor, row, fluxes, rounded)
            else:
                row[:], through = factor * self._on_cells(term.flux, self.snapshot) * volumes, np.zeros(1)
            escaping.append(through)
        inside = self.inside
        return Formed(
            values[:, inside], fluxes[inside], rounded[inside], np.stack(np.broadcast_arrays(*escaping))
        )

    def _outflow(
        self, term: Term, scheme: FluxScheme, factor: Any, net: Array, fluxes: Array, rounded: Array
    ) -> Array:
        """Add a term's flux to `net`, `fluxes` and `rounded`, and give what leaves the inner cells."""
        axis, cells = AXES.index(str(term.axis)), self.cells
        flux_of = _FaceFlux(self, term, scheme)
        total, error, escaping = np.zeros(cells.count), np.zeros(cells.count), []
        for faces in cells.inner():
            flux, uncertain = flux_of(faces, axis)
            if order(term.flux):
                faces.carry(net, flux)
            else:  # counted from the cell's own value, a large constant cancels exactly
                own = flux_of.on_cells
                faces.spread(
                    net,
                    flux - faces.area[axis] * own[faces.owner],
                    faces.area[axis] * own[faces.neighbour] - flux,
                )
            faces.spread(total, abs(flux))
            faces.spread(error, uncertain)
            outward = self.inside[faces.owner].astype(int) - self.inside[faces.neighbour]
            escaping.append((outward * flux)[outward != 0])
        net *= factor
        fluxes += abs(factor) * total * (term.kind != "gradient" or self.equation.rows == 1)
        rounded += abs(factor) * error
        return np.asarray(np.concatenate(escaping) * np.mean(factor))

    def _on_cells(self, expression: Expression, snapshot: Snapshot) -> Any:
        return evaluate(expression, snapshot.evaluate, lambda axis, of: self.slopes(of)[AXES.index(axis)])

    def slopes(self, expression: Expression) -> Array:
        """The gradient on the cells, as `(axes, cells)`."""
        if isinstance(expression, Variable):
            return self.snapshot.gradient(expression.field, LEAST_SQUARES)[:, expression.component or 0]
        return gradient(self.cells, CellField("", self.values(expression)[None]), LEAST_SQUARES)[:, 0]

    def values(self, expression: Expression) -> Array:
        return np.broadcast_to(self._on_cells(expression, self.snapshot), self.cells.count).astype(float)


class _FaceFlux:
    """One term's flux through faces, with what round-off can add to it."""

    def __init__(self, general: UnknownScheme, term: Term, scheme: FluxScheme) -> None:
        self.general, self.term, self.scheme = general, term, scheme
        self._known: dict[Expression, tuple[Array, Array]] = {}
        self.on_cells = general.values(term.flux)

    def _field(self, expression: Expression) -> tuple[Array, Array]:
        if expression not in self._known:
            self._known[expression] = self.general.values(expression), self.general.slopes(expression)
        return self._known[expression]

    def __call__(self, faces: Inner, axis: int) -> tuple[Array, Array]:
        term, laplacian, area = self.term, self.scheme.laplacian, faces.area[axis].astype(float)
        if not order(term.flux):
            value = self._interpolated(faces)
            return area * value, abs(area * value) * self._precision
        closeness = laplacian.closeness(faces)

        def derivative(along: str, of: Expression) -> Array:
            values, slopes = self._field(of)
            slope, mean = laplacian.gradient(faces, faces.jump(values[None]), closeness, slopes[:, None])
            return np.asarray(
                with_normal(faces, slope, mean if mean is not None else faces.between(slopes[:, None]))[
                    AXES.index(along), 0
                ],
                float,
            )

        if term.kind == "diffusion" and term.of:
            coefficient = area * laplacian.coefficient(faces, self._field(term.coefficient)[0])
            error = rounding(
                self.general.snapshot.stored(term.of.field), gather(self._field(term.of)[0], faces.owner)
            )
            return coefficient * derivative(AXES[axis], term.of), 2 * abs(coefficient) * closeness * error
        flux = area * evaluate(term.flux, lambda name: faces.between(self._field(name)[0]), derivative)
        return flux, abs(flux) * self._precision

    def _interpolated(self, faces: Inner) -> Array:
        if self.scheme.upwind:
            outward = self._is_outward(faces)
            return gather(self.on_cells, np.where(outward, faces.owner, faces.neighbour))
        value = faces.between(self.on_cells)
        if self.scheme.laplacian.correction:  # the line between two centres may miss the face's own
            value = value + dot(
                faces.arm - faces.share * faces.reach, faces.between(self._field(self.term.flux)[1])
            )
        return value

    def _is_outward(self, faces: Inner) -> Array:
        """Whether the flow that carries this term's unknown leaves the owner."""
        flow = np.zeros(len(faces.owner))
        for term in self.general.equation.terms:
            if term.kind == self.term.kind and term.row == self.term.row and term.axis in AXES:
                carrier = term.flux if term.kind == "gradient" else term.coefficient
                speed = faces.between(self._field(term.factor)[0]) * faces.between(self._field(carrier)[0])
                flow += faces.area[AXES.index(term.axis)] * speed
        return np.asarray(flow >= 0)

    @cached_property
    def _precision(self) -> float:
        stored = [self.general.snapshot.stored(each.field) for each in variables(self.term.flux)]
        return max(map(precision_of, stored), default=0.0)
