"""`[[model]]`: a callable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from pinneapple_check.config.target import TargetSpec, paths_among
from pinneapple_check.config.values import Data, read_path
from pinneapple_check.metamorphic.spec import InputSpec, RelationSpec
from pinneapple_check.schema import Count, Formula, Positive, Range, Several, Table, one_of, read_with, shown


class Command(NamedTuple):
    """A program that reads CSV rows on standard input and writes them on standard output."""

    arguments: tuple[str, ...]


def _read_source(value: Any) -> Any:
    if isinstance(value, Command) or callable(value) or hasattr(value, "predict"):
        return value
    if not isinstance(value, Mapping):
        return read_path(value)
    words = value.get("command")
    if len(value) != 1 or not isinstance(words, list | tuple) or not words:
        raise ValueError(f'found {shown(value)}, expected {{ command = ["./engine", "argument"] }}')
    return Command(tuple(map(str, words)))


Source = Annotated[Any, read_with(_read_source, {"type": ["string", "object"]})]
"""`file.py:function`, `package.module:function`, a model file, a `Command` or, from Python, a callable."""


class PerturbSpec(Table):
    size: Positive = 0.01
    share: Annotated[float, Field(gt=0, le=1)] = 1.0


class ModelSpec(TargetSpec):
    kind: ClassVar[str] = "model"

    path: Source
    inputs: Several[str] = ()
    outputs: Several[str] = ()
    call: Annotated[str, one_of("columns", "matrix", "keywords", "scalar")] | None = None
    domain: dict[str, InputSpec] = {}
    where: Formula | None = None
    relations: Several[RelationSpec] = ()
    search: Annotated[str, one_of("guided", "random", "hypothesis")] = "guided"
    train_range: dict[str, Range] = {}
    train_samples: Data | None = None
    queries: Data | None = None
    agrees_with: Source | None = None
    extends: str | None = None
    observations: Data | None = None
    std: dict[str, str] = {}
    ensemble: Several[Source] = ()
    perturb: PerturbSpec | None = None
    n_points: Annotated[Count, Field(le=10**7)] = 1024
    budget: Annotated[Count, Field(le=10**9)] = 20_000
    timeout: Positive = 120.0

    @classmethod
    def leave_context(cls, table: Mapping[str, Any], context: dict[str, Any]) -> None:
        domain = table.get("domain")
        context["inputs"] = list(domain) if isinstance(domain, Mapping) else []
        context["outputs"] = table.get("outputs")
        context["parameters"] = table.get("parameters")

    @property
    def shown_path(self) -> str:
        if isinstance(self.path, Command):
            return " ".join(self.path.arguments)
        if isinstance(self.path, str):
            return self.path
        return str(getattr(self.path, "__name__", type(self.path).__name__))

    def mentioned_outputs(self) -> set[str]:
        """The outputs that relations, bounds and the reference name."""
        known = (*self.reference.exact, *self.reference.qoi) if self.reference else ()
        compared = (name for relation in self.relations for name in relation.output)
        return {*compared, *self.bounds, *known} - {*self.inputs, *self.domain}

    def sources(self) -> Iterator[Any]:
        """Everything that this target runs."""
        yield self.path
        yield from self.ensemble
        if self.agrees_with is not None:
            yield self.agrees_with
        yield from (relation.inverse for relation in self.relations if relation.inverse is not None)

    def files(self) -> Iterator[str]:
        yield from (path for path in super().files() if path != self.path)
        yield from paths_among(self.train_samples, self.queries, self.observations)
        for domain in (self.domain, *(relation.domain for relation in self.relations)):
            declared = paths_among(*(each.samples for each in domain.values()))
            yield from (split_samples(text)[0] for text in declared)


def split_samples(text: str) -> tuple[str, str]:
    """The file and the array that `data.npz:a` names. The array is empty where there is no colon."""
    file, colon, name = read_path(text).rpartition(":")
    return (file.strip(), name.strip()) if colon and "/" not in name else (read_path(text), "")
