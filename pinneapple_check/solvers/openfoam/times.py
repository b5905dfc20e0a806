"""The written times of a case, as frames."""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path

from pinneapple_check.errors import CannotJudge, Unreadable
from pinneapple_check.fields.ending import Ending
from pinneapple_check.fields.polymesh_laws import Laws
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.solvers.openfoam.ending import read_ending
from pinneapple_check.solvers.openfoam.fields import Fields
from pinneapple_check.solvers.openfoam.layout import DEFAULT_REGION, Store, meshed_regions, stores
from pinneapple_check.solvers.openfoam.mesh import StoredMesh
from pinneapple_check.solvers.openfoam.run import Run
from pinneapple_check.solvers.openfoam.settings import Settings


class Times:
    """The written times of one region, each from the copy of the case that has most of it."""

    def __init__(self, case: Path, region: str) -> None:
        copies = stores(case, region)
        self._case, self._region = case, region
        self.settings = Settings(copies[0])
        self.run = Run(self.settings)
        self._stores: dict[float, Store] = {}
        for time in sorted({time for store in copies for time in store.times}):
            holding = [store for store in copies if time in store.times and store.files(store.times[time])]
            if holding:
                self._stores[time] = max(holding, key=lambda store: _completeness(store, time))
        # Function objects write folders of their own, which hold none of the fields that were solved for.
        solved_for = {*self.settings.initial_names}
        self.times = [time for time in self._stores if not solved_for or solved_for & self._names(time)]
        self._mesh = lru_cache(2)(StoredMesh)

    def names(self, index: int) -> set[str]:
        return self._names(self.times[index])

    def _names(self, time: float) -> set[str]:
        store = self._stores[time]
        return {name.removesuffix(".gz") for name in store.files(store.times[time])}

    def solved(self) -> list[int]:
        times = enumerate(self.times)
        return [index for index, time in times if not self.settings.is_initial(self._stores[time], time)]

    def ending(self) -> Ending:
        last = self.solved()[-1:]
        written, stored = (self.times[last[0]], self.names(last[0])) if last else (None, set())
        steady, region = self.run.solver.steady, self._region != DEFAULT_REGION
        return read_ending(self._case, self.settings, steady, written, stored, region)

    def solved_at(self, path: Path) -> list[int]:
        """The solved time whose folder is, or holds, this path."""
        path, case = path.resolve(), self._case.resolve()
        parts = path.relative_to(case).parts if path.is_relative_to(case) else ()
        name = next((part for part in parts if not part.startswith("processor")), None)
        times = ((index, self.times[index]) for index in self.solved())
        return [index for index, time in times if self._stores[time].times[time] == name]

    def frame(self, index: int) -> SolvedFrame:
        time = self.times[index]
        store = self._stores[time]
        name = store.times[time]
        topology, points = (store.mesh_instance(file, time) or "constant" for file in ("faces", "points"))
        if not (store.folder(topology) / "polyMesh").is_dir():
            raise Unreadable(
                f"time {name} has fields but no mesh; make or restore constant/polyMesh",
                store.folder("constant"),
            )
        stored = self._mesh(store, topology, points)
        fields = Fields(store, name, stored, self.settings)
        moving = "meshPhi" in fields or (topology != points == name and time != self.times[0])
        step = self.run.step(store, time, moving)

        def laws() -> Laws:
            from pinneapple_check.solvers.openfoam.laws import FoamLaws

            uniform = store.roots[0] / name / "uniform"
            return FoamLaws(self.settings, self.run, stored, fields, uniform, partial(self._beside, time))

        return SolvedFrame(stored.mesh, fields, time, solver=self.run.solver, step=step, read_laws=laws)

    def _beside(self, time: float, region: str) -> SolvedFrame:
        """The same time in another region."""
        known = region in (DEFAULT_REGION, *meshed_regions(self._case))
        if not known or time not in (other := Times(self._case, region)).times:
            raise CannotJudge(f"the region {region} has no fields at this time; keep them")
        return other.frame(other.times.index(time))


def _completeness(store: Store, time: float) -> tuple[bool, int]:
    """A reconstruction may have left fields out. If it has not, the whole copy comes first and so wins."""
    return store.mesh_instance("faces", time) is not None, len(store.files(store.times[time]))
