"""From the terms in each cell to one `Measure`, a chunk of cells at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.fields.polymesh_metrics import chunks, dot, ratio
from pinneapple_check.numerics.estimate.measures import thinned
from pinneapple_check.numerics.interface import Array, Measure

FLOOR = 1e-3
"""Of a cell's absolute face fluxes, added to the size of its terms. Else uniform flow is noise over noise."""
RESOLVED = 0.05
"""Round-off over this share of the face fluxes leaves too little to judge by."""
MORE_DIGITS = "raise writePrecision, or set writeFormat binary"


class Terms(NamedTuple):
    """An equation in some cells, per unit volume, as `(rows, cells)`."""

    values: Mapping[str, Array]
    size: Array
    """The sum of the absolute terms, each axis by itself."""
    fluxes: Array
    """The sum of the absolute face fluxes."""
    rounding: Any = 0.0
    """The most that the written digits can add to the sum."""
    splitting_error: Any = 0.0
    """What a time step that is split, or not known, can add to it."""


class Pooled(NamedTuple):
    measure: Measure
    splitting_error: float
    products: Array
    """The inner products of the terms, in the order of their labels."""


def pool(mesh: PolyMesh, terms: Callable[[slice], Terms], judged: Array | None = None) -> Pooled:
    """The RMS of the sum of the terms over the RMS of their size, with round-off as its uncertainty.

    The mean is by cell and by volume, and the larger ratio counts: else a graded mesh would hide a fault
    in its large cells behind the terms of its small ones, or the reverse.
    """
    if judged is not None and not judged.any():
        raise CannotJudge(
            "every cell lies beside a rotated, sliding or jump interface; refine the mesh",
            Reason.UNDER_RESOLVED,
        )
    both, products, local = np.zeros((5, 2)), np.zeros(()), np.empty(mesh.cell_count)
    for cells in chunks(mesh.cell_count):
        found = terms(cells)
        values = np.stack(list(found.values.values()))
        weights = np.stack([np.ones(values.shape[-1]), abs(mesh.volumes[cells])])
        if judged is not None:
            values, weights = values * judged[cells], weights * judged[cells]
        net = abs(values.sum(axis=0))
        parts = (
            net,
            found.size + FLOOR * found.fluxes,
            found.rounding,
            found.fluxes,
            found.splitting_error,
        )
        for sums, part in zip(both, parts, strict=True):
            if np.ndim(part):
                sums += weights @ dot(wide := np.broadcast_to(part, net.shape), wide)
        flat = values.reshape(len(values), -1)
        products = products + flat @ flat.T
        local[cells] = net.max(axis=0)
    if not np.isfinite(both).all():
        raise CannotJudge("the terms overflow or are not finite, as in a diverged run; fix that first")
    ratios = np.sqrt(ratio(both, both[1]))
    value, _, rounded, fluxes, splitting_error = ratios[:, np.argmax(ratios[0])].tolist()
    place = int(np.argmax(local))
    there = terms(slice(place, place + 1)).values
    row = int(np.argmax(abs(sum(there.values(), np.zeros((1, 1))))))
    shown = thinned(len(local), place)
    measure = Measure(
        value,
        rounded,
        remedy=MORE_DIGITS,
        resolved=math.inf if rounded <= RESOLVED * fluxes else 0.0,
        worst=mesh.place("cells", place),
        size=math.sqrt(both[1, 0]),
        terms={label: float(each[row, 0]) for label, each in there.items()},
        map=(mesh.coordinates("cells", shown), local[shown] / (math.sqrt(both[1, 0] / len(local)) or 1.0)),
    )
    return Pooled(measure, splitting_error, products)
