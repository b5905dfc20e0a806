"""What a deck defines: nodes, elements, sets and steps. Nodes and elements are known by their places."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import nearest
from pinneapple_check.fields.structure import Array
from pinneapple_check.solvers.calculix.cards import Card, Row, read_cards
from pinneapple_check.solvers.calculix.elements import TYPES

TIMED = frozenset(
    "STATIC HEATTRANSFER VISCO DYNAMIC MODALDYNAMIC COUPLEDTEMPERATURE-DISPLACEMENT "
    "UNCOUPLEDTEMPERATURE-DISPLACEMENT".split()
)
UNTIMED = frozenset(
    "FREQUENCY COMPLEXFREQUENCY BUCKLE STEADYSTATEDYNAMICS SENSITIVITY GREEN NOANALYSIS SUBSTRUCTUREGENERATE "
    "ELECTROMAGNETICS CFD CRACKPROPAGATION FEASIBLEDIRECTION ROBUSTDESIGN".split()
)


class Block(NamedTuple):
    type: str
    card: Card
    first: int
    nodes: Array
    """-1 stands for the open end of a network."""


class Step(NamedTuple):
    card: Card
    cards: list[Card]

    @property
    def procedure(self) -> Card:
        return next((card for card in self.cards if card.name in TIMED | UNTIMED), self.card)

    @property
    def is_timed(self) -> bool:
        return self.procedure.name in TIMED and "FREQUENCY" not in self.procedure.options

    @property
    def is_transient(self) -> bool:
        """Whether it conducts heat in time, with loads that come on at once."""
        return self.procedure.name == "HEATTRANSFER" and "STEADYSTATE" not in self.procedure.options

    @property
    def period(self) -> float:
        return (self.procedure.first_row().number(1) or 1.0) if self.is_timed else 0.0


class Numbering:
    """The deck's numbers of nodes or of elements, and their named sets."""

    def __init__(self, noun: str, numbers: Array) -> None:
        self.noun, self.numbers = noun, numbers
        self._order = np.argsort(numbers, kind="stable")
        self._sorted = numbers[self._order]
        self.sets: dict[str, Array] = {}

    def places(self, numbers: Array) -> Array:
        """-1 where there is none. A later definition replaces an earlier one."""
        if not len(self.numbers):
            return np.full(np.shape(numbers), -1)
        found = np.searchsorted(self._sorted, numbers, "right") - 1
        return np.where(self._sorted[found] == numbers, self._order[found], -1)

    def add(self, name: str, places: Array) -> None:
        self.sets[name] = np.union1d(self.sets.get(name, places), places)

    def named(self, word: str, row: Row) -> Array:
        """A set or one number, which in an assembly follows the name of its instance."""
        if (name := word if word in self.sets else word.rpartition(".")[2]) in self.sets:
            return self.sets[name]
        if not name.isdecimal():
            raise row.error(f"there is no {self.noun} set {word[:80]}; {nearest(word, self.sets)}")
        found = self.places(np.array([row._replace(words=[name]).whole(0)]))
        return np.asarray(found[found >= 0])

    def define(self, card: Card) -> None:
        found = [np.zeros(0, int)]
        if "GENERATE" in card.options:
            for row in card.rows():
                within = slice(*np.searchsorted(self._sorted, [row.whole(0), row.whole(1) + 1]))
                found.append(
                    self._order[within][(self._sorted[within] - row.whole(0)) % (row.whole(2) or 1) == 0]
                )
        elif (numbers := card.table(1)) is not None:
            found.append(self.places(numbers.ravel()))
        else:
            words = {word: row for row in card.rows() for word in row.words if word}
            found += [self.named(word, row) for word, row in words.items()]
        places = np.concatenate(found)
        self.add(card.required(card.name), places[places >= 0])


