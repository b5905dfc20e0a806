import json

import jsonschema
import pytest
import tomli

from pinneapple_check.scaffold import json_schema
from tests.support import ROOT

VALIDATOR = jsonschema.Draft7Validator(json.loads(json_schema.FILE.read_text()))


def test_the_shipped_file_is_fresh():
    assert json_schema.FILE.read_text() == json_schema.generate(), "run python -m " + json_schema.__name__
    jsonschema.Draft7Validator.check_schema(VALIDATOR.schema)


def test_it_accepts_the_projects_own_configurations():
    files = [*ROOT.glob("pinneapple.toml.example"), *ROOT.glob("examples/*/pinneapple*.toml")]
    files += ROOT.glob("rules/*/*.toml")
    assert files
    assert not [file for file in files if not VALIDATOR.is_valid(tomli.loads(file.read_text()))]


def test_it_accepts_underscores_and_short_forms():
    text = """
        check = { fail_on = "never", select = "PC3" }
        [[model]]
        path = { command = ["./engine"] }
        n_points = 8
        domain = { a = [0, 1], b = 2, c = { range = [1, 9], log = true } }
        relations = { kind = "permutation", per_sample = true }
        reference = { path = "golden.csv", rel_l2 = 0.1 }
        [[model]]
        extends = "other"
        [result]
        path = "a.vtu"
        reference = "b.vtu"
        parameters = { plane-stress = true, E = "2 GPa" }
        bc.wall = { T = 300, U = [0, 0], p = { gradient = 0 } }
    """
    VALIDATOR.validate(tomli.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        'check.fail_on = "sometimes"',
        'result = [{ path = "a.vtu", phisics = "heat" }]',
        'result = [{ name = "no path" }]',
        'model = [{ path = "m.onnx", domain.k = [1, 2, 3] }]',
        'model = [{ path = "m.onnx", relations = [{ kind = "monotone" }] }]',
        'model = [{ path = "m.onnx", reference = { path = "a.csv", rel_l2 = -1 } }]',
    ],
)
def test_it_refuses_mistakes(text):
    assert not VALIDATOR.is_valid(tomli.loads(text))
