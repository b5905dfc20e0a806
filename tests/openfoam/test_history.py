"""Logs and monitors: whether a run converged, and its forces as results."""

import gzip
import re
import shutil

import numpy as np
import pytest

from pinneapple_check.fields.history import Series, joined, outcome
from pinneapple_check.fields.settling import drifts, trends
from pinneapple_check.readers import read_result
from pinneapple_check.records import Status
from pinneapple_check.solvers.openfoam import logs
from tests.mutations import mutants
from tests.openfoam.editing import declared, replace
from tests.support import checks_of, fired, the_check

STEPS = np.arange(1.0, 401)


def write_log(path, residuals, end="End\n", indent="", region=""):
    def step(number, value):
        solved = (
            f"DICPCG:  Solving for p, Initial residual = {value:g}, Final residual = 1e-9, No Iterations 3"
        )
        return f"{indent}Time = {number}\n\n{region}{solved}\n{indent}ExecutionTime = 1 s\n\n"

    steps = "".join(step(number, value) for number, value in enumerate(residuals, 1))
    path.write_text(f"Exec   : simpleFoam\n{steps}{end}")


def test_a_converged_run_passes_with_its_plots(logged, project):
    logged("laminar")
    report = project.check()
    residuals, monitors = checks_of(report, "PC755")
    assert report.decision == "APPROVED" and residuals.passed and monitors.passed
    assert [curve.label for curve in residuals.figure.curves] == ["Ux", "Uy", "p", "limit"]
    assert residuals.figure.curves[2].y[0] == 1 and monitors.figure.curves


@pytest.mark.parametrize(
    ("removed", "left"), [("postProcessing", "residuals"), ("log.simpleFoam", "monitors")]
)
def test_the_log_and_the_monitors_each_show_an_early_stop(logged, project, removed, left):
    path = logged("stopped-early") / removed
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    check = the_check(project.check(), "PC755")
    assert (check.subject, check.status) == (left, Status.FAIL)
    assert check.location.path == "case/system/controlDict"


@pytest.mark.parametrize(
    ("residuals", "status", "word"),
    [
        (10 ** (-STEPS / 200), Status.FAIL, "falling"),
        (10 ** (-STEPS / 80), Status.PASS, "within"),
        (1e-4 * 10 ** (STEPS / 200), Status.FAIL, "rising"),
        (5e-3 * (1.5 + np.sin(STEPS)), Status.WARN, "stalled"),
        (np.full(400, 0.5), Status.FAIL, "stalled"),
    ],
)
def test_a_residual_is_judged_by_its_level_and_its_course(case, project, residuals, status, word):
    write_log(case("hump") / "log.simpleFoam", residuals)
    check = the_check(project.check(), "PC755")
    assert check.status is status and word in check.message


def test_a_criterion_that_is_met_must_not_be_loose(case, project):
    write_log(
        case("hump") / "log.simpleFoam", 10 ** (-STEPS / 400), "SIMPLE solution converged in 400\nEnd\n"
    )
    assert "tighten the criterion" in the_check(project.check(), "PC755").message


def test_a_long_log_is_sampled_to_the_same_verdict(case, project, monkeypatch):
    write_log(case("hump") / "log.simpleFoam", 10 ** (-STEPS / 200))
    whole = the_check(project.check(), "PC755")
    monkeypatch.setattr(logs, "SAMPLE_BYTES", 2**12)
    monkeypatch.setattr(logs, "TAIL_BYTES", 2**10)
    sampled = the_check(project.check(), "PC755")
    assert sampled.message == whole.message and len(sampled.figure.curves[0].x) < 100


@pytest.mark.parametrize(
    "form", [{"region": "Solving for solid region hot\n"}, {"region": "hot  ", "indent": "     "}]
)
def test_each_region_has_its_own_residuals(tmp_path, form):
    write_log(tmp_path / "log", [0.5, 0.25], **form)
    log = logs.solver_log(tmp_path, "")
    assert [step.initial for step in logs.logged_steps(log, "hot")] == [{"p": 0.5}, {"p": 0.25}]
    assert not list(logs.logged_steps(log, "cold"))


