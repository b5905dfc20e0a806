"""The dictionaries of a case: `system/`, `constant/` and the initial fields."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import CannotJudge, Unreadable
from pinneapple_check.fields.polymesh import Patch
from pinneapple_check.fields.polymesh_solver import Scheme
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.layout import Store, listing
from pinneapple_check.solvers.openfoam.logs import solver_log
from pinneapple_check.solvers.openfoam.solvers import FAMILIES, Family
from pinneapple_check.solvers.openfoam.sources import find, head
from pinneapple_check.solvers.openfoam.syntax import read_dictionary

FLUID_FILES = ("physicalProperties", "transportProperties")
TURBULENCE_FILES = ("momentumTransport", "turbulenceProperties")


class Model(NamedTuple):
    """Of the stress."""

    kind: str
    """"laminar", "RAS" or "LES"."""
    name: str
    keys: Dictionary
    location: Location | None


class Settings:
    """A dictionary that is missing or damaged reads as empty, and the checks that need it say why."""

    def __init__(self, whole: Store) -> None:
        self._whole, self._case = whole, whole.case
        self._files: dict[Path, Dictionary] = {}
        self.damage: dict[Path, tuple[str, Location]] = {}
        """Why and where each of the files that were asked for does not parse."""
        self.control = self.read(self._case / "system" / "controlDict")

    @cached_property
    def application(self) -> str:
        """For openfoam.org's `foamRun`, the name of its solver module."""
        name = self.control.word("application")
        if name not in ("", "foamRun", "foamMultiRun"):
            return name
        module = self.control.child("regionSolvers").word(self._whole.region) or self.control.word("solver")
        return module or name or self._logged_application() or self._implied_application()

    def _logged_application(self) -> str:
        log = solver_log(self._case, "")
        return log.application if log else ""

    def _implied_application(self) -> str:
        """Since openfoam.org's version 13 a case need not name its solver, but its files fit only one."""
        fields, fluid = set(self.initial_names), self.constant(*FLUID_FILES)
        algorithms = {"SIMPLE", "PISO", "PIMPLE"} & self.system("fvSolution").entries.keys()
        if self.system("fvSolution").find("potentialFlow") and not algorithms:
            return "potentialFoam"
        if "T" in fields and "p" not in fields and (fluid.find("DT") or "DT" in fields):
            return "scalarTransportFoam" if "U" in fields else "laplacianFoam"
        if not {"U", "p"} <= fields:
            return ""
        if "porosityProperties" in self.constant_names:
            return "rhoPorousSimpleFoam" if self.thermo.find("thermoType") else "porousSimpleFoam"
        if (
            fields & {"T", "p_rgh", "B", "Ua"}
            or not fluid.find("nu")
            or "SRFProperties" in self.constant_names
        ):
            return ""
        if self.constant(*TURBULENCE_FILES).entries:
            return "simpleFoam" if algorithms == {"SIMPLE"} else "pimpleFoam"
        return "icoFoam" if "PISO" in algorithms else "simpleFoam"

    @property
    def family(self) -> Family:
        return FAMILIES.get(self.application, Family())

    @cached_property
    def turbulence(self) -> Dictionary:
        """icoFoam reads no such file, and has no transposed gradient in its stress."""
        is_ico = self.application == "icoFoam" and "PISO" in self.system("fvSolution").entries
        if is_ico and "nut" not in self.initial_names:
            return Dictionary()
        return self.constant(*TURBULENCE_FILES)

    @property
    def model(self) -> Model:
        kind = self.turbulence.word("simulationType", "laminar")
        keys = self.turbulence.child(kind)
        key = "model" if keys.find("model") else f"{kind}Model"
        return Model(kind, keys.word(key), keys, keys.locate(key) or self.turbulence.locate("simulationType"))

    @cached_property
    def digits(self) -> int:
        return int(min(max(self.control.number("writePrecision") or 6, 1), 17))

    @cached_property
    def initial_names(self) -> list[str]:
        return [
            name.removesuffix(".gz").removesuffix(".orig") for name in self._whole.files(self.initial_time)
        ]

    @cached_property
    def constant_names(self) -> list[str]:
        return listing(self._whole.folder("constant"), folders=False)

    def is_initial(self, store: Store, time: float) -> bool:
        """Whether the user wrote this time. potentialFoam alone solves in place."""
        name = store.times[time]
        if self.application == "potentialFoam":
            velocity = find(store.folder(name) / "U")
            return not (velocity and b"nonuniform" in head(velocity))
        starts_here = time == self.control.number("startTime") == next(iter(store.times))
        return time == 0 or (starts_here and not (store.roots[0] / name / "uniform").is_dir())

    def locate_condition(self, name: str, patch: Patch) -> Location | None:
        """People edit the `.orig` copy where there is one, as the run's script overwrites the other."""
        first = self.initial_time
        for folder, file in ((f"{first}.orig", name), (first, f"{name}.orig"), (first, name)):
            listed = self.read(self._whole.folder(folder) / file).child("boundaryField")
            if entry := listed.find(patch.name, patch.groups):
                return entry.location
        return None

    def meaning(self, name: str) -> str | None:
        if name.startswith("alpha.") or name == "alpha1":
            return "phase-fraction"
        if name == "T" and self.family.physics == "advection-diffusion":
            return "tracer"
        return "mass-fraction" if name in self.species else None

    def scheme(self, section: str, *terms: str, fallback: Scheme | None = None) -> Scheme:
        listed = self.system("fvSchemes").child(section)
        key = next(filter(listed.find, terms), "default")
        if (words := listed.words(key)) not in ((), ("none",)):
            return Scheme(words, listed.locate(key))
        if fallback is None:
            raise CannotJudge(f"system/fvSchemes gives no scheme for {terms[0]}{listed.excuse()}; add it")
        return fallback

    @property
    def thermo(self) -> Dictionary:
        own = self.constant("thermophysicalProperties", "physicalProperties")
        return own if own.entries else self.baffle or own

    @cached_property
    def baffle(self) -> Dictionary | None:
        """The condition that made this region, if it is a thermal baffle. That holds its material."""
        if not (region := self._whole.region):
            return None
        listed = self.read(self._case / self.initial_time / "T").child("boundaryField").children()
        return next(
            (each for _, each in listed if region in (each.word("region"), each.word("regionName"))), None
        )

    @property
    def gravity(self) -> tuple[float, ...] | None:
        """openfoam.com has one for all regions."""
        return self.constant("g").vector("value") or self.read(self._case / "constant" / "g").vector("value")

    def initial(self, name: str) -> Dictionary:
        return self.read(self._whole.folder(self.initial_time) / name)

    def constant(self, *names: str) -> Dictionary:
        """The first of these files that exists: openfoam.com and openfoam.org name them differently."""
        paths = [self._whole.folder("constant") / name for name in names]
        return self.read(next(filter(find, paths), paths[0]))

    def system(self, name: str) -> Dictionary:
        return self.read(self._whole.folder("system") / name)

    def read(self, path: Path) -> Dictionary:
        if path not in self._files:
            self._files[path] = Dictionary()
            try:
                if find(path):
                    self._files[path] = read_dictionary(path, self._case)
            except Unreadable as error:
                self.damage[path] = str(error), Location(str(error.path or path), error.line or 1)
                self._files[path].gaps.append(f"{path.name}, line {error.line or 1}: {error}")
        return self._files[path]

    @cached_property
    def initial_time(self) -> str:
        return self._whole.times.get(0) or next(iter(self._whole.times.values()), "0")

    @cached_property
    def species(self) -> list[str]:
        inert = self.thermo.word("inertSpecie") or self.thermo.word("defaultSpecie")
        lists = self.thermo.items("species")
        if chemistry := self.thermo.word("foamChemistryFile"):
            lists = lists or self.constant(chemistry.rpartition("/")[2]).items("species")
        return [
            inert,
            *(name for item in lists if isinstance(item, list) for name in item if isinstance(name, str)),
        ]
