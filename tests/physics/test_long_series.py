"""A long series is judged in batches of frames, with the verdicts that single frames give."""

import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.fields import result
from pinneapple_check.numerics.grid import series, stencils
from tests.support import fired, the_check

HEAT = {"physics": "heat", "parameters": {"alpha": 0.1}, "units": {"T": "K"}}
ROD = HEAT | {
    "bc": {"x=min": {"T": 300}, "x=max": {"T": {"gradient": "-pi*exp(-0.1*pi**2*t)"}}},
    "integrals": [{"of": "T", "equals": "300 + 2/pi*exp(-0.1*pi**2*t)"}],
    "bounds": {"T": [299, 301]},
}


def rod(frames, x=None):
    x, t = np.linspace(0, 1, 21) if x is None else x, np.linspace(0.1, 1, frames)
    return {"x": x, "t": t, "T": 300 + np.exp(-0.1 * np.pi**2 * t)[:, None] * np.sin(np.pi * x)}


def plate(frames, hole=False):
    x, y, t = np.linspace(0, 1, 13), np.linspace(0, 1, 11) ** 1.2, np.linspace(0.3, 1, frames) ** 2
    T = 300 + np.einsum("i,j,k", np.exp(-0.2 * np.pi**2 * t), np.sin(np.pi * x), np.sin(np.pi * y))
    T[:, 5, 5] += np.nan if hole else 0
    return {"x": x, "y": y, "t": t, "T": T}


def spring(frames):
    t = np.linspace(0, 3, frames)
    return {"t": t, "T": 300 + np.cos(t)}


WALLS = {"bc": {"x=min": {"T": 300}, "y=max": {"T": 300}}, "conserved": ["T"]}
CELLS = rod(40, (np.arange(20) + 0.5) / 20)
PROBLEMS = {
    "rod": (rod(40), ROD),
    "cells": (CELLS, ROD),
    "steady cells": (CELLS, {"equation": "lap(T) = -pi**2*(T - 300)", "bc": ROD["bc"]}),
    "varying storage": (rod(40), {"equation": "(1 + t)*dt(T) = 0.1*(1 + t)*lap(T)"}),
    "plate": (plate(40), HEAT | WALLS),
    "masked plate": (plate(40, hole=True), HEAT | WALLS | {"mask": "nan"}),
    "spring": (spring(40), {"equation": "dt(dt(T)) + T = 300"}),
}


@pytest.mark.parametrize("fault", [0, 3], ids=["right", "wrong"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_batches_give_what_single_frames_do(monkeypatch, name, fault):
    arrays, keys = PROBLEMS[name]
    T = arrays["T"].copy()
    T[17] += fault * (1 + np.arange(T[17].size).reshape(T[17].shape) % 7 / 9)
    T[30] = T[29] if fault else T[30]
    monkeypatch.setattr(series, "BATCH_VALUES", 9 * T[0].size)
    batched = check_result(arrays | {"T": T}, **keys, ignore="PC305")
    monkeypatch.setattr(result, "LONG_SERIES", 100)
    single = check_result(arrays | {"T": T}, **keys, ignore="PC305")
    assert not batched.errors, batched.errors[0]
    assert [(c.rule, c.status) for c in batched.checks] == [(c.rule, c.status) for c in single.checks]
    for ours, theirs in zip(batched.checks, single.checks, strict=True):
        assert (ours.value or 0) == pytest.approx(theirs.value or 0, rel=1e-4, abs=1e-9), ours.rule
        assert ours.extent == pytest.approx(theirs.extent, rel=1e-4)
        assert ours.passed or ours.message == theirs.message


@pytest.mark.parametrize(("place", "rules"), [(0, {"PC201"}), (10, {"PC301", "PC404"})])
def test_a_fault_in_one_of_very_many_frames_is_found_without_a_step_for_each(monkeypatch, place, rules):
    arrays, blocks, make = rod(10_000), [], stencils.GridBlock.__init__
    monkeypatch.setattr(stencils.GridBlock, "__init__", lambda *given: blocks.append(make(*given)))
    arrays["T"][4_565, place] += 0.9
    report = check_result(arrays, **ROD, ignore="PC305")
    assert rules <= fired(report)
    for rule in rules:
        assert the_check(report, rule).evidence["worst"]["t"] == pytest.approx(arrays["t"][4_565], abs=2e-4)
    assert len(blocks) < 500


def test_a_table_of_the_same_series_gives_the_same(project):
    arrays = plate(40)
    arrays["T"][17, 0, 4] += 1
    places = np.meshgrid(*(arrays[axis] for axis in "txy"), indexing="ij")
    rows = np.column_stack([each.ravel() for each in (*places, arrays["T"])])
    np.savetxt(
        "r.csv", np.random.default_rng(0).permutation(rows), delimiter=",", header="t,x,y,T", comments=""
    )
    found = (check_result(source, **HEAT, **WALLS, select=["PC201", "PC301"]) for source in ("r.csv", arrays))
    table, memory = ([check.message for check in report.findings] for report in found)
    assert table == memory != []


def chain(links, first):
    return {"a0": first} | {f"a{i + 1}": f"(a{i} + a{i})/2" for i in range(links)}


def test_a_long_chain_of_parameters_is_worked_out_once_or_refused():
    x = np.linspace(0, 1, 21)
    line, equation = {"x": x, "T": 300 + x}, "div(a40*grad(T)) = 0"
    assert the_check(check_result(line, equation=equation, parameters=chain(40, "1 + 0*x")), "PC301").passed
    refused = check_result(line, equation=equation, parameters=chain(40, "1 + x"), select="PC301")
    assert "store it as a field" in refused.findings[0].message
