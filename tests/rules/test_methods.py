import pytest

from tests.support import the_check

CONFIG = """
[[method]]
id = "lumped"
status = "{status}"
evidence = {evidence}

[[model]]
name = "design"
path = "model.py:predict"
method = "{method}"
domain = {{ x = [0, 1] }}

[[model]]
name = "proof"
path = "model.py:predict"
budget = 200
domain = {{ x = [0, 1] }}
bounds = {{ y = [0, {limit}] }}
"""
SOUND = {"status": "validated", "evidence": ["proof"], "method": "lumped", "limit": 2}


@pytest.mark.parametrize(
    "options", [{}, {"select": ["PC9"]}, {"targets": "design"}, {"shard": (1, 2)}], ids=str
)
@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({}, "pass", "its evidence passes"),
        ({"limit": 1}, "warn", "'proof' (failed: PC401)"),
        ({"status": "experimental"}, "warn", "is experimental"),
        ({"evidence": []}, "warn", "no evidence"),
        ({"method": "lumpd"}, "warn", "did you mean 'lumped'"),
    ],
)
def test_a_method_is_as_good_as_its_evidence_in_this_run(project, options, change, status, words):
    project.write("model.py", "def predict(x):\n    return {'y': 2 * x}")
    check = the_check(project.check(CONFIG.format(**SOUND | change), **options), "PC901")
    assert (check.status, check.location.line) == (status, 9)
    assert words in check.message
