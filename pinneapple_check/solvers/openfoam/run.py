"""What the settings of a case say was solved: its physics, its parameters, and any terms beyond them."""

from __future__ import annotations

from collections.abc import Container
from functools import cached_property, partial
from typing import Any

from pinneapple_check.fields.polymesh_solver import IMPLICIT_COURANT, Solver, Step
from pinneapple_check.solvers.openfoam import fluid, options
from pinneapple_check.solvers.openfoam.layout import Store
from pinneapple_check.solvers.openfoam.needs import is_solid, is_switched_off, solves_flow, solves_pressure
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
        if physics is None or self.viscosity_law or not all(name in fields for name in _NEEDS[physics][0]):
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
        size = clock.number("deltaT")
        return Step(
            None if number is None else int(number),
            size if size and size > 0 else None,
            initial,
            moving,
            self._every_step(size),
        )

    def _every_step(self, size: float | None) -> str:
        counts = self._settings.control.word("writeControl", "timeStep")
        if counts in ("runTime", "adjustableRunTime", "adjustable") and size:
            return f"writeInterval {size:.6g}"
        return "writeInterval 1" if counts == "timeStep" else "writeControl timeStep; writeInterval 1"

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
            source=next((_source(each.name) for each in options.options(settings)), None),
            other_mass=self._other_mass(),
            compressible=family.flux == "mass",
            transposed_stress=self._application != "nonNewtonianIcoFoam"
            and (bool(settings.turbulence.entries) or self._is_steady()),
            turbulent=settings.model.kind != "laminar",
            averaged=settings.model.kind == "RAS" and settings.model.keys.switch("turbulence", True),
            frozen_turbulence=is_switched_off(settings) and solves_pressure(settings),
            needs_log_layer=settings.model.name in LOG_LAYER_MODELS,
            solves_flow=solves_flow(settings) and self._application != "potentialFoam",
            viscosity=partial(fluid.viscosity, settings),
            lowest_temperature=fluid.AIR_FREEZES if fluid.is_air(settings) else None,
            courant_limit=self._courant_limit(),
            rotating=bool(options.frames(settings)) or self._application.startswith("SRF"),
            gravity=self.gravity if family.free_surface else None,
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
        if "p_rgh" in settings.initial_names or (self._family.physics is None and any(self.gravity)):
            return "gravity"
        if settings.constant("thermalProperties").switch("thermalStress", False):
            return "the thermal stress"
        if settings.constant("radiationProperties").word("radiationModel") not in ("", "none", "opaqueSolid"):
            return "the radiation"
        return self.viscosity_law or self.other_stress

    @property
    def viscosity_law(self) -> str | None:
        """If the fluid is not Newtonian. openfoam.org has it in the block of the model."""
        if not solves_flow(self._settings):
            return None
        own = self._properties.word("transportModel") or self._properties.word("viscosityModel")
        laws = {own, self._settings.model.keys.word("viscosityModel")} - {"", "Newtonian", "constant"}
        return f"the viscosity law {min(laws)}" if laws else None

    @property
    def other_stress(self) -> str | None:
        settings, model = self._settings, self._settings.model
        if unread := settings.turbulence.gaps + settings.constant("MRFProperties").gaps:
            return f"whatever an unread part of constant/ adds ({unread[0]})"
        viscous = ("", "Stokes", *["generalisedNewtonian", "generalizedNewtonian"] * bool(self.viscosity_law))
        known = viscous if model.kind == "laminar" else EDDY_VISCOSITY_MODELS
        return None if model.name in known else f"the stress of the model '{model.name}'"

    @property
    def has_particles(self) -> bool:
        return any("loud" in name or "Film" in name for name in self._settings.constant_names)

    def _other_mass(self) -> str | None:
        flux, settings = self._family.flux, self._settings
        if flux is None and self._application.startswith("over"):
            return "the interpolation between overset meshes"
        if flux is None and any(
            name.startswith("alpha.") or name in ("h", "rho") for name in settings.initial_names
        ):
            return f"what the phases or the depth of {self._application or 'the solver'} store"
        if flux != "volume" and self.has_particles:
            return "the mass of particles or films"
        for option in options.options(settings):
            kind = option.kind.lower()
            if "mass" in kind or "volume" in kind or not (flux == "volume" or _adds_no_mass(option)):
                return _source(option.name)
        return None

    @property
    def gravity(self) -> tuple[float, ...]:
        return self._settings.gravity or _NO_FORCE

    def _coefficient(self, key: str) -> float | None:
        """A solid's properties may be given as `{ type uniform; value 1; }`."""
        value = self._properties.number(key)
        return self._properties.child(key).number("value") if value is None else value


def _source(name: str) -> str:
    return f"the source '{name}' of fvOptions or fvModels"


def _adds_no_mass(option: options.Option) -> bool:
    if option.kind in options.TERMS:
        return True
    given = option.keys.child("sources" if option.keys.find("sources") else "injectionRateSuSp").entries
    return given.keys() <= {"U", "h", "e"} if given else any(x in option.kind.lower() for x in FORCES_ONLY)
