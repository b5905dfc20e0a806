"""How a function becomes a rule."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.records import CRITICAL, Check
from pinneapple_check.rules.claims import FURTHER, RuleClaim

Judge = Callable[[Any], Iterable[Check]]
"""Takes a target. Yields nothing where the rule does not apply, and else a `Check` for each subject."""
F = TypeVar("F", bound=Judge)
Stage = Literal["before-load", "first", "main", "last"]
"""A rule of the stage "last" sees other targets' checks, and its own target unloaded."""

SECTIONS = ("Detects", "Assumes", "Cannot see", "Method", "Fix")


class Rule(NamedTuple):
    id: str
    name: str
    severity: str
    doc: str
    """Markdown: one summary line, then a paragraph for each of `SECTIONS`, such as "Detects: ..."."""
    tolerances: tuple[str, ...] = ()
    weight: int = 1
    stage: Stage = "main"
    judges: tuple[str, ...] = ()
    decisive: bool = False
    runs_model: bool = True
    per_sample: bool = False
    claim: RuleClaim = FURTHER
    names_cure: bool = False

    @property
    def cure(self) -> str:
        """For a finding that has none of its own."""
        return "" if self.names_cure else " ".join(self.sections.get("Fix", "").split())

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())

    @property
    def sections(self) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        current = SECTIONS[0]
        for paragraph in self.doc.split("\n\n")[1:]:
            title, _, rest = paragraph.partition(":")
            if title in SECTIONS:
                current, paragraph = title, rest.strip()
            found.setdefault(current, []).append(paragraph)
        return {title: "\n\n".join(paragraphs) for title, paragraphs in found.items()}

    def judge_for(self, kind: str) -> Judge | None:
        if kind in _BORROWERS:
            lender, judge_for = _BORROWERS[kind]
            return judge_for(self.id) if self.judge_for(lender) else None
        return _JUDGES.get((self.id, kind))


RULES: dict[str, Rule] = {}
_JUDGES: dict[tuple[str, str], Judge] = {}
_BORROWERS: dict[str, tuple[str, Callable[[str], Judge | None]]] = {}


def rule(
    id: str,
    name: str,
    *,
    on: Iterable[str] = (),
    severity: Literal["error", "warning"] = "error",
    tolerances: Iterable[str] | Mapping[str, float] = (),
    critical: bool = False,
    scored: bool = True,
    stage: Stage = "main",
    judges: Iterable[str] = (),
    decisive: bool = False,
    runs_model: bool = True,
    per_sample: bool = False,
    claim: RuleClaim = FURTHER,
    names_cure: bool = False,
) -> Callable[[F], F]:
    """Register a rule for the kinds of target in `on`. Its docstring is its manual page.

    The function gives `FAIL` for a finding, which the engine lowers to `WARN` if the severity says
    so. It may raise `CannotJudge`, `DeclarationError` or `Unreadable` instead of yielding.

    `tolerances` names its keys; a plug-in gives a mapping with their defaults. A failed `critical`
    rule rejects its target. A finding in the stage "before-load" keeps the target from being loaded.

    `judges` names the keys of a target that the rule holds it to. Rules with the same keys answer one
    question: if none of them can judge a subject, that is PC004. A pass is evidence for APPROVED where one
    of these keys is declared, or the rule is `decisive`: a balance, an equation, convergence or a hash.
    A model is loaded only if a selected rule `runs_model`.

    A rule for results that is `per_sample` also judges each sample of a data set, and each case of a monitor.
    `claim` is what its pass says on a credibility card. A finding is followed by the docstring's "Fix",
    unless the rule `names_cure` in its messages.
    """

    def register(function: F) -> F:
        if id in RULES:
            raise ValueError(f"two rules have the id {id}")
        if isinstance(tolerances, Mapping):
            DEFAULT_TOLERANCES.update({**tolerances, **DEFAULT_TOLERANCES})
        weight = CRITICAL if critical else int(scored)
        doc = inspect.getdoc(function) or name
        RULES[id] = Rule(
            id,
            name,
            severity,
            doc,
            tuple(tolerances),
            weight,
            stage,
            tuple(judges),
            decisive,
            runs_model and stage in ("first", "main"),
            per_sample,
            claim,
            names_cure,
        )
        return variant(id, on=on)(function)

    return register


def variant(id: str, *, on: Iterable[str]) -> Callable[[F], F]:
    """Register how a rule judges further kinds of target, such as a model where it was written for fields."""

    def register(function: F) -> F:
        _JUDGES.update({(id, kind): function for kind in on})
        return function

    return register


def borrow(kind: str, lender: str, judge_for: Callable[[str], Judge | None]) -> None:
    """Targets of `kind` get the rules for `lender`, each as `judge_for` its id says."""
    _BORROWERS[kind] = lender, judge_for
