"""The wheel holds all that the checker needs, and names the extra that a job is missing."""

import os
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.support import ROOT

OPTIONAL = (
    "cryptography distributed jinja2 joblib matplotlib netCDF4 onnx onnxruntime sklearn skops sympy torch"
)
# `None` in sys.modules makes an import fail, as in an environment without the extras.
CORE_ONLY = (
    f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL.split()})); import pinneapple_check.cli as c"
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def installed(site, *arguments):
    script = f"{CORE_ONLY}; assert c.__file__.startswith({str(site)!r}); c.main()"
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(
        command, cwd=site.parent, env=environment, capture_output=True, text=True, check=False
    )


def test_the_wheel_has_every_file_of_the_package(site):
    def files(root):
        return {
            path.relative_to(root) for path in root.glob("pinneapple_check/**/*.*") if path.suffix != ".pyc"
        }

    assert files(site) == files(ROOT)
    assert (site / "pinneapple_check" / "py.typed").exists()


def test_a_core_install_checks_and_explains(site):
    done = installed(site, "check", "--config", ROOT / "examples" / "heat-plate" / "faulty.toml")
    assert (done.returncode, "PC301" in done.stdout) == (1, True), done.stderr
    assert "## Fix" in installed(site, "check", "--explain", "PC303").stdout


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ([ROOT / "examples" / "heat-sink"], "onnx"),
        ([ROOT / "examples" / "heat-plate", "--html", "report.html"], "html"),
        ([ROOT / "examples" / "heat-plate", "--scheduler", "tcp://127.0.0.1:1"], "dask"),
    ],
    ids=["onnx", "html", "dask"],
)
def test_a_missing_extra_is_named(site, arguments, extra):
    done = installed(site, "check", *arguments)
    assert done.returncode != 0
    assert f"pinneapple-check[{extra}]" in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr


def test_all_is_every_extra_but_the_large_ones():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    light = set(extras) - {"all", "fmu", "safetensors", "torch"}
    assert extras["all"] == [f"pinneapple-check[{','.join(sorted(light))}]"]
