"""Reading and writing users' files."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from pinneapple_check.errors import Unreadable, UsageError


def decode(data: bytes) -> str:
    """The text of a file that a person saved. Bytes in no usual encoding give one replacement character."""
    if data.isascii() and b"\0" not in data:  # as most are, which spares every run the import
        return data.decode()
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Among numbers, one minus sign in UTF-8 scores no better than three letters of Windows-1252.
    return str(next((each for each in found if each.encoding == "utf_8"), found.best()) or "\ufffd")


def placeholder(head: bytes) -> str:
    """Why a file that starts so holds no data, with the cure; or nothing."""
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer: run `git lfs pull`, or check out with `lfs: true`"
    return "" if head else "it is empty: write it again"


def refuse_placeholder(path: Path, head: bytes | None = None) -> None:
    if head is None:
        with path.open("rb") as file:
            head = file.read(64)
    if cause := placeholder(head):
        raise Unreadable(f"cannot read {path.name}: {cause}", path)


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace `path` whole or not at all, so that a full disk or a kill loses no earlier file."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    real = path.resolve()
    draft = real.with_name(f".{real.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        if path.exists() and not path.is_file():  # a device or a pipe is written to, not replaced
            path.write_bytes(data)
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}. Any earlier file is unchanged; "
            "free some space or choose another place"
        ) from None


def expand(root: Path, pattern: str) -> list[Path]:
    """The paths that a name or glob means, with numbers in their order (run2 before run10)."""
    if os.path.lexists(root / pattern):
        return [root / pattern]
    matches = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (it may be absolute)
    return [root / match for match in sorted(matches, key=natural_order)]


def walk(
    top: Path, skip: Callable[[Path], bool] = lambda folder: False, follow_links: bool = False
) -> Iterator[Path]:
    """The files at or under `top`, in order, outside hidden folders, environments and what `skip` names."""
    if not top.is_dir():
        yield top
    # A link is followed once, and never to a folder that the walk reaches anyway, or that holds it.
    real_top = top.resolve()
    reached = [real_top]

    def is_new(link: Path) -> bool:
        real = link.resolve()
        if real_top.is_relative_to(real) or any(map(real.is_relative_to, reached)):
            return False
        reached.append(real)
        return True

    for parent, folders, names in os.walk(top, followlinks=follow_links):
        folder = Path(parent)
        is_foreign = "pyvenv.cfg" in names or "conda-meta" in folders
        if folder != top and (is_foreign or (folder.is_symlink() and not is_new(folder)) or skip(folder)):
            folders.clear()
            continue
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in ("__pycache__", "node_modules"))
        yield from (folder / name for name in sorted(names))


def natural_order(name: str) -> list[str | float]:
    """The text and the numbers of a name in turn, text first."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)", name)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def relative(path: str | os.PathLike[str], start: str | os.PathLike[str] = ".") -> str:
    """`path` as seen from `start`, with forward slashes."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another drive
        return Path(path).as_posix()


def repository_root(start: Path) -> Path | None:
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)
