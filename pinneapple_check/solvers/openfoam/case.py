"""An OpenFOAM case behind the interface that all solvers share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.fields.ending import Unfinished
from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.fields.history import History, outcomes
from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.fields.result import Frame, LazyFrames, Quantity, Result
from pinneapple_check.readers import Layout
from pinneapple_check.solvers.interface import Case, Flaw, NoResult
from pinneapple_check.solvers.openfoam.layout import DEFAULT_REGION, meshed_regions, stores
from pinneapple_check.solvers.openfoam.logs import solver_log
from pinneapple_check.solvers.openfoam.mesh import StoredMesh
from pinneapple_check.solvers.openfoam.times import Times


class FoamCase(Case):
    @cached_property
    def _written(self) -> Times:
        return Times(self.path, self.region or DEFAULT_REGION)

    @property
    def main_file(self) -> Path:
        control = self.path / "system" / "controlDict"
        return control if control.is_file() else self.path

    def regions(self) -> list[str]:
        """Those that have results or, before a run, a mesh."""
        named = self._solved_regions
        if not (named or self._written.solved()):
            return [] if self.has_run() else meshed_regions(self.path)
        copies = stores(self.path, DEFAULT_REGION)
        unnamed = named and any(store.mesh_instance("owner", math.inf) for store in copies)
        return [DEFAULT_REGION, *named] if unnamed and Times(self.path, DEFAULT_REGION).solved() else named

    @cached_property
    def _solved_regions(self) -> list[str]:
        return [region for region in meshed_regions(self.path) if Times(self.path, region).solved()]

    def has_run(self) -> bool:
        if self._written.solved() or self._solved_regions:
            return True
        log = solver_log(self.path, self._written.settings.application)
        return bool(log and not log.closed)

    def read(self, layout: Layout) -> Result:
        """Initial conditions are a frame, but judged only by their number."""
        region, time = self.region, layout.time
        if region not in (None, DEFAULT_REGION, *meshed_regions(self.path)):
            hint = nearest(str(region), self.regions())
            raise DeclarationError(f"the case has no region '{region}'; {hint}", ("region",))
        written = self._written
        solved = written.solved()
        if not solved and region is None and (several := self._solved_regions):
            message = f"the case has regions: set region to one of {', '.join(several)}"
            raise DeclarationError(message, ("path",))
        ending = written.ending()
        if not solved and ending.log and ending.interruption:
            raise Unfinished(f"nothing was written, as {ending.interruption}", *ending.log)
        if not isinstance(time, str):
            selected = [_index_of(time, written.times)]
        elif solved:
            selected = solved if time == "all" else solved[-1:]
        else:
            raise NoResult(
                "the case holds no result, only initial conditions: run the solver, or see why it stopped",
                self.path / "system" / "controlDict",
            )
        selected = list(layout.with_named(selected, written.solved_at))
        return Result(
            LazyFrames(len(written.times), written.frame),
            written.times,
            selected,
            dict.fromkeys("xyz", "m"),
            self._quantities(layout.wanted, written.times[selected[-1]]),
            written.run.declarations(written.names(selected[-1])),
            ending=ending if solved else None,
        )

    def _quantities(self, wanted: Sequence[str], time: float) -> dict[str, Quantity]:
        """A field keeps its name, even if a monitor has it too."""
        written = self._written
        if not (wanted := [name for name in wanted if name not in written.names(written.times.index(time))]):
            return {}
        from pinneapple_check.solvers.openfoam.history import monitors

        return outcomes([each.until(time) for each in monitors(self.path, self._folder)], wanted)

    def mesh(self) -> PolyMesh | None:
        """A repository often keeps `boundary` alone, which is no mesh yet."""
        for store in stores(self.path, self.region or DEFAULT_REGION):
            topology, points = (store.mesh_instance(name, math.inf) for name in ("faces", "points"))
            if topology and points:
                return StoredMesh(store, topology, points).mesh
        return None

    def flaws(self, mesh: Geometry | None) -> list[Flaw] | None:
        from pinneapple_check.solvers.openfoam.flaws import find_flaws
        from pinneapple_check.solvers.openfoam.inputs import Inputs

        if self.main_file == self.path:
            return None
        own = mesh if isinstance(mesh, PolyMesh) else None
        return find_flaws(Inputs(self.path, self._folder, self._written.settings, own))

    def changes(self, frame: Frame) -> list[Flaw] | None:
        from pinneapple_check.solvers.openfoam.changes import find_changes
        from pinneapple_check.solvers.openfoam.inputs import Inputs

        written = self._written
        assert isinstance(frame, SolvedFrame)
        inputs = Inputs(self.path, self._folder, written.settings)
        return find_changes(inputs, frame, lambda: written.frame(written.solved()[0]))

    def history(self, frame: Frame) -> History | None:
        from pinneapple_check.solvers.openfoam.history import read_history

        assert isinstance(frame, SolvedFrame)
        return read_history(self.path, self._folder, self._written.settings, frame)

    @property
    def _folder(self) -> str:
        """That of the region within `constant/`, `system/` and a time."""
        return "" if self.region == DEFAULT_REGION else self.region or ""


def _index_of(time: float, times: list[float]) -> int:
    matches = [index for index, each in enumerate(times) if math.isclose(each, time, rel_tol=1e-6)]
    if not matches:
        close = sorted(sorted(times, key=lambda each: abs(each - time))[:5])
        written = ", ".join(f"{each:g}" for each in close) or "none"
        raise DeclarationError(f"the case has no time {time:g}; the nearest are {written}", ("time",))
    return min(matches, key=lambda index: abs(times[index] - time))
