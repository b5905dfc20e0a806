import numpy as np
import pytest

from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.fields.geometry import Cloud, Grid
from pinneapple_check.fields.limits import physical_limit
from pinneapple_check.readers import delimited, read_result
from pinneapple_check.readers.names import split_heading
from pinneapple_check.readers.tables import parse_table, read_table
from tests.readers.placing import assert_placed, linear

SPELLINGS = {
    "plain": "x,p [Pa]\n0.5,1200.25\n1,-3\n",
    "semicolons": "x;p [Pa]\r\n0,5;1200,25\r\n1;-3\r\n",
    "thousands": "x;p (Pa)\n0,5;1.200,25\n1;\N{MINUS SIGN}3\n",
    "quoted": '"x","p [Pa]"\n"0.5","1,200.25"\n"1","-3"\n',
    "tabs": "x\tp [Pa]\n0,5\t1 200,25\n1\t-3\n",
    "aligned": "#   x     p [Pa]\n  0.5  1.20025D3\n    1         -3\n",
    "title": "Run 12, cold start\nExported:,2024\n\nx , p [Pa] \n\n0.5, 1200.25\n,\n1, -3\n\n",
    "row of units": "x,p\n,Pa\n0.5,1200.25\n1,-3\n",
    "trailing separators": "x,p [Pa],,\n0.5,1200.25,,\n1,-3,,\n",
    "index and labels": ',x,grid,p [Pa]\n0,0.5,"coarse, old",1200.25\n1,1,fine,-3\n',
    "joined files": "x,p [Pa]\n0.5,1200.25\nx,p [Pa]\n1,-3\n",
    "footer": "x,p [Pa]\n0.5,1200.25\n1,-3\nTotal,1197.25\nend of data\n",
    "units in cells": "x,p\n0.5,1200.25 Pa\n1,-3 Pa\n",
    "line break in a label": 'grid,x,p [Pa]\n"coarse,\nold",0.5,1200.25\nfine,1,-3\n',
    "excel": "sep=;\nx;p [Pa]\n0,5;1200,25\n1;-3\n",
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_spellings_of_one_table(tmp_path, name, encoding):
    (path := tmp_path / "a.csv").write_bytes(SPELLINGS[name].encode(encoding))
    table = read_table(path)
    assert {name: column.tolist() for name, column in table.columns.items()} == {
        "x": [0.5, 1],
        "p": [1200.25, -3],
    }
    assert table.units == {"p": "Pa"}
    assert SPELLINGS[name].splitlines()[table.location(1).line - 1].rstrip('", Pa').endswith("3")


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("x,p\n1,2\n2,abc\n3,4\n", "'abc' under 'p' on line 3 is no number", 3),
        ('h,cells\n1,"18,000"\n2,"8,000"\n', "decimal comma or a thousands separator", 2),
        ("x,p\n1,2\n2,3,4\n", "line 3 has 3 values under 2 names", 3),
        ("x,p,T\n1,2,3\n2,3", "line 3 has 2 values under 3 names", 3),
        ("name,value\na,about 1\nb,2\nc,3\n", "'about 1' under 'value'", 2),
        ("x,p\n1 m,2\n5 mm,3\n", "mixes the units m, mm", 3),
        ("1,2\n3,4\n", "no header", 1),
        ("p,p\n1,2\n", "two columns are named 'p'", 1),
        ("", "no row of numbers", None),
    ],
)
def test_what_cannot_be_read_names_its_line(text, cause, line):
    with pytest.raises(Unreadable, match=cause) as error:
        parse_table(text)
    assert error.value.line == line


def test_columns_forgive_case_and_spaces():
    table = parse_table("Flow Rate,T,t\n1,2,3\n")
    assert (table.column("flow_rate")[0], table.column("T")[0], table.column("t")[0]) == (1, 2, 3)
    with pytest.raises(DeclarationError, match="did you mean 'Flow Rate'"):
        table.column("flowrat")


def test_one_column_with_decimal_commas():
    assert parse_table("T\n1,5\n2,25\n").columns["T"].tolist() == [1.5, 2.25]


def test_an_empty_cell_is_nan(project):
    field = read_result(project.write("a.csv", "x,u\n0,\n1,nan\n2,1.5\n")).frames[0].fields["u"]
    assert np.isnan(field.values).tolist() == [True, True, False]
    assert field.filled is None


def test_rows_in_any_order_make_a_grid_if_they_fill_one(project):
    rows = np.random.default_rng(0).permutation(
        [(x, y, 0, linear(x, y, 0)) for x in range(3) for y in (0, 0.5)]
    )
    for kept, kind in ((rows, Grid), (rows[1:], Cloud)):
        text = '"Points:0","Points:1","Points:2","T"\n' + "\n".join(",".join(map(str, row)) for row in kept)
        frame = read_result(project.write("a.csv", text)).frames[0]
        assert isinstance(frame.geometry, kind)
        assert_placed(frame, "T", linear)


def test_comsol_times_and_length_unit(project):
    text = "% Model,a.mph\n% Length unit,mm\n% x,T (K) @ t=0,T (K) @ t=0.5\n0,300,310\n1,301,311\n2,302,312\n"
    result = read_result(project.write("a.csv", text))
    assert (result.times, result.coordinate_units["x"]) == ([0, 0.5], "mm")
    field = result.frames[1].fields["T"]
    assert (field.values.tolist(), field.unit) == ([310, 311, 312], "K")


