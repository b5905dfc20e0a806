"""Boosted trees of XGBoost and LightGBM, fed by the names of their features."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, as_matrix, matching, paired
from pinneapple_check.errors import ModelFailure, nearest
from pinneapple_check.extras import require

if TYPE_CHECKING:
    from pinneapple_check.models.formats import ModelFile


class Booster:
    """Takes columns. `categories` has, by position, the values of a feature in the order of their codes."""

    takes_columns = True

    def __init__(
        self,
        predict: Callable[[Array], Any],
        features: Sequence[str],
        categories: Mapping[int, Sequence[Any]],
    ) -> None:
        self._predict, self.feature_names_in_, self._categories = predict, list(features), categories

    def __call__(self, columns: Columns) -> Any:
        names, features = list(columns), self.feature_names_in_
        if features:
            named = matching(features, names)
            if len(named) < len(features) and (named or len(names) != len(features)):
                missing = next(each for each in features if each not in named)
                raise ModelFailure(f"the model needs the input '{missing}'; {nearest(missing, names)}")
            names = list(paired(features, names).values())
        return self._predict(
            as_matrix([self._coded(at, name, columns[name]) for at, name in enumerate(names)])
        )

    def _coded(self, position: int, name: str, column: Array) -> Array:
        """The libraries would take a category that they do not know for a missing value."""
        if not (known := self._categories.get(position)):
            if column.dtype.kind == "f":
                return column
            raise ModelFailure(f"the model's file has no names for the values of {name}: give their numbers")
        codes = {value: code for code, value in enumerate(known)}
        distinct, inverse = np.unique(column, return_inverse=True)
        for value in (value for value in distinct.tolist() if value not in codes):
            raise ModelFailure(f"the model knows no {name} {value!r}; {nearest(str(value), map(str, known))}")
        return np.asarray(np.array([codes[value] for value in distinct.tolist()], float)[inverse])


def from_xgboost(booster: Any, missing: float = np.nan) -> Booster:
    """After early stopping the best round is used, as by XGBRegressor."""
    booster.set_param({"nthread": 1, "device": "cpu"})
    encodings = []
    if "c" in (booster.feature_types or ()):
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        encodings = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc", [])
    rounds = (0, int(booster.attr("best_iteration") or -1) + 1)
    predict = partial(
        booster.inplace_predict, iteration_range=rounds, missing=missing, validate_features=False
    )
    return Booster(predict, booster.feature_names or (), dict(enumerate(map(_xgboost_values, encodings))))


def _xgboost_values(encoding: Mapping[str, Any]) -> list[Any]:
    if "offsets" not in encoding:
        return list(encoding["values"])
    text = bytes(byte % 256 for byte in encoding["values"])
    return [text[start:end].decode(errors="replace") for start, end in pairwise(encoding["offsets"])]


def from_lightgbm(booster: Any) -> Booster:
    features, stored = booster.feature_name(), booster.pandas_categorical or []
    # A number's entry is its range in brackets, and a category's the list of its codes.
    text = booster.model_to_string(num_iteration=1).partition("feature_infos=")[2].partition("\n")[0]
    positions = [at for at, entry in enumerate(text.split()) if not entry.startswith("[") and entry != "none"]
    if stored and len(stored) != len(positions):
        raise ValueError("its data frame had ordered or unused categories, whose columns it does not name")
    unnamed = features == [f"Column_{at}" for at in range(len(features))]
    categories = dict(zip(positions, stored, strict=False))
    return Booster(partial(booster.predict, num_threads=1), () if unnamed else features, categories)


def _xgboost(data: bytes) -> Booster:
    return from_xgboost(
        require("xgboost", "xgboost", "reading XGBoost files").Booster(model_file=bytearray(data))
    )


def _lightgbm(data: bytes) -> Booster:
    library = require("lightgbm", "lightgbm", "reading LightGBM files")
    return from_lightgbm(library.Booster(model_str=data.decode().replace("\r\n", "\n")))


def load_xgboost(file: ModelFile) -> Booster:
    return _xgboost(file.data)


def load_lightgbm(file: ModelFile) -> Booster:
    return _lightgbm(file.data)


def xgboost_columns(path: Path) -> tuple[list[str], list[str]]:
    return _xgboost(path.read_bytes()).feature_names_in_, []


def lightgbm_columns(path: Path) -> tuple[list[str], list[str]]:
    return _lightgbm(path.read_bytes()).feature_names_in_, []


def from_pickle(model: Any) -> Any:
    """A bare booster takes a matrix of its own, and an estimator its categories only as pandas' type."""
    match f"{type(model).__module__}.{type(model).__name__}":
        case "xgboost.core.Booster":
            return from_xgboost(model)
        case "lightgbm.basic.Booster":
            return from_lightgbm(model)
        case "xgboost.sklearn.XGBRegressor" if "c" in (model.get_booster().feature_types or ()):
            return from_xgboost(model.get_booster(), model.missing)
        case "lightgbm.sklearn.LGBMRegressor" if model.booster_.pandas_categorical:
            return from_lightgbm(model.booster_)
    return model
