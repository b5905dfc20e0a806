"""The field files of one time, each read when it is first asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.polymesh import Condition, Patch, PatchedField
from pinneapple_check.readers.openfoam.dictionary import Dictionary, Dimensions, Entry, Unknown
from pinneapple_check.readers.openfoam.layout import Store
from pinneapple_check.readers.openfoam.lists import WIDTHS
from pinneapple_check.readers.openfoam.mesh import Piece, StoredMesh, join
from pinneapple_check.readers.openfoam.settings import Settings
from pinneapple_check.readers.openfoam.sources import head
from pinneapple_check.units import si_name

MAX_BYTES_A_FACE = 400
"""What a compressed field may expand to: nine components of seventeen digits, and room to spare."""

_CLASS = re.compile(r"(vol|surface)(Scalar|Vector|SphericalTensor|SymmTensor|Tensor)Field")
_BACKUPS = ("~", ".orig", ".org", ".bak", ".old", ".save", ".template")
_CONSTRAINTS = ("cyclic", "processor", "symmetry", "wedge", "nonConformal")


class Fields(Mapping[str, PatchedField]):
    def __init__(self, store: Store, instance: str, stored: StoredMesh, settings: Settings) -> None:
        self._store, self._instance, self._stored, self._settings = store, instance, stored, settings
        self._read: dict[str, PatchedField] = {}

    @cached_property
    def _names(self) -> list[str]:
        """A file with a damaged header still counts if the case has such a field, so that it is reported."""
        names = {file.removesuffix(".gz"): file for file in self._store.files(self._instance)}
        return [
            name for name, file in names.items() if not name.endswith(_BACKUPS) and self._is_field(name, file)
        ]

    def _is_field(self, name: str, file: str) -> bool:
        start = head(self._store.folder(self._instance) / file).decode(errors="replace")
        kind = "".join(re.findall(r"\bclass\s+([^\s;]+);", start)[-1:])
        if "Field" in kind:  # those on points and finite areas are not read
            return bool(_CLASS.fullmatch(kind))
        return name in ("U", "p", "phi", "T") or name in self._settings.initial_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> PatchedField:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._read:
            self._read[name] = self._field(name)
        return self._read[name]

    def _field(self, name: str) -> PatchedField:
        stored, path = self._stored, self._store.folder(self._instance) / name
        files, kinds, binary = [], set(), True
        for parser in self._store.open(self._instance, name, MAX_BYTES_A_FACE * len(stored.mesh.owner)):
            files.append(parser.dictionary())
            kinds.add(parser.kind)
            path, binary = parser.source.path, parser.encoding.binary
            if "internalField" not in files[-1].entries:
                raise Unreadable(f"{name} has no internalField{files[-1].excuse()}; write it again", path)
        if len(files) != stored.ranks:
            raise Unreadable(f"it holds {len(files)} of {stored.ranks} processors; write it again", path)
        if len(kinds) > 1 or not (kind := _CLASS.fullmatch(kinds.pop())):
            raise Unreadable("its header does not give the class of a field; write it again", path)
        width, on_cells = WIDTHS[kind[2][0].lower() + kind[2][1:]], kind[1] == "vol"
        counts, what = (stored.cell_counts, "cells") if on_cells else (stored.inner_counts, "inner faces")
        parts = [
            _values(file.entries["internalField"], count, width, what)
            for file, count in zip(files, counts, strict=True)
        ]
        if on_cells:
            values = stored.in_cell_order(parts)
        else:
            values = join([*parts, *(_stored_value(files, piece, width) for piece in stored.seams)])
        dimensions = [item.resolve() for item in files[0].items("dimensions") if isinstance(item, Dimensions)]
        powers = dimensions[0][1] if dimensions and dimensions[0] and dimensions[0][0] == 1 else None
        return PatchedField(
            name,
            values.__getitem__,
            values.shape,
            on="cells" if on_cells else "faces",
            components=width,
            unit=None if powers is None else si_name(powers),
            digits=None if binary else written_digits(values, self._settings.digits),
            location=files[0].locate("internalField"),
            conditions={
                patch.name: _joined(
                    [_condition(files, each, width) for each in stored.pieces[patch.name] if each.patch.size],
                    patch,
                )
                for patch in stored.mesh.sides
            },
            powers=powers,
            meaning=self._settings.meaning(name) if on_cells and width == 1 else None,
            locate_setting=partial(self._settings.locate_condition, name),
        )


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
    what = f"faces on {patch.name}"
    return Condition(
        found.value.word("type"),
        value and _values(value, patch.size, width, what),
        _values(gradient, patch.size, width, what) if gradient and _is_field(gradient) else None,
        found.location,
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
    listed = bool(items) and isinstance(items[0], str) and items[0] == "nonuniform"
    if listed and not count:
        return np.empty(shape)
    try:
        values = items[-1] if isinstance(items[-1], np.ndarray) else np.array(items[-1], float)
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


def written_digits(values: NDArray[Any], declared: int) -> int:
    """`writePrecision` may have changed since the run, so the values decide wherever they can."""
    sample = abs(values[:: len(values) // 500 + 1].ravel())
    sample = np.unique(sample[(sample > 1e-200) & (sample < 1e200)])
    mantissas = sample / 10 ** np.floor(np.log10(sample))
    for digits in range(1 if len(sample) >= 100 else declared, 14):
        scaled = mantissas * 10.0 ** (digits - 1)
        if (abs(scaled - scaled.round()) <= 2e-15 * scaled).all():
            return digits
    return max(declared, 14)
