import errno
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pinneapple_check import run
from pinneapple_check.engine import premises, watch, workers
from pinneapple_check.engine import run as run_module

MODEL = """
import importlib, json, os
from pathlib import Path

import sibling

HERE = Path(__file__).parent
open(HERE / "calls.log", "a").write("loaded\\n")
late = importlib.import_module("la" + "te")
weights = json.loads((HERE / ("weights" + ".json")).read_text())
extra = len(list((HERE / "tables").iterdir()))

def predict(q, k):
    return {"T": 300 + q / k * sibling.A * late.B * weights * extra * float(os.environ.get("GAIN", 1))}
"""


@pytest.fixture
def checked(monkeypatch):
    """Runs the checker, and gives its report with the number of targets that were not in the cache."""
    # Other tests leave h5py loaded, and a worker that is forked from here inherits it.
    monkeypatch.setattr(
        watch, "_OPEN_BOOKS", watch._OPEN_BOOKS | {name.partition(".")[0] for name in sys.modules}
    )
    executed = []
    results = run_module._results
    monkeypatch.setattr(
        run_module, "_results", lambda jobs, *rest: executed.extend(jobs) or results(jobs, *rest)
    )

    def check(**options):
        executed.clear()
        return run(**options), len(executed)

    return check


@pytest.fixture
def model(project, slabs):
    slabs.add(code=MODEL)
    for name, text in {
        "sibling.py": "A = 1",
        "late.py": "B = 1",
        "weights.json": "1",
        "tables/a": "",
    }.items():
        project.write(name, text)


def test_an_unchanged_target_is_not_run_again(project, model, checked):
    first, _ = checked()
    os.utime(project.root / "slab.py")
    project.write("notes.md", "unrelated")
    second, executed = checked()
    assert (executed, second) == (0, first)
    assert checked(cache=False)[1] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("slab.py", MODEL.replace("300 +", "400 +")),
        ("sibling.py", "A = 2"),
        ("late.py", "B = 2"),
        ("weights.json", "2"),
        ("tables/b", ""),
    ],
    ids=lambda value: value[:12],
)
def test_a_change_to_what_the_model_reads_is_seen(project, model, checked, name, text):
    assert checked()[0].passed
    before = (project.root / name).stat() if (project.root / name).exists() else None
    path = project.write(name, text)
    if before:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not checked()[0].passed


def test_a_change_of_environment_seed_or_configuration_is_seen(project, model, checked, monkeypatch):
    checked()
    assert checked(seed=1)[1] == 1
    config = project.root / "pinneapple.toml"
    config.write_text("\n" + config.read_text())
    assert checked()[0].checks[0].location.line == 7
    config.write_text(config.read_text().replace("400]", "401]"))
    assert checked()[1] == 1
    monkeypatch.setenv("GAIN", "2")
    assert not checked()[0].passed


def test_a_change_of_a_package_or_of_the_checker_is_seen(project, model, checked, monkeypatch):
    site, package = project.root / ".site", project.root / ".checker"
    project.write(".site/solver-1.0.dist-info/METADATA", "")
    project.write(".checker/version.py", "1")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(premises, "PACKAGE", package)
    assert [checked()[1], checked()[1]] == [1, 0]
    (site / "solver-1.0.dist-info").rename(site / "solver-1.1.dist-info")
    assert [checked()[1], checked()[1]] == [1, 0]
    project.write(".checker/version.py", "22")
    assert checked()[1] == 1


def test_a_package_installed_again_or_found_elsewhere_is_seen(project, model, checked, monkeypatch):
    record = project.write(".site/solver-1.0.dist-info/RECORD", "")
    monkeypatch.syspath_prepend(project.root / ".site")
    checked()
    os.utime(record.parent, (0, 0))
    assert [checked()[1], checked()[1]] == [1, 0]
    monkeypatch.syspath_prepend(project.root / ".other")
    assert checked()[1] == 1


@pytest.mark.parametrize(
    ("gain", "change"),
    [
        ("len(Path('lat' + 'est').resolve().name)", "os.remove('latest'); os.symlink('runs/22', 'latest')"),
        ("len(max(Path('ru' + 'ns').iterdir(), key=os.path.getmtime).name)", "os.utime('runs/22')"),
        ("1 + sum(name.startswith('SLAB_') for name in os.environ)", "monkeypatch.setenv('SLAB_K', '')"),
        ("1 + len(list(pkgutil.iter_modules(['ru' + 'ns'])))", "project.write('runs/new.py', '')"),
        ("1 + Path('ru' + 'ns/best').exists()", "project.write('runs/best', '')"),
        ("1 + os.access('ru' + 'ns/best', os.R_OK)", "project.write('runs/best', '')"),
        ("1 + os.path.getsize('ru' + 'ns/1')", "project.write('runs/1', 'x')"),
        ("1 + len(list(Path().glob('la' + 'ter/*')))", "project.write('later/best', '')"),
        ("1 + bool(importlib.util.find_spec('over' + 'ride'))", "project.write('override.py', '')"),
    ],
    ids=["link", "newest", "variable", "module", "exists", "access", "size", "glob", "optional"],
)
def test_a_change_in_what_the_model_chooses_among_is_seen(project, slabs, checked, monkeypatch, gain, change):
    os.utime(project.write("runs/22", ""), (0, 0))
    (project.root / "latest").symlink_to(project.write("runs/1", ""))
    head = f"import importlib.util, os, pkgutil\nfrom pathlib import Path\ngain = {gain}\n"
    slabs.add(code=head + "def predict(q, k):\n    return {'T': 300 + gain * q / k}")
    assert [checked()[1], checked()[1]] == [1, 0]
    exec(change)
    assert not checked()[0].passed


