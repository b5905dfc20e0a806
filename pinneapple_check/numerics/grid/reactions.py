"""The slope on a face of a grid of cells, from the balance of the cells beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.numerics.estimate.rounding import MARGIN
from pinneapple_check.numerics.grid.axes import GridAxis
from pinneapple_check.numerics.grid.faces import spread
from pinneapple_check.numerics.grid.stencils import FaceScheme, GridBlock, reach, schemes
from pinneapple_check.numerics.interface import Array, Trace
from pinneapple_check.numerics.terms import Equation, Term, Variable

LAYERS = 4
_SAMPLING = 1 / 16
"""Of an extrapolated slope's uncertainty. Exact values at the centres leave a 23rd of its error here."""


def gives_reactions(equation: Equation, variable: Variable, axes: Sequence[GridAxis], i: int) -> bool:
    return (
        equation.rows == 1
        and not equation.time_order
        and axes[i].centred
        and all(reach(equation, axis.name) <= 1 and len(axis.positions) > LAYERS for axis in axes)
        and any(t.kind == "diffusion" and t.of == variable and t.axis == axes[i].name for t in equation.terms)
    )


class Balanced(NamedTuple):
    """Along a face: the outward slopes that balance the outermost cells, which hold `own`, `depth` inside."""

    slopes: Array
    uncertainty: Array
    own: Array
    depth: float


def sharpened(extrapolated: Trace, values: Array, uncertainty: Array) -> Trace:
    """With these values where they are surer. The extrapolated ones remain, for a field that is exact."""
    uncertainty = uncertainty + _SAMPLING * extrapolated.uncertainty
    surer = uncertainty < extrapolated.uncertainty
    return extrapolated._replace(
        values=np.where(surer, values, extrapolated.values),
        uncertainty=np.where(surer, uncertainty, extrapolated.uncertainty),
        others=[values, extrapolated.values],
    )


def balanced(
    equation: Equation,
    variable: Variable,
    axes: Sequence[GridAxis],
    i: int,
    at_end: bool,
    layers: Mapping[Variable, Array],
    time: float | None,
    rounding: float,
) -> Balanced:
    """A finite-volume solver conserves to round-off, so this is its own flux however coarse the cells are.

    Other values leave a residual in the next cells too, and that is the uncertainty. `layers` holds the
    outermost ones, with the axis `i` first.
    """
    inward = slice(None, None, -1 if at_end else 1)
    line, edges = axes[i].positions[inward][:LAYERS], axes[i].edges[inward][: LAYERS + 1]
    width = abs(edges[1] - edges[0])
    line, edges = np.append(2 * edges[0] - line[0], line), np.append(2 * edges[0] - edges[1], edges)
    mirrored = [*axes[:i], axes[i]._replace(positions=line[inward], edges=edges[inward]), *axes[i + 1 :]]
    core = [range(1, len(axis.positions) - 1) for axis in mirrored]
    step = float(np.nanmax(np.abs(layers[variable] - layers[variable][0]))) or 1.0

    def residuals(scheme: FaceScheme, rise: float, terms: Sequence[Term] = equation.terms) -> Array:
        """From the face inwards, with a ghost cell that exceeds its neighbour by `rise`."""
        values = {
            name: np.moveaxis(np.concatenate([each[:1] + rise * (name == variable), each])[inward], 0, i)
            for name, each in layers.items()
        }
        block = GridBlock(mirrored, core, [0] * len(axes), values, time)
        net = sum(block.at(t.factor, block.centre) * block.term(t, scheme) for t in terms)
        return np.moveaxis(np.broadcast_to(net, tuple(map(len, core))), i, 0)[inward]

    with np.errstate(all="ignore"):
        tried = {scheme: residuals(scheme, 0.0) for scheme in schemes(equation)}
        scheme = min(tried, key=lambda each: np.nansum(np.abs(tried[each][1:])))
        closed = tried[scheme]
        conductance = (residuals(scheme, step)[0] - closed[0]) * width / step
        values, uncertainty = -closed[0] / conductance, np.abs(closed[1:]).max(axis=0) / np.abs(conductance)
    # Rounding shows in the next cells' residuals as well, but may cancel there.
    uncertainty = 2 * spread(np.asarray(uncertainty)) + 8 * len(axes) * rounding / width
    if convection := [term for term in equation.terms if term.kind == "convection"]:
        # Codes differ in what they carry through the boundary: the face's value, the cell's, or their mean.
        central = scheme._replace(upwind=0.0)
        carried = (
            (residuals(central, step, convection) - residuals(central, 0.0, convection))[0] * width / step
        )
        other = np.abs(conductance) - np.abs(carried) if scheme.upwind else conductance - carried / 2
        uncertainty = uncertainty + np.abs(values) * np.abs(np.abs(conductance / other) - 1) * MARGIN
    values, uncertainty = (
        np.pad(e, 1, constant_values=np.nan).ravel() if e.ndim else e for e in (values, uncertainty)
    )
    return Balanced(values, uncertainty, layers[variable][0].ravel(), width / 2)
