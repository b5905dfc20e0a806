"""Solving with a Jacobian: by NumPy when it is tiny, by SuperLU while that is quick, and else by PyAMG."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.numerics.estimate.systems import Entries
from pinneapple_check.numerics.interface import Array

Solve = Callable[[Array], Array]
_DENSE = 300
_DIRECT = {0: np.inf, 1: np.inf, 2: 60_000, 3: 6_000}
"""The most unknowns, by the number of axes. Several fields, which multigrid suits less, get more."""
_HELD_ENTRIES = 1 << 22
_SINGULAR = 1e-11


def unsolvable(why: str) -> CannotJudge:
    return CannotJudge(f"the error cannot be estimated: {why}", Reason.UNSUPPORTED)


class Inverse:
    """Of the rows and columns that are `free`. `modes` are the motions that may cost nothing.

    `ties` are a system's. Hanging nodes must have shared out their part of a load already.
    """

    def __init__(
        self,
        entries: Iterable[Entries],
        free: Array,
        modes: Array,
        dimension: int,
        saddle: bool,
        ties: Sequence[Any] = (),
    ) -> None:
        self.ties = ties
        if ties:
            from scipy import sparse

            whole = sparse.block_diag(ties, "csr")
            free = free & (whole.diagonal() > 0)
            whole = whole[:, free]
            entries = (whole.T @ sparse.csr_matrix(_assembled(entries, np.ones_like(free))) @ whole).tocsr()
        self.free, size = free, int(free.sum())
        self.matrix = matrix = _assembled(entries, free)
        self.scale = np.asarray(abs(matrix).sum(axis=1)).ravel()
        if not (np.isfinite(self.scale).all() and self.scale.all()):
            raise unsolvable("a coefficient vanishes or is not finite in a part of the domain")
        self.null = _null_space(matrix, self.scale, modes[free])
        self.kept = np.ones(size, bool)
        if self.null.size:  # nothing fixes the level or the position, so hold as many values
            from scipy.linalg import qr

            self.kept[qr(self.null.T, mode="r", pivoting=True)[1][: self.null.shape[1]]] = False
            matrix = (matrix.tocsr() if hasattr(matrix, "tocsr") else matrix)[self.kept][:, self.kept]
        self.is_direct = size <= _DIRECT[dimension] * (4 if modes.shape[1] > 1 else 1)
        try:
            if isinstance(matrix, np.ndarray):
                self._solve: Solve = np.linalg.inv(matrix).__matmul__
            elif self.is_direct:
                self._solve = _factorised(matrix, saddle)
            elif saddle:
                raise unsolvable("the flow has too many unknowns")
            else:
                self._solve = _multigrid(matrix, modes[free][self.kept])
        except (np.linalg.LinAlgError, RuntimeError):
            raise unsolvable("the problem has no single solution") from None

    def __call__(self, right: Array) -> Array:
        """Both are `(unknowns, nodes)`."""
        load, solved, found = right.ravel()[self.free], np.zeros(len(self.kept)), np.zeros(right.size)
        solved[self.kept] = self._solve((load - self.null @ (self.null.T @ load))[self.kept])
        found[self.free] = solved - self.null @ (self.null.T @ solved)
        if not np.isfinite(found).all():
            raise unsolvable("the problem has no finite solution")
        return tied(found.reshape(right.shape), self.ties)


def tied(values: Array, ties: Sequence[Any]) -> Array:
    return np.array([each @ row for each, row in zip(ties, values, strict=True)]) if ties else values


def _assembled(entries: Iterable[Entries], free: Array) -> Any:
    size = int(free.sum())
    if hasattr(entries, "tocsr"):  # they have been summed, and all are free
        return entries
    if size <= _DENSE:
        index, dense = np.where(free, np.cumsum(free) - 1, size), np.zeros((size + 1, size + 1))
        for rows, columns, values in entries:
            np.add.at(dense, (index[rows][:, :, None], index[columns][:, None]), values)
        return dense[:size, :size]
    from scipy.sparse import csr_matrix

    def summed(parts: list[Entries]) -> Any:
        """A product that gathers the elements' rows is several times as quick as sorting the entries."""
        rows = np.concatenate([each.ravel() for each, _, _ in parts])
        columns = np.concatenate(
            [np.broadcast_to(each[:, None], local.shape) for _, each, local in parts], None
        )
        widths = np.repeat([each.shape[1] for _, each, _ in parts], [each.size for each, _, _ in parts])
        values, starts = np.concatenate([each for _, _, each in parts], None), np.append(0, np.cumsum(widths))
        stacked = csr_matrix((values, columns, starts), (len(rows), len(free)))
        gather = csr_matrix((np.ones(len(rows)), rows, np.arange(len(rows) + 1)), stacked.shape)
        (found := gather.T.tocsr() @ stacked).sort_indices()
        return found

    matrix, waiting, count = csr_matrix((len(free),) * 2), [], 0
    for part in entries:
        waiting.append(part)
        if (count := count + part[2].size) > max(_HELD_ENTRIES, matrix.nnz):
            matrix, waiting, count = matrix + summed(waiting), [], 0
    return (matrix + summed(waiting) if waiting else matrix)[free][:, free]


def _null_space(matrix: Any, scale: Array, modes: Array) -> Array:
    """An orthonormal basis of those combinations of modes that the matrix takes to zero."""
    sizes, mixes = np.linalg.eigh(modes.T @ modes)
    distinct = sizes > 1e-12 * sizes[-1]
    basis = modes @ (mixes[:, distinct] / np.sqrt(sizes[distinct]))
    _, gains, mixes = np.linalg.svd(matrix @ basis / scale[:, None], full_matrices=False)
    return np.asarray(basis @ mixes[gains < _SINGULAR].T)


def _factorised(matrix: Any, saddle: bool) -> Solve:
    from scipy.sparse.linalg import splu

    symmetric = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.01, "options": {"SymmetricMode": True}}
    solve: Solve = splu(matrix.tocsc(), **({} if saddle else symmetric)).solve
    return solve


def _multigrid(matrix: Any, modes: Array) -> Solve:
    import pyamg

    sign = np.sign(matrix.diagonal().sum())
    matrix.data *= sign
    probe = np.cos(np.arange(matrix.shape[0]))
    symmetric = np.allclose(matrix @ probe, matrix.T @ probe, 0, 1e-9 * np.abs(matrix.data).max())
    # With a wide stencil, smoothing costs a scalar more than it saves. Local weights need no random start.
    levels = pyamg.smoothed_aggregation_solver(
        matrix,
        modes,
        symmetry="symmetric" if symmetric else "nonsymmetric",
        strength=None,
        smooth=None
        if modes.shape[1] == 1 and matrix.nnz > 10 * matrix.shape[0]
        else ("jacobi", {"weighting": "local"}),
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        improve_candidates=None,
        max_coarse=500,
        coarse_solver="splu",
    )

    def solve(right: Array) -> Array:
        method = "cg" if symmetric else "bicgstab"
        with warnings.catch_warnings(record=True):  # PyAMG overrides any filter, and `failed` says it too
            found, failed = levels.solve(sign * right, tol=1e-4, maxiter=300, accel=method, return_info=True)
        if failed:
            raise unsolvable("multigrid does not converge on this problem")
        return np.asarray(found)

    return solve
