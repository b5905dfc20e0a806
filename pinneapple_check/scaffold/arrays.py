"""What the arrays of a training file show of a model: a potential, a time stepper or an operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.readers.tables import Table
from pinneapple_check.targets.trajectories import frame_times

_STEPPED = ("{}_next", "next_{}", "{}_new")
_SEAM = 3
"""A periodic field bends across its ends by no more than this many times what it does elsewhere."""


class Potential(NamedTuple):
    positions: str
    energy: str
    forces: str | None
    numbers: str | None
    cell: str | None


class Axis(NamedTuple):
    stored: str | None
    """The array of its positions."""
    periodic: bool


class Arrays(NamedTuple):
    potential: Potential | None = None
    grid: Mapping[str, Axis] = {}
    feed: Mapping[str, str] = {}
    dt: float | None = None
    steps: int = 20
    shared: Sequence[str] = ()
    """The arrays that are neither inputs nor outputs."""

    @property
    def outputs(self) -> list[str]:
        return list(filter(None, self.potential[1:3])) if self.potential else list(self.feed.values())


def arrays_of(table: Table, inputs: Sequence[str], outputs: Sequence[str]) -> Arrays:
    """`inputs` are the columns that the model is known to take, and `outputs` its names for what it gives."""
    fields = {
        name: each for name, each in table.columns.items() if each.ndim > 1 and name not in table.curves
    }
    if not fields:
        return Arrays()
    lengths = {length for each in fields.values() for length in each.shape[1:]}
    lines = {
        axis: stored
        for axis in "txyz"
        if (stored := table.find(axis) or (table.find("time") if axis == "t" else None))
        and table.columns[stored].shape in {(length,) for length in lengths}
        and (np.diff(table.columns[stored]) > 0).all()
    }
    shared = [
        name for name, each in table.columns.items() if len(each) != table.rows or name in lines.values()
    ]
    if potential := _potential(table, [*inputs, *outputs]):
        return Arrays(potential, shared=shared)
    forms = ((name, table.find(form.format(name))) for name in fields for form in _STEPPED)
    found = Arrays(feed={name: output for name, output in forms if output}, shared=shared)
    sample = fields[next(iter(found.feed))] if found.feed else max(fields.values(), key=np.ndim)
    clocks = [frame_times(table, name) for name in fields]
    if found.feed and (step := table.find("dt")) in shared:
        found = found._replace(dt=float(table.columns[step].flat[0]))
    elif not found.feed and (times := clocks[0]) is not None and all(each is not None for each in clocks):
        # A history that is no input, or is one of a single number, is an answer and no state.
        is_state = sample.ndim > 2 and fields.keys() <= set(inputs or fields)
        if is_state and np.allclose(np.diff(times), times[1] - times[0], rtol=1e-3, atol=0):
            feed = {name: f"{name}_next" for name in fields}
            found = found._replace(feed=feed, dt=float(times[1] - times[0]), steps=len(times) - 1)
            sample = sample[:, 0]
    if found.feed:
        lines.pop("t", None)
    return found._replace(grid=_grid(table, sample, lines, guess=bool(found.feed)))


def _potential(table: Table, own: Sequence[str]) -> Potential | None:
    """By the model's `own` names, where it has any."""
    names = {table.find(name): name for name in own}
    stored = (table.atomic.get(role) for role in Potential._fields)
    return Potential._make(each and names.get(each, each) for each in stored) if table.atomic else None


def _grid(table: Table, sample: Floats, lines: Mapping[str, str], guess: bool) -> dict[str, Axis]:
    """In the order of the field's axes. A rollout needs one even where no positions are stored."""
    left, grid = dict(lines), {}
    for at, length in enumerate(sample.shape[1:], 1):
        if axis := next((axis for axis, own in left.items() if len(table.columns[own]) == length), None):
            grid[axis] = Axis(left.pop(axis), axis != "t" and _is_periodic(sample, at))
    if guess and not grid:
        long = (at for at, length in enumerate(sample.shape[1:], 1) if length > 3)
        grid = {axis: Axis(None, _is_periodic(sample, at)) for axis, at in zip("xyz", long, strict=False)}
    return grid


def _is_periodic(sample: Floats, axis: int) -> bool:
    """Its ends differ from sample to sample and from each other, and join as smoothly as any neighbours."""
    values = np.moveaxis(sample[:64], axis, 0)
    bends = np.square(np.roll(values, 1, 0) - 2 * values + np.roll(values, -1, 0))
    if len(values) < 4 or np.allclose(values[0], values[-1], atol=1e-6 * np.ptp(values), rtol=0):
        return False
    is_free = values[0].std() > values[len(values) // 2].std() / 2
    return bool(is_free and bends[[0, -1]].mean() <= _SEAM**2 * bends[1:-1].mean())
