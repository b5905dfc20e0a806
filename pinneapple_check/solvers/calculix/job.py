"""A CalculiX job behind the interface that all solvers share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.ending import Unfinished
from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Result
from pinneapple_check.fields.structure import Entry, Omission, StepFrame, Structure
from pinneapple_check.readers import Layout
from pinneapple_check.records import Location
from pinneapple_check.solvers.calculix import side_files
from pinneapple_check.solvers.calculix.cards import read_cards
from pinneapple_check.solvers.calculix.deck import Deck
from pinneapple_check.solvers.calculix.history import Moment
from pinneapple_check.solvers.calculix.output import Output, converted, from_frd
from pinneapple_check.solvers.calculix.pairing import Pairing
from pinneapple_check.solvers.calculix.problem import Stored, pose
from pinneapple_check.solvers.calculix.status import ROUNDED, Attempt, ending, read_attempts
from pinneapple_check.solvers.interface import Case, Flaw, NoResult

_RESULTS = (".frd", ".pvd", ".vtu", ".vtk")
"""The first of these that lies beside a deck is its result."""
_REQUESTS = ("NODEFILE", "NODEOUTPUT", "ELFILE", "ELEMENTOUTPUT", "OUTPUT")


class Job(Case):
    @cached_property
    def _result(self) -> Path | None:
        return next(filter(Path.exists, map(self.path.with_suffix, _RESULTS)), None)

    @cached_property
    def _deck(self) -> Deck | None:
        return None if self.path.suffix.lower() == ".frd" else Deck(self.path)

    @cached_property
    def _attempts(self) -> list[Attempt] | None:
        is_own = not self._result or self._result.suffix == ".frd"
        return read_attempts(self.path.with_suffix(".sta")) if is_own else None

    @cached_property
    def _output(self) -> Output:
        if self._result is None:
            raise NoResult("the job holds no result: run the solver, or see why it stopped", self.path)
        return from_frd(self._result) if self._result.suffix == ".frd" else converted(self._result)

    @cached_property
    def _pairing(self) -> Pairing | None:
        if not self._deck:
            return None
        self._deck.version = self._output.version
        return Pairing(self._deck, self._output)

    def files(self) -> Iterable[Path]:
        found = [self._result] if self._result else []
        found += side_files(self.path)
        with suppress(Unreadable):
            if self.path.suffix.lower() != ".frd":
                read_cards(self.path, found)
        return [each for each in found if each != self.path]

    def has_run(self) -> bool:
        """A job that was asked for no field has left nothing to check."""
        with suppress(Unreadable):
            if (
                self._result
                and self._result.suffix == ".frd"
                and self._output.is_closed
                and not self._output.times
            ):
                steps = self._deck.steps if self._deck else []
                solves = any(
                    step.procedure.name not in ("SUBSTRUCTUREGENERATE", "NOANALYSIS") for step in steps
                )
                return not self._deck or (solves and any(self._deck.all(*_REQUESTS)))
        return self._result is not None

    def read(self, layout: Layout) -> Result:
        """Each step is a load case, so the latest means the end of each."""
        output, deck = self._output, self._deck
        timed = [time for time, is_mode in zip(output.times, output.modes, strict=True) if not is_mode]
        end = ending(deck, self._attempts, timed[-1] if timed else None, output.is_closed, output.path)
        if not output.times:
            if end.interruption or (deck and any(deck.all(*_REQUESTS))):
                cause = end.interruption or "the solver stopped: see its messages, and run it again"
                raise Unfinished(f"nothing was written, as {cause}", *(end.log or Location(str(self.path))))
            raise NoResult(
                "the job stored no field: add *NODE FILE with U or NT, and run it again", self.path
            )
        ends = sorted({step: index for index, step in enumerate(output.steps)}.values())
        mesh = self._pairing.mesh if self._pairing else output.mesh

        def frame(index: int) -> Frame:
            posed = partial(self._pose, index) if deck else None
            return StepFrame(mesh, output.fields(index), times[index], posed)

        # One static step ends at a time of 1, which would make it look like a snapshot.
        times = [None] if output.times == [1.0] and layout.time != 1 else output.times
        selected = ends if layout.time == "latest" else layout.select(times)
        is_own = output.path.suffix == ".frd"
        return Result(LazyFrames(len(output.times), frame), times, selected, ending=end if is_own else None)

    def _pose(self, index: int, fields: Mapping[str, Field]) -> Structure | Omission:
        deck, pairing, output = self._deck, self._pairing, self._output
        assert deck
        assert pairing
        step = output.steps[index] or self._step_at(index)
        if change := next(iter(self.changes(None) or ()), None):
            return Omission(Entry("a deck that is not the result's", change.location), "unknown")

        def before(step: int) -> Stored:
            earlier = [each for each, own in enumerate(output.steps) if own == step]
            return pairing.on_deck(output.fields(earlier[-1])) if earlier else {}

        time = self._step_time(index, step)
        ends = (each.step_time for each in self._attempts or () if each.step == step and each.converged)
        increments = tuple(sorted({each for each in ends if 0 < each <= time * (1 + ROUNDED)}))
        return pose(deck, Moment(step - 1, time, increments), pairing.on_deck(fields), before)

    def _step_at(self, index: int) -> int:
        """A converter keeps times at most. Without one, a frame is taken for the end of the last step."""
        assert self._deck
        time, elapsed = self._output.times[index], 0.0
        for number, step in enumerate(self._deck.steps, 1):
            if (
                time
                and len(self._output.times) > 1
                and time <= (elapsed := elapsed + step.period) * (1 + ROUNDED)
            ):
                return number
        return len(self._deck.steps)

    def _step_time(self, index: int, number: int) -> float:
        assert self._deck
        time, (*earlier, step) = self._output.times[index], self._deck.steps[:number]
        lines = [each for each in self._attempts or () if each.step == number and each.converged]
        if not time or (len(self._output.times) == 1 and not self._output.steps[0]):
            return step.period
        if lines:
            within = min(lines, key=lambda each: abs(each.total_time - time)).step_time
        else:
            within = time - sum(each.period for each in earlier)
        return within if 0 < within < step.period * (1 - ROUNDED) else step.period

    def flaws(self, mesh: Geometry | None) -> Sequence[Flaw] | None:
        """Once it has run, the rules for results find the same."""
        if self.has_run():
            return None
        try:
            deck = self._deck
            for index, step in enumerate(deck.steps if deck else ()):
                assert deck
                pose(deck, Moment(index, step.period), {}, lambda step: {})
        except Unreadable as error:
            return [Flaw("deck", str(error), Location(str(error.path or self.path), error.line or 1))]
        if deck and deck.steps and not any(deck.all(*_REQUESTS)):
            message = (
                "no step stores a field, so its result cannot be checked: "
                "add *NODE FILE with U, RF or NT, RFL"
            )
            return [Flaw("output", message, deck.steps[0].card.location, certain=False)]
        return []

    def changes(self, frame: Frame | None) -> Sequence[Flaw] | None:
        """A changed load or material shows in the fields themselves."""
        if not (self._deck and self._pairing):
            return None
        if (last := max(self._output.steps) or 1) > len(self._deck.steps):
            if any("READ" in card.options for card in self._deck.all("RESTART")) or not self._deck.cards:
                raise Unreadable(
                    f"{self.path.name} holds no whole model: check the .frd without it", self.path
                )
            message = (
                f"the result has a step {last}, and the deck has "
                f"{len(self._deck.steps)}: run the solver again"
            )
            return [Flaw("steps", message, self._deck.cards[-1].location)]
        return self._pairing.changes
