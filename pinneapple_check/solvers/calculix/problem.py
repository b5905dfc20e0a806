"""The problem that a deck poses at one moment. Each card is reproduced, changes nothing, or is named."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from pinneapple_check.fields.structure import (
    Array,
    Entry,
    Links,
    Load,
    Omission,
    Structure,
    Support,
    Transient,
)
from pinneapple_check.numerics.fem.shapes import shape_of
from pinneapple_check.solvers.calculix import constraints
from pinneapple_check.solvers.calculix.cards import Card
from pinneapple_check.solvers.calculix.deck import TIMED, UNTIMED, Deck
from pinneapple_check.solvers.calculix.history import Given, Ledger, Moment
from pinneapple_check.solvers.calculix.loads import element_loads, is_plain, nodal_loads
from pinneapple_check.solvers.calculix.materials import LINEAR, NONLINEAR
from pinneapple_check.solvers.calculix.sections import SECTIONS, parts_of, with_initial
from pinneapple_check.solvers.calculix.ties import tie

_LOADS = frozenset("BOUNDARY CLOAD DLOAD DSLOAD CFLUX DFLUX FILM RADIATE TEMPERATURE".split())
_READ = frozenset(
    "NODE ELEMENT NSET ELSET SURFACE MATERIAL ORIENTATION TRANSFORM AMPLITUDE PHYSICALCONSTANTS EQUATION "
    "DISTRIBUTINGCOUPLING INITIALCONDITIONS".split()
)
_WITHOUT_EFFECT = frozenset(
    "HEADING ENDSTEP CONTROLS TIMEPOINTS OUTPUT NODEPRINT ELPRINT NODEFILE ELFILE NODEOUTPUT ELEMENTOUTPUT "
    "CONTACTFILE CONTACTPRINT CONTACTOUTPUT FACEPRINT SECTIONPRINT "
    "PREPRINT RESTART NORMAL DAMPING MODALDAMPING "
    "PART ENDPART ASSEMBLY ENDASSEMBLY INSTANCE ENDINSTANCE DESIGNVARIABLES".split()
)
_DETAILS = frozenset(
    "SURFACEINTERACTION SURFACEBEHAVIOR FRICTION GAPCONDUCTANCE CONTACTDAMPING CLEARANCE CHANGEFRICTION "
    "CHANGESURFACEBEHAVIOR CYCLICSYMMETRYMODEL KINEMATIC DISTRIBUTING SPRING DASHPOT GAP MASS FLUIDSECTION "
    "FLUIDCONSTANTS SPECIFICGASCONSTANT SUBMODEL VIEWFACTOR NODALTHICKNESS SELECTCYCLICSYMMETRYMODES".split()
)
"""Of a card or an element that is named in their place."""
_KNOWN = _LOADS | _READ | _WITHOUT_EFFECT | _DETAILS | SECTIONS | LINEAR | NONLINEAR | TIMED | UNTIMED
_KNOWN |= constraints.LOCAL
MOST_MARCHED, _SMALLEST_SOLVE = 2_000_000, 1_000
"""Nodes times increments, of a transient step. An increment costs as much as so many more nodes."""
Stored = Mapping[str, tuple[Array, Array]]
"""By name: a field at the deck's nodes, and its rounding."""


def pose(deck: Deck, moment: Moment, stored: Stored, before: Callable[[int], Stored]) -> Structure | Omission:
    """`before` gives what was stored at the start of a step."""
    step = deck.steps[moment.step]
    procedure = step.procedure
    is_heat = procedure.name == "HEATTRANSFER"
    if step.is_transient:
        return _transient(deck, moment, stored, before)
    if not (is_heat or procedure.name in ("STATIC", "VISCO")) or "PERTURBATION" in step.card.options:
        return Omission(
            step.card.entry("PERTURBATION") if procedure.name == "STATIC" else procedure.entry(), "unknown"
        )
    return _Posing(deck, moment, stored, is_heat).posed(before)


def _transient(
    deck: Deck, moment: Moment, stored: Stored, before: Callable[[int], Stored]
) -> Structure | Omission:
    """It is followed from the start of its step, so nothing in it may rest on stored values."""
    procedure, posing = deck.steps[moment.step].procedure, _Posing(deck, moment, stored, True)
    if not moment.increments or procedure.options.keys() & {"FREQUENCY", "MODALDYNAMIC"}:
        return Omission(procedure.entry("with no increments in a .sta file"), "unknown")
    if len(moment.increments) * (len(deck.points) + _SMALLEST_SOLVE) > MOST_MARCHED:
        return Omission(procedure.entry("with too many increments to follow"), "unknown")
    structure = posing.posed(before)
    start = before(moment.step).get("NT", (posing.absent,))[0] if moment.step else posing.initial()[:, None]
    if structure.omissions:
        return structure.omissions[0]._replace(effect="unknown")
    if not all(part.material.capacity and np.isfinite(start[part.nodes]).all() for part in structure.parts):
        return Omission(procedure.entry("with no heat capacity or no stored start"), "unknown")

    def earlier(time: float) -> Structure:
        return _Posing(deck, Moment(moment.step, time), stored, True).posed(before)

    return replace(
        structure, forces=None, transient=Transient(np.nan_to_num(start), moment.increments, earlier)
    )