def test_residuals_come_from_solver_info_without_a_log(case, project):
    case("hump")
    rows = "".join(f"{n:g}\tGAMG\t{10 ** (-n / 200):e}\t1e-9\t3\tfalse\n" for n in STEPS)
    header = "# Time  \tp_solver\tp_initial\tp_final\tp_iters\tp_converged\n"
    project.write("case/postProcessing/info/0/solverInfo.dat", header + rows)
    assert the_check(project.check(), "PC755").value == pytest.approx(0.01)


def test_the_residual_of_a_component_that_is_round_off_is_left_out(logged, project):
    noise = r"\g<0>\nPBiCG:  Solving for Uz, Initial residual = 0.7, Final residual = 0.1, No Iterations 1"
    log = logged("laminar") / "log.simpleFoam"
    log.write_text(re.sub(r"(?m)^Time = \d+$", noise, log.read_text()))
    assert the_check(project.check(), "PC755", "residuals").passed


@pytest.mark.parametrize(("source", "passes"), [("stopped-early/4", False), ("hump/400", True)])
def test_with_no_history_the_last_two_written_iterations_are_compared(solved, case, project, source, passes):
    folder = case("hump")
    assert the_check(project.check(), "PC755").status is Status.NOT_RUN
    shutil.copytree(solved / source, folder / "360")
    assert the_check(project.check(), "PC755").passed == passes


def test_steps_that_end_unsolved_are_a_warning(logged, project):
    log = logged("small-steps") / "log.icoFoam"
    assert the_check(project.check(), "PC755").passed
    log.write_text(re.sub(r"Final residual = [^,]+", "Final residual = 0.05", log.read_text()))
    assert the_check(project.check(), "PC755").status is Status.WARN


def test_a_run_that_was_asked_to_stop_is_complete(logged, project):
    folder = logged("small-steps")
    replace(folder / "system/controlDict", "endTime 0.2", "endTime 9")
    assert "PC005" in fired(project.check())
    replace(
        folder / "log.icoFoam", "Time = 0.2\n", "sigStopAtWriteNow : setting up write and stop\nTime = 0.2\n"
    )
    assert "PC005" not in fired(project.check())


@pytest.mark.parametrize(
    ("values", "drifting"),
    [
        (1 + np.exp(-STEPS / 200), True),
        (1 + np.exp(-STEPS / 40), False),
        (1 + 0.3 * np.sin(STEPS / 9), False),
        (1 + 0.3 * np.sin(STEPS / 9) + STEPS / 2000, True),
        (np.exp(-STEPS / 30), False),
    ],
    ids=["creeping", "settled", "periodic", "periodic and creeping", "on its way to zero"],
)
def test_a_monitor_drifts_only_if_its_mean_does(values, drifting):
    (found,) = drifts([Series("Cd", STEPS, values)], met=False)
    assert (found.share > 0.01) == drifting


def test_a_short_run_that_still_swings_has_not_settled():
    (found,) = drifts([Series("Cl", STEPS[:24], 1 + 0.05 * np.cos(STEPS[:24] * np.pi / 2))], met=False)
    assert found.share > 0.05


def test_a_restart_replaces_the_steps_that_it_takes_again():
    first, second = Series("p", STEPS, STEPS), Series("p", STEPS[99:200], np.zeros(101))
    assert joined([first, second]).values.tolist() == [*range(1, 100), *[0] * 101]
    assert trends([joined([first, second])])[0].level == 0


def test_the_mean_and_amplitude_of_a_sine_do_not_depend_on_its_phase():
    for phase in (0, 1, 2):
        found = outcome(Series("Cl", STEPS, 2 + 0.3 * np.sin(STEPS / 7 + phase)))
        assert found == pytest.approx((2, 0.3), rel=3e-3)


