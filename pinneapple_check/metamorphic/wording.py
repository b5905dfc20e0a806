"""A counterexample in words and in text to paste."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.callables.categories import Categories, decoded, with_names
from pinneapple_check.callables.columns import Array, Columns
from pinneapple_check.metamorphic.claims import SearchClaim, TrialBatch

if TYPE_CHECKING:
    from pinneapple_check.metamorphic.extent import Extent

LARGEST_FIELD = 128 * 128
"""A larger field is given by its shape and range. Its `examples` entry still builds it exactly."""
LONGEST_LITERAL = 24


def counterexample(claim: SearchClaim, batch: TrialBatch) -> dict[str, dict[str, Any]]:
    """The first side in full, what differs on each other side, and all the answers."""
    sides = [with_names(side, claim.domain.categories) for side in batch.sides]
    source, found = sides[0], {}
    for name, side in zip(claim.side_names, sides, strict=False):
        changed = [key for key in side if side is source or side[key].tobytes() != source[key].tobytes()]
        found[name] = {key: entry(side[key][0]) for key in changed}
    for name, answer in zip(claim.answer_names, batch.answers, strict=False):
        found[name] = {key: entry(values[0]) for key, values in answer.items()}
    return found


def entry(value: Array) -> Any:
    if value.size <= LARGEST_FIELD:
        return value.tolist()
    return {"shape": list(value.shape), "min": float(value.min()), "max": float(value.max())}


def literal(value: Any) -> str:
    """A number or a nested list, exactly, as both TOML and Python read it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return json.dumps(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)


def toml(value: Any) -> str:
    """A value on one line of TOML."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{toml_key(key)} = {toml(item)}' for key, item in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else literal(value)


def loading(source: Any, name: str, keys: Mapping[str, Any]) -> str:
    """Python that loads a path, a table with a `command`, or a function that is in scope."""
    path = json.dumps(source) if isinstance(source, str | dict) else getattr(source, "__name__", name)
    options = "".join(f", {key}={json.dumps(value, default=str)}" for key, value in keys.items() if value)
    return f"load_model({path.replace('<lambda>', name)}{options})"


def preamble(sources: Mapping[str, Any], keys: Mapping[str, Any]) -> list[str]:
    """Python that defines each model by its name. Only `model` has a declared `call` and scaling."""
    shared = {key: keys.get(key) for key in ("inputs", "outputs")}
    return ["from pinneapple_check import load_model"] + [
        f"{name} = {loading(source, name, keys if name == 'model' else shared)}"
        for name, source in sources.items()
    ]


def replay(claim: SearchClaim, batch: TrialBatch) -> list[str]:
    """Python that makes the calls of a trial. Fields are read from the JSON report, if they fit in that."""
    if claim.domain.point_sets:
        return []
    calls = [with_names(call, claim.domain.categories) for call in claim.calls(batch)]
    sizes = [values[0].size for values in batch.sides[0].values()]
    if sum(sizes) <= LONGEST_LITERAL:
        lines, arguments = [f"x = {_table(calls[0])}"], ["x"]
        for call in calls[1:]:
            changed = {name: each for name, each in call.items() if not np.array_equal(each, calls[0][name])}
            arguments.append(f"x | {_table(changed)}")
    elif max(sizes) <= LARGEST_FIELD and claim.calls(batch) is batch.sides:
        lines = [
            "import json",
            'checks = json.load(open("report.json"))["checks"]  # written by --json report.json',
            f'found = next(c["counterexample"] for c in checks if c["subject"] == {json.dumps(claim.name)})',
            'side = lambda key: {name: [value] for name, value in (found["input"] | found[key]).items()}',
        ]
        arguments = [f'side("{name}")' for name in claim.side_names[: len(calls)]]
    else:
        return []
    shown = ", ".join(caller.replace("{0}", argument) for caller in claim.callers for argument in arguments)
    return [*lines, f"print({shown})"]


def _table(columns: Columns) -> str:
    pairs = (f"{json.dumps(name)}: {literal(values.tolist())}" for name, values in columns.items())
    return f"{{{', '.join(pairs)}}}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.6g}"


def _range_text(name: str, low: float, high: float, categories: Categories) -> str:
    if name in categories:
        return f"{name} = {' or '.join(decoded(np.arange(round(low), round(high) + 1), categories[name]))}"
    return f"{name} = {literal(low)}" if low == high else f"{name} from {literal(low)} to {literal(high)}"


def extent_note(extent: Extent, categories: Categories) -> str:
    ranges = [_range_text(name, low, high, categories) for name, (low, high) in extent.ranges.items()]
    if not ranges:
        return "breaks whatever the inputs" if extent.free else "breaks wherever any one input is moved"
    if len(ranges) == 1:
        return f"breaks for {ranges[0]}" + (
            ", whatever the others" if extent.free else ", with the rest as shown"
        )
    if len(ranges) > 6:
        ranges[5:] = [f"parts of {len(ranges) - 5} more inputs"]
    free = f", whatever {listed(extent.free)}" if extent.free else ""
    return f"breaks for {listed(ranges)}, each moved alone{free}"


def share_note(broken: int, total: int) -> str:
    if not broken:
        return f"none of {total:,} uniform samples breaks it"
    return f"{100 * broken / total:.3g} % of {total:,} uniform samples break it"
