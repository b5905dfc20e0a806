"""From a violation to its finding: a plain counterexample, its reach, and how to reproduce it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pinneapple_check.callables.categories import with_names
from pinneapple_check.metamorphic import wording
from pinneapple_check.metamorphic.claims import Counterexample, SearchClaim
from pinneapple_check.metamorphic.extent import (
    field_figure,
    find_extent,
    output_figure,
    sizes,
    uniform_trials,
    varied_failures,
)
from pinneapple_check.metamorphic.kinds import Relation
from pinneapple_check.metamorphic.places import NEAR, Places
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.search import SearchResult, worsen
from pinneapple_check.metamorphic.shrink import Shrinker
from pinneapple_check.metamorphic.strategies.lines import own_axis
from pinneapple_check.records import Check, judge, number, verdict

LONGEST_EXAMPLE = 2000


def finding(
    probe: Probe,
    outcome: SearchResult,
    counterexample: Counterexample,
    onward: str | None,
    preamble: Sequence[str],
) -> Check:
    """`onward` is the method by which the search goes on, if it is to."""
    claim, worst = probe.claim, probe.value(counterexample)
    notes: list[str] = []
    evidence: dict[str, Any] = {}
    figure, sampled, counterexamples = None, outcome.first_samples, [counterexample]
    if counterexample.alone:
        # Shrinking comes first and last, so that a search that is short of rows still gives plain numbers.
        plain, axis = Shrinker(probe, counterexample).shrink(), own_axis(probe)
        overview = None if axis is None else output_figure(probe, plain, axis, {})
        worse = worsen(probe, counterexample)
        counterexamples += [worse, plain]
        worst = max(probe.value(worse), probe.value(plain))
        counterexample = (
            plain if probe.value(plain) >= claim.keep * worst else Shrinker(probe, worse).shrink()
        )
        figure = overview if counterexample is plain else None
        if (extent := find_extent(probe, counterexample)) is not None:
            figure = figure if probe.budget.exhausted else extent.figure
            evidence.update(region=extent.ranges, free=extent.free)
            notes.append(wording.extent_note(extent, claim.domain.categories))
        if (total := len((uniform := uniform_trials(probe)).value)) >= 20:
            sampled, broken = uniform, int((uniform.value > claim.tolerance).sum())
            evidence["share"] = broken / total
            notes.append(wording.share_note(broken, total))
        if onward:
            (places := Places(probe)).search_on(counterexamples, outcome.first_samples, onward)
            evidence.update(places=places.spans(), vicinity=places.spans(2 * NEAR))
            counterexamples, largest = places.found, max(places.found, key=probe.value)
            if claim.keep * probe.value(largest) > worst:
                notes.append(f"it is worse elsewhere: {_verdict(probe, largest).message}")
            worst = max(worst, probe.value(largest))
    else:
        notes.append(
            "it breaks only among other samples in a large batch: the model's rows are not independent"
        )
    if outcome.failed_examples:
        evidence["failed_examples"] = outcome.failed_examples
        notes.append(f"it breaks at example {wording.listed([str(i + 1) for i in outcome.failed_examples])}")
    entry = (
        f"examples = {wording.toml([probe.space.example(counterexample.point)])}"
        if isinstance(claim, Relation)
        else ""
    )
    if 0 < len(entry) < LONGEST_EXAMPLE:
        evidence["example"] = entry
        notes.append(f"to try it first from now on: {entry}")
    if code := wording.replay(claim, counterexample.batch):
        code = sorted([*preamble, *code], key=lambda line: not line.startswith("import "))
        evidence["reproduce"] = "\n".join(code)
        notes += ["to reproduce it:", *(f"    {line}" for line in code)]
    if varied := varied_failures(probe):
        evidence["failing"] = varied
    check = _verdict(probe, counterexample)
    return replace(
        check,
        counterexample=wording.counterexample(claim, counterexample.batch),
        evidence={**check.evidence, "worst": max(worst, probe.value(counterexample)), **evidence},
        notes=notes,
        extent=sizes(probe, sampled, counterexamples),
        figure=figure or field_figure(probe, counterexample),
    )


def _verdict(probe: Probe, counterexample: Counterexample) -> Check:
    claim, batch, value = probe.claim, counterexample.batch, probe.value(counterexample)
    tolerance = None if claim.exact else claim.tolerance
    if math.isinf(value):
        name, values = next(
            (name, answer[name])
            for answer in batch.answers
            for name in claim.judged(answer)
            if not np.isfinite(answer[name]).all()
        )
        found = "NaN" if np.isnan(values).any() else "infinite"
        return verdict(
            False, f"{claim.name}: {name} is {found}{_place(claim, counterexample)}", tolerance=tolerance
        )
    column = int(np.nanargmax(probe.scales.by_comparison(counterexample.readings)[0]))
    what = f"{claim.name}: {claim.measure(probe.names[column])}"
    if claim.exact:
        by = max(float(np.max(claim.compare(batch)[column].found)), 0.0)
        return verdict(
            False,
            f"{what} is false{f', by {number(by)},' if by else ''}{_place(claim, counterexample)}",
            value=value,
        )
    scale = float(np.broadcast_to(probe.scales.of(counterexample.readings), (1, len(probe.names)))[0, column])
    what = what.replace(
        ": the ", ": the relative ", 1
    )  # beside a table of outputs, it would read in their unit
    detail = claim.breach(counterexample) or _place(claim, counterexample).strip()
    return judge(
        what, value, claim.tolerance, detail=detail, evidence={"scale": scale, "of": probe.names[column]}
    )


def _place(claim: SearchClaim, counterexample: Counterexample) -> str:
    """The sample, if a few numbers give it."""
    source = with_names(counterexample.batch.sides[0], claim.domain.categories)
    if len(source) > 6 or any(values.ndim > 1 for values in source.values()):
        return " at the sample shown"
    return " at " + ", ".join(f"{name} = {wording.value_text(values[0])}" for name, values in source.items())
