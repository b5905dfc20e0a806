"""Derivatives and integrals of fields on a grid, a mesh or a cloud, or from a model."""
