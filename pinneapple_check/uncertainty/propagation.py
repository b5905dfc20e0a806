"""From tolerances on the inputs to the scatter of the outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import Floats, count, finite, numbers, positive
from pinneapple_check.callables import as_model
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.streams import stream
from pinneapple_check.uncertainty.intervals import Estimate, wilson_interval


class Uniform(NamedTuple):
    low: float
    high: float


class Normal(NamedTuple):
    mean: float
    std: float


class Propagation(NamedTuple):
    inputs: dict[str, Floats]
    outputs: dict[str, Floats]
    mean: dict[str, Floats]
    std: dict[str, Floats]
    pass_shares: dict[str, Estimate]
    """For each output with limits, the share of draws that meet them."""
    pass_share: Estimate | None
    """The share of draws that meet all limits, if there are any."""


def propagate(
    model: Callable[..., Any],
    inputs: Mapping[str, Uniform | Normal | tuple[float, float] | float],
    *,
    limits: Mapping[str, tuple[float | None, float | None]] | None = None,
    n: int = 10_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Propagation:
    """Monte Carlo: draw `n` inputs, call the model once, and count the outputs within `limits`.

    An input is `Normal(mean, std)`, `Uniform(low, high)` or a bare pair for it, or a fixed number.

    Guarantees: pass shares carry Wilson intervals. An input's draws depend only on `seed` and its name.
    Assumes: independent inputs, and a model that holds over all their draws; a normal has no ends.
    Cannot see: the model's own error, and failures much rarer than 1 in `n`.
    """
    n = count("n", n, least=2)
    if not inputs:
        raise UsageError("inputs is empty: give each input a tolerance, such as {'k': Normal(15, 0.5)}")
    draws = {name: _draw(name, spread, n, seed) for name, spread in inputs.items()}
    outputs = {
        name: finite(f"the output {name}", y) for name, y in as_model(model, list(draws))(draws).items()
    }
    within = {}
    for name, ends in (limits or {}).items():
        if name not in outputs:
            raise UsageError(f"limits names '{name}', which is no output; {nearest(name, outputs)}")
        low, high = _pair(f"the limits of {name}", _opened(ends))
        within[name] = ((low <= outputs[name]) & (outputs[name] <= high)).reshape(n, -1).all(axis=1)

    def share(passes: Any) -> Estimate:
        return wilson_interval(int(passes.sum()), n, confidence)

    return Propagation(
        draws,
        outputs,
        {name: y.mean(axis=0) for name, y in outputs.items()},
        {name: y.std(axis=0, ddof=1) for name, y in outputs.items()},
        {name: share(passes) for name, passes in within.items()},
        share(np.all(list(within.values()), axis=0)) if within else None,
    )


def _draw(name: str, spread: Any, n: int, seed: int) -> Floats:
    random, values = stream(seed, "propagate", name), finite(f"the input {name}", spread)
    if isinstance(spread, Normal):
        return random.normal(spread.mean, positive(f"the std of {name}", spread.std), n)
    return random.uniform(*_pair(f"the input {name}", values), n) if values.ndim else np.full(n, values)


def _opened(ends: Any) -> Any:
    """None is no limit on that side."""
    if isinstance(ends, list | tuple) and len(ends) == 2:
        return -np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1]
    return ends


def _pair(name: str, ends: Any) -> tuple[float, float]:
    pair = numbers(name, ends)
    if pair.shape != (2,) or not pair[0] <= pair[1]:
        raise UsageError(f"found {pair.tolist()} for {name}, expected (low, high)")
    return pair[0], pair[1]
