import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pinneapple_check import PinneappleError, UsageError, check_model, trust_card
from pinneapple_check.metamorphic import box_sampler
from pinneapple_check.trust import PhysicsValidityMonitor, QueryGate, TrustGate
from tests.support import ROOT, fired, the_check

RANDOM = np.random.default_rng(0)
UNIT = RANDOM.random((1500, 2))
UNIT = UNIT[np.hypot(*(UNIT - 0.5).T) > 0.2]
BOX = {"a": (0, 1), "b": (0, 1)}
WALL = """
    import os
    def wall(a, b):
        import helper
        return {"T": helper.AMBIENT + 100 * a * b, "here": len(os.getcwd()) + 0 * a}
"""


@pytest.fixture(autouse=True)
def _own_imports(monkeypatch):
    """A gate leaves its model's folder and modules in place."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    for name in ("wall", "rod", "gate_test_helper"):
        sys.modules.pop(name, None)


def wall(a, b):
    return {"T": 300 + 100 * a * b}


def off(change):
    return lambda a, b: {"T": wall(a, b)["T"] + change(a, b)}


def harmonic(x, y):
    """Solves lap(u) = 0, except where x > 0.8."""
    return {"u": np.exp(x) * np.sin(y) + 30 * np.maximum(x - 0.8, 0) ** 3}


def test_each_row_gets_the_worst_status_of_its_checks():
    gate = QueryGate(wall, train_range=BOX, train_samples=dict(zip("ab", UNIT.T, strict=True)))
    answer = gate(a=[0.1, 0.5, 3, np.nan], b=0.5)
    assert answer.statuses.tolist() == ["pass", "warn", "fail", "fail"]
    assert answer.outputs["T"][:3] == pytest.approx([305, 325, 450])
    assert (answer.status, fired(answer.report)) == ("fail", {"PC601", "PC602"})
    assert answer.explain(0).decision == "APPROVED"
    assert fired(answer.explain(1)) == {"PC602"}
    assert "the query has a = 3" in answer.explain(2).summary()
    assert gate([0.1, 0.5]).status == gate({"b": 0.5, "a": 0.1, "id": "x7"}).status == "pass"


def test_impossible_and_non_finite_answers_fail():
    gate = QueryGate(lambda a: {"T": 100 * np.log(a)}, domain={"a": (-1, 9)}, units={"T": "degC"})
    answer = gate(a=[2, 0.5, 0.01, -1])
    assert [fired(answer.explain(row)) for row in range(4)] == [set(), set(), {"PC402"}, {"PC403"}]
    assert answer.statuses.tolist() == ["pass", "pass", "fail", "fail"]
    assert answer.report.decision == "REJECT"
    assert QueryGate(wall)(a=np.nan, b=1).status == "fail"


def test_design_constraints_are_reported_and_never_judged():
    answer = QueryGate(wall, domain=BOX, constraints=["T < 350"], bounds={"T": (310, 400)})(a=[0, 1], b=1)
    met = {text: rows.tolist() for text, rows in answer.constraints.items()}
    assert met == {"T < 350": [True, False], "310 <= T <= 400": [False, True]}
    assert (answer.status, answer.report.decision) == ("pass", "APPROVED")
    with pytest.raises(PinneappleError, match="did you mean 'T'"):
        QueryGate(wall, domain=BOX, constraints=["t < 350"])(a=0, b=0)


def test_select_and_severity_apply():
    assert QueryGate(wall, train_range=BOX, ignore=["PC6"])(a=2, b=0).status == "pass"
    assert QueryGate(wall, train_range=BOX, severity={"PC601": "warning"})(a=2, b=0).status == "warn"


def test_a_query_out_of_range_on_which_the_model_raises_spoils_no_other():
    def strict(a):
        if (a > 0.9).any():
            raise ValueError("too large")
        return {"y": a}

    gate = QueryGate(strict, train_range={"a": (0, 1)})
    answer = gate(a=[0.5, 2])
    assert (answer.statuses.tolist(), answer.outputs["y"][0]) == (["pass", "fail"], 0.5)
    assert gate(a=2).status == "fail"
    with pytest.raises(PinneappleError, match="too large"):
        gate(a=[0.95, 2])


def test_members_are_held_to_their_usual_disagreement_and_a_noise_floor():
    held_out = RANDOM.random((300, 2)) * [0.9, 1]

    def statuses(usual, local):
        member = off(lambda a, b: usual * np.sin(40 * b) + local * (a > 0.95))
        gate = QueryGate(wall, domain=BOX, ensemble=[member], held_out=held_out)
        return gate(a=[0.5, 0.99], b=0.2).statuses.tolist()

    assert statuses(usual=1, local=4) == ["pass", "warn"]
    assert statuses(usual=5, local=4) == ["pass", "pass"]
    assert statuses(usual=1e-6, local=0.2) == ["pass", "pass"]
    assert statuses(usual=1e-6, local=0.3) == ["pass", "warn"]
    assert statuses(usual=50, local=0) == ["warn", "warn"]


def test_the_residual_is_judged_at_each_query():
    gate = QueryGate(harmonic, domain={"x": (0, 1), "y": (0, 1)}, equation="lap(u) = 0")
    answer = gate(x=[0.3, 0, 0.3, 0.92, 5], y=[0.5, 0.5, 1e-9, 0.5, 0.5])
    assert answer.statuses.tolist() == ["pass", "pass", "pass", "fail", "fail"]
    assert "for query 4" in the_check(answer.report, "PC302").message
    assert the_check(answer.explain(4), "PC302").status == "not_run"
    assert the_check(gate(x=0.3, y=0.5).report, "PC302").passed


def test_threads_share_a_gate_from_a_configuration(project):
    project.write("model/wall.py", WALL.replace("helper", "gate_test_helper"))
    project.write("model/gate_test_helper.py", "AMBIENT = 300")
    config = project.write(
        "model/pinneapple.toml", '[[model]]\npath = "wall.py:wall"\ntrain-range = { a = [0, 1], b = [0, 1] }'
    )
    gate, batches = QueryGate.from_config(config), 1.2 * RANDOM.random((64, 200, 2))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(gate, batches))
    for batch, answer in zip(batches, answers, strict=True):
        assert ((answer.statuses == "fail") == (batch > 1).any(axis=1)).all()
        assert answer.outputs["T"] == pytest.approx(300 + 100 * batch.prod(axis=1))
        assert answer.outputs["here"][0] == len(os.getcwd())  # noqa: PTH109


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        ({"a": 1}, "'b' is missing"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "differ in length"),
        ({"a": [], "b": []}, "empty"),
        ({"a": "hot", "b": 1}, "real numbers"),
        (np.ones((2, 3)), "a column for each of a, b"),
    ],
)
def test_bad_queries(queries, message):
    with pytest.raises(UsageError, match=message):
        QueryGate(wall, domain=BOX)(queries)


def test_the_share_of_familiar_points_must_reach_seven_in_ten():
    samples = RANDOM.normal(size=(2000, 2)) @ [[1, 1], [0, 0.1]]
    gate = TrustGate().fit(samples)
    assert the_check(gate.score(samples), "PC601").evidence["share"] == pytest.approx(0.99, abs=0.006)
    along, across = [[1, 1]], [[1, -1]]
    assert gate.score(7 * along + 3 * across).decision == "APPROVED"
    assert gate.score(6 * along + 4 * across).decision == "REVIEW"
    assert TrustGate().score(along).decision == "REVIEW"


def test_a_box_holds_its_own_corners():
    box = dict.fromkeys("abcdefgh", (0, 1))
    corners = RANDOM.integers(2, size=(50, 8))
    assert TrustGate().fit_from_bounds(box).score(corners).passed
    assert not TrustGate().fit(RANDOM.random((5000, 8))).score(corners).passed


@pytest.mark.parametrize("factor", [1, 1e6])
def test_the_residual_of_a_prediction_is_free_of_units(factor):
    def model(x, y):
        return {"u": factor * harmonic(x, y)["u"]}

    gate = TrustGate(model, train_range={"x": (0, 1), "y": (0, 1)}, equation="lap(u) = 0")
    assert gate.score(0.7 * UNIT[:50]).decision == "APPROVED"
    assert gate.score(UNIT[:50]).decision == "REJECT"
    assert the_check(gate.score(UNIT[:50] + 3), "PC302").status == "not_run"


def test_the_spread_comes_from_the_ensemble_or_from_given_members():
    member, points = off(lambda a, b: 30), UNIT[:200]
    own = TrustGate(wall, train_range=BOX, ensemble=[member]).score(points)
    given = TrustGate(train_range=BOX).score(
        points, members=[each(*points.T)["T"] for each in (wall, member)]
    )
    assert fired(own) == fired(given) == {"PC603"}
    assert the_check(own, "PC603").value == the_check(given, "PC603").value


def test_every_door_gives_the_same_value(project):
    x = np.linspace(0, 1, 33)
    project.write("rod.py", "def rod(x, q):\n    return {'u': 0.6 * q * x * (1 - x)}\n")
    project.write("queries.csv", "x,q\n0.5,2\n0.5,3.7\n")
    np.savez("rod.npz", x=x, u=1.2 * x * (1 - x))
    project.write(
        "pinneapple.toml",
        """
        [[model]]
        path = "rod.py:rod"
        domain = { x = [0, 1], q = [1, 3] }
        train-range = { q = [1, 3] }
        queries = "queries.csv"
        equation = "-lap(u) = q"
        [[result]]
        path = "rod.npz"
        equation = "-lap(u) = 2"
        """,
    )
    printed = json.loads(project.cli("check", "--format", "json", "--no-cache").stdout)["checks"]
    command = {check["rule"]: check["value"] for check in printed}
    queries = {"x": np.array([0.5, 0.5]), "q": np.array([2, 3.7])}
    card = trust_card("rod.npz", equation="-lap(u) = 2", train_range={"q": (1, 3)}, queries=queries)
    gate = QueryGate.from_config()(queries).report
    assert (
        command["PC601"]
        == the_check(card, "PC601").value
        == the_check(gate, "PC601").value
        == pytest.approx(0.35)
    )

    monitor = PhysicsValidityMonitor.from_config(name="rod.npz").observe(dict(np.load("rod.npz"))).report
    assert command["PC301"] == the_check(card, "PC301").value == the_check(monitor, "PC301").value > 0.05

    trust, own_points = (
        TrustGate.from_config(),
        box_sampler({"x": (0, 1), "q": (1, 3)}).sample(1024, 0, "physics"),
    )
    assert the_check(trust.score(own_points), "PC302").value == pytest.approx(command["PC302"], rel=1e-9)
    one = {"x": 0.5, "q": 2.9}
    reports = (trust.score(one), QueryGate.from_config()(one).report)
    assert the_check(reports[0], "PC302").value == pytest.approx(
        the_check(reports[1], "PC302").value, rel=1e-9
    )


def test_the_service_example_refuses_a_query_and_notices_a_drift():
    command = [sys.executable, ROOT / "examples" / "service" / "serve.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.count("refused") == done.stdout.count("request 8 refused") == 1
    assert int(re.search(r"request (\d+) raised an alarm", done.stdout)[1]) in range(25, 45)
    assert "times its baseline" in done.stderr


def test_both_gates_fail_one_query_outside_the_training_range():
    queries = {"a": [0.5] * 9 + [50], "b": 0.5}
    samples = dict(zip("ab", RANDOM.random((2, 200)), strict=True))
    for keys in ({"train_range": BOX}, {"train_samples": samples}):
        reports = TrustGate(wall, **keys).score(queries), QueryGate(wall, **keys)(queries).report
        trust, query = (the_check(report, "PC601") for report in reports)
        assert trust.is_finding and (trust.value, trust.message) == (query.value, query.message)


def test_a_residual_that_cannot_be_measured_is_no_pass():
    keys = {"domain": {"x": (0, 1), "y": (0, 1)}, "train_range": {"x": (0, 9), "y": (0, 1)}}
    answer = QueryGate(harmonic, equation="lap(u) = 0", **keys)(x=[0.5, 5], y=0.5)
    assert answer.statuses.tolist() == ["pass", "not_run"] and fired(answer.explain(1)) == {"PC004"}
    assert not TrustGate(harmonic, equation="lap(u) = 0", **keys).score({"x": 5, "y": 0.5}).passed


@pytest.mark.parametrize(("least", "possible"), [(-1, False), (0, False), (1e-3, True)])
def test_every_entry_point_draws_the_same_physical_limit(least, possible):
    def density(a):
        return {"rho": least + a}

    units, a = {"rho": "kg/m3"}, np.linspace(0, 1, 9)
    reports = [
        check_model(density, domain={"a": (0, 1)}, units=units, budget=500),
        trust_card({"x": a, **density(a)}, units=units),
        QueryGate(density, units=units)(a=a).report,
    ]
    assert [the_check(report, "PC402").passed for report in reports] == [possible] * 3
