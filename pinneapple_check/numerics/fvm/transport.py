"""The terms of a transport equation under the solver's own discretisation: momentum, heat or a tracer.

Under the schemes that solved it, the residual of a converged result falls to the solver's tolerance.
Under any others it is the difference between two schemes, which is often as large as a fault.
"""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call
from pinneapple_check.fields.polymesh_laws import Carried, Law, Source
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.polymesh_solver import Scheme
from pinneapple_check.numerics.estimate.scales import least_scale
from pinneapple_check.numerics.fvm.convection import face_rise
from pinneapple_check.numerics.fvm.diffusion import (
    Coefficient,
    Laplacian,
    side_gradient,
    transposed_stress,
    with_normal,
)
from pinneapple_check.numerics.fvm.faces import SINGLE, add_side
from pinneapple_check.numerics.fvm.form import TransportEquation
from pinneapple_check.numerics.fvm.gradients import GAUSS, unknown_scheme
from pinneapple_check.numerics.fvm.pooling import FLOOR, Terms
from pinneapple_check.numerics.fvm.pressure import buoyant_force
from pinneapple_check.numerics.fvm.snapshot import Flux, Snapshot, rounding
from pinneapple_check.numerics.fvm.steps import Rate
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import ZERO, Variable, variables

STRESS_KEYS = (
    "div((nuEff*dev2(T(grad({})))))",
    "div((nuEff*dev(T(grad({})))))",
    "div(((rho*nuEff)*dev2(T(grad({})))))",
)
DIFFUSIVITIES = ("nuEff", "(rho*nuEff)", "nu", "DT", "kappa", "alpha", "alphaEff")


class Diffusion(NamedTuple):
    """Summed over the faces of each cell."""

    by_axis: Array
    """The inflow, as `(axes, components, cells)`."""
    fluxes: Array
    conductance: Array


def unreproduced(term: str, form: TransportEquation) -> CannotJudge:
    message = f"{term} is a term that the checker cannot reproduce in {form.equation.name}"
    return CannotJudge(message, Reason.UNSUPPORTED)


