"""A `[[model]]` with the callable that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.arrays import numbers
from pinneapple_check.callables.categories import with_names
from pinneapple_check.config import Declaration
from pinneapple_check.config.model import Command, ModelSpec, Network, split_samples
from pinneapple_check.config.target import paths_among
from pinneapple_check.errors import DeclarationError, Key, nearest
from pinneapple_check.files import walk
from pinneapple_check.model_formats import is_pickled
from pinneapple_check.models.sources import (
    Code,
    as_code,
    files_among,
    find_module,
    import_roots,
    package_root,
)
from pinneapple_check.records import Check
from pinneapple_check.schema import kebab
from pinneapple_check.targets.base import Session, Target

if TYPE_CHECKING:
    from pinneapple_check.callables import Model
    from pinneapple_check.integrity.guard import Guard
    from pinneapple_check.metamorphic.domain import Domain
    from pinneapple_check.models.imports import ImportScope
    from pinneapple_check.readers.tables import Table

Scope = Callable[[], AbstractContextManager[Any]]


class ModelTarget(Target[ModelSpec]):
    model: Model
    resident = False
    """The model will serve several threads, so a call may change neither the folder nor the imports."""

    def __init__(self, declaration: Declaration[ModelSpec], session: Session) -> None:
        super().__init__(declaration, session)
        self.inputs: tuple[str, ...] = self.spec.inputs or tuple(self.spec.domain)
        self._root = self.project.root.absolute()
        self._scopes: dict[tuple[Path, ...], ImportScope] = {}
        self._tables: dict[tuple[str, ...], Table] = {}

    @property
    def timeout(self) -> float:
        return self.spec.timeout

    @cached_property
    def guard(self) -> Guard:
        from pinneapple_check.targets.artefact import guard_of

        return guard_of(self)

    @property
    def _is_guarded(self) -> bool:
        return bool(self.spec.sha256 or self.project.integrity.manifest or self.project.integrity.signed)

    def files(self) -> Iterator[Path]:
        own = [*(file for source in self.spec.sources() for file in self._files_of(source)), *super().files()]
        yield from dict.fromkeys([*own, *(self.guard.evidence(own) if self._is_guarded else ())])

    def model_files(self) -> list[Path]:
        """The sources that are neither Python code nor programs."""
        sources = [each.weights if isinstance(each, Network) else each for each in self.spec.sources()]
        names = (*paths_among(*sources), *filter(is_pickled, self.spec.scaling_files()))
        return [self._root / name for name in dict.fromkeys(names) if as_code(name) is None]

    def _files_of(self, source: Any) -> list[Path]:
        from pinneapple_check.models.dependencies import dependencies, file_and_weights

        if isinstance(source, Command):
            own = [word.rpartition("=")[2] for word in source.arguments]
            missing = [self._root / own[0]] if own[0].startswith("./") else []
            return files_among(own, [self._root]) or missing
        if isinstance(source, Network):
            return [*self._files_of(source.build), *self._files_of(source.weights)]
        if not isinstance(source, str):
            return []
        code = as_code(source)
        codes = [code] if code else [Code(str(file), "") for file in self._allowed_modules(source)]
        imported = [file for each in codes for file in dependencies(each, self._root)]
        return imported if code else [*file_and_weights(self._root / source), *imported]

    def _allowed_modules(self, model_file: str) -> list[Path]:
        """The project's own modules that `allow-pickle` names."""
        folders = [(self._root / model_file).parent, *import_roots(self._root)]
        modules = (name.rpartition(".")[0] for name in self.project.integrity.allow_pickle)
        return list(filter(None, (find_module(module, folders) for module in modules)))

    def runs(self) -> Iterator[Target[Any]]:
        """The model, and then its answers as fields."""
        yield self
        if self.spec.is_operator and hasattr(self, "model"):
            from pinneapple_check.targets.operator import OperatorTarget

            yield OperatorTarget(self)

    def attributed(self, check: Check) -> Check:
        """With categories by their names."""
        if not (check.counterexample and hasattr(self, "model") and self.categories):
            return check
        sides = check.counterexample.items()
        named = {
            key: with_names(side, self.categories) if "output" not in key else side for key, side in sides
        }
        return replace(check, counterexample=named)

    def load(self) -> None:
        source = self.spec.path if self.session.source is None else self.session.source
        opened = self._open(source, self.inputs, self.spec.outputs)
        if self.spec.train_samples is not None:
            self._take_defaults(opened[0])
        self.model = self._adapt(*opened, ("path",), self.inputs, self.spec.outputs)
        if self.spec.is_operator:
            from pinneapple_check.targets.operator import left_to_search

            self.spec = self.spec.model_copy(update=left_to_search(self.declaration.spec))

    def _take_defaults(self, model: Any) -> None:
        """The training table gives the inputs and the domain that are not declared."""
        from pinneapple_check.targets.defaults import default_inputs, default_values, lacks_inputs
        from pinneapple_check.targets.training import Training

        spec = self.spec
        if not self.inputs or (not spec.inputs and lacks_inputs(model, self.inputs)):
            outputs = spec.outputs or spec.mentioned_outputs()
            found = default_inputs(Training(self).sample_table, model, outputs)
            if not self.inputs:
                self.inputs = tuple(spec.train_range or found)
            elif set(self.inputs) <= set(found):
                self.inputs = tuple(found)
            vars(self).pop("categories", None)
        if missing := [name for name in self.inputs if name not in spec.domain]:
            columns = Training(self).sample_columns
            domain = {name: default_values(columns[name], self.categories.get(name, ())) for name in missing}
            self.spec = spec.model_copy(update={"inputs": self.inputs, "domain": {**domain, **spec.domain}})

    @cached_property
    def categories(self) -> dict[str, Sequence[str]]:
        """The names for each input of text: those that are declared, and then any others of the table."""
        found = {name: each.categories for name, each in self.spec.domain.items() if each.categories}
        if self.spec.train_samples is not None:
            from pinneapple_check.targets.defaults import categories_of, other_columns

            table = self.table("train-samples")
            for name in self.inputs or other_columns(table, self.spec.outputs):
                declared = found.get(name, ())
                spelt = {each.lower() for each in declared}
                found[name] = (
                    *declared,
                    *(each for each in categories_of(table, name) if each.lower() not in spelt),
                )
        return {name: names for name, names in found.items() if names}

    def load_model(
        self,
        source: Any,
        key: Key | str,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Model:
        """What `source`, declared at `key`, names. Inputs and outputs default to the target's.

        An `inverse` may take only some of its inputs or any other column by name, and return only some
        of its outputs. A source with a file that fails PC801, PC802 or PC803 is `Unreadable`.
        """
        inputs = self.inputs if inputs is None else inputs
        outputs = self.spec.outputs if outputs is None else outputs
        opened = self._open(source, inputs, outputs)
        return self._adapt(*opened, (key,) if isinstance(key, str) else key, inputs, outputs)

    def _open(self, source: Any, inputs: Sequence[str], outputs: Sequence[str]) -> tuple[Any, Scope]:
        """Something to call, and the imports among which to call it."""
        self._verify(source)
        if isinstance(source, Command):
            from pinneapple_check.models.command import Program
            from pinneapple_check.readers.tables import parse_table

            return Program(source.arguments, self._root, inputs, outputs, parse_table), nullcontext
        if isinstance(source, Network):
            from pinneapple_check.models.python import build_network
            from pinneapple_check.models.pytorch import with_weights

            built, scope = self._open(source.build, inputs, outputs)
            with scope():
                network = build_network(built, source.build)
            return with_weights(network, self.read(source.weights), source.key, source.weights), scope
        if isinstance(source, str) and (code := as_code(source)):
            from pinneapple_check.models.python import import_model

            imports = self._scope(code.folders(self._root))
            source = import_model(code, imports)
            if not self.resident:
                return source, imports.active
            imports.settle()
        elif isinstance(source, str):
            from pinneapple_check.models.formats import load_file

            with self._allowing(source):
                source = load_file(self._root / source, self.guard, inputs, outputs)
        return source, nullcontext

    def _allowing(self, file: str) -> AbstractContextManager[Any]:
        """The project's folders could shadow a library, so they are only used for what is allowed."""
        folders = [package_root(module) for module in self._allowed_modules(file)]
        return self._scope(folders).active() if folders else nullcontext()

    def read(self, file: str) -> Any:
        """What a file of weights or a scaler holds, after the checks that a model file gets."""
        from pinneapple_check.models.formats import read_file

        with self._allowing(file):
            return read_file(self._root / file, self.guard)

    def _adapt(
        self, model: Any, scope: Scope, key: Key, inputs: Sequence[str], outputs: Sequence[str]
    ) -> Model:
        from pinneapple_check.targets.adapting import adapted

        return adapted(self, model, key, inputs, outputs, scope)

    def _verify(self, source: Any) -> None:
        """The files that a source opens by itself can only be checked beforehand."""
        if self._is_guarded:
            files = [file for path in self._files_of(source) for file in walk(path) if file.is_file()]
            self.guard.insist(check for file in files for check in self.guard.hashes(file))
            self.guard.insist(self.guard.signatures(files))

    def _scope(self, folders: Sequence[Path]) -> ImportScope:
        """Sources of one folder share their modules, so a model and its inverse are imported once."""
        from pinneapple_check.models.imports import ImportScope

        if (key := tuple(folders)) not in self._scopes:
            read = self.guard.read if self._is_guarded else Path.read_bytes
            self._scopes[key] = ImportScope(self._root, folders, read)
        return self._scopes[key]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The parameters that are constants, in SI units."""
        constants: dict[str, Any] = {}
        for _ in self.spec.parameters:  # one may be given in terms of a later one
            for name, amount in self.spec.parameters.items():
                if name not in constants and amount.expression.names <= constants.keys():
                    constants[name] = amount.expression.evaluate(constants)
        return constants

    @cached_property
    def domain(self) -> Domain:
        from pinneapple_check.metamorphic.domain import Domain

        return Domain.from_specs(
            self.spec.domain, self.spec.where, self.stored, self.parameters, self.categories
        )

    def stored(self, declared: str, key: Key = ("domain",)) -> Any:
        """The array or column that `file:name` names, or a list of those that `file:name*` does.

        A file of one array needs no name. A pickle or a checkpoint may hold arrays by name too.
        """
        from pinneapple_check.readers.names import find_name
        from pinneapple_check.readers.tables import read_table, with_curves

        file, name = split_samples(declared)
        columns = self.read(file) if is_pickled(file) else with_curves(read_table(self.path(file))).columns
        columns = (
            {str(own): each for own, each in columns.items()}
            if isinstance(columns, Mapping)
            else {"": columns}
        )
        if "*" in name and (matches := [each for own, each in columns.items() if fnmatchcase(own, name)]):
            return matches
        if (stored := find_name(name, columns) if name or len(columns) != 1 else next(iter(columns))) is None:
            problem = f"has no array '{name}'" if name else f'needs the name of an array, as in "{file}:a"'
            raise DeclarationError(f"{file} {problem}; {nearest(name, columns)}", key)
        return numbers(declared, columns[stored])

    def table(self, *key: str) -> Table:
        """The table that is declared at `key`, such as `("reference", "path")`."""
        from pinneapple_check.readers.tables import read_table, with_curves
        from pinneapple_check.targets.trajectories import as_steps

        key = tuple(map(kebab, key))
        declared: Any = self.spec
        for part in key:
            declared = getattr(declared, part.replace("-", "_"))
        if declared is None:
            raise DeclarationError(f"`{'.'.join(key)}` is not declared: add it")
        declared = getattr(declared, "path", declared)
        if key not in self._tables:
            table = with_curves(read_table(self.path(declared) if isinstance(declared, str) else declared))
            rollout = self.spec.rollout if key[0] in ("train-samples", "reference") else None
            self._tables[key] = as_steps(table, rollout.feed, rollout.dt) if rollout else table
        return self._tables[key]
