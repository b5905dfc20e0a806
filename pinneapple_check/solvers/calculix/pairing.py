"""Which node of the deck each stored node stands for, and where the two meshes differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinneapple_check.fields.geometry import AXES, Mesh
from pinneapple_check.fields.result import Field
from pinneapple_check.fields.structure import Array
from pinneapple_check.solvers.calculix.constraints import LOCAL, touched
from pinneapple_check.solvers.calculix.deck import Deck
from pinneapple_check.solvers.calculix.elements import TYPES
from pinneapple_check.solvers.calculix.output import Output
from pinneapple_check.solvers.calculix.problem import Stored
from pinneapple_check.solvers.calculix.sections import SECTIONS
from pinneapple_check.solvers.interface import Flaw

_ROLES = {"U": 3, "S": 6, "RF": 3, "NT": 1, "HFL": 3, "RFL": 1}
_ALSO_CALLED = {"DISP": "U", "DISPLACEMENT": "U", "STRESS": "S", "FORC": "RF", "FLUX": "HFL"}
_ALSO_CALLED |= dict.fromkeys(("NDTEMP", "NT11", "TEMPERATURE"), "NT")
_ROUNDING = 5e-6
"""Of six digits, which a converter keeps and hides."""
_SAME_PLACE = 2e-5
"""Of the largest coordinate, which is written with six digits."""


class Pairing:
    def __init__(self, deck: Deck, output: Output) -> None:
        self.deck, self.output = deck, output
        self.reach = _SAME_PLACE * np.abs(output.points).max(initial=0.0)
        self.own = deck.nodes.places(output.numbers[0]) if output.numbers else self._by_place()
        """For each stored node, or -1 if the solver made it."""

    def _by_place(self) -> Array:
        """A converter keeps the order of the nodes, which tells those at one place apart."""
        from scipy.spatial import KDTree

        deck, points = self.deck, self.output.points
        used = deck.nodes_of(np.arange(len(deck.elements.numbers)))
        for nodes in (used, np.arange(len(deck.points))):
            nodes = nodes[np.argsort(deck.nodes.numbers[nodes])]
            if len(nodes) == len(points) and np.abs(deck.points[nodes] - points).max() <= self.reach:
                return nodes
        return np.asarray(
            np.append(used, -1)[KDTree(deck.points[used]).query(points, distance_upper_bound=self.reach)[1]]
        )

    @cached_property
    def _nearest(self) -> Array:
        """The solver expands shells, beams and plane elements into bricks, round each of their nodes."""
        flat = [
            b.nodes.ravel() for b in self.deck.blocks if b.type in TYPES and TYPES[b.type].kind != "solid"
        ]
        if not flat or (self.own >= 0).all() or not len(nodes := np.unique(np.concatenate(flat))):
            return self.own
        from scipy.spatial import KDTree

        return np.where(
            self.own >= 0, self.own, nodes[KDTree(self.deck.points[nodes]).query(self.output.points)[1]]
        )

    @cached_property
    def mesh(self) -> Mesh:
        """The stored one, with the deck's digits and its sets."""
        mesh, exact = self.output.mesh, self.output.points.copy()
        same = (self.own >= 0) & ~self._moved
        exact[same] = self.deck.points[self.own[same]]
        sets = {
            name: np.flatnonzero(np.isin(self._nearest, nodes))
            for name, nodes in self.deck.nodes.sets.items()
        }
        numbers = self.output.numbers[1] if self.output.numbers else []
        elements = self.deck.elements.places(np.concatenate([np.zeros(0, int), *numbers]))
        blocks = {
            name: np.flatnonzero(np.isin(elements, each))
            for name, each in self.deck.elements.sets.items()
            if numbers
        }
        points = exact[:, [AXES.index(axis) for axis in mesh.axes]]
        return replace(mesh, points=points, point_sets=sets, cell_sets=blocks)

    @cached_property
    def _moved(self) -> Array:
        known = np.vstack([self.deck.points, np.zeros(3)])[self.own]
        axes = (
            [AXES.index(axis) for axis in self.output.mesh.axes] if not self.output.numbers else slice(None)
        )
        return np.asarray(
            (self.own >= 0) & (np.abs(known - self.output.points)[:, axes] > self.reach).any(axis=1)
        )

    def on_deck(self, fields: Mapping[str, Field]) -> Stored:
        """Where several nodes stand for one, forces add up, and of anything else the mean counts."""
        found, count = {}, len(self.deck.points)
        for name, field in fields.items():
            role = _ALSO_CALLED.get(name.upper(), name.upper())
            if _ROLES.get(role) != field.components or field.on != "points":
                continue
            values = field.values.reshape(-1, field.components).astype(float)
            rounding = _ROUNDING * np.abs(values)
            given = (self._nearest >= 0) & np.isfinite(values).all(axis=1)
            nodes, values = self._nearest[given], values[given]
            shares = np.bincount(nodes, minlength=count)[:, None]
            total, most = np.zeros((2, count, field.components))
            np.add.at(total, nodes, values)
            total = np.where(
                shares > 0, total / (1 if role.startswith("RF") else np.maximum(shares, 1)), np.nan
            )
            np.maximum.at(most, nodes, rounding[given] + np.abs(values - total[nodes]))
            found[role] = (total, most)
        return found

    @cached_property
    def changes(self) -> list[Flaw]:
        deck, output = self.deck, self.output
        # The solver moves the nodes of a tie or a contact onto the other side, and cuts a bolt in two.
        adjusted = np.concatenate([np.zeros(0, int), *(touched(deck, card) for card in deck.all(*LOCAL))])
        if (moved := self._moved & ~np.isin(self.own, adjusted)).any():
            first = int(np.argmax(moved))
            here, there = (
                ", ".join(f"{x:.6g}" for x in each)
                for each in (deck.points[self.own[first]], output.points[first])
            )
            message = (
                f"node {deck.nodes.numbers[self.own[first]]} is at ({here}) in "
                f"the deck and at ({there}) in the result"
            )
            return [Flaw("nodes", f"{message}: run the solver again", next(deck.all("NODE")).location)]
        if any(deck.all("MODELCHANGE", "CFD")) or len(list(deck.all("INSTANCE"))) > 1:
            return []
        sections = (deck.elements.sets.get(card.options.get("ELSET", "")) for card in deck.all(*SECTIONS))
        solved = np.concatenate([np.zeros(0, int), *(each for each in sections if each is not None)])
        for name, card, first, nodes in deck.blocks:
            if name in TYPES and TYPES[name].kind == "solid":
                places = first + np.arange(len(nodes))
                differs = (
                    self._differs(places, nodes)
                    & np.isin(places, solved)
                    & ~np.isin(nodes, adjusted).any(axis=1)
                )
                if differs.any():
                    number = deck.elements.numbers[first + np.argmax(differs)]
                    message = f"the result lacks {differs.sum():,} of the deck's elements, such as {number}"
                    return [Flaw("elements", f"{message}: run the solver again", card.location)]
        extra = (
            sum(int((deck.elements.places(each) < 0).sum()) for each in output.numbers[1])
            if output.numbers
            else 0
        )
        if extra and not any(deck.all("CYCLICSYMMETRYMODEL", *LOCAL, "SHELLSECTION", "BEAMSECTION")):
            message = f"the result has {extra:,} elements that the deck lacks: run the solver again"
            return [Flaw("elements", message, deck.cards[0].location)]
        return []

    def _differs(self, places: Array, nodes: Array) -> Array:
        """An element is known by the sum of its nodes' random labels, in whatever order a file has them."""
        labels = np.random.default_rng(0).integers(1 << 63, size=len(self.deck.points) + 1, dtype=np.uint64)
        stored = [labels[self.own[block.nodes]].sum(axis=1) for block in self.output.mesh.blocks]
        return ~np.isin(labels[nodes].sum(axis=1), np.concatenate([labels[:0], *stored]))
