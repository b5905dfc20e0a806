"""The reader, against what OpenFOAM's own tools make of the same cases."""

import gzip
import json
import re
import shutil

import numpy as np
import pytest

from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.solvers import case_at
from pinneapple_check.solvers.interface import NoResult
from tests.openfoam.editing import latest, read_case, replace
from tests.openfoam.make_cases import MEASURED


@pytest.mark.parametrize("name", MEASURED)
def test_volumes_areas_and_fluxes_agree_with_checkmesh_and_postprocess(solved, name):
    frame = latest(solved / name)
    mesh = frame.geometry
    areas = np.linalg.norm(mesh.metrics.areas, axis=0)
    found = {
        "Total volume": mesh.volumes.sum(),
        "Min volume": mesh.volumes.min(),
        "Max volume": mesh.volumes.max(),
        "Minimum face area": areas.min(),
        "Maximum face area": areas.max(),
    }
    for patch in ("inlet", "outlet"):
        found[f"{patch} flux"] = frame.fields["phi"].conditions[patch].value.sum()
        found[f"{patch} area"] = areas[mesh.patches[patch].faces].sum()
    assert found == pytest.approx(json.loads((solved / name / "measured.json").read_text()), rel=1e-5)


@pytest.mark.parametrize("name", ["warped", "polyhedra"])
def test_every_centre_and_volume_agrees_with_postprocess(solved, name):
    frame = latest(solved / name)
    mesh, centres = frame.geometry, frame.fields["C"]
    assert mesh.volumes == pytest.approx(frame.fields["V"].values, rel=1e-5)
    assert mesh.coordinates("cells") == pytest.approx(centres.values, abs=6e-6)
    floor = mesh.face_centres(mesh.patches["floor"].faces).T
    assert floor == pytest.approx(centres.conditions["floor"].value, abs=6e-6)


@pytest.mark.parametrize("name", ["binary", "gzip", "decomposed", "collated"])
def test_every_form_of_a_case_gives_the_same_cells_in_the_same_order(solved, name):
    plain, other = latest(solved / "hump"), latest(solved / name)
    assert list(other.geometry.patches) == list(plain.geometry.patches)
    assert other.geometry.volumes == pytest.approx(plain.geometry.volumes, rel=1e-4)
    for field in ("U", "p"):
        assert other.fields[field].values == pytest.approx(plain.fields[field].values, abs=2e-5)
    fluxes = [np.sort(abs(frame.fields["phi"].values)) for frame in (plain, other)]
    assert fluxes[1] == pytest.approx(fluxes[0], abs=2e-7)


def transcode(path, item, label, scalar, order):
    """Rewrite the lists of a binary file as another build of OpenFOAM would write them."""
    data, parts, position = path.read_bytes(), [], 0
    while match := re.compile(rb"(?:List<(\w+)> *)?\n(\d+)\n\(").search(data, position):
        kind = match[1].decode() if match[1] else item
        old, new = ("<i4", f"{order}i{label // 8}") if kind == "label" else ("<f8", f"{order}f{scalar // 8}")
        values = np.frombuffer(data, old, int(match[2]) * (3 if kind == "vector" else 1), match.end())
        parts += [data[position : match.end()], values.astype(new).tobytes()]
        position = match.end() + values.nbytes
    arch = f"{'LSB' if order == '<' else 'MSB'};label={label};scalar={scalar}".encode()
    path.write_bytes(b"".join([*parts, data[position:]]).replace(b"LSB;label=32;scalar=64", arch))


@pytest.mark.parametrize("build", [(64, 64, "<"), (32, 32, "<"), (64, 32, ">")])
def test_other_sizes_and_byte_orders(solved, case, project, build):
    folder = case("binary")
    for name in ("owner", "neighbour", "faces"):
        transcode(folder / "constant/polyMesh" / name, "label", *build)
    for name in ("constant/polyMesh/points", "400/U", "400/p", "400/phi"):
        transcode(folder / name, "vector", *build)
    assert latest(folder).fields["U"].values == pytest.approx(latest(solved / "binary").fields["U"].values)
    report = project.check()
    assert {"PC101", "PC102", "PC301"} <= {check.rule for check in report.checks}
    assert all(check.passed for check in report.checks if check.rule != "PC755")


def test_a_field_has_its_unit_digits_and_line(solved):
    fields = latest(solved / "hump").fields
    assert {name: field.unit for name, field in fields.items()} == {
        "U": "m s-1",
        "p": "m2 s-2",
        "phi": "m3 s-1",
    }
    assert (fields["phi"].on, fields["U"].on, fields["U"].components) == ("faces", "cells", 3)
    lines = (solved / "hump/400/U").read_text().splitlines()
    assert lines[fields["U"].location.line - 1].startswith("internalField")
    assert lines[fields["U"].conditions["outlet"].location.line - 1].strip() == "outlet"
    digits = [
        latest(solved / name).fields["U"].digits for name in ("hump", "three-digits", "swirl", "binary")
    ]
    assert digits == [6, 3, 10, None]


def test_the_digits_are_those_written_even_if_the_setting_has_changed(case):
    folder = case("three-digits")
    replace(folder / "system/controlDict", "writePrecision 3", "writePrecision 12")
    assert latest(folder).fields["U"].digits == 3


