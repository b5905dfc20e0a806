"""What `system/`, `constant/` and the initial fields say of a run."""

from __future__ import annotations

import math
from functools import cached_property
from pathlib import Path
from typing import Any

from pinneapple_check.errors import CannotJudge, Unreadable
from pinneapple_check.fields.polymesh import Patch
from pinneapple_check.fields.polymesh_solver import Scheme, Solver, Step
from pinneapple_check.readers.openfoam.dictionary import Dictionary, Unknown
from pinneapple_check.readers.openfoam.layout import Store, listing
from pinneapple_check.readers.openfoam.solvers import EDDY_VISCOSITY_MODELS, FAMILIES, Family
from pinneapple_check.readers.openfoam.sources import find
from pinneapple_check.readers.openfoam.syntax import read_dictionary
from pinneapple_check.records import Location

_COEFFICIENTS = {
    "incompressible-flow": {"nu": "nu"},
    "heat": {"alpha": "DT"},
    "advection-diffusion": {"D": "DT"},
    "elasticity": {"E": "E", "nu": "nu"},
}
"""For each physics, the key in the case of each parameter."""
_FORCES_ONLY = (
    "Force",
    "Porosity",
    "Disk",
    "limit",
    "Damping",
    "Constraint",
    "Heat",
    "radiation",
    "buoyancy",
)
"""Parts of the names of `fvOptions` that add no mass."""


