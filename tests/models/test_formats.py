import io
import pickle
import sys
import zipfile

import numpy as np
import pytest

from pinneapple_check.api import declare
from pinneapple_check.engine.checking import make_target
from pinneapple_check.errors import ModelFailure, Unreadable
from pinneapple_check.extras import MissingExtra
from pinneapple_check.model_formats import model_formats

X = np.random.default_rng(0).uniform(1, 2, (37, 2))
COLUMNS = {"a": X[:, 0], "b": X[:, 1]}


def load(path, **keys):
    target = make_target(declare("model", {"path": path, "inputs": ["a", "b"], **keys}))
    target.load()
    return target.model


def save_graph(nodes, inputs, outputs, constants=(), **options):
    onnx = pytest.importorskip("onnx")
    helper = onnx.helper
    slots = [
        [helper.make_tensor_value_info(name, 1, shape) for name, shape in side.items()]
        for side in (inputs, outputs)
    ]
    tensors = [
        onnx.numpy_helper.from_array(np.float32(values), name) for name, values in dict(constants).items()
    ]
    graph = helper.make_graph([helper.make_node(*node) for node in nodes], "test", *slots, tensors)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        "m.onnx",
        **options,
    )


@pytest.mark.parametrize("batch", ["n", 1, 8])
@pytest.mark.parametrize("external", [False, True])
def test_onnx_with_one_matrix(project, batch, external):
    options = {"save_as_external_data": external, "location": "m.data", "size_threshold": 0}
    save_graph(
        [("MatMul", "XW", "Y")], {"X": [batch, 2]}, {"Y": [batch, 2]}, {"W": [[1, 0], [2, 3]]}, **options
    )
    outputs = load("m.onnx", outputs=["u", "v"])(COLUMNS)
    np.testing.assert_allclose([outputs["u"], outputs["v"]], [X @ [1, 2], 3 * X[:, 1]], rtol=1e-6)
    files = make_target(declare("model", {"path": "m.onnx"})).files()
    assert [file.name for file in files] == ["m.onnx", "m.data"][: 1 + external]


@pytest.mark.parametrize(("names", "outputs"), [("ba", []), ("pq", ["d", "s"])])
def test_onnx_with_several_inputs_and_outputs_by_name_or_in_order(project, names, outputs):
    first, second = sorted(names)
    results = "DS" if outputs else "ds"
    nodes = [("Sub", [first, second], results[0]), ("Add", [first, second], results[1])]
    save_graph(nodes, {name: ["n", 1] for name in names}, {name: ["n", 1] for name in results})
    found = load("m.onnx", outputs=outputs)(COLUMNS)
    np.testing.assert_allclose([found["d"], found["s"]], [X @ [1, -1], X @ [1, 1]], atol=1e-6)


def test_onnx_without_a_batch_axis_and_with_names_in_another_case(project):
    nodes = [("MatMul", "XW", "S"), ("MatMul", "XV", "D")]
    save_graph(nodes, {"X": [2]}, {"S": [1], "D": [1]}, {"W": [[1], [1]], "V": [[1], [-1]]})
    found = load("m.onnx", outputs=["d", "s"])(COLUMNS)
    np.testing.assert_allclose([found["d"], found["s"]], [X @ [1, -1], X @ [1, 1]], atol=1e-6)
    with pytest.raises(ModelFailure, match="no output 'sum'"):
        load("m.onnx", outputs=["D", "sum"])(COLUMNS)


def test_onnx_of_another_width_or_damaged(project):
    save_graph([("Relu", "X", "Y")], {"X": ["n", 3]}, {"Y": ["n", 3]})
    with pytest.raises(ModelFailure, match="gets 2 numbers a sample"):
        load("m.onnx")(COLUMNS)
    (project.root / "m.onnx").write_bytes((project.root / "m.onnx").read_bytes()[:20])
    with pytest.raises(Unreadable, match="save it again"):
        load("m.onnx")


def estimators():
    pytest.importorskip("sklearn")
    from sklearn import compose, ensemble, linear_model, neighbors, neural_network, preprocessing, svm
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    network = neural_network.MLPRegressor(hidden_layer_sizes=4, max_iter=3)
    scaled = compose.make_column_transformer((preprocessing.StandardScaler(), [0]), remainder="passthrough")
    return [
        compose.TransformedTargetRegressor(make_pipeline(scaled, network), func=np.log, inverse_func=np.exp),
        make_pipeline(preprocessing.PolynomialFeatures(), linear_model.RidgeCV()),
        ensemble.RandomForestRegressor(3),
        ensemble.GradientBoostingRegressor(n_estimators=3, loss="huber"),
        ensemble.HistGradientBoostingRegressor(max_iter=3, monotonic_cst=[1, 1]),
        GaussianProcessRegressor(1.0 * kernels.Matern() + kernels.WhiteKernel(), optimizer=None),
        neighbors.KNeighborsRegressor(),
        GridSearchCV(svm.SVR(), {"C": [1, 2]}, cv=2, scoring="neg_mean_squared_error"),
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["m.joblib", "m.joblib.gz", "m.pkl", "m.skops"])
def test_ordinary_estimators_load_with_no_setting(project, name):
    save = pytest.importorskip("skops.io" if "skops" in name else "joblib").dump
    for estimator in estimators()[: None if name == "m.joblib" else 3]:
        estimator.fit(X, X.prod(axis=1))
        if name == "m.pkl":
            (project.root / name).write_bytes(pickle.dumps(estimator))
        else:
            save(estimator, name)
        np.testing.assert_allclose(load(name)(COLUMNS)["output"], estimator.predict(X))


