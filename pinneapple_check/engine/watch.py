"""Seeing what a target reads while it is checked, so that the cache knows what a result depends on."""

from __future__ import annotations

import ast
import os
import re
import site
import stat
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from pinneapple_check.errors import MACHINE_FAULT_EVENT

PACKAGE = Path(__file__).parent.parent
_UNSEEN_EFFECTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"}
    | {"socket.connect", "socket.sendto", "sqlite3.connect", MACHINE_FAULT_EVENT}
)
_FILE_EVENTS = frozenset({"open", "ctypes.dlopen", "os.listdir", "os.scandir"})
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_OPEN_BOOKS = frozenset("charset_normalizer hypothesis markupsafe psutil pydantic_core tomli".split()) | {
    "numpy",
    "pandas",
    "scipy",
    "sklearn",
}
"""Packages whose compiled code leaves the opening of files to Python. Any other may read out of our sight."""
_FICKLE_MODULES = frozenset("datetime getpass platform random secrets socket time uuid".split())
_FICKLE_NAMES = frozenset("datetime64 getpid getuid now random rvs today urandom utcnow".split())
"""Code that imports one of those, or names one of these, may ask the clock, chance or the machine."""
_ASK_FOR_KIND = frozenset(
    "_joinrealpath exists is_dir is_file is_symlink isdir isfile islink lexists realpath resolve".split()
)
"""Functions of the standard library that call `stat`, and pass on neither size nor time."""
_stat, _lstat, _read_link = os.stat, os.lstat, os.readlink
_OF_PYTHON = re.compile(r"\.(py|pyd|so)$|-info[/\\]|^/(proc|sys)/")
"""What importing reads, and asking for a package's version or plug-ins."""
_ALL_NAMES = "="
"""Stands for the list of all environment variables, since none can have this name."""


def variable(name: str, environment: Mapping[str, str] = os.environ) -> str | None:
    return " ".join(sorted(environment)) if name == _ALL_NAMES else environment.get(name)


def look(path: str, closely: bool) -> str:
    """What is at `path`: nothing, a file, a folder or a link, and if `closely` its rights, size and time."""
    link = ""
    try:
        status = _lstat(path)
        if stat.S_ISLNK(status.st_mode):
            link = _read_link(path)
            status = _stat(path)
    except (OSError, ValueError):
        return link
    if closely:
        return f"{status.st_mode} {status.st_size} {status.st_mtime_ns} {link}"
    return f"{stat.S_IFMT(status.st_mode)} {link}"


class Reads:
    def __init__(self, unseen: tuple[str, ...] = ()) -> None:
        self.unseen = unseen
        """The folders in which nothing is noted."""
        self.files: set[str] = set()
        self.written: set[str] = set()
        self.folders: set[str] = set()
        """Those that were listed."""
        self.searched: set[str] = set()
        """The folders in which modules were looked for."""
        self.kinds: dict[str, str] = {}
        """By path, what `look` gave when it was asked whether something is there."""
        self.stamps: dict[str, str] = {}
        """The same, where its size or time may have mattered."""
        self.variables: dict[str, str | None] = {}
        self.complete = True
        """False once the checks may rest on something out of our sight, or on a fault of the machine."""


_active: list[Reads] = []


@contextmanager
def watching(runs_code: bool = False, whole_process: bool = False) -> Iterator[Reads]:
    """For processes of our own only: an audit hook cannot be removed.

    Where the `whole_process` is watched, a configuration or its files may lie among the installed packages.
    """
    with unwatched():
        _install()
        _inherited(os.getpid())
    reads = Reads(() if whole_process else _installed())
    earlier = set(local_modules().values()) if runs_code else set()
    inherited = set(sys.modules)
    _active.append(reads)
    try:
        yield reads
    finally:
        _active.pop()
    if runs_code:
        _add_code(reads, earlier, inherited)
    if whole_process:
        reads.stamps |= {path: look(path, closely=True) for path in local_modules().values()}
    for paths in (reads.files, reads.folders, reads.searched):
        installed = {path for path in paths if (path + os.sep).startswith(_installed())}
        if whole_process and paths is not reads.searched:
            installed = {path for path in installed if _OF_PYTHON.search(path)}
        paths -= installed | {path for path in paths if path.endswith(".pyc")}


@contextmanager
def unwatched() -> Iterator[None]:
    outer = _active[:]
    _active.clear()
    try:
        yield
    finally:
        _active[:] = outer


@cache
def _inherited(process: int) -> dict[str, str]:
    """The environment as this process found it."""
    return dict(os.environ)


