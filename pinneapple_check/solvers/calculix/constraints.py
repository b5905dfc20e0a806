"""The cards that hold nodes, or tie them to each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from pinneapple_check.fields.structure import Array, Entry, Links, Support
from pinneapple_check.numerics.fem.shapes import shape_of
from pinneapple_check.solvers.calculix.cards import Card, Row
from pinneapple_check.solvers.calculix.deck import Deck
from pinneapple_check.solvers.calculix.elements import SIDES, TYPES
from pinneapple_check.solvers.calculix.history import Given, Ledger, Moment
from pinneapple_check.solvers.calculix.loads import DOFS, dof_of, is_plain, own_dofs
from pinneapple_check.solvers.calculix.materials import axes_of

LOCAL = frozenset("CONTACTPAIR TIE RIGIDBODY MPC PRE-TENSIONSECTION COUPLING".split())
"""These act on the nodes that they name, and on no others."""
_NAMED = {"ENCASTRE": (1, 2, 3), "PINNED": (1, 2, 3), "XSYMM": (1,), "YSYMM": (2,), "ZSYMM": (3,)}
_NAMED |= {"XASYMM": (2, 3), "YASYMM": (1, 3), "ZASYMM": (1, 2)}


def supports(deck: Deck, moment: Moment, is_heat: bool, before: Callable[[int], Array]) -> Iterator[Support]:
    """`before` gives the degrees of freedom at the start of a step, where FIXED keeps them."""
    fixed: dict[Entry, int] = {}

    def read(card: Card) -> Iterator[Given]:
        for row, entry in card.entries():
            nodes, named = deck.nodes.named(row.word(0), row), _NAMED.get(row.word(1))
            first = 0 if named else dof_of(row, 1)
            dofs = named or range(first, dof_of(row, 2, first) + 1)
            if "FIXED" in card.options:
                fixed[entry] = next((i for i, step in enumerate(deck.steps) if card in step.cards), 0)
            yield (
                entry,
                np.add.outer(nodes * DOFS, dofs).ravel(),
                [row.number(3) if is_plain(card) else np.nan],
            )

    for entry, keys, values in Ledger(deck, moment, ("BOUNDARY",), read, adds=False).by_entry():
        own, dofs = own_dofs(keys.astype(np.int64), is_heat)
        if own.any():
            yield Support(entry, dofs, before(fixed[entry])[dofs] if entry in fixed else values[own, 0])


def turned(deck: Deck) -> tuple[Array, Array] | None:
    nodes, axes = [], []
    for card in deck.all("TRANSFORM"):
        nodes.append(own := deck.nodes.named(card.required("NSET"), Row([], card.location)))
        found = axes_of(card, card.options.get("TYPE", "R"))(deck.points[own])
        axes.append(np.broadcast_to(found, (len(own), 3, 3)))
    if not nodes:
        return None
    unique, last = np.unique(np.concatenate(nodes)[::-1], return_index=True)
    return unique, np.concatenate(axes)[::-1][last]


def equations(deck: Deck, card: Card, is_heat: bool) -> tuple[Links, Array]:
    """Those among the step's unknowns, and the nodes of any that also hold a rotation."""
    groups: list[tuple[int, list[tuple[Array, float]]]] = []
    for row in card.rows():
        if not groups or len(groups[-1][1]) >= groups[-1][0]:
            groups.append((row.whole(0), []))
            continue
        for start in range(0, len(row.words) - 2, 3):
            if not len(nodes := deck.nodes.named(row.word(start), row)):
                raise row.error(f"no *NODE defines {row.word(start)[:80]}")
            groups[-1][1].append((nodes * DOFS + dof_of(row, start + 1), row.number(start + 2)))
    keys, factors, counts, others = [np.zeros(0, int)], [np.zeros(0)], [], [np.zeros(0, int)]
    for _, terms in filter(lambda group: group[1], groups):
        if len({len(each) for each, _ in terms} - {1}) > 1 or not terms[0][1]:
            raise card.error("has sets of different sizes, or starts with a factor of 0: correct it")
        table = np.column_stack(np.broadcast_arrays(*(each for each, _ in terms)))
        if (own := own_dofs(table.ravel(), is_heat)[0]).all():
            keys.append(table.ravel())
            factors.append(np.tile([factor for _, factor in terms], len(table)))
            counts += [len(terms)] * len(table)
        elif own.any():
            others.append(table.ravel() // DOFS)
    dofs = own_dofs(np.concatenate(keys), is_heat)[1]
    links = Links(card.entry(), np.repeat(np.arange(len(counts)), counts), dofs, np.concatenate(factors))
    return links, np.concatenate(others)


def mean_of(deck: Deck, card: Card) -> Links:
    """*DISTRIBUTING COUPLING: the node of its element moves by the weighted mean of the others."""
    head = Row([], card.location)
    reference = deck.nodes_of(deck.elements.named(card.required("ELSET"), head))[:1]
    members = [(deck.nodes.named(row.word(0), row), row.number(1)) for row in card.rows()]
    weights = np.concatenate([np.zeros(0), *(np.full(len(nodes), weight) for nodes, weight in members)])
    if not (len(reference) and weights.sum()):
        raise card.error("needs an element, and nodes with weights: complete it")
    nodes, factors = (
        np.concatenate([reference, *(each for each, _ in members)]),
        np.append(-1, weights / weights.sum()),
    )
    dofs = np.add.outer(np.arange(3), 3 * nodes).ravel()
    return Links(card.entry(), np.repeat(np.arange(3), len(nodes)), dofs, np.tile(factors, 3))


def rigid_body(deck: Deck, card: Card, values: Array) -> tuple[Links, int] | None:
    """For small rotations, which are the degrees of its ROT NODE.

    `values` gets the motion of its two nodes.
    """
    if not {"REFNODE", "ROTNODE"} <= card.options.keys():
        return None
    own = [deck.nodes.named(card.options[key], Row([], card.location)) for key in ("REFNODE", "ROTNODE")]
    if len(ends := np.unique(np.concatenate(own))) != 2 or list(map(len, own)) != [1, 1]:
        return None
    (reference,), (pivot,), nodes = *own, np.setdiff1d(touched(deck, card), ends)
    arms = np.cross(np.eye(3), (deck.points[nodes] - deck.points[reference])[:, None]).swapaxes(1, 2)
    factors = np.concatenate([np.broadcast_to(np.eye(3), arms.shape), arms], axis=2).reshape(-1, 6)
    if len(nodes) and np.isfinite(values[nodes]).all():
        values[[reference, pivot]] = np.linalg.lstsq(factors, values[nodes].ravel())[0].reshape(2, 3)
    masters = np.broadcast_to(np.add.outer([3 * reference, 3 * pivot], np.arange(3)).ravel(), factors.shape)
    dofs = np.column_stack([np.add.outer(3 * nodes, np.arange(3)).ravel(), masters])
    terms = np.column_stack([-np.ones(len(factors)), factors])
    return Links(card.entry(), np.repeat(np.arange(len(dofs)), 7), dofs.ravel(), terms.ravel()), int(pivot)


def faces(deck: Deck, name: str, row: Row) -> Iterator[tuple[str, int | None, Array]]:
    """A surface as its elements' family, side and nodes. With no side, all of those nodes lie on it."""
    members, numbers = deck.surface(name, row)
    if numbers is None:
        yield "", None, members[:, None]
        return
    for block in deck.blocks:
        kind, here = (
            TYPES.get(block.type),
            (block.first <= members) & (members < block.first + len(block.nodes)),
        )
        sides = SIDES[kind.family] if kind and kind.kind != "shell" else ()
        for face in np.unique(numbers[here]).tolist():
            nodes = block.nodes[members[here & (numbers == face)] - block.first]
            yield kind.family if kind else "", sides[face - 1] if 0 < face <= len(sides) else None, nodes


def surface_nodes(deck: Deck, name: str, row: Row) -> Array:
    found = (
        nodes if side is None else nodes[:, shape_of(family, nodes.shape[1]).side_nodes(side)]
        for family, side, nodes in faces(deck, name, row)
    )
    return np.setdiff1d(np.concatenate([np.zeros(0, int), *(each.ravel() for each in found)]), [-1])


def touched(deck: Deck, card: Card) -> Array:
    """The nodes that one of the `LOCAL` cards acts on."""
    head, options, found = Row([], card.location), card.options, [np.zeros(0, int)]
    found += [
        deck.nodes.named(options[key], head)
        for key in ("NSET", "REFNODE", "ROTNODE", "NODE")
        if key in options
    ]
    found += [
        deck.nodes_of(deck.elements.named(options[key], head))
        for key in ("ELSET", "ELEMENT")
        if key in options
    ]
    found += [surface_nodes(deck, options["SURFACE"], head)] if "SURFACE" in options else []
    for row in card.rows():
        if card.name == "MPC":
            words = [word for word in row.words if word.isdecimal() or word in deck.nodes.sets]
            found += [deck.nodes.named(word, row) for word in words]
        elif card.name in ("CONTACTPAIR", "TIE"):
            found += [surface_nodes(deck, word, row) for word in row.words[:2]]
    nodes = np.concatenate(found)
    if card.name != "PRE-TENSIONSECTION":
        return nodes
    # The solver cuts the mesh there, so the elements on one side have nodes that the deck lacks.
    beside = (block.nodes[np.isin(block.nodes, nodes).any(axis=1)].ravel() for block in deck.blocks)
    return np.setdiff1d(np.concatenate([nodes, *beside]), [-1])
