"""Calls a function in its own convention, and explains its failures."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial as bound
from typing import Any

import numpy as np

from pinneapple_check.callables.answers import UNNAMED, Answers, BadAnswer, stack
from pinneapple_check.callables.autograd import along
from pinneapple_check.callables.batches import BySize, in_few_sizes, mean_of_draws, uses_jax
from pinneapple_check.callables.categories import NO_CATEGORIES, Categories, is_known, with_names
from pinneapple_check.callables.columns import Array, Columns, Model, all_scalar, join, rows_of, take
from pinneapple_check.callables.conventions import CONVENTIONS, Convention, conventions, entry_point
from pinneapple_check.callables.tracebacks import describe, own_frames, own_traceback
from pinneapple_check.errors import DeclarationError, ModelFailure, Unreadable, UsageError, nearest
from pinneapple_check.extras import MissingExtra

_WRONG_CONVENTION = re.compile(
    r"\bdict\b|'str'|slice|only integers|truth value|-dimensional arrays|-1 arrays|'float'|ndarray"
    r"|too many (indices|values)|to Python scalars|to float|Tensor"
)
"""How Python and NumPy complain of an argument of the wrong kind. It only ranks failures for the message."""


class _Failed(Exception):
    """One attempt at a batch. `row` is known where samples go one by one."""

    def __init__(self, convention: Convention, cause: BaseException, row: int | None = None) -> None:
        self.convention, self.cause, self.row = convention, cause, row

    @property
    def text(self) -> str:
        return str(self.cause) if isinstance(self.cause, BadAnswer) else describe(self.cause)

    @property
    def progress(self) -> tuple[bool, bool, bool, int]:
        """The attempt that got furthest had the right convention, and met the model's real fault."""
        frames = own_frames(self.cause)
        return (
            bool(self.row),
            isinstance(self.cause, BadAnswer),
            not _WRONG_CONVENTION.search(str(self.cause)),
            (frames[0].lineno or 0) if frames else 0,
        )


