"""One verdict on one prediction of many points."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, numbers, probability
from pinneapple_check.callables.categories import with_names
from pinneapple_check.callables.columns import take
from pinneapple_check.errors import CannotJudge, PinneappleError, UsageError
from pinneapple_check.records import Check, Report, not_run, verdict
from pinneapple_check.rules.equations import residual_checks
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.queries import box_check
from pinneapple_check.rules.uncertainty import spread_check
from pinneapple_check.targets.predictions import Ensemble
from pinneapple_check.trust.gated import ConfigPath, GatedModel, declared_in
from pinneapple_check.uncertainty.mahalanobis import TrainingGaussian
from pinneapple_check.uncertainty.training_box import TrainingBox, by_name


class TrustGate:
    """Scores a prediction by three checks: whether its points are in the training range and mostly like the
    training inputs (PC601), the relative residual at them (PC302), and the ensemble's spread there (PC603).

    `keys` are those of a `[[model]]`. With `train-samples` or `train-range` among them, the gate is fitted.
    Without a model there is no residual, and `score` takes the members' predictions instead.
    """

    def __init__(
        self, model: Any = None, *, min_share: float = 0.7, p_value: float = 0.01, **keys: Any
    ) -> None:
        self.min_share = 1.0 if min_share == 1 else probability("min_share", min_share)
        self.p_value = probability("p_value", p_value)
        model = keys.pop("path", model)
        self._gated = GatedModel("prediction" if model is None else model, keys)
        target = self._gated.target
        self._box: TrainingBox | None = None
        self._is_familiar: Callable[[Mapping[str, Floats]], Any] | None = None
        if model is not None:
            self._gated.load()
        elif target.spec.physics or target.spec.equation or target.spec.ensemble:
            raise UsageError("an equation or an ensemble needs the model; for stored fields, use trust_card")
        self._ensemble = Ensemble(target) if target.spec.ensemble else None
        if self._gated.training.has_samples:
            box = self._gated.training.box
            self.fit(with_names(self._gated.training.sample_columns, target.categories))
            self._box = box
        elif target.spec.train_range:
            self.fit_from_bounds(self._gated.training.box.ranges)

    @classmethod
    def from_config(cls, config: ConfigPath = None, name: str | None = None, **options: float) -> Self:
        """From the `[[model]]` with this name, or the only one."""
        return cls(declared_in(config, name, ["model"]), **options)

    def fit(self, samples: Any) -> Self:
        """A point is familiar if its Mahalanobis distance has a chi-squared p-value of at least `p_value`."""
        columns = self._gated.columns(samples)
        cloud = TrainingGaussian(self._scaled(columns))
        self._gated.differentiate_within({name: (x.min(), x.max()) for name, x in columns.items()})
        self._gated.inputs = tuple(cloud.inputs)
        around = TrainingBox.around(columns, self._gated.training.log)
        self._box = TrainingBox(around.ranges | self._gated.target.spec.train_range, self._gated.training.log)
        self._is_familiar = lambda points: cloud.p_values(self._scaled(points)) >= self.p_value
        return self

    def fit_from_bounds(self, bounds: Mapping[str, tuple[float, float]] | ArrayLike) -> Self:
        """A point is familiar if it is in the box, whose corners a Gaussian rejects from six inputs up.

        `bounds` gives (low, high) by name, or in a list in the order of the inputs.
        """
        if not isinstance(bounds, Mapping):
            if (pairs := numbers("bounds", bounds)).shape[1:] != (2,):
                raise UsageError("bounds must give each input's range by name, as in {'x': (0, 1)}")
            bounds = by_name(pairs.T, self._gated.inputs)
        self._box = box = TrainingBox(bounds, self._gated.training.log)
        self._gated.differentiate_within(box.ranges)
        self._gated.inputs = self._gated.inputs or tuple(bounds)
        self._is_familiar = lambda points: box.excess(points) == 0
        return self

    def score(self, points: Any, *, members: ArrayLike | Mapping[str, ArrayLike] | None = None) -> Report:
        """`members` are an ensemble's predictions at `points`, along the first axis, or those by output."""
        columns = self._gated.columns(points)
        rules = {
            "PC302": self._residual(columns),
            "PC601": self._familiarity(columns),
            "PC603": self._spread(columns, members),
        }
        return self._gated.report(
            (rule, check) for rule in filter(self._gated.runs, rules) for check in self._caught(rules[rule])
        )

    def _caught(self, checks: Iterator[Check]) -> Iterator[Check]:
        try:
            yield from checks
        except UsageError:
            raise
        except PinneappleError as error:
            yield fault(self._gated.target, error)

    def _scaled(self, points: Mapping[str, Floats]) -> dict[str, Floats]:
        with np.errstate(all="ignore"):
            return {name: np.log(x) if name in self._gated.training.log else x for name, x in points.items()}

    def _residual(self, points: Mapping[str, Floats]) -> Iterator[Check]:
        """Derivatives are taken only within the domain."""
        target = self._gated.target
        if target.spec.physics or target.spec.equation:
            if not (inside := target.domain.contains(points)).any():
                raise CannotJudge("no point lies in the domain, so there is no residual; ask within it")
            yield from residual_checks(target, take(points, inside))

    def _familiarity(self, points: Mapping[str, Floats]) -> Iterator[Check]:
        if self._box is None or self._is_familiar is None:
            yield not_run(
                "the training inputs are unknown: call fit() or fit_from_bounds()", subject="points"
            )
            return
        share = float(np.mean(self._is_familiar(points)))
        if (ranged := box_check(self._box, points, None, self._gated.training.categories)).is_finding:
            yield replace(ranged, subject="points", evidence={**ranged.evidence, "share": share})
            return
        yield verdict(
            share >= self.min_share,
            f"{share:.1%} of the points are like the training inputs, and {self.min_share:.0%} must be",
            subject="points",
            value=1 - share,
            tolerance=1 - self.min_share,
            evidence={"share": share},
        )

    def _spread(self, points: Mapping[str, Floats], given: Any) -> Iterator[Check]:
        if given is None:
            answers = self._ensemble.answers(points) if self._ensemble else {}
        else:
            named = given if isinstance(given, Mapping) else {"the prediction": given}
            answers = {name: numbers("members", members) for name, members in named.items()}
        rows = len(next(iter(points.values())))
        for name, members in answers.items():
            if members.shape[1:2] != (rows,):
                raise UsageError(f"members has shape {members.shape}, expected (members, {rows}, ...)")
            yield spread_check(name, members, self._gated.target.tolerance("ensemble"), points)
