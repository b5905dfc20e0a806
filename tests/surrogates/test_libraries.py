"""Models as each library's tutorial saves them, from `pinneapple init` to a verdict."""

import re
import runpy
import subprocess
import sys
from importlib.util import find_spec

import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pinneapple_check import check_model, load_model
from pinneapple_check.scaffold.start import start
from pinneapple_check.trust import QueryGate, TrustGate
from tests.support import fired, the_check
from tests.surrogates.fins import INPUTS, MORE_H, table

NETWORK = """
from torch import nn

class Net(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, width), nn.Tanh(), nn.Dropout(0.02), nn.Linear(width, 1))

    def forward(self, x):
        return self.layers(x)
"""


def from_init(project, uncomment=False):
    list(start(project.root))
    file = project.root / "pinneapple.toml"
    text = file.read_text()
    if uncomment:
        text = re.sub(r"(?m)^# (?=\[\[model|path|inputs|outputs|train-samples|normalise)", "", text)
    return project.check(text + "budget = 500\n")


def trees():
    return {
        "xgboost": xgboost.XGBRegressor(n_estimators=30, enable_categorical=True, n_jobs=1),
        "lightgbm": lightgbm.LGBMRegressor(n_estimators=60, min_child_samples=5, verbose=-1, n_jobs=1),
    }


SAVERS = {
    "model.json": ("xgboost", lambda model, name: model.save_model(name)),
    "model.ubj": ("xgboost", lambda model, name: model.save_model(name)),
    "xgb.joblib": ("xgboost", joblib.dump),
    "booster.pkl": ("xgboost", lambda model, name: joblib.dump(model.get_booster(), name)),
    "model.txt": ("lightgbm", lambda model, name: model.booster_.save_model(name)),
    "lgbm.pkl": ("lightgbm", joblib.dump),
    "booster.joblib": ("lightgbm", lambda model, name: joblib.dump(model.booster_, name)),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_boosted_tree_is_approved_and_answers_as_its_library_does(project, name):
    frame = table(materials=True)
    frame[["G", "t", "material", "h", "L"]].to_csv("train.csv")
    features = frame.drop(columns="G").astype({"material": "category"})
    library, save = SAVERS[name]
    save(model := trees()[library].fit(features, frame.G), name)
    report = from_init(project)
    assert report.decision == "APPROVED" and the_check(report, "PC608").passed, report.summary()
    steel = features[features.material == "steel"]
    found = load_model(name, outputs="G")({own: steel[own].tolist() for own in ("material", "t", "L", "h")})
    assert np.allclose(found["G"], model.predict(steel))


@pytest.mark.parametrize("name", ["model.txt", "lgbm.pkl", "model.json"])
def test_headings_with_units_and_categories_that_are_numbers(project, name):
    frame = table().assign(fins=[3, 5, 9] * 100).rename(columns={"h": "film coefficient (W/m2K)"})
    frame.to_csv("train.csv", index=False, sep=";", decimal=",")
    library, save = SAVERS[name]
    save(trees()[library].fit(frame.drop(columns="G").astype({"fins": "category"}), frame.G), name)
    assert (report := from_init(project)).decision == "APPROVED", report.summary()


def test_other_text_and_json_files_are_no_models(project):
    project.write("notes.txt", "tree\nplanting")
    project.write("package.json", '{"name": "learner"}')
    assert "no result or model" in "\n".join(start(project.root))


@pytest.fixture
def pipeline(project):
    frame = table(materials=True)
    frame.to_csv("train.csv", index=False)
    columns = make_column_transformer((OneHotEncoder(), ["material"]), remainder=StandardScaler())
    joblib.dump(
        make_pipeline(columns, KNeighborsRegressor(3)).fit(frame.drop(columns="G"), frame.G), "m.joblib"
    )
    return {"path": "m.joblib", "train_samples": "train.csv"}


def test_a_counterexample_names_its_category_and_can_be_pasted(project, pipeline):
    relation = {**MORE_H, "where": "material == copper"}
    keys = {"train_samples": "train.csv", "budget": 1500}
    check = the_check(check_model("m.joblib", relations=[relation], **keys), "PC303")
    assert check.counterexample["input"]["material"] == "copper"
    assert 'material = "copper"' in check.evidence["example"]
    assert "RMS error on its training samples" in check.notes[0] and "set tol = " in check.notes[0]
    exec(check.evidence["reproduce"], {})
    narrowed = {**MORE_H, "domain": {"material": {"choices": ["steel"]}}, "examples": [{"material": "steel"}]}
    check = the_check(check_model("m.joblib", relations=[narrowed], **keys), "PC303")
    assert check.counterexample["input"]["material"] == "steel"


def test_the_gates_take_text_and_refuse_an_unknown_category(pipeline):
    answer = QueryGate(pipeline)(h=100, L=0.03, t=2e-3, material=["Copper", "wood"])
    assert answer.statuses.tolist() == ["pass", "fail"]
    assert np.isfinite(answer.outputs["G"]).tolist() == [True, False]
    assert "material that the model was not trained on" in answer.explain(1).summary()
    assert TrustGate(pipeline).score(table(20, seed=1, materials=True)).passed


def test_a_gaussian_process_gives_its_own_deviation(project):
    frame = table(120, noise=0.05)
    kernel = kernels.RBF(3.0) + kernels.WhiteKernel(0.003)
    process = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=None)
    model = make_pipeline(StandardScaler(), process).fit(frame[INPUTS], frame.G)
    keys = {"inputs": INPUTS, "std": {"G": "G_std"}}
    assert the_check(check_model(model, observations=table(300, 1, 0.05), **keys), "PC605").passed
    assert the_check(check_model(model, observations=table(300, 1, 0.3), **keys), "PC605").is_finding


