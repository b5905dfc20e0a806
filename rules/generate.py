"""Write each rule's README.md, and the table in docs/rules.md, from the rules' docstrings."""

from pathlib import Path

from pinneapple_check.rules import RULES, manual

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "<!-- Made by `make rules` from the docstrings in pinneapple_check/rules. -->\n"
EXAMPLE = """
## Example

In this folder, `pinneapple check --config good.toml` is quiet, and `--config bad.toml` reports {id}:

```toml
{bad}```

Measured rates of false alarms and of detection are in [the accuracy table](../../docs/accuracy.md#rates).
"""
INTRODUCTION = """# Rules

`pinneapple check --explain PC303` prints a rule's page, and each id below links to a runnable example. All
measures are relative. A failed *critical* rule rejects its target. [Accuracy](accuracy.md) has the measured
rates of false alarms and of detection.

| Rule | Severity and default | Detects | Assumes | Cannot see | Method |
|---|---|---|---|---|---|
"""


def readme(rule):
    bad = (ROOT / "rules" / rule.id / "bad.toml").read_text(encoding="utf-8")
    return NOTICE + manual.page(rule) + EXAMPLE.format(id=rule.id, bad=bad)


def row(rule):
    severity = rule.severity + (", critical" if rule.weight > 1 else "")
    cells = [
        f"[{rule.id}](../rules/{rule.id}/README.md) {rule.name}",
        "; ".join(filter(None, [severity, manual.defaults(rule)])),
        *(rule.sections[title] for title in ("Detects", "Assumes", "Cannot see", "Method")),
    ]
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |\n"


def pages():
    yield ROOT / "docs" / "rules.md", NOTICE + INTRODUCTION + "".join(map(row, RULES.values()))
    for rule in RULES.values():
        yield ROOT / "rules" / rule.id / "README.md", readme(rule)


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
