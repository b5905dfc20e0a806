"""The outcome of planting faults, for people."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from pinneapple_check.mutate.records import Power, TargetPower, Trial
from pinneapple_check.report.text import harmless

_WIDTH = 108


def render(power: Power, min_score: float = 0.0) -> str:
    lines = [line for target in power.targets for line in (*_target(target), "")]
    short = [each.name for each in power.targets if not each.problem and each.score < min_score]
    lines.append(
        f"score {power.score:.2f}" + (f"; under {min_score:g} in {', '.join(short)}" if short else "")
    )
    return "".join(f"{harmless(line)}\n" for line in lines)


def _target(target: TargetPower) -> Iterator[str]:
    if target.problem:
        yield f"{target.name}: not mutated, because {target.problem}"
        return
    outcomes = [trial.outcome for trial in target.trials]
    caught, scored = outcomes.count("caught"), sum(trial.is_scored for trial in target.trials)
    yield f"{target.name}: score {target.score:.2f}, with {caught} of {scored} mutants caught"
    for outcome, words in (("unchanged", "changed nothing"), ("broken", "could not run")):
        if outcome in outcomes:
            yield f"  {outcomes.count(outcome)} more {words}, and are left out"
    yield ""
    yield f"  {'fault':<18}{'caught':>9}{'smallest':>10}  by"
    for kind, count, total, smallest, rules in target.tallies():
        yield f"  {kind:<18}{f'{count} of {total}':>9}{_percent(smallest):>10}  {', '.join(rules)}".rstrip()
    survivors = [trial for trial in target.trials if trial.outcome == "survived"]
    groups: dict[tuple[str | None, str], list[Trial]] = {}
    for trial in survivors:
        groups.setdefault((trial.advice, trial.remark), []).append(trial)
    for (advice, _), group in sorted(groups.items(), key=lambda item: (item[0][0] is None, -len(item[1]))):
        yield ""
        yield from textwrap.wrap(
            f"survived: {_listed(group)}", _WIDTH, initial_indent="  ", subsequent_indent=" " * 12
        )
        yield from [f"    # {group[0].remark}"] if group[0].remark else ()
        yield from [f"    {advice}"] if advice else ()


def _listed(trials: Sequence[Trial]) -> str:
    sizes: dict[str, list[float]] = {}
    for trial in trials:
        sizes.setdefault(f"{trial.kind} ({trial.subject})", []).extend(filter(None, [trial.size]))
    return "; ".join(f"{name} up to {_percent(max(own))}" if own else name for name, own in sizes.items())


def _percent(size: float | None) -> str:
    return "" if size is None else f"{100 * size:g}%"
