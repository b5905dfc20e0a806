"""Every run imports this module, so it imports nothing heavy."""

import numpy as np

from pinneapple_check.records import judge, not_run
from pinneapple_check.rules import rule


@rule("EX101", "sawtooth", on=["result"], tolerances={"sawtooth": 0.01}, decisive=True)
def sawtooth(target):
    """A profile zigzags from one grid point to the next.

    Detects: Three steps in a row that alternate in sign. The measure is the smallest of the three, where
    that is largest, over the field's range.

    Assumes: A scalar field along one axis, with no real feature as short as two cells.

    Cannot see: A single overshoot, or wiggles on a slope that is steeper than they are.

    Method: The signs of first differences.

    Fix: Refine the grid until the cell Peclet number is under 2, or use an upwind scheme.
    """
    for frame in target.frames():
        for name, field in frame.fields.items():
            if len(frame.geometry.axes) != 1 or field.components != 1:
                continue
            values = field.values
            if len(values) < 4:
                yield not_run(f"{name} has under four points: store more", subject=name)
                continue
            steps = np.lib.stride_tricks.sliding_window_view(np.diff(values), 3)
            alternates = (steps[:, :-1] * steps[:, 1:] < 0).all(axis=1)
            teeth = alternates * np.abs(steps).min(axis=1) / (np.ptp(values) or 1)
            ((axis, position),) = frame.geometry.place(field.on, int(teeth.argmax()) + 1).items()
            yield judge(
                f"the sawtooth in {name}",
                teeth.max(),
                target.tolerance("sawtooth"),
                detail=f"worst at {axis} = {position:g}",
                subject=name,
            )
