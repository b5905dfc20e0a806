"""From whatever a model returns to named float64 columns."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.errors import nearest

UNNAMED = "output"
_OF_NUMBERS = ("__array__", "__float__", "__len__")


class BadAnswer(Exception):
    """The model returned, but nothing usable. The text continues "the model ..."."""


class Answers:
    """Reads one model's return values. With `partial`, some of `names` may be absent.

    `unnamed` is the name of a lone output that has no other.
    """

    def __init__(self, names: Sequence[str], partial: bool, unnamed: str) -> None:
        self.unnamed = unnamed
        self.names = tuple(names)
        self.partial = partial
        self.outputs_first = False
        self.units: dict[str, str] = {}
        """Of the outputs that came as pint quantities."""

    def of_batch(self, answer: Any, rows: int, scalar_inputs: bool) -> dict[str, Array]:
        if isinstance(answer, list) and answer and _fields(answer[0]) is not None:
            return stack([self.of_sample(each, scalar_inputs) for each in answer], rows)
        parts = self._parts(answer)
        if parts is None:
            parts = self._split(self._samples_first(_numbers(answer), rows), scalar_inputs)
            self._note_units(dict.fromkeys(parts, answer))
        if any(part.ndim for part in parts.values()):  # beside full columns, a number is a constant
            parts = {name: part if part.ndim else np.full(rows, part) for name, part in parts.items()}
        return {name: _column(name, part, rows) for name, part in parts.items()}

    def of_sample(self, answer: Any, scalar_inputs: bool) -> dict[str, Any]:
        if isinstance(answer, float) and len(self.names) < 2:  # the common case, at a tenth of the cost
            return {self.names[0] if self.names else self.unnamed: answer}
        parts = self._parts(answer)
        if parts is None:
            split = self._split(_numbers(answer)[None], scalar_inputs)
            self._note_units(dict.fromkeys(split, answer))
            return {name: part[0] for name, part in split.items()}
        return parts

    def _parts(self, answer: Any) -> dict[str, Array] | None:
        """The outputs of an answer that keeps them apart, or `None` for one array."""
        if (fields := _fields(answer)) is not None:
            self._note_units(fields)
            return self._pick(fields)
        if isinstance(answer, tuple):
            parts = [part for part in answer if not isinstance(part, str)]  # such as the name of a regime
            self._note_units(named := dict(zip(self._names_for(len(parts)), parts, strict=True)))
            return {name: _numbers(part) for name, part in named.items()}
        return None

    def _note_units(self, parts: Mapping[str, Any]) -> None:
        self.units |= {
            name: str(part.units)
            for name, part in parts.items()
            if name not in self.units and hasattr(part, "magnitude") and hasattr(part, "units")
        }

    def _pick(self, fields: Mapping[str, Any]) -> dict[str, Array]:
        wanted = [name for name in self.names if name in fields or not self.partial]
        for name in (name for name in wanted if name not in fields):
            raise BadAnswer(f"returns no output '{name}'; {nearest(name, fields)}")
        remarks = (str, bytes, Mapping, type(None))
        wanted = wanted or [name for name, value in fields.items() if not isinstance(value, remarks)]
        if not wanted:
            raise BadAnswer("returned no numbers: return its outputs")
        return {name: _numbers(fields[name], f" as '{name}'") for name in wanted}

    def _samples_first(self, array: Array, rows: int) -> Array:
        """`np.array([u, v])` has the outputs first. A square answer lies as the last one did."""
        if array.ndim > 1 and array.shape[0] != array.shape[1]:
            self.outputs_first = array.shape[1] == rows and len(self.names) in (0, len(array))
        if array.ndim > 1 and self.outputs_first:
            return array.swapaxes(0, 1)
        if rows == 1 and array.shape[:1] != (1,):  # squeezed
            return array[None]
        return array

    def _split(self, array: Array, scalar_inputs: bool) -> dict[str, Array]:
        count = len(self.names) or (array.shape[1] if array.ndim == 2 and scalar_inputs else 1)
        for axis in (1, -1):
            if array.ndim > 1 and array.shape[axis] == count:
                return dict(zip(self._names_for(count), np.moveaxis(array, axis, 0), strict=True))
        return {self._names_for(array.shape[-1] if count > 1 and array.ndim > 1 else 1)[0]: array}

    def _names_for(self, count: int) -> Sequence[str]:
        if count == len(self.names):
            return self.names
        if self.names or not count:
            raise BadAnswer(
                f"returned {count} unnamed output{'s' * (count != 1)} where `outputs` names "
                f"{len(self.names)}: return a dict, or name each one in `outputs`"
            )
        return [self.unnamed] if count == 1 else [f"{UNNAMED}{index + 1}" for index in range(count)]


def stack(samples: Sequence[Mapping[str, Any]], rows: int) -> dict[str, Array]:
    """The answers to single samples, as columns."""
    try:
        columns = {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
    except (KeyError, ValueError):
        raise BadAnswer("returned other outputs or shapes for some samples: keep them the same") from None
    return {name: _column(name, column, rows) for name, column in columns.items()}


def _fields(answer: Any) -> dict[str, Any] | None:
    """The named parts of a dict, data frame, data set, named tuple, record array or plain object."""
    if isinstance(answer, Mapping):
        return {str(name): answer[name] for name in answer}
    if hasattr(answer, "_asdict"):
        return dict(answer._asdict())
    if dataclasses.is_dataclass(answer):
        return {field.name: getattr(answer, field.name) for field in dataclasses.fields(answer)}
    labels = getattr(getattr(answer, "dtype", None), "names", None) or getattr(answer, "columns", None)
    if labels is None and hasattr(answer, "keys"):  # a pandas series
        labels = answer.keys()
    if labels is not None and all(isinstance(label, str) for label in labels):
        return {label: answer[label] for label in labels}
    if hasattr(answer, "__dict__") and not any(hasattr(answer, each) for each in _OF_NUMBERS):
        return {name: value for name, value in vars(answer).items() if not name.startswith("_")}
    return None


def _numbers(value: Any, role: str = "") -> Array:
    """A float64 copy, so that a model may reuse its buffer."""
    try:
        array = np.asarray(_plain(value))
        if array.dtype.kind == "c":
            if array.imag.any():
                raise BadAnswer(f"returned complex numbers{role}: return real outputs, one for each part")
            array = array.real
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        pass
    found = "None" if value is None else f"a {type(value).__name__} that is no array of numbers"
    raise BadAnswer(f"returned {found}{role}: return numbers, as a dict, an array or a tuple")


def _plain(value: Any) -> Any:
    if isinstance(value, list) and value and hasattr(value[0], "detach"):
        return [_plain(item) for item in value]
    if hasattr(value, "detach"):  # NumPy has no bfloat16
        return (value if value.is_complex() else value.double()).numpy(force=True)
    if hasattr(value, "magnitude"):
        return value.magnitude
    if type(value).__name__ == "MaskedArray":  # `np.ma` takes 20 ms to import
        return value.astype(float).filled(np.nan)
    return value


def _column(name: str, array: Array, rows: int) -> Array:
    if array.ndim == 0 and rows == 1:
        return array[None]
    if array.shape[:1] != (rows,):
        found = f"{len(array)} row{'s' * (len(array) != 1)}" if array.ndim else "a single number"
        samples = f"{rows} sample{'s' * (rows != 1)}"
        raise BadAnswer(f"returned {found} of '{name}' for {samples}: return one row for each sample")
    if array.size == 0:
        raise BadAnswer(f"returned an empty '{name}': return a number or a field for each sample")
    return np.ascontiguousarray(array.reshape(rows) if array.size == rows else array)
