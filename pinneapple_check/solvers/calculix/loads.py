"""The cards that load a body."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pinneapple_check.fields.structure import Array, Load, Part
from pinneapple_check.solvers.calculix.cards import Card, Row
from pinneapple_check.solvers.calculix.deck import Deck
from pinneapple_check.solvers.calculix.elements import SIDES
from pinneapple_check.solvers.calculix.history import Given, Ledger, Moment

DOFS = 12
"""Of a node in a deck: 1 to 3 move, 4 to 6 turn, and 11 is the temperature."""
_ON_FACES = {"P": "pressure", "S": "traction", "F": "film", "R": "radiation", "EDNOR": "pressure"}
_LABEL = re.compile(r"(EDNOR|[PSFR])([1-6]?)(.*)")
_UNDERSTOOD = frozenset(
    "OP AMPLITUDE TIMEDELAY FILMAMPLITUDE FILMTIMEDELAY RADIATIONAMPLITUDE RADIATIONTIMEDELAY".split()
)
_ELEMENTS = 1 << 32


def is_plain(card: Card) -> bool:
    """Any other option takes the values from a routine or a file, or applies them in another way."""
    return card.options.keys() <= _UNDERSTOOD


def dof_of(row: Row, index: int, default: int = 0) -> int:
    if not 0 <= (dof := row.whole(index, default)) < DOFS:
        raise row.error(f"{dof} is no degree of freedom: give 1 to 6, or 11")
    return dof or 11


def nodal_loads(deck: Deck, moment: Moment, is_heat: bool) -> Iterator[Load]:
    """A moment is left out, as only shells and beams take one, whose forces alone are balanced."""

    def read(card: Card) -> Iterator[Given]:
        for row, entry in card.entries():
            keys = deck.nodes.named(row.word(0), row) * DOFS + dof_of(row, 1)
            yield entry, keys, [row.number(2) if is_plain(card) else np.nan]

    for entry, keys, values in Ledger(deck, moment, ("CFLUX" if is_heat else "CLOAD",), read).by_entry():
        own, dofs = own_dofs(keys, is_heat)
        if own.any():
            yield Load("nodal", entry, dofs, values[own, :1])


def own_dofs(keys: Array, is_heat: bool) -> tuple[Array, Array]:
    """Which keys are of the step's unknown, and their degrees of freedom."""
    nodes, dofs = np.divmod(keys, DOFS)
    own = dofs == 11 if is_heat else dofs <= 3
    return own, nodes[own] if is_heat else (3 * nodes + dofs - 1)[own]


def element_loads(deck: Deck, moment: Moment, parts: Sequence[Part], is_heat: bool) -> Iterator[Load]:
    patterns: dict[tuple[Any, ...], int] = {}
    constants = next(deck.all("PHYSICALCONSTANTS"), None)
    stefan = constants.number("STEFANBOLTZMANN", np.nan) if constants else np.nan

    def read(card: Card) -> Iterator[Given]:
        for row, entry in card.entries():
            (kind, face, *rest), values = _pattern(row)
            if row.word(0) in deck.elements.sets or not (
                card.name == "DSLOAD"
                or (face == 0 and any(deck.all("SURFACE")) and not row.word(0).isdecimal())
            ):
                elements = (
                    deck.elements.named(row.word(0), row)
                    if row.word(0)
                    else np.arange(len(deck.elements.numbers))
                )
                faces = np.full(len(elements), face)
            else:
                elements, sides = deck.surface(row.word(0), row)
                if sides is None:
                    raise row.error(f"{row.word(0)[:80]} is a surface of nodes: give it faces")
                faces = sides
            values = [values[0], stefan * values[1]] if kind == "radiation" else values
            for each in np.unique(faces).tolist():
                keys = (
                    patterns.setdefault((kind, each, *rest), len(patterns)) * _ELEMENTS
                    + elements[faces == each]
                )
                yield entry, keys, values if is_plain(card) else [np.nan]

    families = [("DFLUX",), ("FILM",), ("RADIATE",)] if is_heat else [("DLOAD", "DSLOAD")]
    owner, place = np.full((2, len(deck.elements.numbers)), -1)
    for index, part in enumerate(parts):
        owner[part.cells], place[part.cells] = index, np.arange(len(part.nodes))
    for names in families:
        for entry, keys, values in Ledger(deck, moment, names, read, adds=names[0][0] == "D").by_entry():
            (codes, elements), listed = np.divmod(keys, _ELEMENTS), list(patterns)
            for code, index in np.unique([codes, owner[elements]], axis=1).T.tolist():
                if index >= 0:  # the nodes of other elements are loose already
                    here = (codes == code) & (owner[elements] == index)
                    load = Load(listed[code][0], entry, place[elements[here]], values[here], index)
                    yield _placed(load, parts[index], *listed[code][1:])


def _pattern(row: Row) -> tuple[tuple[Any, ...], list[float]]:
    """What a label applies, on which face and along what; and how much of it."""
    label = row.word(1)
    if label in ("GRAV", "CENTRIF"):
        *point, x, y, z = row.numbers(3, 6 if label == "GRAV" else 9)
        if not (length := float(np.linalg.norm([x, y, z]))):
            raise row.error(f"{label} has no direction: give one")
        kind = "gravity" if label == "GRAV" else "spin"
        return (kind, 0, *point, x / length, y / length, z / length), [row.number(2)]
    if label in ("BF", "BX", "BY", "BZ"):
        return ("body", 0, *([1.0] if label == "BF" else np.eye(3)["XYZ".index(label[1])])), [row.number(2)]
    if not (parsed := _LABEL.fullmatch(label)):
        return ("body", 0, 1.0), [np.nan]
    is_uniform = not parsed[3] and parsed[1] != "EDNOR"
    return (_ON_FACES[parsed[1]], int(parsed[2] or 0)), row.numbers(2, 4) if is_uniform else [np.nan] * 2


def _placed(load: Load, part: Part, face: int, *along: float) -> Load:
    size = load.values[:, :1]
    if load.kind == "spin":
        return load._replace(values=np.hstack([size, np.tile(along, (len(size), 1))]))
    if along:
        return load._replace(values=size * along)
    values = load.values if load.kind in ("film", "radiation") else size
    if part.kind == "shell" and face <= 0 and load.kind == "pressure":
        return load._replace(values=-values if face else values)
    if part.kind == "shell" or not 0 < face <= len(SIDES[part.family]):
        return load._replace(values=values * np.nan)
    return load._replace(values=values, side=SIDES[part.family][face - 1])
