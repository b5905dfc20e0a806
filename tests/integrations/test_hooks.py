"""The hooks, under real git and pre-commit."""

import shutil

import pytest
import yaml

from tests.support import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def test_a_refused_commit_a_baseline_and_a_new_fault(project, shell, faulty_slab):
    shell("pinneapple init 'my models' --hook && pre-commit install")
    refusal = shell("git add -A && git commit -m 'Add the slab'", status=1)
    assert "my models/pinneapple.toml:7: PC303 " in refusal

    shell("pinneapple check 'my models' --write-baseline")
    assert "PC303 (baselined)" in shell("git add -A && git commit -m 'Add the slab'")

    project.write("my models/materials.py", "def conductivity(k):\n    return -k\n")
    assert "my models/pinneapple.toml:8: PC303 " in shell("git commit -am 'Edit a helper'", status=1)


def test_the_published_hook_checks_only_what_reads_the_files(project, shell, faulty_slab, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("checker")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    shell("git init -q && git add -A && git commit -qm hooks", cwd=hooks)
    project.write("-notes.md", "Nothing reads this.")
    shell("git add -A")
    hook = f"pre-commit try-repo '{hooks}' pinneapple-check-system"
    assert "Passed" in shell(f"{hook} --files ./-notes.md")
    assert shell(f"{hook} --all-files", status=1).count("PC303 cooler") == 1


def test_the_two_hooks_differ_only_in_their_environment():
    own, system = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert {key for key in own if own[key] != system[key]} == {"id", "description", "language"}
    assert (own["id"], own["language"], own["require_serial"]) == ("pinneapple-check", "python", True)
