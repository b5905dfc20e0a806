"""The balance of an equation over the whole mesh."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.digits import half_unit
from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.rounding import SAFETY, Rounding, by_row
from pinneapple_check.numerics.fem.assembly import Assembly, reference_scale
from pinneapple_check.numerics.fem.quadrature import boundary_chunks
from pinneapple_check.numerics.fem.residuals import GALERKIN, UNCERTAIN, in_stages
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Topology
from pinneapple_check.numerics.fem.weak import Sampler, in_space
from pinneapple_check.numerics.interface import Measure
from pinneapple_check.numerics.terms import Equation, Term, order

_MOST_COLUMNS = 1 << 16
SAME_PATTERN = 50
"""A residual has the load's pattern where that part is so many times the rest."""
_SAFETY = 1.5
"""Less than elsewhere will do for a balance, whose change is counted twice: net, and as scatter."""


def balance(assembly: Assembly, equation: Equation, tolerance: float) -> Measure:
    measure = partial(measures.balance, assembly.stored, equation)
    if not any(order(term.flux) for term in equation.terms):
        return measure(partial(_carried, assembly, equation))
    if not assembly.topology(assembly.stored.selected[0]).inner.any():
        raise CannotJudge(
            "every node lies on the boundary; store the fields on a finer mesh", Reason.UNDER_RESOLVED
        )
    found = in_stages(lambda stage: measure(partial(_reactions, assembly, equation, stage)), tolerance)
    loaded = equation.rows > 1 and not equation.time_order and not all(map(in_space, equation.terms))
    if loaded and found.value <= max(tolerance, found.uncertainty):
        views = partial(_resultants, assembly, equation)
        sharp = in_stages(lambda stage: measure(partial(views, stage)), tolerance)
        if sharp.value > max(tolerance, sharp.uncertainty):
            return sharp
    return found


def _reactions(
    assembly: Assembly, equation: Equation, stage: int, frame: int, coefficient_frame: int
) -> list[WeightedResidual]:
    """The reaction at each boundary node, then what is made and what is stored inside."""
    topology, found = assembly.topology(frame), []
    outer = np.flatnonzero(topology.on_boundary)
    for name, quadrature_offset in ({"": 0} if stage == GALERKIN else assembly.quadratures(equation)).items():
        nodal = assembly.nodal(equation, frame, coefficient_frame, quadrature_offset)
        # The reactions of a quadratic face alternate in sign, so its vertices gather them.
        reactions = topology.to_vertices(nodal[:-1] * topology.on_boundary)[:, outer]
        values = np.hstack([-reactions, _inside(equation.terms, nodal)])
        flows = WeightedResidual(
            f"from the nodal reactions{name}", values, topology.points[outer], nodal[-1].sum()
        )
        if stage == UNCERTAIN:
            uncertainty = _uncertainty(assembly, equation, frame, coefficient_frame)
            flowing = np.linalg.norm(by_row(equation.terms) @ reactions, axis=0).sum()
            flows = flows._replace(uncertainty=uncertainty + flowing * _stretch(assembly, equation, frame))
        found += [flows] if stage == GALERKIN else [flows, _with_cutoff(flows, topology, nodal)]
    return found


def _resultants(
    assembly: Assembly, equation: Equation, stage: int, frame: int, coefficient_frame: int
) -> list[WeightedResidual]:
    """In bending, the couple at a clamp dwarfs the load. So measure against the two resultants.

    PC305 sees more, but only once the free faces are declared.
    Another element's values show a large error on that scale, but in a pattern of its own. A wrong load
    or stiffness leaves the load's pattern and, rounding aside, no other: then rounding is the only noise.
    """
    topology, rows = assembly.topology(frame), by_row(equation.terms)
    applied = rows * [not in_space(term) for term in equation.terms]
    fits = []
    for name, quadrature_offset in ({"": 0} if stage == GALERKIN else assembly.quadratures(equation)).items():
        terms = assembly.nodal(equation, frame, coefficient_frame, quadrature_offset)[:-1, topology.inner]
        fits.append((*like_the_load(equation, terms), name, terms))
    alike, unlike, name, terms = min(fits, key=lambda fit: fit[1])
    size = np.linalg.norm(applied @ terms, axis=0).sum() + np.linalg.norm(
        (rows - applied) @ terms.sum(axis=1)
    )
    uncertainty = 0.0
    if stage == UNCERTAIN:
        rounding = rows @ assembly.change(equation, frame, coefficient_frame, "rounding")[:-1]
        uncertainty = 2 * SAFETY * _scatter(topology, rounding)
        unlike -= 2 * float(np.linalg.norm(rounding[:, topology.inner]))
        if unlike > alike / SAME_PATTERN:
            uncertainty += 2 * (unlike + _uncertainty(assembly, equation, frame, coefficient_frame))
    totals, method = terms.sum(axis=1, keepdims=True), f"against the resultant of the load{name}"
    return [
        WeightedResidual(method, totals, topology.points[:1], 0.0, uncertainty / np.sqrt(len(rows)), size)
    ]


