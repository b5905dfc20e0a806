"""Terms in flux form on a block of a grid.

Each derivative is a difference across half a cell to either side, so `dx(k*dx(T))` is the finite-volume
stencil and any nesting follows from it. Arrays may have a leading axis of samples.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.numerics.grid.axes import GridAxis
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import Equation, Term, Variable, evaluate, order, variables

Depth = tuple[int, ...]
"""By how many half cells a region exceeds the block's core along each axis. An odd one lies on faces."""
ONE_SIDED = ("before", "after")


class FaceScheme(NamedTuple):
    """Choices that solvers make differently, and that matter at any resolution near a jump or a layer."""

    mean: str = "harmonic"
    """Of a diffusivity on a face: "harmonic", "arithmetic", "exact" for a formula, or its value "before" or
    "after" the face, which is exact where a stored one changes on a node."""
    upwind: float = 0.0
    """Zero for central differences; else the sign with which convection enters the equation."""
    midway: bool = False
    """Convection carries the plain mean of two cells, however unequal they are."""

    def __str__(self) -> str:
        means = {"arithmetic": "arithmetic means on faces", "exact": "coefficients taken on faces"}
        means |= dict.fromkeys(ONE_SIDED, f"coefficients taken {self.mean} each face")
        return " and ".join(
            filter(
                None,
                (
                    means.get(self.mean),
                    "upwind convection" if self.upwind else "",
                    "plain means on faces" * self.midway,
                ),
            )
        )


def schemes(equation: Equation) -> Iterator[FaceScheme]:
    """Those that differ for this equation, the most usual first."""
    varying = [
        term.coefficient for term in equation.terms if term.kind == "diffusion" and term.coefficient.names
    ]
    means = ["harmonic", "arithmetic", "exact"] if varying else ["harmonic"]
    means += ONE_SIDED if variables(*varying) else ()
    signs = [0.0]
    if any(term.kind == "convection" for term in equation.terms):
        senses = (
            np.sign(term.factor.value) * (1 if term.kind == "storage" else -1)
            for term in equation.terms
            if term.kind in ("storage", "diffusion") and isinstance(term.factor, Number)
        )
        signs.append(float(next(senses, 1.0)))
    yield from (FaceScheme(mean, sign) for sign, mean in product(signs, means))
    yield from [FaceScheme(midway=True)] * (len(signs) > 1)


