import math
import sys
from collections import namedtuple
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from pinneapple_check.callables import as_model
from pinneapple_check.errors import ModelFailure


def samples(rows):
    return {"a": np.arange(1.0, rows + 1), "b": np.linspace(2, 3, rows)}


def assert_sum_and_product(model):
    for rows in (5, 2, 1):  # as many rows as outputs, and one row, are where shapes mislead
        x = samples(rows)
        total, product = model(x).values()
        np.testing.assert_allclose([total, product], [x["a"] + 2 * x["b"], x["a"] * x["b"]], rtol=1e-6)
        assert total.dtype == np.float64


class Estimator:
    def predict(self, X):
        return np.column_stack([X[:, 0] + 2 * X[:, 1], X.prod(axis=1)])


class Callable:
    def __call__(self, b, a):
        return a + 2 * b, a * b


def mixes_arrays(a: float, b: float):
    return a + 2 * np.mean([b, b]), a * b


FUNCTIONS = {
    "columns": lambda x: {"s": x["a"] + 2 * x["b"], "p": x["a"] * x["b"]},
    "matrix": Estimator().predict,
    "keywords": lambda b, a, factor=2: (a + factor * b, a * b),
    "scalar": lambda a, b: [math.fsum([a, b, b]), a * b if a > 0 else 0],
}
OTHERS = {
    "predict": Estimator(),
    "object": Callable(),
    "other letter case": lambda B, A: (A + 2 * B, A * B),
    "other names": lambda first, second: (first + 2 * second, first * second),
    "positional only": lambda b, a, /: (a + 2 * b, a * b),
    "any keywords": lambda **x: (x["a"] + 2 * x["b"], x["a"] * x["b"]),
    "reduces a list": lambda a, b: (np.sum([a, b, b]), np.prod([a, b])),
    "outputs first": lambda a, b: np.array([a + 2 * b, a * b]),
    "squeezed": lambda x: Estimator().predict(x).squeeze(),
    "named tuple": lambda a, b: namedtuple("Out", "p s")(a * b, a + 2 * b),
    "data class": lambda a, b: make_dataclass("Out", "sp")(a + 2 * b, a * b),
    "record array": lambda a, b: np.rec.fromarrays([a + 2 * b, a * b], names="s,p"),
    "list of dicts": lambda x: [{"s": a + 2 * b, "p": a * b} for a, b in zip(x["a"], x["b"], strict=True)],
    "plain object": lambda a, b: SimpleNamespace(s=a + 2 * b, p=a * b),
    "with a remark": lambda a, b: (a + 2 * b, a * b, "laminar"),
    "vectorized": np.vectorize(lambda b, a: (a + 2 * b, a * b)),
    "bare wrapper": lambda *given, **named: Callable()(*given, **named),
    "annotated for numbers": mixes_arrays,
    "one vector": lambda x: (x[0] + 2 * x[1], x[0] * x[1]),
    "one record": lambda x: (math.fsum([x["a"], x.b, x.b]), x.a * x.b),
    "column vectors": lambda a, b: {"s": (a + 2 * b)[:, None], "p": (a * b)[:, None], "note": "ok"},
}


@pytest.mark.parametrize("call", FUNCTIONS)
@pytest.mark.parametrize("declared", [True, False])
def test_each_convention_declared_or_not(call, declared):
    assert_sum_and_product(as_model(FUNCTIONS[call], "ab", "sp", call if declared else None))


@pytest.mark.parametrize("name", OTHERS)
def test_other_signatures_and_answers(name):
    assert_sum_and_product(as_model(OTHERS[name], "ab", "sp"))


def test_a_square_first_batch_is_not_taken_for_one_vector():
    assert as_model(lambda x: x[0] * x[1] ** 2, "ab")(samples(2))["output"].tolist() == [4, 18]


def test_a_function_of_a_data_frame_gets_one():
    pytest.importorskip("pandas")
    assert_sum_and_product(as_model(lambda df: df.assign(s=df.a + 2 * df.b, p=df.a * df.b), "ab", "sp"))


def test_a_data_frame_is_read_by_name():
    pandas = pytest.importorskip("pandas")
    assert_sum_and_product(as_model(lambda a, b: pandas.DataFrame({"p": a * b, "s": a + 2 * b}), "ab", "sp"))


