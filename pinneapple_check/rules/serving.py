"""PC607 and PC608: is the model served as it was trained? Also PC501 for the units that it returns."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.records import Check, Curve, Figure, judge, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule, variant
from pinneapple_check.rules.subjects import guarded

if TYPE_CHECKING:
    from pinneapple_check.callables.columns import Columns
    from pinneapple_check.targets.model import ModelTarget
    from pinneapple_check.targets.replay import Replay

_ROWS, _TIME_SHARE = 16, 0.002
_CLOSE_FIT = 0.01
"""No slip is looked for in a model whose error is under this share of the output's variation."""
_SHRUNK = 0.93
_BIAS, _IGNORED, _GOOD_FIT = 0.2, 0.3, 0.1
"""Of the output's variation. A shallow tree leaves out inputs whose effect is up to about a quarter."""
_POINTS_DRAWN = 300


@rule(
    "PC607",
    "not-repeatable",
    on=["model"],
    tolerances=["repeat"],
    stage="first",
    claim=claims.RuleClaim(claims.CODE, "It gives one input one answer"),
    names_cure=True,
)
def not_repeatable(target: ModelTarget) -> Iterator[Check]:
    """A model that is not declared stochastic gives one input two answers.

    Detects: Dropout left on, state kept between calls, and a scaler or a batch normalisation that is fitted
    anew to each batch. The measure is the largest change of an output, over its standard deviation on the
    samples. Round-off in single precision counts as none.

    Assumes: A row's answer depends on that row alone. Where a `permutation` relation is declared, the batches
    are left to it. A model that lists itself in its `ensemble` is declared stochastic by that.

    Cannot see: Randomness in a small part of the domain, or between one start of the process and the next.

    Method: Up to 16 samples of the domain are run twice in one batch, and then in two batches.

    Fix: Call `eval()`, and use the scaler that was fitted in training. If the answers are meant to be random,
    declare `stochastic = { draws = 30 }`.
    """
    if not target.spec.domain or target.spec.stochastic or target.spec.path in target.spec.ensemble:
        return
    from pinneapple_check.callables.columns import join, rows_of, take
    from pinneapple_check.metamorphic.fields import flat

    inputs = target.domain.sample(
        max(2, min(_ROWS, target.spec.budget, target.domain.batch)), target.seed, "repeat"
    )
    pair = take(inputs, slice(2))
    answers, started = target.model(pair), time.monotonic()  # the first call may be slow to warm up
    again = target.model(pair)
    if is_slow := time.monotonic() - started > _TIME_SHARE * target.timeout:
        inputs = pair
    else:
        answers, again = target.model(inputs), target.model(inputs)
    check = _compared(target, inputs, answers, again, "on a second call")
    if check.passed and not any(each.kind == "permutation" for each in target.spec.relations):
        # The rows with the lowest answers make a batch that is unlike the whole.
        order = np.argsort(flat(next(iter(answers.values())))[:, 0])
        inputs, answers, cut = take(inputs, order), take(answers, order), max(1, rows_of(inputs) // 3)
        parts = [target.model(take(inputs, rows)) for rows in (slice(cut), slice(cut, None))]
        batched = _compared(target, inputs, answers, join(parts), "in another batch")
        check = max(check, batched, key=lambda each: each.value or 0.0)
    yield replace(check, subject="outputs", location=target.locate("path"), cut_short=is_slow)


def _compared(target: ModelTarget, inputs: Columns, first: Columns, second: Columns, when: str) -> Check:
    from pinneapple_check.metamorphic.confirmation import LOUDEST
    from pinneapple_check.metamorphic.fields import magnitude
    from pinneapple_check.metamorphic.wording import entry

    changes = {}
    for name, values in first.items():
        finite = np.where(np.isfinite(values), values, np.nan)
        with np.errstate(all="ignore"):
            change = magnitude(np.nan_to_num(second[name] - finite, posinf=0.0, neginf=0.0))
            known = np.nan_to_num(finite)
            # A sum of terms of the usual size may come out near zero.
            round_off = LOUDEST * np.maximum(magnitude(known), np.sqrt(np.mean(known**2)))
            scale = known.std() or np.abs(known).max() or 1.0
            changes[name] = np.nan_to_num(np.where(change > round_off, change / scale, 0.0))
        changes[name] = np.fmax(changes[name], finite_rows(values) != finite_rows(second[name]))
    name = max(changes, key=lambda name: changes[name].max())
    row = int(np.argmax(changes[name]))
    cause = {
        "on a second call": "switch dropout off with eval(), or declare `stochastic`",
        "in another batch": "its rows affect each other; use the scaler of training, and fit none to a "
        'batch; if it is written for one sample, set call = "scalar"',
    }
    what = f"the relative change in {name} {when}"
    check = judge(what, changes[name][row], target.tolerance("repeat"), detail=cause[when])
    sides = {"input": inputs, "output": first, "again_output": second}
    shown = {key: {own: entry(each[row]) for own, each in side.items()} for key, side in sides.items()}
    return replace(check, counterexample=shown) if check.is_finding else check


@rule(
    "PC608",
    "misfits-training-data",
    on=["model"],
    tolerances=["replay"],
    judges=["train-samples"],
    claim=claims.RuleClaim(claims.CODE, "It fits the table that it was trained on"),
    names_cure=True,
)
def misfits_training_data(target: ModelTarget) -> Iterator[Check]:
    """A model is grossly wrong on the table that it was trained on.

    Detects: Weights that were not loaded, a scaler that is missing, columns in another order, and a unit that
    differs from the table's. The measure is the RMS error on the outputs of `train-samples`, over their
    standard deviation, so a constant scores 1. It may reach `replay` where a plain regression explains the
    table, and up to 1 where noise keeps that from doing so. Unless `replay` is set, a fit that is only pulled
    towards the table's mean, as by a strong penalty, may reach 0.93. A smaller error is a finding too if
    undoing one of those mistakes cuts it by 15 % or more, beyond chance, or by two thirds if it only
    stretches a fit that has the right mean. The message then names the mistake.
    An output that a `rollout` feeds back must also have under 0.93 of the error of taking no step.
    Unless `replay` is raised, two errors that no fit leaves have lower limits. Answers that are too high,
    too low or swing too far may be off by 0.2, or 0.1 if a factor and an offset cut the error by 15 %. An
    input that the model ignores may have an effect of 0.3 in the table, or 0.1 if that is nearly all of the
    error.

    Assumes: The table is in the units that the model is declared to take and give.

    Cannot see: A model that fits its table and nothing else, is a few per cent off, or swings too little
    about the right mean: judge those by a test set under `reference`. A mistake in an input that hardly
    matters, and an ignored input of a model that takes fields.

    Method: Up to 1,024 rows are replayed. The error is also taken on ranks, for heavy tails, and the lower
    counts. The regression is quadratic, and scored on rows left out. If the error is over 1 %, 48 rows are
    run again with their inputs scaled, reordered or in other units, which may lie outside the domain,
    and if it is over 0.1, with each input shuffled. A bias must show, beyond chance, in the mean, the median
    and the logarithms, since a loss centres only one of them. An ignored input must explain three times
    as much of the error as the others do.

    Fix: Follow the message, or compare the serving code with the training script step by step. If the model
    is meant to be this rough, raise `replay`.
    """
    if target.spec.train_samples is None:
        return
    from pinneapple_check.targets.replay import Replay

    if (replay := Replay(target)).spare:
        for name in replay.columns:
            yield from guarded(target, name, _misfit(replay, name), "train-samples")


def _misfit(replay: Replay, name: str) -> Iterator[Check]:
    from pinneapple_check.callables.columns import take
    from pinneapple_check.metamorphic.wording import entry
    from pinneapple_check.uncertainty.misfits import rescaled
    from pinneapple_check.uncertainty.skill import (
        is_shrunk,
        learnable_share,
        ranked,
        rms_error,
        row_errors,
        variation,
    )

    given, known, found = replay.pairs(name)
    inputs, tolerance = take(replay.inputs, given), replay.target.tolerance("replay")

    def measured(known: Any, found: Any) -> tuple[float, float]:
        limit = (
            math.sqrt(1 - (1 - tolerance**2) * learnable_share(inputs, known)) if tolerance < 1 else tolerance
        )
        return rms_error(known, found) / variation(known), limit

    with np.errstate(all="ignore"):
        error, limit = measured(known, found)
        if (
            error > limit
            and "replay" not in replay.target.spec.tolerances
            and is_shrunk(known, found, replay.whole(name), learnable_share(inputs, known))
        ):
            limit = max(limit, _SHRUNK)
        slip = replay.slip(name) if error > _CLOSE_FIT else None
        on_ranks = measured(ranked(known, known), ranked(found, known)) if error > limit else (error, limit)
    by_rank = error > limit and on_ranks[0] <= on_ranks[1] and known.ndim == 1
    what = f"the nRMSE of {name} on {len(known):,} of its training samples"
    details: dict[str, Any] = {"evaluations": len(replay.rows), "cut_short": replay.cut_short}
    flaw = _systematic(replay, name, error) if (error <= limit or by_rank) and error > _GOOD_FIT else None
    if slip and flaw:  # a unit's offset may help by chance where the fault is a stray factor
        best = max(rms_error(known, rescaled(known, found)), _CLOSE_FIT * variation(known))
        slip = slip if slip.error < 3 * best else None
    if slip and slip.error / variation(known) <= limit:
        repaired = slip.error / variation(known)
        message = f"{what} is {number(error)}, and only {number(repaired)} with {slip.cause}"
        check = verdict(False, message, value=error, tolerance=repaired, **details)
    elif flaw:
        message = f"on {len(known):,} of its training samples, {flaw[0]}; to accept this, raise `replay`"
        check = verdict(False, message, value=flaw[1], tolerance=flaw[2], **details)
    elif by_rank:
        check = judge(f"{what}, by rank,", *on_ranks, **details)
    elif error <= limit and (gain := _over_persistence(replay, name)) > max(_SHRUNK, limit):
        message = (
            f"the error of {name} on {len(known):,} of its training samples is {number(gain)} times that of "
            "taking no step at all: check the step's length and sign, and that the weights are loaded"
        )
        check = verdict(False, message, value=gain, tolerance=max(_SHRUNK, limit), **details)
    else:
        detail = (
            "a constant would give 1: check that the weights are loaded, and the inputs scaled as in training"
        )
        check = judge(what, error, limit, detail=detail, **details)
    if check.is_finding:
        worst, step = int(np.argmax(row_errors(known, found))), len(known) // _POINTS_DRAWN + 1
        row = int(replay.rows[given[worst]])
        sample = {own: entry(column[worst]) for own, column in inputs.items()}
        outputs = {"output": {name: entry(found[worst])}, "table_output": {name: entry(known[worst])}}
        check = replace(check, counterexample={"input": sample, **outputs}, evidence={"row": row + 1})
        check = replace(
            check, notes=[f"it is worst in row {row + 1}"], figure=_parity(name, known[::step], found[::step])
        )
    yield check


def _systematic(replay: Replay, name: str, error: float) -> tuple[str, float, float] | None:
    """The wording, size and limit of an error that neither noise nor a rough fit explains."""
    from pinneapple_check.uncertainty.misfits import bias, rescaled
    from pinneapple_check.uncertainty.skill import clearly_smaller

    _, known, found = replay.pairs(name)
    if replay.target.tolerance("replay") > DEFAULT_TOLERANCES["replay"] or not np.isfinite(found).all():
        return None
    limit = min(_IGNORED, max(_GOOD_FIT, 0.85 * error))
    if (ignored := replay.ignored(name)) and ignored[1] > limit:
        effect = f"in the table moves it by {number(ignored[1])} of its standard deviation"
        cure = "pass that input on, scaled as in training, or train with it"
        return f"{name} does not depend on {ignored[0]}, which {effect}: {cure}", ignored[1], limit
    level, swing = bias(known, found)
    limit = _GOOD_FIT if clearly_smaller(known, rescaled(known, found), found) else _BIAS
    cure = "look for a stray factor or offset, or a scaler from other data"
    if abs(level) > limit:
        means = f"with a mean of {number(found.mean())} for {number(known.mean())}"
        return (
            f"{name} is too {'high' if level > 0 else 'low'}, {means}: {cure}; or declare `quantiles`",
            abs(level),
            limit,
        )
    return (f"{name} swings {swing:.0%} too far: {cure}", swing, limit) if swing > limit else None


def _over_persistence(replay: Replay, name: str) -> float:
    """A step changes a state so little that a stepper which returns its input would seem to fit."""
    from pinneapple_check.uncertainty.skill import rms_error

    given, known, found = replay.pairs(name)
    if (start := replay.start(name)) is None or not (change := rms_error(known, start[given])):
        return 0.0
    return rms_error(known, found) / change


def _parity(name: str, known: Any, found: Any) -> Figure | None:
    if known.ndim > 1 or not np.isfinite(found).all():
        return None
    across, up = ([float(f"{value:.5g}") for value in values] for values in (known, found))
    ends = [min(across), max(across)]
    curves = [Curve(name, across, up, "dots"), Curve("equal", ends, ends, "dashed")]
    return Figure(f"{name} on the training samples", "in the table", "from the model", curves)


@variant("PC501", on=["model"])
def returns_other_unit(target: ModelTarget) -> Iterator[Check]:
    import sys

    if not (target.spec.units and target.spec.domain and "pint" in sys.modules):
        return
    from pinneapple_check.fields.limits import known_unit
    from pinneapple_check.units import unit

    target.model(target.domain.sample(2, target.seed, "units"))
    for name, returned in getattr(target.model, "units", {}).items():
        if (declared := target.spec.units.get(name)) and (own := known_unit(returned)):
            same = own.powers == unit(declared).powers and all(map(math.isclose, own[:2], unit(declared)[:2]))
            message = f"{name} comes in {returned}, " + (
                "as declared" if same else f"but {declared} is declared"
            )
            yield verdict(same, message, subject=name, location=target.locate("units", name))
