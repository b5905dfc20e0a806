import os
import py_compile
import sys

import pytest

from pinneapple_check.config import load_config
from pinneapple_check.engine.checking import make_target
from tests.support import fired, the_check


def declare(path, more=""):
    return f'[[model]]\npath = "{path}"\ndomain = {{ x = [1, 2] }}\n{more}\n'


def target(project, toml):
    return make_target(load_config(project.write("pinneapple.toml", toml)).declarations[0])


def answer(model):
    return next(iter(model({"x": [1.0, 2.0]}).values())).tolist()


def test_siblings_of_one_name_stay_apart_even_when_imported_late(project):
    for folder, factor in (("a", 2), ("b", 3)):
        project.write(f"{folder}/utils.py", f"FACTOR = {factor}")
        project.write(f"{folder}/model.py", "def f(x):\n    import utils\n    return utils.FACTOR * x")
    before = (sys.path[:], os.getcwd())  # noqa: PTH109
    one = target(project, declare("a/model.py:f"))
    first, second = (one.load_model(f"{folder}/model.py:f", "agrees-with") for folder in "ab")
    assert [answer(first), answer(second), answer(first)] == [[2, 4], [3, 6], [2, 4]]
    assert (sys.path, os.getcwd()) == before  # noqa: PTH109
    assert "utils" not in sys.modules


def test_bytecode_is_neither_trusted_nor_left(project):
    helper = project.write("helper.py", "FACTOR = 2")
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    project.write("helper.py", "FACTOR = 3")
    project.write("model.py", "from helper import FACTOR\nf = lambda x: FACTOR * x")
    assert answer(target(project, declare("x")).load_model("model.py:f", "path")) == [3, 6]
    assert len(list(project.root.rglob("*.pyc"))) == 1


@pytest.mark.parametrize("path", ["src/pack/net.py:Net", "pack.net:Net", "pack.net:Net.twice", "random.py:f"])
def test_packages_classes_and_names_of_the_standard_library(project, path, monkeypatch):
    project.write("src/pack/__init__.py", "")
    project.write("src/pack/two.py", "TWO = float(open('two.txt').read())")
    project.write("two.txt", "2")
    project.write("random.py", "f = lambda x: 2 * x")
    project.write(
        "src/pack/net.py",
        """
        from .two import TWO
        class Net:
            twice = staticmethod(lambda x: TWO * x)
            def predict(self, X):
                return TWO * X
        """,
    )
    loaded = target(project, declare(path))
    monkeypatch.chdir("/")
    loaded.load()
    assert answer(loaded.model) == [2, 4]


@pytest.mark.parametrize(
    ("path", "source", "words", "place"),
    [
        ("model.py:predct", "def predict(x): ...", "did you mean 'predict'", ("pinneapple.toml", 2)),
        ("modle.py:f", "", "did you mean 'model.py'", ("pinneapple.toml", 2)),
        ("model.py", "def predict(x): ...", 'as in "model.py:name"', ("pinneapple.toml", 2)),
        ("model.py:f", "f = 3", "name a function", ("pinneapple.toml", 2)),
        ("model.py:f", "a = 1\ndef f(:", "SyntaxError", ("model.py", 2)),
        ("model.py:f", "import sys\n\nsys.exit(0)", "__main__", ("model.py", 3)),
        ("model.py:f", "import absent_library", "install 'absent_library'", ("model.py", 1)),
    ],
)
def test_what_cannot_be_imported_is_unreadable(project, path, source, words, place):
    project.write("model.py", source)
    check = the_check(project.check(declare(path)), "PC001")
    assert words in check.message
    assert check.location == place


def test_under_pre_commit_a_missing_package_has_two_cures(project, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT", "1")
    project.write("model.py", "import absent_library")
    message = the_check(project.check(declare("model.py:f")), "PC001").message
    assert "additional_dependencies" in message
    assert "language: system" in message


def test_whole_choices_reach_a_scalar_function_as_integers(project):
    project.write("model.py", "f = lambda x: sum(range(x + 1))")
    loaded = target(project, '[[model]]\npath = "model.py:f"\ndomain = { x = { choices = [1, 2] } }')
    loaded.load()
    assert answer(loaded.model) == [1, 3]


def test_a_lone_output_takes_the_name_that_the_declaration_uses(project):
    project.write("model.py", "f = lambda x: 2 * x")
    assert fired(project.check(declare("model.py:f", "bounds = { T = [0, 3] }"))) == {"PC401"}


def test_a_resident_model_leaves_the_folder_alone(project, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    project.write("late_sibling.py", "FACTOR = 2")
    project.write("served.py", "def f(x):\n    import late_sibling\n    return late_sibling.FACTOR * x")
    served = target(project, declare("served.py:f"))
    served.resident = True
    served.load()
    monkeypatch.setattr(os, "chdir", None)
    assert answer(served.model) == [2, 4]
    monkeypatch.undo()
    del sys.modules["served"], sys.modules["late_sibling"]


def test_extends_gives_the_second_model_the_keys_of_the_first(project):
    project.write("model.py", "good = lambda x: {'y': 2 * x}\nbad = lambda x: {'y': 3 * x}")
    project.write("known.csv", "x,y\n1,2\n2,4\n")
    second = '[[model]]\nname = "second"\npath = "model.py:bad"\nextends = "first"'
    report = project.check(declare("model.py:good", 'name = "first"\nreference = "known.csv"') + second)
    assert fired(report) == {"PC702"}
    assert [check.target for check in report.findings] == ["second"]


def test_files_are_listed_without_running_anything(project):
    project.write(
        "net/model.py",
        """
        import os, sys
        sys.path.append("../lib")
        import helper, far
        open("ran", "w")
        WEIGHTS = os.path.join("store", "w.npz")
        def f(x, i=0):
            return open(f"layer_{i}.txt"), open("shared.json")
        """,
    )
    project.write("net/helper.py", "from deep.inner import y")
    project.write("net/deep/inner.py", "from . import last")
    data = "net/deep/last.py lib/far.py net/store/w.npz net/layer_0.txt shared.json back.py s.npz engine"
    for name in [*data.split(), "SUMS", "net/unused.py", "net/store/unused.npz"]:
        project.write(name, "")
    listed = target(
        project,
        """
        [[model]]
        path = "net/model.py:f"
        domain = { x = { samples = "s.npz:x" } }
        relations = [{ kind = "round-trip", inverse = "back.py:g" }]
        agrees-with = { command = ["./engine", "--quiet"] }
        [integrity]
        manifest = "SUMS"
        public-key = "key.pub"
        signed = ["engine"]
        """,
    )
    code = "net/model.py net/helper.py net/deep/inner.py SUMS key.pub engine.sig"
    assert {listed.show(file) for file in listed.files()} == {*data.split(), *code.split()}
    assert not list(project.root.rglob("ran"))
