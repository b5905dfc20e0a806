"""What files call their coordinates, and the components of their vectors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from pinneapple_check.errors import DeclarationError, nearest

if TYPE_CHECKING:
    from pinneapple_check.readers.variables import Variable

_SPACE = re.compile(
    r"(?:(?:coord(?:inate)?s?|pos(?:ition)?|points?|grid|centroid)[ _.:[-]?)?([xyz])\]?"
    r"(?:[ _-]?(?:c|coord(?:inate)?s?|pos(?:ition)?|location|cent(?:re|er)s?|grid))?"
)
_NUMBERED = re.compile(r"(?:points|coords?|coordinates)[:_]([012])")
_TIME = re.compile(r"(?:flow|sim(?:ulation)?|physical|solution)?[ _-]?times?|tt|t[ _-]?coord(?:inate)?s?")
_GEOGRAPHIC = {"lon": "x", "longitude": "x", "lat": "y", "latitude": "y"}
_UNIT = re.compile(
    r"(.+?)(?:\s*\[([^\[\]]*)\]|\s+\(((?:[^()]|\([^()]*\))*)\)|\(([^()]*[/°%][^()]*|m|mm|s|K|[kM]?Pa)\))"
)
_ELECTRIC = {"C": ("charge|^[qQ]$", "coulomb"), "F": ("(?i)capacit|^c$", "farad")}
"""Under any other name, these letters are degrees."""
_COMPONENT = re.compile(r"(.+?)(?::(\d)|\[(\d)\])")
_DESCRIBES_THE_RUN = re.compile(
    r"h|d[xyzt]|timestep|(grid|mesh|level|run|case)(id|no|number|level|size)?|id|index|refinement(ratio|level)?"
    r"|n[xyz]?|(n|num|numberof)?(cell|node|element|point|face|dof|iteration|step|core)s|dof|(cell|element)(count|size)"
    r"|(cpu|wall|run|clock|solve|execution)time|memory|(observed)?order|gci.*"
    r"|(max|min|mean|avg|average)?(y[+]|yplus|skewness|aspectratio|nonorthogonality|cfl|courant(number)?)"
    r"(max|min|mean|avg)?"
)
"""Matches a column's name in lower case, with nothing between its words."""
_SOLVER_RECORD = re.compile(
    r"(.*[^a-z])?(resid(ual)?s?|err(or)?s?|imbalance|tol(erance)?|n?it(er(ation)?)?s?|cycles?|seed|version"
    r"|elapsed|duration|seconds|time(value|stamp)?|steps?|nfev|njev|nlu)([^a-z].*)?"
)


def describes_the_run(name: str) -> bool:
    """Whether a number is a setting or a cost of the run, such as its cells or its CPU time."""
    return bool(_DESCRIBES_THE_RUN.fullmatch(re.sub(r"[ _.-]", "", name.lower())))


def is_solver_record(name: str) -> bool:
    """Whether two correct runs of one problem may differ in a number of this name."""
    return describes_the_run(name) or bool(_SOLVER_RECORD.fullmatch(name.lower()))


def is_geographic(name: str) -> bool:
    """Whether a name such as `lat`, `nav_lon` or `XLAT` is a latitude or a longitude."""
    return bool(re.fullmatch(r"(.*_|[a-z]|geo)?(lat(itude)?|lon(gitude)?)(_.*|\d+)?", name.lower()))


def axis_of(name: str) -> str | None:
    """The coordinate, of x, y, z and t, that a name means. A capital T is a temperature."""
    word = name.rpartition("/")[2].strip()
    lower = word.lower()
    if word == "t" or _TIME.fullmatch(lower):
        return "t"
    if numbered := _NUMBERED.fullmatch(lower):
        return "xyz"[int(numbered[1])]
    return space[1] if (space := _SPACE.fullmatch(lower)) else _GEOGRAPHIC.get(lower)


def coordinate_names(names: Iterable[str]) -> dict[str, str]:
    """The stored name of each coordinate. Beside x, a capital Y is a field, such as a mass fraction."""
    found: dict[str, str] = {}
    if set("xyz") & set(names := list(names)):
        names = [name for name in names if name not in ("X", "Y", "Z")]
    for name in sorted(names, key=lambda name: (name != axis_of(name), len(name) == 1)):
        if axis := axis_of(name):
            found.setdefault(axis, name)
    return {axis: found[axis] for axis in "txyz" if axis in found}


def with_coordinates(variables: Sequence[Variable], declared: Mapping[str, str]) -> Sequence[Variable]:
    """Under the names x, y, z and t where `coordinates` says so. What had such a name steps aside."""
    names = [each.name for each in variables]
    new = {axis: f"{axis} (stored)" for axis in declared}
    for axis, name in declared.items():
        if (stored := find_name(name, names)) is None:
            raise DeclarationError(
                f"nothing is stored as '{name}'; {nearest(name, names)}", ("coordinates", axis)
            )
        new[stored] = axis
    return [each._replace(name=new.get(each.name, each.name)) for each in variables] if new else variables


def possible_coordinates(variables: Sequence[Variable]) -> list[str]:
    """In weather data, `t(time, lat, lon)` is a temperature and `z(level, lat, lon)` a geopotential."""
    lines = [each for each in variables if len(each.dimensions) == 1 and axis_of(each.name)]
    placed = {each.dimensions[0] for each in lines}
    return [
        each.name
        for each in variables
        if (axis := axis_of(each.name))
        and (len(each.dimensions) < 2 or (axis != "t" and placed.isdisjoint(each.dimensions)))
    ]


def vectors_among(names: Iterable[str]) -> dict[str, list[str]]:
    """Each field with its columns: `U:0`, `U:1` and `U:2` are one vector `U`."""
    names = list(names)
    known = set(names)
    fields: dict[str, list[str]] = {}
    for name in names:
        part = _COMPONENT.fullmatch(name)
        fields.setdefault(part[1] if part and part[1] not in known else name, []).append(name)
    return {name if len(parts) > 1 else parts[0]: sorted(parts) for name, parts in fields.items()}


def simplified(name: str) -> str:
    """A name without the letter case, spaces and separators that people vary."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_name(name: str, known: Iterable[str]) -> str | None:
    """`name` itself, or the only known name that differs just in case, spacing or COMSOL's `@ q=1`."""
    known = list(known)
    close = [name] if name in known else [each for each in known if simplified(each) == simplified(name)]
    close = close or [each for each in known if each.partition(" @")[0] == name]
    return close[0] if len(close) == 1 else None


def split_heading(heading: str) -> tuple[str, str | None]:
    """`T (K)` and `T [K]` are a name and a unit, and `U[0]` is a name."""
    heading = " ".join(heading.split())
    title, at, setting = heading.partition(" @")
    found = _UNIT.fullmatch(title) if len(title) < 200 else None
    if not found and at:  # as in "T @ inlet (K)"
        found, at, setting = _UNIT.fullmatch(heading[:200]), "", ""
    if not found or re.fullmatch(r".*\S\[[\dijxyz]\]|(?i:.*(velocity|displacement|position))\[k\]", title):
        return heading, None
    name, unit = found[1], (found[2] or found[3] or found[4] or "").strip()
    if name.partition(": ")[0] == name.partition(": ")[2]:  # STAR-CCM+ names a monitor, then its value
        name = name.partition(": ")[0]
    if unit in _ELECTRIC and re.search(_ELECTRIC[unit][0], name.lower()):
        unit = _ELECTRIC[unit][1]
    return name + at + setting, unit or None
