"""PC501 to PC503: the units of stored fields, and the magnitudes that go with them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import DeclarationError, PinneappleError
from pinneapple_check.records import Check, Status, not_run, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import bound_problem, solver_of, structures
from pinneapple_check.rules.values import readable_surveys
from pinneapple_check.units import unit

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget

_SLOW = 200.0
"""In m/s."""
_SMALL_STRAIN = 0.05
"""The linear theory errs by about the strain, and no metal stays elastic this far."""
_GROWTH = 1e10
"""Over a series, and to above this, a field has blown up."""


def _role_units(target: ResultTarget) -> Mapping[str, str]:
    """What stops the physics from being posed is reported by its own rules."""
    try:
        return (
            bound_problem(target).problem.role_units() if target.spec.physics or target.spec.equation else {}
        )
    except PinneappleError:
        return {}


@rule("PC501", "unit-mismatch", on=["result"], claim=claims.RIGHT_UNITS)
def unit_mismatch(target: ResultTarget) -> Iterator[Check]:
    """A field's unit differs from the declared one.

    Detects: A file that states another unit than `units` does, such as degC for K or a kinematic pressure for
    Pa, and a field whose unit has the wrong dimension for its role in `physics`.

    Assumes: The file's label is true of its values. Spellings of one unit are equal: `N/m2` is `Pa`.

    Cannot see: A file that states no unit, or the wrong one. PC402 and PC503 may then see the values.

    Method: Both units are reduced to a factor, an offset and powers of the SI base units.

    Fix: Declare the unit that the file has, and convert the bare numbers in `bc`, `ic` and `bounds` to it. Or
    export the field in the declared unit.
    """
    from pinneapple_check.fields.limits import known_unit

    expected, mismatched = _role_units(target), set()
    for declared, text in target.spec.units.items():
        key = ("units", declared)
        try:
            name = declared if declared in ("t", "x", "y", "z") else target.stored_name(declared, key)
        except DeclarationError as error:
            if declared not in {*target.spec.parameters, *target.spec.roles}:
                yield fault(target, error)
            continue
        if not (stored := target.stored_unit(name)):
            continue
        details: dict[str, Any] = {"subject": name, "location": target.locate(*key)}
        if (own := known_unit(stored)) is None and stored != text:
            yield not_run(
                f"the file gives {name} in '{stored}', which is no known unit: correct it", **details
            )
            continue
        pairs = zip(own[:2], unit(text)[:2], strict=True) if own else ()
        same = all(math.isclose(*pair) for pair in pairs) and (not own or own.powers == unit(text).powers)
        mismatched |= set() if same else {name}
        yield verdict(
            same,
            f"{name} is stored in {stored}, " + ("as declared" if same else f"but {text} is declared"),
            **details,
        )
    for name, needed in expected.items():
        own = target.unit_of(name)
        if (
            needed
            and own
            and any(own.powers)
            and own.powers != unit(needed).powers
            and name not in mismatched
        ):
            message = (
                f"{name} is in {target.unit_text(name)}, but {target.spec.physics} needs a unit like {needed}"
            )
            yield verdict(False, message, subject=name, location=target.locate("units", name))


@rule(
    "PC502",
    "missing-unit",
    on=["result"],
    severity="warning",
    scored=False,
    claim=claims.RIGHT_UNITS,
    names_cure=True,
)
def missing_unit(target: ResultTarget) -> Iterator[Check]:
    """A field that a physics check uses has no unit.

    Detects: A field of `physics` or `equation` for which neither the file nor `units` gives a unit. Its
    values are then taken to be in SI. This warning does not count in the score.

    Assumes: Nothing about the values.

    Cannot see: A unit that is given and wrong.

    Method: The fields of the equations are looked up in the file and in `units`.

    Fix: Name the solver's system, as in `units = "mm-N-s"`. Or add the field to `units`, with `"1"` if it is
    dimensionless; bare parameters are then in SI.
    """
    used = _role_units(target)
    if used and target.spec.unit_system:
        yield verdict(True, f"{', '.join(used)} is in {target.spec.unit_system}", subject=", ".join(used))
    elif bare := {name: needed or "1" for name, needed in used.items() if not target.unit_text(name)}:
        example = ", ".join(f'{name} = "{needed}"' for name, needed in bare.items())
        cure = f'declare units = {{ {example} }}, or a system for all numbers, as in units = "mm-N-s"'
        message = f"no unit is known for {', '.join(bare)}, so SI is assumed: {cure}"
        yield verdict(False, message, subject=", ".join(bare), location=target.locate("units"))
    elif used:
        yield verdict(True, f"a unit is known for {', '.join(used)}", subject=", ".join(used))


@rule("PC503", "implausible-magnitude", on=["result"], per_sample=True, claim=claims.RIGHT_UNITS)
def implausible_magnitude(target: ResultTarget) -> Iterator[Check]:
    """A field is too large, or too small, to be true.

    Detects: A blow-up that is still finite, an undeclared fill value, and a unit that is far off. The limits
    are 1e5 m/s, 1e9 K, 1e13 Pa, 1e10 m2/s2, 1e6 kg/m3, 1e30 Pa s, 1e27 m2/s, 1e10 J/(kg K) and
    1e12 W/(m K), also for the outputs of a model, and 1e15 for a stored velocity, pressure, temperature or
    displacement with no unit. Any field is flagged that grows over a series by a factor of 1e10, to above
    1e10. A density is flagged if all of it is under 1e-7 kg/m3, as in t/mm3, unless a velocity, pressure or
    temperature beside it may make it a thin gas. Slow air under 60 K in a solver's case is flagged,
    as its temperatures are likely in Celsius. The measure is the factor by which the limit is passed.
    Under ten the finding is a warning. A solid's displacement is limited by the size of the body: past that
    it is a warning, and past twice that an error, unless the solver follows large deflections. A loaded
    linear solid, in a deck or with units, is limited to an elastic strain of 5 % in the root mean square,
    and past 20 % that is an error: a modulus in GPa among MPa does this.

    Assumes: Conditions of engineering and the earth sciences. Ignore this rule for stars.

    Cannot see: A unit that is off by a factor of a thousand, and other values that are too small: 20 K
    is right for liquid hydrogen. Declare `bounds` for those.

    Method: The largest magnitude is compared with the limit for the dimension of the unit.

    Fix: If the field grew, shorten the time step or relax the solver. Otherwise correct the unit, or declare
    the fill value in the file.
    """
    from pinneapple_check.fields.limits import plausible_ceiling, plausible_floor

    yield from _frozen_air(target)
    yield from list(_far_motion(target)) or _far_strain(target)
    found = []
    for survey in readable_surveys(target):
        if isinstance(survey, Check) or not survey.has_values or survey.flaw:
            continue
        name, text, largest = survey.name, target.unit_text(survey.name), survey.extremes.magnitude
        if ceiling := plausible_ceiling(name, text):
            found.append((largest / ceiling[0], survey, f"{ceiling[0]:.3g} is the limit for {ceiling[1]}"))
        if 0 < largest < (floor := plausible_floor(name, text, target.fields) or 0.0):
            found.append((floor / largest, survey, f"only a near vacuum stays under {floor:.3g}"))
        if largest > (grown := _GROWTH * max(1.0, survey.first_magnitude)):
            found.append((largest / grown, survey, f"it started within {survey.first_magnitude:.3g}"))
    if not found:
        return
    excess, survey, why = max(found, key=lambda each: each[0])
    if excess <= 1:
        names = dict.fromkeys(each.name for _, each, _ in found)
        yield verdict(
            True, f"the magnitudes of {', '.join(names)} are plausible", value=excess, tolerance=1.0
        )
        return
    spot = survey.spot(max(survey.extremes[:2], key=abs))
    others = dict.fromkeys(each.name for over, each, _ in found if over > 1 and each is not survey)
    yield Check(
        Status.FAIL if excess >= 10 else Status.WARN,
        f"{survey.name} reaches {spot.value:.3g} {target.unit_text(survey.name) or ''}".rstrip()
        + f"{spot}, and {why}",
        subject=survey.name,
        value=excess,
        tolerance=1.0,
        location=spot.location,
        notes=[f"also implausible: {', '.join(others)}"] if others else (),
        evidence={"worst": spot.place},
        extent={each.name: over for over, each, _ in sorted(found, key=lambda each: each[0]) if over > 1},
    )


def _frozen_air(target: ResultTarget) -> Iterator[Check]:
    """The stream of a hypersonic tunnel is that cold, so only slow air counts."""
    lowest = (solver := solver_of(target)) and solver.lowest_temperature
    if not (lowest and all(name in target.fields and target.is_sound(name) for name in ("T", "U"))):
        return
    survey = target.survey("T")
    if 0 < (low := survey.extremes.low) < lowest and target.survey("U").extremes.magnitude < _SLOW:
        spot = survey.spot(low)
        yield Check(
            Status.WARN,
            f"T is {low:.3g} K{spot}, and air is solid under {lowest:g} K: was it given in Celsius?",
            subject="T of air",
            value=lowest / low,
            tolerance=1.0,
            location=spot.location,
        )


def _far_motion(target: ResultTarget) -> Iterator[Check]:
    """A body that turns over moves by twice its size at most."""
    if not ((found := structures(target)) and found.is_known):
        return
    import numpy as np

    mesh, bodies = found.frame.geometry, [each.structure for each in found.all(declared=True)]
    if any(each.finite or each.loose.any() for each in bodies if found.native or each.finite) or (
        found.omissions() and not bodies
    ):
        return
    size = float(np.linalg.norm(np.ptp(mesh.coordinates("points"), axis=0)))
    for name in (name for name, moves in found.unknowns.items() if moves and size):
        own, length = target.unit_of(name), target.unit_of(mesh.axes[0])
        survey = target.survey(name)
        if (
            ratio := survey.extremes.magnitude * (own.factor / length.factor if own and length else 1) / size
        ) > 1:
            spot = survey.spot(max(survey.extremes[:2], key=abs))
            yield Check(
                Status.FAIL if ratio > 2 else Status.WARN,
                f"{name} reaches {spot.value:.3g}{spot}, {ratio:.2g} times the size of the body: "
                "check the units of the modulus and the loads, and the supports",
                subject=f"{name} of the body",
                value=ratio,
                tolerance=1.0,
            )


def _far_strain(target: ResultTarget) -> Iterator[Check]:
    """Strains of one are usual without dimensions, and where a motion is prescribed to find a stiffness."""
    if not (found := structures(target)):
        return
    spec = target.spec
    conditions = (each for entries in spec.bc.values() for each in entries.values())
    is_loaded = any(each.pressure or each.traction or each.force for each in conditions)
    for each in found.all(declared=is_loaded and bool(spec.unit_system or target.unit_of("x"))):
        structure = each.structure
        if each.is_heat or not structure.is_linear or (each.native and not structure.loads):
            continue
        from pinneapple_check.numerics.structure.energy import typical_strain

        if (strain := typical_strain(structure)) > _SMALL_STRAIN:
            entry = structure.parts[0].material.entry
            yield Check(
                Status.FAIL if strain > 4 * _SMALL_STRAIN else Status.WARN,
                f"{each.subject} strains the body by {100 * strain:.0f} % on average, far past a linear "
                f"analysis: check the units of {entry.name} and of the loads",
                subject=f"the strain of {each.subject}",
                value=strain / _SMALL_STRAIN,
                tolerance=1.0,
                location=entry.location,
            )
