"""What all relations share: declared keys, and a model and domain to try them on."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pinneapple_check.callables import as_model
from pinneapple_check.callables.columns import Model
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.metamorphic.claims import SearchClaim
from pinneapple_check.metamorphic.domain import Domain, Input
from pinneapple_check.metamorphic.spec import RelationSpec
from pinneapple_check.schema import Several, Table, validate

LoadInverse = Callable[[Any, Sequence[str], Sequence[str]], Model]
"""From what `inverse` declares, and the names of its inputs and outputs."""

_CLASSES: dict[str, type[Relation]] = {}


def _callable_inverse(inverse: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Model:
    if isinstance(inverse, str):
        raise DeclarationError(f"'{inverse}' cannot be loaded here: give the function, or use check_model")
    return as_model(inverse, inputs, outputs, partial=True)


class Relation(SearchClaim):
    """Takes the keys of its kind as keywords. An expression may be a Python function."""

    kind: ClassVar[str]
    default_tolerance: ClassVar[float] = 1e-2
    rows = 2

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _CLASSES[cls.kind] = cls

    def __init__(self, name: str = "", **keys: Any) -> None:
        self.declared = {"kind": self.kind, "name": name, **keys}
        self._adopt(validate(RelationSpec, self.declared))

    def _adopt(self, spec: RelationSpec) -> None:
        self.spec = spec
        self.name = spec.name or "-".join(filter(None, (spec.kind, *spec.output, spec.input, spec.by)))
        self.tolerance = self.default_tolerance if spec.tol is None else spec.tol
        self.scale, self.per_sample, self.outputs = spec.scale, spec.per_sample, spec.output
        self.examples, self.extrapolate = spec.examples, spec.extrapolate

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def on(
        self,
        model: Model,
        domain: Domain,
        units: Mapping[str, str] | None = None,
        load_inverse: LoadInverse = _callable_inverse,
    ) -> Self:
        """A copy that is ready to be searched."""
        spec, bound = self.spec, copy.copy(self)
        listed = spec.inputs if isinstance(spec.inputs, Iterable) else ()
        for name in (*spec.domain, *listed, *filter(None, [spec.input, spec.by])):
            if name not in domain.inputs:
                raise DeclarationError(f"the domain has no input '{name}'; {nearest(name, domain.inputs)}")
        bound.model, bound.whole_domain = model, domain
        bound.domain = domain.narrowed(spec.domain, spec.where)
        bound.prepare(units or {}, load_inverse)
        return bound

    def prepare(self, units: Mapping[str, str], load_inverse: LoadInverse) -> None:
        """Work out what depends on the domain, and refuse a relation that does not fit it."""

    def drawn(self) -> Mapping[str, Input]:
        return self.domain.inputs | {name: self.domain.varied(each) for name, each in self.spec.vary.items()}


def relation_from(spec: RelationSpec) -> Relation:
    relation = object.__new__(_CLASSES[spec.kind])
    relation.declared = spec  # type: ignore[assignment]
    relation._adopt(spec)
    return relation


class _Listed(Table):
    relations: Several[RelationSpec]


def relations_from_spec(relations: Any) -> list[Relation]:
    """Relations from tables of keys, as in a configuration. Relation objects may stand among them."""
    if isinstance(relations, Iterable) and not isinstance(relations, Mapping | Table | str):
        relations = list(relations)
    if not (isinstance(relations, list) and all(isinstance(each, RelationSpec) for each in relations)):
        relations = validate(_Listed, {"relations": relations}).relations
    made = [relation_from(spec) for spec in relations]
    taken = {each.spec.name for each in made}
    for relation in (each for each in made if not each.spec.name):
        numbered = (f"{relation.name}-{number}" for number in range(2, len(made) + 2))
        relation.name = next(name for name in (relation.name, *numbered) if name not in taken)
        taken.add(relation.name)
    return made