@pytest.mark.parametrize(
    "function", [lambda x: 2 * x, lambda x: 2 * x["x"], lambda x: 2 * x[:, 0], lambda x: math.ldexp(x, 1)]
)
def test_one_input_named_like_the_one_parameter(function):
    assert as_model(function, ["x"])({"x": np.array([1, 2, 3])})["output"].tolist() == [2, 4, 6]


def test_one_row_does_not_settle_the_convention():
    model = as_model(lambda a, b: a if a > b else b, "ab")
    model(samples(1))
    assert model(samples(4))["output"][-1] == 4


def test_working_out_the_convention_spends_no_further_row():
    seen = []
    as_model(lambda a, b: seen.append(len(a)) or a, "ab")(samples(7))
    assert seen == [7]


def test_fields_one_at_a_time_or_as_channels():
    fields = {"a": np.random.default_rng(0).random((3, 4, 4)), "b": np.ones((3, 4, 4))}
    for function in (lambda a, b: np.diag(np.diag(a)) * 0 + a + b, lambda x: x.sum(axis=1, keepdims=True)):
        np.testing.assert_allclose(as_model(function, "ab", ["u"])(fields)["u"], fields["a"] + 1)


def test_inputs_and_outputs_are_copies():
    buffer = np.zeros(3)

    def careless(x):
        x["a"] *= 2
        buffer[:] = x["a"]
        return {"y": buffer}

    model, x = as_model(careless, "ab"), samples(3)
    first = model(x)
    model({**x, "a": np.zeros(3)})
    assert (x["a"].tolist(), first["y"].tolist()) == ([1, 2, 3], [2, 4, 6])


def test_masked_values_are_not_numbers_and_a_constant_fills_its_column():
    outputs = as_model(lambda a, b: {"y": np.ma.masked_greater(a, 2), "c": 7}, "ab")(samples(3))
    np.testing.assert_array_equal([outputs["y"], outputs["c"]], [[1, 2, np.nan], [7, 7, 7]])


def test_an_inverse_takes_and_returns_what_it_likes():
    inverse = as_model(lambda s, b: {"a": s - 2 * b}, "sp", "ab", partial=True)
    assert inverse({"s": [5.0], "p": [0.0], "b": [2.0]})["a"].tolist() == [1]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a, b: a[:-1], "returned 4 rows of 'y' for 5 samples"),
        (lambda a, b: np.zeros(3), "returned 3 rows"),
        (lambda x: x["a"].mean(), "a single number"),
        (lambda x: np.atleast_1d(x["a"])[:1], "returned 1 row"),
        (lambda a, b: None, "returned None"),
        (lambda a, b: "done", "returned a str"),
        (lambda a, b: a * 1j, "complex"),
        (lambda a, b: {"Y": a}, "no output 'y'; did you mean 'Y'"),
        (lambda a, b: (a, b), "2 unnamed outputs where `outputs` names 1"),
        (lambda a, bb: a, "needs 'bb', which is not among its inputs; did you mean 'b'"),
        (lambda a: a, "takes no input 'b'"),
        (lambda a, *, c, d: a, "needs 'c'"),
        (lambda x: x["c"], "KeyError: 'c'"),
        (lambda x: x[:, 7], "index 7 is out of bounds"),
        (lambda x: sys.exit(3), "called sys.exit(3)"),
    ],
)
def test_failures_name_their_cause(function, words):
    with pytest.raises(ModelFailure) as caught:
        as_model(function, "ab", ["y"])(samples(5))
    assert words in str(caught.value)


def test_a_shape_that_follows_the_batch_is_a_failure():
    model = as_model(lambda a, b: {"y": a[:, None] * b}, "ab")
    model(samples(1))
    with pytest.raises(ModelFailure, match="changes between calls"):
        model(samples(5))


def picky_of_batches(x):
    if (x["a"] == 37).any():
        raise ValueError("too hot")
    return x["a"]


def picky_of_samples(a, b):
    return math.log(abs(a - 37))


@pytest.mark.parametrize("function", [picky_of_batches, picky_of_samples])
def test_a_failure_comes_with_its_input_and_only_its_own_frames(function):
    with pytest.raises(ModelFailure, match="raised ValueError") as caught:
        as_model(function, "ab")(samples(100))
    assert caught.value.sample["a"] == 37
    assert f"in {function.__name__}: " in caught.value.notes[0]
    assert not any("pinneapple_check" in note for note in caught.value.notes)
