"""Guesses at what answers are: signed, continuous, periodic, conserved, or the slope of another."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import numpy as np

from pinneapple_check.expressions import Name
from pinneapple_check.suggest.guesses import Guess
from pinneapple_check.suggest.sketch import FirstLook

_MOST_DERIVATIVES = 60


def structure_guesses(sketch: FirstLook) -> Iterator[Guess]:
    for output in sketch.outputs:
        for family in (_sign, _continuity, _shifts, _totals):
            yield from family(sketch, output)
    yield from _point_sets(sketch)
    yield from list(_derivatives(sketch))[:_MOST_DERIVATIVES]


def _sign(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for word, side, sign in (("negative", ">=", 1), ("positive", "<=", -1)):
        if np.mean(sign * sketch.answer[output] >= 0) >= 0.95:
            keys = {
                "name": f"{output}-never-{word}",
                "kind": "holds",
                "condition": f"{Name(output)} {side} 0",
            }
            yield Guess("signs", keys, np.inf)


def _continuity(sketch: FirstLook, output: str) -> Iterator[Guess]:
    """A model of steps, such as a tree, is not meant to be continuous."""
    for name, given in sketch.ranges().items():
        if not given.shape and np.mean(np.nan_to_num(sketch.exponents(name, output), nan=1.0) != 0) > 0.9:
            keys = {
                "name": f"{output}-continuous-in-{name}",
                "kind": "continuous",
                "input": name,
                "output": output,
            }
            yield Guess("continuity", keys, np.inf, [name], frozenset([f"{output}-affine-in-{name}"]))


def _is_points(shape: tuple[int, ...]) -> bool:
    return shape[1:] in ((2,), (3,))


def _shifts(sketch: FirstLook, output: str) -> Iterator[Guess]:
    heading, text = "periodic shifts", str(Name(output))
    for name, given in sketch.ranges().items():
        for label, period in {"2*pi": 2 * np.pi, "360": 360.0}.items():
            if not given.shape and 1.1 * period < given.high - given.low < 100 * period:
                keys: dict[str, Any] = {"kind": "invariant", "inputs": {name: f"{Name(name)} + {label}"}}
                keys = {"name": f"{output}-periodic-in-{name}", **keys, "output": output}
                yield Guess(heading, keys, sketch.effect([name], output), [name])
    for shape in dict.fromkeys(given.shape for given in sketch.inputs.values() if given.shape):
        names = [name for name, given in sketch.inputs.items() if given.shape == shape]
        for axis in range(0 if _is_points(shape) else len(shape)):
            move = f"roll({{}}, {max(1, shape[axis] // 3)}, {axis})"
            keys = {"kind": "invariant", "inputs": {name: move.format(Name(name)) for name in names}}
            if sketch.answer[output].shape[1:] == shape:
                keys |= {"kind": "symmetric", "outputs": {output: move.format(text)}}
            keys = {"name": f"{output}-shift-{axis}-{'-'.join(names)}", **keys, "output": output}
            yield Guess(heading, keys, sketch.effect(names, output), names)


def _totals(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for name, given in sketch.inputs.items():
        if given.shape and sketch.answer[output].shape[1:] == given.shape and not _is_points(given.shape):
            sides = [f"mean({Name(output)})", f"mean({Name(name)})"]
            scale = float(f"{np.std(sketch.samples[name]):.2g}")
            keys = {
                "name": f"{output}-keeps-total-of-{name}",
                "kind": "holds",
                "equal": sides,
                "scale": scale,
            }
            yield Guess("kept totals", keys, scale)


def _point_sets(sketch: FirstLook) -> Iterator[Guess]:
    columns = {**sketch.samples, **sketch.answer}
    for name, given in sketch.inputs.items():
        if _is_points(given.shape) and sketch.outputs:
            effect = max(sketch.effect([name], output) for output in sketch.outputs)
            vectors = [each for each in sketch.answer if columns[each].shape[1:][-1:] == given.shape[-1:]]
            keys = {"name": f"rigid-motion-of-{name}", "kind": "rigid-motion", "points": [name]}
            yield Guess("point sets", keys | {"vectors": vectors} if vectors else keys, effect)
            together = [each for each, values in columns.items() if values.shape[1:2] == given.shape[:1]]
            yield Guess(
                "point sets", {"name": f"order-of-{name}", "kind": "reorder", "together": together}, effect
            )


def _derivatives(sketch: FirstLook) -> Iterator[Guess]:
    for (of, other), (by, given) in product(permutations(sketch.outputs, 2), sketch.ranges().items()):
        first, second = (sketch.answer[each].shape[1:] for each in (of, other))
        if (first, second) == ((), given.shape) or (not given.shape and first == second):
            size = float(np.sqrt(np.nanmean(sketch.answer[other] ** 2) * given.size))
            for word, sign in (("", ""), ("minus-", "-")):
                keys = {"kind": "derivative", "of": str(Name(of)), "by": by, "equals": f"{sign}{Name(other)}"}
                yield Guess("derivatives", {"name": f"{other}-is-{word}d{of}-by-{by}", **keys}, size)
