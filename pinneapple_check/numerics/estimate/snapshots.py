"""Time derivatives from stored frames.

Snapshots are not time steps, and the solver's scheme is unknown. So the equation is integrated between
frames by each of several rules, and the one that fits the whole series best is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.interface import Array

THETA_RULES = ("forward Euler", "the trapezoid rule", "backward Euler")
_FEWEST_STRIDES = 4
_SCATTER = 7919
"""A prime, so that its multiples fall anywhere in a stride."""


class Stencil(NamedTuple):
    """The weights on `frames`: `slope` for what a storage term holds, and `mean` for every other term."""

    rule: str
    frames: tuple[Any, ...]
    slope: Sequence[float]
    mean: Sequence[float]
    curvature: Sequence[float] = ()
    """In place of `slope`, for a second derivative."""


def steps(times: Sequence[float | None], selected: Sequence[int], order: int) -> list[list[Stencil]]:
    """For each stretch of time to judge, the rules that apply to it, the most accurate first."""
    known = np.array(times, float)
    return [rules(known, tuple(frames), order) for frames in stretches(known, selected, order).tolist()]


def stretches(known: Array, selected: Sequence[int], order: int) -> Array:
    """A row of frames for each."""
    if order == 0:
        return np.reshape(selected, (-1, 1))
    if order > 2:
        raise CannotJudge(
            "stored frames give two time derivatives at most; store the rate as a field", Reason.UNSUPPORTED
        )
    if len(known) <= order or not np.isfinite(known).all():
        raise CannotJudge(f"the time derivative needs {order + 1} frames with their times; store more frames")
    width = min(3, len(known))
    frames = np.unique(np.maximum(np.add(selected, 1), width))[:, None] + np.arange(-width, 0)
    if not len(ordered := frames[(np.diff(known[frames]) > 0).all(axis=1)]):
        raise CannotJudge("the times of the frames do not increase; store each frame with its own time")
    return np.asarray(ordered)


def followed(
    times: Sequence[float | None], most: int, read: Callable[[int], Array], tolerance: float
) -> Sequence[int]:
    """The frames to march through, up to the last and as far back as `most` steps can go.

    Frames are skipped only where the rate of one step, picked at random, is that of the whole stride.
    """
    known, last = np.array(times, float), len(times) - 1
    stride = -(-last // most) if most >= _FEWEST_STRIDES else 1
    while stride > 1:
        frames = np.arange(last, -1, -stride)[: most + 1]
        probes = frames[1:] + np.arange(len(frames) - 1) * _SCATTER % stride
        ends, before, after = (np.array([read(i) for i in f.tolist()]) for f in (frames, probes, probes + 1))
        shares = -np.diff(known[frames]) / (known[probes + 1] - known[probes])
        missed = np.abs(shares[:, None, None] * (after - before) + np.diff(ends, axis=0)).max(axis=(1, 2))
        if (count := int(np.cumprod(missed <= tolerance / 2 * np.ptp(ends)).sum())) > most / 4:
            return frames[count::-1].tolist()  # type: ignore[no-any-return]
        stride //= 4
    return range(last + 1)[-most - 1 :]


def rules(known: Array, frames: tuple[Any, ...], order: int) -> list[Stencil]:
    """Where each of `frames` is a slice, for as many stretches, a weight is a number or one for each."""
    if order == 0:
        return [Stencil("", frames, [0.0], [1.0])]
    a, b = known[frames[1]] - known[frames[0]], known[frames[-1]] - known[frames[-2]]
    if len(frames) == 2:
        means = {"the trapezoid rule": [0.5, 0.5], "backward Euler": [0, 1.0], "forward Euler": [1.0, 0]}
        return [Stencil(rule, frames, [-1 / a, 1 / a], mean) for rule, mean in means.items()]
    span = a + b
    curvature = [2 / (a * span), -2 / (a * b), 2 / (b * span)]
    slope = [-1 / span, 0.0, 1 / span]
    if order == 2:
        first, last = (a * a + a * b - b * b) / (6 * a * span), (b * b + a * b - a * a) / (6 * b * span)
        means = {
            "Numerov's rule": [first, 1 - first - last, last],
            "central differences": [0, 1.0, 0],
            "Newmark's rule": [0.25, 0.5, 0.25],
        }
    else:
        first, last = (2 - b / a) / 6, (2 - a / b) / 6
        means = {
            "Simpson's rule": [first, 1 - first - last, last],
            "the trapezoid rule": [a / span / 2, 0.5, b / span / 2],
            "backward Euler": [0, a / span, b / span],
            "forward Euler": [a / span, b / span, 0],
            "central differences": [0, 1.0, 0],
        }
    return [Stencil(rule, frames, slope, mean, curvature) for rule, mean in means.items()]
