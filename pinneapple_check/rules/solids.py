"""PC306 and PC756: what a structural solver stored beside its field, and how its elements behave."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pinneapple_check.records import Check
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import for_each_structure

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget


@rule(
    "PC306",
    "inconsistent-fields",
    on=["result"],
    tolerances=["consistency"],
    per_sample=True,
    claim=claims.RuleClaim(
        claims.SOLUTION, "Its stored stresses and fluxes follow from its fields", item="physics"
    ),
    names_cure=True,
)
def inconsistent_fields(target: ResultTarget) -> Iterator[Check]:
    """A stored stress, flux or reaction contradicts the field that it derives from.

    Detects: A wrong modulus or conductivity with no load declared, shear components in another order, and
    fields from different runs. The measure is the norm of the stored values less those that the field and
    the material give, over the norm of the larger. The finding names a common factor, or the order that fits.

    Assumes: `elasticity` or `heat` on elements, or a solver's deck. A stress is called `S`, `stress` or
    `sigma`, with components xx, yy, zz, xy, yz, xz; a heat flux `flux`, `HFL` or `q`; nodal forces `RF` or
    `RFL`. Where lengths have a unit other than SI, so must these.

    Cannot see: A wrong load, and a misfit that another way of taking stresses to the nodes could explain. A
    changed yield stress, except in a deck's first step. Of other materials that are not linear, only whether
    the stress does the work of the nodal forces.

    Method: Stresses are worked out at the Gauss points of each usual element, and extrapolated or averaged
    to the nodes; the nearest counts, and their spread is the uncertainty. Large deflections use Green's
    strain and Cauchy's stress. Plastic flow keeps the volume, so the mean stress follows Hooke's law; under a
    first loading the rest follows from Hencky's theory. A large mesh is sampled at 1,500 nodes and its most
    loaded ones.

    Fix: Compare the material with the solver's input, or write the components in VTK's order.
    """
    return for_each_structure(target, lambda each: each.consistency.checks(target.tolerance("consistency")))


@rule(
    "PC756",
    "locking-or-hourglass",
    on=["result"],
    severity="warning",
    critical=True,
    tolerances=["locking"],
    claim=claims.RESOLVED,
    names_cure=True,
)
def locking_or_hourglass(target: ResultTarget) -> Iterator[Check]:
    """The elements are far too stiff, or deform without energy.

    Detects: Shear locking of linear tetrahedra, triangles and fully integrated bricks in bending, and
    hourglassing of reduced bricks. Either solves its own equations exactly. The measure is the strain energy
    by full over that by reduced integration: near 1 on an adequate mesh, and in locking about the factor by
    which the body is too stiff. Over half of the limit it is `not_run`, which also withholds APPROVED.

    Assumes: Linear `elasticity`, or a solver's deck. Elements with incompatible modes are left out, if the
    deck or the stored stress shows them.

    Cannot see: Without a deck, a body with `nu` over 0.45.

    Method: Hooke's law on the stored displacement, at both sets of Gauss points. Tetrahedra and triangles
    are reduced to the mean strain round each node.

    Fix: Use quadratic elements, or those with incompatible modes, or make them shorter where the body bends.
    """
    return for_each_structure(target, lambda each: each.locking(target.tolerance("locking")))
