"""Seeing what a target reads while it is checked, so that the cache knows what a result depends on."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from pinneapple_check.files import walk

PACKAGE = Path(__file__).parent.parent
_UNSEEN_EFFECTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "socket.connect"}
)
_NATIVE_READERS = ("h5py", "netCDF4", "onnxruntime", "pyarrow", "safetensors", "tensorflow", "torch")
_NATIVE_SUFFIXES = frozenset(
    ".data .h5 .hdf5 .keras .nc .onnx .parquet .pb .pt .pt2 .pth .safetensors .tflite".split()  # noqa: SIM905
)


class Reads:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self.written: set[str] = set()
        self.folders: set[str] = set()
        """Those that were listed."""
        self.variables: dict[str, str | None] = {}
        self.complete = True
        """False once a program or a connection may have read something out of our sight."""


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
    """Local modules, and the files beside the model's own that a compiled library may have opened unseen."""
    modules = _local_modules()
    if any(name in sys.modules for name in _NATIVE_READERS):
        sources = {path for path in reads.files if path.endswith(".py") and not path.startswith(_installed())}
        for folder in {Path(path).parent for path in sources | (modules - earlier)}:
            reads.files |= {str(path) for path in walk(folder) if path.suffix in _NATIVE_SUFFIXES}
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
    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> str:
            if _active:
                _active[-1].variables[name] = inherited.get(name)
            value: str = super().__getitem__(name)
            return value

    inherited = dict(os.environ)
    os.environ.__class__ = WatchedEnvironment
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active:
        return
    reads = _active[-1]
    if event in _UNSEEN_EFFECTS:
        reads.complete = False
    elif event in ("open", "ctypes.dlopen", "sqlite3.connect", "os.listdir", "os.scandir"):
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if event in ("os.listdir", "os.scandir"):
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if "importlib" not in caller and caller != "pkgutil":  # imports show as files
                reads.folders.add(path)
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            reads.written.add(path)
        else:
            reads.files.add(path)
