"""What a declaration wraps around a model: its categories, its scaling, its deviation and its draws."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.callables import Adapter, Model
from pinneapple_check.config.model import ScalingSpec
from pinneapple_check.errors import Key

if TYPE_CHECKING:
    from pinneapple_check.models.scaling import Scaling
    from pinneapple_check.targets.model import ModelTarget, Scope


def adapted(
    target: ModelTarget, model: Any, key: Key, inputs: Sequence[str], outputs: Sequence[str], scope: Scope
) -> Model:
    """The members of an ensemble were trained like the model. A second implementation takes plain values."""
    if isinstance(model, Adapter):
        return model
    spec = target.spec
    counts = {
        name: each.choices for name, each in spec.domain.items() if each.choices and not each.categories
    }
    options: dict[str, Any] = {
        "partial": key[-1] == "inverse",
        "integers": [name for name, values in counts.items() if not any(value % 1 for value in values)],
        "categories": target.categories,
        "scope": scope,
    }
    if key[-1] != "inverse":
        options["draws"] = spec.stochastic.draws if spec.stochastic and key[0] == "path" else 1
        if any(each.samples is not None for each in spec.domain.values()):
            options["point_sets"] = target.domain.point_sets
        if len(names := spec.mentioned_outputs() or _spare_columns(target)) == 1:
            options["unnamed"] = names.pop()
    if key[0] in ("path", "ensemble"):
        if spec.normalise.inputs:
            options["before"] = _scaling(target, spec.normalise.inputs, "inputs").apply
        if spec.normalise.outputs:
            options["after"] = partial(
                _scaling(target, spec.normalise.outputs, "outputs").undo, deviations=spec.std
            )
        if spec.std:
            from pinneapple_check.models.estimators import WithDeviation, gives_deviation

            if gives_deviation(model):
                model, outputs = WithDeviation(model, outputs, spec.std), ()
    call = "columns" if getattr(model, "takes_columns", False) else spec.call if key == ("path",) else None
    return Adapter(model, inputs, outputs, call, **options)


def _spare_columns(target: ModelTarget) -> set[str]:
    if target.spec.train_samples is None:
        return set()
    from pinneapple_check.targets.defaults import other_columns

    table = target.table("train-samples")
    return set(other_columns(table, target.inputs)) & table.columns.keys()


def _scaling(target: ModelTarget, spec: ScalingSpec, side: str) -> Scaling:
    from pinneapple_check.models.scaling import Scaling

    key = ("normalise", side)
    mean, std = (
        target.stored(each, key) if isinstance(each, str) else each for each in (spec.mean, spec.std)
    )
    return Scaling(key, spec.log, mean, std, target.read(spec.scaler) if spec.scaler else None)