def test_an_estimator_fitted_on_a_data_frame_gets_its_columns_by_name(project):
    joblib, pandas = pytest.importorskip("joblib"), pytest.importorskip("pandas")
    frame = pandas.DataFrame(COLUMNS)[["b", "a"]]
    joblib.dump(estimators()[1].fit(frame, frame["a"]), "m.joblib", compress=3)
    np.testing.assert_allclose(load("m.joblib")(COLUMNS)["output"], COLUMNS["a"], rtol=0.1)
    for first, second in (("A", "B"), ("alpha", "b")):
        found = load("m.joblib", inputs=[first, second])({first: X[:, 0], second: X[:, 1]})
        np.testing.assert_allclose(found["output"], COLUMNS["a"], rtol=0.1)


def test_a_column_that_the_pipeline_drops_need_not_be_an_input(project):
    pandas = pytest.importorskip("pandas")
    from sklearn import compose, linear_model, pipeline

    chosen = compose.make_column_transformer(("passthrough", ["a", "b"]))
    estimator = pipeline.make_pipeline(chosen, linear_model.LinearRegression())
    estimator.fit(pandas.DataFrame({"run": 7, **COLUMNS}), X[:, 0])
    np.testing.assert_allclose(load(estimator)(COLUMNS)["output"], X[:, 0])
    (project.root / "m.pkl").write_bytes(pickle.dumps({"model": estimator}))
    with pytest.raises(Unreadable, match="save the estimator alone"):
        load("m.pkl")


def test_files_beside_a_pickle_run_only_if_they_are_allowed(project, monkeypatch):
    pytest.importorskip("joblib")
    project.write("twice.py", "open('ran', 'w')\nclass Twice:\n    def predict(self, X): return 2 * X[:, 0]")
    project.write("joblib.py", "open('ran', 'w')")
    (project.root / "m.pkl").write_bytes(pickle.dumps(np.eye(2)))
    monkeypatch.delitem(sys.modules, "joblib")
    with pytest.raises(Unreadable, match="no model to call"):
        load("m.pkl")
    assert not (project.root / "ran").exists()
    (project.root / "joblib.py").unlink()
    (project.root / "m.pkl").write_bytes(b"\x80\x02ctwice\nTwice\n)\x81.")
    assert load("m.pkl", allow_pickle="twice.Twice")(COLUMNS)["output"].tolist() == list(2 * X[:, 0])


def test_another_library_version_and_a_missing_extra_name_their_cures(project, monkeypatch):
    estimator = estimators()[2].fit(X, X[:, 0])
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.2")
        (project.root / "m.joblib").write_bytes(pickle.dumps(estimator))
    with pytest.raises(Unreadable, match=r"install scikit-learn==1\.0\.2"):
        load("m.joblib")
    monkeypatch.setitem(sys.modules, "joblib", None)
    with pytest.raises(MissingExtra, match=r"\[joblib\]"):
        load("m.joblib")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def network(torch):
    return torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh(), torch.nn.Linear(3, 1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["module", "function", "script", "whole", "exported", "one batch size"])
def test_pytorch(project, torch, network, form):
    path, example = "m.pt", (torch.ones(4, 2),)
    if form in ("module", "function"):
        path = network if form == "module" else lambda x: network(x)
    elif form == "script":
        torch.jit.save(torch.jit.script(network), path)
    elif form == "whole":
        torch.save(network, path)
    else:
        shapes = ({0: torch.export.Dim("n")},) if form == "exported" else None
        torch.export.save(torch.export.export(network, example, dynamic_shapes=shapes), path := "m.pt2")
    expected = network(torch.tensor(X).float()).detach()[:, 0]
    np.testing.assert_allclose(load(path)(COLUMNS)["output"], expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["traced", "one batch size", "bounded batch", "no batch"])
