import pickle

import h5py
import numpy as np
import pytest

from benchmarks.dataset import darcy
from pinneapple_check.api import declare
from pinneapple_check.engine.checking import check_target
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.fields.duplicates import Sketch, duplicates
from pinneapple_check.readers import samples, tables
from pinneapple_check.targets import Session, screens
from tests.support import fired, the_check

LINE = np.linspace(0, 1, 17)
DARCY = """
    [[dataset]]
    path = "{}"
    axes = ["x", "y"]
    physics = "darcy"
    parameters = {{ a = "a", f = 1 }}
    bc."y=max".u = 0
    bounds = {{ a = [0, 100] }}
"""


@pytest.fixture(scope="module")
def solved():
    random = np.random.default_rng(0)
    return np.array([darcy(random, 17) for _ in range(12)], np.float32).swapaxes(0, 1)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(samples, "PIECE_VALUES", 3000)


def spoilt(solved):
    a, u = solved.copy()
    u[2] *= 1.3
    u[9] *= 2
    u[4] += 0.01
    u[6, 8, 8] = np.nan
    u[11, 3, 3] = -0.01
    return a, u


def named(report):
    return {check.subject: check.evidence["samples"] for check in report.findings if check.rule == "PC451"}


def save(layout, a, u):
    if layout == "files":
        for index, part in enumerate((slice(7), slice(7, None))):
            np.savez(f"part{index}.npz", x=LINE, y=LINE, a=a[part], u=u[part])
        return "part*.npz"
    if layout == "file for each":
        for index in range(len(a)):
            np.savez(f"sample{index}.npz", x=LINE, y=LINE, a=a[index], u=u[index])
        return "sample*.npz"
    with h5py.File("set.h5", "w") as file:
        if layout == "channel":
            file.update({"x-coordinate": LINE, "y-coordinate": LINE, "a": a, "u": u[:, None]})
        for index in range(len(a) * (layout == "groups")):
            file.create_group(str(index)).update(
                {"grid/x": LINE, "grid/y": LINE, "a": a[index], "u": u[index]}
            )
    return "set.h5"


@pytest.mark.parametrize("layout", ["files", "file for each", "channel", "groups"])
def test_bad_samples_are_named_in_every_layout(project, solved, layout):
    assert not fired(project.check(DARCY.format(save(layout, *solved))))
    found = named(project.check(DARCY.format(save(layout, *spoilt(solved)))))
    assert [index for index in found.pop("PC301") if index != 11] == [9, 2]
    assert [found.pop(solved_too, [2]) for solved_too in ("PC103", "PC305")] == [[2], [2]]
    assert found == {"PC201": [4], "PC403": [6], "PC404": [11]}


def test_screens_change_no_finding(project, solved, monkeypatch):
    config = DARCY.format(save("files", *spoilt(solved)))
    screened = project.check(config).checks
    monkeypatch.setattr(screens, "_SCREENS", {})
    assert project.check(config).checks == screened


def test_pieces_can_be_sent_to_other_workers(project, solved):
    def elsewhere(function, pieces):
        return (pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))(each))) for each in pieces)

    keys = {"path": save("files", *spoilt(solved)), "physics": "darcy", "parameters": {"a": "a", "f": 1}}
    declaration, steps = declare("dataset", keys), []
    session = Session(map=elsewhere, progress=lambda done, total: steps.append(done / total))
    outcome = check_target(declaration, make_plan(declaration), session)
    assert outcome == check_target(declaration, make_plan(declaration)) and not outcome.errors
    assert steps == sorted(set(steps)) and len(steps) > 2 and steps[-1] == 1


def test_series_with_a_parameter_of_their_own(project):
    t, nu = np.linspace(0, 1, 21), np.array([0.05, 0.1, 0.15, 0.2])
    u = np.exp(-(np.pi**2) * nu[:, None, None] * t[:, None]) * np.sin(np.pi * LINE)
    config = '[[dataset]]\npath = "heat.npz"\nequation = "dt(u) = nu*lap(u)"'
    np.savez("heat.npz", t=t, x=LINE, nu=nu, u=u)
    assert not fired(project.check(config))
    u[1, 10] = u[1, 9]
    np.savez("heat.npz", t=t, x=LINE, nu=nu * [1, 1, 1, 2], u=u)
    report = project.check(config)
    assert 3 in named(report)["PC301"]
    assert the_check(report, "PC452", "frames").evidence["samples"] == [1]


