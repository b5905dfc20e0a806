"""Adversarial inputs: the small or sparse disturbance that moves a model most, found by calls alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, Model, take
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic.claims import Comparison, Counterexample, SearchClaim, TrialBatch, matched
from pinneapple_check.metamorphic.domain import Domain, Input
from pinneapple_check.metamorphic.fields import flat, magnitude
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.strategies.draws import uniform
from pinneapple_check.metamorphic.strategies.state import Moves, SearchState
from pinneapple_check.metamorphic.wording import listed

GROUPS = 2048
"""A Jacobian has this many columns at most. Entries of larger fields move in groups."""
_OUTPUTS = 1024
_STARTS = 8


class Robustness(SearchClaim):
    """No disturbance of `size` of each range, in `share` of a field's entries, moves an output much.

    With a `second` implementation, none raises the difference between the two much.
    """

    deviations = 12**0.5
    """The range of a uniform variable, since `size` is a share of a range too."""
    own_floor = True
    has_extent = False
    keep = 0.9

    def __init__(
        self,
        model: Model,
        domain: Domain,
        size: float,
        share: float,
        tolerance: float,
        second: Model | None = None,
    ) -> None:
        super().__init__("perturb", model, domain)
        self.size, self.share, self.tolerance, self.second = size, share, tolerance, second
        self.rows = 2 if second is None else 4
        if second is not None:
            self.answer_names = (*self.answer_names, "second_output", "second_follow_up_output")
            self.callers = (*self.callers, "second({0})")
        self.ranges = {
            name: given.bounded()[:2] for name, given in domain.inputs.items() if given.choices is None
        }
        self.ranges = {name: ends for name, ends in self.ranges.items() if ends[0] < ends[1]}
        if not self.ranges:
            raise DeclarationError("no input can be disturbed: give one a range in `domain`")

    def drawn(self) -> Mapping[str, Input]:
        shapes = {f"{name}-disturbance": self.domain.inputs[name].shape for name in self.ranges}
        return self.domain.inputs | {name: Input(-1.0, 1.0, shape=shape) for name, shape in shapes.items()}

    def allowed(self, name: str) -> int:
        return max(1, int(self.share * self.domain.inputs[name].size))

    def moved(self, name: str, values: Array, by: Array) -> Array:
        low, high = self.ranges[name]
        if self.domain.inputs[name].log:
            return np.asarray(np.clip(values * (high / low) ** (self.size * by), low, high))
        return np.asarray(np.clip(values + self.size * (high - low) * by, low, high))

    def sides(self, drawn: Columns) -> list[Columns]:
        source = self.source(drawn)
        return [
            source,
            source
            | {
                name: self.moved(
                    name, source[name], _largest(drawn[f"{name}-disturbance"], self.allowed(name))
                )
                for name in self.ranges
            },
        ]

    def ask(self, drawn: Columns, sides: Sequence[Columns]) -> TrialBatch:
        answers = [self.model(side) for side in sides]
        others = [matched(self.second(side), answers[0]) for side in sides] if self.second else []
        return TrialBatch(drawn, sides, [*answers, *others])

    def compare(self, batch: TrialBatch) -> list[Comparison]:
        before, after, *true = batch.answers
        if not true:
            return [Comparison(name, after[name], before[name], before[name]) for name in before]
        return [
            Comparison(
                name,
                magnitude(after[name] - true[1][name]),
                magnitude(before[name] - true[0][name]),
                true[0][name],
            )
            for name in before
        ]

    def gauge(self, difference: Array, drawn: Columns, round_off: Array) -> tuple[Array, Array]:
        return (difference, difference) if self.second else super().gauge(difference, drawn, round_off)

    def measure(self, name: str) -> str:
        return f"the {'rise in the error of' if self.second else 'change in'} {name}"

    def breach(self, counterexample: Counterexample) -> str:
        before, after = counterexample.batch.sides
        counts = {name: np.count_nonzero(after[name] != before[name]) for name in self.ranges}
        parts = [
            f"{count} of the {before[name].size:,} entries of {name}" if before[name].ndim > 1 else name
            for name, count in counts.items()
            if count
        ]
        return f"from moving {listed(parts)} by up to {100 * self.size:g} % of the range"


def _largest(values: Array, count: int) -> Array:
    """Each sample with all but its `count` largest entries set to zero."""
    entries = flat(values).copy()
    if count < entries.shape[1]:
        np.put_along_axis(
            entries, np.argsort(-np.abs(entries), axis=1, kind="stable")[:, count:], 0.0, axis=1
        )
    return entries.reshape(values.shape)


def entry_by_entry(state: SearchState) -> Moves:
    """Patterns cannot match a network's own weak directions, so linearise it at the most fragile sample."""
    probe, claim = state.probe, state.probe.claim
    assert isinstance(claim, Robustness)
    if all(claim.domain.inputs[name].size == 1 for name in claim.ranges):
        return
    tried: set[bytes] = set()
    inputs = np.array(
        [
            not any(name.startswith(f"{each}-disturbance") for each in claim.ranges)
            for name in state.space.names
        ]
    )
    while True:
        resume = probe.budget.spent + GROUPS // 2
        while probe.budget.spent < resume and state.best[: len(probe.names)].max() <= claim.tolerance:
            yield state.nothing
        column = int(np.argmax(state.best[: len(probe.names)]))
        ranked = [state.best_points[column], *state.fresh.points[np.argsort(-state.fresh.signal[:, column])]]
        if (point := next((each for each in ranked if each[inputs].tobytes() not in tried), None)) is None:
            return
        tried.add(point[inputs].tobytes())
        worst = _worst_disturbances(probe, claim, point, probe.names[column])
        # What upsets one sample often upsets another more.
        others = uniform(state.space, state.random, 16 * len(worst))
        yield np.concatenate([worst, np.where(inputs, others, np.tile(worst, (16, 1)))])
        if state.best[: len(probe.names)].max() > claim.tolerance:
            return


