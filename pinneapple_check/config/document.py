"""The tables of a configuration file."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from pinneapple_check.config.dataset import DatasetSpec
from pinneapple_check.config.integrity import IntegritySpec
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.config.result import ResultSpec
from pinneapple_check.config.study import StudySpec
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.config.values import PathText, Selector
from pinneapple_check.records.report import FAIL_ON, MIN_COVERAGE, MIN_SCORE
from pinneapple_check.schema import Several, Share, Table, one_of

FORMAT_VERSION = 1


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


class Document(Table):
    """The whole file, for its JSON Schema. Loading validates table by table, and so builds no unused one."""

    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    check: CheckSpec = Field(default_factory=CheckSpec)
    model: Several[ModelSpec] = ()
    result: Several[ResultSpec] = ()
    dataset: Several[DatasetSpec] = ()
    study: Several[StudySpec] = ()
    method: Several[MethodSpec] = ()
    integrity: IntegritySpec = Field(default_factory=IntegritySpec)


TARGET_TABLES: dict[str, type[TargetSpec]] = {
    spec.kind: spec for spec in (ModelSpec, ResultSpec, DatasetSpec, StudySpec)
}
