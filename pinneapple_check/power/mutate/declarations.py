"""Pieces of advice that several kinds of target share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from pinneapple_check.fields.result import Extremes
from pinneapple_check.metamorphic.wording import literal, toml_key
from pinneapple_check.power.mutate.records import Advice


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def inline(table: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{toml_key(key)} = {value}" for key, value in table.items()) + " }"


def bounds(name: str, seen: Extremes, kinds: tuple[str, ...] = ()) -> Iterator[Advice]:
    """Round limits around what was seen, which keep its sign. The second pair is the wider."""
    if not (math.isfinite(seen.low) and seen.scale):
        return
    for margin in (0.05 * seen.scale, seen.scale):
        step = 10.0 ** math.floor(math.log10(margin))
        low, high = (
            step * math.floor((seen.low - margin) / step),
            step * math.ceil((seen.high + margin) / step),
        )
        ends = [max(low, 0) if seen.low >= 0 else low, min(high, 0) if seen.high <= 0 else high]
        toml = f"bounds = {inline({name: literal([rounded(end, 9) for end in ends])})}"
        yield Advice(
            toml, "these limits lie around the present values: put in those of the physics", ("PC401",), kinds
        )
