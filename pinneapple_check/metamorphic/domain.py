"""The inputs on which a model is claimed to work."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.batches import absent_points, padded
from pinneapple_check.callables.categories import NO_CATEGORIES, Categories, encoded
from pinneapple_check.callables.columns import Array, Columns, join, rows_of, take
from pinneapple_check.errors import DeclarationError, Key, UsageError, nearest
from pinneapple_check.expressions import Expression
from pinneapple_check.metamorphic.spec import InputSpec, OfInputs
from pinneapple_check.schema import Table, shown, validate
from pinneapple_check.streams import stream

LoadSamples = Callable[[str], Any]

MAX_DRAWS = 2**20
"""A `where` that none of this many draws meets is taken to be empty."""
BATCH_ENTRIES = 2**21
"""The numbers that one batch of inputs may hold."""
ROUNDING = 4 * float(np.finfo(float).eps)
"""A transform such as 3*(x/3) may miss a face of the domain by this share."""


class Input(NamedTuple):
    """A number or a field between `low` and `high`, which are infinite for `samples`."""

    low: float
    high: float
    log: bool = False
    shape: tuple[int, ...] = ()
    choices: Array | None = None
    samples: Array | None = None
    categories: Sequence[str] = ()
    """For an input of text, the names that the numbers from 0 stand for."""

    @classmethod
    def from_spec(
        cls, spec: InputSpec, load_samples: LoadSamples | None = None, categories: Sequence[str] = ()
    ) -> Input:
        """`categories` are the names of the input of which `spec` may allow only some."""
        if spec.categories:
            names = categories or spec.categories
            for name in (name for name in spec.categories if name not in names):
                raise DeclarationError(f"there is no category '{name}'; {nearest(name, names)}")
            codes = np.sort(encoded(spec.categories, names))
            return cls(codes[0], codes[-1], choices=codes, categories=names)
        if spec.range is not None:
            return cls(*spec.range, spec.log, spec.shape)
        if spec.choices is not None:
            return cls(min(spec.choices), max(spec.choices), False, spec.shape, np.unique(spec.choices))
        if isinstance(spec.samples, str) and load_samples is None:
            raise DeclarationError(f"'{spec.samples}' cannot be read here: give samples as an array")
        loaded = (
            load_samples(spec.samples) if load_samples and isinstance(spec.samples, str) else spec.samples
        )
        try:
            is_ragged = isinstance(loaded, list) and len({np.shape(each) for each in loaded}) > 1
            samples = padded(loaded) if is_ragged else np.asarray(loaded)
        except ValueError as error:
            raise DeclarationError(f"{error}: store them alike", ("domain",)) from None
        if not samples.ndim or not samples.size or samples.dtype.kind not in "biuf":
            raise DeclarationError(
                "samples must be an array of numbers, with the sample axis first", ("domain",)
            )
        return cls(-math.inf, math.inf, False, samples.shape[1:], samples=samples)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def varies_in_size(self) -> bool:
        return self.samples is not None and bool(self.shape) and bool(absent_points(self.samples).any())

    def bounded(self) -> Input:
        """With the range of the values of `samples`, which have none of their own."""
        if self.samples is None:
            return self
        return self._replace(low=float(np.nanmin(self.samples)), high=float(np.nanmax(self.samples)))

    def from_unit(self, share: Array) -> Array:
        """The values at these shares of the way from `low` to `high`, which 0 and 1 give exactly."""
        options = self.choices if self.samples is None else self.samples
        if options is not None:
            index = np.clip((share * len(options)).astype(int), 0, len(options) - 1)
            return np.asarray(options[index], float)
        if self.log:
            values = self.low * np.exp(share * (math.log(self.high) - math.log(self.low)))
        else:
            values = self.low + share * (self.high - self.low)
        return np.where(share >= 1, self.high, np.clip(values, self.low, self.high))

    def draw(self, n: int, random: np.random.Generator) -> Array:
        return self.from_unit(random.random((n, *self.shape) if self.samples is None else n))

    def contains(self, values: Array) -> Array:
        if self.choices is not None:
            inside = np.isclose(values[..., None], self.choices, rtol=ROUNDING, atol=0).any(axis=-1)
        else:
            low, high = self.low - ROUNDING * abs(self.low), self.high + ROUNDING * abs(self.high)
            inside = ((values >= low) & (values <= high)) | (self.samples is not None)
        return all_entries(np.asarray(inside))


class Domain:
    def __init__(
        self,
        inputs: Mapping[str, Input],
        conditions: Iterable[Expression] = (),
        constants: Mapping[str, Any] | None = None,
        load_samples: LoadSamples | None = None,
    ) -> None:
        self.inputs = dict(inputs)
        self.conditions = tuple(conditions)
        self.categories = {name: each.categories for name, each in inputs.items() if each.categories}
        self.constants = {**_codes(self.categories.values()), **(constants or {})}
        self.point_sets = [name for name, each in inputs.items() if each.varies_in_size]
        """These differ in size from sample to sample, and so are drawn together."""
        self._load_samples = load_samples

    @classmethod
    def from_specs(
        cls,
        specs: Mapping[str, InputSpec],
        where: Expression | None = None,
        load_samples: LoadSamples | None = None,
        constants: Mapping[str, Any] | None = None,
        categories: Categories = NO_CATEGORIES,
    ) -> Domain:
        """`load_samples` turns the text of a `samples` key into an array, and `where` may use `constants`."""
        inputs = {
            name: Input.from_spec(each, load_samples, categories.get(name, ()))
            for name, each in specs.items()
        }
        return cls(inputs, () if where is None else (where,), constants, load_samples)

    def narrowed(self, specs: Mapping[str, InputSpec], where: Expression | None = None) -> Domain:
        """This domain with some inputs declared anew, and one more condition."""
        inputs = {
            name: Input.from_spec(spec, self._load_samples, self.categories.get(name, ()))
            for name, spec in specs.items()
        }
        conditions = self.conditions if where is None else (*self.conditions, where)
        return Domain({**self.inputs, **inputs}, conditions, self.constants, self._load_samples)

    def varied(self, spec: InputSpec) -> Input:
        """A further value to draw. Text has the codes of the input whose categories it names."""
        owners = (names for names in self.categories.values() if set(spec.categories) <= set(names))
        return Input.from_spec(spec, categories=next(owners, ()))

    @property
    def batch(self) -> int:
        """How many samples to hold in memory at once."""
        return max(1, BATCH_ENTRIES // max(1, sum(each.size for each in self.inputs.values())))

    def meets_where(self, columns: Columns) -> Array:
        met = np.ones(rows_of(columns), bool)
        for condition in self.conditions:
            try:
                met &= all_entries(np.asarray(condition.evaluate({**self.constants, **columns}), bool))
            except DeclarationError as error:
                raise DeclarationError(f"in where: {error}", ("where",)) from None
        return met

    def contains(self, columns: Columns) -> Array:
        """For each sample, whether it is in every range and meets `where`."""
        inside = self.meets_where(columns)
        for name, each in self.inputs.items():
            inside &= each.contains(np.asarray(columns[name]))
        return inside

    def sample(self, n: int, seed: int = 0, *names: str | int) -> dict[str, Array]:
        """`n` uniform samples that meet `where`. Each input has its own stream, under `names`."""
        if not self.inputs:
            raise DeclarationError("there are no inputs to sample: add domain = { x = [0, 1] }", ("domain",))
        streams = {name: stream(seed, *names, name) for name in self.inputs}
        streams |= {name: stream(seed, *names, "points") for name in self.point_sets}
        parts: list[Columns] = []
        found, drawn = 0, 0
        while found < n or not parts:
            if drawn >= min(MAX_DRAWS, 64 * self.batch) and found * 1000 < drawn:
                if not found:
                    raise self.nothing_meets()
                break
            size = min(max(n, drawn), self.batch)
            columns = {name: each.draw(size, streams[name]) for name, each in self.inputs.items()}
            parts.append(take(columns, self.meets_where(columns)))
            found, drawn = found + rows_of(parts[-1]), drawn + size
        return take(join(parts), np.arange(n) % max(found, 1))

    def nothing_meets(self, key: Key = ("where",)) -> DeclarationError:
        conditions = " and ".join(map(str, self.conditions))
        return DeclarationError(
            f"no sample of the domain meets where = '{conditions}': "
            "check its units, or narrow the domain to where it holds",
            key,
        )


def _codes(categories: Iterable[Sequence[str]]) -> dict[str, float]:
    """What the name of a category stands for in an expression, unless two inputs number it differently."""
    pairs = {(name, float(code)) for names in categories for code, name in enumerate(names)}
    uses = Counter(name for name, _ in pairs)
    return {name: code for name, code in pairs if uses[name] == 1}


class _BoxSpec(Table):
    domain: dict[str, InputSpec]
    where: OfInputs | None = None


def box_sampler(
    ranges: Mapping[str, Any], where: Any = None, parameters: Mapping[str, Any] | None = None
) -> Domain:
    """The domain that `ranges` declares, in the forms of a model's `domain` key."""
    if not isinstance(ranges, Mapping):
        raise UsageError(
            f"found {shown(ranges)}, expected a domain such as {{'k': (1, 400)}}; "
            "give draws of your own as {'a': {'samples': array}}"
        )
    spec = validate(_BoxSpec, {"domain": ranges, "where": where}, inputs=list(ranges), parameters=parameters)
    return Domain.from_specs(spec.domain, spec.where, constants=parameters)


def all_entries(truth: Array) -> Array:
    """For each sample, whether all the entries of its field are true."""
    return truth if truth.ndim < 2 else np.asarray(truth.all(axis=tuple(range(1, truth.ndim))))
