"""Turning a configuration file into typed targets or one list of all its errors."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli

from pinneapple_check.config.declaration import Config, Declaration, Project
from pinneapple_check.config.document import (
    FORMAT_VERSION,
    TARGET_TABLES,
    TOP_LEVEL,
    CheckSpec,
    MethodSpec,
    target_spec,
)
from pinneapple_check.config.finding import ConfigError, config_text
from pinneapple_check.config.integrity import IntegritySpec
from pinneapple_check.config.positions import Positions, scan
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.errors import nearest
from pinneapple_check.files import relative
from pinneapple_check.schema import InvalidTable, KeyProblem, T, kebab, shown, validate

MAX_NESTING = 32
_SLIPS = {
    r"\\": "write / in paths",
    "[\u2018\u2019\u201c\u201d]": "use straight quotes",
    r"\b(True|False)\b": "write true and false in lower case",
    r"=\s*\(": "write a range or list in square brackets",
    r"[\s\[=,-]\.\d|\d\.(?!\d)": "a number needs a digit on each side of its point",
    r'^[^=]*"\s*:': "write key = value",
    r"=\s*[A-Za-z]": "put text in quotes",
}


def load_config(path: Path, rules: Collection[str] = ()) -> Config:
    """Read `path`. Selectors are checked against `rules`, where those are given."""
    text = config_text(path)
    try:
        data = tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        raise ConfigError(
            f"{relative(path)}:{error.lineno}: not valid TOML: {error.msg} at column {error.colno} "
            f"of {shown(line)}{_cure(line)}"
        ) from None
    except (RecursionError, ValueError) as error:
        raise ConfigError(f"{relative(path)}:1: not valid TOML: {error}") from None
    if _nests_deeper(data, MAX_NESTING):
        raise ConfigError(f"{relative(path)}:1: tables and lists may nest {MAX_NESTING} levels at most")
    positions = scan(text)
    if path.name == "pyproject.toml":
        data, positions = _from_pyproject(data, positions)
    return _Loader(path.absolute(), data, positions, rules).config()


def _cure(line: str) -> str:
    return next((f"; {cure}" for slip, cure in _SLIPS.items() if re.search(slip, line)), "")


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)


def _from_pyproject(data: Any, positions: Positions) -> tuple[dict[str, Any], Positions]:
    """Under `[tool.pinneapple.check]`, settings and tables stand side by side; tables may stand above it."""
    for part in ("tool", "pinneapple"):
        data = data.get(part, {}) if isinstance(data, dict) else {}
    positions = positions.find(("tool", "pinneapple"))
    if not isinstance(data, dict) or not isinstance(data.get("check"), dict):
        return data if isinstance(data, dict) else {}, positions
    inner = positions.find(("check",))
    lifted = {key: value for key, value in data["check"].items() if kebab(key) in TOP_LEVEL}
    positions.children.update({key: inner.children[key] for key in lifted})
    settings = {key: value for key, value in data["check"].items() if key not in lifted}
    return {**data, "check": settings, **lifted}, positions


class _Loader:
    def __init__(
        self, path: Path, data: dict[str, Any], positions: Positions, rules: Collection[str]
    ) -> None:
        self.path, self.positions, self.rules = path, positions, rules
        self.data = {kebab(key): value for key, value in data.items()}
        self.errors: list[tuple[int, str]] = []

    def config(self) -> Config:
        self.check_top_level()
        check = self.table(CheckSpec, self.data.get("check", {}), self.positions.find(("check",)))
        at_integrity = self.positions.find(("integrity",))
        integrity = self.table(IntegritySpec, self.data.get("integrity", {}), at_integrity)
        methods = [(self.table(MethodSpec, keys, at), at) for keys, at in self.entries("method")]
        project = Project(
            self.path.parent,
            self.path,
            check or CheckSpec(),
            integrity or IntegritySpec(),
            {method.id: method for method, _ in methods if method},
        )
        declarations = list(self.declarations(project))
        self.check_names(declarations, [(method, at) for method, at in methods if method])
        if self.errors:
            lines = (f"{relative(self.path)}:{line}: {text}" for line, text in sorted(set(self.errors)))
            raise ConfigError("\n".join(lines))
        if covered := project.integrity.manifest or next(iter(project.integrity.signed), None):
            from pinneapple_check.config.files import ReleaseSpec

            keys = {"name": "integrity", "path": covered}
            declarations.append(Declaration(validate(ReleaseSpec, keys), project, keys, at_integrity))
        return Config(project, declarations)

    def complain(self, at: Positions, problem: KeyProblem) -> None:
        self.errors.append((at.find(problem.key).line, str(problem)))

    def check_top_level(self) -> None:
        for key in self.data:
            if key not in TOP_LEVEL:
                table = "tool.pinneapple.check" if self.path.name == "pyproject.toml" else "check"
                hint = f"put it under [{table}]" if key in map(kebab, CheckSpec.model_fields) else None
                message = f"unknown key '{key}'; {hint or nearest(key, TOP_LEVEL)}"
                self.complain(self.positions, KeyProblem((key,), message))
        if (version := self.data.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
            message = f"found {shown(version)}, and this release reads {FORMAT_VERSION}: upgrade the checker"
            self.complain(self.positions, KeyProblem(("version",), message))

    def table(self, spec: type[T], keys: Any, at: Positions) -> T | None:
        try:
            return validate(spec, keys, rules=self.rules)
        except InvalidTable as error:
            for problem in error.problems:
                self.complain(at, problem)
            return None

    def entries(self, name: str) -> Iterator[tuple[dict[str, Any], Positions]]:
        value = self.data.get(name, [])
        for index, keys in enumerate(value if isinstance(value, list) else [value]):
            at = self.positions.find((name, index))
            if isinstance(keys, dict):
                yield keys, at
            else:
                self.complain(at, KeyProblem((), f"{name}: found {shown(keys)}, expected a [[{name}]] table"))

    def declarations(self, project: Project) -> Iterator[Declaration[TargetSpec]]:
        entries = [(kind, *entry) for kind in TARGET_TABLES for entry in self.entries(kind)]
        models = {_name(keys): (keys, at) for kind, keys, at in entries if kind == "model"}
        uses: Counter[str] = Counter()
        for kind, keys, at in sorted(entries, key=lambda entry: entry[2].line):
            if kind == "model":
                keys, at = self.inherit(keys, at, models)
            if spec := self.table(target_spec(kind), keys, at):
                uses[spec.label] += 1
                if not spec.name and uses[spec.label] > 1:
                    spec = spec.model_copy(update={"name": f"{spec.label} ({uses[spec.label]})"})
                yield Declaration(spec, project, keys, at)

    def inherit(
        self, keys: dict[str, Any], at: Positions, models: Mapping[str, tuple[dict[str, Any], Positions]]
    ) -> tuple[dict[str, Any], Positions]:
        """The model's own keys over those of the models that it `extends`, each at the line that has it."""
        merged, where = dict(keys), Positions(at.line)
        where.children = dict(at.children)
        seen = {_name(keys)}
        while (parent := _get(keys, "extends")) is not None:
            if str(parent) in seen or str(parent) not in models:
                cure = "that is a circle" if str(parent) in seen else nearest(str(parent), set(models) - seen)
                self.complain(at, KeyProblem(("extends",), f"cannot extend {shown(parent)}; {cure}"))
                break
            seen.add(parent)
            keys, at = models[parent]
            own = {*map(kebab, merged), "name", "sha256"}  # a name and a hash belong to one file
            for key in (key for key in keys if kebab(key) not in own):
                merged[key], where.children[key] = keys[key], at.children[key]
        return merged, where

    def check_names(
        self, declarations: list[Declaration[TargetSpec]], methods: list[tuple[MethodSpec, Positions]]
    ) -> None:
        names: set[str] = set()
        for declaration in declarations:
            if (name := declaration.spec.label) in names and declaration.positions:
                message = f"two targets are called '{name}': give each its own name"
                self.complain(declaration.positions, KeyProblem(("name",), message))
            names.add(name)
        names.update(_name(keys) for kind in TARGET_TABLES for keys, _ in self.entries(kind))
        ids: set[str] = set()
        for method, at in methods:
            if method.id in ids:
                self.complain(at, KeyProblem(("id",), f"two methods are called '{method.id}': keep one"))
            ids.add(method.id)
            for name in (name for name in method.evidence if name not in names):
                self.complain(at, KeyProblem(("evidence",), f"no target '{name}'; {nearest(name, names)}"))


def _get(keys: Mapping[str, Any], wanted: str) -> Any:
    return next((value for key, value in keys.items() if kebab(key) == wanted), None)


def _name(keys: Mapping[str, Any]) -> str:
    return str(_get(keys, "name") or _get(keys, "path"))
