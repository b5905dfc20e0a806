"""Metamorphic relations: what must hold between a model's answers, and the search for where it does not."""

from typing import TYPE_CHECKING

from pinneapple_check.lazy import lazy_exports

if TYPE_CHECKING:
    from pinneapple_check.metamorphic.checking import check_relations as check_relations
    from pinneapple_check.metamorphic.domain import Domain as Domain
    from pinneapple_check.metamorphic.domain import box_sampler as box_sampler
    from pinneapple_check.metamorphic.fields import reflect_field as reflect_field
    from pinneapple_check.metamorphic.fields import rotate_field as rotate_field
    from pinneapple_check.metamorphic.kinds import *  # noqa: F403

# Every run imports `spec` through this package, so the rest is loaded on first use.
__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "checking": "check_relations",
        "domain": "Domain box_sampler",
        "fields": "reflect_field rotate_field",
        "kinds": "Continuity DimensionalConsistency Holds Idempotence Identity Invariance Monotonicity "
        "Permutation Relation ResolutionConsistency RoundTrip Similarity Superposition Symmetry "
        "Derivative Reordering RigidMotion relations_from_spec",
    },
)
