"""Stored fields, with the units that their files and their declaration give them."""

from __future__ import annotations

import time
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check import readers, solvers
from pinneapple_check.config.result import ResultSpec
from pinneapple_check.errors import DeclarationError, Key, Unreadable, nearest
from pinneapple_check.expressions import Expression, Number
from pinneapple_check.fields.geometry import AXES, Geometry, Grid
from pinneapple_check.fields.limits import known_unit
from pinneapple_check.fields.places import NOWHERE
from pinneapple_check.fields.result import Field, Frame, Result, series_of
from pinneapple_check.fields.survey import Survey
from pinneapple_check.files import expand
from pinneapple_check.readers.formats import named_files
from pinneapple_check.readers.names import find_name
from pinneapple_check.readers.sweeps import is_sweep, unwritten_runs
from pinneapple_check.records import Check
from pinneapple_check.schema import kebab, validate
from pinneapple_check.targets.base import Target
from pinneapple_check.targets.mentions import mentioned
from pinneapple_check.targets.sweeps import Sweep
from pinneapple_check.units import Unit, unit

if TYPE_CHECKING:
    from pinneapple_check.fields.history import History
    from pinneapple_check.solvers.interface import Case

_NAMING = {"bounds", "constraints", "reference"}
"""The keys that may name a monitor."""


