"""ONNX graphs, run by ONNX Runtime."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.extras import require
from pinneapple_check.models.graphs import Graph, Slot

_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
"""The key of a tensor's external data, and the length of its value, as protobuf writes them."""
_TYPES = {"float": "float32", "double": "float64"}


def external_files(graph: bytes) -> list[str]:
    """The files that hold a graph's weights, relative to its own."""
    lengths = (
        (found.end(), found[1][0] % 128 + 128 * sum(found[1][1:])) for found in _LOCATION.finditer(graph)
    )
    return list(dict.fromkeys(os.fsdecode(graph[start : start + length]) for start, length in lengths))


def columns(path: Path) -> tuple[list[str], list[str]]:
    """The names of a graph's inputs and outputs. Nothing is run."""
    graph = require("onnx", "onnx", "reading ONNX files").load(path, load_external_data=False).graph
    weights = {each.name for each in graph.initializer}
    return _columns([each for each in graph.input if each.name not in weights]), _columns(graph.output)


def _columns(tensors: Sequence[Any]) -> list[str]:
    """One matrix stands for several columns, whose names only its owner knows."""
    sizes = [size.dim_value for size in tensors[0].type.tensor_type.shape.dim] if len(tensors) == 1 else []
    if len(sizes) == 2 and 1 < sizes[1] <= 64:
        return [f"{tensors[0].name}{column}" for column in range(1, sizes[1] + 1)]
    return [tensor.name for tensor in tensors]


class OnnxModel(Graph):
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
        self.graph, self.weights = graph, weights
        self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_outputs() if each.type.startswith("tensor")]
        slots = self._session.get_inputs()
        kinds = (slot.type.removeprefix("tensor(").removesuffix(")") for slot in slots)
        self._types = [_TYPES.get(kind, kind) for kind in kinds]
        super().__init__([Slot(slot.name, slot.shape) for slot in slots], inputs, outputs)

    def run(self, arrays: Sequence[Array]) -> dict[str, Array]:
        feeds = zip(self.slots, arrays, self._types, strict=True)
        typed = {slot.name: array.astype(kind, order="C") for slot, array, kind in feeds}
        return dict(zip(self._names, self._session.run(self._names, typed), strict=True))
