"""An SU2 case behind the interface that all solvers share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check import readers
from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.fields.geometry import Geometry, Mesh
from pinneapple_check.fields.history import History, outcomes
from pinneapple_check.fields.places import NOWHERE
from pinneapple_check.fields.result import Frame, Result
from pinneapple_check.files import natural_order
from pinneapple_check.readers import Layout
from pinneapple_check.solvers.interface import Case, Flaw, NoResult
from pinneapple_check.solvers.su2.changes import changed_options
from pinneapple_check.solvers.su2.fluid import constants, units
from pinneapple_check.solvers.su2.history import Convergence
from pinneapple_check.solvers.su2.markers import NO_SLIP, Markers, marker_flaws, named_by, read_markers
from pinneapple_check.solvers.su2.options import Options

_NAMES = {
    "VOLUME_FILENAME": "vol_solution",
    "SURFACE_FILENAME": "surface",
    "RESTART_FILENAME": "restart",
    "SOLUTION_FILENAME": "solution",
    "CONV_FILENAME": "history",
    "MESH_FILENAME": "mesh",
    "BREAKDOWN_FILENAME": "forces_breakdown",
}
_SUFFIX = r"\.(?:su2|cgns|csv|dat|vt[ukm]|szplt|plt)"
_OTHER_TERMS = (
    "AXISYMMETRIC BODY_FORCE GRAVITY_FORCE GRID_MOVEMENT KIND_STREAMWISE_PERIODIC TIME_DOMAIN".split()
)


class Su2Case(Case):
    def __init__(self, options: Options, region: str | None = None) -> None:
        super().__init__(options.path, region)
        self._options = options

    def _named(self, key: str, *suffixes: str) -> list[Path]:
        """The files of an option, in the order of the steps that SU2 adds to their names."""
        name = re.sub(f"{_SUFFIX}$", "", next(iter(self._options.words(key)), _NAMES[key]))
        stem = self.path.parent / name
        pattern = re.compile(rf"{re.escape(stem.name)}(?:_\d{{5,}})?{_SUFFIX}")
        with suppress(OSError, ValueError):
            found = [each for each in stem.parent.iterdir() if pattern.fullmatch(each.name)]
            kept = (each for each in found if not suffixes or each.suffix in suffixes)
            return sorted(kept, key=lambda each: natural_order(each.stem))
        return []

    def files(self) -> Iterator[Path]:
        yield self.path
        yield from (path for key in _NAMES for path in self._named(key))

    @cached_property
    def _solutions(self) -> list[Path]:
        """A steady run may keep numbered copies beside its last."""
        choices = [self._named("VOLUME_FILENAME", suffix) for suffix in (".vtu", ".vtk", ".vtm")]
        found = next(filter(None, [*choices, self._named("RESTART_FILENAME", ".csv")]), [])
        if self._options.is_on("TIME_DOMAIN"):
            return found
        return [each for each in found if not re.search(r"_\d{5,}$", each.stem)] or found[-1:]

    @cached_property
    def _histories(self) -> list[Path]:
        return self._named("CONV_FILENAME", ".csv") or self._named("CONV_FILENAME", ".dat")

    @cached_property
    def _convergence(self) -> Convergence | None:
        return Convergence(self._options, self._histories) if self._histories else None

    @cached_property
    def _markers(self) -> Markers | None:
        return next(map(read_markers, self._named("MESH_FILENAME", ".su2")), None)

    def has_run(self) -> bool:
        """Of several files that name the same output, the first that fits the history made it."""
        if not (outputs := self._histories or self._solutions):
            return False
        siblings = (Su2Case(each) for each in map(Options.of, sorted(self.path.parent.glob("*.cfg"))) if each)
        rivals = [each for each in siblings if (each._histories or each._solutions) == outputs]
        return len(rivals) < 2 or max(rivals, key=Su2Case._fit).path == self.path

    def _fit(self) -> tuple[bool, bool]:
        with suppress(Unreadable):
            if self._convergence:
                ending = self._convergence.ending()
                return bool(self._convergence.met), ending.goal is not None and ending.reached == ending.goal
        return False, False

    def read(self, layout: Layout) -> Result:
        if self.region:
            raise DeclarationError("an SU2 case has no regions: remove the key", ("region",))
        if self._solutions:
            result = readers.read_result(self._solutions, layout._replace(series=True))
        elif self._convergence and self._convergence.columns:
            result = Result([Frame(NOWHERE, {})], [None], [0])
        else:
            raise NoResult("the case holds no result: run the solver, or see why it stopped", self.path)
        if self._convergence:
            result.ending = self._convergence.ending()
            monitors = self._convergence.monitors()
            result.quantities = {**result.quantities, **outcomes(monitors, layout.wanted)}
        result.declarations = self._problem(result.frames[result.selected[-1]])
        return result

    def _problem(self, frame: Frame) -> dict[str, Any]:
        """Inlets and outlets are imposed weakly, so only walls hold their values."""
        options, mesh, markers = self._options, frame.geometry, self._markers
        fluid = constants(options)
        if not (isinstance(mesh, Mesh) and {"Velocity", "Pressure"} <= frame.fields.keys()):
            return {}
        if markers and markers.point_count == len(mesh.points):
            found = {name: markers.points(name) for name in markers.elements}
            mesh.point_sets = {name: points for name, points in found.items() if points is not None}
        if options.choice("MUSCL_FLOW") == "NO" and options.choice("CONV_NUM_METHOD_FLOW") == "FDS":
            return {}  # the viscosity of a first-order scheme is a term of its own
        if options.solver != "INC_NAVIER_STOKES" or not fluid or any(map(options.is_on, _OTHER_TERMS)):
            return {}
        walls = {name for key in NO_SLIP for name in named_by(options, key)} - {
            *options.words("MARKER_MOVING")
        }
        return {
            "physics": "incompressible-flow",
            "parameters": fluid,
            "units": {name: text for name, text in units(options).items() if name in frame.fields},
            "bc": {name: {"U": [0] * len(mesh.axes)} for name in mesh.point_sets if name in walls},
        }

    def flaws(self, mesh: Geometry | None) -> list[Flaw]:
        options = self._options
        found = [
            Flaw(
                key,
                f"{key} is given twice, which SU2 refuses: keep one",
                options.locate()._replace(line=line),
            )
            for key, line in options.repeated.items()
        ]
        is_averaged, model = options.solver.endswith("RANS"), options.choice("KIND_TURB_MODEL")
        if is_averaged and not model:
            message = f"{options.solver} needs a turbulence model: set KIND_TURB_MODEL"
            found.append(Flaw("KIND_TURB_MODEL", message, options.locate("KIND_TURB_MODEL", "SOLVER")))
        elif model and options.solver in ("NAVIER_STOKES", "INC_NAVIER_STOKES"):
            message = f"{options.solver} is laminar, and takes no turbulence model: choose the RANS solver"
            found.append(Flaw("KIND_TURB_MODEL", message, options.locate("KIND_TURB_MODEL")))
        if self._markers and options.solver not in ("MULTIPHYSICS", "ELASTICITY"):
            found += marker_flaws(options, self._markers)
        return found

    def changes(self, frame: Frame) -> list[Flaw] | None:
        mesh, markers, found = frame.geometry, self._markers, []
        if not isinstance(mesh, Mesh):
            return None
        if markers and markers.point_count != len(mesh.points):
            counts = f"the mesh now has {markers.point_count:,} points, and the solution {len(mesh.points):,}"
            found.append(
                Flaw("mesh", f"{counts}: run the solver again", self._options.locate("MESH_FILENAME"))
            )
        is_settled = self._options.is_on("TIME_DOMAIN") or bool(self._convergence and self._convergence.met)
        with np.errstate(all="ignore"):
            return [*found, *changed_options(self._options, frame, mesh.point_sets, is_settled)]

    def unposed(self) -> list[str]:
        keys = {"energy": "INC_ENERGY_EQUATION", "species": "KIND_SCALAR_MODEL"}
        return [name for name, key in keys.items() if self._options.is_on(key)]

    def history(self, frame: Frame) -> History:
        if self._convergence:
            return self._convergence.history()
        return History(not self._options.is_on("TIME_DOMAIN"))
