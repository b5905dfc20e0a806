"""The rules of stored fields, on a stream of results."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from pinneapple_check.api import declare
from pinneapple_check.arrays import count, numbers, positive
from pinneapple_check.config import Declaration
from pinneapple_check.config.result import ResultSpec
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.config.values import Amount
from pinneapple_check.engine.checking import Outcome, check_target, stamp
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.errors import DeclarationError, UsageError
from pinneapple_check.expressions import Number
from pinneapple_check.fields.geometry import AXES
from pinneapple_check.records import Check, Report, Status, not_run, number
from pinneapple_check.rules import RULES
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.queries import box_check
from pinneapple_check.schema import kebab
from pinneapple_check.targets import Session, Target
from pinneapple_check.trust.equalities import as_constraints
from pinneapple_check.trust.gated import ConfigPath, declared_in, report_on
from pinneapple_check.uncertainty.training_box import TrainingBox
from pinneapple_check.units import unit

log = logging.getLogger("pinneapple_check.trust")

_ABOUT_THE_FILE = {"path", "reference", "sha256", "method", "history", "card", "queries", "time", "region"}
_ROUND_OFF = 1e-6
"""A baseline under this is round-off, which triples for no reason."""


class Reading(NamedTuple):
    """What the monitor made of one case."""

    case: int
    """Counted from 1."""
    report: Report
    alarms: list[Check]
    """Those that hold now, new or not. The message begins with the reason."""


class PhysicsValidityMonitor:
    """Checks each result of a stream, and tells a passing failure from one that needs a person.

    `keys` are those of a `[[result]]`: `physics` or `equation` for the residual and the balances,
    `integrals`, `bounds`, `bc`, and `train_range` for the envelope. `constitutive` and `invariants` are
    equalities, such as "p = rho*R*T", that hold within `rel_tol` of their right side plus `abs_tol`.

    Each failure is logged as a warning. An alarm is logged as an error and passed to `on_alarm`, once when it
    begins: for a critical failure, for one in `persistence` cases in a row, and for a residual whose mean
    over `window` cases reaches `drift_factor` times `baseline`, by default the mean of its first window.

    Memory does not grow with the stream.
    """

    def __init__(
        self,
        *,
        on_alarm: Callable[[Check], object] | None = None,
        persistence: int = 3,
        window: int = 10,
        drift_factor: float = 3.0,
        baseline: float | None = None,
        constitutive: Iterable[str | Mapping[str, Any]] | str = (),
        invariants: Iterable[str | Mapping[str, Any]] | str = (),
        rel_tol: float = 1e-2,
        abs_tol: float = 0.0,
        **keys: Any,
    ) -> None:
        self.on_alarm = on_alarm
        self.persistence, self.window = count("persistence", persistence), count("window", window)
        self.drift_factor = float(positive("drift_factor", drift_factor))
        self.baseline = None if baseline is None else float(positive("baseline", baseline))
        declaration = declare("result", {"path": "stream", **keys})
        spec = declaration.spec
        equalities = as_constraints([constitutive, invariants], rel_tol, abs_tol)
        self._subjects = {str(condition): text for text, condition in equalities.items()}
        update = {
            "constraints": (*spec.constraints, *equalities.values()),
            "integrals": tuple(
                each.model_copy(update={"abs": each.abs or abs_tol}) for each in spec.integrals
            ),
        }
        self._declaration = replace(declaration, spec=spec.model_copy(update=update))
        self._plan = make_plan(self._declaration)
        self._envelope = TrainingBox(spec.train_range) if spec.train_range else None
        self._lock = threading.Lock()
        self.reset()

    @classmethod
    def from_config(cls, config: ConfigPath = None, name: str | None = None, **options: Any) -> Self:
        """With what a `[[result]]` or `[[model]]` declares about its fields. `options` add to it."""
        source = declared_in(config, name, ["result", "model"])
        known = (
            ResultSpec.model_fields
            if source.spec.kind == "result"
            else [*TargetSpec.model_fields, "train_range"]
        )
        shared = set(map(kebab, known)) - _ABOUT_THE_FILE
        keys = {kebab(key).replace("-", "_"): v for key, v in source.keys.items() if kebab(key) in shared}
        if "model-residual" in (tolerances := source.spec.tolerances) and source.spec.kind == "model":
            keys["tolerances"] = {"residual": tolerances["model-residual"], **tolerances}
        monitor = cls(**{**keys, "name": source.spec.label, **options})
        monitor._declaration = replace(
            monitor._declaration, project=source.project, positions=source.positions
        )
        if not options.keys() & {"select", "extend_select", "severity"}:
            monitor._plan = make_plan(monitor._declaration)
        return monitor

    def reset(self) -> None:
        """Forget the stream, as after retraining."""
        with self._lock:
            self.cases = 0
            self._first: dict[str, Any] = {}
            self._streaks: dict[tuple[str, str], int] = {}
            self._alarmed: set[tuple[str, str]] = set()
            self._recent: dict[str, deque[float]] = {}
            self._baselines: dict[str, float] = {}

    def observe(self, case: Mapping[str, Any], inputs: Mapping[str, Any] | None = None) -> Reading:
        """`case` holds fields and coordinates by name, and `inputs` what it was made from.

        An input that is one number serves as a parameter. The envelope looks in both.
        """
        if not hasattr(case, "keys"):
            raise UsageError("a case is a mapping of names to arrays, with the coordinates among them")
        declaration = self._with_parameters(inputs or {})
        rules = tuple(id for id in self._plan.rules if RULES[id].per_sample)
        checks, errors = check_target(
            declaration, self._plan._replace(rules=rules), Session(source=case, quick=True)
        )
        if declaration.spec.conserved and "PC105" in rules and not np.ndim(case.get("t", 0)):
            totals = self._since_first(declaration, case)
            checks = [*(check for check in checks if check.rule != "PC105"), *totals.checks]
            errors += totals.errors
        checks = [
            replace(check, subject=self._subjects.get(check.subject, check.subject)) for check in checks
        ]
        if self._envelope and "PC601" in self._plan.rules:
            checks.append(self._in_envelope(self._envelope, {**case, **(inputs or {})}))
        report = report_on(self._declaration, checks, errors)
        with self._lock:
            self.cases += 1
            alarms = {(each.rule, each.subject): each for each in self._alarms(report.checks)}
            begun = [alarm for key, alarm in alarms.items() if key not in self._alarmed]
            self._alarmed, reading = set(alarms), Reading(self.cases, report, list(alarms.values()))
        self._announce(reading, begun)
        return reading

    def _with_parameters(self, inputs: Mapping[str, Any]) -> Declaration[Any]:
        spec, given = self._declaration.spec, {}
        for name, value in inputs.items():
            if isinstance(value, Real):
                text = spec.units.get(name)
                given[name] = Amount(Number(float(unit(text).to_si(value) if text else value)), text)
        return replace(
            self._declaration, spec=spec.model_copy(update={"parameters": spec.parameters | given})
        )

    def _since_first(self, declaration: Declaration[Any], case: Mapping[str, Any]) -> Outcome:
        """PC105 on a series of two frames: the first case of the stream, and this one."""
        fields = {name: np.array(each) for name, each in case.items() if name not in AXES and np.ndim(each)}
        with self._lock:
            first = self._first = self._first or fields
        if any(name not in first or first[name].shape != each.shape for name, each in fields.items()):
            changed = not_run("the fields are not shaped like those of the first case; call reset()")
            return Outcome([stamp(changed, "PC105", Target(declaration, Session()), self._plan)], [])
        frames = {name: np.stack([first[name], each]) for name, each in fields.items()}
        series = {**case, **frames, "t": np.array([0.0, self.cases + 1])}
        axes = declaration.spec.axes and ("t", *declaration.spec.axes)
        declaration = replace(declaration, spec=declaration.spec.model_copy(update={"axes": axes}))
        outcome = check_target(declaration, self._plan._replace(rules=("PC105",)), Session(source=series))
        return outcome._replace(checks=[check for check in outcome.checks if check.rule == "PC105"])

    def _in_envelope(self, box: TrainingBox, values: Mapping[str, Any]) -> Check:
        target = Target(self._declaration, Session())
        try:
            if missing := box.ranges.keys() - values.keys():
                raise UsageError(f"'{min(missing)}' is neither in the case nor among its inputs: pass it")
            check = box_check(box, {name: numbers(name, values[name])[None] for name in box.ranges})
        except UsageError as error:
            check = fault(target, DeclarationError(str(error), ("train-range",)))
        return stamp(check, check.rule or "PC601", target, self._plan)

    def _alarms(self, checks: Sequence[Check]) -> Iterator[Check]:
        """The gravest reason comes last."""
        for check in checks:
            if check.rule == "PC301" and (reason := self._drift(check)):
                yield replace(check, status=Status.FAIL, message=f"{reason}: {check.message}")
        failed = {(check.rule, check.subject): check for check in checks if check.status is Status.FAIL}
        self._streaks = {key: self._streaks.get(key, 0) + 1 for key in failed}
        for key, check in failed.items():
            if check.critical:
                yield replace(check, message=f"a critical check failed: {check.message}")
            elif self._streaks[key] >= self.persistence:
                yield replace(
                    check, message=f"failed in {self._streaks[key]} cases in a row: {check.message}"
                )

    def _drift(self, residual: Check) -> str | None:
        recent = self._recent.setdefault(residual.subject, deque(maxlen=self.window))
        if residual.value is not None and residual.status is not Status.NOT_RUN:
            recent.append(residual.value)
        if len(recent) < self.window:
            return None
        mean = fmean(recent)
        baseline = self._baselines.setdefault(residual.subject, self.baseline or max(mean, _ROUND_OFF))
        if mean < self.drift_factor * baseline:
            return None
        return f"the moving average is {mean / baseline:.1f} times its baseline of {number(baseline)}"

    def _announce(self, reading: Reading, begun: Sequence[Check]) -> None:
        for error in reading.report.errors:
            log.error("case %d: %s", reading.case, error)
        for check in reading.report.findings:
            log.warning("case %d: %s %s", reading.case, check.rule, check.message)
        for alarm in begun:
            log.error("case %d: alarm: %s %s", reading.case, alarm.rule, alarm.message)
            if self.on_alarm:
                self.on_alarm(alarm)
