"""A transport equation under the solver's own discretisation: momentum, heat or a tracer.

    storage * dt(f) + div(phi f) + pressure * grad(p) - div(diffusivity grad(f)) + source = 0

Under the schemes that solved it, the residual of a converged result falls to the solver's tolerance.
Under any others it is the difference between two schemes, which is often as large as a fault.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.calculus.algebra import product, total
from pinneapple_check.calculus.fitting import fit
from pinneapple_check.calculus.floors import least_scale
from pinneapple_check.calculus.interface import Array, Measure
from pinneapple_check.calculus.terms import ZERO, Equation, Term, Variable, variables
from pinneapple_check.calculus.volumes import steps
from pinneapple_check.calculus.volumes.convection import face_rise
from pinneapple_check.calculus.volumes.diffusion import (
    Coefficient,
    Laplacian,
    side_gradient,
    transposed_stress,
    with_normal,
)
from pinneapple_check.calculus.volumes.faces import SINGLE, add_side
from pinneapple_check.calculus.volumes.gradients import GAUSS, unknown_scheme
from pinneapple_check.calculus.volumes.pooling import Terms, pool, within_digits
from pinneapple_check.calculus.volumes.snapshot import Flux, Snapshot, rounding
from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.result import Frame

STRESS_KEY = "div((nuEff*dev2(T(grad(U)))))"
LAG = 0.5
"""The share of the time derivative that splitting a step at a Courant or diffusion number of 1 may leave."""


class Form(NamedTuple):
    """The parts of a built-in equation."""

    unknown: str
    diffusivity: Expression
    storage: Expression | None
    velocity: str | None
    pressure: Term | None
    sources: Sequence[Expression]
    """By row."""

    @classmethod
    def of(cls, equation: Equation) -> Form | None:
        """Nothing if the equation is not of this form, as when its velocity is not a stored vector."""
        first = {term.kind: term for term in reversed(equation.terms)}
        carried, spread = first.get("convection"), first.get("diffusion")
        unknown = next(
            (term.of for term in (carried, spread, first.get("storage")) if term and term.of), None
        )
        if equation.physics in (None, "elasticity") or unknown is None or "other" in first:
            return None
        if carried and (carried.velocity is None or carried.velocity.component is None):
            return None
        diffusivity = product(Number(-1.0), spread.factor, spread.coefficient) if spread else ZERO
        if "stress" in first:
            given = equation.parameters
            diffusivity = given["nu"] if "nu" in given else Call("/", (given["mu"], given["rho"]))
        sources = [term for term in equation.terms if term.kind == "source"]
        return cls(
            unknown.field,
            diffusivity,
            first["storage"].factor if "storage" in first else None,
            carried.velocity.field if carried and carried.velocity else None,
            first.get("gradient"),
            [total(term.expression for term in sources if term.row == row) for row in range(equation.rows)],
        )


class Diffusion(NamedTuple):
    """Summed over the faces of each cell."""

    by_axis: Array
    """The inflow, as `(axes, components, cells)`."""
    fluxes: Array
    conductance: Array


class Transport:
    def __init__(
        self, snapshot: Snapshot, frames: Sequence[Frame], index: int, equation: Equation, form: Form
    ) -> None:
        assert snapshot.solver
        self.snapshot, self.solver, self.equation, self.form = snapshot, snapshot.solver, equation, form
        self.cells, self.mesh, self.name = snapshot.cells, snapshot.mesh, form.unknown
        self.is_momentum = equation.physics == "incompressible-flow"
        self.stored = snapshot.stored(self.name)
        self._refuse_other_terms()
        self.rate = steps.rate(frames, index, self.name) if form.storage and not self.solver.steady else None
        self.field = snapshot.field(self.name)
        self.diffusivity = self._diffusivity()

    def _refuse_other_terms(self) -> None:
        step, other = self.snapshot.step, self.solver.other_terms
        if step.moving:
            other = "the motion of the mesh"
        elif step.force is None and self.is_momentum:
            other = "the mean-velocity force, whose value was not written,"
        elif other and other.startswith("the source") and any(each != ZERO for each in self.form.sources):
            other = None  # the declared source stands for it
        if other:
            raise CannotJudge(f"{other} is a term that the checker cannot reproduce in {self.equation.name}")
        if self.form.velocity and self.snapshot.flux() is None:
            raise CannotJudge(
                "the solver's face flux phi is not stored, and with a flux from cell velocities the residual of "
                "a correct result is large; keep phi"
            )

    def _diffusivity(self) -> Coefficient:
        expression = self.form.diffusivity
        if self.is_momentum and self.solver.turbulent:
            if "nut" not in self.snapshot.frame.fields:
                raise CannotJudge("the run is turbulent, and its eddy viscosity is not stored; keep nut")
            if all(each.field != "nut" for each in variables(expression)):
                expression = Call("+", (expression, Variable("nut", "nut")))
        sides = {name: self.snapshot.evaluate(expression, name) for name in self.cells.sides}
        return Coefficient(self.snapshot.evaluate(expression), sides)

    def residual(self) -> Measure:
        snapshot, form, values, volumes = self.snapshot, self.form, self.field.values, self.mesh.volumes
        rows = self.cells.solved_axes if self.is_momentum else [0]
        flux = snapshot.flux() if form.velocity else None
        convection = self._convection(flux) if flux else None
        diffusion = self._diffusion()
        slopes = snapshot.solver_gradient(self.name)
        storage, sources = snapshot.evaluate(form.storage or ZERO), self._sources()
        least = self._least_flux()
        labels = self._labels()

        def terms(cells: slice) -> Terms:
            own, per_volume = values[:, cells], 1 / volumes[cells]
            by_axis = diffusion.by_axis[..., cells]
            found = {labels["diffusion"]: by_axis.sum(axis=0) * -per_volume}
            size = abs(by_axis).sum(axis=0) * per_volume + least
            fluxes, exchange = diffusion.fluxes[cells] * per_volume, diffusion.conductance[cells] * per_volume
            if flux and convection is not None and form.velocity:
                found[labels["convection"]] = carried = convection[:, cells] * per_volume
                velocity = snapshot.field(form.velocity).values[:, cells]
                size += np.maximum(abs(carried), dot(abs(velocity)[:, None], abs(slopes[..., cells])))
                passing = flux.sums[1][cells] * per_volume
                fluxes, exchange = fluxes + passing * abs(own), exchange + passing / 2
            error = rounding(self.stored, own)
            rounded, lag = 2 * exchange * error, np.zeros((1, 1))
            others = {labels["source"]: sources[:, cells]} if sources is not None else {}
            if form.pressure:
                others[labels["gradient"]], pressure_error = self._pressure(form.pressure, cells)
                rounded = rounded + pressure_error
            if self.rate:
                capacity = storage[cells] if np.ndim(storage) else storage
                others[labels["storage"]] = lag = capacity * self.rate.at(cells)
                if self.rate.step:
                    rounded = rounded + 2 * capacity * error / self.rate.step
                    lag = LAG * lag * np.minimum(exchange * self.rate.step / capacity, 2)
            size += sum(map(abs, others.values()))
            parts = (size, np.broadcast_to(fluxes, size.shape), rounded, np.broadcast_to(lag, size.shape))
            return Terms(
                {label: each[rows] for label, each in (found | others).items()},
                *(each[rows] for each in parts),
            )

        measure, lag, products = pool(self.mesh, terms, self._judged())
        return self._described(measure, lag, products, list(measure.terms))

    def balance(self) -> Measure:
        """Of a scalar that only diffuses: what enters by the patches, is made inside and is stored."""
        terms, flows, rounded, volumes = {}, 0.0, 0.0, self.mesh.volumes
        for name, edge in self.field.edges.items():
            conductivity = self.diffusivity.sides[name] * edge.side.size
            flow = -conductivity * edge.slope[0]
            if flow.any() and not self.mesh.patches[name].is_coupled:
                terms[name], flows = float(flow.sum(dtype=float)), flows + float(abs(flow).sum(dtype=float))
            if not edge.has_set_gradient and edge.condition.value is not None:
                error = rounding(self.stored, edge.own[0]) + rounding(self.stored, edge.value[0]) * (
                    edge.condition.kind != "fixedValue"
                )
                rounded += float(np.sum(conductivity / edge.side.depth * error))
        labels, inside, lag = self._labels(), {}, 0.0
        if (sources := self._sources()) is not None:
            inside[labels["source"]] = sources[0] * volumes
        if self.rate and self.form.storage:
            capacity = self.snapshot.evaluate(self.form.storage) * volumes
            inside[labels["storage"]] = stored = capacity * self.rate.at(slice(None))[0]
            if self.rate.step:
                rounded += (
                    2 * float(np.sum(capacity * rounding(self.stored, self.field.values[0]))) / self.rate.step
                )
            else:
                lag = abs(float(stored.sum()))
        terms |= {label: float(each.sum()) for label, each in inside.items()}
        flows += sum(float(abs(each).sum()) for each in inside.values())
        scale, net = flows + self._least_flux() * float(volumes.sum()) or 1.0, abs(sum(terms.values()))
        if lag > steps.STATIONARY * scale:
            raise steps.still_changing(self.name)
        measure = Measure(max(net - rounded, 0) / scale, lag / scale, terms=terms, remedy=steps.REMEDY)
        measure = within_digits(measure, net / scale, rounded / scale, 1.0)
        return measure._replace(location=self.solver.locations.get("iterations"))

    def _convection(self, flux: Flux) -> Array:
        """The net outflow of the field from each cell."""
        scheme = self.solver.scheme("divSchemes", f"div(phi,{self.name})")
        rise, values = face_rise(self.snapshot, self.name, scheme), self.field.values
        # Counted from the cell's own value, which is the bounded form, a large constant cancels exactly.
        outflow = np.zeros_like(values) if scheme.words[0] == "bounded" else values * flux.sums[0]
        for faces in self.cells.inner():
            through, jump = flux.through(faces), faces.jump(values)
            beyond = rise(faces, through >= 0, jump)
            faces.spread(outflow, through * beyond, through * (jump - beyond))
        for edge in self.field.edges.values():
            assert edge.side.patch
            add_side(outflow, edge.side, flux.on(edge.side.patch) * edge.jump)
        return outflow

    def _diffusion(self) -> Diffusion:
        cells, name, values = self.cells, self.name, self.field.values
        keys = (f"laplacian({each},{name})" for each in ("nuEff", "nu", "DT", "kappa"))
        laplacian = Laplacian.of(self.solver.scheme("laplacianSchemes", *keys))
        slopes, diffusivity = self.snapshot.solver_gradient(name), self.diffusivity
        sums = Diffusion(cells.zeros(3, len(values)), cells.zeros(), cells.zeros())
        stresses = self._cell_stresses(slopes)
        for faces in cells.inner():
            closeness = laplacian.closeness(faces)
            slope, mean = laplacian.gradient(faces, faces.jump(values), closeness, slopes)
            coefficient = np.asarray(laplacian.coefficient(faces, diffusivity.cells), SINGLE)
            by_axis = (coefficient * faces.area)[:, None] * with_normal(faces, slope, mean)
            if stresses is not None:
                _add_diagonal(by_axis, transposed_stress(faces.area, faces.between(stresses)))
            faces.carry(sums.by_axis, by_axis)
            weight = coefficient * faces.size
            faces.spread(sums.fluxes, weight * abs(slope).sum(axis=0))
            faces.spread(sums.conductance, weight * closeness)
        for patch, edge in self.field.edges.items():
            side, coefficient, whole = edge.side, diffusivity.sides[patch], side_gradient(edge, slopes)
            by_axis = (coefficient * side.area)[:, None] * whole
            if stresses is not None:
                _add_diagonal(by_axis, coefficient * transposed_stress(side.area, whole))
            add_side(sums.by_axis, side, by_axis)
            add_side(sums.fluxes, side, coefficient * side.size * abs(edge.slope).sum(axis=0))
            if edge.condition.kind != "wedge" and not edge.has_set_gradient:
                add_side(sums.conductance, side, coefficient * side.size / side.depth)
        return sums

    def _cell_stresses(self, slopes: Array) -> Array | None:
        """Viscosity times gradient, where the solver's stress has the transposed gradient."""
        if not (self.is_momentum and self.solver.transposed_stress):
            return None
        scheme = self.solver.scheme(
            "divSchemes", STRESS_KEY, STRESS_KEY.replace("dev2", "dev"), fallback=GAUSS
        )
        if scheme.words != GAUSS.words:
            raise unknown_scheme("stress", scheme)
        return np.asarray(slopes * np.asarray(self.diffusivity.cells, SINGLE))

    def _pressure(self, term: Term, cells: slice) -> tuple[Array, Array]:
        """The pressure force, and what round-off can add to it."""
        assert term.of and isinstance(term.factor, Number)
        stored = self.snapshot.stored(term.of.field)
        force = np.multiply(
            term.factor.value, self.snapshot.solver_gradient(stored.name)[:, 0, cells], dtype=float
        )
        if not stored.digits:
            return force, np.zeros(1)
        error = abs(term.factor.value) * rounding(stored, stored.read(cells))
        return force, error * self.cells.breadths[:, cells] / self.mesh.volumes[cells]

    def _sources(self) -> Array | None:
        force = self.snapshot.step.force if self.is_momentum else (0.0,)
        if not any(force or ()) and all(each == ZERO for each in self.form.sources):
            return None
        rows = zip(self.form.sources, force or (), strict=True)
        return np.stack(
            [np.broadcast_to(self.snapshot.evaluate(each) - drive, self.cells.count) for each, drive in rows]
        )

    def _least_flux(self) -> float:
        """Per unit volume: what a variation of the least scale over the whole domain would conduct."""
        extent = math.hypot(*np.ptp(self.mesh.metrics.centres, axis=1)) or math.inf
        level = self.stored.extremes.magnitude
        return float(np.mean(self.diffusivity.cells)) * least_scale(level, level) / extent**2

    def _judged(self) -> Array | None:
        """Gradients reach two layers, so that many are left out beside couplings that are not followed."""
        names = [
            self.name,
            *([self.form.pressure.of.field] if self.form.pressure and self.form.pressure.of else []),
        ]
        conditions = [getattr(self.snapshot.stored(name), "conditions", {}) for name in names]
        loose = [
            patch
            for patch in self.mesh.sides
            if patch.is_coupled
            and (
                patch.name in self.cells.sides
                or any(each[patch.name].kind != "cyclic" for each in conditions)
            )
        ]
        return self.cells.away_from(loose, 2) if loose else None

    def _labels(self) -> dict[str, str]:
        return {
            "storage": f"dt({self.name})",
            "convection": "convection",
            "diffusion": "viscous stress" if self.is_momentum else "diffusion",
            "gradient": "pressure",
            "source": "source",
        }

    def _described(self, measure: Measure, lag: float, products: Array, labels: list[str]) -> Measure:
        if self.rate and not self.rate.step and lag > steps.STATIONARY:
            raise steps.still_changing(self.name)
        if lag > measure.noise:
            remedy = (
                "each time step is split, so take smaller steps"
                if self.rate and self.rate.step
                else steps.REMEDY
            )
            measure = measure._replace(noise=lag, remedy=remedy)
        by_kind: dict[str, Any] = {term.kind: term for term in self.equation.terms}
        kinds = {label: kind for kind, label in self._labels().items()}
        blank = self.equation.terms[0]._replace(powers={})
        terms = [by_kind.get(kinds[label], blank) for label in labels]
        eddies = self.is_momentum and self.solver.turbulent
        fits = {} if eddies or not labels else fit(self.equation._replace(terms=tuple(terms)), products)
        notes = ["the run may have been stopped before it converged"] * (self.solver.steady and not fits)
        place = (
            None if fits else self.solver.locations.get("iterations" if self.solver.steady else "pressure")
        )
        return measure._replace(
            method="under the solver's own schemes", fits=fits, notes=notes, location=place
        )


def _add_diagonal(by_axis: Array, flux: Array) -> None:
    """Count each component of a flux with the derivative along its own axis."""
    for axis in range(3):
        by_axis[axis, axis] += flux[axis]
