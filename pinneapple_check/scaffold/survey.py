"""What a folder holds that could be checked. Files are parsed, and none is imported or unpickled."""

from __future__ import annotations

import ast
import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.config import is_config
from pinneapple_check.config.finding import FILE_NAMES
from pinneapple_check.engine.discovery import discover
from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.structure import StepFrame
from pinneapple_check.files import relative, walk
from pinneapple_check.model_formats import format_of, imported
from pinneapple_check.readers.recognition import obstacle
from pinneapple_check.scaffold.trained import (
    Trained,
    builders,
    is_scaler,
    is_state_dict,
    scalings,
    scripts_near,
    trained_on,
)
from pinneapple_check.solvers import read_result

MODEL_FUNCTIONS = ("predict", "model", "surrogate", "evaluate", "forward")
_OF_ARRAYS = ("energy", "potential", "step", "stepper")
"""These name a model only beside the training file of a potential or a time stepper."""
LARGEST_SCRIPT = 2**20
MOST_OPENED = 50
"""Further results are listed without a look inside, so that thousands take no time."""


class FoundResult(NamedTuple):
    path: str
    units: Mapping[str, str | None]
    """By field, scalars first."""
    problem: str = ""
    states_physics: bool = False


class FoundModel(NamedTuple):
    path: str
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    is_code: bool = True
    """Checking it runs it as a program, which only its owner may decide."""
    problem: str = ""
    trained: Trained | None = None
    build: str = ""
    """The function that builds the network, where `path` has only its weights."""
    normalise: Mapping[str, Any] = {}


def survey(folder: Path) -> Iterator[FoundResult | FoundModel]:
    """A model's tables and scalings are no results."""
    findings = list(_findings(folder))
    models = [each for each in findings if isinstance(each, FoundModel)]
    tables = {name for each in models if each.trained for name in (each.trained.table, each.trained.test)}
    pairs = (side for each in models for side in each.normalise.values() if isinstance(side, Mapping))
    tables |= {side["mean"].rpartition(":")[0] for side in pairs}
    return (each for each in findings if each.path not in tables)


def _findings(folder: Path) -> Iterator[FoundResult | FoundModel]:
    """A subfolder with a configuration of its own is left to that."""

    def is_claimed(path: Path) -> bool:
        return path != folder and any(is_config(path / name) for name in FILE_NAMES)

    for index, (kind, path, cause, _) in enumerate(discover(folder, is_claimed)):
        name = relative(path, folder)
        if kind == "unread" and (known := format_of(path)):
            usable = known.load and not obstacle(path)
            yield _model(path, folder) if usable else FoundModel(name, problem=cause)
        elif kind == "unread":
            yield FoundResult(name, {}, cause)
        elif kind == "setup":
            yield FoundResult(name, {}, "the case has not run; until it is declared, its input is checked")
        elif kind == "result":
            yield _result(path, name) if index < MOST_OPENED else FoundResult(name, {})
        elif not is_scaler(path):
            yield _model(path, folder)
    for path in walk(folder, is_claimed):
        if path.suffix == ".py" and not path.name.startswith("test_"):
            yield from _functions(path, folder)


def _result(path: Path, name: str) -> FoundResult:
    try:
        result = read_result([path])
        frame = result.frames[len(result.times) - 1] if result.times else None
        fields = frame.fields if frame else {}
    except (PinneappleError, OSError) as error:
        return FoundResult(name, {}, str(error))
    stored = sorted(fields.values(), key=lambda field: field.components)
    units = {field.name: field.unit for field in stored if field.on != "faces"}
    has_deck = isinstance(frame, StepFrame) and frame.pose is not None
    return FoundResult(name, units, states_physics=bool(result.declarations) or has_deck)


def _model(path: Path, folder: Path) -> FoundModel:
    found = FoundModel(relative(path, folder))
    if (known := format_of(path)) and known.columns:
        try:
            inputs, outputs = imported(known.columns)(path)
        except Exception as error:  # each library has exceptions of its own
            return found._replace(is_code=False, problem=str(error))
        found = found._replace(inputs=inputs, outputs=outputs, is_code=known.is_program)
    elif is_state_dict(path):
        scripts = ((relative(each, folder), _statements(each)) for each in scripts_near(path, folder))
        named = (f"{script}:{name}" for script, statements in scripts for name in builders(statements))
        found = found._replace(build=next(named, "model.py:network"))
    trained = trained_on(path, folder, found.inputs, found.outputs)
    if trained is None:
        return found
    # A pickle is loaded only if it names nothing but what the allow-list has.
    is_data = not (found.build or (known and known.is_program))
    return found._replace(trained=trained, normalise=scalings(path, folder), is_code=not is_data)


def _statements(path: Path) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        if path.is_file() and path.stat().st_size <= LARGEST_SCRIPT:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(path.read_bytes()).body
    return statements


def _functions(path: Path, folder: Path) -> Iterator[FoundModel]:
    statements = _statements(path)
    networks = set(builders(statements))
    for node in (each for each in statements if getattr(each, "name", "") not in networks):
        word = getattr(node, "name", "").partition("_")[0]
        if isinstance(node, ast.FunctionDef) and word in (*MODEL_FUNCTIONS, *_OF_ARRAYS):
            arguments = [each.arg for each in (*node.args.args, *node.args.kwonlyargs)]
            keys = _keys(node, arguments[0]) if len(arguments) == 1 else []
            found = FoundModel(f"{relative(path, folder)}:{node.name}", keys or arguments, _returned(node))
            trained = trained_on(path, folder, found.inputs, found.outputs)
            if word in MODEL_FUNCTIONS or (trained and trained.arrays.outputs):
                yield found._replace(trained=trained)


def _returned(function: ast.FunctionDef) -> list[str]:
    """The keys of `return {"name": ...}`."""
    match function.body[-1]:
        case ast.Return(ast.Dict(keys)):
            return [str(key.value) for key in keys if isinstance(key, ast.Constant)]
    return []


def _keys(function: ast.FunctionDef, argument: str) -> list[str]:
    """The names in `argument["name"]`, for a function that takes a table of columns."""
    found = []
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == argument:
                found.append((node.lineno, node.col_offset, key))
    return list(dict.fromkeys(key for *_, key in sorted(found)))
