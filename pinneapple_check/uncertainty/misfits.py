"""Errors that no fit leaves on its own training table, however rough it is or however noisy the table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.uncertainty.skill import STANDARD_ERRORS, left_out_errors, variation

_DOMINANT = 3
"""A penalty or a shallow tree drops an input only while it leaves as much undone in those that it keeps."""


class Bias(NamedTuple):
    """Each is a share of the output's variation, and 0 where chance or some usual loss would explain it."""

    level: float
    """How far the answers lie above the known values, or if negative below."""
    swing: float
    """How much further they swing. A penalty makes them swing less, so that is no bias."""


def _scales(known: Floats, found: Floats) -> list[tuple[Floats, Floats]]:
    """As they are and, where they can be, as logarithms, which no heavy tail dominates."""
    is_positive = (known > 0).all() and (found > 0).all()
    return [(known, found), *([(np.log(known), np.log(found))] if is_positive else [])]


def bias(known: Floats, found: Floats) -> Bias:
    """A loss centres the errors in their mean, their median or their logarithms: the least bias counts."""
    each = [_bias(known, found, centre, centre(np.abs(known))) for centre in (np.mean, np.median)]
    each += [_bias(*logarithms, np.mean, 1.0) for logarithms in _scales(known, found)[1:]]
    sizes, chances = np.nan_to_num(each).transpose(1, 2, 0)
    levels, swings = sizes * (np.abs(sizes) > STANDARD_ERRORS * chances).any(axis=1, keepdims=True)
    return Bias(float(np.clip(0, levels.min(), levels.max())), max(float(swings.min()), 0.0))


def _bias(known: Floats, found: Floats, centre: Callable[[Floats], Any], usual: Any) -> Floats:
    """The level and the swing, and then their standard errors.

    A heavy tail makes the variation larger than the `usual` value, which is then the scale.
    """
    wanted, given = ((each - each.mean(axis=0)).ravel() for each in (known, found))
    errors = (given - wanted)[np.argsort(given)]
    chance = 1.5 * centre(np.abs(errors - centre(errors))) / np.sqrt(len(known))
    if centre is np.mean:
        rise, span, doubt = np.mean((given - wanted) * given) / (given.std() or np.inf), wanted.std(), chance
    else:  # Tukey's resistant line, through the lowest and the highest third
        third, doubt = wanted.size // 3, np.sqrt(6) * chance
        rise, span = (centre(each[-third:]) - centre(each[:third]) for each in (errors, np.sort(wanted)))
    scales = [min(variation(known), usual or np.inf), span or np.inf]
    return np.asarray(np.array([[centre(found - known), rise], [chance, doubt]]) / scales)


def rescaled(known: Floats, found: Floats) -> Floats:
    """The answers with the one factor and one offset that fit best."""
    given = found - found.mean()
    factor = np.vdot(given, known) / (np.vdot(given, given) or np.inf)
    return np.asarray(known.mean() + factor * given)


def unused_effect(
    used: Mapping[str, Floats], unused: Mapping[str, Floats], known: Floats, found: Floats
) -> float:
    """The share of the variation that `unused` explains, where that is most of what the errors can teach."""
    effects = [0.0]
    for wanted, given in _scales(known, found):
        before, after = (left_out_errors(inputs, wanted - given) for inputs in (used, {**unused, **used}))
        gains, elsewhere = before - after, variation(wanted - given) ** 2 - before.mean()
        if gains.mean() > max(STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)), _DOMINANT * elsewhere):
            effects.append(float(np.sqrt(gains.mean())) / variation(wanted))
    return max(effects)
