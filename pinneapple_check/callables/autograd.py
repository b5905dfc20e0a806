"""Derivatives of a torch or JAX function, in forward mode, which leaves the shape of its answer as it is."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

Arguments = tuple[list[Any], dict[str, Any]]


def along(function: Callable[..., Any], arguments: Arguments, directions: Sequence[Arguments]) -> Any:
    """The derivative of its answer along each direction in turn. Raises whatever tracing it raises."""
    torch = sys.modules.get("torch")
    has_tensors = torch and torch.is_tensor(torch.utils._pytree.tree_leaves(arguments)[0])
    jvp = (torch.func if torch and has_tensors else sys.modules["jax"]).jvp

    def slope(inner: Callable[[Arguments], Any], direction: Arguments) -> Callable[[Arguments], Any]:
        return lambda at: jvp(inner, (at,), (direction,))[1]

    with warnings.catch_warnings(action="ignore"):
        return reduce(slope, directions, lambda at: function(*at[0], **at[1]))(arguments)
