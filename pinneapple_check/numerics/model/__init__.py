"""The calculus on a callable: finite differences and sampling, all inside its domain."""

from pinneapple_check.numerics.model.backend import ModelCalculus

__all__ = ["ModelCalculus"]
