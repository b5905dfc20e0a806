"""The extremes of an output over a box of inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats, count
from pinneapple_check.callables import as_model
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.metamorphic.domain import box_sampler
from pinneapple_check.metamorphic.search import maximise


class Reach(NamedTuple):
    low: float
    high: float
    low_at: dict[str, Any]
    high_at: dict[str, Any]


def reachable_range(
    model: Callable[..., Any],
    domain: Mapping[str, Any],
    output: str | None = None,
    *,
    where: str | None = None,
    budget: int = 20_000,
    seed: int = 0,
) -> Reach:
    """The least and greatest value of an output that the guided search finds, in `budget` rows for each.

    `domain` and `where` are those of a model. Of a field, any entry counts.

    Guarantees: the model does give both values, at `low_at` and `high_at`. The true range is no narrower.
    Assumes: a deterministic model, with finite answers all over the domain.
    Cannot see: a narrow peak with no slope that leads to it. This is a search, and no proof of a bound.
    """
    box = box_sampler(domain, where)
    call = as_model(model, list(box.inputs))

    def extreme(sign: int) -> tuple[float, dict[str, Any]]:
        def objective(inputs: Mapping[str, Floats]) -> Any:
            values = _output(call(inputs), output)
            for row, *_ in np.argwhere(~np.isfinite(values))[:1]:
                place = ", ".join(f"{name} = {column[row]}" for name, column in inputs.items())
                raise UsageError(f"the output is NaN or infinite at {place[:200]}: narrow the domain")
            return (sign * values).max(axis=tuple(range(1, values.ndim)))

        sample, value = maximise(
            objective, box, count("budget", budget, least=100), seed, name=f"reach {sign}"
        )
        return sign * value, {name: np.asarray(each).tolist() for name, each in sample.items()}

    (low, low_at), (high, high_at) = extreme(-1), extreme(1)
    return Reach(low, high, low_at, high_at)


def _output(outputs: Mapping[str, Floats], name: str | None) -> Floats:
    if name is None and len(outputs) == 1:
        (name,) = outputs
    if name is None or name not in outputs:
        raise UsageError(f"say which output is meant; {nearest(name or '', outputs)}")
    return outputs[name]
