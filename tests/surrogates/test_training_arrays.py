"""From a model and the arrays that it was trained on, through `init`, to a verdict."""

import re
import tomllib

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.emt import EMT
from ase.cluster import Icosahedron
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pinneapple_check import check_model
from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.tables import read_table
from pinneapple_check.readers.xyz import read_xyz
from pinneapple_check.scaffold.start import start
from tests.support import fired, the_check

X, TIMES = np.arange(32) / 32, 0.01 * np.arange(21)
CARRIED = 1 + 0.5 * np.sin(
    2 * np.pi * (X - TIMES[:, None] + np.linspace(0, 1, 6, endpoint=False)[:, None, None])
)
STEPPER = """
import numpy as np

def step(u):
    return {}
"""
EXACT = "np.fft.irfft(np.fft.rfft(u) * np.exp(-2j * np.pi * np.arange(17) * 0.01))"
SPRINGS = """
def energy_and_forces(positions):
    atoms, _ = positions.shape
    arms = positions - positions.sum(axis=0) / atoms
    return {{"energy": 0.5 * (arms**2).sum(), "forces": -{} * arms}}
"""


def from_init(project, code, more="", **arrays):
    project.write("model.py", code)
    if arrays:
        np.savez("train.npz", **arrays)
    list(start(project.root))
    entry = (project.root / "pinneapple.toml").read_text().partition("runs its code.\n")[2]
    entry = re.sub(r"(?m)^# ", "", entry) + f"budget = {6000 if arrays else 300}\n{more}"
    return tomllib.loads(entry)["model"][0], project.check(entry)


@pytest.mark.parametrize(
    "arrays",
    [
        {"u": CARRIED, "x": X, "t": TIMES},
        {"u": CARRIED[:, :-1].reshape(-1, 32), "u_next": CARRIED[:, 1:].reshape(-1, 32), "dt": 0.01},
    ],
    ids=["trajectories", "pairs"],
)
def test_a_stepper_gets_its_grid_and_rollout(project, arrays):
    entry, report = from_init(project, STEPPER.format(EXACT), 'equation = "dt(u) + dx(u) = 0"', **arrays)
    assert entry["rollout"] == {"feed": {"u": "u_next"}, "dt": 0.01, "steps": 20}
    assert entry["grid"]["x"]["periodic"] and report.decision == "APPROVED"
    assert all(the_check(report, rule).passed for rule in ("PC301", "PC601", "PC608"))


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        ("u", "PC608"),
        (f"{EXACT} + 1e-4 * u[..., :1] * (-1) ** np.arange(32) + 2 * (u - np.roll(u, 1, -1))", "PC601"),
    ],
    ids=["stands still", "unstable"],
)
def test_a_useless_stepper_is_not_approved(project, answer, rule):
    _, report = from_init(project, STEPPER.format(answer), 'conserved = ["u"]', u=CARRIED, x=X, t=TIMES)
    assert rule in fired(report) and report.decision != "APPROVED"


@pytest.mark.parametrize(("dt", "is_refused"), [(1 / 32, False), (0.02, True)])
def test_a_step_may_span_several_stored_frames_but_no_fraction(dt, is_refused):
    times = np.arange(9) / 64
    frames = np.sin(2 * np.pi * (X - times[:, None] + np.array([0, 0.3])[:, None, None]))
    report = check_model(
        lambda u: np.roll(u, 1, -1),
        train_samples={"u": frames, "t": times},
        grid={"x": {"range": (0, 1), "periodic": True}},
        rollout={"feed": {"u": "u_next"}, "dt": dt, "steps": 3},
        budget=100,
    )
    assert bool(fired(report)) == is_refused
    assert all("correct `dt`" in each.message for each in report.findings if each.rule != "PC502")


def test_an_operator_gets_its_grid_and_no_rollout(project):
    x = np.linspace(0, 1, 33)
    f = np.linspace(1, 2, 12)[:, None] * np.sin(np.pi * x)
    code = "import numpy as np\ndef predict(f):\n    return f / np.pi**2"
    entry, report = from_init(project, code, 'equation = "-lap(u) = f"', f=f, u=f / np.pi**2, x=x)
    assert entry["grid"] == {"x": "train.npz:x"} and entry["outputs"] == ["u"] and "rollout" not in entry
    assert the_check(report, "PC301").passed


def test_a_history_that_the_model_does_not_take_is_its_answer(project):
    code = "import numpy as np\ndef predict(a):\n    return a[:, None, None] * np.ones((21, 32))"
    a = np.linspace(1, 2, 12)
    entry, report = from_init(project, code, a=a, u=a[:, None, None] * np.ones((21, 32)), x=X, t=TIMES)
    assert list(entry["grid"]) == ["t", "x"] and "rollout" not in entry and not fired(report)


