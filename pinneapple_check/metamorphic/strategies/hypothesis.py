"""Hypothesis over the values of the inputs. It asks for one sample at a time, so it cannot join a round."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.space import Space


class _Enough(BaseException):
    """Ends the run without Hypothesis taking it for a failure to shrink."""


def _points(space: Space) -> Any:
    from hypothesis import strategies

    return strategies.tuples(
        *(
            strategies.floats(low, high, allow_subnormal=False)
            if axis.values.choices is None
            else strategies.sampled_from(axis.values.choices.tolist())
            for axis, low, high in zip(space.axes, space.low.tolist(), space.high.tolist(), strict=True)
        )
    )


def hypothesis_trials(probe: Probe, examples: int) -> Iterator[Trials]:
    """Up to `examples` trials, ending at the first that seems to be a violation."""
    import hypothesis
    from hypothesis import configuration

    done: list[Trials] = []
    failures: list[Exception] = []

    @hypothesis.seed(int(probe.random.integers(2**62)))
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(_points(probe.space))
    def attempt(point: tuple[float, ...]) -> None:
        try:
            done.append(trial := probe.evaluate(np.array([point])))
        except Exception as error:
            failures.append(error)
            raise _Enough from None
        if probe.budget.exhausted or trial.value[0] > probe.claim.tolerance:
            raise _Enough
        if np.isfinite(signal := trial.signal[0, : len(probe.names)].max()):
            hypothesis.target(float(signal))

    # Even with no database it caches what it learns of source files, by default in the user's folder.
    with tempfile.TemporaryDirectory() as home, suppress(_Enough):
        configuration.set_hypothesis_home_dir(home)
        try:
            attempt()
        finally:
            configuration.set_hypothesis_home_dir(None)
    if failures:
        raise failures[0]
    if done:
        points, readings = [each.points for each in done], [each.readings for each in done]
        yield probe.score(np.concatenate(points), np.concatenate(readings, axis=1))
