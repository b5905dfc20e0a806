"""What a folder holds that could be checked. Files are parsed, and none is imported or unpickled."""

from __future__ import annotations

import ast
import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.config import is_config
from pinneapple_check.config.finding import FILE_NAMES
from pinneapple_check.engine.discovery import discover
from pinneapple_check.errors import PinneappleError
from pinneapple_check.files import relative, walk
from pinneapple_check.model_formats import format_of, imported
from pinneapple_check.solvers import read_result

MODEL_FUNCTIONS = ("predict", "model", "surrogate", "evaluate", "forward")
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


def survey(folder: Path) -> Iterator[FoundResult | FoundModel]:
    """A subfolder with a configuration of its own is left to that."""

    def is_claimed(path: Path) -> bool:
        return path != folder and any(is_config(path / name) for name in FILE_NAMES)

    for index, (kind, path, cause, _) in enumerate(discover(folder, is_claimed)):
        name = relative(path, folder)
        if kind == "unread":
            yield FoundModel(name, problem=cause) if format_of(path) else FoundResult(name, {}, cause)
        elif kind == "setup":
            yield FoundResult(name, {}, "the case has not run; until it is declared, its input is checked")
        elif kind == "result":
            yield _result(path, name) if index < MOST_OPENED else FoundResult(name, {})
        else:
            yield _model(path, name)
    for path in walk(folder, is_claimed):
        if path.suffix == ".py" and not path.name.startswith("test_"):
            yield from _functions(path, relative(path, folder))


def _result(path: Path, name: str) -> FoundResult:
    try:
        result = read_result([path])
        fields = result.frames[len(result.times) - 1].fields if result.times else {}
    except (PinneappleError, OSError) as error:
        return FoundResult(name, {}, str(error))
    stored = sorted(fields.values(), key=lambda field: field.components)
    units = {field.name: field.unit for field in stored if field.on != "faces"}
    return FoundResult(name, units, states_physics=bool(result.declarations))


def _model(path: Path, name: str) -> FoundModel:
    if not ((known := format_of(path)) and known.columns):
        return FoundModel(name)
    try:
        inputs, outputs = imported(known.columns)(path)
    except Exception as error:  # each library has exceptions of its own
        return FoundModel(name, is_code=False, problem=str(error))
    return FoundModel(name, inputs, outputs, is_code=False)


def _functions(path: Path, name: str) -> Iterator[FoundModel]:
    statements: list[ast.stmt] = []
    with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        if path.is_file() and path.stat().st_size <= LARGEST_SCRIPT:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(path.read_bytes()).body
    for node in statements:
        if isinstance(node, ast.FunctionDef) and node.name.partition("_")[0] in MODEL_FUNCTIONS:
            arguments = [each.arg for each in (*node.args.args, *node.args.kwonlyargs)]
            keys = _keys(node, arguments[0]) if len(arguments) == 1 else []
            yield FoundModel(f"{name}:{node.name}", keys or arguments, _returned(node))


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
