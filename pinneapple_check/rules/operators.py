"""The rules for fields, on the answers of a model with a `grid` or a `rollout`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.records import Check, Curve, Figure, Mark, Status, judge, verdict
from pinneapple_check.rules.registry import Judge, borrow
from pinneapple_check.rules.sampling import ENOUGH, checks_on

if TYPE_CHECKING:
    from pinneapple_check.callables.columns import Array, Columns
    from pinneapple_check.readers.samples import Batch
    from pinneapple_check.targets.operator import OperatorTarget

_OF_ANSWERS = ("PC1", "PC2", "PC3", "PC404", "PC405", "PC504", "PC701", "PC704")
_OF_ROLLOUTS = ("PC401", "PC402", "PC403", "PC503")
"""The search of the model's own rules covers one step of these."""
_FULL_JUDGEMENTS = 64
"""How many answers a search may judge where the rule has no quick measure."""
_STEPS_DRAWN = 6
_FAR = 10.0
"""In widths of the starts, which may cover only a small part of the states that a model knows."""


def _judge_for(id: str) -> Judge | None:
    if id == "PC601":
        return _leaves_training
    return partial(_on_answers, id) if id.startswith((*_OF_ANSWERS, *_OF_ROLLOUTS)) else None


borrow("operator", "result", _judge_for)


def _leaves_training(target: OperatorTarget) -> Iterator[Check]:
    """A rollout asks the model about its own answers, which an unstable one takes far from all it knows."""
    if not target.rollout:
        return
    from pinneapple_check.targets.training import Training

    training, spec = Training(target.owner), target.spec
    for state in (each for each in target.batch.own if each.name in target.rollout.feed):
        name, values = state.name, np.moveaxis(state.values, 1, 0).reshape(target.steps + 1, -1).astype(float)
        trained = training.sample_columns[name] if training.has_samples else None
        trained = training.spec.train_range.get(name, trained)
        if trained is not None and np.ptp(trained):
            check = _strays(name, values, np.min(trained), np.max(trained), "training range", 1.0)
        elif spec.equation or spec.physics or np.isfinite(spec.bounds.get(name, np.inf)).all():
            continue  # they say how far it may go
        elif not (check := _explodes(name, values)).is_finding:
            continue
        yield replace(check, subject=f"rollout of {name}", location=target.locate("rollout"))


def _outside(values: Array, low: float, high: float) -> Array:
    """By step. What is not finite is left to PC403."""
    beyond = np.nan_to_num(np.maximum(low - values, values - high), posinf=0.0)
    return np.asarray(beyond.max(axis=1, initial=0.0))


def _strays(name: str, values: Array, low: float, high: float, known: str, limit: float) -> Check:
    widths = _outside(values, low, high) / (high - low)
    detail = (
        f"from step {np.argmax(widths > 1)} it is far outside [{low:.3g}, {high:.3g}]: "
        "make the model stable, train on a wider range, or take fewer `steps`"
    )
    what = f"the farthest that a rollout takes {name} outside its {known}, in widths,"
    return judge(what, widths.max(), limit, detail=detail)


