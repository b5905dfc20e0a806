"""A model that judges each query that it answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from pinneapple_check.arrays import Floats, complete_rows
from pinneapple_check.callables.columns import rows_of, take
from pinneapple_check.errors import ModelFailure, UsageError
from pinneapple_check.expressions import Name
from pinneapple_check.expressions.conditions import meets
from pinneapple_check.fields.excess import SampleRanges
from pinneapple_check.metamorphic.domain import all_entries
from pinneapple_check.records import Report, Status
from pinneapple_check.trust import screens
from pinneapple_check.trust.gated import ConfigPath, GatedModel, declared_in
from pinneapple_check.trust.screens import Mask, Screened


class Answer:
    """A batch of outputs with a status for each row. Reports are made only when they are asked for."""

    def __init__(
        self,
        gated: GatedModel,
        outputs: dict[str, Floats],
        screened: Sequence[Screened],
        constraints: dict[str, Mask],
        rows: int,
    ) -> None:
        self._gated, self._screened = gated, screened
        self.outputs = outputs
        self.constraints = constraints
        """For each of `constraints` and `bounds`, the rows that meet it. They never enter a status."""
        self.statuses = np.full(rows, Status.PASS.value, "U7")
        """For each row, the first of "fail", "warn", "not_run" and "pass" that one of its checks has."""
        for each in screened:
            self.statuses[each.unjudged] = Status.NOT_RUN
        for each in sorted(screened, key=lambda each: each.rule not in gated.plan.warnings):
            self.statuses[each.flagged] = Status.WARN if each.rule in gated.plan.warnings else Status.FAIL

    @property
    def status(self) -> Status:
        """The worst of the rows."""
        return next(
            each for each in (Status.FAIL, Status.WARN, Status.NOT_RUN, Status.PASS) if each in self.statuses
        )

    @cached_property
    def report(self) -> Report:
        """Each check at its worst row."""
        return self._report(slice(None))

    def explain(self, row: int) -> Report:
        """The checks of one row."""
        if not -len(self.statuses) <= row < len(self.statuses):
            raise UsageError(f"there is no row {row} among {len(self.statuses)}: rows count from 0")
        return self._report(slice(row, row + 1 or None))

    def _report(self, rows: slice) -> Report:
        return self._gated.report((each.rule, each.check(rows)) for each in self._screened)


class QueryGate:
    """Wraps a model, and judges each query by PC601, PC602, PC402, PC403, PC603 and PC302.

    `keys` are those of a `[[model]]`, and each rule runs if they declare what it needs. `held_out` are inputs
    that the members were not trained on, and set the usual level of their disagreement.

    A call changes nothing in the gate, so threads may share one if they may share the model.
    """

    def __init__(self, model: Any = None, *, held_out: Any = None, **keys: Any) -> None:
        self._gated = gated = GatedModel(model, keys)
        gated.load()
        self._target = target = gated.target
        held = None if held_out is None else gated.columns(held_out)
        self._of_inputs = list(screens.of_inputs(gated.training, gated.runs))
        self._of_answers = list(screens.of_answers(target, gated.training, gated.runs, held))

    @classmethod
    def from_config(cls, config: ConfigPath = None, name: str | None = None, *, held_out: Any = None) -> Self:
        """From the `[[model]]` with this name, or the only one."""
        return cls(declared_in(config, name, ["model"]), held_out=held_out)

    def __call__(self, queries: Any = None, /, **named: Any) -> Answer:
        """Queries are columns or numbers by name, a data frame, records, or a matrix in `inputs` order.

        A row that is not finite gets NaN without a call. So do those outside the training range if the
        model raises; if it also raises without them, that is a `ModelFailure`.
        """
        if queries is not None and named:
            raise UsageError("give the queries either as one table or as keywords, not both")
        inputs = self._gated.columns(named if queries is None else queries)
        screened = [screen(inputs) for screen in self._of_inputs]
        asked = complete_rows(inputs)
        outside = np.any([each.flagged for each in screened if each.rule == "PC601"], axis=0)
        try:
            outputs = self._outputs(inputs, asked)
        except ModelFailure:
            if not (asked & outside).any():
                raise
            asked &= ~outside
            outputs = self._outputs(inputs, asked)
        batch = screens.QueryBatch(inputs, outputs, refused=~asked & outside)
        screened += [each for screen in self._of_answers for each in screen(batch)]
        met = self._constraints(inputs | outputs) if outputs else {}
        return Answer(self._gated, outputs, screened, met, rows_of(inputs))

    def _outputs(self, inputs: Mapping[str, Floats], asked: Mask) -> dict[str, Floats]:
        return screens.on_rows(asked, self._target.model(take(inputs, asked)))

    def _constraints(self, values: Mapping[str, Floats]) -> dict[str, Mask]:
        spec, known = self._target.spec, {**self._target.parameters, **values}
        met = {str(each): meets(each, known, rows_of(values)) for each in spec.constraints}
        for name, (low, high) in spec.bounds.items():
            value = np.atleast_1d(Name(name).evaluate(known))
            inside = SampleRanges.of(value).beyond(low, high).by == 0
            met[f"{low:g} <= {name} <= {high:g}"] = inside & all_entries(~np.isnan(value))
        return {text: np.broadcast_to(all_entries(truth), rows_of(values)) for text, truth in met.items()}
