"""Faults around a model's inputs and outputs, and the declarations that would catch them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from pinneapple_check.callables import Model, as_model
from pinneapple_check.callables.categories import with_names
from pinneapple_check.callables.columns import Array, Columns, rows_of, take
from pinneapple_check.errors import DeclarationError, ModelFailure
from pinneapple_check.fields.result import Extremes
from pinneapple_check.metamorphic.space import rounded
from pinneapple_check.models.onnx import OnnxModel
from pinneapple_check.mutate.declarations import bounds
from pinneapple_check.mutate.records import UNCHANGED, UNIT_SLIP, Advice, Mutant, sized
from pinneapple_check.mutate.serving import serving_faults
from pinneapple_check.records import plain
from pinneapple_check.streams import stream
from pinneapple_check.targets.golden import Golden
from pinneapple_check.targets.model import ModelTarget

_PROBES, _BUMP_SHARE, _ANCHORS, _ADVISED_LIMIT = 128, 0.1, 2, 1e-3
_ROUGH = ("local bump", "noise", "swapped inputs", "sign flip", "disturbed weights", "dead unit")
Change = Callable[[Columns, Array, float], Array]
"""From the inputs, one output and a size, to that output with the fault."""


class ModelMutator:
    last_resort = "add a `reference` with tighter limits"

    def __init__(self, target: ModelTarget) -> None:
        self.target, self.model = target, target.model
        self.probe = self._samples()
        self.answers = self.model(self.probe)
        self.seen = {name: Extremes.of(values) for name, values in self.answers.items()}
        self.inputs = [name for name in target.inputs or self.probe if name in self.probe]
        features = self._features(self.probe)
        self._centre, self._spread = features[0], np.where(features.std(axis=0), features.std(axis=0), 1)
        self._radius = np.quantile(np.linalg.norm(self._position(self.probe), axis=1), _BUMP_SHARE) or 1.0
        self._waves = 1e4 * stream(target.seed, "mutate", "noise").normal(size=features.shape[1])

    def _samples(self) -> Columns:
        spec = self.target.spec
        if spec.domain:
            rows = min(_PROBES, spec.budget, self.target.domain.batch)
            return self.target.domain.sample(rows, self.target.seed, "mutate")
        if (
            spec.reference
            and spec.reference.path is not None
            and (vectors := self.target.derived(Golden).vectors)
        ):
            return take(self.target.derived(Golden).inputs, vectors[0].rows[:_PROBES])
        raise DeclarationError("it has no inputs to try faults on: add `domain`")

    def mutants(self) -> Iterator[Mutant]:
        for name, seen in self.seen.items():
            for kind, change in self._changes(seen.scale).items():
                yield from sized(kind, name, partial(self._after, name, change))
            for kind, factor in (("sign flip", -1.0), ("unit slip", UNIT_SLIP)):
                yield Mutant(kind, name, None, partial(self._after, name, lambda x, y, by: y * by, factor))
        numbers = [name for name in self.inputs if name not in self.target.categories]
        for kind, fault in serving_faults(self.model, self.probe, self.answers, numbers, self.target.seed):
            yield Mutant(kind, "the model", None, partial(self._if_changed, fault))
        for name in self.inputs:
            if name in numbers:
                yield Mutant("unit slip", name, None, partial(self._before, partial(_slipped, name)))
            usual = self._usual(name)
            yield Mutant("ignored input", name, None, partial(self._before, partial(_held, name, usual)))
        for first, second in pairwise(numbers):
            if self.probe[first].shape == self.probe[second].shape:
                swap = partial(self._before, partial(_swapped, first, second))
                yield Mutant("swapped inputs", f"{first} and {second}", None, swap)
        if isinstance(graph := getattr(self.model, "function", None), OnnxModel):
            from pinneapple_check.mutate.weights import weight_mutants

            yield from weight_mutants(graph, self.target.seed, self._if_changed)

    def _usual(self, name: str) -> Array:
        """A median that is one of the input's own values."""
        return np.asarray(np.sort(self.probe[name], axis=0)[rows_of(self.probe) // 2])

    def _changes(self, scale: float) -> dict[str, Change]:
        def along(weights: Array, y: Array) -> Array:
            return weights.reshape(-1, *[1] * (y.ndim - 1))

        return {
            "scale": lambda x, y, size: y * (1 + size),
            "offset": lambda x, y, size: y + size * scale,
            "local bump": lambda x, y, size: y + size * scale * along(self._bump(x), y),
            "noise": lambda x, y, size: y + size * scale * along(np.sin(self._position(x) @ self._waves), y),
            "batch leak": lambda x, y, size: y + size * (y.mean(axis=0) - y),
        }

    def _features(self, x: Columns) -> Array:
        """One number for each input: a field's mean, and a logarithm where the domain has a log scale."""
        logs = {name for name, spec in self.target.spec.domain.items() if spec.log}
        means = {name: x[name].reshape(rows_of(x), -1).mean(axis=1) for name in self.inputs}
        return np.column_stack([np.log(abs(v) + 1e-300) if name in logs else v for name, v in means.items()])

    def _position(self, x: Columns) -> Array:
        return np.asarray((self._features(x) - self._centre) / self._spread)

    def _bump(self, x: Columns) -> Array:
        return np.asarray(np.exp(-np.sum((self._position(x) / self._radius) ** 2, axis=1)))

    def _after(self, name: str, change: Change, size: float) -> Model | None:
        def mutant(x: Columns) -> Columns:
            outputs = self.model(x)
            return {**outputs, name: change(x, outputs[name], size)}

        return self._if_changed(mutant)

    def _before(self, change: Callable[[Columns], Columns]) -> Model | None:
        return self._if_changed(lambda x: self.model({**x, **change(x)}))

    def _if_changed(self, function: Callable[[Columns], Columns]) -> Model | None:
        mutant = as_model(function, self.inputs, list(self.answers), "columns")
        same = (
            np.allclose(values, self.answers[name], 0, UNCHANGED * self.seen[name].magnitude, equal_nan=True)
            for name, values in mutant(self.probe).items()
        )
        return None if all(same) else mutant

    def advice(self) -> Iterator[Advice]:
        yield _relation(
            {"kind": "permutation", "tol": 1e-4}, "rows must not affect each other", ("batch leak",)
        )
        numbers = [name for name in self.inputs if self.probe[name].ndim == 1 and np.ptp(self.probe[name])]
        numbers = [name for name in numbers if name not in self.target.categories]
        outputs = [name for name, values in self.answers.items() if values.ndim == 1]
        for output, name, direction in product(outputs, numbers, ("increasing", "decreasing")):
            keys = {"kind": "monotonic", "input": name, "output": output, "direction": direction}
            yield _relation(keys, "the model keeps this: confirm that the physics does", _ROUGH)
        if all(values.ndim == 1 for values in self.probe.values()) and self.target.spec.domain:
            yield from self._anchors([name for name in outputs if name.isidentifier()])
        for name, seen in self.seen.items():
            yield from bounds(name, seen, ("sign flip", "unit slip"))
        if self.target.spec.reference is None and not self.answers.keys() & self.probe.keys():
            declared = {"path": "known.csv", "rel-l2": _ADVISED_LIMIT}
            remark = f"a table of about {rows_of(self.probe)} inputs with outputs from an independent source"
            table = {**declared, "path": {**with_names(self.probe, self.target.categories), **self.answers}}
            yield Advice("reference", declared, remark, ("PC702",), stand_in=table)
        yield Advice(
            "agrees-with", "second.py:predict", "a second implementation", ("PC705",), (), self.model
        )

    def _anchors(self, outputs: list[str]) -> Iterator[Advice]:
        """One known value each, at a sample of few digits. No relation between samples can pin a scale."""
        short = {name: rounded(column, 3) for name, column in self.probe.items()}
        points = take(short, self.target.domain.contains(short))
        if not rows_of(points):
            return
        answers = self.model(points)
        ignoring = [answers]
        with contextlib.suppress(ModelFailure):  # holding one input may break `where`
            ignoring = [self.model(points | _held(name, self._usual(name), points)) for name in self.inputs]
        for rank, name in product(range(min(_ANCHORS, rows_of(points))), outputs):
            # A telling sample is one at which every input has a say.
            effects = np.abs([other[name] - answers[name] for other in ignoring])
            row = np.argsort(-np.log(effects + UNCHANGED * (self.seen[name].scale or 1)).sum(axis=0))[rank]
            value = answers[name][row]
            if np.isfinite(value) and self.seen[name].scale:
                keys = {
                    "kind": "holds",
                    "equal": [name, f"{value:.8g}"],
                    "domain": {
                        own: {"choices": [each]} if isinstance(each, str) else each
                        for own, each in take(with_names(points, self.target.categories), row).items()
                    },
                    "scale": rounded(np.array(self.seen[name].scale), 2),
                    "tol": _ADVISED_LIMIT,
                }
                yield _relation(keys, "the value is the model's own: confirm it from an independent source")


def _relation(keys: dict[str, Any], remark: str, kinds: tuple[str, ...] = ()) -> Advice:
    return Advice("relations", [plain(keys)], remark, ("PC303",), kinds)


def _slipped(name: str, x: Columns) -> Columns:
    return {name: x[name] / UNIT_SLIP}


def _held(name: str, value: Array, x: Columns) -> dict[str, Array]:
    """A field at another resolution keeps only the mean."""
    return {name: np.broadcast_to(value if value.shape == x[name].shape[1:] else value.mean(), x[name].shape)}


def _swapped(first: str, second: str, x: Columns) -> Columns:
    return {first: x[second], second: x[first]}
