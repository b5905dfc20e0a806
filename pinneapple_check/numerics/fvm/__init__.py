"""Finite volumes on any polyhedra: OpenFOAM cases, and cell data on other meshes.

Vectors are `(3, n)` and fields `(components, n)`. Fields are differenced across a face in double
precision. What follows works on those differences, for which single precision is ample.
"""

from pinneapple_check.numerics.fvm.backend import VolumeCalculus

__all__ = ["VolumeCalculus"]
