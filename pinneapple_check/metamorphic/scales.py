"""From raw differences to violations: what they are relative to, and what is only round-off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.metamorphic.claims import Claim, Comparison

GAP, LEAD, SIZE, TRACE, RESIDUAL, REACH, SURE = range(7)
"""The channels of a reading: the difference that is judged; what leads to a larger one; the sample's own
magnitude; the compared value and the difference, with signs; the round-off for a precision of 1; and
1 for a tie that breaks a strict inequality, or infinity for an output that is not finite."""

NEAR_ZERO = 1e-3
"""An output that reaches zero has no magnitude of its own below this share of its RMS."""
_SINGLE, _DOUBLE = 2.0**-23, 2.0**-52


class Scales:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.precision = 2 * _DOUBLE
        """Of the outputs' number type."""
        self.noise: Any = 0.0
        """For each comparison, the relative noise that has been measured."""
        self.overall = self.rms = np.ones(1)
        self._firsts = np.empty((2, 0, 0))
        self._signs: Any = False, False
        self._squares: dict[str, list[float]] = {}

    def note_outputs(self, answers: Sequence[Columns]) -> None:
        for answer in answers:
            for name, values in answer.items():
                if len(finite := values[np.isfinite(values)]):
                    self._squares.setdefault(name, []).append(float(np.mean(np.square(finite))))
                    if finite.size >= 8 and _is_single(finite):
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
        new = readings[[SIZE, TRACE]]
        self._firsts = (
            np.concatenate([self._firsts, new[:, first]], 1) if self._firsts.size else new[:, first]
        )
        sizes, traces = self._firsts if self._firsts.size else new
        columns = [_statistics(size, trace) for size, trace in zip(sizes.T, traces.T, strict=True)]
        self.rms, deviation = np.array(columns).T
        self.overall = deviation if self.claim.line is not None else self.rms

    def of(self, readings: Array) -> Any:
        """What each gap is divided by."""
        if self.claim.scale is not None:
            return self.claim.scale
        if not self.claim.per_sample:
            return np.maximum(self.overall, readings[SIZE]) if self.claim.own_floor else self.overall
        reaches_zero = self._signs[0] & self._signs[1]
        return np.maximum(readings[SIZE], np.where(reaches_zero, NEAR_ZERO, 1e-300) * self.rms)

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


def _statistics(size: Array, trace: Array) -> tuple[float, float]:
    """RMS and standard deviation. A scale of zero would make any difference infinite."""
    finite = np.isfinite(size + trace)
    if not (largest := float(size[finite].max(initial=0.0))):
        return 1.0, 1.0
    size, trace = size[finite] / largest, trace[finite] / largest
    rms = np.sqrt(np.mean(size**2))
    deviation = np.sqrt(np.var(trace) + max(np.mean(size**2 - trace**2), 0.0))
    return largest * rms, largest * (deviation or rms)


def _is_single(values: Array) -> bool:
    """Whether these came from float32: they fit it, and unlike whole numbers they use its last bits."""
    single = values.astype(np.float32)
    return bool((single == values).all() and (single.view(np.uint32) & 0xF).any())