def test_a_torch_file_gets_its_arguments_by_name(project, torch, form):
    class Difference(torch.nn.Module):
        def forward(self, b, a):
            return a - b

    example = tuple(torch.ones(() if form == "no batch" else (4, 1)) for _ in "ba")
    if form == "traced":
        torch.jit.trace(Difference(), example).save("m.pt")
    else:
        shapes = [{0: torch.export.Dim("n", max=8)}] * 2 if form == "bounded batch" else None
        torch.export.save(torch.export.export(Difference(), example, dynamic_shapes=shapes), "m.pt2")
    found = load("m.pt" if form == "traced" else "m.pt2")(COLUMNS)["output"]
    np.testing.assert_allclose(found, X @ [1, -1], atol=1e-6)


def test_a_convolution_gets_a_field_with_its_channel(torch):
    network, fields = torch.nn.Conv2d(1, 1, 3, padding=1), torch.rand(3, 1, 5, 5)
    found = load(network, inputs="a")({"a": fields[:, 0].numpy()})["output"]
    np.testing.assert_allclose(found, network(fields).detach()[:, 0], atol=1e-6)


@pytest.mark.parametrize("join", ["cat", "stack"])
def test_a_module_of_several_tensors_gets_the_shape_that_it_needs(torch, network, join):
    class Pinn(torch.nn.Module):
        def forward(self, a, b):
            return network(getattr(torch, join)([a, b], dim=-1)).reshape(-1, 1) * a

    expected = network(torch.tensor(X).float()).detach().numpy()[:, 0] * X[:, 0]
    np.testing.assert_allclose(load(Pinn())(COLUMNS)["output"], expected, atol=1e-6)


@pytest.mark.parametrize("as_zip", [True, False])
def test_a_state_dict_is_no_model(project, torch, network, as_zip):
    torch.save(network.state_dict(), "m.pt", _use_new_zipfile_serialization=as_zip)
    with pytest.raises(Unreadable, match=r"state dict.*build = "):
        load("m.pt")


@pytest.mark.filterwarnings("ignore")
def test_code_in_an_exported_graph_is_refused(project, torch, network):
    program = torch.export.export(network, (torch.ones(4, 2),), dynamic_shapes=({0: torch.export.Dim("n")},))
    torch.export.save(program, honest := io.BytesIO())
    with zipfile.ZipFile(honest) as source, zipfile.ZipFile("m.pt2", "w") as altered:
        for name in source.namelist():
            altered.writestr(name, source.read(name).replace(b'"Symbol(', b"\"open('ran', 'w') and Symbol("))
    with pytest.raises(Unreadable, match="a size is the Python code"):
        load("m.pt2")
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("slots", [("b", "other"), ("other", "a"), ("B", "a_in")])
def test_onnx_inputs_meet_their_namesakes_first(project, slots):
    save_graph([("Sub", slots[::-1], "Y")], {name: ["n", 1] for name in slots}, {"Y": ["n", 1]})
    np.testing.assert_allclose(load("m.onnx")(COLUMNS)["Y"], X @ [1, -1], atol=1e-6)


def test_onnx_namesakes_beside_matrices(project):
    nodes = [("Mul", "cX", "Y"), ("Neg", "c", "z")]
    save_graph(nodes, {"c": ["n", 1], "X": ["n", 2]}, {"z": ["n", 1], "Y": ["n", 2]})
    found = load("m.onnx", inputs=["a", "b", "c"], outputs=["u", "v", "z"])(COLUMNS | {"c": np.full(37, 3.0)})
    np.testing.assert_allclose([found[name] for name in "uvz"], [*(3 * X.T), np.full(37, -3)], rtol=1e-6)


def test_an_onnx_matrix_may_bear_the_name_of_one_column(project):
    save_graph([("MatMul", "aW", "Y")], {"a": ["n", 2]}, {"Y": ["n", 1]}, {"W": [[1], [-1]]})
    np.testing.assert_allclose(load("m.onnx")(COLUMNS)["Y"], X @ [1, -1], atol=1e-6)
    with pytest.raises(ModelFailure, match="would not reach"):
        save_graph([("Mul", "Xa", "Y")], {"X": ["n", 1], "a": ["n", 2]}, {"Y": ["n", 2]})
        load("m.onnx", inputs=["a", "b", "c"])(COLUMNS | {"c": X[:, 0]})


def test_another_package_adds_a_format_and_replaces_none(project, monkeypatch, request):
    project.write("site/gain_format.py", "def load(file):\n    return lambda a, b: float(file.data) * a + b")
    project.write("site/gain-1.dist-info/METADATA", "Name: gain\nVersion: 1\n")
    entries = "[pinneapple_check.models]\ngain = gain_format:load\nonnx = gain_format:load\n"
    project.write("site/gain-1.dist-info/entry_points.txt", entries)
    monkeypatch.syspath_prepend(project.root / "site")
    model_formats.cache_clear()
    request.addfinalizer(model_formats.cache_clear)
    project.write("m.gain", "3")
    np.testing.assert_allclose(load("m.gain")(COLUMNS)["output"], X @ [3, 1])
    assert "gain" not in model_formats()[".onnx"].load
