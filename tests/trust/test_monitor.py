import gc
import logging
import sys
import tracemalloc

import numpy as np
import pytest

from pinneapple_check import UsageError
from pinneapple_check.trust import PhysicsValidityMonitor
from tests.support import checks_of, fired, the_check

X = np.linspace(0, 1, 41)
ROD = {"equation": "-lap(u) = 2", "bc": {"x=min": {"u": 0}, "x=max": {"u": 0}}}


def rod(factor=1.0, offset=0.0):
    return {"x": X, "u": factor * X * (1 - X) + offset}


def watched(cases, **keys):
    """The number of each case at which an alarm began, with the alarm."""
    alarms = []
    monitor = PhysicsValidityMonitor(on_alarm=lambda alarm: alarms.append((monitor.cases, alarm)), **keys)
    for case in cases:
        assert not monitor.observe(case).report.errors
    return alarms


def test_a_correct_stream_with_homogeneous_boundary_values_is_quiet(caplog):
    assert not watched([rod(1 + 1e-12 * (n > 10)) for n in range(25)], **ROD)
    assert not caplog.records
    report = PhysicsValidityMonitor(bc=ROD["bc"]).observe(rod(0)).report
    assert report.decision == "APPROVED"


def test_a_critical_failure_is_an_alarm_at_once_and_once(caplog):
    ((case, alarm),) = watched([rod(), rod(2), rod(2), rod()], **ROD)
    assert (case, alarm.rule) == (2, "PC301")
    assert [record.levelno for record in caplog.records] == [logging.WARNING, logging.ERROR, logging.WARNING]
    assert watched([rod(np.nan)])[0][1].rule == "PC403"


def test_another_failure_must_persist():
    good, bad = rod(), rod(5)
    alarms = watched([bad, bad, good, bad, bad, bad, bad, good, bad, bad, bad], bounds={"u": (0, 1)})
    assert [case for case, _ in alarms] == [6, 11]
    assert alarms[0][1].message.startswith("failed in 3 cases in a row")


def test_a_slow_drift_is_an_alarm_before_the_residual_fails(caplog):
    ((case, alarm),) = watched([rod(1.004 + 0.001 * max(n - 10, 0)) for n in range(40)], **ROD)
    assert case == 24
    assert "times its baseline" in alarm.message
    assert alarm.value < alarm.tolerance
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    assert watched([rod(1.02)] * 2, baseline=1e-3, window=2, **ROD)


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"integrals": [{"of": "u", "equals": 1 / 6}]}, "PC106"),
        ({"integrals": [{"of": "u - x*(1 - x)", "equals": 0}], "abs_tol": 1e-3}, "PC106"),
        ({"bc": ROD["bc"]}, "PC201"),
        ({"constitutive": "u = k*x*(1 - x)", "parameters": {"k": 1}, "abs_tol": 1e-9}, "PC405"),
        ({"invariants": [{"holds": "min(u) = 0", "abs_tol": 1e-9}]}, "PC405"),
        ({"train_range": {"u": (0, 0.3)}}, "PC601"),
    ],
)
def test_each_kind_of_check_passes_and_fails(keys, rule):
    monitor = PhysicsValidityMonitor(**keys)
    assert monitor.observe(rod(offset=1e-12)).report.decision == "APPROVED"
    assert fired(monitor.observe(rod(offset=0.1)).report) == {rule}


@pytest.mark.parametrize("axes", [None, ["x"]])
def test_a_conserved_total_is_held_to_that_of_the_first_case(axes):
    monitor = PhysicsValidityMonitor(conserved=["u"], axes=axes)
    waves = [
        {"x": X, "u": level + np.cos(2 * np.pi * (X - shift))}
        for shift, level in ((0, 2), (0.3, 2), (0.6, 2.1))
    ]
    statuses = [the_check(monitor.observe(case).report, "PC105").status for case in waves]
    assert statuses == ["pass", "pass", "fail"]
    assert the_check(monitor.observe({"x": X[::2], "u": X[::2]}).report, "PC105").status == "not_run"


def test_a_case_may_be_plain_numbers():
    monitor = PhysicsValidityMonitor(constitutive="p = rho*287*T", train_range={"Ma": (0, 0.3)})
    state = {"p": 101_325, "rho": 1.2, "T": 294}
    assert monitor.observe(state, {"Ma": 0.1}).report.decision == "APPROVED"
    report = monitor.observe({**state, "T": 350}, {"Ma": 0.5}).report
    assert fired(report) == {"PC405", "PC601"}
    assert the_check(report, "PC405").subject == "p = rho*287*T"
    assert "'Ma' is neither" in the_check(monitor.observe(state).report, "PC003").message


def test_what_was_declared_for_a_model_guards_its_fields(project):
    project.write(
        "pinneapple.toml",
        """
        [check]
        ignore = ["PC403"]
        [[model]]
        path = "never_imported.py:predict"
        domain = { x = [0, 1] }
        equation = "-lap(u) = 2"
        tolerances = { model-residual = 0.2 }
        """,
    )
    monitor = PhysicsValidityMonitor.from_config(persistence=1)
    report = monitor.observe(rod(1.3)).report
    check = the_check(report, "PC301")
    assert not checks_of(report, "PC403")
    assert (check.rule, check.status, str(check.location)) == ("PC301", "pass", "pinneapple.toml:6")
    assert monitor.observe(rod(2)).alarms


def test_memory_does_not_grow():
    monitor = PhysicsValidityMonitor(equation="-lap(u) = q")

    def held_after(cases):
        for _ in range(cases):
            q = 2 + monitor.cases
            assert monitor.observe(rod(0.51 * q), {"q": q}).report.passed
        gc.collect()
        sys._clear_type_cache()  # it holds up to 4096 attribute names
        return tracemalloc.get_traced_memory()[0]

    held_after(2)
    tracemalloc.start()
    try:
        assert -held_after(5) + held_after(25) < 10_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"invariants": "a - b = 0"}, "give abs_tol"),
        ({"invariants": "a <= b"}, "expected an equality"),
        ({"constitutive": "p = rho*"}, "expected a number"),
        ({"persistence": 0}, "1 or more"),
        ({"bound": {}}, "did you mean 'bounds'"),
    ],
)
def test_bad_arguments(keys, message):
    with pytest.raises(UsageError, match=message):
        PhysicsValidityMonitor(**keys)
