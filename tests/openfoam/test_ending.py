import shutil

import pytest

from tests.support import checks_of, fired, the_check

START = "Exec   : icoFoam\ntrapFpe: Floating point exception trapping enabled (FOAM_SIGFPE).\n\nTime = 17\n\n"
CRASH = "#1  Foam::sigFpe::sigHandler(int) at ??:?\n"


def test_a_run_that_missed_a_write(case, project):
    folder = case("cavity")
    assert the_check(project.check(), "PC005").passed
    shutil.rmtree(folder / "20")
    assert "15 of endTime 20" in the_check(project.check(), "PC005").message


@pytest.mark.parametrize("times", [["20"], ["10", "15", "20"]])
def test_a_log_tells_what_the_run_died_of(case, project, times):
    folder = case("cavity")
    for time in times:
        shutil.rmtree(folder / time)
    project.write("case/log.icoFoam", START + CRASH)
    project.write("case/log.blockMesh", "Exec   : blockMesh\nEnd\n")
    check = the_check(project.check(paths="case"), "PC005")
    assert check.is_finding and "floating-point exception at 17 of endTime 20" in check.message


@pytest.mark.parametrize("restart", ["", "Exec   : icoFoam\nTime = 20\n\nEnd\n"])
def test_a_restart_outdates_a_crash(case, project, restart):
    case("cavity")
    project.write("case/log.1", START + CRASH)
    project.write("case/log.2", restart)
    assert the_check(project.check(), "PC005").passed


def test_the_last_time_needs_what_was_solved_for_but_not_phi(case, project):
    folder = case("cavity")
    (folder / "20/phi").unlink()
    assert "PC005" not in fired(project.check())
    (folder / "20/U").unlink()
    assert the_check(project.check(), "PC005", "U").is_finding


def test_a_named_time_is_the_one_judged(case, project):
    (case("cavity") / "15/p").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert not checks_of(project.check(paths="case"), "PC001")
    assert "git lfs pull" in checks_of(project.check(paths="case/15"), "PC001")[0].message
