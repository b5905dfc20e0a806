"""The declared form of domains and relations."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from pinneapple_check.errors import nearest
from pinneapple_check.expressions import Expression
from pinneapple_check.metamorphic.functions import PythonFunction
from pinneapple_check.schema import (
    PAIR,
    TEXT,
    Count,
    Positive,
    Range,
    Several,
    Table,
    Tolerance,
    kebab,
    one_of,
    read_expression,
    read_finite,
    read_with,
    shown,
)

MAX_FIELD_ENTRIES = 2**24

KINDS: dict[str, tuple[str, str]] = {
    # kind: (the keys that it needs, the keys that it may have)
    "monotonic": ("input direction", ""),
    "invariant": ("inputs", "vary"),
    "symmetric": ("inputs", "outputs vary"),
    "similarity": ("inputs dimensionless", "vary"),
    "superposition": ("inputs", "affine"),
    "resolution": ("inputs", "factor quantity"),
    "round-trip": ("inverse", ""),
    "idempotent": ("", ""),
    "identity": ("", ""),
    "permutation": ("", ""),
    "holds": ("", "condition equal inputs vary"),
    "dimensional": ("", ""),
    "continuous": ("input", ""),
    "derivative": ("of by equals", ""),
    "rigid-motion": ("points", "vectors"),
    "reorder": ("together", ""),
}
_OWN_KEYS = sorted({key for keys in KINDS.values() for key in " ".join(keys).split()})


def _read_choice(value: Any) -> float | str:
    return value if isinstance(value, str) and value.strip() else read_finite(value)


_Choice = Annotated[Any, read_with(_read_choice, {"type": ["number", "string"]})]


class InputSpec(Table):
    """The values of one input. `[low, high]` stands for a range, and a number for a fixed value."""

    range: Range | None = None
    log: bool = False
    choices: Annotated[tuple[_Choice, ...], Field(min_length=1)] | None = None
    samples: Annotated[Any, read_with(lambda value: value, TEXT)] = None
    shape: Several[Count] = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, Mapping | cls):
            return data
        return {"range": data if hasattr(data, "__len__") else (data, data)}

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each for each in self.choices or () if isinstance(each, str)))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.range, self.choices, self.samples)) != 1:
            raise ValueError("give one of range = [low, high], choices = [...] and samples = 'data.npz:name'")
        if self.choices and len({isinstance(each, str) for each in self.choices}) > 1:
            raise ValueError("choices are all numbers or all text: put quotes around all or none")
        if self.categories and self.shape:
            raise ValueError("an input of text has one value: remove shape")
        if self.log and not (self.range and self.range[0] > 0):
            raise ValueError("log = true needs a range above zero: raise its low end, or remove log")
        if self.samples is not None and self.shape:
            raise ValueError("samples have a shape of their own: remove shape")
        if not (self.samples is None or isinstance(self.samples, str | list) or np.ndim(self.samples)):
            raise ValueError(f"found samples = {shown(self.samples)}, expected a path such as 'data.npz:a'")
        if math.prod(self.shape) > MAX_FIELD_ENTRIES:
            raise ValueError(f"a field may have {MAX_FIELD_ENTRIES:,} entries at most: use a smaller shape")
        return self


def _declared(info: ValidationInfo, *groups: str) -> list[str] | None:
    """The names in these groups of the context, or `None` if they are only known once the model runs."""
    names: list[str] = []
    for group in groups:
        found = (info.context or {}).get(group)
        is_open = group == "categories" and (info.context or {}).get("open names")
        if is_open or (not found and group in ("inputs", "outputs")):
            return None
        found = [found] if isinstance(found, str) else found if isinstance(found, Iterable) else ()
        names += [str(name).replace("-", "_") if group == "parameters" else str(name) for name in found]
    return names


def _name_among(noun: str, value: Any, known: list[str] | None) -> str:
    if not isinstance(value, str):
        raise ValueError(f"found {shown(value)}, expected the name of an {noun} in quotes")
    if known is not None and value not in known:
        raise ValueError(f"unknown {noun} {shown(value)}; {nearest(value, known)}")
    return value


def _read_input(value: Any, info: ValidationInfo) -> str:
    return _name_among("input", value, _declared(info, "inputs"))


def _read_output(value: Any, info: ValidationInfo) -> str:
    return _name_among("output", value, _declared(info, "outputs"))


def _formula(value: Any, known: list[str] | None) -> Expression:
    if callable(value):
        return PythonFunction(value)
    expression = read_expression(value)
    for name in sorted(expression.names):
        if known is not None and name not in known:
            raise ValueError(f"in {shown(value)}: unknown name '{name}'; {nearest(name, known)}")
    return expression


def _read_of_inputs(value: Any, info: ValidationInfo) -> Expression:
    return _formula(value, _declared(info, "inputs", "parameters", "vary", "categories"))


def _read_of_outputs(value: Any, info: ValidationInfo) -> Expression:
    return _formula(value, _declared(info, "inputs", "outputs", "parameters", "vary", "categories"))


def _read_transform(value: Any, info: ValidationInfo) -> Any:
    """New values by name, or from Python one function that gives them all."""
    if callable(value):
        return PythonFunction(value, table=True)
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f'found {shown(value)}, expected a table of new values, such as {{ a = "-a" }}')
    inputs = info.field_name == "inputs"
    name, formula = (_read_input, _read_of_inputs) if inputs else (_read_output, _read_of_outputs)
    return {
        name(key, info): PythonFunction(each, key) if callable(each) else formula(each, info)
        for key, each in value.items()
    }


def _read_inputs(value: Any, info: ValidationInfo) -> Any:
    kind = info.data.get("kind")
    if kind not in ("superposition", "resolution") and (kind or not isinstance(value, str | list)):
        return _read_transform(value, info)
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names:
        raise ValueError(f'found {shown(value)}, expected a list of inputs, such as ["f"]')
    return tuple(dict.fromkeys(_read_input(name, info) for name in names))


def _read_equal(value: Any, info: ValidationInfo) -> tuple[Expression, ...]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f'found {shown(value)}, expected the two sides, such as ["dE", "0"]')
    return tuple(_read_of_outputs(side, info) for side in value)


def _read_inverse(value: Any) -> Any:
    if not (callable(value) or (isinstance(value, str) and value.strip())):
        raise ValueError(f'found {shown(value)}, expected a path such as "model.py:inverse"')
    return value


def _read_name(value: Any, info: ValidationInfo) -> str:
    if not isinstance(value, str):
        raise ValueError(f"found {shown(value)}, expected text in quotes")
    taken = info.context.setdefault("relation names", set()) if info.context is not None else set()
    if value and value in taken:
        raise ValueError(f"two relations are named {shown(value)}: rename one")
    taken.add(value)
    return value


def _read_example(value: Any, info: ValidationInfo) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f"found {shown(value)}, expected a table of inputs, such as {{ k = 2.0 }}")
    known = _declared(info, "inputs", "vary")
    for name, entry in value.items():
        if not any(str(name).startswith(f"{each}-") for each in known or ()):  # such as k-step
            _name_among("input", name, known)
        try:
            numbers = np.asarray(entry)
            usable = isinstance(entry, str) or (
                numbers.dtype.kind in "fiu" and numbers.size and np.isfinite(numbers).all()
            )
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(f"found {name} = {shown(entry)}, expected finite numbers")
    return dict(value)


_FORMULA = {"type": ["string", "number"]}
InputName = Annotated[str, read_with(_read_input, TEXT, info=True)]
OutputName = Annotated[str, read_with(_read_output, TEXT, info=True)]
OfInputs = Annotated[Expression, read_with(_read_of_inputs, _FORMULA, info=True)]
OfOutputs = Annotated[Expression, read_with(_read_of_outputs, _FORMULA, info=True)]
Example = Annotated[dict[str, Any], read_with(_read_example, {"type": "object"}, info=True)]
_Sides = Annotated[tuple[Expression, ...], read_with(_read_equal, {**PAIR, "items": _FORMULA}, info=True)]
_Inputs = Annotated[Any, read_with(_read_inputs, {"type": ["object", "array", "string"]}, info=True)]


def _needed_by_some() -> Any:
    """A default that is validated too, so that a missing key is reported with the other errors."""
    return Field(default=None, validate_default=True)


class RelationSpec(Table):
    kind: Annotated[str, one_of(*KINDS)]
    name: Annotated[str, read_with(_read_name, TEXT, info=True)] = ""
    tol: Tolerance | None = None
    output: Several[OutputName] = ()
    scale: Positive | None = None
    per_sample: bool = False
    domain: dict[InputName, InputSpec] = {}
    where: OfInputs | None = None
    examples: Several[Example] = ()
    extrapolate: bool = False

    vary: dict[str, InputSpec] = {}
    input: InputName | None = _needed_by_some()
    direction: Annotated[str, one_of("increasing", "decreasing")] | None = _needed_by_some()
    inputs: _Inputs | None = _needed_by_some()
    outputs: Annotated[Any, read_with(_read_transform, {"type": "object"}, info=True)] = None
    dimensionless: OfOutputs | None = _needed_by_some()
    affine: bool = False
    factor: Annotated[int, Field(ge=2)] = 2
    quantity: OfOutputs | None = None
    inverse: Annotated[Any, read_with(_read_inverse, TEXT)] | None = _needed_by_some()
    condition: OfOutputs | None = None
    equal: _Sides | None = None
    of: OfOutputs | None = _needed_by_some()
    by: InputName | None = _needed_by_some()
    equals: OfOutputs | None = _needed_by_some()
    points: Several[str] | None = _needed_by_some()
    vectors: Several[str] = ()
    together: Several[str] | None = _needed_by_some()

    @model_validator(mode="wrap")
    @classmethod
    def _unwrap(cls, data: Any, read: Callable[[Any], Self]) -> Self:
        """A relation object stands for the keys or the spec that it was made from."""
        return read(getattr(data, "declared", data))

    @classmethod
    def leave_context(cls, table: Mapping[str, Any], context: dict[str, Any]) -> None:
        context["vary"] = table.get("vary")

    @field_validator(*_OWN_KEYS, mode="before")
    @classmethod
    def _belongs_to_kind(cls, value: Any, info: ValidationInfo) -> Any:
        if (kind := info.data.get("kind")) is None:
            return value
        key, (needed, optional) = kebab(info.field_name), map(str.split, KINDS[kind])
        if value is None and key in needed:
            raise ValueError(f"a relation of kind '{kind}' needs the key '{key}': add it")
        if value is not None and key not in needed + optional:
            cure = nearest(key, [*needed, *optional, "output"])
            if kind == "permutation":
                cure = (
                    "it is about the rows of a batch; for the order of the points of a sample use 'reorder'"
                )
            raise ValueError(f"a relation of kind '{kind}' takes no '{key}'; {cure}")
        return value

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if self.scale is not None and self.per_sample:
            raise ValueError("give scale or per-sample, not both")
        if self.kind == "holds" and (self.condition is None) == (self.equal is None):
            raise ValueError('give either condition = "a > b" or equal = ["a", "b"]')
        if self.condition is not None and (self.tol is not None or self.scale or self.per_sample):
            raise ValueError("a condition has no tolerance or scale: write the slack into it, or use equal")
        for name, factor in self.vary.items():
            if name in (_declared(info, "inputs") or ()) or factor.shape or factor.samples is not None:
                raise ValueError(f"vary draws numbers under new names: rename '{name}' or give it a range")
        return self
