"""The outward derivative on a face: from nodal reactions where the equation allows, else from slopes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pinneapple_check.calculus.elements.faces import Face
from pinneapple_check.calculus.elements.quadrature import nodal_gradient
from pinneapple_check.calculus.elements.shapes import Array
from pinneapple_check.calculus.elements.views import SAFETY
from pinneapple_check.calculus.elements.weak import Sampler, State, fits_elements
from pinneapple_check.calculus.interface import Trace
from pinneapple_check.calculus.terms import Equation, Term, Variable, order


def has_reactions(equation: Equation, variable: Variable) -> bool:
    """Whether all that the boundary supplies to this steady equation is the variable's diffusive flow."""
    fluxes = [term for term in equation.terms if term.axis and order(term.flux)]
    diffuses = bool(fluxes) and all(term.kind == "diffusion" and term.of == variable for term in fluxes)
    return (
        diffuses
        and equation.rows == 1
        and not equation.time_order
        and all(map(fits_elements, equation.terms))
    )


def from_reactions(
    face: Face, state: State, terms: Sequence[Term], nodal: Array, change: Array
) -> Trace | None:
    """Each vertex's reaction over its share of the face's conductance. Nothing if all touch other faces."""
    topology = face.topology
    conductance = np.zeros(len(topology.points))
    for chunk, _, area in face.chunks():
        sample, size = Sampler(state, chunk), np.linalg.norm(area, axis=0)
        for term in terms:
            if term.kind == "diffusion" and term.axis:
                across = area[state.axes.index(term.axis)] ** 2 / size
                chunk.add(
                    conductance,
                    chunk.rule.values.T @ (sample(term.factor) * sample(term.coefficient) * across),
                )
    reaction, moved, conductance = topology.to_vertices(
        np.stack([nodal.sum(axis=0), change.sum(axis=0), conductance])
    )
    usable = face.marked & topology.is_vertex & ~face.rim & (conductance != 0)
    if not usable.any():
        return None
    gradient, noise = (
        np.divide(each, conductance, where=usable, out=0 * each) for each in (-reaction, moved)
    )
    # A reaction is a mean over the sides round a vertex, and a declared gradient may vary within them.
    varies = face.nearby(gradient, usable) + face.nearby(-gradient, usable)
    slack = SAFETY * face.nearby(np.abs(noise), usable) + varies / 4
    return _trace(face, usable, gradient, slack)


def from_slopes(face: Face, disturbed: State, variable: Variable) -> Trace:
    """The cells' own gradients, which are good only to their change across a cell."""
    slopes, normals = disturbed.slopes[variable], face.normals
    everywhere = np.ones(slopes.shape[1], dtype=bool)
    rounding = np.abs(nodal_gradient(face.topology, disturbed.nodal[variable]) - slopes)
    usable = face.marked & (face.topology.owner(np.arange(len(everywhere))) == np.arange(len(everywhere)))
    slack = np.zeros(len(everywhere))
    for slope, normal, noise in zip(slopes, normals, rounding, strict=True):
        high, low, most = (
            face.nearby(each, everywhere, whole_cells=True)[usable] for each in (slope, -slope, noise)
        )
        slack[usable] += np.abs(normal[usable]) * (high + low + most)
    return _trace(face, usable, (slopes * normals).sum(axis=0), SAFETY * slack)


def _trace(face: Face, usable: Array, values: Array, slack: Array) -> Trace:
    rim = None if face.rim[usable].all() else face.rim[usable]
    places = face.topology.points[usable].astype(float)
    return Trace(places, values[usable], slack[usable], face.normals[:, usable].T, rim)
