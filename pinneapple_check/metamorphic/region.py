"""The points whose every side is inside the domain. Finding them costs no model rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from pinneapple_check.arrays import finite_rows
from pinneapple_check.callables.columns import Array, Columns, rows_of
from pinneapple_check.errors import DeclarationError
from pinneapple_check.expressions.conditions import margin
from pinneapple_check.metamorphic.claims import SearchClaim
from pinneapple_check.metamorphic.fields import flat
from pinneapple_check.metamorphic.space import Space, rounded
from pinneapple_check.metamorphic.strategies.draws import mixed

_SCOUTS = 256
_SECTIONS = 32


class Region:
    def __init__(self, claim: SearchClaim, space: Space, random: np.random.Generator) -> None:
        self.claim, self.space, self.random = claim, space, random
        self.batch = max(1, claim.domain.batch // claim.rows)
        self._scouts = int(np.clip(4 * self.batch, 16, _SCOUTS))
        self.anchors = self._scout()
        """Some points inside."""
        if len(self.anchors) < self._scouts:
            self.anchors = self.anchors if len(self.anchors) else self._find_one()
            if self._scouts == _SCOUTS:  # building thousands of large fields would cost more than it gains
                self._narrow_box()
            more = self._scout()
            self.anchors = more if len(more) > len(self.anchors) else self.anchors
        self.share = len(self.anchors) / self._scouts
        """Roughly how much of the box is inside."""

    def sides(self, drawn: Columns) -> tuple[list[Columns], Array]:
        """The inputs of each call, and which trials are inside. What round-off puts outside is put back."""
        claim, domain = self.claim, self.claim.domain
        sides, inside = claim.sides(drawn), domain.meets_where(drawn)
        for index, side in enumerate(sides):
            changed = {name: values for name, values in side.items() if values is not drawn[name]}
            for name, values in changed.items():
                given = domain.inputs[name]
                if claim.extrapolate or given.samples is not None:
                    inside &= finite_rows(values) | (name in domain.point_sets)
                elif claim.line is None:
                    inside &= given.contains(values)
                    changed[name] = np.minimum(np.maximum(values, given.low), given.high)
            sides[index] = {**side, **changed}
            if changed and domain.conditions and not claim.extrapolate:
                inside &= domain.meets_where(sides[index])
        return sides, inside

    def holds(self, points: Array) -> Array:
        return self._in_batches(lambda drawn: self.sides(drawn)[1], points)

    def pull(self, points: Array, halvings: int) -> Array:
        """Each point that is outside, brought to the boundary on its way to an anchor."""
        outside = np.flatnonzero(~self.holds(points))
        if not len(outside):
            return points
        anchors = self.anchors[self.random.integers(len(self.anchors), size=len(outside))]
        share, log = np.zeros((len(outside), 1)), self.space.log
        for halving in range(1, halvings + 1):
            further = share + 0.5**halving
            inside = self.holds(self.space.between(anchors, points[outside], further, log))
            share = np.where(inside[:, None], further, share)
        points = points.copy()
        points[outside] = self.space.between(anchors, points[outside], share, log)
        return points

    def _in_batches(self, function: Callable[[Columns], Array], points: Array) -> Array:
        starts = range(0, len(points), self.batch)
        return np.concatenate([function(self.space.columns(points[i : i + self.batch])) for i in starts])

    def _scout(self) -> Array:
        points = mixed(self.space, self.random, self._scouts)
        return np.asarray(points[self.holds(points)])

    def _excess(self, drawn: Columns) -> Array:
        """How far the sides are from the domain, in shares of its ranges."""
        domain, total = self.claim.domain, np.zeros(rows_of(drawn))
        sides: Sequence[Columns] = () if self.claim.extrapolate else self.claim.sides(drawn)
        for side in (self.claim.source(drawn), *sides):
            for name, given in domain.inputs.items():
                beyond = flat(np.maximum(given.low - side[name], side[name] - given.high)).max(axis=1)
                total += np.maximum(beyond, 0) / ((given.high - given.low) or abs(given.high) or 1.0)
            for condition in domain.conditions:
                over, size = margin(condition, {**domain.constants, **side})
                total += flat(np.atleast_1d(np.where(over > 0, over / size, 0.0))).max(axis=1)
        return total

    def _find_one(self) -> Array:
        """Descend on the excess, for a region too small to be hit by chance."""
        space, random, n = self.space, self.random, self._scouts
        points = mixed(space, random, n)
        for _ in range(60):
            best = points[np.argsort(self._in_batches(self._excess, points))[: max(2, n // 32)]]
            moves = random.normal(size=(n, len(space))) * 10 ** random.uniform(-4, 0, (n, 1))
            moves *= random.random(moves.shape) < random.random((n, 1))
            children = space.move(best[random.integers(len(best), size=n)], moves, space.log)
            points = np.concatenate([best, children, mixed(space, random, n // 4)])
            if (inside := self.holds(points)).any():
                return np.asarray(points[inside])
        domain = self.claim.domain
        if not self._in_batches(domain.meets_where, points).any():
            own = len(domain.conditions) > len(self.claim.whole_domain.conditions)
            raise domain.nothing_meets(() if own else ("where",))
        raise DeclarationError(
            "the relation takes every sample out of the domain: "
            "widen the domain, use a smaller change, or set extrapolate = true"
        )

    def _narrow_box(self) -> None:
        """Move each face in to a limit that is the same from several anchors, and so holds for all.

        Under L -> L/2 that puts a face of the box where the follow-up touches a face of the domain.
        """
        space = self.space
        axes = np.flatnonzero(space.values & ~space.discrete)
        anchors = self.pull(space.at(space.shares(self.random, 4)), 3)
        axis = np.tile(np.repeat(axes, len(anchors)), 2)
        start = np.tile(anchors, (2 * len(axes), 1))

        def holds(rows: Array, values: Array) -> Array:
            points = np.repeat(start[rows], values.shape[1], axis=0)
            points[np.arange(len(points)), np.repeat(axis[rows], values.shape[1])] = values.ravel()
            return self.holds(points).reshape(values.shape)

        if not len(axes):
            return
        limit = np.repeat(np.concatenate([space.low[axes], space.high[axes]]), len(anchors))
        cut = ~holds(np.arange(len(axis)), limit[:, None])[:, 0]
        rows = np.flatnonzero(np.repeat(cut.reshape(-1, len(anchors)).all(axis=1), len(anchors)))
        if not len(rows):
            return
        inner, outer, each = start[rows, axis[rows]], limit[rows], np.arange(len(rows))
        for _ in range(10):
            values = inner[:, None] + np.linspace(0, 1, _SECTIONS + 1) * (outer - inner)[:, None]
            last = _SECTIONS - np.argmax(holds(rows, values)[:, ::-1], axis=1)
            inner, outer = values[each, last], values[each, np.minimum(last + 1, _SECTIONS)]
        # A short decimal is the limit itself, unless a strict inequality excludes it.
        span = space.span[axis[rows]]
        short = rounded(np.where(np.abs(inner) < 1e-13 * span, 0.0, inner), 12)
        inward = np.sign(start[rows, axis[rows]] - limit[rows]) * 1e-9 * span
        found = np.where(holds(rows, short[:, None])[:, 0], short, inner + inward).reshape(-1, len(anchors))
        rows = rows[:: len(anchors)]
        agreed = np.ptp(found, axis=1) <= 1e-9 * space.span[axis[rows]]
        box = np.array([space.low, space.high])
        box[(rows >= len(axis) // 2).astype(int)[agreed], axis[rows][agreed]] = found[agreed, 0]
        space.narrow(np.minimum(*box), np.maximum(*box))