def test_times_are_sorted_as_numbers_and_initial_conditions_are_no_result(solved):
    result = read_case(solved / "cavity", time="all")
    assert result.times == [0, 10, 15, 20]
    assert result.selected == [1, 2, 3]
    assert read_case(solved / "cavity", time=15).selected == [2]
    with pytest.raises(DeclarationError, match=r"no time 14; the nearest are 0, 10, 15, 20"):
        read_case(solved / "cavity", time=14)


def test_results_without_a_mesh_are_unreadable_and_a_template_has_none(case):
    folder = case("hump")
    assert case_at(folder).has_run()
    (folder / "constant/polyMesh").rename(folder / "mesh")
    assert case_at(folder)
    with pytest.raises(Unreadable, match="no mesh"):
        latest(folder)
    shutil.rmtree(folder / "400")
    assert not case_at(folder).has_run()
    with pytest.raises(NoResult):
        read_case(folder)


def test_stray_files_and_the_folders_of_function_objects_are_passed_over(case):
    folder = case("hump")
    (folder / "401").mkdir()
    shutil.copy(folder / "400/p", folder / "401/yPlus")
    shutil.copy(folder / "400/U", folder / "400/U.orig")
    (folder / "400/notes.txt").write_text("looks converged")
    frame = latest(folder)
    assert (frame.time, sorted(frame.fields)) == (400, ["U", "p", "phi"])


def test_a_later_time_in_the_processor_folders_wins(solved, case):
    folder = case("decomposed")
    shutil.copytree(solved / "stopped-early/4", folder / "4")
    assert read_case(folder).times == [0, 4, 400]
    assert latest(folder).geometry.cell_count == latest(folder, time=4).geometry.cell_count


def test_a_missing_processor_folder_is_named(case):
    folder = case("decomposed")
    shutil.rmtree(folder / "processor3")
    with pytest.raises(Unreadable, match="processor 3: a processor folder is missing"):
        latest(folder)


def test_a_moving_mesh_takes_its_points_from_each_time(solved):
    start, end = (latest(solved / "piston", time=time) for time in (0, 0.2))
    assert (start.geometry.volumes.sum(), end.geometry.volumes.sum()) == pytest.approx((0.2, 0.18), rel=1e-4)
    assert (start.step.moving, end.step.moving) == (False, True)


def test_regions(solved):
    folder = solved / "two-solids"
    assert (case_at(folder).regions(), case_at(solved / "hump").regions()) == (["cold", "hot"], [])
    hot, cold = (latest(folder, region=name).fields["T"].values for name in ("hot", "cold"))
    assert hot.mean() > 350 > cold.mean()
    with pytest.raises(DeclarationError, match="set region to one of cold, hot"):
        read_case(folder)
    with pytest.raises(DeclarationError, match="did you mean 'hot'"):
        read_case(folder, region="Hot")


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("hump", {"physics": "incompressible-flow", "parameters": {"nu": 0.01}}),
        ("conduction", {"physics": "heat", "parameters": {"alpha": 0.1}}),
        ("tracer", {"physics": "advection-diffusion", "parameters": {"D": 0.01}, "roles": {"c": "T"}}),
        ("bracket", {"physics": "elasticity", "parameters": {"E": 2e11, "nu": 0.3}, "plane-stress": True}),
        ("sloshing", {}),
    ],
)
def test_a_case_declares_its_own_physics(solved, name, keys):
    assert read_case(solved / name).declarations == keys


def test_names_that_mislead_get_their_meaning(solved):
    assert latest(solved / "tracer").fields["T"].meaning == "tracer"
    assert latest(solved / "conduction").fields["T"].meaning is None
    assert latest(solved / "sloshing").fields["alpha.water"].meaning == "phase-fraction"


def test_a_file_saved_on_windows_reads_the_same(solved, case):
    folder = case("hump")
    for path in (path for path in folder.rglob("*") if path.is_file()):
        path.write_bytes(b"\xef\xbb\xbf// Str\xf6mung\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    frame, clean = latest(folder), latest(solved / "hump")
    assert (frame.fields["U"].values == clean.fields["U"].values).all()
    assert (frame.geometry.volumes == clean.geometry.volumes).all()
    assert read_case(folder).declarations["parameters"] == {"nu": 0.01}


def test_a_gzip_stream_may_not_expand_beyond_what_its_mesh_needs(case):
    folder = case("gzip")
    (folder / "400/U.gz").write_bytes(
        gzip.compress(gzip.decompress((folder / "400/U.gz").read_bytes()) + b" " * 2**25, 1)
    )
    with pytest.raises(Unreadable, match="expands to over 16 MiB"):
        latest(folder).fields["U"].read(slice(1))


def test_long_binary_lists_are_judged_where_they_lie_as_their_copies_are(case, project, monkeypatch):
    folder = case("binary")
    copied = [(check.rule, check.status, check.value) for check in project.check().checks]
    monkeypatch.setattr("pinneapple_check.solvers.openfoam.lists.MAPPED_BYTES", 0)
    assert not latest(folder).fields["U"].values.flags.writeable
    assert [(check.rule, check.status, check.value) for check in project.check().checks] == copied


def test_lists_that_span_many_pieces_read_the_same(solved, monkeypatch):
    whole = latest(solved / "hump")
    velocity, volumes = whole.fields["U"].values, whole.geometry.volumes
    monkeypatch.setattr("pinneapple_check.solvers.openfoam.sources.PIECE", 64)
    pieced = latest(solved / "hump")
    assert (pieced.fields["U"].values == velocity).all() and (pieced.geometry.volumes == volumes).all()
