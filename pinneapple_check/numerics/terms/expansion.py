"""From an equation in vectors and tensors to scalar terms, one for each component and axis.

`grad(U)[i][j]` is d(U_j)/d(x_i). `div` and `dot` contract the first index of what follows them, so
`dot(U, grad(U))` is convection. A product of two vectors is their outer product.

In a body of revolution, tensors also have components round it, of which only the diagonal ones are not zero.
The equation is multiplied by the radius, or a sphere's by its square, which leaves a divergence one in the
stored coordinates. So no back end need know of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product as pairs
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.expressions import Call, Expression, ExpressionError, Name, Number
from pinneapple_check.numerics.terms.algebra import addends, degree, factors, product, simplify, total
from pinneapple_check.numerics.terms.equation import (
    ONE,
    ZERO,
    Kind,
    Radius,
    Term,
    Variable,
    axis_of,
    order,
    variables,
)

MAX_ORDER = 4
MAX_TERMS = 500
MAX_LABEL = 50

Value = Expression | Sequence[Expression]
"""A scalar, or a vector with one component for each axis."""
Tensor = NDArray[Any]
"""Of expressions."""


def expand(
    tree: Expression,
    meaning: Callable[[str], Value],
    axes: Sequence[str],
    lengths: Mapping[str, float] = {},
    parameters: Sequence[str] = (),
    radius: Radius | None = None,
    whole_fluxes: bool = False,
) -> tuple[Term, ...]:
    """The terms of `tree = 0`.

    `meaning` gives each name in SI, `axes` are the spatial ones in the order of vector components,
    `lengths` are the SI sizes of their units, and `parameters` are the names whose `powers` to record.
    With `whole_fluxes`, all that is under one derivative stays one term, as a stress with its thermal part.
    """
    tensors = _Tensors(meaning, axes, radius)
    terms, rows = [], tensors.of(tree)
    for row, scalar in enumerate((rows[: len(axes)] if radius and rows.ndim else rows).flat):
        if order(scalar) > MAX_ORDER:
            raise ExpressionError(f"derivatives nest {MAX_ORDER} deep at most: store one as a field")
        for part in map(tensors.weighted, _split(scalar, whole_fluxes)):
            if term := _term(part, row, tensors, lengths):
                powers = {
                    name: power
                    for name in parameters
                    if (power := degree(part.substitute(tensors.hoops), name))
                }
                terms.append(term._replace(powers=powers))
    # In dt(u) + c*dx(u), a mere number carries the row's own unknown.
    own = {(term.row, term.of) for term in terms if term.kind in ("storage", "diffusion")}
    return tuple(
        t._replace(kind="convection") if t.kind == "gradient" and (t.row, t.of) in own else t for t in terms
    )


def components(tree: Expression, meaning: Callable[[str], Value], axes: Sequence[str]) -> list[Expression]:
    """An expression as scalars, with each name replaced by its meaning."""
    tensors = _Tensors(meaning, axes)
    return [simplify(scalar.substitute(tensors.scalars)) for scalar in tensors.of(tree).flat]


def _each(function: Callable[..., Expression], *tensors: Any) -> Tensor:
    return np.asarray(np.frompyfunc(function, len(tensors), 1)(*tensors), dtype=object)


def _apply(function: str, *tensors: Tensor) -> Tensor:
    return _each(lambda *arguments: Call(function, arguments), *tensors)


def _sum(tensors: Sequence[Tensor]) -> Tensor:
    return _each(lambda *parts: total(parts), *tensors)


class _Tensors:
    """Writes out components. Names stay, as in "U.x", so that labels read as they were typed."""

    def __init__(
        self, meaning: Callable[[str], Value], axes: Sequence[str], radius: Radius | None = None
    ) -> None:
        self.meaning = meaning
        self.axes = axes
        self.radius, self.turns = radius, radius.power if radius else 0
        self.hoops: dict[str, Expression] = {}
        """What a divergence has of the components round the body. Under a name, each stays one term."""
        self.scalars: dict[str, Expression] = {}
        self.directions: dict[str, str] = {}
        self.r = self.name(radius.axis).item() if radius else ONE
        self.weight = product(*[self.r] * self.turns) if radius else ONE

    def weighted(self, part: Expression) -> Expression:
        if not self.radius:
            return part
        (number, rest), below = factors(part), Call("/", (ONE, self.weight))
        if below not in rest:
            return product(part, self.weight)
        rest.remove(below)
        return product(Number(number), *rest)

    def padded(self, rows: Sequence[Any]) -> Tensor:
        """With zeros for the components round the body."""
        zeros = [_each(lambda _: ZERO, rows[0])] * self.turns if len(rows) == len(self.axes) else []
        return np.stack([*(np.asarray(each, dtype=object) for each in rows), *zeros])

    def gradient(self, node: Call, tensor: Tensor) -> Tensor:
        found = self.padded([_apply(f"d{a}", tensor) for a in self.axes])
        if self.radius and tensor.ndim:
            if tensor.ndim > 1 or len(tensor) != len(found):
                raise ExpressionError(f"{node} is known in a body of revolution of a scalar or a vector only")
            for turn in range(len(self.axes), len(found)):
                found[turn, turn] = Call("/", (tensor[self.axes.index(self.radius.axis)], self.r))
        return found

    def divergence(self, node: Call, tensor: Tensor) -> Tensor:
        slices = self.along(node, tensor)[: len(self.axes)]
        if not self.radius:
            return _sum([_apply(f"d{a}", each) for a, each in slices])
        weight = np.asarray(self.weight, dtype=object)
        found = _sum([_apply("/", _apply(f"d{a}", _outer(weight, each)), weight) for a, each in slices])
        if tensor.ndim == 2:
            name, row = "hoop" + "'" * len(self.hoops), self.axes.index(self.radius.axis)
            self.hoops[name] = total(tensor.diagonal()[len(self.axes) :]).substitute(self.hoops)
            self.scalars[name] = self.hoops[name].substitute(self.scalars)
            found[row] = Call("-", (found[row], Call("/", (Name(name), self.r))))
        return found

    def of(self, node: Expression) -> Tensor:
        if isinstance(node, Call):
            found = self.call(node, *map(self.of, node.arguments))
            if found.ndim > 3:
                raise ExpressionError(f"{node} has more than three indices: contract some with dot or div")
            return found
        return self.name(node.name) if isinstance(node, Name) else np.asarray(node, dtype=object)

    def name(self, name: str) -> Tensor:
        try:
            value = self.meaning(name)
        except ExpressionError:
            if name != "I":
                raise
            return _each(lambda entry: Number(float(entry)), np.eye(len(self.axes) + self.turns))
        if isinstance(value, Expression):
            self.scalars[name] = value
            return np.asarray(Name(name), dtype=object)
        named = [f"{name}.{axis}" for axis in self.axes]
        self.scalars.update(zip(named, value, strict=True))
        self.directions.update(zip(named, self.axes, strict=True))
        return self.padded([Name(each) for each in named])

    def call(self, node: Call, *arguments: Tensor) -> Tensor:
        function, first, last = node.function, arguments[0], arguments[-1]
        if (axis := axis_of(node)) and axis not in (*self.axes, "t"):
            raise ExpressionError(f"{node} needs a coordinate {axis}, and there are only {self.listed}")
        if function in ("grad", "lap", "div") and not self.axes:
            raise ExpressionError(f"{node} needs coordinates in space, and there are none")
        match function:
            case "grad":
                return self.gradient(node, first)
            case "lap":
                return self.divergence(node, self.gradient(node, first))
            case "div":
                return self.divergence(node, first)
            case "dot":
                left, right = self.along(node, first.T), self.along(node, last)
                return _sum([_outer(a.T, b) for (_, a), (_, b) in zip(left, right, strict=True)])
            case "mag":
                return _apply("sqrt", _sum([_apply("square", each) for each in first.flat]))
            case "transpose":
                return first.T
            case "vector" if len({each.shape for each in arguments}) == 1:
                return self.padded(arguments)
            case "component":
                return self.component(node, first)
            case "*":
                return _outer(first, last)
            case "+" | "-" if first.shape != last.shape and max(first.size, last.size) > 1:
                if not any(each.shape == () and self.is_zero(each.item()) for each in arguments):
                    raise ExpressionError(
                        f"{node} adds {_rank(first)} and {_rank(last)}; is a dot() missing?"
                    )
            case "flip" | "rot90" | "roll" | "mean" | "sum" | "vector":
                raise ExpressionError(f"{node} has no value at a point")
            case "max" | "min" if len(arguments) == 1:
                raise ExpressionError(f"{node} has no value at a point")
        if len({each.shape for each in arguments if each.size > 1}) > 1:
            raise ExpressionError(f"the arguments of {node} differ in their number of components")
        return _apply(function, *arguments)

    @property
    def listed(self) -> str:
        return ", ".join(self.axes) or "times"

    def is_zero(self, scalar: Expression) -> bool:
        return simplify(scalar.substitute(self.scalars)) == ZERO

    def along(self, node: Call, tensor: Tensor) -> list[tuple[str, Tensor]]:
        """The slices of the first index. On a line, a scalar serves as a vector."""
        tensor = self.padded([tensor]) if tensor.ndim == 0 and len(self.axes) == 1 else tensor
        if tensor.ndim == 0 or len(tensor) != len(self.axes) + self.turns:
            raise ExpressionError(f"{node} needs a vector with a component for each of {self.listed}")
        return [(axis, tensor[i, ...]) for i, axis in enumerate([*self.axes, *[""] * self.turns])]

    def component(self, node: Call, tensor: Tensor) -> Tensor:
        index = node.arguments[1]
        if tensor.ndim == 0 or not isinstance(index, Number) or index.value not in range(len(tensor)):
            raise ExpressionError(f"{node} names no component; they count from 0, along {self.listed}")
        return tensor[int(index.value), ...]


def _rank(tensor: Tensor) -> str:
    return ("a scalar", f"a vector of {tensor.size}", "a tensor", "a tensor")[tensor.ndim]


def _outer(left: Tensor, right: Tensor) -> Tensor:
    return _each(product, left.reshape(left.shape + (1,) * right.ndim), right)


def _split(node: Expression, whole_fluxes: bool = False) -> list[Expression]:
    """Multiply out the sums that hold derivatives. `h*(T - T0)` stays whole, or T0 would set its size."""
    found: list[Expression] = []
    for addend in addends(node):
        number, rest = factors(addend)
        for chosen in pairs(*(_split_factor(each, whole_fluxes) for each in rest)):
            found.append(product(Number(number), *chosen))
            if len(found) > MAX_TERMS:
                raise ExpressionError(
                    f"an equation may have {MAX_TERMS} terms at most: store some as a field"
                )
    return [part for part in found if part != ZERO]


def _split_factor(node: Expression, whole_fluxes: bool) -> list[Expression]:
    if not isinstance(node, Call) or not order(node):
        return [node]
    if axis_of(node):
        fluxes = list(_fluxes(node.arguments[0]))
        return [Call(node.function, (flux,)) for flux in ([total(fluxes)] if whole_fluxes else fluxes)]
    return _split(node, whole_fluxes) if node.function in ("+", "-") else [node]


def _fluxes(node: Expression) -> Iterator[Expression]:
    """Parts of one order stay together: those of a stress are far larger than their sum."""
    by_order: dict[tuple[int, int], list[Expression]] = {}
    for part in _split(node):
        by_order.setdefault((order(part), order(part, "t")), []).append(part)
    yield from by_order.pop((0, 0), ())
    yield from map(total, by_order.values())


def _term(part: Expression, row: int, tensors: _Tensors, lengths: Mapping[str, float]) -> Term | None:
    label = str(product(*factors(part)[1])) if part.names else str(part).lstrip("-")
    number, outside = factors(simplify(part.substitute(tensors.scalars), lengths))
    if number == 0:
        return None
    derivatives = [each for each in outside if isinstance(each, Call) and axis_of(each)]
    if not derivatives:
        flux = product(*outside)
        return Term(label, "other" if order(flux) else "source", row, Number(number), None, flux)
    main = max(derivatives, key=lambda each: (order(each, "t"), order(each)))
    outside.remove(main)
    factor, axis, flux = product(Number(number), *outside), axis_of(main), main.arguments[0]
    rates, held = _time_first(main)
    if rates:
        of = held if isinstance(held, Variable) else None
        return Term(label, "storage", row, factor, "t", held, of, time_order=rates)
    term = Term(label, "other", row, factor, axis, flux)
    carriers = [tensors.scalars[name] for name in part.names if tensors.directions.get(name) == axis]
    return term if order(factor) else _recognised(term, carriers)


def _time_first(node: Expression) -> tuple[int, Expression]:
    """Derivatives commute: dx(dt(u)) is one time derivative of dx(u)."""
    if not isinstance(node, Call) or not axis_of(node):
        return 0, node
    rates, inner = _time_first(node.arguments[0])
    return (rates + 1, inner) if node.function == "dt" else (rates, Call(node.function, (inner,)))


def _recognised(term: Term, carriers: Sequence[Expression]) -> Term:
    """`carriers` are the components along the term's axis of the vectors in it."""
    inside = factors(term.flux)[1]
    if order(term.flux) == 1:
        slope, *others = [each for each in inside if order(each)]
        if not others and isinstance(slope, Call) and axis_of(slope) == term.axis:
            inside.remove(slope)
            if isinstance(of := slope.arguments[0], Variable):
                return term._replace(kind="diffusion", of=of, coefficient=product(*inside))
        label = term.label if len(term.label) <= MAX_LABEL else f"d{term.axis}(stress)"
        return term._replace(kind="stress", label=label)
    stored = [each for each in inside if isinstance(each, Variable)]
    if order(term.flux) or not stored:
        return term
    velocities = variables(*carriers)
    of = next((each for each in reversed(stored) if each not in velocities), stored[-1])
    inside.remove(of)
    coefficient = product(*inside)
    velocity = next((each for each in variables(term.factor, coefficient) if each in velocities), None)
    carried = velocity or coefficient != ONE or term.factor.names or len(velocities) < len(carriers)
    kind: Kind = "convection" if carried else "gradient"
    return term._replace(kind=kind, of=of, coefficient=coefficient, velocity=velocity)
