"""What the settings of a case say was solved: its physics, its parameters, and any terms beyond them."""

from __future__ import annotations

import math
from collections.abc import Container
from functools import cached_property, partial
from typing import Any

from pinneapple_check.fields.polymesh_solver import IMPLICIT_COURANT, Solver, Step
from pinneapple_check.solvers.openfoam import fluid
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.layout import Store
from pinneapple_check.solvers.openfoam.needs import is_solid, solves_flow
from pinneapple_check.solvers.openfoam.settings import FLUID_FILES, Settings
from pinneapple_check.solvers.openfoam.solvers import (
    EDDY_VISCOSITY_MODELS,
    EXPLICIT,
    FORCES_ONLY,
    LOG_LAYER_MODELS,
)

_NEEDS = {
    "incompressible-flow": (("U", "p"), {"nu": "nu"}),
    "heat": (("T",), {"alpha": "DT"}),
    "advection-diffusion": (("T", "U"), {"D": "DT"}),
    "elasticity": (("D",), {"E": "E", "nu": "nu"}),
}
"""For each physics, its fields, and the key in the case of each of its parameters."""
_NO_FORCE = (0.0, 0.0, 0.0)


class Run:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._family, self._application = settings, settings.family, settings.application
        solid = ("mechanicalProperties",) if self._family.physics == "elasticity" else ()
        self._properties = settings.constant(*solid, *FLUID_FILES)

    def declarations(self, fields: Container[str]) -> dict[str, Any]:
        """In the keys of a target. Nothing is declared that the stored `fields` could not honour."""
        physics = self._family.physics
        if physics is None or not all(name in fields for name in _NEEDS[physics][0]):
            return {}
        values = {
            name: key if key in fields and key in self._settings.initial_names else self._coefficient(key)
            for name, key in _NEEDS[physics][1].items()
        }
        keys = {"physics": physics, "parameters": {name: x for name, x in values.items() if x is not None}}
        if physics == "advection-diffusion":
            return {**keys, "roles": {"c": "T"}}
        if physics == "elasticity":
            return {**keys, "plane-stress": self._properties.switch("planeStress", False)}
        return keys

    def step(self, store: Store, time: float, moving: bool) -> Step:
        uniform = store.roots[0] / store.times[time] / "uniform"
        clock, initial = self._settings.read(uniform / "time"), self._settings.is_initial(store, time)
        number = 0 if initial and time == 0 else clock.number("index")
        force: tuple[float, ...] | None = _NO_FORCE
        if drive := self._drive:
            gradient = self._settings.read(uniform / f"{drive[0]}Properties").number("gradient")
            force = None if gradient is None else tuple(gradient * each for each in drive[1])
        size = clock.number("deltaT")
        return Step(
            None if number is None else int(number),
            size if size and size > 0 else None,
            initial,
            moving,
            force,
        )

    @cached_property
    def solver(self) -> Solver:
        settings, family = self._settings, self._family
        solvers = settings.system("fvSolution").child("solvers")
        coefficient = "nu" if family.physics == "incompressible-flow" else "DT"
        places = {
            "iterations": settings.control.locate("endTime"),
            "pressure": next(filter(None, map(solvers.locate, ("p_rgh", "p", "Phi", "T"))), None),
            "coefficient": self._properties.locate(coefficient),
            "model": settings.model.location,
            "step": settings.control.locate("maxCo" if self._adjusts_step else "deltaT"),
        }
        return Solver(
            settings.scheme,
            steady=self._is_steady(),
            physics=family.physics,
            coefficient=self._coefficient(coefficient),
            other_terms=self._other_terms(),
            source=None if self._drive else next(map(_source, self._options), None),
            other_mass=self._other_mass(),
            compressible=family.flux == "mass",
            transposed_stress=bool(settings.turbulence.entries) or self._is_steady(),
            turbulent=settings.model.kind != "laminar",
            averaged=settings.model.kind == "RAS" and settings.model.keys.switch("turbulence", True),
            needs_log_layer=settings.model.name in LOG_LAYER_MODELS,
            solves_flow=solves_flow(settings) and self._application != "potentialFoam",
            viscosity=partial(fluid.viscosity, settings),
            lowest_temperature=fluid.AIR_FREEZES if fluid.is_air(settings) else None,
            courant_limit=self._courant_limit(),
            rotating=bool(self._frames) or self._application.startswith("SRF"),
            gravity=self._gravity if family.free_surface else None,
            interpolated_flux=family.physics == "advection-diffusion" and "phi" not in settings.initial_names,
            locations={key: place for key, place in places.items() if place},
        )

    def _is_steady(self) -> bool:
        """`application` is often left from a copied case, so its name counts only if fvSolution agrees."""
        section = "d2dt2Schemes" if self._family.physics == "elasticity" else "ddtSchemes"
        scheme = self._settings.system("fvSchemes").child(section).words("default")
        if {"steadyState", "localEuler"} & set(scheme):  # local time steps only lead to a steady state
            return True
        stepping = {"PISO", "PIMPLE"} & self._settings.system("fvSolution").entries.keys()
        named = self._application.lower().endswith(
            ("simplefoam", "potentialfoam", "equilibriumdisplacementfoam")
        )
        return named and not stepping

    @property
    def _adjusts_step(self) -> bool:
        return self._settings.control.switch("adjustTimeStep", False)

    def _courant_limit(self) -> float:
        """A solver that adjusts its step to a limit overshoots that, by the fifth that a step may grow."""
        solution, margin = self._settings.system("fvSolution"), 1.2 if self._adjusts_step else 1.0
        is_piso = self._application in ("icoFoam", "pisoFoam") or not solution.find("PIMPLE")
        if self._application in EXPLICIT or (is_piso and solution.find("PISO")):
            return margin
        phases = [keys for name, keys in solution.child("solvers").children() if "alpha" in name]
        if self._family.free_surface and phases and not phases[0].switch("MULESCorr", False):
            cycles = phases[0].number("nAlphaSubCycles") or phases[0].number("nSubCycles")
            if cycles or not phases[0].find("nSubCycles"):  # openfoam.org's may follow the Courant number
                return margin * max(cycles or 1.0, 1.0)
        return IMPLICIT_COURANT

    def _other_terms(self) -> str | None:
        settings = self._settings
        if self._family.extra and not is_solid(settings):
            return f"{self._family.extra} of {self._application}"
        if "p_rgh" in settings.initial_names or (self._family.physics is None and any(self._gravity)):
            return "gravity"
        if self._frames:
            return "the rotating frame of constant/MRFProperties"
        if settings.constant("thermalProperties").switch("thermalStress", False):
            return "the thermal stress"
        if settings.constant("radiationProperties").word("radiationModel") not in ("", "none", "opaqueSolid"):
            return "the radiation"
        law = self._properties.word("transportModel") or self._properties.word("viscosityModel")
        model = settings.model
        for each in (law, model.keys.word("viscosityModel")):  # openfoam.org has it in the model's block
            if each not in ("", "Newtonian", "constant"):
                return f"the viscosity law {each}"
        if unread := settings.turbulence.gaps + settings.constant("MRFProperties").gaps:
            return f"whatever an unread part of constant/ adds ({unread[0]})"
        known = ("", "Stokes") if model.kind == "laminar" else EDDY_VISCOSITY_MODELS
        return None if model.name in known else f"the stress of the model '{model.name}'"

    def _other_mass(self) -> str | None:
        flux, settings = self._family.flux, self._settings
        if flux is None and self._application.startswith("over"):
            return "the interpolation between overset meshes"
        if flux is None and any(
            name.startswith("alpha.") or name in ("h", "rho") for name in settings.initial_names
        ):
            return f"what the phases or the depth of {self._application or 'the solver'} store"
        if flux != "volume" and any("loud" in name or "Film" in name for name in settings.constant_names):
            return "the mass of particles or films"
        for name, option in self._options.items():
            kind = option.word("type").lower()
            if (
                "mass" in kind
                or "volume" in kind
                or not (flux == "volume" or any(x in kind for x in FORCES_ONLY))
            ):
                return _source(name)
        return None

    @property
    def _gravity(self) -> tuple[float, ...]:
        return self._settings.constant("g").vector("value") or _NO_FORCE

    @property
    def _frames(self) -> dict[str, Dictionary]:
        return _active(self._settings.constant("MRFProperties"))

    @cached_property
    def _options(self) -> dict[str, Dictionary]:
        """What could not be read counts as a source of no known type."""
        found: dict[str, Dictionary] = {}
        for name in ("fvOptions", "fvModels", "fvConstraints"):
            for file in (self._settings.constant(name), self._settings.system(name)):
                found |= _active(file.child("options") if "options" in file.entries else file)
                found |= dict.fromkeys(file.gaps, Dictionary())
        return found

    @cached_property
    def _drive(self) -> tuple[str, tuple[float, ...]] | None:
        """The name and direction of a `meanVelocityForce` on all cells, if that is the only source."""
        if len(self._options) != 1:
            return None
        [(name, option)] = self._options.items()
        both = (option, option.child("meanVelocityForceCoeffs"))
        cells = {each.word(key) for each in both for key in ("selectionMode", "select", "cellZone")} - {""}
        velocity = both[0].vector("Ubar") or both[1].vector("Ubar") or _NO_FORCE
        speed = math.hypot(*velocity)
        if option.word("type") != "meanVelocityForce" or cells != {"all"} or not speed or "/" in name:
            return None
        return name, tuple(each / speed for each in velocity)

    def _coefficient(self, key: str) -> float | None:
        """A solid's properties may be given as `{ type uniform; value 1; }`."""
        value = self._properties.number(key)
        return self._properties.child(key).number("value") if value is None else value


def _source(name: str) -> str:
    return f"the source '{name}' of fvOptions or fvModels"


def _active(listed: Dictionary) -> dict[str, Dictionary]:
    return {name: each for name, each in listed.children() if each.switch("active", True)}
