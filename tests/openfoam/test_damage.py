"""Whatever happens to the files of a case, the answer is PC001 or a valid report."""

import json
import os
import random
import re

import pytest

from pinneapple_check.report import render
from tests.support import fired

ROUNDS = int(os.environ.get("PINNEAPPLE_FUZZ_ROUNDS", 20))
INSERTS = b'{ } ( ) ; " /* // $a #{ #include #if -1 0 99999999999 1e999 nan [ ] [m] uniform \0 \xff'.split()
INSERTS += [b"", b"List<vector>", b"2000000000{1}"]


def damaged(data, rng):
    at = rng.randrange(len(data))
    word = rng.choice([*re.finditer(rb"[\w.<>+-]+", data[-rng.choice([300, len(data)]) :])] or [None])
    match rng.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + rng.randrange(1, 200) :]
        case 2:
            return data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :]
        case 3:
            return data[:at] + data[rng.randrange(len(data)) :]
    shift = len(data) - len(word.string) if word else 0
    start, stop = (shift + word.start(), shift + word.end()) if word else (at, at)
    return data[:start] + rng.choice(INSERTS) + data[stop:]


@pytest.mark.parametrize(
    "name",
    [
        "turbulent",
        "binary",
        "gzip",
        "periodic-decomposed",
        "collated",
        "polyhedra",
        "backward",
        "bracket",
        "filling",
        "warming",
    ],
)
def test_damage_gives_a_report(case, project, name):
    files = sorted(path for path in case(name).rglob("*") if path.is_file() and path.stat().st_size)
    rng, unreadable = random.Random(name), 0
    for _ in range(ROUNDS):
        path = rng.choice(files)
        sound = path.read_bytes()
        path.unlink() if rng.random() < 0.1 else path.write_bytes(damaged(sound, rng))
        report = project.check(provenance=False)  # which asserts that there was no internal error
        assert json.loads(render(report, "json"))["schema_version"]
        unreadable += "PC001" in fired(report)
        path.write_bytes(sound)
    assert unreadable


@pytest.mark.parametrize("name", ["hump", "binary", "gzip"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.93])
def test_a_field_that_was_cut_short_is_never_passed_over(case, project, name, kept):
    [path] = (case(name) / "400").glob("U*")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    unreadable = [check for check in project.check().checks if check.rule == "PC001"]
    assert {check.location.path for check in unreadable} == {f"case/400/{path.name}"}
