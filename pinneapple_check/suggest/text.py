"""Suggestions as TOML to paste, with everything else in comments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pinneapple_check.metamorphic.wording import toml
from pinneapple_check.report.counterexample import tabulate
from pinneapple_check.report.text import harmless
from pinneapple_check.suggest.testing import Suggestion, Suggestions

CAUTION = (
    "These relations describe the model as it is. They are not known to be physics:",
    "confirm each one before you keep it, or a fault of the model becomes its specification.",
)
_MISSES = {
    True: "Near misses. Few samples break these, so they are likely faults.",
    False: "Approximate. Many samples break these, so they are faults only if the physics demands them.",
}


def render(targets: Sequence[Suggestions]) -> str:
    lines = [*_comment(*CAUTION), *(line for each in targets for line in _lines(each))]
    return "".join(f"{harmless(line)}\n" for line in lines)


def _comment(*lines: str, indent: str = "") -> list[str]:
    return [f"{indent}# {line}".rstrip() for line in lines]


def _lines(found: Suggestions) -> Iterator[str]:
    yield ""
    if found.held:
        yield from _comment(f'For the [[model]] "{found.target}". Each has survived the guided search.')
        yield "relations = ["
        for heading in dict.fromkeys(each.heading for each in found.held):
            yield from _comment(heading, indent="  ")
            for _, keys, check in (each for each in found.held if each.heading == heading):
                yield (
                    f"  {toml(keys)},"
                    + f"  # time ran out after {check.evaluations:,} rows" * check.cut_short
                )
        yield "]"
    else:
        yield from _comment(f'No relation of the [[model]] "{found.target}" survived the guided search.')
    if found.untried:
        yield from _comment(f"{found.untried} guesses were not tried: raise `timeout`.")
    for is_rare, heading in _MISSES.items():
        if misses := [each for each in found.near_misses if each.is_rare == is_rare]:
            yield from ("", *_comment(heading), *_misses(misses))


def _misses(misses: Sequence[Suggestion]) -> Iterator[str]:
    for _, keys, check in misses:
        table = tabulate(check.counterexample).lines() if check.counterexample else []
        extent = [note for note in check.notes if note.startswith("breaks") or "uniform samples" in note]
        yield from _comment("", toml(keys), *(f"  {line}" for line in (check.message, *table, *extent)))
