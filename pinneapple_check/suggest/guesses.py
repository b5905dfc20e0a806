"""Relations that a model may obey, each as the keys that would declare it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.categories import decoded
from pinneapple_check.callables.columns import Array
from pinneapple_check.expressions import Name
from pinneapple_check.metamorphic.domain import Input
from pinneapple_check.metamorphic.wording import literal
from pinneapple_check.suggest.sketch import FirstLook, median
from pinneapple_check.units import BASE_UNITS, unit

MOST_MIRRORED = 6
"""Sign flips are tried together on up to this many inputs."""
_FAINT = 3e-3
_NO_ACCIDENT = 8
"""A symmetry is rarely close by chance, so it is searched at this many times the usual error."""


class Guess(NamedTuple):
    heading: str
    keys: dict[str, Any]
    yardstick: float
    """A change in the output that the relation's usual error must be far below, to be worth a search."""
    about: Sequence[str] = ()
    """It is dropped if the output ignores all these inputs."""
    implied_by: frozenset[str] = frozenset()
    """It is dropped if the guesses with all these names hold."""
    excused_by: str = ""
    """It is no near miss if the guess with this name holds, or if this is "always"."""
    expected: bool = False
    """Physics demands it, so any failure is worth showing."""


def guesses(sketch: FirstLook, units: Mapping[str, str]) -> Iterator[Guess]:
    for output in sketch.outputs:
        faint = [
            name for name in sketch.inputs if sketch.effect([name], output) < _FAINT * sketch.spread[output]
        ]
        yield from (_ignored(sketch, name, output) for name in faint)
        for family in (_monotonic, _linear, _power_laws, _groups, _mirrors, _swaps, _field_symmetries):
            yield from family(sketch, output)
        yield from _similarities(sketch, output, units)


def _guess(
    sketch: FirstLook, heading: str, name: str, output: str, about: Sequence[str], **keys: Any
) -> Guess:
    keys = {"name": f"{output}-{name}", **keys, "output": output}
    return Guess(heading, keys, sketch.effect(about, output), about)


def _text(name: str) -> str:
    return str(Name(name))


def _ignored(sketch: FirstLook, name: str, output: str) -> Guess:
    given, new = sketch.inputs[name], f"new_{re.sub(r'[^A-Za-z0-9]', '_', name)}"
    if given.samples is not None:
        keys: dict[str, Any] = {"inputs": {name: f"2*{_text(name)} + 1"}}
    else:
        values = (
            [given.low, given.high]
            if given.choices is None
            else {"choices": decoded(given.choices, given.categories).tolist()}
        )
        keys = {"inputs": {name: new}, "vary": {new: values}}
    guess = _guess(sketch, "ignored inputs", f"ignores-{name}", output, [name], kind="invariant", **keys)
    # An input with a small but steady effect is no near miss, but one with mostly none at all is.
    absent = guess.yardstick <= 1e-9 * sketch.spread[output]
    return guess._replace(yardstick=np.inf, about=(), expected=absent, excused_by="always")


