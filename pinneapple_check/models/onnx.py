"""ONNX graphs, run by ONNX Runtime."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, as_matrix, rows_of
from pinneapple_check.errors import ModelFailure
from pinneapple_check.extras import require
from pinneapple_check.models.batches import in_batches

_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
"""The key of a tensor's external data, and the length of its value, as protobuf writes them."""
_TYPES = {"float": "float32", "double": "float64"}


def external_files(graph: bytes) -> list[str]:
    """The files that hold a graph's weights, relative to its own."""
    lengths = (
        (found.end(), found[1][0] % 128 + 128 * sum(found[1][1:])) for found in _LOCATION.finditer(graph)
    )
    return list(dict.fromkeys(os.fsdecode(graph[start : start + length]) for start, length in lengths))


class OnnxModel:
    """Takes columns. Inputs and outputs meet the graph's by name where they can, and else in order."""

    def __init__(
        self, graph: bytes, weights: Mapping[str, bytes], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        runtime = require("onnxruntime", "onnx", "reading ONNX files")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # targets run side by side, and sums keep one order
        if weights:
            buffers = [np.frombuffer(data, np.uint8) for data in weights.values()]
            sizes = [len(data) for data in buffers]
            options.add_external_initializers_from_files_in_memory(list(weights), buffers, sizes)
        self.graph, self.weights, self.inputs, self.outputs = graph, weights, inputs, outputs
        self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._slots = self._session.get_inputs()
        self._names = [each.name for each in self._session.get_outputs() if each.type.startswith("tensor")]

    def __call__(self, columns: Columns) -> Any:
        feeds = self._feeds(columns)
        batch = next((slot.shape[0] for slot in self._slots if _is_fixed(slot.shape[:1])), None)
        parts = in_batches(lambda some: self._run(some, feeds), list(feeds.values()), batch)
        named = dict(zip(self._names, parts, strict=True))
        if set(self.outputs) <= named.keys():
            return named
        if len(parts) == len(self.outputs) > 1:
            return tuple(parts)
        # The first outputs that hold as many numbers as there are names: a later one may be a deviation.
        widths = np.cumsum([part[0].size for part in parts])
        parts = parts[: int(np.searchsorted(widths, len(self.outputs))) + 1]
        return as_matrix(parts) if len(parts) > 1 else parts[0]

    def _run(self, arrays: Sequence[Array], names: Columns) -> Sequence[Array]:
        return list(self._session.run(self._names, dict(zip(names, arrays, strict=True))))

    def _feeds(self, columns: Columns) -> dict[str, Array]:
        inputs, slots = list(self.inputs or columns), self._slots
        if all(slot.name in columns for slot in slots):
            groups = [[slot.name] for slot in slots]
        elif len(slots) == len(inputs):
            groups = [[name] for name in inputs]
        else:
            groups = _share_out(inputs, slots, columns)
        pairs = zip(slots, groups, strict=True)
        return {slot.name: _fit(slot, group, columns) for slot, group in pairs}


def _is_fixed(shape: Sequence[Any]) -> bool:
    return bool(shape) and all(isinstance(length, int) and length > 0 for length in shape)


def _share_out(inputs: list[str], slots: Sequence[Any], columns: Columns) -> list[list[str]]:
    """Each input of the graph takes the next columns until it is full, and the last takes the rest."""
    groups: list[list[str]] = []
    for slot in slots[:-1]:
        room = math.prod(slot.shape[1:]) if _is_fixed(slot.shape[1:]) else 1
        count = int(np.searchsorted(np.cumsum([columns[name][0].size for name in inputs]), room)) + 1
        groups, inputs = [*groups, inputs[:count]], inputs[count:]
    return [*groups, inputs]


def _fit(slot: Any, group: Sequence[str], columns: Columns) -> Array:
    """These columns in the shape and type of one input of the graph."""
    sample, rows = slot.shape[1:], rows_of(columns)
    array = as_matrix([columns[name] for name in group]) if group else np.empty((rows, 0))
    if not group or (_is_fixed(sample) and math.prod(sample) != array[0].size):
        raise ModelFailure(
            f"the graph's input '{slot.name}' has the shape {slot.shape}, and gets {array[0].size} numbers "
            f"a sample ({', '.join(group) or 'none'}): list all its inputs, in order, in `inputs`"
        )
    if len(group) > 1 and array.ndim > 2 and sample[-1:] == [len(group)] != sample[:1]:
        array = np.moveaxis(array, 1, -1)  # channels last
    if _is_fixed(sample) or len(slot.shape) == 1:
        array = array.reshape(rows, *sample)
    elif array.ndim == len(sample):  # a field of any size, with one channel
        array = array[..., None] if sample[-1] == 1 else array[:, None]
    kind = slot.type.removeprefix("tensor(").removesuffix(")")
    return array.astype(_TYPES.get(kind, kind), order="C")
