"""The field files of one time, each read when it is first asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.polymesh import Condition, Patch, PatchedField
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Dimensions, Entry, Unknown
from pinneapple_check.solvers.openfoam.layout import Store
from pinneapple_check.solvers.openfoam.lists import WIDTHS
from pinneapple_check.solvers.openfoam.mesh import Piece, StoredMesh, join
from pinneapple_check.solvers.openfoam.options import turn_walls
from pinneapple_check.solvers.openfoam.settings import Settings
from pinneapple_check.solvers.openfoam.sources import head, load
from pinneapple_check.units import si_name

MAX_BYTES_A_FACE = 400
"""What a compressed field may expand to: nine components of seventeen digits, and room to spare."""

_CLASS = re.compile(r"(vol|surface)(Scalar|Vector|SphericalTensor|SymmTensor|Tensor)Field")
_OTHER_CLASS = re.compile(r"(point|area|edge)\w+Field|\w+::Internal|dictionary")
_BACKUPS = ("~", ".orig", ".org", ".bak", ".old", ".save", ".template")
_CONSTRAINTS = ("cyclic", "processor", "symmetry", "wedge", "nonConformal")


class Contents(NamedTuple):
    values: NDArray[Any]
    conditions: dict[str, Condition]
    entries: dict[str, Dictionary]
    """Of each patch, as written."""


class Fields(Mapping[str, PatchedField]):
    """A field is described from the first lines of its file. The rest is read when a value is needed."""

    def __init__(self, store: Store, instance: str, stored: StoredMesh, settings: Settings) -> None:
        self._store, self._instance, self.stored, self._settings = store, instance, stored, settings
        self._described: dict[str, PatchedField] = {}
        self._contents: dict[str, Callable[[], Contents]] = {}

    @cached_property
    def _heads(self) -> dict[str, tuple[Path, str]]:
        """A file with a damaged header still counts if the case has such a field, so that it is reported."""
        found = {}
        for file in self._store.files(self._instance):
            name, path = file.removesuffix(".gz"), self._store.folder(self._instance) / file
            if name not in found and not name.endswith(_BACKUPS):
                kind = _entry("class", text := head(path).decode(errors="replace"))
                expected = name in ("U", "p", "phi", "T", *self._settings.initial_names)
                # Fields on points and on finite areas are not read.
                if _CLASS.fullmatch(kind) or (expected and not _OTHER_CLASS.fullmatch(kind)):
                    found[name] = path, text
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._heads)

    def __len__(self) -> int:
        return len(self._heads)

    def __contains__(self, name: object) -> bool:
        return name in self._heads

    def __getitem__(self, name: str) -> PatchedField:
        if name not in self._described:
            self._described[name] = self._describe(name, *self._heads[name])
        return self._described[name]

    def entries(self, name: str) -> Mapping[str, Dictionary]:
        return self._contents[self[name].name]().entries

    def _from_flux(self, patch: str, condition: Condition) -> Condition:
        """A velocity along the normal is not written, but follows from a volume flux."""
        flux, mesh = self.get("phi"), self.stored.mesh
        if condition.value is not None or not flux or (flux.powers or (1,))[0]:
            return condition
        area, through = mesh.metrics.areas[:, mesh.patches[patch].faces], flux.conditions[patch].value
        return (
            condition
            if through is None
            else condition._replace(value=(area * through / (area**2).sum(axis=0)).T)
        )

    def _describe(self, name: str, path: Path, text: str) -> PatchedField:
        if not (kind := _CLASS.fullmatch(_entry("class", text))):
            load(path)  # a damaged gzip stream has its own message
            raise Unreadable("no header gives the class of a field: the file is empty or damaged", path)
        width, on_cells = WIDTHS[kind[2][0].lower() + kind[2][1:]], kind[1] == "vol"
        mesh, before, _, after = self.stored.mesh, *text.partition("internalField")
        count = mesh.cell_count if on_cells else mesh.inner_count
        factor, powers = Dimensions(_entry("dimensions", text).strip("[]")).resolve() or (0, None)
        known = factor == 1 and _entry("dimensions", text).startswith("[")
        contents = cache(partial(_read, self._store, self._instance, name, self.stored, on_cells, width))
        self._contents[name] = contents

        @cache
        def conditions() -> Mapping[str, Condition]:
            own = contents().conditions
            if name != "U":
                return own
            normal = {
                key: self._from_flux(key, x) for key, x in own.items() if x.kind == "surfaceNormalFixedValue"
            }
            return turn_walls(own | normal, self._settings, self.stored)

        return PatchedField(
            name,
            lambda rows: contents().values[rows],
            (count, width) if width > 1 else (count,),
            on="cells" if on_cells else "faces",
            components=width,
            unit=si_name(powers) if known and powers else None,
            digits=None if _entry("format", before) == "binary" else _digits(after, self._settings.digits),
            location=Location(str(path), 1 + before.count("\n") if after else 1),
            meaning=self._settings.meaning(name) if on_cells and width == 1 else None,
            read_conditions=conditions,
            powers=powers if known else None,
            locate_setting=partial(self._settings.locate_condition, name),
        )


def _entry(key: str, text: str) -> str:
    """The last of its name, as a collated file has the field's own header after its first."""
    found = re.findall(rf"(?m)^[^/\n]*?\b{key}\s+([^;\n]+?)\s*;", text)
    return str(found[-1]) if found else ""


def _digits(text: str, declared: int) -> int:
    """`writePrecision` may have changed since the run, so the numbers decide where there are enough."""
    mantissas = {each.replace(".", "").lstrip("0") for each in re.findall(r"\d*\.\d+", text)}
    longest = max(map(len, mantissas), default=0)
    return longest if len(mantissas) >= 100 else max(longest, declared)


