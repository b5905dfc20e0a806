"""The elements of a structural solver, node by node: their forces, their stiffness and their stresses."""