def _add_code(reads: Reads, earlier: set[str], inherited: set[str]) -> None:
    modules, files = set(local_modules().values()), _module_files()
    own = {path for path in reads.files | (modules - earlier) if not path.startswith(_installed())}
    sources = [path for path in own if path.endswith(".py")]
    compiled = {
        Path(path).relative_to(folder).parts[0].partition(".")[0]
        for name, path in files.items()
        for folder in _packages()
        if path.endswith((".so", ".pyd")) and not name.endswith("__mypyc") and path.startswith(folder)
    }
    if any(path.endswith((".so", ".pyd")) for path in own) or (sources and compiled - _OPEN_BOOKS):
        reads.complete = False
    reads.complete = reads.complete and not any(map(_is_fickle, sources))
    # An installed package may be edited in place.
    used = reads.files | {files[name] for name in files.keys() - inherited}
    used = {path for path in used if path.startswith(_packages()) and not path.endswith(".pyc")}
    reads.stamps |= {path: look(path, closely=True) for path in used}
    reads.files |= modules


def _is_fickle(source: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(Path(source).read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return True
    imported = [node.name for node in nodes if isinstance(node, ast.alias)]
    imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    words = {word for name in imported for word in name.split(".")}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return bool(words & _FICKLE_MODULES or (words | attributes) & _FICKLE_NAMES)


def _module_files() -> dict[str, str]:
    files = {name: getattr(each, "__dict__", {}).get("__file__") for name, each in list(sys.modules.items())}
    return {name: file for name, file in files.items() if isinstance(file, str)}


def local_modules() -> dict[str, str]:
    """The file of each loaded module that is not installed."""
    local = ((name, file) for name, file in _module_files().items() if not file.startswith(_installed()))
    return {name: str(Path(file).absolute()) for name, file in local}


@cache
def _packages() -> tuple[str, ...]:
    return tuple(folder + os.sep for folder in (*site.getsitepackages(), site.getusersitepackages()))


@cache
def _installed() -> tuple[str, ...]:
    """Folders whose contents the cache knows by their versions, and those of the system."""
    folders = [sysconfig.get_path("stdlib"), str(PACKAGE), user_cache_dir("pint", False), "/proc", "/sys"]
    return (*_packages(), *(folder + os.sep for folder in folders))


@cache
def _install() -> None:
    def note(name: str) -> None:
        if _active:
            _active[-1].variables[name] = variable(name, _inherited(os.getpid()))

    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            note(name)
            return super().__getitem__(name)

        def __iter__(self) -> Any:
            note(_ALL_NAMES)
            return super().__iter__()

    def watched_link(path: Any, **options: Any) -> Any:
        _hear("open", (path, None, os.O_RDONLY))
        return _read_link(path, **options)

    os.environ.__class__ = WatchedEnvironment
    os.readlink = watched_link
    # Python raises no audit event for these. On Windows, those of `os.path` do not call `stat`.
    probes = {os: "access lstat stat", os.path: "exists isdir isfile islink lexists"}
    for module, names in probes.items():
        for name in names.split():
            setattr(module, name, _watched_probe(getattr(module, name)))
    _installed()
    sys.addaudithook(_hear)


def _watched_probe(probe: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(probe)
    def watched(*arguments: Any, **options: Any) -> Any:
        given = arguments[0] if arguments else options.get("path")
        if _active and isinstance(given, str | bytes | os.PathLike) and options.get("dir_fd") is None:
            path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
            if not path.startswith(_active[-1].unseen):
                closely = probe.__name__ in ("access", "lstat", "stat") and _sees_status(sys._getframe(1))
                seen = _active[-1].stamps if closely else _active[-1].kinds
                seen.setdefault(path, look(path, closely))
        return probe(*arguments, **options)

    for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
        if probe in able:
            able.add(watched)
    return watched


def _sees_status(frame: Any) -> bool:
    """Whether a size or a time reaches other code than the checker's, which goes by what files hold."""
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names:
        if frame.f_code.co_name in _ASK_FOR_KIND:
            return False
        frame = frame.f_back
    return not frame.f_code.co_filename.startswith(str(PACKAGE))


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
        else:
            (reads.searched if _is_importing(sys._getframe(1)) else reads.folders).add(path)


def _is_importing(frame: Any) -> bool:
    """The search for modules lists folders too, but only the names of modules matter to it."""
    while (caller := frame.f_globals.get("__name__", "")) == "pkgutil":
        frame = frame.f_back
    return "importlib" in caller or bool(caller.startswith("pinneapple_check.models"))
