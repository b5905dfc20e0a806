"""Every operator and function of the language, on arrays whose first axis counts samples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    apply: Callable[..., Any]
    least: int
    most: int


def align(*values: Any) -> list[Any]:
    """Give arrays trailing axes until they match, so that a value per sample scales a field per sample."""
    rank = max(map(np.ndim, values))
    return [
        np.reshape(value, np.shape(value) + (1,) * (rank - np.ndim(value)))
        if 0 < np.ndim(value) < rank
        else value
        for value in values
    ]


def _elementwise(function: Callable[..., Any], arguments: int) -> Function:
    return Function(lambda *values: function(*align(*values)), arguments, arguments)


def _numeric(function: np.ufunc) -> Function:
    """A comparison may be used as 0 or 1, which NumPy's booleans refuse or saturate."""

    def apply(*values: Any) -> Any:
        return function(*(np.multiply(v, 1.0) if np.asarray(v).dtype.kind in "biu" else v for v in values))

    return _elementwise(apply, function.nin)


def _per_sample(reduce: Callable[..., Any]) -> Callable[[Any], Any]:
    return lambda field: reduce(field, axis=tuple(range(1, np.ndim(field))))


def _extreme(reduce: Callable[..., Any], pairwise: np.ufunc) -> Function:
    def apply(*values: Any) -> Any:
        if len(values) == 1:
            return _per_sample(reduce)(values[0])
        return pairwise.reduce(np.broadcast_arrays(*align(*values)))

    return Function(apply, 1, 16)


def _whole(value: Any) -> int:
    if np.ndim(value) or not float(value).is_integer():
        raise ValueError("an axis, index or count must be one whole number")
    return int(value)


def _axis(field: Any, axis: Any) -> int:
    axes, index = max(np.ndim(field) - 1, 0), _whole(axis)
    if not -axes <= index < axes:
        raise ValueError(f"there is no axis {index} in a field of {axes} axes")
    return index % axes + 1


def _vector(*components: Any) -> Any:
    return np.stack(np.broadcast_arrays(*align(*map(np.atleast_1d, components))), axis=-1)


def _component(vector: Any, index: Any) -> Any:
    return np.take(vector, _whole(index), axis=_axis(vector, -1))


def _dot(left: Any, right: Any) -> Any:
    return _per_sample(np.sum)(np.multiply(*align(left, right)))


def _erf(value: Any) -> Any:
    from scipy.special import erf

    return erf(value)


COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": np.power,
    "neg": np.negative,
}
_NUMPY_NAMES = (
    "abs absolute fabs sign sqrt cbrt square reciprocal exp exp2 expm1 log log2 log10 log1p logaddexp "
    "sin cos tan arcsin arccos arctan arctan2 asin acos atan atan2 hypot sinh cosh tanh arcsinh arccosh "
    "arctanh asinh acosh atanh degrees radians deg2rad rad2deg floor ceil trunc rint minimum maximum "
    "fmin fmax power pow mod fmod remainder copysign heaviside isfinite isnan isinf"
)


class Given(str):
    """The name of a caller's own function, which it carries into any tree that is built from it."""

    function: Callable[..., Any]

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


class _Functions(dict[str, Function]):
    def __contains__(self, name: object) -> bool:
        return isinstance(name, Given) or super().__contains__(name)

    def __missing__(self, name: Given) -> Function:
        return Function(name.function, 0, 16)


_BUILT_IN: dict[str, Function] = {
    **{name: _numeric(function) for name, function in _ARITHMETIC.items()},
    **{name: _numeric(getattr(np, name)) for name in _NUMPY_NAMES.split()},
    **{name: _elementwise(function, 2) for name, function in COMPARISONS.items()},
    "and": _elementwise(np.logical_and, 2),
    "or": _elementwise(np.logical_or, 2),
    "not": _elementwise(np.logical_not, 1),
    "where": _elementwise(np.where, 3),
    "clip": _elementwise(np.clip, 3),
    "round": _numeric(np.rint),
    "sinc": _elementwise(np.sinc, 1),
    "erf": _elementwise(_erf, 1),
    "erfc": _elementwise(lambda value: 1 - _erf(value), 1),
    "flip": Function(lambda field, axis=0: np.flip(field, _axis(field, axis)), 1, 2),
    "rot90": Function(lambda field, turns=1: np.rot90(field, _whole(turns), (1, _axis(field, 1))), 1, 2),
    "roll": Function(lambda field, n, axis=0: np.roll(field, _whole(n), _axis(field, axis)), 2, 3),
    "transpose": Function(lambda field: np.swapaxes(field, 1, _axis(field, 1)), 1, 1),
    "mean": Function(_per_sample(np.mean), 1, 1),
    "sum": Function(_per_sample(np.sum), 1, 1),
    "max": _extreme(np.max, np.maximum),
    "min": _extreme(np.min, np.minimum),
    "dot": Function(_dot, 2, 2),
    "mag": Function(lambda vector: np.sqrt(_dot(vector, vector)), 1, 1),
    "vector": Function(_vector, 1, 9),
    "component": Function(_component, 2, 2),
}
FUNCTIONS = _Functions(_BUILT_IN)
