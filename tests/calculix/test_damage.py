"""Whatever is done to a job's files, checking it gives findings and no fault of the checker's own."""

import re

import numpy as np
import pytest

from pinneapple_check.readers.limits import MAX_NESTING
from tests.support import checks_of

WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e308",
    b"nan",
    b"99999999999",
    b"*",
    b"**",
    b",",
    b"=",
    b"NALL",
    b"\xff\x00",
    b"*STEP\n",
]


def mutated(data, random, start=0):
    head, lines = data[:start], data[start:].splitlines(keepends=True)
    at = random.integers(len(lines))
    match random.integers(5):
        case 0:
            del lines[at]
        case 1:
            lines.insert(random.integers(len(lines)), lines[at])
        case 2:
            lines[at:] = [lines[at][: random.integers(len(lines[at]))]]
        case _:
            words = re.split(rb"([,= \n]+)", lines[at])
            words[2 * random.integers(len(words) // 2 + 1)] = WORDS[random.integers(len(WORDS))]
            lines[at] = b"".join(words)
    return head + b"".join(lines)


@pytest.mark.parametrize(
    ("name", "suffix", "start"),
    [
        *(
            (name, ".inp", b"*MATERIAL")
            for name in ("steps", "tilted", "tied", "film", "thermal", "shell", "cooling", "rigid")
        ),
        ("ring", ".inp", b""),
        ("CPS4", ".frd", b""),
        ("binary", ".frd", b""),
        ("collapsed", ".sta", b""),
    ],
)
def test_a_damaged_file(project, job, name, suffix, start, rounds=12):
    path = job(name).with_suffix(suffix)
    data, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(rounds):
        path.write_bytes(mutated(data, random, data.find(start)))
        assert project.check(allow_empty=True).checks


@pytest.mark.parametrize("name", ["pressure", "binary"])
@pytest.mark.parametrize("header", [b"2C", b"3C", b"100CL  101 1.000000000"])
def test_a_count_that_a_header_claims_is_not_allocated(project, job, name, header):
    path = job(name).with_suffix(".frd")
    huge = re.sub(rb"(%b *?) {9}[ \d]{2}\d " % header, rb"\g<1>999999999999 ", path.read_bytes(), count=1)
    assert huge != path.read_bytes()
    path.write_bytes(huge)
    assert project.check().passed == (name == "pressure")  # text ends its own blocks


def test_includes_have_no_cycle_and_a_depth(project, job):
    job("pressure", "*END STEP", "*INCLUDE,INPUT=0.txt\n*END STEP")
    project.write("0.txt", "*INCLUDE,INPUT=job.inp\n")
    assert "within itself" in checks_of(project.check(), "PC001")[0].message
    for level in range(MAX_NESTING + 1):
        project.write(f"{level}.txt", f"*INCLUDE,INPUT={level + 1}.txt\n" * 2)
    assert "limit" in checks_of(project.check(), "PC001")[0].message


def test_a_generated_set_costs_what_the_mesh_does(project, job):
    job("pressure", "*MATERIAL", "*NSET,NSET=MANY,GENERATE\n1,2000000000,1\n*MATERIAL")
    assert project.check().passed
