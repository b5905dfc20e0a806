"""What is declared of a case is judged as declared, whatever the case itself says."""

import pytest

from tests.openfoam.editing import declared
from tests.support import fired, the_check

HEAT, FLOW = 'physics = "heat"', 'equation = "dot(U, grad(U)) + grad(p) = div(nu*grad(U))"'


@pytest.mark.parametrize(
    ("name", "keys", "fires"),
    [
        ("conduction-heated", [HEAT], False),
        ("conduction-heated", [HEAT, "parameters = { q = 0 }"], True),
        ("conduction-heated", ['equation = "lap(T) = 0"'], True),
        ("hump", [FLOW], False),
        ("porous", [FLOW], True),
    ],
)
def test_the_sources_of_a_case_do_not_mend_an_equation_that_has_none(case, project, name, keys, fires):
    case(name)
    assert fired(project.check(declared(*keys), select=["PC301"])) == ({"PC301"} if fires else set())


@pytest.mark.parametrize(("gradient", "error"), [(-0.75, 0), (0, 0.19)])
def test_a_leak_along_a_thin_body_is_measured_by_what_it_does(case, project, gradient, error):
    case("strip")
    check = the_check(project.check(declared(f"bc.roof.T = {{ gradient = {gradient} }}")), "PC204")
    assert check.value == pytest.approx(error, abs=0.01) and check.is_finding == bool(error)


def test_the_iterations_of_a_steady_solver_are_no_history(case, project):
    case("conduction")
    report = project.check(declared('equation = "dt(T) = 0.1*lap(T)"', "ic = { T = 300 }", 'time = "all"'))
    assert "sought a steady state" in the_check(report, "PC004").message


@pytest.mark.parametrize(("name", "decision"), [("hump", "APPROVED"), ("nearly-converged", "REVIEW")])
def test_with_no_log_only_a_residual_far_under_its_limit_shows_convergence(case, project, name, decision):
    case(name)
    report = project.check()
    assert the_check(report, "PC301").passed and report.targets[0].decision == decision
