"""An OpenFOAM dictionary in memory, with the line of every entry."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pinneapple_check.errors import DeclarationError
from pinneapple_check.records import Location
from pinneapple_check.units import unit

MAX_PATTERN_REPEATS = 4
_YES = ("yes", "on", "true", "y", "t", "1")
_QUANTITIES = {
    "1": "dimless",
    "kg": "mass",
    "m": "length",
    "s": "time",
    "K": "temperature",
    "mol": "moles",
    "m^2": "area",
    "m^3": "volume",
    "1/s": "rate turbulentOmega",
    "m/s": "velocity volumetricFluxDensity",
    "m/s^2": "acceleration",
    "kg/m^3": "density",
    "Pa": "pressure energyDensity kineticEnergyDensity",
    "m^2/s^2": "kinematicPressure specificEnergy turbulentKineticEnergy kinematicStress ReynoldsStress",
    "m^2/s^3": "turbulentEpsilon specificPower",
    "m^2/s": "kinematicViscosity kinematicDiffusivity turbulentViscosity",
    "kg/m/s": "dynamicViscosity dynamicDiffusivity",
    "m^3/s": "volumetricFlux",
    "kg/s": "massFlux",
    "kg/m^2/s": "massFluxDensity momentumDensity",
    "N": "force",
    "J": "energy",
    "W": "power heatFlux",
    "W/m^2": "heatFluxDensity",
    "W/m/K": "thermalConductivity",
}
"""openfoam.org writes `[velocity]` for the dimensions of a field."""
_UNITS = {name: f"({text})" for text, names in _QUANTITIES.items() for name in names.split()}


def _in_units(word: re.Match[str]) -> str:
    return _UNITS.get(word[0], word[0])


class Quoted(str):
    """Text in quotes. As a key it is a regular expression."""


class Unknown(NamedTuple):
    """A value that only OpenFOAM could work out, such as `#calc`, or a macro that is not in the case."""

    text: str


class Dimensions(NamedTuple):
    """What stands in square brackets: powers of the base units, or the name of a unit."""

    text: str

    def resolve(self) -> tuple[float, tuple[float, ...]] | None:
        """The factor to SI and the seven powers."""
        try:
            powers = [float(word) for word in self.text.split()]
        except ValueError:
            try:
                named = unit(re.sub(r"[A-Za-z]{4,}", _in_units, self.text))
                return named.factor, named.powers
            except DeclarationError:
                return None
        if len(powers) not in (0, 5, 7) or not all(abs(power) < 100 for power in powers):
            return None
        return 1.0, (*powers, *[0.0] * (7 - len(powers)))


class Entry(NamedTuple):
    value: Dictionary | list[Any]
    """The items up to the semicolon: words, numbers, lists, arrays and the types above."""
    location: Location
    weight: int = 1
    """How many items it holds at any depth, which is what a macro that names it costs."""


class Dictionary:
    def __init__(self, parent: Dictionary | None = None) -> None:
        self.parent = parent
        self.entries: dict[str, Entry] = {}
        self.patterns: list[str] = []
        self.gaps: list[str] = []
        """Why entries may be missing: directives that were not followed."""

    def put(self, key: str, entry: Entry) -> None:
        """A later entry replaces an earlier one, but two dictionaries merge."""
        earlier = self.entries.get(key)
        if earlier and isinstance(earlier.value, Dictionary) and isinstance(entry.value, Dictionary):
            merged = Dictionary(self)
            merged.update(earlier.value)
            merged.update(entry.value)
            entry = Entry(merged, entry.location, earlier.weight + entry.weight)
        if isinstance(key, Quoted) and not earlier:
            self.patterns.append(key)
        self.entries[key] = entry

    def update(self, other: Dictionary) -> None:
        for key, entry in list(other.entries.items()):
            self.put(key, entry)
        self.gaps = list(dict.fromkeys(self.gaps + other.gaps))

    def detached(self) -> Dictionary:
        """A copy that does not keep the rest of its file in memory."""
        copy = Dictionary()
        copy.entries = {key: entry for key, entry in self.entries.items() if isinstance(entry.value, list)}
        return copy

    def find(self, key: str, groups: tuple[str, ...] = ()) -> Entry | None:
        """By its name, else by the last entry that names one of its `groups`, else by the last pattern."""
        if key in self.entries:
            return self.entries[key]
        if named := [group for group in groups if group in self.entries]:
            return max((self.entries[group] for group in named), key=lambda entry: entry.location.line)
        pattern = next((each for each in reversed(self.patterns) if _matches(each, key)), None)
        return None if pattern is None else self.entries.get(pattern)

    def items(self, key: str) -> list[Any]:
        entry = self.find(key)
        return entry.value if entry and isinstance(entry.value, list) else []

    def child(self, key: str) -> Dictionary:
        """The dictionary of this name, or an empty one."""
        entry = self.find(key)
        return entry.value if entry and isinstance(entry.value, Dictionary) else Dictionary(self)

    def children(self) -> Iterator[tuple[str, Dictionary]]:
        for key, entry in self.entries.items():
            if isinstance(entry.value, Dictionary) and key != "FoamFile":
                yield key, entry.value

    def word(self, key: str, default: str = "") -> str:
        items = self.items(key)
        return str(items[0]) if items and isinstance(items[0], str | int) else default

    def words(self, key: str) -> tuple[str, ...]:
        items = (item.text if isinstance(item, Unknown) else item for item in self.items(key))
        return tuple(str(item) if isinstance(item, str | int | float) else "(...)" for item in items)

    def switch(self, key: str, default: bool) -> bool:
        return self.word(key, "yes" if default else "no").lower() in _YES

    def number(self, key: str) -> float | None:
        """In SI, from `1e-5`, `[0 2 -1 0 0 0 0] 1e-5`, `nu [...] 1e-5` or `10 [cSt]`."""
        items = self.items(key)
        numbers = [item for item in items if isinstance(item, int | float)]
        units = [item.resolve() for item in items if isinstance(item, Dimensions)] or [(1.0, ())]
        if len(numbers) != 1 or units[0] is None or any(isinstance(item, Unknown) for item in items):
            return None
        value = numbers[0] * units[0][0]
        return value if abs(value) < 1e300 else None

    def vector(self, key: str) -> tuple[float, ...] | None:
        last = (self.items(key) or [None])[-1]
        if isinstance(last, list) and len(last) == 3 and all(isinstance(x, int | float) for x in last):
            return tuple(map(float, last))
        return None

    def locate(self, key: str) -> Location | None:
        entry = self.find(key)
        return entry.location if entry else None

    def excuse(self) -> str:
        """The end of a message about a missing entry."""
        scope: Dictionary | None = self
        while scope and not scope.gaps:
            scope = scope.parent
        return f" ({scope.gaps[0]})" if scope else ""


def _matches(pattern: str, name: str) -> bool:
    """Patterns that could take exponential time match nothing: real ones are a few words and `.*`."""
    for branch in _branches(pattern):
        choices = len(re.findall(r"[*+?{]|\([^()|]*+\|", branch))
        if choices > 2 * MAX_PATTERN_REPEATS or len(re.findall(r"[*+{]", branch)) > MAX_PATTERN_REPEATS:
            return False
    if re.search(r"\)[*+{]", pattern) or len(name) > 200:
        return False
    try:
        return re.fullmatch(pattern, name) is not None
    except (re.error, RecursionError, OverflowError):
        return False


def _branches(pattern: str) -> list[str]:
    """The alternatives of `a|b` or `(a|b)`, whose costs add and do not multiply."""
    inside = pattern[1:-1] if pattern[:1] + pattern[-1:] == "()" else pattern
    return [pattern] if "(" in inside else inside.split("|")
