"""Graphs whose inputs have declared shapes, as those of ONNX and `torch.export` do."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, as_matrix, matching, paired, rows_of
from pinneapple_check.errors import ModelFailure


class Slot(NamedTuple):
    """One input of a graph."""

    name: str
    shape: list[Any]
    """A length that is no positive integer is free."""


class Graph(ABC):
    """Takes columns. Inputs and outputs meet the graph's by name where they can, and else in order."""

    takes_columns = True

    def __init__(self, slots: Sequence[Slot], inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.slots, self.inputs, self.outputs = slots, inputs, outputs

    @abstractmethod
    def run(self, arrays: Sequence[Array]) -> dict[Any, Array]:
        """The graph's outputs, by name or by number, for an array in the shape of each slot."""

    def batch_size(self, rows: int) -> int:
        """How many of `rows` samples the graph takes at a time."""
        return next((slot.shape[0] for slot in self.slots if _is_fixed(slot.shape[:1])), rows)

    def __call__(self, columns: Columns) -> Any:
        named = self._answers(columns)
        matched = matching(self.outputs, named)
        if matched and len(named) >= len(self.outputs):  # if one is misspelt, their order is no guide
            return {**named, **{name: named[own] for name, own in matched.items()}}
        if matched and len(named) > 1:
            return self._beside_namesakes(named, matched)
        if not self.outputs and all(isinstance(name, str) for name in named):
            return named
        parts = list(named.values())
        if len(parts) > 1 and len(self.outputs) in (0, len(parts)):
            return tuple(parts)
        # The first outputs that hold as many numbers as there are names: a later one may be a deviation.
        widths = np.cumsum([part[0].size for part in parts])
        parts = parts[: int(np.searchsorted(widths, len(self.outputs))) + 1]
        return as_matrix(parts) if len(parts) > 1 else parts[0]

    def _beside_namesakes(self, named: dict[Any, Array], matched: dict[str, str]) -> Any:
        """For more names than the graph has outputs: the others share the columns that are left."""
        found = {name: named[own] for name, own in matched.items() if named[own][0].size == 1}
        others = [name for name in self.outputs if name not in found]
        taken = {matched[name] for name in found}
        rest = [part for own, part in named.items() if own not in taken]
        if not rest or (matrix := as_matrix(rest)).shape[1] != len(others):
            return named
        return found | dict(zip(others, np.moveaxis(matrix, 1, 0), strict=True))

    def _answers(self, columns: Columns) -> dict[Any, Array]:
        rows, pairs = rows_of(columns), list(zip(self.slots, self._groups(columns), strict=True))
        if all(_is_one_sample(slot, group, columns) for slot, group in pairs):
            arrays = [_fit(slot, slot.shape, group, columns) for slot, group in pairs]
            answers = [self.run([array[row, ...] for array in arrays]) for row in range(rows)]
            return {name: np.stack([each[name] for each in answers]) for name in answers[0]}
        arrays = [_fit(slot, slot.shape[1:], group, columns) for slot, group in pairs]
        if (size := self.batch_size(rows)) == rows:
            answers = [self.run(arrays)]
        else:  # the last batch is filled up with rows from the start
            batches = np.arange(-(-rows // size) * size).reshape(-1, size) % rows
            answers = [self.run([array[batch] for array in arrays]) for batch in batches]
        return {name: _joined([each[name] for each in answers], size, rows) for name in answers[0]}

    def _groups(self, columns: Columns) -> list[list[str]]:
        """The columns for each slot: its namesake, or else the next of the others until it is full."""
        inputs, names = list(self.inputs or columns), [slot.name for slot in self.slots]
        matched = matching(names, columns)
        # A slot called x may be a matrix of x, y and more, so a namesake must fill its slot.
        whole = [
            slot.name
            for slot in self.slots
            if slot.name in matched and _holds_only(slot, columns[matched[slot.name]])
        ]
        if whole == names:
            return [[name] for name in matched.values()]
        if len(names) == len(inputs):
            return [[name] for name in paired(names, inputs).values()]
        groups = {name: [matched[name]] for name in whole}
        inputs = [name for name in inputs if [name] not in groups.values()]
        *others, last = (slot for slot in self.slots if slot.name not in groups)
        for slot in others:
            filled = np.cumsum([columns[name][0].size for name in inputs])
            room = math.prod(slot.shape[1:]) if _is_fixed(slot.shape[1:]) else 1
            count = int(np.searchsorted(filled, room)) + 1
            groups[slot.name], inputs = inputs[:count], inputs[count:]
        groups[last.name] = inputs
        for slot_name, name in matched.items():
            if name not in groups[slot_name]:
                raise ModelFailure(
                    f"the input '{name}' would not reach the graph's input '{slot_name}': "
                    f"list `inputs` in the order of the graph's, {', '.join(names)}"
                )
        return [groups[name] for name in names]


def _holds_only(slot: Slot, column: Array) -> bool:
    return not _is_fixed(slot.shape[1:]) or math.prod(slot.shape[1:]) <= column[0].size


def _is_fixed(shape: Sequence[Any]) -> bool:
    return bool(shape) and all(isinstance(length, int) and length > 0 for length in shape)


def _is_one_sample(slot: Slot, group: Sequence[str], columns: Columns) -> bool:
    """Whether the slot has no batch axis, since one sample fills it."""
    has_room = not slot.shape or (_is_fixed(slot.shape) and slot.shape[0] > 1)
    return has_room and math.prod(slot.shape) == sum(columns[name][0].size for name in group)


def _fit(slot: Slot, sample: list[Any], group: Sequence[str], columns: Columns) -> Array:
    """These columns as one array, with each row in the shape `sample`."""
    rows = rows_of(columns)
    array = as_matrix([columns[name] for name in group]) if group else np.empty((rows, 0))
    is_number = not sample and (bool(slot.shape) or array[0].size == 1)  # ONNX writes an unknown rank as []
    if not group or ((_is_fixed(sample) or is_number) and math.prod(sample) != array[0].size):
        raise ModelFailure(
            f"the graph's input '{slot.name}' has the shape {slot.shape}, and gets {array[0].size} numbers "
            f"a sample ({', '.join(group) or 'none'}): list all its inputs, in order, in `inputs`"
        )
    if len(group) > 1 and array.ndim > 2 and sample[-1:] == [len(group)] != sample[:1]:
        array = np.moveaxis(array, 1, -1)  # channels last
    if _is_fixed(sample) or is_number:
        return array.reshape(rows, *sample)
    if array.ndim == len(sample):  # a field of any size, with one channel
        return array[..., None] if sample[-1] == 1 else array[:, None]
    return array


def _joined(parts: Sequence[Array], size: int, rows: int) -> Array:
    """A batch of one may have lost its axis to `squeeze`."""
    squeezed = parts[0].ndim == 0 or (size == 1 and len(parts[0]) != 1)
    joined = np.stack(parts) if squeezed else np.concatenate(parts)
    return joined[:rows] if len(joined) == size * len(parts) else joined
