"""With only a model and its training table, faults of serving are caught, and rough models are left alone."""

import lightgbm
import numpy as np
import pint
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pinneapple_check import check_model
from tests.support import checks_of, fired, the_check
from tests.surrogates.fins import INPUTS, MORE_H, conductance, table

pytestmark = pytest.mark.filterwarnings("ignore")
DOMAIN = {"h": (10, 200), "L": (0.01, 0.06), "t": (5e-4, 3e-3)}
LEARNERS = {
    "network": lambda: MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", max_iter=80, random_state=0),
    "forest": lambda: RandomForestRegressor(8, random_state=0),
    "boosted": lambda: lightgbm.LGBMRegressor(n_estimators=40, verbose=-1, n_jobs=1),
    "kernel": SVR,
}
ROUGH = {
    "ridge": lambda: Ridge(1000),
    "lasso": lambda: Lasso(0.3),
    "few rounds": lambda: lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1),
    "stumps": lambda: RandomForestRegressor(3, max_depth=2, random_state=0),
}
FAULTS = {
    "no input scaler": ("PC608", "inputs standardised"),
    "no output scaler": ("PC608", "normalise.outputs"),
    "swapped": ("PC608", "correct their order"),
    "swapped after scaling": ("PC608", "correct their order"),
    "mm for m": ("PC608", "L multiplied by 0.001"),
    "refitted scaler": ("PC607", "in another batch"),
    "dropout": ("PC607", "on a second call"),
    "no weights": ("PC608", "weights are loaded"),
}


def served(learner, frame, fault=None):
    x, y, random = frame[INPUTS].to_numpy(), frame.G.to_numpy(), np.random.default_rng(0)
    fitted = learner.fit((x - x.mean(0)) / x.std(0), (y - y.mean()) / y.std())
    weights = random.normal(size=3)

    def predict(h, L, t):
        given = (
            np.c_[h, t, L] if fault == "swapped" else np.c_[h, L * (1000 if fault == "mm for m" else 1), t]
        )
        like = given if fault == "refitted scaler" else x
        scaled = given if fault == "no input scaler" else (given - like.mean(0)) / (like.std(0) + 1e-12)
        found = fitted.predict(scaled[:, [0, 2, 1]] if fault == "swapped after scaling" else scaled)
        found = 0.1 * np.tanh(scaled @ weights) if fault == "no weights" else found
        found = found * (1 + 0.02 * random.normal(size=len(h)) * (fault == "dropout"))
        return (found if fault == "no output scaler" else found * y.std() + y.mean()).astype(np.float32)

    return check_model(predict, train_samples=frame, select="PC6")


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_serving_fault_is_caught_and_named(learner, fault):
    rule, cause = FAULTS[fault]
    check = the_check(served(LEARNERS[learner](), table(noise=0.1), fault), rule)
    assert check.is_finding and cause in check.message, check.message


@pytest.mark.parametrize("learner", LEARNERS | ROUGH)
@pytest.mark.parametrize("noise", [0, 2])
def test_a_rough_model_and_noisy_data_are_no_fault(learner, noise):
    report = served((LEARNERS | ROUGH)[learner](), table(noise=noise))
    assert report.decision == "APPROVED", report.summary()


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("offset", "factor", "cause"),
    [
        (0, 1.1, "too high"),
        (0, 1.3, "too high"),
        (0, 0.7, "too low"),
        (table().G.mean(), 1.4, "too far"),
        (0, 1.03, None),
    ],
)
def test_a_stray_factor_is_told_from_a_rough_fit(learner, offset, factor, cause):
    frame = table(noise=0.3)
    frame["G"] -= offset
    scaled = make_pipeline(StandardScaler(), LEARNERS[learner]())
    model = TransformedTargetRegressor(scaled, transformer=StandardScaler()).fit(
        frame[INPUTS].values, frame.G
    )

    def replayed(**keys):
        def predict(h, L, t):
            return factor * model.predict(np.c_[h, L, t])

        return the_check(check_model(predict, train_samples=frame, select="PC608", **keys), "PC608")

    assert cause in replayed().message if cause else replayed().passed
    assert replayed(tolerances={"replay": 0.9}).passed


@pytest.mark.parametrize(("factor", "offset", "cause"), [(1.15, 0, "too high"), (1, 273.15, "by -273.15")])
def test_a_stray_factor_is_not_taken_for_a_unit_with_the_same_mean(factor, offset, cause):
    frame = table(noise=0)
    scale = 273.15 / 0.15 / frame.G.mean()
    frame["G"] *= scale

    def predict(h, L, t):
        return factor * scale * conductance(h, L, t) + offset

    check = the_check(check_model(predict, train_samples=frame, select="PC608"), "PC608")
    assert check.is_finding and cause in check.message, check.message


