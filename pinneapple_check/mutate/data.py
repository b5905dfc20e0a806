"""Faults in a data set, and the declarations that would catch them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.fields.result import Extremes
from pinneapple_check.mutate.declarations import bounds
from pinneapple_check.mutate.records import UNIT_SLIP, Advice, Mutant, sized
from pinneapple_check.targets.dataset import DatasetTarget

Parts = tuple[Columns, Columns | None]
_SLIPPED_SHARE = 0.1


class DataMutator:
    last_resort = "add `constraints` or an `equation` that tie the arrays of a sample together"

    def __init__(self, target: DatasetTarget) -> None:
        self.names, self.count = list(target.train.names), target.train.count
        self.train = target.train.arrays()
        self.test = target.test.arrays() if target.test else None

    def mutants(self) -> Iterator[Mutant]:
        for name in self.names:
            yield from sized("drift", name, partial(self._scaled, name, lambda late, size: 1 + size * late))
            slip = partial(self._scaled, name, lambda late, by: np.where(late > 1 - _SLIPPED_SHARE, by, 1))
            yield Mutant("unit slip", name, None, partial(slip, UNIT_SLIP))
        yield from sized("repeated samples", "the data", lambda size: self._copied(size, into_test=False))
        if self.test:
            yield from sized("leakage", "the test set", lambda size: self._copied(size, into_test=True))

    def _scaled(self, name: str, factor: Callable[[Array, float], Array], size: float) -> Parts | None:
        """`factor` is given how late each sample comes, from 0 to 1."""
        values = self.train[name]
        late = np.linspace(0, 1, self.count).reshape(-1, *[1] * (values.ndim - 1))
        changed = (values * factor(late, size)).astype(np.result_type(values, np.float32))
        return (
            None
            if np.array_equal(changed, values, equal_nan=True)
            else ({**self.train, name: changed}, self.test)
        )

    def _copied(self, share: float, into_test: bool) -> Parts | None:
        """The last samples of one part become copies of the first training samples."""
        part = dict(self.test if into_test and self.test else self.train)
        names = [
            name for name in self.names if name in part and part[name].shape[1:] == self.train[name].shape[1:]
        ]
        for name in names:
            rows = min(math.ceil(share * len(part[name])), self.count // 2)
            part[name] = np.concatenate([part[name][: len(part[name]) - rows], self.train[name][:rows]])
        if not names or self.count < 2:
            return None
        return (self.train, part) if into_test else (part, self.test)

    def advice(self) -> Iterator[Advice]:
        for name in self.names:
            seen = Extremes.of(self.train[name])
            seen = seen.joined(Extremes.of((self.test or {}).get(name, self.train[name])))
            for advice in bounds(name, seen):
                yield advice._replace(rules=("PC401", "PC451"))