class Adapter:
    """A `Model` made from any function. The first batch settles the convention, so no row is wasted.

    `before` changes the inputs that the function gets, and `after` its outputs. `point_sets` are the inputs
    whose samples differ in size, and the answer is the mean of `draws`.
    """

    def __init__(
        self,
        function: Any,
        inputs: Sequence[str],
        outputs: Sequence[str] = (),
        call: str | None = None,
        *,
        partial: bool = False,
        unnamed: str = UNNAMED,
        integers: Collection[str] = (),
        scope: Callable[[], AbstractContextManager[Any]] = nullcontext,
        categories: Categories = NO_CATEGORIES,
        before: Callable[[Columns], Columns] = dict,
        after: Callable[[Columns], dict[str, Array]] = dict,
        point_sets: Sequence[str] = (),
        draws: int = 1,
    ) -> None:
        if call not in (None, *CONVENTIONS):
            raise UsageError(f"unknown calling convention '{call}'; {nearest(str(call), CONVENTIONS)}")
        self.function, self.inputs, self.call = function, tuple(inputs), call
        self._entry = entry_point(function)
        self._partial, self._integers, self._scope = partial, integers, scope
        self._answers = Answers(outputs, partial, unnamed)
        self._settled: Convention | None = None
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._categories, self._before, self._after = categories, before, after
        self._batched: Model = bound(in_few_sizes, self._answer) if uses_jax(self._entry) else self._answer
        if point_sets:
            self._batched = BySize(self._batched, point_sets)
        if draws > 1:
            self._batched = bound(mean_of_draws, self._batched, draws)

    @property
    def units(self) -> dict[str, str]:
        """Of the outputs that have come as pint quantities."""
        return self._answers.units

    def __call__(self, columns: Columns) -> dict[str, Array]:
        columns = self._prepare(columns)
        if not rows_of(columns):
            shapes = self._shapes or dict.fromkeys(self._answers.names, ())
            return {name: np.empty((0, *shape)) for name, shape in shapes.items()}
        with self._scope(), np.errstate(all="ignore"):
            outputs = self._after(self._batched(columns))
        self._shapes = self._shapes or {name: column.shape[1:] for name, column in outputs.items()}
        for name, shape in self._shapes.items():
            if name not in outputs:
                raise ModelFailure(
                    f"the model returned '{name}' only at first: return it always", take(columns, 0)
                )
            if outputs[name].shape[1:] != shape and all_scalar(columns):  # fields may come at any resolution
                raise ModelFailure(
                    f"the shape of a sample's '{name}' changes between calls: "
                    "look for an array of shape (n, 1) that meets one of shape (n,)"
                )
        return outputs

    def derivative(self, columns: Columns, inputs: Sequence[str]) -> dict[str, Array] | None:
        """Of all outputs, by each of these inputs in turn, where torch or JAX can trace the function."""
        convention = self._settled
        is_plain = self._before is self._after is dict and not self._categories
        if not (convention and is_plain) or convention.name == "scalar" or convention.pack:
            return None
        columns = self._prepare(columns)
        units = ({name: np.full_like(each, name == by) for name, each in columns.items()} for by in inputs)
        with self._scope(), suppress(Exception):  # such as NumPy within, which ends the trace
            found = along(self._entry, convention.arguments(columns), list(map(convention.arguments, units)))
            return self._answers.of_batch(found, rows_of(columns), all_scalar(columns))
        return None

    def _prepare(self, columns: Columns) -> Columns:
        for name in (name for name in self.inputs if name not in columns):
            raise DeclarationError(f"the input '{name}' has no values: add it to `domain`", ("inputs",))
        arrays = {name: np.asarray(columns[name]) for name in (*self.inputs, *columns)}
        for name, names in self._categories.items():
            if (
                name in arrays
                and arrays[name].dtype.kind in "iuf"
                and not is_known(arrays[name], names).all()
            ):
                raise ModelFailure(f"{name} is none of {', '.join(names)}: use one of those")
        return {
            name: array.astype(np.float64, copy=False) if array.dtype.kind in "biuf" else array
            for name, array in arrays.items()
        }

    def _answer(self, columns: Columns) -> dict[str, Array]:
        failures: list[_Failed] = []
        square = None
        inputs = self.inputs or tuple(columns)
        for convention in (
            [self._settled]
            if self._settled
            else conventions(self.function, inputs, columns, self.call, self._partial)
        ):
            if convention.pack and _took_a_dict(failures):
                continue
            try:
                outputs = (
                    self._attempt(convention, columns) if self._settled else self._try(convention, columns)
                )
            except _Failed as failure:
                failures.append(failure)
                continue
            if convention.name == "scalar" and _excuses_wrong_rows(failures, columns, outputs):
                continue
            rows = rows_of(columns)
            if convention.broadcasts and not self._settled and _has_square(outputs, rows):
                square = square or outputs
                continue
            if rows > 1:  # code for single numbers also accepts arrays of one
                self._settled = convention
            return outputs
        if square:
            return square
        raise self._explain(failures, columns)

    def _try(self, convention: Convention, columns: Columns) -> dict[str, Array]:
        """A square matrix goes in two parts, since code for one vector would take its rows for inputs."""
        rows = rows_of(columns)
        if self.call or convention.name != "matrix" or rows != len(convention.positional) or rows == 1:
            return self._attempt(convention, columns)
        return join([self._attempt(convention, take(columns, part)) for part in (slice(-1), slice(-1, None))])

    def _attempt(self, convention: Convention, columns: Columns) -> dict[str, Array]:
        rows, row = rows_of(columns), None
        scalar_inputs, columns = all_scalar(columns), self._before(with_names(columns, self._categories))
        try:
            if convention.name != "scalar":
                positional, keywords = convention.arguments(columns)
                return self._answers.of_batch(self._entry(*positional, **keywords), rows, scalar_inputs)
            lists = {name: self._samples(name, column) for name, column in columns.items()}
            samples = []
            for row in range(rows):
                positional = [lists[name][row] for name in convention.positional]
                if convention.pack:
                    positional = [convention.pack(dict(zip(convention.positional, positional, strict=True)))]
                keywords = {parameter: lists[name][row] for parameter, name in convention.keywords.items()}
                samples.append(self._answers.of_sample(self._entry(*positional, **keywords), scalar_inputs))
            row = None
            return stack(samples, rows)
        except (KeyboardInterrupt, MissingExtra, ModelFailure, Unreadable):
            raise
        except BaseException as error:
            raise _Failed(convention, error, row) from None

    def _samples(self, name: str, column: Array) -> list[Any]:
        if column.ndim > 1:
            return list(column.copy())
        whole = name in self._integers and (column % 1 == 0).all()
        return list((column.astype(int) if whole else column).tolist())

    def _explain(self, failures: Sequence[_Failed], columns: Columns) -> ModelFailure:
        # A guess at a rarer kind of argument says something only if it worked on some samples.
        failures = [each for each in failures if each.row or not each.convention.pack] or failures
        failure = max(failures, key=lambda each: each.progress)
        notes = []
        if not (failure.row or isinstance(failure.cause, BadAnswer | SystemExit)):
            others = {each.convention.name: each.text for each in reversed(failures)}
            others.pop(failure.convention.name)
            notes = [
                f'with call = "{name}" it {text}' for name, text in others.items() if text != failure.text
            ]
        sample = None
        if failure.row is None and not isinstance(failure.cause, BadAnswer):
            failure, columns = self._narrow(failure, columns)
        if failure.row is not None or rows_of(columns) == 1:
            sample = take(columns, failure.row or 0)
        elif not isinstance(failure.cause, BadAnswer):
            notes.append(f"it fails on a batch of {rows_of(columns)} samples, and on neither half of it")
        return ModelFailure(f"the model {failure.text}", sample, [*own_traceback(failure.cause), *notes])

    def _narrow(self, failure: _Failed, columns: Columns) -> tuple[_Failed, Columns]:
        """Halve the batch for as long as one half fails in the same way."""
        while (rows := rows_of(columns)) > 1:
            for half in (take(columns, slice(rows // 2)), take(columns, slice(rows // 2, None))):
                try:
                    self._attempt(failure.convention, half)
                except _Failed as again:
                    if type(again.cause) is type(failure.cause):
                        failure, columns = again, half
                        break
            else:
                break
        return failure, columns


def _has_square(outputs: Columns, rows: int) -> bool:
    widths = [len(outputs), *(column[0].size for column in outputs.values())]
    return rows > 1 and rows in widths


def _took_a_dict(failures: Sequence[_Failed]) -> bool:
    """It ran on the batch and answered wrongly, which another kind of argument must not hide."""
    return any(each.convention.name == "columns" and isinstance(each.cause, BadAnswer) for each in failures)


def _excuses_wrong_rows(failures: Sequence[_Failed], columns: Columns, outputs: Columns) -> bool:
    """Three rows for any batch are too few rows, and no vector of three for each sample."""
    miscounted = any(isinstance(failure.cause, BadAnswer) for failure in failures)
    return miscounted and all_scalar(columns) and not all_scalar(outputs)


def as_model(
    function: Any, inputs: Sequence[str], outputs: Sequence[str] = (), call: str | None = None, **options: Any
) -> Model:
    """A function, an object with `predict` or a torch module as a `Model`. An `Adapter` stays as it is.

    Without `inputs`, it gets every column. With `partial=True` it may take only some of the inputs, and
    return only some of the outputs, as the inverse of a model does.
    """
    return function if isinstance(function, Adapter) else Adapter(function, inputs, outputs, call, **options)
