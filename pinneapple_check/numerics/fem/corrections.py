"""How far a field is from the solution of its own equation, with its boundary values held.

On a coarse mesh a corner or an interface may explain a large residual, but not a large distance.
"""

from __future__ import annotations

import numpy as np

from pinneapple_check.numerics.estimate.rounding import by_row
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.weak import assemble, fits_elements, in_space
from pinneapple_check.numerics.interface import Measure
from pinneapple_check.numerics.terms import Equation, Variable, axis_of, order, variables

MOST_NODES = 3000
"""Each iteration assembles the equation. On a finer mesh the residual itself is sharp."""
_ITERATIONS = 60
"""Conjugate gradients approach the correction from below, so stopping early raises no alarm."""
_NOISE, _NOISE_RANGE = 0.6, (0.05, 0.15)
"""What another method may differ by: this over the inner nodes along an axis, to the element's degree."""


def distance(assembly: Assembly, equation: Equation) -> Measure | None:
    """The largest correction over the field's range, for a steady and linear elliptic equation."""
    from scipy.sparse.linalg import LinearOperator, cg

    frame = assembly.stored.selected[-1]
    topology, unknowns = assembly.topology(frame), _unknowns(equation)
    inner = np.flatnonzero(topology.inner)
    if not (unknowns and len(inner)) or len(topology.points) > MOST_NODES:
        return None
    state, fluxes = assembly.state(equation.variables, frame), list(filter(in_space, equation.terms))
    if not all(name in state.nodal for name in unknowns):
        return None
    owners = topology.owner(np.arange(len(topology.points)))

    def response(change: Array) -> Array:
        nodal = np.zeros((len(unknowns), len(topology.points)))
        nodal[:, inner] = change.reshape(len(unknowns), -1)
        changed = state._replace(nodal={**state.nodal, **dict(zip(unknowns, nodal[:, owners], strict=True))})
        return np.ravel((by_row(fluxes) @ assemble(fluxes, changed, changed))[:, inner])

    probe = np.random.default_rng(0).normal(size=(2, len(unknowns) * len(inner)))
    first, second, both = map(response, (*probe, probe.sum(axis=0)))
    size = 1e-6 * np.linalg.norm(both)
    is_linear = np.linalg.norm(first + second - both) < size
    if not (is_linear and abs(probe[0] @ second - probe[1] @ first) < size):  # and symmetric
        return None
    forms = (assembly.nodal(equation, frame, frame, rule) for rule in assembly.quadratures(equation).values())
    residual = min(
        (np.ravel(by_row(equation.terms) @ each[:-1, inner]) for each in forms), key=np.linalg.norm
    )
    operator = LinearOperator((len(residual),) * 2, response, dtype=float)
    solved = cg(operator, residual, rtol=1e-2, maxiter=_ITERATIONS)[0]
    span = np.linalg.norm([np.ptp(state.nodal[name][topology.used]) for name in unknowns])
    if not span > 0:
        return None
    shares = np.linalg.norm(solved.reshape(len(unknowns), -1), axis=0) / span
    places, across = topology.points[inner], len(inner) ** (1 / topology.dimension)
    return Measure(
        float(shares.max()),
        float(np.clip(_NOISE / across**topology.degree, *_NOISE_RANGE)),
        f"as the change of {unknowns[0].field} that would solve the equation, over its range",
        dict(zip(assembly.stored.axes, places[np.argmax(shares)].tolist(), strict=True)),
        map=(places, shares),
    )


def _unknowns(equation: Equation) -> list[Variable]:
    """One for each row, if they enter only through fluxes of their slopes."""
    fluxes = [term for term in equation.terms if in_space(term)]
    slopes = (node for term in fluxes for node in term.flux.walk() if axis_of(node))
    found = sorted(variables(*slopes), key=lambda each: each.component or 0)
    elsewhere = variables(*(term.expression for term in equation.terms if not in_space(term)))
    is_elliptic = all(order(term.flux) for term in fluxes) and not set(found) & set(elsewhere)
    is_elliptic &= all(map(fits_elements, equation.terms))
    return found if is_elliptic and not equation.time_order and len(found) == equation.rows else []
