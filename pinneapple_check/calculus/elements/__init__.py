"""The calculus on finite elements: weak forms in the space of the stored element."""

from pinneapple_check.calculus.elements.backend import ElementCalculus

__all__ = ["ElementCalculus"]
