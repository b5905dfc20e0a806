"""Fields in memory on a mesh or a cloud."""

import numpy as np

from pinneapple_check.fields.result import Field, Frame, Result


def frame(geometry, time=None, **fields):
    """A field that is not as long as the points lies on the cells."""
    stored = {
        name: Field.of(
            name,
            values,
            on="points" if len(values) == len(geometry.points) else "cells",
            components=values.shape[1] if values.ndim > 1 else 1,
        )
        for name, values in fields.items()
    }
    return Frame(geometry, stored, time)


def result(geometry, **fields):
    return Result([frame(geometry, **fields)], [None], [0])


def wave(points):
    """lap(u) = -6.25 u in two dimensions."""
    return np.sin(points @ [2.0, 1.5, 1.0][: points.shape[1]] + 0.3)