def _explodes(name: str, values: Array) -> Check:
    """Only its starts are known. A state that is driven from them slows down; an unstable one does not."""
    steps, late = _outside(np.diff(values, axis=0), 0, 0), max(1, 2 * (len(values) - 1) // 3)
    # Where all start alike, the first third of the way stands in for the starts.
    starts = values[: 1 if np.ptp(values[0]) else late // 2 + 1]
    low, high = np.nanmin(starts), np.nanmax(starts)
    if not 0 < high - low < np.inf:
        return verdict(True, f"{name} stays as it starts")
    speeds_up = steps[late:].max(initial=0.0) > 2 * steps[:late].max()
    check = _strays(name, values, low, high, "range at the start", 1.0 if speeds_up else _FAR)
    outside = _outside(values, low, high)
    runs_away = (
        steps.max() > 2 * steps[0] and outside[late + 1 :].max(initial=0.0) > 1.25 * outside[: late + 1].max()
    )
    return replace(
        check,
        status=Status.WARN if check.is_finding and not (speeds_up or runs_away) else check.status,
        notes=[f"if {name} is meant to go so far, say so with `bounds`, an `equation` or `train-samples`"],
    )


def _on_answers(id: str, target: OperatorTarget) -> Iterator[Check]:
    declared = target.owner.declaration.spec
    if id in _OF_ROLLOUTS and not target.rollout:
        return
    # A periodic `grid` leaves out the end point, so there are no two faces to compare.
    if id == "PC205" and not any(each.periodic for face in declared.bc.values() for each in face.values()):
        return
    opening = list(checks_on(target.first, id))
    yield from (check for check in opening if check.rule)
    if not opening or any(check.rule for check in opening):
        return
    judged = _judged(target, id, target.starts, target.batch)
    count = target.batch.size
    if not any(check.is_finding for check, *_ in judged) and (worst := _searched(target, id)):
        # The search is drawn to inputs too rough to judge, which say nothing against the model.
        found = _judged(target, id, worst, target.answers(worst))
        judged += [each for each in found if each[0].is_finding or each[0].passed]
        count += 1
    for subject in dict.fromkeys(check.subject for check, *_ in judged):
        yield _summary(target, id, [each for each in judged if each[0].subject == subject], count)


Judged = tuple[Check, "Columns", "Batch", int]
"""With the inputs and answers that it is of, and its row among them."""


def _scores(target: OperatorTarget, id: str, batch: Batch) -> Array | None:
    screens = target.screens(batch, target.first)
    return screens.scores(id) if screens else None


def _judged(target: OperatorTarget, id: str, inputs: Columns, batch: Batch) -> list[Judged]:
    """The most suspect first, and at least that one. It stops once a few have failed."""
    scores = _scores(target, id, batch)
    rows: Any = range(batch.size)
    if scores is not None:
        rows = np.argsort(-scores, kind="stable")[: max(1, (scores > 1).sum())].tolist()
    found: list[Judged] = []
    for row in rows:
        sample = target.sample(batch, row, target.first)
        found += [(check, inputs, batch, row) for check in checks_on(sample, id)]
        if len({each[3] for each in found if each[0].is_finding}) >= ENOUGH:
            break
    return found


def _severity(check: Check) -> float:
    return (check.value or 0.0) / (check.tolerance or 1.0)


def _searched(target: OperatorTarget, id: str) -> Columns | None:
    """The input that a guided search finds worst, unless all are stored samples."""
    from pinneapple_check.metamorphic.search import maximise

    owner = target.owner
    if all(each.samples is not None or each.low == each.high for each in owner.domain.inputs.values()):
        return None
    has_screen = _scores(target, id, target.batch) is not None

    def measure(inputs: Columns) -> Array:
        batch = target.answers(inputs)
        if has_screen and (scores := _scores(target, id, batch)) is not None:
            return np.nan_to_num(scores, posinf=1e300)
        samples = (target.sample(batch, row, target.first) for row in range(batch.size))
        return np.array([max(map(_severity, checks_on(each, id)), default=0.0) for each in samples])

    trials = min(owner.spec.budget // (4 * max(target.steps, 1)), target.batch_rows)
    trials = trials if has_screen else min(trials, _FULL_JUDGEMENTS)
    best = maximise(measure, owner.domain, trials, target.seed, name=id)[0] if trials else {}
    return {name: np.asarray(value)[None] for name, value in best.items()}


def _summary(target: OperatorTarget, id: str, judged: list[Judged], count: int) -> Check:
    from pinneapple_check.metamorphic.wording import entry

    noun = f"rollouts of {target.steps} steps" if target.rollout else "answers"
    broken = [each for each in judged if each[0].is_finding]
    unsettled = [check for check, *_ in judged if not (check.is_finding or check.passed)]
    if not broken and unsettled:
        return replace(unsettled[0], message=f"in {len(unsettled)} of {count} {noun}, {unsettled[0].message}")
    check, inputs, batch, row = max(broken or judged, key=lambda each: _severity(each[0]))
    check = replace(check, evaluations=count * max(target.steps, 1))
    if not broken:
        return replace(check, message=f"in the worst of {count} {noun}, {check.message}")
    check = replace(
        check,
        counterexample={"input": {name: entry(column[row]) for name, column in inputs.items()}},
        notes=[
            f"{'at least ' * (len(broken) >= ENOUGH)}{len(broken)} of {count} {noun} break it",
            *check.notes,
        ],
    )
    return _with_first_step(target, id, check, batch, row) if target.rollout else check


def _with_first_step(target: OperatorTarget, id: str, check: Check, batch: Batch, row: int) -> Check:
    """The rule is run on ever shorter beginnings of the rollout."""
    assert target.rollout

    @cache
    def after(step: int) -> Check | None:
        checks = checks_on(target.until(batch, row, step), id) if step < target.steps else [check]
        return next((each for each in checks if each.subject == check.subject and not each.rule), None)

    def is_broken(step: int) -> bool:
        return bool((found := after(step)) and found.is_finding)

    steps = sorted({round(target.steps ** (at / _STEPS_DRAWN)) for at in range(_STEPS_DRAWN + 1)})
    first = next(filter(is_broken, steps))
    sound = max((step for step in steps if step < first), default=0)
    while first - sound > 1:
        steps.append(middle := (sound + first) // 2)
        sound, first = (sound, middle) if is_broken(middle) else (middle, first)
    values = {step: each.value for step in sorted(steps) if (each := after(step)) and each.value is not None}
    values = {step: value for step, value in values.items() if math.isfinite(value)}
    curves = [Curve("so far", list(values), list(values.values()))]
    curves.append(Curve("limit", [1, target.steps], [check.tolerance or 0.0] * 2, "dashed"))
    marks = [Mark("first broken", first, values[first])] if first in values else []
    time = first * target.rollout.dt
    return replace(
        check,
        message=f"a rollout breaks this from step {first} (t = {time:g}); "
        f"by step {target.steps}, {check.message}",
        evidence={**check.evidence, "step": first, "time": time},
        figure=Figure(f"{check.subject} over the rollout", "step", "measure", curves, marks=marks),
    )
