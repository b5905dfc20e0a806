import numpy as np
import pytest

from pinneapple_check import check_model, trust_card
from tests.support import fired, the_check

RANGE = {"q": (1e3, 1e5), "L": (0.01, 0.1)}
UNIT = np.random.default_rng(0).random((1500, 2))
UNIT = UNIT[np.hypot(*(UNIT - 0.5).T) > 0.2]
TRAIN = {"q": 1e3 + 99e3 * UNIT[:, 0], "L": 0.01 + 0.09 * UNIT[:, 1]}


def wall(q, L):
    return {"T": 300 + q * L / 15}


def ask(q, L, **keys):
    queries = {"q": np.array(q, float), "L": np.array(L, float)}
    return check_model(wall, **{"domain": RANGE, "queries": queries, "select": ["PC6"], **keys})


def test_a_finding_names_the_line_the_input_and_the_distance(project):
    project.write("wall.py", "def wall(q, L):\n    return {'T': q * L}\n")
    project.write("queries.csv", "Monday's cases\nl [mm];Q\n50;2000\n\n190;2000\n109;2000\n")
    report = project.check("""
        [[model]]
        path = "wall.py:wall"
        inputs = ["q", "L"]
        units = { L = "m" }
        train-range = { q = [1e3, 1e5], L = [0.01, 0.1] }
        queries = "queries.csv"
    """)
    check = the_check(report, "PC601")
    assert (check.status, str(check.location)) == ("fail", "queries.csv:5")
    assert "query 2 has L = 0.19" in check.message
    assert (check.value, check.evidence["count"]) == (pytest.approx(1), 2)


def test_the_corners_are_inside():
    assert the_check(ask([1e3, 1e5], [0.1, 0.01], train_range=RANGE), "PC601").passed


def test_distance_is_on_the_scale_of_the_domain():
    domain = {**RANGE, "q": {"range": RANGE["q"], "log": True}}
    assert the_check(ask([10], [0.05], train_range=RANGE, domain=domain), "PC601").value == pytest.approx(1)


@pytest.mark.parametrize("keys", [{}, {"train_samples": TRAIN}])
def test_samples_or_domain_stand_in_for_the_range(keys):
    assert not fired(ask([1e5], [0.02], **keys))
    assert "PC601" in fired(ask([1.01e5], [0.02], **keys))
    assert "PC601" in fired(ask([np.nan], [0.02], **keys))


def test_a_query_in_a_hole_is_a_warning():
    report = ask([1e4, 5e4], [0.02, 0.055], train_range=RANGE, train_samples={**TRAIN, **wall(**TRAIN)})
    check = the_check(report, "PC602")
    assert (fired(report), check.status, check.evidence["row"]) == ({"PC602"}, "warn", 2)
    assert check.figure.marks[0].x == 5e4
    assert not fired(ask([5e4], [0.055], train_samples=TRAIN, tolerances={"gap": 50}))


def test_a_fixed_input_needs_no_column():
    keys = {
        "domain": {**RANGE, "L": 0.05},
        "train_samples": {"q": TRAIN["q"]},
        "queries": {"q": TRAIN["q"][:9] + 1},
    }
    assert the_check(check_model(wall, **keys), "PC602").passed


def test_a_trust_card_takes_the_training_box():
    def card(q):
        return trust_card(
            {"x": np.arange(5.0), "u": np.ones(5)}, train_range=RANGE, queries={"q": q, "L": 0.05}
        )

    assert card(5e4).decision == "APPROVED"
    assert fired(card(5e5)) == {"PC601"}


@pytest.mark.parametrize(
    ("keys", "rule", "words"),
    [
        ({"train_range": {"l": (0, 1)}}, "PC003", "did you mean 'L'"),
        ({"queries": {"q": np.ones(2)}}, "PC003", "no column of numbers 'L'"),
        ({"train_samples": {**TRAIN, "q": TRAIN["q"] * np.nan}}, "PC001", "training sample 1"),
        ({"train_samples": {"q": np.arange(3.0), "L": np.arange(3.0)}}, "PC602", "10 distinct samples"),
    ],
)
def test_unusable_tables(keys, rule, words):
    check = the_check(ask([1e4], [0.02], **keys), rule)
    assert words in check.message
    assert not check.passed
