"""Stored trajectories as the table of single steps that a time stepper was trained on."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.errors import DeclarationError
from pinneapple_check.readers.tables import Table
from pinneapple_check.readers.variables import Variable


def frame_times(table: Table, name: str) -> Floats | None:
    """The table's times, if they count the second axis of this column."""
    clock = table.find("t") or table.find("time") or table.find("times")
    column, times = table.columns[name], table.columns.get(clock or "")
    if times is None or times.shape != column.shape[1:2] or len(times) < 2:
        return None
    return times if (np.diff(times) > 0).all() else None


def as_steps(table: Table, feed: Mapping[str, str], dt: float) -> Table:
    """Each frame beside the one `dt` later. A table that has the fed outputs is one of steps already."""
    states = {table.find(name) or "": output for name, output in feed.items()}
    if "" in states or any(map(table.find, feed.values())):
        return table
    clocks = [frame_times(table, name) for name in states]
    if (times := clocks[0]) is None or any(each is None for each in clocks):
        return table
    gaps = (times[stride:] - times[:-stride] for stride in range(1, len(times)))
    count = next((len(each) for each in gaps if np.allclose(each, dt, rtol=1e-3, atol=0)), 0)
    if not count:
        raise DeclarationError(
            f"the stored frames are {times[1] - times[0]:g} apart, and a step takes {dt:g}: correct `dt`",
            ("rollout",),
        )
    steps = []
    for name, column in table.columns.items():
        if name in states:
            pair = {name: column[:, :count], states[name]: column[:, -count:]}
            columns = {own: each.reshape(-1, *column.shape[2:]) for own, each in pair.items()}
        elif frame_times(table, name) is not None:
            columns = {name: column[:, :count].reshape(-1, *column.shape[2:])}
        elif len(column) == table.rows and column is not times:
            columns = {name: column.repeat(count, axis=0)}
        else:
            continue
        steps += [Variable.of(own, each, unit=table.units.get(name)) for own, each in columns.items()]
    return Table(steps, table.path)
