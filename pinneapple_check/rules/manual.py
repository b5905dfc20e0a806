"""A rule's manual page, made from its docstring: for `--explain`, SARIF and the catalogue."""

from __future__ import annotations

from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.rules.registry import RULES, Rule


def find(word: str) -> Rule:
    """By id or by name."""
    known = {**RULES, **{rule.name.upper(): rule for rule in RULES.values()}}
    if (rule := known.get(word.strip().upper())) is None:
        raise UsageError(f"there is no rule '{word}'; {nearest(word, RULES)} (--list-rules shows them all)")
    return rule


def listing() -> str:
    width = max(len(rule.name) for rule in RULES.values())
    return "".join(
        f"{rule.id}  {rule.name:{width}}  {rule.severity:7}  {rule.summary}\n" for rule in RULES.values()
    )


def defaults(rule: Rule) -> str:
    return ", ".join(
        f"`{key}` = {DEFAULT_TOLERANCES[key]:g}" if key in DEFAULT_TOLERANCES else f"`{key}` (no default)"
        for key in rule.tolerances
    )


def page(rule: Rule) -> str:
    facts = f"Severity: {rule.severity}{', critical' if rule.weight > 1 else ''}."
    if rule.tolerances:
        facts += f" Tolerances: {defaults(rule)}."
    sections = (f"## {title}\n\n{text}" for title, text in rule.sections.items())
    return "\n\n".join([f"# {rule.id} {rule.name}", rule.summary, facts, *sections]) + "\n"