@pytest.mark.parametrize("loss", ["absolute_error", "squared_error", "log"])
def test_a_loss_that_centres_skewed_errors_its_own_way_is_no_bias(loss):
    frame = table(1000)
    frame["G"] *= np.random.default_rng(0).lognormal(0, 1, len(frame))
    model = GradientBoostingRegressor(
        n_estimators=20, loss=loss.replace("log", "squared_error"), random_state=0
    )
    if loss == "log":
        model = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    model.fit(frame[INPUTS], frame.G)
    assert check_model(model, train_samples=frame, select="PC608").decision == "APPROVED"


@pytest.mark.parametrize(("ignored", "fires"), [("L", True), ("material", True), ("batch", False)])
def test_an_ignored_input_counts_where_the_table_shows_it_to_matter(ignored, fires):
    frame = table(600, noise=0.2, materials=True)
    frame.insert(0, "batch", np.random.default_rng(1).random(len(frame)))
    if ignored == "material":
        frame["G"] *= np.where(frame.material == "copper", 1.3, 1)
    used = [name for name in frame if name not in ("G", ignored)]

    def numbers(columns):
        codes = np.unique(frame.material).searchsorted(columns["material"])
        return np.column_stack([codes if name == "material" else columns[name] for name in used])

    model = GradientBoostingRegressor(n_estimators=40, random_state=0).fit(numbers(frame), frame.G)
    report = check_model(
        lambda x: model.predict(numbers(x)), train_samples=frame, outputs="G", call="columns", select="PC608"
    )
    check = the_check(report, "PC608")
    assert f"does not depend on {ignored}" in check.message if fires else check.passed


@pytest.mark.parametrize("seed", range(6))
def test_a_straight_line_through_a_heavy_tail_does_not_swing_too_far(seed):
    frame = table(60, seed)
    frame["G"] **= 6
    report = check_model(Ridge(1e-12).fit(frame[INPUTS], frame.G), train_samples=frame, select="PC608")
    assert "too far" not in the_check(report, "PC608").message


@pytest.mark.parametrize(("alpha", "factor", "passes"), [(120, 1, True), (1e-9, 1 / 1.6, False)])
def test_a_penalty_on_a_centred_output_is_not_blamed_on_a_scaler(alpha, factor, passes):
    frame = table()
    x = (frame[INPUTS] - frame[INPUTS].mean()) / frame[INPUTS].std()
    y = x.h + x.L
    y = 1.6 * y / y.std()
    model = Ridge(alpha).fit(x, factor * y)
    assert check_model(model, train_samples=x.assign(y=y), select="PC608").passed == passes


def test_a_log_target_with_a_heavy_tail_is_quiet_and_a_forgotten_exp_is_named():
    frame = table()
    frame["G"] = frame.G**5 * np.random.default_rng(0).lognormal(0, 1, len(frame))
    model = TransformedTargetRegressor(Ridge(1e-9), func=np.log, inverse_func=np.exp).fit(
        frame[INPUTS], frame.G
    )
    assert check_model(model, train_samples=frame, select="PC6").decision == "APPROVED"
    assert fired(check_model(model.regressor_, train_samples=frame, select="PC6")) == {"PC608"}
    undone = check_model(
        model.regressor_, train_samples=frame, select="PC6", normalize={"outputs": {"log": "G"}}
    )
    assert undone.decision == "APPROVED"


def fin(h, L, t):
    return {"G": conductance(h, L, t)}


def test_a_table_whose_columns_name_no_output_is_not_passed():
    assert fired(check_model(fin, train_samples=table().rename(columns={"G": "K"}), budget=100)) == {"PC004"}
    assert not checks_of(check_model(fin, train_samples=table()[INPUTS], budget=100), "PC608")


@pytest.mark.parametrize(("ends", "fires"), [((10, 60), True), ((1e-5, 6e-5), True), ((0, 0.08), False)])
def test_a_domain_far_outside_the_table(ends, fires):
    report = check_model(fin, train_samples=table(), domain={**DOMAIN, "L": ends}, select="PC601")
    assert fired(report) == ({"PC601"} if fires else set())


@pytest.mark.parametrize("key", ["mean-rel", "nrmse"])
def test_a_test_set_is_judged_as_a_whole(key):
    known = table(100)
    known.loc[6, "G"] *= 1.3
    check = the_check(
        check_model(fin, inputs=INPUTS, reference={"path": known, "qoi": {"G": {key: 0.1}}}), "PC702"
    )
    errors = abs(known.G - table(100).G)
    expected = (
        (errors / known.G).mean() if key == "mean-rel" else (errors**2).mean() ** 0.5 / known.G.std(ddof=0)
    )
    assert check.passed and check.value == pytest.approx(expected) and "row 7" in check.message
    assert not check_model(fin, inputs=INPUTS, reference={"path": known, "qoi": {"G": {key: 1e-3}}})


@pytest.mark.parametrize(
    ("width", "failing"),
    [(1.645, {}), (0.5, {"coverage": "warn"}), (-1, {"coverage": "warn", "order": "fail"})],
)
def test_quantiles_cover_and_do_not_cross(width, failing):
    half = width * 0.1 * table(500).G.std()

    def band(h, L, t):
        return {"low": conductance(h, L, t) - half, "high": conductance(h, L, t) + half}

    levels = {"G": {"0.05": "low", "0.95": "high"}}
    report = check_model(
        band, domain=DOMAIN, quantiles=levels, observations=table(500, noise=0.1), budget=300
    )
    assert {check.subject.split()[0]: check.status for check in report.findings} == failing


