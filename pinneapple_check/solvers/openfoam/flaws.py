"""Why the input of a case cannot give a right answer. What is not known for certain is passed over."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from pinneapple_check.errors import nearest
from pinneapple_check.fields.polymesh import Patch, holds_fluid
from pinneapple_check.records import Location
from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.openfoam import fluid, needs
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Dimensions
from pinneapple_check.solvers.openfoam.inputs import Inputs, constant
from pinneapple_check.solvers.openfoam.settings import FLUID_FILES
from pinneapple_check.solvers.openfoam.solvers import EDDY_VISCOSITY_MODELS, EXPLICIT, LOG_LAYER_MODELS
from pinneapple_check.solvers.openfoam.thermo import GAS_CONSTANT

NEEDS_CORRECTION = 20.0
"""The mean non-orthogonality, in degrees, over which an uncorrected Laplacian is several per cent off."""
_EXCLUSIVE = ("empty", "wedge", "symmetry", "symmetryPlane")
"""A patch of such a type takes that condition only, and the condition that patch only."""
_LEAVE_THE_LEVEL = (*_EXCLUSIVE, "zeroGradient", "fixedGradient", "fixedFluxPressure", "slip", "cyclic")
_FIXED = ("fixedValue", "uniformFixedValue")
_SET_VELOCITY = (*_FIXED, "noSlip", "flowRateInletVelocity", "surfaceNormalFixedValue")
_PRESSURES = {"Pa": (1, -1, -2), "m2/s2": (0, 2, -2)}


def find_flaws(inputs: Inputs) -> list[Flaw]:
    found = [*_schemes(inputs), *_linear_solvers(inputs)] if not inputs.is_scripted else []
    found += [*_uncorrected(inputs), *_negative_properties(inputs)]
    # After its scripts, a case has a mesh and the fields that the solver will read.
    if inputs.folders and (inputs.mesh or not inputs.is_scripted):
        checks = (_absent, _conditions, _idle_model, _wall_treatment, _overdetermined, _pressure, _cold_air)
        found += [flaw for check in checks for flaw in check(inputs)]
    # A utility's dictionary may be a template.
    damaged = [
        x for x in inputs.settings.damage.items() if not inputs.is_scripted and x[0].parent.name != "uniform"
    ]
    damaged = [x for x in damaged if x[0].name not in ("blockMeshDict", "setFieldsDict")]
    found += [Flaw(path.name, f"{path.name} does not parse: {why}", place) for path, (why, place) in damaged]
    return found


def _read_fields(inputs: Inputs) -> list[str]:
    settings = inputs.settings
    swapped = {"U": _velocity_name(inputs), "p": _pressure_name(inputs), "p_rgh": _pressure_name(inputs)}
    names = {swapped.get(name, name) for name in (*needs.unknowns(settings), *needs.transported(settings))}
    if needs.has_model(settings) and settings.model.kind in ("RAS", "LES"):
        names |= {"nut", *["alphat"] * ("T" in names)}
    return sorted(names)


def _velocity_name(inputs: Inputs) -> str:
    return "Urel" if inputs.settings.application.startswith("SRF") else "U"


def _pressure_name(inputs: Inputs) -> str:
    return "p_rgh" if inputs.settings.family.free_surface or any(inputs.copies("p_rgh")) else "p"


def _absent(inputs: Inputs) -> Iterator[Flaw]:
    settings, folder = inputs.settings, inputs.folders[0].relative_to(inputs.case)
    for name in _read_fields(inputs) if not inputs.may_gain_fields else ():
        if not any(inputs.copies(name)):
            is_model = name in (*needs.transported(settings), "nut", "alphat")
            reader = settings.model.name if is_model else settings.application
            place = settings.model.location if is_model else settings.control.locate("application")
            yield Flaw(name, f"{reader} needs the field {name}, and {folder} lacks it: add it", place)


def _conditions(inputs: Inputs) -> Iterator[Flaw]:
    for name in _read_fields(inputs) or ["U", "p_rgh", "T"]:
        file = inputs.field(name)
        listed = file.child("boundaryField")
        gaps = [gap for gap in listed.gaps if "setConstraintTypes" not in gap]
        if gaps or not file.find("boundaryField") or not (listed.entries or listed.gaps):
            continue
        for patch in inputs.patches:
            keys, entry = inputs.condition(name, patch)
            subject, kind = f"{name} on {patch.name}", keys.word("type")
            is_constraint = (
                patch.is_coupled
                or patch.kind in _EXCLUSIVE
                or patch.kind.startswith(("nonConformal", "internal"))
            )
            if entry is None and not (patch.kind == "empty" or (is_constraint and listed.gaps)):
                yield _without_entry(inputs, name, patch, file)
            elif entry and patch.name in listed.entries and _contradicts(keys, patch):
                message = f"{subject} is {kind}, but that patch is of the type {patch.kind}: make them agree"
                yield Flaw(subject, message, entry.location)
            if entry and kind.startswith("nut") and "WallFunction" in kind and patch.kind == "patch":
                message = f"{subject} is a wall function, but that patch is no wall: give it the type wall"
                yield Flaw(subject, message, entry.location)


def _contradicts(keys: Dictionary, patch: Patch) -> bool:
    kinds = {keys.word("type") or patch.kind, patch.kind}
    return len(kinds) > 1 and not kinds.isdisjoint(_EXCLUSIVE) and not keys.find("patchType")


def _without_entry(inputs: Inputs, name: str, patch: Patch, file: Dictionary) -> Flaw:
    """An entry that names no patch is most likely the one that was meant."""
    listed = file.child("boundaryField")
    known = {word for each in inputs.patches for word in (each.name, *each.groups)}
    strays = [key for key in listed.entries if key not in known and key not in listed.patterns]
    hint = nearest(patch.name, strays)
    stray = next((key for key in strays if f"'{key}'" in hint), strays[0] if len(strays) == 1 else None)
    cure = f"the mesh has no patch {stray}, so rename that entry or add one" if stray else "add one"
    place = listed.entries[stray].location if stray else file.locate("boundaryField")
    return Flaw(
        f"{name} on {patch.name}", f"{name} has no condition on the patch {patch.name}: {cure}", place
    )


def _idle_model(inputs: Inputs) -> Iterator[Flaw]:
    """A developed field, as from an earlier run, may be frozen on purpose."""
    settings, model = inputs.settings, inputs.settings.model
    if not (needs.is_switched_off(settings) and needs.solves_pressure(settings)):
        return
    starts = [
        constant(inputs.field(name), "internalField") for name in needs.transported(settings) or ["nut"]
    ]
    may_go_on = settings.control.word("startFrom") == "latestTime" or inputs.is_restart(None)
    if all(each is not None for each in starts) and not may_go_on:
        message = (
            f"the turbulence is off, so {model.name} keeps its uniform first guess as the eddy viscosity: "
            "switch it on, or set simulationType laminar"
        )
        yield Flaw("turbulence", message, model.keys.locate("turbulence"))


def _wall_treatment(inputs: Inputs) -> Iterator[Flaw]:
    """One flaw for each entry, which may stand for several walls."""
    model, solved = inputs.settings.model, needs.transported(inputs.settings)
    if not solved or not model.keys.switch("turbulence", True):
        return
    walls = [each for each in inputs.patches if each.is_wall and holds_fluid(inputs.kind("U", each))]
    for name in ("epsilon", "nut") if model.name in LOG_LAYER_MODELS else {"omega"} & {*solved}:
        bare = ("zeroGradient",) if name == "omega" else ("zeroGradient", "calculated", "fixedValue")
        by_line: dict[Location, list[Patch]] = {}
        for patch in (each for each in walls if inputs.kind(name, each) in bare):
            if entry := inputs.condition(name, patch)[1]:
                by_line.setdefault(entry.location, []).append(patch)
        for place, patches in by_line.items():
            subject, kind = f"{name} on {', '.join(x.name for x in patches)}", inputs.kind(name, patches[0])
            listed = inputs.field(name).child("boundaryField")
            cure = f"use {'nutk' if name == 'nut' else name}WallFunction"
            if len(listed.patterns) > 1 and listed.entries[listed.patterns[-1]].location == place:
                cure += ", and mind that the last pattern that matches wins"
            yield Flaw(subject, f"{model.name} needs a wall function, but {subject} is {kind}: {cure}", place)


def _overdetermined(inputs: Inputs) -> Iterator[Flaw]:
    settings, pressure = inputs.settings, _pressure_name(inputs)
    for patch in inputs.patches if needs.solves_pressure(settings) else ():
        velocity, (keys, entry) = inputs.condition("U", patch)[0], inputs.condition(pressure, patch)
        are_fixed = velocity.word("type") in _SET_VELOCITY and keys.word("type") in _FIXED
        if (
            entry
            and are_fixed
            and (settings.family.flux == "volume" or _is_subsonic(inputs, patch, velocity))
        ):
            cure = f"make {pressure} zeroGradient there or, for an outlet, U"
            message = f"U and {pressure} are both fixed on {patch.name}, which leaves nothing free: {cure}"
            yield Flaw(f"{pressure} on {patch.name}", message, entry.location)


def _is_subsonic(inputs: Inputs, patch: Patch, velocity: Dictionary) -> bool:
    """Under the isothermal speed of sound, which is below the true one."""
    weight, speed = fluid.molar_mass(inputs.settings), constant(velocity, "value")
    temperature = constant(inputs.condition("T", patch)[0], "value")
    if not weight or speed is None or temperature is None or velocity.word("type") != "fixedValue":
        return False
    return bool(np.sum(speed**2) < GAS_CONSTANT / weight * temperature.max(initial=0))


def _pressure(inputs: Inputs) -> Iterator[Flaw]:
    settings, name = inputs.settings, _pressure_name(inputs)
    file, family = inputs.field(name), settings.family
    if not needs.solves_pressure(settings):
        return
    stated = next((item.resolve() for item in file.items("dimensions") if isinstance(item, Dimensions)), None)
    due = "Pa" if family.flux == "mass" or family.free_surface else "m2/s2" if family.physics else None
    if stated and due and stated[1][:3] != _PRESSURES[due] and stated[1][:3] in _PRESSURES.values():
        message = f"{settings.application} needs {name} in {due}: correct its dimensions and its values"
        yield Flaw(name, message, file.locate("dimensions"))
    solution = settings.system("fvSolution")
    has_reference = any(
        key.startswith(("pRef", "p_rghRef")) for _, x in solution.children() for key in x.entries
    )
    kinds = [each.kind if each.kind in _EXCLUSIVE else inputs.kind(name, each) for each in inputs.patches]
    is_floating = kinds and all(kind in _LEAVE_THE_LEVEL for kind in kinds)
    if family.physics and is_floating and not has_reference and _is_whole(solution):
        cure = "fix it on the outlet or, in a closed domain, add pRefCell and pRefValue to system/fvSolution"
        yield Flaw(name, f"nothing sets the level of {name}: {cure}", file.locate("boundaryField"))


def _cold_air(inputs: Inputs) -> Iterator[Flaw]:
    """The stream of a hypersonic tunnel is that cold, and `setFields` may replace a placeholder."""
    if not fluid.is_air(inputs.settings) or inputs.settings.application in (*EXPLICIT, "sonicFoam"):
        return
    file = inputs.field("T")
    is_start = not inputs.settings.system("setFieldsDict").entries
    fixed = [keys for _, keys in file.child("boundaryField").children() if keys.word("type") == "fixedValue"]
    for keys, key in [*[(file, "internalField")] * is_start, *((each, "value") for each in fixed)]:
        if (value := constant(keys, key)) is not None and (
            low := value.min(initial=math.inf)
        ) < fluid.AIR_FREEZES:
            message = f"T is set to {low:g} K, at which air is solid: if that is in Celsius, add 273.15"
            yield Flaw("T", message, keys.locate(key))
            return


def _negative_properties(inputs: Inputs) -> Iterator[Flaw]:
    properties = inputs.settings.constant(*FLUID_FILES)
    for keys in (properties, *(each for _, each in properties.children())):
        for name in ("nu", "DT", "rho") if inputs.settings.family.physics != "elasticity" else ():
            if (value := keys.number(name) or 0.0) < 0:
                yield Flaw(name, f"{name} is {value:g}, which no material has: correct it", keys.locate(name))


def _is_whole(file: Dictionary) -> bool:
    """Whether an entry that it lacks is really missing."""
    return bool(file.entries) and not file.gaps and not any(each.gaps for _, each in file.children())


def _terms(inputs: Inputs) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A section of fvSchemes, and the names of which one must be in it."""
    settings = inputs.settings
    family, solved = settings.family, needs.unknowns(settings)
    if family.physics in ("heat", "advection-diffusion"):
        yield "laplacianSchemes", ("laplacian(DT,T)",)
    convected = [*needs.transported(settings), *["T"] * (family.physics == "advection-diffusion")]
    if needs.solves_pressure(settings):
        convected.append(_velocity_name(inputs))
        energy = settings.thermo.child("thermoType").word("energy")
        if "T" in solved and energy.startswith("sensible") and settings.thermo.find("mixture"):
            convected += {"sensibleEnthalpy": ["h"], "sensibleInternalEnergy": ["e"]}.get(energy, [])
    for name in convected if settings.application != "boundaryFoam" else ():
        fluxes = ("rhoPhi", "phi") if family.free_surface and name == "U" else ("phi", "rhoPhi")
        yield "divSchemes", tuple(f"div({flux},{name})" for flux in fluxes)
    is_eddy = settings.model.name in ("", "Stokes", *EDDY_VISCOSITY_MODELS)
    if is_eddy and settings.control.word("application") in ("simpleFoam", "pimpleFoam", "pisoFoam"):
        yield "divSchemes", ("div((nuEff*dev2(T(grad(U)))))", "div((nuEff*dev(T(grad(U)))))")


