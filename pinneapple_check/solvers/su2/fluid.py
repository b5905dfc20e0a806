"""An incompressible fluid, in the units of its solution."""

from __future__ import annotations

import math

from pinneapple_check.solvers.su2.options import Options

_DENSITY, _VISCOSITY, _TEMPERATURE = 1.2886, 1.716e-5, 288.15
"""SU2's defaults."""


def scales(options: Options) -> tuple[float, float, float]:
    """The density, the speed and the temperature by which the solution is divided."""
    match options.choice("INC_NONDIM", "INITIAL_VALUES"):
        case "INITIAL_VALUES":
            return (
                options.number("INC_DENSITY_INIT", _DENSITY),
                math.hypot(*options.numbers("INC_VELOCITY_INIT") or [1.0]),
                options.number("INC_TEMPERATURE_INIT", _TEMPERATURE),
            )
        case "REFERENCE_VALUES":
            density, speed, temperature = (
                options.number(f"INC_{each}_REF", 1.0) for each in ("DENSITY", "VELOCITY", "TEMPERATURE")
            )
            return density, speed, temperature
    return 1.0, 1.0, 1.0


def constants(options: Options) -> dict[str, float]:
    """Its density and viscosity, if both are constant."""
    density, speed, _ = scales(options)
    is_constant = (
        options.solver in ("INC_NAVIER_STOKES", "INC_RANS")
        and options.choice("INC_DENSITY_MODEL", "CONSTANT") == "CONSTANT"
        and options.choice("VISCOSITY_MODEL") == "CONSTANT_VISCOSITY"
        and options.choice("SYSTEM_MEASUREMENTS", "SI") == "SI"
    )
    if not (is_constant and density > 0 and speed > 0):
        return {}
    found = {
        "rho": options.number("INC_DENSITY_INIT", _DENSITY) / density,
        "mu": options.number("MU_CONSTANT", _VISCOSITY) / density / speed,
    }
    return found if all(0 < each < math.inf for each in found.values()) else {}
