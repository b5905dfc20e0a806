"""PC706 and PC707: does the answer settle as the grid is refined, and as fast as it should?"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.errors import CannotJudge, PinneappleError, Reason
from pinneapple_check.records import Check, Curve, Figure, Mark, Status, judge, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.targets.study import Series, StudyTarget
    from pinneapple_check.verification.convergence import Convergence

_NEGLIGIBLE = 1e-3
"""Changes under this share of the tolerance are iteration error or rounding, whichever way they go."""
_LEAST_ORDER = 0.25
"""Errors that fall more slowly than this have stalled. Even a shock or a crack tip gives about 0.5."""
_MOST_GRIDS_DRAWN = 50


@rule(
    "PC706",
    "not-grid-converged",
    on=["study"],
    tolerances=["gci"],
    judges=["path"],
    claim=claims.RuleClaim(claims.SOLUTION, "The solution is grid-converged", True),
)
def not_grid_converged(target: StudyTarget) -> Iterator[Check]:
    """A quantity still depends on the grid.

    Detects: A fine-grid convergence index (GCI) over the tolerance: 1.25 times the relative change between
    the two finest grids, over r^p - 1, with the refinement ratio r and the order p that the three finest
    show. Changes that do not shrink are an error. Oscillation is a warning, if it dies down or stays within
    the tolerance.

    Assumes: Similar grids, refined by 1.3 or more, and solutions iterated until their change is far below
    that between grids.

    Cannot see: Convergence to the wrong answer, an error from a time step or domain size that all runs
    share, and any quantity that is not in the table.

    Method: Richardson extrapolation with Roache's grid convergence index, by the procedure of Celik et al.
    (2008), Journal of Fluids Engineering 130, 078001.

    Fix: Add a finer grid. If the values diverge or oscillate, first check iteration errors and mesh
    quality, and that the quantity has a limit: the stress at a sharp corner has none.
    """
    return _each_quantity(target, lambda name: _grid_convergence(target, target.series(name, least=3)))


@rule(
    "PC707",
    "order-lost",
    on=["study"],
    tolerances=["order"],
    judges=["order"],
    claim=claims.RuleClaim(claims.CODE, "The scheme reaches its formal order", True),
)
def order_lost(target: StudyTarget) -> Iterator[Check]:
    """The error falls more slowly than the scheme's formal order promises.

    Detects: An observed order that falls short of `order` by more than the tolerance, as a share of
    `order`. With an `exact` value it comes from the errors on the two finest grids, and otherwise from the
    changes between the three finest. A shortfall that the stored digits may explain is not judged.
    Without `order`, it finds an error against `exact` that has stopped falling while it is over `gci`.

    Assumes: A smooth solution, and grids fine enough for the leading error term to dominate.

    Cannot see: A fault that keeps the order, and, without `exact`, convergence to the wrong answer.

    Method: Order-of-accuracy verification, as in Roache's Verification and Validation in Computational
    Science and Engineering (1998). `verification.manufacture` gives any equation an exact solution.

    Fix: Look for a first-order boundary treatment, a limiter, a singularity, or a time step or solver
    tolerance that was not refined with the grid.
    """
    if (formal := target.spec.order) is not None:
        yield from _each_quantity(target, lambda name: _order(target, name, formal))
    else:
        yield from _each_quantity(target, lambda name: _consistency(target, name), list(target.exact))


def _each_quantity(
    target: StudyTarget, check: Callable[[str], Check], names: Iterable[str] | None = None
) -> Iterator[Check]:
    finest = target.table.location(target.rows[0])
    for name in target.quantities() if names is None else names:
        try:
            found = replace(check(name), subject=name)
        except PinneappleError as error:
            found = fault(target, error, subject=name)
        yield replace(found, location=found.location or finest)


def _grid_convergence(target: StudyTarget, series: Series) -> Check:
    from pinneapple_check.verification.convergence import richardson_extrapolate

    found = richardson_extrapolate(series.values, series.h)
    check = _judge_index(series, found, target.tolerance("gci"))
    notes = [f"on the three finest grids: {', '.join(f'{value:.8g}' for value in series.values[:3])}"]
    if found.behaviour == "monotonic":
        notes.append(f"observed order {found.order:.2f}, asymptotic ratio {found.asymptotic_ratio:.3f}")
        if found.order > 1.5 * (target.spec.order or 4):
            notes.append("so high an order may be chance, which makes the GCI too small: add a fourth grid")
    if (ratio := float(min(series.h[1:3] / series.h[:2]))) < 1.3:
        notes.append(f"a refinement ratio of {ratio:.2f} is under 1.3, so other errors may blur the changes")
    figure = _convergence_figure(series, found, target.h_label)
    return replace(check, notes=notes, evidence=found._asdict(), figure=figure)


def _judge_index(series: Series, found: Convergence, tolerance: float) -> Check:
    name, finest = series.name, series.values[:3]
    size = float(np.abs(finest).max())
    change = float(np.ptp(finest)) / size if size else 0.0
    if found.behaviour != "monotonic" and change <= _NEGLIGIBLE * tolerance:
        moves = f"changes by only {number(change)} of its size" if change else "is identical"
        message = f"{name} {moves} on the three finest grids, so no order can be observed"
        return verdict(True, message, value=change, tolerance=tolerance)
    if found.behaviour == "identical":
        message = f"the GCI of {name} is 0, as it is identical on the two finest grids: no order shows"
        return verdict(True, message, value=0.0, tolerance=tolerance)
    if series.exact == 0 and _approaches(series, 0):
        return verdict(
            True, f"{name} falls towards its exact value of 0, where a relative GCI has no meaning"
        )
    if found.behaviour == "divergent" and change <= tolerance and np.prod(np.sign(np.diff(finest))) < 0:
        message = (
            f"{name} oscillates without dying down, by {number(change)} of its size "
            f"(limit {number(tolerance)}), so it has no GCI; add a finer grid"
        )
        return Check(Status.WARN, message, value=change, tolerance=tolerance)
    if found.behaviour == "divergent":
        fine, coarse = (f"{step:+.3g}" for step in -np.diff(finest))
        message = f"{name} diverges: refining changes it by {coarse} and then by {fine}, so it has no GCI"
        return verdict(False, message, value=found.gci_fine, tolerance=tolerance)
    if found.behaviour == "oscillatory":
        message = (
            f"{name} oscillates as the grid is refined, so its GCI of {number(found.gci_fine)} "
            f"(limit {number(tolerance)}) is only a guide; add a finer grid"
        )
        return Check(Status.WARN, message, value=found.gci_fine, tolerance=tolerance)
    if series.exact is None and abs(found.extrapolated) < 0.05 * abs(finest[0]):
        return not_run(
            f"{name} extrapolates to about 0, where a relative GCI has no meaning; "
            "if 0 is right, declare it under `exact`"
        )
    detail = f"it is {finest[0]:.6g} on the finest grid, and extrapolates to {found.extrapolated:.6g}"
    return judge(f"the fine-grid GCI of {name}", found.gci_fine, tolerance, detail=detail)


def _approaches(series: Series, exact: float) -> bool:
    """Whether the error falls from each of the three finest grids to the next."""
    errors, h = np.abs(series.values[:3] - exact), series.h[:3]
    return bool((errors[:-1] <= errors[1:] * (h[:-1] / h[1:]) ** _LEAST_ORDER).all())


def _consistency(target: StudyTarget, name: str) -> Check:
    """With no formal order to hold it to, a quantity must still come near its exact value."""
    series = target.series(name, least=2)
    assert series.exact is not None
    if _approaches(series, series.exact):
        return verdict(True, f"{name} approaches its exact value of {series.exact:.6g}")
    finest = float(series.values[0])
    return judge(
        f"{name} is {finest:.6g}, and does not approach the exact {series.exact:.6g}: the relative error",
        abs(finest - series.exact) / (abs(series.exact) or float(np.abs(series.values).max())),
        target.tolerance("gci"),
    )


def _order(target: StudyTarget, name: str, formal: float) -> Check:
    from pinneapple_check.verification.convergence import observed_orders, order_of_changes

    series = target.series(name, least=2 if name in target.exact else 3)
    if series.exact is None:
        h, errors, blur = series.h[:-1], np.abs(np.diff(series.values)), 2 * series.rounding
    else:
        h, errors, blur = series.h, np.abs(series.values - series.exact), series.rounding
    first = int(np.argmax(errors > blur))  # finer grids have reached the last stored digit
    if len(clear := errors[first : first + 2]) < 2 or clear.min() <= blur:
        raise CannotJudge(
            f"{name} changes too little to show an order; store more digits, or use coarser grids",
            Reason.UNDER_RESOLVED,
        )
    best = clear + np.array([-blur, blur])
    if series.exact is None:
        r21, r32 = series.h[first + 1 : first + 3] / series.h[first : first + 2]
        if np.prod(np.sign(np.diff(series.values[first : first + 3]))) < 0:
            raise CannotJudge(
                f"{name} oscillates, so it shows no order; add a finer grid, or declare `exact`",
                Reason.UNDER_RESOLVED,
            )
        observed, at_best = (order_of_changes(fine, coarse, r21, r32) for fine, coarse in (clear, best))
    else:
        observed, at_best = (float(observed_orders(pair, h[first : first + 2])[0]) for pair in (clear, best))
    h, errors = h[errors > 0][:_MOST_GRIDS_DRAWN], errors[errors > 0][:_MOST_GRIDS_DRAWN]
    measure = "change to the next grid" if series.exact is None else "error"
    curves = [
        Curve(measure, h.tolist(), errors.tolist(), "dots"),
        Curve(f"order {formal:g}", h.tolist(), (errors[-1] * (h / h[-1]) ** formal).tolist(), "dashed"),
    ]
    return judge(
        f"{name} converges at order {observed:.2f} against a formal {formal:g}: the relative shortfall",
        max(formal - observed, 0) / formal,
        target.tolerance("order"),
        noise=(at_best - observed) / formal,
        remedy="store the values with more digits",
        evidence={"observed_order": observed, "formal_order": formal},
        figure=Figure(f"Order of {name}", target.h_label, measure, curves, log_x=True, log_y=True),
    )


def _convergence_figure(series: Series, found: Convergence, h_label: str) -> Figure:
    h, values = series.h[:_MOST_GRIDS_DRAWN], series.values[:_MOST_GRIDS_DRAWN]
    curves, marks = [Curve("computed", h.tolist(), values.tolist(), "dots")], []
    if found.behaviour == "monotonic":
        line = np.linspace(0, h[2], 41)
        fit = found.extrapolated + (values[2] - found.extrapolated) * (line / h[2]) ** found.order
        curves.append(Curve(f"order {found.order:.2f}", line.tolist(), fit.tolist()))
        marks.append(Mark("extrapolated", 0.0, found.extrapolated))
    if series.exact is not None:
        curves.append(Curve("exact", [0.0, float(h[-1])], [series.exact] * 2, "dashed"))
    return Figure(f"Grid convergence of {series.name}", h_label, series.name, curves, marks=marks)
