"""The rigid motions that a body's supports leave free, along which a solver may put it anywhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.structure import Array
from pinneapple_check.numerics.structure.equilibrium import Equilibrium

_IN_LINE = 1e-6
"""Of a body's size: supports that lie so near an axis do not keep it from turning."""
_MOST_BODIES = 100
"""Of those that are free: so many are measured."""


class FreeMotion(NamedTuple):
    nodes: Array
    name: str
    drift: float
    """The most that the stored field has moved this way, over its largest magnitude."""


def free_motion(equilibrium: Equilibrium, body: Array) -> FreeMotion | None:
    """That of the body which has drifted most. `body` numbers the nodes that elements or links join."""
    body = np.unique(body, return_inverse=True)[1]
    named, constraints = _rigid_modes(equilibrium, body), equilibrium.constraints
    modes = np.array(list(named.values()))
    allowed = np.array([constraints.spread(constraints.local(each) * constraints.free) for each in modes])
    resisted = (modes - allowed) * constraints.stiff
    touched = np.flatnonzero(resisted.any(axis=(0, 2)))
    products = np.zeros((body.max() + 1, len(modes), len(modes)))
    np.add.at(products, body[touched], np.einsum("anc,bnc->nab", *[resisted[:, touched]] * 2))
    sizes, mixes = np.linalg.eigh(products)
    is_free = sizes < _IN_LINE**2 + 10 * np.finfo(float).eps * sizes[:, -1:]
    values, found = equilibrium.values * constraints.stiff, []
    scale = float(np.linalg.norm(values, axis=1).max()) or 1.0
    for each in np.intersect1d(np.flatnonzero(is_free.any(axis=1)), body[equilibrium.stored])[:_MOST_BODIES]:
        nodes = np.flatnonzero(equilibrium.stored & (body == each))
        free = modes[:, nodes].reshape(len(modes), -1).T @ mixes[each][:, is_free[each]]
        moved = (free @ np.linalg.lstsq(free, values[nodes].ravel())[0]).reshape(-1, 3)
        shares = (mixes[each][:, is_free[each]] ** 2).sum(axis=1)
        # A body that turns about an axis beside its centre shifts as well.
        turns = (name for name, share in zip(named, shares, strict=True) if share > 0.01 and "turn" in name)
        whole = [name for name, share in zip(named, shares, strict=True) if share > 0.999]
        name = " or ".join(dict.fromkeys([*whole, *turns])) or "sliding"
        found.append(FreeMotion(nodes, name, float(np.linalg.norm(moved, axis=1).max()) / scale))
    return max(found, key=lambda each: each.drift, default=None)


def _rigid_modes(equilibrium: Equilibrium, body: Array) -> dict[str, Array]:
    """Each body turns about its own centre, so far that its furthest node moves by one."""
    structure, used = equilibrium.structure, equilibrium.used
    kinds = {part.kind for part in structure.parts}
    shifts, turns = (
        ("y", "") if "axisymmetric" in kinds else ("xyz", "xyz") if kinds == {"solid"} else ("xy", "z")
    )
    counts = np.maximum(np.bincount(body, used), 1)
    centres = np.column_stack([np.bincount(body, each * used) / counts for each in structure.points.T])
    arms, reach = structure.points - centres[body], np.zeros(len(counts))
    np.maximum.at(reach, body[used], np.linalg.norm(arms[used], axis=1))
    angles = 1 / np.where(reach > 0, reach, 1)[body, None]
    is_pivot = np.isin(np.arange(len(body)), structure.pivots)[:, None]
    unit = dict(zip("xyz", np.eye(3), strict=True))
    return {f"sliding along {axis}": unit[axis] * ~is_pivot for axis in shifts} | {
        f"turning about {axis}": angles * np.where(is_pivot, unit[axis], np.cross(unit[axis], arms))
        for axis in turns
        if not structure.finite  # there a load may hold it, as weight holds a pendulum
    }
