"""Pieces of advice that several kinds of target share."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from pinneapple_check.fields.result import Extremes
from pinneapple_check.metamorphic.space import rounded
from pinneapple_check.mutate.records import Advice


def bounds(name: str, seen: Extremes, kinds: tuple[str, ...] = ()) -> Iterator[Advice]:
    """Round limits around what was seen, which keep its sign. The second pair is the wider."""
    if not (math.isfinite(seen.low) and seen.scale):
        return
    for margin in (0.05 * seen.scale, seen.scale):
        step = 10.0 ** math.floor(math.log10(margin))
        low = step * math.floor((seen.low - margin) / step)
        high = step * math.ceil((seen.high + margin) / step)
        ends = np.array(
            [max(low, 0) if seen.low >= 0 else low, min(high, 0) if seen.high <= 0 else high], float
        )
        remark = "these limits lie around the present values: put in those of the physics"
        yield Advice("bounds", {name: rounded(ends, 9).tolist()}, remark, ("PC401",), kinds)
