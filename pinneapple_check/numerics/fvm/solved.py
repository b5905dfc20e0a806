"""Residuals and balances of an equation that a known solver has solved, or why they cannot be formed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pinneapple_check.errors import CannotJudge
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
from pinneapple_check.numerics.fvm.pooling import Pooled, Terms, pool
from pinneapple_check.numerics.fvm.pressure import MAX_REFIT_CELLS, refitted
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.fvm.transport import Transport, unreproduced
from pinneapple_check.numerics.interface import Array, Measure
from pinneapple_check.numerics.terms import Equation

SPLIT = (
    "the solver takes parts of each step from the one before, so take smaller steps or more outer correctors"
)


def transport(snapshot: Snapshot, form: TransportEquation, frames: Sequence[Frame], index: int) -> Transport:
    assert snapshot.solver
    if snapshot.step.moving:
        raise unreproduced("the motion of the mesh", form)
    if snapshot.solver.other_terms and not form.law:
        raise unreproduced(snapshot.solver.other_terms, form)
    for name in (form.unknown, *(form.pressure or ())[:1]) if form.law else ():
        snapshot.derived(str(name))
    if form.velocity and snapshot.flux() is None:
        raise CannotJudge(
            "the solver's face flux phi is not stored, and with a flux from cell velocities the "
            "residual of a correct result is large; keep phi"
        )
    now = Transport(snapshot, form)
    _ = now.unknown_cells, form.law and now.diffusivity  # more written steps would not cure what these refuse
    if form.storage and not snapshot.solver.steady:
        now.rate = steps.rate(frames, index, form.unknown)
        if form.is_momentum and now.law.content:
            now.rate = steps.rate(frames, index, now.law.content)
    return now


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
        if not (form.is_momentum and index) or form.law or snapshot.laws.sources(form.unknown):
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

    def pooled_terms(of: Transport) -> Pooled:
        def with_mean_rate(cells: slice) -> Terms:
            terms = of.terms(cells)
            return terms._replace(splitting_error=terms.values["storage"])

        return pool(mesh, with_mean_rate if rate and not rate.step else of.terms, judged)

    pooled, method = pooled_terms(now), "under the solver's own schemes" + outside(now)
    is_blurred = tolerance < pooled.measure.value <= pooled.measure.uncertainty
    if is_blurred and (better := _with_lost_digits(now, judged, tolerance)):
        pooled, method = (
            pooled_terms(better),
            f"{method}, with the digits that {now.law.pressure} lacks fitted",
        )
    measure = pooled.measure
    if pooled.splitting_error > steps.STATIONARY:
        raise steps.still_changing(now.name, now.snapshot.step)
    if rate and measure.value > tolerance:
        splitting_error = _splitting(now, before(), judged) if rate.step else pooled.splitting_error
        if splitting_error > measure.uncertainty:
            measure = measure._replace(
                uncertainty=min(splitting_error, 1.0),
                resolved=0.0,
                remedy=SPLIT if rate.step else steps.remedy(now.snapshot.step),
            )
    is_turbulent, steady = now.form.is_momentum and now.solver.turbulent, now.solver.steady
    if now.form.law:
        fits = {}
    elif is_turbulent:
        fits = _fits(now, pool(mesh, _with_eddy_part(now), judged)) if measure.value > tolerance else {}
    else:
        fits = _fits(now, pooled)
    line = "coefficient" if fits else "iterations" if steady else "pressure"
    is_declared = fits and now.form.diffusivity != Number(now.solver.coefficient or math.nan)
    return measure._replace(
        method=method,
        terms={now.form.label(kind): value for kind, value in measure.terms.items()},
        fits=fits,
        notes=list(_causes(now)) if steady and not fits else [],
        location=None if is_declared else now.solver.locations.get(line),
    )


def _with_lost_digits(now: Transport, judged: Array | None, tolerance: float) -> Transport | None:
    """A pressure that agrees with the written digits and balances the equation, if one is found."""
    name, found = now.law.pressure, now
    if not name or now.cells.count > MAX_REFIT_CELLS:
        return None
    written, slack = now.snapshot.stored(name).values, float(now.snapshot.rounding(name).max())
    for _ in range(2):  # the second time for the non-orthogonal correction
        left = sum(found.terms(slice(None)).values.values()) * (1.0 if judged is None else judged)
        snapshot = refitted(found.snapshot, name, bool(now.law.buoyant), np.asarray(left), judged)
        found = Transport(snapshot, now.form, now.rate)
        if pool(now.cells.mesh, found.terms, judged).measure.value <= tolerance:
            return found if np.ptp(snapshot.stored(name).values - written) <= 3 * slack else None
    return None


def outside(now: Transport) -> str:
    return "".join(f", outside the cells of the {each.name}" for each in now.added if not each.rate)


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
    needed = [
        *(["phi"] if form.velocity else []),
        form.unknown,
        *(each.field for each in form.equation.variables),
    ]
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
    if now.unknown_cells is not None:
        return now.cells.away_from(loose, 2) & ~now.unknown_cells
    return now.cells.away_from(loose, 2) if loose else None


def residuals(now: Transport) -> tuple[list[tuple[str, Array]], Array | None]:
    """Of a steady scalar, integrated over each cell and signed as in its equation, and where they hold."""
    terms = now.form.equation.terms
    found = np.zeros((len(terms) + 1, now.cells.count))
    for kind, values in now.terms(slice(None)).values.items():
        row = next((i for i, term in enumerate(terms) if term.kind == kind), -1)
        found[row] += now.form.sign * values[0] * now.volumes
    return [("under the solver's own schemes", found)], _judged(now)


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
