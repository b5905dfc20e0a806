"""Whether training settled, whether other trainings agree, and whether their spread predicts the error."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.card.accuracy import Evaluation, output, percent
from pinneapple_check.card.claims import Claim
from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.readers.tables import read_table
from pinneapple_check.records import judge, number, verdict
from pinneapple_check.rules.claims import SOLUTION, UNCERTAINTY
from pinneapple_check.targets import Target
from pinneapple_check.uncertainty.calibration import CalibrationMetrics
from pinneapple_check.uncertainty.ensembles import ensemble_spread

_COUNTERS = ("epoch", "epochs", "step", "steps", "iteration", "iter")


def plateau(target: Target[Any]) -> Iterator[Claim]:
    if target.spec.history is None:
        return
    card = target.spec.card
    columns = read_table(target.path(target.spec.history)).columns
    counter = next((name for name in columns if name.strip().lower() in _COUNTERS), None)
    others = [name for name in columns if name != counter]
    losses = [name for name in others if "loss" in name.lower()] or others
    if not losses or (len(losses) > 1 and "loss" not in losses[0].lower()):
        raise DeclarationError(f"no column of {target.spec.history} has 'loss' in its name: rename one")
    for name in losses:
        epochs = columns[counter] if counter else np.arange(len(columns[name]), dtype=float)
        change = loss_change(epochs, columns[name], card.plateau_window)
        message = (
            f"{name} changed by {percent(change)} over the last {percent(card.plateau_window)} "
            f"of the epochs, against a limit of {percent(card.plateau)}"
        )
        check = verdict(change < card.plateau, message)
        yield Claim.of(check, "plateau", SOLUTION, "Training reached a plateau", decisive=False)


def loss_change(epochs: Array, loss: Array, window: float) -> float:
    """Along a straight line through the window, since two noisy end points would say little."""
    dated = np.isfinite(epochs)
    epochs, loss = epochs[dated], loss[dated]
    late = epochs >= epochs.max() - window * np.ptp(epochs) if len(epochs) else dated[dated]
    known = late & np.isfinite(loss)  # a validation loss is often logged less often
    if len(np.unique(epochs[known])) < 2:
        raise CannotJudge("the history has under two finite losses in its last part: log more often")
    slope = np.polyfit(epochs[known] - epochs[known].mean(), loss[known], 1)[0]
    return float(abs(slope) * window * np.ptp(epochs) / (np.abs(loss[known]).mean() or 1.0))


def members(evaluation: Evaluation, key: str, samples: Columns) -> dict[str, Array]:
    """The model and its other trainings, stacked by output. Predicted deviations are no answers."""
    target = evaluation.target
    sources = target.spec.ensemble if key == "ensemble" else getattr(evaluation.card, key.replace("-", "_"))
    if not sources:
        return {}
    own = target.model(samples)
    others = [target.load_model(source, ("card", key))(samples) for source in sources]
    stacks = {}
    for name in (name for name in own if name not in target.spec.std.values()):
        answers = [own[name], *(output(other, name) for other in others)]
        if len({each.shape for each in answers}) > 1:
            raise DeclarationError(f"the members under {key} give {name} in different shapes")
        stacks[name] = np.stack(answers)
    return stacks


def widest_spread(stacks: dict[str, Array]) -> tuple[float, str]:
    return max(
        (ensemble_spread(stack).relative if np.isfinite(stack).all() else np.inf, name)
        for name, stack in stacks.items()
    )


def agreement(evaluation: Evaluation, key: str) -> Iterator[Claim]:
    """`key` is "seeds" or "loss-weights"."""
    if stacks := members(evaluation, key, evaluation.samples):
        spread, name = widest_spread(stacks)
        if spread == 0:
            raise CannotJudge(f"the members under {key} give the model's own answers: train them apart")
        what = f"the widest spread of {len(stacks[name])} members, that of {name},"
        check = judge(what, spread, evaluation.target.tolerance("ensemble"))
        yield Claim.of(check, key, UNCERTAINTY, f"Trainings with other {key.replace('-', ' ')} agree")


def calibration(evaluation: Evaluation) -> Iterator[Claim]:
    """Against the truth: of the model's own error bars, or else of its ensemble's spread."""
    if not evaluation.card.truth:
        return
    target = evaluation.target
    bars = {name: output(evaluation.answers, std) for name, std in target.spec.std.items()}
    if not bars:
        stacks = members(evaluation, "seeds" if evaluation.card.seeds else "ensemble", evaluation.samples)
        bars = {name: stack.std(axis=0, ddof=1) for name, stack in stacks.items()}
    for name in (name for name in bars if name in evaluation.true_answers):
        true, mean, std = map(np.ravel, (evaluation.true_answers[name], evaluation.answers[name], bars[name]))
        usable = np.isfinite(true + mean + std) & (std > 0)
        if 2 * usable.sum() < len(usable):
            raise CannotJudge(f"the error bars of {name} are zero or not finite for most samples")
        found = CalibrationMetrics(true[usable], mean[usable], std[usable])
        ece, coverage = target.tolerance("ece"), target.tolerance("coverage")
        check = verdict(
            found.ece < ece and abs(found.coverage - found.nominal) <= coverage,
            f"{name}: the calibration error is {number(found.ece)} (limit {ece:g}), and the "
            f"{percent(found.nominal)} interval holds {percent(found.coverage)} of the true values "
            f"(limit {100 * coverage:g} points off)",
        )
        if target.spec.std:
            yield Claim.of(check, "calibration", UNCERTAINTY, f"The error bars of {name} are calibrated")
        else:
            text = f"The ensemble's spread can serve as an error bar on {name}"
            claim = Claim.of(check, "calibration", UNCERTAINTY, text)
            yield claim._replace(contradicted=False, unmet=not check.passed)
