"""A card as Markdown, HTML or JSON. The two pages are drawn from one list of blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pinneapple_check.card.assembly import Card
from pinneapple_check.card.claims import Claim, Support
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.records import Decision, Status, plain
from pinneapple_check.report import markdown
from pinneapple_check.report.json import dumps
from pinneapple_check.rules.claims import VALIDATION
from pinneapple_check.version import __version__

FORMATS = ("markdown", "html", "json")
SCHEMA_VERSION = 1
MOST_INPUTS_IN_SHORT = 8

_HEADLINES = {
    Decision.APPROVED: "The evidence is enough for the stated use, in the domain of use below.",
    Decision.REVIEW: "The evidence is not enough for the stated use. A person must decide.",
    Decision.REJECT: "Do not use it: a critical check failed.",
}
_ANSWERS = {Status.PASS: "passed", Status.FAIL: "failed", Status.NOT_RUN: "not run"}
_KEY = (
    "VERIFIED: measured in this run. INFERRED: follows from a cited source, a declaration or agreement "
    "between models. UNSUPPORTED: no evidence, or evidence against."
)
_CAUTION = (
    "Stability is not correctness: a settled loss, and trainings that agree, can all share one error. "
    "The factors follow ASME V&V 40 and NASA-STD-7009; this card claims compliance with neither."
)


class Block(NamedTuple):
    kind: str
    """"title", "heading", "subheading", "lead", "text", "aside", "list" or "table"."""
    text: str = ""
    label: str = ""
    """Set in bold before the text."""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    """In a table, a first column called "Support" or "Result" holds badges."""


def render_card(card: Card, format: str = "markdown") -> str:
    if format == "markdown":
        return "\n\n".join(map(_markdown, _blocks(card))) + "\n"
    if format == "html":
        from pinneapple_check.report.html import fill

        return fill("card.html", card=card, blocks=list(_blocks(card)))
    if format == "json":
        content = {**plain(card._replace(checks=())), "checks": [check.to_json() for check in card.checks]}
        return dumps({"schema_version": SCHEMA_VERSION, "version": __version__, **content}, indent=1) + "\n"
    raise UsageError(f"unknown format '{format}'; {nearest(format, FORMATS)}")


def _blocks(card: Card) -> Iterator[Block]:
    yield Block("title", f"Credibility card: {card.target.name}")
    yield Block("lead", f"{_HEADLINES[card.decision]} {card.reason}", card.decision)
    yield Block("list", rows=list(_in_short(card)))
    if against := [claim for claim in card.claims if claim.contradicted]:
        yield Block("heading", "Claims that this run contradicts")
        yield Block("list", rows=[(f'"{claim.text}" is false', claim.evidence) for claim in against])
    yield from _use(card)

    yield Block("heading", "Evidence by factor")
    rows = [(factor.support, _title(factor.name), factor.basis) for factor in card.factors]
    yield Block("table", headings=("Support", "Factor", "Basis"), rows=rows)
    yield Block("aside", _KEY)
    yield Block("aside", _CAUTION)

    yield Block("heading", "Review checklist")
    answers = [(_ANSWERS[item.status], item.text, item.evidence) for item in card.checklist]
    yield Block("table", headings=("Result", "Item", "Evidence"), rows=answers)

    yield Block("heading", "Every claim")
    for factor in card.factors:
        if claims := [claim for claim in card.claims if claim.factor == factor.name]:
            yield Block("subheading", _title(factor.name))
            yield _table("Claim", claims)
    if card.shifts:
        yield Block("heading", "Parameter shifts")
        yield Block("aside", "Shifted values may leave the domain of use, so they do not enter the decision.")
        yield _table("Shift", card.shifts)
    yield from _record(card)


def _in_short(card: Card) -> Iterator[tuple[str, str]]:
    """What a reviewer needs in the first minute."""
    use = " ".join((card.context_of_use or "none is declared: add context-of-use.").split())
    yield f"Stated use ({card.risk} risk)" if card.risk else "Stated use", use
    if card.regions:
        inside = card.regions[0]
        limits = [f"{each.input} {each.use} {each.unit}".strip() for each in card.ranges]
        if len(limits) > MOST_INPUTS_IN_SHORT:
            limits = [f"the ranges of {len(limits)} inputs below"]
        limits += [f"where {card.where}"] if card.where else []
        yield "Only with", f"{'; '.join(limits)}."
        yield f"Use there is {inside.support}", f"{inside.evidence}."
    for item in card.checklist:
        if item.status is Status.FAIL:
            yield "It fails the checklist item", f'"{item.text}".'
    if lacking := [_title(each.name) for each in card.factors if each.support is not Support.VERIFIED]:
        yield "Not verified", f"{', '.join(lacking).lower()}."
    results = Counter(_ANSWERS[item.status] for item in card.checklist)
    yield (
        "Checklist",
        ", ".join(f"{results[word]} {word}" for word in _ANSWERS.values() if results[word]) + ".",
    )


def _use(card: Card) -> Iterator[Block]:
    if card.ranges:
        yield Block(
            "heading", f"Where it {'may' if card.decision is Decision.APPROVED else 'is meant to'} be used"
        )
        rows = [
            (f"{name}, in {unit}" if unit else name, use, trained) for name, unit, use, trained in card.ranges
        ]
        yield Block("table", headings=("Input", "Domain of use", "Training range"), rows=rows)
        if card.where:
            yield Block("text", card.where, "Only where")
        yield _table("Region", card.regions)
    yield Block("heading", "How accurate it is")
    if claims := [claim for claim in card.claims if claim.factor == VALIDATION]:
        yield _table("Claim", sorted(claims, key=lambda claim: claim.topic != "accuracy"))
    else:
        yield Block("text", "It was not compared with anything independent.", Support.UNSUPPORTED)


def _record(card: Card) -> Iterator[Block]:
    yield Block("heading", "What was run")
    rows = [("Target", f"{card.target.kind} {card.target.path}")]
    rows.append(("Rules switched off", ", ".join(card.rules_off) or "none"))
    rows.append(("Seed", str(card.provenance["seed"])))
    rows.append(("Versions", ", ".join(map(" ".join, card.provenance["versions"].items()))))
    files = list(card.provenance["inputs"].items())
    rows += [(name, f"SHA-256 {digest}") for name, digest in files[:20]]
    rows += [("Further files", f"{len(files[20:])}, listed in the JSON card")] if files[20:] else []
    yield Block("list", rows=rows)


def _table(heading: str, claims: Sequence[Claim]) -> Block:
    rows = [(c.support, c.text, ("contradicted: " if c.contradicted else "") + c.evidence) for c in claims]
    return Block("table", headings=("Support", heading, "Evidence"), rows=rows)


def _title(factor: str) -> str:
    return factor.replace("-", " ").capitalize()


def _markdown(block: Block) -> str:
    escape = markdown.escape
    if block.kind == "table":
        return markdown.table(block.headings, block.rows)
    if block.kind == "list":
        return "\n".join(f"- **{escape(label)}:** {escape(text)}" for label, text in block.rows)
    start = {"title": "# ", "heading": "## ", "subheading": "### ", "lead": "> "}.get(block.kind, "")
    return start + (f"**{escape(block.label)}:** " if block.label else "") + escape(block.text)
