"""A model's own flux or traction on its boundary, beside the load that is declared there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pinneapple_check.expressions import Call, Expression
from pinneapple_check.numerics.estimate.weak_form import conductance
from pinneapple_check.numerics.interface import Boundary, Condition, Trace
from pinneapple_check.numerics.model import ModelCalculus
from pinneapple_check.numerics.terms import ZERO, Equation, Variable, order
from pinneapple_check.numerics.terms.algebra import product, total
from pinneapple_check.physics.conditions import TraceComparison, on_boundary


def fluxes(equation: Equation, axes: Sequence[str]) -> dict[Variable, list[Expression]]:
    """For each variable that diffuses, the vector whose outward component flows into the body."""
    found = {}
    for row in range(equation.rows if axes else 0):
        terms = [term for term in equation.terms if term.row == row]
        carried = [t for t in terms if order(t.flux) or (equation.pressure and t.of == equation.pressure)]
        for each in (v for v in equation.variables if all(conductance(terms, v, a) != ZERO for a in axes)):
            sense = Call("/", (Call("sign", (conductance(terms, each, axes[0]),)), equation.weight))
            found[each] = [
                product(sense, total(product(t.factor, t.flux) for t in carried if t.axis == a)) for a in axes
            ]
    return found


def loads_compared(
    calculus: ModelCalculus,
    loads: Sequence[Condition],
    vectors: Mapping[Variable, Sequence[Expression]],
    volume: Expression,
) -> tuple[list[TraceComparison], float]:
    """With their scale: the greatest load, or the RMS of the flux. The `volume` vanishes on an axis."""

    def take(variable: Variable, face: Boundary, frame: int) -> Trace:
        trace = calculus.trace(variable, face, frame)
        if np.any(volume.evaluate(dict(zip(calculus.axes, trace.places.T, strict=True)))):
            return calculus.through(vectors[variable], face, frame)
        return trace._replace(values=np.nan * trace.values)

    found = [
        each._replace(name=f"the load on {each.name}")
        for load in loads
        if load.kind == "flux"
        for each in on_boundary(calculus, load.boundary, [(load.variable, load.value)], take)
        if np.isfinite(each.trace.values).any()
    ]
    inside = (
        calculus.derived(each, calculus.centres).values for load in loads for each in vectors[load.variable]
    )
    sizes = [np.sqrt(np.nanmean(each**2)) for each in inside]
    return found, float(max([*sizes, *(np.nanmax(np.abs(each.wanted)) for each in found)]))
