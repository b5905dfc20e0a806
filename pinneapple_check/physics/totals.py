"""The drift of a conserved total."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.expressions import Call, Expression
from pinneapple_check.numerics.interface import Array, Calculus


class Totals(NamedTuple):
    times: Array
    values: Array
    """`(quadratures, times)`."""
    uncertainty: Array
    size: float
    """The integral of the absolute value at the first time."""


class TotalDrift(NamedTuple):
    value: float
    uncertainty: float
    times: Array
    found: Array
    expected: Array


def totals(calculus: Calculus, density: Expression, frames: Sequence[int]) -> Totals:
    return Totals(
        np.array([calculus.times[frame] for frame in frames], float),
        *calculus.integrals(density, frames),
        calculus.integral(Call("abs", (density,)), frames[0]).value,
    )


def drift(total: Totals, outflow: Array | None = None) -> TotalDrift:
    """By the quadratures in space and time that fit best, since the solver's own are unknown."""
    lost, uncertainty = np.zeros((1, len(total.times))), total.uncertainty + total.uncertainty[0]
    if outflow is not None:
        lost, error = _carried(total.times, outflow)
        uncertainty = uncertainty + error
    errors = np.abs((total.values - total.values[:, :1])[:, None] + lost).max(axis=2)
    space, time = np.unravel_index(np.argmin(errors), errors.shape)
    found, expected = total.values[space], total.values[space, 0] - lost[time]
    worst = int(np.argmax(np.abs(found - expected)))
    size = total.size or float(np.abs([found, expected]).max()) or 1.0  # a vessel may start empty
    return TotalDrift(
        float(errors[space, time]) / size, float(uncertainty[worst]) / size, total.times, found, expected
    )


def _carried(times: Array, outflow: Array) -> tuple[Array, Array]:
    """What has left by each time, by three rules, and its error. `outflow` may have even steps in between."""
    parts = (len(outflow) - 1) // (len(times) - 1)
    gaps = np.repeat(np.diff(times) / parts, parts)
    rates = np.array([(outflow[1:] + outflow[:-1]) / 2, outflow[1:], outflow[:-1]])
    lost = np.pad(np.cumsum(rates * gaps, axis=1), ((0, 0), (1, 0)))
    # The trapezoid rule errs by h³ f'' / 12 in each interval.
    bends = np.pad(np.abs(np.diff(outflow, 2)), (1, 0), "edge") if len(gaps) > 1 else np.abs(np.diff(outflow))
    return lost[:, ::parts], np.pad(np.cumsum(bends * gaps / 6), (1, 0))[::parts]
