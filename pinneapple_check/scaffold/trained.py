"""The files that training left beside a model: its tables, its scalers, and the code of its network."""

from __future__ import annotations

import ast
import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.callables.columns import matching
from pinneapple_check.errors import PinneappleError
from pinneapple_check.files import relative
from pinneapple_check.model_formats import is_pickled
from pinneapple_check.readers.tables import Table, read_table, with_curves
from pinneapple_check.scaffold.arrays import Arrays, arrays_of
from pinneapple_check.scaffold.quantiles import quantile_outputs
from pinneapple_check.targets.defaults import other_columns

_LARGEST = 2**27
"""No file of more bytes is searched."""
_MOST_TABLES = 20
_LEAST_CURVE = 4
_HELD_BACK = re.compile(r"test|valid|(?<![a-z])val(?![a-z])|hold", re.IGNORECASE)
_TRAINING = re.compile(r"train|data|samples|doe", re.IGNORECASE)
_SCALER = re.compile(r"scal|normali[sz]er", re.IGNORECASE)
_OF_OUTPUTS = re.compile(r"(?<![a-z])y|y(?![a-z])|out|target|label", re.IGNORECASE)
_STATISTICS = {"mean": r"mean|mu|^[xy]_?m$", "std": r"std|sigma|scale|sd|^[xy]_?s$"}


class Trained(NamedTuple):
    table: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    is_guess: bool
    """The model does not name its inputs, so the table's last columns were taken for the outputs."""
    test: str | None
    arrays: Arrays = Arrays()
    quantiles: Mapping[float, str] = {}
    """The model's outputs by their levels, if it predicts quantiles of the one in `outputs`."""


def _near(model: Path, root: Path, *suffixes: str) -> list[Path]:
    """In its own folder, the root, or a folder of data in either. The nearest come first."""
    folders = dict.fromkeys([model.parent, model.parent / "data", root, root / "data"])
    files = (file for folder in folders for file in sorted(folder.glob("*")))
    named = (file for file in files if file.suffix.lower() in suffixes)
    return [file for file in named if file.is_file() and file.stat().st_size <= _LARGEST]


def _pickled(path: Path) -> bytes:
    return _stored(path) if is_pickled(path.name) else b""


def _stored(path: Path) -> bytes:
    """The bytes in which its names stand."""
    with suppress(OSError, zipfile.BadZipFile):
        if path.stat().st_size > _LARGEST:
            return b""
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            members = (each for each in archive.infolist() if each.filename.endswith(".pkl"))
            return b"".join(archive.read(each) for each in list(members)[:4] if each.file_size <= _LARGEST)
    return b""


def _mentions(pickled: bytes, name: str) -> bool:
    """As a pickle writes a short string, or as XGBoost and LightGBM list their features in one."""
    text = name.encode()[:255]
    if listed := re.search(rb"\nfeature_names=(.*)", pickled):
        return text.replace(b" ", b"_") in listed[1].split()
    starts = (b"\x8c%c", b"X%c\0\0\0")
    if b"xgboost" in pickled:
        starts, pickled = (
            (b"SL\0\0\0\0\0\0\0%c",) * 2,
            pickled.partition(b"feature_names[")[2].partition(b"feature_types")[0],
        )
    return any(start % len(text) + text in pickled for start in starts)


def _headings(table: Table, name: str) -> list[str]:
    forms = ("{} ({})", "{} [{}]", "{}({})", "{}[{}]") if name in table.units else ()
    return [name, *(form.format(name, table.units[name]) for form in forms)]


def is_scaler(path: Path) -> bool:
    pickled = _pickled(path)
    modules = set(re.findall(rb"sklearn\.(\w+)", pickled))
    return modules == {b"preprocessing"} or (not modules and bool(pickled and _SCALER.search(path.stem)))


def is_state_dict(path: Path) -> bool:
    pickled = _pickled(path)
    is_whole = re.search(rb"torch\.nn\.modules|__torch__|torch\._export", pickled) or path.suffix == ".pt2"
    return path.suffix.lower() == ".safetensors" or (b"_rebuild_tensor" in pickled and not is_whole)


