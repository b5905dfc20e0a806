"""The usual mistakes between training a model and serving it, each with the change that would undo it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, permutations

import numpy as np

from pinneapple_check.arrays import Floats

Columns = Mapping[str, Floats]
Line = tuple[float, float]
"""A factor, and then an offset."""

UNIT_FACTORS = (1e3, 1e-3, 1e2, 1e-2, 1e6, 1e-6)
_ALL_ORDERS, _FARTHEST_SWAP = 4, 12
_CELSIUS = 273.15


def _scalers(values: Floats) -> dict[str, Line]:
    """From scaled values to these."""
    values = values[~np.isnan(values)]  # which fill up a point set
    low, span = float(values.min()), float(np.ptp(values)) or 1.0
    return {
        "standardised": (float(values.std()) or 1.0, float(values.mean())),
        "scaled to 0..1": (span, low),
        "scaled to -1..1": (span / 2, low + span / 2),
    }


def _along(line: Line, values: Floats) -> Floats:
    return values * line[0] + line[1]


def _back(line: Line) -> Line:
    return 1 / line[0], -line[1] / line[0]


def _changed(new: Mapping[str, tuple[str, Line]], columns: Columns) -> Columns:
    return {**columns, **{name: _along(line, columns[source]) for name, (source, line) in new.items()}}


def _units(name: str) -> Iterator[tuple[str, Line]]:
    for factor in UNIT_FACTORS:
        yield f"{name} multiplied by {factor:g}: check its unit", (factor, 0.0)
    for offset in (_CELSIUS, -_CELSIUS):
        yield f"{name} shifted by {offset:+g}: check its unit", (1.0, offset)


def _orders(names: Sequence[str]) -> Iterator[Sequence[str]]:
    if len(names) <= _ALL_ORDERS:
        yield from permutations(names)
        return
    alphabetical = sorted(names)
    yield from (alphabetical, [names[alphabetical.index(name)] for name in names], names[::-1])
    for first, second in combinations(range(len(names)), 2):
        if second - first <= _FARTHEST_SWAP:
            yield [names[{first: second, second: first}.get(at, at)] for at in range(len(names))]


def input_slips(samples: Columns) -> Iterator[tuple[str, Callable[[Columns], Columns]]]:
    """Each cause continues "with ..."."""
    scalers = {name: _scalers(column) for name, column in samples.items()}
    for kind in next(iter(scalers.values()), ()):
        scaled = {name: (name, _back(own[kind])) for name, own in scalers.items()}
        yield f"its inputs {kind}: declare `normalise.inputs`, or apply the scaler", partial(_changed, scaled)
        restored = {name: (name, own[kind]) for name, own in scalers.items()}
        yield f"its inputs not {kind}: apply the scaler once, or not at all", partial(_changed, restored)
    for order in _orders(list(samples)):
        moved = {name: own for name, own in zip(samples, order, strict=True) if name != own}
        if moved and all(samples[name].shape == samples[own].shape for name, own in moved.items()):
            cause = f"{', '.join(moved.values())} in the place of {', '.join(moved)}: correct their order"
            yield cause, partial(_changed, {name: (own, (1.0, 0.0)) for name, own in moved.items()})
            # The columns may have been swapped after their scaling.
            lines = {
                name: (scalers[name]["standardised"], _back(scalers[own]["standardised"]))
                for name, own in moved.items()
            }
            rescaled = {
                name: (moved[name], (a[0] * b[0], a[0] * b[1] + a[1])) for name, (a, b) in lines.items()
            }
            yield cause, partial(_changed, rescaled)
    for name in samples:
        yield from ((cause, partial(_changed, {name: (name, line)})) for cause, line in _units(name))


def output_slips(name: str, known: Floats) -> Iterator[tuple[str, Callable[[Floats], Floats]]]:
    for kind, line in _scalers(known).items():
        yield (
            f"{name} taken as {kind}: declare `normalise.outputs`, or undo the scaler",
            partial(_along, line),
        )
        yield f"{name} {kind} once more: undo the scaler once, and not twice", partial(_along, _back(line))
    yield f"{name} negated: check its sign", np.negative
    yield from ((cause, partial(_along, line)) for cause, line in _units(name))
    yield f'{name} taken as a logarithm: declare normalise.outputs = {{ log = "{name}" }}', np.exp
    yield f"{name} taken as a logarithm to base 10: undo that", partial(np.power, 10.0)
