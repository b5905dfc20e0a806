"""Waves that run too fast or too slowly, told apart from what a scheme does to them.

Under wide windows, any scheme's residual is a sum of numerical diffusion and dispersion: the terms of its
modified equation. They are fitted, with and without a factor on some of the equation's own terms.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Call, Number
from pinneapple_check.numerics.estimate.measures import summing, thinned
from pinneapple_check.numerics.estimate.scales import median, scale
from pinneapple_check.numerics.estimate.snapshots import rules, stretches
from pinneapple_check.numerics.grid.stencils import FaceScheme
from pinneapple_check.numerics.grid.sweeps import Sweep, contract
from pinneapple_check.numerics.interface import Array, SolutionError
from pinneapple_check.numerics.terms import Equation, Term, algebra, order, variables
from pinneapple_check.records import RESOLVED, TOO_COARSE, Uncertainty

if TYPE_CHECKING:
    from pinneapple_check.numerics.grid.backend import GridCalculus

DISPERSION = (-0.7, 0.5)
"""On the second difference of a central term. Lax and Friedrichs' scheme has -1/2, a spectral one -1/6."""
IMPLICIT, EXPLICIT = 0.1, -1 / 6
"""On its second difference between frames, for one trapezoidal step to a frame, and for one leapfrog step."""
EULER = 0.3
"""On its first difference between frames, for one step of either of Euler's methods."""
SMEARING = 3.0
"""Of the speed times the spacing: the diffusion of Lax and Friedrichs' scheme at a Courant number of 1/6."""
UPWIND = 0.5
"""Likewise, that of upwind differences."""
SURE = 2.0
"""What the fit leaves might hide a factor with so many times its size."""
WIDEST = 0.3
"""A larger slip may be an alias of frames that are far apart, and the residual shows it if not."""
_WINDOWS = {0: 1, 1: 24, 2: 8, 3: 4}
_FREE = (-np.inf, np.inf)


class Slip(NamedTuple):
    """Of the clock: how much too fast the fields change."""

    share: float
    doubt: float
    """The part of it that is not sure, under one."""
    duration: float
    """For how long it adds up."""
    fits: dict[str, float]


def carries_waves(equation: Equation, axes: tuple[str, ...]) -> bool:
    storage = [term for term in equation.terms if term.time_order]
    is_plain = not any(order(t.factor, "t") or order(t.flux, "t") for t in equation.terms)
    moves = (
        equation.time_order == 2 or not axes or any(order(t.expression, "xyz") % 2 for t in equation.terms)
    )
    return bool(storage) and is_plain and moves and all(t.factor.names <= set(axes) for t in storage)


@np.errstate(all="ignore")
def phase_error(grid: GridCalculus, equation: Equation, tolerance: float) -> SolutionError | None:
    """Never a pass, since a right phase does not make the field right."""
    sweep, frames = _series(grid, equation)
    extents = np.ptp(grid.bounds(), axis=0)
    narrow = np.minimum(sweep.source.widest, extents / 4)
    undecided = None
    for halves in [extents / 4, narrow][: 1 + (narrow < extents / 10).any()]:
        fit = _Fit(grid, sweep, frames, halves)
        if (
            not (slip := fit.slip(0.0))
            or (found := _displaced(grid, equation, frames, slip)).value <= tolerance
        ):
            continue
        # A solver that took one implicit step to a frame falls behind as well, and is as far off.
        if beyond := fit.slip(IMPLICIT):
            return found._replace(uncertainty=Uncertainty(discretisation=found.value * beyond.doubt))
        if found.value > tolerance + RESOLVED:
            unsure = Uncertainty(discretisation=found.value)
            undecided = found._replace(
                uncertainty=unsure, remedy="take shorter time steps, and store more of them"
            )
    return undecided or _smeared(grid, equation, fit, tolerance)


