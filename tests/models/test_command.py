import shutil
import subprocess
import sys

import pytest

from tests.support import fired, the_check

PROGRAM = r"""
#include <stdio.h>
int main(void) {
    double q, k;
    char header[100];
    if (HEADER && fgets(header, sizeof header, stdin)) puts("T");
    while (scanf("%lf,%lf", &q, &k) == 2) printf("%.17g\n", q / k + (k > 9 ? SLIP : 0));
    return 0;
}
"""
MODEL = """
[[model]]
path = {path}
outputs = ["T"]
domain = {{ q = [1, 5], k = [1, 10] }}
budget = 300
reference = "known.csv"
"""


@pytest.fixture(autouse=True)
def known(project):
    project.write("known.csv", "q,k,T\n1,2,0.5\n3,4,0.75\n2,8,0.25\n")


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.parametrize(("header", "slip", "findings"), [(1, 0, set()), (0, 0, set()), (1, 0.1, {"PC705"})])
def test_a_c_program_as_model_and_as_second_implementation(project, header, slip, findings):
    project.write("engine.c", PROGRAM)
    project.write("model.py", "f = lambda q, k: q / k")
    subprocess.run(["gcc", f"-DHEADER={header}", f"-DSLIP={slip}", "engine.c", "-o", "engine"], check=True)
    report = project.check(MODEL.format(path='{ command = ["./engine"] }') + 'agrees-with = "model.py:f"')
    assert the_check(report, "PC702").passed
    assert fired(report) == findings


def test_bare_numbers_as_fortran_and_csv_writers_print_them(project):
    project.write("rows.txt", '# engine 1.2\n  5.0D-01\n"0.75"\n0.25,\n')
    path = f"{{ command = ['{sys.executable}', '-c', 'print(open(\"rows.txt\").read())'] }}"
    assert the_check(project.check(MODEL.format(path=path), select="PC702"), "PC702").passed


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("print('T\\n1')", "wrote 1 row for 3"),
        ("pass", "wrote nothing"),
        ("print('hello')", "no usable table"),
        ("import sys; '4.0' in sys.stdin.read() and sys.exit('no convergence')", "exited with status 1"),
    ],
)
def test_a_failing_program(project, script, words):
    project.write("engine.py", script)
    path = f"{{ command = ['{sys.executable}', '-S', 'engine.py'] }}"
    assert words in the_check(project.check(MODEL.format(path=path), select="PC702"), "PC003").message


def test_a_program_that_cannot_start(project):
    toml = MODEL.format(path='{ command = ["./engine"] }')
    assert "build or install it" in the_check(project.check(toml), "PC001").message
    project.write("engine", "")
    assert "make it executable" in the_check(project.check(toml), "PC001").message
