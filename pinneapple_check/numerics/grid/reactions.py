"""The slope on a face of a grid of cells, from the balance of the cells beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pinneapple_check.numerics.grid.axes import GridAxis
from pinneapple_check.numerics.grid.faces import spread
from pinneapple_check.numerics.grid.stencils import FaceScheme, GridBlock, reach, schemes
from pinneapple_check.numerics.interface import Array, Trace
from pinneapple_check.numerics.terms import Equation, Variable

LAYERS = 4
_SAMPLING = 1 / 16
"""Of an extrapolated slope's slack. Exact values at the centres leave a 23rd of its error here."""


def gives_reactions(equation: Equation, variable: Variable, axes: Sequence[GridAxis], i: int) -> bool:
    return (
        equation.rows == 1
        and not equation.time_order
        and axes[i].centred
        and all(reach(equation, axis.name) <= 1 and len(axis.positions) > LAYERS for axis in axes)
        and any(t.kind == "diffusion" and t.of == variable and t.axis == axes[i].name for t in equation.terms)
    )


def sharpened(
    slopes: Trace,
    equation: Equation,
    variable: Variable,
    axes: Sequence[GridAxis],
    i: int,
    layers: Mapping[Variable, Array],
    time: float | None,
    rounding: float,
) -> Trace:
    """Where it is surer than these extrapolated `slopes`, the one that balances the outermost cell.

    A finite-volume solver conserves to round-off, so this is its own flux however coarse the cells are.
    Other values leave a residual in the next cells too, and that is the slack. `layers` holds the
    outermost ones, with the axis `i` first.
    """
    assert slopes.normals is not None
    at_end = bool(slopes.normals[0, i] > 0)
    inward = slice(None, None, -1 if at_end else 1)
    line, edges = axes[i].positions[inward][:LAYERS], axes[i].edges[inward][: LAYERS + 1]
    width = abs(edges[1] - edges[0])
    line, edges = np.append(2 * edges[0] - line[0], line), np.append(2 * edges[0] - edges[1], edges)
    mirrored = [*axes[:i], axes[i]._replace(positions=line[inward], edges=edges[inward]), *axes[i + 1 :]]
    core = [range(1, len(axis.positions) - 1) for axis in mirrored]
    step = float(np.nanmax(np.abs(layers[variable] - layers[variable][0]))) or 1.0

    def residuals(scheme: FaceScheme, rise: float) -> Array:
        """From the face inwards, with a ghost cell that exceeds its neighbour by `rise`."""
        values = {
            name: np.moveaxis(np.concatenate([each[:1] + rise * (name == variable), each])[inward], 0, i)
            for name, each in layers.items()
        }
        block = GridBlock(mirrored, core, [0] * len(axes), values, time)
        terms = (block.at(t.factor, block.centre) * block.term(t, scheme) for t in equation.terms)
        net = sum(each for each, term in zip(terms, equation.terms, strict=True) if term.kind != "scale_only")
        return np.moveaxis(np.broadcast_to(net, tuple(map(len, core))), i, 0)[inward]

    with np.errstate(all="ignore"):
        tried = {scheme: residuals(scheme, 0.0) for scheme in schemes(equation)}
        scheme = min(tried, key=lambda each: np.nansum(np.abs(tried[each][1:])))
        closed = tried[scheme]
        conductance = (residuals(scheme, step)[0] - closed[0]) * width / step
        values, uncertainty = -closed[0] / conductance, np.abs(closed[1:]).max(axis=0) / np.abs(conductance)
    # Rounding shows in the next cells' residuals as well, but may cancel there.
    uncertainty = 2 * spread(np.asarray(uncertainty)) + 8 * len(axes) * rounding / width
    values, uncertainty = (
        np.pad(e, 1, constant_values=np.nan).ravel() if e.ndim else e for e in (values, uncertainty)
    )
    uncertainty = uncertainty + _SAMPLING * slopes.uncertainty
    surer = uncertainty < slopes.uncertainty
    return slopes._replace(
        values=np.where(surer, values, slopes.values),
        uncertainty=np.where(surer, uncertainty, slopes.uncertainty),
    )