def test_forces_and_probes_are_results(logged):
    folder = logged("laminar") / "postProcessing"
    forces, probes = (read_result(folder / name).history for name in ("forces/0/force.dat", "probes/0/U"))
    last = (folder / "forces/0/force.dat").read_text().splitlines()[-1]
    assert list(forces) == ["total", "pressure", "viscous"]
    assert forces["total"].values[-1].tolist() == [float(x) for x in last.split("(")[1].strip(")\t ").split()]
    assert {name: each.shape for name, each in probes.items()} == {"U_probe0": (37, 3)}  # one lies outside


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("force.dat", "# Time,(total_x,total_y,total_z)\n1,(1.5,2,3)\n2,(4,5,6)\n"),
        ("force.dat", "time total\n1 (1.5 2 3)\n2 (4 5 6)\n"),
        ("force.dat", "# Force\n# iteration\ttotal\n\n1\t(1.5 2 3)\n2\t(4 5 6)\n"),
        ("force.txt", "Time;total\r\n1;(1,5 2 3)\r\n2;(4 5 6)\r\n"),
        ("force.csv", '"# Time","(total_x total_y total_z)"\n1,"(1.5 2 3)"\n2,"(4 5 6)"\n'),
    ],
)
def test_a_history_that_was_saved_again_keeps_its_vectors(project, name, text):
    assert read_result(project.write(name, text)).history["total"].values.tolist() == [[1.5, 2, 3], [4, 5, 6]]


def test_a_heading_for_each_number_in_the_brackets(project):
    path = project.write("force.dat", "t, Fx, Fy, Fz\n1, (1 2 3)\n2, (4 5 6)\n")
    assert read_result(path).history["Fy"].values.tolist() == [2, 5]


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_compressed_log_tells_the_same(logged, project, padding):
    log = logged("laminar") / "log.simpleFoam"
    plain = [(each.status, each.value) for each in project.check(select=["PC005", "PC755"]).checks]
    shutil.rmtree(log.with_name("postProcessing"))
    text = log.read_text().replace("\nExecutionTime", "\n" + "." * (padding // 3) + "\nExecutionTime")
    log.unlink()
    log.with_name("log.simpleFoam.gz").write_bytes(gzip.compress(text.encode(), 0))
    assert (each := the_check(project.check(select=["PC755"]), "PC755")).passed and (
        each.status,
        each.value,
    ) in plain
    log.with_name("log.simpleFoam.gz").write_bytes(gzip.compress(text.rpartition("End")[0].encode(), 0))
    assert the_check(project.check(select=["PC005"]), "PC005").is_finding


def test_nested_brackets_are_several_vectors(project):
    header = "# Time       forces(pressure viscous)\tmoments(pressure viscous)\n"
    path = project.write("forces.dat", header + "1\t((1 2 3) (4 5 6)) ((7 8 9) (0 1 2))\n")
    assert read_result(path).history["moments_pressure"].values.tolist() == [[7, 8, 9]]


@pytest.mark.parametrize(("high", "holds"), [(1, True), (0.001, False)])
def test_a_case_offers_its_monitors_by_name(logged, project, high, holds):
    logged("laminar")
    check = the_check(project.check(declared(f'bounds = {{ "force.total_x" = [0, {high}] }}')), "PC401")
    assert check.passed == holds


@pytest.mark.parametrize(
    ("mean", "amplitude", "subjects"),
    [(2, 0.3, []), (2.1, 0.3, ["Cd"]), (2, 0.2, ["Cd.amplitude"]), (2, 0, ["Cd.amplitude"])],
)
@pytest.mark.parametrize("keys", ["", ", qoi = { Cd = { rel = 0.02 } }"])
def test_an_oscillation_is_compared_by_mean_and_amplitude(project, mean, amplitude, subjects, keys):
    for name, values in (("a", 2 + 0.3 * np.sin(STEPS / 7)), ("b", mean + amplitude * np.cos(STEPS / 7))):
        project.write(f"{name}.dat", "# Time  \tCd\n" + "".join(map("{:g}\t{:e}\n".format, STEPS, values)))
    report = project.check(f'[[result]]\npath = "b.dat"\nreference = {{ path = "a.dat"{keys} }}')
    assert len(checks_of(report, "PC702")) == 2
    assert [check.subject for check in report.findings] == subjects


@pytest.mark.parametrize(
    "name", ["log.simpleFoam", "postProcessing/forces/0/force.dat", "postProcessing/probes/0/U"]
)
def test_no_damage_to_a_history_is_an_internal_error(logged, project, name):
    """Forty mutants of each file. `check` itself fails on an internal error."""
    path = logged("laminar") / name
    toml = declared('bounds = { "force.total_x" = [0, 1] }')
    toml += f'\n[[result]]\npath = "case/{name}"' * ("post" in name)
    for text in mutants(path.read_text(), 40):
        path.write_text(text)
        assert checks_of(project.check(toml, select=["PC005", "PC209", "PC40", "PC75"]), "PC751")