def _monotonic(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for name, given in sketch.inputs.items():
        share = np.nan if given.shape or given.categories else sketch.rising_share(name, output)
        if share >= 0.9 or share <= 0.1:
            verb, direction = ("rises", "increasing") if share > 0.5 else ("falls", "decreasing")
            keys = {"kind": "monotonic", "input": name, "direction": direction}
            yield _guess(sketch, "monotonic inputs", f"{verb}-with-{name}", output, [name], **keys)


def _linear(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for name in sketch.ranges():
        about = "linear and affine inputs"
        linear = _guess(
            sketch, about, f"linear-in-{name}", output, [name], kind="superposition", inputs=[name]
        )
        yield linear._replace(excused_by="always")
        affine = {**linear.keys, "name": f"{output}-affine-in-{name}", "affine": True}
        yield linear._replace(keys=affine, implied_by=frozenset([linear.keys["name"]]))


def _steady(values: Array) -> float:
    """The value that most samples are close to, or NaN."""
    middle = median(values)
    return middle if median(np.abs(values - middle)) < 0.02 * abs(middle) else np.nan


def _factor(ratios: Sequence[tuple[Input, float]]) -> float | None:
    """A plain c for which each input times c to its power stays in range for a good part of the samples."""
    for factor in (2.0, 1.5, 1.2, 1.1, 1.02):
        if all(
            given.low * given.high <= 0
            or factor ** (1.4 * abs(power)) <= max(given.high / given.low, given.low / given.high)
            for given, power in ratios
        ):
            return factor
    return None


def _scaled(name: str, factor: float, power: float) -> str:
    whole = float(power).is_integer()
    size = (
        literal(float(f"{factor ** abs(power):.12g}"))
        if whole
        else f"{literal(factor)}**{_exponent(abs(power))}"
    )
    return f"{size}*{_text(name)}" if power > 0 else f"{_text(name)}/{size}"


def _exponent(power: float) -> str:
    return literal(power) if round(power, 3) == power else f"({Fraction(power).limit_denominator(12)})"


def _power_laws(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for name, given in sketch.ranges().items():
        measured = _steady(sketch.exponents(name, output))
        if not abs(measured) > 0.02 or (factor := _factor([(given, 1)])) is None:
            continue
        fraction = float(Fraction(measured).limit_denominator(7))
        power = fraction if abs(fraction - measured) < 0.004 else round(measured, 3)
        keys = {
            "inputs": {name: _scaled(name, factor, 1)},
            "outputs": {output: _scaled(output, factor, power)},
        }
        guess = _guess(sketch, "power laws", f"power-of-{name}", output, [name], kind="symmetric", **keys)
        if power == 1:
            guess = guess._replace(implied_by=frozenset([f"{output}-linear-in-{name}"]))
        yield guess._replace(excused_by=f"{output}-affine-in-{name}")


def _groups(sketch: FirstLook, output: str) -> Iterator[Guess]:
    """Two inputs that act only through a product of powers, such as q L**2."""
    for (first, one), (second, other) in combinations(sketch.ranges().items(), 2):
        ratio = _steady(sketch.exponents(second, output) / sketch.exponents(first, output))
        if (
            not 0.1 < abs(ratio) < 10
            or abs((fraction := Fraction(ratio).limit_denominator(4)) / ratio - 1) > 0.03
        ):
            continue
        up, down = abs(fraction.numerator), -int(np.sign(ratio)) * fraction.denominator
        if (factor := _factor([(one, up), (other, down)])) is None:
            continue
        powers = [name + (str(abs(p)) if abs(p) > 1 else "") for name, p in ((first, down), (second, up))]
        inputs = {first: _scaled(first, factor, up), second: _scaled(second, factor, down)}
        name = f"same-{powers[0]}-{'' if ratio > 0 else 'over-'}{powers[1]}"
        guess = _guess(
            sketch, "groups of inputs", name, output, [first, second], kind="invariant", inputs=inputs
        )
        yield guess._replace(implied_by=frozenset(f"{output}-power-of-{each}" for each in (first, second)))


def _even_and_odd(
    sketch: FirstLook, heading: str, name: str, output: str, inputs: dict[str, str]
) -> Iterator[Guess]:
    forms: dict[str, dict[str, Any]] = {"even": {"kind": "invariant", "inputs": inputs}}
    if np.nanmin(sketch.answer[output]) < 0 < np.nanmax(sketch.answer[output]):
        forms["odd"] = {"kind": "symmetric", "inputs": inputs, "outputs": {output: f"-{_text(output)}"}}
    effect = float(np.prod([sketch.effect([each], output) for each in inputs]) ** (1 / len(inputs)))
    for parity, keys in forms.items():
        guess = _guess(sketch, heading, f"{parity}-{name}", output, list(inputs), **keys)
        yield guess._replace(yardstick=_NO_ACCIDENT * effect)


def _mirrors(sketch: FirstLook, output: str) -> Iterator[Guess]:
    active = {name: given for name, given in sketch.inputs.items() if sketch.effect([name], output) > 0}
    signed = [name for name, given in active.items() if given.low < 0 < given.high][:MOST_MIRRORED]
    for names in (some for count in range(1, len(signed) + 1) for some in combinations(signed, count)):
        inputs = {name: f"-{_text(name)}" for name in names}
        singly = frozenset(f"{output}-even-in-{name}" for name in names if len(names) > 1)
        for guess in _even_and_odd(sketch, "mirror symmetries", f"in-{'-'.join(names)}", output, inputs):
            yield guess._replace(implied_by=singly)
    for name, given in active.items():
        if name not in signed and not (given.log or given.shape or given.categories):
            inputs = {name: f"{literal(float(f'{given.low + given.high:.12g}'))} - {_text(name)}"}
            yield from _even_and_odd(sketch, "mirror symmetries", f"about-mid-{name}", output, inputs)


def _swaps(sketch: FirstLook, output: str) -> Iterator[Guess]:
    """Two inputs of much the same range, and all such whose names end alike, as L1, L2 and a1, a2 do."""
    swaps: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for (first, one), (second, other) in combinations(sketch.inputs.items(), 2):
        lows, highs = sorted([one.low, other.low]), sorted([one.high, other.high])
        alike = one.shape == other.shape and one.categories == other.categories
        if alike and highs[0] - lows[1] > (highs[1] - lows[0]) / 2:
            swaps[first, second] = [(first, second)]
            stem = next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), 0)
            if stem:
                swaps.setdefault(("endings", first[stem:], second[stem:]), []).append((first, second))
    for pairs in dict.fromkeys(map(tuple, swaps.values())):
        inputs = {a: _text(b) for pair in pairs for a, b in (pair, pair[::-1])}
        name = f"swapping-{'-'.join(pairs[0])}" + "-and-alike" * (len(pairs) > 1)
        yield from _even_and_odd(sketch, "swap symmetries", name, output, inputs)


def _field_symmetries(sketch: FirstLook, output: str) -> Iterator[Guess]:
    for shape in dict.fromkeys(given.shape for given in sketch.inputs.values() if given.shape):
        names = [name for name, given in sketch.inputs.items() if given.shape == shape]
        moves = {f"flip-{axis}": f"flip({{}}, {axis})" for axis in range(len(shape))}
        if len(shape) > 1 and shape[0] == shape[1]:
            moves["quarter-turn"] = "rot90({}, 1)"
        for label, move in moves.items():
            keys: dict[str, Any] = {
                "kind": "invariant",
                "inputs": {name: move.format(_text(name)) for name in names},
            }
            if sketch.answer[output].ndim == len(shape) + 1:
                keys |= {"kind": "symmetric", "outputs": {output: move.format(_text(output))}}
            guess = _guess(
                sketch, "symmetries of fields", f"{label}-{'-'.join(names)}", output, names, **keys
            )
            yield guess._replace(yardstick=_NO_ACCIDENT * guess.yardstick)


def _similarities(sketch: FirstLook, output: str, units: Mapping[str, str]) -> Iterator[Guess]:
    """Scaling one base unit keeps every dimensionless group of the inputs, and so the output's group too."""
    from pinneapple_check.verification import dimensional_analysis

    names = list(sketch.domain.inputs)
    if any(name not in units or unit(units[name]).offset for name in (output, *names)):
        return
    groups = dimensional_analysis({name: units[name] for name in (output, *names)}).groups
    group = next((str(each) for each in groups if output in each.powers), None)
    for index, base in enumerate(BASE_UNITS):
        powers = {name: power for name in names if (power := unit(units[name]).powers[index])}
        if not powers or not powers.keys() <= sketch.ranges().keys():
            continue
        if (factor := _factor([(sketch.inputs[name], power) for name, power in powers.items()])) is not None:
            inputs = {name: _scaled(name, factor, power) for name, power in powers.items()}
            keys = {"name": f"{output}-similar-in-{base[1:-1]}", "kind": "similarity", "inputs": inputs}
            if group is not None:
                yield Guess(
                    "similarity, from the units", keys | {"dimensionless": group}, np.inf, expected=True
                )
    keys = {"name": f"{output}-in-any-units", "kind": "dimensional", "output": output}
    yield Guess("similarity, from the units", keys, np.inf, expected=True)
