"""The answers of a model on a grid, or over a rollout, as the samples of a data set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pinneapple_check.arrays import complete_rows
from pinneapple_check.callables.columns import Array, Columns, rows_of, take
from pinneapple_check.config.dataset import DatasetSpec
from pinneapple_check.config.model import GridAxisSpec, ModelSpec
from pinneapple_check.config.target import BoundarySpec, TargetSpec
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.metamorphic.kinds.cycles import answer_where
from pinneapple_check.readers.samples import Batch
from pinneapple_check.readers.variables import Variable
from pinneapple_check.records import Check
from pinneapple_check.schema import validate
from pinneapple_check.targets.dataset import DatasetTarget
from pinneapple_check.targets.result import ResultTarget

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget

STARTS = 32
_BATCH_VALUES = 2**24
_OF_FIELDS = ("physics", "equation", "bc", "ic", "conserved", "flux", "integrals")


class OperatorSpec(DatasetSpec):
    kind: ClassVar[str] = "operator"


def left_to_search(spec: ModelSpec) -> dict[str, Any]:
    """The keys that change for the rules of models, once the rules for fields have taken theirs."""
    fed = spec.rollout.feed if spec.rollout else {}
    return {key: TargetSpec.model_fields[key].default for key in _OF_FIELDS} | {
        "bounds": {name: ends for name, ends in spec.bounds.items() if name not in fed},
        "constraints": tuple(each for each in spec.constraints if not each.names & {*spec.grid, *fed})
        + tuple(each for each in spec.constraints if each.names & {*fed} and each.names & {*fed.values()}),
        "reference": None if spec.reference and spec.reference.exact else spec.reference,
    }


class OperatorTarget(DatasetTarget):
    def __init__(self, model: ModelTarget) -> None:
        declared = model.declaration.spec
        self.owner, self.grid, self.rollout = model, declared.grid, declared.rollout
        fed = {output: name for name, output in self.rollout.feed.items()} if self.rollout else {}
        keys = {key: getattr(declared, key) for key in TargetSpec.model_fields}
        keys |= {
            "path": declared.shown_path,
            "axes": ("t", *self.grid) if self.rollout else tuple(self.grid),
            "coordinates": {},
            "centering": "cell" if any(axis.centering == "cell" for axis in self.grid.values()) else "node",
            "units": {fed.get(name, name): text for name, text in declared.units.items()},
            "conserved": tuple(fed.get(name, name) for name in declared.conserved),
            "bounds": {
                fed.get(name, name): ends
                for name, ends in declared.bounds.items()
                if name in (*fed, *fed.values())
            },
            "constraints": tuple(each for each in declared.constraints if each not in model.spec.constraints),
        }
        spec = OperatorSpec.model_construct(**keys)
        super().__init__(replace(model.declaration, spec=spec), model.session)  # type: ignore[arg-type]

    def load(self) -> None:
        """One call shows the shapes."""
        model = self.owner
        probe = model.domain.sample(2, self.seed, "operator")
        answer = model.model(probe)
        for name, output in self.rollout.feed.items() if self.rollout else ():
            for wanted, known in ((name, probe), (output, answer)):
                if wanted not in known:
                    raise DeclarationError(f"there is no '{wanted}'; {nearest(wanted, known)}", ("rollout",))
            if answer[output].size != probe[name].size:
                shapes = (
                    f"{output} has the shape {answer[output].shape[1:]} and {name} {probe[name].shape[1:]}"
                )
                raise DeclarationError(f"{shapes}: feed each input an output like it", ("rollout",))
        fields = {name: probe[name] for name in self.rollout.feed} if self.rollout else answer
        self._shape = self._grid_shape(fields)
        self._values = sum(each[0].size for each in fields.values()) * (self.steps + 1)
        names = [name for name, each in fields.items() if self._laid(each) is not None]
        bc = {where: dict(each) for where, each in self.spec.bc.items()}
        for axis in (axis for axis, each in self.grid.items() if each.periodic):
            seam = dict.fromkeys(names, validate(BoundarySpec, {"periodic": f"{axis}=max"}))
            bc[f"{axis}=min"] = seam | bc.get(f"{axis}=min", {})
        self.spec = self.spec.model_copy(update={"bc": bc})

    def attributed(self, check: Check) -> Check:
        return self.owner.attributed(check)

    @property
    def steps(self) -> int:
        return self.rollout.steps if self.rollout else 0

    @property
    def batch_rows(self) -> int:
        return max(1, _BATCH_VALUES // self._values)

    def _grid_shape(self, fields: Mapping[str, Array]) -> tuple[int, ...]:
        """That of the field with the fewest axes. Components lie along the shorter outer axis."""
        rank = len(self.grid)
        shapes = [tuple(n for n in each.shape[1:] if n != 1) for each in fields.values()]
        if not (fitting := [shape for shape in shapes if len(shape) in (rank, rank + 1)]):
            found = ", ".join(f"{name} has the shape {each.shape[1:]}" for name, each in fields.items())
            raise DeclarationError(
                f"`grid` has {rank} axes, and {found}: name each axis, in order", ("grid",)
            )
        shape = min(fitting, key=len)
        if len(shape) > rank and min(shape[0], shape[-1]) > 9:
            raise DeclarationError(f"a field has the shape {shape}: name each axis in `grid`", ("grid",))
        return shape if len(shape) == rank else shape[1:] if shape[0] < shape[-1] else shape[:-1]

    def _laid(self, values: Array) -> Array | None:
        """With the axes of the grid, and then any components. A field without time holds for all times."""
        values = values.reshape(len(values), *(n for n in values.shape[1:] if n != 1))
        own, rows = values.shape[1:], len(values)
        if self._shape in (own, own[:-1]):
            return values
        if own[1:] == self._shape and own[0] <= 9:
            return np.moveaxis(values, 1, -1)
        if own and "t" in self.grid:
            at = list(self.grid).index("t")
            if own == self._shape[:at] + self._shape[at + 1 :]:
                return np.broadcast_to(np.expand_dims(values, at + 1), (rows, *self._shape))
        return None

    def _positions(self, name: str, axis: GridAxisSpec, count: int) -> Array:
        if axis.range is None:
            positions = np.ravel(self.owner.stored(str(axis.positions), ("grid", name)))
            if len(positions) != count:
                message = f"there are {len(positions)} positions along {name}, and the fields have {count}"
                raise DeclarationError(f"{message}: list the axes in the order of the fields", ("grid", name))
            return positions
        low, high = axis.range
        if axis.centering == "cell":
            return low + (high - low) * (np.arange(count) + 0.5) / count
        return np.linspace(low, high, count, endpoint=not axis.periodic)

    @cached_property
    def _axes(self) -> list[Variable]:
        pairs = zip(self.grid.items(), self._shape, strict=True)
        return [
            Variable.of(name, self._positions(name, axis, n), dimensions=(name,)) for (name, axis), n in pairs
        ]

    def _states(self, inputs: Columns) -> Iterator[Columns]:
        """A state that is no longer finite is not given to the model."""
        assert self.rollout
        state = {name: inputs[name] for name in self.rollout.feed}
        yield state
        for _ in range(self.steps):
            if (alive := complete_rows(state)).any():
                answer = answer_where(self.owner.model, {**inputs, **state}, alive)
                state = {
                    name: answer[own].reshape(state[name].shape) for name, own in self.rollout.feed.items()
                }
            yield state

    def answers(self, inputs: Columns) -> Batch:
        """Each row's inputs and outputs as one sample."""
        axes, own = tuple(self.spec.axes), []
        if self.rollout:
            states = list(self._states(inputs))
            series = {
                name: np.stack([self._on_grid(name, state[name]) for state in states], axis=1)
                for name in self.rollout.feed
            }
            rest = {name: each for name, each in inputs.items() if name not in series}
            shared = [Variable.of("t", self.rollout.dt * np.arange(self.steps + 1), dimensions=("t",))]
        else:
            series, rest, shared = {}, {**inputs, **self.owner.model(inputs)}, []
        for name, values in rest.items():
            if values.ndim == 1:
                own.append(Variable.of(name, values, dimensions=("sample",)))
            elif (laid := self._laid(values)) is not None:
                shape = (len(laid), self.steps + 1, *laid.shape[1:])
                series[name] = np.broadcast_to(laid[:, None], shape) if self.rollout else laid
        for name, values in series.items():
            own.append(Variable.of(name, values, dimensions=("sample", *axes, "component")[: values.ndim]))
        return Batch([_as_computed(each) for each in own], [*shared, *self._axes])

    def _on_grid(self, name: str, values: Array) -> Array:
        if (laid := self._laid(values)) is None:
            message = f"{name} has the shape {values.shape[1:]}, unlike the grid's {self._shape}: feed fields"
            raise DeclarationError(message, ("rollout",))
        return laid

    @cached_property
    def starts(self) -> dict[str, Array]:
        """Stored samples are taken in turn, and other inputs are drawn."""
        domain, budget = self.owner.domain, self.owner.spec.budget
        stored = {name: each.samples for name, each in domain.inputs.items() if each.samples is not None}
        count = min(STARTS, budget, self.batch_rows)
        if len({len(each) for each in stored.values()}) != 1 or domain.conditions:
            return domain.sample(count, self.seed, "starts")
        count = min(max(count, budget // (4 * (self.steps or STARTS))), self.batch_rows)
        if all(name in stored or each.low == each.high for name, each in domain.inputs.items()):
            count = min(count, rows_of(stored))
        rows = np.arange(count) * rows_of(stored) // count
        chosen = {name: each.astype(float) for name, each in take(stored, rows).items()}
        return domain.sample(count, self.seed, "starts") | chosen

    @cached_property
    def batch(self) -> Batch:
        return self.answers(self.starts)

    @cached_property
    def first(self) -> ResultTarget:
        return self.sample(self.batch, 0)

    def until(self, batch: Batch, index: int, step: int) -> ResultTarget:
        """One rollout, cut after this step."""

        def cut(variable: Variable) -> Variable:
            rows = {"sample": slice(index, index + 1), "t": slice(step + 1)}
            part = variable.read(tuple(rows.get(name, slice(None)) for name in variable.dimensions))
            return Variable.of(variable.name, part, dimensions=variable.dimensions)

        return self.sample(Batch(list(map(cut, batch.own)), list(map(cut, batch.shared))), 0, self.first)


def _as_computed(variable: Variable) -> Variable:
    """What a float32 model gave goes back to float32, by which the rules know its round-off."""
    values = variable.values
    with np.errstate(over="ignore"):
        last = values[:, -1] if values.ndim > 1 else values
        is_single = np.ptp(last) and np.array_equal(last.astype(np.float32), last)
        stored = values.astype(np.float32) if is_single else values
    return Variable.of(variable.name, stored, dimensions=variable.dimensions)
