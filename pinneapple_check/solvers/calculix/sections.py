"""The elements of a deck as parts, each of one type and one section."""

from __future__ import annotations

import numpy as np

from pinneapple_check.errors import nearest
from pinneapple_check.fields.structure import Array, Material, Omission, Part
from pinneapple_check.solvers.calculix.cards import Card, Row
from pinneapple_check.solvers.calculix.deck import Deck
from pinneapple_check.solvers.calculix.elements import OWN_TO_ABAQUS, TYPES
from pinneapple_check.solvers.calculix.materials import LINEAR, NONLINEAR, in_stored_order, material_of

SECTIONS = frozenset(
    "SOLIDSECTION SHELLSECTION MEMBRANESECTION BEAMSECTION BEAMGENERALSECTION CHANGESOLIDSECTION".split()
)


def parts_of(deck: Deck, cards: list[Card], is_heat: bool) -> tuple[list[Part], list[Omission], Array]:
    """With what cannot be reproduced of them, and the nodes of elements that are no solid, shell or beam."""
    sections = [card for card in cards if card.name in SECTIONS]
    owner = np.full(len(deck.elements.numbers), -1)
    for index, card in enumerate(sections):
        owner[deck.elements.named(card.required("ELSET"), Row([], card.location))] = index
    parts, omissions, loose = [], [], [np.zeros(0, int)]
    for name, card, first, nodes in deck.blocks:
        owners = owner[first : first + len(nodes)]
        if not (kind := TYPES.get(name)):
            if name != "DCOUP3D":
                omissions.append(Omission(card.entry(f"TYPE={name}"), "local"))
                loose.append(nodes[nodes >= 0])
            continue
        is_foreign = deck.is_abaqus and bool(OWN_TO_ABAQUS.fullmatch(name))
        if kind.formulation.enrichment == "hourglass" and not is_heat:  # its stiffness grew tenfold in 2.23
            is_foreign = is_foreign or not deck.version
            if deck.version and deck.version >= (2, 23):
                kind = kind._replace(formulation=kind.formulation._replace(hourglass=5e-3))
        is_thin = kind.kind in ("shell", "beam")
        if (is_thin or is_foreign) and (owners >= 0).any():
            omissions.append(Omission(card.entry(f"TYPE={name}"), "material"))
        # A mesher also writes the faces and edges of a solid, to which nobody gives a section.
        for index in np.unique(owners[owners >= 0]).tolist():
            material, missing = _material(deck, sections[index], is_heat)
            rows, size = np.flatnonzero(owners == index), _size(sections[index], kind.kind)
            parts.append(
                Part(
                    kind.family, nodes[rows], kind.formulation, material, kind.kind, size, cells=first + rows
                )
            )
            omissions += missing
            if np.isnan(size) and not is_thin:
                omissions.append(Omission(sections[index].entry("NODAL THICKNESS"), "unknown"))
    return parts, omissions, np.concatenate(loose)


def _material(deck: Deck, section: Card, is_heat: bool) -> tuple[Material, list[Omission]]:
    if "MATERIAL" not in section.options:  # a composite, whose layers name theirs
        return Material(section.entry(), None), [Omission(section.entry(), "material")]
    head = _defined(deck, section, "MATERIAL")
    cards: dict[str, Card] = {}
    for card in deck.cards[deck.cards.index(head) + 1 :]:
        if card.name in ("MATERIAL", "STEP"):
            break
        cards |= {card.name: card} if card.name in LINEAR | NONLINEAR else {}
    orientation = _defined(deck, section, "ORIENTATION") if "ORIENTATION" in section.options else None
    if orientation and len(orientation.first_row().words) < 6:  # it names a *DISTRIBUTION
        return Material(head.entry(), None), [Omission(orientation.entry(), "material")]
    return material_of(head, cards, is_heat, orientation)


def _defined(deck: Deck, section: Card, option: str) -> Card:
    known, name = {card.options.get("NAME", ""): card for card in deck.all(option)}, section.options[option]
    if name not in known:
        raise section.error(
            f"names the {option.lower()} {name[:80]}, which is not defined; {nearest(name, known)}"
        )
    return known[name]


def _size(section: Card, kind: str) -> float:
    """NaN where it is not known, which matters to a weight only."""
    row, shape = section.first_row(), section.options.get("SECTION")
    if kind in ("solid", "axisymmetric"):
        return 1.0
    if "COMPOSITE" in section.options or "NODALTHICKNESS" in section.options or shape not in (None, "RECT"):
        return np.nan
    return row.number(0) * row.number(1) if shape else row.number(0) or 1.0


def with_initial(deck: Deck, card: Card, parts: list[Part]) -> list[Part] | None:
    """Initial stresses or plastic strains, given at the points of a brick with x running fastest."""
    if "USER" in card.options or any(
        part.family != "hexahedron" or part.formulation.enrichment for part in parts
    ):
        return None
    table = np.array([[row.whole(0), row.whole(1) - 1, *row.numbers(2, 8)] for row in card.rows()]).reshape(
        -1, 8
    )
    elements, points, given = (
        deck.elements.places(table[:, 0]),
        table[:, 1].astype(int),
        in_stored_order(table[:, 2:]),
    )
    found = []
    for part in parts:
        assert part.cells is not None
        across, here = part.formulation.orders[0] // 2 + 1, np.isin(elements, part.cells)
        values = np.zeros((len(part.nodes), across**3, 6))
        values[np.searchsorted(part.cells, elements[here]), points[here] % across**3] = given[here]
        values = values.reshape(-1, across, across, across, 6).transpose(0, 3, 2, 1, 4).reshape(values.shape)
        is_stress = card.options["TYPE"] == "STRESS"
        found.append(
            part._replace(prestress=values)
            if is_stress
            else part._replace(prestrain=values * [1, 1, 1, 2, 2, 2])
        )
    return found
