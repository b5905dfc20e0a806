"""A model's answers on its own training table, and what would have to change for them to fit it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.callables.answers import UNNAMED
from pinneapple_check.callables.columns import Array, Columns, join, rows_of, take
from pinneapple_check.errors import CannotJudge, DeclarationError, ModelFailure, Reason
from pinneapple_check.models.graphs import Graph
from pinneapple_check.streams import stream
from pinneapple_check.targets.defaults import other_columns
from pinneapple_check.targets.training import Training, absent_in
from pinneapple_check.uncertainty.misfits import unused_effect
from pinneapple_check.uncertainty.skill import (
    LEAST_ROWS,
    clearly_smaller,
    is_shrunk,
    orders_better,
    ranked,
    rms_error,
    variation,
)
from pinneapple_check.uncertainty.slips import input_slips, output_slips

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget

T = TypeVar("T")
ROWS = 1024
_SCREENED, _RETRIED = 48, 2
_TIME_SHARE = 0.1
"""Of `timeout`: for the table, again for the slips, and again for the inputs that are ignored."""
_NEXT_TO_NONE = 0.1
_MOST_CATEGORIES = 12
_BATCHES = "all rows in one batch: use the scaler of training, and none that is fitted to each batch"


class Slip(NamedTuple):
    cause: str
    error: float


class Replay:
    """Of `ROWS` rows at most, drawn at random."""

    def __init__(self, target: ModelTarget) -> None:
        self.target, self.training = target, Training(target)
        self.table, columns = self.training.sample_table, self.training.sample_columns
        self.spare = [name for name in other_columns(self.table, columns) if name in self.table.columns]
        order = stream(target.seed, "replay").permutation(self.table.rows)
        self._order = order[: min(ROWS, max(target.spec.budget, LEAST_ROWS), target.domain.batch)]
        self.cut_short = False

    @cached_property
    def found(self) -> Columns:
        """Batches grow, so that a slow model is timed before it gets many rows."""
        deadline, parts, done = time.monotonic() + _TIME_SHARE * self.target.timeout, [], 0
        while done < len(self._order) and not self.cut_short:
            rows, started = self._order[done : max(LEAST_ROWS, 4 * done)], time.monotonic()
            parts.append(self.target.model(take(self.training.sample_columns, rows)))
            done, now = done + len(rows), time.monotonic()
            self.cut_short = (
                done > LEAST_ROWS and done < len(self._order) and 4 * now - 3 * started > deadline
            )
        return join(parts)

    @property
    def rows(self) -> Array:
        return self._order[: rows_of(self.found)]

    @cached_property
    def inputs(self) -> Columns:
        return take(self.training.sample_columns, self.rows)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The column for each output: by name, or in order where the model's names are no guide."""
        names = [name for name in self.found if name not in self.target.spec.std.values()]
        named = {name: name for name in names if self.table.find(name) and name not in self.inputs}
        for name, levels in self.target.spec.quantiles.items():
            if levels.get(0.5) in names and self.table.find(name):
                named.setdefault(levels[0.5], name)
        is_graph = isinstance(getattr(self.target.model, "function", None), Graph)
        anonymous = not self.target.spec.outputs and (is_graph or names[0].startswith(UNNAMED))
        if not named and any(map(self.table.find, self.target.spec.quantiles)):
            return {}  # with no median, only their coverage can judge them
        if not named and anonymous and len(names) == len(self.spare):
            return dict(zip(names, self.spare, strict=True))
        if not named:
            raise CannotJudge(
                f"no column of train-samples is named like an output ({', '.join(names[:8])}), so "
                f"{', '.join(self.spare[:8])} cannot be compared: rename the columns, or set `outputs`"
            )
        return named

    def known(self, name: str) -> Array:
        """In every row of the table."""
        column = self.columns[name]
        known = self.training.columns(self.table, [column], "train_samples")[column]
        if known[0].size != self.found[name][0].size:
            shapes = f"the shape {known.shape[1:]}, and the model's {self.found[name].shape[1:]}"
            cure = "match them"
            if known.ndim == 1 and self.found[name].ndim == 2:
                cure = "give each of the model's columns a name in `outputs`, and declare any `quantiles`"
            raise DeclarationError(f"a known {name} has {shapes}: {cure}", ("train-samples",))
        if (absent := absent_in(self.training.sample_columns)).shape == known.shape[:2]:
            known = known.copy()
            known[absent] = 0.0  # as in the model's answer
        return known.reshape(-1, *self.found[name].shape[1:])

    def pairs(self, name: str) -> tuple[Array, Array, Array]:
        """Which of `rows` have a known value, those values, and the model's."""
        known = self.known(name)[self.rows]
        if (
            len(given := np.flatnonzero(finite_rows(known))) < LEAST_ROWS
            or not known[given].std(axis=0).any()
        ):
            raise CannotJudge(
                f"{name} does not vary over {LEAST_ROWS} or more training samples: add some",
                Reason.UNDER_RESOLVED,
            )
        return given, known[given], self.found[name][given]

    def start(self, name: str) -> Array | None:
        """The state that a stepper was given, if it feeds this output back."""
        feed = self.target.spec.rollout.feed if self.target.spec.rollout else {}
        states = (self.inputs.get(state) for state, output in feed.items() if output == name)
        found, state = self.found[name], next(states, None)
        return state.reshape(found.shape) if state is not None and state.size == found.size else None

    def slip(self, name: str) -> Slip | None:
        """The usual mistake in serving a model whose undoing makes it fit best, if that is clearly better."""
        given, known, found = self.pairs(name)
        undone = [(cause, undo(found)) for cause, undo in output_slips(name, self.whole(name))]
        cause, best = min(undone, key=lambda each: rms_error(known, each[1]))
        slips = [Slip(cause, rms_error(known, best))] if clearly_smaller(known, best, found) else []
        if is_shrunk(known, found, self.whole(name), 0.0):  # a penalised fit gains by almost any stretch
            slips = [each for each in slips if each.error < rms_error(known, found) / 3]
        few = given < _SCREENED

        def on_ranks(answer: Array) -> float:
            return rms_error(ranked(known[few], known), ranked(answer[given[few]], known))

        screened = sorted(self._screened, key=lambda each: on_ranks(each[2][name])) if few.any() else []
        for cause, undo, answer in screened[:_RETRIED]:
            if on_ranks(answer[name]) < on_ranks(self.found[name]):
                with suppress(ModelFailure):
                    better = self.target.model(undo(self.inputs))[name][given]
                    if orders_better(known, better, found):
                        # The table was replayed in several batches, and `better` in one.
                        at_once = self.target.model(self.inputs)[name][given]
                        is_cure = orders_better(known, better, at_once)
                        slips.append(Slip(cause if is_cure else _BATCHES, rms_error(known, better)))
        return min(slips, key=lambda each: each.error, default=None)

    def ignored(self, name: str) -> tuple[str, float] | None:
        """An input that hardly moves this output, with its effect in the table, over the variation."""
        given, known, found = self.pairs(name)
        inputs, scale = take(self.inputs, given), variation(known)
        if any(column.ndim > 1 for column in inputs.values()):
            return None
        usual = self.found[name][:_SCREENED]
        moves = {own: rms_error(usual, moved[name]) / scale for own, moved in self._shuffled.items()}
        idle = [own for own, move in moves.items() if move <= _NEXT_TO_NONE * rms_error(known, found) / scale]
        used = self._regressors({own: column for own, column in inputs.items() if own not in idle})
        effects = {
            own: unused_effect(used, self._regressors({own: inputs[own]}), known, found) for own in idle
        }
        clear = ((own, effect) for own, effect in effects.items() if moves[own] < _NEXT_TO_NONE * effect)
        return max(clear, key=lambda each: each[1], default=None)

    def _regressors(self, inputs: Columns) -> Columns:
        """Categories have no order, so each is a column of its own."""
        columns = dict(inputs)
        for name, categories in self.target.categories.items():
            if name in inputs and len(categories) <= _MOST_CATEGORIES:
                codes = columns.pop(name)
                columns |= {f"{name}={code}": 1.0 * (codes == code) for code in range(1, len(categories))}
        return columns

    @cached_property
    def _shuffled(self) -> Mapping[str, Columns]:
        """For each input, the answers to the first rows when it is taken from other rows."""
        some, found = take(self.inputs, slice(_SCREENED)), {}
        for name in self._in_time(some):
            if np.ptp(some[name]):
                with suppress(ModelFailure):
                    found[name] = self.target.model({**some, name: np.roll(some[name], 1)})
        return found

    def _in_time(self, trials: Iterable[T]) -> Iterator[T]:
        deadline = time.monotonic() + _TIME_SHARE * self.target.timeout
        for trial in trials:
            if time.monotonic() > deadline:
                self.cut_short = True
                return
            yield trial

    def whole(self, name: str) -> Array:
        """All the known values of the table."""
        return np.asarray((known := self.known(name))[finite_rows(known)])

    @cached_property
    def _screened(self) -> list[tuple[str, Callable[[Columns], Columns], Columns]]:
        return list(self._screen())

    def _screen(self) -> Iterator[tuple[str, Callable[[Columns], Columns], Columns]]:
        """A model may refuse an input that was changed, and then that was not its slip."""
        some = take(self.inputs, slice(_SCREENED))
        numbers = {n: c for n, c in self.training.sample_columns.items() if n not in self.target.categories}
        for cause, undo in self._in_time(input_slips(numbers)):
            with suppress(ModelFailure):
                yield cause, undo, self.target.model(undo(some))
