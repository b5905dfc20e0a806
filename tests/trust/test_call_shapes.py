"""The gates and the library take tables as people hold them."""

import numpy as np
import pytest

from pinneapple_check import trust_card
from pinneapple_check.trust import QueryGate, TrustGate
from pinneapple_check.uncertainty import TrainingGaussian, TrainingSamples, assess_drift, propagate

BOX = {"a": (1, 2), "b": (1, 2)}
SAMPLES = np.random.default_rng(0).uniform(1, 2, (200, 2))
NAMED = {"a": SAMPLES[:, 0], "b": SAMPLES[:, 1]}
X = np.linspace(0, 1, 30)


def product(a, b):
    return {"y": a * b}


def wave(x):
    return {"u": np.sin(x)}


def test_a_gate_takes_an_entry_or_keywords_and_judges_records():
    records = [{"a": 1.5, "b": 1.5}, {"a": 9, "b": 1.5}, {"a": 1.5}]
    for gate in (
        QueryGate({"path": product, "domain": BOX}),
        QueryGate(model=product, domain=BOX),
        QueryGate(path=product, domain=BOX),
    ):
        assert gate(records).statuses.tolist() == ["pass", "fail", "fail"]


def test_samples_bound_an_input_that_the_range_leaves_out():
    gate = QueryGate(product, inputs=["a", "b"], train_range={"a": (1, 2)}, train_samples=NAMED)
    assert gate(a=1.5, b=[1.5, 3]).statuses.tolist() == ["pass", "fail"]


@pytest.mark.parametrize(("equation", "passes"), [("lap(u) + u = 0", True), ("lap(u) + 2*u = 0", False)])
def test_the_training_range_stands_in_for_a_domain(equation, passes):
    assert TrustGate(wave, equation=equation).fit({"x": X}).score({"x": X}).passed == passes
    assert TrustGate(wave, equation=equation).fit_from_bounds({"x": (0, 1)}).score(X).passed == passes
    assert (QueryGate(wave, equation=equation, train_samples={"x": X})(x=0.8).status == "pass") == passes


def test_bounds_in_a_list_go_with_points_in_a_matrix():
    gate = TrustGate().fit_from_bounds([(1, 2), (1, 3)])
    assert gate.score([[1.5, 2.5]]).passed
    assert not gate.score([[2.5, 1.5]]).passed


def test_a_training_range_without_queries_is_no_pass():
    checks = trust_card({"x": X, "u": X}, train_range=BOX).checks
    assert [check.status for check in checks if check.rule == "PC601"] == ["not_run"]


@pytest.mark.parametrize("form", ["frame", "matrix"])
def test_the_library_takes_data_frames_and_matrices(form):
    def table(rows):
        return rows if form == "matrix" else pytest.importorskip("pandas").DataFrame(rows, columns=["a", "b"])

    queries = table(np.array([[1.5, 1.5], [5, 5]]))
    assert TrainingSamples(table(SAMPLES)).gaps(queries).in_gap.tolist() == [False, True]
    assert (TrainingGaussian(table(SAMPLES)).p_values(queries) > 0.01).tolist() == [True, False]
    y = SAMPLES[:, :1]  # a column, as many regressors give
    for shift, action in [(0, "ok"), (1, "retrain")]:
        found = assess_drift(y, y, inputs=table(SAMPLES + shift), train_samples=table(SAMPLES))
        assert found.action == action


def test_a_limit_may_be_open_on_one_side():
    share = propagate(product, {"a": (0, 1), "b": 1}, limits={"y": (None, 0.25)}).pass_share
    assert share.value == pytest.approx(0.25, abs=0.02)
