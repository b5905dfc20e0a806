import os
import subprocess
import sysconfig

import pytest

SLAB = """
from materials import conductivity

def predict(q, k):
    return {"T": 300 + q * 0.01 / conductivity(k)}
"""
CONFIGURATION = """
[[model]]
name = "slab"
path = "slab.py:predict"
domain = { q = [1e3, 1e5], k = [1, 400] }
budget = 500
relations = [
    { name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" },
    { name = "hotter", kind = "monotonic", input = "q", direction = "increasing" },
]
"""


@pytest.fixture
def faulty_slab(project):
    """A model in a folder with a space in its name, whose helper slips a unit above k = 200."""
    project.write("my models/slab.py", SLAB)
    project.write("my models/materials.py", "def conductivity(k):\n    return k / (1 + 999 * (k > 200))\n")
    return project.write("my models/pinneapple.toml", CONFIGURATION)


@pytest.fixture
def environment():
    """As in a shell in which this Python's environment is active."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "GITHUB_"))}
    return {**kept, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}


@pytest.fixture
def shell(project, environment, tmp_path_factory):
    """Runs commands in a new git repository, and asserts their exit status."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    environment |= {"GIT_CONFIG_GLOBAL": str(home / "gitconfig"), "PRE_COMMIT_HOME": str(home / "hooks")}

    def run(command, status=0, cwd=project.root):
        done = subprocess.run(
            command, shell=True, cwd=cwd, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    run("git init -q")
    return run
