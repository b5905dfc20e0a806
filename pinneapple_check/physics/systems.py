"""Consistent systems of units, in which a solver's input needs no conversion."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

from pinneapple_check.units import Unit, UnitError, unit

_MASS, _LENGTH, _TIME, _FORCE = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, -2))
_SPELLINGS = {"t": "tonne", "in": "inch", "lbf": "force_pound"}


class UnitSystem(NamedTuple):
    """The sizes in SI of its units of mass, length, time and temperature."""

    sizes: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    length: str = "m"

    def size(self, powers: tuple[float, ...]) -> float:
        return math.prod(size**power for size, power in zip(self.sizes, powers, strict=False))

    def converted(self, own: Unit) -> Unit:
        """The same unit, with its values taken to this system in place of SI."""
        size = self.size(own.powers)
        factor = own.factor / size
        return Unit(1.0 if math.isclose(factor, 1) else factor, own.offset / size, own.powers)


@cache
def unit_system(name: str) -> UnitSystem:
    """ "SI", or the units of length, of mass or force, and of time.

    With pounds, temperatures are Rankine's.
    """
    if name.strip().upper() == "SI":
        return UnitSystem()
    words = name.replace(",", "-").replace(" ", "").split("-")
    try:
        units = {
            (own := unit(_SPELLINGS.get(word, word))).powers[:3]: (own.factor, word) for word in words[:4]
        }
        (length, label), time = units[_LENGTH], units[_TIME][0]
        mass = units[_MASS][0] if _MASS in units else units[_FORCE][0] * time**2 / length
    except (KeyError, UnitError):
        units = {}
    if len(units) != 3 or len(words) != 3:
        cure = (
            'write "SI", a length, a force or mass and a time, as in "mm-N-s", or a table such as { T = "K" }'
        )
        raise UnitError(f"unknown system of units '{name[:40]}'; {cure}")
    return UnitSystem((mass, length, time, 5 / 9 if label in ("in", "ft") else 1.0), label)
