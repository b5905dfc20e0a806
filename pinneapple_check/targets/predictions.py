"""A model's answers beside those of its ensemble, and beside what was observed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.arrays import Floats, complete_rows
from pinneapple_check.errors import (
    CannotJudge,
    DeclarationError,
    ModelFailure,
    PinneappleError,
    Reason,
    nearest,
)
from pinneapple_check.targets.golden import Golden
from pinneapple_check.targets.replay import Replay
from pinneapple_check.targets.training import Training
from pinneapple_check.uncertainty.drift import LEAST_OBSERVATIONS
from pinneapple_check.uncertainty.skill import rms_error

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget


class Ensemble:
    """The target's model is the first member."""

    def __init__(self, target: ModelTarget) -> None:
        self.target = target
        self.others = [
            target.load_model(path, ("ensemble", i)) for i, path in enumerate(target.spec.ensemble)
        ]

    def usual_points(self) -> dict[str, Floats]:
        """Samples of the domain; without one, the training samples."""
        target, training = self.target, Training(self.target)
        if target.spec.domain or not training.has_samples:
            domain = target.domain
            return domain.sample(min(target.spec.n_points, domain.batch), target.seed, "ensemble")
        step = training.sample_table.rows // target.spec.n_points + 1
        return {name: column[::step] for name, column in training.sample_columns.items()}

    def answers(
        self, points: Mapping[str, Floats], own: Mapping[str, Floats] | None = None
    ) -> dict[str, Floats]:
        """For each output, all members' answers along a new first axis. `own` spares the first its call."""
        own = self.target.model(points) if own is None else own
        found = {name: [values] for name, values in own.items() if name not in self.target.spec.std.values()}
        for index, member in enumerate(self.others):
            try:
                answer = member(points)
            except ModelFailure as failure:
                failure.key = ("ensemble", index)
                raise
            for name, members in found.items():
                if name not in answer or answer[name].shape != members[0].shape:
                    raise DeclarationError(
                        f"member {index + 2} gives no '{name}' shaped like the model's: "
                        "give all members the same outputs",
                        ("ensemble", index),
                    )
                members.append(answer[name])
        return {name: np.stack(members) for name, members in found.items()}


class Observations:
    """The table of `observations`, with the model's answers. A row that lacks an input is left out."""

    def __init__(self, target: ModelTarget) -> None:
        self.target, self.training = target, Training(target)
        self.table = self.training.table("observations")
        if not (names := target.inputs or target.spec.train_range):
            raise DeclarationError("say which columns are inputs: add inputs or a domain", ("observations",))
        inputs = self.training.columns(self.table, names, "observations")
        self._complete = complete_rows(inputs)
        if not self._complete.any():
            raise DeclarationError("no observation has all of its inputs: fill them in", ("observations",))
        self.inputs = {name: column[self._complete] for name, column in inputs.items()}
        self.predicted = target.model(self.inputs)

    def outputs(self) -> list[str]:
        """Those that were measured."""
        names = [name for name in self.predicted if name not in self.target.spec.std.values()]
        if (
            not (measured := [name for name in names if self.table.find(name)])
            and not self.target.spec.quantiles
        ):
            raise DeclarationError(
                f"the observations have no column for an output: add one named {' or '.join(names[:5])}",
                ("observations",),
            )
        return measured

    def compared(self, name: str, column: str = "") -> tuple[Floats, Floats, Floats | None]:
        """Observed value, predicted value and predicted standard deviation, in the rows that measured it."""
        (observed,) = self.training.columns(self.table, [column or name], "observations").values()
        observed = observed[self._complete]
        if observed.ndim > 1 or self.predicted[name].ndim > 1:
            raise CannotJudge(
                f"{name} is a field, and only numbers are compared: return its mean or peak too",
                Reason.UNSUPPORTED,
            )
        measured = np.isfinite(observed)
        if measured.sum() < LEAST_OBSERVATIONS:
            raise CannotJudge(
                f"{name} has under {LEAST_OBSERVATIONS} observations: add some", Reason.UNDER_RESOLVED
            )
        predicted = self.predicted[name]
        self._require(name, "a number", np.isfinite(predicted) | ~measured)
        if (deviation := self.target.spec.std.get(name)) is None:
            return observed[measured], predicted[measured], None
        if deviation not in self.predicted or self.predicted[deviation].ndim > 1:
            hint = nearest(deviation, self.predicted)
            raise DeclarationError(f"'{deviation}' is no output with one number a row; {hint}", ("std", name))
        std = self.predicted[deviation]
        self._require(deviation, "above 0", (np.isfinite(std) & (std > 0)) | ~measured)
        return observed[measured], predicted[measured], std[measured]

    def _require(self, name: str, wanted: str, good: np.ndarray) -> None:
        for row in np.flatnonzero(~good)[:1]:
            message = f"{name} must be {wanted}, and is {self.predicted[name][row]:g} at an observed input"
            raise ModelFailure(message, {each: column[row] for each, column in self.inputs.items()})


def known_error(target: ModelTarget, name: str) -> tuple[float, str] | None:
    """An output's RMS error on the most independent table that has it, and what that table is."""
    spec, pairs = target.spec, []
    with suppress(PinneappleError):
        if spec.reference and spec.reference.path is not None:
            pairs += [
                (each.known, each.found, "its reference")
                for each in target.derived(Golden).vectors
                if each.name == name
            ]
        if not pairs and spec.observations is not None:
            pairs.append((*Observations(target).compared(name)[:2], "its observations"))
        if (
            not pairs
            and spec.train_samples is not None
            and (replay := Replay(target)).spare
            and name in replay.columns
        ):
            pairs.append((*replay.pairs(name)[1:], "its training samples"))
    errors = ((rms_error(known, found), source) for known, found, source in pairs)
    return next((each for each in errors if 0 < each[0] < np.inf), None)
