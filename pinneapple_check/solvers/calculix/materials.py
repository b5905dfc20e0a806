"""Materials and local axes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from pinneapple_check.fields.structure import PAIRS, Array, Material, Omission, Property, isotropic
from pinneapple_check.solvers.calculix.cards import Card

LINEAR = frozenset("ELASTIC EXPANSION DENSITY CONDUCTIVITY SPECIFICHEAT".split())
_FLOW = frozenset("PLASTIC CYCLICHARDENING CREEP".split())
NONLINEAR = _FLOW | frozenset(
    "HYPERELASTIC HYPERFOAM DEFORMATIONPLASTICITY USERMATERIAL DEPVAR MOHRCOULOMB MOHRCOULOMBHARDENING "
    "RATEDEPENDENT".split()
)
_SYMMETRIES = {"ISO": 0, "ORT": 1, "ENG": 2, "ANI": 3}
_FROM_DECK = [0, 1, 2, 3, 5, 4]
"""A deck has xz before yz."""


def in_stored_order(tensors: Array) -> Array:
    return tensors[..., _FROM_DECK]


def material_of(
    head: Card, cards: dict[str, Card], is_heat: bool, orientation: Card | None
) -> tuple[Material, list[Omission]]:
    name = head.required("NAME")
    unknown = [] if is_heat else [card for card in cards.values() if card.name in NONLINEAR]
    law, expansion, density = (
        cards.get(k) for k in ("CONDUCTIVITY" if is_heat else "ELASTIC", "EXPANSION", "DENSITY")
    )
    expansion = None if is_heat else expansion
    unknown += [
        card for card in (law, expansion) if card and (_symmetry(card) is None or "USER" in card.options)
    ]
    flows = bool(law and _symmetry(law) == 0 and unknown and all(card.name in _FLOW for card in unknown))
    if (unknown and not flows) or not law:
        material = Material(head.entry(name), None, density=_density(density) if density else None)
        return material, [Omission(card.entry(name), "material") for card in unknown or [head]]
    return Material(
        law.entry(name),
        _conductivity(law) if is_heat else _stiffness(law),
        _expansion(expansion) if expansion else None,
        _density(density) if density else None,
        axes_of(orientation, orientation.options.get("SYSTEM", "R")) if orientation else None,
        _capacity(density, cards["SPECIFICHEAT"]) if density and "SPECIFICHEAT" in cards else None,
        _hardening(unknown) if flows else None,
    ), [Omission(card.entry(name), "plastic") for card in unknown]


def _hardening(cards: list[Card]) -> Array:
    """The curve, if it is isotropic, rises and does not depend on the temperature."""
    if [(card.name, card.options.get("HARDENING", "ISOTROPIC")) for card in cards] != [
        ("PLASTIC", "ISOTROPIC")
    ]:
        return np.zeros((0, 2))
    table = np.array([row.numbers(0, 3) for row in cards[0].rows()]).reshape(-1, 3)
    is_one_curve = len(np.unique(table[:, 2])) == 1 and (np.diff(table[:, :2], axis=0) >= 0).all()
    return table[: len(table) * is_one_curve, :2]


def _symmetry(card: Card) -> int | None:
    return _SYMMETRIES.get(card.options.get("TYPE", "ISO")[:3])


def _by_temperature(card: Card, count: int) -> Callable[[Array], Array]:
    """Each point of the table is its constants and then its temperature, eight numbers to a line."""
    rows, lines = card.rows(), count // 8 + 1
    if not rows or len(rows) % lines:
        if lines == 1 or len(rows) != -(-count // 8):
            raise card.error(f"needs {count} constant(s) at each temperature: complete it")
        lines = len(rows)
    table = np.array([row.numbers(0, 8) for row in rows]).reshape(-1, 8 * lines)
    if len(table) == 1:
        return lambda temperatures: table[0, :count]
    table = table[np.argsort(table[:, count])]
    return lambda at: np.stack([np.interp(at, table[:, count], each) for each in table[:, :count].T], axis=-1)


def _stiffness(card: Card) -> Property:
    symmetry = _symmetry(card) or 0
    constants = _by_temperature(card, (2, 9, 9, 21)[symmetry])

    def tangent(rows: Array, temperatures: Array) -> Array:
        given = constants(temperatures)
        if not symmetry:
            return isotropic(given[..., 0], given[..., 1])
        matrix, (column, row) = np.zeros((*given.shape[:-1], 6, 6)), np.tril_indices(6)
        if symmetry < 3:
            row, column = np.append(row[:6], [3, 4, 5]), np.append(column[:6], [3, 4, 5])
        if symmetry == 2:
            e1, e2, e3, nu12, nu13, nu23, *shears = np.moveaxis(given, -1, 0)
            given = np.stack(
                [1 / e1, -nu12 / e1, 1 / e2, -nu13 / e1, -nu23 / e2, 1 / e3, *1 / np.array(shears)], -1
            )
        matrix[..., row, column] = matrix[..., column, row] = given
        matrix = np.linalg.pinv(np.nan_to_num(matrix)) if symmetry == 2 else matrix
        return in_stored_order(matrix)[..., _FROM_DECK, :]

    return tangent


def _tensor(card: Card) -> Callable[[Array], Array]:
    count = (1, 3, 3, 6)[_symmetry(card) or 0]
    constants = _by_temperature(card, count)
    spread = np.array([[1.0, 1, 1, 0, 0, 0]]) if count == 1 else in_stored_order(np.eye(6)[:count])
    return lambda temperatures: constants(temperatures) @ spread


def _conductivity(card: Card) -> Property:
    tensor = _tensor(card)
    return lambda rows, temperatures: tensor(temperatures)[..., PAIRS]


def _expansion(card: Card) -> Property:
    """The coefficient is a secant from ZERO."""
    tensor, zero = _tensor(card), card.number("ZERO")
    return lambda rows, at: tensor(at) * (at - zero)[..., None] * [1, 1, 1, 2, 2, 2]


def _density(card: Card) -> Property:
    constants = _by_temperature(card, 1)
    return lambda rows, temperatures: constants(temperatures)[..., 0]


def _capacity(density: Card, specific_heat: Card) -> Property:
    mass, heat = _density(density), _density(specific_heat)
    return lambda rows, temperatures: mass(rows, temperatures) * heat(rows, temperatures)


def axes_of(card: Card, system: str) -> Callable[[Array], Array]:
    """By two points: on the first axis and in the plane of the second, or on a cylinder's axis."""
    rows = card.rows()
    first, second = np.reshape(card.first_row().numbers(0, 6), (2, 3))
    if not (second - first if system.startswith("C") else np.cross(first, second)).any():
        raise card.error("has two points that give no axes: correct them")
    turn = np.eye(3)
    if rows[1:] and (axis := rows[1].whole(0)) in (1, 2, 3):
        angle, (a, b) = np.radians(rows[1].number(1)), (axis % 3, (axis + 1) % 3)
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
    return partial(_cylindrical if system.startswith("C") else _rectangular, first, second, turn)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _rectangular(first: Array, second: Array, turn: Array, places: Array) -> Array:
    x, z = _unit(first), _unit(np.cross(first, second))
    return np.asarray(np.stack([x, np.cross(z, x), z], axis=-1) @ turn)


def _cylindrical(first: Array, second: Array, turn: Array, places: Array) -> Array:
    z = _unit(second - first)
    radial = places - first - ((places - first) @ z)[..., None] * z
    # On the axis, CalculiX takes this direction across it.
    lead = int(np.argmax(np.abs(z) > 1e-10))
    across = np.eye(3)[lead - 2] - np.eye(3)[lead] * z[lead - 2] / z[lead]
    x = _unit(np.where(np.linalg.norm(radial, axis=-1, keepdims=True) < 1e-10, across, radial))
    return np.asarray(np.stack([x, np.cross(z, x), np.broadcast_to(z, x.shape)], axis=-1) @ turn)
