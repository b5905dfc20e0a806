"""Changing the files of a case, and reading it back."""

import re

from pinneapple_check.readers import Layout
from pinneapple_check.solvers import read_result


def replace(path, old, new):
    text = path.read_text()
    assert old in text, f"{path.name} has no {old!r}"
    path.write_text(text.replace(old, new))


def scale_vectors(path, factor):
    def scaled(match):
        return "(" + " ".join(f"{factor * float(each):.6g}" for each in match[1].split()) + ")"

    path.write_text(re.sub(r"(?m)^\((\S+ \S+ \S+)\)$", scaled, path.read_text()))


def read_case(folder, **options):
    return read_result([folder], Layout(**options))


def latest(folder, **options):
    result = read_case(folder, **options)
    return result.frames[result.selected[-1]]


def declared(*lines):
    return "\n".join(["[[result]]", 'path = "case"', *lines])
