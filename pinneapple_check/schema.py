"""Building blocks for typed tables of keys, whose errors name the key, the value and the cure."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, core_schema

from pinneapple_check.errors import Key, UsageError, nearest
from pinneapple_check.expressions import Expression, Number, parse


def kebab(key: object) -> str:
    """The one spelling of a key that may be typed with `_`, capitals or stray spaces."""
    return str(key).strip().lower().replace("_", "-")


class _Unknown(NamedTuple):
    """Stands in for the value of an unknown key, so that its error can suggest a known one."""

    known: tuple[str, ...]


class Table(BaseModel):
    model_config = ConfigDict(alias_generator=kebab, extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, data: Any, info: ValidationInfo) -> Any:
        data = cls.expand(data)
        if not isinstance(data, Mapping):
            return data
        known = tuple(map(kebab, cls.model_fields))
        table: dict[str, Any] = {}
        for key, value in data.items():
            if kebab(key) in table:
                raise ValueError(f"'{kebab(key)}' is given twice, in two spellings: keep one")
            table[kebab(key)] = value if kebab(key) in known else _Unknown(known)
        if info.context is not None:
            cls.leave_context(table, info.context)
        return table

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form, such as a bare path, into the table that it stands for."""
        return data

    @classmethod
    def leave_context(cls, table: Mapping[str, Any], context: dict[str, Any]) -> None:
        """Pass raw facts to nested validators, which then work even if a sibling key is wrong."""


T = TypeVar("T", bound=Table)


class KeyProblem(NamedTuple):
    key: Key
    message: str

    def __str__(self) -> str:
        return f"{key_text(self.key)}: {self.message}" if self.key else self.message


class InvalidTable(UsageError):
    def __init__(self, problems: Iterable[KeyProblem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker sends it back, and its message is no list of problems."""
        return InvalidTable, (self.problems,)


def validate(table: type[T], data: Any, **context: Any) -> T:
    """`data` as a `table`, or `InvalidTable` with everything that is wrong."""
    try:
        return table.model_validate(data, context=context)
    except ValidationError as error:
        raise InvalidTable(map(_problem, error.errors(include_url=False))) from None


def key_text(key: Key) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return "".join(parts).removeprefix(".")


def shown(value: Any) -> str:
    """A value much as it is typed in TOML, cut to fit a message."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 70 else text[:67] + "..."


_EXPECTED = {
    "dict_type": "a table, such as { a = 1 }",
    "model_type": "a table, such as { a = 1 }",
    "list_type": "a list, such as [1, 2]",
    "tuple_type": "a list, such as [1, 2]",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


def _problem(error: ErrorDetails) -> KeyProblem:
    key = tuple(part for part in error["loc"] if part != "[key]")
    kind, value = error["type"], error["input"]
    if isinstance(value, _Unknown):
        return KeyProblem(key, f"unknown key '{key[-1]}'; {nearest(str(key[-1]), value.known)}")
    if kind == "missing":
        return KeyProblem(key[:-1], f"the key '{key[-1]}' is missing: add it")
    if kind == "value_error":
        return KeyProblem(key, str(error["ctx"]["error"]))
    expected = _EXPECTED.get(kind) or error["msg"].removeprefix("Input should be ")
    return KeyProblem(key, f"found {shown(value)}, expected {expected}")


def read_with(function: Callable[..., Any], json_schema: Mapping[str, Any], *, info: bool = False) -> Any:
    """An annotation: the value is read by `function`, which raises `ValueError` with the cure.

    With `info`, the function also gets pydantic's `ValidationInfo`.
    """
    make: Any = (
        core_schema.with_info_plain_validator_function
        if info
        else core_schema.no_info_plain_validator_function
    )
    return GetPydanticSchema(
        lambda _type, _handler: make(function), lambda _core, _handler: dict(json_schema)
    )


def one_of(*words: str) -> Any:
    """An annotation: one of these words, in any letter case."""

    def read(value: Any) -> str:
        if (word := kebab(value).replace(" ", "-")) not in words:
            raise ValueError(f"unknown value {shown(value)}; {nearest(word, words)}")
        return word

    return read_with(read, {"enum": list(words)})


def read_number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise ValueError(
            f"found {shown(value)}, expected a number{', without quotes' * isinstance(value, str)}"
        )
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{shown(value)} is too large for a number") from None


def read_finite(value: Any) -> float:
    if math.isinf(number := read_number(value)):
        raise ValueError(f"found {shown(value)}, expected a finite number")
    return number


def read_interval(value: Any) -> tuple[float, float]:
    """`[low, high]`, whose ends may be infinite or equal."""
    if isinstance(value, str | Mapping) or not hasattr(value, "__len__") or len(value) != 2:
        raise ValueError(f"found {shown(value)}, expected a range, [low, high]")
    low, high = map(read_number, value)
    if low > high:
        raise ValueError(f"the range [{low:g}, {high:g}] is reversed: write [{high:g}, {low:g}]")
    return low, high


def read_range(value: Any) -> tuple[float, float]:
    """`[low, high]` with finite ends."""
    low, high = read_interval(value)
    if not math.isfinite(high - low):
        raise ValueError(f"the range [{low:g}, {high:g}] has no end: give finite numbers")
    return low, high


def read_expression(value: Any, parser: Callable[[str], Expression] = parse) -> Expression:
    if isinstance(value, Expression):
        return value
    if not isinstance(value, str):
        return Number(read_finite(value))
    try:
        return parser(value)
    except ValueError as error:
        raise ValueError(f"in {shown(value)}: {error}") from None


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


NUMBER: dict[str, Any] = {"type": "number"}
TEXT: dict[str, Any] = {"type": "string"}
PAIR: dict[str, Any] = {"type": "array", "items": NUMBER, "minItems": 2, "maxItems": 2}

Item = TypeVar("Item")
Several = Annotated[
    tuple[Item, ...],
    BeforeValidator(_as_list),
    GetPydanticSchema(get_pydantic_json_schema=lambda core, handler: _one_or_list(handler(core))),
]
"""A list, or one item that stands for a list of one."""


def _one_or_list(array: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [array["items"], array]}


Finite = Annotated[float, read_with(read_finite, NUMBER)]
Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Count = Annotated[int, Field(ge=1), BeforeValidator(read_finite)]
Interval = Annotated[tuple[float, float], read_with(read_interval, PAIR)]
Range = Annotated[tuple[float, float], read_with(read_range, PAIR)]
Formula = Annotated[Expression, read_with(read_expression, {"type": ["string", "number"]})]
