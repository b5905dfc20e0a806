"""The terms that a case adds to its solver's equations: frames, porous zones, fvOptions and fvModels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.polymesh import Condition
from pinneapple_check.fields.polymesh_laws import At, Formula, Source
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Dimensions
from pinneapple_check.solvers.openfoam.mesh import StoredMesh
from pinneapple_check.solvers.openfoam.settings import Settings

cross = partial(np.cross, axis=0)
_TURNS = {"rpm": math.pi / 30, "rad/s": 1.0, "1/s": 1.0, "deg/s": math.pi / 180}


class Unread(Exception):
    """A term is set in a way that is not followed, such as by a table in time."""


class Option(NamedTuple):
    """An entry, with the entries of its `...Coeffs` dictionaries beside its own."""

    name: str
    kind: str
    keys: Dictionary
    settings: Settings
    uniform: Callable[[str], Dictionary] = lambda name: Dictionary()
    """A file of the time's `uniform/`."""

    def number(self, key: str) -> float:
        if (value := self.keys.number(key)) is None:
            raise Unread
        return value

    def vector(self, key: str) -> NDArray[Any]:
        return _column(self.keys.vector(key))

    def cells(self, mesh: StoredMesh) -> NDArray[Any] | slice:
        keys = self.keys
        mode = (
            keys.word("selectionMode") or keys.word("select") or next(filter(keys.find, _SELECTIONS), "all")
        )
        if "all" in (mode, keys.word(mode)) or self.kind in _EVERYWHERE:
            return slice(None)
        if mode not in _SELECTIONS or (found := mesh.selection(mode, keys.word(mode))) is None:
            raise CannotJudge(f"the cells of '{self.name}' are no cellZone or cellSet in polyMesh; keep that")
        return found


_SELECTIONS = ("cellZone", "cellSet")
_EVERYWHERE = ("viscousDissipation", "buoyancyForce", "buoyancyEnergy")
"""These ignore a selection."""


def _column(vector: Any) -> NDArray[Any]:
    if vector is None:
        raise Unread
    return np.array(vector, float)[:, None]


def _unit(vector: NDArray[Any]) -> NDArray[Any]:
    if not (length := np.linalg.norm(vector)):
        raise Unread
    return np.asarray(vector / length)


def _listed(file: Dictionary, settings: Settings) -> Iterator[Option]:
    """What could not be read counts as a source of no known type."""
    for name, entry in (file.child("options") if "options" in file.entries else file).children():
        if entry.switch("active", True):
            keys = Dictionary()
            keys.update(inner := entry)
            while (kind := inner.word("type")) and (inner := inner.child(_coeffs(inner, kind))).entries:
                keys.update(inner)
            yield Option(name, entry.word("type"), keys, settings)
    yield from (Option(gap, "", Dictionary(), settings) for gap in file.gaps)


def _coeffs(keys: Dictionary, kind: str) -> str:
    return kind if kind in keys.entries else f"{kind}Coeffs"


def options(settings: Settings) -> list[Option]:
    names = ("fvOptions", "fvModels", "fvConstraints")
    files = (read(name) for name in names for read in (settings.constant, settings.system))
    return [each for file in files for each in _listed(file, settings)]


def frames(settings: Settings) -> list[Option]:
    return [each._replace(kind="MRF") for each in _listed(settings.constant("MRFProperties"), settings)]


def everything(settings: Settings) -> list[Option]:
    found = [*frames(settings), *options(settings)]
    if "orousSimpleFoam" in settings.application:
        zones = _listed(settings.constant("porosityProperties"), settings)
        found += [each._replace(kind="porosityForce") for each in zones]
    if settings.application.startswith("SRF"):
        keys = Dictionary()
        keys.update(file := settings.constant("SRFProperties"))
        keys.update(file.child("rpmCoeffs"))
        found.append(Option("rotating frame", "SRF", keys, settings))
    return found


def _spin(o: Option) -> NDArray[Any]:
    """In rad/s, along the axis."""
    items = o.keys.items("omega")
    units = [_TURNS.get(item.text.strip()) for item in items if isinstance(item, Dimensions)]
    numbers = [item for item in items if isinstance(item, int | float)]
    if not items:
        speed = o.number("rpm") * _TURNS["rpm"]
    else:
        speed = numbers[0] * units[0] if units and units[0] and len(numbers) == 1 else o.number("omega")
    return np.asarray(speed * _unit(o.vector("axis")))