def test_curves_are_read_from_numbered_columns(project):
    frame = table().drop(columns="G")
    curves = np.exp(-np.outer(frame.h * frame.L, np.linspace(0, 1, 12)))
    frame.join(type(frame)(curves).add_prefix("T_")).to_csv("train.csv", index=False)
    joblib.dump(make_pipeline(StandardScaler(), KNeighborsRegressor(2)).fit(frame, curves), "m.joblib")
    assert the_check(from_init(project), "PC608", "T").passed


@pytest.fixture
def network(project):
    torch = pytest.importorskip("torch")
    (frame := table()).to_csv("train.csv", index=False)
    torch.manual_seed(0)
    net = runpy.run_path(str(project.write("network.py", NETWORK)))["Net"]()
    scalers = {"x": StandardScaler().fit(frame[INPUTS]), "y": StandardScaler().fit(frame[["G"]])}
    x, y = (
        torch.tensor(s.transform(frame[s.feature_names_in_]), dtype=torch.float32) for s in scalers.values()
    )
    optimiser = torch.optim.Adam(net.parameters(), 0.03)
    for _ in range(150):
        optimiser.zero_grad()
        ((net(x) - y) ** 2).mean().backward()
        optimiser.step()
    for side, scaler in scalers.items():
        joblib.dump(scaler, f"scaler_{side}.joblib")
    return torch, net


@pytest.mark.parametrize("form", ["plain", "checkpoint", "prefixed", "safetensors"])
def test_weights_go_into_the_network_in_evaluation_mode(project, network, form):
    torch, weights = network[0], network[1].state_dict()
    if form == "safetensors":
        pytest.importorskip("safetensors.torch").save_file(weights, "net.safetensors")
    elif form == "prefixed":
        torch.save({"state_dict": {f"module.{key}": each for key, each in weights.items()}}, "net.ckpt")
    else:
        torch.save(weights if form == "plain" else {"epoch": 3, "model_state_dict": weights}, "net.pth")
    report = from_init(project, uncomment=True)
    assert report.decision == "APPROVED" and the_check(report, "PC608").value < 0.2, report.summary()


def test_weights_that_are_partial_or_ambiguous_are_refused(project, network):
    torch, weights = network[0], network[1].state_dict()
    torch.save({"best": weights, "last": weights, "part": dict(list(weights.items())[:2])}, "net.pth")
    path = {"build": "network.py:Net", "weights": "net.pth"}
    for key, message in (
        (None, "choose with `key`"),
        ("part", "Missing key"),
        ("bets", "did you mean 'best'"),
    ):
        with pytest.raises(Exception, match=message):
            load_model({**path, "key": key}, inputs=INPUTS)


def test_a_jitted_function_is_compiled_a_few_times(project):
    if not find_spec("jax"):
        pytest.skip("jax is not installed")
    script = """
        import jax
        from pinneapple_check import check_model
        shapes = []

        @jax.jit
        def model(h, L):
            shapes.append(h.shape)
            return {"G": jax.numpy.tanh(h * L)}

        rises = {"kind": "monotonic", "input": "h", "direction": "increasing"}
        assert check_model(model, domain={"h": (0, 1), "L": (1, 2)}, relations=[rises], budget=4000).passed
        print(len(shapes))
    """
    assert int(subprocess.check_output([sys.executable, project.write("run.py", script)])) <= 6


def test_an_fmu_is_simulated_for_each_row(project):
    pytest.importorskip("fmpy")
    pytest.importorskip("pythonfmu")
    source = """
        from pythonfmu import DefaultExperiment, Fmi2Causality, Fmi2Slave, Fmi2Variability, Real

        class Cooling(Fmi2Slave):
            default_experiment = DefaultExperiment(start_time=0.0, stop_time=1.0, step_size=0.25)

            def __init__(self, **keywords):
                super().__init__(**keywords)
                self.rate, self.excess = 1.0, 1.0
                self.register_variable(
                    Real("rate", causality=Fmi2Causality.parameter, variability=Fmi2Variability.tunable)
                )
                self.register_variable(Real("excess", causality=Fmi2Causality.output))

            def do_step(self, time, step):
                self.excess *= 2 ** (-self.rate * step)
                return True
    """
    build = [sys.executable, "-m", "pythonfmu", "build", "-f", project.write("cooling.py", source)]
    subprocess.run(build, check=True, capture_output=True)
    project.write("known.csv", "rate,excess\n1,0.500000\n2,0.250000\n3,0.125000\n")
    rises = {"kind": "monotonic", "input": "rate", "direction": "increasing"}
    report = check_model(
        "Cooling.fmu", domain={"rate": (1, 3)}, reference="known.csv", relations=[rises], budget=200
    )
    assert the_check(report, "PC702").passed and fired(report) == {"PC303"}, report.summary()
    list(start(project.root))
    assert '# path = "Cooling.fmu"' in (project.root / "pinneapple.toml").read_text()
