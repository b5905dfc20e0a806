"""The samples of a data set, read a piece at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers import are_fields
from pinneapple_check.readers.formats import array_opener, format_of
from pinneapple_check.readers.groups import shortened, split_groups, split_parts
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.names import axis_of
from pinneapple_check.readers.tables import open_columns
from pinneapple_check.readers.variables import Variable, as_float, in_memory
from pinneapple_check.records import Location

PIECE_VALUES = 2**19


class SamplePiece(NamedTuple):
    """Samples of one shape, from one file."""

    file: int
    start: int
    stop: int
    first: int
    """The index of its first sample in the whole data set."""


class Batch(NamedTuple):
    """A piece in memory."""

    own: Sequence[Variable]
    """With the sample axis first, and no other axis of length one."""
    shared: Sequence[Variable]

    @property
    def size(self) -> int:
        return self.own[0].shape[0]

    def sample(self, index: int) -> list[Variable]:
        return [*self.shared, *(_one(each, index) for each in self.own)]


def _one(variable: Variable, index: int) -> Variable:
    filled, location = variable.filled, variable.location
    if location and variable.lines is not None:
        location = location._replace(line=int(variable.lines[index]))
    return variable._replace(
        shape=variable.shape[1:],
        read=lambda part: np.asarray(variable.read((index, *part))),
        filled=filled and (lambda part: np.asarray(filled((index, *part)))),
        dimensions=variable.dimensions[1:],
        location=location,
        lines=None,
    )


def _loaded(parts: Sequence[Variable], rows: slice | None) -> Variable:
    """These `rows` of one array, or else the whole arrays of several groups, stacked."""
    like = parts[0]
    shape = like.shape[1:] if rows else like.shape
    kept = [at for at, size in enumerate(shape) if size != 1]

    def gathered(reads: Sequence[Any]) -> NDArray[Any]:
        values = reads[0]((rows,)) if rows else np.stack([read(()) for read in reads])
        return np.asarray(values).reshape(len(values), *(shape[at] for at in kept))

    values = as_float(gathered([each.read for each in parts]))
    marks = [each.filled for each in parts]
    names = like.dimensions[1:] if rows else like.dimensions
    return like._replace(
        shape=values.shape,
        read=values.__getitem__,
        filled=gathered(marks).__getitem__ if all(marks) else None,
        dimensions=("sample", *(names[at] for at in kept)) if names else (),
        lines=None if like.lines is None else like.lines[rows],
        column_major=False,
    )


class _File:
    """Arrays with a sample axis, a group for each sample, or the arrays of one sample."""

    def __init__(self, variables: Sequence[Variable], path: Path | None, rank: int) -> None:
        self.path = path
        shared, groups = split_groups([each for each in variables if not each.unread])
        self.groups = [shortened(group) for group in groups.values()]
        self.group_names, shared = list(groups), shortened(shared)
        if not groups and _is_one_sample(shared, rank):
            self.groups, shared = [shared], []
        fields = [each for each in shared if each.shape and not axis_of(each.name)]
        fields = fields or [each for each in shared if each.shape and not self.groups]  # named x and y
        if not (self.groups or fields):
            raise Unreadable("it holds no array of samples")
        main = max(fields, key=lambda each: math.prod(each.shape), default=None)
        self.count = len(self.groups) if self.groups or not main else main.shape[0]
        self.stacked = [each for each in shared if main and not self.groups and _has_sample_axis(each, main)]
        self.shared = [each for each in shared if all(each is not other for other in self.stacked)]
        if not self.count:
            raise Unreadable("it holds no sample")
        for each in fields if main and not self.groups else ():
            if (
                main
                and len(each.shape) > 1
                and each.shape[1:] == main.shape[1:]
                and each.shape[0] != self.count
            ):
                message = f"'{each.name}' has {each.shape[0]:,} samples and '{main.name}' {self.count:,}"
                raise Unreadable(f"{message}: write them again")

    def spans(self) -> Iterator[tuple[int, int]]:
        runs = [(self.count, sum(math.prod(each.shape[1:]) for each in self.stacked))]
        if self.groups:
            forms = ([(each.name, each.shape) for each in group] for group in self.groups)
            runs = [
                (len(list(run)), sum(math.prod(shape) for _, shape in form)) for form, run in groupby(forms)
            ]
        first = 0
        for count, size in runs:
            step = max(1, PIECE_VALUES // max(size, 1))
            yield from ((first + at, first + min(at + step, count)) for at in range(0, count, step))
            first += count

    def read(self, start: int, stop: int) -> Batch:
        if not self.groups:
            return Batch([_loaded([each], slice(start, stop)) for each in self.stacked], self.shared)
        own, shared = [], list(self.shared)
        for parts in zip(*self.groups[start:stop], strict=True):
            own.append(loaded := _loaded(parts, None))
            if axis_of(loaded.name) and len(loaded.shape) > 1 and (loaded.values == loaded.values[0]).all():
                shared.append(_one(own.pop(), 0))  # each group repeats the grid
        return Batch(own or [_loaded([self.groups[start][0]] * (stop - start), None)], shared)


def _has_sample_axis(variable: Variable, main: Variable) -> bool:
    """A coordinate is shared, unless the arrays are the columns of a table or it has an axis more."""
    if variable.shape[:1] != main.shape[:1] or (len(main.shape) > 2 and variable.shape == main.shape[1:]):
        return False
    if variable.dimensions and main.dimensions:
        return variable.dimensions[0] == main.dimensions[0]
    return not (axis_of(variable.name) and len(variable.shape) == 1 and main.shape[0] in main.shape[1:])


def _is_one_sample(variables: Sequence[Variable], rank: int) -> bool:
    """Whether the largest array has only the `rank` axes of a sample, or those of its coordinates."""
    lengths = sorted(each.shape[0] for each in variables if axis_of(each.name) and len(each.shape) == 1)
    shape = max((each.shape for each in variables if not axis_of(each.name)), key=math.prod, default=())
    return len(shape) == rank if rank else len(shape) > 1 and sorted(shape) == lengths


class Samples:
    """`source` is a list of files, or arrays in memory. `rank` counts the declared axes of one sample.

    Of files that hold both, it is the training part or else the parts that are `held_back`.
    """

    def __init__(self, source: Any, rank: int = 0, held_back: bool = False) -> None:
        is_files = isinstance(source, list | tuple)
        files = [source] if not is_files or are_fields(source) else [[path] for path in source]

        @lru_cache(1)
        def opened(index: int) -> list[Variable]:
            return [each for path in files[index] for each in _open(path)] if is_files else in_memory(source)

        parts = list(split_parts(opened(0)))
        self.is_split = bool(parts)
        sets = list(product((parts[1:] if held_back else parts[:1]) or [""], range(len(files))))

        @lru_cache(2)  # a glob may match more files than can be open at once
        def file(index: int) -> _File:
            part, at = sets[index]
            path = files[at][0] if is_files else None
            with reading(path) if path else nullcontext():
                if part and part not in split_parts(opened(at)):
                    raise Unreadable(f"it has no part '{part}', as the first file has: split them alike")
                return _File(split_parts(opened(at))[part] if part else opened(at), path, rank)

        self._file, self._several = file, len(files) > 1
        self.pieces: list[SamplePiece] = []
        self.count = 0
        for index in range(len(sets)):
            self.pieces += [
                SamplePiece(index, start, stop, self.count + start) for start, stop in file(index).spans()
            ]
            self.count += file(index).count
        self.names = [each.name for each in file(0).read(0, 1).own]

    def read(self, piece: SamplePiece) -> Batch:
        return Batch(*self._file(piece.file).read(piece.start, piece.stop))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Everything at once, with the arrays that the samples share."""
        batches = [self.read(piece) for piece in self.pieces]
        own = [{each.name: each.values for each in batch.own} for batch in batches]
        shared = {each.name: each.values for each in batches[0].shared}
        return shared | {name: np.concatenate([each[name] for each in own]) for name in own[0]}

    def locate(self, index: int) -> tuple[str, Location | None]:
        """How a message names a sample, and its line if it is a row of text."""
        piece = next(each for each in reversed(self.pieces) if each.first <= index)
        file, own = self._file(piece.file), piece.start + index - piece.first
        lines = file.stacked[0].lines if file.stacked else None
        inside = (
            f"group {file.group_names[own]}"
            if file.group_names
            else f"line {lines[own]}"
            if lines is not None
            else ""
        )
        if self._several and file.path:
            inside = f"{inside or own} of {file.path.name}" if file.count > 1 else file.path.name
        location = Location(str(file.path), int(lines[own])) if lines is not None else None
        return f"{index} ({inside})" if inside else str(index), location


def _open(path: Path) -> Sequence[Variable]:
    opener = array_opener(path)
    if (format := format_of(path)) and format.holds == "mesh" and format.title != "Tecplot":
        raise Unreadable(f"{path.name} is a mesh, and samples are arrays: check it as a [[result]]", path)
    with reading(path):
        return opener(path) if opener else open_columns(path)