def _coriolis(o: Option) -> Formula:
    """The velocity is absolute and the flux relative, which leaves half the Coriolis force."""
    spin = _spin(o)
    return lambda at: -at("density") * cross(spin, at("U"))


def _shaft_work(o: Option) -> Formula:
    spin, origin = _spin(o), o.vector("origin")
    return lambda at: -dot(cross(spin, at("C") - origin), at("grad(p)"))


def _single_frame(o: Option) -> Formula:
    spin, origin = _spin(o), o.vector("origin")
    return lambda at: -cross(spin, 2 * at("Urel") + cross(spin, at("C") - origin))


def _resistance(o: Option, key: str) -> NDArray[Any]:
    """A negative entry is a multiple of the largest."""
    values = o.vector(key)[:, 0]
    values = np.where(values < 0, -values * values.max(), values)
    if not np.ptp(values):
        return np.diag(values)
    system = o.keys.child("coordinateSystem")
    if name := o.keys.word("coordinateSystem"):
        system = o.settings.constant("coordinateSystems").child(name)
    turn = next((system.child(key) for key in ("rotation", "coordinateRotation") if system.find(key)), system)
    if system.word("type") not in ("", "cartesian"):
        raise Unread
    if "none" in (turn.word("type"), system.word("rotation")):
        return np.diag(values)
    given = {axis: _column(turn.vector(f"e{axis + 1}")) for axis in range(3) if turn.find(f"e{axis + 1}")}
    first = next((axis for axis in range(3) if axis in given and (axis + 1) % 3 in given), None)
    if first is None:
        raise Unread
    along = _unit(given[first])
    normal = _unit(cross(along, given[(first + 1) % 3]))
    axes = np.roll(np.hstack([along, cross(normal, along), normal]), first, axis=1)
    return np.asarray(axes * values @ axes.T)


def _speed(at: At) -> Any:
    return np.sqrt(dot(at("U"), at("U")))


def _porosity(o: Option) -> Formula:
    match o.keys.word("type"):
        case "DarcyForchheimer":
            d, f = _resistance(o, "d"), _resistance(o, "f")
            return lambda at: -at("mu") * (d @ at("U")) - at("density") * _speed(at) / 2 * (f @ at("U"))
        case "fixedCoeff":
            alpha, beta = _resistance(o, "alpha"), _resistance(o, "beta")
            density = o.number("rhoRef") if o.settings.family.flux == "mass" else 1.0
            return lambda at: -density * (alpha @ at("U") + _speed(at) * (beta @ at("U")))
        case "powerLaw":
            factor, power = o.number("C0"), o.number("C1")
            return lambda at: -at("density") * factor * _speed(at) ** (power - 1) * at("U")
    raise Unread


def _drive(o: Option) -> Formula:
    gradient = o.uniform(f"{o.name}Properties").number("gradient")
    if gradient is None:
        raise Unread
    force = gradient * _unit(o.vector("Ubar"))
    return lambda at: force


def _given(o: Option, field: str) -> Formula | None:
    """`(explicit implicit)`, or a dictionary of the two."""
    listed = o.keys.child("sources" if o.keys.find("sources") else "injectionRateSuSp")
    if not listed.entries:
        raise Unread
    if not listed.find(field):
        return None
    own = listed.child(field)
    pair = [own.vector(key) or own.number(key) for key in ("explicit", "implicit")]
    try:
        explicit, implicit = (np.array(x, float) for x in (pair if own.entries else listed.items(field)[-1]))
    except (TypeError, ValueError):
        raise Unread from None
    # The zero of an enthalpy differs between versions.
    if not np.isfinite([*explicit.flat, implicit]).all() or (implicit and field in ("h", "e")):
        raise Unread
    is_total = o.keys.word("volumeMode") == "absolute"
    return lambda at: (
        (explicit.reshape(-1, 1) + (implicit * at(field) if implicit else 0.0))
        / (at("V").sum() if is_total else 1.0)
    )


def _heat(o: Option) -> Formula:
    power = o.number("q" if o.keys.find("q") else "Q")
    return lambda at: power / (1.0 if o.keys.find("q") else at("V").sum())