def _schemes(inputs: Inputs) -> Iterator[Flaw]:
    schemes = inputs.settings.system("fvSchemes")
    for section, names in _terms(inputs) if _is_whole(schemes) else ():
        listed = schemes.child(section)
        if listed.words("default") in ((), ("none",)) and not any(map(listed.find, names)):
            message = f"{section} has no default, and no scheme for {names[0]}: add one"
            yield Flaw(names[0], message, listed.locate("default") or schemes.locate(section))


def _linear_solvers(inputs: Inputs) -> Iterator[Flaw]:
    settings = inputs.settings
    solution, names = settings.system("fvSolution"), list(needs.transported(settings))
    if needs.solves_pressure(settings):
        names += [_pressure_name(inputs)] if inputs.folders else []
    if not settings.model.keys.switch("turbulence", True) or not _is_whole(solution):
        return
    for name in names:
        if not any(map(solution.child("solvers").find, (name, f"{name}Final"))):
            message = f"system/fvSolution has no linear solver for {name}: add one"
            yield Flaw(f"solver of {name}", message, solution.locate("solvers"))


def _uncorrected(inputs: Inputs) -> Iterator[Flaw]:
    listed = inputs.settings.system("fvSchemes").child("laplacianSchemes")
    for key in listed.entries if inputs.mesh else ():
        words = listed.words(key)
        is_off = words[-1:] in (("uncorrected",), ("orthogonal",)) or (
            "limited" in words and words[-1] == "0"
        )
        is_physical = not any(word in key for word in ("Motion", "Displacement", "diffusivity", "yPsi"))
        if (
            is_off
            and is_physical
            and inputs.mesh
            and (mean := inputs.mesh.quality.mean_angle) > NEEDS_CORRECTION
        ):
            why = f"the mesh is non-orthogonal by {mean:.0f} degrees on average"
            message = f"{why}, and '{' '.join(words)}' ignores that: use corrected"
            yield Flaw("laplacianSchemes", message, listed.locate(key))
            return
