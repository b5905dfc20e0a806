"""The calculus on scattered points."""

from pinneapple_check.numerics.cloud.backend import CloudCalculus

__all__ = ["CloudCalculus"]
