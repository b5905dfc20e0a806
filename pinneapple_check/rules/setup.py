"""PC207 and PC209: a solver's input, by itself and against the result beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pinneapple_check.records import CRITICAL, Check, Status, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.solvers.interface import Flaw
    from pinneapple_check.targets.result import ResultTarget
    from pinneapple_check.targets.setup import SetupTarget


def _checks(flaws: Sequence[Flaw] | None, sound: str) -> Iterator[Check]:
    for subject, message, location, certain in flaws or ():
        yield Check(Status.FAIL if certain else Status.WARN, message, subject=subject, location=location)
    if flaws is not None and not flaws:
        yield verdict(True, sound, subject="input")


@rule(
    "PC207",
    "inconsistent-setup",
    on=["result", "setup"],
    claim=claims.RuleClaim(claims.SOLUTION, "Its set-up is consistent"),
    names_cure=True,
)
def inconsistent_setup(target: ResultTarget | SetupTarget) -> Iterator[Check]:
    """A solver's input cannot give a right answer. It needs no result.

    Detects: A patch with no condition, or with one that its type forbids. A field, a scheme or a linear
    solver that the model needs and the case lacks. Velocity and pressure both fixed on a subsonic patch, and
    a pressure that nothing fixes. A high-Reynolds model with no wall function, and a model that is
    switched off at its uniform first guess. Schemes without correction on
    a mesh with a mean non-orthogonality of over 20 degrees. Air under 60 K. A negative viscosity. A
    file that does not parse.

    Assumes: The input is run as it lies. What a script of the case may still make or change is passed over,
    and so are entries that need code to be run.

    Cannot see: Input that is consistent and describes another problem than was meant. The needs of a solver
    or a model that the checker does not know.

    Method: The input is held against the patches of the mesh, or of its description, and against what the
    solver and its model read.

    Fix: Change the line that is given.
    """
    if target.case:
        yield from _checks(target.case.flaws(target.geometry), "no fault was found in the solver's input")


@rule(
    "PC209",
    "stale-result",
    on=["result"],
    claim=claims.RuleClaim(claims.CODE, "It was made by the input beside it"),
    names_cure=True,
)
def stale_result(target: ResultTarget) -> Iterator[Check]:
    """A result was not made by the input that lies beside it.

    Detects: A boundary condition whose type or constant values differ from those in the result, and a
    turbulence model other than the one that the log names or whose fields the result holds. In OpenFOAM, a
    model or a viscosity other than the one that gave `nut`, a model that was switched off during the run,
    blocks with other cells, corners or grading than the mesh has, and a time beyond that at which the logged
    run converged or died. A corner that only `transformPoints` may have moved, with no log of either tool, is
    a warning that withholds APPROVED.

    Assumes: The run began from the initial conditions. After a restart, conditions are not compared.

    Cannot see: Conditions that vary in time or come from code. Any other change of a material or a scheme,
    which PC301 finds where it is large enough and the equation can be formed. Without a log, a change between
    models whose `nut` is no fixed multiple of their fields.

    Method: What the solver wrote with its result is compared with its input. Dates of files are not used, as
    a checkout loses them.

    Fix: Run the solver again, or undo the change.
    """
    if target.case:
        frame = target.result.frames[target.result.selected[-1]]
        for check in _checks(target.case.changes(frame), "the result agrees with the input beside it"):
            yield replace(check, weight=CRITICAL) if check.status is Status.WARN else check
