"""Every trial as one row of numbers, so that strategies need not know what the inputs are.

A number is one axis, and a short vector one axis an entry. A field is a few axes from which it is built,
so the search's memory and work do not grow with its size.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pinneapple_check.callables.categories import decoded, encoded
from pinneapple_check.callables.columns import Array
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.metamorphic.domain import Input
from pinneapple_check.metamorphic.fields import STYLES, pattern, spread

LONGEST_VECTOR = 8
WIDE = 30
"""A range with this ratio of magnitudes has decades that uniform draws neglect."""
_SEEDS = np.arange(10_000.0)


class Axis(NamedTuple):
    name: str
    values: Input
    role: Literal["value", "tuning", "label"] = "value"
    """Faces and special values are tried on a value. A tuning is only climbed, and a label only drawn."""


def label(name: str, choices: Any) -> Axis:
    choices = np.asarray(choices, float)
    return Axis(name, Input(choices[0], choices[-1], choices=choices), "label")


def _axes_of(name: str, given: Input) -> Iterator[Axis]:
    number = given._replace(shape=())
    if given.samples is not None:
        yield label(f"{name}-sample", range(len(given.samples)))
    elif given.size <= LONGEST_VECTOR:
        yield from (Axis(f"{name}-{i}" if given.shape else name, number) for i in range(given.size))
    else:
        yield label(f"{name}-style", range(len(STYLES)))
        yield label(f"{name}-seed", _SEEDS)
        yield Axis(f"{name}-floor", number)
        yield Axis(f"{name}-ceiling", number)
        yield Axis(f"{name}-width", Input(0.05, 1.0, log=True), "tuning")
        yield from (Axis(f"{name}-at-{i}", Input(0.0, 1.0), "tuning") for i in range(len(given.shape)))


class Space:
    def __init__(self, inputs: Mapping[str, Input], extras: Sequence[Axis] = ()) -> None:
        self.inputs = dict(inputs)
        self.axes: list[Axis] = []
        self._slices: dict[str, slice] = {}
        for name, given in inputs.items():
            start = len(self.axes)
            self.axes += _axes_of(name, given)
            self._slices[name] = slice(start, len(self.axes))
        point_sets = [name for name, given in inputs.items() if given.varies_in_size]
        self._slices |= {name: self._slices[point_sets[0]] for name in point_sets if "-" not in name}
        self._extras = {axis.name: len(self.axes) + i for i, axis in enumerate(extras)}
        self.axes += extras
        self.names = [axis.name for axis in self.axes]
        self.log = np.array([axis.values.log for axis in self.axes])
        self.discrete = np.array([axis.values.choices is not None for axis in self.axes])
        self.labels = np.array([axis.role == "label" for axis in self.axes])
        self.tunings = np.array([axis.role == "tuning" for axis in self.axes])
        self._pinned: list[Array] = []
        self.narrow(*np.array([axis.values[:2] for axis in self.axes], float).T)

    def narrow(self, low: Array, high: Array) -> None:
        self.low, self.high, self.span = low, high, high - low
        self.movable = ~self.labels & (self.span > 0)
        self.values = self.movable & ~self.tunings
        large = np.maximum(np.abs(low), np.abs(high))
        nearest_zero = np.abs(np.clip(0, low, high))
        self.small = np.maximum(np.where(nearest_zero > 0, nearest_zero, 1e-9 * large), 1e-300)
        self.log_span = np.log(np.maximum(large, self.small)) - np.log(self.small)
        self.wide = self.values & ~self.discrete & (self.log_span > np.log(WIDE))

    def __len__(self) -> int:
        return len(self.axes)

    def at(self, shares: Array) -> Array:
        """The points at these shares of each axis. 0 and 1 give its ends exactly."""
        points = self.low + shares * self.span
        if self.log.any():
            points[:, self.log] = self.low[self.log] * np.exp(shares[:, self.log] * self.log_span[self.log])
        points = np.where(shares >= 1, self.high, np.minimum(points, self.high))
        for index in np.flatnonzero(self.discrete):
            points[:, index] = self.axes[index].values.from_unit(shares[:, index])
        return points

    def shares(self, random: np.random.Generator, n: int) -> Array:
        shares = random.random((n, len(self)))
        steps = self.tunings & self.log
        if steps.any():  # a large step sees more, so small ones get fewer draws
            shares[:, steps] = np.sqrt(shares[:, steps])
        return shares

    def fit(self, points: Array, original: Array) -> Array:
        """`points` within the box and on its choices. Labels and what has not moved stay as in `original`."""
        fitted = np.minimum(np.maximum(points, self.low), self.high)
        for index in np.flatnonzero(self.discrete & ~self.labels):
            fitted[..., index] = nearest_choice(fitted[..., index], self.axes[index].values)
        return np.where(self.labels | (points == original), original, fitted)

    def move(self, points: Array, by: Array, log: Array) -> Array:
        """Points moved by shares of each axis: of its decades where `log`, else of its range."""
        moved = points + by * self.span
        if log.any():
            moved = np.where(log, points * np.exp(np.clip(by, -2, 2) * self.log_span), moved)
        return self.fit(moved, points)

    def between(self, start: Array, end: Array, share: Array, log: Array | None = None) -> Array:
        """Points on the way from `start` to `end`, geometrically where `log` and both have one sign."""
        points = start + share * (end - start)
        if log is not None and (log := log & (start * end > 0)).any():
            ratio = np.divide(end, start, out=np.ones(log.shape), where=log)
            points = np.where(log, start * np.exp(share * np.log(ratio)), points)
        return self.fit(points, start)

    def columns(self, points: Array) -> dict[str, Array]:
        """The inputs, and whatever else was drawn, that these points stand for."""
        drawn = {name: self._build(self.inputs[name], points[:, at]) for name, at in self._slices.items()}
        return drawn | {name: points[:, index] for name, index in self._extras.items()}

    def _build(self, given: Input, part: Array) -> Array:
        if given.samples is not None:
            values = np.asarray(given.samples[np.maximum(part[:, 0], 0).astype(int)], float)
        elif given.size <= LONGEST_VECTOR:
            return part.reshape(len(part), *given.shape)
        else:
            share = pattern(given.shape, part[:, 0], part[:, 1], part[:, 4], part[:, 5:])
            floor, ceiling = spread(part[:, 2], share), spread(part[:, 3], share)
            values = floor * (ceiling / floor) ** share if given.log else floor + share * (ceiling - floor)
            values = np.clip(values, np.minimum(floor, ceiling), np.maximum(floor, ceiling))
            values = nearest_choice(values, given)
        for pin in set(part[part[:, 0] < 0, 0].tolist()):
            values[part[:, 0] == pin] = self._pinned[-1 - int(pin)]
        return values

    def put(self, point: Array, name: str, value: Array) -> None:
        """Set one input of `point` in full. A negative label picks a field that no pattern builds."""
        at = self._slices[name]
        if self.labels[at.start]:
            self._pinned.append(value)
            point[at.start] = -len(self._pinned)
        else:
            point[at] = value.ravel()

    def place(self, example: Mapping[str, Any]) -> Array:
        """The point that an example stands for, with NaN where it says nothing."""
        point = np.full(len(self), np.nan)
        for name, entry in example.items():
            if isinstance(entry, str):
                if not (name in self.inputs and self.inputs[name].categories):
                    raise DeclarationError(f"in an example {name} is text, expected finite numbers")
                entry = encoded(entry, self.inputs[name].categories)
            value = np.asarray(entry, float)
            if name in self.names and not value.ndim:
                point[self.names.index(name)] = value
                continue
            if name not in self.inputs:
                raise DeclarationError(
                    f"an example has the unknown key '{name}'; {nearest(name, self.names)}"
                )
            given = self.inputs[name]
            if value.ndim and value.shape != given.shape:
                raise DeclarationError(f"in an example {name} has the shape {value.shape}, not {given.shape}")
            value = np.broadcast_to(value, given.shape)
            if not given.contains(value[None])[0]:
                raise DeclarationError(f"in an example {name} is outside the domain: change or remove it")
            self.put(point, name, value)
        for (name, values, _), number in zip(self.axes, point, strict=True):
            # A step may be finer than any that is drawn, since line scans make such steps.
            lowest = 0.0 if name in self._extras and values.log else values.low
            if name in example and not values._replace(low=lowest).contains(np.array([number]))[0]:
                raise DeclarationError(f"in an example {name} is outside the domain: change or remove it")
        return point

    def example(self, point: Array) -> dict[str, Any]:
        """The example that `place` turns back into `point`."""
        example: dict[str, Any] = dict(zip(self.names, point.tolist(), strict=True))
        for name, at in self._slices.items():
            pinned = self.labels[at.start] and point[at.start] < 0
            if pinned or (self.inputs[name].shape and not self.labels[at.start]):
                for part in self.names[at]:
                    del example[part]
                example[name] = self._build(self.inputs[name], point[None, at])[0].tolist()
        named = {name: given.categories for name, given in self.inputs.items() if given.categories}
        return example | {name: decoded(example[name], names).item() for name, names in named.items()}


def nearest_choice(values: Array, given: Input) -> Array:
    if given.choices is None:
        return values
    return np.asarray(given.choices[np.searchsorted((given.choices[1:] + given.choices[:-1]) / 2, values)])


def rounded(values: Array, digits: Any) -> Array:
    """To so many significant digits, as the nearest float to that decimal."""
    places = digits - 1 - np.floor(np.log10(np.abs(values), out=np.zeros(values.shape), where=values != 0))
    places = np.clip(places, -300, 300)
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return np.asarray(np.rint(values * up / down) * down / up + 0.0)
