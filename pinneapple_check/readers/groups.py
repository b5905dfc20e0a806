"""Arrays in groups: one group for each time or sample, or groups that only sort the arrays."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from pinneapple_check.files import natural_order
from pinneapple_check.readers.variables import Variable

_PART = re.compile("^({0})(?:ing|id|idation)?[/_]|_({0})(?:ing|id|idation)?$".format("train|test|val"), re.I)


def split_groups(variables: Sequence[Variable]) -> tuple[list[Variable], dict[str, list[Variable]]]:
    """The arrays that all share, and those of each numbered group, such as `step_12`, in order."""
    groups: dict[str, list[Variable]] = {}
    shared = []
    for variable in variables:
        found = re.fullmatch(r"((?:[^/\d]*/)*[^/]*\d[^/]*)/(.+)", variable.name)
        if found:
            groups.setdefault(found[1], []).append(variable._replace(name=found[2]))
        else:
            shared.append(variable)
    if len({re.sub(r"\d[\d.e+-]*", "", name) for name in groups}) != 1 or len(groups) < 2:
        return list(variables), {}
    return shared, {name: groups[name] for name in sorted(groups, key=natural_order)}


def split_parts(variables: Sequence[Variable]) -> dict[str, list[Variable]]:
    """The arrays of each part, "train" first, where one file holds `train/a` and `test/a`, or `a_train`."""
    parts: dict[str, list[Variable]] = {"train": [], "test": []}
    shared = []
    for variable in variables:
        if found := _PART.search(variable.name):
            name = variable.name.replace(found[0], "", 1)
            parts.setdefault((found[1] or found[2]).lower(), []).append(variable._replace(name=name))
        else:
            shared.append(variable)
    return {part: [*own, *shared] for part, own in parts.items()} if all(parts.values()) else {}


def shortened(variables: Sequence[Variable]) -> list[Variable]:
    """Each array under the last part of its path, unless another ends in the same."""
    names = [each.name.rpartition("/")[2] for each in variables]
    counts = Counter(names)
    return [
        each._replace(name=name) if counts[name] == 1 else each
        for each, name in zip(variables, names, strict=True)
    ]