def test_a_time_series_and_a_table_of_quantities(project):
    series = read_result(project.write("a.csv", "Time [min],V\n2,0.5\n1,0.75\n"))
    assert (series.times, series.history["V"].values.tolist(), series.frames[1].fields["V"].values) == (
        [1, 2],
        [0.75, 0.5],
        0.5,
    )
    quantities = read_result(project.write("b.csv", "Name;Value;Unit\nCd;0,31;\nlift;12;N\n")).quantities
    assert {name: (q.value, q.unit, q.location.line) for name, q in quantities.items()} == {
        "Cd": (0.31, None, 2),
        "lift": (12, "N", 3),
    }


def test_digits_follow_the_text():
    table = parse_table("a,b,c\n0.001234,1.23456e5,300\n0.5,1,301\n")
    assert [each.digits for each in table.variables] == [4, 6, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("probe,T\nA,1\n#2,9\nC,3\n", [1, 9, 3]),
        ("probe,T\nA,1\n#2,9\nend of data\n", [1, 9]),
        ("probe,T\n#1,1\n#2,9\n", [1, 9]),
        ("x,T\n0,1\n#2,9\n3,3\n", [1, 3]),
        ("probe,T\nA,1\nB,3\nTotal,4\nAverage,2\n", [1, 3]),
        ("probe,T\nstatic,1\ndynamic,3\ntotal,7\n", [1, 3, 7]),
        ("x [m],T [K],probe\n0 m,1.5,in\n0.5 m,2.5,wall\n", [1.5, 2.5]),
        ("% x    k (W/(m*K)) @ a=1, b=2    T\n0 1 2\n1 2 3\n", [2, 3]),
        ("X Location (m)    T\n0 1\n1 2\n", [1, 2]),
    ],
)
def test_labels_totals_and_headings(text, expected):
    assert parse_table(text).columns["T"].tolist() == expected


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("Equivalent (von-Mises) Stress (psi)", "Equivalent (von-Mises) Stress", "psi"),
        ("k (W/(m*K)) @ q0=200 (W)", "k @ q0=200 (W)", "W/(m*K)"),
        ("Velocity[i]", "Velocity[i]", None),
        ("Velocity[k] (m/s)", "Velocity[k]", "m/s"),
        ("T [C]", "T", "C"),
        ("Charge [C]", "Charge", "coulomb"),
    ],
)
def test_a_heading_is_a_name_and_a_unit(heading, name, unit):
    assert split_heading(heading) == (name, unit)


def test_the_unit_one_is_text(project):
    quantities = read_result(project.write("a.csv", "name,value,unit\nCd,1.17,1\nlength,0.84,m\n")).quantities
    assert [each[:2] for each in quantities.values()] == [(1.17, "1"), (0.84, "m")]


@pytest.mark.parametrize("seed", range(40))
def test_the_fast_path_reads_what_the_slow_one_does(monkeypatch, seed):
    random = np.random.default_rng(seed)
    cells = np.array(
        [[f"{a:.3f}", f"{b:.5f}", f"run {int(9 * a)}"] for a, b in random.random((450, 2))], object
    )
    odd = ["", "NA", "abc", '"1,5"', "1_0", "1.5D3", "****", "12%", '"', "nan", "1,2", " 7 ", "5 mm", "#3"]
    for _ in range(2):
        cells[random.integers(len(cells)), random.integers(3)] = odd[random.integers(len(odd))]
    text = "a,b,label\n" + "\n".join(map(",".join, cells))

    def outcome():
        try:
            table = parse_table(text)
        except Unreadable as error:
            return str(error)
        return repr({name: each.tolist() for name, each in table.columns.items()}), table.lines.tolist()

    fast = outcome()
    monkeypatch.setattr(delimited, "_plain_columns", lambda *_: None)
    assert fast == outcome()


def test_one_sign_of_utf_8_among_numbers(project):
    text = "probe,x [m],T [C],p [Pa]\nA,0.5,20,1200.5\n#2,1.5,30.5,\N{MINUS SIGN}3.25\nC,2.5,40.75,1500\n"
    assert read_table(project.write("a.csv", text)).columns["p"][1] == -3.25


def test_a_title_with_a_number_above_padded_commas():
    table = parse_table("Run 2\nx [ m ], p [ Pa ]\n0.5, 3\n1.0, 4\n")
    assert (table.columns["p"].tolist(), table.units) == ([3, 4], {"x": "m", "p": "Pa"})


def test_of_a_cfd_post_export_all_data_and_no_faces_are_rows():
    plane = "[Name]\nPlane {0}\n\n[Data]\nX [ m ], T [ K ]\n0.5, {0}\n\n[Faces]\n0, 1\n1, 2, 3\n\n"
    table = parse_table(plane.format(1) + plane.format(2))
    assert (table.columns["T"].tolist(), table.lines.tolist()) == ([1, 2], [6, 17])


def test_a_comsol_export_has_the_rows_that_it_counts(tmp_path):
    (path := tmp_path / "a.csv").write_text(text := "% Nodes,3\n% x,T (K)\n0,300\n1,301\n")
    with pytest.raises(Unreadable, match="2 rows, and its header counts 3"):
        read_table(path)
    path.write_text(text + "2,302\n")
    assert read_table(path).rows == 3


def test_a_monitor_of_star_ccm_is_named_once():
    assert split_heading("Physical Time: Physical Time (s)") == ("Physical Time", "s")
    assert split_heading("Velocity: Magnitude (m/s)") == ("Velocity: Magnitude", "m/s")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Velocity: Magnitude", "m/s"),
        ("Total Deformation", "mm"),
        ("Outlet Temperature Monitor", "K"),
        ("Turbulent Viscosity Ratio", None),
        ("phase-2-vof", None),
        ("mach-number", None),
    ],
)
def test_what_vendors_export_cannot_be_negative(name, text):
    assert physical_limit(name, text, ["pressure"]).low == 0
