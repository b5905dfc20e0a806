"""Solve a heated plate with a slot, once rightly and once with the wrong steel."""

from pathlib import Path

import meshio
import numpy as np
import skfem
from skfem.models.poisson import laplace, unit_load

HEATING = 4e5  # W/m3


def solve(name: str, conductivity: float) -> None:
    mesh = skfem.MeshTri.init_tensor(np.linspace(0, 0.2, 25), np.linspace(0, 0.1, 13))
    slot = mesh.elements_satisfying(lambda x: (abs(x[0] - 0.1) < 0.025) & (abs(x[1] - 0.05) < 0.016))
    mesh = mesh.remove_elements(slot)
    basis = skfem.Basis(mesh, skfem.ElementTriP1())
    x = mesh.p[0]
    ends = np.flatnonzero((x == x.min()) | (x == x.max()))
    held = np.where(x == x.max(), 340.0, 300.0)
    system = conductivity * laplace.assemble(basis), HEATING * unit_load.assemble(basis)
    temperature = skfem.solve(*skfem.condense(*system, x=held, D=ends))
    points = np.column_stack([mesh.p.T, 0 * x])
    meshio.write(
        Path(__file__).with_name(name), meshio.Mesh(points, [("triangle", mesh.t.T)], {"T": temperature})
    )


if __name__ == "__main__":
    solve("plate.vtu", conductivity=45)
    solve("faulty.vtu", conductivity=30)
