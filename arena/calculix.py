"""A bar under a load or a film, solved by CalculiX where it is installed, and checked through its files."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arena.cases import Family, Plant, Solved, Traits
from benchmarks.calculix_job import SOLID, STORED, STORED_HEAT, bar, solve
from pinneapple_check import check_result
from pinneapple_check.records import Report
from pinneapple_check.solvers import read_result


def _deck(traits: Traits, drawn: np.ndarray, plant: Plant) -> str:
    length, modulus, load, moved = drawn * [1, *map(plant.factor, ("coefficient", "load", "boundary-value"))]
    mesh = bar(
        traits["element"], (traits["cells"], 2, 2), length / np.array([1, *[traits["slenderness"]] * 2])
    )
    strain = 1e-3 * load * drawn[1] / traits["slenderness"] ** 2
    loads = {
        "pressure": f"*DLOAD\nTOP,P2,{strain:.6g}",
        "force": f"*CLOAD\nTIP,2,{strain * (length / traits['slenderness']) ** 2 / 10:.6g}",
        "gravity": f"*DLOAD\nEALL,GRAV,{strain * traits['slenderness'] / length:.6g},0,0.6,-0.8",
        "film": (
            f"*FILM\nTOP,F2,0,{drawn[1] / length:.6g}\n*DFLUX\n"
            f"EALL,BF,{100 * load * drawn[1] / length**2:.6g}"
        ),
    }
    is_heat = traits["load"] == "film"
    law = f"*CONDUCTIVITY\n{modulus:.6g}" if is_heat else f"*ELASTIC\n{modulus:.6g},0.3\n*DENSITY\n1"
    step = (
        "*INITIAL CONDITIONS,TYPE=TEMPERATURE\nNALL,0\n*STEP\n*HEAT TRANSFER,STEADY STATE\n"
        f"*BOUNDARY\nFIX,11,11,{30 * moved:.6g}"
        if is_heat
        else f"*STEP\n*STATIC\n*BOUNDARY\nFIX,2,3\nFIX,1,1,{1e-3 * moved * length:.6g}"
    )
    stored = STORED_HEAT if is_heat else STORED
    stored = {
        "all": stored,
        "field": stored.partition(",")[0] + "\n",
        "binary": stored.replace("NODE FILE", "NODE OUTPUT").replace("EL FILE", "ELEMENT OUTPUT"),
    }[traits["stored"]]
    return f"{mesh}*MATERIAL,NAME=STEEL\n{law}\n{SOLID}{step}\n{loads[traits['load']]}\n{stored}*END STEP\n"


def job(traits: Traits, random: np.random.Generator, plant: Plant) -> Solved:
    drawn = 10 ** random.uniform([-1, 1, -0.3, -0.3], [2.5, 6, 0.3, 0.3])
    folder = TemporaryDirectory()
    deck = Path(folder.name) / "job.inp"
    deck.write_text(_deck(traits, drawn, plant))
    assert solve(deck), "CalculiX did not solve it"
    deck.write_text(_deck(traits, drawn, Plant()))
    fields = read_result([deck]).frames[-1].fields

    def check() -> Report:
        return check_result(folder.name)

    return Solved(fields["NT" if traits["load"] == "film" else "U"].values.astype(float), check)


_TRAITS = {
    "element": ("C3D8", "C3D8I", "C3D20", "C3D20R"),
    "cells": (6, 16),
    "slenderness": (3, 20),
    "load": ("pressure", "force", "gravity", "film"),
    "stored": ("all", "field", "binary"),
}
FAMILIES = (Family("calculix", job, _TRAITS, ("coefficient", "boundary-value", "load"), 0.03),) * bool(
    shutil.which("ccx")
)
