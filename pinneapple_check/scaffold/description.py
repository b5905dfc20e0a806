"""A target in words: what was read from its files, and how its declaration is understood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel

from pinneapple_check.config import DEFAULT_TOLERANCES, Declaration
from pinneapple_check.config.values import Amount
from pinneapple_check.engine.checking import make_target
from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.geometry import Geometry, Globe, Grid, Mesh, StaggeredGrid
from pinneapple_check.fields.limits import kind_of
from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.physics.names import Names
from pinneapple_check.readers.formats import format_of
from pinneapple_check.schema import kebab
from pinneapple_check.targets.physics import bind
from pinneapple_check.targets.result import ResultTarget

Entry = tuple[str, Sequence[str]]
"""A heading and its lines."""


def describe(declaration: Declaration[Any]) -> list[str]:
    """Of a sweep, the first run stands for all."""
    runs = list(make_target(declaration).runs())
    target, spec = runs[0], declaration.spec
    entries: list[Entry] = [("runs", [f"{len(runs)}, of which the first is shown"] * (len(runs) > 1))]
    if spec.kind == "result" or (spec.kind == "model" and (spec.physics or spec.equation)):
        target.load()
    if isinstance(target, ResultTarget):
        entries += _result(target)
    if spec.kind in ("result", "model") and (target.spec.physics or target.spec.equation):
        entries += _problem(target)
    if not declaration.discovered or target.spec is not spec:
        entries += _settings(target.spec, declaration.keys)
    return [
        f"{spec.label} ({spec.kind})",
        *(f"  {'' if at else title:<12}{line}" for title, lines in entries for at, line in enumerate(lines)),
    ]


def _columns(rows: Iterable[Sequence[str]]) -> list[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _result(target: ResultTarget) -> Iterator[Entry]:
    result = target.result
    geometry = result.frames[result.selected[-1]].geometry
    yield "format", [each.title for each in map(format_of, target.paths[:1]) if each]
    yield "geometry", [_shape(geometry), *_extents(target, geometry)]
    times = [each for each in result.times if each is not None]
    span = f", at t = {times[0]:g}" + f" to {times[-1]:g}" * (len(times) > 1) if times else ""
    span += f" {target.unit_text('t')}" * bool(times and target.unit_text("t"))
    yield "frames", [f"{len(result.times):,}{span}; {len(result.selected):,} to judge"]
    yield "fields", _columns(_field(target, name) for name in target.fields)
    yield "not read", [f"{name}, as {cause}" for name, cause in result.unread.items()]
    table, roles = bind(target).field_table(), {}
    for physics, kind in KINDS.items():
        names = Names(table, {}, target.spec.roles, kind)
        for role in kind.roles if target.spec.physics in (None, physics) else ():
            with suppress(PinneappleError):
                if names.has(role):
                    roles[physics, role] = ", ".join(dict.fromkeys(each.field for each in names.field(role)))
    posed = [name for name, kind in KINDS.items() if (name, next(iter(kind.roles), "")) in roles]
    yield (
        "roles",
        _columns((f"{role} = {name}", f"in {of}") for (of, role), name in roles.items() if of in posed),
    )
    planes = " ".join(f"{axis}=min {axis}=max" for axis in sorted(geometry.axes))
    yield "boundaries", [*_columns(_boundaries(geometry)), *[planes] * bool(planes)]
    blocks = geometry.cell_sets if isinstance(geometry, Mesh) else {}
    yield "blocks", _columns((name, f"{len(cells):,} cells") for name, cells in blocks.items())


def _shape(geometry: Geometry) -> str:
    if isinstance(geometry, Grid):
        kind = "cells" if geometry.centering == "cell" else "points"
        kind += {Globe: " on a globe", StaggeredGrid: ", staggered"}.get(type(geometry), "")
        assumed = "; the order of the axes is assumed: declare axes" * geometry.order_assumed
        return (
            f"a grid of {' x '.join(map(str, geometry.shape))} {kind}{assumed}" if geometry.axes else "none"
        )
    if isinstance(geometry, Mesh):
        counts = Counter(
            {"polyhedron": geometry.cell_count - sum(len(each.nodes) for each in geometry.blocks)}
        )
        for kind, nodes in geometry.blocks:
            counts[kind] += len(nodes)
        cells = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        return f"a mesh of {len(geometry.points):,} points and {cells} cells"
    if isinstance(geometry, PolyMesh):
        return f"a finite-volume mesh of {geometry.cell_count:,} cells"
    return f"a cloud of {len(geometry.coordinates('points')):,} points"


def _extents(target: ResultTarget, geometry: Geometry) -> Iterator[str]:
    if isinstance(geometry, Grid):
        lines: Any = geometry.positions
    else:
        lines = geometry.coordinates("cells" if isinstance(geometry, PolyMesh) else "points").T
    for axis, line in zip(geometry.axes, lines, strict=True):
        yield f"{axis} from {np.min(line):.6g} to {np.max(line):.6g} {target.unit_text(axis) or ''}".rstrip()
    if isinstance(geometry, Grid) and geometry.unplaced:
        yield "some of these are mere indices: declare domain"


def _field(target: ResultTarget, name: str) -> Sequence[str]:
    field, text = target.fields[name], target.unit_text(name)
    low, high, all_finite = field.extremes
    kind = kind_of(name, text, target.fields, field.meaning)
    return (
        name,
        "no unit" if text is None else text if target.unit_of(name) else f"{text} (unknown)",
        (f"{field.components} components" if field.components > 1 else "scalar")
        + f" on {field.on}" * bool(field.shape),
        (f"{low:.6g} to {high:.6g}" if low <= high else "no value") + ", with NaN or Inf" * (not all_finite),
        kind.title if kind else "",
    )


def _boundaries(geometry: Geometry) -> Iterator[Sequence[str]]:
    if isinstance(geometry, PolyMesh):
        yield from ((each.name, f"{each.size:,} faces, {each.kind}") for each in geometry.sides)
    if isinstance(geometry, Mesh):
        for name, nodes in geometry.point_sets.items():
            sides = sum(len(each.nodes) for each in geometry.side_sets.get(name, ()))
            yield name, f"{sides:,} sides" if sides else f"{len(nodes):,} nodes"


def _problem(target: Any) -> Iterator[Entry]:
    bound, lines = bind(target), []
    for law in bound.problem.laws:
        lines.append(f"{law.name}: {law.tree} = 0")
        try:
            terms = bound.form(law).equation.terms
            lines.append("  its terms: " + "; ".join(dict.fromkeys(term.label for term in terms)))
        except PinneappleError as error:
            lines.append(f"  it cannot be judged: {error}")
    kind, names = bound.problem.kind, bound.problem.names
    yield "equations", lines
    zeros = (name for name in (kind.optional if kind else ()) if name not in bound.problem.given)
    yield "sources", [f"{name} = 0 (default)" for name in zeros if not names.has(name)]


def _settings(spec: Any, typed: Mapping[str, Any]) -> Iterator[Entry]:
    given = set(map(kebab, typed))
    from_file = {kebab(key) for key in spec.model_fields_set} - given
    lines = []
    for key, value in ((kebab(key), value) for key, value in spec if key not in ("tolerances", "card")):
        source = "" if key in given else " (from the files)" if key in from_file else " (default)"
        lines += [f"{name} = {text}{source}" for name, text in _flat(key, value)]
    yield "settings", lines
    own = [f"{key} = {value:g}" for key, value in spec.tolerances.items()]
    usual = [f"{key} = {value:g}" for key, value in DEFAULT_TOLERANCES.items() if key not in spec.tolerances]
    yield (
        "tolerances",
        [*own, *(", ".join(usual[at : at + 4]) + " (default)" for at in range(0, len(usual), 4))],
    )


def _flat(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Dotted keys, as TOML would have them."""
    if isinstance(value, BaseModel | Mapping):
        parts = value.items() if isinstance(value, Mapping) else ((kebab(k), v) for k, v in value)
        for name, part in parts:
            yield from _flat(
                f"{key}.{name}" if str(name).replace("-", "_").isidentifier() else f'{key}."{name}"', part
            )
    elif isinstance(value, Amount):
        yield key, f"{value.expression}" + f" in SI, from {value.unit}" * bool(value.unit)
    elif type(value) in (list, tuple):
        if any(isinstance(each, BaseModel | Mapping) for each in value):
            yield from (pair for at, each in enumerate(value) for pair in _flat(f"{key}[{at}]", each))
        elif value:
            yield key, f"[{', '.join(map(str, value))}]"
    elif value is not None and value != "":
        yield key, str(value).lower() if isinstance(value, bool) else str(value)