@pytest.mark.parametrize("hashed", [premises.HASHED_BYTES, 0])
def test_a_changed_result_is_seen_also_when_too_large_to_hash(project, checked, monkeypatch, hashed):
    monkeypatch.setattr(premises, "HASHED_BYTES", hashed)
    project.write("pinneapple.toml", '[[result]]\npath = "u.npz"\nbounds = { u = [0, 1] }')
    x = np.linspace(0, 1, 9)
    np.savez("u.npz", x=x, u=x)
    assert [checked()[1], checked()[1]] == [1, 0]
    np.savez("u.npz", x=x, u=2 * x)
    assert not checked()[0].passed


@pytest.mark.parametrize(
    "statement",
    [
        "import os; os.system('true')",
        "import h5py",
        "open('slab.py', 'r+').write('import')",
        "from datetime import date; age = date.today().year - 2020",
        "import numpy; noise = numpy.random.rand()",
    ],
    ids=["runs", "compiled", "edits", "clock", "chance"],
)
def test_what_cannot_be_vouched_for_is_not_kept(slabs, checked, monkeypatch, statement):
    monkeypatch.setattr(
        watch, "_OPEN_BOOKS", watch._OPEN_BOOKS - {"h5py"} if "h5py" in statement else watch._OPEN_BOOKS
    )
    slabs.add(code=f"import os\n{statement}\ndef predict(q, k):\n    return {{'T': 300 + q / k}}")
    assert [(report.passed, executed) for report, executed in (checked(), checked())] == [(True, 1)] * 2


@pytest.mark.parametrize(
    "damage", [lambda text: text[:200], lambda text: text.replace('"fail"', '"pass"'), lambda text: "\xff"]
)
def test_a_damaged_entry_is_a_miss(slabs, checked, private_cache, damage):
    slabs.add()
    slabs.overheat()
    checked()
    (entry,) = private_cache.glob("*.checks")
    entry.write_text(damage(entry.read_text()), encoding="latin-1")
    report, executed = checked()
    assert (executed, report.passed) == (1, False)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EMFILE, errno.EACCES, errno.ENOMEM])
def test_a_fault_of_the_machine_is_not_the_files_and_is_not_kept(project, checked, monkeypatch, code):
    project.write("pinneapple.toml", '[[result]]\npath = "u.npz"\nreference = "gold.npz"')
    np.savez("u.npz", u=np.ones((4, 4)))
    np.savez("gold.npz", u=np.ones((4, 4)))
    # The fault is in this process only, so the worker must be a fork of it.
    monkeypatch.setattr(workers.threading, "active_count", lambda: 1)
    monkeypatch.setitem(sys.modules, "torch", None)
    opening = zipfile.ZipFile.__init__

    def fail(archive, file, *rest, **options):
        if "gold" in str(getattr(file, "name", file)):
            raise OSError(code, os.strerror(code))
        opening(archive, file, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "__init__", fail)
        report, _ = checked()
    assert not report.passed
    assert f"this machine could not read gold.npz ({os.strerror(code)})" in report.summary()
    assert "damaged" not in report.summary()
    assert checked()[0].passed


def test_a_cache_that_cannot_be_written_only_costs_time(project, slabs, checked, monkeypatch):
    slabs.add()
    monkeypatch.setenv("PINNEAPPLE_CACHE_DIR", str(project.root / "slab.py" / "cache"))
    assert checked()[0].passed


def test_two_runs_at_once_leave_it_sound(project, slabs):
    slabs.add(
        code=MODEL.partition("import sibling")[0]
        + "open('calls', 'a').write('x')\npredict = lambda q, k: {'T': 300 + q / k}"
    )
    command = [sys.executable, "-m", "pinneapple_check", "--format", "json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    outputs = {each.communicate()[0] for each in runs}
    calls = (project.root / "calls").read_text()
    assert outputs == {subprocess.check_output(command)}
    assert (project.root / "calls").read_text() == calls


def test_a_variable_that_compiled_code_set_costs_no_hit(slabs, checked, monkeypatch):
    monkeypatch.setattr(workers.threading, "active_count", lambda: 2)  # so workers start afresh
    slabs.add(code="import os\nlist(os.environ)\ndef predict(q, k):\n    return {'T': 300 + q / k}")
    os.putenv("SET_BY_A_LIBRARY", "1")
    try:
        assert [checked()[1], checked()[1]] == [1, 0]
    finally:
        os.unsetenv("SET_BY_A_LIBRARY")
