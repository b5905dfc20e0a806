"""Whether a file that nobody declared holds a result. Tables and arrays need a sign of physics."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import PinneappleError
from pinneapple_check.files import decode, placeholder
from pinneapple_check.readers.formats import ARRAY_FILES, RESULT_FILES, array_opener, plugins
from pinneapple_check.readers.names import axis_of, possible_coordinates

OTHER_RESULTS = frozenset(
    ".cgns .encas .ex2 .exo .frd .grib .grib2 .med .odb .op2 .plt .rmed .rth .series .szplt .vtkhdf .vtpc "
    ".xplt".split()
)
"""Suffixes that solvers write their results under, and that nothing else uses."""
_FIELD_NAME = re.compile(
    r"(?:[uvwpT]|U|[uvU]_?[xyz]|rho|phi|psi|omega|C[dDlLmMpf]|Nu|(?i:temp|temperature|pressure|velocity"
    r"|density|vorticity|displacement|stress|concentration|solution|field|drag|lift))(?:_\d+)?"
)
_COMPUTED = re.compile(r"(?<![\w.])\d+\.(?:\d{7,}|\d+[eE][-+]\d+)\b")
"""A number as a program prints it, with more digits than a price or a map has."""
_SIGNATURES = (b"PK\x03\x04", b"\x93NUMPY", b"\x89HDF", b"CDF")
_HEAD_BYTES = 2**16
_HEAD_LINES = 60


class Sighting(NamedTuple):
    """A file that looks like a result."""

    obstacle: str = ""
    """Why it cannot be read, and the cure."""


def readable_suffixes() -> set[str]:
    return {*ARRAY_FILES, *RESULT_FILES, *plugins()}


def obstacle(path: Path) -> str:
    """What keeps a file of any format from being read, if its first bytes show it."""
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        return f"it cannot be opened ({error.strerror}): restore it"
    return placeholder(head)


def sight(path: Path, named: bool) -> Sighting | None:
    """A file that is `named` on the command line needs less of a sign than one in a folder."""
    suffix = path.suffix.lower()
    if suffix not in readable_suffixes():
        is_other = suffix in OTHER_RESULTS and not (suffix == ".plt" and _is_gnuplot(path))
        return Sighting(f"no reader takes {suffix}: export it as .vtu") if is_other else None
    if cause := obstacle(path):
        is_plain = suffix in (".txt", ".dat") or (
            suffix in (".csv", ".tsv") and "empty" in cause and not named
        )
        return None if is_plain else Sighting(cause)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if suffix in (".csv", ".tsv", ".txt", ".dat"):
        return _table(head, named, is_text=suffix in (".txt", ".dat"))
    if not (opener := array_opener(path)):
        return Sighting()
    try:
        arrays = opener(path)
    except PinneappleError as error:  # a result that a full disk cut short must not vanish
        if suffix == ".npy" and head.startswith(_SIGNATURES) and b"'descr': '<f" not in head[:128]:
            return None
        return Sighting("" if head.startswith(_SIGNATURES) else str(error))
    names = [each.name.rpartition("/")[2] for each in arrays]
    coordinates = set(possible_coordinates(arrays))
    fields = [each for each in arrays if each.name not in coordinates and each.shape]
    signs = (named, any(each.unit or each.dimensions for each in fields), *map(_is_physical, names))
    return Sighting() if fields and any(signs) else None


def _is_gnuplot(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"(?m)^\s*(set|s?plot) ", file.read(_HEAD_BYTES)))


def _is_physical(name: str) -> bool:
    return bool(axis_of(name) or _FIELD_NAME.fullmatch(name))


def _table(head: bytes, named: bool, is_text: bool) -> Sighting | None:
    """`is_text`: its suffix is also that of notes and logs, so only its header can vouch for it."""
    from pinneapple_check.readers.tables import parse_table

    lines = decode(head if len(head) < _HEAD_BYTES else head[: head.rfind(b"\n") & ~1]).splitlines()
    text = "\n".join(lines[: _HEAD_LINES if len(head) < _HEAD_BYTES else min(_HEAD_LINES, len(lines) - 1)])
    try:
        table = parse_table(text)
    except PinneappleError as error:
        words = [re.sub(r"\W*[\[(].*|\"", "", word).strip() for word in re.split(r"[,;\t]", lines[0])]
        is_result = len(words) > 1 and any(map(_FIELD_NAME.fullmatch, words))
        return Sighting(str(error)) if not is_text and (is_result or _COMPUTED.search(text)) else None
    placed = any(axis_of(name) in ("x", "y", "z") for name in table.columns)
    physical = any(map(_FIELD_NAME.fullmatch, table.columns))
    if is_text:
        found = physical and any(map(axis_of, table.columns))
        return Sighting("" if named else "declare it as a [[result]] to have it checked") if found else None
    signs = (
        table.units,
        placed and physical,
        table.find("value") and "unit" in map(str.lower, table.texts),
        len(table.columns) > 1 and not table.texts,
        named and (physical or placed or not table.texts or table.find("value") or _COMPUTED.search(text)),
    )
    return Sighting() if table.columns and any(signs) else None
