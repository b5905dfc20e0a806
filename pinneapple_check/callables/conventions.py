"""The ways to hand inputs to a function, and which of them its signature allows."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, all_scalar, as_matrix, matching, paired
from pinneapple_check.errors import ModelFailure, nearest
from pinneapple_check.extras import require

CONVENTIONS = ("columns", "matrix", "keywords", "scalar")
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Convention(NamedTuple):
    name: str
    positional: Sequence[str] = ()
    keywords: Mapping[str, str] = {}
    """The input for each parameter."""
    convert: Callable[[Array], Any] = lambda array: array
    broadcasts: bool = False
    """Whether (n,) and (n, 1) are both tried, so that an (n, n) answer shows the wrong one."""
    pack: Callable[[dict[str, Any]], Any] | None = None
    """Makes the one argument from named values, for a function that takes neither a dict nor a matrix."""

    def arguments(self, columns: Columns) -> tuple[list[Any], dict[str, Any]]:
        """Copies, so that the function may change them."""
        if self.name == "matrix":
            return [self.convert(as_matrix([columns[name].copy() for name in self.positional]))], {}
        given = {name: self.convert(column.copy()) for name, column in columns.items()}
        if self.name == "columns":
            return [self.pack(given) if self.pack else given], {}
        return [given[name] for name in self.positional], {
            parameter: given[name] for parameter, name in self.keywords.items()
        }


class _Record(dict[str, Any]):
    """One sample, for `x["q"]` and `x.q` alike."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no input '{name}'")
        return self[name]


def entry_point(model: Any) -> Callable[..., Any]:
    function: Callable[..., Any] | None = model if callable(model) else getattr(model, "predict", None)
    if not callable(function):
        raise ModelFailure(
            f"the model is a {type(model).__name__}: name a function or an object with predict()"
        )
    return function


def conventions(
    model: Any, inputs: Sequence[str], offered: Columns, call: str | None, partial: bool
) -> list[Convention]:
    """The conventions to try, likeliest first. A function may ask by name for any `offered` column."""
    parameters = parameters_of(model)
    found: list[Convention] = []
    if call in (None, "keywords", "scalar"):
        try:
            positional, keywords = _bind(parameters, inputs, offered, partial)
            found += [Convention(name, positional, keywords) for name in _by_name(parameters, keywords)]
            if not keywords and {each.kind for each in parameters} == set(_VARIADIC):  # a decorator's wrapper
                found[:0] = [
                    each._replace(positional=(), keywords={name: name for name in inputs}) for each in found
                ]
            elif not keywords:
                found = [each._replace(positional=_in_script_order(model, positional)) for each in found]
        except ModelFailure:
            # `f(q)` asks for the input q alone, where `f(x)` may well mean all of them.
            if call or not _takes_one_argument(parameters) or parameters[0].name in set(inputs) - {"x", "X"}:
                raise
    if call or _takes_one_argument(parameters):
        whole = [Convention("columns"), _matrix(model, inputs)]
        if _is_module(model) or not callable(model):
            whole.reverse()
        # A parameter that bears an input's name says more than the count of parameters does.
        named = any(each.keywords for each in found) and not (len(inputs) == 1 and _is_module(model))
        found = [*found[:1], *whole, *found[1:]] if named else [*whole, *found]
        found += _packed(model, inputs, offered) if _takes_one_argument(parameters) and not named else []
    found = [each for each in found if call in (None, each.name)]
    tensors = _with_tensors(model, found, offered) if "torch" in sys.modules else []
    return tensors + found if _is_module(model) else found + tensors


def _by_name(parameters: Sequence[Parameter], bound: Collection[str]) -> tuple[str, str]:
    """Code for single numbers may run on arrays and mix them, so its annotations are taken at their word."""
    kinds = [each.annotation for each in parameters if each.name in bound]
    single = kinds and all(kind is float or kind is int or str(kind) in ("float", "int") for kind in kinds)
    return ("scalar", "keywords") if single else ("keywords", "scalar")


def _packed(model: Any, inputs: Sequence[str], offered: Columns) -> list[Convention]:
    """Other kinds of lone argument: a data frame, and one sample as a record or as a vector."""
    if not callable(model) or not all_scalar(offered):
        return []
    found = [Convention("scalar", inputs, pack=lambda sample: np.array(list(sample.values())))]
    if _is_module(model):
        return found
    frame = [Convention("columns", pack=_frame)] if importlib.util.find_spec("pandas") else []
    return [Convention("scalar", inputs, pack=_Record), *found, *frame]


def _frame(*arguments: Any, **keywords: Any) -> Any:
    return require("pandas", "joblib", "a model that takes a data frame").DataFrame(*arguments, **keywords)


