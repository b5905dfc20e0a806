"""The model back end: accuracy, the choice of step, and staying inside the domain."""

import math

import numpy as np
import pytest

from pinneapple_check import check_model
from pinneapple_check.metamorphic.domain import box_sampler
from pinneapple_check.numerics.model.differences import DifferenceStencils, answer
from pinneapple_check.numerics.terms import Variable
from tests.support import checks_of, fired, the_check

SQUARE = {"x": (0, 1), "y": (0, 1)}
POISSON = {"domain": SQUARE, "equation": "-k*lap(u) = 2*pi**2*sin(pi*x)*sin(pi*y)"}


def check(model, **keys):
    report = check_model(model, **{"n_points": 256, "budget": 200, **keys})
    assert not report.errors, report.errors
    return report


def hill(x, y):
    return np.sin(np.pi * x) * np.sin(np.pi * y)


@pytest.mark.parametrize("partial", ["x", "xx", "xy", "xxx", "xxxx", "xxyy"])
def test_differences_are_of_fourth_order(partial):
    def model(columns):
        return {"u": np.exp(3 * columns["x"] + 2 * columns["y"])}

    centres = answer(model, {"x": np.array([0.5]), "y": np.array([0.4])})
    exact = centres["u"] * 3 ** partial.count("x") * 2 ** partial.count("y")

    def error(step):
        stencils = DifferenceStencils(model, box_sampler(SQUARE), centres, {tuple(partial)}, step)
        return abs(stencils.derivative(tuple(partial), Variable("u", "u")) - exact).item()

    assert math.log2(error(0.08) / error(0.04)) == pytest.approx(4, abs=0.1)


def test_no_stencil_leaves_the_domain_or_its_where():
    def ring(x, y):
        assert (x * x + y * y >= 0.04).all() and ((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)).all()
        return {"u": np.log(x * x + y * y)}

    equations = ["lap(u) = 0", "dx(dy(u)) = -4*x*y/(x**2 + y**2)**2"]
    report = check(ring, domain=SQUARE, where="x**2 + y**2 >= 0.04", equation=equations)
    assert [each.value < 1e-5 for each in checks_of(report, "PC302")] == [True, True]


@pytest.mark.parametrize("offset", [0, 300])
def test_float32_noise_is_no_fault_and_hides_none(offset):
    def model(x, y):
        return {"u": (offset + hill(x, y)).astype(np.float32)}

    assert the_check(check(model, **POISSON, parameters={"k": 1}), "PC302").value < 0.01
    wrong = the_check(check(model, **POISSON, parameters={"k": 1.5}), "PC302")
    assert wrong.is_finding and "fits k = 1, not 1.5" in wrong.message and wrong.figure.points


def test_too_few_digits_are_not_run():
    report = check(
        lambda x, y: {"u": (30 + np.exp(x) * np.sin(y)).astype(np.float16)},
        domain=SQUARE,
        equation="lap(u) = 0",
    )
    assert the_check(report, "PC302").status == "not_run"


@pytest.mark.parametrize(
    "fault",
    [
        lambda x, y: 1e-3 * np.exp(-((x - 0.4) ** 2 + (y - 0.5) ** 2) / 0.03**2),
        lambda x, y: 10 * np.maximum(x - 0.95, 0) ** 3,
    ],
)
def test_a_large_step_does_not_smooth_a_local_fault_away(fault):
    report = check(
        lambda x, y: {"u": x * y + fault(x, y)}, domain=SQUARE, equation="lap(u) = 0", n_points=1024
    )
    assert the_check(report, "PC302").is_finding


def test_a_kink_between_two_materials_is_no_fault():
    def wall(x):
        return {"T": np.where(x < 0.5, x, 0.5 + (x - 0.5) / 4)}

    report = check(wall, domain={"x": (0, 1)}, physics="heat", parameters={"k": "where(x < 0.5, 1, 4)"})
    assert the_check(report, "PC302").passed


@pytest.mark.parametrize(
    ("divisor", "rules"), [(2, set()), (3, {"PC103", "PC106", "PC204", "PC302", "PC305", "PC701", "PC704"})]
)
def test_other_inputs_are_parameters(divisor, rules):
    report = check(
        lambda x, k, q: {"T": q / k * x * (1 - x) / divisor},
        domain={"x": (0, 1), "k": (1, 10), "q": (10, 100)},
        physics="heat",
        bc={"x=min": {"T": 0}, "x=max": {"T": {"gradient": "-q/k/2"}}},
        reference={"exact": {"T": "q/k*x*(1 - x)/2"}},
        integrals=[{"of": "T", "equals": "q/k/12"}],
        tolerances={"max-error": 1e-3},
    )
    assert fired(report) == rules
    assert all(each.status != "not_run" for each in report.checks)


