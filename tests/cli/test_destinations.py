"""No report costs a file, or gives a secret away."""

from pathlib import Path

import pytest

from pinneapple_check import UsageError
from pinneapple_check.callables.tracebacks import describe
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.records.secrecy import masked
from pinneapple_check.report import FORMATS, render

TABLE = "x,T\n0,300\n1,310\n"
CONFIG = '[[model]]\npath = "slab.py:predict"\nbudget = 200\ndomain.k = [1, 2]\nbounds.T = [0, 3]\n'


@pytest.fixture
def slab(project):
    project.write("slab.py", "open('ran', 'w').close()\ndef predict(k):\n    return {'T': k}")
    project.write("pinneapple.toml", CONFIG)


@pytest.mark.parametrize(
    "command",
    [
        "check --json",
        "check --summary",
        "check --write-baseline --baseline",
        "check --list-rules --output",
        "merge shard.json --sarif",
        "mutate --output",
        "suggest --output",
        "card --output",
    ],
)
def test_another_file_is_refused_before_the_run(project, slab, command):
    table = project.write("r.csv", TABLE)
    done = project.cli(*command.split(), "r.csv")
    assert (done.returncode, table.read_text()) == (2, TABLE)
    assert "r.csv" in done.stderr
    assert not Path("ran").exists()


def test_a_report_replaces_its_own_kind_only(project, slab):
    report = project.check()
    for format in FORMATS:
        path = project.write("report", render(report, format))
        reserve([Destination("--output", path, format)])
        with pytest.raises(UsageError, match="no earlier report of this kind"):
            reserve([Destination("--output", path, "sarif" if format == "json" else "json")])


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        *((f"card --format {format}", f"card {format}") for format in ("markdown", "html", "json")),
        *((f"mutate --format {format}", f"mutate {format}") for format in ("text", "json")),
        ("suggest", "suggest"),
        ("check --explain PC401", "rules"),
    ],
)
def test_the_other_commands_know_their_own_files(project, slab, command, kind):
    project.cli(*command.split(), "--output", "out")
    assert Path("out").read_text()
    reserve([Destination("--output", Path("out"), kind)])
    with pytest.raises(UsageError):
        reserve([Destination("--json", Path("out"), "json")])


def test_an_empty_file_is_taken_unless_it_may_be_a_result(project):
    reserve([Destination("--json", project.write("tmp.x8Tq", ""), "json")])
    with pytest.raises(UsageError, match="left as it is"):
        reserve([Destination("--json", project.write("r.csv", ""), "json")])


def test_one_path_serves_once(project):
    Path("link").symlink_to("out")
    json, sarif = Destination("--json", Path("out"), "json"), Destination("--sarif", Path("link"), "sarif")
    with pytest.raises(UsageError, match="the file of --json too"):
        reserve([json, sarif])
    with pytest.raises(UsageError, match="an input"):
        reserve([json], [project.root / "out"])


@pytest.mark.parametrize("statement", ["raise OSError(url)", "return {url: k}", "raise SystemExit(url)"])
def test_a_secret_stays_out_of_every_file(project, slab, monkeypatch, private_cache, statement):
    monkeypatch.setenv("API_TOKEN", "dummy_0123456789")
    project.write(
        "slab.py", f"import os\nurl = '/?key=' + os.environ['API_TOKEN']\ndef predict(k):\n    {statement}"
    )
    done = project.cli("check", "--json", "o.json", "--summary", "o.md", "--write-baseline")
    card = project.cli("card", "--format", "json")
    files = [file for folder in (project.root, private_cache) for file in folder.iterdir() if file.is_file()]
    assert "key=***" in done.stdout
    assert "0123456789" not in "".join([done.stdout, card.stdout, *map(Path.read_text, files)])


def test_a_secret_is_masked_before_a_long_message_is_cut(monkeypatch):
    monkeypatch.setenv("API_TOKEN", token := "dummy" + "0123456789" * 40)
    assert describe(OSError(f"401 for {token}")) == "raised OSError: 401 for ***"


@pytest.mark.parametrize(
    ("name", "value", "text", "shown"),
    [
        ("DB_PASSWORD", "a b/c&d=e", "?p=a+b%2Fc%26d%3De", "?p=***"),
        ("DATABASE_URL", "postgres://me:hunter22@db/x", "me:hunter22 refused", "me:*** refused"),
        ("AUTH_HEADER", "Bearer abcdef12", "bad abcdef12", "bad ***"),
        ("TOKENIZERS_MODE", "parallel", "parallel", "parallel"),
        ("USE_KEY", "true", "true", "true"),
    ],
)
def test_what_counts_as_a_secret(monkeypatch, name, value, text, shown):
    monkeypatch.setenv(name, value)
    assert masked({"notes": (text, 1)}) == {"notes": (shown, 1)}
