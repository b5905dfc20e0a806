"""An incompressible fluid, and the references by which SU2 divides its solution."""

from __future__ import annotations

import math

from pinneapple_check.solvers.su2.options import Options
from pinneapple_check.units import multiple_of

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
    """Its density and viscosity in SI, if both are constant."""
    is_constant = (
        options.solver in ("INC_NAVIER_STOKES", "INC_RANS")
        and options.choice("INC_DENSITY_MODEL", "CONSTANT") == "CONSTANT"
        and options.choice("VISCOSITY_MODEL") == "CONSTANT_VISCOSITY"
        and options.choice("SYSTEM_MEASUREMENTS", "SI") == "SI"
    )
    found = {
        "rho": options.number("INC_DENSITY_INIT", _DENSITY),
        "mu": options.number("MU_CONSTANT", _VISCOSITY),
    }
    return (
        found
        if is_constant and all(1e-30 < each < 1e30 for each in (*found.values(), *scales(options)))
        else {}
    )


def units(options: Options) -> dict[str, str]:
    density, speed, temperature = scales(options)
    return {
        "Velocity": multiple_of("m/s", speed),
        "Pressure": multiple_of("Pa", density * speed**2),
        "Temperature": multiple_of("K", temperature),
    }
