"""The examples do what their pages say."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, fired, the_check


def copied(project, name):
    shutil.copytree(ROOT / "examples" / name, project.root, dirs_exist_ok=True)
    return project


def test_retraining_on_the_counterexamples_removes_the_finding(project):
    copied(project, "boosted-tree")
    assert project.cli("check", "--counterexamples", "failing.csv").returncode == 1
    assert len(set((project.root / "failing.csv").read_text().splitlines())) > 20
    subprocess.run([sys.executable, "train.py", "failing.csv"], check=True)
    assert project.cli("check", "--counterexamples", "failing.csv").returncode == 0
    assert project.cli("check", "--counterexamples", "train.csv").returncode == 2


def test_the_operator_drifts_and_its_repair_does_not(project):
    pytest.importorskip("torch")
    report = copied(project, "rollout").check(targets="plain")
    assert "PC105" in fired(report) and the_check(report, "PC105").evidence["step"] > 1
    assert project.check(targets="conservative").decision == "APPROVED"


def test_the_potential_is_approved(project):
    assert copied(project, "potential").check().decision == "APPROVED"
