"""The checks of a solver's own equations, where no declared physics stands for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.records import CRITICAL, Check, Status, judge
from pinneapple_check.rules.subjects import bound_problem, guarded, solver_of
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_laws import Interface, Law, Laws
    from pinneapple_check.numerics.fvm import VolumeCalculus
    from pinneapple_check.numerics.interface import Measure


def _laws(target: Any) -> Laws | None:
    return target.result.frames[target.result.selected[-1]].laws if solver_of(target) else None


def _judged(
    target: Any, law: Law, what: str, limit: float, measure_of: Callable[[VolumeCalculus], Measure]
) -> Iterator[Check]:
    from pinneapple_check.numerics.terms import Equation, Variable
    from pinneapple_check.physics.findings import measured

    needed = [name for name in (law.unknown, law.velocity, law.pressure) if name]
    if missing := set(needed) - target.result.frames[target.result.selected[-1]].fields.keys():
        raise CannotJudge(f"the last time lacks {min(missing)}, a field of {law.title}; write it")
    calculus = cast("VolumeCalculus", bound_problem(target).calculus(Variable(x, x) for x in needed))
    yield measured(what, measure_of(calculus), Equation(law.title, (), True, {}), limit, calculus.axes)


def _sole(target: Target[Any], checks: Iterator[Check]) -> Iterator[Check]:
    """A flow's residual is that of its momentum, so only a balance judges what it carries."""
    is_sole = (solver := solver_of(target)) and solver.solves_flow and not target.spec.equation
    for check in checks:
        yield replace(check, weight=CRITICAL) if is_sole and check.status is Status.NOT_RUN else check


def own_residuals(target: Target[Any]) -> Iterator[Check] | None:
    """Of the momentum equation or, in a solid, of the energy equation. A typed equation may stand for it."""
    if target.spec.physics or not (laws := _laws(target)):
        return None
    try:
        law = laws.momentum() or laws.energy()
    except CannotJudge:
        if target.spec.equation:
            return None
        raise
    if law is None:
        return None
    what, limit = f"the residual of {law.title}", target.tolerance("residual")
    return guarded(
        target, law.unknown, _judged(target, law, what, limit, lambda on: on.law_residual(law, limit))
    )


def own_energy(target: Target[Any]) -> Iterator[Check]:
    """Of the region, and of each of its interfaces once the two sides should agree."""
    limit, solver = target.tolerance("energy"), solver_of(target)

    def checks(laws: Laws) -> Iterator[Check]:
        if not (law := laws.energy()):
            return
        if not (target.spec.physics and KINDS[target.spec.physics].balance):
            yield from _judged(
                target, law, "the energy imbalance", limit, lambda on: on.law_balance(law, limit)
            )
        interfaces.extend((law, each) for each in laws.interfaces() if solver and solver.steady)

    def across(law: Law, each: Interface) -> Iterator[Check]:
        what = f"the energy imbalance at the interface with {each.region}"
        return _judged(target, law, what, limit, lambda on: on.interface_balance(law, each))

    interfaces: list[tuple[Law, Interface]] = []
    if laws := _laws(target):
        yield from _sole(target, guarded(target, "T", checks(laws)))
    for law, each in interfaces:
        yield from guarded(target, each.patch, across(law, each))


def own_totals(target: Target[Any]) -> Iterator[Check]:
    """Of phases and species: over the whole run in a closed vessel, and else over the last step."""
    limit, laws = target.tolerance("total-drift"), _laws(target)

    def checks(target: Any, law: Law) -> Iterator[Check]:
        from pinneapple_check.numerics.terms import Variable
        from pinneapple_check.physics.totals import drift, totals

        frames, last, name = target.result.frames, target.result.selected[-1], law.unknown
        first = next((i for i in range(last) if not frames[i].step.initial), last)
        if (
            law.capacity
            or first == last
            or name not in frames[first].fields
            or not _is_closed(frames[last], name)
        ):
            what = f"the imbalance of {name}"
            yield from _judged(target, law, what, limit, lambda on: on.law_balance(law, limit))
            return
        density = Variable(name, name)
        found = drift(totals(bound_problem(target).calculus([density]), density, [first, last]))
        detail = f"it is {found.found[1]:.6g}, and was {found.found[0]:.6g} at t = {found.times[0]:g}"
        what, remedy = f"the drift of the total of {name}", "raise writePrecision"
        yield judge(what, found.value, limit, noise=found.uncertainty, detail=detail, remedy=remedy)

    for law in laws.constituents() if laws else ():
        if law.unknown not in (*target.spec.conserved, *target.spec.flux):
            yield from _sole(target, guarded(target, law.unknown, checks(target, law)))


def _is_closed(frame: Any, name: str) -> bool:
    """A wall may be given a velocity through it."""
    sides = [
        each for each in frame.geometry.boundary if each.kind not in ("symmetry", "symmetryPlane", "wedge")
    ]
    if frame.solver.steady or frame.laws.sources(name) or not {"phi", "U"} <= frame.fields.keys():
        return False
    flux, kinds = frame.fields["phi"], frame.fields["U"].conditions
    flows = (flux.conditions[each.name].value for each in sides)
    return all(
        each.is_wall or kinds[each.name].kind in ("noSlip", "slip", "movingWallVelocity") for each in sides
    ) and all(each is None or abs(each).max() <= 1e-3 * flux.extremes.magnitude for each in flows)
