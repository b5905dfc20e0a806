"""The weak form: each term of an equation, integrated against the shape function of each node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.numerics.estimate.rounding import Rounding
from pinneapple_check.numerics.fem.quadrature import Chunk, chunks, nodal_gradient
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Topology
from pinneapple_check.numerics.terms import ZERO, Term, Variable, evaluate, order
from pinneapple_check.numerics.terms.algebra import chain_rule


class State(NamedTuple):
    """The fields of one frame."""

    topology: Topology
    axes: Sequence[str]
    time: float
    nodal: Mapping[Variable, Array]
    cellwise: Mapping[Variable, Array]
    slopes: Mapping[Variable, Array] = {}
    """Gradients at the nodes. They raise a field's polynomial by one degree between the nodes."""

    def disturbed(self, rounding: Rounding) -> State:
        """Fields that the file describes as well as it does these: rounded otherwise, and of higher order.

        What a measure moves by between the two is its uncertainty.
        """
        random = np.random.default_rng(0)
        slopes = {name: nodal_gradient(self.topology, values) for name, values in self.nodal.items()}
        nodal = {}
        for name, values in self.nodal.items():
            most = rounding.errors(name, values, slopes[name], self.topology.points.T)
            signs = random.uniform(-1, 1, len(values))[self.topology.owner(np.arange(len(values)))]
            nodal[name] = values + most * signs
        return self._replace(nodal=nodal, slopes=slopes)


class Sampler:
    """Expressions at the quadrature points of one chunk."""

    def __init__(self, state: State, chunk: Chunk) -> None:
        self.state, self.chunk = state, chunk
        self._values: dict[Name, Any] = {}
        self._gradients: dict[Expression, list[Array]] = {}

    def __call__(self, expression: Expression) -> Any:
        return evaluate(chain_rule(expression), self.value, self.derivative)

    def value(self, name: Name) -> Any:
        if name not in self._values:
            self._values[name] = self._value(name)
        return self._values[name]

    def derivative(self, axis: str, of: Expression) -> Any:
        if of in self.state.cellwise:
            return 0.0
        assert isinstance(of, Variable)
        if of not in self._gradients:
            self._gradients[of] = self.chunk.gradient(self.state.nodal[of], self.state.slopes.get(of))
        return self._gradients[of][self.state.axes.index(axis)]

    def _value(self, name: Name) -> Any:
        state = self.state
        if not isinstance(name, Variable):
            return state.time if name.name == "t" else self.chunk.coordinate(state.axes.index(name.name))
        if name in state.cellwise:
            return self.chunk.cell_value(state.cellwise[name])
        return self.chunk.value(state.nodal[name], state.slopes.get(name))


def fits_elements(term: Term) -> bool:
    """Elements give first derivatives, and integration by parts one more."""
    by_parts = in_space(term) and order(term.flux) > 0
    return order(term.flux) <= 1 and order(term.factor) <= (0 if by_parts else 1)


def in_space(term: Term) -> bool:
    return term.axis not in (None, "t")


def assemble(terms: Sequence[Term], state: State, coefficients: State, quadrature_offset: int = 0) -> Array:
    """`(terms, points)`. At a boundary node, their sum is the flow that the boundary must supply."""
    totals = np.zeros((len(terms), len(state.topology.points)))
    with np.errstate(all="ignore"):
        for chunk in chunks(state.topology, quadrature_offset):
            sample = Sampler(state, chunk)
            sample_held = sample if coefficients is state else Sampler(coefficients, chunk)
            for total, term in zip(totals, terms, strict=True):
                chunk.add(total, _weak(term, sample, sample_held))
    return state.topology.condensed(totals)


def _weak(term: Term, sample: Sampler, coefficients: Sampler) -> Array:
    chunk = sample.chunk
    if not in_space(term):
        factor = (coefficients if term.time_order else sample)(term.factor)
        return chunk.against_values(factor * sample(term.flux))
    assert term.axis
    if not isinstance(term.factor, Number) and not order(term.flux):
        return chunk.against_values(sample(term.expression))
    flux = sample(term.flux)
    local = chunk.against_slopes(-sample(term.factor) * flux, sample.state.axes.index(term.axis))
    if (change := chain_rule(Call(f"d{term.axis}", (term.factor,)))) != ZERO:
        local -= chunk.against_values(sample(change) * flux)
    return local
