"""Relations of point sets, such as the atoms of a molecule."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.metamorphic.claims import Comparison, TrialBatch
from pinneapple_check.metamorphic.fields import hashed
from pinneapple_check.metamorphic.kinds.base import LoadInverse, Relation
from pinneapple_check.metamorphic.space import Axis, label

_SEED = "move-seed"


class Equivariance(Relation):
    """The inputs and outputs in `moved` move together, and the other outputs stay."""

    transforms = rounds_apart = True
    default_tolerance = 1e-3
    moved: Collection[str]

    def move(self, name: str, values: Array, seeds: Array) -> Array:
        raise NotImplementedError

    def extras(self) -> Sequence[Axis]:
        return [label(_SEED, range(10_000))]

    def _all_moved(self, columns: Columns, drawn: Columns) -> dict[str, Array]:
        return {
            n: self.move(n, each, drawn[_SEED]) if n in self.moved else each for n, each in columns.items()
        }

    def sides(self, drawn: Columns) -> list[Columns]:
        return [self.source(drawn), self._all_moved(self.source(drawn), drawn)]

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        before, after = batch.answers
        for name in (name for name in self.moved if name not in before and name not in self.domain.inputs):
            known = [*self.domain.inputs, *before]
            raise DeclarationError(f"there is no input or output '{name}'; {nearest(name, known)}")
        expected = self._all_moved(before, batch.drawn)
        return [Comparison(name, after[name], expected[name], before[name]) for name in self.judged(before)]

    def measure(self, name: str) -> str:
        return f"the part of {name} that does not move along" if name in self.moved else super().measure(name)

    def _require(
        self, names: Collection[str], fits: Callable[[tuple[int, ...]], bool], expected: str
    ) -> None:
        inputs = {name: self.domain.inputs[name].shape for name in names if name in self.domain.inputs}
        if not inputs:
            raise DeclarationError(f"it names no input; {nearest(next(iter(names), ''), self.domain.inputs)}")
        for name, shape in inputs.items():
            if not fits(shape):
                raise DeclarationError(f"{name} has the shape {list(shape)}, expected {expected}")


class RigidMotion(Equivariance):
    """`points` are turned and shifted, and `vectors` are turned. Either may name inputs and outputs."""

    kind = "rigid-motion"

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        self.points = self.spec.points or ()
        self.moved, self.extrapolate = (*self.points, *self.spec.vectors), True
        self._require(
            self.points, lambda shape: shape[-1:] in ((2,), (3,)), "2 or 3 coordinates along the last axis"
        )
        low, high = next(self.domain.inputs[n] for n in self.points if n in self.domain.inputs).bounded()[:2]
        self._centre, self._reach = (low + high) / 2, (high - low) / 2

    def move(self, name: str, values: Array, seeds: Array) -> Array:
        if values.ndim < 2 or (size := values.shape[-1]) not in (2, 3):
            raise DeclarationError(
                f"{name} has the shape {list(values.shape[1:])}, so it is no vector: leave it out"
            )
        draws = 2 * hashed(seeds, size * (size + 1)).reshape(-1, size + 1, size) - 1
        turn = np.linalg.qr(draws[:, 1:])[0]
        turn[:, 0] *= np.sign(np.linalg.det(turn))[:, None]
        rows = values.reshape(len(values), -1, size)
        if name in self.points:
            return np.reshape(
                (rows - self._centre) @ turn + self._centre + self._reach * draws[:, :1], values.shape
            )
        return np.reshape(rows @ turn, values.shape)


class Reordering(Equivariance):
    """The points of a sample come in another order, along the first axis of all that is named `together`."""

    kind = "reorder"

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        self.moved = self.spec.together or ()
        self._require(self.moved, bool, "an entry for each point")
        self._count = next(self.domain.inputs[n] for n in self.moved if n in self.domain.inputs).shape[0]

    def move(self, name: str, values: Array, seeds: Array) -> Array:
        if values.shape[1:2] != (self._count,):
            raise DeclarationError(f"{name} has no entry for each of the {self._count} points: leave it out")
        return values[np.arange(len(values))[:, None], np.argsort(hashed(seeds, self._count), axis=1)]
