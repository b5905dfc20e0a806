"""The calculus on finite elements: weak forms in the space of the stored element."""

from pinneapple_check.numerics.fem.backend import ElementCalculus

__all__ = ["ElementCalculus"]
