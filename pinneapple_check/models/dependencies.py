"""The files that a Python model reads, as far as its text shows. Nothing is imported."""

from __future__ import annotations

import ast
import glob
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from pinneapple_check.files import expand
from pinneapple_check.model_formats import format_of, imported
from pinneapple_check.models.sources import Code, files_among, find_module, package_root

MAX_SOURCE_BYTES = 2**24


def dependencies(code: Code, root: Path) -> list[Path]:
    """The module, the local modules that it imports at any depth, and the files that their strings name."""
    folders = code.folders(root)
    first = code.file(root)
    found = dict.fromkeys([first, *_packages_of(first)] if first else [])
    pending = list(found)
    while pending:
        for file in _mentioned(pending.pop(), root, folders):
            if (file := Path(os.path.normpath(file))) not in found:
                found[file] = None
                pending += [file] if file.suffix == ".py" else []
    return list(found)


def file_and_weights(file: Path) -> list[Path]:
    """A model file, and those beside it in which it keeps its weights."""
    known = format_of(file)
    if not (known and known.companions and os.access(file, os.R_OK) and file.is_file()):
        return [file]
    return [file, *files_among(imported(known.companions)(file.read_bytes()), [file.parent])]


def _packages_of(file: Path) -> list[Path]:
    depth = len(file.resolve().relative_to(package_root(file)).parts) - 1
    return [folder / "__init__.py" for folder in file.parents[:depth]]


def _mentioned(file: Path, root: Path, folders: list[Path]) -> Iterator[Path]:
    """A folder that a string names joins `folders`, since it may be put on `sys.path`."""
    nodes = _nodes(file)
    words = list(dict.fromkeys(word for node in nodes if (word := _word(node))))
    above = (folder for folder in file.parents if folder.is_relative_to(root))
    bases = list(dict.fromkeys([file.parent, *above, root]))
    named = _folders_among(words, bases)
    named += _folders_among(words, named)
    patterns = [
        word for word in words if "*" in word and "**" not in word and Path(word).suffix[1:].isalnum()
    ]
    places = [*bases, *named]
    data = files_among(words, places)
    data += files_among((file.stem + word for word in words if word[0] == "."), [file.parent])
    data += [
        match
        for pattern in patterns
        if pattern[0] != "/"
        for place in places
        for match in expand(place, pattern)
    ]
    yield from data
    folders += [folder for folder in named if folder not in folders]
    modules = [each for node in nodes for each in _imported(node, file, folders)]
    yield from modules
    # A folder whose files go unnamed is read as a whole, as saved networks and tables are.
    yield from (folder for folder in named if not any(each.is_relative_to(folder) for each in data + modules))


def _nodes(file: Path) -> list[ast.AST]:
    """None for a file that cannot be parsed: importing it will say why."""
    try:
        with warnings.catch_warnings(action="ignore"):
            readable = file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES
            return list(ast.walk(ast.parse(file.read_bytes()))) if readable else []
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _word(node: ast.AST) -> str:
    """A string that may be a path. The fields of an f-string become wildcards."""
    text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
    if isinstance(node, ast.JoinedStr):
        parts = (
            glob.escape(str(each.value)) if isinstance(each, ast.Constant) else "*" for each in node.values
        )
        text = "".join(parts)
    return text.replace("\\", "/") if len(text) < 256 and text.isprintable() else ""


def _folders_among(words: list[str], bases: list[Path]) -> list[Path]:
    relative = [word for word in words if word.strip("./") and not Path(word).is_absolute()]
    paths = dict.fromkeys(Path(os.path.normpath(base / word)) for word in relative for base in bases)
    folders = filter(os.path.isdir, paths)
    return [folder for folder in folders if not any(base.is_relative_to(folder) for base in bases)]


def _imported(node: ast.AST, file: Path, folders: list[Path]) -> Iterator[Path]:
    names: list[str] = []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        names = [".".join(filter(None, (node.module, alias.name))) for alias in node.names]
        folders = list(file.parents[node.level - 1 : node.level]) if node.level else folders
    elif (
        isinstance(node, ast.Call)
        and getattr(node.func, "attr", getattr(node.func, "id", "")) == "import_module"
    ):
        names = [word.strip(".") for word in map(_word, node.args[:1])]
    for parts in (name.split(".") for name in names):
        modules = (find_module(".".join(parts[: count + 1]), folders) for count in range(len(parts)))
        yield from filter(None, modules)