def _smeared(grid: GridCalculus, equation: Equation, fit: _Fit, tolerance: float) -> SolutionError | None:
    """Numerical diffusion cannot be told from one that is not declared. At a shock it does not add up."""
    unknown = next(term.of for term in equation.terms if term.time_order)
    is_carried = all(
        term.kind == "source"
        or (
            term.kind in ("storage", "convection") and unknown not in variables(term.factor, term.coefficient)
        )
        for term in equation.terms
    )
    if not (unknown and is_carried and grid.axes and equation.rows == equation.time_order == 1):
        return None
    if not (rates := fit.smearing(rules=1)).any():  # Euler's rules would add a diffusion of their own
        return None
    (duration, cell), shares = fit.travel(_size(fit.terms(~fit.stored)) or np.inf), []
    most = TOO_COARSE if rates.max() * cell <= UPWIND else tolerance + RESOLVED
    for frame in np.linspace(0, len(fit.times) - 1, 9).astype(int).tolist():
        values = grid.values(unknown, frame)
        bends = sum(rate * np.nansum(np.abs(np.diff(values, 2, i))) for i, rate in enumerate(rates))
        elapsed = min(fit.times[frame] - fit.times[0], duration)
        shares.append((elapsed * bends, np.nansum(np.abs(values - np.nanmedian(values)))))
    change, content = np.max(shares, axis=0)
    if not (value := float(change / content)) > most:
        return None
    size = scale(*grid.span_over(unknown, range(len(fit.times)))[:2]) or 1.0
    remedy = "the field spreads, so declare its diffusion, refine, or use a sharper scheme"
    method = "for the spreading alone, as a mean over the field"
    return SolutionError([unknown], value, Uncertainty(discretisation=value), size, method, {}, remedy=remedy)


@np.errstate(all="ignore")
def with_numerical_diffusion(grid: GridCalculus, equation: Equation) -> Equation:
    """As much of it as fits the frames, and as a scheme on this grid may have."""
    if not carries_waves(equation, grid.axes):
        raise CannotJudge("nothing is carried")
    sweep, frames = _series(grid, equation)
    rates = _Fit(
        grid, sweep, frames, np.minimum(sweep.source.widest, np.ptp(grid.bounds(), axis=0) / 8)
    ).smearing()
    added = [
        Term("numerical diffusion", "other", term.row, factor, axis.name, Call(f"d{axis.name}", (term.flux,)))
        for term in equation.terms
        if term.time_order
        for axis, rate in zip(grid.lines, rates, strict=True)
        for factor in [algebra.product(Number(-rate * median(axis.widths) ** 2), term.factor)]
    ]
    return equation._replace(terms=(*equation.terms, *added))


def _series(grid: GridCalculus, equation: Equation) -> tuple[Sweep, range]:
    frames = range((max(grid.selected) or len(grid.times) - 1) + 1)
    return Sweep(grid.lines, equation, grid.source(equation), FaceScheme()), frames


