import random

import pytest
import tomli

from pinneapple_check.config.positions import scan

TEXT = '''# a comment with [brackets] and "quotes
[check]
seed = 1979-05-27 07:32:00.5
[[model]]
note = """
[[model]] ""quoted"" \\"""
"""
relations = [
  { name = 'a # b' },  # [
  { name = "c",
    tol = 1.5e-3, },
]
[[model]]
bc."x=0.5".T = { gradient = 0 }
[model.domain]
k = [1,
     2]
[[model.relations]]
[[model.relations]]
Per_Sample = true
'''


@pytest.mark.parametrize(
    ("key", "line"),
    [
        (("check", "seed"), 3),
        (("model", 0), 4),
        (("model", 0, "relations", 0), 9),
        (("model", 0, "relations", 1, "tol"), 11),
        (("model", 1, "bc", "x=0.5", "T", "gradient"), 14),
        (("model", 1, "domain", "k", 1), 17),
        (("model", 1, "relations", 1), 19),
        (("model", 1, "relations", 1, "monotonic", "per-sample"), 20),
        (("model", 1, "absent"), 13),
    ],
)
def test_lines(key, line):
    assert tomli.loads(TEXT)
    assert scan(TEXT).find(key).line == line


def same_keys(data, positions):
    if not isinstance(data, dict | list):
        return not positions.children
    items = dict(data if isinstance(data, dict) else enumerate(data))
    return set(items) == set(positions.children) and all(
        same_keys(item, positions.children[key]) for key, item in items.items()
    )


def test_whatever_tomli_accepts_gets_the_same_keys():
    rng = random.Random(0)
    accepted = 0
    for _ in range(4000):
        text = list(TEXT)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choice([*"[]{}\"'\\#.,=\n \ta", "'''", '"""', ""])
        try:
            data = tomli.loads("".join(text))
        except tomli.TOMLDecodeError:
            continue
        accepted += 1
        assert same_keys(data, scan("".join(text))), "".join(text)
    assert accepted > 500
