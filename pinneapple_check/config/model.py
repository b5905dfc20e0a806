"""`[[model]]`: a callable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from pinneapple_check.config.target import QuantitySpec, ReferenceSpec, TargetSpec, paths_among
from pinneapple_check.config.values import Data, PathText, read_path
from pinneapple_check.metamorphic.spec import InputSpec, RelationSpec
from pinneapple_check.schema import (
    Count,
    Formula,
    Positive,
    Range,
    Several,
    Table,
    Tolerance,
    kebab,
    one_of,
    read_finite,
    read_with,
    shown,
)


class Command(NamedTuple):
    """A program that reads CSV rows on standard input and writes them on standard output."""

    arguments: tuple[str, ...]


class Network(NamedTuple):
    """The function or class that builds a torch module, and the file of its weights."""

    build: str
    weights: str
    key: str | None = None


def _read_source(value: Any) -> Any:
    if isinstance(value, Command | Network) or callable(value) or hasattr(value, "predict"):
        return value
    if not isinstance(value, Mapping):
        return read_path(value)
    if value.keys() & set(Network._fields):
        if not {"build", "weights"} <= value.keys() <= set(Network._fields) or ":" not in str(value["build"]):
            raise ValueError(
                f'found {shown(value)}, expected {{ build = "model.py:mlp", weights = "net.pth" }}'
            )
        return Network(read_path(value["build"]), read_path(value["weights"]), value.get("key"))
    words = value.get("command")
    if len(value) != 1 or not isinstance(words, list | tuple) or not words:
        raise ValueError(f'found {shown(value)}, expected {{ command = ["./engine", "argument"] }}')
    return Command(tuple(map(str, words)))


Source = Annotated[Any, read_with(_read_source, {"type": ["string", "object"]})]
"""`file.py:function`, `package.module:function`, a model file, a `Command`, a `Network` or a callable."""


def _read_numbers(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return tuple(map(_read_numbers, value))
    return read_path(value) if isinstance(value, str) else read_finite(value)


Numbers = Annotated[Any, read_with(_read_numbers, {"type": ["number", "string", "array"]})]
"""As they are, or as `file:name`."""


class ScalingSpec(Table):
    """A bare path stands for a fitted scaler."""

    mean: Numbers = 0.0
    std: Numbers = 1.0
    scaler: PathText | None = None
    log: Several[str] = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping | cls) else {"scaler": data}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.scaler and {"mean", "std"} & self.model_fields_set:
            raise ValueError("give a scaler, or mean and std, not both")
        return self


class NormaliseSpec(Table):
    inputs: ScalingSpec | None = None
    outputs: ScalingSpec | None = None


class StochasticSpec(Table):
    draws: Annotated[Count, Field(ge=2, le=10**5)] = 30

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {} if data is True else data


class GridAxisSpec(Table):
    """`[low, high]` stands for a range, and `file:name` for the positions."""

    range: Range | None = None
    positions: str | None = None
    periodic: bool = False
    centering: Annotated[str, one_of("node", "cell")] = "node"

    @classmethod
    def expand(cls, data: Any) -> Any:
        return (
            data
            if isinstance(data, Mapping | cls)
            else {"positions" if isinstance(data, str) else "range": data}
        )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.range is None) == (self.positions is None) or (
            self.range and self.range[0] == self.range[1]
        ):
            raise ValueError("give range = [low, high] with a width, or positions = 'data.npz:x'")
        return self


class RolloutSpec(Table):
    feed: Annotated[dict[str, str], Field(min_length=1)]
    """The output that becomes each input."""
    dt: Positive = 1.0
    steps: Annotated[Count, Field(le=10**5)]


class ScoreSpec(QuantitySpec):
    """Limits on a whole test set, where `rel` and `abs` are on each row."""

    mean_rel: Tolerance | None = None
    nrmse: Tolerance | None = None


class TestSetSpec(ReferenceSpec):
    qoi: dict[str, ScoreSpec] = {}  # type: ignore[assignment]


def _read_level(value: Any) -> float:
    try:
        level = float(value)
    except ValueError:
        level = 0.0
    if not 0 < level < 1:
        raise ValueError(f'found {shown(value)}, expected a level between 0 and 1 in quotes, such as "0.95"')
    return level


Level = Annotated[float, read_with(_read_level, {"type": "string"})]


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
    quantiles: dict[str, dict[Level, str]] = {}
    stochastic: StochasticSpec | None = None
    normalise: NormaliseSpec = Field(default_factory=NormaliseSpec)
    normalize: NormaliseSpec | None = None
    """Another spelling, which `expand` moves."""
    grid: dict[Annotated[str, one_of("x", "y", "z", "t")], GridAxisSpec] = {}
    rollout: RolloutSpec | None = None
    reference: TestSetSpec | None = None
    ensemble: Several[Source] = ()
    perturb: PerturbSpec | None = None
    n_points: Annotated[Count, Field(le=10**7)] = 1024
    budget: Annotated[Count, Field(le=10**9)] = 20_000
    timeout: Positive = 120.0

    @classmethod
    def expand(cls, data: Any) -> Any:
        data = super().expand(data)
        if isinstance(data, Mapping) and "normalise" not in map(kebab, data):
            return {"normalise" if kebab(key) == "normalize" else key: value for key, value in data.items()}
        return data

    @field_validator("stochastic", mode="before")
    @classmethod
    def _may_be_false(cls, value: Any) -> Any:
        return None if value is False else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.normalize:
            raise ValueError("'normalise' is given twice, in two spellings: keep one")
        if self.rollout and "t" in self.grid:
            raise ValueError("a rollout makes the time axis: remove t from `grid`")
        return self

    @classmethod
    def leave_context(cls, table: Mapping[str, Any], context: dict[str, Any]) -> None:
        domain = table.get("domain")
        domain = domain if isinstance(domain, Mapping) else {}
        from_table = table.get("inputs") if table.get("train-samples") is not None else None
        context["inputs"] = list(domain) + (list(from_table) if isinstance(from_table, list | tuple) else [])
        # Categories may stand in expressions, and those of a training table are not known yet.
        choices = (each.get("choices") for each in domain.values() if isinstance(each, Mapping))
        context["categories"] = [c for each in choices if isinstance(each, list | tuple) for c in each]
        context["open names"] = not set(context["inputs"]) <= domain.keys()
        context["outputs"] = table.get("outputs")
        context["parameters"] = table.get("parameters")

    @property
    def shown_path(self) -> str:
        if isinstance(self.path, Command):
            return " ".join(self.path.arguments)
        if isinstance(self.path, str | Network):
            return self.path if isinstance(self.path, str) else self.path.weights
        return str(getattr(self.path, "__name__", type(self.path).__name__))

    @property
    def is_operator(self) -> bool:
        """Its answers are judged as fields."""
        return bool(self.grid or self.rollout)

    def mentioned_outputs(self) -> set[str]:
        """The outputs that relations, bounds and the reference name."""
        known = (*self.reference.exact, *self.reference.qoi) if self.reference else ()
        known += tuple(self.rollout.feed.values() if self.rollout else ())
        known += tuple(name for levels in self.quantiles.values() for name in levels.values())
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
        positions = paths_among(*(axis.positions for axis in self.grid.values()))
        yield from (split_samples(text)[0] for text in positions)
        yield from self.scaling_files()

    def scaling_files(self) -> list[str]:
        scalings = filter(None, (self.normalise.inputs, self.normalise.outputs))
        declared = paths_among(*(part for each in scalings for part in (each.mean, each.std, each.scaler)))
        return list(dict.fromkeys(split_samples(text)[0] for text in declared))


def split_samples(text: str) -> tuple[str, str]:
    """The file and the array that `data.npz:a` names. The array is empty where there is no colon."""
    file, colon, name = read_path(text).rpartition(":")
    return (file.strip(), name.strip()) if colon and "/" not in name else (read_path(text), "")