class Settings:
    """A dictionary that is missing or damaged reads as empty, and the checks that need it say why."""

    def __init__(self, whole: Store) -> None:
        self._whole, self._case = whole, whole.case
        self._files: dict[Path, Dictionary] = {}
        self.control = self._read(self._case / "system" / "controlDict")

    @cached_property
    def application(self) -> str:
        name = self.control.word("application")
        by_region = self.control.child("regionSolvers").word(self._whole.region)
        return (
            by_region or self.control.word("solver", name)
            if name in ("", "foamRun", "foamMultiRun")
            else name
        )

    @cached_property
    def digits(self) -> int:
        return int(min(max(self.control.number("writePrecision") or 6, 1), 17))

    @cached_property
    def initial_names(self) -> list[str]:
        return [name.removesuffix(".gz") for name in self._whole.files(self._initial)]

    def is_initial(self, store: Store, time: float) -> bool:
        """Whether the user wrote this time. potentialFoam alone solves in place."""
        folder = store.folder(store.times[time])
        if self.application == "potentialFoam":
            return not find(folder / "phi")
        starts_here = time == self.control.number("startTime") == next(iter(store.times))
        return time == 0 or (starts_here and not (store.roots[0] / store.times[time] / "uniform").is_dir())

    def step(self, store: Store, time: float, moving: bool) -> Step:
        uniform = store.roots[0] / store.times[time] / "uniform"
        clock, initial = self._read(uniform / "time"), self.is_initial(store, time)
        number = 0 if initial and time == 0 else clock.number("index")
        force: tuple[float, ...] | None = (0.0, 0.0, 0.0)
        if drive := self._drive:
            gradient = self._read(uniform / f"{drive[0]}Properties").number("gradient")
            force = None if gradient is None else tuple(gradient * each for each in drive[1])
        return Step(None if number is None else int(number), clock.number("deltaT"), initial, moving, force)

    def locate_condition(self, name: str, patch: Patch) -> Location | None:
        for folder in (self._initial, f"{self._initial}.orig"):
            for file in (f"{name}.orig", name):
                listed = self._read(self._whole.folder(folder) / file).child("boundaryField")
                if entry := listed.find(patch.name, patch.groups):
                    return entry.location
        return None

    def meaning(self, name: str) -> str | None:
        if name.startswith("alpha.") or name in ("alpha", "alpha1"):
            return "phase-fraction"
        if name == "T" and self._family.physics == "advection-diffusion":
            return "tracer"
        return "mass-fraction" if name in self._species else None

    def declarations(self) -> dict[str, Any]:
        """The physics and its parameters, in the keys of a target."""
        physics = self._family.physics
        if physics is None:
            return {}
        values = {name: self._coefficient(key) for name, key in _COEFFICIENTS[physics].items()}
        keys = {"physics": physics, "parameters": {name: x for name, x in values.items() if x is not None}}
        if physics == "advection-diffusion":
            return {**keys, "roles": {"c": "T"}}
        if physics == "elasticity":
            return {**keys, "plane-stress": self._properties.switch("planeStress", False)}
        return keys

    @cached_property
    def solver(self) -> Solver:
        family = self._family
        time_terms = self._schemes.child("d2dt2Schemes" if family.physics == "elasticity" else "ddtSchemes")
        steady = "steadyState" in _words(time_terms.items("default")) or self.application.lower().endswith(
            ("simplefoam", "potentialfoam", "equilibriumdisplacementfoam")
        )
        pressure = self._system("fvSolution").child("solvers")
        places = {
            "iterations": self.control.locate("endTime"),
            "pressure": next(filter(None, map(pressure.locate, ("p_rgh", "p", "Phi"))), None),
            "coefficient": self._properties.locate("nu") or self._properties.locate("DT"),
        }
        return Solver(
            self.application or "the solver",
            self._scheme,
            steady=steady,
            physics=family.physics,
            other_terms=self._other_terms(),
            source=None if self._drive else next(map(_source, self._options), None),
            other_mass=self._other_mass(),
            compressible=family.flux == "mass",
            transposed_stress=self.application != "icoFoam" or steady,
            turbulent=self._turbulence.word("simulationType", "laminar") != "laminar",
            rotating=bool(_active(self._constant("MRFProperties"))) or self.application.startswith("SRF"),
            free_surface=family.free_surface,
            gravity=self._constant("g").vector("value") or (0.0, 0.0, 0.0),
            interpolated_flux=family.physics == "advection-diffusion" and "phi" not in self.initial_names,
            locations={key: place for key, place in places.items() if place},
        )

    def _scheme(self, section: str, *terms: str, fallback: Scheme | None = None) -> Scheme:
        listed = self._schemes.child(section)
        entry = next(filter(None, map(listed.find, (*terms, "default"))), None)
        items = entry.value if entry and isinstance(entry.value, list) else []
        if entry is None or not items or _words(items) == ("none",):
            if fallback:
                return fallback
            raise CannotJudge(f"system/fvSchemes gives no scheme for {terms[0]}{listed.excuse()}; add it")
        return Scheme(_words(items), entry.location)

    def _other_terms(self) -> str | None:
        if self._family.extra and not self._is_solid:
            return f"{self._family.extra} of {self.application}"
        if _active(self._constant("MRFProperties")):
            return "the rotating frame of constant/MRFProperties"
        if self._constant("thermalProperties").switch("thermalStress", False):
            return "the thermal stress"
        if self._constant("radiationProperties").word("radiationModel", "none") not in (
            "none",
            "opaqueSolid",
        ):
            return "the radiation"
        law = self._properties.word("transportModel") or self._properties.word("viscosityModel")
        if law not in ("", "Newtonian", "constant"):
            return f"the viscosity law {law}"
        kind = self._turbulence.word("simulationType", "laminar")
        model = self._turbulence.child(kind).word("model") or self._turbulence.child(kind).word(
            f"{kind}Model"
        )
        if model not in (("", "Stokes") if kind == "laminar" else EDDY_VISCOSITY_MODELS):
            return f"the stress of the model '{model}'"
        if damaged := self._turbulence.gaps + self._constant("MRFProperties").gaps:
            return f"whatever an unread part of constant/ adds ({damaged[0]})"
        return None

    def _other_mass(self) -> str | None:
        if self._family.flux is None and self.application.endswith(("Foam", "Euler", "VoF")):
            if self.application.startswith("over"):
                return "the interpolation between overset meshes"
            if any(word in self.application for word in ("Euler", "hase", "PM", "PIC", "avitat", "ompress")):
                return f"the exchange between the phases of {self.application}"
        names = listing(self._whole.folder("constant"), folders=False)
        if self._family.flux != "volume" and any("loud" in name or "Film" in name for name in names):
            return "the mass of particles or films"
        for name, option in self._options.items():
            kind = option.word("type")
            if not any(word in kind for word in _FORCES_ONLY) and (
                self._family.flux != "volume" or not kind.endswith("SemiImplicitSource")
            ):
                return _source(name)
        return None

    @cached_property
    def _family(self) -> Family:
        return FAMILIES.get(self.application, Family())

    @property
    def _is_solid(self) -> bool:
        return "olid" in self._thermo.child("thermoType").word("type")

    @cached_property
    def _initial(self) -> str:
        return next(iter(self._whole.times.values()), "0") if "0" not in self._whole.times.values() else "0"

    @cached_property
    def _options(self) -> dict[str, Dictionary]:
        found = {}
        for name in ("fvOptions", "fvModels", "fvConstraints"):
            for file in (self._constant(name), self._system(name)):
                found |= _active(file.child("options")) or _active(file)
                found |= dict.fromkeys(file.gaps, Dictionary())
        return found

    @cached_property
    def _drive(self) -> tuple[str, tuple[float, ...]] | None:
        """The name and direction of a `meanVelocityForce` on all cells, if that is the only source."""
        if len(self._options) != 1:
            return None
        [(name, option)] = self._options.items()
        keys = (
            option.child("meanVelocityForceCoeffs") if "meanVelocityForceCoeffs" in option.entries else option
        )
        cells = {each.word(key) for each in (option, keys) for key in ("selectionMode", "select", "cellZone")}
        velocity = keys.vector("Ubar")
        if option.word("type") != "meanVelocityForce" or cells - {""} != {"all"} or not velocity:
            return None
        speed = math.hypot(*velocity)
        return (name, tuple(each / speed for each in velocity)) if speed else None

    @cached_property
    def _species(self) -> list[str]:
        inert = self._thermo.word("inertSpecie") or self._thermo.word("defaultSpecie")
        lists = self._thermo.items("species")
        if chemistry := self._thermo.word("foamChemistryFile"):
            lists = lists or self._constant(chemistry.rpartition("/")[2]).items("species")
        return [inert, *(str(name) for item in lists if isinstance(item, list) for name in item)]

    def _coefficient(self, key: str) -> float | None:
        """A solid's properties may be given as `{ type uniform; value 1; }`."""
        value = self._properties.number(key)
        return self._properties.child(key).number("value") if value is None else value

    @property
    def _properties(self) -> Dictionary:
        solid = ("mechanicalProperties",) if self._family.physics == "elasticity" else ()
        return self._constant(*solid, "physicalProperties", "transportProperties")

    @property
    def _thermo(self) -> Dictionary:
        return self._constant("thermophysicalProperties", "physicalProperties")

    @property
    def _turbulence(self) -> Dictionary:
        if self.application == "icoFoam" and "nut" not in self.initial_names:
            return Dictionary()
        return self._constant("momentumTransport", "turbulenceProperties")

    @property
    def _schemes(self) -> Dictionary:
        return self._system("fvSchemes")

    def _constant(self, *names: str) -> Dictionary:
        folders = (self._whole.folder("constant"), *([self._case / "constant"] * (names == ("g",))))
        paths = [folder / name for folder in folders for name in names]
        return self._read(next(filter(find, paths), paths[0]))

    def _system(self, name: str) -> Dictionary:
        return self._read(self._whole.folder("system") / name)

    def _read(self, path: Path) -> Dictionary:
        if path not in self._files:
            self._files[path] = Dictionary()
            try:
                if find(path):
                    self._files[path] = read_dictionary(path, self._case)
            except Unreadable as error:
                self._files[path].gaps.append(f"{path.name}, line {error.line or 1}: {error}")
        return self._files[path]


def _source(name: str) -> str:
    return f"the source '{name}' of fvOptions or fvModels"


def _active(listed: Dictionary) -> dict[str, Dictionary]:
    return {name: each for name, each in listed.children() if each.switch("active", True)}


def _words(items: list[Any]) -> tuple[str, ...]:
    return tuple(item.text if isinstance(item, Unknown) else str(item) for item in items)
