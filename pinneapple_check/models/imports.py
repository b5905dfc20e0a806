"""A private set of imports for one model's own files."""

from __future__ import annotations

import contextlib
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

Read = Callable[[Path], bytes]


class CheckedLoader(SourceFileLoader):
    """Compiles the bytes that `read` vouches for, and neither trusts nor writes `__pycache__`."""

    def __init__(self, name: str, path: str, read: Read) -> None:
        super().__init__(name, path)
        self.read = read

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.read(Path(self.path)), self.path, "exec", dont_inherit=True)


class ImportScope:
    """While it is active, `folders` lead `sys.path`, and the working directory is `root`.

    The modules found there, or in folders that they add, are in `sys.modules` only meanwhile. So two
    models may each have a `utils.py`, even one that is imported inside a function.
    """

    def __init__(self, root: Path, folders: Sequence[Path], read: Read) -> None:
        self.root, self.read = root, read
        self.path = [str(folder) for folder in folders]
        self.modules: dict[str, ModuleType] = {}
        self.names: set[str] = set()
        self._outer_path: list[str] = []
        stems = {module.name for module in pkgutil.iter_modules(self.path)}
        self._hidden = [
            name for name in sys.modules if name.partition(".")[0] in stems and not is_shared(name)
        ]

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        outer = {name: sys.modules.pop(name) for name in (*self._hidden, *self.names) if name in sys.modules}
        self._outer_path = sys.path[:]
        arguments, sys.argv = sys.argv, sys.argv[:1]  # a script's own argparse must not see our options
        sys.modules.update(self.modules)
        sys.path[:0] = self.path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            with contextlib.chdir(self.root):
                yield
        finally:
            sys.meta_path.remove(self)
            self.path = self._own_path()
            sys.path[:] = [*self._outer_path, *filter(_is_installed, self._added_path())]
            self.modules = {name: sys.modules.pop(name) for name in self.names if name in sys.modules}
            sys.modules.update(outer)
            sys.argv = arguments

    def settle(self) -> None:
        """Leave the modules and folders in place for good, behind those of the process itself."""
        for name, module in self.modules.items():
            sys.modules.setdefault(name, module)
        sys.path += [folder for folder in self.path if folder not in sys.path]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if parent and parent not in self.names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not (parent or self._is_own(spec)):
            return None
        self.names.add(name)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = CheckedLoader(name, spec.loader.path, self.read)
        return spec

    def _is_own(self, spec: ModuleSpec) -> bool:
        place = next(iter(spec.submodule_search_locations or ()), spec.origin or "")
        return Path(place).parent.resolve() in {Path(folder).resolve() for folder in self._own_path()}

    def _added_path(self) -> list[str]:
        return [folder for folder in sys.path if folder not in self._outer_path]

    def _own_path(self) -> list[str]:
        own = (each for each in sys.path if each in self.path or each not in self._outer_path)
        return [folder for folder in dict.fromkeys(own) if folder in self.path or not _is_installed(folder)]


def _is_installed(path: str) -> bool:
    return "-packages" in str(path)


def is_shared(name: str) -> bool:
    """Whether a loaded module belongs to Python, to an installed library or to the checker."""
    top = name.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top in (*sys.stdlib_module_names, "__main__", __name__.partition(".")[0]) or _is_installed(file)
