"""Residuals and balances of an equation that a known solver has solved, or why they cannot be formed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Number
from pinneapple_check.fields.polymesh import PatchedField
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.polymesh_solver import IMPLICIT_COURANT
from pinneapple_check.fields.result import Frame
from pinneapple_check.numerics.estimate.parameter_fit import factor_on, fit
from pinneapple_check.numerics.fvm import steps
from pinneapple_check.numerics.fvm.conditions import SYMMETRIC, TIMELESS
from pinneapple_check.numerics.fvm.convection import has_limiter
from pinneapple_check.numerics.fvm.form import TransportEquation
from pinneapple_check.numerics.fvm.mismatch import unexplained_mismatch
from pinneapple_check.numerics.fvm.pooling import Pooled, Terms, pool
from pinneapple_check.numerics.fvm.pressure import MAX_REFIT_CELLS, refitted
from pinneapple_check.numerics.fvm.regime import courant
from pinneapple_check.numerics.fvm.snapshot import Derived, Snapshot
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
        if found := mismatch() or _far_apart(snapshot, form, frames, index, before, tolerance):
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
    measure, steady = measure._replace(method=method), now.solver.steady
    pooled, factor = _viscosity_fit(now, pooled, judged, tolerance)
    if rate and max(measure.value, abs(factor - 1)) > tolerance:
        splitting_error = _splitting(now, before(), judged) if rate.step else pooled.splitting_error
        if splitting_error > measure.uncertainty:
            measure = measure._replace(
                uncertainty=min(splitting_error, 1.0),
                resolved=0.0,
                remedy=SPLIT if rate.step else steps.remedy(now.snapshot.step),
            )
    if steady or measure.value > measure.uncertainty:
        measure = _against_viscous_stress(measure, factor, tolerance)
    may_be_periodic = rate and not rate.step and measure.value > tolerance and not _is_unforced(now)
    if may_be_periodic and not _diffusive_factor(pooled):
        raise steps.UnknownRate(
            f"{now.name} may be driven with the period of its written times, which then hide its rate; "
            + steps.remedy(now.snapshot.step),
            Reason.UNDER_RESOLVED,
        )
    return _described(now, measure, pooled, factor)


def _viscosity_fit(
    now: Transport, pooled: Pooled, judged: Array | None, tolerance: float
) -> tuple[Pooled, float]:
    """The terms with the molecular stress by itself, and the factor on it that removes the residual, or 1."""
    if now.form.is_momentum and now.solver.turbulent:
        if not (now.solver.steady or pooled.measure.value > tolerance):  # nut lags by more than nu adds
            return pooled, 1.0
        parted = pool(now.cells.mesh, _with_eddy_part(now), judged)
        pooled = parted._replace(splitting_error=pooled.splitting_error)
    return pooled, (now.form.is_momentum and _diffusive_factor(pooled)) or 1.0


def _against_viscous_stress(measure: Measure, factor: float, tolerance: float) -> Measure:
    """Larger terms would hide a wrong viscosity, so a residual that is all its doing is measured by it."""
    if not measure.value <= tolerance < abs(factor - 1):
        return measure
    method = f"{measure.method}, as a share of the molecular stress"
    return measure._replace(value=abs(factor - 1), uncertainty=0.0, size=0.0, method=method)


def _described(now: Transport, measure: Measure, pooled: Pooled, factor: float) -> Measure:
    fits, notes = _fits(now, pooled), list(_causes(now)) if now.solver.steady else []
    if factor != 1:
        notes = [f"the fields fit {factor:.3g} times the molecular viscosity that the case gives"]
    line = "coefficient" if fits else "iterations" if now.solver.steady else "pressure"
    is_declared = fits and now.form.diffusivity != Number(now.solver.coefficient or math.nan)
    return measure._replace(
        terms={now.form.label(kind): value for kind, value in measure.terms.items()},
        fits=fits,
        notes=[] if fits else notes,
        location=None if is_declared else now.solver.locations.get(line),
    )


def _far_apart(
    snapshot: Snapshot,
    form: TransportEquation,
    frames: Sequence[Frame],
    index: int,
    before: Callable[[], Snapshot],
    tolerance: float,
) -> Measure | None:
    """The residual with an estimated rate, if it decides the matter whatever that is off by."""
    now = Transport(snapshot, form)
    name = now.law.content if form.is_momentum and now.law.content else form.unknown
    mesh, judged, step = now.cells.mesh, _judged(now), snapshot.step.size
    if not step or not (rates := list(steps.estimates(frames, index, name))):
        return None

    def with_error(rate: steps.Rate, cells: slice) -> Terms:
        assert rate.error
        now.rate = rate
        return now.terms(cells)._replace(
            splitting_error=now.stored_per_time(rate.error(cells), cells)[now.rows]
        )

    tried = [(pool(mesh, partial(with_error, rate), judged), rate) for rate in rates]
    pooled, now.rate = min(tried, key=lambda each: each[0].splitting_error)
    measure, rate = pooled.measure, now.rate
    assert rate
    margin = measure.uncertainty + pooled.splitting_error
    method = f"under the solver's own schemes{outside(now)}, with the rate taken from the written times"
    pooled, factor = _viscosity_fit(now, pooled, judged, tolerance)
    if measure.value > margin and max(measure.value, abs(factor - 1)) > tolerance:
        doubt = margin + _splitting(now, before(), judged)
        if measure.value > doubt and (_is_followed(now, rate.interval, step) or _diffusive_factor(pooled)):
            measure = measure._replace(uncertainty=doubt, method=method)
            return _described(now, _against_viscous_stress(measure, factor, tolerance), pooled, factor)
    if measure.value + margin > tolerance:
        return None
    return _described(now, measure._replace(uncertainty=margin, method=method), pooled, factor)


def _is_unforced(now: Transport) -> bool:
    """Whether no condition can vary in time. If one does, a flow is often written once in each period."""
    names = (now.name, now.form.velocity, now.form.pressure and now.form.pressure[0])
    fields = map(now.snapshot.frame.fields.get, filter(None, names))
    kinds = {x.kind for each in fields if isinstance(each, PatchedField) for x in each.conditions.values()}
    return kinds <= TIMELESS


def _is_followed(now: Transport, interval: float, step: float) -> bool:
    """Whether nothing can have come and gone between two writes, such as a vortex, a sound or a wave."""
    if now.form.law or now.added or not _is_unforced(now):
        return False
    numbers = courant(now.snapshot) if now.flux else np.zeros(1)
    return numbers is not None and bool(numbers.max() * interval / step <= IMPLICIT_COURANT)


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
    assert now.rate and now.snapshot.step.size
    before, step = Transport(snapshot, form), now.snapshot.step.size
    share = step / now.rate.interval

    def with_change(cells: slice) -> Terms:
        terms = now.terms(cells)
        change = sum(abs(terms.values[kind] - old) for kind, old in before.terms(cells).values.items())
        stiffness = now.exchange(cells) * step / now.capacity[cells]
        return terms._replace(splitting_error=change * share * (1 + stiffness))

    return pool(now.cells.mesh, with_change, judged).splitting_error


def _with_eddy_part(now: Transport) -> Callable[[slice], Terms]:
    """Only the molecular part of the stress is a multiple of nu. It is what a second such part would add."""
    own = now.form.diffusivity
    doubled = now.form._replace(diffusivity=Call("+", (own, Derived("mu") if now.form.law else own)))
    other = Transport(now.snapshot, doubled, now.rate)

    def terms(cells: slice) -> Terms:
        found = now.terms(cells)
        whole = found.values["diffusion"]
        molecular = other.diffusion(cells)[now.rows] - whole
        return found._replace(values={**found.values, "diffusion": molecular, "eddy": whole - molecular})

    return terms


def _diffusive_factor(pooled: Pooled) -> float | None:
    """On the diffusion, if one removes the residual."""
    factor = factor_on(np.array([kind == "diffusion" for kind in pooled.measure.terms]), pooled.products)
    return factor if factor and factor > 0 else None


def _fits(now: Transport, pooled: Pooled) -> dict[str, float]:
    if not (equation := now.form.equation).terms:
        return {}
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
