"""A `[[model]]` with the callable that it names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.callables import Model, as_model
from pinneapple_check.config import Declaration
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.errors import DeclarationError, Key, Unreadable
from pinneapple_check.models.imports import ImportScope
from pinneapple_check.models.python import import_model
from pinneapple_check.models.sources import as_code
from pinneapple_check.targets.base import Session, Target

if TYPE_CHECKING:
    from pinneapple_check.metamorphic.domain import Domain
    from pinneapple_check.readers.tables import Table


class ModelTarget(Target[ModelSpec]):
    model: Model

    def __init__(self, declaration: Declaration[ModelSpec], session: Session) -> None:
        super().__init__(declaration, session)
        self.inputs: tuple[str, ...] = self.spec.inputs or tuple(self.spec.domain)
        self._scopes: dict[tuple[Path, ...], ImportScope] = {}

    @property
    def timeout(self) -> float:
        return self.spec.timeout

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
        of its outputs.
        """
        key = (key,) if isinstance(key, str) else key
        options: dict[str, Any] = {"partial": key[-1] == "inverse"}
        if isinstance(source, str):
            if (code := as_code(source)) is None:
                raise Unreadable(f"cannot load {source}")
            folders = tuple(code.folders(self.project.root))
            if folders not in self._scopes:
                self._scopes[folders] = ImportScope(self.project.root.absolute(), folders, Path.read_bytes)
            source, options["scope"] = import_model(code, self._scopes[folders]), self._scopes[folders].active
        return as_model(
            source,
            self.inputs if inputs is None else inputs,
            self.spec.outputs if outputs is None else outputs,
            self.spec.call if key == ("path",) else None,
            **options,
        )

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
        """The array that `file.npz:name` names."""
        import numpy as np

        file, _, name = declared.rpartition(":")
        return np.load(self.path(file))[name]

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
