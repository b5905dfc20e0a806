"""The doors from Python. Each takes the configuration's keys as keywords, and gives a `Report`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.config import Declaration, Project
from pinneapple_check.config.document import CheckSpec, target_spec
from pinneapple_check.config.integrity import IntegritySpec
from pinneapple_check.engine.checking import check_target, conclude, make_target
from pinneapple_check.engine.jobs import Job, run_in_workers
from pinneapple_check.engine.options import Options, Selection
from pinneapple_check.engine.picking import PathLike, Picked
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.engine.run import for_reader, run_picked, summary_of
from pinneapple_check.records import Report
from pinneapple_check.rules import RULES
from pinneapple_check.schema import T, kebab, validate
from pinneapple_check.targets import Session

TRUST_TOLERANCES = {
    "bc": 0.02,
    "error": 0.05,
    "mass": 0.05,
    "energy": 0.05,
    "momentum": 0.05,
    "difference": 0.05,
}
TRUST_COVERAGE = 0.5


def run(
    config: PathLike | None = None,
    *,
    paths: Iterable[PathLike] | PathLike = (),
    targets: Iterable[str] | str = (),
    select: Iterable[str] | str | None = None,
    extend_select: Iterable[str] | str = (),
    ignore: Iterable[str] | str = (),
    seed: int | None = None,
    jobs: int | None = None,
    cache: bool = True,
    baseline: PathLike | bool = True,
    write_baseline: bool = False,
    shard: tuple[int, int] | None = None,
    scheduler: str | None = None,
    isolate: bool = True,
    no_code: bool = False,
    allow_empty: bool = False,
    provenance: bool = True,
    progress: Callable[[float, int], None] | None = None,
) -> Report:
    """Do what `pinneapple check` does. A bad argument or configuration raises `UsageError`.

    `baseline` is a file, or whether to use the configuration's own. Without `isolate`, targets run in
    this process, where a debugger can follow them and nothing stops a hang.
    """
    options = Options(
        Selection(
            None if select is None else _several(select), _several(extend_select), _several(ignore), no_code
        ),
        seed,
        jobs,
        cache,
        isolate,
        shard,
        scheduler,
        baseline if isinstance(baseline, bool) else Path(baseline),
        write_baseline,
        allow_empty,
        provenance,
        progress,
    )
    return run_picked(Picked(config, _several(paths), _several(targets)), options)


def check_model(model: Any, /, **keys: Any) -> Report:
    """Check a callable in this process, or what a `path` names in a worker."""
    return _check_one("model", {"path": model, **keys})


def check_result(result: Any, /, **keys: Any) -> Report:
    """Check a path, or a mapping of names to arrays with the coordinates among them."""
    if isinstance(result, str | os.PathLike):
        return _check_one("result", {"path": result, **keys})
    return _check_one("result", {"path": "arrays", **keys}, source=result)


def trust_card(result: Any, /, **keys: Any) -> Report:
    """`check_result` with the looser limits that suit one prediction of a surrogate, and without PC206."""
    keys = {kebab(key): value for key, value in keys.items()}
    ignored = keys.get("ignore") or []
    keys["ignore"] = [*([ignored] if isinstance(ignored, str) else ignored), "PC206"]
    own = {kebab(key): value for key, value in keys.pop("tolerances", {}).items()}
    return check_result(result, **{"min-coverage": TRUST_COVERAGE, **keys}, tolerances=TRUST_TOLERANCES | own)


def load_model(path: Any, /, **keys: Any) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """What `path` names, in this process, as a function from named columns to named columns."""
    target: Any = make_target(declare("model", {"path": path, **keys}))
    target.load()
    return lambda columns: target.model({name: np.asarray(column) for name, column in columns.items()})


def declare(kind: str, keys: Mapping[str, Any]) -> Declaration[Any]:
    """A target from keywords, among which may be those of `[check]` and `[integrity]`."""
    own = {kebab(key): value for key, value in keys.items() if value is not None}

    def take(table: type[T]) -> T:
        taken = {name: own.pop(name) for name in map(kebab, table.model_fields) if name in own}
        return validate(table, taken, rules=RULES)

    project = Project(Path.cwd(), None, take(CheckSpec), take(IntegritySpec))
    return Declaration(validate(target_spec(kind), own, rules=RULES), project, own)


def _check_one(kind: str, keys: Mapping[str, Any], source: Any = None) -> Report:
    declaration = declare(kind, keys)
    job = Job(declaration, make_plan(declaration))
    if job.runs_code and _is_plain_data(keys):
        ((_, (outcome, _)),) = run_in_workers([job], lambda index, share: None)
    else:
        outcome = check_target(declaration, job.plan, Session(source=source))
    checks, errors = conclude(declaration, job.plan, outcome, {})
    shown = [for_reader(check, declaration.spec.label) for check in checks]
    return Report(
        shown, [summary_of(declaration, checks)], errors=errors, fail_on=declaration.project.check.fail_on
    )


def _is_plain_data(value: Any) -> bool:
    """Whether a file could have said it, so that it can be sent to a worker."""
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | os.PathLike)


def _several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)
