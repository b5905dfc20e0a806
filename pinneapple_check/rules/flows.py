"""PC208, PC505, PC753 and PC754: whether the domain, model, wall mesh and time step suit the solved flow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.records import Check, judge, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import bound_problem, solver_of

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_solver import Solver
    from pinneapple_check.numerics.fvm.snapshot import Snapshot
    from pinneapple_check.targets.result import ResultTarget

SUBLAYER, BEYOND_THE_LAYER = 5.0, 2e4
"""The y+ at which the viscous sublayer ends, and that which no logarithmic layer reaches."""
PART = 1 / 3
"""Of a wall's area. On less, the shear may vanish where a sound flow stagnates or separates."""


def _flow(target: ResultTarget) -> tuple[Solver, Snapshot] | None:
    """The judged frame of a finite-volume solver, if it has a finite velocity."""
    solver = solver_of(target)
    if solver is None or "U" not in target.fields:
        return None
    velocity = target.fields["U"]
    if (velocity.on, velocity.components) != ("cells", 3) or not target.is_sound("U"):
        return None
    from pinneapple_check.numerics.fvm import VolumeCalculus
    from pinneapple_check.numerics.terms import Variable

    calculus = bound_problem(target).calculus([Variable("U", "U")])
    assert isinstance(calculus, VolumeCalculus)
    return solver, calculus.snapshot(target.result.selected[-1])


def _setting(snapshot: Snapshot, name: str, patch: Any) -> Any:
    field: Any = snapshot.frame.fields[name]
    return field.locate_setting(patch) or field.conditions[patch.name].location


@rule(
    "PC208",
    "outlet-backflow",
    on=["result"],
    severity="warning",
    tolerances=["backflow"],
    claim=claims.RuleClaim(claims.SOLUTION, "Nothing flows in through an outlet"),
    names_cure=True,
)
def outlet_backflow(target: ResultTarget) -> Iterator[Check]:
    """Flow comes in through an outlet.

    Detects: An outlet that cuts a recirculation, where the pressure is fixed and nothing says what flows in.
    The measure is the inflow over the outflow of that patch.

    Assumes: A finite-volume case with its face fluxes and no free surface, under which waves go both ways.

    Cannot see: An outlet that is too near and has no backflow, or whose condition provides for one.

    Method: The solver's fluxes on the patch are summed by their sign.

    Fix: Move the outlet downstream. `inletOutlet` keeps such a run stable, but does not make it right.
    """
    if not (flow := _flow(target)) or flow[0].gravity is not None or not flow[0].solves_flow:
        return
    from pinneapple_check.numerics.fvm.regime import open_outlets

    for patch, share, faces in open_outlets(flow[1]):
        yield judge(
            f"the backflow through {patch.name}, over its outflow,",
            share,
            target.tolerance("backflow"),
            detail=f"{faces:,} of its {patch.size:,} faces let flow in; move the outlet downstream",
            subject=patch.name,
            location=_setting(flow[1], "U", patch),
        )


@rule(
    "PC505",
    "wrong-regime",
    on=["result"],
    severity="warning",
    critical=True,
    claim=claims.RuleClaim(claims.SOLUTION, "Its model suits the flow"),
    names_cure=True,
)
def wrong_regime(target: ResultTarget) -> Iterator[Check]:
    """The model does not suit the flow.

    Detects: A laminar run of one phase whose Reynolds number is over 1e4 in a duct, or over 5e5 past a body
    or along one wall. The measure is that number, from the mean speed of an inlet and its width, or the
    extent of the walls. A flow that was solved with its turbulence model switched off.

    Assumes: A finite-volume case with an inlet and a wall, which is not meant as a direct simulation.

    Cannot see: Transition below these numbers, flow that is driven by buoyancy, a lid or a force, and a
    turbulence model on a laminar flow.

    Method: The usual limits of transition for a pipe and a flat plate, the first with a margin of four.

    Fix: Check the viscosity and the unit of the mesh. If they are right, choose a turbulence model.
    """
    solver = solver_of(target)
    if solver and solver.frozen_turbulence and target.case:
        flaws = target.case.flaws(target.geometry) if "PC207" in target.session.rules else None
        if all(each.subject != "turbulence" for each in flaws or ()):
            message = "the turbulence is off, so the eddy viscosity is not that of this flow; switch it on"
            yield verdict(False, message, subject="turbulence", location=solver.locations.get("model"))
    if not solver or solver.turbulent or solver.gravity is not None or not solver.solves_flow:
        return
    if solver.other_mass or not (flow := _flow(target)):
        return
    from pinneapple_check.numerics.fvm.regime import TRANSITION, inflows

    if worst := max(inflows(flow[1]), key=lambda x: x.reynolds / TRANSITION[x.is_internal], default=None):
        yield judge(
            "the Reynolds number of this laminar run",
            worst.reynolds,
            TRANSITION[worst.is_internal],
            detail=f"at {number(worst.speed)} m/s through {worst.patch.name} and a length of "
            f"{number(worst.length)} m, the flow is turbulent; correct the viscosity or the mesh's unit, "
            "or choose a turbulence model",
            subject="laminar",
            location=solver.locations.get("model"),
        )


