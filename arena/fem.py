"""Heat, elasticity and creeping flow, solved by scikit-fem."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import skfem
from scipy import sparse
from scipy.sparse.linalg import cg, splu
from skfem.helpers import dot, grad

from arena.cases import Array, Family, Plant, Solved, Traits
from arena.faults import FIELD_FAULTS
from arena.files import checker
from arena.meshes import KINDS, box_mesh, stored_mesh
from arena.storage import LAYOUTS, STORAGE, Box, Wave, mesh_files

MESHES = {
    "element": tuple(KINDS),
    "fineness": (0.5, 1.0, 1.0, 1.4),
    "jitter": (0.0, 0.1, 0.2),
    "grading": (0.0, 0.0, 0.6),
    "cut": ("", "", "corner", "hole"),
    "aspect": (1, 1, 4, 0.25),
    "layout": LAYOUTS,
    **STORAGE,
}
_NODES_ALONG = {1: 40, 2: 20, 3: 7}


class Space:
    """A mesh of a box, and the matrices of its scalar element."""

    def __init__(self, traits: Traits, random: np.random.Generator, reduced: bool = False) -> None:
        name = traits["element"]
        self.kind = kind = KINDS[name]
        self.box = Box.drawn(kind.dimension, traits, random)
        cells = max(round(traits["fineness"] * _NODES_ALONG[kind.dimension] / kind.degree), 3)
        distortion = {key: traits[key] for key in ("jitter", "grading", "cut")}
        unit = box_mesh(name, cells, **distortion, seed=int(random.integers(1 << 30)))
        mesh = type(unit)(unit.p * self.box.sides[:, None], unit.t)
        self.basis = skfem.Basis(mesh, kind.element(), intorder=2 * kind.degree - reduced)
        self.mesh = stored_mesh(name, self.basis)
        self.places = np.asarray(self.basis.global_coordinates())
        self.unit_points = self.mesh.points / self.box.sides

    def on(self, axis: int, end: int) -> Array:
        return np.flatnonzero(np.isclose(self.unit_points[:, axis], end))

    @cached_property
    def _shape_functions(self) -> Array:
        """`(value and derivatives, nodes of a cell, cells, points)`"""
        return np.stack([np.concatenate([np.asarray(f)[None], f.grad]) for (f,) in self.basis.basis], axis=1)

    def matrix(self, test: int | None, trial: int | None, weight: Any = 1.0) -> Any:
        """Each side is a derivative along an axis or, for `None`, the function itself."""
        left, right = (self._shape_functions[0 if axis is None else axis + 1] for axis in (test, trial))
        local = (left * weight * self.basis.dx).transpose(1, 0, 2) @ right.transpose(1, 2, 0)
        rows, columns = np.broadcast_arrays(
            self.basis.element_dofs.T[:, :, None], self.basis.element_dofs.T[:, None]
        )
        return sparse.csr_array((local.ravel(), (rows.ravel(), columns.ravel())), shape=(self.basis.N,) * 2)

    def laplacian(self, weight: Any) -> Any:
        return skfem.BilinearForm(lambda u, v, _: weight * dot(grad(u), grad(v))).assemble(self.basis)

    def load(self, density: Any) -> Array:
        return np.asarray(skfem.LinearForm(lambda v, _: density * v).assemble(self.basis))

    def face_load(self, axis: int, end: int, density: float) -> Array:
        if not density:
            return np.zeros(self.basis.N)
        mesh, position = self.basis.mesh, end * self.box.sides[axis]
        facets = mesh.facets_satisfying(
            lambda x: np.isclose(x[axis], position, 0, 1e-9 * self.box.sides[axis]), True
        )
        face = skfem.FacetBasis(mesh, self.kind.element(), facets=facets)
        return np.asarray(skfem.LinearForm(lambda v, _: density * v).assemble(face))


def solved(matrix: Any, load: Array, fixed: Array, values: Array, plant: Plant) -> Array:
    """`values` holds the boundary's. Unconverged is the first iterate as near as the fault's size."""
    inner, right, _, free = skfem.condense(sparse.csr_matrix(matrix), load, values, D=fixed)
    found = values.copy()
    found[free] = exact = splu(inner.tocsc()).solve(right)
    if wanted := min(abs(plant.amount("unconverged")), 0.7) * np.linalg.norm(found):
        iterates: list[Array] = []
        cg(inner, right, maxiter=500, callback=lambda x: iterates.append(x.copy()))
        found[free] = next((x for x in iterates if np.linalg.norm(x - exact) <= wanted), iterates[-1])
    return found


def heat(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    space = Space(traits, random)
    box, last = space.box, space.kind.dimension - 1
    rise, typical = 10 ** random.uniform(0.5, 2), 10 ** random.uniform(-1, 2.5)
    conductivity = Wave.drawn(box, typical, 0.6 * (traits["material"] == "graded"), random)
    strength = (traits["source"] != "none") * random.uniform(4, 20) * typical * rise / box.sides[0] ** 2
    source = Wave.drawn(box, strength, 0.8 * (traits["source"] == "varying"), random)
    k, per_cell = conductivity(space.places), {}
    if traits["material"] == "inclusion":
        inside = np.abs(space.places.mean(axis=2).T / box.sides - 0.35).max(axis=1) < 0.25
        per_cell = {"conductivity": typical * np.where(inside, 10 ** random.uniform(-1.5, 1.5), 1)}
        k = per_cell["conductivity"][:, None]

    flux = typical * rise / box.sides[0] * min(box.sides[last] / box.sides[0], 1) * 4 * (last > 0)
    load = space.load(source(space.places) * plant.factor("load"))
    load += space.face_load(last, 0, flux * plant.amount("boundary-flux"))
    load += space.face_load(last, 1, flux * plant.amount("undeclared-boundary"))
    values = np.zeros(space.basis.N)
    values[space.on(0, 1)] = rise * (1 + plant.amount("boundary-value"))
    fixed = np.concatenate([space.on(0, 0), space.on(0, 1)])
    values = solved(space.laplacian(k * plant.factor("coefficient")), load, fixed, values, plant)
    values = plant.spoil(values, space.mesh.points, random)

    level = {"K": 293.15, "degC": -5.0}[traits["temperature"]]
    bc: dict[str, Any] = {box.face(0, "min"): {"T": level}, box.face(0, "max"): {"T": level + rise}}
    if last:
        bc[box.face(last, "min")] = {"T": {"gradient": 0}}
    keys = {
        "parameters": {"k": "conductivity" if per_cell else conductivity.declared, "q": source.declared},
        "units": {"T": traits["temperature"], **box.units},
        **({"equation": "div(k*grad(T)) + q = 0"} if traits["typed"] else {"physics": "heat"}),
    }
    stored = mesh_files(space.mesh, box, traits, [{"T": values + level}], per_cell)
    return Solved(values, checker(stored, bc=bc, **keys))


def cooling(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Heat in time, by the theta method."""
    space = Space(traits, random)
    box, theta = space.box, traits["theta"]
    rise, k, capacity = 10 ** random.uniform([0.5, -1, 5], [2, 2, 7])
    step = 0.02 * box.sides[0] ** 2 * capacity / k / traits["steps a frame"]
    mass, stiffness = space.matrix(None, None, capacity), space.laplacian(k * plant.factor("coefficient"))
    free = np.setdiff1d(np.arange(space.basis.N), np.concatenate([space.on(0, 0), space.on(0, 1)]))
    ahead = splu(sparse.csc_matrix((mass + theta * step * stiffness)[free][:, free]))
    along = np.pi * space.unit_points[:, 0]
    frames = [rise * plant.factor("initial-value") * (np.sin(along) + 0.3 * np.sin(2 * along))]
    for _ in range(5):
        state = frames[-1].copy()
        for _ in range(traits["steps a frame"]):
            state[free] = ahead.solve((mass @ state - (1 - theta) * step * (stiffness @ state))[free])
        frames.append(state)
    values = plant.spoil(np.array(frames).T, space.mesh.points, random).T
    times = np.arange(6) * step * traits["steps a frame"]
    stored = mesh_files(
        space.mesh,
        box,
        traits,
        [{"T": each + 300} for each in values],
        {},
        list(times * plant.factor("clock")),
    )
    x = box.unit_coordinate(0, stored=True)
    keys = {
        "physics": "heat",
        "parameters": {"k": k, "rho-cp": capacity},
        "units": {"T": "K", **box.units},
        "bc": {box.face(0, end): {"T": 300} for end in ("min", "max")},
        "ic": {"T": f"300 + {rise}*(sin(pi*{x}) + 0.3*sin(2*pi*{x}))"},
    }
    # A wrong clock shows the right states at the wrong times.
    shown = values * np.exp(np.pi**2 * 0.02 * np.arange(6) * (plant.factor("clock") - 1))[:, None]
    return Solved(shown, checker(stored, time="all", **keys))


