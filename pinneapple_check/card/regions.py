"""Where the model may be used: its domain, its training range, shells around that, and shifted parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pinneapple_check.arrays import rms
from pinneapple_check.callables.columns import Columns, rows_of, take
from pinneapple_check.card.accuracy import Evaluation, amount, percent
from pinneapple_check.card.claims import Claim, Support, worst
from pinneapple_check.card.stability import members, widest_spread
from pinneapple_check.config.values import Amount
from pinneapple_check.engine.checking import check_target
from pinneapple_check.engine.options import Selection
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.errors import CannotJudge, DeclarationError, PinneappleError, nearest
from pinneapple_check.expressions import Number
from pinneapple_check.metamorphic.domain import Domain, Input
from pinneapple_check.records import number
from pinneapple_check.rules.claims import APPLICABILITY
from pinneapple_check.targets.training import Training
from pinneapple_check.uncertainty.training_box import TrainingBox

SHELLS = (0.10, 0.25, 0.50)
SHIFTS = (0.10, 0.30)
COORDINATES = ("x", "y", "z", "t")
FEWEST_SAMPLES = 16

Ranges = Mapping[str, tuple[float, float]]
Finding = tuple[Support, str]


def varied(domain: Domain) -> dict[str, Input]:
    """The inputs that run over a range."""
    return {
        name: each
        for name, each in domain.inputs.items()
        if each.choices is None and each.samples is None and each.low < each.high
    }


def training_ranges(evaluation: Evaluation) -> Ranges:
    training = Training(evaluation.target)
    return training.box.ranges if training.is_declared else {}


def coverage(evaluation: Evaluation) -> Iterator[Claim]:
    """Whether the evidence reaches over the domain of use."""
    if evaluation.card.truth:
        support, evidence = assess(evaluation, evaluation.samples)
        yield Claim(
            "domain", APPLICABILITY, "Its accuracy was confirmed over the domain of use", support, evidence
        )
    trained, inputs = training_ranges(evaluation), varied(evaluation.target.domain)
    text = "The domain of use lies within the training range"
    if not trained or (unknown := [name for name in inputs if name not in trained]):
        evidence = f"train-range is not declared{' for ' + ', '.join(unknown) if trained else ''}"
        yield Claim("training-range", APPLICABILITY, text, Support.UNSUPPORTED, evidence)
        return
    used = evaluation.target.domain.inputs
    ends = {
        name: [each.low, each.high] for name, each in used.items() if name in trained and each.samples is None
    }
    excess = TrainingBox({name: trained[name] for name in ends}).excess_by_input(ends) if ends else {}
    if beyond := [name for name, shares in excess.items() if shares.any()]:
        evidence = f"it reaches beyond in {', '.join(beyond)}"
        yield Claim(
            "training-range", APPLICABILITY, text, Support.UNSUPPORTED, evidence, not evaluation.card.truth
        )
    else:
        yield Claim("training-range", APPLICABILITY, text, Support.INFERRED, "from the two declared ranges")


def assess(evaluation: Evaluation, samples: Columns) -> Finding:
    """The best that can be said of the model on these samples. Only the truth verifies it."""
    answers = evaluation.target.model(samples)
    if broken := [name for name, values in answers.items() if not np.isfinite(values).all()]:
        return Support.UNSUPPORTED, f"{', '.join(broken)} is not finite there"
    if evaluation.card.truth:
        errors = evaluation.errors(answers, evaluation.truth(samples))
        too_large = [each for each in errors if not each.check().passed]
        listed = ", ".join(
            f"{each.output} {amount(each.mean, each.accepted)}" for each in too_large or errors
        )
        if too_large:
            return Support.UNSUPPORTED, f"mean errors over the accepted ones: {listed}"
        return Support.VERIFIED, f"mean errors within the accepted ones: {listed}"
    if stacks := members(evaluation, "seeds" if evaluation.card.seeds else "ensemble", samples):
        spread, name = widest_spread(stacks)
        if 0 < spread <= evaluation.target.tolerance("ensemble"):
            return Support.INFERRED, f"no truth to compare with; members agree to {number(spread)} in {name}"
        return (
            Support.UNSUPPORTED,
            f"no truth to compare with; the members' spread is {number(spread)} in {name}",
        )
    return Support.UNSUPPORTED, "it answers with finite values, and nothing says that they are right"


def shells(evaluation: Evaluation) -> Iterator[Claim]:
    """From the inside out. A shell is never better than what it encloses."""
    domain, trained = evaluation.target.domain, training_ranges(evaluation)
    inputs = varied(domain)
    ranges = {name: trained.get(name, (each.low, each.high)) for name, each in inputs.items()}
    if not ranges:
        return
    box = TrainingBox(ranges, [name for name, each in inputs.items() if each.log])
    centre = "the training range" if trained else "the domain of use"
    bands = {f"{percent(a)[:-2]} to {percent(b)} beyond {centre}": (a, b) for a, b in pairwise((0, *SHELLS))}
    if any(ranges[name] != (each.low, each.high) for name, each in inputs.items()):
        bands = {"The whole training range": (-1.0, 0.0), **bands}
    best = Support.VERIFIED
    for text, (inner, outer) in bands.items():
        try:
            support, evidence = assess(evaluation, _shell(evaluation, box, inner, outer))
        except PinneappleError as error:
            support, evidence = Support.UNSUPPORTED, str(error)
        best = worst(best, support)
        evidence += "" if best is support else "; but a region inside this one has less support"
        yield Claim("shell", APPLICABILITY, text, best, evidence)
    yield Claim("shell", APPLICABILITY, "Further out", Support.UNSUPPORTED, "not examined")


def _shell(evaluation: Evaluation, box: TrainingBox, inner: float, outer: float) -> Columns:
    """Samples that lie over `inner` and up to `outer` beyond the box, as shares of its sides."""
    domain, grown = evaluation.target.domain, {}
    for name, (low, high) in box.ranges.items():
        if name in box.log:
            ends = low * (low / high) ** outer, high * (high / low) ** outer
        else:  # a length or a conductivity has no meaning at or below zero
            reach = outer * (high - low)
            floor = low * (1 - outer) if low >= 0 and low - reach <= 0 else -np.inf
            ends = max(low - reach, floor), high + reach
        grown[name] = domain.inputs[name]._replace(low=ends[0], high=ends[1], log=name in box.log)
    wider = Domain({**domain.inputs, **grown}, domain.conditions, domain.constants)
    samples = evaluation.draw(wider, "shell", f"{outer:g}")
    samples = take(samples, box.excess(samples) > inner)
    if rows_of(samples) < FEWEST_SAMPLES:
        raise CannotJudge("too few samples fall there: raise n-points, or widen the condition under where")
    return samples


def shifts(evaluation: Evaluation) -> Iterator[Claim]:
    """Each parameter in turn, moved both ways by a share of its value."""
    target = evaluation.target
    has_equation = bool(target.spec.physics or target.spec.equation)
    constants = [name for name, value in target.parameters.items() if has_equation and not np.ndim(value)]
    inputs = [name for name in varied(target.domain) if not (has_equation and name in COORDINATES)]
    for name in [*constants, *inputs] if evaluation.card.shift is None else evaluation.card.shift:
        if name not in (known := [*constants, *target.domain.inputs]):
            raise DeclarationError(f"card.shift: no input or parameter '{name}'; {nearest(name, known)}")
        for share in SHIFTS:
            try:
                support, evidence = (_shift_constant if name in constants else _shift_input)(
                    evaluation, name, share
                )
            except PinneappleError as error:
                support, evidence = Support.UNSUPPORTED, str(error)
            yield Claim("shift", APPLICABILITY, f"{name} shifted by ±{percent(share)}", support, evidence)


def _shift_input(evaluation: Evaluation, name: str, share: float) -> Finding:
    samples = evaluation.samples
    signs = np.resize([1, -1], rows_of(samples)).reshape(-1, *[1] * (samples[name].ndim - 1))
    shifted = {**samples, name: samples[name] * (1 + share * signs)}
    allowed = evaluation.target.domain.meets_where(shifted)
    if allowed.sum() < FEWEST_SAMPLES:
        raise CannotJudge("too few shifted samples meet the condition under where")
    shifted, before = take(shifted, allowed), take(evaluation.answers, allowed)
    support, evidence = assess(evaluation, shifted)
    after = evaluation.target.model(shifted)
    moves = (f"{key} {percent(rms(after[key] - old) / (rms(old) or 1.0))}" for key, old in before.items())
    return support, f"moves {', '.join(moves)}; {evidence}"


def _shift_constant(evaluation: Evaluation, name: str, share: float) -> Finding:
    """The model cannot know of the shift, so the question is whether it still solves the equation."""
    target, checks = evaluation.target, []
    for factor in (1 - share, 1 + share):
        value = Amount(Number(float(target.parameters[name]) * factor), target.spec.parameters[name].unit)
        spec = target.spec.model_copy(update={"parameters": {**target.spec.parameters, name: value}})
        declaration = replace(target.declaration, spec=spec)
        checks += check_target(declaration, make_plan(declaration, Selection(["PC302"]), target.seed)).checks
    if not checks:
        raise CannotJudge("no residual could be measured")
    decisive = max(checks, key=lambda check: (not check.passed, check.value or 0.0))
    return Support.VERIFIED if decisive.passed else Support.UNSUPPORTED, decisive.message
