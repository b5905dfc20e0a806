"""The residual of an equation: node by node, and under windows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from pinneapple_check.numerics import measures
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.fem.corrections import distance
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Topology
from pinneapple_check.numerics.interface import Measure
from pinneapple_check.numerics.measures import View
from pinneapple_check.numerics.rounding import SAFETY, by_row
from pinneapple_check.numerics.terms import Equation
from pinneapple_check.numerics.windows import window_sums

GALERKIN, SMOOTH, NOISY = range(3)
"""How hard to look: at the element's own equations, in every fair way, and then with the noise."""


def in_stages(measure: Callable[[int], Measure], tolerance: float) -> Measure:
    """Each stage costs several times the one before, and a good result needs only the first."""
    found = measure(GALERKIN)
    if found.value > tolerance / 10:
        found = measure(SMOOTH)
    return measure(NOISY) if found.value > tolerance else found


def residual(assembly: Assembly, equation: Equation, tolerance: float) -> Measure:
    views = partial(_views, assembly, equation)
    measure = cache(lambda stage: measures.residual(assembly.stored, equation, partial(views, stage)))
    found = in_stages(measure, tolerance)
    if found.value <= max(tolerance, found.noise) and measure(GALERKIN).value > tolerance:
        sharp = distance(assembly, equation)
        if sharp and sharp.value > max(tolerance, sharp.noise):
            return sharp
    return found


def _views(assembly: Assembly, equation: Equation, stage: int, frame: int, held: int) -> list[View]:
    topology, found = assembly.topology(frame), []
    inner = np.flatnonzero(topology.inner)
    if not len(inner):
        return []
    for name, surplus in ({"": 0} if stage == GALERKIN else assembly.quadratures(equation)).items():
        nodal = assembly.nodal(equation, frame, held, surplus)
        nodes = View(
            f"at the nodes{name}", nodal[:-1, inner], topology.points[inner], np.abs(nodal[-1, inner])
        )
        if stage == GALERKIN:
            return [nodes]
        centres, sums = _under_windows(topology, nodal)
        windows = View(f"under smooth windows{name}", sums[:-1], centres, np.abs(sums[-1]))
        if stage == NOISY:
            nodes, windows = _with_noise(equation, nodes, windows, _noise(assembly, equation, frame, held))
        found += [nodes, windows]
    return found


def _under_windows(topology: Topology, nodal: Array) -> tuple[Array, Array]:
    nodes, tapered = topology.tapered(nodal)
    return window_sums(topology.points[nodes].astype(float), tapered, topology.spacing.tolist())


def _noise(assembly: Assembly, equation: Equation, frame: int, held: int) -> Array:
    change = by_row(equation.terms) @ assembly.change(equation, frame, held)[:-1]
    rows = np.vstack([change, assembly.singular(equation, frame, held)])
    smooth, singular = np.split(_under_windows(assembly.topology(frame), rows)[1], 2)
    return np.asarray(SAFETY * np.abs(smooth) + singular)


def _with_noise(equation: Equation, nodes: View, windows: View, noise: Array) -> tuple[View, View]:
    """Noise is rough, so nodes show more of it than windows do.

    Where the nodes give the smaller measure the residual is smooth, and only the noise that survives
    the windows can explain it.
    """
    steady = [not term.time_order for term in equation.terms]
    rough, smooth = (
        np.linalg.norm(np.abs(view.values[steady]).sum(axis=0) + view.floor) for view in (nodes, windows)
    )
    even = np.linalg.norm(noise) * rough / (smooth or 1.0) / np.sqrt(len(noise) * len(nodes.places))
    return nodes._replace(noise=float(even)), windows._replace(noise=noise)
