"""Seeing what a target reads while it is checked, so that the cache knows what a result depends on."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

PACKAGE = Path(__file__).parent.parent
_UNSEEN_EFFECTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"}
    | {"socket.connect", "sqlite3.connect"}
)
_FILE_EVENTS = frozenset({"open", "ctypes.dlopen", "os.listdir", "os.scandir"})
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_NATIVE_READERS = frozenset(
    "catboost h5py lightgbm netCDF4 onnxruntime pyarrow safetensors tables tensorflow torch xgboost".split()
)
"""Libraries that open files out of Python's sight."""
_ALL_NAMES = "="
"""Stands for the list of all environment variables, since none can have this name."""


def variable(name: str, environment: Mapping[str, str] = os.environ) -> str | None:
    return " ".join(sorted(environment)) if name == _ALL_NAMES else environment.get(name)


class Reads:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self.written: set[str] = set()
        self.folders: set[str] = set()
        """Those that were listed."""
        self.variables: dict[str, str | None] = {}
        self.complete = True
        """False once a program, a connection or compiled code may have read something out of our sight."""


_active: list[Reads] = []


@contextmanager
def watching(runs_code: bool) -> Iterator[Reads]:
    """For worker processes only: an audit hook cannot be removed."""
    _install()
    reads, earlier = Reads(), _local_modules() if runs_code else set()
    _active.append(reads)
    try:
        yield reads
    finally:
        _active.pop()
    if runs_code:
        _add_code(reads, earlier)
    for paths in (reads.files, reads.folders):
        paths -= {path for path in paths if (path + os.sep).startswith(_installed()) or path.endswith(".pyc")}


def _add_code(reads: Reads, earlier: set[str]) -> None:
    modules = _local_modules()
    own = {path for path in reads.files | (modules - earlier) if not path.startswith(_installed())}
    is_python = any(path.endswith(".py") for path in own)
    if any(path.endswith((".so", ".pyd")) for path in own) or (
        is_python and _NATIVE_READERS & set(sys.modules)
    ):
        reads.complete = False
    reads.files |= modules


def _local_modules() -> set[str]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    local = (file for file in files if isinstance(file, str) and not file.startswith(_installed()))
    return {str(Path(file).absolute()) for file in local}


@cache
def _installed() -> tuple[str, ...]:
    """Folders whose contents the cache knows by their versions, and those of the system."""
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [str(PACKAGE), user_cache_dir("pint", False), "/dev", "/proc", "/sys"]
    return tuple(folder + os.sep for folder in folders)


@cache
def _install() -> None:
    inherited, read_link = dict(os.environ), os.readlink

    def note(name: str) -> None:
        if _active:
            _active[-1].variables[name] = variable(name, inherited)

    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            note(name)
            return super().__getitem__(name)

        def __iter__(self) -> Any:
            note(_ALL_NAMES)
            return super().__iter__()

    def watched_link(path: Any, **options: Any) -> Any:
        _hear("open", (path, None, os.O_RDONLY))
        return read_link(path, **options)

    os.environ.__class__ = WatchedEnvironment
    os.readlink = watched_link
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active:
        return
    reads = _active[-1]
    if event in _UNSEEN_EFFECTS:
        reads.complete = False
    elif event in _FILE_EVENTS and isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if event == "open":
            (reads.written if arguments[2] & _WRITES else reads.files).add(path)
        elif event == "ctypes.dlopen":
            reads.complete &= path.startswith(_installed()) or not os.path.exists(path)  # noqa: PTH110
        elif not _is_importing(sys._getframe(1)):
            reads.folders.add(path)


def _is_importing(frame: Any) -> bool:
    """The search for modules lists folders too, but what it finds shows as files."""
    while (caller := frame.f_globals.get("__name__", "")) == "pkgutil":
        frame = frame.f_back
    return "importlib" in caller or bool(caller.startswith("pinneapple_check.models"))