def _windows(sweep: Sweep, i: int, half: float) -> Array:
    """Along one axis: cos² bumps, and what sums their first, second and fourth differences."""
    line, widths = sweep.positions[i], sweep.widths[i]
    low, high = line[min(2, len(line) // 4)], line[-1 - min(2, len(line) // 4)]
    half = min(max(half, 2 * widths.max()), (high - low) / 2) or 1.0
    count = int(np.clip(4 * (high - low) / half - 7, 1, _WINDOWS[len(sweep.axes)]))
    centres = np.linspace(low + half, high - half, count)
    bumps = widths * np.cos(np.pi / 2 * np.clip((line - centres[:, None]) / half, -1, 1)) ** 2
    padded = np.pad(bumps, ((0, 0), (2, 2)))
    first, second = (padded[:, 1:-3] - padded[:, 3:-1]) / 2, np.diff(padded[:, 1:-1], 2)
    return np.array([bumps, first, second, np.diff(padded, 4)])


class _Fit:
    """Each column has a value for every stretch of time, row of the equation and window."""

    def __init__(self, grid: GridCalculus, sweep: Sweep, frames: range, halves: Array) -> None:
        self.grid, self.equation, self.count = grid, sweep.equation, len(grid.axes)
        self.times = np.array(grid.times[: len(frames)], float)
        if len(self.times) < 3 or len(stretches(self.times, frames, 1)) < len(frames) - 2:
            raise CannotJudge("a phase needs three frames in order; store more frames")
        windows = [_windows(sweep, i, half) for i, half in enumerate(halves)]
        kinds = [(0,) * self.count]
        kinds += [tuple(k * np.eye(self.count, dtype=int)[i]) for i in range(self.count) for k in (1, 2, 3)]
        shape = (
            len(kinds),
            len(frames),
            len(sweep.numbers),
            int(np.prod([each.shape[1] for each in windows])),
        )
        self.sums = np.zeros(shape)
        """Plain, and then by axis for each difference; by frame, term and window."""
        for batch, rows, layers in grid.layers(sweep, frames):
            for sums, kind in zip(self.sums, kinds, strict=True):
                weights = [each[k] for each, k in zip(windows, kind, strict=True)]
                weights[:1] = [each[:, rows] for each in weights[:1]]
                own = contract(layers[:, : shape[2]], weights)
                sums[batch] += own.reshape(len(layers), *shape[2:]) * sweep.numbers
        if not _size(self.sums) < np.inf:
            raise CannotJudge("the terms overflow")
        self.orders = np.array([term.time_order for term in self.equation.terms])
        self.stored = self.orders == self.orders.max()
        thirds = (slice(0, -2), slice(1, -1), slice(2, None))
        self.rules = rules(self.times, thirds, self.equation.time_order)
        self.rule = self.rules[0]
        # Stretches are joined up to half a radian, which averages round-off and the jerks of a front away.
        series = self.sums[0][:, self.stored]
        radians = _size(np.diff(series, axis=0)) / (_size(series - series.mean(axis=0)) or 1.0)
        self.joined = int(np.clip(0.5 / (radians or 1.0), 1, max(len(frames) // 12, 1)))

    def column(self, chosen: Array, weights: Sequence[Any], kind: int = 0) -> Array:
        """The sum of the `chosen` terms, with these weights on the three frames of each stretch."""
        sums = (summing(self.equation) * chosen) @ self.sums[kind]
        spans = self.times[2:] - self.times[:-2]
        thirds = zip(weights, self.rule.frames, strict=True)
        values = sum((spans * weight)[:, None, None] * sums[third] for weight, third in thirds)
        return np.add.reduceat(values, np.arange(0, len(spans), self.joined)).ravel()

    def terms(self, chosen: Array) -> Array:
        by_order = (self.rule.mean, self.rule.slope, self.rule.curvature)
        return np.asarray(sum(self.column(chosen * (self.orders == n), w) for n, w in enumerate(by_order)))

    def _of_schemes(self, implicit: float) -> Iterator[tuple[Array, tuple[float, float]]]:
        """Their errors, each with the range of its factor."""
        terms, mean, moving = self.equation.terms, self.rule.mean, self.orders == 0
        yield (
            self.column(moving, (1, -2, 1)),
            (EXPLICIT * (not self.count), implicit * self.orders.max() + 1e-6),
        )
        yield self.column(moving, (-1, 0, 1)), (-EULER * self.orders.max(), EULER * self.orders.max())
        for i, axis in enumerate(self.grid.axes):
            if (along := np.array([term.axis == axis for term in terms])).any():
                yield self.column(along & [not order(term.flux) for term in terms], mean, 3 * i + 1), _FREE
                yield from ((self.column(along, mean, 3 * j + 2), DISPERSION) for j in range(self.count))
            if self.orders.max() == 1:
                yield from ((self.column(self.stored, mean, 3 * i + k), _FREE) for k in (2, 3))

    def _suspects(self) -> Iterator[tuple[str, float, Array]]:
        """Terms that may share a wrong factor, with any parameter that they hold and its power."""
        terms = self.equation.terms
        for name in self.equation.parameters:
            powers = np.array([term.powers.get(name, 0.0) for term in terms])
            if len(distinct := set(powers[powers != 0])) == 1:
                yield name, distinct.pop(), powers != 0
        yield "", 1.0, ~self.stored
        for axis in self.grid.axes if self.count > 1 else ():
            yield "", 1.0, np.array([term.axis == axis for term in terms])

    def slip(self, implicit: float) -> Slip | None:
        """The one that explains most, if no scheme explains the residual nearly as well."""
        residual, storage = self.terms(np.ones(len(self.orders))), self.terms(self.stored)
        errors, bounds = map(list, zip(*self._of_schemes(implicit), strict=True))
        if not (size := _size(storage)) or len(residual) <= len(errors) + 2:
            return None
        duration, cell = self.travel(size)
        least = cell / 2 / duration  # no front is placed to better than half a cell
        if abs(residual @ storage) <= least / 2 * size**2:
            return None
        _, without = _least_squares(errors, bounds, residual)
        found = []
        for name, power, chosen in self._suspects():
            factor, left = _least_squares([*errors, own := self.terms(chosen)], [*bounds, _FREE], residual)
            if abs(factor) < WIDEST * self.orders.max() and without > np.hypot(SURE, 1) * left:
                unsure = abs(factor) * SURE * left / np.sqrt(without**2 - left**2)
                share = -np.sign(own @ storage) * _size(own) / size / self.orders.max()
                fits = {name: float((1 + factor) ** (1 / power))} if name else {}
                found.append((left * (1 + 0.01 * (not name)), factor * share, unsure * abs(share), fits))
        if not found:
            return None
        _, share, unsure, fits = min(found, key=lambda each: each[0])
        rule = (share < 0) * (_size(errors[0]) / 12 / size) ** 2  # Simpson's rule itself sees a lag
        unsure = max(unsure + rule, least)
        return Slip(share, unsure / abs(share), duration, fits) if unsure < abs(share) else None

    def smearing(self, rules: int | None = None) -> Array:
        """The factor on the second difference along each axis, by the best of so many rules in time."""
        cell, found = self.travel(_size(self.terms(~self.stored)) or np.inf)[1], []
        for rule in self.rules[:rules]:
            bends = np.column_stack(
                [self.column(self.stored, rule.mean, 3 * i + 2) for i in range(self.count)]
            )
            residual = self.terms(self.stored) + self.column(~self.stored, rule.mean)
            rates = np.clip(np.linalg.lstsq(bends, residual, None)[0], 0.0, SMEARING / cell if cell else 0.0)
            found.append((_size(residual - bends @ rates), rates))
        return np.asarray(min(found, key=lambda each: each[0])[1])

    def travel(self, storage: float) -> tuple[float, float]:
        """For how long a wave is in the domain, and in one cell."""
        duration, times = float(np.ptp(self.times)), self.orders.max()
        steps = [_size(self.column(self.stored, self.rule.mean, 3 * i + times)) for i in range(self.count)]
        cell = (np.linalg.norm(steps) / storage) ** (1 / times)
        leaves = self.count and times == 1 and len(self.equation.variables) == 1 and not self.grid.periodic
        return min(duration, cell * max(self.grid.grid.shape) or duration) if leaves else duration, cell


def _size(values: Array) -> float:
    return float(np.linalg.norm(values))


def _least_squares(
    columns: list[Array], bounds: list[tuple[float, float]], residual: Array
) -> tuple[float, float]:
    """The last factor, and what is left of the residual. Of equal fits, that with the least such factor."""
    matrix = np.column_stack([*columns, residual])
    sizes = np.linalg.norm(matrix, axis=0)
    sizes = np.maximum(sizes, 1e-9 * sizes.max()) + 1e-300
    ridge = np.diag([1e-5] * (len(columns) - 1) + [1e-3, 0.0])
    reduced = np.asarray(np.linalg.qr(np.vstack([matrix / sizes, ridge]), mode="r"))
    own, right = reduced[:, :-1], -reduced[:, -1] * sizes[-1]
    low, high = np.array(bounds).T * sizes[:-1]
    from scipy.optimize import lsq_linear

    factors = lsq_linear(own, right / sizes[-1], (low / sizes[-1], high / sizes[-1]), "bvls").x * sizes[-1]
    return float(factors[-1] / sizes[-2]), _size(own @ factors - right)


def _displaced(grid: GridCalculus, equation: Equation, frames: range, slip: Slip) -> SolutionError:
    """The solution is the stored field at another time."""
    times = np.array(grid.times[: len(frames)], float)
    unknowns = variables(*(term.flux for term in equation.terms if term.time_order))
    late = sorted({int(each) for each in np.linspace(len(frames) // 2, len(frames) - 1, 5)})
    found = []
    for unknown, frame in product(unknowns, late):
        lag = abs(slip.share) * min(times[frame] - times[0], slip.duration)
        before, part = divmod(float(np.interp(times[frame] - lag, times, frames)), 1)
        now, *around = (grid.sample(unknown, min(i, frame)) for i in (frame, int(before), int(before) + 1))
        change = np.nan_to_num(now.values - (1 - part) * around[0].values - part * around[1].values)
        errors, node = change * np.sign(slip.share), int(np.argmax(np.abs(change)))
        size = scale(*grid.span_over(unknown, frames)[:2]) or 1.0
        value, shown = abs(float(errors[node])) / size, thinned(len(errors), node)
        way = "ahead" if slip.share > 0 else "behind"
        found.append(
            SolutionError(
                [unknown],
                value,
                Uncertainty(),
                size,
                f"for the phase alone, which runs {100 * abs(slip.share):.2g} % {way}",
                dict(zip(grid.axes, now.places[node].tolist(), strict=True)) | {"t": float(times[frame])},
                (now.places[shown], errors[shown]) if grid.axes else None,
                slip.fits,
            )
        )
    return max(found, key=lambda each: each.value)
