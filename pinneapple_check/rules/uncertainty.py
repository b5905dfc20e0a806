"""PC603 to PC605: do ensemble members agree, and do observations bear out a model and its error bars?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.errors import CannotJudge, DeclarationError, PinneappleError, nearest
from pinneapple_check.records import Check, Curve, Figure, Status, judge, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.quantiles import coverages, crossings
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.arrays import Floats
    from pinneapple_check.targets.model import ModelTarget
    from pinneapple_check.targets.predictions import Observations
    from pinneapple_check.uncertainty.drift import Drift

_STATUS = {"ok": Status.PASS, "review": Status.WARN, "retrain": Status.FAIL}
_POINTS_DRAWN = 500


@rule(
    "PC603",
    "ensemble-disagrees",
    on=["model"],
    severity="warning",
    tolerances=["ensemble"],
    judges=["ensemble"],
    claim=claims.RuleClaim(claims.UNCERTAINTY, "The members of its ensemble agree", True, "seeds"),
)
def ensemble_disagrees(target: ModelTarget) -> Iterator[Check]:
    """The members of an ensemble give different answers.

    Detects: For each output, the root mean square of the members' standard deviation, over the output's
    scale: the smaller of its range and its root mean square. The members are the model and those in
    `ensemble`, at `n-points` samples of the domain.

    Assumes: Members that were trained independently. For a stochastic model, such as a network with
    dropout left on, list its own path as the other members.

    Cannot see: An error that all members share, or a disagreement in a small part of the domain.

    Method: The spread of a deep ensemble, after Lakshminarayanan, Pritzel and Blundell (2017).

    Fix: Add training data where the members differ most, train for longer, or narrow the domain.
    """
    if target.spec.ensemble:
        from pinneapple_check.targets.predictions import Ensemble

        ensemble = Ensemble(target)
        points = ensemble.usual_points()
        for name, members in ensemble.answers(points).items():
            yield spread_check(name, members, target.tolerance("ensemble"), points)


def spread_check(name: str, members: Floats, tolerance: float, points: Mapping[str, Floats]) -> Check:
    from pinneapple_check.uncertainty.ensembles import ensemble_spread

    if (broken := ~finite_rows(members)).any():
        return verdict(False, f"member {np.argmax(broken) + 1} gives NaN or Inf for {name}", subject=name)
    spread = ensemble_spread(members)
    place = np.unravel_index(np.argmax(spread.std), spread.std.shape)
    answers = members.reshape(len(members), -1)[:, np.argmax(spread.std)]
    check = judge(
        f"the relative spread of {name} over {len(members)} members",
        spread.relative,
        tolerance,
        detail=f"at worst they range from {answers.min():.6g} to {answers.max():.6g}",
        subject=name,
        evaluations=members.shape[0] * members.shape[1],
        evidence={"scale": spread.scale, "worst": float(spread.std.max()) / spread.scale},
    )
    where = {each: column[place[0]] for each, column in points.items()}
    worst = {"input": where, "output": {name: members[0][place[0]]}}
    return replace(check, counterexample=worst) if check.is_finding and where else check


@rule(
    "PC604",
    "drift",
    on=["model"],
    tolerances=["drift", "drift-retrain"],
    judges=["observations"],
    claim=claims.RuleClaim(claims.VALIDATION, "It agrees with observations", True),
)
def drift(target: ModelTarget) -> Iterator[Check]:
    """Observations have moved away from the model.

    Detects: For each measured output, an nRMSE (the error's root mean square over the observations'
    standard deviation) above `drift-retrain`, or over 10 % of the observed inputs outside the training
    range. It warns of an nRMSE above `drift`, a bias or too low a coverage by `std` (3 sigma), a trend in
    the error (p < 0.01), over 1 % of inputs out of range, and inputs distributed unlike `train-samples`
    (p < 0.01 for all together). A bias or trend under 0.2 % of the observed range is none.

    Assumes: Rows in the order taken, over a range that is wide against the noise of the measurement.

    Cannot see: Whether the model or the sensor is at fault, and a drift that the noise of a short series
    hides.

    Method: z-tests, the Mann-Kendall test, and Kolmogorov-Smirnov tests with Bonferroni's correction. Each
    counts autocorrelated rows as fewer independent ones, as for an AR(1) series.

    Fix: Check the sensors and the units. Then retrain with the recent observations.
    """
    if target.spec.observations is None:
        return
    from pinneapple_check.targets.predictions import Observations
    from pinneapple_check.uncertainty.drift import input_drift

    seen = Observations(target)
    yield from _each_output(seen, seen.outputs(), _output_drift)
    if (training := seen.training).is_declared:
        samples = training.sample_columns if training.has_samples else None
        found = input_drift(seen.inputs, samples, training.box.ranges)
        check = _drift_check(found, "the observed inputs", "they are like those of the training")
        yield replace(check, subject="inputs", location=target.locate("observations"))


@rule(
    "PC605",
    "miscalibrated-uncertainty",
    on=["model"],
    tolerances=["ece", "coverage"],
    judges=["std", "quantiles"],
    claim=claims.RuleClaim(claims.UNCERTAINTY, "Its error bars are calibrated", True, "calibration"),
)
def miscalibrated_uncertainty(target: ModelTarget) -> Iterator[Check]:
    """The predicted standard deviations or quantiles do not match the observed errors.

    Detects: For each output in `std`, a calibration error over `ece`: the mean distance between a quantile's
    level and the share of `observations` below that quantile. Also 90 % intervals whose coverage is off by
    more than `coverage`, either way. The value is the calibration error, unless only the coverage is off.
    What chance may explain in so few observations is not judged. For `quantiles`, a share of observations
    below one that is off its level by more than `coverage`. All these are warnings. An input at which
    two quantiles cross is an error, as no distribution has them.

    Assumes: For `std`, normal errors, and a standard deviation that includes the noise of the measurement.

    Cannot see: Error bars that are too wide in one region and too narrow in another, or too wide to be of
    use.

    Method: The probability integral transform (Gneiting, Balabdaoui and Raftery, 2007), whose distribution
    is uniform for a calibrated model.

    Fix: Remove any bias first. Then multiply the standard deviation by the factor in the message, or take
    intervals from `uncertainty.ConformalPredictor`. Sort the quantiles of each row.
    """
    if target.spec.quantiles:
        yield from crossings(target)
    for check in _calibrations(target):
        yield replace(check, status=Status.WARN) if check.is_finding and not check.rule else check


def _calibrations(target: ModelTarget) -> Iterator[Check]:
    yield from coverages(target)
    if target.spec.std and target.spec.observations is None:
        reason = "nothing was measured to test the error bars against: add observations"
        yield not_run(reason, subject="std", location=target.locate("std"))
    elif target.spec.std:
        from pinneapple_check.targets.predictions import Observations

        yield from _each_output(Observations(target), list(target.spec.std), _calibration)


def _each_output(
    seen: Observations, names: list[str], check: Callable[[Observations, str], Check]
) -> Iterator[Check]:
    for name in names:
        try:
            yield replace(check(seen, name), subject=name, evaluations=seen.table.rows)
        except PinneappleError as error:
            yield fault(seen.target, error, subject=name)


def _output_drift(seen: Observations, name: str) -> Check:
    from pinneapple_check.uncertainty.drift import DriftThresholds, assess_drift

    target, (observed, predicted, std) = seen.target, seen.compared(name)
    if not np.ptp(observed):
        raise CannotJudge(f"every observation of {name} is the same: observe it over the range of use")
    review, retrain = target.tolerance("drift"), target.tolerance("drift-retrain")
    found = assess_drift(predicted, observed, std=std, thresholds=DriftThresholds(review, retrain))
    size = found.signals["nrmse"].value
    quiet = f"nRMSE is {number(size)}, within the limit of {number(review)}, with no bias or trend"
    check = _drift_check(found, f"the observations of {name}", quiet)
    step = len(observed) // _POINTS_DRAWN + 1
    errors = Curve(
        "", list(range(1, len(observed) + 1, step)), _short((observed - predicted)[::step]), "dots"
    )
    figure = Figure(f"Error of {name} in the order taken", "observation", "observed - predicted", [errors])
    return replace(
        check,
        value=size,
        tolerance=retrain if found.action == "retrain" else review,
        location=target.locate("observations"),
        figure=figure if check.is_finding else None,
    )


def _drift_check(found: Drift, what: str, quiet: str) -> Check:
    evidence = {"action": found.action} | {name: signal.value for name, signal in found.signals.items()}
    first, *others = found.reasons or [quiet]
    call = {"ok": "show no drift", "review": "call for a review", "retrain": "call for retraining"}
    return Check(
        _STATUS[found.action], f"{what} {call[found.action]}: {first}", notes=others, evidence=evidence
    )


def _calibration(seen: Observations, name: str) -> Check:
    from pinneapple_check.uncertainty.calibration import CalibrationMetrics

    target = seen.target
    if name not in seen.predicted:
        raise DeclarationError(f"'{name}' is no output; {nearest(name, seen.predicted)}", ("std", name))
    observed, predicted, std = seen.compared(name)
    assert std is not None
    found = CalibrationMetrics(observed, predicted, std)
    held = f"its {found.nominal:.0%} intervals hold {found.coverage:.1%} of {len(observed):,} observations"
    detail = f"{held}, and the errors are {found.std_factor:.3g} times {target.spec.std[name]}"
    measures = {
        "ece": (f"the calibration error of {name}", found.ece, found.ece_noise),
        "coverage": (
            f"the coverage error of {name}",
            abs(found.coverage - found.nominal),
            found.coverage_noise,
        ),
    }
    checks = [
        judge(what, value, target.tolerance(key), noise=noise, detail=detail, remedy="add observations")
        for key, (what, value, noise) in measures.items()
    ]
    gravest = min(checks, key=lambda check: (Status.FAIL, Status.NOT_RUN, Status.PASS).index(check.status))
    levels, below = map(_short, found.curve)
    curves = [Curve("observed", levels, below), Curve("calibrated", [0, 1], [0, 1], "dashed")]
    return replace(
        gravest,
        location=target.locate("std", name),
        evidence=found.figures(),
        figure=Figure(f"Calibration of {name}", "level of the predicted quantile", "share below it", curves),
    )


def _short(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