def trained_on(model: Path, root: Path, inputs: Sequence[str], outputs: Sequence[str]) -> Trained | None:
    """The table that has the model's inputs and more. Its name may say that it was held back."""
    files = _near(model, root, ".csv", ".tsv", ".npz", ".xyz", ".extxyz")
    files.sort(key=lambda file: ("train" not in file.stem.lower(), not _TRAINING.search(file.stem)))
    pickled = _pickled(model)
    for file in [file for file in files if not _HELD_BACK.search(file.stem)][:_MOST_TABLES]:
        with suppress(PinneappleError, OSError):
            table = with_curves(read_table(file))
            arrays = arrays_of(table, [name for name in inputs if name != "x" and table.find(name)], outputs)
            names = other_columns(table, arrays.shared)
            own = [matching(inputs, names).get(name) for name in inputs]
            if potential := arrays.potential:
                own = [table.find(name) and name for name in inputs]
            if b"feature_name" in pickled:
                own = [
                    name for name in names if any(_mentions(pickled, each) for each in _headings(table, name))
                ]
            is_guess = not (own and all(own))
            if (is_guess and not _TRAINING.search(file.stem)) or len({*names, *arrays.outputs}) < 2:
                continue
            given = [name for name in outputs if table.find(name)] or arrays.outputs
            stored = b"" if model.suffix == ".py" else _stored(model)
            if potential:
                taken = [potential.positions] if is_guess else list(filter(None, own))
                made = given
            elif is_guess:
                count = 1 if quantile_outputs(stored, outputs, "") else max(1, len(outputs))
                made = given or _last_columns(table, names, count)
                taken = other_columns(table, [*made, *arrays.shared])
            else:
                taken = list(filter(None, own))
                rest = other_columns(table, [*taken, *arrays.shared])
                made = given or _folded(table, [name for name in rest if table.find(name)])
            if taken and made:
                held = (each for each in files if _HELD_BACK.search(each.stem) and each.suffix == file.suffix)
                test = next((relative(each, root) for each in held), None)
                levels = quantile_outputs(stored, outputs, made[0]) if len(made) == 1 else {}
                return Trained(relative(file, root), taken, made, is_guess, test, arrays, levels)
    return None


def _folded(table: Table, names: Sequence[str]) -> list[str]:
    """With a curve in the place of its columns."""
    stems = {
        part: stem
        for stem, parts in table.curves.items()
        if len(parts) >= _LEAST_CURVE and set(parts) <= set(names)
        for part in parts
    }
    return list(dict.fromkeys(stems.get(name, name) for name in names))


def _last_columns(table: Table, names: Sequence[str], count: int) -> list[str]:
    folded = _folded(table, [name for name in names if name in table.columns])
    return folded[-1:] if folded and folded[-1] in table.curves else folded[-count:]


def scalings(model: Path, root: Path) -> dict[str, Any]:
    """What `normalise` would say. A pipeline holds its own scaler."""
    found: dict[str, Any] = {}
    if re.search(rb"sklearn\.(pipeline|compose)", _pickled(model)):
        return found
    for file in _near(model, root, ".joblib", ".pkl", ".pickle", ".npz"):
        name = relative(file, root)
        if file.suffix.lower() != ".npz":
            if is_scaler(file):
                found.setdefault("outputs" if _OF_OUTPUTS.search(file.stem) else "inputs", name)
        elif zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                arrays = [each.removesuffix(".npy") for each in archive.namelist()]
            for side in ("inputs", "outputs"):
                own = [each for each in arrays if bool(_OF_OUTPUTS.search(each)) == (side == "outputs")]
                pair = {
                    key: f"{name}:{each}"
                    for key, pattern in _STATISTICS.items()
                    for each in own
                    if re.search(pattern, each, re.IGNORECASE)
                }
                if len(pair) == 2:
                    found.setdefault(side, pair)
    return found


def builders(statements: Sequence[ast.stmt]) -> Iterator[str]:
    """The functions that return a torch module, and then the classes of one, that need no arguments."""
    classes = {
        node.name: node
        for node in statements
        if isinstance(node, ast.ClassDef) and any(ast.unparse(base).endswith("Module") for base in node.bases)
    }
    for node in statements:
        if isinstance(node, ast.FunctionDef) and len(node.args.args) == len(node.args.defaults):
            match node.body[-1]:
                case ast.Return(ast.Call(made)) if ast.unparse(made).rpartition(".")[2] in (
                    "Sequential",
                    *classes,
                ):
                    yield node.name
    for name, node in classes.items():
        starts = (each for each in node.body if isinstance(each, ast.FunctionDef) and each.name == "__init__")
        if all(len(each.args.args) - 1 <= len(each.args.defaults) for each in starts):
            yield name


def scripts_near(model: Path, root: Path) -> list[Path]:
    """Those that are named like it, or like a model, come first."""
    files = [file for file in _near(model, root, ".py") if os.access(file, os.R_OK)]
    return sorted(files, key=lambda file: (file.stem != model.stem, "train" in file.stem))
