"""Derivatives of a torch or JAX function, as Jacobian-vector products, which have the shape of its answer."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

Arguments = tuple[list[Any], dict[str, Any]]
Function = Callable[[Arguments], Any]


def along(function: Callable[..., Any], arguments: Arguments, directions: Sequence[Arguments]) -> Any:
    """The derivative of its answer along each direction in turn. Raises whatever tracing it raises."""
    torch = sys.modules.get("torch")
    has_tensors = torch and torch.is_tensor(torch.utils._pytree.tree_leaves(arguments)[0])
    slope = _by_torch if has_tensors else _by_jax
    return reduce(slope, directions, lambda at: function(*at[0], **at[1]))(arguments)


def _by_jax(function: Function, direction: Arguments) -> Function:
    return lambda at: sys.modules["jax"].jvp(function, (at,), (direction,))[1]


def _by_torch(function: Function, direction: Arguments) -> Function:
    """By two backward passes, since the forward mode does not run TorchScript."""
    torch = sys.modules["torch"]
    trees, (tangents, layout) = torch.utils._pytree, torch.utils._pytree.tree_flatten(direction)

    def slope(at: Arguments) -> Any:
        layouts = []

        def flat(*leaves: Any) -> tuple[Any, ...]:
            outputs, own = trees.tree_flatten(function(trees.tree_unflatten(leaves, layout)))
            layouts.append(own)
            return tuple(outputs)

        leaves = tuple(trees.tree_leaves(at))
        _, found = torch.autograd.functional.jvp(flat, leaves, tuple(tangents), create_graph=True)
        return trees.tree_unflatten(found, layouts[0])

    return slope
