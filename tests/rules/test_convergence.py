import pytest

from tests.support import checks_of, fired, the_check

H = (0.1, 0.05, 0.025, 0.0125)


def study(project, table, keys=""):
    if not isinstance(table, str):
        table = "h,Cd\n" + "".join(f"{h},{value!r}\n" for h, value in zip(H, table, strict=False))
    project.write("study.csv", table)
    return project.check(f'[[study]]\npath = "study.csv"\n{keys}')


@pytest.mark.parametrize(
    ("values", "status", "words"),
    [
        ([1 + h**2 for h in H], "pass", "GCI of Cd"),
        ([1 + 9 * h for h in H], "fail", "extrapolates to 1"),
        ([1.16, 0.96, 1.01], "warn", "oscillates"),
        ([1.0, 1.01, 1.03], "fail", "diverges: refining changes it by +0.01 and then by +0.02"),
        ([1.0, 1.01, -1e200], "fail", "diverges"),
        ([2.5, 2.5, 2.5], "pass", "identical"),
        ([2.500001, 2.500002, 2.499998], "pass", "changes by only"),
        ([2.6, 2.5, 2.5], "pass", "GCI of Cd is 0"),
        ([h**2 for h in H], "not_run", "about 0"),
        ([1.0, 1.01], "not_run", "2 of the 3 grids"),
    ],
)
def test_each_behaviour_has_its_status(project, values, status, words):
    check = the_check(study(project, values), "PC706", "Cd")
    assert check.status == status
    assert words in check.message
    assert check.location.line == len(values) + 1


@pytest.mark.parametrize("exact", ["", "exact = { cd = 1.0 }"])
@pytest.mark.parametrize(("order", "status"), [(2, "pass"), (3, "pass"), (1.85, "pass"), (1.5, "fail")])
def test_the_observed_order_is_held_to_the_formal(project, exact, order, status):
    check = the_check(study(project, [1 + h**order for h in H], f"order = 2\n{exact}"), "PC707")
    assert check.status == status
    assert check.value == pytest.approx(max(2 - order, 0) / 2, abs=1e-6)
    assert check.figure.log_y


def test_only_an_exact_value_shows_convergence_to_the_wrong_answer(project):
    values = [1.02 + h**2 for h in H]
    assert not fired(study(project, values, "order = 2"))
    assert fired(study(project, values, "order = 2\nexact = { Cd = 1 }")) == {"PC707"}


def test_a_column_of_errors_converges_to_zero(project):
    report = study(project, [3 * h**2 for h in H], "order = 2\nexact = { Cd = 0 }")
    assert [check.status for check in report.checks] == ["pass", "pass"]


def test_rounding_is_not_taken_for_a_lost_order(project):
    values = [round(1.0003 + 1.2 * h**2, 3) for h in H]
    assert not fired(study(project, values, "order = 2"))
    assert the_check(study(project, [1.0] * 3, "order = 2\nexact = { Cd = 1 }"), "PC707").status == "not_run"


def test_labels_and_empty_cells_are_no_quantities(project):
    table = """
        Grid;Level;Cells;CPU time;Cd;Cl
        fine;3;6400;900;1,01;0,51
        coarsest;0;100;1;1,64;
        medium;2;1600;90;1,04;0,54
        coarse;1;400;9;1,16;0,66
        Extrapolated;;;;1,00;0,50
        Total;6;8500;1000;4,85;1,71
    """
    checks = checks_of(study(project, table, "dimensions = 2"), "PC706")
    assert [(check.subject, check.status) for check in checks] == [("Cd", "pass"), ("Cl", "pass")]
    assert checks[0].evidence["order"] == pytest.approx(2)
    assert checks[0].figure.marks[0].y == pytest.approx(1)
    assert the_check(study(project, table, 'dimensions = 2\nquantities = ["cl"]'), "PC706").subject == "Cl"


@pytest.mark.parametrize(
    ("table", "keys", "rule", "words", "line"),
    [
        ("size,Cd\n1,1\n2,2\n", "", "PC001", "named h or cells", 2),
        ("h\n1\n2\n4\n", "", "PC001", "no quantity", 2),
        ("h,Cd\n1,1\n2,2\n1,3\n", "", "PC001", "two rows have h = 1", 4),
        ("h,Cd\n1,1\n0,2\n4,3\n", "", "PC001", "above 0", 3),
        ("h,Cd\n4,1\n2,2\n1,nan\n0.5,nan\n", "", "PC001", "nan on the finest grid", 5),
        ("cells,Cd\n100,1\n400,2\n", "", "PC003", "add dimensions", 1),
        ("cells,Cd\n3.600,1\n900,2\n", "dimensions = 2", "PC001", "digit separators", 2),
        ("h,drag\n1,1\n2,2\n4,4\n", "exact = { darg = 1 }", "PC003", "did you mean 'drag'", 3),
    ],
)
def test_a_bad_table_is_named_with_its_line(project, table, keys, rule, words, line):
    check = the_check(study(project, table, keys), rule)
    assert words in check.message
    assert check.location.line == line


def test_a_small_lasting_oscillation_warns_and_a_large_one_fails(project):
    assert the_check(study(project, [1, 1.001, 0.9995]), "PC706", "Cd").status == "warn"
    assert the_check(study(project, [1, 1.1, 0.9]), "PC706", "Cd").status == "fail"


@pytest.mark.parametrize(("exact", "status"), [(1, "pass"), (1.01, "pass"), (2, "fail"), (0, "fail")])
def test_without_an_order_a_quantity_must_still_approach_its_exact_value(project, exact, status):
    report = study(project, [1 + h**2 for h in H], f"exact = {{ Cd = {exact} }}")
    assert the_check(report, "PC707", "Cd").status == status


def test_mesh_quality_is_no_quantity_and_h_may_be_a_fraction(project):
    project.write(
        "study.csv", "h,N,y+,Max skewness,Cd\n1/4,4,4,.8,1.16\n1/8,8,2,.82,1.04\n1/16,16,1,.7,1.01\n"
    )
    report = project.check('[[study]]\npath = "study.csv"\norder = 2')
    assert {(check.subject, check.status) for check in report.checks} == {("Cd", "pass")}
