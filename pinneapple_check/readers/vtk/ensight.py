"""Whether the text files of an EnSight case are whole. VTK reads on past their end, and says nothing."""

from __future__ import annotations

import glob
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import Unreadable
from pinneapple_check.files import decode
from pinneapple_check.readers.limits import reading

_KEYWORD = re.compile(
    rb"\n[ \t]*(part|coordinates|block"
    rb"|(?:g_)?(?:point|nsided|nfaced|(?:bar|tria|quad|tetra|pyramid|penta|hexa)\d+))\b(.*)"
)
_PART = re.compile(rb"\s*(\d+).*")
_CUT_NUMBER = re.compile(rb"\d[eE][-+]\d\d\s*[-+]?\d\.\d*([eE][-+]?\d?)?\Z")
_COMPONENTS = {"scalar": 1, "vector": 3, "tensor symm": 6, "tensor asym": 9}

Sizes = dict[tuple[int, bytes, bool], int]
"""By part, keyword, and whether nodes are counted."""


class Section(NamedTuple):
    part: int
    keyword: bytes
    options: bytes
    body: bytes

    @property
    def lines(self) -> int:
        return self.body.count(b"\n") + bool(self.body)

    @property
    def counts(self) -> list[int]:
        """The whole numbers of its first line."""
        return [int(each) for each in re.findall(rb"\d{1,18}", self.body[:80].partition(b"\n")[0])]


def listed_files(case: Path) -> Iterator[tuple[str, str, Path]]:
    """Each with its kind, such as "model" or "scalar per node", and the pattern that names all its times."""
    with reading(case):
        text = decode(case.read_bytes())
    for kind, line in re.findall(r"(?m)^\s*(model|measured|match|\w[\w ]* per [\w ]+):(.*)", text):
        for word in re.findall(r'"[^"]+"|\S+', line):
            pattern = "[0-9]".join(map(glob.escape, word.strip('"').split("*")))
            found = (case.parent / each for each in glob.glob(pattern, root_dir=case.parent))  # noqa: PTH207
            yield from ((kind, word, each) for each in found if each.is_file())


def require_whole(case: Path) -> None:
    per_line = 1 if re.search(rb"(?i)type:\s*ensight\s+gold", case.read_bytes()) else 6
    meshes: list[Sizes] = []
    parts: dict[str, set[int]] = {}
    for kind, pattern, path in sorted(listed_files(case), key=lambda each: (each[0] != "model", each)):
        with path.open("rb") as file:
            head = file.read(80)
            is_text = not re.search(rb"(?i)(?:C|Fortran) Binary", head) if kind == "model" else bool(meshes)
            data = head + file.read() if is_text else b""
        if not head or _CUT_NUMBER.search(data[-200:]):
            is_whole = False
        elif head.startswith(b"BEGIN TIME STEP") and data:
            is_whole = data.rstrip().endswith(b"END TIME STEP")
        elif kind == "model" and data:
            sections = list(_sections(data, is_mesh=True))
            meshes.append(_sizes(sections))
            is_whole = bool(sections) and sections[-1].lines >= _mesh_lines(sections[-1], data, per_line)
        else:
            sections = list(_sections(data, is_mesh=False))
            is_whole = not data or _covers(sections, data, kind, meshes, per_line)
            if len(meshes) == 1:  # a variable may leave out parts, but none that it had before
                own = {each.part for each in sections}
                is_whole &= own >= parts.setdefault(pattern, own)
        if not is_whole:
            raise Unreadable(
                f"{path.name} is cut short, or does not fit the mesh: write the case again", path
            )


def _sections(data: bytes, is_mesh: bool) -> Iterator[Section]:
    """A description is free text, and may begin like a keyword."""
    header = re.compile(rb"(?s).*?\n\s*element id[^\n]*" if is_mesh else rb".*").match(data)
    found, part = header and _KEYWORD.search(data, header.end()), 0
    while found:
        start = found.end()
        if found[1] == b"part" and (number := _PART.match(data, found.end(1))):
            part, start = int(number[1][:18]), number.end() + is_mesh
        following = _KEYWORD.search(data, start)
        yield Section(part, found[1], found[2], data[start : following and following.start()].strip())
        found = following


def _sizes(sections: list[Section]) -> Sizes:
    sizes: Sizes = {}
    for each in (each for each in sections if each.keyword != b"part" and each.counts):
        if each.keyword == b"block":
            counts = [0] if b"range" in each.options else each.counts
            sizes[each.part, each.keyword, True] = math.prod(counts)
            sizes[each.part, each.keyword, False] = math.prod(n - (n > 1) for n in counts)
        else:
            sizes[each.part, each.keyword, each.keyword == b"coordinates"] = each.counts[0]
    return sizes


def _mesh_lines(last: Section, data: bytes, per_line: int) -> float:
    """How many the last section of a geometry has at least."""
    if last.keyword == b"part" or not (counts := last.counts):
        return math.inf
    if last.keyword == b"coordinates":  # a cloud has no elements
        has_labels = re.search(rb"node id\s+(?:given|ignore)", data[:1000])
        return 1 + counts[0] * (3 + bool(has_labels)) if per_line == 1 else math.inf
    if last.keyword == b"block":
        shapes = {b"uniform": 6, b"rectilinear": sum(counts), b"range": 0}
        values = next((n for word, n in shapes.items() if word in last.options), 3 * math.prod(counts))
        return 1 + (values + math.prod(counts) * (b"iblanked" in last.options and values > 0)) / per_line
    count, has_ids = counts[0], per_line == 1 and re.search(rb"element id\s+(?:given|ignore)", data[:1000])
    start = 1 + count * bool(has_ids)
    if last.keyword.endswith(b"nfaced"):
        faces = b" ".join(last.body.split(b"\n", start + count)[start : start + count])
        return start + count + 2 * sum(map(int, re.findall(rb"\d{1,9}", faces)))
    return start + count * (2 if last.keyword.endswith(b"nsided") else 1)


def _covers(sections: list[Section], data: bytes, kind: str, meshes: list[Sizes], per_line: int) -> bool:
    """Whether a variable's last part has all its values. Whole parts may be left out."""
    shape, _, place = kind.strip().removeprefix("complex ").partition(" per ")
    if shape not in _COMPONENTS or place not in ("node", "element"):
        return True
    on_nodes, part = place == "node", sections[-1].part if sections else 0
    own = {each.keyword: each for each in sections if each.part == part}
    if not sections:  # version 6 lists the nodes of all parts at once
        own = {b"coordinates": Section(0, b"coordinates", b"", data.partition(b"\n")[2].strip())}

    def has(keyword: bytes, count: int) -> bool:
        if not (section := own.get(keyword)):
            return not count
        if b"partial" in section.options:
            return bool(section.counts) and section.lines > section.counts[0] * (1 + _COMPONENTS[shape])
        return (section.lines - (b"undef" in section.options)) * per_line >= count * _COMPONENTS[shape]

    return any(
        any(key[0] == part for key in sizes)
        and all((part, keyword, on_nodes) in sizes for keyword in own if keyword != b"part")
        and all(has(key[1], count) for key, count in sizes.items() if key[::2] == (part, on_nodes))
        for sizes in meshes
    )
