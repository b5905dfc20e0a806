"""Residuals and balances of an equation that a known solver has solved, or why they cannot be formed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Number
from pinneapple_check.fields.polymesh import PatchedField
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.result import Frame
from pinneapple_check.numerics.estimate.parameter_fit import fit
from pinneapple_check.numerics.fvm import steps
from pinneapple_check.numerics.fvm.conditions import SYMMETRIC
from pinneapple_check.numerics.fvm.convection import has_limiter
from pinneapple_check.numerics.fvm.form import TransportEquation
from pinneapple_check.numerics.fvm.mismatch import unexplained_mismatch
from pinneapple_check.numerics.fvm.pooling import MORE_DIGITS, Pooled, Terms, pool
from pinneapple_check.numerics.fvm.snapshot import Snapshot, rounding
from pinneapple_check.numerics.fvm.transport import Transport
from pinneapple_check.numerics.interface import Array, Measure
from pinneapple_check.numerics.terms import Equation
from pinneapple_check.records import RESOLVED

SPLIT = (
    "the solver takes parts of each step from the one before, so take smaller steps or more outer correctors"
)


def transport(snapshot: Snapshot, form: TransportEquation, frames: Sequence[Frame], index: int) -> Transport:
    assert snapshot.solver
    other = snapshot.solver.other_terms or (None if form.has_sources else snapshot.solver.source)
    if snapshot.step.moving:
        other = "the motion of the mesh"
    elif snapshot.step.force is None and form.is_momentum:
        other = "the mean-velocity force, whose value was not written,"
    if other:
        raise CannotJudge(
            f"{other} is a term that the checker cannot reproduce in {form.equation.name}", Reason.UNSUPPORTED
        )
    if form.velocity and snapshot.flux() is None:
        raise CannotJudge(
            "the solver's face flux phi is not stored, and with a flux from cell velocities the "
            "residual of a correct result is large; keep phi"
        )
    unsteady = form.storage and not snapshot.solver.steady
    return Transport(snapshot, form, steps.rate(frames, index, form.unknown) if unsteady else None)


def residual(
    snapshot_of: Callable[[int], Snapshot],
    form: TransportEquation,
    frames: Sequence[Frame],
    index: int,
    tolerance: float,
) -> Measure:
    """Where the time step hides the momentum residual, the velocity must at least agree with the flux."""
    snapshot = snapshot_of(index)

    def before() -> Snapshot:
        return snapshot_of(index - 1)

    def mismatch() -> Measure | None:
        if not (form.is_momentum and index):
            return None
        return unexplained_mismatch(snapshot, before, frames[0], form.unknown, tolerance)

    try:
        measure = _residual(transport(snapshot, form, frames, index), before, tolerance)
    except steps.UnknownRate:
        if found := mismatch():
            return found
        raise
    return (tolerance < measure.value <= measure.uncertainty and mismatch()) or measure


def _residual(now: Transport, before: Callable[[], Snapshot], tolerance: float) -> Measure:
    mesh, judged, rate = now.cells.mesh, _judged(now), now.rate

    def with_mean_rate(cells: slice) -> Terms:
        terms = now.terms(cells)
        return terms._replace(splitting_error=terms.values["storage"])

    pooled = pool(mesh, with_mean_rate if rate and not rate.step else now.terms, judged)
    measure = pooled.measure
    if pooled.splitting_error > steps.STATIONARY:
        raise steps.still_changing(now.name)
    if rate and measure.value > tolerance:
        splitting_error = _splitting(now, before(), judged) if rate.step else pooled.splitting_error
        if splitting_error > measure.uncertainty:
            measure = measure._replace(
                uncertainty=min(splitting_error, 1.0),
                resolved=0.0,
                remedy=SPLIT if rate.step else steps.REMEDY,
            )
    is_turbulent, steady = now.form.is_momentum and now.solver.turbulent, now.solver.steady
    if is_turbulent:
        fits = _fits(now, pool(mesh, _with_eddy_part(now), judged)) if measure.value > tolerance else {}
    else:
        fits = _fits(now, pooled)
    line = "coefficient" if fits else "iterations" if steady else "pressure"
    is_declared = fits and now.form.diffusivity != Number(now.solver.coefficient or math.nan)
    return measure._replace(
        method="under the solver's own schemes",
        terms={now.form.label(kind): value for kind, value in measure.terms.items()},
        fits=fits,
        notes=list(_causes(now)) if steady and not fits else [],
        location=None if is_declared else now.solver.locations.get(line),
    )


def _causes(now: Transport) -> Iterator[str]:
    """Of a steady run's residual."""
    yield "the run may have been stopped before it converged"
    if now.flux and has_limiter(now.convection_scheme):
        yield (
            f"if the solver's own residuals have stalled, the limiter of '{now.convection_scheme}' is "
            "switching to and fro and more iterations will not help; try linearUpwind in system/fvSchemes"
        )


def _splitting(now: Transport, snapshot: Snapshot, judged: Array | None) -> float:
    """What a solver that lags terms by a step may leave: their change, more so where the step is stiff."""
    form = now.form
    needed = [*(["phi"] if form.velocity else []), *(each.field for each in form.equation.variables)]
    if snapshot.step.initial or not all(name in snapshot.frame.fields for name in needed):
        return math.inf
    assert now.rate and now.rate.step
    before, step = Transport(snapshot, form), now.rate.step

    def with_change(cells: slice) -> Terms:
        terms = now.terms(cells)
        change = sum(abs(terms.values[kind] - old) for kind, old in before.terms(cells).values.items())
        stiffness = now.exchange(cells) * step / now.capacity[cells]
        return terms._replace(splitting_error=change * (1 + stiffness))

    return pool(now.cells.mesh, with_change, judged).splitting_error