def _in_script_order(model: Any, inputs: Sequence[str]) -> Sequence[str]:
    """TorchScript has no signature, but its schema names the arguments."""
    schema = getattr(model.forward, "schema", None) if _is_module(model) else None
    names = [each.name for each in schema.arguments[1:]] if schema else []
    names = names[: len(inputs)]  # later ones have defaults
    return list(paired(names, inputs).values()) if len(names) == len(inputs) else inputs


def parameters_of(model: Any) -> list[Parameter]:
    try:
        function = model.forward if _is_module(model) else entry_point(model)
        function = function.pyfunc if isinstance(function, np.vectorize) else function
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # compiled code
        return [Parameter("arguments", Parameter.VAR_POSITIONAL)]


def _required(parameters: Sequence[Parameter]) -> list[str]:
    return [each.name for each in parameters if each.default is each.empty and each.kind not in _VARIADIC]


def _takes_one_argument(parameters: Sequence[Parameter]) -> bool:
    by_position = bool(parameters) and parameters[0].kind <= Parameter.VAR_POSITIONAL
    return by_position and _required(parameters[1:]) == []


def _bind(
    parameters: Sequence[Parameter], inputs: Sequence[str], offered: Collection[str], partial: bool
) -> tuple[Sequence[str], dict[str, str]]:
    """Inputs by position and by keyword: by name, in any letter case, or in order if no name is shared."""
    names = [each.name for each in parameters if each.kind not in _VARIADIC]
    kinds = {each.kind for each in parameters}
    by_lower = {name.lower(): name for name in inputs if name not in names}
    bound = {name: name if name in offered else by_lower.pop(name.lower(), "") for name in names}
    bound = {parameter: name for parameter, name in bound.items() if name}
    missing = [name for name in _required(parameters) if name not in bound]
    spare = [name for name in inputs if name not in bound.values()]
    if Parameter.VAR_KEYWORD in kinds and not missing and Parameter.VAR_POSITIONAL not in kinds:
        bound, spare = bound | {name: name for name in spare}, []
    if not bound and (len(missing) == len(inputs) or (Parameter.VAR_POSITIONAL in kinds and not missing)):
        return inputs, {}
    if missing:
        cure = nearest(missing[0], spare) if spare else "add it to `domain`, or give it a default"
        raise ModelFailure(f"the model needs '{missing[0]}', which is not among its inputs; {cure}")
    if spare and not (partial and bound):
        unused = [name for name in names if name not in bound]
        cure = nearest(spare[0], unused) if unused else "list those that it takes in `inputs`, or set `call`"
        raise ModelFailure(f"the model takes no input '{spare[0]}'; {cure}")
    only = [each.name for each in parameters if each.kind is Parameter.POSITIONAL_ONLY]
    return [bound.pop(name) for name in only if name in bound], bound


def _matrix(model: Any, inputs: Sequence[str]) -> Convention:
    """A scikit-learn estimator that was fitted on a data frame gets one, with its columns in its order."""
    fitted = list(getattr(model, "feature_names_in_", ()))
    named = matching(fitted, inputs)
    if len(named) == len(inputs):  # a column transformer does without the columns that it drops
        fitted = list(named)
    if len(fitted) != len(inputs) or not fitted:
        return Convention("matrix", inputs)
    inputs = list(paired(fitted, inputs).values())
    return Convention("matrix", inputs, convert=lambda matrix: _typed(_frame(matrix, columns=fitted)))


def _typed(frame: Any) -> Any:
    """XGBoost and LightGBM take text only as pandas' categories, which scikit-learn takes too."""
    if frame.dtypes.iloc[0].kind == "f":
        return frame
    return frame.astype({name: "category" if isinstance(frame[name][0], str) else float for name in frame})


def _is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _with_tensors(model: Any, plain: Sequence[Convention], offered: Columns) -> list[Convention]:
    """Tensors like the module's weights. Many networks want numbers as (n, 1), and fields with a channel."""
    torch = sys.modules["torch"]
    weights = [*model.parameters(), *model.buffers()] if _is_module(model) else []
    likes = [each for each in weights if each.is_floating_point()][:1]

    def variants(each: Convention, like: Any) -> list[Convention]:
        def tensor(array: Array) -> Any:
            return torch.as_tensor(array, dtype=like.dtype, device=like.device)

        def column(array: Array) -> Any:
            return tensor(array[:, None] if array.ndim == 1 else array)

        def channel(array: Array) -> Any:
            return tensor(array[:, None])

        if (pack := each.pack) is not None and _is_module(model):
            return [each._replace(pack=lambda sample: tensor(pack(sample)))]
        if pack is not None or each.name == "scalar":
            return []
        forms = [tensor, *[column] * (each.name != "matrix"), *[channel] * (not all_scalar(offered))]
        return [each._replace(convert=form, broadcasts=True) for form in forms]

    likes = likes or [torch.empty(0), torch.empty(0, dtype=torch.float64)]  # its weights are out of sight
    return [variant for like in likes for each in plain for variant in variants(each, like)]
