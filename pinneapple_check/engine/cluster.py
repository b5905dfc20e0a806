"""Checking on a `dask.distributed` cluster that shares this machine's file system."""

from __future__ import annotations

import logging
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from pinneapple_check.engine.checking import Outcome, check_target
from pinneapple_check.engine.jobs import Done, Job, Progress, lost, run_in_workers
from pinneapple_check.errors import UsageError
from pinneapple_check.extras import require
from pinneapple_check.targets import Session
from pinneapple_check.version import __version__

CONNECT_SECONDS = 10


def run_on_cluster(jobs: Sequence[Job], progress: Progress, address: str) -> Iterator[tuple[int, Done]]:
    """Whole targets go to the cluster. A data set is led from here, and its pieces go."""
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a dask scheduler at {address} ({error}): check the address") from None
    try:
        with client:
            if not client.nthreads():  # no error: an adaptive cluster starts workers once it has tasks
                logging.getLogger(__name__).warning(
                    "the scheduler at %s has no worker yet: waiting for one, such as `dask worker %s`",
                    address,
                    address,
                )
            yield from _results(distributed, client, jobs, progress)
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise UsageError(f"the cluster at {address} went away ({error}): run again") from None


def _results(
    distributed: Any, client: Any, jobs: Sequence[Job], progress: Progress
) -> Iterator[tuple[int, Done]]:
    led = [index for index, job in enumerate(jobs) if job.declaration.spec.kind == "dataset"]
    sent = sorted(set(range(len(jobs))) - set(led))
    futures = {client.submit(_check, jobs[index], __version__, pure=False): index for index in sent}
    for index in led:
        yield index, _lead(jobs[index], client, partial(progress, index))
    for future in distributed.as_completed(futures, loop=client.loop):
        index = futures[future]
        try:
            yield index, future.result()
        except distributed.KilledWorker:
            yield index, Done(Outcome(lost(jobs[index], "killed every worker that took it"), []))


def _check(job: Job, version: str) -> Done:
    if version != __version__:
        raise UsageError(f"the cluster has pinneapple-check {__version__}, not {version}: install the same")
    if not job.runs_code:
        return Done(check_target(job.declaration, job.plan))
    multiprocessing.current_process().daemon = False  # else Python lets a dask worker start no process
    ((_, done),) = run_in_workers([job], lambda index, share: None)
    return Done(done.outcome)  # what another machine read is no ground for this one's cache


def _lead(job: Job, client: Any, progress: Callable[[float], None]) -> Done:
    def in_order(function: Callable[[Any], Any], pieces: Iterable[Any]) -> Iterator[Any]:
        """Only a few pieces are under way at a time, so that memory does not grow with their number."""
        ahead = 4 * max(1, sum(client.nthreads().values()))
        pending: deque[Any] = deque()
        for piece in pieces:
            pending.append(client.submit(_apply, _Work(function, piece), pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    session = Session(progress=lambda done, total: progress(done / max(total, 1)), map=in_order)
    return Done(check_target(job.declaration, job.plan, session))


class _Work:
    """Hides a piece from dask, which would take a tuple for a task of its own."""

    def __init__(self, function: Callable[[Any], Any], piece: Any) -> None:
        self.function, self.piece = function, piece


def _apply(work: _Work) -> Any:
    return work.function(work.piece)
