import hashlib
import json
import os
import subprocess
import sys

import numpy as np

from pinneapple_check.verification import provenance


def test_files_and_folders_are_hashed_by_relative_name(project):
    project.write("model.py", "abc")
    project.write("case/0/U", "velocity")
    project.write("case/__pycache__/model.pyc", "changes with every run")
    record = provenance(["model.py", project.root / "case", "case/0/U"], seed=7)
    assert record["inputs"] == {
        "case/0/U": hashlib.sha256(b"velocity").hexdigest(),
        "model.py": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",  # FIPS 180
    }
    assert record["seed"] == 7
    assert record["versions"]["numpy"] == np.__version__
    assert json.loads(json.dumps(record)) == provenance(["case", "model.py"], seed=7)


def test_names_follow_the_root(project):
    assert list(provenance(project.write("a/b.csv", "1"), root="a")["inputs"]) == ["b.csv"]


def test_what_cannot_be_read_has_no_hash(project):
    os.mkfifo("pipe")
    assert provenance(["missing.csv", "pipe"])["inputs"] == {"missing.csv": None, "pipe": None}


def test_it_loads_no_numerical_library():
    code = "import sys, pinneapple_check.verification as v; v.provenance([]); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
