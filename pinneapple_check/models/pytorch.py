"""PyTorch files: whole modules, exported programs, and weights for a network that is built in Python."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pinneapple_check.callables.columns import Array
from pinneapple_check.errors import Unreadable, nearest
from pinneapple_check.extras import require
from pinneapple_check.models.graphs import Graph, Slot


def _torch() -> Any:
    return require("torch", "torch", "reading PyTorch files")


def load_script(data: bytes) -> Any:
    return _torch().jit.load(io.BytesIO(data), map_location="cpu").eval()


def load_saved(data: bytes) -> Any:
    """A whole module from `torch.save`. The caller's allow-list takes the place of `weights_only`."""
    saved = _torch().load(io.BytesIO(data), map_location="cpu", weights_only=False)
    return saved.eval() if hasattr(saved, "training") else saved


def with_weights(network: Any, saved: Any, key: str | None, name: str) -> Any:
    """In evaluation mode. Every weight must be there, as a partly loaded network still gives answers."""
    torch = _torch()
    if not isinstance(network, torch.nn.Module):
        raise Unreadable(f"`build` gives a {type(network).__name__}: return the torch module")
    if not isinstance(saved, Mapping):
        raise Unreadable(f"{name} holds a {type(saved).__name__} and no state dict: name it alone as `path`")
    if key is not None and key not in saved:
        raise Unreadable(f"{name} has no entry '{key}'; {nearest(key, map(str, saved))}")
    wanted = list(network.state_dict())
    entries = {key: saved[key]} if key else {"": saved, **saved}
    fitting = {own: found for own, entry in entries.items() if (found := _without_prefix(entry, wanted))}
    if len(fitting) > 1:
        raise Unreadable(f"{name} has weights under {' and '.join(map(str, fitting))}: choose with `key`")
    weights = next(iter(fitting.values()), saved[key] if key else saved)
    try:
        network.load_state_dict(weights, assign=True)  # which keeps the precision that they were saved in
    except (RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise Unreadable(f"{name} does not fit the network that `build` gives: {cause}") from None
    return network.eval()


def _without_prefix(entry: Any, wanted: Sequence[str]) -> dict[str, Any]:
    """DataParallel, torch.compile and Lightning each put a name of their own before every key."""
    keys = [key for key in entry if isinstance(key, str)] if isinstance(entry, Mapping) and wanted else []
    prefixes = [key.removesuffix(wanted[0]) for key in keys if f".{key}".endswith(f".{wanted[0]}")]
    whole = [prefix for prefix in prefixes if all(prefix + name in entry for name in wanted)]
    if len(whole) != 1:
        return {}
    return {key.removeprefix(whole[0]): entry[key] for key in keys if key.startswith(whole[0])}


class ExportedModel(Graph):
    def __init__(self, data: bytes, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._torch = torch = _torch()
        self._program = program = torch.export.load(io.BytesIO(data))
        self._module = program.module(check_guards=False)  # guards are Python source in the file
        names = program.graph_signature.user_inputs
        examples = {node.name: node.meta["val"] for node in program.graph.nodes if node.name in names}
        self._examples = [examples.get(name, name) for name in names]  # a constant stands for itself
        paths = torch.utils._pytree.tree_leaves_with_path(self._arguments(range(len(names))))
        slots = [
            Slot(getattr(path[-1], "key", name), list(examples[name].shape))
            for name, (path, _) in zip(names, paths, strict=True)
            if torch.is_tensor(examples.get(name))
        ]
        super().__init__(slots, inputs, outputs)

    def _arguments(self, leaves: Iterable[Any]) -> Any:
        return self._torch.utils._pytree.tree_unflatten(leaves, self._program.call_spec.in_spec)

    def batch_size(self, rows: int) -> int:
        """A dynamic size may have bounds. Its default lower one, 2, is not enforced."""
        if isinstance(length := self.slots[0].shape[0], int):
            return super().batch_size(rows)
        bounds = self._program.range_constraints.get(length.node.expr)
        return int(min(max(rows, bounds.lower if bounds.lower > 2 else 1), bounds.upper)) if bounds else rows

    def run(self, arrays: Sequence[Array]) -> dict[Any, Array]:
        torch, given = self._torch, iter(arrays)
        positional, keywords = self._arguments(
            torch.tensor(next(given), dtype=each.dtype) if torch.is_tensor(each) else each
            for each in self._examples
        )
        answer = self._module(*positional, **keywords)
        parts = (
            answer
            if isinstance(answer, Mapping)
            else dict(enumerate(torch.utils._pytree.tree_leaves(answer)))
        )
        return {
            name: (part if part.is_complex() else part.double()).numpy(force=True)
            for name, part in parts.items()
            if torch.is_tensor(part)
        }
