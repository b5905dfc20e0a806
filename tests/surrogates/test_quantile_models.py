"""From a quantile model as its library saves it, through `init`, to a verdict."""

import tomllib

import joblib
import lightgbm
import pytest
import xgboost
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import QuantileRegressor

from pinneapple_check.scaffold.quantiles import quantile_outputs
from pinneapple_check.scaffold.start import start
from tests.support import fired, the_check
from tests.surrogates.fins import INPUTS, table

pytestmark = pytest.mark.filterwarnings("ignore")
BAND = {"objective": "reg:quantileerror", "n_estimators": 20, "max_depth": 2, "n_jobs": 1}
LIGHT = {"n_estimators": 40, "num_leaves": 4, "verbose": -1, "n_jobs": 1}
MODELS = [
    ("model.json", xgboost.XGBRegressor(quantile_alpha=[0.05, 0.5, 0.95], **BAND), ["0.05", "0.5", "0.95"]),
    ("model.ubj", xgboost.XGBRegressor(quantile_alpha=[0.025, 0.975], **BAND), ["0.025", "0.975"]),
    ("model.joblib", xgboost.XGBRegressor(quantile_alpha=0.9, **BAND), ["0.9"]),
    ("model.txt", lightgbm.LGBMRegressor(objective="quantile", alpha=0.8, **LIGHT), ["0.8"]),
    ("model.joblib", GradientBoostingRegressor(loss="quantile", alpha=0.95, n_estimators=20), ["0.95"]),
    ("model.joblib", HistGradientBoostingRegressor(loss="quantile", quantile=0.1, max_iter=10), ["0.1"]),
    ("model.joblib", QuantileRegressor(quantile=0.75, alpha=0), ["0.75"]),
    ("model.txt", lightgbm.LGBMRegressor(**LIGHT), []),
    ("model.joblib", GradientBoostingRegressor(loss="absolute_error", n_estimators=20), []),
    ("model.joblib", GradientBoostingRegressor(loss="huber", n_estimators=20), []),
]


@pytest.mark.parametrize(("file", "model", "levels"), MODELS)
def test_init_finds_the_levels(project, file, model, levels):
    frame = table(600, noise=0.5)
    frame.to_csv("train.csv", index=False)
    table(600, 1, 0.5).to_csv("test.csv", index=False)
    model.fit(frame[INPUTS], frame.G)
    if file.endswith("joblib"):
        joblib.dump(model, file)
    else:
        getattr(model, "booster_", model).save_model(file)
    list(start(project.root, workflow=True))
    extra = {"txt": "lightgbm", "joblib": "joblib"}.get(file.partition(".")[2], "xgboost")
    assert f"\n          extras: {extra} " in (project.root / ".github/workflows/pinneapple.yml").read_text()
    text = (project.root / "pinneapple.toml").read_text()
    assert list(tomllib.loads(text)["model"][0].get("quantiles", {"G": {}})["G"]) == levels
    report = project.check(text + "budget = 300\n")
    assert fired(report) <= {"PC605"}, report.summary()
    assert not levels or the_check(report, "PC605", "coverage of G").value < 0.1


def test_levels_in_the_names_of_outputs():
    assert quantile_outputs(b"", ["G_q05", "G_q95"], "G") == {0.05: "G_q05", 0.95: "G_q95"}
    assert not quantile_outputs(b"", ["p1", "p2"], "G") and not quantile_outputs(
        b"", ["G", "q05", "q95"], "G"
    )
