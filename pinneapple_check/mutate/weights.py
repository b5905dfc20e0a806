"""Faults inside an ONNX graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pinneapple_check.callables import as_model
from pinneapple_check.callables.columns import Array
from pinneapple_check.extras import require
from pinneapple_check.models.onnx import OnnxModel
from pinneapple_check.mutate.records import Mutant, sized
from pinneapple_check.streams import stream

_LAYERS = 4
_FITTED_ATTRIBUTES = ("target_weights", "coefficients")
"""Where tree ensembles, linear models and support vector machines keep what they learnt."""


def weight_mutants(original: OnnxModel, seed: int, if_changed: Callable[[Any], Any]) -> Iterator[Mutant]:
    onnx = require("onnx", "onnx", "planting faults in an ONNX graph")

    def parsed() -> Any:
        model = onnx.load_model_from_string(original.graph)
        for tensor in (tensor for tensor in model.graph.initializer if tensor.external_data):
            where = {entry.key: entry.value for entry in tensor.external_data}
            data = original.weights[where["location"]][int(where.get("offset", 0)) :]
            tensor.raw_data = data[: int(where.get("length", len(data)))]
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
        return model

    def matrices(model: Any) -> dict[str, Any]:
        floats = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)
        tensors = model.graph.initializer
        return {each.name: each for each in tensors if len(each.dims) > 1 and each.data_type in floats}

    def alter(tensor: Any, change: Callable[[Array], Array]) -> None:
        values = onnx.numpy_helper.to_array(tensor)
        tensor.CopyFrom(onnx.numpy_helper.from_array(change(values).astype(values.dtype), tensor.name))

    def built(model: Any) -> Any:
        graph = OnnxModel(model.SerializeToString(), {}, original.inputs, original.outputs)
        return if_changed(as_model(graph, original.inputs, original.outputs, "columns"))

    def disturbed(size: float) -> Any:
        model, random = parsed(), stream(seed, "mutate", "weights")

        def shaken(values: Array) -> Array:
            return values * (1 + size * random.normal(size=values.shape))

        for tensor in matrices(model).values():
            alter(tensor, shaken)
        for attribute in (each for node in model.graph.node for each in node.attribute):
            if attribute.name in _FITTED_ATTRIBUTES:
                attribute.floats[:] = shaken(np.array(attribute.floats)).tolist()
        return built(model)

    def dead(layer: str) -> Any:
        alter(matrices(model := parsed())[layer], _without_strongest_unit)
        return built(model)

    if original.graph[4:8] != b"ORTM":  # ONNX Runtime's own format cannot be edited
        yield from sized("disturbed weights", "all layers", disturbed)
        layers = list(matrices(parsed()))
        for layer in layers[:: -(-len(layers) // _LAYERS) or 1]:
            yield Mutant("dead unit", layer, None, partial(dead, layer))


def _without_strongest_unit(weights: Array) -> Array:
    """Units lie along the longer of the first two axes, since inputs and outputs are few."""
    units = np.moveaxis(weights := weights.copy(), int(np.argmax(weights.shape[:2])), 0)
    units[np.argmax(np.abs(units).reshape(len(units), -1).sum(axis=1))] = 0
    return weights
