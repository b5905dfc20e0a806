"""Relations that lead back to where they began."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pinneapple_check.arrays import complete_rows
from pinneapple_check.callables.columns import Array, Columns, Model, rows_of, take
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.metamorphic.claims import Comparison, Counterexample, TrialBatch
from pinneapple_check.metamorphic.domain import Input
from pinneapple_check.metamorphic.fields import spread
from pinneapple_check.metamorphic.kinds.base import LoadInverse, Relation
from pinneapple_check.metamorphic.wording import loading


def paired(outputs: Columns, inputs: Columns) -> dict[str, str]:
    """The input that each output stands for: by name, else by order."""
    pairs = {name: name for name in outputs if name in inputs} or dict(zip(outputs, inputs, strict=False))
    for output, name in pairs.items():
        if outputs[output].shape != inputs[name].shape:
            raise DeclarationError(
                f"the output {output} has the shape {list(outputs[output].shape[1:])} and the input {name} "
                f"{list(inputs[name].shape[1:])}: name each output as the input that it stands for"
            )
    return pairs


def answer_where(model: Model, columns: Columns, usable: Array, like: Columns | None = None) -> Columns:
    """The model's answers, with NaN for the samples that it must not be given."""
    if usable.all():
        return model(columns)
    answer = model(take(columns, usable)) if usable.any() else take(like or {}, slice(0))
    whole = {name: np.full((len(usable), *values.shape[1:]), np.nan) for name, values in answer.items()}
    for name, values in answer.items():
        whole[name][usable] = values
    return whole


class Identity(Relation):
    """The outputs equal the inputs."""

    kind = "identity"
    rows = 1

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        (inputs,), (outputs,) = batch.sides, batch.answers
        pairs = paired(outputs, inputs)
        if unpaired := [name for name in self.outputs if name not in pairs]:
            raise DeclarationError(f"no input goes with the output {unpaired[0]}: give both one name")
        names = [name for name in self.judged(outputs) if name in pairs]
        return [Comparison(name, outputs[name], inputs[pairs[name]], inputs[pairs[name]]) for name in names]


class Idempotence(Relation):
    """Giving the model its own outputs changes nothing."""

    kind = "idempotent"

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        once = self.model(sides[0])
        again = {**sides[0], **{name: once[output] for output, name in paired(once, sides[0]).items()}}
        usable = complete_rows(again) & (self.extrapolate or self.domain.contains(again))
        twice = answer_where(self.model, again, usable, once)
        twice = {name: np.where(spread(usable, each), each, once[name]) for name, each in twice.items()}
        return TrialBatch({**drawn, "": usable}, [sides[0], again], [once, twice])

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        once, twice = batch.answers
        defined = np.where(batch.drawn[""], 0.0, np.nan)  # elsewhere the first answer left the domain
        return [
            Comparison(name, twice[name] + spread(defined, twice[name]), once[name], once[name])
            for name in self.judged(once)
        ]

    def measure(self, name: str) -> str:
        return f"the change in {name} on a second application"


class RoundTrip(Relation):
    """`inverse` turns the outputs back into the inputs, or into those of them that `output` names."""

    kind = "round-trip"
    answer_names = ("output", "inverse_output")

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        self._load_inverse = load_inverse
        self._inverse: Model | None = None

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        inputs, outputs = sides[0], self.model(sides[0])
        if self._inverse is None:
            self._inverse = self._load_inverse(self.spec.inverse, tuple(outputs), tuple(inputs))
            inverse = loading(self.spec.inverse, "inverse", {"inputs": list(outputs)})
            self.callers = (*self.callers, inverse + "({0} | model({0}))")
        back = answer_where(self._inverse, {**inputs, **outputs}, complete_rows(outputs), inputs)
        return TrialBatch(drawn, sides, [outputs, back])

    def judged(self, answer: Columns) -> Collection[str]:
        return answer.keys()

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        inputs, back = batch.sides[0], batch.answers[1]
        pairs = paired(back, inputs)
        for name in self.outputs:
            if name not in pairs and name not in batch.answers[0]:
                raise DeclarationError(f"the inverse does not return '{name}'; {nearest(name, pairs)}")
        names = [name for name in pairs if name in self.outputs] or pairs
        return [
            Comparison(pairs[name], back[name], inputs[pairs[name]], inputs[pairs[name]]) for name in names
        ]

    def measure(self, name: str) -> str:
        return f"the change in {name} after the round trip"


class Permutation(Relation):
    """A row's output depends neither on its place in the batch nor on the other rows."""

    kind = "permutation"
    rows = 4
    has_extent = False
    side_names = ("input", "neighbour")

    def drawn(self) -> Mapping[str, Input]:
        return self.domain.inputs | {f"{name}-neighbour": each for name, each in self.domain.inputs.items()}

    def sides(self, drawn: Columns) -> list[Columns]:
        return [self.source(drawn), {name: drawn[f"{name}-neighbour"] for name in self.domain.inputs}]

    def _crowd(self, sides: Sequence[Columns]) -> Columns:
        """The samples in reverse, each between two copies of its neighbour."""
        own, other = sides
        return {
            name: np.stack([other[name], own[name], other[name]], axis=1)[::-1].reshape(
                -1, *own[name].shape[1:]
            )
            for name in own
        }

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        middles = np.arange(3 * rows_of(drawn) - 2, 0, -3)
        return TrialBatch(drawn, sides, [self.model(sides[0]), take(self.model(self._crowd(sides)), middles)])

    def calls(self, batch: TrialBatch) -> Sequence[Columns]:
        return batch.sides[0], self._crowd(batch.sides)

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        alone, among = batch.answers
        return [Comparison(name, among[name], alone[name], alone[name]) for name in self.judged(alone)]

    def breach(self, counterexample: Counterexample) -> str:
        return "the follow-up is the same sample, in a batch between two copies of its neighbour"
