"""A counterexample as a small table, which every format draws in its own way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pinneapple_check.records import plain

DIGITS = 6
LONGEST_VECTOR = 4


class Row(NamedTuple):
    name: str
    cells: Sequence[str]
    """One for each call of the model; empty where an input is as in the first."""
    is_output: bool


class SampleTable(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Row]

    def lines(self) -> list[str]:
        """In columns of plain text, with an arrow before each output."""
        grid = [["", *self.headings]]
        grid += [[f"{'->' if row.is_output else '  '} {row.name}", *row.cells] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in grid]


def tabulate(counterexample: Mapping[str, Any]) -> SampleTable:
    """A column for each call of the model: `input` gave `output`, and any other `x` gave `x_output`."""
    parts = {
        key: value if isinstance(value, dict) else {key: value}
        for key, value in plain(counterexample).items()
        if value is not None
    }
    inputs: dict[str, dict[str, Any]] = {}
    outputs: dict[str, dict[str, Any]] = {}
    for key, values in parts.items():
        if key.endswith("output"):
            outputs[key.removesuffix("output").rstrip("_") or "input"] = values
        else:
            inputs[key] = values
    calls = list(dict.fromkeys([*inputs, *outputs]))
    rows = []
    for side in (inputs, outputs):
        for name in dict.fromkeys(name for values in side.values() for name in values):
            given = {call: side[call][name] for call in calls if name in side.get(call, ())}
            cells = dict(zip(given, _told_apart(list(given.values())), strict=True))
            rows.append(Row(name, [cells.get(call, "") for call in calls], side is outputs))
    return SampleTable(["sample" if call == "input" else call.replace("_", "-") for call in calls], rows)


def _told_apart(values: Sequence[Any]) -> list[str]:
    """With as many digits as it takes for numbers that differ to look different."""
    numbers = {value for value in values if isinstance(value, float)}
    digits = next(n for n in range(DIGITS, 18) if len({f"{each:.{n}g}" for each in numbers}) == len(numbers))
    texts = [show(value, digits) for value in values]
    return [
        "changed, with the same range" if text == texts[0] and value != values[0] else text
        for value, text in zip(values, texts, strict=True)
    ]


def show(value: Any, digits: int = DIGITS) -> str:
    """A value of the JSON report in a few characters: a field by its shape and range."""
    if value is None:
        return "not finite"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, dict):
        return ", ".join(f"{key} = {show(item, digits)}" for key, item in value.items())
    if not isinstance(value, list):
        return str(value)
    entries = list(_entries(value))
    numbers = [entry for entry in entries if isinstance(entry, int | float)]
    if len(entries) <= LONGEST_VECTOR or not numbers:
        more = ", ..." if len(value) > LONGEST_VECTOR else ""
        return f"[{', '.join(show(item, digits) for item in value[:LONGEST_VECTOR])}{more}]"
    shape = []
    while isinstance(value, list) and value:
        shape.append(str(len(value)))
        value = value[0]
    others = f", {len(entries) - len(numbers)} not finite" if len(numbers) < len(entries) else ""
    return f"{'x'.join(shape)} values, {min(numbers):.4g} to {max(numbers):.4g}{others}"


def _entries(value: list[Any]) -> Iterator[Any]:
    for item in value:
        if isinstance(item, list):
            yield from _entries(item)
        else:
            yield item
