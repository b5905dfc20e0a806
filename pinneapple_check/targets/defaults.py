"""What a training table says where the declaration is silent: the inputs, and the values of each."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import matching
from pinneapple_check.metamorphic.spec import InputSpec
from pinneapple_check.readers.names import find_name
from pinneapple_check.readers.tables import Table, without_labels
from pinneapple_check.schema import validate

_MOST_COUNTS, _WIDEST_STEP = 32, 4
"""Whole numbers as few and as close as this are counts or codes, with nothing between them."""
_DECADES = 100


def categories_of(table: Table, name: str) -> list[str]:
    stored = None if table.find(name) else find_name(name, table.texts)
    return sorted(set(filter(None, table.texts[stored]))) if stored else []


def other_columns(table: Table, taken: Collection[str]) -> list[str]:
    """In the table's order, without running numbers, remarks, and the parts of a curve that is taken."""
    stored = {table.find(name) or find_name(name, table.texts) or name for name in taken}
    stored |= {part for stem, parts in table.curves.items() if stem in stored for part in parts}
    repeating = {name for name, cells in table.texts.items() if 2 * len(set(cells)) <= len(cells)}
    names = [name for name in table.order if name in repeating or name in table.columns]
    return [name for name in without_labels(names) if name not in stored and name not in table.curves]


def default_inputs(table: Table, model: Any, outputs: Collection[str]) -> list[str]:
    """The model's own names if the table has them. Otherwise the columns that are no outputs, in order."""
    from pinneapple_check.models.estimators import input_count, input_names

    names, is_fitted = input_names(model)
    stored = matching(names, [*table.columns, *table.texts])
    present = list(stored.values() if is_fitted else stored)
    present = [name for name in present if name not in outputs]
    # `f(x)` may well take all inputs, of which one is called x.
    if present and (is_fitted or present not in (["x"], ["X"])):
        return present
    return other_columns(table, outputs)[: input_count(model)]


def lacks_inputs(model: Any, given: Collection[str]) -> bool:
    """Whether it says that it needs more inputs than these."""
    from pinneapple_check.models.estimators import least_inputs

    return len(given) < least_inputs(model)


def default_values(column: Any, categories: Sequence[str]) -> InputSpec:
    if categories:
        return validate(InputSpec, {"choices": list(categories)})
    if column.ndim > 1:
        return validate(InputSpec, {"samples": column})
    distinct = np.unique(column)
    low, high = distinct[[0, -1]].tolist()
    if (
        1 < len(distinct) <= _MOST_COUNTS
        and not (distinct % 1).any()
        and np.diff(distinct).max() <= _WIDEST_STEP
    ):
        return validate(InputSpec, {"choices": distinct.tolist()})
    middle = float(distinct[len(distinct) // 2])
    in_decades = 0 < _DECADES * low <= high and middle < ((low * high) ** 0.5 * (low + high) / 2) ** 0.5
    return validate(InputSpec, {"range": (low, high), "log": in_decades})
