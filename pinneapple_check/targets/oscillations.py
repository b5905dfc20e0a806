"""Monitors that oscillate. Two sound runs drift apart in phase, so means and amplitudes are compared."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.history import AMPLITUDE, Series, outcome
from pinneapple_check.fields.result import Result
from pinneapple_check.readers.names import find_name

STILL = 1e-3
"""An amplitude under this share of the mean is a solver's noise."""


def mean_and_amplitude(result: Result, name: str) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Of each component of a history, or of the monitor of a case."""
    if stored := find_name(name, result.history):
        times, values = np.array(result.times, float), result.history[stored].values
        with np.errstate(all="ignore"):
            pairs = [outcome(Series(name, times, column)) for column in values.reshape(len(times), -1).T]
        return np.array(pairs)[:, 0], np.array(pairs)[:, 1]
    mean, amplitude = (find_name(each, result.quantities) for each in (name, name + AMPLITUDE))
    if not (mean and amplitude):
        return None
    return np.array([result.quantities[mean].value]), np.array([result.quantities[amplitude].value])


def is_oscillating(result: Result, name: str) -> bool:
    found = mean_and_amplitude(result, name)
    return bool(found and found[1].max() > STILL * abs(found[0]).max())


def is_monitor(result: Result, name: str) -> bool:
    if stored := find_name(name, result.history):
        return result.history[stored].meaning == "monitor"
    return bool(find_name(name + AMPLITUDE, result.quantities))
