"""From raw differences to violations: what they are relative to, and what is only round-off."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.metamorphic.claims import Comparison, SearchClaim
from pinneapple_check.metamorphic.fields import flat

GAP, LEAD, SIZE, TRACE, RESIDUAL, REACH, SURE = range(7)
"""The channels of a reading: the difference that is judged; what leads to a larger one; the sample's own
magnitude; the compared value and the difference, with signs; the round-off for a precision of 1; and
1 for a tie that breaks a strict inequality, or infinity for an output that is not finite."""

NEAR_ZERO = 1e-3
"""An output that reaches zero has no magnitude of its own below this share of its RMS."""
_SINGLE, _DOUBLE = 2.0**-23, 2.0**-52


class Moments:
    """The mean and standard deviation of all finite entries, gathered batch by batch."""

    def __init__(self) -> None:
        self._means = self._variances = np.empty(0)

    def add(self, values: Array) -> None:
        rows = flat(values)[finite_rows(values)]
        self._means = np.append(self._means, rows.mean(axis=1))
        self._variances = np.append(self._variances, rows.var(axis=1))

    @property
    def mean(self) -> float:
        return float(self._means.mean()) if len(self._means) else 0.0

    @property
    def deviation(self) -> float:
        if not (unit := float(np.abs(self._means).max(initial=0.0))):
            return float(np.sqrt(self._variances.mean())) if len(self._means) else 0.0
        # Squares of the means themselves could overflow.
        return float(np.hypot(unit * np.std(self._means / unit), np.sqrt(self._variances.mean())))


class Scales:
    """By default a gap is relative to how much the compared quantity varies, which no offset changes."""

    def __init__(self, claim: SearchClaim) -> None:
        self.claim = claim
        self.precision = 2 * _DOUBLE
        """Of the outputs' number type."""
        self.noise: Any = 0.0
        """For each comparison, the relative noise that has been measured."""
        self.overall = self.rms = np.ones(1)
        self._sizes = np.empty((0, 0))
        self._signs: Any = False, False
        self._squares: dict[str, list[float]] = {}
        self._compared: list[Moments] = []
        self._outputs: dict[str, tuple[Moments, Moments]] = defaultdict(lambda: (Moments(), Moments()))
        """On the first samples, and on the whole domain."""
        self._gains: dict[str, Array] = {}

    def note_outputs(self, answers: Sequence[Columns], whole_domain: bool = False) -> None:
        for name, values in answers[0].items():
            self._outputs[name][whole_domain].add(values)
        for answer in answers:
            for name, values in answer.items():
                if len(finite := values[np.isfinite(values)]):
                    self._squares.setdefault(name, []).append(float(np.mean(np.square(finite))))
                    if finite.size >= 8 and np.ptp(finite) and _is_single(finite):
                        self.precision = 2 * _SINGLE

    def usual(self, output: str) -> float:
        """The magnitude of an output on the first samples."""
        return max(float(np.sqrt(np.mean(self._squares.get(output, 0.0)))), self.claim.least_size)

    def note(self, readings: Array, comparisons: Sequence[Comparison], first: Array | None) -> None:
        if self.claim.per_sample:
            below = np.array([(each.size <= 0).any() and each.size.ndim == 1 for each in comparisons])
            above = np.array([(each.size >= 0).any() for each in comparisons])
            self._signs = self._signs[0] | below, self._signs[1] | above
        if first is None:
            return
        self._compared = self._compared or [Moments() for _ in comparisons]
        for moments, each in zip(self._compared, comparisons, strict=True):
            moments.add(each.size[first])
        new = readings[SIZE]
        self._sizes = np.concatenate([self._sizes, new[first]]) if self._sizes.size else new[first]
        self.rms = np.array([_rms(size) for size in (self._sizes if self._sizes.size else new).T])
        self.rescale()

    def note_gains(self, gains: Mapping[str, Array]) -> None:
        """By output: how far each comparison moves at some first samples, for a change of 1 in it."""
        for name, gain in gains.items():
            self._gains[name] = np.concatenate([self._gains.get(name, gain[:0]), np.nan_to_num(gain)])
        self.rescale()

    def rescale(self) -> None:
        if not self._compared:
            return
        own = np.array([each.deviation for each in self._compared])
        if self.claim.line is not None or self.claim.exact:
            self.overall = self.rms if self.claim.exact else np.where(own > 0, own, self.rms)
            return
        # A dimensionless group, or an output on a narrowed domain, may be meant to stay constant.
        # So the outputs' own variation counts too, as far as it reaches the comparison.
        carried, follows_outputs = np.zeros(len(own)), np.zeros(len(own), bool)
        for name, gains in self._gains.items():
            carried += _median(gains) * max(each.deviation for each in self._outputs[name])
            follows_outputs |= gains.any(axis=0)
        variation = self.claim.deviations * np.fmax(own, carried)
        round_off = self.precision * self.rms
        fixed_input = ~follows_outputs & (variation <= round_off)
        self.overall = np.where(fixed_input, self.rms, np.fmin(np.fmax(variation, round_off), self.rms))

    def of(self, readings: Array) -> Any:
        """What each gap is divided by."""
        if self.claim.scale is not None:
            return self.claim.scale
        if self.claim.per_sample:
            reaches_zero = self._signs[0] & self._signs[1]
            return np.maximum(readings[SIZE], np.where(reaches_zero, NEAR_ZERO, 1e-300) * self.rms)
        if not self.claim.own_floor or not self._compared:
            return self.overall
        offsets = np.where(self.overall < self.rms, np.abs([each.mean for each in self._compared]), 0.0)
        return np.maximum(self.overall, readings[SIZE] - offsets)

    def of_noise(self, readings: Array) -> Any:
        """What noise is divided by, to say whether the number type can resolve the tolerance at all."""
        declared = self.claim.scale is not None or self.claim.per_sample or self.claim.line is not None
        return self.of(readings) if declared else np.maximum(self.of(readings), self.rms)

    def round_off(self, readings: Array) -> Array:
        return np.asarray(np.maximum(self.precision, self.noise) * readings[REACH])

    def near_limit(self, readings: Array) -> Array:
        """The trials whose noise is worth working out, with room for the scales to change."""
        return np.asarray((readings[GAP] > 0.03 * self.claim.tolerance * self.of(readings)).any(axis=1))

    def by_comparison(self, readings: Array) -> Array:
        gap = readings[GAP]
        relative = np.where(gap <= self.round_off(readings), 0.0, gap / self.of(readings))
        relative[np.isinf(relative)] = np.nan  # an expression is singular here, and the model is not
        return np.where(readings[SURE] > 0, readings[SURE], relative)

    def violation(self, readings: Array) -> Array:
        return np.asarray(np.fmax.reduce(self.by_comparison(readings), axis=1))

    def signal(self, readings: Array) -> Array:
        """Each lead as it is judged, and on the other scale, where a faint one may stand out."""
        other = self.overall if self.claim.per_sample else readings[SIZE]
        signal = np.concatenate([readings[LEAD] / self.of(readings), readings[LEAD] / other], axis=1)
        signal[~np.isfinite(signal)] = -np.inf
        return signal


def _rms(size: Array) -> float:
    """1 where it is zero, which as a scale would make any difference infinite."""
    size = size[np.isfinite(size)]
    largest = float(size.max(initial=0.0))
    return largest * float(np.sqrt(np.mean((size / largest) ** 2))) if largest else 1.0


def _is_single(values: Array) -> bool:
    """Whether these came from float32: they fit it, and unlike whole numbers they use its last bits."""
    single = values.astype(np.float32)
    return bool((single == values).all() and (single.view(np.uint32) & 0xF).any())


def _median(rows: Any) -> Any:
    """Of each column. NumPy's own imports its masked arrays, which a small run would notice."""
    ordered = np.sort(rows, axis=0)
    return np.where(
        np.isnan(ordered[-1]), np.nan, (ordered[(len(rows) - 1) // 2] + ordered[len(rows) // 2]) / 2
    )
