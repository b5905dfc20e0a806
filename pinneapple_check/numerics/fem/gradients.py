"""The outward derivative on a face: from nodal reactions where the equation allows, else from slopes."""

from __future__ import annotations

import numpy as np

from pinneapple_check.numerics.estimate.rounding import SAFETY, STEEPER
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.fem.faces import MeshFace
from pinneapple_check.numerics.fem.quadrature import nodal_gradient
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.singularities import near_singularities
from pinneapple_check.numerics.fem.weak import Sampler, fits_elements, in_space
from pinneapple_check.numerics.interface import Trace
from pinneapple_check.numerics.terms import ONE, Equation, Term, Variable, order
from pinneapple_check.numerics.terms.algebra import chain_rule


def from_reactions(
    assembly: Assembly, face: MeshFace, variable: Variable, frame: int, equation: Equation
) -> Trace | None:
    """Each vertex's reaction over its share of the face's conductance, if that is all a reaction means."""
    fluxes = [term for term in equation.terms if term.axis and order(term.flux)]
    diffuses = fluxes and all(term.kind == "diffusion" and term.of == variable for term in fluxes)
    if (
        not diffuses
        or equation.rows > 1
        or equation.time_order
        or not all(map(fits_elements, equation.terms))
    ):
        return None
    equation = equation._replace(terms=tuple(map(_without_boundary_term, equation.terms)))
    topology, state = face.topology, assembly.state(equation.variables, frame)
    conductance = np.zeros(len(topology.points))
    for chunk, _, area in face.chunks():
        sample, size = Sampler(state, chunk), np.linalg.norm(area, axis=0)
        for term in fluxes:
            across = area[state.axes.index(str(term.axis))] ** 2 / size
            chunk.add(
                conductance, chunk.rule.values.T @ (sample(term.factor) * sample(term.coefficient) * across)
            )
    residual = assembly.nodal(equation, frame, frame)[:-1].sum(axis=0)
    usable = face.marked & ~face.corner_nodes
    # Vertices gather a quadratic face's reactions, which alternate in sign. A narrow face has only middles.
    narrow = not (usable & topology.is_vertex).any()
    gathered = np.asarray if narrow else topology.to_vertices
    reaction, conductance = gathered(np.stack([residual, topology.condensed(conductance)]))
    usable &= conductance != 0
    if not usable.any():
        return None
    conductance[~usable] = np.inf
    gradient = -reaction / conductance
    # Values that meet the element's equations have exact reactions. Others are as far off as just inside.
    off = face.nearby(np.abs(residual) * topology.inner, topology.used, whole_cells=True)
    off = face.nearby(np.where(usable, off, 0) / np.abs(conductance), usable)
    if off[usable].max() > 2e-3 * np.ptp(state.nodal[variable]) / np.ptp(topology.points, axis=0).max():
        moved = gathered(assembly.change(equation, frame, frame)[:-1]).sum(axis=0)
        off = (
            off
            + np.sqrt(np.mean(off[usable] ** 2))
            + SAFETY * face.nearby(np.abs(moved / conductance), usable)
        )
        if topology.degree == 1:
            off += np.abs(gradient) * near_singularities(state)
    # A reaction is a mean over the sides round a vertex, and a declared gradient may vary within them.
    varies = face.nearby(gradient, usable) + face.nearby(-gradient, usable)
    return _trace(face, usable, gradient, off + varies / 4)


def from_slopes(assembly: Assembly, face: MeshFace, variable: Variable, frame: int) -> Trace:
    """The cells' own gradients, which are good only to their change across a cell."""
    topology, disturbed = face.topology, assembly.disturbed(assembly.state([variable], frame), frame)
    slopes, usable = disturbed.slopes[variable], face.marked & topology.is_vertex
    rounding = np.abs(nodal_gradient(topology, disturbed.nodal[variable]) - slopes)
    uncertainty = np.zeros(len(usable))
    for slope, normal, round_off in zip(slopes, face.normals, rounding, strict=True):
        spread = sum(
            face.nearby(each, topology.used, whole_cells=True)[usable] for each in (slope, -slope, round_off)
        )
        uncertainty[usable] += np.abs(normal[usable]) * spread
    inside = _change_inside(face, slopes) + rounding.max()
    return _trace(
        face, usable, (slopes * face.normals).sum(axis=0), np.fmin(SAFETY * uncertainty, STEEPER * inside)
    )


def _change_inside(face: MeshFace, slopes: Array) -> float:
    """Of the slopes across the nearest cells that the face's own values do not reach."""
    topology = face.topology
    near = topology.grown(face.marked)
    band = topology.grown(topology.grown(near)) & ~near
    around = [cells.nodes[band[cells.nodes].all(axis=1)] for cells in topology.blocks]
    return max(
        (float(np.ptp(slopes[:, nodes], axis=2).max()) for nodes in around if len(nodes)), default=np.inf
    )


def _without_boundary_term(term: Term) -> Term:
    """Convection is not integrated by parts, so that a reaction is the diffusive flow alone."""
    if not in_space(term) or term.kind == "diffusion":
        return term
    return Term(term.label, "other", term.row, ONE, None, chain_rule(term.expression))


def _trace(face: MeshFace, usable: Array, values: Array, uncertainty: Array) -> Trace:
    places = face.topology.points[usable].astype(float)
    return Trace(
        places,
        values[usable],
        uncertainty[usable],
        face.normals[:, usable].T,
        face.corner_nodes_among(usable),
    )
