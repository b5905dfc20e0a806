"""A `[[model]]` with the callable that it names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.config import Declaration
from pinneapple_check.config.model import Command, ModelSpec, split_samples
from pinneapple_check.errors import DeclarationError, Key, nearest
from pinneapple_check.files import walk
from pinneapple_check.models.sources import (
    Code,
    as_code,
    files_among,
    find_module,
    import_roots,
    package_root,
)
from pinneapple_check.targets.base import Session, Target

if TYPE_CHECKING:
    from pinneapple_check.callables import Model
    from pinneapple_check.integrity.guard import Guard
    from pinneapple_check.metamorphic.domain import Domain
    from pinneapple_check.models.imports import ImportScope
    from pinneapple_check.readers.tables import Table
    from pinneapple_check.targets.golden import Golden


class ModelTarget(Target[ModelSpec]):
    model: Model
    resident = False
    """The model will serve several threads, so a call may change neither the folder nor the imports."""

    def __init__(self, declaration: Declaration[ModelSpec], session: Session) -> None:
        super().__init__(declaration, session)
        self.inputs: tuple[str, ...] = self.spec.inputs or tuple(self.spec.domain)
        self._root = self.project.root.absolute()
        self._scopes: dict[tuple[Path, ...], ImportScope] = {}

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
        sources = (source for source in self.spec.sources() if isinstance(source, str))
        return [self._root / source for source in dict.fromkeys(sources) if as_code(source) is None]

    def _files_of(self, source: Any) -> list[Path]:
        from pinneapple_check.models.dependencies import dependencies, file_and_weights

        if isinstance(source, Command):
            own = [word.rpartition("=")[2] for word in source.arguments]
            missing = [self._root / own[0]] if own[0].startswith("./") else []
            return files_among(own, [self._root]) or missing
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

    def load(self) -> None:
        source = self.spec.path if self.session.source is None else self.session.source
        self.model = self.load_model(source, ("path",))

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
        from pinneapple_check.callables import as_model

        key = (key,) if isinstance(key, str) else key
        inputs = self.inputs if inputs is None else inputs
        outputs = self.spec.outputs if outputs is None else outputs
        call = self.spec.call if key == ("path",) else None
        choices = {name: each.choices for name, each in self.spec.domain.items() if each.choices}
        options: dict[str, Any] = {
            "partial": key[-1] == "inverse",
            "integers": [name for name, values in choices.items() if not any(value % 1 for value in values)],
        }
        if len(mentioned := self.spec.mentioned_outputs()) == 1 and not options["partial"]:
            options["unnamed"] = mentioned.pop()
        self._verify(source)
        if isinstance(source, Command):
            from pinneapple_check.models.command import Program
            from pinneapple_check.readers.tables import parse_table

            source, call = Program(source.arguments, self._root, inputs, outputs, parse_table), "columns"
        elif isinstance(source, str) and (code := as_code(source)):
            from pinneapple_check.models.python import import_model

            scope = self._scope(code.folders(self._root))
            source = import_model(code, scope)
            if self.resident:
                scope.settle()
            else:
                options["scope"] = scope.active
        elif isinstance(source, str):
            from pinneapple_check.models.formats import load_file
            from pinneapple_check.models.graphs import Graph

            # The project's folders could shadow a library, so they are only used for what is allowed.
            folders = [package_root(file) for file in self._allowed_modules(source)]
            with self._scope(folders).active() if folders else nullcontext():
                source = load_file(self._root / source, self.guard, inputs, outputs)
            call = "columns" if isinstance(source, Graph) else call
        return as_model(source, inputs, outputs, call, **options)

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

        return Domain.from_specs(self.spec.domain, self.spec.where, self._samples, self.parameters)

    def _samples(self, declared: str) -> Any:
        """The array or column that `file:name` names. A file of one array needs no name."""
        from pinneapple_check.readers.tables import read_table

        file, name = split_samples(declared)
        columns = (table := read_table(self.path(file))).columns
        if (stored := table.find(name) if name or len(columns) != 1 else next(iter(columns))) is None:
            problem = f"has no array '{name}'" if name else f'needs the name of an array, as in "{file}:a"'
            raise DeclarationError(f"{file} {problem}; {nearest(name, columns)}", ("domain",))
        return columns[stored]

    @cached_property
    def golden(self) -> Golden:
        from pinneapple_check.targets.golden import Golden

        return Golden(self)

    def table(self, *key: str) -> Table:
        """The table that is declared at `key`, such as `("reference", "path")`."""
        from pinneapple_check.readers.tables import read_table

        declared: Any = self.spec
        for part in key:
            declared = getattr(declared, part.replace("-", "_"))
        if declared is None:
            raise DeclarationError(f"`{'.'.join(key)}` is not declared: add it")
        declared = getattr(declared, "path", declared)
        return read_table(self.path(declared) if isinstance(declared, str) else declared)
