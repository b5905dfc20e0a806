"""The calculus on tensor-product grids, a slab at a time."""

from pinneapple_check.numerics.grid.backend import GridCalculus

__all__ = ["GridCalculus"]
