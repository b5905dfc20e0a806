"""Conservation of mass or volume, from the fluxes that the solver wrote."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason, Unreadable
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.result import Frame
from pinneapple_check.numerics.digits import precision_of
from pinneapple_check.numerics.fvm import steps
from pinneapple_check.numerics.fvm.pooling import FLOOR, MORE_DIGITS, Terms, pool
from pinneapple_check.numerics.fvm.snapshot import Flux, Snapshot, rounding
from pinneapple_check.numerics.interface import Array, Measure

AT_REST = 0.02
"""Under this Froude number a free surface has only the solver's noise for a flow."""
DIED_AWAY = 1e-5
"""So has any flow under this share of the speed at its first stored time."""
_VOLUME_FLUX, _MASS_FLUX = (0, 3, -1), (1, 0, -1)


class MassConservation:
    def __init__(self, snapshot: Snapshot, frames: Sequence[Frame], index: int, velocity: str) -> None:
        assert snapshot.solver
        self.snapshot, self.solver, self.mesh, self.velocity = (
            snapshot,
            snapshot.solver,
            snapshot.mesh,
            velocity,
        )
        self._frames, self._index = frames, index
        if self.solver.other_mass:
            raise CannotJudge(
                f"{self.solver.other_mass} is no part of the stored flux, so that need not balance",
                Reason.UNSUPPORTED,
            )

    def balance(self) -> Measure:
        if self.snapshot.flux() is None or self.solver.interpolated_flux:
            return self._interpolated_balance()
        fluxes, storage = self._fluxes(), self._storage()
        terms, net, total, uncertainty, unknown = {}, 0.0, 0.0, 0.0, 0.0
        for patch in self.mesh.sides:
            flow = np.sum([flux.on(patch) for flux in fluxes], axis=0, dtype=float)
            # The two sides of a coupling cancel, but for the known error of a sliding one, which is no leak.
            net += float(flow.sum())
            uncertainty += sum(float(rounding(flux.field, flux.on(patch)).sum()) for flux in fluxes)
            if not patch.is_coupled and flow.any():
                terms[patch.name], total = float(flow.sum()), total + float(abs(flow).sum())
        if storage:
            stored = storage.at(slice(None))[0] * self.mesh.volumes
            terms["storage"] = float(stored.sum())
            net, total = net + terms["storage"], total + float(abs(stored).sum())
            uncertainty += float(np.sum(self._storage_rounding(storage, slice(None)) * self.mesh.volumes))
            unknown = 0.0 if storage.step else abs(terms["storage"])
        # Nothing crosses the walls of a closed domain, so there the scale is the largest flux inside.
        scale = max(total, fluxes[0].field.extremes.magnitude) or 1.0
        if unknown > FLOOR * scale:
            raise steps.still_changing("rho", self.snapshot.step)
        return self._placed(
            Measure(abs(net) / scale, uncertainty / scale, terms=terms, remedy=MORE_DIGITS, size=scale)
        )

    def divergence(self) -> Measure:
        if self.snapshot.flux() is None or self.solver.interpolated_flux:
            raise CannotJudge(
                "the solver's face flux phi is not stored, and cell velocities are not free of divergence "
                "even in a correct result; keep phi"
            )
        fluxes, storage, volumes = self._fluxes(), self._storage(), self.mesh.volumes
        slopes, density = self.snapshot.gradient(self.velocity), self._density(fluxes[0])
        precision = precision_of(fluxes[0].field)

        def terms(cells: slice) -> Terms:
            net, total = (
                sum(flux.sums[part][None, cells] for flux in fluxes) / volumes[cells] for part in (0, 1)
            )
            size = abs(slopes[..., cells]).sum(axis=(0, 1), dtype=float)[None] * density[cells]
            if not storage:
                return Terms({"div(phi)": net}, size, total, precision / 3 * total)
            stored, rounded = storage.at(cells), self._storage_rounding(storage, cells)
            values = {"div(phi)": net, "dt(rho)": stored}
            return Terms(
                values,
                size + abs(stored),
                total,
                precision / 3 * total + rounded,
                0.0 if storage.step else stored,
            )

        measure, unknown, _ = pool(self.mesh, terms)
        if unknown > FLOOR:
            raise steps.still_changing("rho", self.snapshot.step)
        return self._placed(measure)

    def _fluxes(self) -> list[Flux]:
        """Those that add up to the flux through faces at rest."""
        flux, swept = self.snapshot.flux(), self.snapshot.flux("meshPhi")
        assert flux
        if (flux.field.powers or _VOLUME_FLUX)[:3] not in (_VOLUME_FLUX, _MASS_FLUX):
            raise CannotJudge(
                f"phi is in {flux.field.unit}, which is neither a volume flux nor a mass flux",
                Reason.UNSUPPORTED,
            )
        if not self.snapshot.step.moving:
            return [flux]
        if swept is None or self._is_mass:
            raise CannotJudge(
                "phi is relative to a moving mesh, which only a volume flux with meshPhi allows for"
            )
        return [flux, swept]

    @property
    def _is_mass(self) -> bool:
        flux = self.snapshot.flux()
        return bool(flux and flux.field.powers and flux.field.powers[0])

    def _storage(self) -> steps.Rate | None:
        if self.solver.steady or not self._is_mass:
            return None
        if "rho" not in self.snapshot.frame.fields and "rho" not in self.snapshot.laws.derived:
            raise CannotJudge(
                "the run is unsteady and compressible, and without rho the mass that it stores is unknown; "
                "have the solver write rho"
            )
        return steps.rate(self._frames, self._index, "rho")

    def _storage_rounding(self, storage: steps.Rate, cells: slice) -> Array:
        return self._density_rounding[cells] * (2 / storage.interval)

    @cached_property
    def _density_rounding(self) -> Array:
        return self.snapshot.rounding("rho")

    def _density(self, flux: Flux) -> Array:
        """Only the scale needs it, so where it is not stored its mean serves."""
        if not self._is_mass:
            return np.broadcast_to(1.0, self.mesh.cell_count)
        if "rho" in self.snapshot.frame.fields:
            return self.snapshot.stored("rho").values
        velocity, mass, volume = self.snapshot.field(self.velocity).values, 0.0, 0.0
        for faces in self.snapshot.cells.inner():
            mass += abs(flux.through(faces)).sum()
            volume += abs(dot(faces.area, faces.between(velocity))).sum()
        return np.broadcast_to(mass / volume if volume else 1.0, self.mesh.cell_count)

    def _interpolated_balance(self) -> Measure:
        solver = self.solver
        if solver.compressible or solver.rotating or solver.gravity or self.snapshot.step.moving:
            raise CannotJudge(
                "the face flux phi is not stored, and the velocity does not give it where the density "
                "varies or the frame, the mesh or a free surface moves; keep phi"
            )
        terms, total, sliding = {}, 0.0, 0.0
        for name, edge in self.snapshot.field(self.velocity).edges.items():
            if not self.mesh.patches[name].is_coupled:
                flow = dot(edge.side.area, edge.value)
                terms[name], total = float(flow.sum()), total + float(abs(flow).sum())
                sliding = max(sliding, float((edge.side.size * np.linalg.norm(edge.own, axis=0)).max()))
        value = abs(sum(terms.values())) / (max(total, sliding) or 1.0)
        return Measure(
            value, method="from the velocity on the patches", terms=terms, interpolated=True, size=total
        )

    def _placed(self, measure: Measure) -> Measure:
        if self.solver.gravity and self._at_rest(self.solver.gravity):
            remedy = "the free surface is at rest, so its fluxes are all the solver's noise"
            measure = measure._replace(uncertainty=measure.value, resolved=0.0, remedy=remedy)
        elif measure.value > FLOOR and (self._has_died_away() or self._never_stirred()):
            remedy = "the flow has come to rest, so its fluxes are all the solver's noise"
            measure = measure._replace(uncertainty=measure.value, resolved=0.0, remedy=remedy)
        return measure._replace(method="from phi", location=self.solver.locations.get("pressure"))

    def _has_died_away(self) -> bool:
        try:
            first, last = (self._frames[index].fields.get(self.velocity) for index in (0, self._index))
            if first is None or last is None:
                return False
            return last.extremes.magnitude < DIED_AWAY * first.extremes.magnitude
        except Unreadable:  # initial conditions may hold code
            return False

    def _never_stirred(self) -> bool:
        """Buoyancy may find nothing to move."""
        is_buoyant = "p_rgh" in self.snapshot.frame.fields and "g" in self.snapshot.laws.derived
        return is_buoyant and self._at_rest(self.snapshot.at("g")[:, 0], DIED_AWAY)

    def _at_rest(self, gravity: Sequence[float], froude: float = AT_REST) -> bool:
        heights = np.dot(gravity, self.mesh.metrics.centres)
        return bool(
            self.snapshot.stored(self.velocity).extremes.magnitude < froude * np.sqrt(np.ptp(heights))
        )
