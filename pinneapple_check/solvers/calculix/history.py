"""Loads and supports through the steps: what is in force at one time.

A card's values are kept from step to step, until a later card gives the same place others or says OP=NEW.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.structure import Array, Entry
from pinneapple_check.solvers.calculix.cards import Card
from pinneapple_check.solvers.calculix.deck import Deck

Given = tuple[Entry, Array, list[float]]
"""One row of a card: the keys of the places that it names, and their values."""


class Moment(NamedTuple):
    step: int
    """Counted from 0."""
    time: float
    """Within the step."""
    increments: tuple[float, ...] = ()
    """The times within the step at which each increment ended, up to this one, if they are known."""


class Ledger:
    """Of one family of cards. Values are NaN where a routine of the user's, or another job, gives them."""

    def __init__(
        self,
        deck: Deck,
        moment: Moment,
        names: tuple[str, ...],
        read: Callable[[Card], Iterable[Given]],
        adds: bool = True,
    ) -> None:
        """Within one step, a load `adds` to another at its place, and any other value replaces it."""
        self.deck, self.entries = deck, list[Entry]()
        self.keys, self.owners = np.zeros(0, np.int64), np.zeros(0, int)
        self.values = self._given = np.zeros((0, 2))
        self._cards: list[Card] = []
        elapsed = 0.0
        for index, step in enumerate(deck.steps[: moment.step + 1]):
            cards = [card for card in [*deck.model * (not index), *step.cards] if card.name in names]
            time = moment.time if index == moment.step else step.period
            is_new = any(
                card.options.get("OP") == "NEW" for card in [c for c in cards if c in step.cards][:1]
            )
            self._advance([(card, each) for card in cards for each in read(card)], is_new, adds)
            self._scale(
                time,
                elapsed + time,
                time / step.period if time < step.period and not step.is_transient else 1.0,
            )
            elapsed += step.period

    def _advance(self, rows: list[tuple[Card, Given]], is_new: bool, adds: bool) -> None:
        counts, self._fresh = [len(keys) for _, (_, keys, _) in rows], len(self._cards)
        keys = np.concatenate([self.keys[:0], *(keys for _, (_, keys, _) in rows)])
        given = np.repeat(
            np.reshape([(*values, 0.0)[:2] for _, (_, _, values) in rows], (-1, 2)), counts, axis=0
        )
        owners = len(self._cards) + np.repeat(np.arange(len(rows)), counts)
        self._cards += [card for card, _ in rows]
        self.entries += [entry for _, (entry, _, _) in rows]
        _, backwards, group = np.unique(keys[::-1], return_index=True, return_inverse=True)
        last = len(keys) - 1 - backwards
        if adds:
            given[last, 0] = np.bincount(group, given[::-1, 0], len(last))
        kept = ~np.isin(self.keys, keys) & (not is_new)
        self.keys, self.owners = (
            np.append(old[kept], new[last]) for old, new in ((self.keys, keys), (self.owners, owners))
        )
        self.values, self._given = (np.vstack([old[kept], given[last]]) for old in (self.values, self._given))

    def _scale(self, time: float, total: float, ramp: float) -> None:
        """A value with no amplitude rises from zero: true within the first step, and at the end of any."""
        factors = np.full((len(self._cards), 2), np.inf)
        known: dict[tuple[Card, bool], list[float]] = {}
        for owner, card in enumerate(self._cards):
            if (key := (card, owner >= self._fresh)) not in known:
                known[key] = [self._factor(*key, prefix, time, total, ramp) for prefix in ("", card.name[:4])]
            factors[owner] = known[key]
        stands = np.isinf(factors := factors[self.owners])
        self.values = np.where(stands, self.values, self._given * np.where(stands, 1.0, factors))

    def _factor(
        self, card: Card, is_fresh: bool, prefix: str, time: float, total: float, ramp: float
    ) -> float:
        """Infinite where the value of the step before stands."""
        prefix = prefix.replace("RADI", "RADIATION")
        if not (name := card.options.get(f"{prefix}AMPLITUDE")):
            return ramp if is_fresh else np.inf
        curves = [each for each in self.deck.all("AMPLITUDE") if each.options.get("NAME") == name]
        if not curves:
            raise card.error(f"names the amplitude {name[:80]}, which is not defined: add it")
        curve, is_total = curves[-1], curves[-1].options.get("TIME") == "TOTALTIME"
        if not (is_fresh or is_total):
            return np.inf
        points = [number for row in curve.rows() for number in row.numbers()]
        if curve.options.keys() - {"NAME", "TIME"} or len(points) < 2 or len(points) % 2:
            return np.nan
        at = (total if is_total else time) - card.number(f"{prefix}TIMEDELAY")
        return float(np.interp(at, points[::2], points[1::2]))

    def by_entry(self) -> Iterator[tuple[Entry, Array, Array]]:
        index = {entry: place for place, entry in enumerate(dict.fromkeys(self.entries))}
        groups = np.array([index[entry] for entry in self.entries], int)[self.owners]
        order, entries = np.argsort(groups, kind="stable"), list(index)
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
            yield entries[groups[rows[0]]], self.keys[rows], self.values[rows]
