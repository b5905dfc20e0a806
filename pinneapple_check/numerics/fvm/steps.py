"""The rate of change of a field, as far as the written times give it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason, Unreadable
from pinneapple_check.fields.polymesh_solver import SolvedFrame, Step
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.numerics.interface import Array

STATIONARY = 1e-2
"""A run is stationary when a field has changed by under this share of its scale since the last write."""


def remedy(step: Step) -> str:
    return f"run three more steps with `{step.every_step}` in system/controlDict"


class UnknownRate(CannotJudge):
    """The written times do not give a time derivative."""


class Rate(NamedTuple):
    at: Callable[[slice], Array]
    """`(components, cells)`."""
    step: float | None
    """The solver's time step, if this is its own derivative and not a mean between two writes."""
    interval: float
    """Between the values that were differenced."""
    error: Callable[[slice], Array] | None = None
    """What `at` may be off by, where it is an estimate from times that are far apart."""


def rate(frames: Sequence[Frame], index: int, name: str) -> Rate:
    now = frames[index]
    assert isinstance(now, SolvedFrame)
    field, scheme = now.known(name), now.solver.scheme("ddtSchemes", f"ddt({name})")
    before = _earlier(frames, index, name)
    if before is None and index and getattr(frames[index - 1], "step", now.step).initial:
        raise UnknownRate(f"the run is unsteady, and has written only this time; {remedy(now.step)}")
    if before is None:
        raise UnknownRate(
            f"the run is unsteady, and no earlier time holds {name} on this mesh; {remedy(now.step)}"
        )
    old = before.known(name)
    kind, step = " ".join(word for word in scheme.words if word != "bounded"), now.step.size
    if _adjacent(before, now) and step:
        if kind == "Euler" or (kind == "backward" and now.step.number == 1):
            return Rate(_combination([(1 / step, field, old)]), step, step)
        if kind == "backward" and (older := _older(frames, index - 1, name)) and (last := before.step.size):
            newer, earlier = (2 * step + last) / (step * (step + last)), -step / (last * (step + last))
            return Rate(_combination([(newer, field, old), (earlier, old, older)]), step, step)
    if max(abs(field.read(rows) - old.read(rows)).max() for rows in field.slabs()) > STATIONARY * field.scale:
        if kind not in ("Euler", "backward"):
            raise UnknownRate(
                f"{name} is still changing, and the checker reproduces the time schemes Euler and backward, "
                f"not '{scheme}'; run to a steady state, or use one of those",
                Reason.UNSUPPORTED,
            )
        raise still_changing(name, now.step)
    assert now.time is not None and before.time is not None
    return Rate(_combination([(1 / (now.time - before.time), field, old)]), None, now.time - before.time)


def estimates(frames: Sequence[Frame], index: int, name: str) -> Iterator[Rate]:
    """Where the times are far apart: the mean rate, which may be off by all of it, and then that rate carried
    on from the interval before, which may be off by their difference."""
    now, before = frames[index], _earlier(frames, index, name)
    if before is None or before.step.initial:  # the start is often a jolt
        return
    assert isinstance(now, SolvedFrame) and now.time is not None and before.time is not None
    field, old, interval = now.known(name), before.known(name), now.time - before.time
    mean = _combination([(1 / interval, field, old)])
    yield Rate(mean, None, interval, mean)
    if (first := _earlier(frames, index - 1, name)) and not first.step.initial:
        assert first.time is not None
        earlier, older = before.time - first.time, first.known(name)
        reach = interval / (interval + earlier)
        at = _combination([((1 + reach) / interval, field, old), (-reach / earlier, old, older)])
        yield Rate(at, None, interval, _combination([(1 / interval, field, old), (-1 / earlier, old, older)]))


def still_changing(name: str, step: Step) -> UnknownRate:
    return UnknownRate(
        f"{name} is still changing, and the written times are too far apart to give its rate; "
        + remedy(step),
        Reason.UNDER_RESOLVED,
    )


def _earlier(frames: Sequence[Frame], index: int, name: str) -> SolvedFrame | None:
    """The frame before, if it has this field. Initial conditions may hold code, which is no fault."""
    if index == 0:
        return None
    now, before = frames[index], frames[index - 1]
    assert isinstance(before, SolvedFrame) and isinstance(now, SolvedFrame)
    try:
        if not before.has(name) or before.known(name).shape != now.known(name).shape:
            return None
        before.known(name).read(slice(0))
        return before
    except (Unreadable, CannotJudge):
        if before.step.initial:
            return None
        raise


def _older(frames: Sequence[Frame], index: int, name: str) -> Field | None:
    """The field one step before this frame. Under a second-order scheme the solver writes it as `name_0`."""
    now = frames[index]
    assert isinstance(now, SolvedFrame)
    if f"{name}_0" in now.fields and now.fields[f"{name}_0"].shape == now.known(name).shape:
        return now.fields[f"{name}_0"]
    before = _earlier(frames, index, name)
    return before.known(name) if before and _adjacent(before, now) else None


def _adjacent(before: SolvedFrame, now: SolvedFrame) -> bool:
    return before.step.number is not None and now.step.number == before.step.number + 1


def _combination(differences: list[tuple[float, Field, Field]]) -> Callable[[slice], Array]:
    def at(cells: slice) -> Array:
        total = sum(
            weight * np.subtract(new.read(cells), old.read(cells), dtype=float)
            for weight, new, old in differences
        )
        return np.atleast_2d(np.transpose(total))

    return at
