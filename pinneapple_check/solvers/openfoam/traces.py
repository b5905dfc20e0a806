"""What `nut` still shows of input that the solver does not write back: the viscosity and the model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pinneapple_check.fields.polymesh import Patch, PolyMesh, holds_fluid
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.openfoam import needs
from pinneapple_check.solvers.openfoam.fields import Fields
from pinneapple_check.solvers.openfoam.settings import Settings

FITS = 1e-4
"""The relative misfit of a formula that six written digits leave."""
_FACES, _CELLS = 200, 10_000
_LOG_LAW = {"Cmu": 0.09, "kappa": 0.41, "E": 9.8}
_A1 = 0.31
_CMU = {"kEpsilon": 0.09, "buoyantKEpsilon": 0.09, "RNGkEpsilon": 0.0845}
"""The models in which nut is a constant times k^2/epsilon."""


def _by_energy(nu: Any, nut: Any, scale: Any, kappa: Any, roughness: Any) -> Any:
    """`scale` is the depth of the first cell times the friction velocity that k gives."""
    return (kappa * scale / np.log(np.maximum(roughness * scale / nu, 2)) - nu) / nut


def _by_speed(law: Callable[..., Any], nu: Any, nut: Any, scale: Any, kappa: Any, roughness: Any) -> Any:
    """`scale` is that depth times the speed there, and `law` gives y+ from u+."""
    friction = np.sqrt((nu + nut) * scale)
    return (law(scale / friction, kappa, roughness) * nu / friction * (nu + nut) - nu) / nut


def _logarithmic(speed: Any, kappa: Any, roughness: Any) -> Any:
    return np.exp(kappa * speed) / roughness


def _spalding(speed: Any, kappa: Any, roughness: Any) -> Any:
    x = kappa * speed
    return speed + (np.expm1(x) - x - x**2 / 2 - x**3 / 6) / roughness


_WALL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "nutkWallFunction": _by_energy,
    "nutUWallFunction": partial(_by_speed, _logarithmic),
    "nutUSpaldingWallFunction": partial(_by_speed, _spalding),
}
"""Each is 1 at the viscosity that gave nut."""


@np.errstate(all="ignore")
def changed_viscosity(settings: Settings, frame: SolvedFrame) -> Iterator[Flaw]:
    """In a turbulent flow `nut` hides `nu` from the residual, but on a wall it is a function of `nu`."""
    if not (needs.updates_model(settings) and {"nut", "U"} <= frame.fields.keys()):
        return
    nu, place = frame.solver.viscosity(lambda name: None), frame.solver.locations.get("coefficient")
    # A varying density may have been relaxed or limited when nut was formed.
    factors = (_viscosity_factor(frame, kind, 0.01 if nu else 0.05) for kind in _WALL_FUNCTIONS)
    if (factor := next(filter(None, factors), None)) is None:
        return
    why, cure = f"nut on the walls at time {frame.time:g} was computed with", "run the solver again"
    if nu:
        yield Flaw("nu", f"nu is now {nu:g}, but {why} {factor * nu:.3g}: {cure}", place)
    else:
        message = f"{why} {factor:.3g} times the viscosity that the case now gives: {cure}"
        yield Flaw("nu", message, settings.thermo.locate("mixture") or place)


def _viscosity_factor(frame: SolvedFrame, kind: str, least: float) -> float | None:
    """Where none fits, the wall function is not the one that is reproduced here."""
    if not (walls := list(_log_layer(frame, kind))):
        return None
    faces = np.concatenate(walls, axis=1)
    nu, *rest = faces[:, :: -(-faces.shape[1] // _FACES)]

    def misfit(factors: Any) -> Any:
        return np.median(abs(_WALL_FUNCTIONS[kind](np.reshape(factors, (-1, 1)) * nu, *rest) - 1), axis=1)

    if (present := misfit(1.0)[0]) < FITS:
        return None
    best = 1.0
    for span in (1e4, 1.1, 1.001, 1.00001):
        trials = best * np.geomspace(1 / span, span, 401)
        best = float(trials[np.argmin(misfit(trials))])
    return best if misfit(best)[0] < min(10 * FITS, present / 10) and abs(best - 1) > least else None


def _log_layer(frame: SolvedFrame, kind: str) -> Iterator[Any]:
    """The arguments of this wall function, for the faces of each wall that are above the sublayer."""
    fields, mesh = frame.fields, frame.geometry
    assert isinstance(fields, Fields) and isinstance(mesh, PolyMesh)

    def on(patch: Patch, name: str) -> Any:
        value = fields[name].conditions[patch.name].value if name in fields else None
        return fields[name].values[mesh.owner[patch.faces]] if name in fields and value is None else value

    for patch in mesh.boundary:
        condition, keys = fields["nut"].conditions[patch.name], fields.entries("nut")[patch.name]
        if condition.kind != kind or keys.word("blending", "stepwise") != "stepwise":
            continue
        if condition.value is None or (nu := frame.solver.viscosity(partial(on, patch))) is None:
            continue
        cmu, kappa, roughness = (keys.number(key) or usual for key, usual in _LOG_LAW.items())
        if kind != "nutkWallFunction":
            speed = _slip(fields, patch)
        elif "k" in fields:
            speed = abs(cmu) ** 0.25 * np.sqrt(abs(fields["k"].values[mesh.owner[patch.faces]]))
        else:
            continue
        scale = speed * _depth(fields, patch)
        rows = np.array(np.broadcast_arrays(nu, condition.value, scale, kappa, roughness), float)
        if (sound := ((rows > 0) & np.isfinite(rows)).all(axis=0)).any():
            yield rows[:, sound]


def _is_limited(frame: SolvedFrame, wall: Patch) -> bool:
    """Whether the shear beside this wall is twice that at which SST limits nut, and yet it is k/omega."""
    fields = frame.fields
    assert isinstance(fields, Fields)
    if "U" not in fields or not holds_fluid(fields["U"].conditions[wall.name].kind):
        return False
    nut, k, omega = (
        fields[name].values[fields.stored.mesh.owner[wall.faces]] for name in ("nut", "k", "omega")
    )
    shear = _slip(fields, wall) / (2 * _depth(fields, wall))
    return bool(np.mean((shear > 2 * _A1 * omega) & (nut * omega > 0.99 * k)) > 0.5)


def _slip(fields: Fields, wall: Patch) -> Any:
    """The speed of the first cells, relative to the wall."""
    own, cells = fields["U"].conditions[wall.name].value, fields.stored.mesh.owner[wall.faces]
    return np.linalg.norm(fields["U"].values[cells] - (0 if own is None else own), axis=-1)


def _depth(fields: Fields, wall: Patch) -> Any:
    metrics = fields.stored.mesh.metrics
    areas = metrics.areas[:, wall.faces]
    return dot(metrics.arms[:, wall.faces], areas) / np.linalg.norm(areas, axis=0)


@np.errstate(all="ignore")
def foreign_eddy_viscosity(settings: Settings, frame: SolvedFrame) -> str | None:
    """Why the present model did not give `nut`. Models with the same fields differ in its formula."""
    model, solved, mesh = settings.model, needs.transported(settings), frame.geometry
    assert isinstance(mesh, PolyMesh)
    if solved not in (("k", "epsilon"), ("k", "omega")) or not {"nut", *solved} <= frame.fields.keys():
        return None
    some = slice(None, None, 1 + mesh.cell_count // _CELLS)
    nut, k, rate = (frame.fields[name].read(some) for name in ("nut", *solved))
    formula, ratios = ("k/omega", nut * rate / k) if "omega" in solved else ("k^2/epsilon", nut * rate / k**2)
    slack = max(FITS, 20 * 10.0 ** -(frame.fields["nut"].digits or 16))
    if not np.isfinite(ratios).all() or slack > 0.01:
        return None
    usual = float(np.median(ratios))
    is_constant = np.ptp(ratios) < 2 * slack * usual
    held = f"nut at time {frame.time:g} is {usual:.3g} {formula}".replace(" 1 k", " k")
    own = model.keys.child(f"{model.name}Coeffs").number("Cmu") or model.keys.number("Cmu")
    if model.name not in (*_CMU, "kOmega"):
        # The others lower it near a wall, or in a strain.
        walls = [each for each in mesh.boundary if each.is_wall]
        lowers = any(_is_limited(frame, each) for each in walls) if "omega" in solved else bool(walls)
        is_plain = is_constant and lowers and usual > 0.08 and ("epsilon" in solved or "SST" in model.name)
        return f"{held} in every cell" if is_plain else None
    due = 1.0 if model.name == "kOmega" else own or _CMU[model.name]
    if is_constant:
        return f"{held} and not {due:g} {formula}" if abs(usual / due - 1) > 0.01 else None
    # A source may limit nut, or fix k and its rate, in some cells.
    share = float(np.mean(abs(ratios / due - 1) > max(slack, 0.01)))
    formula = formula if due == 1 else f"{due:g} {formula}"
    is_other = share > (0.5 if frame.solver.source else 0.01)
    return f"nut at time {frame.time:g} is not {formula} in {share:.0%} of the cells" if is_other else None
