import json

TABLE = "nodenumber, x-coordinate, y-coordinate, temperature, x-velocity, y-velocity\n" + "".join(
    f"{3 * i + j}, {i}, {j}, {300 + i}, 1, 0\n" for i in range(3) for j in range(3)
)
HEAT = """
[[result]]
name = "plate"
path = "export"
physics = "heat"
parameters = { k = "0.5 kW/m-K" }
bounds = { temperature = [0, 301] }
"""


def lines(done):
    assert done.returncode == 0, done.stderr
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_a_file_shows_what_can_be_declared(project):
    project.write("export", TABLE)
    shown = lines(project.cli("show", "export"))
    assert "geometry a grid of 3 x 3 points" in shown
    assert "temperature no unit scalar on points 300 to 302" in shown
    assert "roles U = x-velocity, y-velocity in incompressible-flow" in shown
    assert "boundaries x=min x=max y=min y=max" in shown


def test_a_target_shows_its_problem_with_the_defaults(project):
    project.write("export", TABLE)
    project.write("pinneapple.toml", HEAT)
    shown = lines(project.cli("show", "plate"))
    assert {"roles T = temperature in heat", "sources q = 0 (default)", "time = latest (default)"} <= {*shown}
    assert "parameters.k = 500 in SI, from kW/m-K" in shown
    unknown = project.cli("show", "plates")
    assert (unknown.returncode, "did you mean 'plate'" in unknown.stderr) == (2, True)


def test_gitlab_gets_findings_at_their_lines_and_a_second_run_may_replace_them(project):
    project.write("export", TABLE)
    project.write("pinneapple.toml", HEAT)
    for _ in range(2):
        assert project.cli("check", "--select", "PC401", "--gitlab", "quality.json").returncode == 1
    (issue,) = json.loads((project.root / "quality.json").read_text())
    assert (issue["check_name"], issue["severity"], len(issue["fingerprint"])) == ("PC401", "major", 16)
    assert issue["location"] == {"path": "export", "lines": {"begin": 8}}