class Deck:
    version: tuple[int, int] | None = None
    """Of the CalculiX that solved it."""

    def __init__(self, path: Path) -> None:
        self.cards = read_cards(path)
        self.model: list[Card] = []
        self.steps: list[Step] = []
        for card in self.cards:
            if card.name == "STEP":
                self.steps.append(Step(card, []))
            else:
                (self.steps[-1].cards if self.steps else self.model).append(card)
        tables = [(card, _nodes(card)) for card in self.all("NODE")]
        whole = np.vstack([np.zeros((0, 4)), *(table for _, table in tables)])
        self.points, self.nodes = whole[:, 1:].copy(), Numbering("node", whole[:, 0].astype(np.int64))
        for card, table in tables:
            if "NSET" in card.options:
                self.nodes.add(card.options["NSET"], self.nodes.places(table[:, 0]))
        self._read_elements()
        for card in self.all("NSET", "ELSET"):
            (self.nodes if card.name == "NSET" else self.elements).define(card)

    def all(self, *names: str) -> Iterator[Card]:
        return (card for card in self.cards if card.name in names)

    @cached_property
    def is_abaqus(self) -> bool:
        return any(self.all("PART", "PREPRINT")) or any(
            "FIELD" in card.options for card in self.all("OUTPUT")
        )

    def _read_elements(self) -> None:
        self.blocks: list[Block] = []
        numbers, first = [np.zeros(0, np.int64)], 0
        for card in self.all("ELEMENT"):
            kind = TYPES.get(card.required("TYPE"))
            table = _elements(card, kind.size if kind else 0)
            nodes = self.nodes.places(table[:, 1:])
            if kind and (nodes < 0).any():
                row, column = np.argwhere(nodes < 0)[0]
                raise card.error(
                    f"{table[row, 0]} has the node {table[row, column + 1]}, which no *NODE defines"
                )
            nodes = nodes[:, [0, 2, 1]] if kind and (kind.family, kind.size) == ("line", 3) else nodes
            self.blocks.append(Block(card.options["TYPE"], card, first, nodes))
            numbers.append(table[:, 0])
            first += len(table)
        self.elements = Numbering("element", np.concatenate(numbers))
        for _, card, first, nodes in self.blocks:
            if "ELSET" in card.options:
                self.elements.add(card.options["ELSET"], first + np.arange(len(nodes)))

    def surface(self, name: str, row: Row) -> tuple[Array, Array | None]:
        """Elements with the number of each one's face, or else nodes.

        A shell's own face is 0, or -1 below.
        """
        cards = [
            card for card in self.all("SURFACE") if card.options.get("NAME") in (name, name.split(".")[-1])
        ]
        if not cards:
            raise row.error(f"there is no surface {name[:80]}: define it with *SURFACE")
        rows = cards[-1].rows()
        if cards[-1].options.get("TYPE") == "NODE":
            return np.concatenate(
                [np.zeros(0, int), *(self.nodes.named(each.word(0), each) for each in rows)]
            ), None
        members = [self.elements.named(each.word(0), each) for each in rows]
        labels = {"SPOS": 0, "SNEG": -1} | {f"S{face}": face for face in range(1, 7)}
        faces = np.array([labels.get(each.word(1), 0) for each in rows], int)
        return np.concatenate([np.zeros(0, int), *members]), np.repeat(faces, [len(each) for each in members])

    def nodes_of(self, elements: Array) -> Array:
        found = [np.zeros(0, int)]
        for _, _, first, nodes in self.blocks:
            found.append(
                nodes[elements[(first <= elements) & (elements < first + len(nodes))] - first].ravel()
            )
        return np.setdiff1d(np.concatenate(found), [-1])


def _nodes(card: Card) -> Array:
    if (table := card.table(4, per_line=True)) is not None:
        return table
    return np.array([[row.whole(0), *row.numbers(1, 4)] for row in card.rows()], float).reshape(-1, 4)


def _elements(card: Card, size: int) -> Array:
    """An element of a known size runs on over lines, and what is left of its last line is passed over."""
    if size and (table := card.table(size + 1, per_line=size < 15)) is not None:
        return table.clip(-1, 2**31).astype(np.int64)
    found: list[list[int]] = []
    is_open = False
    for row in card.rows():
        numbers = [row.whole(index) for index in range(len(row.words))]
        found[len(found) - is_open :] = [(found[-1] if is_open else []) + numbers]
        is_open = len(found[-1]) <= size if size else row.is_continued and len(numbers) >= 16
    if is_open and size:
        raise card.error(f"{found[-1][0]} has fewer than {size} nodes: complete it")
    width = size + 1 if size else min(max(map(len, found), default=1), 64)
    return np.array([(each + [0] * width)[:width] for each in found], np.int64).reshape(-1, width)
