"""PC101 to PC106: what flows in, flows out or stays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.records import Check, Curve, Figure, Mark, Status, judge, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.laws import own_energy, own_totals
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import (
    FIELDS,
    as_bricks,
    bound_problem,
    by_stored_forces,
    for_each_law,
    for_each_structure,
    guarded,
    solver_of,
)
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.config.target import IntegralSpec
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.physics.structures import Judged
    from pinneapple_check.targets.physics import BoundProblem


def _is_flow(physics: str | None) -> bool:
    return physics in KINDS and KINDS[physics].solenoidal


def _has_flow(target: Target[Any]) -> bool:
    if _is_flow(target.spec.physics):
        return True
    result = getattr(target, "result", None)
    fields = result.frames[result.selected[-1]].fields if result and result.selected else {}
    if "U" not in fields and (solver := solver_of(target)) and _is_flow(solver.physics):
        raise CannotJudge("the last time lacks the velocity U; write it")
    return "phi" in fields and "U" in fields and fields["phi"].on == "faces"


@rule(
    "PC101",
    "mass-imbalance",
    on=FIELDS,
    tolerances=["mass", "mass-interpolated"],
    decisive=True,
    per_sample=True,
    claim=claims.CONSERVED,
)
def mass_imbalance(target: Target[Any]) -> Iterator[Check]:
    """More fluid enters the domain than leaves it, or less.

    Detects: A leak through the boundary, and a pressure equation that was not solved. The measure is the net
    flux through the boundary over the total absolute flux. It uses the solver's own face fluxes where they
    are stored. From the velocities of cells or of a model, the limit is `mass-interpolated`.

    Assumes: The flow is incompressible, or its stored flux is a mass flux whose storage term is known.

    Cannot see: Sources and sinks that cancel, and anything in a closed domain: PC102 finds those. It says
    little about convergence.

    Method: The divergence theorem, over the whole boundary.

    Fix: Check the conditions on the inlets and outlets, and tighten the tolerance of the pressure solver.
    """

    def checks() -> Iterator[Check]:
        from pinneapple_check.numerics.estimate.outliers import by_frame
        from pinneapple_check.physics.findings import measured

        (equation, calculus, _), tolerance = bound_problem(target).flow(), target.tolerance("mass")
        measure = by_frame(calculus, lambda: calculus.balance(equation, tolerance), tolerance)
        tolerance = target.tolerance("mass-interpolated" if measure.interpolated else "mass")
        yield measured("the mass imbalance", measure, equation, tolerance, calculus.axes)

    if _has_flow(target):
        yield from guarded(target, "U", checks(), "physics")


@rule(
    "PC102",
    "divergent-flow",
    on=FIELDS,
    tolerances=["divergence", "model-divergence"],
    decisive=True,
    per_sample=True,
    claim=claims.CONSERVED,
)
def divergent_flow(target: Target[Any]) -> Iterator[Check]:
    """An incompressible flow compresses or expands.

    Detects: A loose pressure solve, a soft penalty, exchanged velocity components and an undertrained
    network. The measure is the RMS of div U over the RMS of the sum of all absolute velocity gradients.

    Assumes: The density is constant along each streamline.

    Cannot see: A wrong flow that is free of divergence. Cell velocities without the solver's face fluxes
    are `not_run`, since they are not free of divergence even in a correct result.

    Method: As for PC301 and PC302. On finite volumes, the face fluxes of each cell are summed.

    Fix: Tighten the pressure solver or stiffen the penalty, and check that `roles` has the components in
    the order x, y, z.
    """

    def checks() -> Iterator[Check]:
        from pinneapple_check.numerics.estimate.outliers import by_frame
        from pinneapple_check.physics.findings import measured
        from pinneapple_check.physics.problem import with_shear

        tolerance = target.tolerance("model-divergence" if target.spec.kind == "model" else "divergence")
        equation, calculus, _ = bound_problem(target).flow()
        measure = by_frame(calculus, lambda: calculus.divergence(with_shear(equation), tolerance), tolerance)
        yield measured("the divergence of the velocity", measure, equation, tolerance, calculus.axes)

    if _has_flow(target):
        yield from guarded(target, "U", checks(), "physics")


def _balance(target: Target[Any], rule: str, key: str) -> Iterator[Check]:
    """Of each equation in divergence form: scalar ones under `energy`, and others under `momentum`."""

    def checks(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
        from pinneapple_check.numerics.estimate.outliers import by_frame
        from pinneapple_check.physics.findings import measured, with_caveat

        own_key, name = (law.kind and law.kind.balance) or ("", "")
        if not law.kind and target.affords(rule, key):
            with suppress(CannotJudge):  # the rule for its residual says why
                typed = case.form(law).equation
                own_key = ("energy" if typed.rows == 1 else "momentum") * typed.in_divergence_form
        if law.kind and key == own_key == "momentum" and by_stored_forces(target):
            return
        if own_key != key or not (name or target.affords(rule, key)):
            return
        equation, calculus, caveat = case.form(law)
        limit = target.tolerance(key)
        measure = by_frame(calculus, lambda: calculus.balance(equation, limit), limit)
        if measure.value > limit and law.kind and (layer := as_bricks(target)):
            yield layer.balance(limit)
            return
        tolerance = target.tolerance(
            "mass-interpolated" if equation.is_continuity and measure.interpolated else key
        )
        name = name or f"the imbalance of {law.name}"
        yield with_caveat(measured(name, measure, equation, tolerance, calculus.axes), caveat)

    balance = target.spec.physics and KINDS[target.spec.physics].balance
    if target.spec.equation or (balance and balance[0] == key):
        yield from for_each_law(target, checks)
    yield from for_each_structure(target, partial(_of_structure, target, key), declared=key == "momentum")


def _of_structure(target: Target[Any], key: str, each: Judged) -> Iterator[Check]:
    """Where rounding hides the reactions, the solution shows them."""
    if each.is_heat != (key == "energy") or not (each.native or each.carries_loads):
        return
    check = each.balance(target.tolerance(key))
    is_solved = each.native and each.structure.is_linear and "PC305" in target.session.rules
    if (
        check.status is Status.NOT_RUN
        and is_solved
        and each.equilibrium.error().value <= target.tolerance("error")
    ):
        check = verdict(
            True, "the loads and reactions balance as far as the field shows", subject=each.subject
        )
    yield check


@rule(
    "PC103",
    "energy-imbalance",
    on=FIELDS,
    tolerances=["energy"],
    decisive=True,
    per_sample=True,
    claim=claims.CONSERVED,
)
def energy_imbalance(target: Target[Any]) -> Iterator[Check]:
    """The heat that crosses the boundary does not match what is released and stored.

    Detects: A wrong conductivity or source, from a few per cent up, and an unconverged solution. The measure
    is the net of boundary heat flow, source and storage over the sum of their absolute values. Any other
    scalar equation in divergence form, built in or typed, is balanced in the same way.

    Assumes: Every source is declared, or is in the solver's case. There a fluid's enthalpy and kinetic energy
    count too, and each region and interface is balanced (docs/openfoam.md).

    Cannot see: Local errors that cancel, and a wrong uniform conductivity without a source.

    Method: The equation is integrated over the domain with the divergence theorem. On elements, the boundary
    flows are the nodal reactions.

    Fix: Compare `k` and `q`, and their units, with the solver's input.
    """
    yield from _balance(target, "PC103", "energy")
    yield from own_energy(target)


@rule(
    "PC104",
    "force-imbalance",
    on=FIELDS,
    tolerances=["momentum"],
    decisive=True,
    per_sample=True,
    claim=claims.CONSERVED,
)
def force_imbalance(target: Target[Any]) -> Iterator[Check]:
    """The forces on a solid do not add up to zero.

    Detects: A wrong load, stiffness or unit of length, and an unconverged solution. The measure is the
    resultant of the tractions and the body force over the sum of their magnitudes.

    Assumes: Small strains of a linearly elastic solid at rest, or a typed vector equation in divergence form.
    Stored nodal forces (`RF`) are held against the declared loads, or a deck's, whatever the material and the
    deflection, and on shells and beams too. That measure is their difference over the larger.

    Cannot see: An unbalanced moment, and a wrong modulus without a body force. In bending the couple at a
    clamp dwarfs the load, so there PC305 is the sharper check.

    Method: The equilibrium equation is integrated over the domain. On elements, the tractions are the nodal
    reactions.

    Fix: Check that `E`, `body-force` and the coordinates are in one system of units, or declare `units`.
    """
    return _balance(target, "PC104", "momentum")


@rule(
    "PC105",
    "total-drift",
    on=FIELDS,
    tolerances=["total-drift", "energy"],
    judges=["conserved", "flux"],
    per_sample=True,
    claim=claims.CONSERVED,
)
def total_drift(target: Target[Any]) -> Iterator[Check]:
    """The total of a conserved field changes with time.

    Detects: A leak, and a scheme or a surrogate that is not conservative. The measure is the largest change
    of the total since the first frame, less what the stored `flux` carried out, over the integral of the
    absolute value in the first frame.

    Assumes: Nothing crosses the boundary, apart from the declared `flux`. The phases and inert species of
    an OpenFOAM case need no declaration: where they can leave, their budget is taken as for PC103. Nor
    does a stored scalar with no source on a periodic domain, whose limit is `energy`.

    Cannot see: A quantity that moves to the wrong place, and losses and gains that cancel.

    Method: Quadrature in space, with full weights for cells and periodic points, and the trapezoid or
    rectangle rule for the outflow. A model's total comes from randomly shifted lattice points, and its
    sampling error counts as uncertainty.

    Fix: Write the scheme in flux form, or store the net outflow and name it under `flux`.
    """
    spec = target.spec
    if spec.physics and not KINDS[spec.physics].law and not (spec.conserved or spec.integrals):
        raise DeclarationError('conservation needs a field: add conserved = ["..."]', ("physics",))
    for name in dict.fromkeys((*spec.conserved, *spec.flux)):
        yield from guarded(
            target, name, _drift(target, name), "conserved" if name in spec.conserved else "flux"
        )
    yield from own_totals(target)
    if spec.kind == "result" and any(each.periodic for own in spec.bc.values() for each in own.values()):
        yield from for_each_law(target, _leak)


def _leak(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
    """A loss that is small beside the fluxes passes PC103, and still adds up where nothing can leave."""
    target = case.target
    with suppress(CannotJudge, DeclarationError):  # the rules for the equation say why
        equation, calculus, _ = case.form(law)
        if calculus.is_closed and (name := equation.conserved) and name not in target.spec.conserved:
            yield from (each for each in _drift(target, name, "energy") if each.is_finding)


def _drift(target: Target[Any], name: str, key: str = "total-drift") -> Iterator[Check]:
    import numpy as np

    from pinneapple_check.numerics.estimate.measures import thinned
    from pinneapple_check.physics.findings import at, rounded

    drift, fixed = max(
        bound_problem(target).drifts(name), key=lambda each: np.nan_to_num(each[0].value, nan=np.inf)
    )
    worst = int(np.argmax(np.abs(drift.found - drift.expected)))
    place = {"t": float(drift.times[worst]), **fixed}
    found, expected = float(drift.found[worst]), float(drift.expected[worst])
    check = judge(
        f"the drift of the total of {name}",
        drift.value,
        target.tolerance(key),
        noise=drift.uncertainty,
        detail=f"it is {found:.6g}{at(place)}, where {expected:.6g} is expected",
        remedy="raise n-points" if target.spec.kind == "model" else "store more points or frames",
        evidence={"worst": place, "found": found, "expected": expected},
    )
    if check.is_finding:
        shown = thinned(len(drift.times), worst)
        times, start = rounded(drift.times[shown]), drift.found[0]  # four digits of the total would hide it
        curves = [
            Curve("found", times, rounded(drift.found[shown] - start)),
            Curve("expected", times, rounded(drift.expected[shown] - start), "dashed"),
        ]
        marks = [Mark("worst", place["t"], found - float(start))]
        check = replace(check, figure=Figure(f"the total of {name}", "t", "change", curves, marks=marks))
    yield check


@rule(
    "PC106",
    "integral-off",
    on=FIELDS,
    tolerances=["integral"],
    judges=["integrals"],
    per_sample=True,
    claim=claims.CONSERVED,
)
def integral_off(target: Target[Any]) -> Iterator[Check]:
    """An integral over the domain differs from its declared value.

    Detects: A density that is not normalised, a wrong total mass or load, and the like, in any frame to
    judge. The measure is the difference over the declared value or, where that is zero, over the integral
    of the absolute value. A difference under `abs` counts as none.

    Assumes: `of` and a bare `equals` are in the units of the file. If `equals` has a unit, both are in SI.

    Cannot see: Errors that cancel in the sum.

    Method: The quadrature of PC105, whose error counts as uncertainty.

    Fix: Normalise the field, or check the units of the coordinates.
    """
    for index, integral in enumerate(target.spec.integrals):
        yield from guarded(target, str(integral.of), _integral(target, integral), "integrals", index)


def _integral(target: Target[Any], spec: IntegralSpec) -> Iterator[Check]:
    import numpy as np

    from pinneapple_check.expressions import Call
    from pinneapple_check.numerics.terms import variables
    from pinneapple_check.numerics.terms.algebra import product
    from pinneapple_check.physics.findings import at

    case = bound_problem(target)
    in_si = bool(spec.equals.unit)
    integrand = product(case.volume(in_si), case.problem.names.integrand(spec.of, in_si))
    equals = case.problem.names.integrand(case.in_system(spec.equals))

    def checks() -> Iterator[Check]:
        for calculus in case.calculus(variables(integrand)).settings():
            calculus.require_lengths()
            frames, tolerance = calculus.selected, target.tolerance("integral")
            times = [calculus.times[frame] for frame in frames]
            clock = {} if None in times else {"t": np.array(times)}
            wanted = np.broadcast_to(equals.evaluate(clock | dict(calculus.fixed)), len(frames))
            values, uncertainty = calculus.integrals(integrand, frames)
            size, error = np.abs(wanted, dtype=float), np.abs(values - wanted).min(axis=0)
            if len(zero := np.flatnonzero(size == 0)):
                whole = calculus.integrals(
                    Call("abs", (integrand,)), [frames[i] for i in zero.tolist()]
                ).values[0]
                size[zero] = np.where(whole, whole, 1.0)
            error, noise = np.where(error <= spec.abs, 0.0, error / size), uncertainty / size
            i = np.lexsort((-error, error <= tolerance, ~(error > np.maximum(tolerance, noise))))[0]
            place = ({} if times[i] is None else {"t": times[i]}) | dict(calculus.fixed)
            yield judge(
                f"the error of the integral of {spec.of}",
                error[i],
                tolerance,
                noise=noise[i],
                detail=f"it is {values[0, i]:.6g}, not {wanted[i]:.6g}{at(place)}",
                remedy="raise n-points" if target.spec.kind == "model" else "store it on a finer mesh",
                evidence={"worst": place, "found": values[0, i], "declared": float(wanted[i])},
            )

    yield max(checks(), key=lambda check: (check.is_finding, not check.passed, check.value))
