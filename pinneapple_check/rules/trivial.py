"""PC406: a run in which nothing happened. Each kind of problem has its own function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pinneapple_check.records import Check, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import solver_of, structures

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_solver import Solver
    from pinneapple_check.targets.result import ResultTarget

TRACE = 1e-6
"""A phase with no more of any cell than this is absent."""


@rule(
    "PC406",
    "trivial-result",
    on=["result"],
    severity="warning",
    critical=True,
    per_sample=True,
    claim=claims.RuleClaim(claims.SOLUTION, "Something happened in it"),
    names_cure=True,
)
def trivial_result(target: ResultTarget) -> Iterator[Check]:
    """Nothing happened: all is zero, or there is one phase only.

    Detects: A flow whose velocity is zero everywhere, at one temperature. A free-surface run in which one
    phase fills every cell and every patch, as when `setFields` was not run. A displacement or a temperature
    that is zero throughout a mesh. All satisfy their equations.

    Assumes: The solver was run in order to see something happen.

    Cannot see: A load or a phase that is there, and far too small.

    Method: The least and the greatest value, over cells and patches.

    Fix: Set what drives the run: the load, the inlet, the lid, or the initial phase.
    """
    if (solver := solver_of(target)) and solver.solves_flow:
        yield from _flow(target, solver)
    elif found := structures(target):
        yield from _solid(target, found.unknowns)


def _solid(target: ResultTarget, unknowns: Mapping[str, bool]) -> Iterator[Check]:
    """A body that is held all over may still be stressed."""
    for name, moves in unknowns.items():
        if target.survey(name).extremes.magnitude:
            yield verdict(True, f"{name} is not zero throughout", subject=name)
        elif not (moves and "S" in target.fields and target.survey("S").extremes.magnitude):
            yield verdict(
                False, f"{name} is zero everywhere: no load acts; apply one, and solve again", subject=name
            )


def _flow(target: ResultTarget, solver: Solver) -> Iterator[Check]:
    fields = target.fields
    phases = [name for name in fields if name.startswith("alpha.") and solver.gravity is not None]
    if phases and target.is_sound(name := phases[0]):
        spans = [target.survey(each).extremes for each in phases]
        is_mixed = any(low < 1 - TRACE and high > TRACE for low, high, _ in spans)
        fault = (
            f"{name} is {abs(spans[0].high):.0f} everywhere, and no other phase enters; "
            "initialise it, as with setFields, and solve again"
        )
        message = "more than one phase is present" if is_mixed else fault
        yield verdict(
            is_mixed, message, subject="phases", location=None if is_mixed else fields[name].location
        )
    elif "U" in fields and target.is_sound("U") and not target.survey("U").extremes.magnitude:
        if "T" not in fields or fields["T"].extremes.low == fields["T"].extremes.high:
            message = "U is zero everywhere: nothing drives the flow; set an inlet, a moving wall or a force"
            yield verdict(False, message, subject="U", location=fields["U"].location)
    elif "U" in fields and target.is_sound("U"):
        yield verdict(True, "the fluid moves", subject="U")
