"""The inputs at which a model breaks something, as CSV to be labelled and trained on."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pinneapple_check.records import Check, Report

LAST_COLUMN = "breaks"


def table(report: Report) -> str:
    """Each input comes once for each model. A field's entries are the columns `a_0`, `a_1` and so on."""
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for check in (check for check in report.checks if check.is_finding):
        for sample in _samples(check):
            cells = {_inert(name): _inert(value) for name, value in _cells(sample)}
            origin = _inert(f"{check.target}: {check.rule} {check.subject}")
            rows.setdefault((check.target, *cells.items()), {**cells, LAST_COLUMN: origin})
    names = dict.fromkeys(name for row in rows.values() for name in row if name != LAST_COLUMN)
    writer = csv.DictWriter(text := io.StringIO(), [*names, LAST_COLUMN], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows.values())
    return text.getvalue()


def _samples(check: Check) -> Iterator[Mapping[str, Any]]:
    """A row of the model's own training table is nothing new to train on."""
    if check.rule in ("PC607", "PC608") or not (source := (check.counterexample or {}).get("input")):
        return
    assert check.counterexample
    yield source
    if follow_up := check.counterexample.get("follow_up"):
        yield {**source, **follow_up}
    failing = check.evidence.get("failing", {})
    yield from (dict(zip(failing, row, strict=True)) for row in zip(*failing.values(), strict=True))


def _cells(sample: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in sample.items():
        if isinstance(value, list):
            yield from ((f"{name}_{at}", entry) for at, entry in enumerate(np.ravel(value).tolist()))
        elif not isinstance(value, Mapping):  # a field too large for the report
            yield name, value


def _inert(value: Any) -> Any:
    """A spreadsheet would run such text as a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )
