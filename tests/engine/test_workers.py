import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import active_count as threading_count

import pytest

from pinneapple_check.engine import machine, workers
from pinneapple_check.engine.workers import Task, call_isolated, run_tasks
from pinneapple_check.errors import ModelFailure

HEAD = "import ctypes, os, sys, time\ndef predict(q, k):\n    "


def test_a_misbehaving_model_costs_only_its_own_target(project, slabs):
    ok = "return {'T': 300 + q / k}"
    slabs.add("prints", HEAD + f"print('::error::'); os.write(1, b'{{'); os.write(2, b'!'); {ok}")
    slabs.add("exits", HEAD + "sys.exit(0)")
    slabs.add("vanishes", HEAD + "os._exit(0)")
    slabs.add("crashes", HEAD + "ctypes.string_at(0)")
    slabs.add("hangs", HEAD + "time.sleep(600)", more="timeout = 0.1")
    slabs.add("asks", HEAD + "input()")
    slabs.add("fine")
    done = project.cli("check", "--format", "json")
    assert (done.returncode, done.stderr) == (1, "")
    report = json.loads(done.stdout)
    failed = {check["target"]: check for check in report["checks"] if check["status"] == "fail"}
    assert set(failed) == {"exits", "vanishes", "crashes", "hangs", "asks"}
    assert {check["rule"] for check in failed.values()} == {"PC003"}
    assert "Segmentation fault" in failed["crashes"]["message"]
    assert "timeout of 0.1 s" in failed["hangs"]["message"]
    assert [each["name"] for each in report["targets"] if each["decision"] == "APPROVED"] == [
        "prints",
        "fine",
    ]


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_run(project, slabs, sent):
    slabs.add(
        code="import subprocess\n"
        + HEAD
        + "child = subprocess.Popen(['sleep', '600'])\n"
        + "    open('draft', 'w').write(f'{os.getpid()} {child.pid}'); os.rename('draft', 'pids')\n"
        + "    ctypes.PyDLL(None).sleep(600)"  # it holds the GIL
    )
    start = "import signal; signal.signal(2, signal.default_int_handler); import pinneapple_check.cli as c"
    run = subprocess.Popen([sys.executable, "-c", f"{start}; c.check_main()"], stderr=subprocess.PIPE)
    assert wait_until((project.root / "pids").exists)
    run.send_signal(sent)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    pids = (project.root / "pids").read_text().split()
    assert wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("threads", [1, 2], ids=["forked", "spawned"])
def test_a_sound_model_cleans_up_its_own_files_only(project, slabs, monkeypatch, threads):
    monkeypatch.setattr(workers.threading, "active_count", lambda: threading_count() + threads - 1)
    (project.root / "scratch").mkdir()
    slabs.add(
        code="import atexit, os, tempfile\n"
        "folder = tempfile.TemporaryDirectory(dir='scratch')\n"
        "file = tempfile.NamedTemporaryFile(dir='scratch')\n"
        "atexit.register(os.mkdir, 'released')\n"
        "predict = lambda q, k: {'T': 300 + q / k}"
    )
    with tempfile.TemporaryDirectory(dir="scratch") as ours:
        assert project.check(isolate=True).passed
        assert [path.name for path in Path("scratch").iterdir()] == [Path(ours).name]
    assert Path("released").exists()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "4096"},
        ),
        ("0::/", {"cpu.max": "100000 100000", "memory.max": "4096"}),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {
                "cpu/job/cpu.cfs_quota_us": "90",
                "cpu/job/cpu.cfs_period_us": "100",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100",
                "memory/job/memory.limit_in_bytes": "4096",
            },
        ),
    ],
    ids=["batch job", "container", "version 1"],
)
def test_the_limits_of_a_control_group_hold(project, monkeypatch, membership, files):
    monkeypatch.setattr(machine, "MEMBERSHIP", project.write("membership", membership))
    monkeypatch.setattr(machine, "GROUPS", project.root)
    assert machine.memory() > 4096
    for name, text in files.items():
        project.write(name, text)
    assert (machine.cores(), machine.memory()) == (1, 4096)


def pids(tasks, **options):
    return [event.value for event in run_tasks(tasks, **options) if event.kind == "done"]


def test_only_tasks_without_user_code_share_a_process():
    first, second, third = pids([Task(os.getpid, fresh=False)] * 2 + [Task(os.getpid)], jobs=1)
    assert first == second != third


def test_tasks_that_do_not_fit_in_memory_together_take_turns():
    tasks = [Task(os.getpid, fresh=False, memory=6)] * 2
    assert len(set(pids(tasks, jobs=2, memory=10))) == 1
    assert len(set(pids(tasks, jobs=2, memory=12))) == 2


def test_a_spawned_worker_serves_where_forking_is_unsafe(monkeypatch):
    monkeypatch.setattr(workers.threading, "active_count", lambda: 2)
    assert call_isolated(os.getppid) == os.getpid()
    with pytest.raises(ModelFailure, match="exit status 3"):
        call_isolated(os._exit, 3)
