"""A discretisation as batches of elements, and the residual and the Jacobian that they assemble.

A face between two finite volumes is an element too, with two nodes and one quadrature point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.expressions import Expression, Name
from pinneapple_check.numerics.estimate.weak_form import Integrand, Sampled, Variant
from pinneapple_check.numerics.interface import Array, Boundary, Condition
from pinneapple_check.numerics.terms import Variable, evaluate
from pinneapple_check.numerics.terms.algebra import partial_derivative

State = Mapping[str, Any]
"""By name: values at the nodes or on the cells, or a number."""
Entries = tuple[Array, Array, Array]
"""Each element's rows, its columns, and its `(rows, columns)` of values. Repeats add up."""


class Batch(NamedTuple):
    """Arrays are `(elements, quadrature points, nodes of an element)`, with 1 where they do not vary."""

    nodes: Array
    weights: Array
    """`(elements, quadrature points)`"""
    trial: Mapping[str, Array]
    test: Mapping[str, Array]
    """Of the first nodes. An integrand counts only in the batches that have its basis."""
    known: Mapping[str, Any] = {}
    """Normals, sizes and the like."""
    cells: Array | None = None
    """The place of each element in a cell field."""

    def only(self, chosen: Array) -> Batch:
        def part(each: Any) -> Any:
            return each[chosen] if np.ndim(each) and len(each) == len(chosen) else each

        trial, test, known = ({key: part(each) for key, each in group.items()} for group in self[2:5])
        return Batch(self.nodes[chosen], part(self.weights), trial, test, known, part(self.cells))


class Facets(NamedTuple):
    batch: Batch
    anchors: Array
    """`(facets, nodes)`: those whose stored values are held where a facet has no condition."""


class System(NamedTuple):
    """One way to discretise a problem. All of a result's systems share its first `compared` nodes."""

    name: str
    places: Array
    batches: Callable[[], Iterable[Batch]]
    facets: Sequence[Facets]
    select: Callable[[Boundary], tuple[Sequence[Array], Array]]
    """Which of each of the `facets` lie on a boundary, and any nodes of it that are on none."""
    read: Callable[[Variable, int], Array]
    compared: Array
    """The nodes that hold the stored values, in one order."""
    fixed: Array
    """Marks the nodes that are in no equation."""
    variant: Variant = Variant()
    cellwise: frozenset[str] = frozenset()
    vertices: Array | None = None
    """Marks the nodes of the "linear" basis."""
    between_nodes: Callable[[Array], Array] = lambda values: np.zeros(0)
    """How far a field departs from its interpolant between the stored nodes, place by place."""
    residual: Array | None = None
    """`(terms, nodes)`, where a sharper scheme gives it, and the batches only invert it."""
    assembled: Callable[[int], Array] | None = None
    """By frame, the `(terms, nodes)` that the batches would give of one stored scalar."""
    conditions: Sequence[Condition] | None = None
    """In place of the declared ones."""
    stands_apart: bool = False
    """A solver either uses it or does not, so nothing lies between its solution and the others."""
    reach: float | None = None
    """A length that no path from a node to a held one exceeds, if that is known."""
    ties: Sequence[Any] = ()
    """Where nodes hang: for each unknown, the sparse matrix that gives all values from the others."""


class Assembler:
    def __init__(self, system: System, unknowns: Sequence[Variable], state: State) -> None:
        self.system, self.unknowns, self.state = system, unknowns, state
        self.size = len(system.places)

    def residual(self, pieces: Iterable[tuple[Batch, Sequence[Integrand]]], terms: int = 0) -> Array:
        """`(terms + 1, unknowns, nodes)`: each term's own, and last whatever belongs to none of them."""
        sums = np.zeros((terms + 1, len(self.unknowns), self.size))
        for batch, integrands in pieces:
            sample = self._sampler(batch)
            for term, row, basis, value in integrands:
                if basis in batch.test:
                    test, weighted = batch.test[basis], sample(value) * batch.weights
                    if len(test) == 1 and test.shape[1] == weighted.shape[1]:
                        local = weighted @ test[0]
                    else:
                        local = np.einsum("...q,...qn->...n", weighted, test)
                    nodes = batch.nodes[:, : test.shape[2]]
                    local = np.broadcast_to(local, nodes.shape)
                    np.add.at(sums[term if terms else -1, row], nodes.ravel(), local.ravel())
        for row, ties in enumerate(self.system.ties):
            sums[:, row] = sums[:, row] @ ties
        return sums

    def jacobian(self, pieces: Iterable[tuple[Batch, Sequence[Integrand]]]) -> Iterator[Entries]:
        for batch, integrands in pieces:
            sample = self._sampler(batch)
            factors: dict[tuple[int, int, str, str], Any] = {}
            for _, row, basis, value in integrands:
                for leaf in self.leaves(value) if basis in batch.test else ():
                    key = (row, self.unknowns.index(leaf.of), basis, leaf.basis)
                    factors[key] = factors.get(key, 0.0) + sample(partial_derivative(value, leaf))
            blocks: dict[tuple[int, int], Any] = {}
            for (row, column, test_basis, trial_basis), factor in factors.items():
                test, trial, weights = (
                    batch.test[test_basis],
                    batch.trial[trial_basis],
                    factor * batch.weights,
                )
                if test.shape[1] == trial.shape[1] == 1:
                    local = (test * weights.sum(axis=1)[:, None, None]).transpose(0, 2, 1) * trial
                else:
                    points = np.broadcast_to(trial, (len(trial), weights.shape[1], trial.shape[2]))
                    local = (test * weights[..., None]).transpose(0, 2, 1) @ points
                blocks[row, column] = blocks.get((row, column), 0.0) + local
            nodes = batch.nodes.astype(np.int32)
            for (row, column), local in blocks.items():
                rows, columns = nodes[:, : local.shape[1]] + row * self.size, nodes + column * self.size
                yield rows, columns, np.broadcast_to(local, (*rows.shape, columns.shape[1]))

    def leaves(self, value: Expression) -> list[Sampled]:
        """The unknowns in an integrand."""
        nodes = (node for node in value.walk() if isinstance(node, Sampled) and node.of in self.unknowns)
        return list(dict.fromkeys(nodes))

    def _sampler(self, batch: Batch) -> Callable[[Expression], Any]:
        found: dict[str, Any] = {}
        around: dict[str, Array] = {}

        def at_points(name: str, basis: str) -> Any:
            if name in batch.known:
                return batch.known[name]
            if not np.ndim(values := self.state[name]):
                return values
            if name in self.system.cellwise:
                return 0.0 if basis else values[batch.cells][:, None]
            if name not in around:
                around[name] = values[batch.nodes]
            trial = batch.trial[basis]
            return (
                around[name] @ trial[0].T if len(trial) == 1 else np.einsum("cqn,cn->cq", trial, around[name])
            )

        def value(leaf: Name) -> Any:
            assert isinstance(leaf, Sampled)
            if leaf.name not in found:
                found[leaf.name] = at_points(leaf.of.name, leaf.basis)
            return found[leaf.name]

        return lambda expression: evaluate(expression, value)
