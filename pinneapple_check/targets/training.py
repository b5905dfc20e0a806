"""What a target declares about its training data, and its tables of inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pinneapple_check.arrays import Floats
from pinneapple_check.callables.batches import absent_points
from pinneapple_check.callables.categories import Categories, encoded
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason, Unreadable, UsageError, nearest
from pinneapple_check.readers.names import find_name
from pinneapple_check.readers.tables import Table, read_table
from pinneapple_check.schema import kebab
from pinneapple_check.targets.base import Target
from pinneapple_check.targets.defaults import other_columns
from pinneapple_check.uncertainty.training_box import TrainingBox
from pinneapple_check.units import UnitError, unit

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget
    from pinneapple_check.uncertainty.training_gaps import TrainingSamples


def absent_in(columns: Mapping[str, Floats]) -> Any:
    """By sample and point, those that only fill up the point sets among these inputs."""
    sets = (each for each in columns.values() if each.ndim == 3 and each.shape[2] in (2, 3))
    return next((absent for absent in map(absent_points, sets) if absent.any()), np.False_)


class Training:
    """Of a model, or of a result that a model predicted, which has only `train-range` and `queries`."""

    def __init__(self, target: Target[Any]) -> None:
        self.target, self.spec = target, target.spec
        self.domain = target.declaration.spec.domain if target.spec.kind == "model" else {}
        """As declared, without what the table adds to it."""
        self.inputs: tuple[str, ...] = getattr(target, "inputs", ())
        self.log = {name for name, each in self.domain.items() if each.log}
        self.has_samples = getattr(self.spec, "train_samples", None) is not None
        self.is_declared = self.has_samples or bool(self.spec.train_range)

    @property
    def categories(self) -> Categories:
        return getattr(self.target, "categories", {})

    def table(self, key: str) -> Table:
        if self.spec.kind == "model":
            table: Table = cast("ModelTarget", self.target).table(key)
        else:
            declared = getattr(self.spec, key)
            table = read_table(self.target.path(declared) if isinstance(declared, str) else declared)
        if not table.rows:
            raise Unreadable(f"the table of {kebab(key)} has no rows of numbers: add some", table.path)
        return table

    def columns(self, table: Table, names: Iterable[str], key: str) -> dict[str, Floats]:
        """In the target's units. An input that the domain fixes needs no column."""
        return {name: self._column(table, name, key) for name in names}

    def _column(self, table: Table, name: str, key: str) -> Floats:
        if name in self.categories and (stored := find_name(name, table.texts)):
            return encoded(table.texts[stored], self.categories[name])
        if not (stored := table.find(name)) and (fixed := self.fixed(name)) is not None:
            return np.full(table.rows, fixed)
        if name in self.categories:
            raise DeclarationError(
                f"there is no column of text '{name}'; {nearest(name, table.texts)}", (kebab(key),)
            )
        values = table.column(name, (kebab(key),))
        if stored not in table.units or name not in self.spec.units:
            return values
        try:
            found, wanted = unit(table.units[stored]), unit(self.spec.units[name])
        except UnitError:  # a remark in brackets
            return values
        if found.powers != wanted.powers:
            raise DeclarationError(
                f"the column {stored} is in {table.units[stored]}, which is no unit like "
                f"{self.spec.units[name]}: correct one of them",
                (kebab(key),),
            )
        return values if found == wanted else np.asarray(wanted.from_si(found.to_si(values)))

    def fixed(self, name: str) -> float | None:
        """The one value that the domain allows this input, if it does."""
        ends = self.domain_ranges.get(name)
        return ends[0] if ends and ends[0] == ends[1] and not self.domain[name].shape else None

    @cached_property
    def domain_ranges(self) -> dict[str, tuple[float, float]]:
        declared = {name: each.range or each.choices for name, each in self.domain.items()}
        declared |= {
            name: (0.0, len(each.categories) - 1.0) for name, each in self.domain.items() if each.categories
        }
        return {name: (min(values), max(values)) for name, values in declared.items() if values}

    @cached_property
    def sample_table(self) -> Table:
        return self.table("train_samples")

    @cached_property
    def sample_columns(self) -> dict[str, Floats]:
        """The inputs of `train-samples`, whose table may hold outputs too."""
        table = self.sample_table
        names = self.inputs or self.spec.train_range or other_columns(table, self.spec.outputs)
        columns = self.columns(table, names, "train_samples")
        absent = absent_in(columns)
        for name, column in columns.items():
            wrong = ~np.isfinite(column) | ((column <= 0) & (name in self.log))
            if absent.shape == column.shape[:2]:
                wrong[absent] = False
            for row, *_ in np.argwhere(wrong)[:1]:
                needed = "a positive number, as its scale is logarithmic" if name in self.log else "a number"
                message = f"in training sample {row + 1}, {name} is not {needed}: correct or remove the row"
                raise Unreadable(message, *(table.location(row) or ()))
        return columns

    @cached_property
    def samples(self) -> TrainingSamples:
        from pinneapple_check.uncertainty.training_gaps import TrainingSamples

        try:
            return TrainingSamples(self.sample_columns, self.log)
        except UsageError as error:
            raise CannotJudge(f"train-samples cannot show a gap: {error}", Reason.UNDER_RESOLVED) from None

    @cached_property
    def box(self) -> TrainingBox:
        """For each input, `train-range` or else the range of `train-samples`. With neither, the domain."""
        for name in (name for name in self.spec.train_range if self.inputs and name not in self.inputs):
            raise DeclarationError(
                f"'{name}' is no input; {nearest(name, self.inputs)}", ("train-range", name)
            )
        declared = self.spec.train_range
        if declared and (not self.has_samples or declared.keys() >= set(self.inputs)):
            return TrainingBox(declared, self.log)
        if self.has_samples:
            ranges = TrainingBox.around(self.sample_columns, self.log).ranges
            for name in ranges.keys() & self.domain_ranges:  # the margin stops where the domain does
                seen = (
                    *self.domain_ranges[name],
                    self.sample_columns[name].min(),
                    self.sample_columns[name].max(),
                )
                ranges[name] = (max(ranges[name][0], min(seen)), min(ranges[name][1], max(seen)))
            for name in ranges.keys() & self.categories:
                ranges[name] = (self.sample_columns[name].min(), self.sample_columns[name].max())
            return TrainingBox(ranges | declared, self.log)
        if self.domain_ranges:
            return TrainingBox(self.domain_ranges, self.log)
        raise DeclarationError("there is nothing to compare queries with: add train-range", ("queries",))
