"""Workers, shards and a cluster all give the checks of a serial run."""

import json
import os
import signal
import threading
import time

import numpy as np
import pytest

from pinneapple_check import Report, UsageError, run
from pinneapple_check.engine.shards import merge, parse_shard

RELATION = 'relations = [{ name = "r", kind = "monotonic", input = "k", direction = "increasing" }]'


@pytest.fixture
def serial(project, slabs):
    for name in "abc":
        slabs.add(name, more=RELATION)
    x = np.linspace(0, 1, 9)
    np.savez("u.npz", x=x, u=x)
    np.savez("many.npz", x=x, u=np.random.default_rng(0).random((40, 9)) * 1.01)
    tables = (
        '[[result]]\npath = "u.npz"\n[[dataset]]\npath = "many.npz"\naxes = ["x"]\nbounds = { u = [0, 1] }'
    )
    slabs.add("d", more=tables)
    report = run(jobs=1, cache=False)
    assert report.findings
    assert not report.errors
    return report


def shard(index, count, **options):
    return Report.from_json(json.loads(json.dumps(run(shard=(index, count), **options).to_json())))


def test_jobs_and_selection_change_no_number(project, serial):
    assert run(jobs=3, cache=False) == serial
    alone = project.check(targets="c", select=["PC303"]).checks
    assert alone == [check for check in serial.checks if (check.target, check.rule) == ("c", "PC303")]


@pytest.mark.parametrize("count", [4, 7])
def test_merged_shards_are_the_serial_run(serial, count):
    assert merge([shard(index, count) for index in range(count, 0, -1)]).to_json() == serial.to_json()


def test_only_one_whole_run_is_merged(slabs):
    slabs.add()
    first, second = shard(1, 2), shard(2, 2)
    for reports, message in [
        ([first], "shard 2/2 is missing"),
        ([first, second, first], "1/2 is given twice"),
        ([first, shard(2, 2, seed=5)], "different runs"),
        ([first, shard(2, 3)], "different runs"),
    ]:
        with pytest.raises(UsageError, match=message):
            merge(reports)


@pytest.mark.parametrize("changed", ["a", "b"])
def test_a_shard_from_before_a_change_is_refused(slabs, changed):
    slabs.add("a")
    slabs.add("b")
    old = shard(2, 2)
    slabs.overheat(changed)
    with pytest.raises(UsageError, match=f"different contents of {changed}.py"):
        merge([shard(1, 2), old])


def test_a_cluster_without_workers_says_what_it_waits_for(slabs, caplog):
    distributed = pytest.importorskip("distributed")
    slabs.add()
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        caplog.handler.addFilter(lambda record: "no worker yet" not in record.msg or cluster.scale(1) or True)
        assert run(scheduler=cluster.scheduler_address, cache=False).passed
    assert "has no worker yet" in caplog.text


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "a/b"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        parse_shard(text)


def test_a_cluster_survives_a_killed_worker(project, serial):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                busy = {address for address, tasks in client.processing().items() if tasks}
                for nanny in list(cluster.workers.values()):
                    if not killed and nanny.worker_address in busy:
                        os.kill(nanny.pid, signal.SIGKILL)
                        killed.append(nanny)
                time.sleep(0.05)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        report = run(scheduler=cluster.scheduler_address, cache=False)
        killer.join()
    assert killed
    assert (report.checks, report.targets) == (serial.checks, serial.targets)
