"""What the uncertainties of stored fields share: above all, what storing did to values and points."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.digits import binary_precision
from pinneapple_check.numerics.digits import TEXT, half_unit
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import Term, Variable

SAFETY = 2.5
"""On the change that a disturbance makes, which is only the leading term of the error."""
SINGULAR = 4 * SAFETY
"""The same beside a singularity, which has no leading term. It caps what the residual excuses."""
STEEPER = 8.0
"""A field bends at most so much more at a face than just inside. More is a fault in the face's own values."""
MARGIN = 1.2
"""On a residual that counts as uncertainty, so that it never outweighs itself."""
_FEWEST = 12
"""With fewer different values, or fewer uneven ones, round numbers may be exact."""
_LEVELS = 200
"""Values that take fewer even steps across their range may be a straight line on an even mesh."""


class Rounding(NamedTuple):
    """The largest relative errors."""

    fields: Mapping[Variable, float]
    coordinates: float

    @classmethod
    def of(cls, calculus: Stored, names: Iterable[Variable], frame: int, points: Array) -> Rounding:
        """A converter keeps the rounding of a text file and hides it, so the digits are counted too."""
        fields = {
            name: _precision(calculus.values(name, frame), calculus.precision(name, frame)) for name in names
        }
        # Mesh coordinates are often round in their own right, so they count as text only beside text.
        text = min(
            _as_text(points.ravel()), max((each for each in fields.values() if each > TEXT), default=0.0)
        )
        return cls(fields, max(binary_precision(points.dtype), text))

    def errors(self, name: Variable, values: Array, slopes: Array, points: Array) -> Array:
        """The most that each value is off by. `slopes` and `points` are `(axes, values)`."""
        moved = np.linalg.norm(slopes * half_unit(points, self.coordinates), axis=0)
        return np.asarray(half_unit(values, self.fields[name]) + moved)

    def largest(self, name: Variable, values: Array, points: Array, slopes: Callable[[], Array]) -> float:
        """The most that any value is off by. Slopes cost a pass, and matter only for coordinates in text."""
        extents = np.ptp(points, axis=0)[:, None]
        steep = np.maximum(np.abs(slopes()) if self.coordinates > TEXT else 0.0, np.ptp(values) / extents)
        return float(self.errors(name, values, steep, points.T).max())

    def on_face(self, name: Variable, places: Array, values: Array) -> Array:
        """The uncertainty of values on a face. A declared value is known only at the rounded places."""
        spans = np.ptp(places, axis=0)
        along = spans > 1e-3 * spans.max()
        moved = self.coordinates * (np.abs(places[:, along]) / spans[along]).sum(axis=1)
        swing = np.ptp(values, axis=-1, keepdims=True)
        return np.asarray(self.fields[name] * np.abs(values) + 2 * np.pi * swing * moved)


def hidden_rounding(lines: Sequence[Array], binary: float) -> float:
    """Half the last place, if a grid's values were rounded to decimals or digits, and perhaps scaled.

    `lines` are columns of values along each axis, and `binary` is the round-off of their type. A polynomial
    at round coordinates is round as well, but its sixth differences vanish.
    """
    values = np.concatenate([each[np.isfinite(each)][:: each.size // 1024 + 1] for each in lines])
    if len(set(values.tolist())) < _FEWEST:
        return 0.0
    steps = 10.0 ** np.arange(0, -9, -1)[:, None]
    whole = (np.abs(values - steps * np.round(values / steps)) <= 4 * binary).all(axis=1)
    decimals = steps[whole & (steps[:, 0] > 16 * binary)].max(initial=0.0) / 2
    digits = decimals or float(half_unit(np.abs(values).max(), _as_text(values, endings=5)))
    for half, each in product(sorted({digits, _step(values, binary) / 2} - {0.0}, reverse=True), lines):
        uneven = (np.abs(np.diff(each, 6, axis=0)) > half + 64 * binary).sum(axis=0)
        if uneven.max() >= max(_FEWEST, len(each) // 5):
            return float(half)
    return 0.0


def misplacement(coordinates: Array) -> float:
    """Half the last place of coordinates with five or six digits. Any with fewer are taken to have five."""
    return float(half_unit(np.abs(coordinates).max(), min(_as_text(coordinates), 5e-5)))


def by_row(terms: Sequence[Term]) -> Array:
    """The matrix that adds up the terms of each component."""
    rows = np.array([term.row if term.kind != "scale_only" else -1 for term in terms])
    return np.asarray(1.0 * (rows == np.arange(rows.max() + 1)[:, None]))


def _precision(values: Array, stored: float) -> float:
    found, sample = max(stored, _as_text(values, endings=5)), values[:: len(values) // 1024 + 1]
    largest = np.abs(sample := sample[np.isfinite(sample)]).max(initial=0.0)
    if not (step := _step(sample, stored * largest)) or step * _LEVELS > np.ptp(sample):
        return found
    return max(found, float(step / 2 / 10 ** np.floor(np.log10(largest))))


def _step(values: Array, round_off: float) -> float:
    """Of the largest values, if they lie on even steps, as rounded ones do in any unit. Else zero."""
    gaps = np.diff(np.sort(np.abs(values)))
    gaps = gaps[gaps > 4 * round_off]
    if len(gaps := gaps[-max(len(gaps) // 4, 2 * _FEWEST) :]) >= _FEWEST:
        for step in gaps.min() / np.arange(1, 9):
            slack = 4 * round_off * (1 + gaps / gaps.min())
            telling = slack < step / 8
            if telling.sum() >= _FEWEST and (np.abs(gaps - step * np.round(gaps / step)) <= slack).all():
                return float(step)
    return 0.0


def _as_text(values: Array, endings: int = 1) -> float:
    """The relative rounding of four to six digits, if a sample of the values has no more. Else zero.

    Values that are exact and round have fewer than `endings` different last digits.
    """
    sample = np.abs(values[:: len(values) // 256 + 1], dtype=float)
    sample = sample[np.isfinite(sample) & (sample > 1e-300)]
    leading = sample / 10 ** np.floor(np.log10(sample))
    for digits in (4, 5, 6):
        shifted = leading * 10 ** (digits - 1)
        if len(sample) and (np.abs(shifted - np.round(shifted)) <= 1e-7 * shifted).all():
            return 5 * 10.0**-digits if len(np.unique(np.round(shifted) % 10)) >= endings else 0.0
    return 0.0
