"""Whether a file that nobody declared holds a result. Tables and arrays need a sign of physics."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pinneapple_check.errors import PinneappleError
from pinneapple_check.extras import MissingExtra, is_installed, missing
from pinneapple_check.fields.quantities import is_field_name
from pinneapple_check.files import decode, placeholder
from pinneapple_check.readers.formats import Format, format_of, plugins
from pinneapple_check.readers.names import axis_of, possible_coordinates, split_heading

if TYPE_CHECKING:
    from pinneapple_check.readers.tables import Table

_COMPUTED = re.compile(r"(?<![\w.])\d+\.(?:\d{7,}|\d+[eE][-+]\d+)\b")
"""A number as a program prints it, with more digits than a price or a map has."""
_NUMBER = re.compile(r'(?<![^\s,;|"])[-+]?\.?\d|(?<=\d)-\d|(?i:\bnan\b)')
_BUSINESS = re.compile(r"(?i)(?<![a-z])(?:year|quarter|price|revenue|sales|profit|salary|qty)(?![a-z])")
_SIGNATURES = (b"PK\x03\x04", b"\x93NUMPY", b"\x89HDF", b"CDF", b"MATLAB")
_HEAD_BYTES = 2**16
_HEAD_LINES = 60


class Sighting(NamedTuple):
    """A file that looks like a result."""

    obstacle: str = ""
    """Why it cannot be read, and the cure."""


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
    format, suffix = format_of(path), path.suffix.lower()
    if suffix in plugins() and not (format and format.reader):
        return Sighting(obstacle(path))
    if not format:
        return None
    if not format.reader:
        return Sighting(f"no reader takes {suffix}: export it as .vtu or .csv")
    if format.holds == "table" and format.title != "text":
        return _sheet(path, format, named)
    if not path.is_dir() and (cause := obstacle(path)):
        is_plain = suffix in (".txt", ".dat") or (format.title == "text" and "empty" in cause and not named)
        return None if is_plain else Sighting(cause)
    if format.needs and not is_installed(format.needs[0]):
        return Sighting(str(missing(format.needs[1], f"reading {format.title} files")))
    if format.holds == "mesh":
        return Sighting()
    head = _SIGNATURES[0]
    if not path.is_dir():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    if format.holds == "table":
        return _text(head, named, is_text=suffix in (".txt", ".dat"))
    try:
        arrays = format.load()(path)
    except PinneappleError as error:  # a result that a full disk cut short must not vanish
        if suffix == ".npy" and head.startswith(_SIGNATURES) and b"'descr': '<f" not in head[:128]:
            return None
        if suffix == ".mat" and not head.startswith(_SIGNATURES):  # also a material, in other programs
            return None
        return Sighting("" if head.startswith(_SIGNATURES) else str(error))
    names = [each.name.rpartition("/")[2] for each in arrays]
    coordinates = set(possible_coordinates(arrays))
    fields = [each for each in arrays if each.name not in coordinates and each.shape]
    physical = (axis_of(name) or is_field_name(name) for name in names)
    signs = (named, any(each.unit or each.dimensions for each in fields), *physical)
    return Sighting() if fields and any(signs) else None


def _is_meant(named: bool) -> bool:
    """A hook names every file of a commit."""
    return named and not os.environ.get("PRE_COMMIT")


def _sheet(path: Path, format: Format, named: bool) -> Sighting | None:
    """Firms keep their figures in these."""
    try:
        table = format.load()(path)
    except PinneappleError as error:
        is_unseen = isinstance(error, MissingExtra) or obstacle(path)
        return Sighting(str(error)) if _is_meant(named) and is_unseen else None
    return Sighting() if _is_physical(table) else None


def _is_physical(table: Table) -> bool:
    """A known quantity in a fitting unit, or a usual field name beside a coordinate."""
    from pinneapple_check.fields.limits import kind_of

    placed = any(axis_of(name) in ("x", "y", "z") for name in table.columns)
    return (placed and any(map(is_field_name, table.columns))) or any(
        kind_of(name, unit) for name, unit in table.units.items() if unit != "%"
    )


def _has_physical_unit(table: Table) -> bool:
    """Brackets also hold currencies, shares and remarks."""
    from pinneapple_check.fields.limits import known_unit

    units = (known_unit(text) for text in table.units.values())
    # Hours and days beside labels are a timesheet.
    times = [text for name, text in table.units.items() if axis_of(name) == "t"]
    is_timed = any(not table.texts or (text.endswith("s") and len(text) < 3) for text in times)
    return is_timed or any(each and any(each.powers[:2] + each.powers[3:]) for each in units)


def _text(head: bytes, named: bool, is_text: bool) -> Sighting | None:
    """`is_text`: its suffix is also that of notes and logs, so only its header can vouch for it."""
    lines = decode(head if len(head) < _HEAD_BYTES else head[: head.rfind(b"\n") & ~1]).splitlines() or [""]
    text = "\n".join(lines[: _HEAD_LINES if len(head) < _HEAD_BYTES else min(_HEAD_LINES, len(lines) - 1)])
    if is_text and not any(len(_NUMBER.findall(line)) > 1 for line in text.splitlines()):
        return None  # without NumPy, for the notes and lists of a commit
    from pinneapple_check.readers.tables import parse_table

    try:
        table = parse_table(text)
    except PinneappleError as error:
        words = [split_heading(word.replace('"', ""))[0] for word in re.split(r"[,;\t]", lines[0])]
        is_result = len(words) > 1 and any(map(is_field_name, words))
        return Sighting(str(error)) if not is_text and (is_result or _COMPUTED.search(text)) else None
    placed = any(axis_of(name) in ("x", "y", "z") for name in table.columns)
    physical = any(map(is_field_name, table.columns))
    if is_text:
        found = physical and any(map(axis_of, table.columns))
        return Sighting("" if named else "declare it as a [[result]] to have it checked") if found else None
    is_ledger = not (physical or placed) and any(map(_BUSINESS.search, table.columns))
    signs = (
        placed and physical,
        table.find("value") and "unit" in map(str.lower, table.texts),
        len(table.columns) > 1 and not table.texts and not is_ledger,
        named and _COMPUTED.search(text),
        _is_meant(named) and (physical or placed or not table.texts or table.find("value")),
    )
    return Sighting() if table.columns and (any(signs) or _has_physical_unit(table)) else None
