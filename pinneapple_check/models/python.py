"""Importing the function that `file.py:function` or `package.module:function` names. This runs its code."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from pinneapple_check.callables.tracebacks import describe, own_frames, own_traceback
from pinneapple_check.errors import Unreadable, nearest
from pinneapple_check.files import relative
from pinneapple_check.models.imports import CheckedLoader, ImportScope
from pinneapple_check.models.sources import Code, package_root


class ImportFailure(Unreadable):
    notes: list[str]
    """The lines of its traceback."""


def import_model(code: Code, scope: ImportScope) -> Any:
    file = scope.root / code.module
    if code.is_file and not file.is_file():
        siblings = (relative(each, scope.root) for each in file.parent.glob("*.py"))
        raise Unreadable(f"there is no file {code.module}; {nearest(code.module, siblings)}")
    with scope.active():
        try:
            importlib.invalidate_caches()
            module = (
                _run_file(file.resolve(), scope) if code.is_file else importlib.import_module(code.module)
            )
            found = _attribute(module, code)
            return found() if inspect.isclass(found) else found
        except (KeyboardInterrupt, Unreadable):
            raise
        except BaseException as error:
            raise _import_failure(error, code, scope) from None


def build_network(built: Any, name: str) -> Any:
    """`import_model` has already made an instance of a class. A function has yet to be called."""
    try:
        return built if hasattr(built, "state_dict") else built()
    except Exception as error:
        failure = ImportFailure(f"{name} {describe(error)}; it must build the network with no arguments")
        failure.notes = own_traceback(error)
        raise failure from None


def _run_file(file: Path, scope: ImportScope) -> ModuleType:
    """Under the name that its siblings import it by, unless a library has that name."""
    *packages, _ = file.relative_to(package_root(file)).parts
    name = ".".join([*packages, file.stem.replace(".", "_")])
    if packages:
        return importlib.import_module(name.removesuffix(".__init__"))
    if name not in scope.names and (name in sys.modules or name in sys.stdlib_module_names):
        name = f"_model_{name}"
    if name not in sys.modules:
        loader = CheckedLoader(name, str(file), scope.read)
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        scope.names.add(name)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _attribute(module: ModuleType, code: Code) -> Any:
    found: Any = module
    for part in code.attribute.split("."):
        if not hasattr(found, part):
            known = [name for name in dir(found) if name[0] != "_" and _is_model(getattr(found, name, None))]
            problem = (
                f"has no '{code.attribute}'" if part else f'needs a function, as in "{code.module}:name"'
            )
            raise Unreadable(f"{code.module} {problem}; {nearest(part, known)}")
        found = getattr(found, part)
    if not _is_model(found):
        raise Unreadable(
            f"'{code.attribute}' in {code.module} is a {type(found).__name__}: "
            "name a function, or an object with predict()"
        )
    return found


def _is_model(value: Any) -> bool:
    return callable(value) or hasattr(value, "predict")


def _import_failure(error: BaseException, code: Code, scope: ImportScope) -> Unreadable:
    """Points at the deepest line of the user's own files."""
    own_files = {getattr(sys.modules.get(name), "__file__", None) for name in scope.names}
    frames = own_frames(error)
    places = [(frame.filename, frame.lineno) for frame in frames[:1]]
    places += [(frame.filename, frame.lineno) for frame in frames if frame.filename in own_files]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    message = f"importing {code.module} {describe(error)}"
    if isinstance(error, ModuleNotFoundError):
        message += "; " + _cure_for_missing(str(error.name).partition(".")[0])
    elif isinstance(error, SystemExit):
        message += '; put the script\'s own work under `if __name__ == "__main__":`'
    failure = ImportFailure(message, *(places[-1] if places else ()))
    failure.notes = own_traceback(error)
    return failure


def _cure_for_missing(package: str) -> str:
    if os.environ.get("PRE_COMMIT") == "1":
        return (
            f"pre-commit runs this hook in an environment of its own: add the package of '{package}' to the "
            "hook's `additional_dependencies`, or use the hook pinneapple-check-system (`language: system`)"
        )
    return f"install '{package}' in the environment that runs the checker"
