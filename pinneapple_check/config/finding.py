"""Which file is a folder's configuration. A near miss is an error, or its targets would go unseen."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from itertools import accumulate
from pathlib import Path

from pinneapple_check.errors import UsageError
from pinneapple_check.files import decode, relative

FILE_NAMES = ("pinneapple.toml", "pinneapple-check.toml", ".pinneapple-check.toml", "pyproject.toml")
MAX_BYTES = 16 * 2**20
_NEAR = r"pi+n+e*a+p+e?l+e?(?:[-_. ]?checks?)?"
_NEAR_NAME = re.compile(rf"\.?{_NEAR}(?:\.(?:to?ml|ya?ml|cfg|ini|txt))+", re.IGNORECASE)
_TABLE = re.compile(rf"(?im)^\s*\[*\s*(tool\s*\.\s*\"?{_NEAR}|{_NEAR}(?=\s*[.\]]))")
_OWN_TABLE = re.compile(r"tool\s*\.\s*\"?pinneapple(?![-\w])")
_TARGETS = re.compile(r"(?im)^\s*(?:\[+[^\n]*\b)?(?:model|result|dataset|study|integrity)s?\s*[\]:=]")


class ConfigError(UsageError):
    """Everything that is wrong with one file, a line each."""


def find_config(start: Path) -> Path | None:
    """The nearest configuration at or above `start`, up to the repository's root."""
    for folder in (start, *start.parents):
        if found := config_in(folder):
            return found
        if (folder / ".git").exists():
            break
    return None


def config_in(folder: Path) -> Path | None:
    found = [folder / name for name in FILE_NAMES if is_config(folder / name)]
    unread = found[1:] if found else sorted(filter(may_be_config, folder.glob("*[pP][iI]*")))
    for other in unread:
        if other.is_file() and _TARGETS.search(config_text(other)):
            cure = f"move its tables to {found[0].name}" if found else f"rename it to {FILE_NAMES[0]}"
            raise ConfigError(f"{relative(other)} declares targets, and would not be read: {cure}")
    return found[0] if found else None


def may_be_config(path: Path) -> bool:
    return path.name in FILE_NAMES or bool(_NEAR_NAME.fullmatch(path.name))


def is_config(path: Path) -> bool:
    if path.name not in FILE_NAMES or not path.is_file():
        return False
    if path.name != "pyproject.toml":
        return True
    text = config_text(path)
    for table in _TABLE.finditer(text):
        if table[0].lstrip().startswith("[") and not _OWN_TABLE.match(table[1]):
            line = text.count("\n", 0, table.end()) + 1
            raise ConfigError(
                f"{relative(path)}:{line}: [{table[1]}] is not read: write [tool.pinneapple.check]"
            )
    return bool(_OWN_TABLE.search(text))


def is_excluded(patterns: Iterable[str], root: Path, path: Path) -> bool:
    """A pattern excludes what it matches and all under it. One with no slash matches a name anywhere."""
    for typed in patterns:
        pattern = typed.removeprefix("./").removesuffix("/")
        parts = relative(path, root).split("/")
        names = accumulate(parts, "{}/{}".format) if "/" in pattern else parts
        pattern = pattern.removesuffix("/**")
        if any(fnmatch(name, pattern) or fnmatch(f"/{name}", pattern) for name in names):
            return True
    return False


def config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read the configuration {relative(path)}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{relative(path)} is over {MAX_BYTES >> 20} MiB: split it by folder")
    return re.sub(r"\r\n?", "\n", decode(data)).replace("\N{NO-BREAK SPACE}", " ")
