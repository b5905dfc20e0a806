"""Equations as scalar terms: their records, their algebra, and their expansion from vectors."""

from pinneapple_check.numerics.terms.equation import (
    DERIVATIVES,
    ONE,
    ZERO,
    Equation,
    Kind,
    Term,
    Variable,
    axis_of,
    evaluate,
    materials,
    order,
    variables,
)

__all__ = [
    "DERIVATIVES",
    "ONE",
    "ZERO",
    "Equation",
    "Kind",
    "Term",
    "Variable",
    "axis_of",
    "evaluate",
    "materials",
    "order",
    "variables",
]
