"""The formats of model files. A loader is imported when a file of its kind is first loaded."""

from __future__ import annotations

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import PurePath
from typing import Any, NamedTuple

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


_PICKLE = ModelFormat(f"{GROUP}.formats:load_pickled", pickled=True)
_ONNX = ModelFormat(f"{GROUP}.formats:load_onnx")
_OWN = {
    ".onnx": _ONNX._replace(companions=f"{GROUP}.onnx:external_files", columns=f"{GROUP}.onnx:columns"),
    ".ort": _ONNX._replace(scanned=False),
    **dict.fromkeys(
        (".pt2", ".pt", ".pth", ".ckpt", ".skops", ".joblib", ".pkl", ".pickle", ".dill"), _PICKLE
    ),
    **dict.fromkeys(
        (".fmu", ".keras", ".mlmodel", ".safetensors", ".tflite", ".ubj"), ModelFormat(scanned=False)
    ),
}


@cache
def model_formats() -> dict[str, ModelFormat]:
    """By suffix. Another package names its entry point by one, and cannot replace a built-in loader."""
    others = {
        "." + each.name.lstrip(".").lower(): ModelFormat(each.value, scanned=False)
        for each in entry_points(group=GROUP)
    }
    return _OWN | others | {suffix: own for suffix, own in _OWN.items() if own.load}


def format_of(name: str | PurePath) -> ModelFormat | None:
    return model_formats().get(PurePath(name).suffix.lower())


def is_pickled(name: str) -> bool:
    return name.lower().endswith(tuple(suffix for suffix, own in _OWN.items() if own.pickled))


def imported(function: str) -> Any:
    return EntryPoint(function, function, GROUP).load()
