import numpy as np
import pytest

from pinneapple_check import UsageError
from pinneapple_check.engine.picking import Picked


def names(*paths, **options):
    return [each.spec.label for each in Picked(paths=paths, **options).declarations]


@pytest.fixture
def repository(project, slabs):
    slabs.add("top", code="from shared import predict")
    slabs.add("second")
    slabs.add("inner", folder="my modèles")
    project.write("shared.py", "")
    project.write("README.md", "")


@pytest.mark.parametrize(
    ("paths", "wanted"),
    [
        ([], ["top", "second", "inner"]),
        (["."], ["top", "second", "inner"]),
        (["pinneapple.toml"], ["top", "second"]),
        (["second.py", "top.py", "second.py"], ["top", "second"]),
        (["shared.py"], ["top"]),
        (["my modèles"], ["inner"]),
        (["README.md", "my modèles/inner.py"], ["inner"]),
        (["README.md"], []),
    ],
)
def test_a_path_picks_the_targets_that_read_it(repository, paths, wanted):
    assert names(*paths) == wanted


def test_with_no_configuration_above_those_below_are_used(project, slabs):
    slabs.add(folder="a")
    slabs.add(folder="b")
    report = project.check()
    assert [target.name for target in report.targets] == ["slab (a)", "slab (b)"]
    assert {check.location.path for check in report.checks} == {"a/pinneapple.toml", "b/pinneapple.toml"}


def test_results_are_discovered_outside_what_is_excluded(project):
    project.write("pinneapple.toml", '[check]\nexclude = ["scratch/**", "*-old.npz", "**/tmp"]')
    x = np.linspace(0, 1, 5)
    for name in ("a.npz", "runs/b.npz", "runs/b-old.npz", "scratch/c.npz", "tmp/d.npz", "runs/tmp/e.npz"):
        np.savez(project.write(name, ""), x=x, u=x)
    assert names() == ["a.npz", "runs/b.npz"]
    assert names("scratch/c.npz", "runs") == ["runs/b.npz"]


def test_what_does_not_exist_is_refused(repository):
    with pytest.raises(UsageError, match="no file or folder gone"):
        names("gone")
    with pytest.raises(UsageError, match="did you mean 'second'"):
        names(names=["secnd"])
    with pytest.raises(UsageError, match="cannot read the configuration"):
        names(config="gone.toml")


def test_a_run_that_finds_nothing_exits_with_2(project):
    project.write("docs/README.md", "")
    for paths in ([], ["docs"]):
        done = project.cli("check", *paths)
        assert done.returncode == 2
        assert "nothing to check" in done.stdout
    assert not project.check()
    assert project.cli("check", "--allow-empty").returncode == 0
    assert project.cli("check", "docs/README.md").returncode == 0


@pytest.mark.parametrize("options", [{"select": ""}, {"ignore": "ALL"}])
def test_selecting_no_rule_is_refused(project, slabs, options):
    slabs.add()
    with pytest.raises(UsageError, match="no rule is selected"):
        project.check(**options)


TARGET = '[[result]]\npath = "r.csv"\n'


@pytest.mark.parametrize(
    "name", ["pineapple.toml", "Pinneapple.toml", "sub/pinneapple_check.toml", "pinneapple.toml.txt"]
)
def test_a_misnamed_configuration_is_refused(project, name):
    project.write(name, TARGET)
    with pytest.raises(UsageError, match=r"rename it to pinneapple\.toml"):
        names()


@pytest.mark.parametrize("table", ["tool.pineapple.check", "tool.pinneapple-check", "pinneapple.check"])
def test_a_misnamed_table_is_refused(project, table):
    project.write("pyproject.toml", f'[project]\nname = "pineapple"\n\n[[{table}.result]]\npath = "r.csv"')
    with pytest.raises(UsageError, match=r"pyproject.toml:4: .* write \[tool.pinneapple.check\]"):
        names()


def test_a_hidden_configuration_is_read_and_a_second_one_refused(project):
    project.write(".pinneapple-check.toml", TARGET)
    project.write("pinneapple.toml.example", TARGET)
    assert names() == ["r.csv"]
    project.write("pinneapple.toml", "")
    with pytest.raises(UsageError, match=r"move its tables to pinneapple\.toml"):
        names()
