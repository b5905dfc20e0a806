"""Many samples, each of which can be judged as a result of its own."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.config import Declaration
from pinneapple_check.config.dataset import DatasetSpec
from pinneapple_check.config.result import LayoutSpec, ResultSpec
from pinneapple_check.config.values import Amount
from pinneapple_check.errors import DeclarationError, Unreadable, nearest
from pinneapple_check.fields.duplicates import Sketch
from pinneapple_check.fields.places import NOWHERE
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Result
from pinneapple_check.files import expand
from pinneapple_check.readers import Layout
from pinneapple_check.readers.arrays import from_arrays
from pinneapple_check.readers.names import find_name
from pinneapple_check.readers.samples import Batch, SamplePiece, Samples
from pinneapple_check.readers.tables import without_labels
from pinneapple_check.readers.variables import Variable
from pinneapple_check.targets.base import Session, Target
from pinneapple_check.targets.result import ResultTarget
from pinneapple_check.targets.screens import Screens

_on_this_worker: dict[bytes, DatasetTarget] = {}


class DatasetTarget(Target[DatasetSpec]):
    train: Samples
    test: Samples | None

    def load(self) -> None:
        """`session.source` is the arrays of the data set, or those and the arrays of its test part."""
        source = self.session.source
        train, test = source if isinstance(source, tuple) else (source, None)
        train = self._paths(self.spec.path) if train is None else train
        self.train = Samples(train, len(self.spec.axes))
        test = self._paths(self.spec.test) if test is None and self.spec.test else test
        test = train if test is None and self.train.is_split else test
        self.test = None if test is None else Samples(test, len(self.spec.axes), held_back=True)
        self.applicable: dict[str, bool] = {}
        """The rules for samples, which the first piece works out for the others."""
        self._token = os.urandom(16)

    def _paths(self, pattern: str) -> Any:
        if not (paths := expand(self.project.root, pattern)):
            raise Unreadable(f"nothing is at {pattern}: correct the path, or generate the data first")
        return paths

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker of a cluster opens the files itself, once for all its pieces."""
        return _reopened, (self.declaration, self.session.source, self._token)

    @property
    def parts(self) -> dict[str, Samples]:
        """By how a message names their samples."""
        return {"sample": self.train} | ({"test sample": self.test} if self.test else {})

    @cached_property
    def inputs(self) -> list[str]:
        """The stored names of `inputs`, or of everything that both parts hold."""
        known = [name for name in self.train.names if not self.test or find_name(name, self.test.names)]
        for index, name in enumerate(self.spec.inputs):
            for label, part in self.parts.items():
                if not find_name(name, part.names):
                    message = f"the {label}s have no '{name}'; {nearest(name, part.names)}"
                    raise DeclarationError(message, ("inputs", index))
        if not known:
            raise DeclarationError(
                "the test samples share no name with the others: name them alike", ("test",)
            )
        return [find_name(name, known) or name for name in self.spec.inputs] or without_labels(known)

    @cached_property
    def _as_result(self) -> Declaration[ResultSpec]:
        keys: dict[str, Any] = {key: getattr(self.spec, key) for key in LayoutSpec.model_fields}
        exact = self.spec.reference if self.spec.reference and self.spec.reference.exact else None
        keys.update(time="all", reference=exact)
        spec = ResultSpec.model_construct(**keys)
        return Declaration(spec, self.project, self.declaration.keys, self.declaration.positions)

    def sample(self, batch: Batch, index: int, like: ResultTarget | None = None) -> ResultTarget:
        """One sample as a loaded result. It takes over the equations that `like` has worked out."""
        target = ResultTarget(
            self._as_result, Session(self.seed, source=self._result(batch.sample(index)), quick=True)
        )
        target.load()
        target.like = like
        return target

    @cached_property
    def first(self) -> ResultTarget:
        return self.sample(self.train.read(self.train.pieces[0]._replace(stop=1)), 0)

    def _result(self, variables: Sequence[Variable]) -> Result:
        """A number that a sample has for itself, such as its viscosity, is a uniform field."""
        if not any(each.shape for each in variables):
            return Result([Frame(NOWHERE, {each.name: each.whole() for each in variables})], [None], [0])
        result = from_arrays(variables, Layout.of(self._as_result.spec))
        frames, numbers = result.frames, result.quantities
        wanted = {name for amount in self.spec.parameters.values() for name in amount.expression.names}
        wanted |= {name for equation in self.spec.equation for name in equation.names}
        given = [value for face in self.spec.bc.values() for each in face.values() for _, value in each]
        amounts = (each for each in (*given, *self.spec.ic.values()) if isinstance(each, Amount))
        wanted |= {name for amount in amounts for name in amount.expression.names}
        spread = [
            name
            for name in numbers
            if name in wanted or (self.spec.physics and name not in self.spec.parameters)
        ]

        def frame(index: int) -> Frame:
            stored = frames[index]
            like = next(iter(stored.fields.values()), None)
            shape = like.shape[: len(like.shape) - (like.components > 1)] if like else ()
            uniform = {
                n: Field.of(n, np.broadcast_to(numbers[n].value, shape), unit=numbers[n].unit) for n in spread
            }
            return replace(stored, fields={**stored.fields, **uniform})

        rest = {name: each for name, each in numbers.items() if name not in spread}
        return replace(result, frames=LazyFrames(len(frames), frame), quantities=rest) if spread else result

    def screens(self, batch: Batch, first: ResultTarget) -> Screens | None:
        """There are none where each sample has coordinates of its own."""
        values = {each.name: each.values for each in batch.own}
        if any(name not in first.fields and each.ndim > 1 for name, each in values.items()):
            return None

        @cache
        def numbered() -> Result:
            """A sample whose values are their own indices shows how the arrays were turned and flipped."""
            own = [
                Variable.of(
                    v.name, np.arange(v.values[0].size).reshape(v.shape[1:]), dimensions=v.dimensions[1:]
                )
                for v in batch.own
            ]
            return self._result([*batch.shared, *own])

        @cache
        def stacked(name: str) -> NDArray[Any]:
            frames = [frame.fields[name].values for frame in numbered().frames]
            laid = frames[0] if numbered().times == [None] else np.stack(frames)
            if name not in values:
                return np.broadcast_to(laid, (batch.size, *laid.shape))
            rows = values[name].reshape(batch.size, -1)
            in_order = np.array_equal(laid.ravel(), np.arange(rows.shape[1]))
            return np.asarray(
                rows.reshape(-1, *laid.shape) if in_order else rows.take(laid.astype(int), 1), float
            )

        return Screens(first, {name: each for name, each in values.items() if name in first.fields}, stacked)

    def sketch(self, task: tuple[str, SamplePiece]) -> dict[str, Sketch]:
        label, piece = task
        own = self.parts[label].read(piece).own
        return {find_name(each.name, self.train.names) or each.name: Sketch.of(each.values) for each in own}

    @cached_property
    def tasks(self) -> list[tuple[str, SamplePiece]]:
        return [(label, piece) for label, part in self.parts.items() for piece in part.pieces]

    @cached_property
    def sketches(self) -> dict[str, dict[str, Sketch]]:
        """For each part, those of the arrays that all its samples have."""
        found: dict[str, list[dict[str, Sketch]]] = {label: [] for label in self.parts}
        for (label, _), sketch in zip(self.tasks, self.in_pieces(self.sketch, second=True), strict=True):
            found[label].append(sketch)
        return {
            label: {
                n: Sketch.joined([e[n] for e in pieces]) for n in pieces[0] if all(n in e for e in pieces)
            }
            for label, pieces in found.items()
        }

    def in_pieces(self, function: Any, second: bool = False) -> Any:
        """`function` of each task, in order. The first pass judges the samples, and the second sketches."""
        passes = ("PC451" in self.session.rules) + bool({"PC452", "PC453"} & set(self.session.rules)) or 1
        before = len(self.tasks) * (second and passes > 1)
        for done, outcome in enumerate(self.session.map(function, self.tasks), 1):
            self.session.progress(before + done, passes * len(self.tasks))
            yield outcome


def _reopened(declaration: Declaration[DatasetSpec], source: Any, token: bytes) -> DatasetTarget:
    if (target := _on_this_worker.get(token)) is None:
        target = DatasetTarget(declaration, Session(source=source))
        target.load()
        _on_this_worker.clear()
        _on_this_worker[token] = target
    return target
