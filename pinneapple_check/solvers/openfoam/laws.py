"""The equations of the solvers that no built-in physics describes, and the fields that their terms need."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.polymesh_laws import At, Carried, Formula, Interface, Law, Laws, Source
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.solvers.openfoam import needs, options
from pinneapple_check.solvers.openfoam.fields import Fields
from pinneapple_check.solvers.openfoam.mesh import StoredMesh
from pinneapple_check.solvers.openfoam.run import Run
from pinneapple_check.solvers.openfoam.settings import FLUID_FILES, Settings
from pinneapple_check.solvers.openfoam.solvers import EXPLICIT
from pinneapple_check.solvers.openfoam.thermo import STANDARD, Thermo

MOMENTUM, ENERGY = "the momentum equation", "the energy equation"
TRANSPARENT = ("", "none", "opaqueSolid", "viewFactor", "solarLoad")
"""Models of radiation that act on the walls alone."""


def _refuse(term: str | None, title: str) -> None:
    if term:
        raise CannotJudge(
            f"{term} is a term that the checker cannot reproduce in {title}", Reason.UNSUPPORTED
        )


def _mass_of(name: str, at: At) -> Any:
    return at("rho") * at(name)


class FoamLaws(Laws):
    def __init__(
        self,
        settings: Settings,
        run: Run,
        mesh: StoredMesh,
        fields: Fields,
        uniform: Path,
        region: Callable[[str], SolvedFrame],
    ) -> None:
        self._settings, self._run, self._mesh, self._fields = settings, run, mesh, fields
        self._uniform, self._region, self._thermo = uniform, region, Thermo(settings)
        self._is_solid, self._application = needs.is_solid(settings), settings.application
        self._by_mass = settings.family.flux == "mass" or self._is_solid
        self._is_boussinesq = "Boussinesq" in self._application

    @cached_property
    def derived(self) -> dict[str, Formula]:
        if not (self._by_mass or self._settings.family.flux):
            return {}

        def eddy(at: At, name: str) -> Any:
            return at(name) if self._run.solver.turbulent and not self._is_solid else 0.0

        found: dict[str, Formula] = {
            "density": lambda at: at("rho") if self._by_mass else 1.0,
            "muEff": lambda at: at("mu") + at("density") * eddy(at, "nut"),
            "g": lambda at: self._gravity[:, None],
            "gh": lambda at: dot(at("g"), at("C")) - self._reference_potential,
        }
        if not self._by_mass:
            return found | {
                "mu": self._viscosity,
                "rhok": lambda at: -self._constant("beta") * (at("T") - self._constant("TRef")),
                "kappaEff": lambda at: at("mu") / self._constant("Pr") + eddy(at, "alphat"),
            }
        feels_pressure = self._energy_name == "e" or self._settings.thermo.switch("dpdt", True)
        found |= self._thermo.formulas
        found |= {
            "kappaEff": lambda at: (
                at("kappa") + (at("Cp") * at("alphat") if np.any(eddy(at, "alphat")) else 0)
            ),
            "rhoCp": lambda at: at("rho") * at("Cp"),
            "rhoU": lambda at: at("rho") * at("U"),
            "K": lambda at: dot(at("U"), at("U")) / 2,
            "p/rho": lambda at: at("p") / at("rho"),
            "rhoE": lambda at: (
                at("rho") * (at("h") + at("K")) - (at("p") if feels_pressure and self._thermo.is_gas else 0.0)
            ),
        }
        # openfoam.org's species diffuse as heat does, and openfoam.com's as momentum does.
        as_heat = "momentumTransport" in self._settings.constant_names
        found["DEff"] = lambda at: at("kappaEff") / at("Cp") if as_heat else at("muEff")
        found["excess"] = lambda at: at("kappaEff") / at("Cp") - at("DEff")
        found["h0"] = lambda at: at("Cp") * STANDARD * self._thermo.kind("thermo").endswith("Const")
        found |= {f"rho {name}": partial(_mass_of, name) for name in self._settings.species}
        return {name: each for name, each in found.items() if name != "rho" or name not in self._fields}

    def _constant(self, key: str) -> float:
        properties = self._settings.constant(*FLUID_FILES)
        if (value := properties.number(key)) is None:
            raise CannotJudge(f"constant/ gives no plain value for {key}{properties.excuse()}; give one")
        return value

    def _viscosity(self, at: At) -> Any:
        """One that depends on the shear is written, by openfoam.org under the name of its model."""
        if not self._run.viscosity_law:
            return self._constant("nu")
        if not (names := [name for name in self._fields if name.rpartition(":")[2] == "nu"]):
            raise CannotJudge(f"the field nu of {self._run.viscosity_law} is not stored; keep it")
        return at(names[0])

    @property
    def _gravity(self) -> Any:
        if (gravity := self._settings.gravity) is None:
            raise CannotJudge("constant/g gives no plain value for gravity; give one")
        return np.array(gravity)

    @property
    def _reference_potential(self) -> float:
        gravity, height = self._gravity, self._settings.constant("hRef").number("value")
        return (
            float(gravity @ abs(gravity) / np.linalg.norm(gravity) * height)
            if height and gravity.any()
            else 0.0
        )

    @property
    def _energy_name(self) -> str:
        return "T" if not self._by_mass else "h" if "Enthalpy" in self._thermo.kind("energy") else "e"

    def momentum(self) -> Law | None:
        family = self._settings.family
        if self._is_solid or not (family.extra or self._run.viscosity_law):
            return None
        _refuse(None if family.reproduced else f"{family.extra} of {self._application}", MOMENTUM)
        _refuse(self._run.other_stress or self._particles, MOMENTUM)
        _refuse(self._run.viscosity_law if self._by_mass else None, MOMENTUM)
        if not needs.solves_pressure(self._settings):
            raise CannotJudge(
                "the flow is frozen, so the solver leaves its equation alone", Reason.UNSUPPORTED
            )
        name = "Urel" if self._application.startswith("SRF") else "U"
        law = Law(MOMENTUM, name, "muEff", velocity=name, pressure="p")
        if "p_rgh" in self._fields and (self._by_mass or self._is_boussinesq):
            law = law._replace(pressure="p_rgh", buoyant="rho" if self._by_mass else "rhok")
        return law._replace(capacity="rho", content="rhoU") if self._by_mass else law

    @property
    def _particles(self) -> str | None:
        return "the exchange with particles or films" if self._run.has_particles else None

    @property
    def _reacts(self) -> bool:
        files = ("combustionProperties", "reactionProperties")
        model = self._settings.constant(*files)
        return (
            bool(model.entries) and model.word("combustionModel") != "none" and model.switch("active", True)
        )

    @property
    def _has_unity_lewis(self) -> bool:
        models = self._settings.constant("thermophysicalTransport").children()
        return self._thermo.is_pure or all("unityL" in each.word("model", "unityL") for _, each in models)

    def energy(self) -> Law | None:
        if not (
            self._is_solid or self._is_boussinesq or (self._by_mass and "T" in needs.unknowns(self._settings))
        ):
            return None
        radiation = self._settings.constant("radiationProperties")
        if radiation.word("radiationModel") not in TRANSPARENT and radiation.switch("radiation", True):
            _refuse("the radiation", ENERGY)
        law = Law(ENERGY, "T", "kappaEff")
        if self._is_solid:
            _refuse(
                "the porosity betavSolid" if "betavSolid" in self._settings.initial_names else None, ENERGY
            )
            return law._replace(capacity="rhoCp")
        if self._is_boussinesq:
            return law._replace(velocity="U")
        _refuse(f"the flux of {self._application}" if self._application in EXPLICIT else None, ENERGY)
        _refuse("the heat of reaction" if self._reacts else self._run.solver.other_mass, ENERGY)
        _refuse(None if self._has_unity_lewis else "the enthalpy that species diffuse", ENERGY)
        name, thermo = self._energy_name, self._thermo
        carried = [Carried("h", [f"div(phi,{name})"]), Carried("K", ["div(phi,K)", "div(phi,Ekp)"])]
        if not thermo.is_gas:  # whether its enthalpy has the work of the pressure differs between versions
            if name == "e" and thermo.kind("equationOfState") in ("incompressiblePerfectGas", "perfectFluid"):
                _refuse(f"the internal energy of the {thermo.kind('equationOfState')}", ENERGY)
            carried.append(Carried("p/rho", ["div(phi,Ekp)", f"div(phi,{name})"], optional=name == "h"))
        return law._replace(
            capacity="rhoCp",
            content="rhoE",
            velocity="U",
            carried=carried,
            specific="Cp",
            datum=None if thermo.is_pure else ("h0", "excess"),
        )

    def constituents(self) -> list[Law]:
        settings = self._settings
        if self._run.solver.other_mass or self._is_solid:
            return []
        if settings.family.free_surface and self._application != "interMixingFoam":
            names = [
                name for name in settings.initial_names if name.startswith("alpha.") and name in self._fields
            ]
            return [Law(f"the transport of {name}", name, velocity="U") for name in dict.fromkeys(names)]
        if not self._by_mass or self._reacts or not self._has_unity_lewis:
            return []
        inert, *names = settings.species
        return [
            Law(f"the transport of {name}", name, "DEff", "rho", f"rho {name}", "U")
            for name in names
            if name != inert and name in self._fields
        ]

    def sources(self, unknown: str) -> list[Source]:
        field = self._energy_name if unknown == "T" else unknown
        listed = (
            each._replace(uniform=lambda name: self._settings.read(self._uniform / name))
            for each in options.everything(self._settings)
        )
        found = [source for each in listed if (source := options.source(each, field, self._mesh))]
        if field in ("h", "e") and "p_rgh" in self._fields and not self._is_solid:
            found.append(Source("work of gravity", options.gravity_work))
        if self._settings.baffle and "Q" in self._settings.initial_names:
            power = self._settings.initial("Q")
            heat = power.number("internalField") if power.word("internalField") == "uniform" else None
            found.append(Source("source Q", None if heat is None else lambda at: heat))
        if field == "U" and self._application == "nonNewtonianIcoFoam":
            found.append(
                Source("viscosity gradient", lambda at: dot(at("grad(U)").swapaxes(0, 1), at("grad(mu)")))
            )
        return found

    def causes(self, unknown: str) -> list[str]:
        limiters = [each for each in options.options(self._settings) if each.kind == "limitTemperature"]
        if unknown != "T" or not limiters:
            return []
        field = self._fields["T"]
        return [
            f"limitTemperature '{each.name}' holds {count} cells at {limit:g} K, which adds or removes heat"
            for each in limiters
            for limit in filter(None, map(each.keys.number, ("min", "max", "Tmin", "Tmax")))
            if (count := np.count_nonzero(abs(field.values - limit) <= field.rounding + 1e-6 * limit))
        ]

    def interfaces(self) -> list[Interface]:
        return list(self._interfaces())

    def _interfaces(self) -> Iterator[Interface]:
        """Those that pass on all their heat by conduction."""
        for name, (first, *_) in self._mesh.pieces.items():
            region, far = (
                first.entry.word(f"sample{key}") or first.entry.word(f"neighbour{key}")
                for key in ("Region", "Patch")
            )
            keys = self._fields.entries("T").get(name)
            if not (
                region and far and keys and any(x in keys.word("type") for x in ("oupled", "thermalBaffle"))
            ):
                continue
            adds_heat = {keys.word(key, "none") for key in ("qr", "qrNbr")} != {"none"}
            if not (adds_heat or "1D" in keys.word("type") or any(map(keys.find, ("qs", "Qs", "q", "Q")))):
                yield Interface(name, region, far, lambda region=region: self._region(region))  # type: ignore[misc]
