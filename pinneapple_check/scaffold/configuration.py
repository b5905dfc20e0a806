"""A first `pinneapple.toml`. What was found is declared, and what only its owner knows is a comment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.report.text import harmless
from pinneapple_check.scaffold.arrays import Potential
from pinneapple_check.scaffold.survey import FoundModel, FoundResult
from pinneapple_check.scaffold.trained import Trained

MOST_NAMES = 12

_HEADER = """\
# What `pinneapple check` checks. Paths are relative to this file.
# Below, a line with one "#" is an example: correct it, then remove the "#".
# `pinneapple check --list-rules` lists the rules, and `--explain PC303` describes one.

[check]
fail-on = "error"  # or "warning", "review", "never"
# ignore = ["PC502"]"""

_EXAMPLES = (FoundResult("results/run.vtu", {"T": None}), FoundModel("model.py:predict", ("k",), ("T",)))


def is_declared(found: FoundResult | FoundModel) -> bool:
    return not found.problem and not (isinstance(found, FoundModel) and found.is_code)


def configuration(findings: Sequence[FoundResult | FoundModel], schema: str | None = None) -> str:
    blocks = [_HEADER if schema is None else f"#:schema ./{schema}\n{_HEADER}"]
    explained = False
    for found in findings or _EXAMPLES:
        lines = list(_result(found, not explained) if isinstance(found, FoundResult) else _model(found))
        explained = explained or (isinstance(found, FoundResult) and _needs_physics(found))
        if not (findings and is_declared(found)):
            lines = [line if line.startswith("#") else f"# {line}" for line in lines]
        if found.problem:
            lines.insert(0, f"## Left out: {harmless(found.problem)}")
        elif isinstance(found, FoundModel) and found.is_code:
            lines.insert(0, "## Declaring this model runs its code.")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def _needs_physics(found: FoundResult) -> bool:
    return not (found.problem or found.states_physics)


def _result(found: FoundResult, explain: bool) -> Iterator[str]:
    yield "[[result]]"
    yield f"path = {_text(found.path)}" + (f"  # {_listed(list(found.units))}" if found.units else "")
    if found.states_physics:
        yield "## Its physics, parameters and boundary conditions are read from its own files."
    elif explain and _needs_physics(found):
        field = next(iter(found.units), "T")
        yield f'# physics = "heat"  # or {", ".join(name for name in KINDS if name != "heat")}'
        yield '# parameters = { k = "45 W/(m K)", q = 0 }'
        if bare := [name for name, unit in found.units.items() if unit is None][:MOST_NAMES]:
            yield "# units = " + _table(dict.fromkeys(bare, '"1"'))
        yield "# bounds = " + _table({field: "[0, inf]"})
        yield f'# bc."x=min".{_key(field)} = 0'


def _model(found: FoundModel) -> Iterator[str]:
    inputs, outputs = found.inputs or ["x"], found.outputs or ["y"]
    yield "[[model]]"
    path = {"build": _text(found.build), "weights": _text(found.path)}
    yield f"path = {_table(path) if found.build else _text(found.path)}"
    if trained := found.trained:
        inputs, outputs = trained.inputs, list(trained.quantiles.values()) or trained.outputs
        remark = "  # a guess from the table: they must be in the model's order" * trained.is_guess
        yield f"inputs = [{', '.join(map(_text, inputs))}]{remark}"
        yield f"outputs = [{', '.join(map(_text, outputs))}]"
        yield f"train-samples = {_text(trained.table)}  # gives the domain, and is replayed"
        for side, files in found.normalise.items():
            value = (
                _text(files) if isinstance(files, str) else _table({k: _text(v) for k, v in files.items()})
            )
            yield f"normalise.{side} = {value}"
        if trained.quantiles:
            levels = _table({f"{level:g}": _text(name) for level, name in trained.quantiles.items()})
            yield f"quantiles = {_table({trained.outputs[0]: levels})}"
            observations = f"observations = {_text(trained.test or 'test.csv')}  # to test their coverage"
            yield observations if trained.test else f"# {observations}"
        elif trained.test:
            limits = _table(dict.fromkeys(outputs, "{ nrmse = 0.1 }"))
            yield f"# reference = {_table({'path': _text(trained.test), 'qoi': limits})}"
        if trained.arrays.potential:
            yield from _potential(trained.arrays.potential, inputs, outputs)
            return
        if trained.arrays.grid:
            yield from _operator(trained)
            return
    else:
        yield f"# outputs = [{', '.join(map(_text, outputs))}]"
        yield f"# domain = {_table(dict.fromkeys(inputs, '[1, 10]'))}  # the range of each input, in order"
    yield "# relations = ["
    relation = {"kind": '"monotonic"', "input": _text(inputs[0]), "output": _text(outputs[0])}
    yield "#     " + _table({**relation, "direction": '"increasing"'}) + ","
    yield "# ]"


def _potential(names: Potential, inputs: Sequence[str], outputs: Sequence[str]) -> Iterator[str]:
    """These hold of any atoms that no outer field acts on."""

    def used(*wanted: str | None) -> str:
        return ", ".join(_text(name) for name in wanted if name and name in (*inputs, *outputs))

    positions, together = _text(names.positions), used(names.positions, names.numbers, names.forces)
    yield "relations = ["
    if names.forces and used(names.forces):
        slope = f"of = {_text(names.energy)}, by = {positions}, equals = {_text('-' + names.forces)}"
        yield f'    {{ kind = "derivative", {slope} }},'
    vectors = used(names.cell, names.forces)
    yield f'    {{ kind = "rigid-motion", points = [{positions}], vectors = [{vectors}] }},'
    yield f'    {{ kind = "reorder", together = [{together}] }},' + "  # of one species" * (
        not used(names.numbers)
    )
    yield "]"


def _operator(trained: Trained) -> Iterator[str]:
    arrays, axes = trained.arrays, {}
    for name, (stored, periodic) in arrays.grid.items():
        key, place = ("positions", _text(f"{trained.table}:{stored}")) if stored else ("range", "[0, 1]")
        axes[name] = _table({key: place, "periodic": "true"}) if periodic else place
    is_stored = all(axis.stored for axis in arrays.grid.values())
    yield f"grid = {_table(axes)}" + "  # a guess: give the true extent" * (not is_stored)
    state = next(iter(arrays.feed or trained.outputs))
    if arrays.feed:
        feed = _table({name: _text(output) for name, output in arrays.feed.items()})
        rollout = _table({"feed": feed, "dt": f"{arrays.dt or 1:.7g}", "steps": str(arrays.steps)})
        yield f"rollout = {rollout}" + "  # a guess: give the true dt" * (not arrays.dt)
    remark = "## Say what must hold of its answers, as in"
    if arrays.feed:
        yield f"{remark} conserved = [{_text(state)}], or in an `equation`."
    else:
        yield f"{remark} bc.{_text(f'{next(reversed(axes))}=min')}.{_key(state)} = 0, or in an `equation`."


def _listed(names: Sequence[str]) -> str:
    return harmless(", ".join(names[:MOST_NAMES])) + (", ..." if len(names) > MOST_NAMES else "")


def _table(values: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{_key(name)} = {value}" for name, value in values.items()) + " }"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _text(name)


def _text(value: str) -> str:
    """A TOML string. Bytes of a file name that are no text have no spelling in one."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in value)
    return re.sub(r"\\U0000D[89A-F]..", "?", f'"{"".join(escaped)}"')
