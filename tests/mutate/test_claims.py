"""What `mutate` says of a mutant is what a run says, once the fault is in the user's own files."""

import meshio
import numpy as np
import pytest
import tomli

from pinneapple_check import run
from pinneapple_check.engine.checking import make_target
from pinneapple_check.engine.picking import Picked
from pinneapple_check.metamorphic.wording import toml
from pinneapple_check.mutate import mutate
from pinneapple_check.mutate.data import DataMutator
from pinneapple_check.mutate.fields import FieldMutator
from pinneapple_check.mutate.models import ModelMutator
from tests.support import ROOT

SERVED = []
"""The model that `serve` stands for."""


def serve(**columns):
    return SERVED[-1](columns)


def configure(project, kind, keys):
    lines = (f"{key} = {toml(value)}" for key, value in keys.items())
    project.write("pinneapple.toml", "\n".join([f"[[{kind}]]", *lines]))


def confirmed(project, kind, keys, mutator, save):
    """Runs each mutant as it is, and each survivor with its advice. `save` gives the keys that name it."""

    def errors(keys):
        configure(project, kind, keys)
        report = run(isolate=False, cache=False)
        assert not report.errors
        # A vacuous relation only warns, and fails the run as one that was not judged.
        failing = (each for each in report.findings if each.status.value == "fail" or each.rule == "PC304")
        return {each.rule for each in failing if report.exit_status()} - {"PC004"}

    configure(project, kind, keys)
    (declared,) = Picked(None).declarations
    (power,), target = mutate([declared], jobs=1).targets, make_target(declared)
    target.load()
    for mutant, trial in zip(mutator(target).mutants(), power.trials, strict=True):
        if trial.is_scored and trial.size in (None, 0.03):
            faulty = keys | save(mutant.make())
            assert errors(faulty) == set(trial.rules), trial
            advised = tomli.loads(trial.advice or "")
            if advised.keys() & {"bc", "bounds", "relations"}:  # the others name a file yet to be made
                assert errors(faulty | advised), trial
    assert {trial.outcome for trial in power.trials} >= {"caught", "survived"}
    return {trial.kind for trial in power.trials if trial.is_scored}


def served(model):
    SERVED[:] = [model]
    return {"path": f"{__name__}:serve"}


def test_a_series_on_a_grid(project):
    t, x = np.linspace(0, 0.2, 5), np.linspace(0, 1, 21)

    def save(frames, name="mutant.npz"):
        np.savez(name, t=t, x=x, u=frames)
        return {"path": name}

    keys = save(np.outer(np.exp(-0.5 * np.pi**2 * t), np.sin(np.pi * x)), "u.npz")
    keys |= {"equation": "dt(u) = 0.5*lap(u)", "bc": {"x=min": {"u": 0}}}
    saved = lambda result: save([frame.fields["u"].values for frame in result.frames])  # noqa: E731
    assert confirmed(project, "result", keys, FieldMutator, saved) >= {"repeated frame", "leak"}


def test_a_mesh_in_single_precision(project):
    x, y = np.mgrid[0:1:8j, 0:1:8j].reshape(2, -1)
    cells = [("quad", np.arange(64).reshape(8, 8)[:-1, :-1].reshape(-1, 1) + np.array([0, 8, 9, 1]))]

    def save(values, name="mutant.vtu"):
        meshio.write_points_cells(name, np.column_stack([x, y, 0 * x]), cells, {"u": np.float32(values)})
        return {"path": name}

    keys = save(x * (1 - x) + y, "u.vtu") | {"equation": "lap(u) + 2 = 0"}
    saved = lambda result: save(result.frames[-1].fields["u"].values)  # noqa: E731
    assert "transposition" in confirmed(project, "result", keys, FieldMutator, saved)


def test_a_data_set(project):
    def save(parts, stem="mutant"):
        names = {"path": f"{stem}-train.npz", "test": f"{stem}-test.npz"}
        for name, part in zip(names.values(), parts, strict=True):
            np.savez(name, **part)
        return names

    speeds = np.split(np.random.default_rng(0).uniform(1, 5, 80), [60])
    keys = save([{"speed": each, "drag": 0.6 * each**2} for each in speeds], "data")
    assert "leakage" in confirmed(project, "dataset", keys, DataMutator, save)


def test_a_function_with_a_longer_search_than_the_mutants_get(project):
    project.write("slab.py", "def predict(q, k):\n    return {'T': 300 + q / (8 * k)}")
    keys = {"path": "slab.py:predict", "domain": {"q": [0, 1e3], "k": [1, 400]}, "budget": 2500}
    keys |= {"relations": [{"kind": "monotonic", "input": "k", "direction": "decreasing"}]}
    assert confirmed(project, "model", keys, ModelMutator, served) >= {"batch leak", "no input scaler"}


def test_an_onnx_graph(project):
    pytest.importorskip("onnx")
    folder = ROOT / "examples/heat-sink"
    keys = {"path": str(folder / "surrogate.onnx"), "inputs": ["speed", "height", "k", "power"]}
    keys |= {"outputs": ["R", "dp"], "reference": {"path": str(folder / "test.csv"), "rel-l2": 0.02}}

    def save(model):
        if graph := getattr(model.function, "graph", None):
            (project.root / "mutant.onnx").write_bytes(graph)
        return {"path": "mutant.onnx"} if graph else served(model)

    assert "dead unit" in confirmed(project, "model", keys | {"budget": 50}, ModelMutator, save)