@pytest.mark.parametrize(
    ("fault", "rules"),
    [
        (lambda x, t: 0, set()),
        (lambda x, t: 0.02 * t, {"PC105"}),
        (lambda x, t: 0.1 * (x - 0.5), {"PC103", "PC202", "PC205", "PC305"}),
    ],
)
def test_a_periodic_wave(fault, rules):
    report = check(
        lambda x, t: {"u": 2 + np.sin(2 * np.pi * (x - t)) + fault(x, t)},
        domain={"x": (0, 1), "t": (0, 1)},
        equation="dt(u) + dx(u) = 0",
        conserved="u",
        ic={"u": "2 + sin(2*pi*x)"},
        bc={"x=min": {"u": {"periodic": "x=max"}}},
        n_points=1024,
    )
    assert fired(report) == rules


def test_the_sampling_error_of_an_integral_is_noise():
    def disc(equals):
        keys = {"domain": SQUARE, "where": "x**2 + y**2 < 1", "tolerances": {"integral": 1e-7}}
        return the_check(
            check(lambda x, y: {"u": 1 + 0 * x}, integrals=[{"of": "u", "equals": equals}], **keys), "PC106"
        )

    assert [disc(each).status for each in ("pi/4", 0.85)] == ["not_run", "fail"]


@pytest.mark.parametrize(("leak", "rules"), [(0, set()), (0.5, {"PC101", "PC102", "PC302"})])
def test_a_vector_output(leak, rules):
    def channel(x, y):
        return {"U": np.column_stack([y * (1 - y) * (1 - leak * x), 0 * x]), "p": -0.2 * x}

    keys = {
        "physics": "incompressible-flow",
        "parameters": {"nu": 0.1},
        "bc": {"y=min": {"U": {"slip": True}}},
    }
    assert fired(check(channel, domain=SQUARE, ignore=["PC206"], **keys)) == rules


def test_a_wall_is_a_table_of_points(project):
    project.write("wall.csv", "x,y\n0.5,0.5\n0.25,0.5\n")
    report = check(lambda x, y: {"u": x - 0.5}, domain=SQUARE, bc={"wall.csv": {"u": 0}})
    assert "u is -0.25, not 0, at x = 0.25, y = 0.5" in the_check(report, "PC201").message


@pytest.mark.parametrize(("most", "status"), [(200, "pass"), (400, "fail")])
def test_an_impossible_output(most, status):
    report = check(lambda q: {"T": 300 - q}, domain={"q": (0, most)}, units={"T": "K"})
    assert the_check(report, "PC402").status == status


@pytest.mark.parametrize(("exact", "rules"), [("2*a", set()), ("3*a", {"PC701"}), ("[a, a]", {"PC003"})])
def test_a_model_of_whole_fields_has_a_reference_but_no_residual(exact, rules):
    keys = {"domain": {"a": {"shape": [4, 4], "range": [1, 2]}}, "reference": {"exact": {"u": exact}}}
    report = check(lambda a: {"u": 2 * a}, equation="lap(u) = 0", **keys)
    assert fired(report) == {"PC004", *rules} and the_check(report, "PC302").status == "not_run"


def test_values_that_are_not_finite_are_blamed_on_nothing_else():
    keys = {"equation": "lap(u) = 0", "bc": {"x=max": {"u": 1}}, "reference": {"exact": {"u": "x"}}}
    report = check(lambda x, y: {"u": np.where(x > 0.8, np.nan, x)}, domain=SQUARE, **keys)
    assert fired(report) == {"PC004", "PC403"}
    assert {the_check(report, rule).status for rule in ("PC201", "PC302", "PC701")} == {"not_run"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"equation": "dt(u) = lap(u)"}, "add t = [start, end]"),
        ({"bc": {"inlet": {"u": 0}}}, "a model has no patch 'inlet'"),
        ({"bc": {"x=2": {"u": 0}}}, "lies outside the domain"),
        ({"bc": {"x=min": {"u": 0}}, "where": "x > 0.5"}, "no point of x=min meets where"),
    ],
)
def test_a_declaration_that_cannot_be_honoured(keys, message):
    assert message in the_check(check(lambda x, y: {"u": x}, domain=SQUARE, **keys), "PC003").message
