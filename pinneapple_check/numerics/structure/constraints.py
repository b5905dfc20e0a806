"""The motions that a structure's supports and links leave free."""

from __future__ import annotations

from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.structure import Array, Entry, Structure
from pinneapple_check.numerics.structure.elements import shape_of_part

_MOST_DOUBLINGS = 10
"""Of the depth to which dependent nodes depend on each other."""


class Constraints:
    """Vectors are `(nodes, size)` along x, y and z, and degrees of freedom are along each node's own axes."""

    def __init__(self, structure: Structure) -> None:
        self.structure, size = structure, structure.size
        self.stiff = np.zeros(structure.values.shape, bool)
        for part in structure.parts:
            is_flat = part.kind not in ("shell", "beam", "layer") and size > 1
            self.stiff[part.nodes, : shape_of_part(part).dimension if is_flat else size] = True
        self.prescribed, self.loose = np.full(self.stiff.size, np.nan), np.repeat(structure.loose, size)
        self.held = self.loose.copy()
        for _, dofs, values in structure.supports:
            self.held[dofs], self.prescribed[dofs] = True, values
        self.dropped: list[Entry] = []
        """Links whose first node is not theirs to move. Their other nodes are loose."""
        self._following = self._linked() if structure.links else None
        self.free = ~self.held & (self.stiff.ravel() if self._following is None else self._following[1])

    def _linked(self) -> tuple[Any, Array]:
        """The matrix from independent degrees to all, and those independent ones that move anything stiff."""
        from scipy.sparse import csr_matrix, diags

        links = self.structure.links
        dofs, factors = (
            np.concatenate([getattr(each, name) for each in links]) for name in ("dofs", "factors")
        )
        is_first = np.concatenate([np.diff(each.equations, prepend=-1) > 0 for each in links])
        equation, first = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
        kept = np.isin(np.arange(len(first)), np.unique(dofs[first], return_index=True)[1])
        is_lost = self.loose & np.isnan(self.structure.values.ravel())
        kept[equation[is_lost[dofs]]] = False
        while True:
            self.held[dofs[~kept[equation]]] = True
            if not (kept & self.held[dofs[first]]).any():
                break
            kept &= ~self.held[dofs[first]]
        owners = np.repeat(np.arange(len(links)), [len(each.dofs) for each in links])
        self.dropped = [links[index].entry for index in np.unique(owners[~kept[equation]])]
        terms, independent = kept[equation] & ~is_first, np.ones(len(self.held))
        independent[dofs[first[kept]]] = 0
        rows, shares = dofs[first][equation], -factors / factors[first][equation]
        matrix = diags(independent) + csr_matrix(
            (shares[terms], (rows[terms], dofs[terms])), (len(self.held),) * 2
        )
        for _ in range(_MOST_DOUBLINGS):
            if not (abs(matrix) @ (1 - independent) > 1e-12).any():
                return matrix.tocsr(), (abs(matrix).T @ self.stiff.ravel() > 0) & (independent > 0)
            matrix = matrix @ matrix
        raise CannotJudge(
            f"{links[0].entry.name} makes nodes depend on each other in a circle", Reason.UNSUPPORTED
        )

    def local(self, vectors: Array) -> Array:
        return self._turned(vectors, "nji,nj->ni").ravel()

    def _turned(self, vectors: Array, indices: str) -> Array:
        vectors = vectors.reshape(self.stiff.shape).copy()
        if turned := self.structure.turned:
            vectors[turned[0]] = np.einsum(indices, turned[1], vectors[turned[0]])
        return vectors

    def spread(self, dofs: Array) -> Array:
        """The motion that follows from the independent degrees."""
        return self._turned(dofs if self._following is None else self._following[0] @ dofs, "nij,nj->ni")

    def gathered(self, forces: Array, absolute: bool = False) -> Array:
        """The forces on the free degrees, or a bound on them."""
        dofs = self.local(forces)
        if absolute and (turned := self.structure.turned):
            dofs.reshape(forces.shape)[turned[0]] = forces[turned[0]].sum(axis=1, keepdims=True)
        if self._following is not None:
            dofs = (abs(self._following[0]) if absolute else self._following[0]).T @ dofs
        return np.asarray(dofs * self.free)

    def admissible(self, values: Array) -> Array:
        return self.spread(np.where(np.isnan(self.prescribed), self.local(values), self.prescribed))

    def reduced(self, matrix: Any) -> Any:
        """A stiffness along x, y and z as that of the independent degrees."""
        from scipy.sparse import bsr_matrix

        if turned := self.structure.turned:
            blocks, nodes = np.tile(np.eye(3), (len(self.stiff), 1, 1)), np.arange(len(self.stiff) + 1)
            blocks[turned[0]] = turned[1]
            turn = bsr_matrix((blocks, nodes[:-1], nodes))
            matrix = turn.T @ matrix @ turn
        return matrix if self._following is None else self._following[0].T @ matrix @ self._following[0]
