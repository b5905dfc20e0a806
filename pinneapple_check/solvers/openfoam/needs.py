"""The fields that a solver and its turbulence model read."""

from __future__ import annotations

from pinneapple_check.solvers.openfoam.settings import Settings
from pinneapple_check.solvers.openfoam.solvers import EXPLICIT, MODEL_FIELDS, WITHOUT_TURBULENCE

_UNKNOWNS = {
    "incompressible-flow": ("U", "p"),
    "heat": ("T",),
    "advection-diffusion": ("T",),
    "elasticity": ("D",),
}


def is_solid(settings: Settings) -> bool:
    return "olid" in settings.thermo.child("thermoType").word("type") + settings.thermo.word("thermoType")


def solves_flow(settings: Settings) -> bool:
    """An unknown solver may. One of heat or of a tracer is only given its velocity."""
    return settings.family.physics in (None, "incompressible-flow") and not is_solid(settings)


def unknowns(settings: Settings) -> set[str]:
    """`0/` often holds fields that the solver never reads, so only its family or its log can tell."""
    family = settings.family
    if family.physics:
        return set(_UNKNOWNS[family.physics])
    if is_solid(settings):
        return {"T"}
    if not family.flux or settings.application == "potentialFoam":
        return set()
    if settings.application == "boundaryFoam":
        return {"U"}
    pressure = "p_rgh" if "p_rgh" in settings.initial_names else "p"
    thermal = family.flux == "mass" and not settings.application.startswith(
        ("isothermal", "sonicLiquid", "XiFluid")
    )
    phases = [name for name in settings.initial_names if name.startswith("alpha.")]
    return {"U", pressure, *["T"] * thermal, *(phases if family.free_surface and not phases[1:] else ())}


def has_model(settings: Settings) -> bool:
    """Whether the solver is known to read the turbulence model of the case."""
    return (
        bool(settings.family.flux)
        and solves_flow(settings)
        and settings.application not in WITHOUT_TURBULENCE
    )


def transported(settings: Settings) -> tuple[str, ...]:
    """The fields that the turbulence model solves for."""
    model = settings.model
    return MODEL_FIELDS.get(model.name, ()) if has_model(settings) and model.kind in ("RAS", "LES") else ()


def is_switched_off(settings: Settings) -> bool:
    """Whether the turbulence model keeps the fields that it starts with. An algebraic one has no switch."""
    model = settings.model
    has_switch = transported(settings) or (
        has_model(settings) and model.kind == "RAS" and model.name != "laminar"
    )
    return bool(has_switch) and not model.keys.switch("turbulence", True)


def updates_model(settings: Settings) -> bool:
    is_turbulent = has_model(settings) and settings.model.kind in ("RAS", "LES")
    return is_turbulent and solves_pressure(settings) and not is_switched_off(settings)


def solves_pressure(settings: Settings) -> bool:
    """Under `frozenFlow`, a solver only carries its scalars along."""
    algorithms = settings.system("fvSolution").children()
    is_frozen = any(
        keys.switch("frozenFlow", False) or not keys.switch("flow", True) for _, keys in algorithms
    )
    return (
        bool(unknowns(settings) & {"p", "p_rgh"}) and not is_frozen and settings.application not in EXPLICIT
    )
