"""The calculus on finite volumes: which operators answer each question."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression, Number
from pinneapple_check.fields.geometry import Geometry, Mesh
from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.fields.polymesh_laws import Interface, Law
from pinneapple_check.fields.polymesh_solver import Solver
from pinneapple_check.fields.result import Result
from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.solution_error import estimate
from pinneapple_check.numerics.estimate.weak_form import unknowns_of
from pinneapple_check.numerics.fvm import solved, steps
from pinneapple_check.numerics.fvm.budget import Budget
from pinneapple_check.numerics.fvm.conditions import MIRRORS
from pinneapple_check.numerics.fvm.continuity import MassConservation
from pinneapple_check.numerics.fvm.faces import Volumes
from pinneapple_check.numerics.fvm.form import TransportEquation
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.fvm.systems import VolumeSystems
from pinneapple_check.numerics.fvm.traces import Tracer, on_plane
from pinneapple_check.numerics.fvm.transport import Transport
from pinneapple_check.numerics.fvm.unknown_scheme import UnknownScheme
from pinneapple_check.numerics.fvm.walls import Wall, walls
from pinneapple_check.numerics.interface import (
    Boundary,
    BoundaryValueProblem,
    Integral,
    Measure,
    SolutionError,
    Span,
    Trace,
)
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import Equation, Variable, variables

F = TypeVar("F", bound=Callable[..., Any])


def _quietly(method: F) -> F:
    """A diverged run overflows, and a collapsed cell divides by zero. The measure then says so."""
    return np.errstate(all="ignore")(method)


class VolumeCalculus(Stored):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        self._cells = lru_cache(1)(_cells_of)
        self.snapshot = lru_cache(3)(self._snapshot)
        self.solver: Solver | None = getattr(result.frames[result.selected[0]], "solver", None)

    @property
    def steady(self) -> bool | None:
        return self.solver.steady if self.solver else None

    def _snapshot(self, frame: int) -> Snapshot:
        stored = self.result.frames[frame]
        return Snapshot(stored, self._cells(stored.geometry))

    @_quietly
    def residual(self, equation: Equation, tolerance: float) -> Measure:
        if equation.is_solid:
            raise CannotJudge(
                "the stress in cells is too rough for a pointwise residual; rely on the force balance, PC104",
                Reason.UNSUPPORTED,
            )
        if self.solver and (form := TransportEquation.of(equation)):
            # A typed equation may be of a field that the solver did not solve for.
            with nullcontext() if equation.is_built_in else suppress(CannotJudge):
                return self._worst(
                    lambda frame: solved.residual(self.snapshot, form, self.result.frames, frame, tolerance)
                )
        if equation.pressure:
            raise CannotJudge(
                "cell velocities satisfy the momentum equation only with the solver's own face fluxes and "
                "schemes; check the solver's case and not its export"
            )
        return measures.residual(
            self, equation, lambda *at: self._unknown_scheme(equation, *at).residual_views()
        )

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        equation, frame = problem.equation, self.selected[-1]
        plain = all(
            t.kind in ("diffusion", "convection", "source") and (not t.axis or isinstance(t.factor, Number))
            for t in equation.terms
        )
        if not plain or equation.rows > 1:
            raise unsolvable("on cells, only one steady scalar in divergence form is solved for")
        snapshot, (unknown,) = self.snapshot(frame), unknowns_of(equation, self.axes)
        if snapshot.step.initial:
            raise unsolvable("this time holds the initial conditions")
        if self.solver:
            if not (form := TransportEquation.of(equation)):
                raise unsolvable("the solver's schemes do not apply to this equation")
            offered = VolumeSystems(snapshot, unknown, *solved.residuals(self._transport(frame, form)))
        else:
            offered = VolumeSystems(
                snapshot, unknown, *self._unknown_scheme(equation, frame, frame).residuals()
            )
        latest = copy.copy(self)
        latest.selected = [frame]
        return estimate(latest, problem, offered, tolerance)._replace(imposed=())

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        return [boundary]

    @_quietly
    def divergence(self, equation: Equation, tolerance: float) -> Measure:
        if not self.solver:
            raise CannotJudge(
                "cell velocities are not free of divergence even in a correct result; check the solver's "
                "case, which has its face fluxes"
            )
        return self._worst(lambda frame: self._continuity(frame, equation).divergence())

    @_quietly
    def balance(self, equation: Equation, tolerance: float) -> Measure:
        is_mass = equation.is_continuity
        if self.solver and is_mass:
            return self._worst(lambda frame: self._continuity(frame, equation).balance())
        if self.solver and equation.is_solid and self._has_stress():
            return self._worst(lambda frame: solved.force_balance(self.snapshot(frame), equation))
        if self.solver and (form := TransportEquation.of(equation)) and not form.is_momentum:
            with nullcontext() if equation.is_built_in else suppress(CannotJudge):
                return self._worst(lambda frame: self._budget(frame, form, tolerance))
        measure = measures.balance(
            self, equation, lambda *at: self._unknown_scheme(equation, *at).balance_views()
        )
        return measure._replace(interpolated=is_mass)

    @_quietly
    def integral(self, integrand: Expression, frame: int) -> Integral:
        snapshot = self.snapshot(frame)
        values, volumes = snapshot.evaluate(integrand), snapshot.mesh.volumes
        precision = sum(self.precision(each, frame) for each in variables(integrand)) + 1e-7
        uncertainty = precision * float(np.sum(abs(values) * volumes))
        if not isinstance(integrand, Variable) and np.ndim(values):
            # A cell's value is its mean, which a function of it keeps only to second order.
            for faces in snapshot.cells.inner():
                jump = abs(faces.jump(values))
                uncertainty += (
                    float(np.sum(volumes[faces.owner] * jump * np.minimum(jump / (np.ptp(values) or 1), 1)))
                    / 2
                )
        return Integral(float(np.sum(values * volumes)), uncertainty)

    @_quietly
    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        return Tracer(self.snapshot(frame), variable).on(boundary)

    @_quietly
    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        return Tracer(self.snapshot(frame), variable).on(boundary, gradient=True)

    @_quietly
    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        snapshot = self.snapshot(frame)
        if self.solver and (other := self.solver.other_terms or self.solver.source):
            raise CannotJudge(
                f"{other} may raise or lower {variable.field} inside the domain", Reason.UNSUPPORTED
            )
        # A mirror repeats the cells beside it, and would hide their overshoot.
        patches = [patch for patch in snapshot.mesh.boundary if patch.kind not in (*MIRRORS, "wedge")]
        if not patches:
            raise CannotJudge("the domain has no boundary to compare with", Reason.UNSUPPORTED)
        trace = Tracer(snapshot, variable).along([(patch, slice(None)) for patch in patches])
        values = np.concatenate([trace.values - trace.uncertainty, trace.values + trace.uncertainty])
        inside = Span.of(self.values(variable, frame), snapshot.mesh.coordinates("cells"))
        return inside, Span.of(values, np.concatenate([trace.places] * 2))

    @_quietly
    def walls(self, name: str, declared: Collection[Boundary], trust_case: bool) -> list[Wall]:
        """Each wall at its fastest, but for those that are `declared` by name, by group or as a plane."""
        fastest: dict[str, Wall] = {}
        for frame in self.selected:
            snapshot = self.snapshot(frame)
            covered = {each.name for each in declared}
            covered |= {patch.name for each in declared if each.axis for patch, _ in on_plane(snapshot, each)}
            patches = [p for p in snapshot.mesh.boundary if p.is_wall and not covered & {p.name, *p.groups}]
            for wall in walls(snapshot, name, patches, trust_case):
                if not wall.share < fastest.get(wall.patch.name, wall).share:
                    fastest[wall.patch.name] = wall
        return list(fastest.values())

    def span(self, variable: Variable, frame: int) -> Span:
        """A patch's value may lie beyond those of all cells, as on a lid or a heated wall."""
        field, found = self.field(variable, frame), super().span(variable, frame)
        for _, values, _ in getattr(field, "stored_patches", tuple)():
            own = values if variable.component is None else values[:, variable.component]
            found = Span(min(found.low, float(own.min())), max(found.high, float(own.max())))
        return found

    @_quietly
    def law_residual(self, law: Law, tolerance: float) -> Measure:
        form = TransportEquation.of_law(law)
        return self._worst(
            lambda frame: solved.residual(self.snapshot, form, self.result.frames, frame, tolerance)
        )

    @_quietly
    def law_balance(self, law: Law, tolerance: float) -> Measure:
        return self._worst(lambda frame: self._budget(frame, TransportEquation.of_law(law), tolerance))

    @_quietly
    def interface_balance(self, law: Law, interface: Interface) -> Measure:
        """Of a steady run, at its last time to judge."""
        far = interface.frame()
        if not (far_law := far.laws.energy()):
            raise CannotJudge(
                f"the material of the region {interface.region} is not known", Reason.UNSUPPORTED
            )
        if all(each.patch != interface.far_patch for each in far.laws.interfaces()):
            raise CannotJudge(f"the condition on {interface.far_patch} may add heat", Reason.UNSUPPORTED)
        here = Budget(self._transport(self.selected[-1], TransportEquation.of_law(law)))
        there = Transport(Snapshot(far, _cells_of(far.geometry)), TransportEquation.of_law(far_law))
        return here.across(interface.patch, Budget(there), interface.far_patch)

    def _budget(self, frame: int, form: TransportEquation, tolerance: float) -> Measure:
        def at(index: int, level: float | None = None) -> Budget:
            return Budget(self._transport(index, form), partial(steps.rate, self.result.frames, index), level)

        def estimated(order: int, name: str) -> steps.Rate:
            if len(rates := list(steps.estimates(self.result.frames, frame, name))) <= order:
                raise CannotJudge("too few times are written")
            return rates[order]

        try:
            return at(frame).measure(tolerance, partial(at, frame - 1))
        except steps.UnknownRate:
            # An estimated rate can clear a budget. It cannot fault one, as it may have missed an oscillation.
            for rate_of in (partial(estimated, order) for order in (0, 1)):
                with suppress(CannotJudge):
                    now = Transport(self.snapshot(frame), form, rate_of(form.unknown))
                    found = Budget(now, rate_of).measure(tolerance, partial(at, frame - 1))
                    if found.value + found.uncertainty <= tolerance:
                        return found
            raise

    def _continuity(self, frame: int, equation: Equation) -> MassConservation:
        return MassConservation(self.snapshot(frame), self.result.frames, frame, equation.variables[0].field)

    def _transport(self, frame: int, form: TransportEquation) -> Transport:
        return solved.transport(self.snapshot(frame), form, self.result.frames, frame)

    def _unknown_scheme(self, equation: Equation, frame: int, coefficient_frame: int) -> UnknownScheme:
        return UnknownScheme(self.snapshot(frame), self.snapshot(coefficient_frame), equation)

    def _has_stress(self) -> bool:
        fields = self.result.frames[self.selected[-1]].fields
        return "sigma" in fields and fields["sigma"].components == 6

    def _worst(self, measure_of: Callable[[int], Measure]) -> Measure:
        """Of the selected times that can be judged."""
        found, refusal = [], None
        for frame in self.selected:
            try:
                snapshot = self.snapshot(frame)
                if snapshot.step.initial:
                    raise CannotJudge(
                        "this time holds the initial conditions, which no solver has made to balance"
                    )
                if any(patch.kind.startswith("nonConformal") for patch in snapshot.mesh.patches.values()):
                    raise CannotJudge(
                        "the faces of a non-conformal coupling are not in the stored mesh", Reason.UNSUPPORTED
                    )
                measure = measure_of(frame)
            except CannotJudge as error:
                refusal = error
                continue
            when = {"t": float(self.times[frame] or 0)} if len(self.selected) > 1 else {}
            found.append(measure._replace(worst={**measure.worst, **when}))
        if not found:
            assert refusal
            raise refusal
        return max(found, key=lambda each: (each.value > each.uncertainty, each.value))


def _cells_of(geometry: Geometry) -> Volumes:
    if isinstance(geometry, Mesh):
        from pinneapple_check.fields.polymesh_cells import from_cells

        geometry = from_cells(geometry)
    assert isinstance(geometry, PolyMesh)
    return Volumes(geometry)
