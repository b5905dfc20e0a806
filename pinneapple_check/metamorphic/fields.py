"""Fields whose first axis counts samples: their symmetries, and patterns to fill them with."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.expressions.functions import FUNCTIONS

STYLES = ("noise", "smooth", "piecewise", "spike")
_WAVES = 3


def reflect_field(field: Any, axis: int = 0) -> Any:
    """Each sample mirrored along its own `axis`, as `flip` does. Of a dict of columns, every field is."""
    return _moved("flip", field, axis)


def rotate_field(field: Any, k: int = 1) -> Any:
    """Each sample after `k` quarter turns in its first two axes, as `rot90` does. It takes a dict too."""
    return _moved("rot90", field, k)


def _moved(move: str, field: Any, argument: int) -> Any:
    if isinstance(field, Mapping):
        return {
            name: _moved(move, values, argument) if np.ndim(values) > 1 else values
            for name, values in field.items()
        }
    try:
        return np.asarray(FUNCTIONS[move].apply(field, argument))
    except ValueError as error:
        raise ValueError(
            f"{error}: the first axis counts samples, so give one field as field[None]"
        ) from None


def coarsen(field: Array, factor: int) -> Array:
    """The mean of each block of `factor` cells along every axis of a sample."""
    blocks = [part for length in field.shape[1:] for part in (length // factor, factor)]
    return np.asarray(field.reshape(len(field), *blocks).mean(axis=tuple(range(2, len(blocks) + 1, 2))))


def flat(values: Array) -> Array:
    """One row of entries for each sample."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def magnitude(values: Array) -> Array:
    """The RMS of each sample."""
    return np.abs(values) if values.ndim == 1 else np.sqrt(np.mean(np.square(flat(values)), axis=1))


def spread(values: Array, like: Array) -> Array:
    """One number for each sample, shaped to combine with the samples of `like`."""
    return values.reshape(-1, *(1,) * (like.ndim - 1))


def hashed(seeds: Array, count: int) -> Array:
    """`count` uniform numbers for each seed, whatever else is in the batch (the SplitMix64 mixer)."""
    bits = (seeds.astype(np.int64).astype(np.uint64)[:, None] << 32) + np.arange(
        1, count + 1, dtype=np.uint64
    )
    bits *= 0x9E3779B97F4A7C15
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> shift
        bits *= factor
    return np.asarray((bits >> 11) * 2.0**-53)


def pattern(shape: tuple[int, ...], style: Array, seed: Array, width: Array, centre: Array) -> Array:
    """Fields that span 0 to 1. `width` is the size of their features, and a spike stands at `centre`."""
    fields = np.zeros((len(style), *shape))
    for index, name in enumerate(STYLES):
        if not (rows := style == index).any():
            continue
        if name == "noise":
            fields[rows] = _stretched(hashed(seed[rows], math.prod(shape)).reshape(-1, *shape))
        elif name == "spike":
            fields[rows] = _spike(shape, width[rows], centre[rows])
        else:
            waves = _stretched(_waves(shape, seed[rows], width[rows]))
            fields[rows] = waves if name == "smooth" else waves > 0.5
    return fields


def _along(axis: int, shape: tuple[int, ...], values: Array) -> Array:
    return values.reshape(len(values), *(length if i == axis else 1 for i, length in enumerate(shape)))


def _waves(shape: tuple[int, ...], seed: Array, width: Array) -> Array:
    draws = hashed(seed, 2 * _WAVES * len(shape)).reshape(-1, _WAVES, len(shape), 2, 1)
    total = np.zeros((len(seed), *shape))
    for wave in range(_WAVES):
        product: Any = 1.0
        for axis, length in enumerate(shape):
            number, phase = draws[:, wave, axis, 0] / width[:, None], 2 * draws[:, wave, axis, 1]
            cells = (np.arange(length) + 0.5) / length
            product = product * _along(axis, shape, np.cos(np.pi * (number * cells + phase)))
        total += product
    return total


def _spike(shape: tuple[int, ...], width: Array, centre: Array) -> Array:
    inside: Any = True
    for axis, length in enumerate(shape):
        distance = np.abs(np.arange(length) - np.rint(centre[:, axis, None] * (length - 1)))
        inside = inside & _along(axis, shape, distance <= width[:, None] ** 2 * length / 2)
    return np.asarray(inside)


def _stretched(fields: Array) -> Array:
    low, high = flat(fields).min(axis=1), flat(fields).max(axis=1)
    return np.asarray((fields - spread(low, fields)) / spread(np.maximum(high - low, 1e-300), fields))
