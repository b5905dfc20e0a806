"""The calculus on scattered points."""

from pinneapple_check.calculus.cloud.backend import CloudCalculus

__all__ = ["CloudCalculus"]