def test_a_mask_is_no_fault_once_it_is_declared(project, solved):
    a, u = solved.copy()
    u[:, :3] = u[5] = np.nan
    config = f'[[dataset]]\npath = "{save("files", a, u)}"'
    assert len(named(project.check(config))["PC403"]) > 1
    assert named(project.check(f'{config}\nmask = "nan"')) == {"PC403": [5]}


def test_a_long_table_is_read_in_pieces(project, monkeypatch):
    monkeypatch.setattr(tables, "PIECE_BYTES", 500)
    rows = [f"{index / 7:.6f};{index + 1}".replace(".", ",") for index in range(300)]
    rows[100], rows[250] = "1,5;", "2,5;-4"
    project.write("a.csv", "Drag\n\nalpha;Cd\n" + "\n".join(rows))
    config = '[[dataset]]\npath = "a.csv"\nconstraints = ["Cd > 0"]\nmask = "nan"'
    (finding,) = project.check(config).findings
    assert (finding.evidence["samples"], str(finding.location)) == ([250], "a.csv:254")
    project.write("a.csv", "alpha;Cd\n" + "\n".join([*rows, "1;oops", *rows]))
    assert str(the_check(project.check(config), "PC001").location) == "a.csv:302"


@pytest.mark.parametrize(
    ("arrays", "keys", "rule"),
    [({"a": np.ones((0, 3))}, "", "PC001"), ({"a": np.ones((4, 3)), "u": np.ones((5, 3))}, "", "PC001"),
     ({"a": np.eye(4, 3)}, 'test = "a.npz"\ninputs = ["b"]', "PC003")],
)  # fmt: skip
def test_empty_and_mismatched_data_get_an_error(project, arrays, keys, rule):
    np.savez("a.npz", **arrays)
    assert rule in fired(project.check(f'[[dataset]]\npath = "a.npz"\n{keys}'))


def rounded_to_digits(values):
    return np.char.mod("%.4g", values).astype(float)


ROUNDINGS = [np.asarray, np.float32, np.float16, rounded_to_digits, lambda values: values.round(3)]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("shape", [(), (9, 9)])
def test_leaks_survive_rounding_and_fresh_samples_do_not_match(rounding, shape):
    arrays = np.random.default_rng(1).lognormal(0, 0.5, (3, 600, *shape))
    arrays[:, [510, 599]] = arrays[:, [7, 3]]
    for side in (slice(500), slice(500, None)):
        changed = arrays.copy()
        changed[:, side] = rounding(changed[:, side])
        sketches = [Sketch.of(each) for each in changed]
        for split in (500, None):
            assert [each.tolist() for each in duplicates(sketches, split)] == [[510, 599], [7, 3]]


def test_designs_and_chance_are_no_repeats():
    factorial = np.reshape(np.meshgrid(np.arange(0, 50, 10.0), np.arange(20) / 10, [1e5, 2e5, 1e6]), (3, -1))
    between = factorial + np.array([[2], [0], [0]])
    assert not len(duplicates([Sketch.of(each) for each in np.hstack([factorial, between])], 300)[0])
    assert len(duplicates([Sketch.of(each) for each in np.hstack([factorial, factorial[:, :4]])])[0]) == 4
    birthdays = np.random.default_rng(0).random(5000).round(6)
    assert len(np.unique(birthdays)) < 5000
    assert not len(duplicates([Sketch.of(birthdays)])[0])
    assert len(duplicates([Sketch.of(np.ones(5))])[0]) == 4


