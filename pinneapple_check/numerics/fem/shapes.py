"""Reference cells with their nodes in VTK's order. Shape functions and quadrature are scikit-fem's."""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class ReferenceCell(NamedTuple):
    """A reference domain: a product of simplices, such as a triangle times a line for the wedge."""

    simplices: tuple[int, ...]
    corners: str
    """The coordinates of each vertex, a digit to an axis."""
    middles: str
    """The vertices between which each further node lies."""
    sides: str
    """The vertices of each side, in order around it."""
    elements: dict[int, str]
    """scikit-fem's element for each number of nodes, where it has one."""


FAMILIES = {
    "line": ReferenceCell((1,), "0 1", "01", "0 1", {2: "LineP1", 3: "LineP2"}),
    "triangle": ReferenceCell((2,), "00 10 01", "01 12 02", "01 12 20", {3: "TriP1", 6: "TriP2"}),
    "quad": ReferenceCell(
        (1, 1), "00 10 11 01", "01 12 23 03 0123", "01 12 23 30", {4: "Quad1", 8: "QuadS2", 9: "Quad2"}
    ),
    "tetra": ReferenceCell(
        (3,), "000 100 010 001", "01 12 02 03 13 23", "021 013 123 203", {4: "TetP1", 10: "TetP2"}
    ),
    "hexahedron": ReferenceCell(
        (1, 1, 1),
        "000 100 110 010 001 101 111 011",
        "01 12 23 03 45 56 67 47 04 15 26 37 0347 1256 0145 2367 0123 4567 01234567",
        "0473 1265 0154 3762 0321 4567",
        {8: "Hex1", 20: "HexS2", 27: "Hex2"},
    ),
    "wedge": ReferenceCell(
        (2, 1),
        "000 100 010 001 101 011",
        "01 12 02 34 45 35 03 14 25 0134 1245 0235",
        "021 345 0143 1254 2035",
        {6: "Wedge1", 15: "", 18: ""},
    ),
}


class QuadratureRule(NamedTuple):
    """Shape functions at some points of the reference cell."""

    places: Array
    """`(points, reference axes)`"""
    weights: Array
    """`(points, 1)`"""
    values: Array
    """`(points, nodes)`"""
    slopes: Array
    """`(reference axes, points, nodes)`, with one point where they are the same everywhere."""


class Shape:
    """One kind of element. Get it from `shape_of`, which keeps one of each."""

    def __init__(self, family: str, size: int) -> None:
        self.family, self.size = family, size
        self.simplices = FAMILIES[family].simplices
        self.dimension = sum(self.simplices)
        self.corners = np.array(_digits(FAMILIES[family].corners), dtype=float)
        self.degree = 1 if size == len(self.corners) else 2
        self.sides = _digits(FAMILIES[family].sides)
        self.between = [[vertex] for vertex in range(len(self.corners))]
        self.between = (self.between + _digits(FAMILIES[family].middles))[:size]
        self.nodes = np.array([self.corners[among].mean(axis=0) for among in self.between])

    def side_nodes(self, side: int) -> list[int]:
        return [node for node, among in enumerate(self.between) if set(among) <= set(self.sides[side])]

    def at(self, places: Array, weights: Array | None = None) -> QuadratureRule:
        """The shape functions at `(points, reference axes)`."""
        element, order = self._element
        values, slopes = zip(*(element.lbasis(places.T.copy(), node) for node in order), strict=True)
        derivatives = np.stack([np.broadcast_to(slope, places.T.shape) for slope in slopes], axis=-1)
        if self.size == self.dimension + 1:
            derivatives = derivatives[:, :1]
        weights = np.ones(len(places)) if weights is None else weights
        return QuadratureRule(places, weights[:, None], np.stack(values, axis=-1), derivatives)

    def gauss(self, quadrature_offset: int = 0) -> QuadratureRule:
        """A rule that integrates the product of two shape functions exactly.

        It has `quadrature_offset` more points on each axis: structural codes take one fewer, against locking.
        """
        return self.of_orders((max(2 * (self.degree + quadrature_offset), 1),) * len(self.simplices))

    def of_orders(self, orders: tuple[int, ...]) -> QuadratureRule:
        """A rule of these orders along each simplex."""
        return self.at(*_product_rule(self.simplices, orders))

    @property
    def linear(self) -> Shape:
        return shape_of(self.family, len(self.corners))

    def to_vertices(self, rule: QuadratureRule) -> Array:
        """The matrix that extrapolates from a rule's points, by least squares."""
        return np.linalg.pinv(self.linear.at(rule.places).values)

    def side_gauss(self, side: int, order: int = 0) -> tuple[QuadratureRule, Array]:
        """A rule on one side, and the side's outward normal, scaled so that the weights give its area."""
        corners = self.corners[self.sides[side]]
        outward = corners.mean(axis=0) - self.corners.mean(axis=0)
        if self.dimension == 1:
            return self.at(corners), np.sign(outward)
        edges = (corners[[1, -1]] - corners[0])[: self.dimension - 1]
        simplices = (1, 1) if len(corners) == 4 else (len(edges),)
        places, weights = _product_rule(simplices, (order or 2 * self.degree,) * len(simplices))
        normal = np.cross(*edges) if self.dimension == 3 else edges[0, ::-1] * [1, -1]
        return self.at(corners[0] + places @ edges, weights), normal * np.sign(normal @ outward)

    def excess(self, places: Array) -> Array:
        """How far each of `(points, reference axes)` lies outside the cell: not above zero inside."""
        sums = np.add.reduceat(places, np.cumsum((0, *self.simplices[:-1])), axis=1)
        return np.asarray(np.maximum(-places.min(axis=1), sums.max(axis=1) - 1))

    @cached_property
    def _element(self) -> tuple[Any, Array]:
        import skfem

        name = FAMILIES[self.family].elements[self.size]
        element = getattr(skfem, "Element" + name)() if name else _QuadraticWedge(self.nodes)
        distances = np.abs(self.nodes[:, None] - element.doflocs[None]).sum(axis=-1)
        return element, distances.argmin(axis=1)


