"""Splitting a run over machines, and joining their reports."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pinneapple_check.errors import UsageError
from pinneapple_check.files import decode
from pinneapple_check.records import Check, Report


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 2/4, not '{text}'")
    return int(match[1]), int(match[2])


def read_report(path: Path) -> Report:
    try:
        return Report.from_json(json.loads(decode(path.read_bytes())))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path} is not a whole report: write it with pinneapple check --json") from None


def merge(reports: Sequence[Report]) -> Report:
    """The report that one machine would have given."""
    ordered = sorted(reports, key=lambda report: report.shard or (1, 1))
    _require_one_whole_run(ordered)
    _require_same_inputs(ordered)
    checks: dict[str, list[Check]] = defaultdict(list)
    provenance: dict[str, Any] = {}
    for report in ordered:
        for check in report.checks:
            checks[check.target].append(check)
        for key, value in report.provenance.items():
            provenance[key] = {**provenance.get(key, {}), **value} if isinstance(value, dict) else value
    provenance.pop("other_shards", None)
    # Targets were dealt out in turn.
    targets = [each for turn in zip_longest(*(report.targets for report in ordered)) for each in turn if each]
    return Report(
        [check for target in targets for check in checks[target.name]],
        targets,
        list(dict.fromkeys(notice for report in ordered for notice in report.notices)),
        [error for report in ordered for error in report.errors],
        provenance,
        fail_on=ordered[0].fail_on,
        empty=ordered[0].empty,
    )


def _require_same_inputs(reports: Sequence[Report]) -> None:
    """What one shard judged must be what every other shard read, or had beside it."""
    judged: dict[str, tuple[int, str]] = {}
    for index, report in enumerate(reports, 1):
        judged |= {name: (index, digest) for name, digest in report.provenance.get("inputs", {}).items()}
    for index, report in enumerate(reports, 1):
        seen = {**report.provenance.get("other_shards", {}), **report.provenance.get("inputs", {})}
        for name in sorted(seen.keys() & judged.keys()):
            other, digest = judged[name]
            if digest != seen[name]:
                raise UsageError(
                    f"shards {index} and {other} saw different contents of {name}: "
                    "run every shard on the same files, and merge again"
                )
    if len({report.provenance.get("versions", {}).get("pinneapple-check") for report in reports}) > 1:
        raise UsageError("these reports are of different versions of pinneapple-check: run all with one")


def _require_one_whole_run(reports: Sequence[Report]) -> None:
    shards = [report.shard or (1, 1) for report in reports]
    count = shards[0][1]
    if (
        len(
            {
                (total, report.provenance.get("run"))
                for (_, total), report in zip(shards, reports, strict=True)
            }
        )
        > 1
    ):
        raise UsageError(
            "these reports are of different runs: give every shard the same N, targets and options"
        )
    indices = [index for index, _ in shards]
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in indices]:
        raise UsageError(f"the report of shard {', '.join(missing[:10])} is missing: run it, and merge again")
    if len(indices) > count:
        twice = next(index for index in indices if indices.count(index) > 1)
        raise UsageError(f"shard {twice}/{count} is given twice: give each once")
