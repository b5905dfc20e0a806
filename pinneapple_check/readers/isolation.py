"""Other people's parsers, in a process of their own: a crash, a hang or a print costs one file."""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pinneapple_check.errors import PinneappleError, Unreadable
from pinneapple_check.readers.limits import reading

T = TypeVar("T")
SECONDS, SECONDS_PER_MIB = 60.0, 2.0
"""What a library may take to answer."""
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_servers: dict[int, subprocess.Popen[bytes]] = {}
"""By the process that started each, as a forked worker must not share its parent's."""
_asking = threading.Lock()


def isolated(function: Callable[..., T], path: Path, *arguments: Any, size: int = 0) -> T:
    """`function(path, *arguments)`. `size` counts the bytes of any further files that it reads."""
    seconds = SECONDS + SECONDS_PER_MIB * (path.stat().st_size + size) / 2**20
    with _asking:
        server, late = _server(), threading.Event()
        assert server.stdin and server.stdout

        def stop() -> None:
            late.set()
            server.kill()

        (timer := threading.Timer(seconds, stop)).start()
        try:
            pickle.dump((function, path, arguments), server.stdin)
            server.stdin.flush()
            failure, answer = pickle.load(server.stdout)
        except BaseException as error:
            _dismiss()
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            cause = f"took over {seconds:.0f} s" if late.is_set() else "crashed"
            raise Unreadable(f"{path.name} is damaged, as its reader {cause}: write it again", path) from None
        finally:
            timer.cancel()
            timer.join()
    if failure:
        raise Unreadable(answer, path) if failure is Unreadable else failure(answer)
    result: T = answer
    return result


def _server() -> subprocess.Popen[bytes]:
    if os.getpid() not in _servers:
        command, pipe = [sys.executable, "-P", "-c", _START, *sys.path], subprocess.PIPE
        _servers[os.getpid()] = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    return _servers[os.getpid()]


@atexit.register
def _dismiss() -> None:
    if server := _servers.pop(os.getpid(), None):
        with suppress(OSError), server:
            server.kill()


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    while requests.peek(1):
        function, path, arguments = pickle.load(requests)
        try:
            with reading(path, BaseException):  # meshio exits, and a panic of Rust is no Exception
                reply: tuple[Any, Any] = None, function(path, *arguments)
        except PinneappleError as error:
            reply = type(error), str(error)
        pickle.dump(reply, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