class Transport:
    def __init__(self, snapshot: Snapshot, form: TransportEquation, rate: Rate | None = None) -> None:
        assert snapshot.solver
        self.snapshot, self.solver, self.form, self.rate = snapshot, snapshot.solver, form, rate
        self.cells, self.volumes, self.name = snapshot.cells, snapshot.mesh.volumes, form.unknown
        self.stored, self.field = snapshot.stored(self.name), snapshot.field(self.name)
        self.rows = self.cells.solved_axes if form.is_momentum else [0]
        self.flux = snapshot.flux() if form.velocity else None
        self.law = form.law or Law("", self.name)
        self.carried = self.law.carried or [Carried(self.name, [f"div(phi,{self.name})"])]

    @cached_property
    def capacity(self) -> Array:
        return np.broadcast_to(self.snapshot.evaluate(self.form.storage or ZERO), self.cells.count)

    def terms(self, cells: slice) -> Terms:
        """Keyed by their kinds."""
        own, per_volume = self.field.values[:, cells], 1 / self.volumes[cells]
        by_axis, exchange = self._diffusion.by_axis[..., cells], self.exchange(cells)
        values = {"diffusion": self.diffusion(cells)}
        size = abs(by_axis).sum(axis=0) * per_volume + self.least_size
        fluxes = self._diffusion.fluxes[None, cells] * per_volume
        rounded = 2 * exchange * (error := rounding(self.stored, own))
        if self.flux and self.form.velocity:
            values["convection"] = self._convection[:, cells] * per_volume
            velocity = self.snapshot.field(self.form.velocity).values[:, None, cells]
            slopes = self.snapshot.solver_gradient(self.name)[..., cells]
            by_axes = dot(abs(velocity), abs(slopes)) * self._inertia[cells]
            if self.form.is_momentum:  # a wrong velocity must not swell the size past what the flux carries
                span = self.stored.extremes.high - self.stored.extremes.low
                by_axes = np.minimum(by_axes, self.flux.sums[1][cells] * per_volume * span / 2)
            size += np.maximum(abs(values["convection"]), by_axes)
            fluxes = fluxes + self.flux.sums[1][cells] * per_volume * abs(own)
        if self.form.pressure:
            values["gradient"], uncertain = self._pressure(*self.form.pressure, cells)
            rounded += uncertain
            if self.law.buoyant:  # else a fluid at rest is noise over noise
                weight = FLOOR * np.linalg.norm(self.snapshot.at("g")) * self.capacity[cells]
                size += FLOOR * (
                    abs(self.snapshot.solver_gradient(self.form.pressure[0])[:, 0, cells]) + weight
                )
        values |= {name: each[:, cells] for name, each in self.sources.items()}
        if self.rate:
            values["storage"] = self.stored_per_time(self.rate.at(cells), cells)
            rounded += error * (2 * self.capacity[cells] / self.rate.interval)
        for kind in values.keys() - {"diffusion", "convection"}:
            size += abs(values[kind])
        rows = slice(None) if len(self.rows) == len(own) else self.rows
        return Terms(
            {kind: each[rows] for kind, each in values.items()}, size[rows], fluxes[rows], rounded[rows]
        )

    def stored_per_time(self, rate: Array, cells: slice) -> Array:
        return rate if self.law.content and self.form.is_momentum else rate * self.capacity[cells]

    def diffusion(self, cells: slice) -> Array:
        return np.asarray(self._diffusion.by_axis[..., cells].sum(axis=0) * (-1 / self.volumes[cells]))

    def exchange(self, cells: slice) -> Array:
        """Per unit volume, the weight of a cell's own value in the fluxes through its faces."""
        passing = self.flux.sums[1][cells] / 2 if self.flux else 0.0
        return np.asarray((self._diffusion.conductance[cells] + passing) / self.volumes[cells])

    @cached_property
    def diffusivity(self) -> Coefficient:
        expression = self.form.diffusivity
        if self.form.is_momentum and self.solver.turbulent and not self.form.law:
            if "nut" not in self.snapshot.frame.fields:
                raise CannotJudge("the run is turbulent, and its eddy viscosity is not stored; keep nut")
            if all(each.field != "nut" for each in variables(expression)):
                expression = Call("+", (expression, Variable("nut", "nut")))
        sides = {name: self.snapshot.evaluate(expression, name) for name in self.cells.sides}
        return Coefficient(self.snapshot.evaluate(expression), sides)

    @cached_property
    def _inertia(self) -> Array:
        """What a unit volume carries along, for each unit of the unknown."""
        return self.capacity if self.form.law else np.broadcast_to(1.0, self.cells.count)

    @cached_property
    def added(self) -> list[Source]:
        """By the case, but for those that a declared source or a typed equation stands for."""
        listed, equation = self.snapshot.laws.sources(self.name), self.form.equation
        if not equation.is_built_in:
            return [each for each in listed if each.is_frame]
        is_stated = equation.states_source or self.form.has_sources
        return [each for each in listed if not (each.declarable and is_stated)]

    @cached_property
    def sources(self) -> dict[str, Array]:
        """By name, signed as the other terms."""
        found = {}
        if self.form.has_sources:
            rows = map(self.snapshot.evaluate, self.form.sources)
            found["source"] = np.stack([np.broadcast_to(row, self.cells.count) for row in rows])
        for each in self.added:
            if each.rate:
                whole = found.setdefault(each.name, np.zeros_like(self.field.values))
                whole[:, each.cells] -= each.rate(partial(self._within, each.cells))
        return found

    def _within(self, cells: Array | slice, name: str) -> Any:
        if name.startswith("grad("):
            slopes = self.snapshot.solver_gradient(name[5:-1])[..., cells]
            return slopes[:, 0] if slopes.shape[1] == 1 else slopes
        values = self.volumes if name == "V" else self.snapshot.at(name)
        return values[..., cells] if np.shape(values)[-1:] == (self.cells.count,) else values

    @cached_property
    def unknown_cells(self) -> Array | None:
        """Those with a source that is not reproduced. The rest can be judged, if it is most of the domain."""
        found = None
        for each in (each for each in self.added if not each.rate):
            found = np.zeros(self.cells.count, bool) if found is None else found
            found[each.cells] = True
            if found.mean() > 0.5:
                raise unreproduced(f"the {each.name}", self.form)
        return found

    @cached_property
    def least_size(self) -> float:
        """Per unit volume: what a variation of the least scale over the whole domain would conduct."""
        extent = math.hypot(*np.ptp(self.cells.mesh.metrics.centres, axis=1)) or math.inf
        low, high, _ = self.stored.extremes
        return float(np.mean(self.diffusivity.cells)) * least_scale(low, high) / extent**2

    @property
    def convection_scheme(self) -> Scheme:
        return self.solver.scheme("divSchemes", *self.carried[0].schemes)

    @cached_property
    def _convection(self) -> Array:
        first, *others = (self._outflow(each) for each in self.carried if not each.optional)
        return sum(others, first)

    def _outflow(self, carried: Carried) -> Array:
        """The net one from each cell."""
        flux, field = self.flux, self.snapshot.derived(carried.field)
        assert isinstance(flux, Flux)
        scheme, values = self.solver.scheme("divSchemes", *carried.schemes), field.values
        rise = face_rise(self.snapshot, carried.field, scheme)
        # Counted from the cell's own value, which is the bounded form, a large constant cancels exactly.
        outflow = self.cells.zeros(len(values))
        if scheme.words[0] != "bounded" and not self.law.carried:
            np.multiply(values, flux.sums[0], out=outflow)
        for faces in self.cells.inner():
            through, jump = flux.through(faces).astype(SINGLE), faces.jump(values)
            beyond = rise(faces, through >= 0, jump)
            faces.spread(outflow, through * beyond, through * (jump - beyond))
        for edge in field.edges.values():
            add_side(outflow, edge.side, flux.through(edge.side) * edge.jump)
        return outflow

    @cached_property
    def _diffusion(self) -> Diffusion:
        cells, name, values, diffusivity = self.cells, self.name, self.field.values, self.diffusivity
        solved = (name, "h", "e") if name == "T" else (name,)
        keys = (f"laplacian({each},{field})" for field in solved for each in DIFFUSIVITIES)
        laplacian = Laplacian.of(self.solver.scheme("laplacianSchemes", *keys))
        slopes = self.snapshot.solver_gradient(name)
        stresses = self._cell_stresses(slopes)
        sums = Diffusion(cells.zeros(3, len(values)), cells.zeros(), cells.zeros())
        for faces in cells.inner():
            closeness = laplacian.closeness(faces)
            slope, mean = laplacian.gradient(faces, faces.jump(values), closeness, slopes)
            coefficient = np.asarray(laplacian.coefficient(faces, diffusivity.cells), SINGLE)
            weight = coefficient * faces.size
            flux = weight * slope
            if mean is None:
                faces.spread_by_axis(sums.by_axis, flux, -flux)
            else:
                faces.carry(
                    sums.by_axis, (coefficient * faces.area)[:, None] * with_normal(faces, slope, mean)
                )
            if stresses is not None:
                for axis, part in enumerate(transposed_stress(faces.area, faces.between(stresses))):
                    faces.carry(sums.by_axis[axis, axis], part)
            faces.spread(sums.fluxes, abs(flux).sum(axis=0))
            faces.spread(sums.conductance, weight * closeness)
        for patch, edge in self.field.edges.items():
            side, coefficient, whole = edge.side, diffusivity.sides[patch], side_gradient(edge, slopes)
            by_axis = (coefficient * side.area)[:, None] * whole
            if stresses is not None:  # each component counts with the derivative along its own axis
                by_axis[[0, 1, 2], [0, 1, 2]] += coefficient * transposed_stress(side.area, whole)
            add_side(sums.by_axis, side, by_axis)
            add_side(sums.fluxes, side, coefficient * side.size * abs(edge.slope).sum(axis=0))
            if edge.condition.kind != "wedge" and not edge.has_set_gradient:
                add_side(sums.conductance, side, coefficient * side.size / side.depth)
        return sums

    def _cell_stresses(self, slopes: Array) -> Array | None:
        """Viscosity times gradient, where the solver's stress has the transposed gradient."""
        if not (self.form.is_momentum and self.solver.transposed_stress):
            return None
        scheme = self.solver.scheme(
            "divSchemes", *(key.format(self.name) for key in STRESS_KEYS), fallback=GAUSS
        )
        if scheme.words != GAUSS.words:
            raise unknown_scheme("stress", scheme)
        return np.asarray(slopes * np.asarray(self.diffusivity.cells, SINGLE))

    @cached_property
    def _buoyancy(self) -> tuple[Array, Array]:
        snapshot, pressure, density = self.snapshot, str(self.law.pressure), str(self.law.buoyant)
        error = snapshot.rounding(pressure) + abs(snapshot.at("gh")) * snapshot.rounding(density)
        return buoyant_force(snapshot, pressure, density), error * self.cells.breadths / self.volumes

    def _pressure(self, name: str, factor: float, cells: slice) -> tuple[Array, Any]:
        """The pressure force, and what round-off can add to it."""
        if self.law.buoyant:
            return self._buoyancy[0][:, cells], self._buoyancy[1][:, cells]
        stored = self.snapshot.stored(name)
        force = np.multiply(factor, self.snapshot.solver_gradient(name)[:, 0, cells], dtype=float)
        if not stored.digits and stored.read(cells).itemsize == 8:
            return force, 0.0
        error = abs(factor) * rounding(stored, stored.read(cells))
        return force, error * self.cells.breadths[:, cells] / self.volumes[cells]
