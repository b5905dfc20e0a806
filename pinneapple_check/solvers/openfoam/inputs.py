"""The input of a case as it lies in a repository: often with no mesh, and with scripts still to run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.fields.polymesh import Patch, PolyMesh
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Dimensions, Entry
from pinneapple_check.solvers.openfoam.layout import listing
from pinneapple_check.solvers.openfoam.logs import Log, start_of
from pinneapple_check.solvers.openfoam.settings import Settings
from pinneapple_check.solvers.openfoam.sources import find

SCRIPT_BYTES = 2**16
_SCRIPT = re.compile(r"(?i)all(?!clean|w).*|(?:run|make|mesh|pre|setup)[^.]*|.*\.(?:sh|py|slurm|sbatch|pbs)")
_EDITS = re.compile(
    r"changeDictionary|createBaffles|foamDictionary(?!.*-value)|mapFields|splitMeshRegions|PDR|setExprB"
    r"|createZeroDirectory|foamSetupCHT|subsetMesh|stitchMesh|NonConformal|createTurbulenceFields"
    r"|\b(?:sed|m4|awk|python3?)\b(?!.*blockMeshDict)"
    r"|\b(?:cp|mv|ln)\b(?!.*(?:triSurface|geometry|polyMesh|blockMeshDict|\b0\.orig/? +0/?\s*$))",
    re.MULTILINE,
)
"""What may write or change fields and dictionaries."""
_MESHERS = re.compile(
    r"snappy|extrude|createPatch|Baffles|\w+ToFoam|mergeMeshes|stitch|subset|splitMesh|mirrorMesh|autoPatch"
    r"|surfaceToPatch|foamy|cartesian|meshDict|PDR|NonConformal|polyMesh|blockMeshDict\.|-dict\b|-region\b"
)
"""What may give the mesh other patches than `blockMeshDict` lists."""
_RESHAPERS = re.compile(
    r"(?i)transformPoints|refine|(?:rotate|move|flatten|dual)Mesh|deform|collapse|\bpoints\b"
)
"""What may change its cells or points, and keep its patches."""
_RUNS = re.compile(r"run(?:Application|Parallel) +(?:-\w+ +(?:[\w.$]+ +)?)*([A-Za-z]\w*)")
_ADD_NO_FIELD = re.compile(r".*(?:Mesh|Foam|Par|Run|Patch|Set|Zones|Points)|surface.*|setFields|foamTo.*")


class Inputs:
    def __init__(self, case: Path, region: str, settings: Settings, mesh: PolyMesh | None = None) -> None:
        self.case, self.region, self.settings, self.mesh = case, region, settings, mesh

    @cached_property
    def _tools(self) -> str:
        """The commands of the case's scripts, and the names of its dictionaries for utilities."""
        names = listing(self.case / "system" / self.region, folders=False)
        parts = [*names, *(f"m4 {name}" for name in names if name.endswith(".m4"))]
        for name in filter(_SCRIPT.fullmatch, listing(self.case, folders=False)):
            with (self.case / name).open(errors="replace") as file:
                parts.append(re.sub(r"(?m)^\s*#.*", "", file.read(SCRIPT_BYTES)))
        return "\n".join(parts)

    @cached_property
    def is_scripted(self) -> bool:
        """Whether the files may be changed before the solver reads them."""
        return bool(_EDITS.search(self._tools))

    @cached_property
    def _traces(self) -> str:
        return " ".join([self._tools, *listing(self.case, folders=False)])

    @property
    def may_be_remeshed(self) -> bool:
        """Whether a script, a dictionary or a log tells of a tool that changes what blockMesh made."""
        return self.may_be_reshaped or bool(_MESHERS.search(self._traces))

    @property
    def may_be_reshaped(self) -> bool:
        moves = self.settings.constant("dynamicMeshDict")
        is_dynamic = moves.entries.keys() - {"FoamFile"} and moves.word("dynamicFvMesh") != "staticFvMesh"
        return bool(is_dynamic or _RESHAPERS.search(self._traces))

    def is_restart(self, log: Log | None) -> bool:
        """People then edit the conditions in the time that they start from."""
        control, first = self.settings.control, float(self.settings.initial_time)
        start = control.number("startTime") if control.word("startFrom") == "startTime" else None
        return max(start or first, (log and start_of(log)) or first) > first

    @property
    def may_gain_fields(self) -> bool:
        return self.is_scripted or not all(map(_ADD_NO_FIELD.fullmatch, _RUNS.findall(self._tools)))

    @cached_property
    def folders(self) -> list[Path]:
        """Those with initial fields. People edit the `.orig` copy, which a script copies over the other."""
        first = self.settings.initial_time
        names = [first] if self.is_scripted else [f"{first}.orig", f"{first}.org", first]
        return [each for name in names if listing(each := self.case / name / self.region, folders=False)]

    def copies(self, name: str) -> Iterator[Path]:
        """Of an initial field, the edited one first."""
        names = [name] if self.is_scripted else [f"{name}.orig", f"{name}.org", name]
        return filter(find, (folder / each for folder in self.folders for each in names))

    def field(self, name: str) -> Dictionary:
        path = next(self.copies(name), None)
        return self.settings.read(path) if path else Dictionary()

    def condition(self, name: str, patch: Patch) -> tuple[Dictionary, Entry | None]:
        """An empty dictionary, if it is not given."""
        return condition_in(self.field(name), patch)

    def kind(self, name: str, patch: Patch) -> str:
        return self.condition(name, patch)[0].word("type")

    @cached_property
    def patches(self) -> list[Patch]:
        """Those of the mesh or, before it is made, those that `blockMesh` will give it. None, if unknown."""
        if self.mesh:
            return list(self.mesh.patches.values())
        blocks = self.settings.system("blockMeshDict")
        if _MESHERS.search(self._tools) or blocks.gaps or any(blocks.items("mergePatchPairs")):
            return []
        listed = [item for each in blocks.items("boundary") if isinstance(each, list) for item in each]
        older = [item for each in blocks.items("patches") if isinstance(each, list) for item in each]
        found = [
            (
                name,
                keys.word("type"),
                [x for each in keys.items("inGroups") if isinstance(each, list) for x in each],
            )
            for name, keys in pairwise(listed)
            if isinstance(name, str) and isinstance(keys, Dictionary)
        ]
        found += [(name, kind, []) for kind, name in zip(older[::3], older[1::3], strict=False)]
        return [
            Patch(name, kind, slice(0, 1), (*map(str, groups), *[kind] * (kind != "patch")))
            for name, kind, groups in found
            if isinstance(name, str) and isinstance(kind, str) and kind
        ]


def condition_in(field: Dictionary, patch: Patch) -> tuple[Dictionary, Entry | None]:
    entry = field.child("boundaryField").find(patch.name, patch.groups)
    return entry.value if entry and isinstance(entry.value, Dictionary) else Dictionary(), entry


def constant(keys: Dictionary, key: str) -> Any:
    """An array in SI from `1`, `uniform (1 0 0)` or `constant 1 [bar]`. For anything else, `None`."""
    items = keys.items(key)
    units = [item.resolve() for item in items if isinstance(item, Dimensions)] or [(1.0, ())]
    rest = [x for x in items if not isinstance(x, Dimensions) and not (isinstance(x, str) and x in _SAME)]
    if len(rest) == 1 and units[0] and isinstance(rest[0], int | float | list):
        with suppress(TypeError, ValueError):
            return np.array(rest[0], float) * units[0][0]
    return None


_SAME = ("uniform", "constant")
