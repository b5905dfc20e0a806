"""Lists of hashes, as `sha256sum` writes and reads them."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import Unreadable
from pinneapple_check.files import walk

MAX_BYTES = 64 * 2**20
DEFAULT_NAME = "SHA256SUMS"
_DIGEST = r"(?P<digest>[0-9a-fA-F]{64})"
_FORMS = (
    re.compile(rf"{_DIGEST}[ \t][ *]?(?P<name>.+)"),
    re.compile(rf"SHA2?-?256 ?\((?P<name>.+)\) ?= {_DIGEST}\s*"),
)
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


class ManifestEntry(NamedTuple):
    line: int
    name: str
    digest: str
    """Empty for a line that is no entry."""


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(path: Path) -> list[ManifestEntry]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Unreadable(f"{path.name} is over {MAX_BYTES >> 20} MiB: split it by folder", path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell's `>`
        data = data.decode("utf-16", errors="replace").encode()
    lines = enumerate(map(os.fsdecode, data.removeprefix(codecs.BOM_UTF8).splitlines()), 1)
    return [_entry(number, text.lstrip()) for number, text in lines if text.strip()[:1] not in ("", "#")]


def _entry(line: int, text: str) -> ManifestEntry:
    found = next(filter(None, (form.fullmatch(text.removeprefix("\\")) for form in _FORMS)), None)
    if found is None or "\0" in text:
        return ManifestEntry(line, text, "")
    name = found["name"]
    if text.startswith("\\"):
        plain = {escaped: character for character, escaped in _ESCAPES.items()}
        name = re.sub(r"\\[\\nr]", lambda escape: plain[escape[0]], name)
    return ManifestEntry(line, name, found["digest"].lower())


def format_manifest(digests: Mapping[str, str]) -> bytes:
    lines = []
    for name, digest in sorted(digests.items()):
        escaped = name.translate(str.maketrans(_ESCAPES))
        lines.append(("\\" if escaped != name else "") + f"{digest}  {escaped}\n")
    return os.fsencode("".join(lines))


def real(path: Path) -> Path:
    """`Path.resolve`, but a loop of links is no error."""
    return Path(os.path.realpath(path))


def is_inside(path: Path, folder: Path) -> bool:
    return real(path).is_relative_to(real(folder))


def signature_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.sig")


def without_signatures(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.is_file() and file.suffix != ".sig"]


def files_to_list(manifest: Path, excluded: Callable[[Path], bool]) -> list[Path]:
    """What a manifest covers: its own folder, outside hidden folders and environments."""
    files = without_signatures(walk(manifest.parent, excluded))
    return [file for file in files if file != manifest and not excluded(file)]