def elasticity(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """A block that is clamped at one end, under its own weight."""
    reduced = traits["reduced"] and traits["element"] in ("quad8", "hexahedron20")
    space = Space(traits, random, reduced)
    box, axes, count = space.box, range(space.kind.dimension), space.basis.N
    young, poisson = 10 ** random.uniform(9, 11.5), traits["poisson"]
    weight = random.normal(size=len(axes)) * 1e-4 * young / box.sides[0]
    plane_stress = traits["plane stress"] and len(axes) == 2
    mu = young * plant.factor("coefficient") / (2 * (1 + poisson))
    lam = 2 * mu * poisson / (1 - poisson if plane_stress else 1 - 2 * poisson)
    d = [[space.matrix(i, j) for j in axes] for i in axes]
    trace = sum(d[i][i] for i in axes)
    matrix = sparse.block_array(
        [[lam * d[i][j] + mu * (d[j][i] + (i == j) * trace) for j in axes] for i in axes]
    )
    traction = plant.amount("undeclared-boundary") * weight * box.sides[0] / 2
    load = np.concatenate(
        [space.load(weight[i] * plant.factor("load")) + space.face_load(0, 1, traction[i]) for i in axes]
    )
    fixed = np.concatenate([space.on(0, 0) + i * count for i in axes])
    values = solved(matrix, load, fixed, np.zeros(len(load)), plant).reshape(-1, count).T
    values = plant.spoil(values, space.mesh.points, random)
    stored = mesh_files(space.mesh, box, traits, [{"D": box.in_file_order(values) * box.per_metre}])
    keys = {
        "physics": "elasticity",
        "plane_stress": plane_stress,
        "parameters": {"E": young, "nu": poisson, "body-force": box.in_file_order(weight).tolist()},
        "units": {"D": box.length_unit, **box.units},
        "bc": {box.face(0, "min"): {"D": [0] * len(axes)}, "rest": "free"},
    }
    return Solved(values, checker(stored, **keys))


def channel(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    """Creeping flow by Taylor-Hood elements, from a parabolic inlet to a free outlet."""
    space = Space(traits, random)
    box, count = space.box, space.basis.N
    speed = 10 ** random.uniform(-3, 0)
    nu = 1e3 * speed * box.sides.max()
    pressure = space.basis.with_element(KINDS[traits["element"].rstrip("0123456789")].element())
    dx, dy = (
        skfem.BilinearForm(lambda u, q, _, i=i: grad(u)[i] * q).assemble(space.basis, pressure)
        for i in (0, 1)
    )
    viscous = space.laplacian(nu * plant.factor("coefficient"))
    softness = abs(plant.amount("compressible")) * (box.sides[1] / box.sides[0]) ** 2 / (8 * nu)
    squeezed = skfem.BilinearForm(lambda p, q, _: -softness * p * q).assemble(pressure)
    matrix = sparse.block_array([[viscous, None, -dx.T], [None, viscous, -dy.T], [-dx, -dy, squeezed]])
    outlet = np.setdiff1d(space.on(0, 1), _walls(space))
    held = np.setdiff1d(space.basis.get_dofs().all(), outlet)
    values, across = np.zeros(matrix.shape[0]), space.unit_points[space.on(0, 0), 1]
    values[space.on(0, 0)] = 4 * speed * across * (1 - across) * plant.factor("boundary-value")
    found = solved(matrix, 0 * values, np.concatenate([held, held + count]), values, plant)
    velocity = plant.spoil(found[: 2 * count].reshape(2, -1).T, space.mesh.points, random)
    at_nodes = np.zeros(count)
    linear = np.array([pressure.elem.lbasis(space.basis.elem.doflocs.T, i)[0] for i in range(pressure.Nbfun)])
    at_nodes[space.basis.element_dofs] = linear.T @ found[2 * count :][pressure.element_dofs]
    stored = mesh_files(space.mesh, box, traits, [{"U": box.in_file_order(velocity), "p": at_nodes}])
    y = box.unit_coordinate(1, stored=True)
    inlet = box.in_file_order([f"4*{speed}*{y}*(1 - {y})", "0"]).tolist()
    keys = {
        "physics": "incompressible-flow",
        "parameters": {"nu": nu},
        "units": {"U": "m/s", "p": "m2/s2", **box.units},
        "bc": {box.face(0, "min"): {"U": inlet}, box.face(1, "min"): {"U": [0, 0]}},
    }
    # The velocity of a creeping flow does not depend on its viscosity, but the pressure does.
    both = np.concatenate(
        [velocity.ravel() / speed, at_nodes * box.sides[1] ** 2 / (8 * nu * speed * box.sides[0])]
    )
    return Solved(both, checker(stored, **keys))


def _walls(space: Space) -> Array:
    mesh = space.basis.mesh
    side = space.box.sides[0]
    return np.asarray(
        space.basis.get_dofs(mesh.facets_satisfying(lambda x: x[0] < side * (1 - 1e-9), True)).all()
    )


FAMILIES = (
    Family(
        "fem-heat",
        heat,
        MESHES
        | {
            "material": ("uniform", "graded", "inclusion"),
            "source": ("none", "uniform", "varying"),
            "temperature": ("K", "degC"),
            "typed": (False, False, True),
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
        0.3,
    ),
    Family(
        "fem-cooling",
        cooling,
        MESHES | {"element": tuple(KINDS)[:8], "theta": (0.5, 1.0), "steps a frame": (1, 5, 20)},
        ("coefficient", "initial-value", "clock", *FIELD_FAULTS),
        0.08,
    ),
    Family(
        "fem-elasticity",
        elasticity,
        MESHES
        | {
            "element": tuple(KINDS)[2:],
            "poisson": (0.0, 0.3, 0.45),
            "plane stress": (False, True),
            "reduced": (False, True),
        },
        ("coefficient", "load", "unconverged", "undeclared-boundary", *FIELD_FAULTS),
        0.12,
    ),
    Family(
        "fem-channel",
        channel,
        MESHES | {"element": ("triangle6", "quad9"), "fineness": (1.0, 1.4, 2.0)},
        ("coefficient", "boundary-value", "compressible", *FIELD_FAULTS),
        0.08,
    ),
)