def _with_eddy_part(now: Transport) -> Callable[[slice], Terms]:
    """Only the molecular part of the stress is a multiple of nu. It is what a second such part would add."""
    doubled = now.form._replace(diffusivity=Call("*", (Number(2.0), now.form.diffusivity)))
    other = Transport(now.snapshot, doubled, now.rate)

    def terms(cells: slice) -> Terms:
        own = now.terms(cells)
        whole = own.values["diffusion"]
        molecular = other.terms(cells).values["diffusion"] - whole
        return own._replace(values={**own.values, "diffusion": molecular, "eddy": whole - molecular})

    return terms


def _fits(now: Transport, pooled: Pooled) -> dict[str, float]:
    equation = now.form.equation
    by_kind, blank = {str(term.kind): term for term in equation.terms}, equation.terms[0]._replace(powers={})
    terms = tuple(by_kind.get(kind, blank) for kind in pooled.measure.terms)
    return fit(equation._replace(terms=terms), pooled.products)


def _judged(now: Transport) -> Array | None:
    """Gradients reach two layers, so that many are left out beside couplings that are not followed."""
    fields = [now.stored, *([now.snapshot.stored(now.form.pressure[0])] if now.form.pressure else [])]
    conditions = [field.conditions for field in fields if isinstance(field, PatchedField)]
    loose = [
        patch
        for patch in now.cells.mesh.sides
        if patch.is_coupled
        and (patch.name in now.cells.sides or any(each[patch.name].kind != "cyclic" for each in conditions))
    ]
    return now.cells.away_from(loose, 2) if loose else None


def residuals(now: Transport) -> tuple[list[tuple[str, Array]], Array | None]:
    """Of a steady scalar, integrated over each cell and signed as in its equation, and where they hold."""
    terms = now.form.equation.terms
    found = np.zeros((len(terms) + 1, now.cells.count))
    for kind, values in now.terms(slice(None)).values.items():
        row = next((i for i, term in enumerate(terms) if term.kind == kind), -1)
        found[row] += now.form.sign * values[0] * now.volumes
    return [("under the solver's own schemes", found)], _judged(now)


def scalar_balance(now: Transport) -> Measure:
    """Of a scalar: what leaves by the patches, is made inside and is stored."""
    flows: dict[str, Array] = {}
    rounded, splitting_error = 0.0, 0.0
    level = float(np.min(now.field.values))  # what a flow carries in and out again is no part of the scale
    for name, edge in now.field.edges.items():
        conductance = now.diffusivity.sides[name] * edge.side.size.astype(float)
        if edge.slope.any() and not now.cells.mesh.patches[name].is_coupled:
            flows[name] = -conductance * edge.slope[0]
        if now.flux and not now.cells.mesh.patches[name].is_coupled and now.flux.through(edge.side).any():
            carried = now.flux.through(edge.side) * (edge.value[0] - level)
            flows[name] = flows.get(name, 0.0) + carried
            rounded += 2 * float(
                np.sum(abs(now.flux.through(edge.side)) * rounding(now.stored, edge.value[0]))
            )
        if edge.condition.value is not None and not edge.has_set_gradient:
            sides = 1 if edge.condition.kind == "fixedValue" else 2  # a set value is exact as written
            rounded += sides * float(
                np.sum(conductance / edge.side.depth * rounding(now.stored, edge.own[0]))
            )
    if now.sources is not None:
        flows["source"] = now.sources[0] * now.volumes
    if now.rate:
        capacity = now.capacity * now.volumes
        flows["storage"] = capacity * now.rate.at(slice(None))[0]
        if now.rate.step:
            rounded += 2 * float(np.sum(capacity * rounding(now.stored, now.field.values[0]))) / now.rate.step
        else:
            splitting_error = abs(float(flows["storage"].sum()))
    terms = {label: float(each.sum()) for label, each in flows.items()}
    total = sum(float(abs(each).sum()) for each in flows.values())
    scale, net = total + now.least_size * float(now.volumes.sum()) or 1.0, abs(sum(terms.values()))
    if splitting_error > steps.STATIONARY * scale:
        raise steps.still_changing(now.name)
    remedy = MORE_DIGITS if rounded > splitting_error else steps.REMEDY
    measure = Measure(
        net / scale,
        (rounded + splitting_error) / scale,
        terms=terms,
        remedy=remedy,
        resolved=RESOLVED,
        size=scale,
    )
    return measure._replace(location=now.solver.locations.get("iterations"))


def force_balance(snapshot: Snapshot, equation: Equation) -> Measure:
    """From the stress that the solver wrote on its patches, far sharper than one from displacements."""
    assert snapshot.solver
    forces: dict[str, Array] = {}
    for name, edge in snapshot.field("sigma").edges.items():
        if not snapshot.mesh.patches[name].is_coupled:
            forces[name] = dot(edge.side.area[:, None], edge.value[SYMMETRIC].reshape(3, 3, -1))
    for term in equation.terms:
        if term.kind == "source":
            body = forces.setdefault("body force", np.zeros((3, snapshot.cells.count)))
            body[term.row] += snapshot.evaluate(term.expression) * snapshot.mesh.volumes
    net = sum((each.sum(axis=1) for each in forces.values()), np.zeros(3))
    total = sum(float(np.linalg.norm(each, axis=0).sum()) for each in forces.values())
    terms = {name: float(each[np.argmax(abs(net))].sum()) for name, each in forces.items()}
    value, place = float(np.linalg.norm(net)) / (total or 1.0), snapshot.solver.locations.get("iterations")
    return Measure(value, method="from sigma on the patches", terms=terms, location=place, size=total)
