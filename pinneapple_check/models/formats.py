"""Model files. Each is loaded from the very bytes whose hashes, signature and pickles were checked."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pinneapple_check.callables.tracebacks import describe
from pinneapple_check.errors import PinneappleError, Unreadable, blame_machine, nearest
from pinneapple_check.extras import require
from pinneapple_check.files import relative
from pinneapple_check.integrity.allowed import only_allowed
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.model_formats import format_of, imported, model_formats
from pinneapple_check.models import pytorch, trees
from pinneapple_check.models.onnx import OnnxModel, external_files


class ModelFile(NamedTuple):
    """What a loader gets. It must build the model from `data`, which is what was checked."""

    path: Path
    data: bytes
    inputs: Sequence[str]
    outputs: Sequence[str]
    guard: Guard
    holds_pickles: bool


def load_file(file: Path, guard: Guard, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """Something to call."""
    return _usable(read_file(file, guard, inputs, outputs), guard.show(file))


def read_file(file: Path, guard: Guard, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> Any:
    """Whatever it holds: a model, weights or a scaler."""
    name = guard.show(file)
    if not file.is_file():
        siblings = (relative(each, guard.root) for each in file.parent.glob("*.*"))
        raise Unreadable(f"there is no file {name}; {nearest(name, siblings)}")
    data = guard.read(file)
    scanned = list(guard.pickles(file, data))
    guard.insist(scanned)
    try:
        # A pickle is known by its content too, whatever its name.
        load = imported(known.load) if (known := format_of(file)) and known.load else load_pickled
        return load(ModelFile(file, data, inputs, outputs, guard, bool(scanned)))
    except PinneappleError:
        raise
    except Exception as error:
        blame_machine(error, f"load {name}")
        missing = isinstance(error, ModuleNotFoundError)
        cure = "install the library that wrote it" if missing else "save it again with the installed version"
        raise Unreadable(f"loading {name} {describe(error)}; {cure}") from None


def load_onnx(file: ModelFile) -> OnnxModel:
    return OnnxModel(
        file.data, _external_weights(file.path, file.data, file.guard), file.inputs, file.outputs
    )


def load_safetensors(file: ModelFile) -> Any:
    require("torch", "torch", "reading .safetensors files")
    return require("safetensors.torch", "safetensors", "reading .safetensors files").load(file.data)


def load_pickled(file: ModelFile) -> Any:
    name = file.guard.show(file.path)
    if not file.holds_pickles:
        suffixes = ", ".join(suffix for suffix, known in model_formats().items() if known.load)
        raise Unreadable(
            f"{name} is no model file of a known kind: name a file ({suffixes}), "
            'a function as "file.py:function", or a program as { command = ["./engine"] }'
        )
    with (
        only_allowed(file.guard.allow_pickle),
        warnings.catch_warnings(record=True, action="always") as heard,
    ):
        try:
            return trees.from_pickle(_unpack(file.data, file.path.suffix.lower(), file.inputs, file.outputs))
        finally:
            _refuse_other_version(name, [each.message for each in heard])


def _external_weights(file: Path, graph: bytes, guard: Guard) -> dict[str, bytes]:
    weights = {}
    for name in external_files(graph):
        inside = not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts
        if not (inside and (file.parent / name).is_file()):
            raise Unreadable(
                f"{guard.show(file)} keeps weights in {name}, which is not in its folder: put it there"
            )
        weights[name] = guard.read(file.parent / name)
    return weights


def _unpack(data: bytes, suffix: str, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """An archive says by its members what wrote it, whatever its name."""
    members = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else []
    names = {PurePosixPath(member).name for member in members}
    if "schema.json" in members:
        skops = require("skops.io", "skops", "reading .skops files")
        return skops.loads(data, trusted=skops.get_untrusted_types(data=data))  # the scan has judged them
    if names & {"archive_format", "serialized_exported_program.json"}:
        return pytorch.ExportedModel(data, inputs, outputs)
    if "constants.pkl" in names:
        return pytorch.load_script(data)
    if "data.pkl" in names or suffix in (".pt", ".pth", ".ckpt"):
        return pytorch.load_saved(data)
    return require("joblib", "joblib", "reading .joblib and pickle files").load(io.BytesIO(data))


def _refuse_other_version(name: str, heard: Sequence[Any]) -> None:
    """scikit-learn only warns of a file from another version, and may then predict wrongly."""
    for warning in (each for each in heard if hasattr(each, "original_sklearn_version")):
        raise Unreadable(
            f"{name} was written by scikit-learn {warning.original_sklearn_version}, and this is "
            f"{warning.current_sklearn_version}: install scikit-learn=={warning.original_sklearn_version}, "
            "or save the model again"
        )


def _usable(model: Any, name: str) -> Any:
    if callable(model) or hasattr(model, "predict"):
        return model
    parts = model.values() if isinstance(model, Mapping) else model if isinstance(model, list | tuple) else ()
    if any(hasattr(part, "predict") for part in parts):
        raise Unreadable(
            f"{name} holds a {type(model).__name__} with an estimator in it: save the estimator alone, in a "
            'Pipeline with any scaler, or load it in a Python function and name that as "model.py:predict"'
        )
    found = "a state dict or other weights" if isinstance(model, Mapping) else f"a {type(model).__name__}"
    raise Unreadable(
        f"{name} holds {found}, and no model to call: name the function that builds the network too, as in "
        f'path = {{ build = "model.py:network", weights = "{name}" }}'
    )
