"""The formats of model files. A loader is imported when a file of its kind is first loaded."""

from __future__ import annotations

import os
import re
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.plugins import entry_points

GROUP = "pinneapple_check.models"


class ModelFormat(NamedTuple):
    load: str | None = None
    """Names a function from a `ModelFile` to something to call. Without one, a Python file must load it."""
    pickled: bool = False
    """It is a pickle or holds some, so one that cannot be scanned is refused."""
    scanned: bool = True
    """Discovery takes such a file for a target of the integrity rules."""
    companions: str | None = None
    """Names a function from its bytes to the files beside it that it needs."""
    columns: str | None = None
    """Names a function from its path to the names of its inputs and its outputs, for `init`."""
    starts: bytes | None = None
    """Where other files share its suffix, a pattern for its first bytes."""
    otherwise: Any = None
    """A plug-in's format for those other files."""
    is_program: bool = False
    extra: str = ""
    """Of this package, with the library that loads it."""


_PICKLE = ModelFormat(f"{GROUP}.formats:load_pickled", pickled=True)
_ONNX = ModelFormat(f"{GROUP}.formats:load_onnx", extra="onnx")
_XGBOOST = ModelFormat(
    f"{GROUP}.trees:load_xgboost", scanned=False, columns=f"{GROUP}.trees:xgboost_columns", extra="xgboost"
)
_LIGHTGBM = _XGBOOST._replace(
    load=f"{GROUP}.trees:load_lightgbm", columns=f"{GROUP}.trees:lightgbm_columns", extra="lightgbm"
)
_OWN = {
    ".onnx": _ONNX._replace(companions=f"{GROUP}.onnx:external_files", columns=f"{GROUP}.onnx:columns"),
    ".ort": _ONNX._replace(scanned=False),
    **dict.fromkeys((".pt2", ".pt", ".pth", ".ckpt"), _PICKLE._replace(extra="torch")),
    ".skops": _PICKLE._replace(extra="skops"),
    **dict.fromkeys((".joblib", ".pkl", ".pickle", ".dill"), _PICKLE._replace(extra="joblib")),
    ".json": _XGBOOST._replace(starts=rb'\s*\{\s*"learner"\s*:'),
    ".ubj": _XGBOOST,
    ".txt": _LIGHTGBM._replace(starts=rb"tree\r?\nversion="),
    ".fmu": ModelFormat(
        f"{GROUP}.fmu:Fmu", scanned=False, columns=f"{GROUP}.fmu:columns", is_program=True, extra="fmu"
    ),
    ".safetensors": ModelFormat(f"{GROUP}.formats:load_safetensors", scanned=False, extra="safetensors"),
    **dict.fromkeys((".keras", ".mlmodel", ".tflite"), ModelFormat(scanned=False)),
}


def _of_plugins() -> dict[str, ModelFormat]:
    return {
        "." + each.name.lstrip(".").lower(): ModelFormat(each.value, scanned=False)
        for each in entry_points(group=GROUP)
    }


@cache
def model_formats() -> dict[str, ModelFormat]:
    """By suffix. Another package names its entry point by one, and cannot replace a built-in loader."""
    others, own = _of_plugins(), {suffix: each for suffix, each in _OWN.items() if each.load}
    shared = {
        suffix: each._replace(otherwise=others.get(suffix)) for suffix, each in own.items() if each.starts
    }
    return _OWN | others | own | shared


def format_of(file: Path) -> ModelFormat | None:
    known = model_formats().get(file.suffix.lower())
    if known and known.starts and not re.match(known.starts, _head(file)):
        return known.otherwise  # type: ignore[no-any-return]
    return known


def _head(file: Path) -> bytes:
    if not (file.is_file() and os.access(file, os.R_OK)):
        return b""
    with file.open("rb") as stream:
        return stream.read(256)


def is_pickled(name: str) -> bool:
    return name.lower().endswith(tuple(suffix for suffix, own in _OWN.items() if own.pickled))


def imported(function: str) -> Any:
    return EntryPoint(function, function, GROUP).load()