def _dissipation(at: At) -> Any:
    slopes = at("grad(U)").astype(float)
    return at("muEff") * (
        (slopes * (slopes + slopes.swapaxes(0, 1))).sum(axis=(0, 1)) - 2 / 3 * np.trace(slopes) ** 2
    )


def gravity_work(at: At) -> Any:
    return at("density") * dot(at("U"), at("g"))


def _unknown(o: Option) -> Formula:
    raise Unread


_TERMS: dict[str, dict[str, Callable[[Option], Formula]]] = {
    "MRF": {"U": _coriolis, "h e": _shaft_work},
    "SRF": {"Urel": _single_frame},
    "explicitPorositySource porosityForce": {"U": _porosity},
    "meanVelocityForce patchMeanVelocityForce": {"U": _drive},
    "buoyancyForce": {"U": lambda o: lambda at: at("density") * at("g")},
    "buoyancyEnergy": {"h e": lambda o: gravity_work},
    "viscousDissipation": {"h e": lambda o: _dissipation},
    "heatSource": {"h e": _heat},
    "fixedTemperatureConstraint fixedTemperature": {"h e T": _unknown},
    "rotorDisk actuationDisk actuationDiskSource radialActuationDiskSource interRegionExplicitPorositySource "
    "acousticDampingSource": {"U": _unknown},
    "limitTemperature limitPressure limitVelocity limitMag bound radiation": {},
}
"""By type, and then by the fields in whose equations it has a term."""
TERMS = {
    kind: {field: make for fields, make in terms.items() for field in fields.split()}
    for kinds, terms in _TERMS.items()
    for kind in kinds.split()
}


def _formula(o: Option, field: str) -> Formula | None:
    if o.kind.lower().endswith("semiimplicitsource"):
        found = _given(o, field)
    elif o.kind in TERMS:
        found = TERMS[o.kind][field](o) if field in TERMS[o.kind] else None
    elif o.keys.find("fieldValues") and not o.keys.child("fieldValues").find(field):
        return None
    else:
        raise Unread
    if found and o.keys.find("timeStart"):
        raise Unread
    return found


def source(o: Option, field: str, mesh: StoredMesh) -> Source | None:
    """Of one that is not reproduced, only the cells are known. Code may act on any."""
    name = o.name if o.kind == "SRF" else f"{'frame' if o.kind == 'MRF' else 'source'} '{o.name}'"
    declarable = TERMS.get(o.kind, {}).get("U") not in (_coriolis, _porosity)
    unread = Source(name, None, declarable=declarable, is_frame=o.kind in ("MRF", "SRF"))
    try:
        rate = _formula(o, field)
        optional = o.kind == "MRF" and field != "U"
        return rate and unread._replace(rate=rate, cells=o.cells(mesh), optional=optional)
    except Unread:
        is_local = "coded" not in o.kind.lower() and o.kind != "MRF" and not o.keys.find("points")
        return unread._replace(cells=o.cells(mesh)) if is_local else unread


def turn_walls(conditions: Mapping[str, Condition], settings: Settings, stored: StoredMesh) -> dict[str, Any]:
    """The velocity that the solver gave the walls of a rotating zone, and did not write."""
    mesh, found = stored.mesh, dict(conditions)
    # Where openfoam.org's MRFnoSlip is used, any other wall stands still.
    kind = "MRFnoSlip" if any(each.kind == "MRFnoSlip" for each in conditions.values()) else "noSlip"
    for frame in frames(settings):
        try:
            spin, origin, inside = _spin(frame), frame.vector("origin"), np.zeros(mesh.cell_count, bool)
            inside[frame.cells(stored)] = True
        except (Unread, CannotJudge):  # the residual says so
            continue
        still = Dictionary()
        for name in (
            x for item in frame.keys.items("nonRotatingPatches") if isinstance(item, list) for x in item
        ):
            still.put(name, frame.keys.entries["nonRotatingPatches"])
        for patch in mesh.boundary:
            own, turns = conditions[patch.name], inside[mesh.owner[patch.faces]]
            if (
                own.kind == kind
                and own.value is None
                and turns.any()
                and not still.find(patch.name, patch.groups)
            ):
                velocity = (cross(spin, mesh.face_centres(patch.faces) - origin) * turns).T
                earlier = found[patch.name].value
                found[patch.name] = own._replace(value=velocity if earlier is None else earlier + velocity)
    return found
