"""Mutants, what became of them, and the score."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from pinneapple_check.metamorphic.wording import toml
from pinneapple_check.records import plain

SCHEMA_VERSION = 1
SIZES = (0.3, 0.1, 0.03, 0.01)
UNIT_SLIP = 1000.0
UNCHANGED = 1e-6
"""A change under this share of the largest magnitude is round-off in single precision."""


class Mutant(NamedTuple):
    kind: str
    subject: str
    size: float | None
    make: Callable[[], Any]
    """What stands in for the target's `path`, or `None` if the fault changes nothing."""


def sized(kind: str, subject: str, make: Callable[[float], Any]) -> Iterator[Mutant]:
    return (Mutant(kind, subject, size, partial(make, size)) for size in SIZES)


class Advice(NamedTuple):
    """A declaration that may catch some faults. It is only given once it has been tried."""

    key: str
    value: Any
    remark: str
    rules: tuple[str, ...]
    kinds: Sequence[str] = ()
    """Of the faults to try it on. By default, all."""
    stand_in: Any = None
    """The value to try, where the advised one names a file that the user has yet to make."""

    def __str__(self) -> str:
        return f"{self.key} = {toml(self.value)}"


class Mutator(Protocol):
    last_resort: str
    """What to say of a survivor that no advice catches."""

    def mutants(self) -> Iterable[Mutant]:
        """The same ones, in the same order, in every process."""

    def advice(self) -> Iterable[Advice]:
        """The cheapest to follow come first."""


class Trial(NamedTuple):
    kind: str
    subject: str
    size: float | None
    outcome: str
    """ "caught", "survived", "unchanged", or "broken" for a mutant that cannot be run at all."""
    rules: Sequence[str] = ()
    """Those that caught it."""
    advice: str | None = None
    remark: str = ""
    """What to know before following the advice."""

    @property
    def is_scored(self) -> bool:
        return self.outcome in ("caught", "survived")


def _shares_caught(trials: Iterable[Trial]) -> list[float]:
    """For each fault, the share of its sizes that were caught. So all faults weigh the same."""
    faults: dict[tuple[str, str], list[bool]] = {}
    for trial in (trial for trial in trials if trial.is_scored):
        faults.setdefault((trial.kind, trial.subject), []).append(trial.outcome == "caught")
    return [sum(sizes) / len(sizes) for sizes in faults.values()]


def _mean(shares: Sequence[float]) -> float:
    return sum(shares) / len(shares) if shares else 0.0


class FaultTally(NamedTuple):
    """Of one kind of fault."""

    kind: str
    caught: int
    total: int
    smallest_caught: float | None
    rules: Sequence[str]


class TargetPower(NamedTuple):
    name: str
    kind: str
    trials: Sequence[Trial] = ()
    problem: str | None = None
    """Why nothing was planted."""

    @property
    def score(self) -> float:
        return _mean(_shares_caught(self.trials))

    def tallies(self) -> Iterator[FaultTally]:
        scored = [trial for trial in self.trials if trial.is_scored]
        for kind in dict.fromkeys(trial.kind for trial in scored):
            own = [trial for trial in scored if trial.kind == kind]
            caught = [trial for trial in own if trial.rules]
            smallest = min((trial.size for trial in caught if trial.size), default=None)
            yield FaultTally(
                kind, len(caught), len(own), smallest, sorted({id for each in caught for id in each.rules})
            )


class Power(NamedTuple):
    targets: Sequence[TargetPower]

    @property
    def score(self) -> float:
        return _mean([share for target in self.targets for share in _shares_caught(target.trials)])

    def exit_status(self, min_score: float = 0.0) -> int:
        """Each target must pass its own checks, and reach the score on its own."""
        return int(any(target.problem or target.score < min_score for target in self.targets))

    def to_json(self) -> dict[str, Any]:
        targets = [
            {
                "name": target.name,
                "kind": target.kind,
                "score": target.score,
                "problem": target.problem,
                "kinds": plain(list(target.tallies())),
                "mutants": plain(target.trials),
            }
            for target in self.targets
        ]
        return {"schema_version": SCHEMA_VERSION, "score": self.score, "targets": targets}
