"""What a model says about itself: the names of its inputs, and a standard deviation of its own."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pinneapple_check.callables import Adapter
from pinneapple_check.callables.columns import Array
from pinneapple_check.callables.conventions import parameters_of


def input_names(model: Any) -> tuple[list[str], bool]:
    """The names that it may take, and whether they are the features that it was fitted on."""
    fitted = [str(name) for name in getattr(model, "feature_names_in_", ())]
    if fitted and fitted[0] != "Column_0":  # LightGBM's name for none
        return fitted, True
    if slots := getattr(model, "slots", None):
        return [slot.name for slot in slots] * (len(slots) > 1), False
    if names := getattr(model, "parameter_names", None) or getattr(model, "inputs", None):
        return list(map(str, names)), isinstance(model, Adapter)
    return [each.name for each in parameters_of(model)], False


def input_count(model: Any) -> int | None:
    """How many columns it takes, if it says."""
    slots = list(getattr(model, "slots", ()))
    if len(slots) == 1 and len(shape := slots[0].shape) == 2 and isinstance(shape[1], int):
        return shape[1]
    return getattr(model, "n_features_in_", None)


def least_inputs(model: Any) -> int:
    """Its features, its columns, or its arguments that have no default."""
    names, is_fitted = input_names(model)
    optional = {each.name for each in parameters_of(model) if each.default is not each.empty}
    return input_count(model) or len(names if is_fitted else set(names) - optional)


def gives_deviation(model: Any) -> bool:
    """As scikit-learn's Gaussian processes and Bayesian regressions do, alone or at a pipeline's end."""
    last = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
    predict = getattr(last, "predict", None)
    return inspect.ismethod(predict) and "return_std" in inspect.signature(predict).parameters


class WithDeviation:
    """Returns each of `outputs`, and its standard deviation under the name that `deviations` gives."""

    def __init__(self, model: Any, outputs: Sequence[str], deviations: Mapping[str, str]) -> None:
        self._model, self._deviations = model, deviations
        self._outputs = [name for name in outputs or deviations if name not in deviations.values()]
        self.feature_names_in_ = getattr(model, "feature_names_in_", ())

    def predict(self, X: Any) -> dict[str, Array]:
        means, deviations = (
            np.reshape(each, (len(X), -1)).T for each in self._model.predict(X, return_std=True)
        )
        if len(means) != len(self._outputs):
            raise ValueError(f"it has {len(means)} outputs: name each one in `outputs`")
        own = zip(self._outputs, deviations, strict=True)
        return dict(zip(self._outputs, means, strict=True)) | {
            self._deviations[name]: each for name, each in own if name in self._deviations
        }
