"""From what the calculus measured to a `Check` that says where, which term and what would fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pinneapple_check.errors import Reason
from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.numerics.estimate.measures import thinned
from pinneapple_check.numerics.interface import Array, Measure, SolutionError
from pinneapple_check.numerics.terms import Equation
from pinneapple_check.records import RESOLVED, Check, Curve, Figure, Mark, Points, Status, judge, number


def place_text(place: Mapping[str, float]) -> str:
    """Coordinates first, in their usual order, and then time and other inputs."""
    names = sorted(place, key=lambda name: ("x", "y", "z", "t", name).index(name))
    return ", ".join(f"{name} = {place[name] + 0.0:.4g}" for name in names)


def at(place: Mapping[str, float]) -> str:
    return f" at {place_text(place)}" if place else ""


def with_caveat(check: Check, caveat: str | None) -> Check:
    """A failure of the steady equation proves nothing of data that may not be steady."""
    if caveat is None or not check.is_finding:
        return check
    message = (
        f"{check.message.partition(', over')[0].partition(';')[0]} if the result is steady, but {caveat}"
    )
    return replace(
        check, status=Status.NOT_RUN, reason=Reason.MISSING_DATA, message=message, figure=None, notes=()
    )


def measured(
    what: str, measure: Measure, equation: Equation, tolerance: float, axes: Sequence[str], **details: Any
) -> Check:
    """The check of a residual or a balance."""
    fits = dict(_fits(equation, measure.fits))
    is_local = measure.map is not None or bool(measure.worst.keys() - {"t"})
    parts = [f"worst{at(measure.worst)}"] if measure.worst else []
    if is_local and (excess := _excess(measure.terms)):
        parts[-1:] = [f"{parts[-1] if parts else 'worst'}, where {excess} is out of balance"]
    if fits:
        parts.append("fits " + ", or ".join(fits.values()))
    evidence = {"worst": measure.worst, "terms": measure.terms, "method": measure.method}
    details["location"] = measure.location or details.get("location")
    check = judge(
        what,
        measure.value,
        tolerance,
        noise=measure.uncertainty,
        detail="; ".join(parts),
        resolved=measure.resolved,
        remedy=measure.remedy,
        evidence={**evidence, "fits": {name: measure.fits[name] for name in fits}},
        **details,
    )
    if not check.is_finding:
        return check
    notes = [_shares(measure.terms, "terms there" if is_local else "totals"), *measure.notes]
    if measure.method:
        notes.append(f"measured {measure.method}")
    figure = measure.map and map_figure(what, "residual / size of the terms", axes, *measure.map)
    extent = {"net": measure.value * measure.size}
    return replace(check, notes=[note for note in notes if note], figure=figure, extent=extent)


def distant(
    error: SolutionError, equation: Equation, tolerance: float, axes: Sequence[str], unit: str | None
) -> Check:
    """The check of a field's distance from the solution, in the field's own unit."""
    fields = list(dict.fromkeys(each.field for each in error.variables))
    name = fields[0] if len(fields) == 1 else f"({', '.join(fields)})"
    size, fits = error.value * error.scale, dict(_fits(equation, error.fits))
    evidence = {"worst": error.worst, "error": size, "scale": error.scale, "method": error.method}
    evidence |= {
        "fits": {each: error.fits[each] for each in fits},
        "discretisation_error": error.discretisation_error,
        "holds_stored": error.holds_stored,
    }
    check = judge(
        f"the error of {name}",
        error.value,
        tolerance,
        noise=error.uncertainty,
        resolved=RESOLVED,
        remedy=error.remedy,
        evidence=evidence,
    )
    unit = "" if unit in (None, "", "1", "-") else " K" if unit in ("degC", "°C") else f" {unit}"
    whole = "its range" if len(error.variables) == 1 else "its largest magnitude"
    amount = f"{number(size)}{unit} ({_percent(error.value)} of {whole})"
    if check.is_finding:
        cause = ", or ".join(text.partition(", not")[0] for text in fits.values())
        place = f",{at(error.worst)}" if error.worst else ""
        message = f"{name} is up to {amount} from the solution{place}" + (
            cause and f"; {cause} would explain it"
        )
        label = ("found - solution" if len(error.variables) == 1 else "distance") + (unit and f" in{unit}")
        figure = error.map and map_figure(f"the error of {name}", label, axes, *error.map)
        notes = [f"the limit is {_percent(tolerance)}; solved {error.method}"]
        cure = "Correct that value in the declaration, or in the run." * bool(cause)
        return replace(check, message=message, notes=notes, cure=cure, figure=figure, extent={"error": size})
    if check.passed and error.value <= tolerance:
        held = " that has its own boundary values" * error.holds_stored
        check = replace(check, message=f"{name} is within {amount} of the solution{held}")
    if check.passed and (mesh := error.discretisation_error) is not None:
        return replace(
            check, message=f"{check.message}; the mesh's discretisation error is about {_percent(mesh)}"
        )
    return check


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g} %"


def _excess(terms: Mapping[str, float]) -> str | None:
    """The largest term on the side that outweighs the other."""
    side = np.sign(sum(terms.values()))
    return max(terms, key=lambda label: side * terms[label]) if terms and side else None


def _shares(terms: Mapping[str, float], title: str) -> str:
    size = sum(map(abs, terms.values()))
    if not size:
        return ""
    largest = sorted(terms, key=lambda label: -abs(terms[label]))[:8]
    shares = ", ".join(f"{label} {100 * terms[label] / size + 0.0:+.0f} %" for label in largest)
    return f"{title}, which should add up to zero: {shares}"


def _fits(equation: Equation, factors: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    diffusive = {
        name for term in equation.terms if term.kind in ("diffusion", "stress") for name in term.powers
    }
    for name, factor in factors.items():
        if factor < 0 and name in diffusive and abs(factor + 1) > 0.1:  # nor a slip of the sign
            continue
        declared, shown = (
            equation.parameters[name],
            name.replace("rho_cp", "rho-cp").replace("body_", "body-"),
        )
        if (numbers := _numbers(declared)) is None:
            yield name, f"{number(factor)} times the declared {shown}"
        else:
            yield name, f"{shown} = {_listed([factor * each for each in numbers])}, not {_listed(numbers)}"


def _numbers(value: Expression) -> list[float] | None:
    parts = value.arguments if isinstance(value, Call) and value.function == "vector" else (value,)
    numbers = [part.value for part in parts if isinstance(part, Number)]
    return numbers if len(numbers) == len(parts) else None


def _listed(numbers: Sequence[float]) -> str:
    text = ", ".join(number(each + 0.0) for each in numbers)
    return f"[{text}]" if len(numbers) > 1 else text


def rounded(values: Any) -> list[float]:
    """To the four digits that a figure needs."""
    return [float(f"{value:.4g}") for value in np.ravel(values).tolist()]


def map_figure(title: str, label: str, axes: Sequence[str], places: Array, values: Array) -> Figure | None:
    """Values over the two axes along which the places spread most, with the largest one marked."""
    known = np.isfinite(values)
    places, values = places[known, : len(axes)], values[known]
    if len(values) < 2 or not axes:
        return None
    worst = int(np.argmax(np.abs(values)))
    shown = thinned(len(values), worst)
    extents = np.ptp(places, axis=0)
    wide = sorted((i for i in np.argsort(-extents)[:2] if extents[i] > 0), key=lambda i: axes[i])
    if not wide:
        return None
    x = places[:, wide[0]]
    if len(wide) == 1:
        shown = shown[np.argsort(x[shown])]
        curve = Curve(label, rounded(x[shown]), rounded(values[shown]))
        mark = Mark("worst", float(x[worst]), float(values[worst]))
        return Figure(title, axes[wide[0]], label, curves=[curve], marks=[mark])
    y = places[:, wide[1]]
    shown = shown[np.argsort(np.abs(values[shown]))]  # in a projection, the largest are drawn last
    points = Points(label, rounded(x[shown]), rounded(y[shown]), rounded(values[shown]))
    mark = Mark("worst", float(x[worst]), float(y[worst]))
    return Figure(title, axes[wide[0]], axes[wide[1]], points=points, marks=[mark])
