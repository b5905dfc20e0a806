import json
import math

import numpy as np
import pytest

from pinneapple_check.errors import UsageError
from pinneapple_check.records import (
    Check,
    Curve,
    Figure,
    Location,
    Report,
    Status,
    is_outweighed,
    judge,
    summarise,
)


@pytest.mark.parametrize(
    ("value", "noise", "status"),
    [
        (0.01, 0, "pass"),
        (0.2, 0.1, "fail"),
        (0.2, 0.3, "not_run"),
        (math.nan, 0, "not_run"),
        (math.inf, 0, "fail"),
    ],
)
def test_a_finding_needs_the_measure_above_tolerance_and_noise(value, noise, status):
    assert judge("residual", value, 0.05, noise=noise).status == status


@pytest.mark.parametrize(
    ("checks", "decision", "coverage", "score"),
    [
        ([("pass", 1), ("fail", 2)], "REJECT", 1, 1 / 3),
        ([("pass", 2)] * 9 + [("fail", 1)], "REVIEW", 1, 18 / 19),
        ([("pass", 1), ("not_run", 1)], "REVIEW", 0.5, 1),
        ([("pass", 1), ("warn", 1)], "REVIEW", 1, 0.75),
        ([("pass", 2), ("warn", 1)], "APPROVED", 1, 2.5 / 3),
        ([("pass", 1), ("warn", 0), ("warn", 0)], "APPROVED", 1, 1),
        ([], "REVIEW", 0, 0),
    ],
)
def test_decisions(checks, decision, coverage, score):
    summary = summarise(
        "t", "model", "t", [Check(Status(status), "", weight=weight) for status, weight in checks]
    )
    assert (summary.decision, summary.coverage, summary.score) == (decision, coverage, pytest.approx(score))


def test_a_report_is_strict_json_and_reads_back():
    check = Check(
        Status.FAIL,
        "broken",
        value=math.inf,
        location=Location("a.toml", 3),
        counterexample={"input": {"a": np.array([1.0, np.nan]), "n": np.int64(2)}},
        figure=Figure("title", "x", "y", [Curve("model", np.arange(2.0), [1.0, 2.0])]),
    )
    data = json.loads(json.dumps(Report.of([check]).to_json(), allow_nan=False))
    assert data["checks"][0]["value"] is None
    assert data["checks"][0]["counterexample"] == {"input": {"a": [1.0, None], "n": 2}}
    assert Report.from_json(data).to_json() == data
    with pytest.raises(UsageError, match="upgrade"):
        Report.from_json({**data, "schema_version": 2})


@pytest.mark.parametrize(
    ("error", "tolerance", "stands"), [(3e-6, 0.05, False), (3e-3, 0.05, True), (3e-6, 1e-6, True)]
)
def test_a_residual_gives_way_only_to_a_solution_far_closer_than_its_limit(error, tolerance, stands):
    assert is_outweighed(judge("the residual", 0.5, tolerance), error) != stands
