"""What the text of a model's `path` means, worked out without importing anything."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_ATTRIBUTE = r"[^\W\d][\w.]*"


class Code(NamedTuple):
    """`file.py:function` or `package.module:function`."""

    module: str
    attribute: str

    @property
    def is_file(self) -> bool:
        return self.module.lower().endswith(".py") or "/" in self.module

    def file(self, root: Path) -> Path | None:
        """The source file, unless the module is an installed one."""
        return root / self.module if self.is_file else find_module(self.module, import_roots(root))

    def folders(self, root: Path) -> list[Path]:
        """Where its imports are looked for, before the installed packages."""
        own = [(root / self.module).parent, package_root(root / self.module)] if self.is_file else []
        return list(dict.fromkeys(folder.resolve() for folder in [*own, *import_roots(root)]))


def as_code(source: str) -> Code | None:
    """`None` for the name of a model file."""
    if found := re.fullmatch(rf"(.*?[^\s:])\s*::?\s*({_ATTRIBUTE})(\(\))?", source):
        return Code(found[1], found[2])
    return Code(source, "") if source.lower().endswith(".py") else None


def import_roots(root: Path) -> list[Path]:
    return [root, root / "src"]


def package_root(file: Path) -> Path:
    """The folder from which `file` is imported by its dotted name."""
    folders = file.resolve().parents
    return next(
        each for each in folders if not (each.name.isidentifier() and (each / "__init__.py").is_file())
    )


def find_module(name: str, folders: list[Path]) -> Path | None:
    stems = [folder.joinpath(*name.split(".")) for folder in folders]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py"))
    return next((file for file in files if file.is_file()), None)


def main_file(source: Any, root: Path) -> Path | None:
    """The Python file, model file or program that a declared source names, if it is one of the project's."""
    if isinstance(source, str):
        return code.file(root) if (code := as_code(source)) else root / source
    if weights := getattr(source, "weights", None):
        return root / str(weights)
    words = getattr(source, "arguments", ()) if isinstance(source, tuple) else ()
    return next(iter(files_among(words, [root])), None)


def files_among(words: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """The words that name a file. Any text may come here, which `Path.is_file` would not bear."""
    return [folder / word for word in words for folder in folders if os.path.isfile(folder / word)]  # noqa: PTH113
