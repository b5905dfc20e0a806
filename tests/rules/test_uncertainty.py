import numpy as np
import pytest

from pinneapple_check import check_model
from tests.support import checks_of, fired, the_check

RANDOM = np.random.default_rng(4)
Q, NOISE = RANDOM.uniform(0, 100, 500), RANDOM.normal(size=500)
TRUE = 300 + Q / 2


def wall(slope=0.5, std=1.0):
    return lambda q: {"T": 300 + slope * q, "T_std": std + 0 * q}


def check(model=None, observed=None, **keys):
    observations = None if observed is None else {"q": Q[: len(observed)], "T": observed}
    keys = {"domain": {"q": (0, 100)}, "observations": observations, "select": ["PC6"], **keys}
    report = check_model(model or wall(), **keys)
    assert not report.errors, report.errors
    return report


def test_members_that_disagree_are_a_warning_despite_an_offset():
    assert not fired(check(ensemble=[wall(0.49), wall(0.51)]))
    found = the_check(check(ensemble=[wall(0.3, std=2), wall(0.7)], std={"T": "T_std"}), "PC603")
    assert (found.status, found.subject) == ("warn", "T")
    assert found.value == pytest.approx(0.4 / np.sqrt(3), rel=0.05)
    assert found.counterexample["input"]["q"] > 99


def test_a_broken_member_is_named():
    assert "member 2 gives NaN" in the_check(check(ensemble=[wall(np.nan)]), "PC603", "T").message
    assert "member 3 gives no 'T'" in the_check(check(ensemble=[wall(), lambda q: {"y": q}]), "PC003").message


@pytest.mark.parametrize(
    ("errors", "status", "words"),
    [
        (NOISE, "pass", "no drift"),
        (NOISE + 0.5, "warn", "above the model"),
        (NOISE + np.linspace(-1, 1, 500), "warn", "from first row to last"),
        (4 * NOISE, "warn", "limit of 0.2"),
        (NOISE + 10, "fail", "retraining"),
    ],
)
def test_drift_warns_at_review_and_fails_at_retrain(errors, status, words):
    found = the_check(check(observed=TRUE + errors), "PC604")
    assert found.status == status
    assert words in found.message
    assert found.value == pytest.approx(np.sqrt(np.mean(errors**2)) / np.std(TRUE + errors))


def test_shifted_inputs_are_reported_once():
    def statuses(**keys):
        return {each.subject: each.status for each in checks_of(check(observed=TRUE, **keys), "PC604")}

    assert statuses(train_samples={"q": np.linspace(0, 100, 400)}) == {"T": "pass", "inputs": "pass"}
    assert statuses(train_samples={"q": np.linspace(0, 10, 400) ** 2})["inputs"] == "warn"
    assert statuses(train_range={"q": (0, 70)})["inputs"] == "fail"


@pytest.mark.parametrize(("std", "status"), [(1, "pass"), (0.3, "warn"), (0.7, "warn"), (2, "warn")])
def test_error_bars_too_narrow_or_too_wide(std, status):
    found = the_check(check(wall(std=std), TRUE + NOISE, std={"T": "T_std"}), "PC605")
    assert found.status == status
    assert (found.value > found.tolerance) == found.is_finding
    assert found.evidence["std_factor"] == pytest.approx(1 / std, rel=0.06)
    assert len(found.figure.curves[0].x) == 100


def test_few_or_no_observations_are_no_pass():
    assert the_check(check(wall(std=3), (TRUE + NOISE)[:8], std={"T": "T_std"}), "PC605").status == "not_run"
    assert the_check(check(std={"T": "T_std"}), "PC605").status == "not_run"
    assert the_check(check(observed=np.full(9, 300.0)), "PC604").status == "not_run"


def test_missing_measurements_are_left_out():
    assert the_check(check(observed=np.where(Q < 20, np.nan, TRUE + NOISE)), "PC604").passed


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        (wall(), {"std": {"T": "T_sd"}}, "did you mean 'T_std'"),
        (wall(), {"std": {"t": "T_std"}}, "did you mean 'T'"),
        (wall(std=0), {"std": {"T": "T_std"}}, "T_std must be above 0"),
        (wall(np.nan), {}, "T must be a number"),
        (wall(), {"observations": {"q": Q, "temp": TRUE}}, "no column for an output"),
    ],
)
def test_declarations_that_cannot_be_honoured(model, keys, words):
    assert words in the_check(check(model, TRUE, **keys), "PC003").message
