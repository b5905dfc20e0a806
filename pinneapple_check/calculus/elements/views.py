"""Ways of looking at an assembled equation: node by node, under windows, and as flows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pinneapple_check.calculus.elements.shapes import Array
from pinneapple_check.calculus.elements.topology import Topology
from pinneapple_check.calculus.elements.weak import in_space
from pinneapple_check.calculus.measures import View
from pinneapple_check.calculus.terms import Term
from pinneapple_check.calculus.windows import window_sums

SAFETY = 2.5
"""On the change that a disturbance makes, which is only the leading term of the error."""
_MOST_COLUMNS = 1 << 16


def by_row(terms: Sequence[Term]) -> Array:
    """The matrix that adds up the terms of each component."""
    rows = np.array([term.row if term.kind != "gauge" else -1 for term in terms])
    return np.asarray(1.0 * (rows == np.arange(rows.max() + 1)[:, None]))


def at_nodes(name: str, topology: Topology, nodal: Array) -> View:
    """The last row of `nodal` is the floor."""
    inner = np.flatnonzero(topology.inner)
    return View(f"at the nodes{name}", nodal[:-1, inner], topology.points[inner], np.abs(nodal[-1, inner]))


def under_windows(name: str, topology: Topology, nodal: Array) -> View:
    """The windows are linear in each cell, so a Taylor-Hood velocity has no divergence under them."""
    vertices = np.flatnonzero(topology.is_vertex)
    tapered = topology.to_vertices(nodal)[:, vertices] * topology.taper[vertices]
    centres, sums = window_sums(topology.points[vertices].astype(float), tapered, topology.spacing)
    return View(f"under smooth windows{name}", sums[:-1], centres, np.abs(sums[-1]))


def as_flows(name: str, topology: Topology, terms: Sequence[Term], nodal: Array) -> View:
    """The reaction at each boundary node, then what is made and what is stored inside."""
    outer = np.flatnonzero(topology.on_boundary)
    values = np.hstack([-nodal[:-1, outer], inside(terms, nodal)])
    return View(f"from the reactions at the boundary{name}", values, topology.points[outer], nodal[-1].sum())


def inside(terms: Sequence[Term], nodal: Array) -> Array:
    """Sources and storage in columns of their own, so that they do not cancel in the size of a balance."""
    groups = np.arange(0, nodal.shape[1], -(-nodal.shape[1] // _MOST_COLUMNS))
    grouped = np.add.reduceat(nodal[:-1], groups, axis=1)
    stored = np.array([[term.time_order > 0] for term in terms])
    made = ~stored & ~np.array([[in_space(term)] for term in terms])
    return np.hstack([grouped * made, grouped * stored])


def tapered(flows: View, topology: Topology, nodal: Array) -> View:
    """The same balance taken a little inside, for values that another element or method gave."""
    sums = topology.to_vertices(nodal) @ topology.taper
    share = sums[-1] / (nodal[-1] @ topology.inner) if sums[-1] > 0 else np.nan
    if not np.isfinite(share):
        return flows
    shift = sums[:-1] / share - flows.values.sum(axis=1)
    return flows._replace(name=f"{flows.name}, tapered", values=np.column_stack([flows.values, shift]))


def with_noise(terms: Sequence[Term], found: Sequence[View], change: View) -> list[View]:
    """`found` holds pairs of views, at nodes and under windows, and `change` is under windows.

    Noise is rough, so nodes show more of it than windows do. Where the nodes give the smaller measure
    the residual is smooth, and only the noise that survives the windows can explain it.
    """
    steady = [not term.time_order for term in terms]
    noise = SAFETY * np.abs(by_row(terms) @ change.values)
    noisy = []
    for nodes, windows in zip(found[::2], found[1::2], strict=True):
        rough, smooth = (
            np.linalg.norm(np.abs(v.values[steady]).sum(axis=0) + v.floor) for v in (nodes, windows)
        )
        even = np.linalg.norm(noise) * rough / (smooth or 1.0) / np.sqrt(len(noise) * len(nodes.places))
        noisy += [nodes._replace(noise=float(even)), windows._replace(noise=noise)]
    return noisy


def balance_noise(topology: Topology, terms: Sequence[Term], change: Array) -> float:
    """The net change may be small by chance, so the scatter of the reactions counts too."""
    rows = by_row(terms) @ change[:-1]
    scatter = np.linalg.norm(rows[:, topology.on_boundary])
    return SAFETY * float(np.linalg.norm(rows @ topology.inner) + scatter / 4)