def _read(store: Store, instance: str, name: str, stored: StoredMesh, on_cells: bool, width: int) -> Contents:
    files, path = [], store.folder(instance) / name
    for parser in store.open(instance, name, MAX_BYTES_A_FACE * len(stored.mesh.owner)):
        files.append(parser.dictionary())
        path = parser.source.path
        if "internalField" not in files[-1].entries:
            raise Unreadable(f"{name} has no internalField{files[-1].excuse()}; write it again", path)
    if len(files) != stored.ranks:
        raise Unreadable(f"it holds {len(files)} of {stored.ranks} processors; write it again", path)
    counts, what = (stored.cell_counts, "cells") if on_cells else (stored.inner_counts, "inner faces")
    parts = [
        _values(file.entries["internalField"], count, width, what)
        for file, count in zip(files, counts, strict=True)
    ]
    conditions, entries = {}, {}
    for patch in stored.mesh.sides:
        pieces = [piece for piece in stored.pieces[patch.name] if piece.patch.size]
        conditions[patch.name] = _joined([_condition(files, piece, width) for piece in pieces], patch)
        entries[patch.name] = files[pieces[0].rank].child("boundaryField").child(patch.name).detached()
    if on_cells:
        return Contents(stored.in_cell_order(parts), conditions, entries)
    seams = (_stored_value(files, each, width) for each in stored.seams)
    return Contents(join([*parts, *seams]), conditions, entries)


def _condition(files: list[Dictionary], piece: Piece, width: int) -> Condition:
    patch, file = piece.patch, files[piece.rank]
    listed = file.child("boundaryField")
    found = listed.find(patch.name, patch.groups)
    if found is None or not isinstance(found.value, Dictionary):
        if patch.kind.startswith(_CONSTRAINTS):  # these come from an include that OpenFOAM ships
            return Condition(patch.kind)
        place = file.locate("boundaryField") or file.entries["internalField"].location
        raise Unreadable(
            f"there is no entry for the patch {patch.name}{listed.excuse()}: "
            "the file is cut short or from another mesh",
            place.path,
            place.line,
        )
    value, gradient = (found.value.entries.get(key) for key in ("value", "gradient"))
    mixed = [found.value.entries.get(key) for key in ("valueFraction", "refValue", "refGradient")]
    what = f"faces on {patch.name}"
    return Condition(
        found.value.word("type"),
        value and _values(value, patch.size, width, what),
        _values(gradient, patch.size, width, what) if gradient and _is_field(gradient) else None,
        found.location,
        [_values(x, patch.size, 1, what) for x in mixed if x]
        if width == 1 and all(each and _is_field(each) for each in mixed)
        else (),
    )


def _is_field(entry: Entry) -> bool:
    return isinstance(entry.value, list) and any(
        isinstance(word, str) and word in ("uniform", "nonuniform") for word in entry.value[:1]
    )


def _stored_value(files: list[Dictionary], piece: Piece, width: int) -> NDArray[Any]:
    value = _condition(files, piece, width).value
    if value is None:
        place = files[piece.rank].entries["internalField"].location
        raise Unreadable(f"there is no value for {piece.patch.name}; write the file again", place.path)
    return value


def _joined(conditions: list[Condition], patch: Patch) -> Condition:
    def whole(parts: list[NDArray[Any] | None]) -> NDArray[Any] | None:
        present = [part for part in parts if part is not None]
        return join(present) if len(present) == len(parts) else None

    first = conditions[0]
    return first._replace(
        kind=patch.kind if first.kind.startswith("processor") else first.kind,
        value=whole([each.value for each in conditions]),
        gradient=whole([each.gradient for each in conditions]),
        mixed=[join(parts) for parts in zip(*(each.mixed for each in conditions), strict=False)],
    )


def _values(entry: Entry, count: int, width: int, what: str) -> NDArray[Any]:
    """From `uniform 1`, `uniform (1 0 0)` or `nonuniform` and a list."""
    items = entry.value if isinstance(entry.value, list) else []
    shape = (count, width) if width > 1 else (count,)

    def damaged(problem: str) -> Unreadable:
        return Unreadable(problem, entry.location.path, entry.location.line)

    if unknown := [item for item in items if isinstance(item, Unknown)]:
        raise damaged(
            f"the value needs {unknown[0].text[:40]}, which is never run or looked up outside the case"
        )
    if isinstance(entry.value, Dictionary):
        raise damaged(
            f"values of the type '{entry.value.word('type')}' are known only once the solver has run"
        )
    factor = 1.0
    for stated in (item for item in items if isinstance(item, Dimensions)):  # as in `uniform 1 [bar]`
        if (resolved := stated.resolve()) is None:
            raise damaged(f"[{stated.text[:40]}] is no known unit: write the value in SI")
        factor, items = resolved[0], [item for item in items if item is not stated]
    listed = bool(items) and isinstance(items[0], str) and items[0] == "nonuniform"
    if listed and not count:
        return np.empty(shape)
    try:
        values = items[-1] if isinstance(items[-1], np.ndarray) else np.array(items[-1], float)
        values = values if factor == 1 else values * factor
        if not listed:
            return np.broadcast_to(values.reshape(shape[1:]), shape)
        found = len(values)
    except (IndexError, TypeError, ValueError):
        raise damaged(f"expected 'uniform' or 'nonuniform' and values of {width} component(s)") from None
    if values.shape != shape:
        raise damaged(
            f"it holds {found} values where the mesh has {count} {what}: the mesh changed after the run, "
            "or the file is from another case; run the solver again"
        )
    return values if values.dtype.kind == "f" else values.astype(float)
