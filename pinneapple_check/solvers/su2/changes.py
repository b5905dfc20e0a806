"""Where the options are no longer those of the stored solution."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.result import Frame
from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.su2.fluid import constants, scales
from pinneapple_check.solvers.su2.options import Options

Array = NDArray[Any]
_SINGLE = 1e-3
"""What follows from fields of single precision agrees this well."""
_NEAR = 0.02
_MOVES = ("GRID_MOVEMENT", "SURFACE_MOVEMENT", "WIND_GUST", "MARKER_PYTHON_CUSTOM")
_MODELS = {"Nu_Tilde": "SA", "Turb_Kin_Energy": "SST"}


class Trace(NamedTuple):
    """What the options set, and what the solution says that it was."""

    name: str
    key: str
    now: float
    was: float
    margin: float


def changed_options(
    options: Options, frame: Frame, markers: Mapping[str, Array], is_settled: bool
) -> Iterator[Flaw]:
    """SU2 imposes most conditions weakly, so they show only once the run `is_settled`."""
    stored = _Stored(frame)
    traces = list(_fluid(options, stored))
    if not any(map(options.is_on, _MOVES)) and options.choice("SYSTEM_MEASUREMENTS", "SI") == "SI":
        traces += _free_stream(options, stored)
        for conditions in (_inflow, _outlets, _walls) if is_settled else ():
            traces += conditions(options, stored, markers)
    for name, key, now, was, margin in traces:
        if abs(now - was) > margin:
            message = f"the options now give {name} = {now:g}, but the solution holds {was:.4g}"
            yield Flaw(name, f"{message}: run the solver again", options.locate(key))
    if "Pressure" in frame.fields and options.solver.endswith(("EULER", "NAVIER_STOKES", "RANS")):
        yield from _turbulence(options, frame)


def _turbulence(options: Options, frame: Frame) -> Iterator[Flaw]:
    was = next((model for name, model in _MODELS.items() if name in frame.fields), "")
    now = options.choice("KIND_TURB_MODEL") if options.solver.endswith("RANS") else ""
    is_written = not options.words("VOLUME_OUTPUT")  # a list may leave its fields out
    if not now.startswith(was) or (now and not was and is_written):
        message = f"the turbulence model is now {now or 'none'}, but the solution has {was or 'none'}"
        yield Flaw("model", f"{message}: run the solver again", options.locate("KIND_TURB_MODEL", "SOLVER"))


class _Stored(dict[str, Array]):
    """A field that is missing reads as NaN, which differs from nothing."""

    def __init__(self, frame: Frame) -> None:
        self._fields = frame.fields
        self._size = next((each.shape[0] for each in frame.fields.values()), 0)

    def __missing__(self, name: str) -> Array:
        found = self._fields.get(name)
        self[name] = np.full(self._size, np.nan) if found is None else found.values.astype(float)
        return self[name]


def _fluid(options: Options, stored: _Stored) -> Iterator[Trace]:
    if not (fluid := constants(options)):
        return
    density, speed, _ = scales(options)
    rho, mu, capacity, conductivity = (
        float(stored[name].max())
        for name in ("Density", "Laminar_Viscosity", "Heat_Capacity", "Thermal_Conductivity")
    )
    yield _exact("the density", "INC_DENSITY_INIT", fluid["rho"], rho * density)
    yield _exact("the viscosity", "MU_CONSTANT", fluid["mu"], mu * density * speed)
    key = "THERMAL_CONDUCTIVITY_CONSTANT"
    is_constant = options.choice("CONDUCTIVITY_MODEL") == "CONSTANT_CONDUCTIVITY"
    # A turbulent run stores its eddies' conductivity too.
    if is_constant and options.is_on("INC_ENERGY_EQUATION") and options.solver != "INC_RANS" and capacity:
        was = conductivity / capacity * density * speed * options.number("SPECIFIC_HEAT_CP", 1004.703)
        yield _exact("the conductivity", key, options.number(key), was)


def _free_stream(options: Options, stored: _Stored) -> Iterator[Trace]:
    """The pressure is linear in its coefficient, by the static and the dynamic pressure far away."""
    is_gas = options.solver in ("EULER", "NAVIER_STOKES", "RANS")
    if not is_gas or options.choice("FLUID_MODEL", "STANDARD_AIR") not in ("STANDARD_AIR", "IDEAL_GAS"):
        return
    pressure, coefficient = stored["Pressure"], stored["Pressure_Coefficient"]
    if not np.ptp(pressure) > _SINGLE / 10 * pressure.max() or not np.ptp(coefficient) > 0:
        return
    dynamic, static = map(float, np.polyfit(coefficient, pressure, 1))
    ratio = options.number("GAMMA_VALUE", 1.4) if options.choice("FLUID_MODEL") == "IDEAL_GAS" else 1.4
    if not min(dynamic, static, ratio) > 0:
        return
    mach = math.sqrt(2 * dynamic / static / ratio)
    yield _exact("the Mach number", "MACH_NUMBER", options.number("MACH_NUMBER"), mach)
    is_scaled = options.choice("REF_DIMENSIONALIZATION", "DIMENSIONAL") != "DIMENSIONAL"
    if options.choice("FREESTREAM_OPTION", "TEMPERATURE_FS") != "TEMPERATURE_FS":
        return
    if options.solver != "EULER" and options.choice("INIT_OPTION", "REYNOLDS") == "REYNOLDS":
        far = 1.0 if is_scaled else options.number("FREESTREAM_TEMPERATURE", 288.15)
        at = int(np.argmin(gap := np.abs(stored["Temperature"] - far)))
        if gap[at] < _NEAR / 4 * far:
            density = static / pressure[at] * stored["Density"][at] * stored["Temperature"][at] / far
            was = np.sqrt(2 * dynamic * density) / stored["Laminar_Viscosity"][at]
            now = options.number("REYNOLDS_NUMBER")
            was *= options.number("REYNOLDS_LENGTH", 1.0)
            yield Trace("the Reynolds number", "REYNOLDS_NUMBER", now, float(was), _NEAR * now)
    elif not is_scaled:
        now = options.number("FREESTREAM_PRESSURE", 101325.0)
        yield _exact("the free stream's pressure", "FREESTREAM_PRESSURE", now, static)


def _inflow(options: Options, stored: _Stored, markers: Mapping[str, Array]) -> Iterator[Trace]:
    velocity = stored["Velocity"]
    if velocity.ndim < 2:
        return
    if not options.solver.startswith("INC_"):
        far = [markers[name] for name in options.words("MARKER_FAR") if name in markers]
        if far and not options.is_on("FIXED_CL_MODE"):
            own = velocity[np.concatenate(far)]
            upward = own[:, 2] if velocity[:, 2:].any() else own[:, 1]
            now = options.number("AOA", 0.0)
            angles = (np.degrees(np.arctan2(upward, own[:, 0])) - now + 180) % 360 - 180 + now
            yield _weak("the angle of attack", "AOA", now, angles, 0.1)
        return
    speed = scales(options)[1]
    kinds = [each.upper() for each in options.words("INC_INLET_TYPE")]
    for (name, values), kind in zip(options.rows("MARKER_INLET", 6), kinds, strict=False):
        if name in markers and kind == "VELOCITY_INLET" and not options.is_on("SPECIFIED_INLET_PROFILE"):
            speeds = speed * np.linalg.norm(velocity[markers[name]], axis=1)
            yield _weak(
                f"the speed on {name}", "MARKER_INLET", abs(values[1]), speeds, _NEAR * abs(values[1])
            )


def _outlets(options: Options, stored: _Stored, markers: Mapping[str, Array]) -> Iterator[Trace]:
    density, speed, _ = scales(options)
    if options.solver.startswith("INC_"):
        pressure = stored["Pressure"] * density * speed**2
        is_set = {each.upper() for each in options.words("INC_OUTLET_TYPE")} == {"PRESSURE_OUTLET"}
    else:
        pressure = stored["Pressure"]
        is_set = options.choice("REF_DIMENSIONALIZATION", "DIMENSIONAL") == "DIMENSIONAL"
    for name, [now] in options.rows("MARKER_OUTLET", 2) if is_set else ():
        # A supersonic outlet takes no pressure.
        if name in markers and not stored["Mach"][markers[name]].max() > 0.8:
            least = _NEAR * float(np.ptp(pressure)) + _SINGLE * abs(now)
            yield _weak(f"the pressure on {name}", "MARKER_OUTLET", now, pressure[markers[name]], least)


def _walls(options: Options, stored: _Stored, markers: Mapping[str, Array]) -> Iterator[Trace]:
    """A gas follows its wall's temperature too loosely to tell. A flux is stored with either sign."""
    if not (options.solver.startswith("INC_") and options.is_on("INC_ENERGY_EQUATION")):
        return
    for name, [now] in options.rows("MARKER_ISOTHERMAL", 2):
        if name in markers:
            found = scales(options)[2] * stored["Temperature"][markers[name]]
            yield _weak(f"the temperature on {name}", "MARKER_ISOTHERMAL", now, found, _SINGLE * now)
    for name, [now] in () if options.is_on("INTEGRATED_HEATFLUX") else options.rows("MARKER_HEATFLUX", 2):
        found = np.abs(stored["Heat_Flux"][markers[name]]) if name in markers else np.full(1, np.nan)
        if np.mean(found == np.median(found)) > 0.5:  # it is the option's, and not the gradient's
            yield _exact(f"the heat flux on {name}", "MARKER_HEATFLUX", abs(now), float(np.median(found)))


def _exact(name: str, key: str, now: float, was: float) -> Trace:
    return Trace(name, key, now, was, _SINGLE * abs(now))


def _weak(name: str, key: str, now: float, found: Array, least: float) -> Trace:
    """The more weakly a value is imposed, the more it varies along its marker."""
    low, middle, high = np.percentile(found, [25, 50, 75]).tolist()
    return Trace(name, key, now, middle, 3 * (high - low) + least)
