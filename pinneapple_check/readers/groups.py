"""Arrays in groups: one group for each time or sample, or groups that only sort the arrays."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from pinneapple_check.files import natural_order
from pinneapple_check.readers.variables import Variable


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


def shortened(variables: Sequence[Variable]) -> list[Variable]:
    """Each array under the last part of its path, unless another ends in the same."""
    names = [each.name.rpartition("/")[2] for each in variables]
    counts = Counter(names)
    return [
        each._replace(name=name) if counts[name] == 1 else each
        for each, name in zip(variables, names, strict=True)
    ]
