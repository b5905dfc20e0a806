"""EnSight's text has no end mark, and VTK reads on past a cut."""

import pytest

from pinneapple_check import check_result
from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.vtk.ensight import require_whole
from tests.readers.solver_files import Y, ensight

ONE = " 1.00000e+00"
GOLD = "part of a pump\n\nnode id given\nelement id given\npart\n1\nblock 1\n"
TRIANGLE = "coordinates\n3\n1\n2\n3\n" + f"{ONE}\n" * 9
CASES = {
    "mixed cells": (
        "ensight gold",
        GOLD + TRIANGLE + "tria3\n1\n1\n1 2 3\nnsided\n1\n2\n3\n1 2 3\n",
        "vector per element",
        "U\npart\n1\ntria3\n" + f"{ONE}\n" * 3 + "nsided\n" + f"{ONE}\n" * 3,
    ),
    "polyhedra": (
        "ensight gold",
        GOLD + TRIANGLE + "nfaced\n1\n1\n2\n3\n3\n1 2 3\n3 2 1\n",
        "scalar per element",
        f"T\npart\n1\nnfaced partial\n1\n1\n{ONE}\n",
    ),
    "block": (
        "ensight gold",
        GOLD + "block\n3 2 1\n" + f"{ONE}\n" * 18,
        "scalar per element",
        "T\npart\n1\nblock undef\n" + f"{ONE}\n" * 3,
    ),
    "version 6": (
        "ensight",
        "a\nb\nnode id off\nelement id off\ncoordinates\n3\n"
        + f"{ONE * 3}\n" * 3
        + "part 1\npoint probe\ntria3\n1\n1 2 3\n",
        "vector per node",
        f"U\n{ONE * 6}\n{ONE * 3}\n",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_cut_after_any_line_is_seen(tmp_path, name):
    version, geometry, kind, variable = CASES[name]
    case = tmp_path / "a.case"
    case.write_text(f"FORMAT\ntype: {version}\nGEOMETRY\nmodel: a.geo\nVARIABLE\n{kind}: U a.var\n")
    files = {tmp_path / "a.geo": geometry, tmp_path / "a.var": variable}
    for path, text in files.items():
        path.write_text(text)
    require_whole(case)
    for path, text in files.items():
        lines = text.splitlines(keepends=True)
        for count in range(len(lines)):
            path.write_text("".join(lines[:count]))
            with pytest.raises(Unreadable, match="cut short"):
                require_whole(case)
        path.write_text(text)


@pytest.mark.parametrize("suffix", [".geo", ".scl"])
def test_a_lost_last_line_is_a_finding(tmp_path, suffix):
    ensight(case := tmp_path / "plate.case")
    cut = case.with_suffix(suffix)
    cut.write_text("".join(cut.read_text().splitlines(keepends=True)[:-1]))
    assert [each.rule for each in check_result(case).findings] == ["PC001"]


def test_a_later_time_keeps_the_parts_of_the_first(tmp_path):
    ensight(case := tmp_path / "plate.case")
    case.write_text(case.read_text().replace("plate.scl", "T.*"))
    first = case.with_suffix(".scl").read_text()
    both = first + "part\n2\ncoordinates\n" + f"{ONE}\n" * len(Y)
    for name in ("T.0", "T.1"):
        (tmp_path / name).write_text(both)
    require_whole(case)
    (tmp_path / "T.1").write_text(first)
    with pytest.raises(Unreadable, match=r"T\.1 is cut short"):
        require_whole(case)