def reach(equation: Equation, axis: str) -> int:
    """How many points to either side the stencils of an equation use."""
    return max((order(term.expression, axis) + 1) // 2 for term in equation.terms)


class GridBlock:
    """`values` start at the index `origin`, and hold the `core` with enough points around it.

    With a `stride` of two, differences span two cells, as they would on a grid half as fine.
    """

    def __init__(
        self,
        axes: Sequence[GridAxis],
        core: Sequence[range],
        origin: Sequence[int],
        values: Mapping[Variable, Array],
        time: Array | float | None,
        stride: int = 1,
    ) -> None:
        self.axes, self.core, self.origin = axes, core, origin
        self.values, self.time, self.stride = values, time, stride
        self.index = {axis.name: i for i, axis in enumerate(axes)}
        self.rank = max(map(np.ndim, values.values()))
        self.centre: Depth = (0,) * len(axes)

    def term(self, term: Term, scheme: FaceScheme) -> Any:
        """Without its factor, and without any derivative in time."""
        if term.axis not in self.index:
            return self.at(term.flux, self.centre)
        i = self.index[term.axis]
        faces = self.flux(term, scheme)
        if scheme.upwind and term.kind == "convection" and term.factor.names:
            slopes = self.at(Call(f"d{term.axis}", (term.flux,)), _deeper(self.centre, i))
            return np.where(scheme.upwind * self.at(term.factor, self.centre) > 0, *self.sides(slopes, i))
        return self.difference(faces, i, 0)

    def flux(self, term: Term, scheme: FaceScheme) -> Any:
        """On the faces of the core's cells along the term's axis."""
        assert term.axis
        i = self.index[term.axis]
        faces = _deeper(self.centre, i)
        nodes = _deeper(faces, i)
        if term.kind == "diffusion" and term.coefficient.names and scheme.mean != "exact":
            assert term.of
            slope, own = self.at(Call(f"d{term.axis}", (term.of,)), faces), self.at(term.coefficient, nodes)
            if scheme.mean in ONE_SIDED:
                return self.sides(own, i)[ONE_SIDED.index(scheme.mean)] * slope
            if scheme.mean == "arithmetic":
                return self.between(own, i, 1) * slope
            return slope / self.between(np.divide(1.0, own), i, 1, resistance=True)
        if scheme.midway and term.kind == "convection" and term.of:
            return self.at(term.coefficient, faces) * sum(self.sides(self.at(term.of, nodes), i)) / 2
        if scheme.upwind and term.kind == "convection" and isinstance(term.factor, Number):
            assert term.of
            speed = self.at(term.coefficient, faces)
            forward = scheme.upwind * term.factor.value * speed > 0
            return speed * np.where(forward, *self.sides(self.at(term.of, nodes), i))
        if (
            not order(term.flux) and len(variables(term.flux)) == 1
        ):  # as solvers take the flux f(u) of a shock
            return self.between(self.at(term.flux, nodes), i, 1)
        return self.at(term.flux, faces)

    def at(self, node: Expression, depth: Depth) -> Any:
        def derivative(axis: str, of: Expression) -> Any:
            i = self.index[axis]
            return self.difference(self.at(of, _deeper(depth, i)), i, depth[i])

        return evaluate(node, lambda leaf: self.leaf(leaf, depth), derivative)

    def leaf(self, leaf: Name, depth: Depth) -> Any:
        if not isinstance(leaf, Variable):
            return (
                self.time
                if leaf.name == "t"
                else self.line(self.index[leaf.name], depth[self.index[leaf.name]])
            )
        spans = (self.span(i, d + d % 2) for i, d in enumerate(depth))
        region: list[Any] = [slice(s.start - o, s.stop - o) for s, o in zip(spans, self.origin, strict=True)]
        values = self.values[leaf][(..., *region)]
        for i, d in enumerate(depth):
            if d % 2:
                values = self.between(values, i, d)
        return values

    def span(self, i: int, depth: int) -> slice:
        margin = depth * self.stride // 2
        return slice(self.core[i].start - margin, self.core[i].stop + margin)

    def line(self, i: int, depth: int) -> Array:
        """The coordinate along an axis, shaped to broadcast."""
        axis, nodes = self.axes[i], self.span(i, depth + depth % 2)
        line = axis.positions[nodes]
        if depth % 2:
            line = (
                axis.edges[nodes.start + 1 : nodes.stop] if self.stride == 1 else (line[2:] + line[:-2]) / 2
            )
        return self.along(line, i)

    def along(self, line: Array, i: int) -> Array:
        return line.reshape((1,) * (self.rank - len(self.axes) + i) + (-1,) + (1,) * (len(self.axes) - i - 1))

    def sides(self, values: Any, i: int) -> tuple[Any, Any]:
        """The values before and after each place of the next smaller region."""
        rest = (slice(None),) * (len(self.axes) - i - 1)
        if np.ndim(values) == 0 or values.shape[i - len(self.axes)] == 1:
            return values, values
        return values[(..., slice(-self.stride), *rest)], values[(..., slice(self.stride, None), *rest)]

    def difference(self, values: Any, i: int, depth: int) -> Any:
        (before, after), (start, end) = self.sides(values, i), self.sides(self.line(i, depth + 1), i)
        steps, inverse = after - before, 1 / (end - start)
        if np.shape(steps)[i - len(self.axes) :][:1] != (inverse.size,) or steps.dtype != inverse.dtype:
            return steps * inverse
        steps *= inverse  # a second array of this size would cost as much as the sums
        return steps

    def between(self, values: Any, i: int, depth: int, resistance: bool = False) -> Any:
        """From nodes to the faces at an odd `depth`. Resistances add up by the length of each half."""
        (before, after), (start, end) = self.sides(values, i), self.sides(self.line(i, depth + 1), i)
        share = (self.line(i, depth) - start) / (end - start)
        return (share * before + (1 - share) * after) if resistance else (before + share * (after - before))


def _deeper(depth: Depth, i: int) -> Depth:
    return (*depth[:i], depth[i] + 1, *depth[i + 1 :])
