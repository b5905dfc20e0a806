"""The levels of a quantile model, from its file or from the names of its outputs."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence

_NAMED = re.compile(r"(?i)(?:.*[_ ])?[qp]_?(?:(\d\d)|(0\.\d+))")


def quantile_outputs(stored: bytes, outputs: Sequence[str], name: str) -> dict[float, str]:
    """The output for each level of `name`, in the model's order. It is empty for any other model."""
    if len(found := list(filter(None, map(_NAMED.fullmatch, outputs)))) > 1:
        levels = {int(each[1]) / 100 if each[1] else float(each[2]): each[0] for each in found}
        return levels if len(levels) == len(outputs) and min(levels) > 0 else {}
    return {level: f"{name}_q{100 * level:g}".replace(".", "_") for level in _levels(stored) if 0 < level < 1}


def _levels(stored: bytes) -> list[float]:
    """As XGBoost, LightGBM and scikit-learn keep the parameter of their loss, in a pickle too."""
    if b"reg:quantileerror" in stored and (
        found := re.search(rb"(?s)quantile_alpha.{1,12}?([\[(][-\dEe., ]+)", stored)
    ):
        return [round(float(each), 6) for each in re.findall(rb"\d*\.?\d+(?:[Ee]-?\d+)?", found[1])]
    if b"\nobjective=quantile" in stored and (found := re.search(rb"\[alpha: (0\.\d+)\]", stored)):
        return [float(found[1])]
    is_pinball = re.search(rb"QuantileRegressor|PinballLoss", stored)
    if is_pinball and (found := re.search(rb"(?s)(?:CyPinballLoss|quantile).{0,24}?G(\?.{7})", stored)):
        return list(struct.unpack(">d", found[1]))
    return []