@pytest.mark.parametrize("shapes", [((3,), ()), ((8, 8), (8, 8))])
def test_inputs_and_outputs_may_be_called_x_and_y(project, shapes):
    x, y = (np.random.default_rng(0).random((20, *shape)) for shape in shapes)
    y[13] = np.inf
    np.savez("a.npz", x=x, y=y)
    assert named(project.check('[[dataset]]\npath = "a.npz"')) == {"PC403": [13]}


def test_screens_of_series_clear_correct_samples_and_change_no_finding(project, monkeypatch):
    monkeypatch.setattr(samples, "PIECE_VALUES", 10**5)
    t, x = np.linspace(0, 0.5, 21)[:, None], np.linspace(0, 1, 33)
    u = np.array([size * np.sin(2 * np.pi * (x - 0.4 * t)) for size in np.linspace(1, 2, 6)])
    u[1] = u[1, ::-1]
    u[3, 7] = u[3, 6]
    u[4] += 0.02 * t
    np.savez("waves.npz", t=t[:, 0], x=x, u=u / np.linspace(1, 2, 6)[:, None, None])
    config = """
        [[dataset]]
        path = "waves.npz"
        equation = "dt(u) + 0.4*dx(u) = 0"
        conserved = ["u"]
        bc."x=min".u = "-sin(0.8*pi*t)"
    """
    suspects, scores = {}, screens.Screens.scores

    def noted(self, rule):
        if (found := scores(self, rule)) is not None:
            suspects[rule] = np.flatnonzero(found > 1).tolist()
        return found

    monkeypatch.setattr(screens.Screens, "scores", noted)
    screened = project.check(config).checks
    assert [suspects[rule] for rule in ("PC105", "PC201", "PC301", "PC452")] == [[4], [1, 3, 4], [1, 3], [3]]
    monkeypatch.setattr(screens, "_SCREENS", {})
    assert project.check(config).checks == screened


def test_the_screen_of_the_maximum_principle_follows_a_series(project, monkeypatch):
    monkeypatch.setattr(samples, "PIECE_VALUES", 10**5)
    t = np.linspace(0, 1, 11)
    u = np.arange(1, 5)[:, None, None] * np.exp(-0.1 * np.pi**2 * t[:, None]) * np.sin(np.pi * LINE)
    u[2, 6, 8] = 3.5
    np.savez("heat.npz", t=t, x=LINE, u=u)
    assert named(project.check('[[dataset]]\npath = "heat.npz"\nequation = "dt(u) = 0.1*lap(u)"'))[
        "PC404"
    ] == [2]


@pytest.mark.parametrize("name", ["{}/a", "a_{}"])
def test_both_parts_in_one_file(project, name):
    a = np.random.default_rng(0).random((30, 4, 4))
    with h5py.File("all.h5", "w") as file:
        for part, rows in (("train", a[:20]), ("test", a[20:25]), ("valid", a[[28, 7]])):
            file[name.format(part)] = rows
    leak = the_check(project.check('[[dataset]]\npath = "all.h5"'), "PC453", "test")
    assert (list(leak.evidence["samples"]), list(leak.evidence["originals"])) == ([6], [7])


def test_a_running_number_hides_no_repeat(project):
    a = np.random.default_rng(0).random(20)
    np.savez("rows.npz", run_id=np.arange(21), a=np.append(a, a[2]))
    assert fired(project.check('[[dataset]]\npath = "rows.npz"')) == {"PC452"}


@pytest.mark.parametrize(("factor", "status"), [(1.0, "pass"), (1.04, "fail")])
def test_a_few_samples_are_solved_for_an_error_that_the_residual_lets_pass(project, factor, status):
    load = np.linspace(1, 2, 6)
    np.savez("rods.npz", x=LINE, f=load, u=factor * load[:, None] * LINE * (1 - LINE) / 2)
    report = project.check('[[dataset]]\npath = "rods.npz"\naxes = ["x"]\nequation = "-lap(u) = f"')
    assert the_check(report, "PC451", "PC301").passed
    solved = the_check(report, "PC451", "PC305")
    assert solved.status == status
    assert "3 solved samples" in solved.message
