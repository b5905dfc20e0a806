"""The tables of a configuration file."""

from __future__ import annotations

from importlib import import_module
from typing import Annotated

from pinneapple_check.config.target import TargetSpec
from pinneapple_check.config.values import PathText, Selector
from pinneapple_check.records.report import FAIL_ON, MIN_COVERAGE, MIN_SCORE
from pinneapple_check.schema import Several, Share, Table, one_of

FORMAT_VERSION = 1
TARGET_TABLES = ("model", "result", "dataset", "study")
TOP_LEVEL = ("version", "check", *TARGET_TABLES, "method", "integrity")


class CheckSpec(Table):
    select: Several[Selector] = ("ALL",)
    extend_select: Several[Selector] = ()
    ignore: Several[Selector] = ()
    fail_on: Annotated[str, one_of(*FAIL_ON)] = "error"
    severity: dict[Selector, Annotated[str, one_of("error", "warning")]] = {}
    exclude: Several[PathText] = ()
    baseline: PathText = ".pinneapple-baseline.json"
    seed: int = 0
    min_coverage: Share = MIN_COVERAGE
    min_score: Share = MIN_SCORE


class MethodSpec(Table):
    id: str
    status: Annotated[str, one_of("validated", "experimental", "untested")] = "untested"
    evidence: Several[str] = ()


def target_spec(kind: str) -> type[TargetSpec]:
    """Imported on first use, so that a run pays only for the tables that it has."""
    spec: type[TargetSpec] = getattr(import_module(f"{__package__}.{kind}"), f"{kind.title()}Spec")
    return spec