@pytest.mark.parametrize(("factor", "findings"), [(1, set()), (1.005, {"PC303"})])
def test_a_potential_gets_its_relations(project, factor, findings):
    positions = np.random.default_rng(0).normal(size=(20, 4, 3))
    arms = positions - positions.mean(axis=1, keepdims=True)
    arrays = {"positions": positions, "energy": 0.5 * (arms**2).sum(axis=(1, 2)), "forces": -arms}
    entry, report = from_init(project, SPRINGS.format(factor), **arrays)
    assert [each["kind"] for each in entry["relations"]] == ["derivative", "rigid-motion", "reorder"]
    assert fired(report) == findings


CALCULATOR = """
from ase import Atoms
from ase.calculators.emt import EMT

def predict({0}):
    atoms = Atoms({1}, positions=positions, calculator=EMT())
    return {{"E": {2} * atoms.get_potential_energy(), "F": atoms.get_forces()}}
"""


def write_clusters(symbols, sizes, **keys):
    random, whole, frames = np.random.default_rng(0), Icosahedron("Cu", 2).positions, []
    for size in sizes:
        frames.append(
            Atoms((symbols * size)[:size], random.normal(whole[:size], 0.1), calculator=EMT(), **keys)
        )
        frames[-1].get_forces()
        frames[-1].info["config_type"] = 'a "small" cluster'
    ase.io.write("train.xyz", frames)
    return frames


@pytest.mark.parametrize(
    ("symbols", "keys", "arguments", "factor"),
    [
        (["Cu"], {}, ("positions", "f'Cu{len(positions)}'"), 1),
        (["Cu"], {}, ("positions", "f'Cu{len(positions)}'"), 1.5),
        (["Cu", "Au"], {}, ("numbers, positions", "numbers=numbers"), 1),
        (["Cu"], {"cell": [9, 10, 11], "pbc": True}, ("Z, positions, cell", "Z, cell=cell, pbc=True"), 1),
    ],
)
def test_a_potential_is_found_beside_extended_xyz(project, symbols, keys, arguments, factor):
    write_clusters(symbols, [2, 3, 4] * 4, **keys)
    entry, report = from_init(project, CALCULATOR.format(*arguments, factor))
    assert entry["train-samples"] == "train.xyz" and entry["outputs"] == ["E", "F"]
    assert fired(report) == (set() if factor == 1 else {"PC303", "PC608"}), report.summary()
    assert the_check(report, "PC608", "F").value < 1e-6


def test_extended_xyz_is_read_as_it_was_written(project):
    frames = write_clusters(["Cu", "Au"], [2, 3], cell=[[9, 0, 0], [1, 9, 0], [2, 3, 9]])
    columns = read_table("train.xyz").columns
    assert columns["energy"].tolist() == [each.get_potential_energy() for each in frames]
    assert np.array_equal(columns["numbers"], [[29, 79, np.nan], [29, 79, 29]], equal_nan=True)
    assert np.allclose(columns["forces"][1], frames[1].get_forces()) and np.allclose(
        columns["cell"], frames[0].cell
    )


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 600), st.integers(0, 40), st.sampled_from(["", "\n", "9" * 12, "=", ":", '"', "x"]))
def test_damaged_extended_xyz_is_read_or_refused(project, start, length, text):
    write_clusters(["Cu"], [2, 3])
    whole = (project.root / "train.xyz").read_text()
    path = project.write("train.xyz", whole[:start] + text + whole[start + length :])
    try:
        assert read_xyz(path).rows in (1, 2)
    except Unreadable as error:
        assert "train.xyz" in str(error)


def test_a_potential_that_sums_over_a_batch_is_told_how_to_be_called():
    def springs(positions):
        return {"energy": 0.5 * (positions**2).sum(), "forces": -positions}

    keys = {"domain": {"positions": {"shape": [4, 3], "range": (0, 1)}}, "budget": 50}
    assert 'call = "scalar"' in the_check(check_model(springs, **keys), "PC607").message
    assert not fired(check_model(springs, call="scalar", **keys))


@pytest.mark.parametrize("offset", [0, 0.2])
def test_an_input_may_be_the_initial_value_of_a_curve(offset):
    report = check_model(
        lambda T0: {"T": np.outer(T0 + offset, np.exp(-np.linspace(0, 1, 12)))},
        domain={"T0": (1, 2)},
        grid={"t": (0, 1)},
        ic={"T": "T0"},
        budget=100,
    )
    assert the_check(report, "PC202").passed == (not offset)
