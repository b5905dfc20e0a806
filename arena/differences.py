"""Finite differences on the nodes of a grid, as a script of one page would do them."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.sparse.linalg import splu

from arena.cases import Array, Family, Plant, Solved, Traits
from arena.faults import FIELD_FAULTS
from arena.files import checker, write_grid
from arena.storage import STORAGE, Box, Wave

_MOST_SWEEPS = 20_000


def plate(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Five points, with two sides held and two insulated. Unconverged is a Jacobi iterate."""
    box, counts = Box.drawn(2, traits, random), (traits["nodes"], traits["nodes"] + 4)
    lines = [np.linspace(0, side, count) for side, count in zip(box.sides, counts, strict=True)]
    places, (dx, dy) = np.array(np.meshgrid(*lines, indexing="ij")), (line[1] for line in lines)
    rise, k = 10 ** random.uniform([0.5, -1], [2, 2.5])
    strength = (traits["source"] != "none") * random.uniform(4, 20) * k * rise / box.sides[0] ** 2
    source = Wave.drawn(box, strength, 0.8 * (traits["source"] == "varying"), random)
    load = source(places) * plant.factor("load") / (k * plant.factor("coefficient"))

    along, across = (sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n), "lil") for n in counts)
    across[0, 1] = across[-1, -2] = -2
    slope = 4 * rise / box.sides[0] * min(box.sides[1] / box.sides[0], 1)
    leaks = slope * np.array([plant.amount("boundary-flux"), plant.amount("undeclared-boundary")])
    balanced = np.ones(counts[1])
    if traits["insulation"] == "one-sided":
        balanced[[0, -1]] = 0
    load = load * balanced
    load[:, [0, -1]] += 2 * leaks / dy
    matrix = sparse.kron(along / dx**2, sparse.diags(balanced)) + sparse.kron(
        sparse.eye(counts[0]), across / dy**2
    )

    values = np.zeros(counts)
    values[-1] = (
        rise * (1 + plant.amount("boundary-value")) * (1 + np.cos(np.pi * lines[1] / box.sides[1]) / 2)
    )
    values, inner = values.ravel(), slice(counts[1], -counts[1])
    right, matrix = (load.ravel() - matrix @ values)[inner], sparse.csc_matrix(matrix)[inner, inner]
    values[inner] = exact = splu(matrix).solve(right)
    if wanted := min(abs(plant.amount("unconverged")), 0.7) * np.linalg.norm(values):
        values[inner], diagonal = 0, matrix.diagonal()
        for _ in range(_MOST_SWEEPS):
            values[inner] += (right - matrix @ values[inner]) / diagonal
            if np.linalg.norm(values[inner] - exact) <= wanted:
                break
    values = plant.spoil(values, places.reshape(2, -1).T, random)

    y = box.unit_coordinate(1, stored=True)
    keys = {
        "parameters": {"k": k, "q": source.declared},
        "units": box.units,
        "bc": {
            box.face(0, "min"): {"T": 293.15},
            box.face(0, "max"): {"T": f"293.15 + {rise}*(1 + cos(pi*{y})/2)"},
            box.face(1, "min"): {"T": {"gradient": 0}},
        },
        **({"equation": "k*lap(T) + q = 0"} if traits["typed"] else {"physics": "heat"}),
    }
    fields = {"T": 293.15 + values.reshape(counts)}
    write = partial(write_grid, axes=box.axes(lines), fields=fields, precision=traits["precision"])
    return Solved(values, checker(write, **keys))


def burgers(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """A wave that steepens between two walls, by the method of lines."""
    length, speed = 10 ** random.uniform(-1, 1, 2)
    nu, x = speed * length / random.uniform(10, 60), np.linspace(0, length, traits["nodes"])
    times, viscosity = (
        np.linspace(0, 0.4 * length / speed, traits["frames"]),
        nu * plant.factor("coefficient"),
    )

    def rate(_: float, u: Array) -> Array:
        carried = {
            "central": u[1:-1] * (u[2:] - u[:-2]) / 2,
            "conservative": (u[2:] ** 2 - u[:-2] ** 2) / 4,
            "upwind": u[1:-1] * (u[1:-1] - u[:-2]),
        }[traits["convection"]]
        return np.pad(viscosity * np.diff(u, 2) / x[1] ** 2 - carried / x[1], 1)

    start, ran = (
        speed * plant.factor("initial-value") * np.sin(np.pi * x / length),
        times * plant.factor("clock"),
    )
    run = solve_ivp(rate, (0, ran[-1]), start, "LSODA", ran, rtol=1e-7, atol=1e-9 * speed, lband=1, uband=1)
    values = plant.spoil(run.y, x[:, None], random).T
    keys = {
        "equation": "dt(u) + u*dx(u) = nu*dx(dx(u))",
        "parameters": {"nu": nu},
        "bc": {"x=min": {"u": 0}, "x=max": {"u": 0}},
        "ic": {"u": f"{speed}*sin(pi*x/{length})"},
    }
    write = partial(
        write_grid, axes={"t": times, "x": x}, fields={"u": values}, precision=traits["precision"]
    )
    return Solved(values, checker(write, **keys))


FAMILIES = (
    Family(
        "fd-plate",
        plate,
        STORAGE
        | {
            "nodes": (11, 21, 41),
            "aspect": (1, 1, 4, 0.25),
            "source": ("none", "uniform", "varying"),
            "insulation": ("mirrored", "one-sided"),
            "typed": (False, True),
        },
        (
            "coefficient",
            "load",
            "boundary-value",
            "boundary-flux",
            "unconverged",
            "undeclared-boundary",
            *FIELD_FAULTS,
        ),
        0.08,
    ),
    Family(
        "fd-burgers",
        burgers,
        {
            "precision": STORAGE["precision"],
            "nodes": (51, 101, 201),
            "frames": (6, 21),
            "convection": ("central", "conservative", "upwind"),
        },
        ("coefficient", "initial-value", "clock", *FIELD_FAULTS),
        0.03,
    ),
)
