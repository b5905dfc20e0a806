"""Graphs that were exported for one batch size."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from pinneapple_check.callables.columns import Array


def in_batches(
    run: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array], size: int | None
) -> Sequence[Array]:
    """`run` on `size` rows at a time. The last batch is filled up with rows from the start."""
    if size is None:
        return run(arrays)
    rows = len(arrays[0])
    batches = np.arange(-(-rows // size) * size).reshape(-1, size) % rows
    answers = [run([array[batch] for array in arrays]) for batch in batches]
    return [
        np.concatenate([np.atleast_1d(each) for each in parts])[:rows] for parts in zip(*answers, strict=True)
    ]
