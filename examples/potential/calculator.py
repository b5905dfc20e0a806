"""Any ASE calculator as a model. `python calculator.py` writes the clusters."""

import numpy as np
from ase import Atoms
from ase.calculators.emt import EMT
from ase.cluster import Icosahedron

CALCULATOR = EMT()  # or a learned potential's calculator


def predict(pos):
    atoms = Atoms(f"Cu{len(pos)}", positions=pos, calculator=CALCULATOR)
    return {"E": atoms.get_potential_energy(), "F": atoms.get_forces()}


if __name__ == "__main__":
    random, whole = np.random.default_rng(0), Icosahedron("Cu", 2).positions
    sizes = [4, 5, 6, 7] * 3
    np.savez("clusters.npz", **{f"pos_{i}": random.normal(whole[:n], 0.1) for i, n in enumerate(sizes)})