def like_the_load(equation: Equation, terms: Array) -> tuple[float, float]:
    """The norms of the part of a residual that is a multiple of the load, and of the rest."""
    rows = by_row(equation.terms)
    load, net = (rows * [not in_space(term) for term in equation.terms]) @ terms, rows @ terms
    alike = load * np.vdot(load, net) / (np.vdot(load, load) or 1.0)
    return float(np.linalg.norm(alike)), float(np.linalg.norm(net - alike))


def _inside(terms: Sequence[Term], nodal: Array) -> Array:
    """Sources and storage in columns of their own, so that they do not cancel in the size of a balance."""
    groups = np.arange(0, nodal.shape[1], -(-nodal.shape[1] // _MOST_COLUMNS))
    grouped = np.add.reduceat(nodal[:-1], groups, axis=1)
    stored = np.array([[term.time_order > 0] for term in terms])
    made = ~stored & ~np.array([[in_space(term)] for term in terms])
    return np.hstack([grouped * made, grouped * stored])


def _with_cutoff(flows: WeightedResidual, topology: Topology, nodal: Array) -> WeightedResidual:
    """The same balance taken a little inside, for values that another element or method gave."""
    sums = topology.with_cutoff(nodal)[1].sum(axis=1)
    if not sums[-1] > 0:
        return flows
    shift = sums[:-1] * (nodal[-1] @ topology.inner) / sums[-1] - flows.values.sum(axis=1)
    return flows._replace(name=f"{flows.name}, tapered", values=np.column_stack([flows.values, shift]))


def _uncertainty(assembly: Assembly, equation: Equation, frame: int, coefficient_frame: int) -> float:
    topology, change = assembly.topology(frame), assembly.change(equation, frame, coefficient_frame)[:-1]
    singular = np.linalg.norm(assembly.singular(equation, frame, coefficient_frame)[:, topology.inner])
    return _SAFETY * _scatter(topology, by_row(equation.terms) @ change) + 2 * float(singular)


def _stretch(assembly: Assembly, equation: Equation, frame: int) -> float:
    """Of a cell, by rounding. The nodes of a flat face are all rounded alike, so it does not average out."""
    topology = assembly.topology(frame)
    rounding = Rounding.of(assembly.stored, equation.variables, frame, topology.points).coordinates
    moved = half_unit(np.abs(topology.points).max(axis=0), rounding)
    return float(2 * (moved / topology.spacing).max()) * topology.degree


def _scatter(topology: Topology, change: Array) -> float:
    """The net change may be small by chance, so the scatter of the reactions counts too."""
    return float(
        np.linalg.norm(change @ topology.inner) + np.linalg.norm(change[:, topology.on_boundary]) / 3
    )


def _carried(
    assembly: Assembly, equation: Equation, frame: int, coefficient_frame: int
) -> list[WeightedResidual]:
    """Fluxes that need no derivative are integrated over the boundary itself."""
    state, terms = assembly.state(equation.variables, frame), equation.terms
    disturbed, topology = assembly.disturbed(state, frame), state.topology
    columns, uncertainty = [], 0.0
    for chunk, _, area in boundary_chunks(topology, topology.boundary):
        flows, moved = (_outflows(terms, Sampler(each, chunk), area) for each in (state, disturbed))
        columns.append(flows)
        uncertainty += float(np.abs(by_row(terms) @ (moved - flows)).sum())
    if not all(map(in_space, terms)):
        columns.append(_inside(terms, assembly.nodal(equation, frame, coefficient_frame)))
    least = reference_scale(equation, state) * float(np.prod([np.ptp(axis) for axis in topology.coordinates]))
    return [
        WeightedResidual(
            "over the boundary", np.hstack(columns), topology.points, least, SAFETY * uncertainty
        )
    ]


def _outflows(terms: Sequence[Term], sample: Sampler, area: list[Array]) -> Array:
    """`(terms, sides)`"""
    flows = np.zeros((len(terms), area[0].shape[1]))
    for flow, term in zip(flows, terms, strict=True):
        if term.axis in sample.state.axes:
            outward = area[sample.state.axes.index(term.axis)]
            flow += (sample(term.factor) * sample(term.flux) * outward).sum(axis=0)
    return flows