class _Posing:
    def __init__(self, deck: Deck, moment: Moment, stored: Stored, is_heat: bool) -> None:
        self.deck, self.moment, self.stored, self.is_heat = deck, moment, stored, is_heat
        self.steps = deck.steps[: moment.step + 1]
        self.cards = [*deck.model, *(card for step in self.steps for card in step.cards)]
        self.name, self.size = ("NT", 1) if is_heat else ("U", 3)
        self.absent = np.full((len(deck.points), self.size), np.nan)
        self.parts, self.omissions, loose = parts_of(deck, self.cards, is_heat)
        self.pivots: list[int] = []
        self.loose = np.isin(np.arange(len(deck.points)), loose)

    def all(self, *names: str) -> list[Card]:
        return [card for card in self.cards if card.name in names]

    def omit(self, entry: Entry, nodes: Array | None = None) -> None:
        self.omissions.append(Omission(entry, "unknown" if nodes is None else "local"))
        self.loose[[] if nodes is None else nodes] = True

    def posed(self, before: Callable[[int], Stored]) -> Structure:
        deck, moment, is_heat = self.deck, self.moment, self.is_heat
        values, rounding = self.stored.get(self.name, (self.absent, self.absent))
        turned = None if is_heat else constraints.turned(deck)

        def at_start(step: int) -> Array:
            start = before(step).get(self.name, (self.absent,))[0].copy()
            if turned:
                start[turned[0]] = np.einsum("nij,ni->nj", turned[1], start[turned[0]])
            return start.ravel()

        supports = list(constraints.supports(deck, moment, is_heat, at_start))
        if not is_heat and all(part.kind not in ("solid", "shell", "beam") for part in self.parts):
            # A plane stays in itself, whatever is said of z.
            supports = [
                Support(entry, dofs[dofs % 3 < 2], given[dofs % 3 < 2]) for entry, dofs, given in supports
            ]
        held = np.zeros(values.size, bool)
        for support in supports:
            held[support.dofs] = True
            if np.isnan(support.values).any():
                self.omit(support.entry, np.zeros(0, int))
        for entry in self._unknown():
            self.omit(entry)
        temperatures, constants = self._temperatures(), self.all("PHYSICALCONSTANTS")
        loads = [*nodal_loads(deck, moment, is_heat), *element_loads(deck, moment, self.parts, is_heat)]
        loads = [load for load in loads if self._is_known(load)]
        flags = [
            (step.card, step.card.options["NLGEOM"]) for step in self.steps if "NLGEOM" in step.card.options
        ]
        finite = not is_heat and (bool(flags and flags[-1][1] != "NO") or self._is_always_finite())
        links = self._links(values := values.copy(), rounding, held, turned, finite)
        stress, forces = ("HFL", "RFL") if is_heat else ("S", "RF")
        if finite:
            self.omissions.append(
                Omission((flags[-1][0] if flags else self.steps[-1].card).entry("NLGEOM"), "local")
            )
        elif not (is_heat or deck.is_abaqus):
            self.parts = [
                part._replace(kind="layer") if part.kind == "plane-stress" else part for part in self.parts
            ]
        return Structure(
            self.name,
            deck.points,
            self.parts,
            values,
            np.nan_to_num(rounding),
            self.loose,
            supports,
            links,
            loads,
            list(dict.fromkeys(self.omissions)),
            turned,
            temperatures,
            constants[-1].number("ABSOLUTEZERO") if constants else 0.0,
            finite,
            not moment.step and not self.all("AMPLITUDE") and not self.loose.any(),
            (stress, "points", self.stored[stress][0] * (-1 if is_heat else 1))
            if stress in self.stored
            else None,
            self._forces(forces),
            f"step {moment.step + 1}" if len(deck.steps) > 1 else "",
            pivots=self.pivots,
        )

    def _forces(self, name: str) -> tuple[str, Array] | None:
        """Without those that CalculiX does not add up: of expanded elements, in a few cases."""
        kinds = {part.kind for part in self.parts}
        is_hollow = any(card.options.get("SECTION") in ("PIPE", "BOX") for card in self.all(*SECTIONS))
        if name not in self.stored or is_hollow or (self.is_heat and kinds != {"solid"}):
            return None
        return name, self.stored[name][0] * ([np.nan, 1, 1] if "axisymmetric" in kinds else 1)

    def _is_always_finite(self) -> bool:
        named = {each.entry.location for each in self.omissions}
        return any(
            card.location in named for card in self.all("HYPERELASTIC", "HYPERFOAM", "DEFORMATIONPLASTICITY")
        )

    def _unknown(self) -> Iterator[Entry]:
        yield from (card.entry() for card in self.cards if card.name not in _KNOWN)
        yield from (card.entry("READ") for card in self.all("RESTART") if "READ" in card.options)
        instances = self.all("INSTANCE")
        yield from (card.entry() for card in instances if card.rows() or card is not instances[0])
        if len(np.unique(self.deck.elements.numbers)) < len(self.deck.elements.numbers):
            yield self.deck.blocks[-1].card.entry("with numbers that repeat")
        for step in self.steps[:-1]:  # which of these loads outlive their step is not documented
            if (not step.is_timed or "PERTURBATION" in step.card.options) and _LOADS & {
                c.name for c in step.cards
            }:
                yield step.procedure.entry("with loads of its own")
        kinds = {part.kind for part in self.parts} - {"shell", "beam"}
        if len(kinds) > 1 and kinds & {"solid", "axisymmetric"}:  # the solver joins them by rigid knots
            yield self.deck.blocks[-1].card.entry("of another dimension than the others")
        step = self.steps[-1]
        if (
            self.moment.time < step.period
            and not step.is_transient
            and (self.moment.step or self.is_heat or self.all("TEMPERATURE"))
        ):
            yield step.card.entry("before its end")
        for card in self.all("INITIALCONDITIONS"):
            if not self.is_heat and card.options.get("TYPE") in ("STRESS", "PLASTICSTRAIN"):
                if (parts := with_initial(self.deck, card, self.parts)) is None:
                    self.omissions.append(Omission(card.entry(f"TYPE={card.typed['TYPE']}"), "material"))
                self.parts = parts or self.parts

    def initial(self) -> Array:
        start = np.zeros(len(self.deck.points))
        for card in self.all("INITIALCONDITIONS"):
            for row in card.rows() if card.options.get("TYPE") == "TEMPERATURE" else ():
                start[self.deck.nodes.named(row.word(0), row)] = row.number(1)
        return start

    def _temperatures(self) -> tuple[Array, Array] | None:
        deck = self.deck
        initial = [
            card for card in self.all("INITIALCONDITIONS") if card.options.get("TYPE") == "TEMPERATURE"
        ]
        if self.is_heat or not (initial or self.all("TEMPERATURE")):
            return None
        start = self.initial()

        def read(card: Card) -> Iterator[Given]:
            for row in card.rows():
                yield (
                    card.entry(),
                    deck.nodes.named(row.word(0), row),
                    [row.number(1) if is_plain(card) else np.nan],
                )

        ledger = Ledger(deck, self.moment, ("TEMPERATURE",), read, adds=False)
        solved = [
            step.procedure
            for step in self.steps
            if "TEMP" in step.procedure.name or "HEAT" in step.procedure.name
        ]
        now = start * (np.nan if solved else 1)
        now[ledger.keys] = ledger.values[:, 0]
        if np.isnan(now).any():  # they come from another step, job or routine
            entry = (solved or self.all("TEMPERATURE"))[-1].entry("whose temperatures are not in the deck")
            now = np.where(np.isnan(now), self.stored.get("NT", (self.absent,))[0][:, 0], now)
            is_stored = all(np.isfinite(now[part.nodes]).all() for part in self.parts)
            self.omissions += [] if is_stored else [Omission(entry, "material")]
        return start, np.nan_to_num(now)

    def _is_known(self, load: Load) -> bool:
        part = None if load.kind == "nodal" else self.parts[load.part]
        lacks_mass = part and load.kind in ("gravity", "spin") and not part.material.density
        lacks_size = (part and part.kind != "shell") or load.kind != "pressure"
        if (
            np.isfinite(load.values).all()
            and not lacks_mass
            and not (part and lacks_size and np.isnan(part.section))
        ):
            return True
        if part is None:
            self.omit(load.entry, load.rows // self.size)
        else:
            on = (
                slice(None)
                if load.side is None
                else shape_of(part.family, part.nodes.shape[1]).side_nodes(load.side)
            )
            self.omit(load.entry, part.nodes[load.rows][:, on].ravel())
        return False

    def _links(
        self, values: Array, rounding: Array, held: Array, turned: tuple[Array, Array] | None, finite: bool
    ) -> list[Links]:
        found = [
            constraints.mean_of(self.deck, card)
            for card in self.all("DISTRIBUTINGCOUPLING")
            if not self.is_heat
        ]
        for card in self.all("EQUATION"):
            if "REMOVE" in card.options or "REMOVEALL" in card.options:
                self.omit(card.entry("REMOVE"))
                continue
            links, others = constraints.equations(self.deck, card, self.is_heat)
            found.append(links)
            if len(others):
                self.omit(card.entry("with rotations"), others)
        for card in self.all(*constraints.LOCAL):
            nodes = constraints.touched(self.deck, card)
            is_global = not (turned and np.isin(turned[0], nodes).any())
            is_rigid = (
                card.name == "RIGIDBODY"
                and is_global
                and not (finite or self.is_heat)
                and all(part.kind == "solid" for part in self.parts)
            )
            if is_rigid and (body := constraints.rigid_body(self.deck, card, values)):
                found.append(body[0])
                self.pivots.append(body[1])
            elif card.name == "TIE" and is_global and (tied := tie(self.deck, card, values, rounding, held)):
                found.append(tied)
            elif not self.is_heat or card.name in ("TIE", "CONTACTPAIR", "PRE-TENSIONSECTION"):
                self.omit(card.entry(), nodes)
        return [each for each in found if len(each.dofs)]