@pytest.mark.parametrize(
    ("dip", "noise", "status"), [(0, 0.3, "pass"), (2, 0.3, "fail"), (0, 300, "not_run")]
)
def test_a_stochastic_model_is_judged_on_its_mean(dip, noise, status):
    random = np.random.default_rng(0)

    def noisy(h, L):
        return {"G": np.minimum(h, 100) * L - dip * (h > 150) + noise * random.normal(size=len(h))}

    flat = {"kind": "invariant", "inputs": {"h": "h + 20"}, "domain": {"h": (100, 200)}}
    keys = {"domain": {"h": (10, 200), "L": (0.01, 0.06)}, "relations": [MORE_H, flat], "budget": 4000}
    report = check_model(noisy, stochastic={"draws": 20}, **keys)
    assert the_check(report, "PC303", "more-h").status == status and "PC607" not in fired(report)
    assert the_check(report, "PC303", "invariant").is_finding == (status == "fail")


@pytest.mark.parametrize(("returned", "passes"), [("degC", True), ("kelvin", False)])
def test_a_quantity_keeps_its_unit(returned, passes):
    quantity = pint.get_application_registry().Quantity
    report = check_model(
        lambda q: {"T": quantity(q, returned)}, domain={"q": (1, 9)}, units={"T": "°C"}, budget=50
    )
    assert the_check(report, "PC501").passed == passes


@pytest.mark.parametrize("kind", ["function", "frame", "matrix"])
def test_a_domain_may_narrow_one_input_and_leave_the_rest_to_the_table(kind):
    frame = table()
    features = frame[INPUTS] if kind == "frame" else frame[INPUTS].to_numpy()
    model = conductance if kind == "function" else LEARNERS["forest"]().fit(features, frame.G)
    report = check_model(model, outputs="G", train_samples=frame, domain={"L": (0.02, 0.03)}, budget=200)
    assert report.decision == "APPROVED" and the_check(report, "PC608").passed


def test_an_argument_with_a_default_is_not_added_to_a_whole_domain():
    def fin(h, L, t, k=None):
        assert k is None
        return conductance(h, L, t)

    report = check_model(fin, outputs="G", train_samples=table().assign(k=1.0), domain=DOMAIN, budget=200)
    assert not fired(report)


def test_a_refitted_scaler_is_not_blamed_on_a_unit():
    report = served(LEARNERS["network"](), table(), "refitted scaler")
    assert "all rows in one batch" in the_check(report, "PC608").message


@pytest.mark.parametrize("cure", ["check its sign", "undo the scaler once"])
def test_a_slip_in_the_output_is_named(cure):
    frame = table()
    factor, offset = (-1, 0) if "sign" in cure else (frame.G.std(), frame.G.mean())
    report = check_model(
        lambda h, L, t: factor * conductance(h, L, t) + offset, train_samples=frame, budget=200
    )
    assert cure in the_check(report, "PC608").message


@pytest.mark.parametrize(("column", "hint"), [("G", "about 1000 times"), ("L", "every L of the table")])
def test_a_test_set_in_other_units_says_which_column(column, hint):
    known = table(30, seed=1)
    known[column] *= 1000
    reference = {"path": known, "qoi": {"G": {"nrmse": 0.1}}}
    report = check_model(conductance, domain=DOMAIN, reference=reference, budget=200)
    (note,) = the_check(report, "PC702").notes
    assert hint in note


def test_the_median_of_a_quantile_model_is_replayed():
    def band(h, L, t):
        return np.outer(conductance(h, L, t), [0.9, 1, 1.1])

    keys = {"train_samples": table(), "budget": 200}
    levels = {"G": {"0.05": "low", "0.5": "middle", "0.95": "high"}}
    report = check_model(band, outputs=list(levels["G"].values()), quantiles=levels, **keys)
    assert the_check(report, "PC608", "middle").passed
    assert "`quantiles`" in the_check(check_model(band, outputs="G", **keys), "PC003").message


@pytest.mark.parametrize(
    ("slope", "relation", "cause"),
    [
        (1, MORE_H, None),
        (0, MORE_H, "does not depend on h"),
        (1, {"kind": "invariant", "inputs": {"h": "h"}}, "never moves an input"),
    ],
)
def test_noise_does_not_hide_a_vacuous_relation(slope, relation, cause):
    random = np.random.default_rng(0)

    def noisy(h, L):
        return {"G": slope * h / 100 + 100 * L + 0.1 * random.normal(size=len(h))}

    domain = {"h": (10, 200), "L": (0.01, 0.06)}
    report = check_model(noisy, domain=domain, relations=[relation], stochastic={"draws": 5}, budget=2000)
    assert the_check(report, "PC303").passed == (not cause)
    assert (cause or "no vacuous pass") in the_check(report, "PC304").message
