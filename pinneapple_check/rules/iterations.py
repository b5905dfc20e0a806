"""PC755: whether a solver's iterations had come to rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pinneapple_check.errors import CannotJudge
from pinneapple_check.records import Check, Curve, Figure, Status, judge, number
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.fields.history import History, Series
    from pinneapple_check.targets.result import ResultTarget

MOST_CURVES, POINTS = 8, 300
_GOING_ON = "raise the number of iterations"


@rule(
    "PC755",
    "not-converged",
    on=["result"],
    tolerances=["solver-residual", "monitor-drift"],
    decisive=True,
    claim=claims.RuleClaim(claims.SOLUTION, "Its iterations converged"),
    names_cure=True,
)
def not_converged(target: ResultTarget) -> Iterator[Check]:
    """A steady run's residuals or monitors had not settled.

    Detects: Residuals that are still falling, or rising, above `solver-residual` or, down to a tenth of that,
    above the solver's own criterion. Residuals that have stalled above it are a warning. Forces, probes and
    other monitors whose means over the last two tenths of the run differ by over `monitor-drift`. With
    neither, the same change in the fields between the last two written iterations. In an unsteady run, it
    warns of steps that end with a residual above `solver-residual`.

    Assumes: The solver's log or history lies with its result. A criterion that the solver met is good enough,
    unless it is over ten times `solver-residual`. A monitor that oscillates is judged by its mean.
    With nothing to judge by, APPROVED is withheld if PC301 finds over a tenth of its limit.

    Cannot see: A run that creeps so slowly that it seems to stand, as under very strong relaxation. A
    converged solution of the wrong problem.

    Method: The median of each residual over the last tenth of the run is compared with that over the tenth
    before. Monitors of a run that met its criterion are compared by twentieths, and those of a run of under
    50 iterations by their range. Components and fields that are only round-off are left out, and a monitor
    near zero is measured by the others of its file.

    Fix: Run on from the last iteration. If the residuals rise, relax more or improve the mesh. If they stall,
    the flow may be unsteady, or a limiter may be switching to and fro.
    """
    if (history := target.history) is None:
        return
    if not history.steady:
        yield from _remainders(target, history)
        return
    checks = [*_residuals(target, history), *_monitors(target, history)]
    yield from checks or _written(target, history)


def _residuals(target: ResultTarget, history: History) -> Iterator[Check]:
    from pinneapple_check.fields.settling import trends

    if not (found := trends(history.residuals)):
        return
    limit = target.tolerance("solver-residual")
    # A criterion on some residuals does not speak for another that was still falling.
    has_goals = any(each.series.goal for each in found)
    left_out = {
        each.series.name for each in found if has_goals and not each.series.goal and each.course == "falling"
    }
    graded = [(*each.grade(limit, history.met and each.series.name not in left_out), each) for each in found]
    status, own_limit, worst = max(
        graded, key=lambda each: (each[0] is Status.FAIL, each[0] is Status.WARN, each[2].level / each[1])
    )
    series = worst.series
    message = f"the residual of {series.name} is {number(worst.level)} at iteration {series.steps[-1]:g}"
    goal = series.goal or 0.0
    is_own = own_limit == goal or (status is Status.FAIL and 0 < goal < own_limit and not history.met)
    own_limit = goal if is_own else own_limit
    asked = ("the solver's own criterion" if is_own else "the limit") + f" of {number(own_limit)}"
    if status is Status.PASS:
        within = f"within {asked}"
        message += ", and the solver's own criterion was met" if history.met else f", {within}"
    else:
        cure = {
            "rising": "relax the equations more, or improve the mesh",
            "stalled": "the flow may be unsteady, or a limiter may be switching to and fro",
        }
        advice = "tighten the criterion" if history.met else cure.get(worst.course, _GOING_ON)
        advice = f"add {series.name} to the criterion" if history.met and series.name in left_out else advice
        message += f" and {worst.course}, over {asked}; {advice}"
    yield Check(
        status,
        message,
        "residuals",
        worst.level,
        own_limit,
        history.locations.get("iterations"),
        notes=history.notes,
        evidence={"residuals": {each.series.name: each.level for each in found}},
        figure=_figure("Residuals", "iteration", "residual", history.residuals, own_limit),
    )


def _monitors(target: ResultTarget, history: History) -> Iterator[Check]:
    from pinneapple_check.fields.settling import drifts

    if not (found := sorted(drifts(history.monitors, history.met), key=lambda each: -each.share)):
        return
    worst, limit = found[0], target.tolerance("monitor-drift")
    others = [each.series.name for each in found[1:] if each.share > limit]
    # The first iterations would flatten the rest.
    shown = [each.series.between(0.2, 1) for each in found if each.series.group == worst.series.group][:3]
    yield judge(
        f"the drift of {worst.series.name} at the end of the run",
        worst.share,
        limit,
        detail=f"its last two means are {worst.before:.5g} and {worst.after:.5g}; {_GOING_ON}",
        subject="monitors",
        location=history.locations.get("iterations"),
        notes=[f"also drifting: {', '.join(others[:8])}"] if others else (),
        figure=_figure("Monitors", "iteration", "value", shown),
    )


def _written(target: ResultTarget, history: History) -> Iterator[Check]:
    from pinneapple_check.fields.settling import last_change

    if (change := last_change(target.result)) is None:
        raise CannotJudge(
            "nothing shows how the run converged; keep the solver's log, or its last two written iterations"
        )
    yield judge(
        f"the change of {change.series.name} in a tenth of the run",
        change.share,
        target.tolerance("monitor-drift"),
        detail=f"it is taken between iterations {change.before:g} and {change.after:g}; {_GOING_ON}",
        subject="fields",
        location=history.locations.get("iterations"),
    )


def _remainders(target: ResultTarget, history: History) -> Iterator[Check]:
    from pinneapple_check.fields.settling import trends

    if not (found := trends(history.remainders)):
        return
    worst, limit = max(found, key=lambda each: each.late), target.tolerance("solver-residual")
    message = f"the last steps leave a residual of {number(worst.late)} in {worst.series.name}"
    is_solved = worst.late <= limit
    cure = "" if is_solved else "; tighten the tolerance of its last solution in each step"
    watched = [each.between(0.2, 1) for each in history.monitors if each.group == history.monitors[0].group]
    yield Check(
        Status.PASS if is_solved else Status.WARN,
        f"{message}, {'within' if is_solved else 'over'} the limit of {number(limit)}{cure}",
        "steps",
        worst.late,
        limit,
        history.locations.get("pressure"),
        figure=_figure("Monitors", "time", "value", watched)
        if watched and is_solved
        else _figure("Residuals that each step leaves", "time", "residual", history.remainders, limit),
    )


def _figure(title: str, x: str, y: str, shown: Sequence[Series], limit: float | None = None) -> Figure:
    curves = []
    for each in (each for each in shown[:MOST_CURVES] if len(each.steps)):
        kept = slice(None, None, -(1 + len(each.steps) // POINTS))  # from the end, which matters most
        curves.append(Curve(each.name, each.steps[kept][::-1].tolist(), each.values[kept][::-1].tolist()))
    if limit and curves:
        span = [min(each.x[0] for each in curves), max(each.x[-1] for each in curves)]
        curves.append(Curve("limit", span, [limit, limit], "dashed"))
    return Figure(title, x, y, curves, log_y=limit is not None)
