"""Worker processes, so that a print, exit, crash or hang costs one task and nothing else.

The pools of the standard library and loky lose every task to one crash, and cannot stop a task that hangs.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from pinneapple_check.engine.watch import local_modules
from pinneapple_check.errors import ModelFailure, PinneappleError, blame_machine
from pinneapple_check.records.secrecy import masked

T = TypeVar("T")
_TICK = 0.2
CLEAN_UP_SECONDS = 5
_USUAL_GARBAGE = 2000
"""Python's own threshold for collecting, which the command line raises for itself."""
_parent: Connection[Any, Any] | None = None
_starting = threading.Lock()


class Task(NamedTuple):
    function: Callable[..., Any]
    """Importable by name. It, its arguments and its result are pickled."""
    arguments: tuple[Any, ...] = ()
    fresh: bool = True
    """It runs users' code, so its process serves nothing before or after."""
    timeout: float = math.inf
    memory: int = 0
    """A guess at the bytes that it needs."""
    folder: Path | None = None


class Event(NamedTuple):
    kind: str
    """"done" with the result, "raised" with the error, "lost" with the cause, "tick", or a task's own."""
    task: int
    value: Any = None


def send(kind: str, value: Any) -> None:
    """From inside a task: give the parent an `Event` now, which it keeps even if the task is lost."""
    if _parent is not None:
        _parent.send((kind, value))


def call_isolated(
    function: Callable[..., T], *arguments: Any, timeout: float = math.inf, folder: Path | None = None
) -> T:
    """`function(*arguments)` in a fresh worker. Its death is a `ModelFailure`."""
    events = list(run_tasks([Task(function, arguments, timeout=timeout, folder=folder)], jobs=1))
    kind, _, value = next(event for event in events if event.kind in ("done", "raised", "lost"))
    if kind != "done":
        raise value if kind == "raised" else ModelFailure(f"the model {value}")
    result: T = value
    return result


def run_tasks(tasks: Sequence[Task], jobs: int, memory: float = math.inf) -> Generator[Event, None, None]:
    """Run up to `jobs` tasks at a time, within `memory`. No worker outlives this generator."""
    waiting = deque(enumerate(tasks))
    busy: list[_Worker] = []
    idle: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                index, task = waiting[0]
                if busy and task.memory + sum(worker.task.memory for worker in busy) > memory:
                    break
                waiting.popleft()
                busy.append(idle.pop() if idle and not task.fresh else _Worker())
                busy[-1].start(index, task)
            ready = wait([worker.pipe for worker in busy], _TICK)
            for worker in list(busy):
                event = worker.listen(worker.pipe in ready)
                if event.kind in ("done", "raised", "lost"):
                    busy.remove(worker)
                    if event.kind == "lost":
                        worker.stop()
                    elif worker.task.fresh:
                        worker.dismiss()
                    else:
                        idle.append(worker)
                yield event
        while idle:
            idle.pop().dismiss()
    except OSError as error:
        blame_machine(error, "start a worker")
        raise
    finally:
        for worker in busy + idle:
            worker.stop()


class _Worker:
    def __init__(self) -> None:
        # Forking saves the imports, but is unsafe beside threads, which torch starts out of Python's sight.
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and not sys.modules.get("torch")
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, can_fork, set(os.environ)))
        with contextlib.nullcontext() if can_fork else _main_module_hidden():
            self.process.start()
        far_end.close()

    def start(self, index: int, task: Task) -> None:
        self.index, self.task = index, task
        # A task watches its own time; the grace lets it finish the call that it is in.
        self.deadline = time.monotonic() + 1.1 * task.timeout + 5
        with contextlib.suppress(ConnectionError):  # `listen` reports the death
            self.pipe.send(task)

    def listen(self, ready: bool) -> Event:
        if ready or not self.process.is_alive():
            with contextlib.suppress(EOFError, OSError):
                if self.pipe.poll():
                    kind, value = self.pipe.recv()
                    return Event(kind, self.index, value)
            self.process.join(1)
            return Event("lost", self.index, _cause(self.process.exitcode))
        if time.monotonic() > self.deadline:
            cause = f"did not return within its timeout of {self.task.timeout:g} s: fix the hang, or raise it"
            return Event("lost", self.index, cause)
        return Event("tick", self.index)

    def dismiss(self) -> None:
        """Let it clean up first."""
        try:
            with contextlib.suppress(ConnectionError):
                self.pipe.send(None)
                wait([self.process.sentinel], CLEAN_UP_SECONDS)
        finally:
            self.stop()

    def stop(self) -> None:
        _kill_group(self.process.pid)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _cause(status: int | None) -> str:
    if status is None or status >= 0:
        return f"ended its process with exit status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"crashed its process ({signal.strsignal(-status)}){hint}"


def _kill_group(leader: int) -> None:
    """Also ends the programs that a model started."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    else:
        import psutil

        with contextlib.suppress(psutil.Error):
            for program in psutil.Process(leader).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    program.kill()


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned process would run the caller's script again, which few scripts guard against."""
    with _starting:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


def _serve(pipe: Connection[Any, Any], is_forked: bool, variables: set[str]) -> None:
    global _parent
    _parent = pipe
    if is_forked:
        _disown_clean_ups()
    # What compiled code set behind the parent's `os.environ`, as readline does LINES, stays behind ours too.
    # The cache compares the two.
    for name in os.environ.keys() - variables:
        os.putenv(name, os.environ.pop(name))
    gc.set_threshold(_USUAL_GARBAGE)
    inherited = set(sys.modules)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Once glibc has freed a block this large it keeps smaller ones for reuse (see mallopt), which spares
    # every temporary array its page faults.
    bytes(1 << 24)
    if sys.platform != "win32":
        os.setsid()
    _follow_parent()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="replace")
    while task := pipe.recv():
        try:
            if task.folder:
                os.chdir(task.folder)
            send("done", task.function(*task.arguments))
        except PinneappleError as error:
            send("raised", error)
        except Exception:
            send("raised", RuntimeError(masked(traceback.format_exc())))
    # What Python does at exit, less the wait for threads and the unloading of libraries.
    atexit._run_exitfuncs()
    for name in local_modules().keys() - inherited:
        del sys.modules[name]
    gc.collect()
    os._exit(0)


def _disown_clean_ups() -> None:
    """Those that came with the fork are the parent's to run: they remove its temporary files."""
    gc.freeze()
    atexit._clear()
    finalize: Any = weakref.finalize
    finalize._registry.clear()
    finalize._registered_with_atexit = False


def _follow_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        import fcntl

        # The kernel kills our group once the parent's pipe closes. No thread runs while a model has the GIL.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)

    def follow() -> None:
        parent.join()
        _kill_group(os.getpid())
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
