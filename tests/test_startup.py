"""A run loads only the libraries that its formats and rules need."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

ALWAYS = {"click", "numpy", "platformdirs", "pydantic", "tomli"}
LIBRARIES = ALWAYS | set(
    "charset_normalizer cryptography distributed h5py hypothesis jinja2 joblib matplotlib "
    "netCDF4 onnx onnxruntime pandas pint rich scipy skfem sklearn sympy torch".split()
)
SCRIPT = """
import json, sys
import pinneapple_check.cli.check
from pinneapple_check import report, run
done = run(isolate=False, cache=False)
report.render(done, "text")
assert done.decision == 'APPROVED', done.summary()
print(json.dumps(list(sys.modules)))
"""
MODEL = """
[[model]]
path = "slab.py:predict"
domain = { k = [1, 10] }
relations = [{ name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" }]
"""
GRID = """
[[result]]
path = "plate.npz"
physics = "heat"
parameters = { k = "45 W/(m K)" }
units = { T = "K" }
bc.boundary.T = "300 + x*y"
"""


def write_project(project, config):
    project.write("slab.py", "def predict(k):\n    return {'T': 300 + 1 / k}")
    x = np.linspace(0, 1, 17)
    np.savez("plate.npz", x=x, y=x, T=300 + np.outer(x, x))
    project.write("pinneapple.toml", config)


@pytest.mark.parametrize("config", [MODEL, GRID], ids=["model", "grid"])
def test_a_small_run_loads_no_heavy_library(project, config):
    write_project(project, config)
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    assert LIBRARIES & set(loaded) == ALWAYS


def libraries_of(project, *arguments):
    log = project.cli("check", *arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return LIBRARIES & {line.rpartition("|")[2].strip() for line in log.splitlines()}


@pytest.mark.parametrize("config", [MODEL, GRID], ids=["model", "grid"])
def test_a_cached_run_and_a_commit_of_other_files_load_neither_numpy_nor_pydantic(project, config):
    write_project(project, config)
    for name in ("README.md", "src/main.py", "docs/guide.md"):
        project.write(name, "# unrelated")
    assert "numpy" in libraries_of(project)
    assert libraries_of(project) == {"click", "platformdirs"}
    libraries_of(project, "README.md")
    project.write("README.md", "# changed")
    project.write("requirements.txt", "numpy>=2.1,<3\nscipy==1.13.0\n")
    assert libraries_of(project, "docs/guide.md", "src/main.py", "requirements.txt") == {
        "click",
        "platformdirs",
    }
