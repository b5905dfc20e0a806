"""Diffusion and transport on grids of cells, solved by FiPy."""

from __future__ import annotations

from functools import partial
from typing import Any

import fipy
import numpy as np

from arena.cases import Family, Plant, Solved, Traits
from arena.faults import FIELD_FAULTS
from arena.files import checker, write_grid
from arena.storage import STORAGE, Box, Wave

CONVECTION = {
    "central": fipy.CentralDifferenceConvectionTerm,
    "exponential": fipy.ExponentialConvectionTerm,
    "upwind": fipy.UpwindConvectionTerm,
}


def _solve(equation: Any, variable: Any, **step: float) -> None:
    equation.solve(var=variable, solver=fipy.LinearLUSolver(tolerance=1e-14, criterion="initial"), **step)


def steady(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    box = Box.drawn(2, traits, random)
    counts = (traits["cells"], traits["cells"] + 3)
    widths = [np.geomspace(1, traits["stretch"], count) for count in counts]
    widths = [each * side / each.sum() for each, side in zip(widths, box.sides, strict=True)]
    mesh = fipy.Grid2D(dx=widths[0], dy=widths[1])
    places = np.array(mesh.cellCenters)
    rise, typical = 10 ** random.uniform(0.5, 2), 10 ** random.uniform(-1, 2.5)
    strength = (traits["source"] != "none") * random.uniform(4, 20) * typical * rise / box.sides[0] ** 2
    source = Wave.drawn(box, strength, 0.8 * (traits["source"] == "varying"), random)
    contrast = 10 ** random.uniform(-1.5, 1.5) if traits["inclusion"] else 1.0
    k = typical * np.where(np.abs(places.T / box.sides - 0.35).max(axis=1) < 0.25, contrast, 1)
    speed = random.uniform(2, 10) * typical / box.sides[0] * bool(traits["convection"])

    field = fipy.CellVariable(mesh=mesh, value=0.0)
    field.constrain(0.0, mesh.facesLeft)
    field.constrain(rise * (1 + plant.amount("boundary-value")), mesh.facesRight)
    flux = 4 * typical * rise / box.sides[0] * min(box.sides[1] / box.sides[0], 1)
    leaks = mesh.facesBottom * plant.amount("boundary-flux") + mesh.facesTop * plant.amount(
        "undeclared-boundary"
    )
    made = source(places) * plant.factor("load") + np.array((flux * leaks * mesh.faceNormals).divergence)
    conductivity = fipy.CellVariable(mesh=mesh, value=k * plant.factor("coefficient"))
    equation = fipy.DiffusionTerm(conductivity.harmonicFaceValue) + fipy.CellVariable(mesh=mesh, value=made)
    if speed:
        equation -= CONVECTION[traits["convection"]]((speed, 0.0))
    _solve(equation, field)
    values = plant.spoil(np.array(field), places.T, random)

    name, level = ("c", 0.0) if speed else ("T", 293.15)
    fields = {name: values + level, **({"material": k} if traits["inclusion"] else {})}
    centres = [np.cumsum(each) - each / 2 for each in widths]
    fields = {key: each.reshape(counts[::-1]).T for key, each in fields.items()}
    stored = partial(write_grid, axes=box.axes(centres), fields=fields, precision=traits["precision"])
    declared = "material" if traits["inclusion"] else typical
    carried = {"D": declared, "s": source.declared, "U": box.in_file_order([speed, 0]).tolist()}
    keys = {
        "physics": "advection-diffusion" if speed else "heat",
        "parameters": carried if speed else {"k": declared, "q": source.declared},
        "units": box.units,
        "bc": {
            box.face(0, "min"): {name: level},
            box.face(0, "max"): {name: level + rise},
            box.face(1, "min"): {name: {"gradient": 0}},
        },
    }
    return Solved(values, checker(stored, centering="cell", **keys))


def transport(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """A pulse that drifts and spreads round a ring, by backward Euler."""
    box, count = Box.drawn(1, traits, random), traits["cells"]
    length, speed, height = box.sides[0], *10 ** random.uniform(-2, 1, 2)
    diffusivity = speed * length / random.uniform(10, 40)
    mesh = fipy.PeriodicGrid1D(nx=count, dx=length / count)
    centres = (np.arange(count) + 0.5) * length / count
    start = height * np.exp(2 * np.cos(2 * np.pi * centres / length))
    field = fipy.CellVariable(mesh=mesh, value=start * plant.factor("initial-value"))
    interval, steps = 0.02 * length / speed, traits["steps a frame"]
    spread = fipy.DiffusionTerm(diffusivity * plant.factor("coefficient"))
    drain = fipy.ImplicitSourceTerm(abs(plant.amount("leak")) / (3 * interval))
    equation = fipy.TransientTerm() + CONVECTION[traits["convection"]]((speed,)) + drain == spread
    frames = [np.array(field)]
    for _ in range(4):
        for _ in range(steps):
            _solve(equation, field, dt=interval / steps * plant.factor("clock"))
        frames.append(np.array(field))
    values = plant.spoil(np.array(frames).T, centres[:, None], random).T
    axes = {"t": np.arange(5) * interval, **box.axes([centres])}
    stored = partial(write_grid, axes=axes, fields={"c": values}, precision=traits["precision"])
    keys = {
        "physics": "advection-diffusion",
        "parameters": {"D": diffusivity, "U": [speed]},
        "units": box.units,
        "conserved": ["c"],
        "bc": {"x=min": {"c": {"periodic": "x=max"}}},
        "ic": {"c": f"{height}*exp(2*cos(2*pi*{box.unit_coordinate(0, stored=True)}))"},
    }
    return Solved(values, checker(stored, centering="cell", **keys))


_ARRAYS = STORAGE | {"precision": ("float64", "float32")}
FAMILIES = (
    Family(
        "fv-steady",
        steady,
        _ARRAYS
        | {
            "cells": (12, 20, 32),
            "stretch": (1, 1, 3, 0.2),
            "aspect": (1, 1, 4, 0.25),
            "source": ("none", "uniform", "varying"),
            "inclusion": (False, False, True),
            "convection": ("", "", "", *CONVECTION),
        },
        ("coefficient", "load", "boundary-value", "boundary-flux", "undeclared-boundary", *FIELD_FAULTS),
        0.2,
    ),
    Family(
        "fv-transport",
        transport,
        _ARRAYS | {"cells": (40, 100, 200), "convection": tuple(CONVECTION), "steps a frame": (1, 2)},
        ("coefficient", "initial-value", "clock", "leak", *FIELD_FAULTS),
        0.04,
    ),
)