def _worst_disturbances(probe: Probe, claim: Robustness, point: Array, output: str) -> Array:
    """Points with the disturbances that are worst for the linearised model, from several starts."""
    source = claim.source(probe.space.columns(point[None]))
    rooms = {
        name: np.array([claim.moved(name, source[name], np.array(by)) - source[name] for by in (1, -1)])
        for name in claim.ranges
    }
    width = -(-sum(source[name].size for name in rooms) // GROUPS)
    names = list(rooms)
    room = np.concatenate([flat(each) for each in rooms.values()], axis=1)
    owner = np.concatenate([np.full(source[name].size, index) for index, name in enumerate(names)])
    group = np.cumsum(np.concatenate([np.arange(source[name].size) % width == 0 for name in names])) - 1
    # Each entry is probed in the direction that has more room before the end of its range.
    step = np.where(room[0] >= -room[1], room[0], room[1])
    probed = _responses(probe, claim, source, output, group, step, owner)
    if probed is None:
        return np.empty((0, len(point)))
    base, jacobian = probed[0] * (claim.second is not None), np.nan_to_num(probed[1:] - probed[0])
    points = np.tile(point, (_STARTS, 1))
    directions = probe.random.normal(size=(_STARTS // 2, len(jacobian))) @ jacobian
    for start, direction in zip(points, np.concatenate([directions, -directions]), strict=True):
        for _ in range(
            12
        ):  # the best entries for a direction of the output, then the direction that they give
            gains = (jacobian @ direction)[group] * room / np.where(step == 0, np.inf, step)
            way, gain = gains.argmax(axis=0), gains.max(axis=0)
            chosen = (
                np.concatenate(
                    [_largest(gain[None, owner == i], claim.allowed(name))[0] for i, name in enumerate(names)]
                )
                > 0
            )
            share = chosen * room[way, np.arange(len(way))] / np.where(step == 0, np.inf, step)
            direction = base + (np.bincount(group, share) / np.bincount(group)) @ jacobian
        for index, name in enumerate(names):
            signs = (chosen * (1.0 - 2 * way))[owner == index]
            probe.space.put(start, f"{name}-disturbance", signs.reshape(source[name].shape[1:]))
    return points


def _responses(
    probe: Probe, claim: Robustness, source: Columns, output: str, group: Array, step: Array, owner: Array
) -> Array | None:
    """The output (or its error) undisturbed, then with each group moved. `None` if the rows run out."""
    found, groups = [], np.arange(-1, group[-1] + 1)
    for start in range(0, len(groups), size := min(probe.batch, 256)):
        some = groups[start : start + size]
        moves = np.where(group == some[:, None], step, 0.0)
        columns = take(source, np.zeros(len(some), int))
        for index, name in enumerate(claim.ranges):
            columns[name] = columns[name] + moves[:, owner == index].reshape(columns[name].shape)
        outside = ~claim.domain.meets_where(columns)
        for name, values in columns.items():
            values[outside] = source[name][0]
        costs = claim.rows // 2 * np.arange(1, len(some) + 1)
        if probe.budget.afford(costs) < len(some):
            return None
        with probe.budget.spending(int(costs[-1])):
            answer = claim.model(columns)
            values = flat(
                answer[output] - (matched(claim.second(columns), answer)[output] if claim.second else 0)
            )
        found.append(values[:, :: -(-values.shape[1] // _OUTPUTS)])
    return np.concatenate(found)
