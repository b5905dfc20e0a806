import json
import math
import re

import pytest

from pinneapple_check import UsageError
from pinneapple_check.engine.baseline import Baseline
from pinneapple_check.records import Check, Status
from tests.support import the_check

FILE = ".pinneapple-baseline.json"


@pytest.fixture
def known(project, slabs):
    slabs.add()
    slabs.add("other")
    slabs.overheat()
    assert project.check(write_baseline=True).passed


def entries(project):
    return [
        (each["target"], each["rule"]) for each in json.loads((project.root / FILE).read_text())["findings"]
    ]


def test_a_known_finding_is_listed_and_survives_moved_lines(project, known):
    config = project.root / "pinneapple.toml"
    config.write_text("# moved\n\n" + config.read_text())
    report = project.check()
    assert report.passed
    assert [(check.status, check.baselined) for check in report.findings] == [("fail", True)]
    assert report.decision == "REVIEW"
    assert not project.check(baseline=False).passed


def test_it_holds_from_any_folder(project, known, monkeypatch):
    monkeypatch.chdir(project.write("deep/down/file", "").parent)
    assert project.check().passed


@pytest.mark.parametrize(("by", "passes"), [(50, True), (102, True), (300, False)])
def test_only_a_clearly_worse_finding_fails(project, slabs, known, by, passes):
    slabs.overheat(by=by)
    report = project.check()
    assert report.passed == passes
    assert passes or "worse than the baseline" in report.findings[0].notes[0]


DIPS = """
def predict(q, k):
    return {{"T": 300 + q / k - {depth} * (abs(q - 30) < 5) - {new} * (abs(q - 80) < 0.5)}}
"""
HOTTER = 'relations = [{ kind = "monotonic", input = "q", direction = "increasing" }]'


@pytest.mark.parametrize(("depth", "new", "seed"), [(20, 5, 0), (20, 0, 0), (21, 0, 0), (20, 0, 7)])
def test_a_known_violation_hides_no_small_one_elsewhere(project, depth, new, seed):
    entry = '[[model]]\npath = "dips.py:predict"\ndomain = { q = [10, 100], k = [1, 10] }\n'
    project.write("dips.py", DIPS.format(depth=20, new=0))
    project.check(entry + HOTTER, write_baseline=True)
    project.write("dips.py", DIPS.format(depth=depth, new=new))
    check = the_check(project.check(seed=seed), "PC303")
    assert check.baselined == (not new), check.notes
    assert not new or re.search(r"violations only within q = .*, and not at 7\d", check.notes[0])


def test_a_new_finding_fails(project, slabs, known):
    slabs.overheat("other")
    assert not project.check().passed


def test_a_stale_entry_is_named_only_when_it_was_looked_for(project, slabs, known):
    slabs.overheat(by=0)
    assert not project.check(select=["PC3"]).notices
    assert not project.check(targets="other").notices
    assert "stale entry PC401" in project.check().notices[0]
    project.check(write_baseline=True)
    assert entries(project) == []


def test_the_entry_of_a_removed_target_is_stale(project, known):
    config = project.root / "pinneapple.toml"
    assert "of slab" in project.check(config.read_text().replace('"slab"', '"renamed"')).notices[0]


def test_a_partial_run_keeps_the_other_entries_sorted(project, slabs, known):
    slabs.overheat("other")
    project.check(targets="other", write_baseline=True)
    assert entries(project) == [("other", "PC401"), ("slab", "PC401")]


def test_an_unreadable_target_is_never_known_and_loses_no_entry(project, known):
    (project.root / "slab.py").unlink()
    assert not the_check(project.check(write_baseline=True), "PC001").baselined
    assert entries(project) == [("slab", "PC401")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n<<<<<<< HEAD\n"version": 1}', f"{FILE}:2: this is no valid baseline"),
        ('{"version": 1, "findings": [{"rule": 3}]}', "no valid baseline"),
        ('{"version": 2}', "upgrade"),
    ],
)
def test_a_damaged_file_is_refused_and_kept(project, slabs, text, message):
    slabs.add()
    project.write(FILE, text)
    with pytest.raises(UsageError, match=message):
        project.check(write_baseline=True)
    assert (project.root / FILE).read_text() == text


def finding(rule="PC401", **keys):
    return Check(Status.FAIL, **{"message": "wrong", "value": 1.0, "rule": rule, **keys})


def is_covered(project, check):
    (marked,) = Baseline(project.root / FILE).apply(project.root, "slab", [check.rule], [check])
    return marked.baselined


def write(project, check):
    baseline = Baseline(project.root / FILE)
    baseline.record(project.root, "slab", [check.rule], [check])
    baseline.save()


@pytest.mark.parametrize(
    ("extent", "covered"),
    [({"above": 0.11}, True), ({"above": 0.05, "below": 0}, True), ({"above": 0.2}, False),
     ({"below": 0.01}, False), ({"above": math.inf}, False), ({"above": math.nan}, False)],
)  # fmt: skip
def test_a_larger_or_new_extent_is_not_covered(project, extent, covered):
    write(project, finding(extent={"above": 0.1}))
    assert is_covered(project, finding(value=0.5, extent=extent)) == covered


@pytest.mark.parametrize(("rule", "covered"), [("PC401", True), ("PC004", True), ("PC003", False)])
def test_an_entry_without_extent_holds_unless_it_is_of_pc003(project, rule, covered):
    entry = {"folder": ".", "target": "slab", "rule": rule, "subject": "", "status": "fail", "value": 1}
    project.write(FILE, json.dumps({"version": 1, "findings": [{**entry, "message": "wrong"}]}))
    assert is_covered(project, finding(rule, extent={"share": 0.5})) == covered
    write(project, finding(rule))
    assert len(entries(project)) == covered


def test_a_model_that_its_hash_keeps_from_loading_is_never_known(project, slabs):
    slabs.add(more=f'sha256 = "{"0" * 64}"')
    assert not the_check(project.check(write_baseline=True), "PC801").baselined


def test_an_accepted_gap_outlasts_a_narrower_run(project):
    project.write("r.csv", "x,T\n0,300\n1,310\n2,320")
    assert project.check('[[result]]\npath = "r.csv"\nreference = "gold.csv"', write_baseline=True).passed
    project.check(select="PC4", write_baseline=True)
    assert the_check(project.check(), "PC004").baselined


@pytest.mark.parametrize(("gap", "at", "covered"), [(1, 2, True), (2, 2, False), (1, 5, False)])
def test_a_search_goes_by_all_its_violations_and_not_by_the_one_shown(project, gap, at, covered):
    write(project, finding(value=0.1, extent={"T": 1}, evidence={"vicinity": {"k": [[1, 3]]}}))
    check = finding(value=0.5, extent={"T": gap}, evidence={"places": {"k": [[at, at]]}})
    assert is_covered(project, check) == covered


def test_two_writers_keep_each_others_changes(project):
    write(project, finding())
    first, second = Baseline(project.root / FILE), Baseline(project.root / FILE)
    first.record(project.root, "slab", ["PC401", "PC303"], [finding("PC303")])
    second.record(project.root, "other", ["PC401"], [finding()])
    assert (first.save(), second.save()) == (1, 2)
    assert entries(project) == [("other", "PC401"), ("slab", "PC303")]
    assert [path.name for path in project.root.glob(f"{FILE}*")] == [FILE]


def test_a_named_baseline_must_exist(project, slabs):
    slabs.add()
    with pytest.raises(UsageError, match="--write-baseline makes it"):
        project.check(baseline="known.json")
