"""What the gates and the monitor share: a declaration, its rules, and the way to a `Report`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pinneapple_check.api import declare
from pinneapple_check.arrays import Floats
from pinneapple_check.callables.categories import encoded
from pinneapple_check.config import Declaration
from pinneapple_check.engine.checking import accounted, stamp
from pinneapple_check.engine.picking import Picked
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.engine.run import for_reader, summary_of
from pinneapple_check.errors import UsageError
from pinneapple_check.metamorphic.spec import InputSpec
from pinneapple_check.records import Check, Report
from pinneapple_check.rules import RULES
from pinneapple_check.schema import validate
from pinneapple_check.targets import Session
from pinneapple_check.targets.model import ModelTarget
from pinneapple_check.targets.training import Training
from pinneapple_check.uncertainty.training_box import by_name, columns_of

ConfigPath = str | os.PathLike[str] | None


def declared_in(config: ConfigPath, name: str | None, kinds: Sequence[str]) -> Declaration[Any]:
    """The target with this name or, without one, the only target of these kinds."""
    picked = Picked(config, names=[name] if name else ()).declarations
    found = [each for each in picked if each.spec.kind in kinds and not each.discovered]
    tables = " or ".join(f"[[{kind}]]" for kind in kinds)
    if not found:
        raise UsageError(f"the configuration has no {tables}" + (f" named '{name}'" if name else ": add one"))
    if len(found) > 1:
        raise UsageError(f"say which {tables} is meant: {', '.join(each.spec.label for each in found)}")
    return found[0]


def report_on(declaration: Declaration[Any], checks: Sequence[Check], errors: Sequence[str] = ()) -> Report:
    shown = [for_reader(check, declaration.spec.label) for check in checks]
    summary, level = summary_of(declaration, checks), declaration.project.check.fail_on
    return Report(shown, [summary], errors=errors, fail_on=level)


class GatedModel:
    """A model in this process, with the rules that its declaration selects."""

    def __init__(self, model: Any, keys: Mapping[str, Any]) -> None:
        """`model` is what `path` takes, a whole entry as a mapping, or a declaration."""
        entry = model if isinstance(model, Mapping) and "path" in model else {"path": model}
        declaration = model if isinstance(model, Declaration) else declare("model", {**entry, **keys})
        spec = declaration.spec
        if not spec.domain and spec.train_range.keys() >= set(spec.inputs):
            declaration = _with_domain(declaration, spec.train_range)
        self._domain_is_fitted = False
        self._open(declaration)

    def _open(self, declaration: Declaration[Any]) -> None:
        self.plan = make_plan(declaration)
        self.target = ModelTarget(declaration, Session(self.plan.seed, self.plan.rules))
        self.target.resident = True
        self.training, self.inputs = Training(self.target), self.target.inputs

    def load(self) -> None:
        """A model file may name its own inputs, and so may the training samples."""
        self.target.load()
        self.training = training = Training(self.target)
        self.inputs = self.target.inputs or tuple(training.sample_columns if training.has_samples else ())
        if self._lacks_domain and training.has_samples:
            self.differentiate_within(training.box.ranges)

    @property
    def _lacks_domain(self) -> bool:
        spec = self.target.spec
        return bool(spec.physics or spec.equation) and (not self.training.domain or self._domain_is_fitted)

    def differentiate_within(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """A residual needs a domain. Where none is declared, the training range stands in."""
        if self._lacks_domain:
            self._domain_is_fitted = True
            texts = {name: {"choices": names} for name, names in self.target.categories.items()}
            self._open(_with_domain(self.target.declaration, {**ranges, **texts}))
            self.target.load()

    def columns(self, points: Any) -> dict[str, Floats]:
        """From a mapping, a data frame, a list of records, or a matrix in the order of `inputs`."""
        points = by_name(points, self.inputs)
        if not (names := self.inputs or list(points)):
            raise UsageError("the points are empty: give a value for each input")
        fixed = {name: value for name in names if (value := self.training.fixed(name)) is not None}
        known = self.target.categories
        coded = {name: encoded(points[name], known[name]) for name in known.keys() & points.keys()}
        return columns_of({**fixed, **points, **coded}, names)

    def runs(self, rule: str) -> bool:
        return rule in self.plan.rules

    def report(self, judged: Iterable[tuple[str, Check]]) -> Report:
        """Of each check with the id of its rule."""
        checks = [
            stamp(self.target.attributed(check), check.rule or rule, self.target, self.plan)
            for rule, check in judged
        ]
        # What a gate was fitted to, or is handed with a call, is evidence like a declared key.
        checks = [
            replace(check, decisive=bool(RULES[check.rule].judges))
            for check in accounted(self.target, self.plan, checks)
        ]
        return report_on(self.target.declaration, checks)


def _with_domain(declaration: Declaration[Any], ranges: Mapping[str, Any]) -> Declaration[Any]:
    domain = {name: validate(InputSpec, ends) for name, ends in ranges.items()}
    return replace(declaration, spec=declaration.spec.model_copy(update={"domain": domain}))
