"""The budget of a scalar: what leaves by the patches, is made inside and is stored."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import product

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.numerics.estimate.scales import least_scale
from pinneapple_check.numerics.fvm import steps
from pinneapple_check.numerics.fvm.pooling import FLOOR, MORE_DIGITS
from pinneapple_check.numerics.fvm.snapshot import rounding
from pinneapple_check.numerics.fvm.solved import SPLIT, outside
from pinneapple_check.numerics.fvm.transport import Transport, unreproduced
from pinneapple_check.numerics.interface import Array, Measure
from pinneapple_check.records import RESOLVED


class Budget:
    def __init__(
        self, now: Transport, rate_of: Callable[[str], steps.Rate] | None = None, level: float | None = None
    ) -> None:
        self.now, self.flows, self.rounded = now, dict[str, Array](), dict[str, float]()
        self._optional = {each.name for each in now.added if each.optional}
        self._pressure_work = self._unknown_storage = 0.0
        self._floor = now.least_size * float(now.volumes.sum())
        if now.flux and now.form.law and now.name != "T":  # else a phase at rest is noise over noise
            self._floor += FLOOR * float(now.flux.sums[1] @ abs(now.field.values[0]))
        self.level = self._level(now.carried[0].field) if level is None else level
        for name, edge in now.field.edges.items():
            if not now.cells.mesh.patches[name].is_coupled:
                self._conduct(name)
                self._carry(name)
            elif "jump" in edge.condition.kind.lower():
                raise unreproduced(f"the jump of {now.name} across {name}", now.form)
        self.flows |= {name: each[0] * now.volumes for name, each in now.sources.items()}
        if now.rate and rate_of:
            self._store(now.rate, rate_of)

    def _store(self, rate: steps.Rate, rate_of: Callable[[str], steps.Rate]) -> None:
        now, everywhere = self.now, slice(None)

        def kept(read: Callable[[steps.Rate], Array]) -> dict[str, Array]:
            stored = now.capacity * now.volumes * read(rate)[0]
            if not now.law.content:
                return {"storage": stored}
            content, density = (read(rate_of(name))[0] for name in (now.law.content, "rho"))
            return {"storage": stored, "compression": (content - self.level * density) * now.volumes - stored}

        self.flows |= kept(lambda each: each.at(everywhere))
        if not rate.step:
            doubts = kept(lambda each: (each.error or each.at)(everywhere)).values()
            self._unknown_storage = sum(abs(float(each.sum())) for each in doubts)
        if now.law.specific:  # whether the enthalpy of a liquid feels it differs between versions
            self._pressure_work = abs(float(rate_of("p").at(everywhere)[0] @ now.volumes))
        error = now.capacity * rounding(now.stored, now.field.values[0])
        error = error + (now.snapshot.rounding("p") if now.law.specific else 0.0)
        self.rounded["storage"] = 2 * float(error @ now.volumes) / (rate.step or np.inf)

    def _conduct(self, name: str) -> None:
        now, edge = self.now, self.now.field.edges[name]
        conductance, self.rounded[name] = now.diffusivity.sides[name] * edge.side.size.astype(float), 0.0
        if edge.slope.any():
            self.flows[name] = -conductance * edge.slope[0]
        if edge.condition.value is not None and not edge.has_set_gradient:
            sides = 1 if edge.condition.kind == "fixedValue" else 2  # a set value is exact as written
            sides = sides * edge.condition.mixed[0] if edge.condition.mixed else sides
            error = sides * conductance / edge.side.depth * rounding(now.stored, edge.own[0])
            self.rounded[name] += float(error.sum())
        if now.law.specific and (now.law.datum or not edge.has_set_gradient):
            # Some versions conduct by the gradient of the enthalpy, and all do in a mixture.
            enthalpy = now.snapshot.derived(now.carried[0].field).edges[name]
            rise = enthalpy.jump / now.snapshot.at(now.law.specific, name) - edge.jump
            more = -conductance / edge.side.depth * rise[0]
            if now.law.datum:
                self.flows[name] = self.flows.get(name, 0.0) + more
                datum, diffusivity = (now.snapshot.derived(each).edges[name] for each in now.law.datum)
                self._add("datum", -edge.side.size * diffusivity.value * datum.slope, optional=True)
            else:
                self.rounded[name] += 2 * abs(float(more.sum()))

    def _carry(self, name: str) -> None:
        now, edge = self.now, self.now.field.edges[name]
        if not (now.flux and (through := now.flux.through(edge.side)).any()):
            return
        main, *others = now.carried
        self.flows[name] = self.flows.get(name, 0.0) + through * (
            now.snapshot.at(main.field, name) - self.level
        )
        for each in others:
            level = self._level(each.field) if each.field != "K" else 0.0
            flow = through * (now.snapshot.at(each.field, name) - level)
            self._add(each.field, flow, each.optional)
        passing = abs(through) * (now.snapshot.at(now.law.specific, name) if now.law.specific else 1.0)
        self.rounded[name] += 2 * float(np.sum(passing * rounding(now.stored, edge.value[0])))
        self._floor += float(passing.sum()) * least_scale(*now.stored.extremes[:2]) * bool(now.form.law)

    def _add(self, label: str, flow: Array, optional: bool) -> None:
        self.flows[label] = np.append(self.flows.get(label, []), flow)
        self._optional |= {label} if optional else set()

    def _level(self, field: str) -> float:
        """What a flow carries in and out again is no part of the scale."""
        now, entering, carried = self.now, 0.0, 0.0
        for patch in now.cells.mesh.boundary if now.flux and now.name == "T" and now.form.law else ():
            assert now.flux
            inflow = now.flux.on(patch).clip(None, 0)
            entering, carried = (
                entering + inflow.sum(),
                carried + np.sum(inflow * now.snapshot.at(field, patch.name)),
            )
        is_open = now.flux and -entering > 1e-6 * now.flux.field.extremes.magnitude
        return float(carried / entering if is_open else np.min(now.snapshot.at(field)))

    @cached_property
    def scale(self) -> float:
        return sum(float(abs(each).sum()) for each in self.flows.values()) + self._floor or 1.0

    def measure(self, tolerance: float, before: Callable[[float], Budget]) -> Measure:
        """`before` gives the same a step earlier, about the same level."""
        now, flows, rounded, lagging = self.now, self.flows, sum(self.rounded.values()), self._unknown_storage
        if lagging > steps.STATIONARY * (self.scale - self._floor * self._is_off(tolerance)):
            raise steps.still_changing(now.name, now.snapshot.step)
        if (held := now.unknown_cells) is not None:  # they get whatever their own equations lack
            lacking = sum(now.terms(slice(None)).values.values())
            flows["unknown sources"] = -(np.ravel(lacking) * now.volumes)[held].sum(keepdims=True)
        terms = {label: float(each.sum()) for label, each in flows.items()}
        choices = product(*((0.0, terms.get(label, 0.0)) for label in self._optional))
        net, scale = min(abs(sum(terms.values()) - sum(left_out)) for left_out in choices), self.scale
        remedy = MORE_DIGITS if rounded > lagging else steps.remedy(now.snapshot.step)
        is_split = now.rate and now.rate.step and now.form.law and now.flux and net > tolerance * scale
        if is_split and (lagging := self._lag(before)) > rounded:
            remedy = SPLIT
        return Measure(
            net / scale,
            (rounded + lagging) / scale,
            method=outside(now).removeprefix(", "),
            terms=terms,
            remedy=remedy,
            notes=now.snapshot.laws.causes(now.name),
            location=now.solver.locations.get("iterations"),
            resolved=RESOLVED,
            size=scale,
        )

    def _is_off(self, tolerance: float) -> bool:
        return abs(sum(float(each.sum()) for each in self.flows.values())) > tolerance * self.scale

    def _lag(self, before: Callable[[float], Budget]) -> float:
        """A step solves for the scalar with the flux, density and pressure of the one before."""
        try:
            earlier = before(self.level)
        except CannotJudge:
            return np.inf
        lagged = self.flows.keys() - {"storage", "unknown sources"}
        change = sum(abs(self.flows[name].sum() - np.sum(earlier.flows.get(name, 0))) for name in lagged)
        change += self._pressure_work + earlier._pressure_work
        return float(change + np.abs(self.flows.get("compression", 0)).sum())

    def across(self, patch: str, other: Budget, far: str) -> Measure:
        """What leaves by a patch and does not arrive in the region behind it."""
        terms = {
            name: float(np.sum(each.flows.get(name, 0.0))) for each, name in ((self, patch), (other, far))
        }
        scale = max(self.scale, other.scale)
        return Measure(
            abs(sum(terms.values())) / scale,
            (self.rounded[patch] + other.rounded.get(far, 0.0)) / scale,
            terms=terms,
            remedy=MORE_DIGITS,
            location=self.now.solver.locations.get("iterations"),
            resolved=RESOLVED,
            size=scale,
        )
