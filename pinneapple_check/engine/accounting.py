"""Holding a target's checks against its declaration: what was asked for, and whether any rule judged it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pinneapple_check.config import Declaration
from pinneapple_check.errors import Reason
from pinneapple_check.records import CRITICAL, Check, Status, is_outweighed, not_run
from pinneapple_check.rules import RULES, Rule
from pinneapple_check.schema import kebab

_SOLUTION, _SYMPTOMS = "PC305", ("PC103", "PC104", "PC301")
_RESIDUAL, _CONVERGENCE = "PC301", "PC755"
_SETTLED = 0.1
"""Of its limit: a converged run's residual, under the solver's own schemes, is far smaller."""
_CLEAR = 3
"""A measure of so many times its uncertainty stands, whatever a solve shows."""


def declared_keys(declaration: Declaration[Any], rule: Rule) -> list[str]:
    """Those that the user wrote and the rule judges. What a solver's own files say does not count."""
    if declaration.discovered:
        return []
    written = {kebab(key) for key, value in declaration.keys.items() if not _is_blank(value)}
    return [key for key in rule.judges if key in written]


def _is_blank(value: Any) -> bool:
    return isinstance(value, list | tuple | dict) and not value


def left_out(declaration: Declaration[Any], ids: Iterable[str], cause: str) -> Iterator[Check]:
    """A `not_run` for each declared key of rules that `cause` kept from running at all."""
    for id in ids:
        for key in declared_keys(declaration, RULES[id])[:1]:
            if RULES[id].judge_for(declaration.spec.kind):
                yield not_run(cause, rule=id, subject=key, location=declaration.locate(key))


def unsupported(declaration: Declaration[Any], ids: Iterable[str]) -> Iterator[Check]:
    """A `not_run` for each declared key that no rule judges on this kind of target."""
    kind = declaration.spec.kind
    kinds = (kind, "result") if kind == "dataset" else (kind,)  # each sample is judged as a result
    served = {key for rule in RULES.values() if any(map(rule.judge_for, kinds)) for key in rule.judges}
    for id in ids:
        for key in declared_keys(declaration, RULES[id]):
            if key not in served and key != "path":
                served.add(key)
                message = f"no rule judges `{key}` on a [[{kind}]]: remove it, or move it to another target"
                yield not_run(
                    message, Reason.UNSUPPORTED, rule=id, subject=key, location=declaration.locate(key)
                )


def weighed(declaration: Declaration[Any], checks: Sequence[Check]) -> list[Check]:
    """Mark the checks that are evidence, and leave out a `not_run` whose question another rule answered."""
    solved = {check.subject: check.value or 0.0 for check in checks if _is_whole_solution(check)}
    checks = [_beside_solution(c, solved[c.subject]) if c.subject in solved else c for c in checks]
    answered = _answered(checks)
    is_unsettled = any(
        c.rule == _RESIDUAL
        and (c.value or 0.0) > max(_SETTLED * (c.tolerance or 0.0), c.evidence.get("noise", 0.0))
        for c in checks
    )

    def weigh(check: Check) -> Check:
        rule = _rule_behind(check)
        check = replace(check, decisive=rule.decisive or bool(declared_keys(declaration, rule)))
        if check.status is not Status.NOT_RUN:
            return check
        if check.rule == _CONVERGENCE and is_unsettled and not solved:
            return replace(check, weight=CRITICAL)
        # A small residual does not excuse an error that was measured over its limit.
        is_open = check.rule == _SOLUTION and check.value is not None
        is_own = check.critical and check.rule == rule.id
        is_answered = rule.judges and _question(check) in answered and not is_open
        return replace(check, weight=0 if is_answered else check.weight if is_own else rule.weight)

    return [weigh(check) for check in checks]


def _is_whole_solution(check: Check) -> bool:
    """Held values would hide a wrong load on a thin body."""
    is_within = check.passed and (check.value or 0.0) <= (check.tolerance or 0.0)
    return check.rule == _SOLUTION and is_within and not check.evidence.get("holds_stored", True)


def _beside_solution(check: Check, error: float) -> Check:
    """A faint residual or imbalance gives way, but not in a series, of which a solve may follow a part."""
    is_faint = is_outweighed(check, error) or (check.value or 0.0) < _CLEAR * check.evidence.get("noise", 0.0)
    if not (check.is_finding and is_faint and check.rule in _SYMPTOMS) or "t" in check.evidence.get(
        "worst", ()
    ):
        return check
    message = (
        f"{check.message.partition(', over')[0]}, which storing may explain: the fields are the solution"
    )
    return replace(
        check, status=Status.NOT_RUN, reason=Reason.UNDER_RESOLVED, message=message, figure=None, notes=()
    )


def _answered(checks: Sequence[Check]) -> set[tuple[tuple[str, ...], str]]:
    return {_question(check) for check in checks if check.status is not Status.NOT_RUN}


def unanswered(declaration: Declaration[Any], checks: Sequence[Check]) -> Iterator[tuple[str, list[Check]]]:
    """Of `weighed` checks: each declared key, with the `not_run` of every rule that tried one entry of it."""
    questions: dict[Any, list[Check]] = defaultdict(list)
    answered = _answered(checks)
    for check in checks:
        if check.is_unjudged and not (check.rule == _SOLUTION and _question(check) in answered):
            questions[_question(check)].append(check)
    # One cause, such as a missing reference, may stop several subjects at one line.
    causes: dict[Any, list[Check]] = defaultdict(list)
    for tried in questions.values():
        if keys := declared_keys(declaration, _rule_behind(tried[0])):
            causes[keys[0], tried[0].location, tried[0].message] += tried
    return ((key, tried) for (key, _, _), tried in causes.items())


def _rule_behind(check: Check) -> Rule:
    """A data set's checks name the rule for samples that they sum up."""
    return RULES[check.subject if check.rule == "PC451" and check.subject in RULES else check.rule]


def _question(check: Check) -> tuple[tuple[str, ...], str]:
    rule = _rule_behind(check)
    return rule.judges or (rule.id,), check.subject
