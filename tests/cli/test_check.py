import contextlib
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pinneapple_check import __version__, run
from pinneapple_check.cli import check
from pinneapple_check.errors import UsageError
from pinneapple_check.rules import RULES

CHECK = [sys.executable, "-m", "pinneapple_check"]


@pytest.fixture
def broken(project):
    project.write("slab.py", "def predict(q, k):\n    return {'T': 300 + q * k}")
    project.write(
        "pinneapple.toml",
        """
        [[model]]
        path = "slab.py:predict"
        budget = 500
        domain = { q = [1, 100], k = [1, 10] }
        relations = [{ name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" }]
        """,
    )


def invoke(*arguments):
    """In this process, which the cache must not start to watch."""
    return CliRunner().invoke(check.command, ["--no-cache", *arguments], catch_exceptions=False)


def test_one_run_writes_every_format(project, broken):
    project.write("out/summary.md", "An earlier step.")
    flags = {"json": "r.json", "sarif": "r.sarif", "junit": "r.xml", "summary": "summary.md"}
    done = project.cli("check", *(f"--{flag}=out/{name}" for flag, name in flags.items()))
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("pinneapple.toml:5: PC303 ")
    assert "\x1b" not in done.stdout
    assert all("PC303" in Path("out", name).read_text(encoding="utf-8") for name in flags.values())
    assert Path("out/summary.md").read_text(encoding="utf-8").startswith("An earlier step.\n")
    assert set(json.loads(Path("out/r.json").read_text())["provenance"]["inputs"]) == {
        "pinneapple.toml",
        "slab.py",
    }


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 1),
        (["--exit-zero"], 0),
        (["--fail-on", "NEVER"], 0),
        (["--ignore", "PC303"], 0),
        (["--format", "x"], 2),
    ],
)
def test_exit_status(broken, arguments, status):
    assert invoke(*arguments).exit_code == status


def test_a_bad_configuration_is_status_2_with_no_traceback_and_no_forged_command(project):
    project.write("pinneapple.toml", '[check]\n"x\\n::error::forged ##[error]" = 1')
    done = project.cli("check", "--exit-zero")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: pinneapple.toml:2: ")
    assert all(line.startswith("error: ") and "##[" not in line for line in done.stderr.splitlines())


def test_an_internal_error_is_status_2_and_no_pass(project, broken, monkeypatch):
    monkeypatch.setattr(type(RULES["PC303"]), "judge_for", lambda rule, kind: lambda target: 1 / 0)
    report = run(select=["PC303"], isolate=False, cache=False)
    assert "ZeroDivisionError" in report.errors[0]
    assert (report.exit_status("never"), {each.status for each in report.checks}) == (2, {"not_run", "fail"})


def test_a_report_that_cannot_be_written_does_not_cost_the_others(broken):
    with pytest.raises(UsageError, match=r"cannot write slab\.py/r\.json"):
        invoke("--json", "slab.py/r.json", "--junit", "r.xml")
    assert Path("r.xml").exists()


def test_a_closed_pipe_is_quiet_and_keeps_the_status(broken):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*CHECK, "--json", "r.json"], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
    assert Path("r.json").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_message(broken):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(CHECK, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "error: cannot write to standard output: No space left on device\n",
    )


def on_terminal(**variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    process = subprocess.Popen(CHECK, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal with an error
        while piece := os.read(ours, 65536):
            shown += piece
    os.close(ours)
    process.wait()
    return shown.decode()


def test_a_terminal_gets_colour_and_a_progress_bar_unless_it_declines(project, broken):
    project.write("slab.py", "import time\ntime.sleep(1.5)\n" + Path("slab.py").read_text())
    shown = on_terminal()
    assert "checking" in shown
    assert "\x1b[" in shown[shown.index("pinneapple.toml:5") :]
    plain = on_terminal(NO_COLOR="1")
    assert "\x1b[" not in plain[plain.index("pinneapple.toml:5") :]


def test_the_manual():
    assert [line.split()[0] for line in invoke("--list-rules").stdout.splitlines()] == list(RULES)
    page = invoke("--explain", "pc001").stdout
    assert page == invoke("--explain", "unreadable-target").stdout
    assert "## Cannot see" in page
    with pytest.raises(UsageError, match="no rule 'PC000'"):
        invoke("--explain", "PC000")


def test_version_help_and_completion(project):
    assert project.cli("--version").stdout == f"pinneapple-check {__version__}\n"
    assert "merge" in project.cli("--help").stdout
    words = {
        "_PINNEAPPLE_COMPLETE": "bash_complete",
        "COMP_WORDS": "pinneapple check --sele",
        "COMP_CWORD": "2",
    }
    assert project.cli(env={**os.environ, **words}).stdout.split() == ["plain,--select"]


def test_completion_is_installed_once_and_keeps_the_settings(project):
    project.write(".zshrc", "alias a=b")
    options = {"env": {**os.environ, "HOME": str(project.root), "SHELL": "/bin/zsh"}}
    assert [project.cli("--install-completion", **options).returncode for _ in range(2)] == [0, 0]
    assert Path(".zfunc/_pinneapple").read_text() == project.cli("--show-completion", **options).stdout != ""
    first, added = Path(".zshrc").read_text().splitlines()
    assert (first, ".zfunc" in added) == ("alias a=b", True)


def test_merge_gives_the_status_of_the_whole_run(project, broken):
    assert [invoke("--shard", f"{index}/2", "--json", f"{index}.json").exit_code for index in (1, 2)] == [
        1,
        0,
    ]
    assert project.cli("merge", "2.json", "1.json").returncode == 1
    done = project.cli("merge", "2.json", "slab.py")
    assert (done.returncode, "slab.py is not a whole report" in done.stderr) == (2, True)
