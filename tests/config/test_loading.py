import pytest

from pinneapple_check.config import ConfigError, find_config, load_config
from pinneapple_check.rules import RULES
from tests.support import ROOT

SLAB = """\
[[model]]
name = "plaque-é"
path = "slab.py:predict"
n-points = 64
domain = { k = [1, 400] }
relations = [{ name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" }]
"""


def errors(project, text):
    with pytest.raises(ConfigError) as caught:
        load_config(project.write("pinneapple.toml", text), RULES)
    return str(caught.value).splitlines()


def test_every_error_is_reported_at_once_with_its_line_and_cure(project):
    lines = errors(
        project,
        """
        [check]
        select = ["PX9"]
        [[model]]
        path = "slab.py:predict"
        budjet = 100
        domain = { k = [400, 1], q = [0, 1] }
        tolerances = { residul = 0.1 }
        relations = [
          { name = "a", kind = "monotonik", input = "k", direction = "decreasing" },
          { name = "b", kind = "monotonic", input = "kk", direction = "decreasing" },
          { name = "c", kind = "invariant", inputs = { q = "9**9**9**9" } },
        ]
        [[result]]
        parameters = { k = "45 wombats" }
        [[modle]]
        """,
    )
    expected = [
        (2, "matches no rule"),
        (5, "did you mean 'budget'"),
        (6, "write [1, 400]"),
        (7, "did you mean 'residual'"),
        (9, "did you mean 'monotonic'"),
        (10, "did you mean 'k'"),
        (11, "not a finite number"),
        (13, "'path' is missing"),
        (14, "unknown unit 'wombats'"),
        (15, "did you mean 'model'"),
    ]
    assert len(lines) == len(expected), "\n".join(lines)
    for line, (number, cure) in zip(lines, expected, strict=True):
        assert line.startswith(f"pinneapple.toml:{number}: ")
        assert cure in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[model]]\npath = "a\n', ":2: not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a" + ".a" * 200 + " = 1", "nest 32 levels"),
        ('[[model]]\npath = "sub\\m.py:f"', "write / in paths"),
        ("[[model]]\nplane-stress = True", "lower case"),
        ("seed = 1", "put it under [check]"),
        ("version = 2", "upgrade"),
        ("model = 3", "expected a [[model]] table"),
        (SLAB + SLAB, ":8: name: two targets are called"),
        (SLAB + "n_points = 5", "given twice"),
        (SLAB + "budget = true", "found true"),
        (SLAB + "timeout = -1", "found -1, expected greater than 0"),
        (SLAB + 'extends = "plaque-é"', "circle"),
        (SLAB + '[[method]]\nid = "m"\nevidence = ["plaque"]', "did you mean 'plaque-é'"),
        (SLAB + 'bc."x=min".T = { gradient = 0, slip = true }', "give one condition"),
        (SLAB + 'sha256 = "abc"', "64 hexadecimal digits"),
    ],
    ids=lambda value: value[-24:],
)
def test_refusals(project, text, message):
    assert message in "\n".join(errors(project, text))


@pytest.mark.parametrize(
    "saved",
    [
        SLAB.encode("utf-8-sig"),
        SLAB.encode("utf-16"),
        SLAB.replace("\n", "\r\n").encode(),
        SLAB.replace("n-points", "N_Points").replace('"monotonic"', '" Monotonic"').encode(),
        SLAB.replace("[[model]]", "[[Model]]").encode(),
        SLAB.replace("[[model]]", "[model]").encode(),
        SLAB.replace(" = ", "\N{NO-BREAK SPACE}= ").encode(),
    ],
    ids=range(7),
)
def test_a_file_as_people_save_it_means_the_same(project, saved):
    (clean,) = load_config(project.write("clean.toml", SLAB)).declarations
    (project.root / "saved.toml").write_bytes(saved)
    (declaration,) = load_config(project.root / "saved.toml").declarations
    assert declaration.spec == clean.spec
    assert declaration.locate("relations", 0).line == 6


def test_targets_on_one_path_need_no_names(project):
    config = load_config(project.write("a.toml", '[[result]]\npath = "a"\n' * 2))
    assert [each.spec.label for each in config.declarations] == ["a", "a (2)"]


def test_amounts_are_numbers_with_units_expressions_or_vectors(project):
    text = '[[result]]\npath = "a"\nparameters = { E = "2 GPa", q = "2*x", body-force = [0, "1 kN/m3"] }'
    parameters = load_config(project.write("a.toml", text)).declarations[0].spec.parameters
    shown = {name: (str(amount.expression), amount.unit) for name, amount in parameters.items()}
    assert shown == {"E": ("2000000000", "GPa"), "q": ("2*x", None), "body_force": ("[0, 1000]", "kN/m3")}


def test_an_inherited_key_points_at_the_line_that_has_it(project):
    text = SLAB + '[[model]]\nname = "port"\nextends = "plaque-é"\npath = "port.py:predict"\n'
    first, second = load_config(project.write("a.toml", text)).declarations
    assert (second.spec.path, second.spec.relations) == ("port.py:predict", first.spec.relations)
    assert (second.locate("relations", 0).line, second.locate("path").line) == (6, 10)


@pytest.mark.parametrize("table", ["tool.pinneapple.check.model", "tool.pinneapple.model"])
def test_pyproject(project, table):
    text = "[tool.pinneapple.check]\nseed = 7\n" + SLAB.replace("[[model]]", f"[[{table}]]")
    config = load_config(project.write("pyproject.toml", text))
    assert config.project.check.seed == 7
    assert config.declarations[0].locate("relations", 0).line == 8


def test_discovery_prefers_the_nearest_and_stops_at_the_repository(project):
    project.write("pinneapple.toml", "")
    project.write("a/pyproject.toml", "[tool.ruff]")
    project.write("b/pyproject.toml", "[tool.pinneapple.check]")
    project.write("c/pyproject.toml", "[tool.pinneapple.check]")
    project.write("c/pinneapple-check.toml", "")
    project.write("d/.git", "")
    found = [find_config(project.root / folder) for folder in "abcd"]
    names = ["pinneapple.toml", "b/pyproject.toml", "c/pinneapple-check.toml"]
    assert found == [*(project.root / name for name in names), None]


def test_the_example_loads_and_shows_every_kind_of_target():
    config = load_config(ROOT / "pinneapple.toml.example", RULES)
    assert {each.spec.kind for each in config.declarations} == {
        "model",
        "result",
        "dataset",
        "study",
        "integrity",
    }
