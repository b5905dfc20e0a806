"""The solution of a problem in one discretisation, by Newton's method from the stored fields."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from pinneapple_check.expressions import Expression, Number
from pinneapple_check.numerics.estimate.linear import Inverse, tied, unsolvable
from pinneapple_check.numerics.estimate.parameter_fit import fit
from pinneapple_check.numerics.estimate.systems import Assembler, Batch, System
from pinneapple_check.numerics.estimate.weak_form import RATE, Integrand, WeakForm, conductance, earlier
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, Calculus, Condition
from pinneapple_check.numerics.terms import evaluate, variables
from pinneapple_check.numerics.terms.algebra import partial_derivative
from pinneapple_check.numerics.weights import stencil_weights

_ITERATIONS = 25
_SETTLED = 1e-5
"""Of the field's range: a smaller step ends the iteration."""
_LOAD = "all sources"
_OWN_PATTERN = 0.02
"""Of a residual: what a fitted parameter may leave of it, beyond round-off, in a solver's own scheme."""


class Correction:
    """Fields are `(unknowns, nodes)`."""

    def __init__(self, calculus: Calculus, problem: BoundaryValueProblem, system: System) -> None:
        self.calculus, self.equation, self.system = calculus, problem.equation, system
        self.form = WeakForm(problem.equation, calculus.axes, system.variant)
        self.unknowns = self.form.unknowns
        if system.cellwise & {each.name for each in self.unknowns}:
            raise unsolvable("the unknowns lie at different places")
        declared = problem.conditions if system.conditions is None else system.conditions
        self.imposed = [each for each in declared if self.form.can_impose(each)]
        self.used = variables(*self.equation.variables, *(each.value for each in self.imposed))
        self.state: dict[str, Any] = dict(zip(calculus.axes, system.places.T.astype(float), strict=True))
        self.assembler = Assembler(system, self.unknowns, self.state)
        self.read = cache(system.read)
        self._inverses: dict[float, Inverse] = {}
        self._constrain([each for each in declared if each.variable in self.unknowns[: self.equation.rows]])

    def _constrain(self, conditions: Sequence[Condition]) -> None:
        """Which values are held, which are set, and which facets have a natural condition."""
        system, rows = self.system, range(self.equation.rows)
        self.held = np.tile(system.fixed, (len(self.unknowns), 1))
        self.inner = ~self.held
        self.dirichlet: list[tuple[int, Array, Expression]] = []
        self.natural: list[tuple[Batch, Sequence[Integrand]]] = []
        open_facets = [[np.ones(len(each.anchors), bool) for each in system.facets] for _ in rows]
        select = cache(lambda index: system.select(conditions[index].boundary))
        for index, condition in enumerate(conditions):
            row, (chosen, loose) = self.unknowns.index(condition.variable), select(index)
            nodes = [loose]
            if condition.kind == "point":
                basis, shares = {"": np.ones((1, 1, 1))}, np.full((len(loose), 1), 1 / max(len(loose), 1))
                self.natural.append(
                    (
                        Batch(loose[:, None], shares, basis, basis, {}, 0 * loose),
                        self.form.on_boundary(condition),
                    )
                )
                continue
            for facets, mask, still_open in zip(system.facets, chosen, open_facets[row], strict=True):
                if self.form.can_impose(condition) and mask.any():
                    nodes.append(facets.batch.nodes[mask].ravel())
                    if condition.kind != "value":
                        self.natural.append((facets.batch.only(mask), self.form.on_boundary(condition)))
                    still_open &= ~mask
            if condition.kind == "value":
                self.dirichlet.append((row, np.concatenate(nodes), condition.value))
                self.held[row, self.dirichlet[-1][1]] = True
            self.held[row, loose] = True
        unset = np.zeros_like(self.held)
        for row in rows:
            for facets, still_open in zip(system.facets, open_facets[row], strict=True):
                unset[row, facets.anchors[still_open]] = True
                self.inner[row, facets.anchors] = False
        # Where a set face meets one with no condition, a node may hold the value of either.
        self.dirichlet = [(row, nodes[~unset[row, nodes]], value) for row, nodes, value in self.dirichlet]
        self.held |= unset
        self.undeclared = unset
        if self.equation.pressure and system.vertices is not None:
            self.held[-1] |= ~system.vertices
        self.inner &= ~self.held
        if self.held[: len(rows)].all():
            raise unsolvable("every node lies on the boundary")
        if not self.inner[: len(rows)].any():
            self.inner = ~self.held

    def stored(self, frame: int) -> Array:
        return np.array([self.read(each, frame) for each in self.unknowns])

    def steady(self, frame: int, round_off: Array) -> Array:
        start = self._load({frame: 1.0})
        values = tied(self._set(start, round_off), self.system.ties)
        return self._solve(values, 0.0, self.terms(frame).sum(axis=0) if (values == start).all() else None)

    def is_sudden(self, frame: int, round_off: Array) -> bool:
        """Whether a frame does not yet have the Dirichlet values."""
        return bool((self._set(start := self._load({frame: 1.0}), round_off) != start).any())

    def march(
        self, frames: Sequence[int], implicit: float, steps: int, ramped: bool = False
    ) -> Iterator[Array]:
        """At each frame after the first, by the theta method with so many steps between frames.

        If `ramped`, the first step takes the boundary from its stored values to the declared ones.
        """
        times, now = np.array([self.calculus.times[each] for each in frames], float), self.stored(frames[0])
        ties = self.system.ties
        for i, (start, end) in enumerate(pairwise(times)):
            step = (end - start) / steps
            near = slice(max(i - 1, 0), i + 3) if steps > 1 else slice(i, i + 2)
            for time in start + step * (np.arange(steps) + implicit):
                weights = stencil_weights(times[near] - time, 0)
                given = self._set(self._load(dict(zip(frames[near], weights, strict=True))), 0.0)
                given = now + implicit * (given - now) if ramped and not i else given
                self.state |= {earlier(each).name: row for each, row in zip(self.unknowns, now, strict=True)}
                within = self._solve(tied(np.where(self.held, given, now), ties), 1 / (implicit * step))
                now = np.where(self.held, within, now + (within - now) / implicit)
                now[self.equation.rows :] = within[self.equation.rows :]  # a pressure has no rate
            now = tied(np.where(self.held, self._set(self._load({frames[i + 1]: 1.0}), 0.0), now), ties)
            yield now

    @cached_property
    def _terms(self) -> dict[int, Array]:
        return {}

    def terms(self, frame: int) -> Array:
        """The residual of the stored fields, term by term."""
        if frame not in self._terms:
            self._load({frame: 1.0})
            if (given := self.system.residual) is not None:
                self._terms = {frame: given}
            elif self.system.assembled and len(self.unknowns) == 1:
                self._terms = {frame: self.assembler.residual(self.natural, len(self.equation.terms))}
                self._terms[frame][:-1, 0] += self.system.assembled(frame)
            else:
                self._terms = {frame: self.assembler.residual(self._pieces(), len(self.equation.terms))}
        return self._terms[frame]

    def bound(self, frame: int, useful: float) -> float:
        """On the correction of a steady scalar that only diffuses evenly, by the maximum principle."""
        terms, unknown, reach = self.equation.terms, self.unknowns[0], self.system.reach
        rates = [conductance(terms, unknown, axis) for axis in self.calculus.axes]
        uniform = [abs(each.value) for each in rates if isinstance(each, Number)]
        plain = all(t.kind == "diffusion" or unknown not in variables(t.expression) for t in terms)
        if not (reach and plain and len(uniform) == len(rates) and len(self.unknowns) == 1):
            return np.inf
        net, start = self.terms(frame).sum(axis=0), self._load({frame: 1.0})
        mean_volume = np.prod(np.ptp(self.system.places, axis=0)) / net.size
        if np.abs(net[~self.held]).mean() / mean_volume * reach**2 / (4 * min(uniform)) > useful:
            return np.inf  # the volumes would cost another pass
        one = [Integrand(-1, 0, "", Number(1.0))]
        volumes = self.assembler.residual((batch, one) for batch in self.system.batches())[0]
        density = np.abs(net[~self.held]) / np.maximum(volumes, volumes[self.inner].min() / 8)[~self.held]
        return float(
            density.max() * reach**2 / (2 * min(uniform)) + np.abs(self._set(start, 0.0) - start).max()
        )

    def explain(self, frame: int, solution: Array, round_off: Array) -> tuple[dict[str, float], bool]:
        """Factors on parameters that would remove the correction, and whether the scheme is the solver's.

        It is if the residual inside is round-off, at once or with one such factor. Solving averages rounding
        away, so the factors are fitted to the corrections that the terms call for.
        """
        terms, inverse, rows = self.terms(frame), self._inverses[0.0], slice(self.equation.rows)
        parts = np.array([inverse(each) for each in terms]) if inverse.is_direct else terms * self.inner
        if inverse.is_direct:
            parts[-1] = self.stored(frame) - solution - parts[:-1].sum(axis=0)
            parts[:, rows.stop :] *= np.abs(solution[rows]).max() / (np.ptp(solution[-1]) or np.inf)
        # The load counts as a parameter even if it was typed as a number. The last row is of no term.
        labelled = [
            t._replace(powers={**t.powers, _LOAD: float(t.kind == "source")}) for t in self.equation.terms
        ]
        labelled.append(labelled[0]._replace(powers={}))
        parameters = {**self.equation.parameters, _LOAD: Number(1.0)}
        scalable = self.equation._replace(terms=tuple(labelled), parameters=parameters)
        fits, inside = (
            fit(scalable, flat @ flat.T)
            for flat in (parts.reshape(len(parts), -1), terms[:, rows][:, self.inner[rows]])
        )
        rounded, net = np.zeros(self.held.size), terms.sum(axis=0)
        rounded[inverse.free] = inverse.scale * np.broadcast_to(round_off, net.shape).ravel()[inverse.free]

        def size(residual: Array) -> float:
            return float(np.linalg.norm(residual[rows][self.inner[rows]]))

        def is_own(residual: Array) -> bool:
            if size(residual) > size(rounded.reshape(net.shape)) / 2 + _OWN_PATTERN * size(net):
                return False
            # With few digits, round-off may hide another scheme's residual, but not its correction.
            left, whole = (
                inverse(residual * self.inner) if inverse.is_direct else 0 * net,
                self.stored(frame) - solution,
            )
            return bool(
                (
                    np.abs(left).max(axis=1)
                    <= 2 * round_off[:, 0] + 5 * _OWN_PATTERN * np.abs(whole).max(axis=1)
                ).all()
            )

        def explains(name: str, factor: float) -> bool:
            return is_own(np.tensordot([factor ** t.powers.get(name, 0.0) for t in labelled], terms, 1))

        # Solvers differ on the boundary, so a factor may fit only the equations inside.
        own = {name: factor for name, factor in (*inside.items(), *fits.items()) if explains(name, factor)}
        return {name: each for name, each in (fits | own).items() if name != _LOAD}, bool(own) or is_own(net)

    def _load(self, frames: dict[int, float]) -> Array:
        """Make a weighted sum of stored frames the state, and give its unknowns."""
        for each in self.used:
            self.state[each.name] = sum(weight * self.read(each, i) for i, weight in frames.items())
        self.state["t"] = sum(weight * (self.calculus.times[i] or 0.0) for i, weight in frames.items())
        return np.array([self.state[each.name] for each in self.unknowns])

    def _set(self, values: Array, round_off: Array | float) -> Array:
        """With the Dirichlet values. Where two meet, any value between them stands."""
        low, high = np.full((2, *values.shape), [[[np.inf]], [[-np.inf]]])
        for row, nodes, expression in self.dirichlet:
            at = {
                name: each[nodes] if np.ndim(each) else each
                for name in expression.names
                for each in [self.state[name]]
            }
            wanted = np.broadcast_to(evaluate(expression, lambda leaf, at=at: at[leaf.name]), nodes.shape)  # type: ignore[misc]
            low[row, nodes], high[row, nodes] = (
                np.fmin(low[row, nodes], wanted),
                np.fmax(high[row, nodes], wanted),
            )
        wanted = np.where((low <= high) & np.isfinite(low + high), np.clip(values, low, high), values)
        return np.where(np.abs(wanted - values) > round_off, wanted, values)

    def _pieces(self) -> Iterator[tuple[Batch, Sequence[Integrand]]]:
        yield from ((batch, self.form.inside) for batch in self.system.batches())
        yield from self.natural

    @cached_property
    def _slopes(self) -> list[Expression]:
        integrands = [*self.form.inside, *(each for _, some in self.natural for each in some)]
        leaves = self.assembler.leaves
        return [partial_derivative(each.value, leaf) for each in integrands for leaf in leaves(each.value)]

    @cached_property
    def is_linear(self) -> bool:
        return not any(map(self.assembler.leaves, self._slopes))

    @cached_property
    def _is_constant(self) -> bool:
        """Whether one Jacobian serves at all times."""
        changing = {"t", *(each.name for each in self.used)}
        return not any(name.partition("@")[0] in changing for each in self._slopes for name in each.names)

    def _solve(self, values: Array, rate: float, residual: Array | None = None) -> Array:
        """A Jacobian is kept for as long as the steps shrink quickly."""
        self.state[RATE.name], key, last, fresh = rate, float(f"{rate:.6g}"), np.inf, False
        for _ in range(_ITERATIONS):
            self.state |= {each.name: row for each, row in zip(self.unknowns, values, strict=True)}
            if key not in self._inverses:
                entries, axes = self.assembler.jacobian(self._pieces()), len(self.calculus.axes)
                inverse = Inverse(
                    entries,
                    ~self.held.ravel(),
                    self._modes(),
                    axes,
                    bool(self.equation.pressure),
                    self.system.ties,
                )
                self._inverses, fresh = {key: inverse}, True
            if residual is None:
                residual = self.assembler.residual(self._pieces())[0]
            step = self._inverses[key](residual)
            values, residual, rows = values - step, None, slice(self.equation.rows)
            size, scale = np.abs(step[rows]).max(), np.ptp(values[rows]) + 1e-4 * np.abs(values[rows]).max()
            exact = self._is_constant or (self.is_linear and fresh) or self.system.residual is not None
            if exact or size <= _SETTLED * scale:
                return values
            if size > last / 4 or size > scale / 4 > 0 == rate:
                self._inverses = {}
            last = size
        raise unsolvable("Newton's method does not converge from the stored fields")

    def _modes(self) -> Array:
        """A constant in each unknown and, of a vector, its rotations."""
        places = self.system.places - self.system.places.mean(axis=0)
        modes = [np.outer(unit, np.ones(len(places))) for unit in np.eye(len(self.unknowns))]
        along = [places[:, self.calculus.axes.index(axis)] for axis in sorted(self.calculus.axes)]
        for a, b in combinations(range(len(along)), 2) if self.equation.rows == len(along) else ():
            modes.append((modes[a] * along[b] - modes[b] * along[a]) / np.abs(places).max())
        return np.reshape(modes, (len(modes), -1)).T
