"""A solid as its solver saw it: elements, materials, supports and loads, with the fields that it stored.

Stresses and strains are in VTK's order, xx yy zz xy yz xz, with engineering shear strains. Conduction has
the same form: one unknown to a node, its gradient as the strain, and minus the heat flux as the stress.
A degree of freedom is `node * size + component`, along the node's own axes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.records import Location

Array = NDArray[Any]
Property = Callable[[Array, Array], Array]
"""Of some rows of a part, at temperatures `(cells, points)`. Leading axes that do not vary may be missing."""
PAIRS = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])
"""The place of each entry of a symmetric tensor."""


class Entry(NamedTuple):
    """Something in the input, as a message names it."""

    name: str
    location: Location | None = None


class Omission(NamedTuple):
    """An entry that the checker cannot reproduce."""

    entry: Entry
    effect: Literal["local", "plastic", "material", "unknown"]
    """It acts on the `loose` nodes only; it lets the body flow at constant volume; it changes in some other
    way how the body deforms, and no load; or anything."""


class Formulation(NamedTuple):
    orders: tuple[int, ...]
    """Of the quadrature along each simplex of the reference cell."""
    side_order: int
    enrichment: Literal["", "incompatible", "hourglass"] = ""
    temperature: Literal["nodal", "mean", "linear"] = "nodal"
    """How it varies within an element, for the material."""
    hourglass: float = 5e-4
    """The share of the modulus in Flanagan and Belytschko's stiffness."""


class Material(NamedTuple):
    entry: Entry
    tangent: Property | None
    """Hooke's matrix or the conductivity, if the material has one."""
    expansion: Property | None = None
    """The thermal strain."""
    density: Property | None = None
    axes: Callable[[Array], Array] | None = None
    """At some places: the material's own directions, as columns."""
    capacity: Property | None = None
    """The heat that a volume stores for each degree."""
    hardening: Array | None = None
    """Rows of the yield stress and the plastic strain. There are none if it flows by another law."""


class Part(NamedTuple):
    """Elements of one kind and one material."""

    family: str
    nodes: Array
    formulation: Formulation
    material: Material
    kind: Literal["solid", "plane-stress", "layer", "plane-strain", "axisymmetric", "shell", "beam"] = "solid"
    """An axisymmetric part turns about y. A layer is in plane stress as one layer of bricks is: the third
    unknown of a node is how far its faces move apart from their middle."""
    section: float = 1.0
    """The thickness or, of a beam, the area."""
    prestress: Array | None = None
    prestrain: Array | None = None
    """`(cells, points, 6)`"""
    cells: Array | None = None
    """The place of each element in a cell field."""


class Load(NamedTuple):
    """
    | kind | `rows` | columns of `values` |
    |---|---|---|
    | nodal | degrees of freedom | the force or heat flow |
    | pressure | elements, on their `side` or on a shell's face | the pressure |
    | traction | the same | the traction, or the heat flux into the body |
    | film, radiation | the same | the ambient; the film coefficient, or emissivity times Stefan's constant |
    | body | elements | the force or the heat by volume |
    | storage | elements | one over the time step; then the temperatures of their nodes before it |
    | gravity, spin | elements | the acceleration; or the squared speed, a point and the axis |
    """

    kind: Literal["nodal", "pressure", "traction", "film", "radiation", "body", "storage", "gravity", "spin"]
    entry: Entry
    rows: Array
    values: Array
    part: int = 0
    side: int | None = None


class Support(NamedTuple):
    entry: Entry
    dofs: Array
    values: Array
    """NaN where the stored value is the one to hold."""


class Links(NamedTuple):
    """Homogeneous linear constraints, term by term. The first term of each is the dependent one."""

    entry: Entry
    equations: Array
    """Ascending from 0."""
    dofs: Array
    factors: Array


class Transient(NamedTuple):
    """The increments of backward Euler's rule that lead up to a frame."""

    start: Array
    times: Sequence[float]
    """Of the end of each, counted from the start."""
    pose: Callable[[float], Structure]


@dataclass(eq=False)
class Structure:
    name: str
    """Of the unknown field."""
    points: Array
    """`(nodes, 3)`"""
    parts: Sequence[Part]
    values: Array
    """`(nodes, size)`, and NaN where none is stored."""
    rounding: Array
    """The most that each of the `values` is off by."""
    loose: Array
    """Marks the nodes on which unknown forces may act."""
    supports: Sequence[Support] = ()
    links: Sequence[Links] = ()
    loads: Sequence[Load] = ()
    omissions: Sequence[Omission] = ()
    turned: tuple[Array, Array] | None = None
    """The nodes that have axes of their own, and those as columns."""
    temperatures: tuple[Array, Array] | None = None
    """Of a solid's nodes: where it has no thermal strain, and now."""
    absolute_zero: float = 0.0
    finite: bool = False
    """Deflections are large: strains are Green's, stresses Cauchy's, and loads follow the body."""
    is_first_loading: bool = False
    """The loads have only grown, all in step."""
    stress: tuple[str, str, Array] | None = None
    """The stored stress: its name, "points" or "cells", and its values. NaN marks what is not stored."""
    forces: tuple[str, Array] | None = None
    """The stored nodal forces. Some solvers give reactions only, and others the loads too."""
    step: str = ""
    """Its name, if there are several."""
    pivots: Sequence[int] = ()
    """The nodes whose degrees are the rotations of a rigid body."""
    transient: Transient | None = None
    roughness: float = 0.0
    """The share by which a material may vary within an element, where each is given its mean."""
    is_compressible: bool = True
    """Otherwise its solver may have had a pressure of its own."""
    axes: tuple[str, ...] = AXES
    length: float = 1.0
    """The file's own names of the axes, and its unit of length."""

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    def place(self, node: int) -> dict[str, float]:
        """In the file's own axes and unit."""
        return dict(zip(self.axes, (self.points[node] / self.length).tolist(), strict=False))

    @property
    def is_linear(self) -> bool:
        """Whether its elements' forces follow from the stored field."""
        return not self.finite and all(each.effect == "local" for each in self.omissions)


@dataclass(eq=False)
class StepFrame(Frame):
    """A frame whose solver's input lies beside it."""

    pose: Callable[[Mapping[str, Field]], Structure | Omission] | None = None

    @cached_property
    def structure(self) -> Structure | Omission | None:
        return self.pose(self.fields) if self.pose else None


def isotropic(modulus: Any, poisson: Any) -> Array:
    modulus, poisson = (np.asarray(each, float)[..., None, None] for each in (modulus, poisson))
    shear, normal = modulus / (2 * (1 + poisson)), np.array([1.0, 1, 1, 0, 0, 0])
    return np.asarray(
        shear * (np.diag(1 + normal) + 2 * poisson / (1 - 2 * poisson) * np.outer(normal, normal))
    )
