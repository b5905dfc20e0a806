"""From the paths on a command line to the targets that they mean.

A commit that touches no target is told from the outlines alone, so the rules and tables are imported late.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pinneapple_check.config.finding import config_in, find_config, is_config, is_excluded, may_be_config
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.files import expand, relative, walk

if TYPE_CHECKING:
    from pinneapple_check.config import Config, Declaration, Project

PathLike = str | os.PathLike[str]
Recall = Callable[[Any, Callable[[], Any]], Any]
"""Gives what the function gives, or what it gave for this key before."""


class Outline(NamedTuple):
    """As much of a configuration as says which paths concern it."""

    exclude: Sequence[str] = ()
    files: Sequence[set[str]] = ()
    """The real paths that each target reads."""


class Picked:
    """The targets for some paths, each once, in the order in which their configurations list them."""

    def __init__(
        self,
        config: PathLike | None = None,
        paths: Sequence[PathLike] = (),
        names: Sequence[str] = (),
        recall: Recall | None = None,
    ) -> None:
        self.configs: dict[Path | None, Config] = {}
        self._chosen: set[Declaration[Any]] = set()
        self._discovered: dict[tuple[Path, str], Declaration[Any]] = {}
        self._met: dict[Path | None, None] = {}
        self._recall: Recall = recall or (lambda key, compute: compute())
        self._files = cache(_declared_files)
        self._outline = cache(self._outline_of)
        self._find = cache(find_config)
        given = _config_at(_absolute(config)) if config is not None else None
        if not paths and (nearest_config := self._load(given or self._find(Path.cwd()))).declarations:
            self._chosen.update(nearest_config.declarations)
        if not (given and self._chosen):
            for path in paths or ["."]:
                self._pick(_absolute(path), given)
        self.may_be_empty = bool(paths) and not any(Path(path).is_dir() for path in paths)
        """Only files are named, as a hook names those of a commit."""
        loaded = [self.configs[file] for file in self._met if file in self.configs]
        declared = (each for config in loaded for each in config.declarations)
        self.declarations = [each for each in declared if each in self._chosen] + [*self._discovered.values()]
        named = [_absolute(path) for path in paths]
        self.declarations = [self._pointed_at(each, named) for each in self.declarations]
        if names:
            self._keep_named(names)

    def config_of(self, declaration: Declaration[Any]) -> Config:
        return self.configs[declaration.project.file]

    def _load(self, file: Path | None) -> Config:
        from pinneapple_check.config import Config, Project, load_config
        from pinneapple_check.rules import RULES

        self._met[file] = None
        if file not in self.configs:
            self.configs[file] = load_config(file, RULES) if file else Config(Project(Path.cwd()))
        return self.configs[file]

    def _outline_of(self, file: Path | None) -> Outline:
        self._met[file] = None
        if file is None:
            return Outline()

        def compute() -> tuple[Sequence[str], list[list[str]]]:
            config = self._load(file)
            return config.project.check.exclude, [self._files(each) for each in config.declarations]

        # What was read for a configuration that is loaded already would not be seen again.
        exclude, files = compute() if file in self.configs else self._recall(["outline", file], compute)
        return Outline(exclude, [set(map(_real, each)) for each in files])

    def _pick(self, path: Path, given: Path | None) -> None:
        if not os.path.lexists(path):
            raise UsageError(f"there is no file or folder {relative(path)}")
        if path == given or (given is None and is_config(path)):
            self._chosen.update(self._load(path).declarations)
            return
        own = given or self._find(path if path.is_dir() else path.parent)
        outline = self._outline(own)
        excluded = partial(is_excluded, outline.exclude, own.parent if own else Path.cwd())
        inner = list(_configs_under(path, excluded)) if path.is_dir() and given is None else []
        claimed = [file.parent for file in inner if self._load(file).declarations]
        for file in inner:
            self._chosen.update(self._load(file).declarations)
        real = _real(path)
        readers = {index for index, files in enumerate(outline.files) if _overlaps(real, files)}
        if readers:
            self._chosen.update(each for at, each in enumerate(self._load(own).declarations) if at in readers)
        # Declared targets say what matters in a folder, but a file that is named is meant.
        if not (readers or excluded(path) or (outline.files and path.is_dir())):
            self._discover(
                path, own, lambda found: excluded(found) or any(map(found.is_relative_to, claimed))
            )

    def _discover(self, path: Path, config: Path | None, excluded: Callable[[Path], bool]) -> None:
        from pinneapple_check.engine.discovery import discover

        for kind, found, cause, regions in discover(path, excluded):
            project = self._load(config).project
            name = relative(found, project.root)
            for region in regions or [""]:
                keys = {"path": name} | ({"region": region, "name": f"{name}:{region}"} if region else {})
                keys |= {"cause": cause} if kind == "unread" else {}
                self._discovered[found, region] = _discovered(kind, keys, project)

    def _pointed_at(self, declaration: Declaration[Any], paths: Sequence[Path]) -> Declaration[Any]:
        """A result of which only a part is named, such as one run or one time, carries those paths."""
        project = declaration.project
        if not (paths and declaration.spec.kind == "result"):
            return declaration
        own = {_real(path) for path in expand(project.root, declaration.spec.path)}
        if len(own) < 2 and not any(map(os.path.isdir, own)):
            return declaration
        real = {path: _real(path) for path in paths}
        parts = [path for path in paths if _overlaps(real[path], own)]
        if not parts or all(any(file.startswith(real[path]) for path in parts) for file in own):
            return declaration
        files = {_real(path) for path in (*self._files(declaration), project.file) if path}
        return replace(declaration, named=tuple(path for path in paths if _overlaps(real[path], files)))

    def _keep_named(self, names: Sequence[str]) -> None:
        known = {each.spec.label for each in self.declarations}
        for name in (name for name in names if name not in known):
            raise UsageError(f"no target here is called '{name}'; {nearest(name, known)}")
        self.declarations = [each for each in self.declarations if each.spec.label in names]


def _declared_files(declaration: Declaration[Any]) -> list[str]:
    from pinneapple_check.engine.jobs import declared_files

    return list(map(str, declared_files(declaration)))


def _discovered(kind: str, keys: dict[str, str], project: Project) -> Declaration[Any]:
    from pinneapple_check.config import Declaration
    from pinneapple_check.config.files import ArtefactSpec, SetupSpec, UnreadSpec
    from pinneapple_check.config.result import ResultSpec
    from pinneapple_check.schema import validate

    tables: dict[str, Any] = {
        "result": ResultSpec,
        "artefact": ArtefactSpec,
        "setup": SetupSpec,
        "unread": UnreadSpec,
    }
    return Declaration(validate(tables[kind], keys), project, keys, discovered=True)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the configuration of its own folder)


def _real(path: PathLike) -> str:
    return os.path.realpath(path).rstrip(os.sep) + os.sep


def _overlaps(path: str, files: set[str]) -> bool:
    """A target reads under a path, or reads a whole folder that holds it."""
    return any(file.startswith(path) or path.startswith(file) for file in files)


def _config_at(path: Path) -> Path:
    found = find_config(path) if path.is_dir() else path
    if found is None or (path.is_dir() and found.parent != path):
        raise UsageError(f"there is no configuration in {relative(path)}: `pinneapple init` writes one")
    return found


def _configs_under(folder: Path, excluded: Callable[[Path], bool]) -> Iterator[Path]:
    candidates = (file for file in walk(folder, excluded, follow_links=True) if may_be_config(file))
    yield from filter(None, map(config_in, dict.fromkeys(f.parent for f in candidates if not excluded(f))))
