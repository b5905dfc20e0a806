"""What programs and stored files rely on. A release may add to these lists, and never take from them."""

import importlib
import json

import pytest

from pinneapple_check import run
from pinneapple_check.cli import COMMANDS, check
from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.config.document import TOP_LEVEL
from pinneapple_check.engine.shards import merge, read_report
from pinneapple_check.rules import RULES
from pinneapple_check.scaffold.json_schema import JsonSchema
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "v1"
NAMES = {
    "": "run check_model check_result trust_card load_model Report Check Status Decision UsageError",
    ".metamorphic": "box_sampler check_relations relations_from_spec reflect_field rotate_field Symmetry "
    "Similarity Invariance Monotonicity Superposition ResolutionConsistency RoundTrip Idempotence Identity "
    "Permutation Holds DimensionalConsistency Continuity",
    ".uncertainty": "ConformalPredictor crps_gaussian crps_ensemble pinball_loss CalibrationMetrics "
    "assess_drift DriftThresholds propagate block_bootstrap group_bootstrap",
    ".verification": "richardson_extrapolate mesh_independence_study dimensional_analysis manufacture "
    "geometry_ood_guardrail physics_confidence_score provenance",
    ".trust": "TrustGate QueryGate PhysicsValidityMonitor project_integral",
    ".rules": "RULES rule",
}
FLAGS = (
    "config target select extend-select ignore format output json sarif junit summary html fail-on exit-zero "
    "show-passed baseline write-baseline no-baseline seed jobs no-cache shard scheduler "
    "list-rules explain version"
)
ERRORS = (
    "001 003 005 101 102 103 104 105 106 201 202 204 205 301 302 303 401 402 403 404 405 451 453 501 503 504 "
    "601 604 605 701 702 704 705 706 707 801 802 803 207 209 751 755"
)
WARNINGS = "002 203 304 452 502 602 603 606 703 804 901 208 406 505 752 753 754"
TOLERANCES = {
    1e-6: "wall-velocity fraction-slack agreement",
    1e-3: "mass total-drift integral bc phase-slack solver-residual",
    1e-2: "divergence energy momentum ic maximum-principle difference qoi monitor-drift",
    0.05: "mass-interpolated model-divergence bc-gradient residual model-residual coverage gci",
    0.1: "ensemble ece perturbation order",
    0.2: "drift",
    0.5: "drift-retrain",
    3: "gap",
}
KEYS = {
    "CheckSpec": "select extend-select ignore fail-on severity exclude baseline seed min-coverage min-score",
    "ModelSpec": "name path physics equation parameters roles units bounds constraints bc ic conserved flux "
    "integrals reference tolerances ignore sha256 method context-of-use risk history inputs outputs "
    "call domain where relations search train-range train-samples queries agrees-with extends "
    "observations std ensemble perturb n-points budget timeout",
    "ResultSpec": "time region axes domain centering plane-stress y-plus courant",
    "DatasetSpec": "test inputs axes",
    "StudySpec": "dimensions order exact",
    "MethodSpec": "id status evidence",
    "IntegritySpec": "manifest public-key signed allow-pickle",
}


@pytest.mark.parametrize("module", NAMES)
def test_python_names(module):
    package = importlib.import_module("pinneapple_check" + module)
    assert [name for name in NAMES[module].split() if not hasattr(package, name)] == []


def test_commands_and_flags():
    flags = {flag for parameter in check.command.params for flag in parameter.opts}
    assert {f"--{flag}" for flag in FLAGS.split()} <= flags
    assert {"check", "init", "suggest", "mutate", "card", "manifest", "sign", "merge"} <= set(COMMANDS)


def test_rules_and_tolerances():
    for severity, ids in {"error": ERRORS, "warning": WARNINGS}.items():
        assert {RULES[f"PC{id}"].severity for id in ids.split()} == {severity}
    for value, keys in TOLERANCES.items():
        assert {DEFAULT_TOLERANCES[key] for key in keys.split()} == {value}


def test_configuration_keys():
    assert tuple(JsonSchema.model_fields) == TOP_LEVEL
    tables = JsonSchema.model_json_schema()["$defs"]
    for table, keys in KEYS.items():
        assert set(keys.split()) <= set(tables[table]["properties"]), table


def test_a_stored_configuration_and_baseline_still_hold():
    report = run(STORED / "pinneapple.toml", isolate=False)
    assert [check.baselined for check in report.findings] == [True]


def test_a_stored_report_opens_whole_and_a_new_one_has_its_fields():
    stored = json.loads((STORED / "report.json").read_text())
    reopened = merge([read_report(STORED / "report.json")]).to_json()
    fresh = run(STORED / "pinneapple.toml", isolate=False).to_json()
    assert set(stored) <= set(fresh)
    for part in ("targets", "checks"):
        assert set(stored[part][0]) <= set(fresh[part][0])
        assert all(old.items() <= new.items() for old, new in zip(stored[part], reopened[part], strict=True))
