"""The density, enthalpy, viscosity and conductivity of a case's material, from its state."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.polymesh_laws import At, Formula
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.settings import Settings

GAS_CONSTANT = 8314.46
STANDARD = 298.15
"""In K."""


class State:
    """A material at some places. Call it for a coefficient, of which a mixture has the mean by mass."""

    def __init__(self, parts: dict[str, Dictionary], at: At) -> None:
        self._parts, self.at = parts, at

    def __call__(self, key: str) -> Any:
        return self._mixed(lambda part: _number(part, key))

    def has(self, key: str) -> bool:
        return all(_section(part, key).find(key) for part in self._parts.values())

    def _mixed(self, of: Callable[[Dictionary], Any]) -> Any:
        return sum(of(part) * (self.at(name) if name else 1.0) for name, part in self._parts.items())

    @property
    def T(self) -> Any:
        return self.at("T")

    @property
    def standard(self) -> State:
        return State(self._parts, lambda name: STANDARD if name == "T" else self.at(name))

    @property
    def R(self) -> Any:
        return self._mixed(lambda part: GAS_CONSTANT / _number(part, "molWeight"))

    def series(self, key: str, terms: int = 8, integral: bool = False) -> Any:
        """A polynomial in T. JANAF's have their constant of integration after the five coefficients."""

        def of(part: Dictionary) -> Any:
            listed = np.ravel((_section(part, key).items(key) or [[]])[-1])
            if listed.dtype.kind not in "fi" or not len(listed):
                raise _missing(key)
            own = listed[:terms].astype(float)
            own = np.append(listed[terms:][:1].sum(), own / np.arange(1, len(own) + 1)) if integral else own
            return np.polyval(own[::-1], self.T)

        return self._mixed(of)

    def janaf(self, integral: bool = False) -> Any:
        def of(part: Dictionary) -> Any:
            one = State({"": part}, self.at)
            low, high = (one.series(f"{key}CpCoeffs", 5, integral) for key in ("low", "high"))
            return one.R * np.where(one("Tcommon") > self.T, low, high)

        return self._mixed(of)


def _section(part: Dictionary, key: str) -> Dictionary:
    return next((each for _, each in part.children() if each.find(key)), part)


def _number(part: Dictionary, key: str) -> float:
    """openfoam.org's solids have `{ type uniform; value 1; }`."""
    own = part.child(key)
    value = own.number("value") if own.word("type") == "uniform" else _section(part, key).number(key)
    if value is None:
        raise _missing(key)
    return value


def _missing(key: str) -> CannotJudge:
    return CannotJudge(f"the material's properties in constant/ give no plain value for {key}; give one")


Property = Callable[[State], Any]
DENSITY: dict[str, Property] = {
    "perfectGas": lambda m: m.at("p") / (m.R * m.T),
    "incompressiblePerfectGas": lambda m: m("pRef") / (m.R * m.T),
    "rhoConst": lambda m: m("rho"),
    "Boussinesq": lambda m: m("rho0") * (1 - m("beta") * (m.T - m("T0"))),
    "perfectFluid": lambda m: m("rho0") + m.at("p") / (m("R") * m.T),
    "icoPolynomial": lambda m: m.series("rhoCoeffs<8>"),
}
HEAT: dict[str, Property] = {
    "hConst": lambda m: m("Cp"),
    "eConst": lambda m: m("Cv") + m.at("Cp-Cv"),
    "janaf": lambda m: m.janaf(),
    "hPolynomial": lambda m: m.series("CpCoeffs<8>"),
}
ENTHALPY: dict[str, Property] = {
    "hConst": lambda m: m.at("Cp") * (m.T - STANDARD),
    "eConst": lambda m: m.at("Cp") * (m.T - STANDARD),
    "janaf": lambda m: m.janaf(integral=True) - m.standard.janaf(integral=True),
    "hPolynomial": lambda m: (
        m.series("CpCoeffs<8>", integral=True) - m.standard.series("CpCoeffs<8>", integral=True)
    ),
}
"""The sensible one, as far as it depends on the temperature."""
VISCOSITY: dict[str, Property] = {
    "const": lambda m: m("mu"),
    "sutherland": lambda m: m("As") * np.sqrt(abs(m.T)) / (1 + m("Ts") / m.T),
    "polynomial": lambda m: m.series("muCoeffs<8>"),
}
CONDUCTIVITY: dict[str, Property] = {
    "const": lambda m: m("kappa") if m.has("kappa") else m.at("Cp") * m("mu") / m("Pr"),
    "sutherland": lambda m: m.at("mu") * (1.32 * (m.at("Cp") - m.at("Cp-Cv")) + 1.77 * m.R),  # Eucken
    "polynomial": lambda m: m.series("kappaCoeffs<8>"),
    "constIso": lambda m: m("kappa"),
    "exponential": lambda m: m("kappa0") * (m.T / m("Tref")) ** m("n0"),
}
_PROPERTIES = {
    "rho": ("equationOfState", DENSITY),
    "Cp": ("thermo", HEAT),
    "h": ("thermo", ENTHALPY),
    "mu": ("transport", VISCOSITY),
    "kappa": ("transport", CONDUCTIVITY),
}
_CONSTANT_SOLID = {"equationOfState": "rhoConst", "thermo": "eConst", "transport": "constIso"}


class Thermo:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._keys = settings, settings.thermo

    def kind(self, key: str) -> str:
        if self._keys.word("thermoType") == "constSolidThermo":
            return _CONSTANT_SOLID.get(key, "")
        kinds = self._keys.child("thermoType")
        return (kinds.word(key) or kinds.word("properties")).removesuffix("Solid")

    @property
    def is_gas(self) -> bool:
        return self.kind("equationOfState") == "perfectGas"

    @property
    def is_pure(self) -> bool:
        return self.kind("mixture") in ("", "pureMixture")

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        found = {name: self._formula(*each) for name, each in _PROPERTIES.items()}
        return found | {"Cp-Cv": lambda at: State(self._parts, at).R if self.is_gas else 0.0}

    def _formula(self, key: str, table: dict[str, Property]) -> Formula:
        def formula(at: At) -> Any:
            if self.kind(key) not in table:
                raise CannotJudge(
                    f"the material's {key} '{self.kind(key)}' is not one that the checker reproduces; "
                    "docs/openfoam.md lists them",
                    Reason.UNSUPPORTED,
                )
            return table[self.kind(key)](State(self._parts, at))

        return formula

    @cached_property
    def _parts(self) -> dict[str, Dictionary]:
        """By the name of its mass fraction."""
        keys = self._keys
        if self.is_pure:
            return {"": keys.child("mixture") if keys.find("mixture") else keys}
        if file := keys.word("foamChemistryThermoFile"):
            keys = self._settings.constant(file.rpartition("/")[2])
        parts = {name: keys.child(name) for name in self._settings.species if name}
        if len(parts) < 2 or not all(part.entries for part in parts.values()):
            raise CannotJudge(
                f"the species of the {self.kind('mixture')} are not in a dictionary of constant/",
                Reason.UNSUPPORTED,
            )
        return parts