class ResultTarget(Target[ResultSpec]):
    result: Result
    """As stored. `unit_of` says how its values become SI."""
    run: Path | None = None
    """Which run of a sweep this is."""
    sweep: Sweep | None = None
    _runs_before = 0

    @cached_property
    def paths(self) -> list[Path]:
        """All that `path` matches."""
        return expand(self.project.root, self.spec.path) if self.session.source is None else []

    @cached_property
    def _unwritten(self) -> list[Path]:
        return unwritten_runs(self.project.root, self.spec.path, self.paths) if self.paths else []

    def is_sweep(self, paths: Sequence[Path]) -> bool:
        layout = readers.Layout.of(self.spec)
        return is_sweep(paths, layout, lambda path: solvers.read_result([path], layout._replace(time="all")))

    def runs(self) -> Iterator[ResultTarget]:
        if not (self.is_sweep(self.paths) or (self._unwritten and len(self.paths) == 1)):
            yield self
            return
        paths = [*self.paths, *self._unwritten]
        real = {path: path.resolve() for path in paths}
        chosen = [
            {path for path, own in real.items() if own.is_relative_to(named) or named.is_relative_to(own)}
            for named in map(Path.resolve, self.declaration.named)
        ]
        for index, path in enumerate(paths):
            if not (chosen and all(chosen)) or any(path in each for each in chosen):
                run = ResultTarget(self.declaration, self.session)
                run.run, run.paths, run._runs_before = path, paths, index
                run.sweep = self.derived(Sweep)
                self.session.progress(index, len(paths))
                yield run

    def reached(self, share: float) -> None:
        # Of very many quick results, the word from each rule would cost more than the rule.
        if time.monotonic() - self._started > 0.5:
            runs = len(self.paths) if self.run else 1
            self.session.progress(int(100 * (self._runs_before + share)), 100 * runs)

    def attributed(self, check: Check) -> Check:
        if self.run is None:
            return check
        name = self.show(self.run)
        subject = name if check.subject in ("", name) else f"{name}: {check.subject}"
        return replace(check, subject=subject, message=f"in {name}, {check.message}")

    @property
    def layout(self) -> readers.Layout:
        spec, compared = self.spec, self.spec.reference
        wanted = [*spec.bounds, *mentioned(self), *([*compared.qoi, *compared.exact] if compared else ())]
        return readers.Layout.of(spec)._replace(
            wanted=wanted if self.declaration.keys.keys() & _NAMING else ()
        )

    @cached_property
    def case(self) -> Case | None:
        """The solver's files, if the result is one case."""
        paths = [self.run] if self.run else self.paths
        return solvers.case_named(paths[0], self.spec.region) if len(paths) == 1 else None

    @property
    def geometry(self) -> Geometry:
        return self.result.frames[self.result.selected[-1]].geometry

    @cached_property
    def history(self) -> History | None:
        """How the solver got to the last frame to judge."""
        return self.case.history(self.result.frames[self.result.selected[-1]]) if self.case else None

    def load(self) -> None:
        if self.run and not self.run.exists():
            raise Unreadable("the run left no such file: run it again, or remove its folder")
        layout = self.layout._replace(named=self.declaration.named)
        source = self.spec.path if self.session.source is None else self.session.source
        self.result = solvers.read_result([self.run], layout) if self.run else self.read(source, layout)
        self.result.frames[self.result.selected[-1]]  # a damaged mesh is found once, and not by each rule
        found = self.result.declarations
        if found and self.spec.physics in (None, found.get("physics", self.spec.physics)):
            keys = _merged(found, self.declaration.keys)
            self.spec = validate(ResultSpec, {"path": self.spec.path, **keys})

    def files(self) -> Iterator[Path]:
        for path in super().files():
            yield path
            yield from named_files(path)
            yield from case.files() if (case := solvers.case_at(path)) else ()
        yield from self._unwritten

    def read(self, source: Any, layout: Any) -> Result:
        """The result that a declared path or glob names, or that arrays in memory hold."""
        if not isinstance(source, str):
            return readers.read_result(source, layout)
        if not (paths := expand(self.project.root, source)):
            raise Unreadable(f"nothing is at {source}: correct the path, or run the solver first")
        return solvers.read_result(paths, layout)

    def frames(self) -> Iterator[Frame]:
        """The frames to judge."""
        return (self.result.frames[index] for index in self.result.selected)

    def views(self, with_frames: bool = True) -> Iterator[Callable[[], Frame]]:
        """Readers of frames that hold every value to judge. A time series is one frame, along t."""
        result = self.result
        whole_series = bool(result.history) and len(result.selected) == len(result.times)
        if with_frames and (not whole_series or result.frames[0].geometry.axes):
            yield from (partial(result.frames.__getitem__, index) for index in result.selected)
        if whole_series:
            yield partial(Frame, Grid(("t",), (np.array(result.times),)), result.history)
        if self._placeless:
            yield partial(Frame, NOWHERE, self._placeless)

    @cached_property
    def _placeless(self) -> dict[str, Field]:
        numbers = self.result.quantities.items()
        scalars = {n: Field.of(n, np.array(q.value), unit=q.unit, location=q.location) for n, q in numbers}
        return {**scalars, **self.result.loose}

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """Every stored array and quantity by name, from the last frame to judge. Each is read on access."""
        result = self.result
        holders: Any = (result.frames[result.selected[-1]].fields, result.history, self._placeless)
        return ChainMap(*holders)

    @cached_property
    def _surveys(self) -> dict[str, Survey | Unreadable]:
        return {}

    def take_surveys(self, names: Iterable[str]) -> None:
        """Survey these fields in one pass over the frames."""
        new = {name: Survey(name, self.spec.mask == "nan") for name in names if name not in self._surveys}
        found: dict[str, Survey | Unreadable] = {}
        frames, left = self.result.frames, {name for name in new if not self._survey_series(new[name])}
        with_frames = not (left and series_of(frames) and left.isdisjoint(frames[0].fields))
        for view in self.views(with_frames) if left else ():
            for name in [name for name in view().fields if name in left]:
                try:
                    new[name].add(view)
                except Unreadable as error:
                    found[name] = error
                    del new[name]
                    left.remove(name)
        earlier = partial(self.result.frames.__getitem__, 0) if self.result.selected[0] else None
        for survey in new.values():
            survey.conclude(earlier)
        self._surveys.update(found | new)

    def _survey_series(self, survey: Survey) -> bool:
        """Whether it could be done without a pass over the frames."""
        frames = self.result.frames
        if not (series := series_of(frames)) or len(self.result.selected) < len(frames):
            return False
        first = frames[0]
        with suppress(Unreadable):  # that pass reports it
            field = series.get(survey.name) or first.fields.get(survey.name)
            if first.geometry.axes and field and field.extremes.all_finite:
                if survey.name in series:
                    survey.add_series(frames, field)
                else:
                    survey.add(lambda: first)
                return True
        return False

    def survey(self, name: str) -> Survey:
        self.take_surveys([name])
        if isinstance(found := self._surveys[name], Unreadable):
            raise found
        return found

    def is_sound(self, name: str) -> bool:
        """Whether every value is finite, a fill value or masked."""
        return self.survey(name).flaw is None

    @cached_property
    def constants(self) -> dict[str, Expression]:
        """What an expression may name besides fields and coordinates: stored quantities, and parameters."""
        stored = {name: Number(each.value) for name, each in self.result.quantities.items()}
        return stored | {name: amount.expression for name, amount in self.spec.parameters.items()}

    def stored_name(self, name: str, key: Key = ()) -> str:
        """The field or quantity that a declaration means, whatever its case and spacing."""
        if (found := find_name(name, self.fields)) is None:
            hint = self.result.unread.get(name) or nearest(name, self.fields)
            raise DeclarationError(f"the result has no field '{name}'; {hint}", key)
        return found

    def stored_unit(self, name: str) -> str | None:
        """What the file itself says of a field, a quantity or a coordinate."""
        return self.fields[name].unit if name in self.fields else self.result.coordinate_units.get(name)

    @cached_property
    def declared_units(self) -> Mapping[str, str]:
        """`units`, by stored names."""
        return {
            name if name in ("t", *AXES) else find_name(name, self.fields) or name: text
            for name, text in self.spec.units.items()
        }

    def unit_text(self, name: str) -> str | None:
        """The declared unit, else the file's. One coordinate's unit serves for others that have none."""
        names = (name, *AXES) if name in AXES else (name,)
        return next(filter(None, (self.declared_units.get(n) or self.stored_unit(n) for n in names)), None)

    def unit_of(self, name: str) -> Unit | None:
        """The unit of a field, a quantity, a coordinate or "t". Text that is no unit counts as none."""
        own = known_unit(self.unit_text(name))
        kind = unit("s" if name == "t" else "m").powers
        is_coordinate = name in ("t", *AXES) and name not in self.fields
        # An angle or a level in hPa is no length, and is not converted as one.
        return None if own and is_coordinate and own.powers != kind and own[:2] != (1, 0) else own


def _merged(found: Mapping[str, Any], declared: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """The user's keys over the file's: entry by entry, and in `bc` field by field."""
    spelt = kebab if depth == 0 else str
    merged = {spelt(key): value for key, value in found.items()}
    for key, value in declared.items():
        under = merged.get(spelt(key))
        if isinstance(under, Mapping) and isinstance(value, Mapping):
            value = {**under, **value} if depth or spelt(key) != "bc" else _merged(under, value, 1)
        merged[spelt(key)] = value
    return merged
