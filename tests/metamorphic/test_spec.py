import numpy as np
import pytest

from pinneapple_check.api import declare
from pinneapple_check.errors import DeclarationError, UsageError
from pinneapple_check.metamorphic import box_sampler
from tests.metamorphic.models import COOLER, SLAB


def problems(**keys):
    with pytest.raises(UsageError) as error:
        declare("model", {"path": "slab.py:predict", "outputs": ["T"], "domain": SLAB, **keys})
    return str(error.value)


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        ({**COOLER, "kind": "monotone"}, "did you mean 'monotonic'"),
        ({**COOLER, "input": "K"}, "did you mean 'k'"),
        ({**COOLER, "output": "t"}, "did you mean 'T'"),
        ({**COOLER, "toll": 1}, "did you mean 'tol'"),
        ({**COOLER, "affine": True}, "takes no 'affine'"),
        ({**COOLER, "scale": 1, "per-sample": True}, "not both"),
        ({**COOLER, "where": "T > 1"}, "unknown name 'T'"),
        ({**COOLER, "examples": [{"kk": 1}]}, "did you mean 'k'"),
        ({**COOLER, "examples": [{"k": [1, "big"]}]}, "finite numbers"),
        ({"kind": "monotonic", "input": "k"}, "needs the key 'direction'"),
        ({"kind": "invariant", "inputs": ["q"]}, "a table of new values"),
        ({"kind": "invariant", "inputs": {"q": "9**9**9**9"}}, "not a finite number"),
        ({"kind": "invariant", "inputs": {"q": "__import__('os')"}}, "unknown function"),
        ({"kind": "invariant", "inputs": {"q": "(" * 5000}}, "nest"),
        ({"kind": "holds"}, "either condition"),
        ({"kind": "holds", "condition": "T > 0", "tol": 1}, "no tolerance"),
    ],
)
def test_a_bad_relation_names_its_cure(relation, message):
    assert message in problems(relations=[relation])


def test_every_error_is_reported_at_once():
    domain = {"k": [2, 1], "q": {"range": [0, 1], "log": True}}
    text = problems(domain=domain, relations=[{**COOLER, "name": "a"}, {"kind": "continuous", "name": "a"}])
    assert all(part in text for part in ("reversed", "above zero", "two relations", "needs the key 'input'"))


def test_samples_follow_each_form_and_meet_where():
    ranges = {"a": {"range": (1, 1e4), "log": True}, "b": {"choices": [1, 5]}, "c": 3, "d": (0, 1)}
    domain = box_sampler(ranges | {"f": {"shape": [2, 3], "range": (0, 1)}}, where="d < 0.01")
    samples = domain.sample(500)
    assert domain.contains(samples).all() and samples["f"].shape == (500, 2, 3)
    assert 50 < np.median(samples["a"]) < 200 and set(samples["b"]) == {1, 5} and samples["d"].max() < 0.01


def test_an_input_keeps_its_samples_when_another_is_added():
    assert (box_sampler({"k": SLAB["k"]}).sample(9)["k"] == box_sampler(SLAB).sample(9)["k"]).all()


def test_an_empty_where_is_an_error():
    with pytest.raises(DeclarationError, match="no sample"):
        box_sampler(SLAB, where="L > 5").sample(1)