class _QuadraticWedge:
    """The polynomials that are 1 at one node and 0 at the others, in the form of scikit-fem's elements."""

    def __init__(self, nodes: Array) -> None:
        self.doflocs = nodes
        powers = [(x, y, z) for z in range(3) for x in range(3) for y in range(3 - x)]
        self.powers = np.array([each for each in powers if len(nodes) == 18 or sum(each) < 4])
        self.coefficients = np.linalg.inv((nodes[:, None] ** self.powers).prod(axis=2))

    def lbasis(self, places: Array, node: int) -> tuple[Array, Array]:
        def polynomial(powers: Array, factors: Array | int) -> Array:
            monomials = (places.T[:, None] ** np.maximum(powers, 0)).prod(axis=2)
            return np.asarray(monomials @ (factors * self.coefficients[:, node]))

        slopes = [polynomial(self.powers - step, self.powers @ step) for step in np.eye(3, dtype=int)]
        return polynomial(self.powers, 1), np.array(slopes)


@cache
def shape_of(family: str, size: int) -> Shape:
    return Shape(family, size)


def invert(shape: Shape, corners: Array) -> Array:
    """Where each cell's map gives the origin: Gauss-Newton, so a surface in space is searched too."""
    places = np.tile(shape.corners.mean(axis=0), (len(corners), 1))
    moving = np.arange(len(corners))
    for _ in range(1 if shape.size == shape.dimension + 1 else 8):
        if not len(moving):
            break
        rule, around = shape.at(places[moving]), corners[moving]
        tangents = rule.slopes.transpose(1, 0, 2) @ around
        metric = tangents @ tangents.transpose(0, 2, 1)
        metric = metric * (1 + 1e-14 * np.eye(shape.dimension)) + 1e-300 * np.eye(shape.dimension)
        miss = tangents @ (rule.values[:, None] @ around).transpose(0, 2, 1)
        step = np.linalg.solve(metric, miss)[..., 0]
        places[moving] = np.clip(places[moving] - step, -1, 2)
        moving = moving[np.abs(step).max(axis=1) > 1e-7]
    return places


def _digits(text: str) -> list[list[int]]:
    return [[int(digit) for digit in word] for word in text.split()]


@cache
def _product_rule(simplices: tuple[int, ...], orders: tuple[int, ...]) -> tuple[Array, Array]:
    places, weights = np.zeros((1, 0)), np.ones(1)
    for dimension, order in zip(simplices, orders, strict=True):
        factor, factor_weights = _simplex_rule(dimension, order)
        places = np.hstack([np.repeat(places, len(factor), axis=0), np.tile(factor, (len(places), 1))])
        weights = np.outer(weights, factor_weights).ravel()
    return places, weights


def _simplex_rule(dimension: int, order: int) -> tuple[Array, Array]:
    from skfem import quadrature

    if order == 1:  # scikit-fem has no one-point rules
        return np.full((1, dimension), 1 / (dimension + 1)), np.array([1 / (1, 2, 6)[dimension - 1]])
    rule = (quadrature.get_quadrature_line, quadrature.get_quadrature_tri, quadrature.get_quadrature_tet)
    places, weights = rule[dimension - 1](order)
    return places.T, weights
