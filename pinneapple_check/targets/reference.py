"""A result beside its reference: which frames, fields and places belong together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check import solvers
from pinneapple_check.errors import DeclarationError, PinneappleError, Unreadable, nearest
from pinneapple_check.fields.coverage import Shortfall, short_places, short_times
from pinneapple_check.fields.difference import Difference
from pinneapple_check.fields.geometry import Geometry, Grid, Mesh
from pinneapple_check.fields.history import AMPLITUDE
from pinneapple_check.fields.limits import known_unit
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.fields.statements import slab_values, with_parameters
from pinneapple_check.fields.survey import nan_is_fill
from pinneapple_check.files import expand
from pinneapple_check.readers.names import find_name, is_solver_record
from pinneapple_check.readers.series import same
from pinneapple_check.readers.sweeps import run_names
from pinneapple_check.targets.comparing import Unusable as Unusable
from pinneapple_check.targets.comparing import compare, compare_slabs
from pinneapple_check.targets.oscillations import STILL, is_monitor, is_oscillating, mean_and_amplitude

if TYPE_CHECKING:
    from pinneapple_check.numerics.interpolation import Interpolator
    from pinneapple_check.targets.result import ResultTarget


class Pair(NamedTuple):
    """One quantity."""

    found: float
    known: float
    span: float = 0.0
    """Of the known values, where it is the last of a series."""
    size: float = 0.0
    """Of an oscillation, by which its mean and its amplitude are both measured."""


class ReferenceComparison:
    def __init__(self, target: ResultTarget) -> None:
        assert target.spec.reference is not None
        self.target, self.spec = target, target.spec.reference
        self._interpolator = lru_cache(2)(self._make_interpolator)
        self._short_places = lru_cache(2)(self._find_short_places)
        self._shortfalls: dict[str, Shortfall] = {}

    @cached_property
    def _read(self) -> Result | PinneappleError:
        target, source = self.target, self.spec.path
        paths = expand(target.project.root, source) if isinstance(source, str) else []
        layout = target.layout._replace(time="all")
        try:
            if paths[1:] and target.is_sweep(paths):
                if target.run is None or len(paths) != len(target.paths):
                    raise Unusable(f"it matches {len(paths)} separate runs: give one, or one for each run")
                name = run_names(target.paths)[target.paths.index(target.run)]
                paths = [path for path, other in zip(paths, run_names(paths), strict=True) if other == name]
                if len(paths) != 1:
                    raise Unusable(f"{len(paths) or 'none'} of its files are named for this run: give it one")
            own = [target.run] if target.run else target.paths
            if {*map(solvers.identity, paths)} & {*map(solvers.identity, own)}:
                message = "the result is its own reference, and so cannot differ from it: name a stored copy"
                return DeclarationError(message, ("reference",))
            reference = solvers.read_result(paths, layout) if paths else target.read(self._arrays(), layout)
            reference.frames[-1]
        except PinneappleError as error:
            return Unusable(str(error))
        return reference

    def _arrays(self) -> Any:
        """A bare array is the known form of a lone field, and lies as that does."""
        source: Any = self.spec.path
        own = self.target.session.source
        if not hasattr(source, "shape") or hasattr(source, "keys") or getattr(source.dtype, "names", None):
            return source
        result = self.target.result
        names = self.spec.fields or list({*result.frames[-1].fields, *result.history})
        if len(names) != 1:
            raise Unusable("one array cannot stand for several fields: give it by name, as in {'u': array}")
        return {**(own if isinstance(own, Mapping) else {}), names[0]: source}

    @property
    def reference(self) -> Result:
        if isinstance(self._read, PinneappleError):
            raise self._read
        return self._read

    @cached_property
    def outcomes(self) -> dict[str, Difference | Pair | PinneappleError]:
        """For each field and quantity to compare, by its declared name."""
        try:
            names = [*self.spec.fields, *self.spec.qoi] or list(self.spec.exact) or self._shared()
        except (Unusable, DeclarationError) as error:
            return {"reference": error}
        found: dict[str, Difference | Pair | PinneappleError] = {}
        for name in names:
            try:
                if self._oscillates(name):
                    found |= self._oscillation(name)
                else:
                    found[name] = self._quantity(name) if self.is_quantity(name) else self._field(name)
            except PinneappleError as error:
                found[name] = error
        return found

    @property
    def shortfalls(self) -> dict[str, Shortfall]:
        """What the reference has and the result lacks, by subject."""
        for name, outcome in self.outcomes.items():
            if isinstance(outcome, Pair) and math.isnan(outcome.found) and self.target.spec.mask:
                self._shortfalls[name] = Shortfall(1.0, f"the result has no value of {name}")
        return self._shortfalls

    def _note(self, subject: str, shortfall: Shortfall | None) -> None:
        if shortfall:
            self._shortfalls[subject] = max(shortfall, self._shortfalls.get(subject, shortfall))

    def is_quantity(self, name: str) -> bool:
        stored = name in self.spec.qoi or find_name(name, self.target.result.quantities)
        return bool(stored) or self._oscillates(name.removesuffix(AMPLITUDE))

    def _oscillates(self, name: str) -> bool:
        """In either run, as one that has stopped oscillating differs too."""
        own = self.target.result
        if self.spec.exact or not is_monitor(own, name) or isinstance(other := self._read, PinneappleError):
            return False
        is_known = mean_and_amplitude(other, name) is not None
        return is_known and (is_oscillating(own, name) or is_oscillating(other, name))

    def _oscillation(self, name: str) -> dict[str, Pair]:
        """By the component that differs most."""
        own, other = (mean_and_amplitude(each, name) for each in (self.target.result, self.reference))
        assert own and other
        if own[0].shape != other[0].shape or not np.isfinite(other).all():
            raise Unusable(f"its {name} is not finite, or has other components: correct it")
        if self.target.result.history:
            self._note_times(whole=False)
        means, amplitudes = (
            Pair(float(found[at]), float(known[at]))
            for found, known in zip(own, other, strict=True)
            for at in [np.argmax(abs(found - known))]
        )
        mean, amplitude = (float(abs(each).max()) for each in other)
        return {
            name: means._replace(size=max(mean, amplitude)),
            name + AMPLITUDE: amplitudes._replace(size=max(amplitude, 100 * STILL * mean)),
        }

    def _shared(self) -> list[str]:
        """Face fluxes follow from the velocity, and the numbers beside fields include a solver's records."""
        own, last = self.target.fields, self.reference.frames[-1].fields
        arrays = [*last, *self.reference.history, *self.reference.loose]
        offered = arrays + [
            name for name in self.reference.quantities if not (arrays and is_solver_record(name))
        ]
        names = [name for name in dict.fromkeys(find_name(each, own) for each in offered) if name]
        if not (names := [name for name in names if own[name].on != "faces"]):
            listed = ", ".join(offered[:8]) or "nothing"
            raise Unusable(f"it holds {listed}, and the result none of these: give them the same names")
        for name in offered:
            is_derived = name.endswith("_0") or (name in last and last[name].on == "faces")
            if not (find_name(name, own) or is_derived):
                self._note(name, Shortfall(1.0, f"the result lacks {name}, which its reference has"))
        return names

    def _stored(self, name: str) -> str:
        key = "qoi" if name in self.spec.qoi else "exact" if name in self.spec.exact else "fields"
        return self.target.stored_name(name, ("reference", key, name))

    def _quantity(self, declared: str) -> Pair:
        """A number, or the last value of a time series."""
        field = self.target.fields[name := self._stored(declared)]
        if math.prod(field.shape) != 1 and name not in self.target.result.history:
            message = f"{name} is a field, not one number: list it under fields"
            raise DeclarationError(message, ("reference", "qoi", declared))
        found = float(field.values.flat[-1])
        if self.spec.exact and field.meaning == "monitor" and field.components == 1:
            found = float((mean_and_amplitude(self.target.result, name) or [[found]])[0][0])
        if self.spec.exact:
            if declared not in self.spec.exact:
                raise Unusable(f"exact gives no value for {declared}: add one")
            amount, unit = self.spec.exact[declared], self.target.unit_of(name)
            known = float(with_parameters(amount.expression, self.target.constants).evaluate({}))
            return Pair(found, unit.from_si(known) if unit and amount.unit else known)
        numbers = {
            n: Field.of(n, np.array(q.value), unit=q.unit) for n, q in self.reference.quantities.items()
        }
        frame = self.reference.frames[-1]
        single = (
            {}
            if frame.geometry.axes and math.prod(getattr(frame.geometry, "shape", (2,))) > 1
            else frame.fields
        )
        other = _named(name, {**single, **self.reference.history, **numbers})
        if name in self.target.result.history and math.prod(other.shape) > 1:
            self._note_times(whole=False)
        factor, offset = self._conversion(name, other.unit)
        if not math.isfinite(known := float(other.values.flat[-1]) * factor + offset):
            raise Unusable(f"its {name} is not finite: correct it")
        return Pair(found, known, other.scale * factor if math.prod(other.shape) > 1 else 0.0)

    def _conversion(self, name: str, text: str | None) -> tuple[float, float]:
        """The factor and the offset from the reference's unit to the result's."""
        theirs = known_unit(text)
        ours = known_unit(self.target.stored_unit(name)) or self.target.unit_of(name) if theirs else None
        if not (theirs and ours):
            return 1.0, 0.0
        if theirs.powers != ours.powers:
            raise Unusable(f"its {name} is in {text}, and the result's in {self.target.unit_text(name)}")
        return theirs.factor / ours.factor, ours.from_si(theirs.offset)

    def _field(self, declared: str) -> Difference:
        name, difference = self._stored(declared), Difference(self.spec.abs)
        if self.spec.exact:
            for frame in (frame for view in self.target.views() if name in (frame := view()).fields):
                self._with_formula(declared, frame, frame.fields[name], difference)
        else:
            for frame, other in self._frame_pairs(name, difference.notes):
                try:
                    known = _named(name, other.fields)
                    is_whole = frame.fields[name].extremes.all_finite if _has_gaps(known) else False
                    if is_whole and not self.target.spec.mask:
                        raise Unusable(f"its {name} is not finite everywhere: correct it, or set `mask`")
                except Unreadable as error:
                    raise Unusable(str(error)) from None
                self._with_stored(frame, frame.fields[name], other, known, difference)
        if not self.spec.exact and difference.absent > difference.count:
            self._note_absent(name, difference)
        if not difference.count and self.target.is_sound(name):
            raise Unusable(f"it has no value of {name} where the result has one")
        return difference

    def _note_absent(self, name: str, difference: Difference) -> None:
        """Values that are not marked as absent are PC403's."""
        if difference.absent and self.target.is_sound(name):
            total = difference.absent + difference.count
            message = f"{name} is absent at {difference.absent:,} of the {total:,} places where it is known"
            self._note(name, Shortfall(difference.absent / total, message))

    def _note_times(self, whole: bool) -> None:
        """Steady runs need different numbers of iterations, and a stated time is all that was asked for."""
        result = self.target.result
        ours, theirs = (np.array(each.times, float) for each in (result, self.reference))
        if (result.ending and result.ending.steady) or not isinstance(self.target.spec.time, str):
            return
        if np.isnan([*ours, *theirs]).any():
            if len(theirs) > len(ours) and (whole or len(ours) > 1):
                message = f"the result has {len(ours):,} of its reference's {len(theirs):,} frames"
                self._note("frames", Shortfall(1 - len(ours) / len(theirs), message))
        elif len(ours) > 1 or len(theirs) > 1:
            self._note("frames", short_times(ours, theirs, whole and not result.ending))

    def _frame_pairs(self, name: str, notes: list[str]) -> Iterator[tuple[Frame, Frame]]:
        """Frames of equal time. The latest of two runs are compared whatever their times."""
        result, reference = self.target.result, self.reference
        if name not in result.frames[result.selected[-1]].fields or not result.frames[0].geometry.axes:
            frame = [frame for view in self.target.views() if name in (frame := view()).fields][-1]
            timed = name not in result.loose and reference.history
            if timed:
                self._note_times(whole=True)
            along = Grid(("t",), (np.array(reference.times),)) if timed else frame.geometry
            yield frame, Frame(along, reference.history if timed else reference.loose)
            return
        self._note_times(whole=len(result.selected) == len(result.times) > 1)
        theirs = np.array([np.nan if time is None else time for time in reference.times])
        pairs = [(index, _index_of(result.times[index], theirs)) for index in result.selected]
        matched = [(own, other) for own, other in pairs if other is not None]
        if not matched and np.isnan(theirs).all() and len(theirs) == len(result.times):
            matched = [(index, index) for index in result.selected]
        elif not matched and (
            np.isnan(theirs).all() or (len(pairs) == 1 and self.target.spec.time == "latest")
        ):
            matched = [(result.selected[-1], len(theirs) - 1)]
            if (time := result.times[result.selected[-1]]) is not None and not np.isnan(theirs[-1]):
                notes.append(
                    f"the result at t = {time:g} is compared with the reference at t = {theirs[-1]:g}"
                )
        elif not matched:
            raise Unusable(
                f"it has none of the result's times: its own run from {theirs[0]:g} to {theirs[-1]:g}"
            )
        elif len(matched) < len(pairs):
            notes.append(f"the reference has {len(matched)} of the {len(pairs)} times")
        for own, other in matched:
            try:
                known = reference.frames[other]
            except Unreadable as error:
                raise Unusable(str(error)) from None
            yield result.frames[own], known

    def _with_formula(self, declared: str, frame: Frame, field: Field, difference: Difference) -> None:
        if declared not in self.spec.exact:
            raise Unusable(f"exact gives no formula for {declared}: add one")
        amount = self.spec.exact[declared]
        formula, unit = (
            with_parameters(amount.expression, self.target.constants),
            self.target.unit_of(field.name),
        )

        def known(rows: slice, count: int) -> NDArray[Any]:
            try:
                values = np.asarray(formula.evaluate(slab_values(formula, frame, field, rows)[1]), float)
            except DeclarationError as error:
                raise DeclarationError(str(error), ("reference", "exact", declared)) from None
            values = values.reshape(len(values) if values.ndim else 1, -1)
            values = np.broadcast_to(values, (count, values.shape[1]))
            return np.asarray(unit.from_si(values) if unit and amount.unit else values)

        difference.rounding = max(difference.rounding, field.rounding)
        compare_slabs(frame, field, known, field.rounding, difference)

    def _with_stored(self, frame: Frame, field: Field, other: Frame, known: Field, into: Difference) -> None:
        factor, offset = self._conversion(field.name, known.unit)
        noise = field.rounding + known.rounding * factor
        into.rounding = max(into.rounding, noise)

        def converted(values: NDArray[Any], count: int) -> NDArray[Any]:
            return np.asarray(values.reshape(count, -1) * np.float64(factor) + offset)

        alike = (_places(field), field.on) == (_places(known), known.on) and field.shape[:1] == known.shape[
            :1
        ]
        if alike and self._coincide(frame, other, field.on):
            compare_slabs(frame, field, lambda rows, count: converted(known.read(rows), count), noise, into)
            self._note_absent(field.name, into)
            return
        geometries = (frame.geometry, other.geometry)
        if field.on == "faces" or any(isinstance(g, Grid) and (g.unplaced or not g.axes) for g in geometries):
            if _places(field) < _places(known) and field.shape[1:] == known.shape[1:]:
                message = f"the result has {_places(field):,} of its reference's {_places(known):,} values"
                self._note("places", Shortfall(1 - _places(field) / _places(known), message))
            shapes = f"its {field.name} has shape {known.shape} and the result's {field.shape}"
            raise Unusable(f"{shapes}, and no coordinates relate them")
        self._note("places", self._short_places(frame.geometry, other.geometry))
        # The finer of the two is the one that interpolates well.
        finer = _places(known) >= _places(field) and set(other.geometry.axes) == set(frame.geometry.axes)
        interpolator = self._interpolator(frame.geometry, field.on, other.geometry, known.on, finer)
        moved = interpolator((known if finer else field).values)
        count, inside = len(moved.inside), int(moved.inside.sum())
        share = f"{inside:,} of {count:,} places lie in both domains"
        if 2 * inside < count:
            raise Unusable(f"only {share}: check its coordinates and their unit")
        if inside < count and share not in into.notes:
            into.notes.append(share)
        found, values = (field.values, moved.values) if finer else (moved.values, known.values)
        error = moved.error.reshape(count, -1).max(axis=1) * (factor if finer else 1.0)
        host = (frame, field) if finer else (Frame(other.geometry, {}, frame.time), known)
        compare(*host, [(found.reshape(count, -1), converted(values, count), error + noise)], into)

    def _coincide(self, frame: Frame, other: Frame, on: str) -> bool:
        """Whether values lie at the same places in the same order, where that is quick to see."""
        one, two = frame.geometry, other.geometry
        if isinstance(one, Grid) and isinstance(two, Grid) and (one.unplaced or two.unplaced):
            return one.shape == two.shape
        if any(self._stretch(axis) != 1 for axis in one.axes):
            return False
        if on == "points" and isinstance(one, Mesh) and isinstance(two, Mesh):
            return same(one.points, two.points)
        if on == "faces":
            return True
        if isinstance(one, Grid) and isinstance(two, Grid) and (one.axes, one.shape) == (two.axes, two.shape):
            return all(
                np.allclose(a, b, 0, 1e-6 * np.ptp(a))
                for a, b in zip(one.positions, two.positions, strict=True)
            )
        return isinstance(one, Mesh) and same(one, two)

    def _find_short_places(self, own: Geometry, other: Geometry) -> Shortfall | None:
        shared = [axis for axis in other.axes if axis in own.axes and axis != "t"]
        return short_places(own, other, {axis: self._stretch(axis) for axis in shared})

    def _stretch(self, axis: str) -> float:
        return self._conversion(axis, self.reference.coordinate_units.get(axis))[0]

    def _make_interpolator(
        self, own: Geometry, on: str, other: Geometry, other_on: str, onto_result: bool
    ) -> Interpolator:
        from pinneapple_check.numerics.interpolation import Interpolator

        if onto_result:
            points = own.coordinates(on)[:, [own.axes.index(axis) for axis in other.axes]]
            stretch = np.array([self._stretch(axis) for axis in other.axes])
            return Interpolator(other, other_on, points if (stretch == 1).all() else points / stretch)
        places = other.coordinates(other_on)
        columns: dict[str, Any] = {**self.reference.flat_axes, **dict(zip(other.axes, places.T, strict=True))}
        if not set(other.axes) <= set(own.axes) <= set(columns):
            raise Unusable(f"its axes are {', '.join(other.axes)}, and the result's {', '.join(own.axes)}")
        points = np.column_stack(
            [np.broadcast_to(columns[x], len(places)) * self._stretch(x) for x in own.axes]
        )
        return Interpolator(own, on, points)


def _named(name: str, fields: Mapping[str, Field]) -> Field:
    if (found := find_name(name, fields)) is None:
        raise Unusable(f"it has no {name}; {nearest(name, fields)}")
    return fields[found]


def _has_gaps(field: Field) -> bool:
    return not (field.extremes.all_finite or field.filled or nan_is_fill(field))


def _places(field: Field) -> int:
    return math.prod(field.shape) // field.components


def _index_of(time: float | None, times: NDArray[Any]) -> int | None:
    if time is None or np.isnan(times).all():
        return None
    index = int(np.nanargmin(np.abs(times - time)))
    return index if abs(times[index] - time) <= 1e-6 * np.nanmax(np.abs(times)) else None
