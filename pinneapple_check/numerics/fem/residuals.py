"""The residual of an equation: node by node, and under windows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.rounding import SAFETY, by_row
from pinneapple_check.numerics.estimate.windows import window_sums
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Topology
from pinneapple_check.numerics.interface import Measure
from pinneapple_check.numerics.terms import Equation

_MARGIN = 1.75
"""For what another element does beside an interface. The solution's error is the sharper measure there."""
GALERKIN, SMOOTH, UNCERTAIN = range(3)
"""How hard to look: at the element's own equations, in every fair way, then with the uncertainty."""


def in_stages(measure: Callable[[int], Measure], tolerance: float) -> Measure:
    """Each stage costs several times the one before, and a good result needs only the first."""
    found = measure(GALERKIN)
    if found.value > tolerance / 10:
        found = measure(SMOOTH)
    return measure(UNCERTAIN) if found.value > tolerance else found


def residual(assembly: Assembly, equation: Equation, tolerance: float) -> Measure:
    views = partial(_views, assembly, equation)
    return in_stages(
        lambda stage: measures.residual(assembly.stored, equation, partial(views, stage)), tolerance
    )


def _views(
    assembly: Assembly, equation: Equation, stage: int, frame: int, coefficient_frame: int
) -> list[WeightedResidual]:
    topology, found = assembly.topology(frame), []
    inner = np.flatnonzero(topology.inner)
    if not len(inner):
        return []
    for name, quadrature_offset in ({"": 0} if stage == GALERKIN else assembly.quadratures(equation)).items():
        nodal = assembly.nodal(equation, frame, coefficient_frame, quadrature_offset)
        nodes = WeightedResidual(
            f"at the nodes{name}", nodal[:-1, inner], topology.points[inner], np.abs(nodal[-1, inner])
        )
        if stage == GALERKIN:
            return [nodes]
        centres, sums = _under_windows(topology, nodal)
        windows = WeightedResidual(f"under smooth windows{name}", sums[:-1], centres, np.abs(sums[-1]))
        if stage == UNCERTAIN:
            nodes, windows = _with_uncertainty(
                equation, nodes, windows, _uncertainty(assembly, equation, frame, coefficient_frame)
            )
        found += [nodes, windows]
    return found


def _under_windows(topology: Topology, nodal: Array) -> tuple[Array, Array]:
    nodes, with_cutoff = topology.with_cutoff(nodal)
    return window_sums(topology.points[nodes].astype(float), with_cutoff, topology.spacing.tolist())


def _uncertainty(assembly: Assembly, equation: Equation, frame: int, coefficient_frame: int) -> Array:
    change = by_row(equation.terms) @ assembly.change(equation, frame, coefficient_frame)[:-1]
    rows = np.vstack([change, assembly.singular(equation, frame, coefficient_frame)])
    smooth, singular = np.split(_under_windows(assembly.topology(frame), rows)[1], 2)
    return np.asarray(_MARGIN * (SAFETY * np.abs(smooth) + singular))


def _with_uncertainty(
    equation: Equation, nodes: WeightedResidual, windows: WeightedResidual, uncertainty: Array
) -> tuple[WeightedResidual, WeightedResidual]:
    """Noise is rough, so nodes show more of it than windows do.

    Where the nodes give the smaller measure the residual is smooth, and only the uncertainty that survives
    the windows can explain it.
    """
    steady = [not term.time_order for term in equation.terms]
    rough, smooth = (
        np.linalg.norm(np.abs(view.values[steady]).sum(axis=0) + view.reference_scale)
        for view in (nodes, windows)
    )
    even = (
        np.linalg.norm(uncertainty) * rough / (smooth or 1.0) / np.sqrt(len(uncertainty) * len(nodes.places))
    )
    return nodes._replace(uncertainty=float(even)), windows._replace(uncertainty=uncertainty)