@rule(
    "PC753",
    "wall-resolution",
    on=["result"],
    severity="warning",
    judges=["y-plus"],
    critical=True,
    claim=claims.RESOLVED,
    names_cure=True,
)
def wall_resolution(target: ResultTarget) -> Iterator[Check]:
    """y+ does not suit the wall treatment.

    Detects: A wall whose y+, on average or on a third of its area, is under 5 with a model that needs the
    logarithmic layer, such as k-epsilon; over 5 with no wall function; over 20,000 with any; or outside a
    declared `y-plus`. The measure is the factor by which it is outside.

    Assumes: A finite-volume case with a Reynolds-averaged model, or a declared `y-plus`. The textbook's 30 to
    300 is no default, since sound cases go far beyond it.

    Cannot see: Under a third of a wall, as where the flow stagnates or separates.

    Method: y+ of each first cell, from the shear stress of the stored velocity and eddy viscosity.

    Fix: Change the height of the first cell by the factor given, or choose a wall treatment for any y+, such
    as k-omega SST with `nutUSpaldingWallFunction`.
    """
    declared, solver = target.spec.y_plus, solver_of(target)
    if not (declared or (solver and solver.averaged and "nut" in target.fields)):
        return
    from pinneapple_check.numerics.fvm.regime import area_quantiles, no_slip_walls, y_plus

    if not (flow := _flow(target)) or not (walls := no_slip_walls(flow[1])):
        if declared:
            raise CannotJudge("y+ needs a finite-volume case with a velocity and walls", Reason.UNSUPPORTED)
        return
    solver, snapshot = flow
    for patch in walls:
        values, areas = y_plus(snapshot, patch), snapshot.cells.sides[patch.name].size
        mean = float((values * areas).sum() / areas.sum())
        if not math.isfinite(mean):
            raise CannotJudge(f"y+ on {patch.name} is not finite; it needs a viscosity above 0")
        low, high, whose = (*declared, "`y-plus`") if declared else _suited(solver, snapshot, patch)
        least, most = area_quantiles(values, areas, [PART, 1 - PART])
        reading, level = f"the mean y+ on {patch.name} is {number(mean)}", mean
        if low <= mean <= high and not low <= least <= most <= high:
            level, beyond = (least, "less") if least < low else (most, "more")
            reading = f"y+ on a third of {patch.name} is {number(level)} or {beyond}"
        excess = max(
            low / level if level else math.inf if low and mean else 0.0, level / high if high else math.inf
        )
        side = f"under the {low:g}" if level < low else f"over the {high:g}"
        cure = f"make the first cell {'thicker' if level < low else 'thinner'}, or change the wall treatment"
        yield verdict(
            excess <= 1,
            f"{reading}, "
            + (f"which suits {whose}" if excess <= 1 else f"{side} that suits {whose}; {cure}"),
            subject=patch.name,
            value=excess,
            tolerance=1.0,
            location=target.locate("y-plus") if declared else _setting(snapshot, "nut", patch),
            evidence={"mean": mean, "min": values.min(), "max": values.max()},
        )


def _suited(solver: Solver, snapshot: Snapshot, patch: Any) -> tuple[float, float, str]:
    eddy: Any = snapshot.frame.fields["nut"]
    kind = eddy.conditions[patch.name].kind
    if "WallFunction" not in kind or "LowRe" in kind:
        return 0.0, SUBLAYER, "a wall with no wall function"
    if solver.needs_log_layer:
        return SUBLAYER, BEYOND_THE_LAYER, "a high-Reynolds model"
    return 0.0, BEYOND_THE_LAYER, "a wall function"


@rule(
    "PC754",
    "large-time-step",
    on=["result"],
    severity="warning",
    judges=["courant"],
    critical=True,
    claim=claims.RESOLVED,
    names_cure=True,
)
def large_time_step(target: ResultTarget) -> Iterator[Check]:
    """The Courant number is too high for the scheme.

    Detects: An unsteady run whose largest Courant number is over 10; over 1 with PISO, an explicit solver or
    an explicit phase fraction; or over a declared `courant`. Such steps damp the unsteadiness that the run is
    meant to show, while every residual stays small.

    Assumes: The run is meant to be accurate in time. Local time steps count as steady.

    Cannot see: A step that is too long for diffusion, waves or reactions. Without a log, any time but the
    judged one.

    Method: Half the sum of a cell's face fluxes, times the step, over its volume. From the log, the number
    that a quarter of the steps exceed, so that a rough start does not count.

    Fix: Shorten the step, or let the solver adjust it. If only a few small cells set the number, declare a
    higher `courant`.
    """
    declared, flow = target.spec.courant, _flow(target)
    if not flow or flow[0].steady or not (flow[0].solves_flow or flow[0].physics == "advection-diffusion"):
        if declared:
            raise CannotJudge("a Courant number needs an unsteady finite-volume flow", Reason.UNSUPPORTED)
        return
    import numpy as np

    from pinneapple_check.numerics.fvm.regime import courant
    from pinneapple_check.physics.findings import at

    (solver, snapshot), found = flow, []
    with np.errstate(all="ignore"):
        if (cells := courant(snapshot)) is not None:
            found.append(
                (float(cells.max()), f"it is{at(snapshot.mesh.place('cells', int(cells.argmax())))}")
            )
        if target.history and (logged := target.history.courant) and len(logged.values):
            found.append(
                (float(np.quantile(logged.values, 0.75)), "the log has that in a quarter of the steps")
            )
    if not found:
        raise CannotJudge("the Courant number is not known; keep the log, or phi and uniform/time")
    value, where = max(found)
    yield judge(
        "the largest Courant number",
        value,
        declared or solver.courant_limit,
        detail=f"{where}; shorten the time step",
        subject="time step",
        location=solver.locations.get("step"),
    )
