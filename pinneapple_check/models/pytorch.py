"""The three kinds of PyTorch file."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

from pinneapple_check.callables.columns import Array
from pinneapple_check.extras import require
from pinneapple_check.models.batches import in_batches


def _torch() -> Any:
    return require("torch", "torch", "reading PyTorch files")


def load_script(data: bytes) -> Any:
    return _torch().jit.load(io.BytesIO(data), map_location="cpu").eval()


def load_saved(data: bytes) -> Any:
    """A whole module from `torch.save`. The caller's allow-list takes the place of `weights_only`."""
    saved = _torch().load(io.BytesIO(data), map_location="cpu", weights_only=False)
    return saved.eval() if hasattr(saved, "training") else saved


def load_exported(data: bytes) -> Any:
    torch = _torch()
    program = torch.export.load(io.BytesIO(data))
    module = program.module(check_guards=False)  # guards are Python source in the file
    inputs = set(program.graph_signature.user_inputs)
    examples = [node.meta["val"] for node in program.graph.nodes if node.name in inputs]
    size = examples[0].shape[0]
    return _of_any_batch(torch, module, size) if isinstance(size, int) else module


def _of_any_batch(torch: Any, module: Any, size: int) -> Any:
    """`torch.export` fixes the batch size unless it is told otherwise."""
    from torch.utils._pytree import tree_flatten, tree_unflatten

    class AnyBatch(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.exported = module

        def forward(self, *tensors: Any) -> Any:
            parts = in_batches(self.run, tensors, size)
            return tree_unflatten(parts, self.layout)

        def run(self, tensors: Sequence[Any]) -> list[Array]:
            parts, self.layout = tree_flatten(self.exported(*tensors))
            return [part.double().numpy(force=True) for part in parts]

    return AnyBatch()
