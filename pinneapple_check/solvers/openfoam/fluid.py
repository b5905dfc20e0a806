"""What a case says of its fluid, as far as y+, Reynolds and Mach numbers need it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pinneapple_check.errors import CannotJudge
from pinneapple_check.solvers.openfoam.settings import FLUID_FILES, Settings
from pinneapple_check.solvers.openfoam.thermo import Thermo

AIR_FREEZES = 60.0
"""In K."""


def molar_mass(settings: Settings) -> float | None:
    """Of a single perfect gas."""
    thermo = settings.thermo
    is_gas = thermo.child("thermoType").word("equationOfState").lower().endswith("perfectgas")
    weight = thermo.child("mixture").child("specie").number("molWeight")
    return weight if is_gas and weight and weight > 0 else None


def is_air(settings: Settings) -> bool:
    return 28 <= (molar_mass(settings) or 0) <= 30


def viscosity(settings: Settings, field: Callable[[str], Any]) -> Any:
    """The molecular, kinematic one. `field` gives the values of a stored scalar at some places, or `None`."""
    properties = settings.constant(*FLUID_FILES)
    if settings.thermo.find("thermoType"):
        return _of_thermo(settings, field)
    if settings.family.free_surface:
        return _of_two_phases(settings, field)
    if (stored := field("nu")) is not None:
        return stored
    laws = {
        properties.word("transportModel"),
        *(x.word("viscosityModel") for x in (properties, settings.model.keys)),
    }
    return properties.number("nu") if laws <= {"", "Newtonian", "constant"} else None


def _of_thermo(settings: Settings, field: Callable[[str], Any]) -> Any:
    formulas = Thermo(settings).formulas

    def at(name: str) -> Any:
        if (stored := field(name)) is None and name not in formulas:
            raise CannotJudge(f"{name} is not stored")
        return formulas[name](at) if stored is None else stored

    try:
        return at("mu") / at("rho")
    except CannotJudge:
        return None


def _of_two_phases(settings: Settings, field: Callable[[str], Any]) -> Any:
    """openfoam.org has a file for each phase."""
    properties = settings.constant("phaseProperties", *FLUID_FILES)
    names = [str(name) for item in properties.items("phases") if isinstance(item, list) for name in item]
    if len(names) != 2 or (share := field(f"alpha.{names[0]}")) is None:
        return None
    dynamic = density = 0.0
    for name, part in zip(names, (share.clip(0, 1), 1 - share.clip(0, 1)), strict=True):
        own = (
            properties.child(name) if properties.find(name) else settings.constant(f"{FLUID_FILES[0]}.{name}")
        )
        if (nu := own.number("nu")) is None or not (rho := own.number("rho")):
            return None
        dynamic, density = dynamic + part * rho * nu, density + part * rho
    return dynamic / density
