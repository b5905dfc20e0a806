"""A command that is answered from memory says what a fresh run would say."""

import os
import shutil
from pathlib import Path

import pytest

TABLE = '[[result]]\npath = "{}"\nbounds = {{ T = [250, 400] }}\nunits = {{ T = "K" }}\nseries = false\n'
GOOD, BAD = "x,T\n0,300\n1,310\n", "x,T\n0,300\n1,910\n"
PLUGIN = """
from pinneapple_check.records import verdict
from pinneapple_check.rules import rule

@rule("XX001", "house-rule", on=["result"])
def house_rule(target):
    yield verdict({}, "the house rule")
"""


@pytest.fixture
def check(project):
    """Gives the exit status and the output, and whether the run did without the rules."""
    project.write("pinneapple.toml", TABLE.format("runs/*.csv"))
    project.write("runs/a.csv", GOOD)
    project.write("runs/b.csv", GOOD)
    project.write("other/notes.md", GOOD)

    def run(*arguments, **variables):
        path = os.pathsep.join(
            [str(project.root / ".site"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        )
        variables |= {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONPATH": path.rstrip(os.pathsep)}
        done = project.cli("check", *arguments, env={**os.environ, **variables})
        return done.returncode, done.stdout, "pydantic" not in done.stderr

    return run


def rewrite(name, text):
    """As a copy that keeps the time would."""
    before = Path(name).stat()
    Path(name).write_text(text)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def nest(project):
    project.write("other/c.csv", BAD)
    project.write("other/pinneapple.toml", TABLE.format("c.csv"))


def plug_in(project, holds):
    project.write(".site/house_rules.py", PLUGIN.format(holds))
    if holds or not Path(".site/house-1.dist-info").exists():
        project.write(".site/house-1.dist-info/METADATA", "Name: house\nVersion: 1")
        project.write(".site/house-1.dist-info/entry_points.txt", "[pinneapple_check.rules]\nh = house_rules")


CHANGES = {
    "input": lambda project: rewrite("runs/b.csv", BAD),
    "configuration": lambda project: rewrite("pinneapple.toml", TABLE.format("runs/*.csv").replace("4", "3")),
    "new match": lambda project: project.write("runs/c.csv", BAD),
    "no match": lambda project: shutil.rmtree("runs"),
    "nested configuration": nest,
    "rival configuration": lambda project: project.write("pinneapple-check.toml", TABLE.format("c.csv")),
    "broken baseline": lambda project: project.write(".pinneapple-baseline.json", "{"),
    "plug-in": lambda project: plug_in(project, False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_pass_outlives_a_change(project, check, change):
    status, text, _ = check(".")
    assert (status, check(".")) == (0, (0, text, True))
    CHANGES[change](project)
    assert check(".")[0] > 0


def test_an_edited_plug_in_is_seen(project, check):
    plug_in(project, True)
    assert [check()[::2], check()[::2]] == [(0, False), (0, True)]
    plug_in(project, False)
    assert check()[0] == 1


def test_a_variable_that_a_model_reads_is_seen(project, check):
    project.write("m.py", "import os\ndef predict(k):\n    return {'T': k * float(os.environ['GAIN'])}")
    relation = '{ kind = "monotonic", input = "k", direction = "increasing" }'
    project.write(
        "pinneapple.toml", f'[[model]]\npath = "m.py:predict"\ndomain.k = [1, 2]\nrelations = [{relation}]'
    )
    assert [check(GAIN=gain)[::2] for gain in ("1", "1", "-1")] == [(0, False), (0, True), (1, False)]


def test_findings_and_their_baseline_come_back_whole(project, check):
    project.write("runs/b.csv", BAD)
    first = check("--format", "json")
    assert (first[0], check("--format", "json")) == (1, (*first[:2], True))
    check("--write-baseline")
    assert [check()[::2], check()[::2]] == [(0, False), (0, True)]
    Path(".pinneapple-baseline.json").unlink()
    assert check()[0] == 1


def test_an_error_is_not_kept(project, check):
    project.write("pinneapple.toml", TABLE.format("missing.csv"))
    assert [check()[::2], check()[::2]] == [(1, False)] * 2


@pytest.mark.parametrize("change", ["declared", "matched", "linked"])
def test_a_file_that_becomes_part_of_a_target_is_no_longer_passed_over(project, check, change):
    project.write("pinneapple.toml", TABLE.format("runs/*"))
    name = "runs/c.md" if change == "matched" else "other/notes.md"
    assert [check("other/notes.md")[::2], check("other/notes.md")[::2]] == [(0, False), (0, True)]
    if change == "declared":
        project.write("pinneapple.toml", TABLE.format(name))
    elif change == "matched":
        project.write(name, BAD)
    else:
        Path("runs/b.csv").unlink()
        Path("runs/b.csv").symlink_to(project.root / name)
    assert "in 1 target" in check(name)[1]
