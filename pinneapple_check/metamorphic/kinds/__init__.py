"""The kinds of relation. A new one is a class here, and a line in `spec.KINDS` with its keys."""

from pinneapple_check.metamorphic.kinds.base import Relation, relation_from, relations_from_spec
from pinneapple_check.metamorphic.kinds.cycles import Idempotence, Identity, Permutation, RoundTrip
from pinneapple_check.metamorphic.kinds.derivative import Derivative
from pinneapple_check.metamorphic.kinds.points import Reordering, RigidMotion
from pinneapple_check.metamorphic.kinds.steps import Continuity, Monotonicity
from pinneapple_check.metamorphic.kinds.transforms import (
    DimensionalConsistency,
    Holds,
    Invariance,
    ResolutionConsistency,
    Similarity,
    Superposition,
    Symmetry,
)

__all__ = [
    "Continuity",
    "Derivative",
    "DimensionalConsistency",
    "Holds",
    "Idempotence",
    "Identity",
    "Invariance",
    "Monotonicity",
    "Permutation",
    "Relation",
    "Reordering",
    "ResolutionConsistency",
    "RigidMotion",
    "RoundTrip",
    "Similarity",
    "Superposition",
    "Symmetry",
    "relation_from",
    "relations_from_spec",
]
